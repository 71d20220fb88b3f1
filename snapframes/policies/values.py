"""The kinds of value that a policy's fields take. Each ends with the words by which an error asks for it."""

import math
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from annotated_types import Ge, Gt, Le, Lt, Predicate

from snapframes.errors import InputError
from snapframes.policies.triggers import Trigger

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_Count = Annotated[int, Ge(0)]
_Amount = _Count | Annotated[float, Ge(0), Lt(math.inf)]
_AN_AMOUNT = "a count of tokens or a share of the budget"

Style = Literal["structured", "prose", "first-person", "briefing", "calls"]
Combine = Literal["merge", "recursive", "chain", "trim"]

Text = Annotated[str, "text"]
Flag = Annotated[bool, "true or false"]
Count = Annotated[_Count, "a whole number of 0 or more"]
OptionalCount = Annotated[_Count | None, "a count"]
Levels = Annotated[int, Ge(1), "a whole number of 1 or more"]
SummaryTokens = Annotated[int, Ge(100), "a whole number of 100 or more"]
TwoCounts = Annotated[tuple[_Count, _Count] | None, "two counts"]
Range = Annotated[
    Annotated[tuple[_Count, _Count], Predicate(lambda pair: pair[0] <= pair[1])] | None, "two counts: least, then most"
]
Size = Annotated[_Amount, _AN_AMOUNT]
OptionalSize = Annotated[_Amount | None, _AN_AMOUNT]
TailSize = Annotated[_Amount | Literal["fill"] | None, f"{_AN_AMOUNT}, or 'fill'"]
PrepareAt = Annotated[_Amount | Literal["trigger"] | None, f"{_AN_AMOUNT}, or 'trigger'"]
When = Annotated[Trigger | _Amount | None, f"{_AN_AMOUNT}, or a trigger"]
LargeTrigger = Annotated[tuple[_Count, Trigger] | None, "a budget and a trigger"]
Share = Annotated[float, Gt(0), Le(1)]
StyleName = Annotated[Style, f"one of {', '.join(get_args(Style))}"]
CombineName = Annotated[Combine, f"one of {', '.join(get_args(Combine))}"]
Choose = Annotated[Literal["rule", "hybrid"] | None, "one of rule, hybrid"]


def check_value(name: str, kind: Any, value: object) -> None:
    """The library takes a moment to load, which a program that keeps to the presets never spends."""
    try:
        _validator(kind).validate_python(value, strict=True)
    except ValueError as error:
        raise InputError(f"the policy's {name} must be {get_args(kind)[-1]}, not {value!r}") from error


@cache
def _validator(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
