"""A pin outlasts the call that gave it."""

import random

import pytest

from snapframes import Compactor
from tests.histories import Talk, output, text_of

FACT = "KEY-FACT " + output(random.Random(1), 900)


def talk_with(fact):
    return Talk().user("Go").tools(("Bash", {"command": "cat k"}, fact)).rounds(12)


@pytest.mark.parametrize("policy", ["default", "summary", "handoff", "window"])
@pytest.mark.parametrize("by_hook", [False, True])
def test_a_pin_holds_through_later_passes_and_restarts(policy, by_hook, tmp_path):
    def started(**options):
        return Compactor(talk.model, 8000, tmp_path / "a.db", policy=policy, summarizer=lambda _: "Work.", **options)

    talk = talk_with(FACT)
    compactor = started(before_pass=lambda pending: pending.pin("KEY-FACT")) if by_hook else started()
    result = compactor.compact(talk.body(), pin=() if by_hook else "KEY-FACT")
    for shape in (None, None, "dense"):
        talk.messages = list(result.messages) if by_hook else talk.messages
        result = started(shape=shape).compact(talk.rounds(12).body())
        assert result.report.compacted and result.report.blocks[2].reason == "pinned"
        assert FACT in text_of(result.request)


def test_a_pin_does_not_reach_another_branch():
    talk = talk_with(FACT)
    compactor = Compactor(talk.model, 8000)
    compactor.compact(talk.body(), pin=[3])
    assert compactor.compact(talk_with("Other " + FACT).body()).report.blocks[2].reason != "pinned"
