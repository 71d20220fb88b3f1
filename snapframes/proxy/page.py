"""The proxy's own pages: its conversations with their figures, and the `view` of one."""

import base64
import hashlib
from datetime import datetime
from html import escape
from importlib.resources import files
from string import Template
from urllib.parse import quote

from starlette.responses import HTMLResponse

from snapframes.compaction.archived import archived_result
from snapframes.errors import SnapframesError
from snapframes.proxy.access import Caller
from snapframes.proxy.compactors import Compactors
from snapframes.proxy.errors import NotForwardedError
from snapframes.proxy.tallies import Tallies, Tally, Totals, total
from snapframes.transcript.parts import sendable
from snapframes.view.page import result_page

VIEW_PATH = "/snapframes/view"
_MOST_ROWS = 500
# No other site may frame or embed a page, or learn its address, which may hold a token.
_PRIVATE = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
_NO_ROWS = '<tr><td colspan="9" class="quiet">No conversation has come through the proxy yet.</td></tr>'


def overview(caller: Caller, root: str, compactors: Compactors, tallies: Tallies) -> HTMLResponse:
    """`root` is the path that the proxy's own come after."""
    every = tallies.all(caller)
    misreads = {name: sum(compactors.archive.misreads(name).values()) for name, tally in every.items() if tally.refs}
    rows = [_row(name, tally, misreads.get(name, 0), root) for name, tally in list(every.items())[:_MOST_ROWS]]
    totals, style = total(every.values()), _asset("page.css")
    page = Template(_asset("page.html")).substitute(
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        conversations=f"{len(every):,}" + (f", the latest {_MOST_ROWS} below" if len(every) > _MOST_ROWS else ""),
        tokens_after=f"{totals.tokens_after:,}",
        tokens_before=f"{totals.tokens_before:,}",
        dollars=_dollars(totals),
        dollars_after=f"${totals.dollars_after:,.2f}",
        dollars_before=f"${totals.dollars_before:,.2f}",
        passes=f"{totals.passes:,}",
        turns=f"{totals.turns:,}",
        misreads=f"{sum(misreads.values()):,}",
        rows="\n".join(rows) or _NO_ROWS,
    )
    return HTMLResponse(sendable(page), headers=_PRIVATE)


def view(caller: Caller, name: str, compactors: Compactors, tallies: Tallies) -> HTMLResponse:
    """Return the page of what the model was sent at the conversation's last pass."""
    missing = NotForwardedError(404, "not_found_error", "the archive has no pass of such a conversation")
    try:
        latest = tallies.latest(name) if caller.owns(name) else None
        if not (latest and (profile := compactors.profile(latest.model))):
            raise missing
        result, blocks = archived_result(compactors.archive, name, profile)
    except SnapframesError as error:
        # That error may list the conversations of other callers.
        raise missing from error
    return HTMLResponse(result_page(latest.title or name, result, blocks), headers=_PRIVATE)


def _row(name: str, tally: Tally, misreads: int, root: str) -> str:
    latest, totals = tally.latest, tally.totals
    title = escape(latest.title or "(no typed request)")
    if tally.refs:
        title = f'<a href="{escape(root)}{VIEW_PATH}?conversation={quote(name, safe="")}">{title}</a>'
    failures = f'<small class="lost">{totals.failures:,} not compacted</small>' if totals.failures else ""
    cells = {
        "conversation": f"{title}<small>{escape(latest.model)} · {escape(name)}</small>",
        "time": f"{datetime.fromtimestamp(latest.time):%b %d, %H:%M}",
        "turns": f"{totals.turns:,}{failures}",
        "request": f"{latest.tokens_after:,}<small>of {latest.tokens_before:,}</small>",
        "sight": f"{int(latest.share_in_sight * 100)}%",
        "tokens": f"{totals.tokens_after:,}<small>of {totals.tokens_before:,}</small>",
        "dollars": _dollars(totals),
        "passes": f"{totals.passes:,}",
        "misreads": f"{misreads:,}",
    }
    return "<tr>" + "".join(f'<td class="{column}">{cell}</td>' for column, cell in cells.items()) + "</tr>"


def _dollars(totals: Totals) -> str:
    if not totals.dollars_before:
        return '<span class="quiet">not known</span>'
    saved = round(totals.dollars_before - totals.dollars_after, 2)
    outcome = "lost" if saved < 0 else "saved"
    return f'<span class="{outcome if saved else "quiet"}">${abs(saved):,.2f} {outcome}</span>'


def _asset(name: str) -> str:
    return (files("snapframes.proxy") / "assets" / name).read_text("utf-8")
