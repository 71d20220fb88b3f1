"""When a pass starts."""

from dataclasses import dataclass, fields

from snapframes.errors import InputError
from snapframes.profiles.profile import Profile

# A count of tokens, or, as a float up to 1, a share of the budget.
Amount = int | float


@dataclass(frozen=True, slots=True, kw_only=True)
class Trigger:
    """A pass starts when any condition that is set holds, and always when the budget or a route's limit is broken.

    tokens:        the request is above this many tokens, or this share of the budget
    window_share:  it is above this share of the model's window
    tokens_left:   fewer tokens than this are left of the budget
    messages:      more messages than this are unsealed
    unsealed:      they come to more than this many tokens, or this share of the budget
    request_bytes: the body is above this size
    idle:          the prompt cache has gone cold, so a pass costs no hits: True for the model's lifetime, or seconds
    cost:          frames would save more over the turns left than rewriting the cache costs
    horizon:       the turns left that `cost` assumes; by default it expects as many as have passed
    read_cost:     output tokens that `cost` assumes for each token of frames, each turn
    """

    tokens: Amount | None = 0.96
    window_share: float | None = None
    tokens_left: int | None = None
    messages: int | None = None
    unsealed: Amount | None = None
    request_bytes: int | None = None
    idle: bool | float = False
    cost: bool = False
    horizon: int | None = None
    read_cost: float = 0.002

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and 0 <= value < float("inf")):
                raise InputError(f"the trigger's {name} must be a number that is not negative, not {value!r}")

    def threshold(self, budget: int, profile: Profile) -> int:
        thresholds = [budget]
        if self.tokens is not None:
            thresholds.append(tokens_of(self.tokens, budget, "trigger"))
        if self.window_share is not None:
            thresholds.append(int(self.window_share * profile.window_tokens))
        if self.tokens_left is not None:
            thresholds.append(budget - self.tokens_left)
        return max(1, min(thresholds))

    def cache_is_cold(self, idle_seconds: float, cache_seconds: float) -> bool:
        return idle_seconds > (cache_seconds if isinstance(self.idle, bool) else self.idle)


# The proxy stays inside the window, and also makes the passes that pay or that a cold cache makes free.
PROXY_TRIGGER = Trigger(idle=True, cost=True)


def tokens_of(amount: Amount, budget: int, name: str) -> int:
    if isinstance(amount, bool) or not isinstance(amount, int | float) or not 0 <= amount < float("inf"):
        raise InputError(f"{name} must be a count of tokens or a share of the budget, not {amount!r}")
    return int(amount * budget) if isinstance(amount, float) and amount <= 1 else int(amount)
