"""From what a user names to a policy, and policies as JSON files."""

import json
import os
from collections.abc import Iterable
from dataclasses import fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from snapframes.compaction.triggers import Trigger
from snapframes.errors import InputError
from snapframes.policies.policy import STRATEGIES, Policy
from snapframes.policies.presets import PRESETS
from snapframes.transcript.message import Json

FORMAT_VERSION = 1


def policy_for(policy: str | os.PathLike[str] | Policy) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, os.PathLike) or (isinstance(policy, str) and policy.lower().endswith(".json")):
        return _read(policy)
    if not isinstance(policy, str):
        raise InputError(f"policy must be a name, a file ending in .json or a Policy, not {policy!r}")
    return _named(policy)


def policy_json(policy: Policy) -> str:
    return json.dumps(policy_value(policy), indent=2) + "\n"


def policy_value(policy: Policy) -> Json:
    named = {"name": policy.name, "strategies": list(policy.strategies)}
    return {"snapframes_policy": FORMAT_VERSION, **named, **changed(policy)}


def changed(value: Any) -> Any:
    """As JSON data, without the fields that are at their defaults."""
    if isinstance(value, Policy | Trigger):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        # By their text, since 1 is a token and 1.0 is the whole budget.
        return {field.name: changed(inner) for field, inner in pairs if repr(inner) != repr(field.default)}
    return [changed(inner) for inner in value] if isinstance(value, tuple) else value


def check_fields(given: Iterable[str], of: type = Policy) -> None:
    known = [field.name for field in fields(of)]
    for name in given:
        if name not in known:
            raise InputError(f"a {of.__name__.lower()} has no field {name!r}{_suggestion(name, known)}")


def _named(name: str) -> Policy:
    key = name.strip().lower()
    if key in PRESETS:
        return PRESETS[key]
    if key in STRATEGIES or "," in key:
        return Policy(name=key, strategies=key)
    raise InputError(
        f"there is no policy {name!r}{_suggestion(key, [*PRESETS, *STRATEGIES])}; `snapframes policies` lists them"
    )


def _suggestion(name: str, known: list[str]) -> str:
    return "".join(f" (did you mean {near}?)" for near in get_close_matches(name, known, 1))


def _read(path: str | os.PathLike[str]) -> Policy:
    try:
        stored = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the policy {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"the policy {path} is not valid JSON: {error}") from error
    version = stored.pop("snapframes_policy", None) if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a policy; `snapframes policies NAME --save FILE` writes one to start from")
    if version > FORMAT_VERSION:
        raise InputError(f"the policy {path} has format {version}, newer than this snapframes reads; upgrade it")
    try:
        base = _named(str(stored.pop("extends"))) if "extends" in stored else Policy()
        check_fields(stored)
        for name in ("trigger", "large_trigger"):
            stored |= {name: _with_triggers(stored[name])} if name in stored else {}
        return replace(base, **{"name": Path(path).stem, "description": ""} | stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _with_triggers(value: Any) -> Any:
    if isinstance(value, dict):
        check_fields(value, Trigger)
        return Trigger(**value)
    return (
        [_with_triggers(inner) if isinstance(inner, dict) else inner for inner in value]
        if isinstance(value, list)
        else value
    )
