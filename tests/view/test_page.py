import random
import re
import socket
from collections import Counter

import pytest

from tests.cli.running import EXAMPLE, run, run_json, save, with_a_picture
from tests.histories import Talk, output, png_base64
from tests.view.browser import CHROMIUM, browser_tab

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
SHIFT = 8


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with browser_tab(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def tab(browser):
    yield browser
    assert not browser.seen("Runtime.exceptionThrown") and not browser.seen("Log.entryAdded")
    addresses = [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")]
    assert len([address for address in addresses if not address.startswith("data:")]) == 1


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    page = tmp_path_factory.mktemp("example") / "page.html"
    return page, run_json("view --model claude-opus-5 --budget 22000 --shape classic --out", page, EXAMPLE)


def view(tab, file, budget):
    page = file.with_name("page.html")
    report = run_json(f"view -m claude-opus-5 -b {budget} -o", page, file)
    tab.open(page)
    return report


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Frames of three shapes, with repeats folded."""
    page = tmp_path_factory.mktemp("mixed") / "page.html"
    return page, run_json("view --model claude-opus-5 --budget 12000 --out", page, EXAMPLE)


@pytest.fixture(scope="module")
def cut(tmp_path_factory):
    """Block #3 is cut, and says 'needle' only in the part that went."""
    folder, rng = tmp_path_factory.mktemp("cut"), random.Random(0)
    log = f"opening words\n{output(rng, 60_000)}\nthe needle\n{output(rng, 60_000)}\nclosing words"
    talk = Talk().user("Go.").tools(("Bash", {"command": "make"}, log)).say("Some words.").user("Next.")
    file = save(folder / "talk.json", talk.body())
    return folder / "page.html", run_json(
        "view -m claude-opus-5 -b 6000 --shape classic -o", folder / "page.html", file
    )


def numbers(texts):
    return [int(found.replace(",", "")) for text in texts for found in re.findall(r"(?<![#\d,])\d[\d,]*", text)]


def test_the_figures_are_the_reports(tab, example):
    page, report = example
    tab.open(page)
    cards = tab.texts("#figures strong")
    assert cards[0] == f"{report['tokens_before']:,} → {report['tokens_after']:,}"
    assert numbers([cards[1], tab.texts("#figures span")[1]]) == [report["frames"], report["frame_tokens"]]
    *parts, whole = numbers(tab.texts("#split td:last-child"))
    assert sum(parts) == whole == report["tokens_after"] and parts[1] == report["frame_tokens"]
    tab.click("#tabs button", "Blocks")
    assert tab.texts(".block .name") == [block["label"] for block in report["blocks"]]
    tab.click("#filters button", "removed")
    assert tab.texts(".block .fate") == ["removed"] * report["fates"]["note"]


@pytest.mark.parametrize("budget", ["3k", "4k", "5k"])
def test_the_share_in_sight_is_the_terminals(tab, tmp_path, budget):
    said = run(f"view -m claude-opus-5 -b {budget} -o", tmp_path / "page.html", EXAMPLE).stdout
    tab.open(tmp_path / "page.html")
    assert tab.texts("#figures strong")[2] == re.search(r"(\d+%) are in sight", said)[1] + " in sight"


@pytest.mark.parametrize("width", [1400, 400])
def test_each_frame_is_at_its_real_size_and_does_not_cover_its_text(tab, mixed, width):
    page, report = mixed
    tab.open(page, width=width, height=800)
    tab.click("#tabs button", "Frames")
    shapes, tokens = Counter(), 0
    for number in range(1, report["frames"] + 1):
        assert tab.texts("#frame-name") == [f"Frame {number}"]
        natural = tab.value("(i => i.decode().then(() => [i.naturalWidth, i.naturalHeight]))(sheet.firstChild)")
        image, picture, source = map(tab.box, ("#sheet img", "#picture", "#source"))
        assert [image["width"], image["height"]] == natural
        assert picture["right"] <= source["left"] if width > 900 else picture["bottom"] <= source["top"]
        assert picture["top"] >= 0 and source["bottom"] <= 800 and min(source["width"], picture["width"]) > 300
        labels = [label.removesuffix(" continued") for label in tab.texts("#source .label")]
        assert labels == [block["label"] for block in report["blocks"] if number in block["frames"]]
        shape, *_, price = tab.texts("#frame-facts")[0].split(" · ")
        shapes[shape] += 1
        tokens += numbers([price])[0]
        tab.click("#next")
    assert len(shapes) > 1 and shapes == {name: use["frames"] for name, use in report["shapes"].items()}
    assert tokens == report["frame_tokens"] == sum(numbers(tab.texts("#strip span")))


def test_the_arrow_keys_step_through_frames_but_not_while_typing(tab, mixed):
    tab.open(mixed[0], width=1000)
    seen = []
    for key in ("ArrowLeft", "ArrowRight", "ArrowRight", "ArrowLeft"):
        tab.press(key)
        seen += tab.texts("#frame-name")
    assert seen == ["Frame 1", "Frame 2", "Frame 3", "Frame 2"]
    tab.press("ArrowRight", modifiers=SHIFT)
    assert tab.value("picture.scrollLeft") > 0
    tab.press("/")
    tab.press("ArrowRight")
    assert tab.texts("#frame-name") == ["Frame 2"]
    tab.press("Enter")
    tab.press("ArrowRight")
    tab.click("#previous")
    tab.click("#previous")
    assert tab.texts("#frame-name") == ["Frame 1"]
    tab.click("#fit")
    assert tab.box("#sheet img")["right"] <= tab.box("#picture")["right"]


def test_a_frame_and_its_blocks_link_to_each_other(tab, mixed):
    page, report = mixed
    last = [block for block in report["blocks"] if block["frames"] == [3]][-1]
    tab.open(page, height=700, fragment=f"#tab=blocks&q=%23{last['number']}")
    tab.wait_for("document.querySelector('.block pre')")
    tab.click(".block a", "See frame 3")
    assert tab.texts("#frame-name") == ["Frame 3"] and tab.texts(".chosen .label") == [last["label"]]
    band, picture = tab.box(".band"), tab.box("#picture")
    assert picture["top"] <= band["top"] < picture["bottom"] and band["top"] - tab.box("#sheet")["top"] > 500
    tab.click(".chosen .label")
    assert tab.texts(".block .name") == [last["label"]]


def test_one_click_lists_all_that_was_removed_and_what_replaced_it(tab, example):
    page, report = example
    tab.open(page)
    tab.click("#figures a")
    lost = [block for block in report["blocks"] if block["shown_chars"] < block["chars"]]
    assert lost and tab.texts(".block .name") == [block["label"] for block in lost]
    assert sum(numbers([cost])[0] for cost in tab.texts(".block .cost")) == report["lost_chars"]
    assert numbers(tab.texts("#status"))[0] == numbers(tab.texts("#figures a strong"))[0] == report["lost_chars"]
    for reason in tab.texts(".block:has(.fate.removed) .reason"):
        assert re.fullmatch(r"replaced by #\d+(-#\d+ digest)?", reason)
    name = next(link for link in tab.texts(".reason a") if "digest" in link)
    tab.click(".reason a", name)
    assert [text.split("\n")[0] for text in tab.texts(".part pre")] == [f"[{name}]"]


def test_a_folded_repeat_is_not_removed_and_links_to_where_it_is_in_sight(tab, mixed):
    page, report = mixed
    tab.open(page, fragment="#tab=removed")
    assert not tab.texts(".block") and tab.texts("#status")[0].startswith("No block was removed")
    tab.click("#status a")
    assert tab.texts(".block .name") == [block["label"] for block in report["blocks"] if block["step"] == "repeats"]
    tab.click(".block summary")
    tab.wait_for("document.querySelector('.repeat')")
    folded = tab.texts(".repeat pre")[0]
    tab.click(".repeat a")
    tab.wait_for("document.querySelector('.block pre')")
    assert folded.strip() in "".join(tab.texts(".block .body > pre"))


def test_a_hit_in_the_part_that_went_does_not_look_visible(tab, cut):
    page, report = cut
    tab.open(page)
    removed = f"{report['lost_chars']:,}"
    assert f"[... {removed} characters of #3 removed" in "".join(tab.texts("#source pre"))
    assert tab.texts(".remark")[0].startswith(f"{removed} of ")
    assert "Drawn in frames, 1 of them cut" in tab.texts("#split th")
    tab.search("needle")
    assert tab.texts("#status") == ["Found in 0 of 2 frames. In 1 block it is only in removed text."]
    tab.click("#tabs button", "Blocks")
    tab.click(".block summary")
    tab.wait_for("document.querySelector('.body')")
    assert tab.texts(".block mark") == tab.texts(".gone mark") == ["needle"] * 2
    assert tab.texts(".span.gone p") == [f"{removed} characters removed"]
    colour = "getComputedStyle(document.querySelector('.block mark')).backgroundColor"
    hidden_colour = tab.value(colour)
    tab.search("closing words")
    assert not tab.texts(".gone mark") and tab.value(colour) != hidden_colour
    assert tab.texts("#tabs .count")[2] == "0"


def test_search_is_literal_and_says_where_a_text_went(tab, example):
    tab.open(example[0])
    tab.search("MIN(8, 1.5  * 3**attempt)")
    tab.click("#tabs button", "Blocks")
    assert tab.texts(".block mark") == ["min(8, 1.5 * 3**attempt)"] * 2
    tab.search("[.*")
    assert tab.texts("#status") == [f"Found in 0 of {len(example[1]['blocks'])} blocks."]
    tab.click("#tabs button", "Frames")
    tab.search("Lower the gateway timeout")
    assert tab.value("document.querySelector('#viewer').hidden")
    assert "In 1 block it is only in removed text" in tab.texts("#status")[0]
    tab.search("finance has to approve")
    assert "in 1 block that this tab does not show" in tab.texts("#status")[0]
    tab.click("#tabs button", "Request")
    assert tab.texts(".part mark") == ["finance has to approve"]


def test_search_says_when_a_filter_hides_hits(tab, example):
    tab.open(example[0], fragment="#tab=blocks&filter=text")
    tab.search("Lower the gateway timeout")
    assert not tab.texts(".block") and "The filter hides 1 of them." in tab.texts("#status")[0]
    tab.click("#status a", "Show all")
    assert len(tab.texts(".block")) == 1 and "hides" not in tab.texts("#status")[0]


def test_a_search_survives_a_link_and_back(tab, mixed):
    def showing():
        return tab.value("search.value"), tab.texts("#status, [aria-pressed=true], .chosen, .block .name")

    tab.open(mixed[0])
    tab.search("a & b #")
    tab.search("retr")
    tab.press("Enter")
    tab.press("ArrowRight")
    on_frame, address = showing(), tab.value("location.hash")
    tab.click(".chosen .label")
    assert tab.value("search.value").startswith("#")
    tab.back()
    assert showing() == on_frame
    tab.back()
    tab.back()
    assert tab.value("search.value") == ""
    tab.open(mixed[0], fragment=address)
    assert showing() == on_frame


def test_back_returns_to_the_same_place_in_a_list(tab, example):
    tab.open(example[0], height=500, fragment="#tab=removed")
    tab.value("[...document.querySelectorAll('.block:has(.reason a)')].at(-1).open = true")
    tab.wait_for("document.querySelector('.body')")
    tab.value("document.querySelector('details[open]').scrollIntoView()")
    place = tab.value("scrollY"), tab.texts("details[open] .name")
    tab.click("details[open] .reason a")
    tab.back()
    assert (tab.value("scrollY"), tab.texts("details[open] .name")) == place


def test_an_address_that_makes_no_sense_shows_the_page(tab, example):
    tab.open(example[0], fragment="#tab=constructor&filter=__proto__&frame=99&q=%E0%A4")
    assert tab.texts("#tabs [aria-pressed=true]") == ["Frames0"]


def test_a_request_that_is_already_compacted_shows_its_frames(tab, tmp_path):
    first = run_json("compact -m claude-opus-5 -b 30k -o", tmp_path / "request.json", EXAMPLE)
    view(tab, tmp_path / "request.json", "30k")
    assert tab.texts("#figures .card")[1] == f"{first['frames']} framesfor {first['frame_tokens']:,} tokens"
    assert tab.texts("#tabs button")[0] == f"Frames{first['frames']}"
    assert numbers(tab.texts("#split tr:nth-child(2) td")) == [first["frame_tokens"]] * 2
    assert tab.box("#sheet img")["width"] > 1000 and "An earlier run drew this frame" in tab.texts("#source")[0]


def test_a_narrow_window_needs_no_scrolling_sideways(tab, example):
    tab.open(example[0], width=360)
    for name in ("Frames", "Blocks", "Removed", "Request"):
        tab.click("#tabs button", name)
        assert tab.value("document.documentElement.scrollWidth") <= 360


def test_transcript_text_stays_text(tab, tmp_path):
    markup = (
        "</script><script>window.ran = 1</script><!--<script> <img src=missing.png onerror='window.ran = 1'>"
        "</style></title><iframe src=missing.html></iframe> &amp; $data ${script} `\\u003c \"'"
    )
    talk = Talk(system=markup).user(markup).tools((markup, {markup: markup}, f"{markup}\u202eright\x00")).rounds(8)
    view(tab, save(tmp_path / "$title &amp; 'x'.json", talk.user(markup).body()), 6000)
    assert tab.texts("h1") == ["$title &amp; 'x'.json"]
    tab.search("onerror='window.ran")
    for name in ("Frames", "Request", "Blocks"):
        tab.click("#tabs button", name)
        tab.value("document.querySelectorAll('details').forEach(row => row.open = true)")
        tab.wait_for("document.querySelector('main pre') && !document.querySelector('details:not(:has(pre))')")
        assert any(markup in text for text in tab.texts("#source pre" if name == "Frames" else "#list pre"))
        assert not tab.texts("main :is(script, iframe, style, a:not([href^='#']), img:not([src^='data:image/png']))")
    assert f"{markup}‹U+202E›right‹U+0000›" in tab.texts("#list pre")
    assert tab.value("window.ran") is None


def test_the_policy_would_stop_a_script_or_a_request_that_got_in(browser, example, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        intruder = f"<script>window.ran = 1</script><img src='http://127.0.0.1:{server.getsockname()[1]}/'>"
        page = example[0].read_text("utf-8").replace("<main>", f"<main>{intruder}")
        browser.open(save(tmp_path / "changed.html", page))
        assert browser.value("window.ran") is None and browser.texts(".stretch")
        assert [failure.get("blockedReason") for failure in browser.seen("Network.loadingFailed")] == ["csp"]


def test_thousands_of_blocks_are_searched_but_built_only_as_needed(tab, tmp_path):
    report = view(tab, save(tmp_path / "long.json", Talk().user("Build.").rounds(1000, chars=60).body()), "40k")
    assert len(report["blocks"]) > 3000
    tab.click("#tabs button", "Blocks")
    shown = len(tab.texts(".block"))
    assert 20 < shown < 500
    tab.value("scrollTo(0, document.body.scrollHeight)")
    tab.wait_for(f"document.querySelectorAll('.block').length > {shown}")
    tab.search("make step999")
    assert tab.texts(".block .name") == ["#3000 call Bash"]


def test_an_attached_image_is_shown_unless_it_would_have_to_be_fetched(tab, tmp_path):
    talk = Talk().user("Look.", image=png_base64(40, 30))
    talk.messages[0]["content"].append({"type": "image", "source": {"type": "url", "url": "missing.png"}})
    view(tab, save(tmp_path / "talk.json", talk.body()), "50k")
    tab.click("#tabs button", "Request")
    widths = "[...document.querySelectorAll('.part img')].map(image => image.decode().then(() => image.naturalWidth))"
    assert tab.value(f"Promise.all({widths})") == [40]
    assert tab.texts(".part pre")[-1].startswith("[attachment: image/")


def test_a_request_that_already_fits_opens_on_its_blocks(tab, tmp_path):
    view(tab, save(tmp_path / "notes.txt", "x" * 70_000 + " the end"), "500k")
    assert tab.texts("#figures span")[0] == "estimated tokens, unchanged"
    tab.click(".block summary")
    tab.wait_for("document.querySelector('.all')")
    tab.click(".all")
    assert tab.texts(".block pre") == ["x" * 70_000 + " the end"]


def test_lost_attachments_are_counted(tab, tmp_path):
    assert view(tab, save(tmp_path / "talk.json", with_a_picture()), 3000)["lost_attachments"] == 1
    assert "characters and 1 attachment removed" in tab.texts("#figures span")
    tab.click("#figures a")
    assert sum("1 attachment" in cost for cost in tab.texts(".cost")) == 1


def test_frames_are_decoded_before_the_page_is_painted(tab, example):
    tab.open(example[0])
    assert tab.texts("#picture img") and not tab.texts("img[decoding=async]")
