"""What passes between a client and the upstream, byte for byte."""

import gzip
import json
import logging
import socket
import threading

import httpx2
import pytest
from starlette.datastructures import Headers
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from snapframes import Compactor
from snapframes.proxy.bodies import zstd
from snapframes.proxy.errors import NotForwardedError
from snapframes.proxy.upstreams import target
from tests.histories import Talk
from tests.proxy.running import CLIENT, PATIENCE_SECONDS, raw_upstream, running, stored_bytes

SMALL, LARGE = Talk().user("Hello").body(), Talk().user("Go").rounds(30).body()
OPENING = b'event: message_start\r\ndata: {"type":"message_start","message":{"usage":{"input_tokens":9}}}\r\n\r\n'
OUTPUT = b'event: content_block_delta\ndata: {"type":"content_block_delta","index":0,"delta":{"text":"Hi"}}\n\n'


def recording(seen, status=200, body=b"{}", headers=()):
    def answer(handler):
        seen.append(handler)
        handler.start(status, [*headers, ("content-length", len(body))])
        handler.wfile.write(body)

    return raw_upstream(answer)


@pytest.mark.parametrize("status", [200, 302, 401, 429, 529])
@pytest.mark.parametrize(
    ("method", "path", "content"),
    [
        ("POST", "/v1/messages?beta=true", json.dumps(SMALL, indent=3).encode()),
        ("POST", "/v1/messages", b"{not JSON"),
        ("POST", "/v1/responses", b'{"model": "gpt-5.5", "previous_response_id": "r", "input": "Hi"}'),
        ("DELETE", "/v1/files/a%2Fb?key=k%20", b""),
    ],
    ids=["small", "broken", "held", "other"],
)
def test_what_needs_no_pass_goes_through_untouched(method, path, content, status):
    seen, headers = [], {"authorization": "Bearer secret", "anthropic-beta": "a,b", "x-own": "1"}
    answered = [("retry-after", "7"), ("location", "/elsewhere"), ("set-cookie", "a=1"), ("set-cookie", "b=2")]
    with recording(seen, status, b'{ "said" : 1 }', answered) as upstream, running(upstream) as proxy:
        for _ in range(2):
            response = CLIENT.send(httpx2.Request(method, proxy.url + path, headers=headers, content=content))
    assert (response.status_code, response.content) == (status, b'{ "said" : 1 }')
    assert response.headers.multi_items() == [*answered, ("content-length", "14")]
    _, last = seen
    assert (last.command, last.path, last.data) == (method, path, content)
    assert {name: value for name, value in last.headers.items() if name.islower()} == headers
    assert {name.lower() for name in last.headers} - headers.keys() <= {"host", "content-length"}


def test_each_event_reaches_the_client_before_the_next_is_sent():
    pieces, was_read = [OPENING, b": keep alive\n\n", OUTPUT, OUTPUT[:20], OUTPUT[20:]], threading.Semaphore(0)

    def answer(handler):
        handler.start()
        for piece in pieces:
            handler.wfile.write(piece)
            was_read.acquire(timeout=PATIENCE_SECONDS)

    with raw_upstream(answer) as upstream, running(upstream, budget=12_000) as proxy:
        with CLIENT.stream("POST", proxy.url + "/v1/messages", json=LARGE | {"stream": True}) as response:
            got = [(chunk, was_read.release())[0] for chunk in response.iter_raw()]
        assert got == pieces


def test_a_refusal_after_a_streams_opening_leaves_the_client_one_stream():
    created = b'data: {"type": "response.created", "response": {}}\n\n'
    failed = b'data: {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}\n\n'
    done = b'data: {"type": "response.completed", "response": {}}\n\n'
    endings, was_read = [failed, done], threading.Event()

    def answer(handler):
        handler.start()
        handler.wfile.write(created)
        was_read.wait(PATIENCE_SECONDS)
        handler.wfile.write(endings.pop(0))

    body = Talk("openai-responses").user("Go").rounds(30).body() | {"stream": True}
    with raw_upstream(answer) as upstream, running(upstream) as proxy:
        with CLIENT.stream("POST", proxy.url + "/v1/responses", json=body) as response:
            got = [(chunk, was_read.set())[0] for chunk in response.iter_raw()]
        assert b"".join(got) == created + done


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_client_that_hangs_up_cancels_the_request(has_begun):
    arrived, was_closed = threading.Event(), threading.Event()

    def answer(handler):
        if has_begun:
            handler.start()
            handler.wfile.write(OPENING + OUTPUT)
        arrived.set()
        try:
            handler.rfile.read(1)
        finally:
            was_closed.set()

    body = json.dumps(SMALL | {"stream": True})
    with raw_upstream(answer) as upstream, running(upstream) as proxy:
        with socket.create_connection(("127.0.0.1", httpx2.URL(proxy.url).port)) as client:
            head = f"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
            client.sendall((head + body).encode())
            assert arrived.wait(PATIENCE_SECONDS)
        assert was_closed.wait(PATIENCE_SECONDS)


def test_an_upstream_that_breaks_off_is_not_taken_for_one_that_finished():
    def answer(handler):
        handler.start(headers=[("content-type", "text/event-stream"), ("content-length", 9999)])
        handler.wfile.write(OPENING + OUTPUT)

    with raw_upstream(answer) as upstream, running(upstream) as proxy, pytest.raises(httpx2.RemoteProtocolError):
        proxy.post(SMALL | {"stream": True})


def test_an_upstream_that_gives_no_answer_is_a_502():
    with raw_upstream(lambda _: None) as upstream, running(upstream) as proxy:
        response = proxy.post(SMALL)
    assert response.status_code == 502 and "the upstream 127.0.0.1 failed" in response.json()["error"]["message"]


def test_a_pass_does_not_hold_up_another_conversation(server):
    entered, may_go_on = threading.Event(), threading.Event()

    def slow(text):
        if "make step3" in text:
            entered.set()
            may_go_on.wait(PATIENCE_SECONDS)
        return text

    with running(server.url, budget=12_000, redact=slow) as proxy:
        passing = threading.Thread(target=proxy.post, args=(LARGE,))
        passing.start()
        assert entered.wait(PATIENCE_SECONDS) and proxy.post(SMALL).is_success and len(server.requests) == 1
        may_go_on.set()
        passing.join()


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_compacted_and_a_compressed_answer_read(encoding, pack):
    seen, answer = [], gzip.compress(b'{"usage": {"input_tokens": 9000, "output_tokens": 1}}')
    headers = {"content-encoding": encoding, "accept-encoding": "br, gzip"}
    with recording(seen, 200, answer, [("content-encoding", "gzip")]) as url, running(url, budget=12_000) as proxy:
        response = CLIENT.post(proxy.url + "/v1/messages", content=pack(json.dumps(LARGE).encode()), headers=headers)
        assert [tally.totals.tokens_after for tally in proxy.tallies(1).values()] == [9000]
    assert response.json()["usage"] and "[snapframes record" in json.dumps(json.loads(seen[0].data))
    assert (seen[0].headers["content-encoding"], seen[0].headers["accept-encoding"]) == (None, "gzip")


@pytest.mark.parametrize("text", ["Zürich 😀", "cut short \ud83d"])
def test_a_compacted_request_keeps_its_text_and_numbers(text):
    seen, kept = [], {"system": text, "temperature": 1e-7, "seed": 10**30}
    with recording(seen) as upstream, running(upstream, budget=12_000) as proxy:
        CLIENT.post(proxy.url + "/v1/messages", content=json.dumps(LARGE | kept))
    sent = json.loads(seen[0].data.decode())
    assert "[snapframes record" in str(sent) and sent.items() >= kept.items()


def test_a_body_past_the_limit_gets_413_however_it_comes(server):
    with running(server.url, most_body_bytes=10_000) as proxy:
        url, data = proxy.url + "/v1/messages", json.dumps(LARGE).encode()
        packed = CLIENT.post(url, content=gzip.compress(b" " * 10**6), headers={"content-encoding": "gzip"})
        responses = [CLIENT.post(url, content=data), CLIENT.post(url, content=iter([data])), packed]
        with socket.create_connection(("127.0.0.1", httpx2.URL(url).port), PATIENCE_SECONDS) as client:
            client.sendall(b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9000000000\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 413")
    assert [response.status_code for response in responses] == [413] * 3 and not server.requests


def test_a_websocket_gets_426(server):
    with running(server.url) as proxy, pytest.raises(InvalidStatus, match="426"):
        connect(proxy.url.replace("http", "ws") + "/v1/responses", proxy=None)


@pytest.mark.parametrize(("budget", "why"), [(3, "budget"), (12_000, "a fault in snapframes, ZeroDivisionError")])
def test_if_compaction_fails_the_original_goes_out(budget, why, monkeypatch, caplog):
    if budget > 3:
        monkeypatch.setattr(Compactor, "compact", lambda *_, **__: 1 / 0)
    seen, content = [], json.dumps(LARGE, indent=1).encode()
    with recording(seen) as upstream, running(upstream, budget=budget) as proxy:
        assert CLIENT.post(proxy.url + "/v1/messages", content=content).is_success
        assert [tally.totals.failures for tally in proxy.tallies(1).values()] == [1]
    assert seen[0].data == content and "goes out as it came" in caplog.text and why in caplog.text


def test_a_gateway_that_takes_no_images_gets_the_original(caplog):
    def answer(handler):
        handler.start(400 if b"image/png" in handler.data else 200, [("content-length", 2)])
        handler.wfile.write(b"{}")

    with raw_upstream(answer) as upstream, running(upstream, budget=12_000) as proxy:
        assert proxy.post(LARGE).is_success and "answered 400 to the compacted one" in caplog.text


def test_credentials_are_neither_stored_nor_logged(server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "snapframes")
    headers = {"x-api-key": "SECRET-1", "authorization": "Bearer SECRET-2", "cookie": "SECRET-3"}
    with running(server.url, tmp_path / "a.db", budget=12_000) as proxy:
        proxy.post(LARGE, headers, "/v1/messages?key=SECRET-4")
        proxy.post([], headers, "/v1/messages?key=SECRET-4")
    stored = stored_bytes(tmp_path / "a.db")
    assert server.requests[0].headers.items() >= headers.items() and "pass (" in caplog.text
    assert b"make step3" in stored and b"SECRET" not in stored + caplog.text.encode()


@pytest.mark.parametrize(
    ("upstream", "path", "headers", "expected"),
    [
        (None, "/v1/messages", {}, "https://api.anthropic.com/v1/messages"),
        (None, "/v1/models", {"authorization": "Bearer sk-ant-oat"}, "https://api.anthropic.com/v1/models"),
        (None, "/v1/models", {}, "https://api.openai.com/v1/models"),
        (None, "/chat/completions", {}, "https://api.openai.com/v1/chat/completions"),
        (None, "/v1/responses", {"chatgpt-account-id": "a"}, "https://chatgpt.com/backend-api/codex/responses"),
        (
            None,
            "/v1beta/models/m:countTokens",
            {},
            "https://generativelanguage.googleapis.com/v1beta/models/m:countTokens",
        ),
        ("https://g.example/api/v1/", "/v1/responses", {}, "https://g.example/api/v1/responses"),
        ("https://g.example/openai?v=2", "/responses", {}, "https://g.example/openai/responses?v=2"),
        ("https://g.example", "//other.example/v1", {"host": "other.example"}, "https://g.example//other.example/v1"),
    ],
)
def test_where_a_request_would_go(upstream, path, headers, expected):
    """Only the address is worked out. Nothing is sent."""
    assert str(target(upstream, path, "", Headers(headers))) == expected


@pytest.mark.parametrize("path", ["/v1/../admin", "/v1/%2e%2e/admin", "http://other.example/v1/x", "/favicon.ico"])
def test_a_path_that_leads_elsewhere_or_to_no_provider_goes_nowhere(path):
    with pytest.raises(NotForwardedError):
        target(None, path, "", Headers())
