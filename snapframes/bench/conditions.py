"""A condition: one way of showing a history to a reader, as it is written on the command line."""

import re
from dataclasses import dataclass

from snapframes.errors import InputError
from snapframes.frames.shapes import SHAPE_NAMES

FRAMES = "frames"
_SYNTAX = (
    "text, none, SHAPE, SHAPE+strings, SHAPE+recall, SHAPE+strings+recall, "
    "or shake, truncate, policy:NAME or summary:FILE with @SHAPE or @TOKENS"
)
_BUDGETED = re.compile(r"(shake|truncate|(?:policy|summary)(?=:))(?:(?<=y):(.+?))?(?:@([\w,]+))?", re.ASCII)
_TOKENS = re.compile(r"([1-9][0-9,_]{0,11})(k?)")


@dataclass(frozen=True, slots=True)
class Condition:
    """`method` is text, none, frames, shake, truncate, policy or summary.

    `argument` is a policy's name or a summary's file. The budget is `tokens`, or else what `shape` takes in frames.
    """

    method: str
    shape: str = ""
    strings: bool = False
    recall: bool = False
    argument: str = ""
    tokens: int = 0

    @property
    def name(self) -> str:
        """What readings are pooled by. A summary's file is left out, since each suite has its own."""
        if self.method == FRAMES:
            return self.shape + "+strings" * self.strings + "+recall" * self.recall
        method = f"policy:{self.argument}" if self.method == "policy" else self.method
        return f"{method}@{self.tokens or self.shape}" if self.tokens or self.shape else method


def parse_condition(text: str, default_shape: str) -> Condition:
    if text in ("text", "none"):
        return Condition(text)
    shape, *extras = text.split("+")
    if shape in SHAPE_NAMES and {"strings", "recall"}.issuperset(extras):
        return Condition(FRAMES, shape, "strings" in extras, "recall" in extras)
    if written := _BUDGETED.fullmatch(text):
        method, argument, budget = written[1], written[2] or "", written[3] or default_shape
        if budget in SHAPE_NAMES:
            return Condition(method, budget, argument=argument)
        if tokens := _TOKENS.fullmatch(budget):
            return Condition(
                method, argument=argument, tokens=int(re.sub("[,_]", "", tokens[1]) + "000" * len(tokens[2]))
            )
    raise InputError(f"unknown condition {text!r}; use {_SYNTAX}. The shapes are {', '.join(SHAPE_NAMES)}")
