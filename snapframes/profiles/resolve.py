"""From whatever names a model to its profile."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from snapframes.errors import InputError
from snapframes.profiles.catalogue import catalogue_profile
from snapframes.profiles.listings import FAMILIES, listed_profile
from snapframes.profiles.profile import Profile
from snapframes.profiles.routes import limits_for

Model = str | os.PathLike[str] | Profile

_DIRECT_PREFIX = re.compile(r"anthropic|openai([-_](chat|responses))?|google([-_](gla|genai))?|gemini|models|ft")
_BEDROCK_VENDOR = re.compile(
    r"^([a-z-]+\.)?((anthropic|openai|qwen|meta|amazon|mistral|google|moonshot|moonshotai|xai|zai)\.|(?=deepseek\.))"
)
# Some hosts join their own name to the model's, as in `databricks-claude-sonnet-4-6`.
_JOINED_FAMILY = re.compile(rf"(?<=[-_.])(claude|gpt|gemini|{FAMILIES})")
# Hosts that allow no dot in a name write a version as 35, 5-2 or 3p5.
_RESPELLINGS = (
    (r"^deepseek\.", "deepseek-"),
    (r"^(gpt|gemini)(?=\d)", r"\1-"),
    (r"^gpt-([345])(\d)(?=-|$)", r"gpt-\1.\2"),
    (r"^(gpt-|gemini-|qwen-?)(\d)[-p_](\d)(?=-|$)", r"\1\2.\3"),
    (r"^(qwen[\d.]+)vl", r"\1-vl"),
)


class Reading(NamedTuple):
    """One way to take an id apart: the model's own name, the tag after its colon, and the route that is implied."""

    bare: str
    tag: str
    route: str


def profile_for(model: Model, route: str | None = None) -> Profile:
    """The profile for a model id, a profile file (a path ending in `.json`), or a profile.

    Ids resolve through gateway prefixes, dates and letter case. The route is read from the id unless it is given.
    `NAME=KNOWN` is a model that is called NAME and is like the model KNOWN.
    """
    if isinstance(model, os.PathLike) or (isinstance(model, str) and _is_file(model)):
        from snapframes.profiles.files import load_profile

        model = load_profile(model)
    if isinstance(model, Profile):
        return model if route in (None, model.route) else _on_route(model, str(route))
    if not isinstance(model, str):
        raise InputError(f"model must be a model id, a Profile or the path of a profile, not {type(model).__name__}")
    name, is_like, known = (part.strip() for part in model.rpartition("="))
    if is_like and not (name and known):
        raise InputError(f"{model!r} must be NAME=KNOWN, with the model's own name and that of a model that it is like")
    found = next(_matches(known.lower()), None)
    if found is None:
        example = f"{name or known or 'NAME'}=qwen3-vl"
        raise InputError(
            f"unknown model {known!r}: if it is like one that `snapframes models` lists, say which, as in "
            f"{example!r}; or write a profile with "
            "`snapframes models KNOWN --save my.json`, edit it, and give my.json as the model"
        )
    profile, implied_route = found
    if not is_like:
        return _on_route(profile, route or implied_route)
    if implied_route == "direct":
        implied_route = next(readings(name.lower())).route
    return replace(_on_route(profile, route or implied_route), model=name, like=profile.model)


def logged_profile(name: str) -> Profile:
    """Return the profile for a model that a log names. Unlike the user, a log cannot have a file opened."""
    if _is_file(name):
        raise InputError(f"unknown model {name!r}")
    return profile_for(name)


def wire_name(model: Model) -> str:
    """Return what a request calls the model: an id as it was given, prefixes and all."""
    if isinstance(model, str) and not _is_file(model):
        return model.rpartition("=")[0].strip() or model
    return profile_for(model).model


def full_id(profile: Profile) -> str:
    """Return an id that resolves to this model, even if it is known only as being like another."""
    return f"{profile.model}={profile.like}" if profile.like else profile.model


def is_catalogued(model: str) -> bool:
    """Return whether the id is plainly that of a model with a rule, so that it cannot be a nickname for another."""
    return any(catalogue_profile(reading.bare) for reading in readings(model.strip().lower()))


def readings(model: str) -> Iterator[Reading]:
    """Yield each piece of a lower-case id that may be the bare one.

    A colon ends a prefix (`openai:gpt-5.5`) or starts a tag (`qwen3-vl:8b`), so only the catalogue can tell which.
    """
    *folders, last = model.removesuffix("[1m]").split("/")
    pieces = last.split(":")
    for index, piece in enumerate(pieces):
        prefixes = [prefix for folder in folders for prefix in folder.split(":")] + pieces[:index]
        bare, bedrock_vendor = _BEDROCK_VENDOR.subn("", piece)
        bare, _, vertex_date = bare.partition("@")
        # Anthropic's own ids have no dot, so `anthropic/claude-opus-5.5` is a reseller's.
        is_resold = bool(prefixes) and bare.startswith("claude") and "." in bare
        route = "direct"
        if bedrock_vendor or re.search(r"-v\d+:\d+$", last) or "bedrock" in "".join(prefixes):
            route = "bedrock"
        elif vertex_date or "publishers" in prefixes or "vertex" in "".join(prefixes):
            route = "vertex"
        elif is_resold or not all(map(_DIRECT_PREFIX.fullmatch, prefixes)):
            route = "gateway"
        # Elsewhere `-v3` is part of the name.
        bare = re.sub(r"(?<!deepseek)-v\d+$", "", bare) if route in ("bedrock", "vertex") else bare
        bare = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", bare)
        yield Reading(_respelt(bare), "-".join(pieces[index + 1 :]), route)


def _is_file(model: str) -> bool:
    return model.lower().endswith(".json")


def _respelt(bare: str) -> str:
    for pattern, spelling in _RESPELLINGS:
        bare = re.sub(pattern, spelling, bare)
    return bare


def _matches(model: str) -> Iterator[tuple[Profile, str]]:
    """Yield the profiles that the id may mean, each with its route, the surest first."""
    plain = list(readings(model))
    joined = [
        Reading(_respelt(bare[family.start() :]), tag, "gateway" if route == "direct" else route)
        for bare, tag, route in plain
        if (family := _JOINED_FAMILY.search(bare))
    ]
    for candidates in (plain, joined):
        yield from ((profile, route) for bare, _, route in candidates if (profile := catalogue_profile(bare)))
        yield from ((profile, route) for bare, tag, route in candidates if (profile := listed_profile(bare, tag)))


def _on_route(profile: Profile, route: str) -> Profile:
    profile = replace(profile, route=route, limits=limits_for(profile.provider, route, profile.window_tokens))
    if profile.provider == "openai" and route != "direct":
        # Other hosts may refuse the breakpoint field.
        return replace(profile, cache_markers=False)
    if route == "vertex" and (profile.like or profile.model).startswith("gemini-2"):
        note = "Vertex crops images for Gemini 2.x in a way that is not documented, so it gets no frames"
        return replace(profile, billing=None, notes=(*profile.notes, note))
    return profile
