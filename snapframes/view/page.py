"""Puts the page together. The transcript is in it only as JSON data, and its policy allows no other code or request."""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from snapframes.archive.archive import Archive
from snapframes.compaction.archived import archived_result
from snapframes.compaction.report import Result
from snapframes.profiles.resolve import Model
from snapframes.transcript.history import Block
from snapframes.transcript.parts import sendable
from snapframes.view.contents import page_contents

_SCRIPTS = ("text.js", "address.js", "summary.js", "search.js", "blocks.js", "frames.js", "tabs.js")


def conversation_page(archive: Archive, conversation: str, model: Model | None = None) -> str:
    """Return the HTML page of what a conversation's latest pass or checkpoint sent. It only reads the archive.

    `model` is needed only where the name in the archive does not give the profile that was used. An unknown
    conversation raises `InputError`.
    """
    return result_page(conversation, *archived_result(archive, conversation, model))


def result_page(title: str, result: Result, history: Sequence[Block]) -> str:
    """Return the HTML page of a result. `history` is the blocks of the request that was compacted."""
    contents = page_contents(title, result, history)
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no `<`, nothing in the data can end its element. A lone surrogate's escape is the same in JSON.
    data = sendable(json.dumps(contents, ensure_ascii=False, separators=(",", ":"))).replace("<", "\\u003c")
    title = html.escape(sendable(title))
    return Template(_asset("page.html")).substitute(policy=policy, title=title, style=style, data=data, script=script)


def _asset(name: str) -> str:
    return (files("snapframes.view") / "assets" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
