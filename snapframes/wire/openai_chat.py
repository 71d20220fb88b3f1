"""OpenAI Chat Completions, and the servers that copy it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Media, Message, Part, Role, Tool
from snapframes.transcript.parts import (
    arguments_object,
    call_part,
    data_url_media,
    json_text,
    media_part,
    other_part,
    text_part,
)
from snapframes.wire.anthropic import server_drops_stale_thinking
from snapframes.wire.attachments import data_url, is_web_image, native_part, unsent_note
from snapframes.wire.caching import (
    CLAUDE_KEY,
    OPENAI_KEY,
    claude_cache_seconds,
    claude_marker,
    openai_cache_seconds,
    openai_marker,
)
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
from snapframes.wire.item_types import CHAT_BLOCKS, classified
from snapframes.wire.reply import FailedResponseError, Outcome, Usage

# Gateways return Claude's signed thinking under the last two.
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


class OpenAIChat(Codec):
    name = "openai-chat"
    messages_key = "messages"
    call_id_keys = ("id", "tool_call_id")
    ids_may_recur = True
    free_system_messages = True
    cache_key = OPENAI_KEY

    def read(self, raw: Json) -> Message:
        blocks = content_list(raw.get("content"), "text")
        if raw["role"] in ("tool", "function"):
            result = result_part(
                (_part("user", block) for block in blocks),
                call_id=str(raw["tool_call_id"]) if raw["role"] == "tool" else "",
                tool=str(raw.get("name") or ""),
                native=raw["role"] == "function",
                raw=raw,
            )
            return Message("user", (result,), self.name, raw)
        if raw["role"] not in ROLES:
            raise ValueError(f"the role {raw['role']!r} is not one of OpenAI's")
        role = ROLES[raw["role"]]
        parts = [classified(_part(role, block), block_type(block), CHAT_BLOCKS) for block in blocks]
        if reasoning := _reasoning(raw):
            parts.insert(0, reasoning)
        if isinstance(raw.get("refusal"), str):
            parts.append(text_part(role, raw["refusal"]))
        if legacy := raw.get("function_call"):
            parts.append(call_part(legacy["name"], "", legacy.get("arguments"), native=True))
        for call in raw.get("tool_calls") or ():
            details = call.get("function") or call["custom"]
            parts.append(
                call_part(details["name"], call["id"], details.get("arguments", details.get("input")), raw=call)
            )
        return Message(role, tuple(parts), self.name, raw)

    def write(self, message: Message) -> list[Json]:
        own = message.format == self.name
        results = [part for part in message.parts if part.kind is Kind.RESULT]
        written = [_tool_message(part, part.raw if own and part.raw else {}) for part in results]
        said = [part for part in message.parts if part.kind not in (Kind.RESULT, Kind.CALL)]
        # Some servers give reasoning as a block of the content, and want it back.
        said = [part for part in said if part.kind is not Kind.REASONING or (own and part.raw)]
        # Tool messages hold only text, so a result's images follow in a user message.
        said = [Part(Kind.USER, media=part.media) for part in results if part.media and not (own and part.raw)] + said
        content = self.blocks(message.with_parts(tuple(said)), _blocks)
        calls = self.blocks(message.with_parts(tuple(part for part in message.parts if part.is_call)), _calls)
        keys = {} if results else self._other_keys(message)
        if content or calls or keys.get("function_call"):
            joined = _text_if_plain(content, message.role)
            written.append(
                {**keys, "role": keys.get("role", message.role), "content": joined, **present(tool_calls=calls)}
            )
        return written

    def _other_keys(self, message: Message) -> Json:
        """The message's keys, less those that its parts are written to afresh or no longer hold."""
        keys = self.kept_keys(message)
        lost_reasoning = _reasoning(keys) and all(part.kind is not Kind.REASONING for part in message.parts)
        gone = ("tool_calls", "refusal", *(_REASONING_KEYS if lost_reasoning else ()))
        return {key: value for key, value in keys.items() if key not in gone}

    def read_system(self, body: Json) -> str:
        return ""

    def read_tools(self, body: Json) -> list[Tool]:
        return [function_tool(tool["function"]) for tool in body.get("tools") or () if tool.get("function")]

    def write_tool(self, tool: Tool) -> Json:
        function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        return {"type": "function", "function": function}

    def envelope(self, system: Any, tools: Any) -> Json:
        return present(messages=system and [{"role": "system", "content": system}], tools=tools)

    def reply_schema(self, body: Json) -> Any:
        return body.get("response_format")

    def cache_marker(self, profile: Profile, earlier: Sequence[Json], later: Sequence[Json]) -> Json | None:
        if profile.provider == "anthropic":
            return claude_marker(profile, earlier, later, "ephemeral")
        return openai_marker(profile, len(earlier) + len(later))

    def cache_seconds(self, profile: Profile, body: Json, markers: Sequence[Json]) -> float:
        if profile.provider == "anthropic":
            return claude_cache_seconds(profile, markers)
        return openai_cache_seconds(profile, body)

    def marker_key(self, profile: Profile) -> str:
        """Gateways pass Claude's own markers on."""
        return CLAUDE_KEY if profile.provider == "anthropic" else self.cache_key

    def reasoning_rule(self, body: Json, profile: Profile) -> Reasoning:
        return gateway_reasoning_rule(body, profile)

    def read_answer(self, response: Json) -> Answer:
        if response.get("error"):
            raise FailedResponseError(response["error"])
        choice = response["choices"][0]
        message = {"role": "assistant", **{name: value for name, value in choice["message"].items() if value}}
        stop = choice.get("finish_reason")
        outcome = Outcome.of(refused=message.get("refusal") or stop == "content_filter", cut_off=stop == "length")
        return [{"content": None, **message}], outcome, openai_usage(response, "prompt_tokens", "completion_tokens")

    def billed_input(self, usage: Any) -> int | None:
        """Gateways that repeat Anthropic's cache fields include them in this count."""
        return count if isinstance(count := field_of(usage, "prompt_tokens"), int) else None


def gateway_reasoning_rule(body: Json, profile: Profile) -> Reasoning:
    """Behind a gateway, Claude's thinking is as bound as in its own format."""
    is_bound = profile.provider == "anthropic" and profile.binds_reasoning
    return Reasoning.STRIP if is_bound and not server_drops_stale_thinking(body.get("thinking")) else Reasoning.KEEP


def openai_usage(response: Json, input_name: str, output_name: str) -> Usage | None:
    billed = response.get("usage") or {}
    if not billed.get(input_name):
        return None
    details = billed.get(f"{input_name}_details") or {}
    cached = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(billed[input_name], billed.get(output_name) or 0, *cached)


def function_tool(function: Json) -> Tool:
    parameters = function.get("parameters") or {"type": "object", "properties": {}}
    return Tool(function["name"], function.get("description") or "", parameters)


def arguments_json(part: Part) -> str:
    arguments = arguments_object(part.arguments)
    was_json = isinstance(part.arguments, str) and part.arguments and arguments != {"input": part.arguments}
    return str(part.arguments) if was_json else json_text(arguments)


def flagged_text(result: Part) -> str:
    """OpenAI's results have no error flag, so it goes into the text."""
    unmarked = result.is_error and "error" not in result.text[:40].lower()
    return f"Error: {result.text}" if unmarked else result.text


def _reasoning(raw: Json) -> Part | None:
    if isinstance(text := raw.get("reasoning_content") or raw.get("reasoning"), str):
        return Part(Kind.REASONING, text)
    signed = raw.get("reasoning_details") or raw.get("thinking_blocks")
    return replace(other_part(signed, Kind.REASONING), raw=None) if signed else None


def _part(role: Role, block: Json) -> Part:
    kind = block.get("type")
    if kind in ("text", "refusal"):
        return text_part(role, block[kind], block)
    if kind in ("thinking", "redacted_thinking", "reasoning"):
        return other_part(block, Kind.REASONING)
    if kind == "image_url":
        image = block["image_url"] if isinstance(block["image_url"], dict) else {"url": block["image_url"]}
        return media_part(role, data_url_media(image["url"], image.get("detail") or "auto"), block)
    if kind == "file":
        file = block["file"]
        return media_part(role, data_url_media(file.get("file_data") or file["file_id"], mime="application/pdf"), block)
    if kind == "input_audio":
        return media_part(role, Media(f"audio/{block[kind].get('format')}", block[kind]["data"]), block)
    return native_part(block)


def _tool_message(part: Part, raw: Json) -> Json:
    if raw and not part.edited:
        return raw
    return {**(raw or {"role": "tool", "tool_call_id": part.call_id}), "content": flagged_text(part)}


def _calls(part: Part) -> Iterator[Json]:
    yield {"id": part.call_id, "type": "function", "function": {"name": part.tool, "arguments": arguments_json(part)}}


def _blocks(part: Part) -> Iterator[Json]:
    if part.text:
        yield {"type": "text", "text": part.text}
    for media in part.media:
        if is_web_image(media):
            detail = media.detail if media.detail in ("low", "high", "original") else ""
            yield {"type": "image_url", "image_url": {"url": data_url(media), **present(detail=detail)}}
        elif media.mime == "application/pdf" and media.data:
            yield {"type": "file", "file": {"filename": "document.pdf", "file_data": data_url(replace(media, url=""))}}
        else:
            yield {"type": "text", "text": unsent_note(media)}


def _text_if_plain(content: list[Json], role: Role) -> list[Json] | str | None:
    """Many compatible servers take only a string outside user messages."""
    if not content:
        return None
    if all(block.keys() == {"type", "text"} for block in content) and (role != "user" or len(content) == 1):
        return "\n\n".join(block["text"] for block in content)
    return content
