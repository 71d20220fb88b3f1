"""A proxy in this process, before an upstream on loopback, and the ways in which tests talk to it."""

import asyncio
import http.server
import re
import threading
import time
import zlib
from contextlib import contextmanager, suppress

import httpx2
from mcp import Client

from snapframes import Archive
from snapframes.proxy.access import Access, Caller
from snapframes.proxy.compactors import Choices
from snapframes.proxy.server import Proxy, Storage, address_of, listen
from snapframes.proxy.tallies import total
from tests.loopback import clients

PATIENCE_SECONDS = 30
CLIENT = httpx2.Client(trust_env=False, timeout=PATIENCE_SECONDS)


class Running:
    def __init__(self, proxy, url):
        self.proxy, self.url, self._clients = proxy, url, {}

    def send(self, format, body, model, *, stream=False):
        """Send through the provider's own SDK."""
        response = clients.call(self.client(format), format, body, model, stream)
        return list(response) if stream else response

    def client(self, format):
        if format not in self._clients:
            self._clients[format] = clients.build(format, self.url, False)
        return self._clients[format]

    def post(self, body, headers=None, path="/v1/messages"):
        return CLIENT.post(self.url + path, json=body, headers=headers)

    def recall(self, prefix="", **arguments):
        async def call():
            async with Client(f"{self.url}{prefix}/snapframes/mcp") as client:
                return (await client.call_tool("recall_history", arguments)).content[0].text

        return asyncio.run(call())

    def tallies(self, turns):
        """Return the tallies once so many turns are counted, which is just after they are answered."""
        wait_until(lambda: total(self.proxy.tallies.all(Caller()).values()).turns >= turns)
        return self.proxy.tallies.all(Caller())


@contextmanager
def running(upstream, archive=":memory:", *, tokens=(), keep=None, most_body_bytes=10**8, **choices):
    assert upstream.startswith("http://127.0.0.1:")
    access, storage = Access.for_tokens(tokens, upstream, "127.0.0.1"), Storage(archive and str(archive), keep)
    proxy = Proxy(access, Choices(**choices), storage, most_body_bytes=most_body_bytes)
    with listen("127.0.0.1", 0) as listener, proxy.archive, proxy.serving(listener):
        yield Running(proxy, address_of(listener))


@contextmanager
def raw_upstream(answer):
    """Yield the address of a server that calls `answer` with the handler of each request, whose body is in `data`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle_any(self):
            self.data = self.rfile.read(int(self.headers.get("content-length", 0)))
            with suppress(ConnectionError):
                answer(self)

        do_GET = do_POST = do_DELETE = handle_any

        def start(self, status=200, headers=(("content-type", "text/event-stream"),)):
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def ref_in(request):
    """Return the reference of the record in a request that the loopback server got, or an empty one."""
    return next(iter(re.findall(r"ends the record, ref ([0-9a-f]+)\]", request.prompt.text)), "")


def stored_bytes(path):
    """Return all that an archive holds, with whatever is compressed unpacked."""

    def unpacked(name, data):
        with suppress(zlib.error):
            data = zlib.decompress(data)
        return name.encode() + data

    found = []
    with Archive(path, create=True) as archive:
        for conversation in archive.store.conversations():
            names = archive.store.names(conversation, "")
            found += [conversation.encode(), *map(unpacked, names, archive.store.get(conversation, names))]
    return b"".join(found)
