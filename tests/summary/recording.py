"""A scripted summariser that keeps its prompts, and a run that goes turn by turn."""

import re

from tests.histories import Talk


class Recorder:
    """Gives `replies` in order (an exception is raised), and then numbered ones."""

    def __init__(self, *replies):
        self.prompts, self._replies = [], list(replies)

    def __call__(self, prompt):
        self.prompts.append(prompt)
        reply = self._replies.pop(0) if self._replies else f"Scripted summary {len(self.prompts)}."
        if isinstance(reply, Exception):
            raise reply
        return reply


def blocks_in(prompt):
    return [int(number) for number in re.findall(r"^\[#(\d+) ", prompt, re.MULTILINE)]


def words_allowed(prompt):
    return int(re.search(r"Use at most (\d+) words", prompt)[1])


def long_talk(format="anthropic", rounds=20, chars=2000):
    return Talk(format).user("Fix the build.").rounds(rounds, chars)


def compact(compactor, talk, **options):
    return compactor.compact(talk.body(), format=talk.format, **options)


def until_pass(compactor, talk, chars=2000, **options):
    """The last result before the next pass, and that pass's."""
    before = None
    for _ in range(400):
        result = compact(compactor, talk.rounds(1, chars), **options)
        if result.report.compacted:
            return before, result
        before = result
    raise AssertionError("no pass was made")


def fates(result, fate):
    return [block.number for block in result.report.blocks if block.fate == fate]


def tail_tokens(result):
    return sum(block.tokens_after for block in result.report.blocks if block.reason == "tail")
