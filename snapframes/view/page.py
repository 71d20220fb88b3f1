"""Puts the page together. The transcript is in it only as JSON data, and its policy allows no other code or request."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from snapframes.transcript.message import Json
from snapframes.transcript.parts import sendable


def page_html(contents: Json) -> str:
    style, script = _asset("page.css"), "\n".join(map(_asset, ("text.js", "summary.js", "lists.js")))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no `<`, nothing in the data can end its element. A lone surrogate's escape is the same in JSON.
    data = sendable(json.dumps(contents, ensure_ascii=False, separators=(",", ":"))).replace("<", "\\u003c")
    title = html.escape(sendable(contents["title"]))
    return Template(_asset("page.html")).substitute(policy=policy, title=title, style=style, data=data, script=script)


def _asset(name: str) -> str:
    return (files("snapframes.view") / "assets" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
