"""What the proxy adds to a turn, whether a pass stalls other streams, and its memory with 200 conversations at once.

    python benchmarks/proxy_load.py [first-byte] [stalls] [memory]

The upstream is a server in this process that does nothing but stream. The part on memory needs Linux. The exit
status is 1 if a ratio is above its limit.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.corpus import print_table
from snapframes import count_tokens
from tests.histories import Talk

PATHS = {
    "anthropic": "/v1/messages",
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "gemini": "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse",
}
EVENT = b'data: {"type":"content_block_delta","index":0,"delta":{"text":"word"}}\n\n'
TURNS, TICK_SECONDS, AT_ONCE, WAVES = 41, 0.01, 200, 4
# A pass that held up the streams would make a gap as long as itself, and a leak would grow with each wave.
LIMITS = {"first-byte": 5, "stalls": 0.2, "memory": 1.25}


class Upstream:
    """It answers at once, unless a request's `x-wait` header names one of `gates`. Until that opens, it ticks."""

    def __init__(self):
        self.gates, self.waiting = {}, 0

    async def serve(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n" + EVENT)
        if gate := self.gates.get(re.search(r"x-wait: (\w+)", head)[1]):
            self.waiting += 1
            while "x-wait: ticks" in head and not gate.is_set():
                await asyncio.sleep(TICK_SECONDS)
                writer.write(EVENT)
            await gate.wait()
            self.waiting -= 1
        writer.close()


async def post(port, format, data, session="one", wait="no"):
    """Return when the request was begun, and when each piece of its answer's body came."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST {PATHS[format]} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {len(data)}\r\n"
    times = [time.perf_counter()]
    writer.write(f"{head}x-session-id: {session}\r\nx-wait: {wait}\r\n\r\n".encode() + data)
    assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
    while await reader.read(65536):
        times.append(time.perf_counter())
    writer.close()
    return times


@contextmanager
def proxy(upstream_port, *options):
    """Yield its port, its process and the file of its log."""
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        command = [sys.executable, "-m", "snapframes", "proxy", "--port", "0", "--archive", f"{folder}/archive.db"]
        command += ["--upstream", f"http://127.0.0.1:{upstream_port}", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                yield int(process.stdout.readline().rpartition(":")[2]), process, Path(log.name)
            finally:
                process.terminate()
        assert "WARNING" not in Path(log.name).read_text(), Path(log.name).read_text()


def talk_of(format, tokens, chars=2000):
    talk = Talk(format).user("Find out why the build fails.").rounds(20, chars)
    return talk.rounds(20 * tokens // count_tokens(talk.body(), model=talk.model) - 19, chars)


def encoded(talk):
    return json.dumps(talk.body() | ({} if talk.format == "gemini" else {"stream": True})).encode()


def passes_in(log):
    return log.read_text().count(": pass (")


async def first_byte(upstream, upstream_port):
    rows, ratios = [], []
    for setting, options in (("no pass yet", ("--budget", "900k")), ("defaults, after a pass", ())):
        with proxy(upstream_port, *options) as (port, _, log):
            for format in PATHS:
                talk, added, baseline = talk_of(format, 200_000), [], []
                await post(port, format, encoded(talk), format)
                for _ in range(TURNS):
                    data, passes = encoded(talk.rounds(1, 200)), passes_in(log)
                    direct, through = await post(upstream_port, format, data), await post(port, format, data, format)
                    # An agent runs a tool between two turns.
                    await asyncio.sleep(0.05)
                    began = time.perf_counter()
                    json.dumps(json.loads(data))
                    baseline.append(time.perf_counter() - began)
                    if passes_in(log) == passes:
                        added.append(through[1] - through[0] - (direct[1] - direct[0]))
                ratios.append(ratio := median(added) / median(baseline))
                rows.append([format, setting, f"{len(data):,}", f"{median(added) * 1000:.0f} ms", f"{ratio:.1f}"])
    print_table(["Format", "History", "Bytes", "Added", "Times `loads` and `dumps`"], rows)
    return max(ratios)


async def stalls(upstream, upstream_port):
    small, large = encoded(Talk().user("Hello").rounds(1)), encoded(talk_of("anthropic", 900_000))

    async def gaps_during(work):
        gate = upstream.gates["ticks"] = asyncio.Event()
        stream = asyncio.create_task(post(port, "anthropic", small, "ticking", "ticks"))
        while not upstream.waiting:
            await asyncio.sleep(0.01)
        began = time.perf_counter()
        await work
        seconds = time.perf_counter() - began
        gate.set()
        return seconds, sorted(later - earlier for earlier, later in pairwise((await stream)[1:]))

    with proxy(upstream_port, "--budget", "200k") as (port, _, log):
        seconds, busy = await gaps_during(post(port, "anthropic", large, "large"))
        _, idle = await gaps_during(asyncio.sleep(seconds))
        assert passes_in(log) == 1
    rows = [
        [name, f"{median(gaps) * 1000:.0f} ms", f"{gaps[-1] * 1000:.0f} ms", f"{gaps[-1] / seconds:.1%}"]
        for name, gaps in ((f"A pass of {seconds:.1f} s", busy), ("Nothing", idle))
    ]
    print_table(["Beside the stream", "Median gap", "Longest gap", "Of the pass"], rows)
    return busy[-1] / seconds


async def memory(upstream, upstream_port):
    def peak_megabytes():
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024

    data = encoded(talk_of("anthropic", 30_000))
    with proxy(upstream_port, "--budget", "20k") as (port, process, log):
        await post(port, "anthropic", data)
        peaks = {1: peak_megabytes()}
        for wave in range(1, WAVES + 1):
            gate = upstream.gates["all"] = asyncio.Event()
            turns = asyncio.gather(*(post(port, "anthropic", data, f"{wave}-{n}", "all") for n in range(AT_ONCE)))
            while upstream.waiting < AT_ONCE and not turns.done():
                await asyncio.sleep(0.1)
            gate.set()
            await turns
            peaks[wave * AT_ONCE] = peak_megabytes()
        assert passes_in(log) == 1 + WAVES * AT_ONCE
    rows = [[count, f"{peak:.0f} MB", f"{peak / peaks[AT_ONCE]:.2f}"] for count, peak in peaks.items()]
    print_table(["Conversations so far", "Peak memory", f"Times that of the first {AT_ONCE}"], rows)
    return max(peaks.values()) / peaks[AT_ONCE]


async def main():
    parts, upstream = {"first-byte": first_byte, "stalls": stalls, "memory": memory}, Upstream()
    async with await asyncio.start_server(upstream.serve, "127.0.0.1", 0, backlog=1024, limit=2**22) as server:
        port = server.sockets[0].getsockname()[1]
        ratios = {name: await parts[name](upstream, port) for name in sys.argv[1:] or parts}
    failed = [f"{name} at {ratio:.2f}, above {LIMITS[name]}" for name, ratio in ratios.items() if ratio > LIMITS[name]]
    return f"FAILED: {'; '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
