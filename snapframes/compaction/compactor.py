"""The object that an agent calls before each request."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from snapframes.archive.archive import Archive, restored_body
from snapframes.archive.locations import Location
from snapframes.archive.log import DEFAULT_CONVERSATION
from snapframes.archive.recall_tool import RECALL_TOOL, Recalled, recalled
from snapframes.arguments import check_functions, check_names, check_pins, check_turn
from snapframes.compaction import telemetry
from snapframes.compaction.bulk import in_bulk
from snapframes.compaction.conversation import Conversation, Conversations, logger
from snapframes.compaction.ledger import Receipt
from snapframes.compaction.lineage import trace
from snapframes.compaction.passes import PendingPass
from snapframes.compaction.report import Report, Result
from snapframes.compaction.serving import Call, planned, served
from snapframes.compaction.settings import Pins, Settings, pin_tests
from snapframes.errors import ArchiveError, InputError
from snapframes.handoff.handoff import Handoff
from snapframes.handoff.making import hand_off
from snapframes.hooks import named_hook
from snapframes.misreads.check import Misread, reply_to
from snapframes.policies.policy import Policy, default_policy
from snapframes.policies.triggers import Amount, Trigger
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import Model, profile_for
from snapframes.summary.summarizer import Summarizer, summarizer_for
from snapframes.tokens.meter import checked_count
from snapframes.transcript.message import Json
from snapframes.wire.bills import billed_input_tokens
from snapframes.wire.calls import WireCall, calls_in, read_call
from snapframes.wire.convert import request_body, transcript_of
from snapframes.wire.formats import codec_named
from snapframes.wire.request import read_request

# The provider's counter is asked only when a wrong estimate could matter.
_ASK_COUNTER_FROM = 0.75


class Compactor:
    """Keeps requests to one model within a budget. Thread-safe; calls on one conversation run in turn.

    Sizes are counts of tokens, or floats up to 1 for shares of the budget. `docs/library.md` describes each setting.
    `trigger`, `target`, `tail` and `typed_budget` override the policy's.
    """

    def __init__(
        self,
        model: Model,
        budget: int | None = None,
        archive: Location | Archive = None,
        *,
        policy: str | os.PathLike[str] | Policy | None = None,
        summarizer: Model | Callable[[str], str] | Summarizer | None = None,
        handoffs: str | os.PathLike[str] | None = None,
        shape: str | None = None,
        route: str | None = None,
        trigger: Amount | Trigger | None = None,
        target: Amount | None = None,
        tail: Amount | Literal["fill"] | None = None,
        pin: Pins = (),
        typed: Callable[[str], bool | None] | None = None,
        typed_budget: Amount | None = None,
        strings: float | None = None,
        max_frames: int | None = None,
        draw_tools: Collection[str] = (),
        cache_marker: bool = True,
        redact: Callable[[str], str] | None = None,
        counter: Callable[[str], int] | None = None,
        request_counter: Callable[[Json], int] | None = None,
        before_pass: Callable[[PendingPass], object] | None = None,
        after_pass: Callable[[Report], object] | None = None,
    ) -> None:
        check_functions(typed=typed, redact=redact, counter=counter, request_counter=request_counter)
        check_functions(before_pass=before_pass, after_pass=after_pass)
        check_pins(pin)
        check_names(draw_tools, handoffs)
        profile = profile_for(model, route)
        policy = default_policy(summarizer is not None) if policy is None else Policy.load(policy)
        budget = profile.default_budget if budget is None else budget
        if trigger is None and isinstance(budget, int):
            trigger = policy.trigger_for(budget)
        chosen_tail = policy.tail if tail is None else tail
        if trigger is None:
            trigger = Trigger(tokens=None) if chosen_tail == "fill" else Trigger()
        self._settings = Settings(
            profile=profile,
            policy=policy,
            summarizer=summarizer_for(summarizer),
            shape=shape,
            budget=budget,
            trigger=trigger if isinstance(trigger, Trigger) else Trigger(tokens=trigger),
            target=policy.target if target is None else target,
            tail=chosen_tail,
            tail_is_the_policys=tail is None,
            typed_budget=typed_budget,
            strings_share=strings,
            max_frames=max_frames,
            pins=pin_tests(pin),
            typed=named_hook("typed", typed),
            redact=named_hook("redact", redact),
            counter=counter,
            cache_marker=cache_marker,
            draw_tools=frozenset([draw_tools] if isinstance(draw_tools, str) else draw_tools),
        )
        self.archive = archive if isinstance(archive, Archive) else Archive(archive, create=True)
        self._request_counter = named_hook("request_counter", request_counter)
        self._before_pass = named_hook("before_pass", before_pass)
        self._after_pass = named_hook("after_pass", after_pass)
        self._handoffs = handoffs
        self._conversations = Conversations(self.archive.store, self._settings)

    @property
    def profile(self) -> Profile:
        return self._settings.profile

    @property
    def budget(self) -> int:
        return self._settings.budget

    @property
    def policy(self) -> Policy:
        return self._settings.policy

    def compact(
        self,
        history: Any,
        *,
        conversation: str = DEFAULT_CONVERSATION,
        system: Any = None,
        tools: Any = None,
        format: str | None = None,
        pin: Pins = (),
        force: bool = False,
        focus: str = "",
        checkpoint: bool = False,
        turns_left: int | None = None,
        now: float | None = None,
    ) -> Result:
        """The request to send for `history`: a request body, or a list of messages. The caller's objects never change.

        `force` starts a pass whatever the trigger says. `checkpoint` stores the whole history even if no pass is due.
        `focus` tells a summary or handoff in this call what to attend to. `turns_left` informs the cost trigger and the
        choice between those two, and `now` (seconds since the epoch) stands in for the clock.
        """
        check_turn(focus, turns_left, now)
        check_pins(pin)
        with self._conversations.open(conversation) as state, in_bulk(history):
            state.request = read_request(
                history, self.profile.provider, system=system, tools=tools, format=format, previous=state.request
            )
            now = time.time() if now is None else now
            call = Call(state.request, pin_tests(pin), now, force, focus, turns_left, checkpoint)
            result = self._serve(call, state)
            result = self._recounted(result, call, state) if self._request_counter else result
            telemetry.count_savings(result.report, result._whole_tokens)
            return result

    async def acompact(self, history: Any, **options: Any) -> Result:
        """`compact` in a worker thread, so that the event loop goes on."""
        import asyncio

        return await asyncio.to_thread(self.compact, history, **options)

    def plan(
        self,
        history: Any,
        *,
        conversation: str = DEFAULT_CONVERSATION,
        system: Any = None,
        tools: Any = None,
        format: str | None = None,
        pin: Pins = (),
        force: bool = False,
    ) -> Report:
        """What `compact` would report, with nothing stored, and no hook or model called."""
        check_pins(pin)
        with self._conversations.open(conversation) as state, in_bulk(history):
            request = read_request(history, self.profile.provider, system=system, tools=tools, format=format)
            return planned(Call(request, pin_tests(pin), time.time(), force), state, self._settings)

    def observe(self, usage: Any, *, conversation: str = DEFAULT_CONVERSATION, receipt: Receipt | None = None) -> None:
        """Corrects later estimates by a bill: a response, its usage, or a count of tokens.

        The bill is for the request whose result had this `receipt`, or else for the conversation's last one.
        """
        billed = billed_input_tokens(usage)
        with self._conversations.open(_named_by(receipt, conversation)) as state:
            with suppress(ArchiveError):
                state.load_corrections()
            state.ledger.observe(billed, receipt)
            state.store_corrections()

    def recover(
        self, error: object, *, conversation: str = DEFAULT_CONVERSATION, receipt: Receipt | None = None
    ) -> bool:
        """Whether `compact` should be called again after the provider refused a request with `error`.

        True for too many tokens, bytes or images, or stale reasoning: the next pass will be tighter. False for any
        other error, and after the policy's number of attempts in a row, which is three by default. The request is the
        one whose result had this `receipt`, or else the conversation's last.
        """
        with self._conversations.open(_named_by(receipt, conversation)) as state:
            with suppress(ArchiveError):
                state.load_corrections()
            should_retry = state.ledger.recover(error, receipt, self.policy.recoveries)
            state.store_corrections()
            return should_retry

    def recall_tool(self, format: str | None = None) -> Json:
        """The recall tool's definition, for the request's `tools`. List it from the first turn, as tools are cached."""
        return codec_named(format or self.profile.wire_format).write_tool(RECALL_TOOL)

    def answer(
        self,
        call: Any,
        *,
        conversation: str = DEFAULT_CONVERSATION,
        verify: bool = False,
        receipt: Receipt | None = None,
    ) -> Json | None:
        """Return the result to send for a tool call, in the call's wire format, or None if the host is to run it.

        A call to the recall tool is answered. With `verify`, so is one with a suspected misread: it gets an error that
        gives the exact text.
        """
        if (found := read_call(call)) is None:
            return None
        conversation = _named_by(receipt, conversation)
        if found.part.tool == RECALL_TOOL.name:
            return found.result(*self._recalled(found.part.arguments, conversation, sends_images=found.takes_images))
        misreads = self._misreads([found], conversation, receipt, tells=True) if verify else []
        return found.result(reply_to(misreads), is_error=True) if misreads else None

    def verify(
        self, call: Any, *, conversation: str = DEFAULT_CONVERSATION, receipt: Receipt | None = None
    ) -> list[Misread]:
        """Return the suspected misreads in a tool call, or in all those of a message or a response.

        The call answers the request whose result had this `receipt`, or else the conversation's last one.
        """
        return self._misreads(calls_in(call), _named_by(receipt, conversation), receipt, tells=False)

    def recall(self, arguments: Any = None, *, conversation: str = DEFAULT_CONVERSATION, **named: Any) -> str:
        """The recall tool's reply to `block`, `lines`, `search`, `page` and `ref`. Bad arguments get one that helps."""
        return self._recalled(named if arguments is None else arguments, conversation, sends_images=False).text

    def restore(
        self, history: Any = None, *, conversation: str = DEFAULT_CONVERSATION, format: str | None = None
    ) -> Any:
        """The original history behind a compacted `history`, in the same form as it.

        With no `history`, the request body as of the last pass, converted if a `format` is given.
        """
        if history is None:
            body = self.archive.restore(conversation)
            stored = read_request(body, "")
            return (
                body
                if format in (None, stored.codec.name)
                else request_body(transcript_of(stored), codec_named(str(format)))
            )
        with self._conversations.open(conversation) as state:
            state.refresh()
            request = read_request(history, self.profile.provider, format=format)
            lineage = trace(request, state.log, self._settings.is_own(request), as_given=True)
            return restored_body(
                request, lineage.messages, lineage.given, state.log, as_list=not isinstance(history, dict)
            )

    def hand_off(
        self,
        history: Any,
        goal: str = "",
        *,
        conversation: str = DEFAULT_CONVERSATION,
        frames: bool = False,
        format: str | None = None,
    ) -> Handoff:
        """`snapframes.hand_off` with this compactor's settings. A compacted `history` is first restored."""
        settings = self._settings
        return hand_off(
            self.restore(history, conversation=conversation, format=format),
            goal,
            model=self.profile,
            summarizer=settings.summarizer,
            frames=frames,
            shape=settings.shape,
            redact=settings.redact,
            typed=settings.typed,
            format=format,
        )

    def _recalled(self, arguments: Any, conversation: str, *, sends_images: bool) -> Recalled:
        with self._conversations.open(conversation) as state:
            state.refresh()
            telemetry.count_recall(self.profile.model)
            return recalled(arguments, state.recall_for, sends_images=sends_images)

    def _misreads(
        self, calls: list[WireCall], conversation: str, receipt: Receipt | None, *, tells: bool
    ) -> list[Misread]:
        with self._conversations.open(conversation) as state:
            shown = state.shown_for(receipt) if calls else None
            if shown is None:
                return []
            return [misread for call in calls for misread in state.verifier.check(call.part, shown, tells=tells)]

    def _serve(self, call: Call, state: Conversation) -> Result:
        with telemetry.watching_for_pass(self.profile.model, state.log.conversation) as reports:
            result = served(call, state, self._settings, self._before_pass, self._handoffs)
            reports.append(report := result.report)
        for warning in report.warnings[len(self._settings.notes) :]:
            logger.warning("%s: %s", report.conversation, warning)
        if report.compacted:
            logger.info("%s: pass (%s): %s", report.conversation, report.reason, " ".join(str(report).splitlines()))
            if self._after_pass:
                self._after_pass(report)
        return result

    def _recounted(self, result: Result, call: Call, state: Conversation) -> Result:
        """Correct the estimate by the provider's own count, and compact again if that changed it."""
        assert self._request_counter and result.receipt
        size, scale = result.receipt.size, state.ledger.corrections.scale
        if size is None or size.tokens < self._settings.sizes(result.report.budget)[0] * _ASK_COUNTER_FROM:
            return result
        counted = checked_count("request_counter", self._request_counter(result.request))
        state.ledger.corrections = state.ledger.corrections.after_bill(size, round(counted))
        state.store_corrections()
        if state.ledger.corrections.scale == scale:
            return result
        again = self._serve(replace(call, force=False, retry=result.receipt.retry), state)
        report = again.report if again.report.compacted or not result.report.compacted else result.report
        return replace(again, report=replace(report, model_calls=result.report.model_calls + again.report.model_calls))


def _named_by(receipt: Receipt | None, conversation: str) -> str:
    if not isinstance(receipt, Receipt | None):
        raise InputError(f"receipt must be a result's receipt, not {type(receipt).__name__}")
    return receipt.conversation if receipt else conversation
