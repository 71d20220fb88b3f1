"""Amazon Bedrock's Converse, as boto3 takes it. A block has no `type`: its one key says what it is.

A cache point is a block of its own. It is no part of what was said, and hosts move it on every turn, so reading folds
it into the block before it, where other formats have their markers, and writing unfolds it again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from snapframes.profiles.profile import Limits, Profile
from snapframes.profiles.routes import converse_limits
from snapframes.transcript.message import Json, Kind, Message, Part, Role, Tool
from snapframes.transcript.parts import arguments_object, call_part, json_text, media_part, other_part, text_part
from snapframes.wire.anthropic import claude_reasoning_rule
from snapframes.wire.attachments import base64_text, unsent_note
from snapframes.wire.caching import CONVERSE_KEY, claude_cache_seconds, claude_marker
from snapframes.wire.codec import Answer, Codec, Reasoning, field_of, present, result_part
from snapframes.wire.converse_files import file_block, read_file, with_valid_documents
from snapframes.wire.item_types import CONVERSE_BLOCKS, classified
from snapframes.wire.reply import Outcome, Usage

_FILES = ("image", "document", "video", "audio")
_CACHED_COUNTS = ("cacheReadInputTokens", "cacheWriteInputTokens")
_COMPLETE, _REFUSED = ("end_turn", "tool_use", "stop_sequence"), ("guardrail_intervened", "content_filtered")


class BedrockConverse(Codec):
    name = "bedrock-converse"
    messages_key = "messages"
    model_key = "modelId"
    results_together = True
    roles_alternate = True
    call_id_keys = ("toolUse.toolUseId", "toolResult.toolUseId")
    server_input_keys = ("promptVariables",)
    cache_key = CONVERSE_KEY

    def read(self, raw: Json) -> Message:
        role = raw["role"]
        if role not in ("user", "assistant", "system"):
            raise ValueError(f"the role {role!r} is not one of Converse's")
        if not isinstance(raw["content"], list):
            raise TypeError(f"content must be a list of blocks, not {type(raw['content']).__name__}")
        parts: list[Part] = []
        for block in raw["content"]:
            if (kind := _kind(block)) != CONVERSE_KEY:
                parts.append(classified(_part(role, block), kind, CONVERSE_BLOCKS))
            elif parts:
                parts[-1] = replace(parts[-1], raw={**parts[-1].raw, **block})
        return Message(role, tuple(parts), self.name, raw)

    def write(self, message: Message) -> list[Json]:
        folded = self.blocks(message, partial(_blocks, came_in_converse=message.format == self.name))
        content = with_valid_documents([block for each in folded for block in _unfolded(each)], set())
        return [{**self.kept_keys(message), "role": message.role, "content": content}]

    def joined(self, first: Json, second: Json) -> Json:
        return {**first, **second, "content": with_valid_documents([*first["content"], *second["content"]], set())}

    def completed(self, body: Json) -> Json:
        """Converse refuses calls in a request without tools, so those of a log that lists none are declared."""
        names: set[str] = set()
        messages = [{**one, "content": with_valid_documents(one["content"], names)} for one in body["messages"]]
        called = {block["toolUse"]["name"] for one in messages for block in one["content"] if "toolUse" in block}
        tools = [self.write_tool(Tool(name, "", {"type": "object"})) for name in sorted(called)]
        return {**self.envelope(None, tools), **body, "messages": messages}

    def read_system(self, body: Json) -> str:
        return "\n\n".join(_part("system", block).text for block in body.get("system") or () if _is_said(block))

    def raw_tools(self, body: Json) -> Any:
        return [tool for tool in _listed_tools(body) if _is_said(tool)]

    def read_tools(self, body: Json) -> list[Tool]:
        specs = [tool["toolSpec"] for tool in _listed_tools(body) if "toolSpec" in tool]
        return [Tool(spec["name"], spec.get("description") or "", spec["inputSchema"]["json"]) for spec in specs]

    def write_tool(self, tool: Tool) -> Json:
        described = present(description=tool.description)
        return {"toolSpec": {"name": tool.name, **described, "inputSchema": {"json": tool.parameters}}}

    def with_tool(self, body: Json, tool: Json) -> Json:
        return {**body, "toolConfig": {**(body.get("toolConfig") or {}), "tools": [*_listed_tools(body), tool]}}

    def envelope(self, system: Any, tools: Any) -> Json:
        blocks = [{"text": system}] if system and isinstance(system, str) else system
        return present(system=blocks, toolConfig=tools if isinstance(tools, dict) else present(tools=tools))

    def reply_schema(self, body: Json) -> Any:
        return (body.get("outputConfig") or {}).get("textFormat")

    def refuses_text(self, text: str) -> bool:
        return not text or text.isspace()

    def limits(self, profile: Profile) -> Limits:
        return converse_limits(profile.limits)

    def leading_blocks(self, body: Json) -> list[Any]:
        return [_listed_tools(body), body.get("system")]

    def cache_marker(self, profile: Profile, earlier: Sequence[Json], later: Sequence[Json]) -> Json | None:
        """Only Claude gets one. Most other models on Bedrock refuse a request that has a cache point."""
        return claude_marker(profile, earlier, later, "default")

    def cache_seconds(self, profile: Profile, body: Json, markers: Sequence[Json]) -> float:
        return claude_cache_seconds(profile, markers)

    def reasoning_rule(self, body: Json, profile: Profile) -> Reasoning:
        if profile.provider != "anthropic":
            return Reasoning.KEEP
        return claude_reasoning_rule(field_of(body.get("additionalModelRequestFields"), "thinking"), profile)

    def read_answer(self, response: Json) -> Answer:
        stop, billed, usage = response.get("stopReason"), response.get("usage") or {}, None
        if input_tokens := self.billed_input(billed):
            usage = Usage(input_tokens, billed["outputTokens"], *(billed.get(name) or 0 for name in _CACHED_COUNTS))
        outcome = Outcome.of(refused=stop in _REFUSED, cut_off=stop not in _COMPLETE)
        return [response["output"]["message"]], outcome, usage

    def billed_input(self, usage: Any) -> int | None:
        if not isinstance(uncached := field_of(usage, "inputTokens"), int):
            return None
        return uncached + sum(field_of(usage, name) or 0 for name in _CACHED_COUNTS)

    def server_adds_input(self, body: Json) -> bool:
        return super().server_adds_input(body) or any("systemTool" in tool for tool in _listed_tools(body))

    def ran_server_tools(self, response: Any, usage: Any) -> bool:
        content = field_of(field_of(field_of(response, "output"), "message"), "content") or ()
        return any(field_of(field_of(block, "toolUse"), "type") == "server_tool_use" for block in content)


def _listed_tools(body: Json) -> list[Json]:
    return list((body.get("toolConfig") or {}).get("tools") or ())


def _is_said(block: Json) -> bool:
    return _kind(block) != CONVERSE_KEY


def _kind(block: Json) -> str:
    if "type" in block or not block.keys():
        raise ValueError("a block needs one key that says what it is, such as 'text', and has no 'type'")
    return str(next((key for key in block if key in CONVERSE_BLOCKS), next(iter(block))))


def _part(role: Role, block: Json) -> Part:
    kind = _kind(block)
    value = block[kind]
    if kind == "text":
        return text_part(role, value, block)
    if kind == "guardContent":
        # Hosts wrap only the latest request for the guardrail, so it must read the same once they unwrap it.
        inner = {"text": value["text"]["text"]} if "text" in value else value
        return replace(_part(role, inner), raw=block)
    if kind == "citationsContent":
        return text_part(role, "".join(inner.get("text", "") for inner in value.get("content") or ()), block)
    if kind in _FILES and value["source"].keys() & {"bytes", "s3Location"}:
        return media_part(role, read_file(kind, value), block)
    if kind == "document" and "text" in value["source"]:
        return Part(Kind.OTHER, str(value["source"]["text"]), kind, native=True, raw=block)
    if kind == "reasoningContent":
        thought = value.get("reasoningText") or {}
        sealed = thought.get("signature") or base64_text(value.get("redactedContent") or "")
        return Part(Kind.REASONING, str(thought.get("text") or ""), opaque_chars=len(sealed), raw=block)
    if kind == "toolUse":
        if role != "assistant":
            raise ValueError("a toolUse block belongs in a message with the role 'assistant'")
        is_servers = value.get("type") == "server_tool_use"
        return call_part(value["name"], value["toolUseId"], value.get("input"), native=is_servers, raw=block)
    if kind == "toolResult":
        return result_part(
            (_result_content(inner) for inner in value["content"]),
            call_id=str(value["toolUseId"]),
            is_error=value.get("status") == "error",
            # The server puts the results of its own tools in the reply.
            native=role == "assistant",
            raw=block,
        )
    return replace(other_part(block), tool=kind)


def _result_content(block: Json) -> Part:
    return Part(Kind.RESULT, json_text(block["json"])) if "json" in block else _part("user", block)


def _blocks(part: Part, *, came_in_converse: bool) -> Iterator[Json]:
    files = [file_block(media, came_in_converse=came_in_converse) for media in part.media]
    words = [{"text": part.text}] if part.text.strip() else []
    if part.is_call:
        yield {"toolUse": {"toolUseId": part.call_id, "name": part.tool, "input": arguments_object(part.arguments)}}
    elif part.kind is Kind.RESULT:
        result = {**field_of(part.raw, "toolResult")} if came_in_converse and part.raw else {}
        result |= {"toolUseId": part.call_id, "content": [*words, *files] if files else [{"text": part.text}]}
        if part.is_error:
            # Claude takes only text in an error result, and some.
            text = part.text + "".join(f"\n{unsent_note(media)}" for media in part.media)
            result |= {"status": "error", "content": [{"text": text if text.strip() else "(no output)"}]}
        yield {"toolResult": result}
    else:
        yield from (*words, *files)


def _unfolded(block: Json) -> list[Json]:
    said = {key: value for key, value in block.items() if key != CONVERSE_KEY}
    # Claude refuses a cache point straight after a document that is not a PDF.
    takes_point = "document" not in said or said["document"].get("format") == "pdf"
    return [said, {CONVERSE_KEY: block[CONVERSE_KEY]}] if CONVERSE_KEY in block and takes_point else [said]
