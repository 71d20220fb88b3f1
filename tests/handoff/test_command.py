"""`snapframes handoff`."""

import re
from pathlib import Path

import click
import pytest

from snapframes import Handoff, InputError, hand_off
from tests.cli.running import error_of, load, run, run_json, save, start
from tests.handoff.work import GOAL, JUDGEMENT, texts, work
from tests.histories import Talk
from tests.loopback import Loopback, check_request


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    save(tmp_path / "repository" / "talk.json", work().body())
    monkeypatch.chdir(tmp_path / "repository")
    monkeypatch.setattr(click, "get_app_dir", lambda name: str(tmp_path / "home" / name))
    return tmp_path


def test_by_default_both_forms_are_written_outside_the_repository(folder):
    said = run("handoff talk.json --goal Finish").stdout
    as_json, as_markdown = sorted((folder / "home" / "snapframes" / "handoffs").iterdir())
    assert str(as_json) in said and "2 files changed, 2 failed commands" in said
    assert Handoff.load(as_json) == hand_off(work().body(), "Finish")
    assert as_markdown.read_text(encoding="utf-8") == Handoff.load(as_json).to_markdown()
    assert len(list((folder / "repository").iterdir())) == 1


def test_it_prints_markdown_or_json():
    assert run("handoff talk.json -o -").stdout == hand_off(work().body()).to_markdown()
    assert run_json("handoff talk.json")["original_goal"] == GOAL


def test_a_transcript_cannot_steer_the_terminal():
    save("odd.json", Talk().user("Go \x1b]0;title\x07.").body())
    assert "Go \\x1b]0;title\\x07." in run("handoff odd.json -o -").stdout


def test_the_first_message_carries_frames():
    run("handoff talk.json -m gemini-3.8-flash --frames -o h.json --message first.json")
    assert len(check_request("gemini", {"contents": [load("first.json")]}, "gemini-3.8-flash").images) == 1
    assert run_json("handoff talk.json --previous h.json")["generation"] == 2


def test_frames_are_written_beside_the_markdown_and_named_there():
    save("long.json", work().rounds(30).body())
    run("handoff long.json -m gemini-3.8-flash --frames -o notes/h.md -o h.json")
    record, text = Handoff.load("h.json"), Path("notes/h.md").read_text(encoding="utf-8")
    names = re.findall(r"^- `(.*\.png)`$", text, re.MULTILINE)
    assert len(names) > 1 and [Path("notes", name).read_bytes() for name in names] == [f.png for f in record.frames]
    assert "solid bar is a line break" in text

    following = hand_off(Talk().user(f"{text}\nThen rest.").body())
    assert following == hand_off(Talk().user(f"{record.to_markdown()}\nThen rest.").body())

    save("notes/other-frame-0002.png", "another handoff's")
    run("handoff talk.json -m gemini-3.8-flash --frames -o notes/h.md --force")
    assert sorted(path.name for path in Path("notes").iterdir()) == ["h-frame-0001.png", "h.md", "other-frame-0002.png"]


def test_frames_go_beside_the_markdown_in_the_default_folder_too(folder):
    run("handoff talk.json -m gemini-3.8-flash --frames")
    frame, _, markdown = sorted((folder / "home" / "snapframes" / "handoffs").iterdir())
    assert frame.read_bytes().startswith(b"\x89PNG") and frame.name in markdown.read_text(encoding="utf-8")


def test_a_summariser_is_asked_through_its_sdk(monkeypatch):
    with Loopback(reply=lambda request: JUDGEMENT) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        said = run(f"handoff talk.json -o h.md --summarizer local-model --base-url {server.url}/v1").stdout
    assert texts(Handoff.load("h.md").decisions) == ["Use zlib directly"] and "1 model call" in said


def test_nothing_is_written_over_unasked():
    run("handoff talk.json -o h.md")
    assert "--force" in error_of("handoff talk.json -o h.md")
    assert "is an input" in error_of("handoff talk.json -o talk.json --force")


def test_the_model_is_the_files_own_unless_it_names_none():
    save("named.json", work().body() | {"model": "claude-opus-5"})
    assert run_json("handoff named.json --frames")["frames_model"] == "claude-opus-5"
    save("unnamed.json", work().messages)
    for flags in ("--frames", "--message first.json"):
        assert "give one with --model" in error_of(f"handoff unnamed.json {flags}")
    run("handoff unnamed.json --message first.json --to gemini")
    assert load("first.json")["parts"]


def test_printed_markdown_is_utf8_whatever_the_consoles_encoding():
    save("zh.json", Talk().user("修复 café →").body())
    printed, _ = start("handoff zh.json -o -", env={"PYTHONIOENCODING": "cp1252"}).communicate()
    assert "修复 café →" in printed.decode()


def test_a_name_with_a_zero_byte_is_refused():
    with pytest.raises(InputError, match="zero byte"):
        hand_off(work().body()).save("a\0b")
