"""`recall` and `mcp` on a log, with no archive."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

from tests.cli.running import error_of, run, run_json, save

TEXT = "\x1b[31mone\r\ntwo 9f2c41d07b3e"


def log_of(*results):
    """A log as Pi saves it."""
    said = [{"role": "user", "content": "Go."}]
    for number, result in enumerate(results):
        call = {"type": "toolCall", "id": f"c{number}", "name": "bash", "arguments": {"command": f"make {number}"}}
        said.append({"role": "assistant", "model": "gpt-5.5", "content": [call]})
        output = [{"type": "text", "text": result}]
        said.append({"role": "toolResult", "toolCallId": f"c{number}", "toolName": "bash", "content": output})
    records = [{"type": "session", "id": "s", "cwd": "/"}, *({"type": "message", "message": each} for each in said)]
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def log(tmp_path):
    return save(tmp_path / "session.jsonl", log_of(TEXT, "Exit code 2\nno rule"))


def test_a_log_is_searched_and_read_exactly(log):
    (hit,) = run_json("recall --search 9f2c4ld07b3e", log)["hits"]
    assert (hit["block"], hit["line"], hit["matched"]) == (3, 2, "9f2c41d07b3e")
    assert run("recall --block 3", log).stdout_bytes == TEXT.encode()
    assert "no block #9 in the log, which holds #1 to #5" in error_of("recall --block 9", log)
    assert list(log.parent.iterdir()) == [log]


def test_its_blocks_have_the_numbers_that_other_commands_give(log):
    for block in run_json("plan", log)["blocks"]:
        assert run_json(f"recall --block {block['number']}", log)["label"] == block["label"]
    (failure,) = run_json("handoff", log)["failed_commands"]
    assert run(f"recall --block {failure['block']}", log).stdout == "Exit code 2\nno rule"


def test_real_logs_are_numbered_as_an_archive_of_them_is(transcripts, tmp_path):
    for file in (transcripts / "codex/review-compacted.jsonl", transcripts / "pi/large-session.jsonl"):
        archive = tmp_path / f"{file.stem}.db"
        run("compact -m gpt-5.5 -b 200k --archive", archive, "-o", archive.with_suffix(".json"), file)
        assert run_json("recall --block 600 -m gpt-5.5", file) == run_json("recall --block 600", archive)


def test_flags_for_the_other_kind_and_a_broken_log_are_explained(log):
    assert "goes with an archive" in error_of("recall --block 1 --conversation a", log, status=2)
    assert "go with a log" in error_of("recall --block 1 --text", log.with_name("run.db"), status=2)
    assert "no archive at" in error_of("recall --block 1", log.with_name("run.db"))
    assert "in a file" in error_of("mcp -", status=2)
    save(log, log_of("a").replace("\n", "\nbroken\n", 1))
    assert "--skip-broken-lines" in error_of("recall --block 3", log)
    assert run("recall --block 3 --skip-broken-lines", log).stdout == "a"


def test_mcp_serves_a_log_as_it_grows(log):
    settings = json.loads(run("mcp --json --skip-broken-lines", log).stdout)["mcpServers"]["snapframes"]
    assert settings["args"][-2:] == [str(log), "--skip-broken-lines"]

    async def session():
        async with Client(StdioServerParameters(**settings)) as client:

            async def reply(**arguments):
                return (await client.call_tool("recall_history", arguments)).content[0].text

            assert "two 9f2c41d07b3e" in await reply(block=3, ref="0123456789ab")
            assert (await reply(search="77ab03c5d1e9")).startswith("No match")
            save(log, log_of(TEXT, "ok", "build 77ab03c5d1e9"))
            assert "#7 output" in await reply(search="77ab03c5d1e9")
            log.unlink()
            assert "cannot read" in await reply(block=3)

    asyncio.run(session())
