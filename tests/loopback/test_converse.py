"""The Converse part of the server. Each broken request differs from an accepted one in just the rule that it breaks."""

import pytest
from botocore.exceptions import ClientError

from tests.loopback import Fault, Loopback, Rejected, check_request
from tests.loopback.conversations import MODELS, body_of, converse_response, image_part, next_messages, picture, user
from tests.loopback.test_server import LONG, WORKING, ask

FORMAT = "bedrock-converse"
MODEL = MODELS[FORMAT]
POINT = {"cachePoint": {"type": "default"}}
PIXEL = image_part(FORMAT, picture(1, 1))


def document(name, format="txt"):
    return {"document": {"format": format, "name": name, "source": {"bytes": b"words"}}}


@pytest.fixture(scope="module")
def server():
    with Loopback(lambda request: WORKING) as server:
        yield server


@pytest.mark.parametrize(
    ("complaint", "damage"),
    [
        ("unknown keys", lambda h: h[0]["content"][0].update(type="text")),
        ("exactly one key", lambda h: h[0]["content"][0].update(POINT)),
        ("expected a list", lambda h: h[0].update(content="Hello")),
        ("match the pattern", lambda h: h[1]["content"][2]["toolUse"].update(toolUseId="a b")),
        ("start with a user", lambda h: h.pop(0)),
        ("must alternate", lambda h: h.insert(0, user(FORMAT, "Hello"))),
        ("Expected toolResult", lambda h: h[2]["content"].pop()),
        ("non-empty", lambda h: h[2]["content"].append({"text": " "})),
        ("too many images", lambda h: h[2]["content"].extend([PIXEL] * 21)),
        ("more than 5 documents", lambda h: h[2]["content"].extend(map(document, "abcdef"))),
        ("text block must be included", lambda h: h[2]["content"].append(document("a"))),
        ("duplicate document names", lambda h: h[0]["content"].extend(map(document, "aa"))),
        ("cannot follow", lambda h: h[0]["content"].extend([document("a"), POINT])),
        ("nothing available to cache", lambda h: h[0]["content"].insert(0, POINT)),
        ("maximum of 4", lambda h: h[2]["content"].extend([{"text": "a"}, POINT] * 5)),
        ("different conversation", lambda h: h[0]["content"][0].update(text="Another.")),
    ],
)
def test_a_broken_rule_is_rejected(server, complaint, damage):
    history = [user(FORMAT, "hi"), *next_messages(FORMAT, ask(server, FORMAT))]
    check_request(FORMAT, body_of(FORMAT, history), MODEL)
    damage(history)
    with pytest.raises(Rejected, match=complaint):
        check_request(FORMAT, body_of(FORMAT, history), MODEL)


def test_calls_need_tools_and_cache_points_a_model_that_takes_them(server):
    with pytest.raises(Rejected, match="toolConfig"):
        check_request(FORMAT, {"messages": [user(FORMAT, "hi"), *next_messages(FORMAT, ask(server, FORMAT))]}, MODEL)
    with pytest.raises(Rejected, match="prompt caching"):
        check_request(FORMAT, {"messages": [user(FORMAT, [{"text": "hi"}, POINT])]}, "qwen.qwen3-vl-235b-a22b")


def test_a_stream_says_what_a_whole_response_does_and_reads_the_cache(server):
    whole, streamed = (ask(server, FORMAT, [{"text": LONG}, POINT], stream=stream) for stream in (False, True))
    streamed = converse_response(streamed)
    assert streamed["output"]["message"]["content"][1] == whole["output"]["message"]["content"][1]
    assert streamed["output"]["message"]["content"][3]["toolUse"]["input"] == {"path": "é"}
    assert streamed["usage"]["cacheReadInputTokens"] == whole["usage"]["cacheWriteInputTokens"] > 5000


@pytest.mark.parametrize(
    ("kind", "name"),
    [("overflow", "Validation"), ("rate-limit", "Throttling"), ("server-error", "InternalServer")],
)
def test_boto3_raises_its_own_error_for_a_fault(server, kind, name):
    server.script(Fault(kind))
    with pytest.raises(ClientError) as caught:
        ask(server, FORMAT)
    assert type(caught.value).__name__ == f"{name}Exception"
