"""Writers, readers and markers are scripted here: these tests show the path, and nothing of how a model reads."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest
from matplotlib.figure import Figure

from snapframes import count_tokens
from snapframes.bench.chart import draw_comparison
from snapframes.bench.suites.copies import copy_questions
from snapframes.bench.suites.next_steps import next_step_questions
from snapframes.bench.suites.quiz import load_quizzes
from snapframes.bench.suites.suite import reading
from snapframes.bench.tallies import load_tallies, rows_of
from snapframes.transcript.history import History
from snapframes.transcript.message import Kind, Message, Part
from tests.bench import recorded_work
from tests.loopback import Reply

WRITE = "bench write work.json -m claude-opus-5 -o quizzes --questions 3 --copies 4 --next-steps 4"
EXPORT = "bench export -m claude-opus-5 --quiz quizzes -o sheets --keys keys"
QUESTIONS = json.dumps(
    {
        "questions": [
            {"kind": "detail", "question": "Which port must stay?", "answer": 8123},
            {"kind": "state", "question": "What was asked for?", "answer": "to tidy the modules"},
            {"kind": "two blocks", "question": "Which tool came first?", "answer": "Read"},
        ]
    }
)
NATURAL_ANSWERS = {"1": "8123", "2": "tidying the modules", "3": "Bash"}


@pytest.fixture(autouse=True)
def transcript(cli):
    Path("work.json").write_text(json.dumps(recorded_work.request()), encoding="utf-8")


def text_of(folder):
    return "".join(path.read_text(encoding="utf-8") for path in sorted(folder.glob("*-text.txt")))


def the_suite():
    return load_quizzes(Path("quizzes"))[0].suite()


def answers(text):
    """Copies and next steps are answered from the text, by the questions' wording alone."""
    found = dict(NATURAL_ANSWERS)
    for question in the_suite().questions[3:]:
        if given := question.text.partition("The line: ")[2]:
            seen = re.search(re.escape(given) + r"\n((?: *\d+\t.*\n){4})", text)
            found[question.id] = re.sub(r"(?m)^ *\d+\t", "", seen[1]) if seen else "unknown"
        else:
            head, tail = map(re.escape, re.findall("«(.*?)»", question.text))
            seen = re.search(f"{head}.*{tail}", text)
            found[question.id] = seen[0] if seen else "unknown"
    return json.dumps(found)


def marks(text):
    items = re.findall(r"id: (\w+)\n.*\n.*\nanswer: (.*)", text)
    return json.dumps({"marks": {key: "tidying" in answer for key, answer in items}})


def write_by_sheets(cli, more=""):
    for folder in map(Path, cli(f"{WRITE} {more} --sheets writers --json").json["sheets"]):
        if folder.name.startswith("questions"):
            (folder / "questions.json").write_text(f"Here:\n```json\n{QUESTIONS}\n```", encoding="utf-8-sig")
        else:
            (folder / "summary.txt").write_text("Forty modules were read.", encoding="utf-8")
    return cli(f"{WRITE} {more} --sheets writers --by writer --json").json


def read_sheets():
    for folder in Path("sheets").iterdir():
        (folder / "answers.json").write_text(answers(text_of(folder)), encoding="utf-8")


def rows(result):
    return {row["condition"]: row for row in result.json["quizzes"]}


def counts(row):
    return [row[form]["right"] for form in ("natural", "with_paraphrases", "copies", "next_steps")]


def test_the_whole_flow_works_by_sheets_and_its_scores_quote_nothing(cli):
    written = write_by_sheets(cli, "--summary 1/12")
    assert written["sheets"] == []
    assert [written["quizzes"][0][form] for form in ("natural", "copies", "next_steps")] == [3, 4, 4]
    cli(f"{EXPORT} -c text -c summary@1/12 -c summary@1/5 -c product+summary@1/12")
    assert "Forty modules" in text_of(next(Path("sheets").glob("summary-at-1-in-12-*")))
    read_sheets()
    graded = cli("bench grade sheets --keys keys --reader reader --save results.json --json")
    assert (counts(rows(graded)["text"]), rows(graded)["text"]["unmarked"]) == ([1, 1, 4, 4], 2)
    assert "bench mark" in graded.stderr

    (sheet,) = map(Path, cli("bench mark results.json --sheets marking --json").json["sheets"])
    assert text_of(sheet).count("id: ") == 2 and "summary" not in text_of(sheet)
    (sheet / "marks.json").write_text(marks(text_of(sheet)), encoding="utf-8")
    assert cli("bench mark results.json --sheets marking --by marker --json").json["unmarked"] == 0
    marked = rows(cli("bench grade results.json --json"))
    assert (counts(marked["text"]), counts(marked["summary@1/12"])) == ([1, 2, 4, 4], [1, 2, 0, 0])
    assert "model-marked right" in cli("bench grade results.json --misses").stdout

    table = cli("bench grade results.json --scores scores.json --chart first.svg").stdout
    assert "marker marked" in table and "writer wrote" in table
    assert not re.search("private|module|8123|tidy", Path("scores.json").read_text(encoding="utf-8"), re.IGNORECASE)
    assert cli("bench grade scores.json --chart second.svg").stdout == table
    assert cli("bench grade scores.json results.json").stdout == table
    assert "hold none" in cli("bench grade scores.json --save results.json --force", status=1).stderr
    assert Path("first.svg").read_bytes() == Path("second.svg").read_bytes()
    figure = Figure()
    draw_comparison(rows_of(load_tallies(Path("scores.json"))), figure)
    text_points = [axes.containers[-1].lines[0].get_xydata().tolist() for axes in figure.axes]
    assert text_points == [[[1, 1 / 3]], [[1, 2 / 3]], [[1, 1]], [[1, 1]]]

    cli("bench grade sheets --keys keys --save results.json --force")
    assert cli("bench mark results.json --sheets marking --json").json == {"marked": 2, "unmarked": 0, "sheets": []}


def test_the_whole_flow_works_through_an_sdk_and_nothing_is_asked_twice(cli, server):
    def reply(request):
        text = request.prompt.text
        if "Questions about the record" in text:
            return answers(text)
        return marks(text) if '"marks"' in text else QUESTIONS if '"questions"' in text else "Forty modules were read."

    server.reply = reply
    cli(f"{WRITE} --summary 500 --dry-run")
    assert not server.requests and not Path("quizzes").exists()
    for _ in range(2):
        cli(f"{WRITE} --summary 500")
        cli("bench run -m claude-opus-5 --quiz quizzes -c text -c summary@500 -o results.json")
        cli("bench mark results.json -m gpt-5.5")
        assert len(server.requests) == 5
    result = cli("bench grade results.json --json")
    assert [counts(row) for row in rows(result).values()] == [[1, 2, 4, 4], [1, 2, 0, 0]]


def test_the_model_under_test_writes_the_summary_if_the_quiz_has_none(cli, server):
    write_by_sheets(cli)
    server.reply = lambda request: answers("") if "Questions about" in request.prompt.text else "All forty were read."
    cli("bench run -m claude-opus-5 --quiz quizzes -c product+summary@1/30")
    assert "All forty were read." in server.requests[-1].prompt.text


def test_a_reply_that_cannot_be_used_is_named_and_the_others_are_kept(cli, server):
    server.reply = lambda request: Reply(stop="refusal") if '"questions"' in request.prompt.text else "A summary."
    assert "was refused" in cli(f"{WRITE} --summary 500", status=1).stderr
    assert the_suite().summaries == {500: "A summary."}
    (folder,) = map(Path, cli(f"{WRITE} --summary 500 --sheets writers --json").json["sheets"])
    for reply, said in (
        (QUESTIONS[:-9], "no valid JSON"),
        (QUESTIONS.replace("state", "other"), "kind of question 2"),
        (QUESTIONS.replace('"Read"', "null"), "question 3 needs"),
    ):
        (folder / "questions.json").write_text(reply, encoding="utf-8")
        assert said in cli(f"{WRITE} --sheets writers", status=1).stderr
    assert "other --chars" in cli(f"{WRITE} --copies 5", status=1).stderr


def test_a_file_that_cannot_be_used_does_not_stop_the_others(cli):
    Path("empty.json").write_text("[]", encoding="utf-8")
    said = cli(f"{WRITE} empty.json absent.json --sheets writers", status=1).stderr
    assert "empty.json holds no messages" in said and "absent.json" in said and "2 of 3 files" in said
    assert len(load_quizzes(Path("quizzes"))) == len(list(Path("writers").iterdir())) == 1


def test_a_damaged_log_is_taken_in_the_way_that_its_error_advises(cli):
    lines = [json.dumps(message) for message in recorded_work.request()["messages"]]
    Path("log.jsonl").write_text("\n".join([*lines[:3], '{"role": ', *lines[3:]]), encoding="utf-8")
    line = "bench write log.jsonl -m claude-opus-5 --questions 0 --copies 4"
    assert "--skip-broken-lines" in cli(f"{line} -o refused", status=1).stderr
    assert cli(f"{line} -o skipped --skip-broken-lines --json").json["quizzes"][0]["copies"] == 4
    cli(f"{line} -o plain --text")
    assert '{"role": \n' in "".join(block.text for block in load_quizzes(Path("plain"))[0].suite().blocks)


def test_the_system_prompt_and_the_next_steps_are_not_history(cli):
    facts = write_by_sheets(cli)["quizzes"][0]
    text = text_of(next(Path("writers").iterdir()))
    assert "careful engineer" not in text and "old_string" not in text
    assert facts["tokens"] == pytest.approx(count_tokens(text, "claude-opus-5"), rel=0.01)
    Path("work.json").unlink()
    (sheet,) = cli(f"{EXPORT} -c shake@1/5 --json").json["sheets"]
    assert 0.9 < sheet["tokens"] / (facts["tokens"] / 5) <= 1


def test_a_sheets_recall_command_runs_as_written_and_is_counted(cli):
    write_by_sheets(cli)
    cli(f"{EXPORT} -c shake+recall@1/12")
    (folder,) = Path("sheets").iterdir()
    command = re.search(r"(.* bench recall) --search", (folder / "instructions.txt").read_text(encoding="utf-8"))[1]
    first = subprocess.check_output(f"{command} --search module_7.py", shell=True, cwd=folder, encoding="utf-8")
    second = cli(f"bench recall {folder} --block 3 --lines 2-5").stdout
    assert "Exact matches: 1" in first
    assert next(iter(recorded_work.source_files(1).values()))[1] in second
    read_sheets()
    (row,) = cli("bench grade sheets --keys keys --json").json["quizzes"]
    assert row["recall_calls"] == 2
    assert row["recall_tokens"] == pytest.approx(count_tokens(first + second, "claude-opus-5"), rel=0.05)
    assert "reply tokens" in cli("bench grade sheets --keys keys").stdout
    assert "not a sheet with the recall tool" in cli("bench recall --block 1", status=1).stderr


def test_options_that_do_not_go_with_a_quiz_are_refused(cli):
    write_by_sheets(cli)
    assert "takes no --seeds" in cli(f"{EXPORT} --seeds 2", status=2).stderr
    assert "is not a quiz" in cli(f"{EXPORT} --quiz work.json", status=1).stderr
    shutil.copytree("quizzes", "sheets/quizzes")
    assert "outside --out" in cli(f"{EXPORT} --quiz sheets/quizzes", status=2).stderr
    assert "either --model or --sheets" in cli("bench mark results.json", status=2).stderr


def outputs(*texts):
    return History([message for number, text in enumerate(texts) for message in reading("a", text, number)]).blocks


LINES = [
    "def the_line_that_is_given():",
    "\tfirst = 'one thing'",
    "\t\tsecond = 2",
    "\tthird = 3",
    "\treturn first * 4",
]


@pytest.mark.parametrize("gutter", ["", "{:6}\t", "{:3}→", "{}:", "{}: "])
def test_a_copy_keeps_its_indentation_and_needs_no_line_numbers(gutter):
    text = "\r\n".join(gutter.format(number) + line for number, line in enumerate(LINES, 8))
    (question,) = copy_questions(outputs(text), 3, Random(1))
    assert question.text.endswith(f"The line: {LINES[0]}")
    assert "\n".join(LINES[1:]) in question.answers
    assert "\n".join(line.strip() for line in LINES[1:]) not in question.answers


def test_a_copy_needs_no_line_numbers_where_the_listing_starts_inside_it():
    text = "\n".join(
        [LINES[0], "<content of the file>", *(f"{number}: {line}" for number, line in enumerate(LINES[1:4], 1))]
    )
    (question,) = copy_questions(outputs(text), 3, Random(1))
    assert "\n".join(["<content of the file>", *LINES[1:4]]) in question.answers


def test_a_line_with_two_sequels_is_not_asked_about():
    text = "\n".join(LINES)
    assert len(copy_questions(outputs(text, text), 3, Random(1))) == 1
    for other in (text.replace("third", "fourth"), f"# {LINES[0]}\nsomething else"):
        assert copy_questions(outputs(text, other), 3, Random(1)) == []


def test_a_next_step_fits_one_string_of_the_history():
    history = outputs("/repo/src/alpha/handlers/writer.py /repo/src/omega/handlers/reader.py package.json")
    used = {"command": "diff /repo/src/omega/handlers/reader.py /repo/src/never/shown.py package.json"}
    later = History([Message("assistant", (Part(Kind.CALL, used["command"], "Bash", "1", used),))]).blocks
    (question,) = next_step_questions(history, later, 5)
    head, tail = re.findall("«(.*?)»", question.text)
    assert [path for path in history[1].text.split() if path.startswith(head) and path.endswith(tail)] == [
        *question.answers
    ]
    assert question.answers == ("/repo/src/omega/handlers/reader.py",) and "omega" not in question.text
