"""Keep long agent histories in a small window: old turns become dense PNG frames that a vision model reads."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from snapframes.errors import ArchiveError, CannotFitError, InputError, SnapframesError

if TYPE_CHECKING:
    from snapframes.archive.archive import Archive
    from snapframes.compaction.compactor import Compactor
    from snapframes.compaction.report import Report, Result
    from snapframes.counting import count_tokens
    from snapframes.frames.draw import Frame
    from snapframes.handoff.handoff import Handoff
    from snapframes.handoff.making import hand_off
    from snapframes.integrations.clients import recall_tool, wrap
    from snapframes.policies.policy import Policy
    from snapframes.policies.triggers import Trigger
    from snapframes.profiles.profile import Profile
    from snapframes.profiles.resolve import profile_for
    from snapframes.rendering import render
    from snapframes.summary.summarizer import Summarizer

__version__ = "0.2.0"
__all__ = [
    "Archive",
    "ArchiveError",
    "CannotFitError",
    "Compactor",
    "Frame",
    "Handoff",
    "InputError",
    "Policy",
    "Profile",
    "Report",
    "Result",
    "SnapframesError",
    "Summarizer",
    "Trigger",
    "count_tokens",
    "hand_off",
    "profile_for",
    "recall_tool",
    "render",
    "wrap",
]

# Imported on first use, so that `import snapframes` and `--help` do not wait for numpy.
_HOMES = {
    "Archive": "archive.archive",
    "Compactor": "compaction.compactor",
    "Frame": "frames.draw",
    "Handoff": "handoff.handoff",
    "Policy": "policies.policy",
    "Profile": "profiles.profile",
    "Report": "compaction.report",
    "Result": "compaction.report",
    "Summarizer": "summary.summarizer",
    "Trigger": "policies.triggers",
    "count_tokens": "counting",
    "hand_off": "handoff.making",
    "profile_for": "profiles.resolve",
    "recall_tool": "integrations.clients",
    "render": "rendering",
    "wrap": "integrations.clients",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'snapframes' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"snapframes.{_HOMES[name]}"), name)
        return globals()[name]
