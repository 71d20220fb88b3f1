"""The models that snapframes knows, as rules over family and version.

Each rule gives a profile for the direct route. A version above the newest known one in its line gets the same rule
and a note.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from snapframes.profiles.billing import Billing, ClaudePatches, GeminiBudget, OpenAIPatches, OpenAITiles, QwenPatches
from snapframes.profiles.profile import Grade, Profile, Provider, TokenizerFamily
from snapframes.profiles.routes import limits_for

Version = tuple[int, int]

# What `snapframes models` lists. Other ids of the same families resolve too.
LISTED_MODELS = (
    *("claude-fable-5-2", "claude-fable-5-1", "claude-fable-5", "claude-mythos-5-2", "claude-mythos-5-1"),
    *("claude-opus-5-6", "claude-opus-5-5", "claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6"),
    *("claude-opus-4-5", "claude-sonnet-5-6", "claude-sonnet-5-5", "claude-sonnet-5", "claude-sonnet-4-6"),
    *("claude-sonnet-4-5", "claude-haiku-5-5", "claude-haiku-4-5"),
    *("gpt-6.3-astra", "gpt-6.2-astra", "gpt-6-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra", "gpt-6-luna"),
    *("gpt-5.6-sol", "gpt-5.5", "gpt-5.4", "gpt-5.4-mini", "gpt-5.2", "gpt-5", "gpt-4.1", "gpt-4o", "o3"),
    *("gemini-4-argon", "gemini-4-carbon", "gemini-4-neon", "gemini-4-hydrogen", "gemini-3.8-flash"),
    *("gemini-3.5-flash-lite", "gemini-3.1-pro-preview", "qwen3-vl", "qwen2.5-vl", "deepseek-chat"),
    *("deepseek-v4-pro", "glm-5.3", "glm-4.6v", "grok-4.7", "kimi-k3", "llama-4-maverick"),
    *("nova-2-lite", "pixtral-large"),
)

_NEWEST_CLAUDE = {"opus": (5, 6), "sonnet": (5, 6), "haiku": (5, 5), "fable": (5, 2), "mythos": (5, 2)}
_NEWEST_GPT, _NEWEST_GEMINI, _NEWEST_QWEN = (6, 3), (4, 0), (3, 8)

_BLIND_VARIANT = re.compile(r"-(audio|transcribe|realtime|tts|embedding|search)\b")
_DENSE_EVIDENCE = (
    "pxpipe's README reports Fable 5 reading a smaller font (5x8 px cells) with 98 of 98 on gist and 13 of 15 exact "
    "hashes. Mythos and later versions are assumed to read as well. Not measured by us through the API."
)

# The share of right answers less the confident misreads, in blind readings by one Claude model: `docs/benchmarks.md`
# has them under "By shape". For other models the same figures are assumed.
_DOWN_TO_DENSE = (Grade("classic", 0.995), Grade("clear", 0.99), Grade("dense", 0.977))
_BELOW_DENSE = (Grade("denser", 0.949), Grade("gist", 0.895))
_EVERY_SHAPE = (*_DOWN_TO_DENSE, *_BELOW_DENSE)
_LOWER_WITH_RECALL = (*_DOWN_TO_DENSE, *(replace(grade, needs_recall=True) for grade in _BELOW_DENSE))

_OLDER_OPENAI: dict[str, tuple[int, Billing | None]] = {
    r"gpt-4o-mini": (128_000, OpenAITiles(2833, 5667)),
    r"(chat)?gpt-4o|gpt-4-turbo": (128_000, OpenAITiles(85, 170)),
    r"gpt-4\.1-mini": (1_047_576, OpenAIPatches(1.62, max_patches=6144, low_side=2048)),
    r"gpt-4\.1-nano": (1_047_576, OpenAIPatches(2.46, max_patches=1536, low_side=2048, low_patches=1536)),
    r"gpt-4\.1": (1_047_576, OpenAITiles(85, 170)),
    r"gpt-5(\.1)?(-codex)?-mini": (272_000, OpenAIPatches(1.2, max_patches=1536, low_side=2048, low_patches=1536)),
    r"gpt-5-nano": (272_000, OpenAIPatches(1.5, max_patches=1536, low_side=2048, low_patches=1536)),
    r"gpt-5(\.[01])?(?![.\d])": (272_000, OpenAITiles(70, 140)),
    r"o4-mini": (200_000, OpenAIPatches(1.72, max_patches=1536, low_side=2048, low_patches=1536)),
    r"o3-mini": (200_000, None),
    r"o1-(mini|preview)|gpt-oss": (128_000, None),
    r"o[13]": (200_000, OpenAITiles(75, 150)),
    r"gpt-3\.5": (16_385, None),
    r"gpt-4-(1106-)?vision": (128_000, OpenAITiles(85, 170)),
    r"gpt-4-(1106|0125)": (128_000, None),
    r"gpt-4-32k": (32_768, None),
    r"gpt-4(-0314|-0613)?$": (8_192, None),
}


def catalogue_profile(model: str) -> Profile | None:
    """The profile for a bare, lower-case model id."""
    rules: tuple[Callable[[str], Profile | None], ...] = (_claude, _older_openai, _gpt, _gemini, _open_model, _alias)
    profile = next((profile for rule in rules if (profile := rule(model))), None)
    return replace(profile, billing=None) if profile and _BLIND_VARIANT.search(model) else profile


def _profile(
    model: str, provider: Provider, window: int, tokenizer: TokenizerFamily, billing: Billing | None, **facts: Any
) -> Profile:
    return Profile(model, provider, window, tokenizer, billing, limits_for(provider, "direct", window), **facts)


def _version(match: re.Match[str]) -> Version:
    return int(match["major"]), int(match["minor"] or 0)


def _if_newer(model: str, version: Version, newest: Version) -> tuple[str, ...]:
    if version <= newest:
        return ()
    return (f"{model} is newer than any model known here; it gets the profile of version {newest[0]}.{newest[1]}",)


def _claude(model: str) -> Profile | None:
    line_pattern, version_pattern = (
        "(?P<line>" + "|".join(_NEWEST_CLAUDE) + ")",
        r"(?P<major>\d+)([-.](?P<minor>\d\d?))?",
    )
    match = re.match(rf"claude-{line_pattern}-{version_pattern}\b", model) or re.match(
        rf"claude-{version_pattern}-{line_pattern}\b", model
    )
    if not match:
        return None
    line, version = match["line"], _version(match)
    large = line in ("fable", "mythos")
    profile = _profile(
        model.replace(".", "-"),
        "anthropic",
        1_000_000 if version >= (4, 6) else 200_000,
        "claude-4.7" if version >= (4, 7) else "claude",
        ClaudePatches(2576, 4784) if version >= (4, 7) else ClaudePatches(1568, 1568),
        first_tier_tokens=100_000 if line == "haiku" and version >= (5, 5) else None,
        binds_reasoning=version >= ((5, 1) if large else (5, 5)),
        cache_markers=True,
        shape="dense" if large else "classic",
        ladder=_EVERY_SHAPE if large else _LOWER_WITH_RECALL if version >= (4, 7) else (),
        shape_evidence=_DENSE_EVIDENCE if large else "",
        source="Anthropic's vision, prompt caching and preserved thinking pages, 2026-12",
        notes=_if_newer(model, version, _NEWEST_CLAUDE[line]),
    )
    return profile


def _older_openai(model: str) -> Profile | None:
    for pattern, (window, billing) in _OLDER_OPENAI.items():
        if re.match(rf"(?:{pattern})\b", model):
            return _profile(model, "openai", window, "gpt", billing, detail="high", source=_OPENAI_SOURCE)
    return None


_OPENAI_SOURCE = "OpenAI's images and vision guide and model pages, 2026-12"


def _gpt(model: str) -> Profile | None:
    match = re.match(r"gpt-(?P<major>\d+)(\.(?P<minor>\d+))?\b", model)
    if not match or (version := _version(match)) < (5, 2):
        return None
    billing = OpenAIPatches(1.2, max_patches=6144, low_side=2048)
    if version >= (5, 4):
        billing = OpenAIPatches(1.2, original_side=6000, original_patches=10_000, low_side=2048)
    if version >= (5, 5):
        billing = replace(billing, auto_is_original=True, low_side=512)
    if version >= (5, 6):
        billing = replace(billing, original_side=65_535, original_patches=30_000)
    if version >= (6, 0):
        billing = replace(billing, max_side=65_535)
    notes = _if_newer(model, version, _NEWEST_GPT)
    if version >= (6, 0) and model != "gpt-6-astra":
        notes += (f"OpenAI lists no image prices for {model}; those of gpt-6-astra are assumed",)
    long_window = version >= (5, 4) and not re.search("mini|nano", model)
    return _profile(
        model,
        "openai",
        922_000 if long_window else 272_000,
        "gpt",
        billing,
        # Our frames are unresized at `high`, which every route accepts; some refuse `original`.
        detail="high",
        first_tier_tokens=272_000 if long_window else None,
        cache_markers=version >= (5, 6),
        cache_seconds=1800 if version >= (5, 6) else 300,
        ladder=_LOWER_WITH_RECALL,
        source=_OPENAI_SOURCE,
        notes=notes,
    )


def _gemini(model: str) -> Profile | None:
    match = re.match(r"gemini-(?P<major>\d+)(\.(?P<minor>\d+))?\b", model)
    if not match or (version := _version(match)) < (2, 5):
        return None
    return _profile(
        model,
        "google",
        1_048_576,
        "gemini",
        GeminiBudget(),
        first_tier_tokens=200_000 if "-pro" in model else None,
        ladder=_LOWER_WITH_RECALL if version >= (3, 0) else (),
        source="Google's media resolution and image understanding pages, and published bills, 2026-12",
        notes=_if_newer(model, version, _NEWEST_GEMINI),
    )


def _alias(model: str) -> Profile | None:
    """A name with no version, such as `gemini-flash-latest`, stands for the newest of its line."""
    if claude := re.fullmatch(rf"(claude-)?(?P<line>{'|'.join(_NEWEST_CLAUDE)})(-preview)?", model):
        newest = "claude-{}-{}-{}".format(claude["line"], *_NEWEST_CLAUDE[claude["line"]])
    elif gemini := re.fullmatch(r"gemini-(?P<line>pro|flash|flash-lite)", model):
        newest = f"gemini-{_NEWEST_GEMINI[0]}-{gemini['line']}"
    else:
        return None
    profile = _claude(newest) or _gemini(newest)
    note = f"{model} names no version, so it gets the profile of the newest known here"
    return profile and replace(profile, model=model, like=newest, notes=(note,))


def _open_model(model: str) -> Profile | None:
    if re.match(r"deepseek-(chat|reasoner|v3|r1)\b", model):
        return _profile(model, "other", 128_000, "qwen", None, source="DeepSeek's model list, 2026-12")
    match = re.match(r"qwen-?(?P<major>\d+)(\.(?P<minor>\d+))?\b", model)
    if not match:
        return None
    version = _version(match)
    is_text_line = "coder" in model or ("-max" in model and version < (3, 8))
    sees = "-vl" in model or "-omni" in model or (version >= (3, 5) and not is_text_line)
    billing = QwenPatches() if version >= (3, 0) else QwenPatches(28, 3136, 12_845_056)
    hosts_differ = "hosts of open models set their own window and image limits; give a profile if yours are lower"
    return _profile(
        model,
        "other",
        131_072 if version >= (3, 0) else 32_768,
        "qwen",
        billing if sees else None,
        source="the models' preprocessor settings, 2026-12",
        notes=(hosts_differ, *_if_newer(model, version, _NEWEST_QWEN)),
    )
