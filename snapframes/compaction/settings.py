"""A compactor's settings, checked once, and the inputs that they give for one pass."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from snapframes.archive.recall_tool import recall_tool_in
from snapframes.compaction.corrections import Corrections
from snapframes.errors import InputError
from snapframes.frames.ladder import Rung, ladder_for
from snapframes.hooks import named_hook
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Pass
from snapframes.plan.tuning import TUNING
from snapframes.policies.policy import DEFAULT_TYPED_BUDGET, FRAMES, Policy
from snapframes.policies.triggers import Amount, Trigger, tokens_of
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import full_id
from snapframes.summary.summarizer import Summarizer
from snapframes.tokens.meter import Meter
from snapframes.transcript.history import Block
from snapframes.transcript.message import Message
from snapframes.wire.request import Request

# Block numbers, strings that a block holds, or a test.
Pins = Iterable[int | str] | Callable[[Block], bool]
PinTests = tuple[Callable[[Block], bool], ...]


@dataclass(frozen=True)
class Settings:
    profile: Profile
    policy: Policy
    summarizer: Summarizer | None
    shape: str | None
    budget: int
    trigger: Trigger
    target: Amount | None
    tail: Amount | Literal["fill"] | None
    # A policy's figure was chosen for some other window, so it gives way to a small budget. The caller's does not.
    tail_is_the_policys: bool
    typed_budget: Amount | None
    strings_share: float | None
    max_frames: int | None
    pins: PinTests
    typed: Callable[[str], bool | None] | None
    redact: Callable[[str], str] | None
    counter: Callable[[str], int] | None
    cache_marker: bool
    draw_tools: Collection[str]

    def __post_init__(self) -> None:
        if isinstance(self.budget, bool) or not isinstance(self.budget, int) or self.budget < 1:
            raise InputError(f"budget must be a positive count of tokens, not {self.budget!r}")
        if self.policy.needs_model and self.summarizer is None:
            raise InputError(
                f"the policy {self.policy.name} writes summaries, so it needs a summarizer: a model's id or a function"
            )
        share = self.strings_share
        if share is not None and not (isinstance(share, int | float) and 0 <= share <= 1):
            raise InputError(f"strings must be a share of the frames' tokens from 0 to 1, not {share!r}")
        if self.max_frames is not None and not (isinstance(self.max_frames, int) and self.max_frames >= 0):
            raise InputError(f"max_frames must be a count, not {self.max_frames!r}")
        trigger, target, _ = self.sizes(self.budget)
        if target > trigger:
            raise InputError(f"the target ({target:,} tokens) must not be above the trigger ({trigger:,})")
        self._typed_tokens(self.budget)
        # An unknown shape, or one for a model that cannot see, is refused now.
        _ = self.ladder

    @cached_property
    def ladder(self) -> tuple[Rung, ...]:
        """The shapes for a request without the recall tool."""
        return self._ladder(has_recall=False)

    @cached_property
    def sharper_rungs(self) -> tuple[Rung, ...]:
        """The model's shapes above the ladder's first, for a conversation in which it misreads that one."""
        if self.shape or not self.ladder:
            return ()
        graded = (grade.shape for grade in self.profile.ladder)
        rungs = [ladder_for(self.profile, shape, has_recall=False)[0] for shape in graded]
        sharper = (rung for rung in rungs if rung.canvas.chars_per_token < self.ladder[0].canvas.chars_per_token)
        return tuple(sorted(sharper, key=lambda rung: rung.canvas.chars_per_token))

    @property
    def notes(self) -> tuple[str, ...]:
        """What every report says about the model."""
        profile = self.profile
        is_blind = FRAMES in self.policy.strategies and not profile.billing
        return (*profile.notes, f"{profile.model} cannot read images: no frames") if is_blind else profile.notes

    def hint(self, shapes: Collection[str]) -> str:
        """Return the advice for a request with frames of these shapes. There is none if some are denser already."""
        profile = self.profile
        if self.shape or profile.shape_evidence or set(shapes) != {"classic"}:
            return ""
        return (
            "This model has not been measured on denser shapes, which cost less. "
            f"`snapframes calibrate --model {full_id(profile)}` finds the densest that it reads."
        )

    def sizes(self, budget: int) -> tuple[int, int, int]:
        """Return the trigger, target and tail, in tokens."""
        trigger = self.trigger.threshold(budget, self.profile)
        share = TUNING.single_run_target if self.tail == "fill" else TUNING.target
        target = int(trigger * share) if self.target is None else tokens_of(self.target, budget, "target")
        if self.tail is None or self.tail == "fill":
            return trigger, target, int(min(trigger * TUNING.tail, target / 2))
        tail = tokens_of(self.tail, budget, "tail")
        if self.tail_is_the_policys:
            least, most = self.policy.tail_range or (tail, tail)
            tail = min(max(tail, least), most, target // 2)
        return trigger, target, tail

    def reader(self, request: Request) -> str:
        """Return what a pass's bytes depend on. A shape's version is left out, so that an upgrade resends them."""
        canvas = self.ladder[0].canvas if self.ladder else None
        frames = f"{self.ladder[0].name} {canvas.billing.kind} {canvas.width}x{canvas.height}" if canvas else "text"
        return f"{request.codec.name} {frames}{' bound' if self.profile.binds_reasoning else ''}"

    def is_own(self, request: Request) -> Callable[[Pass], bool]:
        """Return the test of whether a pass was made for this model and format. Each has its own cache."""
        reader, models = self.reader(request), ("", self.profile.model)
        return lambda made: made.reader == reader and made.model in models

    def can_read(self, made: Pass, sizes: PassSettings) -> bool:
        others = made.shapes.keys() - {rung.name for rung in sizes.ladder}
        return not others or others <= {rung.name for rung in self.sharper_rungs}

    def for_pass(
        self, request: Request, messages: Sequence[Message], meter: Meter, corrections: Corrections, pins: PinTests
    ) -> PassSettings:
        budget = min(self.budget, corrections.most_tokens or self.budget)
        trigger, target, tail = self.sizes(budget)
        target, limits, codec = min(target, trigger), request.codec.limits(self.profile), request.codec
        limits = replace(
            limits,
            request_bytes=min(limits.request_bytes, corrections.most_bytes or limits.request_bytes),
            images=min(limits.images, corrections.most_images or limits.images),
        )
        recall_tool, fixed = recall_tool_in(request, messages), meter.fixed(request)
        as_learnt = replace(self.profile, binds_reasoning=True) if corrections.binds_reasoning else self.profile
        return PassSettings(
            meter=meter,
            codec=codec,
            limits=limits,
            ladder=self._ladder_with_recall if recall_tool else self.ladder,
            fixed=fixed,
            budget=budget,
            trigger=trigger,
            target=target,
            ceiling=max(target, int(trigger * TUNING.ceiling)) if self.target is None and self.ladder else target,
            tail=tail,
            short_tail=int(max(0, trigger - fixed.tokens) * TUNING.short_tail) if self.tail in (None, "fill") else None,
            fill=self.tail == "fill",
            typed_budget=self._typed_tokens(budget),
            pastes_give_way=self.typed_budget is None and self.policy.typed_budget == DEFAULT_TYPED_BUDGET,
            strings_share=self.strings_share,
            pins=(*self.pins, *pins),
            recall_tool=recall_tool,
            reasoning=codec.reasoning_rule(request.settings, as_learnt),
            frame_detail=codec.frame_detail(request.settings, self.profile),
            max_frames=self.max_frames,
            tuning=TUNING,
        )

    @cached_property
    def _ladder_with_recall(self) -> tuple[Rung, ...]:
        return self._ladder(has_recall=True)

    def _ladder(self, *, has_recall: bool) -> tuple[Rung, ...]:
        draws = FRAMES in self.policy.strategies and (self.profile.billing or self.shape) and self.max_frames != 0
        return ladder_for(self.profile, self.shape, has_recall=has_recall) if draws else ()

    def _typed_tokens(self, budget: int) -> int:
        amount = self.policy.typed_budget if self.typed_budget is None else self.typed_budget
        return tokens_of(amount, budget, "typed_budget")


def pin_tests(pins: Pins) -> PinTests:
    """Return no test at all if nothing is pinned, so that a long history need not be searched."""
    if callable(pins):
        return (named_hook("pin", pins),)
    listed = [pins] if isinstance(pins, str | int) else list(pins)
    if not all(isinstance(pin, str | int) and pin != "" for pin in listed):
        raise InputError("pin takes block numbers, strings that a block holds, or a function of a block")
    numbers, strings = {pin for pin in listed if isinstance(pin, int)}, [pin for pin in listed if isinstance(pin, str)]
    return (lambda block: block.number in numbers or any(text in block.text for text in strings),) if listed else ()
