"""The handoff record. `docs/policies.md` describes its format."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal, Self

from snapframes.frames.draw import Frame
from snapframes.profiles.resolve import Model
from snapframes.summary.calls import ModelCall
from snapframes.transcript.message import Json

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Entry:
    """`detail` is a reason, an error or evidence. `block` is its source's number in the conversation handed off."""

    text: str
    detail: str = ""
    block: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Handoff:
    """What a fresh conversation needs to take over. Lists run from oldest to newest."""

    # Set once, and carried unchanged through every later handoff.
    original_goal: str = ""
    next_goal: str = ""
    # 1 for the first handoff of a piece of work.
    generation: int = 1
    user_words: tuple[Entry, ...] = ()
    constraints: tuple[Entry, ...] = ()
    state: str = ""
    plan: str = ""
    decisions: tuple[Entry, ...] = ()
    files_changed: tuple[Entry, ...] = ()
    files_read: tuple[Entry, ...] = ()
    symbols: tuple[Entry, ...] = ()
    # The last run of each test command; `detail` starts with "passed" or "failed".
    tests: tuple[Entry, ...] = ()
    proven: tuple[Entry, ...] = ()
    failed_commands: tuple[Entry, ...] = ()
    refuted: tuple[Entry, ...] = ()
    do_not_repeat: tuple[Entry, ...] = ()
    artefacts: tuple[Entry, ...] = ()
    tools: tuple[Entry, ...] = ()
    next_step: str = ""
    # By list, how many entries there was no room for.
    left_out: dict[str, int] = field(default_factory=dict)
    frames: tuple[Frame, ...] = field(default=(), repr=False)
    # The model that the frames were drawn for.
    frames_model: str = ""
    model_calls: tuple[ModelCall, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_json(self) -> str:
        """The whole record, frames included."""
        from snapframes.handoff.files import handoff_json

        return handoff_json(self)

    def to_markdown(self) -> str:
        """For a person or a model to read. It has no frames."""
        from snapframes.handoff.markdown import markdown

        return markdown(self)

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Writes Markdown if `path` ends in .md, else JSON, in one step. With no path, under the user's own folder."""
        from snapframes.handoff.files import save

        return save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        from snapframes.handoff.files import load

        loaded = load(path)
        return cls(**{field.name: getattr(loaded, field.name) for field in fields(loaded)})

    def first_message(self, model: Model | None = None, *, format: str | None = None) -> Json:
        """The user message that opens the next conversation, in `format` or that of `model`'s provider."""
        from snapframes.handoff.opening import first_message

        return first_message(self, model, format)

    def advice(self, windows_left: float | None = None) -> tuple[Literal["summary", "handoff"], str]:
        """Whether this work calls for a summary or a handoff, and why. `windows_left` is how many more it will fill."""
        from snapframes.handoff.choice import choose

        return choose(self, windows_left, summarised_before=self.generation > 1)


LISTS = tuple(field.name for field in fields(Handoff) if field.type == tuple[Entry, ...])
TEXTS = ("original_goal", "next_goal", "state", "plan", "next_step")
