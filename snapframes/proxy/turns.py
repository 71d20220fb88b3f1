"""One request with a history: what to send for it, and what is learnt from its answer. All of this blocks."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from snapframes.compaction.compactor import Compactor
from snapframes.compaction.report import Report
from snapframes.integrations.exchange import Exchange
from snapframes.integrations.replies import RefusedError
from snapframes.policies.reasons import Reason
from snapframes.proxy import bodies
from snapframes.proxy.access import Caller
from snapframes.proxy.answers import read_answer
from snapframes.proxy.compactors import Compactors
from snapframes.proxy.dollars import dollars, without_us
from snapframes.proxy.errors import failing_open
from snapframes.proxy.identity import Likeness, says_it_is_aside, session_of, shortened
from snapframes.proxy.routes import Purpose, Route
from snapframes.proxy.tallies import Latest, Tallies, Tally, Totals
from snapframes.transcript.message import Json
from snapframes.wire.formats import codec_named
from snapframes.wire.refusals import classify_refusal
from snapframes.wire.reply import Usage

_logger = logging.getLogger("snapframes")
# Gemini's counter also takes a whole request, under this key.
_COUNTED_REQUEST = "generateContentRequest"
# With these a gateway says that it cannot take what it was sent, such as images.
_INVALID = (400, 415, 422)
# A model may quote the reference of an earlier record than its own, but not of one this far back.
_MOST_REFS = 20


@dataclass(frozen=True, slots=True)
class Arrival:
    caller: Caller
    route: Route
    headers: Mapping[str, str]
    body: Json


class Errand:
    """A request that is compacted, and teaches us nothing: a side request, or a count.

    `content` is the body to send, or None if the request is to go out as it came.
    """

    def __init__(self, arrival: Arrival, compactor: Compactor, conversation: str) -> None:
        self.content: bytes | None = None
        self.streams = arrival.route.streams or arrival.body.get("stream") is True
        self._arrival, self._compactor, self._conversation = arrival, compactor, conversation
        self._exchange = Exchange(compactor, conversation, _request_in(arrival.body), arrival.route.format)
        # Of the request that is sent. There is none if that is the original, after a failure.
        self._report: Report | None = None

    def compact(self) -> None:
        with failing_open(self._conversation, "the request goes out as it came"):
            self._exchange.compact()
            self._take_result()

    def mend(self, refusal: RefusedError) -> bool:
        """Return whether `content` is now another request, worth sending."""
        with failing_open(self._conversation, "the refusal is passed on"):
            if self._report and self._exchange.recover(refusal):
                self._take_result()
                return True
        return False

    def fall_back(self, refusal: RefusedError) -> bool:
        """Return whether our request may be what is wrong. If so, the original is to be sent."""
        if self._report is None or self.content is None or refusal.status_code not in _INVALID:
            return False
        if classify_refusal(refusal) or self._report.tokens_before > self._compactor.profile.window_tokens:
            return False
        warning = "%s: the request goes out as it came, as the upstream answered %s to the compacted one"
        _logger.warning(warning, self._conversation, refusal.status_code)
        self.content = self._report = None
        return True

    def observe(self, tokens: int) -> None:
        """Take note of the input tokens that were billed."""

    def finish(self, answer: bytes) -> None:
        """Take note of an answer that has been passed on."""

    def _is_worth_changing(self) -> bool:
        """A side request may quote a slice of a history, whose loose ends are meant and need no repair."""
        return bool(self._exchange.receipt and self._exchange.receipt.ref)

    def _take_result(self) -> None:
        given, sent = self._arrival.body, self._exchange.body
        sent = given | {_COUNTED_REQUEST: sent} if _COUNTED_REQUEST in given else sent
        self.content = bodies.encoded(sent) if self._is_worth_changing() and sent != given else None
        self._report = self._exchange.report


class Turn(Errand):
    """The next step of a conversation."""

    def __init__(
        self, arrival: Arrival, compactor: Compactor, conversation: str, tallies: Tallies, *, checks_calls: bool
    ) -> None:
        super().__init__(arrival, compactor, conversation)
        self._tallies, self._checks_calls = tallies, checks_calls
        self._pass_reason = ""

    def observe(self, tokens: int) -> None:
        if self._report:
            with failing_open(self._conversation, "a bill was not read"):
                self._exchange.observe(tokens)

    def finish(self, answer: bytes) -> None:
        with failing_open(self._conversation, "a turn was not counted"):
            if self._report is None:
                with self._tallies.changing(self._conversation) as tally:
                    tally.totals += Totals(turns=1, failures=1)
                return
            read = read_answer(answer, codec_named(self._report.format))
            self._count(self._report, read.usage)
            if self._checks_calls:
                self._exchange.log_misreads(read.calls)

    def _is_worth_changing(self) -> bool:
        return True

    def _take_result(self) -> None:
        super()._take_result()
        report, receipt = self._exchange.report, self._exchange.receipt
        assert report and receipt
        self._pass_reason = report.reason or self._pass_reason
        with self._tallies.changing(self._conversation) as tally:
            tally.receipt = receipt
            if report.compacted:
                tally.totals += Totals(passes=1)
            if is_new_record := bool(receipt.ref) and receipt.ref not in tally.refs:
                tally.refs = [*tally.refs, receipt.ref][-_MOST_REFS:]
        if is_new_record:
            # The model's call to recall may reach another worker.
            self._tallies.save()

    def _count(self, report: Report, billed: Usage | None) -> None:
        previous = self._tallies.latest(self._conversation) or Latest()
        profile, now = report.profile, datetime.now(UTC)
        broke_cache = previous.used_cache and self._pass_reason not in ("", Reason.IDLE)
        actual = billed or Usage(report.tokens_after)
        saved = report.tokens_before - report.tokens_after
        whole = without_us(actual, saved, previous.tokens_before if broke_cache else 0, profile)
        # With no bill it is not known what the cache served, on which nearly all of the price depends.
        prices = [(dollars(usage, profile, now) if billed else None) or 0 for usage in (whole, actual)]
        chars = sum(block.chars for block in report.blocks)
        with self._tallies.changing(self._conversation) as tally:
            tally.totals += Totals(1, 0, 0, whole.input_tokens, actual.input_tokens, *prices)
            tally.latest = replace(
                tally.latest,
                tokens_before=actual.input_tokens + saved,
                tokens_after=actual.input_tokens,
                share_in_sight=1 - report.lost_chars / chars if chars else 1,
                used_cache=actual.cache_read_tokens + actual.cache_write_tokens > 0,
            )


class Turns:
    """With `checks_calls`, the calls in each answer are checked for misreads. That is for agents that have no hook."""

    def __init__(self, compactors: Compactors, tallies: Tallies, *, checks_calls: bool) -> None:
        self._compactors, self._tallies, self._checks_calls = compactors, tallies, checks_calls

    def begin(self, arrival: Arrival) -> Errand | None:
        """Return None for a request that we have nothing to do with."""
        route, body, codec = arrival.route, _request_in(arrival.body), codec_named(arrival.route.format)
        model = route.model or body.get("model")
        is_held_by_server = any(body.get(key) for key in codec.server_history_keys)
        if not (isinstance(model, str) and body.get(codec.messages_key)) or is_held_by_server:
            return None
        if not (profile := self._compactors.profile(model[:200])):
            return None
        likeness, session = Likeness(body, codec), session_of(arrival.headers)
        name, latest = self._conversation(arrival.caller, session, likeness)
        # An agent's turns have tools, and its title and its summary do not.
        lacks_tools = not likeness.has_tools and (latest.has_tools if latest else session and not likeness.has_replies)
        if route.purpose is not Purpose.TURN or lacks_tools or says_it_is_aside(arrival.headers, route):
            compactor = self._compactors.scratch(profile, only_to_fit=route.purpose is not Purpose.COUNT)
            errand = Errand(arrival, compactor, name)
        else:
            self._note_turn(name, model, session, likeness)
            compactor = self._compactors.for_turns(profile)
            errand = Turn(arrival, compactor, name, self._tallies, checks_calls=self._checks_calls)
        if latest and latest.model == model:
            compactor.note_last_turn(name, latest.time)
        errand.compact()
        return errand

    def _conversation(self, caller: Caller, session: str, likeness: Likeness) -> tuple[str, Latest | None]:
        """A conversation is named for how it opened. If its client has since changed that, its replies still tell."""
        name = caller.named(f"{session}.{likeness.opening}".removeprefix("."))
        if (latest := self._tallies.latest(name)) or not any(likeness.marks()):
            return name, latest

        def with_same_replies(tallies: dict[str, Tally]) -> str | None:
            by_mark = {each.latest.mark: known for known, each in tallies.items() if each.latest.session == session}
            for mark, place in likeness.marks() if by_mark else ():
                if mark in by_mark and likeness.goes_on_from(tallies[by_mark[mark]].latest, place):
                    return by_mark[mark]
            return None

        found = self._tallies.find(caller, with_same_replies)
        return (found, self._tallies.latest(found)) if found else (name, None)

    def _note_turn(self, name: str, model: str, session: str, likeness: Likeness) -> None:
        (mark, place), redact = next(likeness.marks(), ("", 0)), self._compactors.choices.redact or str
        with self._tallies.changing(name) as tally:
            tally.latest = replace(
                tally.latest,
                time=time.time(),
                model=model,
                session=session,
                title=tally.latest.title or shortened(redact(likeness.title)),
                has_tools=likeness.has_tools,
                opening=likeness.opening,
                mark=mark,
                mark_place=place,
            )


def _request_in(body: Json) -> Json:
    request: Json = body.get(_COUNTED_REQUEST, body)
    return request
