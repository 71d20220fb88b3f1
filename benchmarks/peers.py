"""snapframes beside snapcompact and pixelprompt, on the same real text in the same run.

    python benchmarks/peers.py TRANSCRIPTS [--peers FOLDER] [--only speed|visible]

The peers are installed in FOLDER, outside the repository, which needs npm. Times are the best of several warm runs,
by the clock; run it on an idle machine.
"""

import argparse
import base64
import json
import re
import struct
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from corpus import long_transcripts, print_table

import snapframes
from snapframes.frames.shapes import SHAPE_NAMES
from snapframes.transcript.message import Kind
from snapframes.transcript.parts import arguments_object

MODEL = "claude-opus-5"
RENDERED_CHARS = 800_000
PASS_TOKENS = 200_000
RUNS = 7
PIXELPROMPT = """
import json, sys, time
from pixelprompt import PixelPrompt
text = open(sys.argv[1], encoding="utf-8").read()
start = time.perf_counter()
pngs = [image.png_bytes() for image in PixelPrompt().render(text)]
print(json.dumps({"seconds": time.perf_counter() - start, "frames": len(pngs), "bytes": sum(map(len, pngs))}))
"""


class Peers:
    def __init__(self, folder):
        self.folder = folder.absolute()
        self.bun = self.folder / "node_modules/.bin/bun"
        self.python = self.folder / "venv/bin/python"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.bun.exists():
            self._run("npm", "install", "--prefix", ".", "bun", "@oh-my-pi/snapcompact@18.2.3")
        if not self.python.exists():
            self._run(sys.executable, "-m", "venv", "venv")
            self._run(self.python, "-m", "pip", "install", "pixelprompt==0.4.0")

    def snapcompact(self, **job):
        (self.folder / "job.json").write_text(json.dumps({"model": MODEL, **job}))
        return json.loads(
            self._run(self.bun, Path(__file__).absolute().with_name("snapcompact.mjs"), self.folder, "job.json")
        )

    def pixelprompt(self, text):
        # It crashes on carriage returns.
        (self.folder / "text.txt").write_text(text.replace("\r", ""), encoding="utf-8")
        return json.loads(self._run(self.python, "-c", PIXELPROMPT, "text.txt"))

    def _run(self, *command):
        return subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE).stdout


def best_seconds(action, runs=RUNS):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def compare_rendering(peers, transcripts):
    texts = ("\n".join(block.text for block in blocks)[:100_000] for _, _, blocks in transcripts)
    text = "\n".join(texts)[:RENDERED_CHARS]
    theirs = peers.snapcompact(text=text, runs=RUNS)
    results = {"snapcompact": theirs}
    for shape in SHAPE_NAMES:
        frames = snapframes.render(text, MODEL, shape)
        seconds = best_seconds(lambda shape=shape: snapframes.render(text, MODEL, shape))
        results[f"snapframes {shape}"] = {
            "seconds": seconds,
            "frames": len(frames),
            "bytes": sum(len(f.png) for f in frames),
        }
    results["pixelprompt"] = peers.pixelprompt(text)
    rows = [
        [
            name,
            r["frames"],
            f"{r['seconds'] * 1000:,.0f}",
            f"{theirs['seconds'] / r['seconds']:.2f}x",
            f"{r['bytes'] / theirs['bytes']:.2f}x",
        ]
        for name, r in results.items()
    ]
    print_table([f"{len(text):,} characters", "frames", "ms", "speed", "PNG bytes"], rows)


def compare_pass(peers, transcripts):
    """A pass that takes all but the tail, into a new SQLite archive; and then a turn without one."""
    profile = snapframes.profile_for(MODEL)
    _, source, _ = max(transcripts, key=lambda transcript: sum(len(block.text) for block in transcript[2]))
    body = source.body(source.codec_for(profile, "anthropic"), MODEL)
    while snapframes.count_tokens(body | {"messages": body["messages"][:-2]}, MODEL) > PASS_TOKENS:
        body["messages"] = body["messages"][:-2]
    recall = snapframes.Compactor(MODEL)
    recall.compact(body, checkpoint=True)
    text = "\n".join(block.text for block in recall.archive.recall().blocks)
    theirs = peers.snapcompact(text=text, runs=RUNS)["seconds"]
    with tempfile.TemporaryDirectory() as folder:
        names = (Path(folder, f"{number}.db") for number in count())

        def one_pass():
            return snapframes.Compactor(MODEL, PASS_TOKENS, next(names), tail=10_000).compact(body)

        frames, ours = one_pass().report.frames, best_seconds(one_pass)
        rows = [[f"a pass ({frames} frames)", f"{ours * 1000:.0f}", f"{ours / theirs:.2f} of snapcompact's render"]]
        for passed, what in ((False, "before any pass"), (True, "after a pass")):
            compactor = snapframes.Compactor(MODEL, PASS_TOKENS * 2, next(names))
            compactor.compact(body | {"messages": body["messages"][:-40]}, force=passed)
            ours, dumps = [], []
            for end in range(-38, 0, 2):
                grown = body | {"messages": body["messages"][:end]}
                ours.append(best_seconds(partial(compactor.compact, grown), 1))
                dumps.append(best_seconds(partial(json.dumps, grown), 1))
            ratio = f"{median(ours) / median(dumps):.2f} of json.dumps"
            rows.append([f"a turn without a pass, {what} (median)", f"{median(ours) * 1000:.1f}", ratio])
    print_table(
        [f"{snapframes.count_tokens(body, MODEL):,} tokens, {len(body['messages'])} messages", "ms", "ratio"], rows
    )


def peer_messages(blocks):
    for block in blocks:
        text = [{"type": "text", "text": block.text}]
        if block.kind is Kind.CALL:
            call = {"id": block.part.call_id, "name": block.tool, "arguments": arguments_object(block.part.arguments)}
            yield {"role": "assistant", "content": [{"type": "toolCall", **call}]}
        elif block.kind is Kind.RESULT:
            yield {"role": "toolResult", "toolCallId": block.part.call_id, "toolName": block.tool, "content": text}
        else:
            yield {"role": "assistant" if block.kind is Kind.ASSISTANT else "user", "content": text}


def compare_visible(peers, transcripts):
    """snapcompact takes no budget, so its result sets ours. White space, which it collapses, is counted for neither."""
    profile = snapframes.profile_for(MODEL)
    rows = []
    for most_frames, setting in ((None, "its defaults"), (3, "3 frames")):
        whole, tokens, visible = 0, 0, dict.fromkeys(("snapcompact", *SHAPE_NAMES), 0)
        for _, source, blocks in transcripts:
            theirs = peers.snapcompact(
                messages=list(peer_messages(blocks)), **({"maxFrames": most_frames} if most_frames else {})
            )
            sizes = [struct.unpack(">II", base64.b64decode(head)[16:24]) for head in theirs["frames"]]
            budget = snapframes.count_tokens(theirs["text"], MODEL) + sum(
                profile.billing.tokens(*size) + 3 for size in sizes
            )
            solid = sum(len("".join(block.text.split())) for block in blocks)
            whole, tokens = whole + solid, tokens + budget
            # Its role markers and cut notices count in its favour.
            visible["snapcompact"] += min(solid, len(re.sub(r"[\s█\x0e\x0f]", "", theirs["shown"])))
            body = source.body(source.codec_for(profile, "anthropic"), MODEL)
            body = {key: value for key, value in body.items() if key not in ("system", "tools")}
            for shape in SHAPE_NAMES:
                compactor = snapframes.Compactor(
                    MODEL, budget, shape=shape, tail="fill", target=1.0, typed=source.typed
                )
                decisions = compactor.compact(body, checkpoint=True).report.blocks
                for decision, block in zip(decisions, compactor.archive.recall().blocks, strict=True):
                    share = decision.shown_chars / max(1, decision.chars)
                    visible[shape] += len("".join(block.text.split())) * share
        rows.append([setting, f"{tokens:,}", *(f"{chars / whole:.0%}" for chars in visible.values())])
    print_table(["snapcompact at", "tokens", *visible], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts")
    parser.add_argument("--peers", type=Path, default=Path(tempfile.gettempdir(), "snapframes-peers"))
    parser.add_argument("--only", choices=("speed", "visible"))
    arguments = parser.parse_args()
    peers, transcripts = Peers(arguments.peers), list(long_transcripts(arguments.transcripts, english_only=True))
    if arguments.only != "visible":
        compare_rendering(peers, transcripts)
        compare_pass(peers, transcripts)
    if arguments.only != "speed":
        compare_visible(peers, transcripts)


if __name__ == "__main__":
    main()
