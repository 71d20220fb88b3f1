"""Arguments of the wrong kind are named in an InputError."""

from datetime import datetime
from functools import partial

import pytest

from snapframes import Compactor, InputError, hand_off
from tests.histories import Talk

MODEL, BODY = "claude-opus-5", Talk().user("Go").body()


async def waits(value):
    return value


class Waits:
    async def __call__(self, value):
        return value


@pytest.mark.parametrize("name", ["before_pass", "after_pass", "typed", "redact", "counter", "request_counter", "pin"])
@pytest.mark.parametrize("value", [1.5, waits, partial(waits), Waits()])
def test_a_hook_must_be_an_ordinary_function(name, value):
    with pytest.raises(InputError, match=name):
        Compactor(MODEL, **{name: value})


@pytest.mark.parametrize(
    ("call", "name", "value"),
    [
        ("compact", "turns_left", "3"),
        ("compact", "now", datetime(2026, 1, 1)),
        ("compact", "now", float("nan")),
        ("compact", "focus", 3),
        ("compact", "pin", None),
        ("plan", "pin", waits),
    ],
)
def test_a_calls_options_are_checked(call, name, value):
    with pytest.raises(InputError, match=name):
        getattr(Compactor(MODEL), call)(BODY, **{name: value})


@pytest.mark.parametrize(("name", "value"), [("after_pass", "x"), ("draw_tools", None), ("handoffs", True)])
def test_settings_are_checked(name, value):
    with pytest.raises(InputError, match=name):
        Compactor(MODEL, **{name: value})


@pytest.mark.parametrize("name", ["typed", "redact"])
def test_a_handoffs_hooks_are_checked(name):
    with pytest.raises(InputError, match=name):
        hand_off(BODY, **{name: "x"})
