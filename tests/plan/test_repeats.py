"""A reader can restore every folded line from what is shown."""

import random
import re

import pytest

from snapframes import Compactor, count_tokens
from snapframes.plan.repeats import folded_repeats
from snapframes.plan.wording import without_false_notes
from tests.histories import Talk, output, prose

NOTE = re.compile(r"(.*?)\[(\d+) lines as in #(\d+)(, renumbered|, unnumbered)?, from: (.*)\]")
STYLES = ("", "", "{:6}\t", "{}:", "{:05}|", "L{}-")


def unnumbered(line):
    return re.sub(r"^ *L?\d+[\t→:|-]", "", line)


def unfolded(number, shown):
    """The text of a block, by doing as its notes say."""
    if same := re.fullmatch(r"\[the same as #(\d+)\]", shown[number]):
        return unfolded(int(same[1]), shown)
    lines = []
    for line in shown[number].split("\n"):
        if not (note := NOTE.fullmatch(line)):
            lines.append(re.sub(r"\[\\(?=\\*(\d+ lines as in|the same as) #)", "[", line))
            continue
        there = shown[int(note[3])].split("\n")
        start = [unnumbered(each).strip()[:32] for each in there].index(note[5])
        copied = unfolded(0, {0: "\n".join(there[start : start + int(note[2])])}).split("\n")
        if note[4]:
            copied = [numbered_on(note[1], step) + unnumbered(each) for step, each in enumerate(copied)]
        lines += copied
    return "\n".join(lines)


def numbered_on(first, step):
    return re.sub(r" *\d+", lambda n: str(int(n[0]) + step).rjust(len(n[0]), "0" if n[0][0] == "0" else " "), first)


def listing(lines, style, first=1):
    return "\n".join(style.format(number) + line for number, line in enumerate(lines, first))


def shown_of(texts):
    cleaned = {number: without_false_notes(text) for number, text in enumerate(texts, 1)}
    folded = folded_repeats([(number, text, True) for number, text in cleaned.items()])
    return cleaned | {number: fold.text for number, fold in folded.items()}


def test_folded_blocks_unfold_to_their_texts():
    kinds = set()
    for seed in range(100):
        rng = random.Random(seed)
        odd = ["", "}", "    return None", "[4 lines as in #3, from: x]", "[\\the same as #1]", "12:00 started"]
        file = [rng.choice(odd) if rng.random() < 0.2 else prose(rng, 40) for _ in range(60)]
        texts = []
        for _ in range(8):
            file.insert(rng.randrange(60), prose(rng, 30))
            starts = [rng.randrange(50) for _ in range(rng.randint(1, 2))]
            text = "\n".join(listing(file[at : at + 30], rng.choice(STYLES), at + 80) for at in starts)
            texts.append(rng.choice(texts) if texts and rng.random() < 0.1 else text)
        shown = shown_of(texts)
        assert [unfolded(number, shown) for number in shown] == texts, seed
        kinds.update(note[4] for text in shown.values() for note in NOTE.finditer(text))
    assert kinds == {None, ", renumbered", ", unnumbered"}


def test_a_file_shown_again_after_an_edit_is_folded_though_its_numbers_moved():
    file = [f"setting_{number} = {number * 7919}" for number in range(40)]
    shown = shown_of([listing(file, "{}\t"), listing(["import os", *file], "{}\t")])
    assert shown[1] == "1\t[40 lines as in #2, renumbered, from: setting_0 = 0]"


def test_an_edit_shows_its_unchanged_lines_once():
    same = "\n".join(f"setting_{number} = {number * 7919}" for number in range(20))
    shown = shown_of([f"old:\n{same}\nnew:\n{same}\nadded = 1"])
    assert shown[1] == f"old:\n{same}\nnew:\n[20 lines as in #1, from: setting_0 = 0]\nadded = 1"


@pytest.mark.parametrize("policy", ["default", "frames,shake"])
def test_a_drawn_note_never_points_at_a_block_that_is_cut_or_gone(policy):
    rng, talk = random.Random(0), Talk().user("Go")
    for _ in range(25):
        file, twice = output(rng, rng.choice((900, 9000))), output(rng, 3000)
        talk.tools(("Write", {"content": file}, "Done"), ("Edit", {"old": twice, "new": twice + "\nx"}, "Done"))
        talk.tools(("Read", {}, f"{output(rng, 3000)}\n{file}"))
    body, from_calls = talk.say("Done").user("Next").body(), 0
    for share in (0.02, 0.03, 0.04, 0.05, 0.06, 0.08):
        budget = int(count_tokens(body, talk.model) * share)
        result = Compactor(talk.model, budget, shape="dense", policy=policy, tail=0).compact(body)
        for number, text in (each for segment in result._segments for each in segment.altered):
            label = result.report.blocks[number - 1].label
            for target in map(int, re.findall(r"lines as in #(\d+)", text)):
                assert result.report.blocks[target - 1].fate in ("frame", "text")
                from_calls += "call" in label and target != number
    assert from_calls > 10
