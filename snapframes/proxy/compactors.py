"""A compactor for each model that is asked for, all on one archive."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from snapframes.archive.archive import Archive
from snapframes.compaction.compactor import Compactor
from snapframes.errors import InputError
from snapframes.policies.triggers import PROXY_TRIGGER, Trigger
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import profile_for, wire_name
from snapframes.proxy.scratch import ScratchStore

_logger = logging.getLogger("snapframes")
# Each keeps the histories of its latest conversations in memory.
_MOST_COMPACTORS = 8
_ONLY_TO_FIT = Trigger(tokens=None)


@dataclass(frozen=True, slots=True)
class Choices:
    """The user's settings. `models` are profile files, or `NAME=KNOWN`."""

    budget: int | None = None
    shape: str | None = None
    route: str | None = None
    models: Sequence[str] = ()
    redact: Callable[[str], str] | None = None


class SharingCompactor(Compactor):
    """Its conversations may have been served by another: a second worker, or the proxy of yesterday's run."""

    def note_last_turn(self, conversation: str, time: float) -> None:
        """Whether the prompt cache has gone cold is reckoned from this time."""
        with self._conversations.open(conversation) as state:
            state.ledger.last_request_at = time


class Compactors:
    def __init__(self, archive: Archive, choices: Choices) -> None:
        self.archive, self.choices = archive, choices
        self._described = {wire_name(model): profile_for(model, choices.route) for model in choices.models}
        self._lock = threading.Lock()
        self._kept: OrderedDict[Profile, SharingCompactor] = OrderedDict()
        self.profile = lru_cache(maxsize=256)(self._profile)

    def for_turns(self, profile: Profile) -> SharingCompactor:
        with self._lock:
            compactor = self._kept[profile] = self._kept.get(profile) or self._new(profile, self.archive)
            self._kept.move_to_end(profile)
            if len(self._kept) > _MOST_COMPACTORS:
                self._kept.popitem(last=False)
        return compactor

    def scratch(self, profile: Profile, *, only_to_fit: bool) -> SharingCompactor:
        """Return a compactor that goes on from the archive's passes, and leaves the archive as it was."""
        return self._new(profile, Archive(ScratchStore(self.archive.store)), _ONLY_TO_FIT if only_to_fit else None)

    def _new(self, profile: Profile, archive: Archive, trigger: Trigger | None = None) -> SharingCompactor:
        choices = self.choices
        return SharingCompactor(
            profile,
            # One budget serves every model, the small ones too.
            choices.budget and min(choices.budget, profile.window_tokens),
            archive,
            shape=choices.shape if profile.billing else None,
            trigger=trigger or (None if choices.budget else PROXY_TRIGGER),
            redact=choices.redact,
        )

    def _profile(self, model: str) -> Profile | None:
        if model in self._described:
            return self._described[model]
        try:
            # A request names a model. It cannot have a file read, or say what a model is like.
            if not model.lower().endswith(".json") and "=" not in model:
                return profile_for(model, self.choices.route)
        except InputError:
            pass
        _logger.warning("requests for the unknown model %r go out as they came; --model NAME=KNOWN describes it", model)
        return None
