"""Claude Code's session files: a tree of records, one a line."""

from dataclasses import replace

from snapframes.logs.document import Document
from snapframes.transcript.message import Json, Kind, Message, Transcript
from snapframes.transcript.parts import text_part
from snapframes.wire.formats import CODECS

NAME = "claude-code"


def recognises(document: Document) -> bool:
    return any(isinstance(record, dict) and "parentUuid" in record for record in document.records[:200])


def read(document: Document) -> Transcript:
    messages: list[Message] = []
    replies: dict[str, int] = {}
    for record in _live_branch(document.records):
        if record["type"] == "attachment" and record["attachment"].get("type") == "queued_command":
            messages.append(Message("user", (text_part("user", record["attachment"]["prompt"]),)))
        elif record["type"] in ("user", "assistant"):
            message = CODECS["anthropic"].read(record["message"])
            if record.get("isMeta") or record.get("isCompactSummary"):
                message.parts = tuple(
                    replace(p, kind=Kind.CONTEXT) if p.kind is Kind.USER else p for p in message.parts
                )
            # One reply is logged a block at a time, with results of its earlier calls between.
            if (reply := record["message"].get("id")) in replies:
                messages[replies[reply]].parts += message.parts
                continue
            if reply:
                replies[reply] = len(messages)
            messages.append(message)
    return Transcript(messages)


def _live_branch(records: list[Json]) -> list[Json]:
    """The ancestors of the last message, and the forks that parallel calls make off that line."""
    linked = {record["uuid"]: record for record in records if "uuid" in record}
    said = [record for record in linked.values() if record["type"] in ("user", "assistant")]
    live: set[str] = set()
    record = said[-1] if said else None
    while record and record["uuid"] not in live:
        live.add(record["uuid"])
        record = linked.get(record.get("parentUuid") or record.get("logicalParentUuid"))
    replies = {r["message"].get("id") for r in said if r["uuid"] in live} - {None}
    calls: set[str] = set()
    for record in said:
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        if record["message"].get("id") in replies or any(block.get("tool_use_id") in calls for block in blocks):
            live.add(record["uuid"])
            calls.update(block["id"] for block in blocks if block.get("type") == "tool_use")
    return [record for record in linked.values() if record["uuid"] in live]
