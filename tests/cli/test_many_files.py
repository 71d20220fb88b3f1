from pathlib import Path

import pytest

import snapframes
from tests.cli.running import error_of, load, run, run_json, save, tree
from tests.histories import Talk

pytestmark = pytest.mark.usefixtures("folder")

CLAUDE = "-m claude-opus-5"


def test_each_file_gets_an_output_of_its_own():
    files = [
        "a/run.txt",
        "a/run.md",
        "a/RUN.log",
        "a-run.txt",
        "a/run-2.txt",
        "b/run.txt",
        f"{'d' * 200}/{'é' * 100}.txt",
    ]
    for file in files:
        save(f"logs/{file}", f"The text of {file}.")
    done = run_json(f"compact logs logs/b/run.txt {CLAUDE} -o out")["files"]
    assert len({name.casefold() for name in tree("out")}) == len(done) == len(files)
    for entry in done:
        assert Path(entry["file"]).read_text("utf-8") in str(load(entry["out"]))
    assert "b-run.json" in tree("out")


@pytest.mark.parametrize(("command", "suffix"), [("compact -b 14k", ".json"), ("view -b 14k", ".html"), ("render", "")])
def test_a_file_among_many_gets_what_it_gets_alone(command, suffix):
    run(f"{command} talk.json notes.txt {CLAUDE} -o many")
    for file in ("talk.json", "notes.txt"):
        run(f"{command} {file} {CLAUDE} -o alone/{Path(file).stem}{suffix}")
    assert tree("many") == tree("alone")


def test_workers_give_what_one_process_gives_and_share_an_archive():
    save("broken.json", '{"messages": [{"role" "user"}]}')
    line = "compact talk.json broken.json notes.txt -m claude-opus-99 -b 14k"
    one = run(f"{line} -o out --frames out -j 1", status=1)
    expected = tree("out")
    Path("out").rename("first")
    two = run(f"{line} -o out --frames out -j 2 --archive run.db", status=1)
    assert (tree("out"), two.stdout, two.stderr) == (expected, one.stdout, one.stderr)
    with snapframes.Archive("run.db") as archive:
        assert archive.conversations() == ["notes", "talk"]


def test_bad_files_do_not_stop_the_rest():
    save("huge.json", Talk().user("Go.").say("Yes.").user("word " * 9000).body())
    save("taken.txt", "text")
    save("out/taken.json", "mine")
    line = f"compact missing.json huge.json taken.txt talk.json {CLAUDE} -b 5k -o out"
    result = run(line, status=1)
    assert [error.count(".json") > 0 for error in result.stderr.splitlines()] == [True, True, True, False]
    assert result.stderr.endswith("3 of 4 files failed\n") and result.stdout.startswith("talk.json: ")
    assert set(tree("out")) == {"taken.json", "talk.json"} and tree("out")["taken.json"] == b"mine"
    document = run_json(line, "--force", status=1)
    assert [entry.get("status") for entry in document["files"]] == [1, 3, None, None] and document["failed"] == 2
    run(f"plan huge.json talk.json {CLAUDE} -b 5k", status=3)


def test_a_folder_is_read_without_its_clutter_or_our_own_output():
    for name in ("deep/er/run.txt", ".aider.chat.history.md", ".env", ".git/HEAD", "shot.png"):
        save(f"logs/{name}", "text")
    for _ in range(2):
        result = run(f"render logs {CLAUDE} -o logs/out --force")
        assert {path.name for path in Path("logs/out").iterdir()} == {"aider.chat.history", "deep-er-run"}
        assert result.stderr.startswith("warning: skipped 1 file in logs (.png)")


def test_one_files_output_never_replaces_another_input():
    save("talk.txt", "Other text.")
    before = tree()["talk.json"]
    done = run_json(f"compact talk.txt talk.json {CLAUDE} -o . --force", status=1)["files"]
    assert "is an input" in done[0]["error"] and tree()["talk.json"] == before


def test_count_adds_up_and_plan_gives_a_line_a_file():
    document = run_json(f"count . - {CLAUDE}", input="From a pipe.")
    assert [entry["file"] for entry in document["files"]] == ["notes.txt", "talk.json", "-"]
    assert document["tokens"] == sum(entry["tokens"] for entry in document["files"])
    assert run(f"count . {CLAUDE}").stdout.endswith("tokens in 2 files\n")
    assert [line.split(":")[0] for line in run(f"plan . {CLAUDE}").stdout.splitlines()] == ["notes.txt", "talk.json"]


def test_what_all_files_would_fail_on_is_said_once():
    Path("empty").mkdir()
    assert "no transcripts in empty" in error_of(f"count empty {CLAUDE}")
    assert "unknown model" in error_of("compact talk.json notes.txt -m nothing -o out")
    assert "name a folder" in error_of(f"compact talk.json notes.txt {CLAUDE} -o -", status=2)
    assert "one file" in error_of(f"compact talk.json notes.txt {CLAUDE} --archive a.db --conversation c", status=2)
