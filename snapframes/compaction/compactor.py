"""The object that an agent calls before each request."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal
from weakref import WeakValueDictionary

from snapframes.archive.archive import Archive, restored_body
from snapframes.archive.log import DEFAULT_CONVERSATION, Log
from snapframes.archive.recall import Recall
from snapframes.archive.recall_tool import RECALL_TOOL, answer_arguments, answer_call
from snapframes.compaction import reasons
from snapframes.compaction.arguments import check_functions, check_names, check_pins, check_turn
from snapframes.compaction.checkpoints import save_handoff
from snapframes.compaction.conversation import Conversation, logger
from snapframes.compaction.corrections import billed_input_tokens
from snapframes.compaction.lineage import trace
from snapframes.compaction.outcome import result_of
from snapframes.compaction.report import Report, Result
from snapframes.compaction.settings import Pins, Settings, pin_test
from snapframes.compaction.situation import Situation
from snapframes.compaction.triggers import Amount, Trigger
from snapframes.compaction.turn import PendingPass, Turn
from snapframes.errors import CannotFitError
from snapframes.frames.layout import canvas_for
from snapframes.handoff.making import hand_off
from snapframes.handoff.record import Handoff
from snapframes.plan.exact_strings import default_share
from snapframes.policies.policy import FRAMES, Policy
from snapframes.policies.resolve import policy_for
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import Model, profile_for
from snapframes.summary.summarizer import Summarizer, summarizer_for
from snapframes.transcript.message import Json
from snapframes.wire.convert import request_body, transcript_of
from snapframes.wire.formats import codec_named
from snapframes.wire.request import read_request

# Conversations beyond these are read from the archive again when next used.
_WARM_CONVERSATIONS = 64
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
        archive: str | os.PathLike[str] | Archive | None = None,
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
        policy = policy_for("default" if policy is None else policy)
        budget = profile.default_budget if budget is None else budget
        if trigger is None and isinstance(budget, int):
            trigger = policy.trigger_for(budget)
        chosen_tail = policy.tail if tail is None else tail
        if trigger is None:
            trigger = Trigger(tokens=None) if chosen_tail == "fill" else Trigger()
        draws = FRAMES in policy.strategies and (profile.billing or shape) and max_frames != 0
        canvas = canvas_for(profile, shape) if draws else None
        self._settings = Settings(
            profile=profile,
            policy=policy,
            summarizer=summarizer_for(summarizer),
            canvas=canvas,
            shape_was_chosen=shape is not None,
            budget=budget,
            trigger=trigger if isinstance(trigger, Trigger) else Trigger(tokens=trigger),
            target=policy.target if target is None else target,
            tail=chosen_tail,
            tail_is_the_policys=tail is None,
            typed_budget=policy.typed_budget if typed_budget is None else typed_budget,
            strings_share=default_share(canvas) if strings is None else strings,
            max_frames=max_frames,
            pins=pin_test(pin),
            typed=typed,
            redact=redact,
            cache_marker=cache_marker,
            draw_tools=frozenset([draw_tools] if isinstance(draw_tools, str) else draw_tools),
        )
        self.archive = archive if isinstance(archive, Archive) else Archive(archive, create=True)
        self._counter, self._request_counter = counter, request_counter
        self._before_pass, self._after_pass = before_pass, after_pass
        self._handoffs, self._shape = handoffs, shape
        self._lock = threading.Lock()
        self._warm: OrderedDict[str, Conversation] = OrderedDict()
        # One that has left `_warm` while a call is using it must still be the only one of its name.
        self._live: WeakValueDictionary[str, Conversation] = WeakValueDictionary()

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
        now = time.time() if now is None else now
        pin = pin_test(pin)
        with self._conversation(conversation) as state:
            request = read_request(
                history, self.profile.provider, system=system, tools=tools, format=format, previous=state.request
            )
            state.request = request

            def run(demand: str) -> tuple[Turn, Result]:
                warnings = state.refresh()
                turn = Turn(
                    Situation(state, self._settings, request, pin, now), store=True, focus=focus, turns_left=turns_left
                )
                turn.warnings += warnings
                turn.run(demand, self._before_pass)
                if checkpoint:
                    turn.checkpoint()
                if self._handoffs is not None and (checkpoint or turn.reason not in ("", reasons.DRAWN)):
                    turn.warnings += save_handoff(turn.now, self._handoffs)
                state.passes_seen = len(state.log.passes)
                state.current, state.sent = turn.now.current, turn.now.size
                result = result_of(turn)
                self._announce(conversation, result.report)
                return turn, result

            state.recoveries *= bool(state.demand)
            demand, state.demand = state.demand or reasons.MANUAL * force, ""
            try:
                turn, result = run(demand)
            except CannotFitError:
                if state.recoveries:
                    state.correct(state.before_recovery)
                raise
            state.time = now
            if self._request_counter and turn.now.size.tokens >= turn.now.terms.trigger * _ASK_COUNTER_FROM:
                meter = state.meter
                state.correct(state.corrections.after_bill(turn.now.size, self._request_counter(result.request)))
                if state.meter is not meter:
                    again = run("")[1]
                    calls = result.report.model_calls + again.report.model_calls
                    result = again if again.report.compacted or not result.report.compacted else result
                    result = replace(result, report=replace(result.report, model_calls=calls))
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
        with self._conversation(conversation) as state:
            state.refresh()
            request = read_request(history, self.profile.provider, system=system, tools=tools, format=format)
            turn = Turn(Situation(state, self._settings, request, pin, time.time()), store=False)
            turn.run(reasons.MANUAL * force, None)
            return result_of(turn).report

    def observe(self, usage: Any, *, conversation: str = DEFAULT_CONVERSATION) -> None:
        """Corrects later estimates by the bill for the last request: a response, its usage, or a count of tokens."""
        billed = billed_input_tokens(usage)
        with self._conversation(conversation) as state:
            state.observe(billed)

    def recover(self, error: object, *, conversation: str = DEFAULT_CONVERSATION) -> bool:
        """Whether `compact` should be called again after the provider refused the last request with `error`.

        True for too many tokens, bytes or images, or stale reasoning: the next pass will be tighter. False for any
        other error, and after the policy's number of attempts in a row, which is three by default.
        """
        with self._conversation(conversation) as state:
            return state.recover(error, self.policy.recoveries)

    def recall_tool(self, format: str | None = None) -> Json:
        """The recall tool's definition, for the request's `tools`. List it from the first turn, as tools are cached."""
        return codec_named(format or self.profile.wire_format).write_tool(RECALL_TOOL)

    def answer(self, call: Any, *, conversation: str = DEFAULT_CONVERSATION) -> Json | None:
        """The result of a tool call, in the call's wire format, if it is a call to the recall tool; else None."""
        return answer_call(call, lambda arguments: self.recall(arguments, conversation=conversation))

    def recall(self, arguments: Any = None, *, conversation: str = DEFAULT_CONVERSATION, **named: Any) -> str:
        """The recall tool's reply to `block`, `lines`, `search` and `page`. Bad arguments get a reply that helps."""
        with self._conversation(conversation) as state:
            state.refresh()
            # The branch that this process last served, unless it has served none or another has written since.
            is_ours = state.request and state.passes_seen == len(state.log.passes)
            made = state.current if is_ours else next(reversed(state.log.passes), None)
            made = made if made and state.log.knows(made) else None
            if state.recall is None or not state.recall.is_of(made):
                state.recall = Recall(state.log, made, self._settings.typed)
            return answer_arguments(named if arguments is None else arguments, state.recall)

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
        with self._conversation(conversation) as state:
            state.refresh()
            request = read_request(history, self.profile.provider, format=format)
            lineage = trace(request, state.log, self._settings.reader(request))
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
            shape=settings.canvas.atlas.shape.name if settings.canvas else self._shape,
            redact=settings.redact,
            typed=settings.typed,
            format=format,
        )

    @contextmanager
    def _conversation(self, name: str) -> Iterator[Conversation]:
        log = Log(self.archive.store, name)
        with self._lock:
            state = self._live.get(name)
            if state is None:
                state = self._live[name] = Conversation(log, self._settings, self._counter)
            self._warm[name] = state
            self._warm.move_to_end(name)
            if len(self._warm) > _WARM_CONVERSATIONS:
                self._warm.popitem(last=False)
        with state.lock:
            yield state

    def _announce(self, conversation: str, report: Report) -> None:
        for warning in report.warnings[len(self._settings.notes) :]:
            logger.warning("%s: %s", conversation, warning)
        if report.compacted:
            logger.info("%s: pass (%s): %s", conversation, report.reason, report)
            if self._after_pass:
                self._after_pass(report)
