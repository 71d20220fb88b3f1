"""Images, documents, video and audio in Bedrock's Converse.

boto3 takes a file as bytes, and would encode base64 text a second time. So files are written as bytes, and read in
either form, since a request that was saved as JSON holds base64.
"""

import base64
import re
import zlib
from itertools import count

from snapframes.transcript.message import Json, Media
from snapframes.wire.attachments import base64_text, unsent_note, verified

_OFFICE = "application/vnd.openxmlformats-officedocument"
_DOCUMENT_TYPES = {
    "pdf": "application/pdf",
    "csv": "text/csv",
    "html": "text/html",
    "md": "text/markdown",
    "txt": "text/plain",
    "doc": "application/msword",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xls": "application/vnd.ms-excel",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
}
_DOCUMENT_FORMATS = {mime: format for format, mime in _DOCUMENT_TYPES.items()}
_IMAGE_FORMATS = ("png", "jpeg", "gif", "webp")
_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")
_MOST_DOCUMENTS = 5
_NO_ROOM = f"[snapframes] A document is left out here, since a message may hold only {_MOST_DOCUMENTS}."
_ATTACHED = "[snapframes] A document is attached."


def mime_of(kind: str, file: Json) -> str:
    if kind == "document":
        return _DOCUMENT_TYPES.get(file.get("format") or "txt", "application/octet-stream")
    return f"{kind}/{file['format']}"


def read_file(kind: str, file: Json) -> Media:
    data = file["source"].get("bytes", "")
    if isinstance(data, str) and (len(data) % 4 or not _BASE64.fullmatch(data)):
        # boto3 also takes a text file's contents as a string.
        data = data.encode("utf-8", "backslashreplace")
    address = (file["source"].get("s3Location") or {}).get("uri") or ""
    return Media(mime_of(kind, file), base64_text(data), str(address))


def file_block(media: Media, *, came_in_converse: bool) -> Json:
    """Few models take video or audio, so those are sent only to one that was given them before."""
    media = verified(media)
    kind, _, format = media.mime.partition("/")
    source = {"bytes": base64.b64decode(media.data)}
    if media.data and media.mime in _DOCUMENT_FORMATS:
        name = f"document {zlib.crc32(source['bytes']):08x}"
        return {"document": {"format": _DOCUMENT_FORMATS[media.mime], "name": name, "source": source}}
    is_taken = format in _IMAGE_FORMATS if kind == "image" else kind in ("video", "audio") and came_in_converse
    return {kind: {"format": format, "source": source}} if media.data and is_taken else {"text": unsent_note(media)}


def with_valid_documents(content: list[Json], names: set[str]) -> list[Json]:
    """Return a message's blocks with no more documents than it may hold, and with the text that they need.

    No two documents in a request may share a name. `names` has those that are taken, and gains these.
    """
    places = [index for index, block in enumerate(content) if "document" in block]
    valid = list(content)
    for index in places[:-_MOST_DOCUMENTS]:
        valid[index] = {"text": _NO_ROOM}
    for index in places[-_MOST_DOCUMENTS:]:
        valid[index] = _named_apart(valid[index], names)
    for index, block in enumerate(valid):
        if result := block.get("toolResult"):
            inner = [_named_apart(each, names) if "document" in each else each for each in result["content"]]
            valid[index] = {**block, "toolResult": {**result, "content": inner}}
    has_text = any("text" in block or "guardContent" in block for block in valid)
    return [*valid, {"text": _ATTACHED}] if places and not has_text else valid


def _named_apart(block: Json, names: set[str]) -> Json:
    given = name = block["document"].get("name", "document")
    if name in names:
        name = next(numbered for number in count(2) if (numbered := f"{given} ({number})") not in names)
    names.add(name)
    return {**block, "document": {**block["document"], "name": name}}
