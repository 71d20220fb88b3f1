"""Profiles as JSON files."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from snapframes.errors import InputError
from snapframes.profiles.profile import Profile

FORMAT_VERSION = 1


def profile_json(profile: Profile) -> str:
    return json.dumps({"snapframes_profile": FORMAT_VERSION, **asdict(profile)}, indent=2) + "\n"


def load_profile(path: str | os.PathLike[str]) -> Profile:
    from pydantic import TypeAdapter, ValidationError

    try:
        stored = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the profile {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"the profile {path} is not valid JSON: {error}") from error
    version = stored.pop("snapframes_profile", None) if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a profile; `snapframes models MODEL --save FILE` writes one to start from")
    if version > FORMAT_VERSION:
        raise InputError(f"the profile {path} has format {version}, newer than this snapframes reads; upgrade it")
    try:
        profile = TypeAdapter(Profile).validate_python(stored)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the profile {path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    _check_fields(stored, asdict(profile), path)
    return profile


def _check_fields(stored: dict[str, object], loaded: dict[str, object], path: object) -> None:
    """A misspelt field would silently leave a default in force, and a size of zero would divide."""
    for name, value in stored.items():
        if name not in loaded:
            raise InputError(f"the profile {path} has an unknown field {name!r}")
        inner = loaded[name]
        if isinstance(value, dict) and isinstance(inner, dict):
            _check_fields(value, inner, path)
        elif isinstance(inner, int | float) and (inner < 0 or (inner == 0 and name in _POSITIVE)):
            raise InputError(f"the profile {path}: {name} cannot be {value}")


_POSITIVE = {
    "window_tokens",
    "request_bytes",
    "side_px",
    "max_side",
    "max_tokens",
    "max_patches",
    "patch",
    "max_pixels",
}
