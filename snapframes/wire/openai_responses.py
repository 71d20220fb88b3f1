"""OpenAI Responses. Each item is a message here, be it a call, a result or reasoning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Life, Message, Part, Role, Tool
from snapframes.transcript.parts import call_part, data_url_media, media_part, other_part, text_part
from snapframes.wire.attachments import data_url, is_web_image, native_part, unsent_note
from snapframes.wire.caching import OPENAI_KEY, openai_cache_seconds, openai_marker
from snapframes.wire.codec import Answer, Codec, Reasoning, content_list, field_of, present, result_part
from snapframes.wire.item_types import RESPONSES_BLOCKS, RESPONSES_ITEMS, classified
from snapframes.wire.openai_chat import (
    ROLES,
    arguments_json,
    flagged_text,
    function_tool,
    gateway_reasoning_rule,
    openai_usage,
)
from snapframes.wire.reply import FailedResponseError, Outcome

_RUN_BY_CALLER = ("shell_call", "local_shell_call", "apply_patch_call")
# They say nothing that could be drawn, and stay in the request as instructions do.
_FOR_THE_PROVIDER = ("compaction", "configuration_update", "mcp_list_tools")


class OpenAIResponses(Codec):
    name = "openai-responses"
    messages_key = "input"
    results_adjacent = False
    call_id_keys = ("call_id", "call_id")
    reasoning_needs_successor = True
    free_system_messages = True
    server_history_keys = ("previous_response_id", "conversation")
    server_input_keys = ("prompt", "context_management")
    server_call_types = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "mcp_list_tools")
    cache_key = OPENAI_KEY

    def read(self, raw: Json) -> Message:
        if (raw.get("type") or "message") != "message" or ("role" not in raw and "id" in raw):
            role, part = _item(raw)
            return Message(
                role, (classified(part, raw.get("type") or "item_reference", RESPONSES_ITEMS),), self.name, raw
            )
        if raw["role"] not in ROLES:
            raise ValueError(f"the role {raw['role']!r} is not one of OpenAI's")
        role = ROLES[raw["role"]]
        blocks = content_list(raw["content"], "output_text" if role == "assistant" else "input_text")
        parts = (classified(_part(role, block), str(block.get("type")), RESPONSES_BLOCKS) for block in blocks)
        return Message(role, tuple(parts), self.name, raw)

    def write(self, message: Message) -> list[Json]:
        keys = self.kept_keys(message)
        if keys and ("role" not in keys or (keys.get("type") or "message") != "message"):
            return self.blocks(message, _items)
        items = []
        for is_item, group in groupby(message.parts, lambda part: part.kind in (Kind.CALL, Kind.RESULT)):
            some = message.with_parts(tuple(group))
            if is_item:
                items += self.blocks(some, _items)
            elif message.role == "assistant" and not keys:
                items.append({"role": "assistant", "content": "\n\n".join(part.text for part in some.parts)})
            else:
                content = self.blocks(some, _output_blocks if message.role == "assistant" else _blocks)
                items.append({**keys, "role": keys.get("role", message.role), "content": content})
        return items

    def read_system(self, body: Json) -> str:
        return str(body.get("instructions") or "")

    def read_tools(self, body: Json) -> list[Tool]:
        return [function_tool(tool) for tool in body.get("tools") or () if tool.get("type") == "function"]

    def tool_names(self, body: Json) -> set[str]:
        spaces = [tool for tool in body.get("tools") or () if tool.get("type") == "namespace"]
        return super().tool_names(body).union(*(self.tool_names(space) for space in spaces))

    def write_tool(self, tool: Tool) -> Json:
        described = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        return {"type": "function", **described, "strict": False}

    def envelope(self, system: Any, tools: Any) -> Json:
        return present(instructions=system, tools=tools)

    def reply_schema(self, body: Json) -> Any:
        return (body.get("text") or {}).get("format")

    def takes_more_results(self, call: Part) -> bool:
        """Codex reports a script's progress as further outputs of its custom tool."""
        return call.running or field_of(call.raw, "type") == "custom_tool_call"

    def missing_result(self, call: Part, text: str) -> Part | None:
        kind = call.raw.get("type") if isinstance(call.raw, dict) else None
        if kind != "custom_tool_call" and kind not in _RUN_BY_CALLER:
            return super().missing_result(call, text)
        blank = Part(Kind.RESULT, text, call.tool, call.call_id, native=call.native, raw={"type": f"{kind}_output"})
        return replace(blank, raw=next(_items(blank)))

    def standing_alone(self, message: Message) -> Message:
        """A call's item id ties it to the reasoning that led to it."""
        raw = message.raw or {}
        is_tied = "id" in raw and raw.get("type") in ("function_call", "custom_tool_call", "tool_search_call")
        return self.read({key: value for key, value in raw.items() if key != "id"}) if is_tied else message

    def cache_marker(self, profile: Profile, earlier: Sequence[Json], later: Sequence[Json]) -> Json | None:
        return openai_marker(profile, len(earlier) + len(later))

    def cache_seconds(self, profile: Profile, body: Json, markers: Sequence[Json]) -> float:
        return openai_cache_seconds(profile, body)

    def reasoning_rule(self, body: Json, profile: Profile) -> Reasoning:
        return gateway_reasoning_rule(body, profile)

    def read_answer(self, response: Json) -> Answer:
        if response.get("error") or response.get("status") == "failed":
            raise FailedResponseError(response.get("error") or "the response has the status 'failed'")
        items, why = response["output"], (response.get("incomplete_details") or {}).get("reason")
        refusal = any(block.get("type") == "refusal" for item in items for block in item.get("content") or ())
        outcome = Outcome.of(refused=refusal or why == "content_filter", cut_off=response.get("status") == "incomplete")
        return items, outcome, openai_usage(response, "input_tokens", "output_tokens")

    def billed_input(self, usage: Any) -> int | None:
        return count if isinstance(count := field_of(usage, "input_tokens"), int) else None


def _item(raw: Json) -> tuple[Role, Part]:
    kind, call_id = str(raw.get("type") or ""), str(raw.get("call_id") or "")
    if kind == "reasoning":
        summary = "\n".join(str(inner.get("text", "")) for inner in raw.get("summary") or ())
        return "assistant", Part(Kind.REASONING, summary, opaque_chars=len(raw.get("encrypted_content") or ""), raw=raw)
    if kind in ("function_call", "custom_tool_call"):
        call = call_part(raw["name"], raw["call_id"], raw.get("arguments", raw.get("input")), raw=raw)
        return "assistant", replace(call, running=True) if raw.get("async") else call
    if kind == "agent_message":
        return "user", _agent_message(raw)
    if kind in ("function_call_output", "custom_tool_call_output"):
        output = raw.get("output")
        blocks = [output] if isinstance(output, dict) else content_list(output, "input_text")
        # An output may name its tool and no call. There is then nothing to pair it with.
        named = "" if call_id else str(raw.get("name") or raw["call_id"])
        content = (_part("user", block) for block in blocks)
        return "user", result_part(content, call_id=call_id, tool=named, native=bool(named), raw=raw)
    if kind in _FOR_THE_PROVIDER or raw.get("role") in ("system", "developer"):
        return "system", other_part(raw, Kind.SYSTEM)
    if kind == "computer_call_output" and isinstance(raw.get("output"), dict):
        screenshot = _part("user", {**raw["output"], "type": "input_image"})
        return "user", result_part([screenshot], call_id=call_id, native=True, raw=raw)
    if kind.endswith("_output"):
        return "user", native_part(raw, Kind.RESULT, call_id or str(raw.get("id") or ""))
    if kind == "mcp_approval_response":
        return "user", native_part(raw, Kind.RESULT, str(raw.get("approval_request_id")))
    if kind == "mcp_approval_request" or call_id:
        return "assistant", native_part(raw, Kind.CALL, call_id or str(raw.get("id")))
    return "assistant", native_part(raw)


def _agent_message(raw: Json) -> Part:
    """A sub-agent's task is its request. Only the provider can read an encrypted one, so that is sent as it came."""
    blocks = content_list(raw.get("content"), "input_text")
    text = "\n".join(block["text"] for block in blocks if block.get("text"))
    encrypted = sum(len(block.get("encrypted_content") or "") for block in blocks)
    # An item that names its agent is part of the provider's own delegation, inside one turn.
    is_task = text.startswith("Message Type: NEW_TASK") and not raw.get("agent")
    life = Life.LASTING if is_task and encrypted else Life.HISTORY
    text += "\n[encrypted]" * bool(encrypted)
    return Part(Kind.USER if is_task else Kind.CONTEXT, text, opaque_chars=encrypted, raw=raw, life=life)


def _part(role: Role, block: Json) -> Part:
    kind = block.get("type")
    if kind in ("input_text", "output_text", "text", "refusal"):
        return text_part(role, block["refusal" if kind == "refusal" else "text"], block)
    if kind == "input_image":
        url = block.get("image_url") or block.get("file_id") or ""
        return media_part(role, data_url_media(url, block.get("detail") or "auto"), block)
    if kind == "input_audio":
        clip = block.get("input_audio") or block
        inline = f"data:audio/{clip.get('format')};base64,{clip.get('data')}"
        return media_part(role, data_url_media(block.get("audio_url") or inline, mime="audio/*"), block)
    if kind == "input_file":
        url = block.get("file_data") or block.get("file_url") or block.get("file_id") or ""
        return media_part(role, data_url_media(url, mime="application/pdf"), block)
    return native_part(block)


def _items(part: Part) -> Iterator[Json]:
    if part.is_call:
        yield {"type": "function_call", "call_id": part.call_id, "name": part.tool, "arguments": arguments_json(part)}
        return
    text, kind = flagged_text(part), (part.raw or {}).get("type", "function_call_output")
    item: Json = {"type": kind, **present(call_id=part.call_id), "output": text}
    if kind == "local_shell_call_output":
        item = {"type": kind, "id": part.call_id, "output": text}
    elif kind == "shell_call_output":
        item["output"] = [{"stdout": text, "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}]
    elif kind == "apply_patch_call_output":
        item["status"] = part.raw.get("status", "failed")
    elif part.media:
        item["output"] = list(_blocks(replace(part, text=text)))
    yield item


def _output_blocks(part: Part) -> Iterator[Json]:
    yield {"type": "output_text", "text": part.text, "annotations": []}


def _blocks(part: Part) -> Iterator[Json]:
    if part.text:
        yield {"type": "input_text", "text": part.text}
    for media in part.media:
        if is_web_image(media):
            detail = media.detail if media.detail in ("low", "high", "original") else "auto"
            yield {"type": "input_image", "image_url": data_url(media), "detail": detail}
        elif media.mime == "application/pdf" and media.data:
            yield {"type": "input_file", "filename": "document.pdf", "file_data": data_url(media)}
        else:
            yield {"type": "input_text", "text": unsent_note(media)}
