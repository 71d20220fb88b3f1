"""Whatever left the request comes back from the archive, byte for byte."""

import json
import pickle
import random

import pytest

from snapframes import Archive, Compactor, InputError, profile_for
from snapframes.logs.source import load_source
from snapframes.transcript.history import History
from snapframes.wire.request import read_request
from tests.archive.runs import long_talk, worker
from tests.histories import FORMATS, Talk, random_round


def blocks_of(body, format):
    return History(read_request(body, "", format=format).messages).blocks


def said(blocks):
    return [(block.label, block.text, block.part.media) for block in blocks]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("replaces", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_after_every_pass_of_a_random_run(format, replaces, seed, tmp_path):
    rng, talk, kept, passes = random.Random(f"{format}{seed}"), Talk(format), [], 0
    for turn in range(45):
        if turn % 15 == 0:
            compactor = Compactor(talk.model, 9000, tmp_path / "run.db")
        known = len(talk.messages)
        kept += random_round(talk, rng, thinking=True).messages[known:]
        result = compactor.compact(talk.body(kept), format=format)
        kept = pickle.loads(pickle.dumps(result.messages)) if replaces else kept
        if result.report.compacted:
            passes += 1
            with Archive(tmp_path / "run.db") as archive:
                assert repr(archive.restore()) == repr(talk.body())
                assert said(archive.recall().blocks) == said(blocks_of(talk.body(), format))
    assert passes > 2
    assert compactor.restore(result.request, format=format) == talk.body()


@pytest.mark.parametrize(
    "value",
    [
        "\ud83d" + "\ude00 \udc80 \x00 \r\n \u2028",
        {"$bytes": "AAAA", "$bytes$": 1},
        [10**30, -0.0, 1.0, 1e-320, True, None, {}, []],
    ],
    ids=["text", "markers", "numbers"],
)
def test_odd_values_and_raw_bytes(value):
    talk = Talk("gemini").user("Look.", image=b"\x89PNG\xff").tools(("Run", {"value": value}, "Done."))
    compactor = Compactor(talk.model)
    compactor.compact(talk.body(), checkpoint=True)
    assert ascii(compactor.restore()) == ascii(talk.body())


def test_a_system_prompt_and_tools_given_apart_are_restored():
    talk, compactor = long_talk("openai-chat"), worker(model="gpt-5.5")
    tools = [compactor.recall_tool("openai-chat")]
    compactor.compact(talk.messages, system=talk.system, tools=tools)
    assert compactor.restore() == {"messages": talk.body()["messages"], "tools": tools}


def test_every_real_transcript(transcripts):
    profile, folders = profile_for("claude-opus-5"), set()
    for path in sorted(path for path in transcripts.glob("*/**/*") if path.is_file()):
        try:
            source = load_source(str(path), profile)
        except InputError:
            continue
        codec = source.codec_for(profile)
        body = source.body(codec, profile.model)
        # Without frames, since they take most of the time and no part in restoring.
        compactor = Compactor(profile, 100_000, max_frames=0)
        result = compactor.compact(body, format=codec.name, force=True, checkpoint=True)
        assert json.dumps(compactor.restore()) == json.dumps(body), path
        assert compactor.restore(result.request, format=codec.name) == body, path
        folders.add(path.parent)
    assert len(folders) > 3
