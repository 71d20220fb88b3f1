import errno
import os
import stat
from itertools import count
from pathlib import Path

import pytest

from tests.cli.running import error_of, load, run, save, tree

pytestmark = pytest.mark.usefixtures("folder")
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")

CLAUDE = "-m claude-opus-5"


@pytest.mark.parametrize(
    ("line", "taken"),
    [
        (f"compact talk.json {CLAUDE} -o out", "out"),
        (f"compact talk.json {CLAUDE} -b 14k -o request.json --frames out", "out/frame-0002.png"),
        (f"view talk.json {CLAUDE} -o out", "out"),
        (f"render talk.json {CLAUDE} -o out", "out/guide.txt"),
        (f"render talk.json {CLAUDE} -o out", "out/frame-0002.png"),
        ("models gpt-5.5 --save out.json", "out.json"),
    ],
)
def test_nothing_is_replaced_without_force(line, taken):
    save(taken, "mine")
    before = tree()
    assert "--force" in error_of(line)
    assert tree() == before
    run(line, "--force")
    assert tree()[taken] != b"mine"


@pytest.mark.parametrize(
    "line",
    [
        f"compact talk.json {CLAUDE} -o talk.json",
        f"compact talk.json {CLAUDE} -o out/../talk.json",
        f"compact talk.json {CLAUDE} --archive new.db -o new.db",
        "compact talk.json -m mine.json -o mine.json",
        f"view talk.json {CLAUDE} -o talk.json",
        f"render out/guide.txt {CLAUDE} -o out",
        "models mine.json --save mine.json",
    ],
)
def test_an_input_is_never_replaced(line):
    save("out/guide.txt", "My own guide.")
    run("models claude-opus-5 --save mine.json")
    before = tree()
    assert "is an input" in error_of(line, "--force")
    assert tree() == before


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_another_name(link):
    link("talk.json", "alias.json")
    assert "is an input" in error_of(f"compact talk.json {CLAUDE} -o alias.json --force")


@pytest.mark.parametrize("command", ["render -o out", "compact -b 14k --frames out"])
def test_force_leaves_no_stale_frame_and_touches_nothing_else(command):
    run(f"{command} talk.json {CLAUDE}")
    assert "frame-0002.png" in tree("out")
    for name in ("frame-notes.png", "frame-0002.png.bak", "sub/frame-0002.png"):
        save(f"out/{name}", "mine")
    mine = {name: data for name, data in tree("out").items() if data in (b"mine", None)}
    run(f"{command} notes.txt {CLAUDE} --force")
    run(f"{command.replace('out', 'fresh')} notes.txt {CLAUDE}")
    assert tree("out") == mine | tree("fresh")


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(("fault", "status"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)])
@pytest.mark.parametrize("step", ["open", "replace"])
def test_a_fault_at_any_step_leaves_the_folder_as_it_was(monkeypatch, earlier, fault, status, step):
    if earlier:
        run(f"render talk.json {CLAUDE} -o deep/out")
    before, works = tree(), getattr(Path, step)
    # Three files are written; an earlier run also has frames to move away.
    for failing in range(6 if earlier and step == "replace" else 3):
        calls = count()

        def flaky(path, *args, calls=calls, failing=failing, **named):
            if "deep" in path.parts and next(calls) == failing:
                raise fault
            return works(path, *args, **named)

        with monkeypatch.context() as patch:
            patch.setattr(Path, step, flaky)
            run(f"render notes.txt {CLAUDE} -o deep/out --force", status=status)
        assert tree() == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o notes.txt/request.json --frames frames", "a file stands where a folder is needed"),
        ("-o request.json --frames notes.txt", "a file stands where a folder is needed"),
        ("-o . --frames frames", "is a folder"),
        ("-o frames --frames frames", "is a folder"),
        ("-o frames/frame-0001.png --frames frames", "two outputs"),
        (f"-o {'x' * 300} --frames frames", "cannot write"),
    ],
)
def test_one_output_that_cannot_be_written_stops_the_whole_set(flags, cause):
    before = tree()
    assert cause in error_of(f"compact talk.json {CLAUDE} -b 14k --force {flags}")
    assert tree() == before


@posix
def test_a_replaced_file_keeps_its_mode_and_its_links():
    save("private.json", "old").chmod(0o600)
    Path("link.json").symlink_to("private.json")
    run(f"compact talk.json {CLAUDE} -o link.json --force")
    assert Path("link.json").is_symlink() and load("private.json")["messages"]
    assert stat.S_IMODE(Path("private.json").stat().st_mode) == 0o600


@posix
def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    run(f"compact notes.txt {CLAUDE} -o pipe")
    assert b"The build is green." in os.read(reader, 10_000) and Path("pipe").is_fifo()
    os.close(reader)
