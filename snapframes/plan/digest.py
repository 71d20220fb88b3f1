"""What stands for the blocks that are no longer shown: facts copied from them, by turn, with no model."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from snapframes.activity.commands import runs_in, telling_line
from snapframes.activity.files import file_uses
from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Fact, Topic
from snapframes.plan.tuning import TUNING
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind

_MOST_BLOCKS_READ = 4000
_HEADING_CHARS = 60
_SHORTEST_FACT_TOKENS = 3


def facts_of(history: History, blocks: Sequence[Block], last_gone: int) -> list[Fact]:
    """Return what each of `blocks` would leave behind. Those far before `last_gone` could never get a line."""
    openings = [request[0].number for request in history.requests]
    first = max(0, bisect_left(blocks, last_gone, key=lambda block: block.number) - _MOST_BLOCKS_READ)
    facts = []
    for number, topic, text in _found(history, blocks[first : first + 2 * _MOST_BLOCKS_READ]):
        if text:
            turn = bisect_right(openings, number)
            facts.append(Fact(openings[turn - 1] if turn else 0, number, topic, text))
    return facts


def digest(
    history: History, gone: Sequence[int], facts: Sequence[Fact], most_tokens: int, settings: PassSettings
) -> tuple[str, tuple[Fact, ...]]:
    """Return the digest's text, and the facts that it had room for. Those of most need for their length stay."""
    heading = wording.digest_heading(gone, settings.recall_tool)
    # A file or a failure is listed once, where it came last.
    distinct = {(fact.topic, fact.text): fact for fact in sorted(facts)}
    changed = {fact.text for fact in facts if fact.topic is Topic.CHANGED}
    kept = [fact for fact in distinct.values() if not (fact.topic is Topic.READ and fact.text in changed)]
    now, fading = history.blocks[-1].number + 1, settings.tuning.need.age
    worth, is_gone = settings.tuning.fact_worth, set(gone).__contains__
    kept.sort(key=lambda fact: -worth[fact.topic] * (now - fact.number) ** fading / (len(fact.text) + 20) ** 0.5)
    del kept[most_tokens // _SHORTEST_FACT_TOKENS :]

    def written(count: int) -> str:
        return "\n".join([heading, *_lines(history, sorted(kept[:count]), is_gone)])

    count = bisect_left(range(1, len(kept) + 1), True, key=lambda n: settings.meter.text(written(n)) > most_tokens)
    return written(count), tuple(sorted(kept[:count]))


def _found(history: History, blocks: Sequence[Block]) -> Iterator[tuple[int, Topic, str]]:
    runs = list(runs_in(blocks))
    changes, reads = file_uses(blocks, runs)
    yield from ((number, Topic.CHANGED, path) for number, path in changes)
    yield from ((number, Topic.READ, path) for number, path in reads)
    for run in runs:
        number = run.result.number
        for commit, subject in run.commits:
            yield number, Topic.COMMIT, f"{commit} {_quote(subject, Topic.COMMIT)}"
        if run.result.failed or run.is_test:
            why = _quote(telling_line(run.result.text[-2000:]), Topic.FAILED) if run.failed else ""
            yield number, Topic.FAILED, why and f"{_quote(run.command, Topic.FAILED)} -> {why}"
    closing = _closing_words(history)
    for block in blocks:
        if block.kind is Kind.USER:
            yield block.number, Topic.ASKED, _quote(block.text, Topic.ASKED)
        elif block.number in closing:
            yield block.number, Topic.ANSWER, _quote(block.text, Topic.ANSWER)


def _closing_words(history: History) -> set[int]:
    """Return the number of the agent's last words before each request, unless it was interrupted at work."""
    numbers = set()
    for request in history.requests:
        earlier = (history.block(number) for number in range(request[0].number - 1, history.first_number - 1, -1))
        last = next((block for block in earlier if block.kind in (Kind.ASSISTANT, Kind.USER, Kind.CALL)), None)
        if last and last.kind is Kind.ASSISTANT:
            numbers.add(last.number)
    return numbers


def _lines(history: History, facts: Sequence[Fact], is_gone: Callable[[int], bool]) -> Iterator[str]:
    for turn, of_turn in groupby(facts, lambda fact: fact.turn):
        by_topic: dict[Topic, list[Fact]] = {topic: [] for topic in Topic}
        for fact in of_turn:
            by_topic[fact.topic].append(fact)
        asked = " ".join(fact.text for fact in by_topic.pop(Topic.ASKED))
        if turn and not is_gone(turn):
            yield f"after #{turn}"
        elif turn:
            yield wording.digest_line(f"#{turn} asked", asked or _shortened(history.block(turn).text, _HEADING_CHARS))
        for topic, listed in by_topic.items():
            if listed:
                yield wording.digest_line(f" {topic}", "; ".join(f"#{fact.number} {fact.text}" for fact in listed))


def _quote(text: str, topic: Topic) -> str:
    return _shortened(text, TUNING.fact_chars[topic])


def _shortened(text: str, chars: int) -> str:
    line = " ".join(clean(text[: chars * 4]).split())
    return line if len(line) <= chars else f"{line[:chars].rpartition(' ')[0] or line[:chars]} ..."
