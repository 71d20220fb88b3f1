"""A handoff as its user sees it: the record, and what can be done with it."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, Self

from snapframes.handoff.choice import choose
from snapframes.handoff.files import handoff_json, load, save
from snapframes.handoff.markdown import markdown
from snapframes.handoff.opening import first_message
from snapframes.handoff.record import Contents
from snapframes.profiles.resolve import Model
from snapframes.transcript.message import Json


@dataclass(frozen=True, slots=True, kw_only=True)
class Handoff(Contents):
    """What a fresh conversation needs to take over. Lists run from oldest to newest."""

    def to_json(self) -> str:
        """The whole record, frames included."""
        return handoff_json(self)

    def to_markdown(self) -> str:
        """For a person or a model to read. It has no frames."""
        return markdown(self)

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write JSON, or Markdown with any frames beside it if `path` ends in .md. Each file is replaced in one step.

        With no path, it goes under the user's own folder.
        """
        return save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.of(load(path))

    @classmethod
    def of(cls, contents: Contents) -> Self:
        return cls(**{field.name: getattr(contents, field.name) for field in fields(contents)})

    def first_message(self, model: Model | None = None, *, format: str | None = None) -> Json:
        """The user message that opens the next conversation, in `format` or that of `model`'s provider."""
        return first_message(self, model, format)

    def advice(self, windows_left: float | None = None) -> tuple[Literal["summary", "handoff"], str]:
        """Whether this work calls for a summary or a handoff, and why. `windows_left` is how many more it will fill."""
        return choose(self, windows_left, summarised_before=self.generation > 1)
