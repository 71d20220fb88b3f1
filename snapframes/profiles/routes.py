"""Limits by provider and route, from the providers' documentation as of 2026-12."""

from dataclasses import replace

from snapframes.errors import InputError
from snapframes.profiles.profile import Limits, Provider

ROUTES = ("direct", "bedrock", "vertex", "gateway")
_MB = 1_000_000

_CLAUDE = Limits(images=600, request_bytes=128 * _MB, image_bytes=10 * _MB, many_images_side_px=3000)
_OPENAI = Limits(images=1500, request_bytes=512 * _MB, image_bytes=512 * _MB, side_px=65_535, many_images=1500)
_GEMINI = Limits(images=3600, request_bytes=20 * _MB, image_bytes=20 * _MB, side_px=65_535, many_images=3600)
# Gateways publish no limits. These are the lowest that the large providers have documented.
_GATEWAY = Limits(images=100, request_bytes=20 * _MB, image_bytes=5 * _MB, many_images_side_px=2000)

_LIMITS: dict[tuple[Provider, str], Limits] = {
    ("anthropic", "direct"): _CLAUDE,
    ("anthropic", "bedrock"): replace(_CLAUDE, request_bytes=20 * _MB, image_bytes=5 * _MB),
    ("anthropic", "vertex"): replace(_CLAUDE, request_bytes=30 * _MB, image_bytes=5 * _MB),
    ("openai", "direct"): _OPENAI,
    # Azure takes 50 images, and other gateways pass requests on to it.
    ("openai", "gateway"): replace(_GATEWAY, images=50),
    ("google", "direct"): _GEMINI,
    ("google", "vertex"): replace(_GEMINI, images=3000, request_bytes=500 * _MB, image_bytes=7 * _MB),
}


def converse_limits(limits: Limits) -> Limits:
    """Return `limits` within those of Bedrock's Converse API, which holds for every model behind it.

    A message may have 20 images of 3.75 MB. All frames are in one message, and some models count the whole request.
    """
    return replace(
        limits,
        images=min(limits.images, 20),
        request_bytes=min(limits.request_bytes, 20 * _MB),
        image_bytes=min(limits.image_bytes, 5 * _MB),
        side_px=min(limits.side_px, 8000),
    )


def limits_for(provider: Provider, route: str, window_tokens: int) -> Limits:
    if route not in ROUTES:
        raise InputError(f"unknown route {route!r}; use one of {', '.join(ROUTES)}")
    if provider == "other":
        # Hosts of open models take between 5 and a few dozen images.
        return replace(_GATEWAY, images=32)
    limits = _LIMITS.get((provider, route), _GATEWAY)
    if provider == "anthropic" and window_tokens <= 200_000:
        return replace(limits, images=min(limits.images, 100))
    return limits
