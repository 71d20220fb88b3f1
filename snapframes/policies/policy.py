"""The fields of a policy, checked once."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

from annotated_types import MinLen

from snapframes.errors import InputError
from snapframes.policies import values
from snapframes.policies.files import FORMAT_VERSION, changed, check_fields, read_fields, suggestion, with_triggers
from snapframes.policies.presets import PRESET_FIELDS
from snapframes.policies.triggers import Amount, Trigger
from snapframes.transcript.message import Json

STRATEGIES = FRAMES, SHAKE, SUMMARY, HANDOFF, DROP, OFF = "frames", "shake", "summary", "handoff", "drop", "off"
DEFAULT_TYPED_BUDGET = 0.3

_CLEARING = ("keep_results", "keep_result_tokens", "cut_results", "store_bytes")


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """Sizes are counts of tokens, or floats up to 1 for shares of the budget. `docs/policies.md` has each field."""

    name: values.Text = "custom"
    description: values.Text = ""
    # Each is the fallback for the one before.
    strategies: Annotated[Sequence[Any], MinLen(1), "a list of strategies"] = (FRAMES, SHAKE)

    trigger: values.When = None
    # Above this budget, this trigger in place of `trigger`.
    large_trigger: values.LargeTrigger = None
    target: values.OptionalSize = None
    recoveries: values.Count = 3
    warn_at: Annotated[Sequence[values.Share], "a list of shares of the budget"] = ()

    tail: values.TailSize = None
    tail_range: values.Range = None
    typed_budget: values.Size = DEFAULT_TYPED_BUDGET
    head_messages: values.Count = 0
    recent_files: values.Count = 0

    # With any of these four, shaking follows the rule and leaves the messages in place.
    keep_results: values.OptionalCount = None
    keep_result_tokens: values.OptionalCount = None
    cut_results: values.TwoCounts = None
    store_bytes: values.OptionalCount = None
    # Clearing then starts by itself, whenever it would free this much.
    least_cleared_tokens: values.OptionalCount = None

    style: values.StyleName = "structured"
    focus: values.Text = ""
    summary_tokens: values.SummaryTokens = 4096
    list_files: values.Flag = False
    notes_first: values.Flag = False
    combine: values.CombineName = "merge"
    chunk: values.OptionalSize = None
    levels: values.Levels = 3
    prepare_at: values.PrepareAt = None
    choose: values.Choose = None

    def __post_init__(self) -> None:
        if isinstance(self.strategies, str):
            object.__setattr__(self, "strategies", [name.strip() for name in self.strategies.split(",")])
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), list):
                object.__setattr__(self, field.name, value := tuple(value))
            if repr(value) not in _SOUND_VALUES[field.name]:
                values.check_value(field.name, field.type, value)
        self._check_strategies()

    @classmethod
    def load(cls, policy: "str | os.PathLike[str] | Policy" = "default", /, **changes: Any) -> "Policy":
        """A preset by name, strategies joined by commas, or a file ending in .json; with `changes` to its fields."""
        check_fields(changes, Policy)
        return replace(_policy_for(policy), **changes) if changes else _policy_for(policy)

    def to_json(self) -> str:
        """What `load` reads from a file."""
        return json.dumps(policy_value(self), indent=2) + "\n"

    @property
    def needs_model(self) -> bool:
        return SUMMARY in self.strategies

    @property
    def clears_in_place(self) -> bool:
        return SHAKE in self.strategies and any(getattr(self, name) is not None for name in _CLEARING)

    def trigger_for(self, budget: int) -> Trigger | Amount | None:
        return self.large_trigger[1] if self.large_trigger and budget > self.large_trigger[0] else self.trigger

    def _check_strategies(self) -> None:
        names = self.strategies
        self._require(all(name in STRATEGIES for name in names), f"among {', '.join(STRATEGIES)}")
        self._require(len(set(names)) == len(names) and OFF not in names[:-1], "distinct, with off last")
        if self.choose and not {SUMMARY, HANDOFF} <= set(names):
            raise InputError("a policy that chooses between summary and handoff needs both among its strategies")
        if self.least_cleared_tokens is not None and not self.clears_in_place:
            raise InputError(f"least_cleared_tokens needs the strategy shake and one of {', '.join(_CLEARING)}")

    def _require(self, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"the policy's strategies must be {what}, not {self.strategies!r}")


def default_policy(has_summarizer: bool) -> Policy:
    """Return the policy of a compactor that names none. A summariser writes what stands for the blocks that go."""
    if not has_summarizer:
        return PRESETS["default"]
    description = "Frames, and a rolling summary of what they cannot hold"
    return replace(PRESETS["default"], description=description, strategies=(FRAMES, SUMMARY, SHAKE))


def policy_value(policy: Policy) -> Json:
    named = {"name": policy.name, "strategies": list(policy.strategies)}
    return {"snapframes_policy": FORMAT_VERSION, **named, **changed(policy)}


def _policy_for(policy: str | os.PathLike[str] | Policy) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, os.PathLike) or (isinstance(policy, str) and policy.lower().endswith(".json")):
        stored = read_fields(policy)
        try:
            base = _named(str(stored.pop("extends"))) if "extends" in stored else Policy()
            check_fields(stored, Policy)
            return replace(base, **with_triggers(stored))
        except InputError as error:
            raise InputError(f"{policy}: {error}") from error
    if not isinstance(policy, str):
        raise InputError(f"policy must be a name, a file ending in .json or a Policy, not {policy!r}")
    return _named(policy)


def _named(name: str) -> Policy:
    key = name.strip().lower()
    if key in PRESETS:
        return PRESETS[key]
    if key in STRATEGIES or "," in key:
        return Policy(name=key, strategies=key)
    raise InputError(
        f"there is no policy {name!r}{suggestion(key, [*PRESETS, *STRATEGIES])}; `snapframes policies` lists them"
    )


def _sound_values() -> dict[str, set[str]]:
    """Return the defaults and the presets' values by field, as text, since 1, 1.0 and True are all equal."""
    presets = PRESET_FIELDS.values()
    return {
        field.name: {repr(preset.get(field.name, field.default)) for preset in (*presets, {})}
        for field in fields(Policy)
    }


# These need no check when a program runs. A test checks them.
_SOUND_VALUES = _sound_values()
PRESETS = {name: Policy(**preset) for name, preset in PRESET_FIELDS.items()}
