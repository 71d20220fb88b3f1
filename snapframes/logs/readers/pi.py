"""Pi's and oh-my-pi's session files: a list of entries in version 1, and a tree since."""

from dataclasses import replace

from snapframes.logs.document import Document
from snapframes.logs.reading import Reading, untyped
from snapframes.transcript.message import Json, Kind, Media, Part, Role
from snapframes.transcript.parts import call_part, marked_part, media_part, other_part, text_part
from snapframes.wire.codec import content_list, result_part

NAME = "pi"
_BOOKKEEPING = ("session", "model_change", "thinking_level_change", "custom", "label", "session_info")


def recognises(document: Document) -> bool:
    return any(
        (entry.get("type") == "session" and "cwd" in entry)
        or (entry.get("type") == "message" and isinstance(entry.get("message"), dict) and "role" in entry["message"])
        for entry in document.head
    )


def read(document: Document, reading: Reading) -> None:
    entries = [entry for entry in document.records if entry.get("type") != "session"]
    live = _live_branch(entries)
    reading.left_on_branches = _count_messages(entries) - _count_messages(live)
    reading.each(live, lambda entry: _read_entry(entry, reading))


def _count_messages(entries: list[Json]) -> int:
    return sum(entry.get("type") == "message" for entry in entries)


def _live_branch(entries: list[Json]) -> list[Json]:
    """The last entry and its ancestors. Where a link is missing or leads nowhere, the entry before stands in."""
    places = {str(entry["id"]): place for place, entry in enumerate(entries) if "id" in entry}
    live, place = [], len(entries) - 1
    while place >= 0:
        live.append(entries[place])
        parent = entries[place].get("parentId", "")
        place = -1 if parent is None else min(places.get(str(parent), place), place - 1)
    return live[::-1]


def _read_entry(entry: Json, reading: Reading) -> None:
    kind = entry.get("type")
    if kind == "message":
        _read_message(entry["message"], reading)
    elif kind in ("compaction", "branch_summary"):
        reading.add_context(entry["summary"])
    elif kind == "custom_message":
        reading.add("user", *untyped(_parts("user", entry)))
    elif kind not in _BOOKKEEPING:
        reading.skip_unknown(kind)


def _read_message(message: Json, reading: Reading) -> None:
    role = message["role"]
    if role in ("user", "assistant", "system"):
        reading.add(role, *_parts(role, message))
    elif role == "toolResult":
        call = {"call_id": str(message["toolCallId"]), "tool": str(message.get("toolName") or "")}
        reading.add("user", result_part(_parts("user", message), is_error=bool(message.get("isError")), **call))
    elif role == "bashExecution":
        # The person ran it, and `!!` keeps it from the model.
        if not message.get("excludeFromContext"):
            output = marked_part(f"$ {message['command']}\n{message.get('output') or ''}", Kind.OBSERVATION)
            reading.add("user", replace(output, is_error=bool(message.get("exitCode"))))
    elif role in ("custom", "hookMessage", "developer"):
        reading.add("user", *untyped(_parts("user", message)))
    elif role in ("branchSummary", "compactionSummary"):
        reading.add_context(message["summary"])
    else:
        reading.skip_unknown(role)


def _parts(role: Role, message: Json) -> list[Part]:
    return [_part(role, block) for block in content_list(message["content"], "text")]


def _part(role: Role, block: Json) -> Part:
    kind = block.get("type")
    if kind == "text":
        return text_part(role, block["text"])
    if kind == "thinking":
        return marked_part(block.get("thinking") or "", Kind.REASONING)
    if kind == "image":
        return media_part(role, Media(str(block["mimeType"]), str(block["data"])))
    if kind == "toolCall":
        return call_part(block["name"], block["id"], block.get("arguments"))
    return other_part(block)
