import asyncio
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from snapframes import Archive
from snapframes.archive.recall import NOTHING_ARCHIVED
from snapframes.cli.app import main
from tests.archive.runs import archived, long_talk, worker
from tests.histories import Talk, png_base64

TEXT = "\x1b]0;title\x07\x1b[31mone\r\n\ttwo é\u202e\nthree 9f2c41d07b3e \udcff"


@pytest.fixture
def path(tmp_path):
    archived(TEXT, archive=tmp_path / "run.db").archive.close()
    return str(tmp_path / "run.db")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_piped_block_is_exact(path):
    assert run("recall", path, "--block", 3).stdout_bytes == TEXT.encode("utf-8", "surrogateescape")
    assert run("recall", path, "--block", 3, "--lines", "2").stdout_bytes == "\ttwo é\u202e\n".encode()
    assert json.loads(run("recall", path, "--block", 3, "--json").stdout)["text"] == TEXT


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_is_shown_control_characters(path):
    ours, theirs = os.openpty()
    subprocess.run([sys.executable, "-m", "snapframes", "recall", path, "--block", "3"], stdout=theirs, check=True)
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    expected = ["\\x1b]0;title\\x07\\x1b[31mone\\r", "\ttwo é\\u202e", "three 9f2c41d07b3e \\udcff", "END"]
    assert shown.decode().splitlines() == expected


def test_search_says_when_a_match_is_only_near(path):
    near = run("recall", path, "--search", "9f2c41d07b8e")
    assert near.stdout == "#3 output Bash, line 3: three 9f2c41d07b3e \\udcff\n"
    assert "no exact match" in near.stderr
    found = json.loads(run("recall", path, "--search", "9f2c41d07b3e", "--json").stdout)
    assert found["exact"]
    assert [(hit["block"], hit["line"]) for hit in found["hits"]] == [(3, 3)]
    absent = run("recall", path, "--search", "nowhere at all")
    assert (absent.exit_code, absent.stdout, absent.stderr) == (0, "", "warning: no match, exact or near\n")


def test_an_attachment_comes_back_in_json(tmp_path):
    image = png_base64(9, 9)
    worker(tmp_path / "run.db").compact(Talk().user("Look.", image).body(), conversation="only", checkpoint=True)
    block = json.loads(run("recall", tmp_path / "run.db", "--block", 2, "--json").stdout)
    assert block["attachments"] == [{"mime": "image/png", "data": image, "url": ""}]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ([], 2, "either --search"),
        (["--block", 1, "--search", "x"], 2, "either --search"),
        (["--search", "x", "--lines", "1"], 2, "goes with --block"),
        (["--block", 0], 1, "holds #1 to #3"),
        (["--block", 3, "--lines", "9-"], 1, "which has 3"),
        (["--block", 1, "--conversation", "typo"], 1, "it has 'default'"),
    ],
)
def test_mistakes_are_explained(path, arguments, status, said):
    result = run("recall", path, *arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert said in result.stderr


def test_list_restore_and_delete(durable, tmp_path):
    talks, out = {"a": long_talk(), "b": long_talk(rounds=13)}, tmp_path / "original.json"
    for name, talk in talks.items():
        worker(durable).compact(talk.body(), conversation=name, now=86_400)
    listed = json.loads(run("archive", "list", durable, "--json").stdout)["conversations"]
    assert listed[1] == {"name": "b", "messages": 27, "passes": 1, "updated": "1970-01-02T00:00:00+00:00"}
    assert run("archive", "list", durable).stdout.splitlines()[1].split()[:3] == ["a", "25", "1"]
    assert "--conversation; it has 'a', 'b'" in run("archive", "restore", durable).stderr
    assert json.loads(run("archive", "restore", durable, "--conversation", "a").stdout) == talks["a"].body()
    assert run("archive", "delete", durable).exit_code == 2
    assert json.loads(run("archive", "delete", durable, "--conversation", "a", "--json").stdout) == {"deleted": "a"}
    assert json.loads(run("archive", "restore", durable, "--out", out, "--json").stdout)["conversation"] == "b"
    assert json.loads(out.read_text(encoding="utf-8")) == talks["b"].body()
    assert "add --force" in run("archive", "restore", durable, "--out", out).stderr


def test_restoring_never_replaces_the_archive(path):
    assert run("archive", "restore", path, "--out", path, "--force").exit_code == 1
    assert Archive(path).block(3).text == TEXT


@pytest.mark.parametrize("command", ["recall", "mcp", "archive", "archive list", "archive restore", "archive delete"])
def test_help_has_an_example(command):
    assert f"  snapframes {command} " in run(*command.split(), "--help").stdout


def test_mcp_over_stdio_from_the_settings_that_it_prints(path):
    from mcp import Client, StdioServerParameters

    settings = json.loads(run("mcp", path, "--conversation", "later", "--json").stdout)["mcpServers"]["snapframes"]

    async def session():
        async with Client(StdioServerParameters(**settings)) as client:

            async def reply(name="recall_history", **arguments):
                result = await client.call_tool(name, arguments)
                return "failed " * result.is_error + result.content[0].text

            (tool,) = (await client.list_tools()).tools
            assert (tool.name, tool.annotations.read_only_hint) == ("recall_history", True)
            assert await reply(block=3) == f"Cannot recall: {NOTHING_ARCHIVED}."
            talk = Talk().user("Go.").tools(("Bash", {}, "é\nbuild 77ab03c5d1e9 \ud800"))
            worker(path).compact(talk.body(), conversation="later", checkpoint=True)
            assert (await reply(block=3, lines="1")).endswith("exact text.\né\n")
            assert (await reply(search="77ab03c5dle9")).endswith("line 2: build 77ab03c5d1e9 \\ud800")
            assert (await reply(search="9f2c41d07b3e")).startswith("No match")
            assert "no argument 'conversation'" in await reply(block=3, conversation="default")
            assert (await reply("other")).startswith("failed Cannot recall: the only tool")

    asyncio.run(asyncio.wait_for(session(), 120))
