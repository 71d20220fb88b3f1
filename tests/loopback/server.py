"""The HTTP side."""

import contextlib
import http.server
import json
import re
import socket
import threading
import time
import urllib.parse

from tests.loopback import clients
from tests.loopback.apis import converse_answers
from tests.loopback.exchange import Request
from tests.loopback.prompt import four_bytes_a_token
from tests.loopback.provider import Provider
from tests.loopback.rejection import Rejected

PATHS = {
    "/v1/messages": ("anthropic", "generate"),
    "/v1/messages/count_tokens": ("anthropic", "count"),
    "/v1/chat/completions": ("openai-chat", "generate"),
    "/v1/responses": ("openai-responses", "generate"),
    "/v1/responses/input_tokens": ("openai-responses", "count"),
    "/v1/responses/compact": ("openai-responses", "compact"),
}
GEMINI_PATH = re.compile(r"/v1(?:beta|alpha)?/models/(.+):(generateContent|streamGenerateContent|countTokens)")
CONVERSE_PATH = re.compile(r"/model/([^/]+)/(converse|converse-stream|count-tokens)")


def _parse(path, headers, data):
    try:
        body = json.loads(data)
    except ValueError:
        body = None
    if found := GEMINI_PATH.fullmatch(path):
        kind = "count" if found[2] == "countTokens" else "generate"
        return Request("gemini", found[1], kind, found[2].startswith("stream"), body, headers, len(data))
    if found := CONVERSE_PATH.fullmatch(path):
        model, kind = urllib.parse.unquote(found[1]), "count" if found[2] == "count-tokens" else "generate"
        return Request("bedrock-converse", model, kind, found[2].endswith("stream"), body, headers, len(data))
    if path not in PATHS:
        return None
    (format, kind), fields = PATHS[path], body if isinstance(body, dict) else {}
    if format == "anthropic" and kind == "generate" and fields.get("compaction"):
        kind = "compact"
    return Request(format, str(fields.get("model")), kind, bool(fields.get("stream")), body, headers, len(data))


def _server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        # A client that has timed out has hung up.
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        loopback = self.server.loopback
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = _parse(self.path.partition("?")[0], {key.lower(): value for key, value in self.headers.items()}, data)
        if request is None:
            return self._send(404, Rejected(f"Nothing is at {self.path}", status=404).body("openai-chat"))
        loopback.requests.append(request)
        try:
            outcome = loopback.respond(request)
        except Exception as error:
            loopback.crashes.append(error)
            request.status, outcome = 500, Rejected(repr(error), status=500).body(request.format)
        if not loopback.keep_bodies:
            request.body = request.prompt = None
        if request.format == "bedrock-converse":
            return self._send_encoded(request.status, *converse_answers.encoded(request.status, outcome))
        return self._send(request.status, outcome, request.fault and request.fault.retry_after)

    def _send_encoded(self, status, headers, data):
        self.send_response(status)
        for name, value in {**headers, "content-length": str(len(data))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _send(self, status, outcome, retry_after=None):
        is_stream = isinstance(outcome, list)
        data = ("".join(map(_server_sent, outcome)) if is_stream else json.dumps(outcome)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(data)))
        if retry_after is not None:
            self.send_header("retry-after", str(retry_after))
        self.end_headers()
        self.wfile.write(data)


class Loopback(Provider):
    def __init__(
        self,
        reply=None,
        *,
        count_text=four_bytes_a_token,
        window=None,
        max_bytes=None,
        clock=time.monotonic,
        keep_bodies=True,
    ):
        super().__init__(reply, count_text, window, max_bytes, clock)
        self.keep_bodies = keep_bodies
        self.requests, self.crashes = [], []
        self._senders = {}

    def __enter__(self):
        self._http = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.socket.listen(128)
        self._http.loopback, self._http.connections = self, set()
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        for client in self._senders.values():
            client.close()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._http.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        # A failed assertion in a reply callback must not pass for a provider's 500.
        if self.crashes:
            raise self.crashes[0]

    @property
    def rejected(self):
        return [request for request in self.requests if request.rejected]

    @property
    def environment(self):
        """Variables that send any client made with no arguments here."""
        keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY"), clients.KEY)
        urls = {"ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1", "GOOGLE_GEMINI_BASE_URL": self.url}
        return {**keys, **urls, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def client(self, format, **options):
        """A new SDK client. The options are `timeout`, in seconds, and `max_retries`."""
        return clients.build(format, self.url, False, **options)

    def async_client(self, format, **options):
        """As `client`. For Gemini it is the client's `.aio`."""
        client = clients.build(format, self.url, True, **options)
        if format != "gemini":
            return client
        # A collected Client closes its transports.
        self._senders[id(client)] = client
        return client.aio

    def send(self, format, body, model, *, stream=False):
        if format not in self._senders:
            self._senders[format] = self.client(format)
        response = clients.call(self._senders[format], format, body, model, stream)
        return list(response) if stream else response
