"""Makes an exception from a user's function say which function it was."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

Hook = TypeVar("Hook", bound=Callable[..., Any] | None)


def named_hook(name: str, hook: Hook) -> Hook:
    """Return `hook`, with a note on whatever it raises. The exception stays its own, so its type can be caught."""
    return cast(Hook, partial(_call, name, hook)) if callable(hook) else hook


def _call(name: str, hook: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return hook(*arguments)
    except Exception as error:
        note = f"This was raised by the `{name}` hook that snapframes was given."
        if note not in getattr(error, "__notes__", ()):
            # `add_note` sets an attribute, which an exception that is a frozen dataclass refuses.
            vars(error).setdefault("__notes__", []).append(note)
        raise
