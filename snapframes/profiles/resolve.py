"""From whatever names a model to its profile."""

import os
import re
from dataclasses import replace

from snapframes.errors import InputError
from snapframes.profiles.catalogue import catalogue_profile
from snapframes.profiles.profile import Profile
from snapframes.profiles.routes import limits_for

Model = str | os.PathLike[str] | Profile

_DIRECT_PREFIXES = {
    "anthropic",
    "openai",
    "google",
    "gemini",
    "google-gla",
    "google_genai",
    "models",
    "openai-responses",
}


def profile_for(model: Model, route: str | None = None) -> Profile:
    """The profile for a model id, a profile file (a path ending in `.json`), or a profile.

    Ids resolve through gateway prefixes, dates and letter case. The route is read from the id unless it is given.
    """
    if isinstance(model, os.PathLike) or (isinstance(model, str) and model.endswith(".json")):
        from snapframes.profiles.files import load_profile

        model = load_profile(model)
    if isinstance(model, Profile):
        return model if route in (None, model.route) else _on_route(model, str(route))
    if not isinstance(model, str):
        raise InputError(f"model must be a model id, a Profile or the path of a profile, not {type(model).__name__}")
    bare, implied_route = _split(model.strip().lower())
    profile = catalogue_profile(bare)
    if profile is None:
        raise InputError(
            f"unknown model {model!r}: `snapframes models` lists the known ones; for another, write a profile with "
            "`snapframes models KNOWN --save my.json`, edit it, and give my.json as the model"
        )
    return _on_route(profile, route or implied_route)


def _split(model: str) -> tuple[str, str]:
    """The bare id, and the route that its decoration implies."""
    route = "direct"
    model, bedrock_version = re.subn(r"(-v\d+)?:\d+$", "", model)
    model = re.sub(r":(free|beta|thinking|latest|\d+(\.\d+)?b\S*)$|\[1m\]$", "", model)
    *prefixes, bare = re.split(r"[/:]", model)
    bare, bedrock_vendor = re.subn(r"^([a-z-]+\.)?(anthropic|openai|qwen)\.", "", bare)
    bare, _, vertex_date = bare.partition("@")
    if bedrock_version or bedrock_vendor or "bedrock" in "".join(prefixes):
        route = "bedrock"
    elif vertex_date or "publishers" in prefixes or "vertex" in "".join(prefixes):
        route = "vertex"
    elif not _DIRECT_PREFIXES.issuperset(prefixes):
        route = "gateway"
    return re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest|v\d+)$", "", bare), route


def _on_route(profile: Profile, route: str) -> Profile:
    profile = replace(profile, route=route, limits=limits_for(profile.provider, route, profile.window_tokens))
    if profile.provider == "openai" and route != "direct":
        # Other hosts may refuse the breakpoint field.
        return replace(profile, cache_markers=False)
    if route == "vertex" and profile.model.startswith("gemini-2"):
        note = "Vertex crops images for Gemini 2.x in a way that is not documented, so it gets no frames"
        return replace(profile, billing=None, notes=(*profile.notes, note))
    return profile
