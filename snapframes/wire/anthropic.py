"""Anthropic Messages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Life, Media, Message, Part, Role, Tool, standard_base64
from snapframes.transcript.parts import arguments_object, call_part, media_part, text_part
from snapframes.wire.attachments import WEB_IMAGE_TYPES, base64_text, native_part, unsent_note
from snapframes.wire.caching import CLAUDE_KEY, claude_cache_seconds, claude_marker
from snapframes.wire.codec import (
    Answer,
    Codec,
    Reasoning,
    block_type,
    content_list,
    field_of,
    present,
    result_part,
)
from snapframes.wire.item_types import ANTHROPIC_BLOCKS, classified
from snapframes.wire.reply import Outcome, Usage

_OWNERS = {"tool_use": "assistant", "tool_result": "user"}
# A request must cap its reply, and the SDK refuses much more than this without streaming.
_MAX_TOKENS = 8192
_LOADED_TOOL = re.compile(r'"(?:tool_)?name": "([^"]+)"')


class Anthropic(Codec):
    name = "anthropic"
    messages_key = "messages"
    call_id_keys = ("id", "tool_use_id")
    server_history_keys = ("thread",)
    server_input_keys = ("context_management", "mcp_servers")
    server_call_types = ("server_tool_use", "mcp_tool_use")
    cache_key = CLAUDE_KEY

    def read(self, raw: Json) -> Message:
        role = raw["role"]
        if role not in ("user", "assistant", "system"):
            raise ValueError(f"the role {role!r} is not one of Anthropic's")
        has_settings = role == "system" and bool(raw.get("output_config"))
        blocks = content_list(raw.get("content") if has_settings else raw["content"], "text")
        parts = [classified(_part(role, block), str(block.get("type")), ANTHROPIC_BLOCKS) for block in blocks]
        if has_settings:
            parts = [replace(part, life=Life.LASTING) for part in parts]
        elif raw.get("clear_at") == "next_user_message":
            parts = [replace(part, kind=Kind.SYSTEM, life=Life.FLEETING) for part in parts]
        return Message(role, tuple(parts), self.name, raw)

    def write(self, message: Message) -> list[Json]:
        return [{**self.kept_keys(message), "role": message.role, "content": self.blocks(message, _blocks)}]

    def read_system(self, body: Json) -> str:
        return "\n\n".join(block.get("text", "") for block in content_list(body.get("system"), "text"))

    def read_tools(self, body: Json) -> list[Tool]:
        tools = [tool for tool in body.get("tools") or () if "input_schema" in tool]
        return [Tool(tool["name"], tool.get("description") or "", tool["input_schema"]) for tool in tools]

    def write_tool(self, tool: Tool) -> Json:
        return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}

    def envelope(self, system: Any, tools: Any) -> Json:
        return present(system=system, tools=tools)

    def reply_schema(self, body: Json) -> Any:
        return (body.get("output_config") or {}).get("format") or body.get("output_format")

    def refuses_text(self, text: str) -> bool:
        return not text or text.isspace()

    def cache_marker(self, profile: Profile, earlier: Sequence[Json], later: Sequence[Json]) -> Json | None:
        return claude_marker(profile, earlier, later, "ephemeral")

    def cache_seconds(self, profile: Profile, body: Json, markers: Sequence[Json]) -> float:
        return claude_cache_seconds(profile, markers)

    def addressed(self, body: Json, model: str) -> Json:
        return super().addressed({**body, "max_tokens": body.get("max_tokens", _MAX_TOKENS)}, model)

    def preamble_length(self, messages: Sequence[Message]) -> int:
        """A summary by the server must come before all that it does not stand for, with its round."""
        summary = _last_summary(messages)
        if summary is None:
            return super().preamble_length(messages)
        length = summary + 1
        while length < len(messages) and any(part.is_result for part in messages[length].parts):
            length += 1
        return length

    def ignored_length(self, preamble: Sequence[Message]) -> int:
        return _last_summary(preamble) or 0

    def loaded_tools(self, messages: Sequence[Message]) -> frozenset[str]:
        loaders = (part for message in messages for part in message.parts if part.life is Life.LASTING)
        return frozenset(name for part in loaders for name in _LOADED_TOOL.findall(part.text))

    def reasoning_rule(self, body: Json, profile: Profile) -> Reasoning:
        return claude_reasoning_rule(body.get("thinking"), profile)

    def read_answer(self, response: Json) -> Answer:
        stop, billed, usage = response.get("stop_reason"), response.get("usage"), None
        if billed:
            cached = billed.get("cache_read_input_tokens") or 0, billed.get("cache_creation_input_tokens") or 0
            usage = Usage(billed["input_tokens"] + sum(cached), billed["output_tokens"], *cached)
        cut_off = stop in ("max_tokens", "model_context_window_exceeded", "pause_turn")
        outcome = Outcome.of(refused=stop == "refusal", cut_off=cut_off)
        return [{"role": "assistant", "content": response["content"]}], outcome, usage

    def billed_input(self, usage: Any) -> int | None:
        """Cached tokens are counted apart from the rest."""
        if not isinstance(uncached := field_of(usage, "input_tokens"), int):
            return None
        cached = (field_of(usage, name) or 0 for name in ("cache_creation_input_tokens", "cache_read_input_tokens"))
        return uncached + sum(cached)

    def ran_server_tools(self, response: Any, usage: Any) -> bool:
        counts = dict(field_of(usage, "server_tool_use") or ()).values()
        return (
            super().ran_server_tools(response, usage)
            or any(isinstance(count, int) and count for count in counts)
            or len(field_of(usage, "iterations") or ()) > 1
        )


def claude_reasoning_rule(thinking: Any, profile: Profile) -> Reasoning:
    """`thinking` is Claude's setting of that name, wherever the format has it."""
    if profile.binds_reasoning:
        return Reasoning.KEEP if server_drops_stale_thinking(thinking) else Reasoning.STRIP
    return Reasoning.KEEP if field_of(thinking, "type") == "adaptive" else Reasoning.CARRY


def server_drops_stale_thinking(thinking: Any) -> bool:
    binding = field_of(thinking, "block_binding")
    return bool(field_of(binding, "prefix_mismatch_behavior") == "drop_block")


def _last_summary(messages: Sequence[Message]) -> int | None:
    """Return the index of the last message with a compaction block. One without content failed, and does nothing."""
    for index in reversed(range(len(messages))):
        for part in messages[index].parts:
            if part.tool == "compaction" and part.kind is Kind.OTHER and part.raw.get("content"):
                return index
    return None


def _part(role: Role, block: Json) -> Part:
    kind = block_type(block)
    if kind == "text":
        return text_part(role, block["text"], block)
    if kind in ("image", "document") and isinstance(block.get("source"), dict):
        return _attachment(role, block)
    if kind in ("thinking", "redacted_thinking"):
        sealed = block.get("signature") or block.get("data") or ""
        return Part(Kind.REASONING, str(block.get("thinking") or ""), opaque_chars=len(sealed), raw=block)
    if kind in _OWNERS and role != _OWNERS[kind]:
        raise ValueError(f"a {kind} block belongs in a message with the role {_OWNERS[kind]!r}")
    if kind == "tool_use":
        return call_part(block["name"], block["id"], block.get("input"), raw=block)
    if kind == "tool_result":
        content = content_list(block.get("content"), "text")
        return result_part(
            (_part("user", inner) for inner in content),
            call_id=str(block["tool_use_id"]),
            is_error=bool(block.get("is_error")) or block.get("status") == "failed",
            running=block.get("status") == "running",
            life=Life.LASTING if any(inner.get("type") == "tool_reference" for inner in content) else Life.HISTORY,
            raw=block,
        )
    if kind.endswith("_tool_use"):
        return call_part(block.get("name", kind), block.get("id", ""), block.get("input"), native=True, raw=block)
    if kind.endswith("_tool_result"):
        return native_part(block, Kind.RESULT, str(block.get("tool_use_id", "")))
    return native_part(block)


def _attachment(role: Role, block: Json) -> Part:
    source = block["source"]
    if source.get("type") == "text":
        return Part(Kind.OTHER, str(source.get("data", "")), "document", native=True, raw=block)
    if source.get("type") == "content":
        return native_part(block)
    mime = str(source.get("media_type") or ("image/*" if block["type"] == "image" else "application/pdf"))
    url = str(source.get("url") or source.get("file_id") or "")
    return media_part(role, Media(mime, base64_text(source.get("data", "")), url), block)


def _blocks(part: Part) -> Iterator[Json]:
    if part.is_call:
        yield {"type": "tool_use", "id": part.call_id, "name": part.tool, "input": arguments_object(part.arguments)}
    elif part.is_result:
        block: Json = {"type": "tool_result", "tool_use_id": part.call_id, "content": part.text}
        if part.is_error and not (isinstance(part.raw, dict) and part.raw.get("status")):
            # An error result may hold only text, and some.
            notes = "".join(f"\n{unsent_note(media)}" for media in part.media)
            block |= {"is_error": True, "content": part.text + notes or "(no output)"}
        elif part.media:
            block["content"] = list(_blocks(Part(Kind.USER, part.text, media=part.media)))
        yield block
    else:
        if part.text.strip():
            yield {"type": "text", "text": part.text}
        yield from map(_media_block, part.media)


def _media_block(media: Media) -> Json:
    kind = "image" if media.is_image else "document"
    if media.url.startswith("http") and (media.is_image or media.mime == "application/pdf"):
        return {"type": kind, "source": {"type": "url", "url": media.url}}
    if media.data and media.mime in (*WEB_IMAGE_TYPES, "application/pdf"):
        return {
            "type": kind,
            "source": {"type": "base64", "media_type": media.mime, "data": standard_base64(media.data)},
        }
    return {"type": "text", "text": unsent_note(media)}
