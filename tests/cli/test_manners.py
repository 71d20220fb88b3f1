import json
import logging
import os
import re
import shlex
import signal
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from snapframes.cli import main
from tests.cli.running import EXAMPLE, ROOT, error_of, run, run_json, save, start, tree

pytestmark = pytest.mark.usefixtures("folder")
posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal, signals or pipes")

CLAUDE = "-m claude-opus-5"
DOCUMENTED = ("compact", "count", "models", "plan", "render", "view")
MANUAL = (ROOT / "docs" / "command-line.md").read_text("utf-8")
COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


def command_named(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        (f"count missing.json {CLAUDE}", 1, "missing.json"),
        ("count talk.json -m nothing", 1, "snapframes models"),
        (f"compact talk.json {CLAUDE} -b 50 -o out.json", 3, "raise it"),
        (f"view talk.json {CLAUDE} -b 50 -o out.html", 3, "cannot fit"),
        ("count notes.txt", 1, "--model"),
        (f"plan talk.json {CLAUDE} -b lots", 2, "such as 60000"),
        (f"plan talk.json {CLAUDE} -b 0", 2, "positive"),
        (f"plan talk.json {CLAUDE} --tail 120%", 2, "whole budget"),
        (f"plan talk.json {CLAUDE} --to xml", 2, "openai-chat"),
        (f"plan talk.json {CLAUDE} --budgte 9", 2, "--budget"),
        (f"render talk.json {CLAUDE} -o -", 2, "folder"),
        ("compcat talk.json", 2, "Did you mean compact?"),
    ],
)
def test_a_failure_is_one_line_or_one_document_and_writes_nothing(line, status, said):
    before, error = tree(), error_of(line, status=status)
    document = run_json(line, status=status)
    assert said in error and (f"error: {document['error']}", document["status"]) == (error, status)
    assert tree() == before


def test_a_fault_of_our_own_is_one_line_too(monkeypatch):
    monkeypatch.setattr("snapframes.counting.count_tokens", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in run_json(f"count talk.json {CLAUDE}", status=1)["error"]


@pytest.mark.parametrize("written", ["14000", "14,000", "14_000", "14k", "14K", "0.014M"])
def test_counts_may_be_written_as_people_write_them(written):
    assert run_json(f"plan notes.txt {CLAUDE} -b {written}")["budget"] == 14_000


@pytest.mark.parametrize("command", ["count", "plan", "compact -o out", "view -o out", "render -o out"])
@pytest.mark.parametrize("files", ["notes.txt", "notes.txt talk.json"])
def test_a_note_on_the_model_is_given_once(command, files):
    save("notes.txt", "The build is green.\n" * 200)
    (warning,) = run(f"{command} {files} -m claude-opus-99").stderr.splitlines()
    assert warning.startswith("warning: ")


@pytest.mark.filterwarnings("always")
def test_libraries_warn_in_our_format_once(monkeypatch):
    def noisy(*_, **__):
        for _ in range(2):
            warnings.warn("old\nnews", stacklevel=1)
            logging.getLogger("snapframes").warning("%s: %s", "default", "slow disk")
        return 1

    monkeypatch.setattr("snapframes.counting.count_tokens", noisy)
    monkeypatch.setattr(logging.getLogger("snapframes"), "propagate", False)
    assert run(f"count notes.txt {CLAUDE}").stderr == "warning: old\\nnews\nwarning: slow disk\n"


@posix
def test_names_cannot_steer_the_terminal():
    save("logs/\x1b]0;title\x07\n[red].txt", "text")
    save("logs/\x1b]0;title\x07\n.json", '{"messages": [{"role" "user"}]}')
    for command in ("count", "plan --blocks", "render -o out"):
        said = run(f"{command} logs {CLAUDE}", status=1).output
        assert "\\x1b]0;title\\x07\\n[red].txt" in said and "\x1b" not in said and "\x07" not in said


def test_every_help_has_examples():
    for name in ("", *main.list_commands(click.Context(main))):
        assert re.search(r"Examples?:\n +(.*\| )?snapframes ", run(f"{name} --help").stdout), name


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_examples_in_help_work(name):
    save("logs/run.txt", "text")
    Path("talk.json").rename("session.jsonl")
    lines = re.findall(r"snapframes (.*)", command_named(name).epilog)
    assert len(lines) > 1
    for line in lines:
        if "--redact" in line:
            pytest.importorskip("redact_secret")
        run(line, input="text")


def test_the_manual_names_every_flag_and_no_other():
    flags = {flag for name in DOCUMENTED for option in command_named(name).params for flag in option.opts}
    named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", MANUAL))
    assert named - {"--help"} == {flag for flag in flags if flag.startswith("-")}


def test_the_manuals_commands_work():
    save("examples/transcript.json", EXAMPLE.read_text(encoding="utf-8"))
    lines = re.findall(r"^snapframes (.*)", MANUAL, re.MULTILINE)
    assert {line.split()[0] for line in lines} == set(DOCUMENTED)
    for line in lines:
        run(line)


def test_the_example_is_what_its_script_makes():
    subprocess.run([sys.executable, EXAMPLE.with_name("make_transcript.py"), "made.json"], check=True)
    assert Path("made.json").read_text(encoding="utf-8") == EXAMPLE.read_text(encoding="utf-8")


def test_help_loads_nothing_heavy():
    code = "import atexit, sys, snapframes.cli; atexit.register(lambda: print(*sys.modules)); snapframes.cli.main()"
    said = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True).stdout
    loaded = set(said.splitlines()[-1].split())
    heavy = {"anthropic", "openai", "google.genai", "numpy", "PIL", "freetype", "pydantic", "rich", "mcp", "asyncio"}
    assert "snapframes.cli.commands.view" in loaded and not loaded & heavy


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("comp", "plain,compact"),
        ("plan --bud", "plain,--budget"),
        ("view -m claude-o", "plain,claude-opus-5"),
        ("count ta", "file,ta"),
    ],
)
def test_the_shell_can_complete(typed, offered):
    words = {"COMP_WORDS": f"snapframes {typed}", "COMP_CWORD": str(len(shlex.split(typed)))}
    assert offered in CliRunner().invoke(main, env={"_SNAPFRAMES_COMPLETE": "bash_complete", **words}).stdout.split()


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_console_that_is_not_utf8_gets_no_error(encoding):
    save("logs/日本語.txt", "≠ 日本語")
    process = start(f"plan logs {CLAUDE} --blocks", env={"PYTHONIOENCODING": encoding})
    out, err = process.communicate()
    assert (process.returncode, err) == (0, b"")
    assert b"\\u65e5" in out or "日本語".encode() in out


@posix
@pytest.mark.parametrize("line", ["models", f"compact talk.json {CLAUDE} -o -"])
def test_a_reader_that_goes_away_ends_the_run_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(line, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_is_one_line():
    with Path("/dev/full").open("wb") as full:
        process = start(f"count notes.txt {CLAUDE}", stdout=full)
    assert (process.communicate()[1], process.returncode) == (b"error: No space left on device\n", 1)


def on_a_terminal(line, **settings):
    """The process, and the end from which what it writes to standard error is read."""
    screen, terminal = os.openpty()
    env = {"TERM": "xterm", "NO_COLOR": ""} | settings
    process = start(line, env=env, stderr=terminal, stdin=subprocess.DEVNULL, start_new_session=True)
    os.close(terminal)
    return process, screen


def read_until(screen, wanted=None):
    shown = b""
    with suppress(OSError):
        while not (wanted and re.search(wanted, shown)) and (more := os.read(screen, 4096)):
            shown += more
    return shown


@posix
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_shows_progress_and_no_color_is_obeyed(no_color):
    process, screen = on_a_terminal(f"count notes.txt talk.json missing {CLAUDE} --json", NO_COLOR=no_color)
    shown = read_until(screen)
    os.close(screen)
    assert len(json.loads(process.communicate()[0])["files"]) == 3
    assert b"3/3" in shown and b"error:" in shown and bool(COLOUR.search(shown)) != bool(no_color)


@posix
@pytest.mark.parametrize(("options", "advice"), [("", b"smaller --budget"), ("-b 16k", b"snapframes calibrate")])
def test_a_terminal_gets_the_advice_on_many_files_once(options, advice):
    save("copy.json", Path("talk.json").read_text(encoding="utf-8"))
    process, screen = on_a_terminal(f"compact talk.json copy.json {CLAUDE} {options} -o out", COLUMNS="500")
    shown = read_until(screen)
    os.close(screen)
    assert len(process.communicate()[0].splitlines()) == 2 and shown.count(advice) == 1


@posix
def test_ctrl_c_stops_the_workers_and_leaves_only_whole_outputs():
    for number in range(100):
        save(f"logs/{number}.json", Path("talk.json").read_text(encoding="utf-8"))
    process, screen = on_a_terminal(f"render logs {CLAUDE} -o out -j 2 --json")
    shown = read_until(screen, rb"[1-9]/100")
    os.killpg(process.pid, signal.SIGINT)
    # The terminal closes only once every worker is gone.
    shown += read_until(screen)
    os.close(screen)
    assert json.loads(process.communicate()[0]) == {"error": "interrupted", "status": 130}
    assert process.returncode == 130 and b"Traceback" not in shown and b"Warning" not in shown
    run(f"render talk.json {CLAUDE} -o whole")
    made = list(Path("out").iterdir())
    assert 0 < len(made) < 100 and all(tree(folder) == tree("whole") for folder in made)
