"""Images and files on their way into a wire block, and inside blocks that are otherwise opaque."""

import base64
import re
from dataclasses import replace
from typing import Any

from snapframes.transcript.message import Json, Kind, Media, Part, standard_base64
from snapframes.transcript.parts import data_url_media, other_part

WEB_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# How each kind of file starts, in base64.
_OPENINGS = {"iVBORw0KGg": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
_BASE64 = re.compile(r"[A-Za-z0-9+/]+")


def base64_text(data: str | bytes) -> str:
    return base64.b64encode(data).decode() if isinstance(data, bytes) else str(data)


def data_url(media: Media) -> str:
    return media.url or f"data:{media.mime};base64,{standard_base64(media.data)}"


def is_web_image(media: Media) -> bool:
    return media.mime in WEB_IMAGE_TYPES if media.data else media.is_image and media.url.startswith("http")


def unsent_note(media: Media) -> str:
    address = f", {media.url[:200]}" if media.url else ""
    return f"[snapframes] An attachment ({media.mime}{address}) cannot be sent here."


def verified(media: Media) -> Media:
    """Logs mislabel images and blank out their data, and either is a 400. Damaged data is left out, for a note."""
    if not media.data:
        return media
    data = standard_base64("".join(media.data.split())).rstrip("=")
    actual = next((mime for opening, mime in _OPENINGS.items() if data.startswith(opening)), None)
    if not _BASE64.fullmatch(data) or len(data) % 4 == 1 or (media.mime in WEB_IMAGE_TYPES and not actual):
        return replace(media, data="")
    return replace(media, mime=actual if actual and media.is_image else media.mime, data=data + "=" * (-len(data) % 4))


def native_part(raw: Json, kind: Kind = Kind.OTHER, call_id: str = "") -> Part:
    """A block that only its provider understands. Files inside it are media: they are not billed as base64 text."""
    found: list[Media] = []
    part = other_part(_without_files(raw, found), kind, call_id)
    return replace(part, tool=str(raw.get("name") or part.tool), media=tuple(found), raw=raw)


def _without_files(value: Any, found: list[Media]) -> Any:
    if isinstance(value, list):
        return [_without_files(inner, found) for inner in value]
    if isinstance(value, str) and value.startswith("data:image/") and (media := data_url_media(value)).data:
        found.append(media)
        return f"[{media.mime}]"
    if not isinstance(value, dict):
        return value
    if value.get("type") == "base64" and value.get("data"):
        found.append(Media(str(value.get("media_type")), base64_text(value["data"])))
        return {**value, "data": "[file]"}
    if value.get("type") == "image_generation_call" and value.get("result"):
        found.append(Media(f"image/{value.get('output_format') or 'png'}", base64_text(value["result"])))
        return {**value, "result": "[file]"}
    return {key: _without_files(inner, found) for key, inner in value.items()}
