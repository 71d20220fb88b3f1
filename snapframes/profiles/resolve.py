"""From whatever names a model to its profile."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from snapframes.errors import InputError
from snapframes.profiles.catalogue import catalogue_profile
from snapframes.profiles.profile import Profile
from snapframes.profiles.routes import limits_for

Model = str | os.PathLike[str] | Profile

_DIRECT_PREFIX = re.compile(r"anthropic|openai([-_](chat|responses))?|google([-_](gla|genai))?|gemini|models|ft")


def profile_for(model: Model, route: str | None = None) -> Profile:
    """The profile for a model id, a profile file (a path ending in `.json`), or a profile.

    Ids resolve through gateway prefixes, dates and letter case. The route is read from the id unless it is given.
    """
    if isinstance(model, os.PathLike) or (isinstance(model, str) and model.lower().endswith(".json")):
        from snapframes.profiles.files import load_profile

        model = load_profile(model)
    if isinstance(model, Profile):
        return model if route in (None, model.route) else _on_route(model, str(route))
    if not isinstance(model, str):
        raise InputError(f"model must be a model id, a Profile or the path of a profile, not {type(model).__name__}")
    for bare, implied_route in _readings(model.strip().lower()):
        if profile := catalogue_profile(bare):
            return _on_route(profile, route or implied_route)
    raise InputError(
        f"unknown model {model!r}: `snapframes models` lists the known ones; for another, write a profile with "
        "`snapframes models KNOWN --save my.json`, edit it, and give my.json as the model"
    )


def _readings(model: str) -> Iterator[tuple[str, str]]:
    """Each piece that may be the bare id, with the route that its decoration implies.

    A colon ends a prefix (`openai:gpt-5.5`) or starts a tag (`qwen3-vl:8b`), so only the catalogue can tell which.
    """
    *folders, last = model.removesuffix("[1m]").split("/")
    pieces = last.split(":")
    for index, piece in enumerate(pieces):
        prefixes = [prefix for folder in folders for prefix in folder.split(":")] + pieces[:index]
        bare, bedrock_vendor = re.subn(r"^([a-z-]+\.)?(anthropic|openai|qwen)\.", "", piece)
        bare, _, vertex_date = bare.partition("@")
        route = "direct"
        if bedrock_vendor or re.search(r"-v\d+:\d+$", last) or "bedrock" in "".join(prefixes):
            route = "bedrock"
        elif vertex_date or "publishers" in prefixes or "vertex" in "".join(prefixes):
            route = "vertex"
        elif not all(map(_DIRECT_PREFIX.fullmatch, prefixes)):
            route = "gateway"
        # Elsewhere `-v3` is part of the name.
        bare = re.sub(r"-v\d+$", "", bare) if route in ("bedrock", "vertex") else bare
        yield re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", bare), route


def _on_route(profile: Profile, route: str) -> Profile:
    profile = replace(profile, route=route, limits=limits_for(profile.provider, route, profile.window_tokens))
    if profile.provider == "openai" and route != "direct":
        # Other hosts may refuse the breakpoint field.
        return replace(profile, cache_markers=False)
    if route == "vertex" and profile.model.startswith("gemini-2"):
        note = "Vertex crops images for Gemini 2.x in a way that is not documented, so it gets no frames"
        return replace(profile, billing=None, notes=(*profile.notes, note))
    return profile
