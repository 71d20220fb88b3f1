"""The proxy's page in Chromium, and the figures on it."""

from types import SimpleNamespace

import pytest

from snapframes.archive.encoding import packed
from snapframes.archive.memory import MemoryStore
from snapframes.profiles.resolve import profile_for
from snapframes.proxy.access import Caller
from snapframes.proxy.dollars import without_us
from snapframes.proxy.identity import shortened
from snapframes.proxy.tallies import Tallies
from snapframes.wire.reply import Usage
from tests.histories import Talk
from tests.loopback import Fault
from tests.proxy.running import raw_upstream, running
from tests.view.browser import CHROMIUM, browser_tab

HOSTILE = "<img src=x onerror=alert(1)> $rows & fix the build"
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


def address(url):
    return SimpleNamespace(as_uri=lambda: url)


def cached(talk):
    return talk.body() | {"cache_control": {"type": "ephemeral"}}


@needs_chromium
def test_the_page_shows_each_conversation_and_leads_to_its_view(server, tmp_path):
    with running(server.url, budget=16_000) as proxy, browser_tab(tmp_path / "profile") as tab:
        tab.open(address(proxy.url))
        assert "No conversation" in tab.texts("tbody")[0]
        losing, saving = Talk().user("A pass on the last turn").rounds(14), Talk().user(HOSTILE).rounds(60)
        for turn, (talk, rounds) in enumerate([(losing, 0), (losing, 1), (saving, 0), (Talk().user("Hi"), 0)], 1):
            server.script(*[Fault("overflow")] if rounds else [])
            proxy.post(cached(talk.rounds(rounds)))
            proxy.tallies(turn)
        tab.open(address(proxy.url))
        assert tab.texts("td a") == [HOSTILE, "A pass on the last turn"] and not tab.texts("img")
        assert [text.split()[-1] for text in tab.texts("td.dollars")] == ["saved", "saved", "lost"]
        assert tab.texts("td.passes") == ["0", "1", "1"] and tab.texts("td.misreads") == ["0"] * 3
        billed = sum(request.usage.input_tokens for request in server.requests if request.usage)
        assert f"{billed:,}" in tab.texts("#figures strong") and not tab.seen("Log.entryAdded")
        tab.open(address(proxy.url), width=400)
        assert tab.value("document.documentElement.scrollWidth") <= 400
        tab.open(address(tab.value("document.querySelector('td a').href")))
        tab.wait_for("document.querySelector('img')")
        assert HOSTILE in tab.texts("h1")


@needs_chromium
def test_another_site_in_the_browser_gets_nothing(server, tmp_path):
    with (
        running(server.url) as proxy,
        raw_upstream(lambda handler: handler.start(200, [("content-type", "text/html")])) as site,
        browser_tab(tmp_path / "profile") as tab,
    ):
        tab.open(address(site))
        assert tab.value(f"fetch('{proxy.url}/').then(() => 'read', () => 'refused')") == "refused"
        tab.value(f"fetch('{proxy.url}/v1/messages', {{method: 'POST', mode: 'no-cors', body: '{{}}'}}).catch(() => 0)")
    assert not server.requests


@pytest.mark.parametrize(
    ("billed", "saved", "lost_cache", "whole"),
    [
        (Usage(1000, 5, 900, 100), 0, 0, Usage(1000, 5, 900, 100)),
        (Usage(1000, 5, 900, 100), 4000, 0, Usage(5000, 5, 4900, 100)),
        (Usage(1000, 5, 0, 1000), 4000, 0, Usage(5000, 5, 0, 5000)),
        (Usage(1000, 5, 0, 1000), 4000, 4800, Usage(5000, 5, 4800, 200)),
        (Usage(1000, 5), 4000, 0, Usage(5000, 5)),
        (Usage(1000, 5, 900), 10**7, 0, Usage(200_000, 5, 199_900)),
    ],
    ids=["unchanged", "warm", "cold", "a pass", "no cache", "past the window"],
)
def test_the_bill_without_the_proxy(billed, saved, lost_cache, whole):
    assert without_us(billed, saved, lost_cache, profile_for("claude-sonnet-4-5")) == whole


def test_a_title_that_was_cut_says_so():
    assert shortened("Fix\n  it") == "Fix it" and shortened("x" * 500) == "x" * 119 + "…"


def test_a_tally_of_format_1_opens_and_others_are_passed_over():
    store, stored = MemoryStore(), {"totals": {"turns": 3}, "latest": {"title": "Go"}, "refs": ["ab"]}
    versions = {f"tallies/{version}": packed({"snapframes_tally": version, **stored}) for version in (1, 2)}
    store.put("name", versions | {"tallies/damaged": b"?"})
    (tally,) = Tallies(store).all(Caller()).values()
    assert (tally.totals.turns, tally.latest.title, tally.refs) == (3, "Go", ["ab"])
