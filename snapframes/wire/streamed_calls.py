"""Puts together the tool calls of a reply that came as a stream of events."""

import json
from collections import defaultdict
from collections.abc import Callable

from snapframes.transcript.message import Json
from snapframes.wire.request import MALFORMED


def streamed_calls(events: list[Json], format: str) -> list[Json]:
    """Return objects that are calls or hold some. A stream that was cut off inside a call gives none."""
    try:
        return _CALLS[format](events)
    except MALFORMED:
        return []


def _anthropic_calls(events: list[Json]) -> list[Json]:
    blocks = {event["index"]: event["content_block"] for event in events if "content_block" in event}
    pieces = defaultdict(list)
    for event in events:
        if piece := event.get("delta", {}).get("partial_json"):
            pieces[event["index"]].append(piece)
    return [blocks[index] | {"input": json.loads("".join(written))} for index, written in pieces.items()]


def _chat_calls(events: list[Json]) -> list[Json]:
    calls: dict[int, Json] = {}
    for choice in (choice for event in events for choice in event.get("choices") or ()):
        for piece in (choice.get("delta") or {}).get("tool_calls") or ():
            blank = {"id": piece.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
            function = calls.setdefault(piece.get("index", len(calls)), blank)["function"]
            for key in function:
                function[key] += piece["function"].get(key) or ""
    return list(calls.values())


def _responses_calls(events: list[Json]) -> list[Json]:
    return [event["item"] for event in events if event.get("type") == "response.output_item.done"]


def _gemini_calls(events: list[Json]) -> list[Json]:
    return events


def _converse_calls(events: list[Json]) -> list[Json]:
    uses: dict[int, Json] = {}
    for event in events:
        block = event.get("contentBlockStart") or event.get("contentBlockDelta") or {}
        if piece := (block.get("start") or block.get("delta") or {}).get("toolUse"):
            use = uses.setdefault(block["contentBlockIndex"], piece | {"input": ""})
            use["input"] += piece.get("input", "")
    return [use | {"input": json.loads(use["input"] or "{}")} for use in uses.values()]


_CALLS: dict[str, Callable[[list[Json]], list[Json]]] = {
    "anthropic": _anthropic_calls,
    "openai-chat": _chat_calls,
    "openai-responses": _responses_calls,
    "gemini": _gemini_calls,
    "bedrock-converse": _converse_calls,
}
