"""Whether a pass that the window does not demand would lower the bill."""

from dataclasses import dataclass
from datetime import datetime

from snapframes.profiles.prices import prices_for
from snapframes.profiles.profile import Profile

# The saving must be this many times the price of the rewrite. Passes that barely pay would crowd out better ones.
_RETURN_ON_REWRITE = 2.0
_LONGEST_HORIZON = 60


@dataclass(frozen=True, slots=True)
class Outlook:
    """Tokens of the request without and with a pass, and of each the part that the cache already holds."""

    before: int
    cached_before: int
    after: int
    cached_after: int
    new_frame_tokens: int


def default_horizon(turns_so_far: int) -> int:
    """A run that has lasted n turns lasts, at the median, about n more."""
    return min(turns_so_far, _LONGEST_HORIZON)


def pays(outlook: Outlook, turns_left: int, read_cost: float, profile: Profile, when: datetime) -> bool:
    """`turns_left` counts the requests after this one."""
    old, new = prices_for(profile, outlook.before, when), prices_for(profile, outlook.after, when)
    if old is None or new is None:
        return False
    without = outlook.cached_before * old.cache_read + (outlook.before - outlook.cached_before) * old.cache_write
    reading = outlook.new_frame_tokens * read_cost * new.output
    with_pass = (
        outlook.cached_after * new.cache_read + (outlook.after - outlook.cached_after) * new.cache_write + reading
    )
    each_turn = outlook.before * old.cache_read - outlook.after * new.cache_read - reading
    rewrite = with_pass - without
    return each_turn * turns_left > (rewrite * _RETURN_ON_REWRITE if rewrite > 0 else rewrite)
