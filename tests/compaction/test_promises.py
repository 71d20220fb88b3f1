"""The promises of the manual, as properties of seeded histories in every format."""

import copy
import hashlib
import json
import pickle
import random
import re
import socket
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from snapframes import CannotFitError, Compactor, count_tokens
from tests.histories import FORMATS, Talk, json_of, random_round, random_talk, text_of
from tests.loopback import check_request

OTHER_MODELS = {"anthropic": "claude-sonnet-4-6", "openai-chat": "deepseek-chat", "openai-responses": "gpt-4o"}


def case(seed):
    rng = random.Random(seed)
    format = FORMATS[seed % len(FORMATS)]
    talk = random_talk(seed, format, rng.randrange(3, 70), thinking=format != "anthropic")
    talk.model = rng.choice((talk.model, OTHER_MODELS.get(format, talk.model)))
    size = count_tokens(talk.body(), talk.model, format=format)
    options = rng.choice(({}, {"tail": "fill"}, {"tail": 0}, {"max_frames": 1}, {"strings": 0.3}, {"shape": "dense"}))
    if talk.model == "deepseek-chat":
        options = {}
    return (
        talk,
        size,
        Compactor(talk.model, max(1, int(size * rng.choice((0.04, 0.1, 0.25, 0.5, 0.8, 1.3)))), **options),
    )


@pytest.fixture(scope="module", params=range(60))
def compacted(request):
    talk, size, compactor = case(request.param)
    body = talk.body()
    untouched = copy.deepcopy(body)
    try:
        result = compactor.compact(body, format=talk.format)
    except CannotFitError as error:
        result = error
    assert body == untouched
    return talk, size, compactor, result


def test_every_promise_holds(compacted):
    talk, size, compactor, result = compacted
    if isinstance(result, CannotFitError):
        assert result.needed > compactor.budget
        assert result.needed < 4000, "only the requests and the last round's calls are irreducible"
        return
    for check in (fits, is_valid, loses_nothing_silently, is_honest, is_a_fixed_point):
        check(talk, size, compactor, result)


def fits(talk, size, compactor, result):
    counted = count_tokens(result.request, talk.model, format=talk.format)
    assert counted == result.report.tokens_after <= min(size, compactor.budget)


def is_valid(talk, size, compactor, result):
    check_request(talk.format, result.request, talk.model)


def loses_nothing_silently(talk, size, compactor, result):
    blocks, sent = result.report.blocks, text_of(result.request)
    assert [block.number for block in blocks] == list(range(1, len(blocks) + 1))
    frames = {number for block in blocks for number in block.frames}
    assert frames == set(range(1, result.report.frames + 1))
    digests = [range(int(first), int(last) + 1) for first, last in re.findall(r"\[#(\d+)-#(\d+) digest\]", sent)]
    for block in blocks:
        if block.is_gone:
            assert any(block.number in span for span in digests)
        elif block.reason != "tail":
            assert bool(block.frames) != (f"[{block.label}]" in sent)
    requests = re.findall(r"^Request \d+: .*", text_of(talk.messages), re.MULTILINE)
    assert requests[0] in sent and requests[-1] in sent
    record = result.messages[talk.format == "openai-chat"]
    assert "PRIVATE" not in text_of(record)


def is_honest(talk, size, compactor, result):
    report = result.report
    assert report.tokens_before == size
    assert sum(report.savings.values()) == size - report.tokens_after
    # Labels, the guide and the lists cost tokens; no saving may hide there.
    assert report.savings["overhead"] <= 4 * len(talk.messages)
    assert (report.savings["frames"] > 0) == (report.frames > 0)
    gone = [block for block in report.blocks if block.fate in ("note", "cut")]
    assert report.lost_chars == sum(block.chars - block.shown_chars for block in gone)
    assert report.as_dict()["estimated"] and "estimated" in str(report)
    json.dumps(report.as_dict())
    assert pickle.loads(pickle.dumps(report)) == report and report.conversation == "default"
    assert sum(use.tokens for use in report.shapes.values()) == report.frame_tokens


def is_a_fixed_point(talk, size, compactor, result):
    again = compactor.compact(result.request, format=talk.format)
    assert again.request == result.request and not again.report.compacted
    assert compactor.compact(talk.body(), format=talk.format).request == result.request
    stranger = Compactor(talk.model, compactor.budget, trigger=1.0)
    assert stranger.compact(result.request, format=talk.format).request == result.request


# What one dense frame holds.
FRAME_CHARS = 27_000


@pytest.mark.parametrize("seed", range(12))
def test_a_larger_budget_never_shows_less(seed):
    rng, format = random.Random(seed), FORMATS[seed % len(FORMATS)]
    talk = random_talk(seed, format, rng.randrange(120, 220))
    settings = ({}, {"tail": "fill"}, {"shape": "classic"})[seed % 3]
    size, most_shown = count_tokens(talk.body(), talk.model, format=format), []
    for step in range(10):
        report = Compactor(talk.model, int(size * 0.04 * 1.22**step), **settings).plan(talk.body(), format=format)
        shown = sum(block.shown_chars for block in report.blocks)
        assert shown >= max(most_shown, default=0) - FRAME_CHARS // 4
        most_shown.append(shown)
    assert most_shown[-1] > 2 * most_shown[0]


@pytest.mark.parametrize("settings", [{}, {"tail": "fill"}, {"shape": "classic"}, {"max_frames": 0}])
def test_each_thousand_tokens_shows_more_of_the_example(settings):
    body = json.loads((Path(__file__).parents[2] / "examples/transcript.json").read_text(encoding="utf-8"))
    lost = [Compactor("claude-opus-5", b, **settings).plan(body).lost_chars for b in range(4000, 20_000, 1000)]
    assert all(more <= less + 2500 for less, more in pairwise(lost)) and lost[0] > lost[-1]


def sealed_part(result, format):
    """The record's blocks, without the closing line and the cache marker."""
    record = result.messages[format == "openai-chat"]
    blocks = record.get("content") or record.get("parts")
    if not isinstance(blocks, list) or "[snapframes record" not in text_of(blocks[0]):
        return []
    closing = next(index for index, block in enumerate(blocks) if "ends the record, ref" in block.get("text", ""))
    sealed = [block for block in blocks[:closing] if "cachePoint" not in block]
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in sealed]


@pytest.mark.parametrize("host", ["keeps its history", "keeps our result"])
@pytest.mark.parametrize("format", FORMATS)
def test_requests_extend_one_another_between_passes(format, host, tmp_path):
    rng, talk = random.Random(7), Talk(format)
    options = {"shape": "dense", "archive": tmp_path / "run.db"}
    compactor, kept, results = Compactor(talk.model, 16_000, **options), [], []
    for turn in range(110):
        known = len(talk.messages)
        random_round(talk, rng, thinking=format != "anthropic")
        if turn % 25 == 0:
            compactor = Compactor(talk.model, 16_000, **options)
        kept = talk.messages if host == "keeps its history" else [*kept, *talk.messages[known:]]
        results.append(compactor.compact(talk.body(kept), format=format))
        kept = results[-1].messages
        assert results[-1].report.tokens_after <= 16_000

    appended = 0
    for old, new in pairwise(results):
        if not new.report.compacted:
            assert new.messages[: len(old.messages)] == old.messages
            continue
        check_request(format, new.request, talk.model)
        earlier = sealed_part(old, format)
        extends = sealed_part(new, format)[: len(earlier)] == earlier
        assert extends or new.report.rewrote_sealed
        appended += bool(earlier) and extends
    assert appended >= 2
    assert any(result.report.rewrote_sealed for result in results)
    assert compactor.restore(results[-1].request, format=format) == talk.body()


@pytest.mark.parametrize("format", FORMATS)
def test_both_kinds_of_host_send_the_same_requests(format):
    rng, talk, kept = random.Random(3), Talk(format), []
    one, other = Compactor(talk.model, 12_000), Compactor(talk.model, 12_000)
    for _ in range(60):
        known = len(talk.messages)
        random_round(talk, rng, thinking=True)
        kept = other.compact(talk.body([*kept, *talk.messages[known:]]), format=format).messages
        assert kept == one.compact(talk.body(), format=format).messages
    assert "[snapframes record" in text_of(kept)


def digest_of_results():
    digest = hashlib.sha256()
    for format in FORMATS:
        talk = random_talk(5, format, 50)
        digest.update(json_of(Compactor(talk.model, 14_000).compact(talk.body()).request).encode())
    return digest.hexdigest()


def test_another_process_gives_the_same_bytes_and_no_socket_is_opened(monkeypatch):
    code = "from tests.compaction.test_promises import digest_of_results; print(digest_of_results())"
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    theirs = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, check=True
    )
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a pass opened a socket"))
    assert theirs.stdout.decode().strip() == digest_of_results()
