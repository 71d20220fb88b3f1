"""Every error that snapframes raises, split by what the caller can do about it."""


class SnapframesError(Exception):
    """Base of every error that snapframes raises."""


class InputError(SnapframesError, ValueError):
    """A history, file, model or setting cannot be used as given."""


class CannotFitError(SnapframesError):
    """What may not shrink is above a limit. `parts` names it, in `unit`s."""

    def __init__(self, parts: dict[str, int], limit: int, unit: str = "tokens") -> None:
        super().__init__(parts, limit, unit)
        self.parts = {name: size for name, size in parts.items() if size}
        self.needed = sum(parts.values())
        self.limit = limit
        self.unit = unit

    def __str__(self) -> str:
        listed = ", ".join(f"{name} {size:,}" for name, size in self.parts.items())
        ceiling = "budget" if self.unit == "tokens" else "route's limit"
        return (
            f"cannot fit: an estimated {self.needed:,} {self.unit} cannot shrink ({listed}) "
            f"and the {ceiling} is {self.limit:,}; raise it or shorten those parts"
        )


class ArchiveError(SnapframesError):
    """The archive cannot be read or written. The caller's history is as it was."""


class NoTranscriptError(InputError):
    """A file is sound but holds no conversation, like the indexes and settings that agents keep beside their logs."""
