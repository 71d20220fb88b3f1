"""An exception from a user's function reaches the user as it was, with a note that names the function."""

import dataclasses

import pytest

import snapframes
from snapframes import Compactor
from snapframes.integrations.exchange import Binding
from tests.histories import Talk

BODY = Talk().user("Go").rounds(12).body()
MODEL = "claude-opus-5"


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    code: int = 7


def in_a_compactor(name):
    return lambda hook: Compactor(MODEL, 8000, **{name: hook}).compact(BODY)


def pinned_before_a_pass(hook):
    return Compactor(MODEL, 8000, before_pass=lambda pending: pending.pin(hook)).compact(BODY)


USES = [
    *((name, in_a_compactor(name)) for name in ("typed", "redact", "counter", "pin", "before_pass", "after_pass")),
    ("request_counter", lambda hook: Compactor(MODEL, 12_000, trigger=1.0, request_counter=hook).compact(BODY)),
    ("pin", lambda hook: Compactor(MODEL, 8000).compact(BODY, pin=hook)),
    ("pin", pinned_before_a_pass),
    ("counter", lambda hook: snapframes.count_tokens("Hello", MODEL, counter=hook)),
    ("redact", lambda hook: snapframes.hand_off(BODY, redact=hook)),
    ("typed", lambda hook: snapframes.hand_off(BODY, typed=hook)),
    ("redact", lambda hook: Compactor(MODEL, redact=hook).hand_off(BODY)),
    ("conversation", lambda hook: Binding(Compactor(MODEL), hook).conversation()),
]


# The first two are among those that snapframes itself catches, where it reads a message or the archive.
@pytest.mark.parametrize("kind", [KeyError, ValueError, OSError])
@pytest.mark.parametrize(("name", "use"), USES)
def test_the_exception_is_the_users_own_and_names_the_hook(name, use, kind):
    error = kind("mine")

    def hook(*_):
        raise error

    with pytest.raises(kind) as caught:
        use(hook)
    assert caught.value is error and error.args == ("mine",)
    assert error.__notes__ == [f"This was raised by the `{name}` hook that snapframes was given."]


def test_an_exception_that_takes_no_attributes_is_named_too():
    def counter(text):
        raise FrozenError

    with pytest.raises(FrozenError, match="`counter` hook"):
        snapframes.count_tokens("Hello", MODEL, counter=counter)


def test_a_summariser_that_raises_is_named_with_its_exception():
    def condense(prompt):
        raise KeyError("mine")

    report = Compactor(MODEL, 8000, policy="summary,shake", summarizer=condense).compact(BODY).report
    assert "the `summarizer` hook condense raised KeyError('mine')" in report.warnings[0]


@pytest.mark.parametrize("count", [None, "12000", [1, 2], float("nan"), -1])
@pytest.mark.parametrize("name", ["counter", "request_counter"])
def test_a_counter_that_gives_no_count_is_named(name, count):
    with pytest.raises(snapframes.InputError, match=f"^{name} must return a number"):
        Compactor(MODEL, 12_000, trigger=1.0, **{name: lambda _: count}).compact(BODY)
