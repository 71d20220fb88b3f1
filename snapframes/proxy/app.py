"""The proxy as an ASGI application: admits each request, and answers or forwards it."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import httpx2
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from snapframes import __version__
from snapframes.archive.mcp_server import recall_server
from snapframes.archive.recall import Recall
from snapframes.errors import InputError
from snapframes.proxy import bodies, page, tools
from snapframes.proxy.access import Access, Caller, is_from_browser
from snapframes.proxy.compactors import Compactors
from snapframes.proxy.errors import NotForwardedError, failing_open
from snapframes.proxy.relay import Outgoing, Relay
from snapframes.proxy.routes import Route, route_of
from snapframes.proxy.tallies import Tallies
from snapframes.proxy.turns import Arrival, Errand, Turns
from snapframes.proxy.upstreams import target
from snapframes.proxy.workers import Workers

MCP_PATH, HOOK_PATH = "/snapframes/mcp", "/snapframes/hook"
_logger = logging.getLogger("snapframes")


class App:
    def __init__(
        self,
        access: Access,
        compactors: Compactors,
        tallies: Tallies,
        client: httpx2.AsyncClient,
        workers: Workers,
        *,
        most_body_bytes: int,
        checks_calls: bool,
    ) -> None:
        self._access, self._compactors, self._tallies = access, compactors, tallies
        self._client, self._workers, self._most_body_bytes = client, workers, most_body_bytes
        self._turns = Turns(compactors, tallies, checks_calls=checks_calls)
        server = recall_server(self._recall_for, __version__)
        self.mcp = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive), send)
        except NotForwardedError as error:
            response = error.response()
        except ClientDisconnect:
            return
        except Exception as error:
            _logger.exception("a request failed")
            response = NotForwardedError(500, "api_error", f"the request failed with {type(error).__name__}").response()
        if response:
            await response(scope, receive, send)

    async def _answer(self, request: Request, send: Send) -> Response | None:
        """Return None if the answer has been sent."""
        full_path = request.scope["raw_path"].decode("latin-1")
        caller, path = self._access.admit(full_path, request.headers)
        if request.headers.get("upgrade", "").lower() == "websocket":
            # On this status Codex falls back to HTTP at once.
            raise NotForwardedError(426, "invalid_request_error", "WebSockets are not served; use HTTP")
        if path == "/" and request.method in ("GET", "HEAD"):
            root = full_path.rstrip("/")
            return await self._workers.run(page.overview, caller, root, self._compactors, self._tallies)
        if path == page.VIEW_PATH:
            name = request.query_params.get("conversation", "")
            return await self._workers.run(page.view, caller, name, self._compactors, self._tallies)
        if is_from_browser(request.headers):
            raise NotForwardedError(404, "not_found_error", "a browser is shown only the proxy's own pages")
        if path == MCP_PATH:
            await self.mcp.handle_request({**request.scope, "snapframes.caller": caller}, request.receive, send)
            return None
        if path == HOOK_PATH:
            data = await bodies.read_body(request, self._most_body_bytes)
            return JSONResponse(await self._workers.run(self._verdict, caller, data))
        url = target(caller.upstream, path, request.scope["query_string"].decode("latin-1"), request.headers)
        content = await bodies.read_body(request, self._most_body_bytes)
        outgoing = Outgoing(request.method, url, request.headers.raw, content)
        forwarding = self._forward(caller, route_of(request.method, path), request, outgoing, send)
        await _unless_client_leaves(forwarding, request.receive)
        return None

    async def _forward(
        self, caller: Caller, route: Route | None, request: Request, outgoing: Outgoing, send: Send
    ) -> None:
        errand = await self._workers.run(self._begin, caller, route, request, outgoing.content) if route else None
        await Relay(self._client, self._workers, outgoing, send).run(errand)

    def _begin(self, caller: Caller, route: Route, request: Request, content: bytes) -> Errand | None:
        with failing_open(f"a request in the {route.format} format", "it goes out as it came"):
            body = bodies.decoded(content, request.headers.get("content-encoding", ""), self._most_body_bytes)
            if not isinstance(body, dict):
                raise InputError("its body is not a JSON object")
            return self._turns.begin(Arrival(caller, route, request.headers, body))
        return None

    def _verdict(self, caller: Caller, data: bytes) -> dict[str, Any]:
        with failing_open("a hook", "the call was not checked"):
            event = bodies.decoded(data, "", self._most_body_bytes)
            if not (isinstance(event, dict) and event.keys() >= {"tool_name", "tool_input"}):
                raise InputError("its body is not an object with tool_name and tool_input")
            return tools.verdict(caller, event, self._compactors, self._tallies)
        return {}

    def _recall_for(self, request: Request, ref: str) -> Recall:
        return tools.recall_for(request.scope["snapframes.caller"], ref, self._compactors, self._tallies)


async def _unless_client_leaves(work: Coroutine[Any, Any, None], receive: Receive) -> None:
    """The body has been read, so all that can still be received is the news that the client has hung up."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working
