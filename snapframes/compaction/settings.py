"""A compactor's settings, checked once, and the terms that they give for one request."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.compaction.corrections import Corrections
from snapframes.compaction.triggers import Amount, Trigger, tokens_of
from snapframes.errors import InputError
from snapframes.frames.layout import Canvas
from snapframes.plan.terms import Terms
from snapframes.policies.policy import FRAMES, Policy
from snapframes.profiles.profile import Profile
from snapframes.summary.summarizer import Summarizer
from snapframes.tokens.meter import Meter
from snapframes.transcript.history import Block
from snapframes.wire.request import Request

# Block numbers, strings that a block holds, or a test.
Pins = Iterable[int | str] | Callable[[Block], bool]

_TARGET_OF_TRIGGER = 0.68
_TAIL_OF_TRIGGER = 0.2
_TARGET_OF_SINGLE_RUN = 0.97


@dataclass(frozen=True, slots=True)
class Settings:
    profile: Profile
    policy: Policy
    summarizer: Summarizer | None
    canvas: Canvas | None
    shape_was_chosen: bool
    budget: int
    trigger: Trigger
    target: Amount | None
    tail: Amount | Literal["fill"] | None
    # A policy's figure was chosen for some other window, so it gives way to a small budget. The caller's does not.
    tail_is_the_policys: bool
    typed_budget: Amount
    strings_share: float
    max_frames: int | None
    pins: Callable[[Block], bool]
    typed: Callable[[str], bool | None] | None
    redact: Callable[[str], str] | None
    cache_marker: bool
    draw_tools: Collection[str]

    def __post_init__(self) -> None:
        if isinstance(self.budget, bool) or not isinstance(self.budget, int) or self.budget < 1:
            raise InputError(f"budget must be a positive count of tokens, not {self.budget!r}")
        if self.policy.needs_model and self.summarizer is None:
            raise InputError(
                f"the policy {self.policy.name} writes summaries, so it needs a summarizer: a model's id or a function"
            )
        if not (isinstance(self.strings_share, int | float) and 0 <= self.strings_share <= 1):
            raise InputError(f"strings must be a share of the frames' tokens from 0 to 1, not {self.strings_share!r}")
        if self.max_frames is not None and not (isinstance(self.max_frames, int) and self.max_frames >= 0):
            raise InputError(f"max_frames must be a count, not {self.max_frames!r}")
        trigger, target, _ = self.sizes(self.budget)
        if target > trigger:
            raise InputError(f"the target ({target:,} tokens) must not be above the trigger ({trigger:,})")
        tokens_of(self.typed_budget, self.budget, "typed_budget")

    @property
    def notes(self) -> tuple[str, ...]:
        """What every report says about the model."""
        profile = self.profile
        is_blind = FRAMES in self.policy.strategies and not profile.billing
        return (*profile.notes, f"{profile.model} cannot read images: no frames") if is_blind else profile.notes

    @property
    def hint(self) -> str:
        """For a report with frames."""
        profile, is_classic = self.profile, self.canvas and self.canvas.atlas.shape.name == "classic"
        if not is_classic or self.shape_was_chosen or profile.shape_evidence:
            return ""
        return (
            "this model has not been measured on denser shapes; "
            f"`snapframes calibrate --model {profile.model}` finds the densest that it reads"
        )

    def sizes(self, budget: int) -> tuple[int, int, int]:
        """Trigger, target and tail, in tokens."""
        trigger = self.trigger.threshold(budget, self.profile)
        share = _TARGET_OF_SINGLE_RUN if self.tail == "fill" else _TARGET_OF_TRIGGER
        target = int(trigger * share) if self.target is None else tokens_of(self.target, budget, "target")
        if self.tail is None or self.tail == "fill":
            return trigger, target, int(min(trigger * _TAIL_OF_TRIGGER, target / 2))
        tail = tokens_of(self.tail, budget, "tail")
        if self.tail_is_the_policys:
            least, most = self.policy.tail_range or (tail, tail)
            tail = min(max(tail, least), most, target // 2)
        return trigger, target, tail

    def reader(self, request: Request) -> str:
        """What a pass's bytes depend on. A shape's version is left out, so that an upgrade resends the same frames."""
        canvas = self.canvas
        frames = f"{canvas.atlas.shape.name} {canvas.billing.kind} {canvas.width}x{canvas.height}" if canvas else "text"
        return f"{request.codec.name} {frames}{' bound' * self.profile.binds_reasoning}"

    def terms(self, request: Request, meter: Meter, corrections: Corrections, pins: Callable[[Block], bool]) -> Terms:
        budget = min(self.budget, corrections.most_tokens or self.budget)
        trigger, target, tail = self.sizes(budget)
        limits = self.profile.limits
        limits = replace(
            limits,
            request_bytes=min(limits.request_bytes, corrections.most_bytes or limits.request_bytes),
            images=min(limits.images, corrections.most_images or limits.images),
        )
        thinking = request.settings.get("thinking")
        thinking = thinking if isinstance(thinking, dict) else {}
        binding = thinking.get("block_binding")
        server_drops = isinstance(binding, dict) and binding.get("prefix_mismatch_behavior") == "drop_block"
        is_claude = request.codec.name == "anthropic"
        is_claude_by_gateway = request.codec.name == "openai-responses" and self.profile.provider == "anthropic"
        return Terms(
            meter=meter,
            codec=request.codec,
            limits=limits,
            canvas=self.canvas,
            fixed=meter.fixed(request),
            budget=budget,
            trigger=trigger,
            target=min(target, trigger),
            tail=tail,
            fill=self.tail == "fill",
            typed_budget=tokens_of(self.typed_budget, budget, "typed_budget"),
            strings_share=self.strings_share,
            pinned=lambda block: self.pins(block) or pins(block),
            recall_tool=next((name for name in request.tool_names if name.endswith(RECALL_TOOL.name)), ""),
            strips_reasoning=(is_claude or is_claude_by_gateway)
            and (self.profile.binds_reasoning or corrections.binds_reasoning)
            and not server_drops,
            carries_reasoning=is_claude and not self.profile.binds_reasoning and thinking.get("type") != "adaptive",
            max_frames=self.max_frames,
        )


def pin_test(pins: Pins) -> Callable[[Block], bool]:
    if callable(pins):
        return pins
    listed = [pins] if isinstance(pins, str | int) else list(pins)
    if not all(isinstance(pin, str | int) and pin != "" for pin in listed):
        raise InputError("pin takes block numbers, strings that a block holds, or a function of a block")
    numbers, strings = {pin for pin in listed if isinstance(pin, int)}, [pin for pin in listed if isinstance(pin, str)]
    return lambda block: block.number in numbers or any(string in block.text for string in strings)
