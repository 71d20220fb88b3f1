"""Codex's rollout files: items of the Responses API, among events that repeat them for the screen."""

from collections.abc import Iterator
from dataclasses import replace

from snapframes.logs.document import Document
from snapframes.logs.reading import Reading
from snapframes.transcript.message import Json, Kind, Media, Part
from snapframes.transcript.parts import call_part, marked_part
from snapframes.wire.formats import CODECS

NAME = "codex"
_BOOKKEEPING = ("turn_context", "world_state", "token_usage_record", "inter_agent_communication_metadata")
# Git snapshots, and summaries that only OpenAI can decrypt.
_UNREADABLE_ITEMS = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction")
# Instructions and environment that may stand before a session's first words.
_LONGEST_OPENING = 10
# Editors put open files and selections before this line.
_REQUEST_HEADING = "## My request for Codex:\n"


def recognises(document: Document) -> bool:
    return any(
        ("payload" in record and record.get("type") in ("session_meta", "response_item", "event_msg", "turn_context"))
        or record == {"record_type": "state"}
        or _is_old_header(record)
        for record in document.head
    )


def read(document: Document, reading: Reading) -> None:
    events = [record.get("payload") for record in document.records if record.get("type") == "event_msg"]
    typed = {str(e.get("message")) for e in events if isinstance(e, dict) and e.get("type") == "user_message"}
    reading.each(document.records, lambda record: _read_record(record, reading, typed))


def _is_old_header(record: Json) -> bool:
    return {"id", "timestamp", "instructions"} <= record.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}


def _read_record(record: Json, reading: Reading, typed: set[str]) -> None:
    kind = record.get("type")
    if "payload" not in record and kind not in ("response_item", "session_meta", "compacted"):
        # The first versions wrote bare items after a header.
        if kind:
            _read_item(record, reading, typed)
        elif "record_type" not in record:
            reading.system = reading.system or record.get("instructions") or ""
        return
    payload = record["payload"]
    if kind == "response_item":
        _read_item(payload, reading, typed)
    elif kind == "session_meta":
        # A fork repeats its parent's header after its own.
        base = payload.get("base_instructions") or payload.get("instructions") or ""
        reading.system = reading.system or (base["text"] if isinstance(base, dict) else base)
        if payload.get("history_base"):
            reading.warn("this session continues another file, whose messages it does not hold")
    elif kind == "compacted":
        # The replacement repeats what was said, and is needed only where the file starts with it.
        opening = (part for message in reading.messages[:_LONGEST_OPENING] for part in message.parts)
        if len(reading.messages) <= _LONGEST_OPENING and all(p.kind in (Kind.SYSTEM, Kind.CONTEXT) for p in opening):
            for item in payload.get("replacement_history") or ():
                _read_item(item, reading, typed)
        reading.add_context(payload.get("message") or "")
    elif kind == "event_msg":
        if payload.get("type") == "thread_rolled_back":
            _roll_back(reading, int(payload["num_turns"]))
    elif kind not in _BOOKKEEPING:
        reading.skip_unknown(kind)


def _read_item(item: Json, reading: Reading, typed: set[str]) -> None:
    kind = str(item.get("type", "message"))
    if kind == "local_shell_call":
        reading.add("assistant", call_part("local_shell", item.get("call_id") or item["id"], item.get("action")))
    elif kind == "image_generation_call":
        prompt = marked_part(item.get("revised_prompt") or "", Kind.ASSISTANT)
        reading.add("assistant", replace(prompt, media=(Media("image/png", str(item.get("result") or "")),)))
    elif kind == "agent_message":
        reading.add_context("\n".join(block["text"] for block in item["content"] if "text" in block))
    elif kind in ("message", "reasoning") or kind.endswith(("_call", "_output")):
        message = CODECS["openai-responses"].read(item)
        reading.add(message.role, *(marked for part in message.parts for marked in _marked(part, typed)))
    elif kind not in _UNREADABLE_ITEMS:
        reading.skip_unknown(kind)


def _marked(part: Part, typed: set[str]) -> Iterator[Part]:
    if part.kind not in (Kind.USER, Kind.CONTEXT) or not part.text:
        yield part
    elif _REQUEST_HEADING in part.text:
        context, heading, request = part.text.partition(_REQUEST_HEADING)
        yield from (Part(Kind.CONTEXT, context + heading), Part(Kind.USER, request))
    elif part.text in typed:
        yield replace(part, kind=Kind.USER)
    elif typed and part.text.startswith("<") and part.text.rstrip().endswith(">"):
        yield replace(part, kind=Kind.CONTEXT)
    else:
        yield part


def _roll_back(reading: Reading, turns: int) -> None:
    before = len(reading.messages)
    while turns > 0 and reading.messages:
        turns -= any(part.kind is Kind.USER for part in reading.messages.pop().parts)
    reading.left_on_branches += before - len(reading.messages)
