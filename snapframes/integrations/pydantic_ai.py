"""A capability for pydantic-ai's `Agent`."""

import asyncio
import base64
from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import replace
from typing import Any

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.compaction.compactor import Compactor
from snapframes.extras import needs_extra
from snapframes.integrations import tool_calls
from snapframes.integrations.exchange import Binding, Exchange, Naming
from snapframes.integrations.mirror import (
    FORMAT,
    Mirror,
    Piece,
    Run,
    media_block,
    other_block,
    reasoning_block,
    text_block,
    text_of,
)
from snapframes.transcript.message import Json, Tool
from snapframes.wire.codec import present

with needs_extra("pydantic-ai"):
    from pydantic_ai import FunctionToolset, RetryModelRequest, RunContext
    from pydantic_ai import Tool as AgentTool
    from pydantic_ai import messages as parts
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
    from pydantic_ai.models import ModelRequestContext

__all__ = ["CompactionCapability"]

_SERVER_HISTORY = ("openai_previous_response_id", "openai_conversation_id", "anthropic_previous_message_id")
_LOADING_KINDS = ("tool-search", "capability-load")
_LOADED_EARLIER = "[snapframes] These calls loaded tools earlier in the conversation."
_CACHE_SETTINGS = ("anthropic_cache", "anthropic_cache_messages", "cache")


class CompactionCapability(AbstractCapability[Any]):
    """Compacts each model request and adds the recall tool. The run's message history stays whole.

    Unless `conversation` is given, the conversation is the run's `conversation_id`. A suspected misread in a tool call
    is logged. With `verify`, the call is not run, and the model gets the exact text.
    """

    def __init__(
        self, compactor: Compactor, *, conversation: Naming = None, aliases: Collection[str] = (), verify: bool = False
    ) -> None:
        super().__init__()
        self._binding, self._verify = Binding(compactor, conversation, aliases, adopts_model=True), verify
        self._call: _Call | None = None
        self._is_retry = False

    @classmethod
    def get_serialization_name(cls) -> None:
        """A compactor cannot be written in an agent's spec."""

    async def for_run(self, ctx: RunContext[Any]) -> "CompactionCapability":
        return copy(self)

    def get_toolset(self) -> FunctionToolset[Any]:
        async def recall(ctx: RunContext[Any], **arguments: Any) -> Any:
            conversation = self._binding.conversation(ctx.conversation_id)
            text, images = await asyncio.to_thread(tool_calls.recall, self._binding.compactor, arguments, conversation)
            shown = [parts.BinaryContent(base64.b64decode(image.data), media_type=image.mime) for image in images]
            return [text, *shown] if shown else text

        described = RECALL_TOOL.name, RECALL_TOOL.description, RECALL_TOOL.parameters
        return FunctionToolset([AgentTool.from_schema(recall, *described, takes_ctx=True)], id="snapframes")

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        is_retry, self._is_retry = self._is_retry and request_context.attempt > 1, False
        if not self._binding.serves(request_context.model.model_name):
            self._call = None
            return request_context
        if self._call is None or not is_retry:
            conversation = self._binding.conversation(ctx.conversation_id)
            self._call = await asyncio.to_thread(_Call, self._binding.compactor, conversation, request_context)
        return replace(request_context, messages=self._call.messages())

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if self._call is not None:
            await self._call.exchange.aobserve(0 if response.native_tool_calls else response.usage.input_tokens)
        return response

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: parts.ToolCallPart, tool_def: Any, args: Any
    ) -> Any:
        said = await asyncio.to_thread(
            tool_calls.objection,
            self._binding.compactor,
            tool_calls.tool_use(call.tool_name, call.args, call.tool_call_id),
            self._binding.conversation(ctx.conversation_id),
            self._call.exchange.receipt if self._call else None,
            verify=self._verify,
        )
        if said:
            # Unlike a retry, this does not use up the tool's own allowance of them.
            raise ToolFailed(said)
        return args

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if self._call is not None and await asyncio.to_thread(self._call.exchange.recover, error):
            self._is_retry = True
            raise RetryModelRequest
        raise error


class _Call:
    """Compacts as it is made."""

    def __init__(self, compactor: Compactor, conversation: str, context: ModelRequestContext) -> None:
        self._mirror, self._detail = Mirror(), compactor.profile.detail
        self._tool_names: dict[str, str] = {}
        start = _after_summary(context.messages)
        self._head, self._history = context.messages[:start], context.messages[start:]
        for message in self._history:
            self._add(message)
        settings: Json = {**(context.model.settings or {}), **(context.model_settings or {})}
        parameters = context.model_request_parameters
        cache = next(filter(None, (*map(settings.get, _CACHE_SETTINGS), parameters.cache)), None)
        tools = [*parameters.declared_function_tools, *parameters.output_tools]
        body = self._mirror.request(
            compactor.profile,
            "\n\n".join(part.content for part in parameters.instruction_parts or ()),
            [Tool(tool.name, tool.description or "", tool.parameters_json_schema) for tool in tools],
            thinking=settings.get("anthropic_thinking"),
            cache=cache and {"type": "ephemeral", "ttl": "1h" if "1h" in str(cache) else "5m"},
            held_by_server=any(map(settings.get, _SERVER_HISTORY)),
        )
        self.exchange = Exchange(compactor, conversation, body, FORMAT)
        self.exchange.compact()

    def messages(self) -> list[ModelMessage]:
        runs = self._mirror.runs(self.exchange.body)
        sent = [run.owner if run.intact else self._message(run) for run in runs]
        loading = _loading_rounds(self._history, sent)
        # They go before the record, where they are not part of the open turn and so need no signed thinking.
        place = next((index for index, message in enumerate(sent) if _has_prompt(message)), 0) if loading else 0
        return [*self._head, *sent[:place], *loading, *sent[place:]]

    def _add(self, message: ModelMessage) -> None:
        mirror = self._mirror
        if isinstance(message, ModelResponse):
            mirror.add(message, "assistant", [((part, None), self._said(part)) for part in message.parts])
            return
        for part in message.parts:
            if isinstance(part, parts.UserPromptPart):
                items = [part.content] if isinstance(part.content, str) else part.content
                mirror.add(message, "user", [((part, item), _block(item)) for item in items])
            elif isinstance(part, parts.ToolReturnPart):
                blocks = [text_block(part.model_response_str()), *map(_block, part.files)]
                failed = part.outcome != "success"
                mirror.add(message, "user", [((part, None), mirror.result(part.tool_call_id, blocks, failed))])
            elif (text := _harness_text(part)) is not None:
                mirror.add(message, "user", [((part, None), other_block(text))])
            else:
                # Instructions, and records of changes to tools and settings, hold for the rest of the conversation.
                content = getattr(part, "content", None)
                mirror.add(message, "system", [((part, None), text_block(content if isinstance(content, str) else ""))])

    def _said(self, part: Any) -> Json:
        if isinstance(part, parts.TextPart):
            return text_block(part.content)
        if isinstance(part, parts.ThinkingPart):
            return reasoning_block(part.content, part.signature or "")
        if isinstance(part, parts.ToolCallPart):
            block = self._mirror.call(part.tool_call_id, part.tool_name, part.args or {})
            self._tool_names[block["id"]] = part.tool_name
            return block
        if isinstance(part, parts.FilePart):
            return _block(part.content)
        return other_block(present(**{name: getattr(part, name, None) for name in ("tool_name", "args", "content")}))

    def _message(self, run: Run) -> ModelMessage:
        if isinstance(run.owner, ModelResponse):
            said = [piece.value[0] if piece.value else parts.TextPart(text_of(piece.block)) for piece in run.pieces]
            return replace(run.owner, parts=said)
        asked: list[Any] = []
        items: list[Any] = []
        for piece in run.pieces:
            part, item = piece.value or (None, None)
            if piece.block["type"] == "tool_result":
                asked.append(self._result(piece, part))
            elif part is not None and item is None and run.owner is not None:
                asked.append(part)
            else:
                if not (asked and getattr(asked[-1], "content", None) is items):
                    items = []
                    asked.append(parts.UserPromptPart(items))
                items.extend(self._items(piece.block) if item is None else [item])
        if run.owner is None:
            return ModelRequest(asked, instructions=getattr(self._history[-1], "instructions", None))
        request: ModelRequest = replace(run.owner, parts=asked)
        return request

    def _result(self, piece: Piece, part: Any) -> Any:
        if part is not None and not piece.edited:
            return part
        call_id = piece.block["tool_use_id"] if part is None else part.tool_call_id
        name = self._tool_names.get(call_id, "") if part is None else part.tool_name
        return parts.ToolReturnPart(name, text_of(piece.block), call_id, outcome=part.outcome if part else "success")

    def _items(self, block: Json) -> Iterator[Any]:
        source = block.get("source")
        if source is None:
            yield text_of(block)
        elif source["type"] == "base64":
            metadata = present(detail=self._detail) or None
            yield parts.BinaryContent(
                base64.b64decode(source["data"]), media_type=source["media_type"], vendor_metadata=metadata
            )
        else:
            yield source.get("data") or source["url"]
        if marker := block.get("cache_control"):
            yield parts.CachePoint(ttl=marker.get("ttl", "5m"))


def _block(item: Any) -> Json:
    if isinstance(item, str | parts.TextContent):
        return text_block(item if isinstance(item, str) else item.content)
    if isinstance(item, parts.BinaryContent):
        return media_block(item.media_type, item.base64)
    if isinstance(item, parts.FileUrl):
        return media_block("image/*" if isinstance(item, parts.ImageUrl) else "application/pdf", url=item.url)
    if isinstance(item, parts.CachePoint):
        return text_block("") | {"cache_control": {"type": "ephemeral", "ttl": item.ttl}}
    return other_block(item)


def _harness_text(part: Any) -> str | None:
    """The text of a part that reports something that happened, and so may be compacted."""
    if isinstance(part, parts.RetryFeedbackPart):
        return part.model_response()
    if isinstance(part, parts.SpeechPart):
        return part.content
    return str(part.model_content()) if isinstance(part, parts.DataCapabilityPart) else None


def _loading_rounds(history: list[ModelMessage], sent: list[ModelMessage]) -> list[ModelMessage]:
    """The calls that loaded tools or capabilities, if a pass took them: pydantic-ai offers only what they show."""
    sent_ids = {getattr(part, "tool_call_id", None) for message in sent for part in message.parts}
    rounds: list[ModelMessage] = []
    message: Any
    for message in history:
        loading = [part for part in message.parts if getattr(part, "tool_kind", None) in _LOADING_KINDS]
        if gone := [part for part in loading if part.tool_call_id not in sent_ids]:
            rounds.append(replace(message, parts=gone))
    return [ModelRequest([parts.UserPromptPart(_LOADED_EARLIER)]), *rounds] if rounds else []


def _has_prompt(message: ModelMessage) -> bool:
    return any(isinstance(part, parts.UserPromptPart) for part in message.parts)


def _after_summary(messages: list[ModelMessage]) -> int:
    """Where the history goes on after another compaction's summary and its round. Those are sent as they are."""
    for index in reversed(range(len(messages))):
        if any(isinstance(part, parts.CompactionPart) for part in messages[index].parts):
            return index + (2 if isinstance(messages[index], ModelResponse) else 1)
    return 0
