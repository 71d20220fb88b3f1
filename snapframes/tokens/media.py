"""The size and price of images and files that are already in a history."""

import base64
import binascii
import io
import re
import struct
import warnings

from snapframes.profiles.billing import ClaudePatches, image_tokens
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Media, standard_base64

# For an image that we cannot open or that is given by address: as large as providers take without complaint.
_ASSUMED_SIZE = (2000, 2000)
_ASSUMED_PAGES = 10
# A PDF page is billed as its text and a picture of it.
_PAGE_TOKENS = {"anthropic": 3000, "google": 560}
_OTHER_PAGE_TOKENS = 1500
_PDF_PAGE = re.compile(rb"/Type\s{0,4}/Page\b")
_PDF_PAGE_BYTES = 50_000
# Roughly 32 tokens a second of compressed audio.
_STREAM_BYTES_PER_TOKEN = 250


def image_size(media: Media) -> tuple[int, int] | None:
    head = _decoded(media.data[:32])
    if head.startswith(b"\x89PNG") and len(head) == 24:
        width, height = struct.unpack(">II", head[16:])
        return (width, height) if width and height else None
    if not head:
        return None
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(_decoded(media.data))) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def media_tokens(media: Media, profile: Profile) -> int:
    if media.is_image:
        billing = profile.billing or ClaudePatches(1568, 1568)
        return image_tokens(billing, *(image_size(media) or _ASSUMED_SIZE), media.detail)
    size = len(media.data) * 3 // 4
    if media.mime.startswith("text/") and size:
        return size // 2
    if media.mime == "application/pdf" or not size:
        pages = _pdf_pages(_decoded(media.data)) or -(-size // _PDF_PAGE_BYTES) or _ASSUMED_PAGES
        return pages * _PAGE_TOKENS.get(profile.provider, _OTHER_PAGE_TOKENS)
    return size // _STREAM_BYTES_PER_TOKEN + 1


def pixel_tokens(image: Media, profile: Profile) -> int:
    """Return an image's price as a frame states it, without the few tokens that every image costs."""
    return media_tokens(image, profile) - (profile.billing.per_image_tokens if profile.billing else 0)


def _pdf_pages(data: bytes) -> int:
    from pypdf import PdfReader

    try:
        return len(PdfReader(io.BytesIO(data)).pages)
    except Exception:
        # On a damaged file pypdf raises built-in errors of every kind, besides its own. A provider may still
        # read it, so the page objects that can be seen are counted.
        return len(_PDF_PAGE.findall(data))


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(standard_base64(data) + "==")
    except (binascii.Error, ValueError):
        return b""
