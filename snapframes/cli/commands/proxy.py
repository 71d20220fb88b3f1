"""`snapframes proxy`."""

import logging
import signal
import threading
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.proxying import choices_and_storage, logging_to, proxy_options


@click.command(
    "proxy",
    epilog=options.examples(
        "snapframes proxy",
        "snapframes proxy --budget 100k --upstream https://gateway.example/v1",
        "SNAPFRAMES_TOKEN=$(cat tokens.txt) snapframes proxy --host 0.0.0.0",
    ),
)
@click.option("--port", type=click.IntRange(0, 65535), default=7627, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token.")
@click.option(
    "--token",
    "tokens",
    multiple=True,
    envvar="SNAPFRAMES_TOKEN",
    show_envvar=True,
    help="One for each caller. None can reach the conversations of another.",
)
@proxy_options
@click.option("--max-body", type=options.count, default="128M", show_default=True, metavar="N", help="Most bytes.")
def command(
    port: int, host: str, tokens: tuple[str, ...], upstream: str | None, max_body: int, **settings: Any
) -> None:
    """Compact the requests of any client that is pointed at this address.

    It serves Anthropic's Messages, OpenAI's Chat Completions and Responses, and Gemini, and passes on all else.
    """
    from snapframes.proxy.access import Access
    from snapframes.proxy.server import Proxy, address_of, listen
    from snapframes.proxy.upstreams import checked_upstream

    access = Access.for_tokens(tokens, None if upstream is None else checked_upstream(upstream), host)
    stopping = threading.Event()
    with listen(host, port) as listener, logging_to(logging.StreamHandler()):
        proxy = Proxy(access, *choices_and_storage(settings), most_body_bytes=max_body)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        with proxy.archive, proxy.serving(listener):
            address = address_of(listener) + ("/TOKEN" if tokens else "")
            click.echo(f"Listening on {address}\nGive it to a client as its base URL, or open it in a browser.")
            # On Windows only a wait with a timeout gives way to Ctrl-C.
            while not stopping.wait(1):
                pass
