"""What a handoff holds, and what carries over to the next."""

import json
import os
import random
import sys
from dataclasses import replace

import pytest

from snapframes import CannotFitError, Compactor, Handoff, InputError, count_tokens, hand_off, profile_for, render
from snapframes.activity.commands import runs_in
from snapframes.handoff.record import Entry
from snapframes.handoff.scrubbing import without_common_secrets
from snapframes.transcript.history import History
from snapframes.wire.request import read_request
from tests.handoff.work import GOAL, JUDGEMENT, texts, work
from tests.histories import FORMATS, Talk, random_talk, text_of
from tests.loopback import check_request
from tests.summary.recording import Recorder, compact, fates

MODEL = "claude-opus-5"
RULES = ["Leave the CLI's flags alone.", "Never touch vendor/."]
# Made up, and put together here so that no scanner takes this file for a leak.
SECRETS = {
    "sk-" + "ant-api03-" + "a1B2c3D4" * 6: "key {}",
    "ghp" + "_" + "x9Y8z7" * 6: "token\n{}",
    "AKIA" + "Q3EXAMPLE7KEY9ZZ": "id={}",
    "s3cr3tPassw0rd": "postgres://admin:{}@db/app",
    "correct horse": 'password: "{}"',
    "opensesame": "export DB_PASSWORD={}",
    "abcDEF123456ghi789": "Authorization: Bearer {}",
    "MIIEvQIBADANBg": "-----BEGIN " + "PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
}


@pytest.mark.parametrize("format", FORMATS)
def test_the_facts_are_extracted_with_no_model(format):
    record = hand_off(work(format).body(), "Fix the two tests.", format=format)
    assert (record.original_goal, record.next_goal) == (GOAL, "Fix the two tests.")
    assert texts(record.user_words) == ["No, only gzip.", "Carry on."]
    assert texts(record.constraints) == RULES
    assert texts(record.files_changed) == ["src/importer.py", "notes.txt"]
    assert [(entry.text, entry.detail) for entry in record.failed_commands] == [
        ("make lint", "importer.py:3: error: unused import"),
        ("python -m pytest | tail -1", "2 failed, 9 passed in 1.2s"),
    ]
    assert [entry.detail for entry in record.tests] == ["failed: 2 failed, 9 passed in 1.2s"]
    assert texts(record.artefacts) == ["commit 4fa81c2"] and record.state == "Two tests still fail."
    assert texts(record.files_read) == ["README.md"] and "PRIVATE" not in record.to_json()


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("echo 'a > b' >> out.txt 2>/dev/null", ["out.txt"]),
        ("cd src && sed -i '' -e 's|from \"../a.js\"|b|' -e 's/c/d/' one.ts \\\n two.ts; ls", ["one.ts", "two.ts"]),
        ("sed -i.bak 's/a/b/' 'my file.py' $other *.md", ["my file.py"]),
        ("make | tee -a build.log", ["build.log"]),
        ("sed -n 1,5p a.py; grep x a.py > /dev/null; echo 'open", []),
    ],
)
def test_files_changed_from_the_shell(command, files):
    body = Talk().user("Go.").tools(("Bash", {"command": command}, "")).body()
    assert next(runs_in(History(read_request(body, "anthropic").messages).blocks)).files_written == files


def test_an_agent_that_writes_its_commands_as_text():
    talk = Talk("openai-chat").user("Go.").say("Try:\n```bash\nmake all\n```")
    talk.user("<returncode>2</returncode>\n<output>\nno such target\n</output>")
    assert hand_off(talk.body()).failed_commands == (Entry("make all", "no such target", 3),)


def test_a_model_adds_decisions_and_refuted_attempts():
    recorder = Recorder(JUDGEMENT)
    record = hand_off(work().body(), "Fix the two tests.", summarizer=recorder)
    assert record.decisions == (Entry("Use zlib directly", "gzip.open cannot seek"),)
    assert record.refuted == (Entry("Raising the buffer size", "the failure stayed, at any size"),)
    assert (record.next_step, record.proven) == ("Run pytest tests/test_write.py.", ())
    assert "Fix the two tests." in recorder.prompts[0] and "PRIVATE" not in recorder.prompts[0]
    assert [call.outcome for call in record.model_calls] == ["complete"]


def test_if_the_model_fails_the_rest_stands():
    record = hand_off(work().body(), summarizer=lambda prompt: "")
    assert replace(record, model_calls=(), warnings=()) == hand_off(work().body())
    assert "was empty" in record.warnings[0]


@pytest.mark.parametrize("format", FORMATS)
def test_the_original_goal_never_changes(format):
    record = hand_off(work(format).body(), "Goal 1.", summarizer=Recorder(JUDGEMENT), format=format)
    for generation in range(2, 6):
        talk = Talk(format)
        talk.messages.append(record.first_message(format=format))
        check_request(format, talk.body(), talk.model)
        talk.tools(("Write", {"file_path": f"{generation}.py"}, "ok")).say("Done.").user(f"Request {generation}.")
        record = hand_off(talk.body(), f"Goal {generation}.", format=format)
        assert (record.original_goal, record.generation) == (GOAL, generation)
    assert texts(record.files_changed) == ["src/importer.py", "notes.txt", "2.py", "3.py", "4.py", "5.py"]
    assert texts(record.user_words)[:4] == ["No, only gzip.", "Carry on.", "Goal 1.", "Request 2."]
    assert texts(record.refuted) == ["Raising the buffer size"]
    assert texts(record.constraints) == RULES


def test_the_last_handoff_can_be_pasted_or_given(tmp_path):
    first = hand_off(work().body())
    pasted = hand_off(Talk().user(f"Read this:\n{first.to_markdown()}\nThen rest.").body())
    assert pasted.original_goal == GOAL and texts(pasted.user_words)[-1] == "Read this:\n\nThen rest."
    given = hand_off(Talk().user("See the file.").body(), previous=first.save(tmp_path / "first.md"))
    assert given.original_goal == GOAL and texts(given.user_words)[-1] == "See the file."


def test_a_handoff_in_a_tools_output_is_only_text():
    other = hand_off(work().body()).to_markdown()
    record = hand_off(Talk().user("My own goal.").tools(("Bash", {"command": "cat x"}, other)).body())
    assert (record.original_goal, record.generation) == ("My own goal.", 1)


def test_any_text_survives_markdown_and_json(tmp_path):
    pieces = ["`", "```", "```text", "\n", "## Decisions", "- ", " (#4)", "\\", "<b>", "[a](b)", "é", "x", " ", "\t"]
    rng = random.Random(0)
    for _ in range(200):
        text, line = ("".join(rng.choices(pieces, k=6)) for _ in range(2))
        line = line.replace("\n", "").strip() or "x"
        entries = (Entry(line, line, 7), Entry(line))
        record = Handoff(original_goal=text, user_words=(Entry(text),), decisions=entries, files_changed=entries)
        for name, contents in (("h.md", record.to_markdown()), ("h.json", record.to_json())):
            (tmp_path / name).write_bytes(contents.encode())
            assert Handoff.load(tmp_path / name) == record


def test_a_long_run_makes_a_short_record():
    talk = random_talk(0, "anthropic", 600)
    record = hand_off(talk.body())
    assert 2000 < count_tokens(record.to_markdown(), MODEL) <= 5000
    assert record.left_out["user_words"] and "more are not listed" in record.to_markdown()


@pytest.mark.parametrize("has_extra", [True, False])
def test_secrets_are_scrubbed_everywhere(monkeypatch, has_extra):
    if not has_extra:
        monkeypatch.setitem(sys.modules, "redact_secret", None)
    for secret, form in SECRETS.items():
        text = form.format(secret)
        talk = Talk().user(f"Use {text}").tools(("Bash", {"command": f"run {text}"}, f"Error: {text}")).say(text)
        recorder = Recorder(f"## Decisions\n- {text}")
        record = hand_off(talk.user(text).body(), text, summarizer=recorder)
        assert secret not in record.to_json() + recorder.prompts[0] and "<REDACTED>" in record.original_goal


def test_code_is_not_taken_for_a_secret():
    code = (
        'token = lexer.next2(); max_tokens=100000; password: str; secret = os.environ["S"]; TOKEN=$TOKEN; task-runner'
    )
    assert without_common_secrets(code) == code


@pytest.mark.parametrize("format", FORMATS)
def test_frames_of_the_whole_history_go_in_the_first_message(tmp_path, format):
    talk = work(format).tools(("Bash", {}, "a line of output\n" * 4000))
    record = hand_off(talk.body(), model=talk.model, frames=True, format=format)
    assert list(record.frames) == render(talk.messages, talk.model, format=format)
    message = Handoff.load(record.save(tmp_path / "h.json")).first_message(format=format)
    assert len(check_request(format, talk.body([message]), talk.model).images) == len(record.frames)
    assert hand_off(talk.body([message]), format=format).original_goal == GOAL


def test_frames_are_drawn_from_scrubbed_text_and_are_whole_or_refused():
    def frames(text, model=MODEL):
        return hand_off(Talk().user("Go.").tools(("Bash", {}, text)).body(), model=model, frames=True).frames

    assert frames("DB_PASSWORD=opensesame") == frames("DB_PASSWORD=swordfish") != frames("DB_USER=swordfish")
    record = hand_off(Talk().user("word " * 30_000).body(), model=MODEL, frames=True)
    with pytest.raises(InputError, match="cannot read frames drawn for claude-opus-5"):
        record.first_message("claude-sonnet-4-6")
    profile = profile_for(MODEL)
    with pytest.raises(CannotFitError, match="frames of the whole history"):
        frames("word " * 30_000, replace(profile, limits=replace(profile.limits, images=1)))


@pytest.mark.parametrize(
    ("changes", "windows_left", "advice"),
    [
        ({}, 2, "summary"),
        ({"generation": 2}, None, "summary"),
        ({}, 3.5, "handoff"),
        ({"files_changed": (Entry("a"), Entry("b"))}, 1, "summary"),
        ({"files_changed": (Entry("a"), Entry("b")), "generation": 2}, 1, "handoff"),
        ({"files_changed": (Entry("a"), Entry("b"), Entry("c"))}, 1, "handoff"),
        ({"tests": (Entry("pytest", "passed: 3 passed"),)}, 1, "summary"),
        ({"tests": (Entry("pytest", "failed: 1 failed"),)}, 1, "handoff"),
        ({"constraints": (Entry("Never push."),)}, 1, "handoff"),
        ({"refuted": (Entry("A larger buffer"),)}, 1, "handoff"),
    ],
)
def test_the_rule_that_chooses(changes, windows_left, advice):
    assert Handoff(**changes).advice(windows_left)[0] == advice


def test_the_strategy_starts_a_fresh_window_with_no_model():
    talk, compactor = work().rounds(20), Compactor(MODEL, 10_000, policy="handoff")
    result = compact(compactor, talk)
    sent = text_of(result.messages[0])
    assert len(result.messages) == 3 and GOAL in sent and "unused import" in sent and "src/importer.py" in sent
    assert fates(result, "summary") and compactor.hand_off(result.request) == hand_off(talk.body())
    with pytest.raises(InputError, match="a compacted one"):
        hand_off(result.request)


def test_one_is_written_at_each_checkpoint_and_pass(tmp_path):
    talk, compactor = work(), Compactor(MODEL, 10_000, policy="shake", handoffs=tmp_path)
    compact(compactor, talk)
    assert not list(tmp_path.iterdir())
    compact(compactor, talk, checkpoint=True)
    assert Handoff.load(tmp_path / "default.json") == hand_off(talk.body())
    compact(compactor, talk.tools(("Write", {"file_path": "new.py"}, "ok")).rounds(20))
    assert "new.py" in texts(Handoff.load(tmp_path / "default.json").files_changed)
    for name in ("../a", "__/a", "A", "a"):
        compact(compactor, work(), conversation=name, checkpoint=True)
    assert len(list(tmp_path.iterdir())) == 5


def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    old = hand_off(work().body(), "Old.")
    path = old.save(tmp_path / "default.json")
    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(InputError, match="No space left"):
        replace(old, next_goal="New.").save(path)
    report = compact(Compactor(MODEL, handoffs=tmp_path), work(), checkpoint=True).report
    assert "no handoff was written" in report.warnings[0]
    assert list(tmp_path.iterdir()) == [path] and Handoff.load(path) == old


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ({}, "is not a handoff"),
        ({"snapframes_handoff": 2}, "upgrade"),
        ({"snapframes_handoff": 1, "decisions": [3]}, "decisions.0"),
        ({"snapframes_handoff": 1, "frames": [{"png": "?"}]}, "damaged frame"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, stored, said):
    (tmp_path / "h.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=said):
        Handoff.load(tmp_path / "h.json")
