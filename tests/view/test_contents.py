import base64
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from snapframes import Archive, Compactor, Policy, profile_for
from snapframes.cli.session import compactor_for
from snapframes.compaction.archived import archived_result
from snapframes.errors import CannotFitError, InputError
from snapframes.frames.draw import draw
from snapframes.frames.glyphs import glyph_run
from snapframes.frames.layout import canvas_for, lay_out
from snapframes.view.contents import page_contents
from snapframes.view.page import conversation_page
from tests.cli.running import EXAMPLE, save, with_a_picture
from tests.fixtures import make_archive
from tests.histories import Talk, output, prose, random_talk


def contents_of(file, model="claude-opus-5", **settings):
    session = compactor_for(str(file), model=model, **settings)
    return page_contents("title", session.compact(), session.blocks())


def archived_contents(archive, conversation="default"):
    return page_contents("title", *archived_result(archive, conversation))


def drawn(contents, number):
    return [each["text"] for frame in contents["frames"] for each in frame["stretches"] if each["number"] == number]


def check_agreement(contents):
    """The figures agree with each other, and the marks with what the request and its frames hold."""
    report, split, frames = contents["report"], contents["split"], contents["frames"]
    assert len(frames) == report["frames"] and all(frame["is_exact"] for frame in frames)
    assert sum(frame["tokens"] for frame in frames) == report["frame_tokens"] == split["frames"]["after"]
    assert [part["frame"] for part in contents["request"] if "frame" in part] == list(range(1, len(frames) + 1))
    assert split["other"]["before"] >= 0 and split["other"]["after"] >= 0
    as_text = "\n".join(part["text"] for part in contents["request"])
    by_number = {block["number"]: block for block in contents["blocks"]}
    for block in contents["blocks"]:
        sent = "".join(drawn(contents, block["number"])) if block["place"] == "frames" else as_text
        assert block["is_marked"]
        for sight, text, shown_in in block["spans"]:
            if sight == "in sight" and block["place"] == "frames":
                assert text.removesuffix("\n") in sent
            elif sight == "folded":
                assert by_number[shown_in]["place"] != "removed"
            elif sight == "removed" and block["place"] != "removed":
                removed = block["chars"] - block["shown_chars"]
                assert f"{removed:,} characters of #{block['number']} removed" in sent
                assert len(text) == removed or "original" in block
        if "stand_in" in block:
            assert block["stand_in"]["opening"] in as_text


def check_pixels(contents, model):
    """Drawing the text that the page gives for each run of frames gives those very frames."""
    runs, profile = [], profile_for(model)
    for place, frame in enumerate(contents["frames"]):
        if not (runs and frame["stretches"][0]["is_continued"]):
            runs.append((place, frame["shape"], {}))
        for each in frame["stretches"]:
            runs[-1][2][each["label"]] = runs[-1][2].get(each["label"], "") + each["text"]
    pngs = []
    for place, shape, texts in runs:
        canvas = canvas_for(profile, shape)
        glyphs = [glyph_run(label, text, canvas.atlas) for label, text in texts.items()]
        pngs += [frame.png for frame in draw(lay_out(glyphs, canvas, place + 1), canvas.atlas)]
    assert pngs == [base64.b64decode(frame["png"]) for frame in contents["frames"]]


@pytest.mark.parametrize("settings", [{"budget": 30_000}, {"budget": 12_000, "recall_tool": True}, {"budget": 4000}])
def test_the_page_has_the_text_of_each_frame_and_figures_that_add_up(settings):
    contents = contents_of(EXAMPLE, **settings)
    check_agreement(contents)
    check_pixels(contents, "claude-opus-5")
    assert bool(contents["split"]["removed"]["blocks"]) == bool(contents["report"]["lost_chars"])
    assert all("digest" in block["stand_in"]["name"] for block in contents["blocks"] if block["place"] == "removed")


@pytest.mark.parametrize("format", ["anthropic", "openai-chat", "openai-responses", "gemini"])
def test_frames_are_matched_to_their_text_in_any_history(tmp_path, format):
    talk = random_talk(3, format, rounds=25)
    file = save(tmp_path / "talk.json", talk.body())
    whole = contents_of(file, talk.model)["report"]["tokens_before"]
    for share in (0.6, 0.25):
        contents = contents_of(file, talk.model, budget=int(whole * share))
        assert contents["frames"]
        check_agreement(contents)


@pytest.mark.parametrize("line_break", ["\n", "\n        ", "     é\x01"])
def test_a_long_text_is_split_where_its_frames_end(tmp_path, line_break):
    text = output(random.Random(1), 70_000).replace("\n", line_break)
    contents = contents_of(save(tmp_path / "long.txt", text), "gemini-3.8-flash", budget=12_000)
    stretches, block = drawn(contents, 1), contents["blocks"][0]
    assert len(stretches) > 2 and "".join(stretches) == text
    session = compactor_for(str(tmp_path / "long.txt"), model="gemini-3.8-flash")
    canvas = canvas_for(session.compactor.profile)
    pages = lay_out([glyph_run(block["label"], text, canvas.atlas)], canvas)
    for page, stretch in zip(pages, stretches, strict=True):
        on_page = re.findall("[a-z]+", "".join(map(chr, page.ids)).replace("\ue002", " "))
        assert re.findall("[a-z]+", stretch)[-5:] == on_page[-5:]


@pytest.mark.parametrize("opening", ["{:6}\t", "src/planner/relay.go:{}:"])
def test_a_squeezed_text_is_split_where_its_frames_end(tmp_path, opening):
    rng = random.Random(2)
    text = "\n".join(opening.format(number) + prose(rng, 200) for number in range(600))
    contents = contents_of(save(tmp_path / "long.txt", text), "claude-opus-5", budget=12_000, shape="gist")
    stretches, canvas = drawn(contents, 1), canvas_for(profile_for("claude-opus-5"), "gist")
    assert len(stretches) > 2 and "".join(stretches) == text
    pages = lay_out([glyph_run(contents["blocks"][0]["label"], text, canvas.atlas)], canvas)
    for page, stretch in zip(pages, stretches, strict=True):
        ending = "".join(chr(id & 0xFF if id > 0xE200 else id) for id in page.ids[-30:].tolist())
        assert re.findall("[a-z]+", stretch)[-1] == re.findall("[a-z]+", ending)[-1]


@pytest.mark.parametrize("settings", [{"shape": "classic"}, {"max_frames": 0}, {"policy": "cut.json"}])
def test_a_cut_has_one_size_everywhere_even_in_coloured_output(tmp_path, monkeypatch, settings):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "cut.json", Policy(strategies="shake", cut_results=(500, 300)).to_json())
    false_note = "\n[... 5 characters of #3 removed here to save room ...]\n"
    log = "first" + false_note + output(random.Random(1), 90_000).replace("\n", "\x1b[0m\r\n") + "last"
    talk = Talk().user("Go.").tools(("Bash", {"command": "make"}, log)).say("Done.").user("Next.")
    contents = contents_of(save(tmp_path / "talk.json", talk.body()), budget=6000, **settings)
    check_agreement(contents)
    head, gap, end = contents["blocks"][2]["spans"]
    assert (head.sight, gap.sight, end.sight) == ("in sight", "removed", "in sight")
    assert head.text.startswith("first" + false_note) and end.text.endswith("last")
    assert len(head.text) + len(end.text) == contents["blocks"][2]["shown_chars"]
    assert contents["blocks"][2]["original"] == log


def test_a_folded_repeat_names_the_block_that_shows_it(tmp_path):
    rng = random.Random(0)
    shared, own = output(rng, 3000).strip(), output(rng, 3000).strip()
    results = (f"{own}\n{shared}\nthe end", shared, shared)
    talk = Talk().user("Go.").tools(*(("Bash", {"command": "make"}, result) for result in results)).rounds(10)
    contents = contents_of(save(tmp_path / "talk.json", talk.body()), budget=8000, tail=0)
    partly, wholly, latest = (block for block in contents["blocks"][4:7])
    assert wholly["spans"] == [("folded", shared, latest["number"])]
    assert [span.sight for span in partly["spans"]] == ["in sight", "folded", "in sight"]
    assert "".join(span.text for span in partly["spans"]) == results[0]
    assert partly["spans"][1].text.strip() in shared and partly["spans"][1].shown_in == latest["number"]


def test_a_cleared_result_names_its_line_and_a_later_copy(tmp_path):
    policy = save(tmp_path / "clear.json", Policy(strategies="shake", keep_results=1).to_json())
    file = output(random.Random(0), 9000)
    talk = Talk().user("Go.").tools(("Read", {}, file)).rounds(3).tools(("Read", {}, file))
    contents = contents_of(save(tmp_path / "talk.json", talk.body()), budget=7000, policy=str(policy))
    check_agreement(contents)
    assert contents["blocks"][2]["replaced_by"] == contents["blocks"][-1]["number"]
    assert "was removed" in contents["blocks"][2]["stand_in"]["opening"]


def test_a_block_says_whether_its_attachment_went(tmp_path):
    file = save(tmp_path / "talk.json", with_a_picture())
    for budget, lost in ((3000, 1), (500_000, 0)):
        contents = contents_of(file, budget=budget)
        assert sum(block["lost_attachments"] for block in contents["blocks"]) == lost


def test_a_compacted_request_shows_the_frames_that_it_holds(tmp_path):
    first = compactor_for(str(EXAMPLE), model="claude-opus-5", budget=30_000).compact()
    file = save(tmp_path / "request.json", first.request)
    again = contents_of(file, budget=30_000)
    assert [(base64.b64decode(frame["png"]), frame["tokens"]) for frame in again["frames"]] == [
        (frame.png, frame.tokens) for frame in first.frames
    ]
    tokens = first.report.frame_tokens
    assert again["report"]["frame_tokens"] == tokens and again["report"]["frames"] == len(first.frames)
    assert again["split"]["frames"] == {"blocks": 0, "before": tokens, "after": tokens}
    dropped = contents_of(file, budget=6000)
    check_agreement(dropped)
    assert dropped["blocks"][0]["place"] == "removed" and "folded" in dropped["blocks"][0]["stand_in"]["name"]


def test_new_frames_are_numbered_on_from_an_earlier_records(tmp_path):
    first = compactor_for(str(EXAMPLE), model="claude-opus-5", budget=30_000).compact()
    grown = first.request | {"messages": first.messages + Talk().user("Go on.").rounds(40).messages}
    contents = contents_of(save(tmp_path / "request.json", grown), budget=50_000)
    frames, old = contents["frames"], len(first.frames)
    assert [frame["name"] for frame in frames] == [f"Frame {number}" for number in range(1, len(frames) + 1)]
    assert len(frames) > old and [bool(frame["stretches"]) for frame in frames] == [
        n >= old for n in range(len(frames))
    ]
    assert sum(frame["tokens"] for frame in frames) == contents["report"]["frame_tokens"]


def test_real_logs_have_the_text_of_each_frame(transcripts):
    viewed = []
    for file in sorted((transcripts / "claude-code").iterdir()):
        try:
            viewed.append(contents_of(file, budget=15_000))
        except CannotFitError:
            continue
        check_agreement(viewed[-1])
    assert sum(bool(contents["frames"]) for contents in viewed) > 2


@pytest.mark.parametrize("format", ["anthropic", "openai-chat", "openai-responses", "gemini", "bedrock-converse"])
def test_an_archived_conversation_shows_what_its_last_pass_sent(tmp_path, format):
    talk = Talk(format, system="Be brief.").user("Go.")
    compactor, passes = Compactor(talk.model, 9000, tmp_path / "run.db"), []
    while len(passes) < 3:
        result = compactor.compact(talk.rounds(4).body(), format=format)
        passes += [result] if result.report.compacted else []
    stored = (tmp_path / "run.db").read_bytes()
    with Archive(tmp_path / "run.db") as archive:
        again, blocks = archived_result(archive, "default")
        assert "<h1>default</h1>" in conversation_page(archive, "default")
    assert again.request == result.request and again.report.blocks == result.report.blocks
    assert (again.report.tokens_before, again.report.tokens_after) == (
        result.report.tokens_before,
        result.report.tokens_after,
    )
    contents = page_contents("title", again, blocks)
    check_agreement(contents)
    assert contents["frames"] and (tmp_path / "run.db").read_bytes() == stored


@pytest.mark.parametrize("billed_share", [0.7, 1.4])
def test_the_figures_still_agree_after_a_bill_has_corrected_the_estimate(billed_share):
    compactor = Compactor("claude-opus-5", 20_000)
    result = compactor.compact(Talk().user("Go.").rounds(60).body())
    compactor.observe(int(result.report.tokens_after * billed_share))
    contents = archived_contents(compactor.archive)
    check_agreement(contents)
    assert contents["split"]["other"]["before"] < 0.02 * contents["report"]["tokens_before"]


def test_an_archived_cut_fold_and_digest_are_marked_as_when_they_were_made():
    session = compactor_for(str(EXAMPLE), model="claude-opus-5", budget=4000)
    made = page_contents("title", session.compact(), session.blocks())
    again = archived_contents(session.compactor.archive)
    assert any(len(block["spans"]) > 1 for block in made["blocks"])
    assert [again[name] for name in ("blocks", "frames", "split")] == [
        made[name] for name in ("blocks", "frames", "split")
    ]


def test_results_drawn_before_they_were_sent_have_their_own_frames():
    text = output(random.Random(0), 30_000)
    compactor = Compactor("claude-opus-5", 100_000, draw_tools=["Read"])
    compactor.compact(Talk().user("Go.").tools(("Read", {}, text)).body())
    contents = archived_contents(compactor.archive)
    check_agreement(contents)
    assert contents["frames"][0]["name"] == "Frame 1 of #3 output Read" and "".join(drawn(contents, 3)) == text


def test_a_summary_stands_for_its_blocks_and_is_beside_its_frame():
    summary = prose(random.Random(0), 1500).strip()
    compactor = Compactor("claude-opus-5", 9000, summarizer=lambda prompt: summary, shape="classic")
    compactor.compact(Talk().user("Go.").rounds(80).body())
    contents = archived_contents(compactor.archive)
    check_agreement(contents)
    assert "".join(drawn(contents, 0)) == summary
    assert "summary" in contents["blocks"][1]["stand_in"]["name"]


def test_an_archive_of_the_first_format_has_a_page(tmp_path):
    fixture = Path(make_archive.__file__).with_name("archive-v1.sqlite")
    model = json.loads(fixture.with_suffix(".json").read_text(encoding="utf-8"))["anthropic"]["model"]
    with Archive(shutil.copy(fixture, tmp_path)) as archive:
        contents = page_contents("title", *archived_result(archive, "anthropic", model))
        assert contents["frames"] and all(frame["stretches"] for frame in contents["frames"])
        with pytest.raises(InputError, match="no conversation 'other'"):
            conversation_page(archive, "other")


def test_frames_drawn_for_another_profile_are_given_with_whole_blocks_and_said_to_be():
    session = compactor_for(str(EXAMPLE), model="claude-opus-5", budget=30_000)
    session.compact()
    contents = page_contents("title", *archived_result(session.compactor.archive, "default", "gpt-4o"))
    assert contents["frames"] and all(frame["stretches"] and not frame["is_exact"] for frame in contents["frames"])
