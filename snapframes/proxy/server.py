"""Runs the application on a socket, with the chores that go with it."""

import asyncio
import logging
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import uvicorn

from snapframes.archive.archive import Archive
from snapframes.archive.retention import seconds_of
from snapframes.errors import InputError
from snapframes.proxy.access import Access
from snapframes.proxy.app import App
from snapframes.proxy.compactors import Choices, Compactors
from snapframes.proxy.errors import failing_open
from snapframes.proxy.relay import upstream_client
from snapframes.proxy.tallies import Tallies
from snapframes.proxy.workers import Workers

DEFAULT_KEEP = "30d"
MOST_BODY_BYTES = 128_000_000

_logger = logging.getLogger("snapframes")
# How long a worker keeps the interpreter's lock from the loop. Python's default is 5 ms, and a chunk needs it thrice.
_SWITCH_SECONDS = 0.0005
_SAVE_SECONDS, _PRUNE_SECONDS = 2, 6 * 3600
# Clients keep idle connections for minutes. One that we closed first could fail their next request.
_KEEP_ALIVE_SECONDS = 900
_LAST_ANSWERS_SECONDS = 5


def data_folder() -> Path:
    folder = platformdirs.user_data_path("snapframes", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@dataclass(frozen=True, slots=True)
class Storage:
    """An archive that the user names may hold the library's conversations too, so it expires only if they say so."""

    location: str | None = None
    keep: str | None = None

    @property
    def age_limit(self) -> str | None:
        keep = self.keep or (None if self.location else DEFAULT_KEEP)
        return None if keep == "forever" else keep

    def open(self) -> Archive:
        if self.age_limit:
            seconds_of(self.age_limit)
        return Archive(self.location or data_folder() / "proxy.db", create=True)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host} at port {port}: {cause}") from error
    # Without this a small chunk waits for the client to acknowledge the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Proxy:
    def __init__(
        self,
        access: Access,
        choices: Choices,
        storage: Storage,
        *,
        most_body_bytes: int = MOST_BODY_BYTES,
        checks_calls: bool = True,
    ) -> None:
        self.archive, self._age_limit = storage.open(), storage.age_limit
        self.tallies = Tallies(self.archive.store)
        self._client, self._workers = upstream_client(), Workers()
        self._app = App(
            access,
            Compactors(self.archive, choices),
            self.tallies,
            self._client,
            self._workers,
            most_body_bytes=most_body_bytes,
            checks_calls=checks_calls,
        )
        config = uvicorn.Config(
            self._app,
            ws="none",
            lifespan="off",
            # The server's own log would hold paths, and with them tokens and keys.
            log_config=None,
            log_level="critical",
            access_log=False,
            server_header=False,
            date_header=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_LAST_ANSWERS_SECONDS,
        )
        self._server = uvicorn.Server(config)

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        """Serve in other threads. The main one is left with the signals."""
        stopping = threading.Event()
        threads = [
            threading.Thread(target=asyncio.run, args=(self._serve(listener),), daemon=True),
            threading.Thread(target=self._do_chores, args=(stopping,), daemon=True),
        ]
        switch_seconds = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._server.should_exit = True
            stopping.set()
            for thread in threads:
                thread.join()
            self._workers.shutdown()
            self.tallies.save()
            sys.setswitchinterval(switch_seconds)

    async def _serve(self, listener: socket.socket) -> None:
        async with self._client, self._app.mcp.run():
            await self._server.serve([listener])

    def _do_chores(self, stopping: threading.Event) -> None:
        pruned_at = 0.0
        while not stopping.is_set():
            if self._age_limit and time.time() - pruned_at > _PRUNE_SECONDS:
                pruned_at = time.time()
                with failing_open("the archive", "old conversations were not removed"):
                    for name in self.archive.prune(self._age_limit):
                        _logger.info("%s: expired", name)
            self.tallies.save()
            stopping.wait(_SAVE_SECONDS)
