"""Gemini `contents`. Keys come in camelCase or snake_case, even within one request."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Life, Media, Message, Part, Role, Tool, standard_base64
from snapframes.transcript.parts import arguments_object, call_part, json_text, media_part, other_part, text_part
from snapframes.wire.attachments import base64_text, unsent_note
from snapframes.wire.codec import Answer, Codec, field_of, present
from snapframes.wire.item_types import GEMINI_FIELDS
from snapframes.wire.reply import Outcome, Usage

# Google's documented stand-in for the signature of a call that Gemini did not make.
_PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"
_LEVEL = "MEDIA_RESOLUTION_"
_REFUSED_TYPES = ("image/gif", "image/svg+xml", "application/octet-stream")
_BLOCKED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE")


class Gemini(Codec):
    name = "gemini"
    messages_key = "contents"
    results_together = True
    server_history_keys = ("previous_interaction_id",)
    server_input_keys = ("cachedContent",)

    def read(self, raw: Json) -> Message:
        if (raw.get("role") or "user") not in ("user", "model", "function", "tool"):
            raise ValueError(f"the role {raw['role']!r} is not one of Gemini's")
        if "content" in raw:
            raise KeyError("parts")
        role: Role = "assistant" if raw.get("role") == "model" else "user"
        return Message(role, tuple(_part(role, block) for block in _parts(raw)), self.name, raw)

    def write(self, message: Message) -> list[Json]:
        parts = self.blocks(message, _blocks)
        if message.format != self.name and (calls := [part for part in parts if "functionCall" in part]):
            calls[0]["thoughtSignature"] = _PLACEHOLDER_SIGNATURE
        return [{**self.kept_keys(message), "role": "model" if message.role == "assistant" else "user", "parts": parts}]

    def read_system(self, body: Json) -> str:
        system = setting(body, "systemInstruction")
        blocks = _parts(system) if isinstance(system, dict) and "parts" in system else _parts({"parts": system})
        return "\n\n".join(block.get("text") or "" for block in blocks)

    def raw_tools(self, body: Json) -> Any:
        return setting(body, "tools")

    def reply_schema(self, body: Json) -> Any:
        return setting(body, "responseJsonSchema") or setting(body, "responseSchema")

    def refuses_text(self, text: str) -> bool:
        return not text

    def read_tools(self, body: Json) -> list[Tool]:
        return [
            Tool(function["name"], function.get("description") or "", _json_schema(function))
            for tool in self.raw_tools(body) or ()
            for function in _get(tool, "functionDeclarations") or ()
        ]

    def write_tool(self, tool: Tool) -> Json:
        declaration = {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
        return {"functionDeclarations": [declaration]}

    def envelope(self, system: Any, tools: Any) -> Json:
        instruction = {"parts": [{"text": system}]} if system and isinstance(system, str) else system
        return present(systemInstruction=instruction, tools=tools)

    def with_tool(self, body: Json, tool: Json) -> Json:
        """Google's SDK takes tools in its `config`."""
        if isinstance(config := body.get("config"), dict) and "tools" not in body:
            return {**body, "config": {**config, "tools": [*(self.raw_tools(body) or ()), tool]}}
        return super().with_tool(body, tool)

    def addressed(self, body: Json, model: str) -> Json:
        """Over HTTP the model is in the address. Only the SDK's arguments name it."""
        return super().addressed(body, model) if "model" in body else body

    def as_message(self, item: Any) -> Any:
        return as_content(item)

    def frame_detail(self, body: Json, profile: Profile) -> str:
        """A low media resolution for the whole request would make frames unreadable, so they then ask for their own."""
        return "high" if str(setting(body, "mediaResolution")).upper().endswith(("LOW", "MEDIUM")) else ""

    def read_answer(self, response: Json) -> Answer:
        candidate = (response.get("candidates") or [{}])[0]
        stop, billed = str(candidate.get("finishReason", "STOP")), response.get("usageMetadata") or {}
        refused = (response.get("promptFeedback") or {}).get("blockReason") or stop.endswith(_BLOCKED)
        output = billed.get("candidatesTokenCount", 0) + billed.get("thoughtsTokenCount", 0)
        usage = Usage(billed.get("promptTokenCount", 0), output, billed.get("cachedContentTokenCount", 0))
        message = {"role": "model", "parts": (candidate.get("content") or {}).get("parts") or []}
        return [message], Outcome.of(refused=refused, cut_off=stop != "STOP"), usage if usage.input_tokens else None

    def billed_input(self, usage: Any) -> int | None:
        counts = (field_of(usage, name) for name in ("promptTokenCount", "prompt_token_count"))
        return next((count for count in counts if isinstance(count, int)), None)


def as_content(item: Any) -> Any:
    """Google's SDK takes a string, a part or a list of parts in place of a content."""
    if isinstance(item, str | list) or (isinstance(item, dict) and item and not item.keys() & {"role", "parts"}):
        parts = _parts({"parts": [item] if isinstance(item, str) else item})
        return {"role": "model" if any(_get(part, "functionCall") for part in parts) else "user", "parts": parts}
    return item


def setting(body: Json, name: str) -> Any:
    """A setting from a REST body, or from the `config` of the SDK's arguments."""
    holders = (body, body.get("config"), _get(body, "generationConfig"))
    return next((value for holder in holders if isinstance(holder, dict) and (value := _get(holder, name))), None)


def _get(holder: Json, name: str) -> Any:
    value = holder.get(name)
    return holder.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)) if value is None else value


def _parts(content: Json) -> list[Json]:
    parts = content.get("parts") or []
    listed = parts if isinstance(parts, list) else [parts]
    return [{"text": part} if isinstance(part, str) else part for part in listed]


def _part(role: Role, block: Json) -> Part:
    signature = _get(block, "thoughtSignature") or ""
    part = _unsigned_part(role, block)
    return part if signature in ("", _PLACEHOLDER_SIGNATURE) else replace(part, opaque_chars=len(signature))


def _unsigned_part(role: Role, block: Json) -> Part:
    if block.get("thought"):
        return Part(Kind.REASONING, str(block.get("text") or ""), raw=block)
    if block.get("text") is not None:
        return text_part(role, block["text"], block)
    if call := _get(block, "functionCall"):
        if role != "assistant":
            raise ValueError("a function call belongs in a content with the role 'model'")
        return call_part(call["name"], call.get("id") or "", call.get("args"), raw=block)
    if result := _get(block, "functionResponse"):
        if role != "user":
            raise ValueError("a function response belongs in a content with the role 'user'")
        response = result.get("response") or {}
        only = next(iter(response.values())) if isinstance(response, dict) and len(response) == 1 else response
        return Part(
            Kind.RESULT,
            only if isinstance(only, str) else json_text(response),
            str(result["name"]),
            str(result.get("id") or ""),
            is_error=isinstance(response, dict) and bool(response.get("error")),
            media=tuple(media for inner in result.get("parts") or () if (media := _media(inner))),
            raw=block,
        )
    media = _media(block)
    if media:
        return media_part(role, media, block)
    fields = {re.sub(r"_(.)", lambda found: found[1].upper(), key) for key, value in block.items() if value is not None}
    unknown = min(fields - GEMINI_FIELDS.keys(), default="")
    return replace(other_part(block), tool=unknown, life=Life.UNKNOWN) if unknown else other_part(block)


def _media(block: Json) -> Media | None:
    # The SDK also takes an uploaded `File` itself as a part.
    file = (
        _get(block, "inlineData") or _get(block, "fileData") or ("uri" in block and {**block, "fileUri": block["uri"]})
    )
    if not file:
        return None
    level = str((_get(block, "mediaResolution") or {}).get("level") or "auto").removeprefix(_LEVEL).lower()
    mime = str(_get(file, "mimeType") or "application/octet-stream")
    return Media(mime, base64_text(file.get("data") or ""), str(_get(file, "fileUri") or ""), level)


def _blocks(part: Part) -> Iterator[Json]:
    if part.is_call:
        yield {
            "functionCall": {**present(id=part.call_id), "name": part.tool, "args": arguments_object(part.arguments)}
        }
    elif part.is_result:
        response = {"error" if part.is_error else "output": part.text}
        files = [{"inlineData": _inline(media)} for media in part.media if _is_sendable(media)]
        if unsent := [unsent_note(media) for media in part.media if not _is_sendable(media)]:
            response["attachments"] = "\n".join(unsent)
        key = "function_response" if (part.raw or {}).get("function_response") else "functionResponse"
        yield {key: {**present(id=part.call_id), "name": part.tool, "response": response, **present(parts=files)}}
    else:
        if part.text:
            yield {"text": part.text}
        for media in part.media:
            if not _is_sendable(media):
                yield {"text": unsent_note(media)}
            elif media.detail in ("high", "ultra_high"):
                yield {"inlineData": _inline(media), "mediaResolution": {"level": _LEVEL + media.detail.upper()}}
            else:
                yield {"inlineData": _inline(media)}


def _is_sendable(media: Media) -> bool:
    return bool(media.data) and media.mime not in _REFUSED_TYPES


def _inline(media: Media) -> Json:
    return {"mimeType": media.mime, "data": standard_base64(media.data)}


def _json_schema(function: Json) -> Json:
    schema = _get(function, "parametersJsonSchema") or _lower_types(function.get("parameters"))
    return schema if isinstance(schema, dict) else {"type": "object", "properties": {}}


def _lower_types(schema: Any) -> Any:
    """Gemini's own schema dialect writes types in capitals."""
    if isinstance(schema, list):
        return [_lower_types(inner) for inner in schema]
    if not isinstance(schema, dict):
        return schema
    return {k: v.lower() if k == "type" and isinstance(v, str) else _lower_types(v) for k, v in schema.items()}
