"""A question with its key."""

from dataclasses import dataclass

NEVER_SAID = "never said"
UNKNOWN = "unknown"
SQUAD = "squad"
KINDS = (
    "identifier",
    "tool output",
    "constraint",
    "refuted attempt",
    "reason",
    "latest value",
    "speaker",
    "indentation",
    "two blocks",
    NEVER_SAID,
)


@dataclass(frozen=True, slots=True)
class Question:
    """`form` is what the answer looks like: hash, number, name, path or word. Only SQuAD has several `answers`."""

    id: str
    kind: str
    form: str
    text: str
    answers: tuple[str, ...]
    cue: str = ""

    @property
    def is_hash_or_number(self) -> bool:
        return self.form in ("hash", "number")
