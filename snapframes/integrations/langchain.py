"""Middleware for LangChain's `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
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
from snapframes.transcript.message import Json, Role
from snapframes.transcript.parts import data_url_media
from snapframes.wire.codec import content_list, present
from snapframes.wire.openai_chat import function_tool

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
    from langchain.tools import ToolRuntime
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
    from langchain_core.tools import StructuredTool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.config import get_config

__all__ = ["CompactionMiddleware"]

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant", "ai": "assistant"}
_REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_CALLS = ("tool_use", "tool_call", "function_call", "custom_tool_call")
_MEDIA = {"image": "image/*", "audio": "audio/*", "video": "video/*"} | dict.fromkeys(
    ("file", "document", "media"), "application/pdf"
)


class CompactionMiddleware(AgentMiddleware[Any, Any]):
    """Compacts each model request and adds the recall tool. The agent's state keeps the whole history.

    List it last, so that it sees the request as other middleware leave it. Unless `conversation` is given, the
    conversation is the `thread_id`, or without one the id of the first message. A suspected misread in a tool call is
    logged. With `verify`, the call is not run, and the model gets the exact text.
    """

    def __init__(
        self, compactor: Compactor, *, conversation: Naming = None, aliases: Collection[str] = (), verify: bool = False
    ) -> None:
        self._binding, self._verify = Binding(compactor, conversation, aliases, adopts_model=True), verify

        def recall(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str | list[Json]:
            text, images = tool_calls.recall(compactor, arguments, self._conversation(runtime.state))
            shown = [{"type": "image", "base64": image.data, "mime_type": image.mime} for image in images]
            return [text_block(text), *shown] if shown else text

        async def arecall(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str | list[Json]:
            return await asyncio.to_thread(recall, runtime, **arguments)

        described: Json = {"name": RECALL_TOOL.name, "description": RECALL_TOOL.description}
        self.tools = [StructuredTool(**described, args_schema=RECALL_TOOL.parameters, func=recall, coroutine=arecall)]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        if not self._binding.serves(_model_name(request.model)):
            return handler(request)
        call = _Call(self._binding.compactor, self._conversation(request.state), request)
        response = call.exchange.run(lambda body: handler(call.request_for(body)))
        call.exchange.observe(_bill(response))
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        if not self._binding.serves(_model_name(request.model)):
            return await handler(request)
        call = await asyncio.to_thread(_Call, self._binding.compactor, self._conversation(request.state), request)
        response = await call.exchange.arun(lambda body: handler(call.request_for(body)))
        await call.exchange.aobserve(_bill(response))
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return self._objection(request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await asyncio.to_thread(self._objection, request) or await handler(request)

    def _objection(self, request: ToolCallRequest) -> ToolMessage | None:
        name, call_id = request.tool_call["name"], request.tool_call["id"] or ""
        call = tool_calls.tool_use(name, request.tool_call["args"], call_id)
        conversation = self._conversation(request.state)
        said = tool_calls.objection(self._binding.compactor, call, conversation, verify=self._verify)
        return ToolMessage(said, name=name, tool_call_id=call_id, status="error") if said else None

    def _conversation(self, state: Any) -> str:
        """An agent inside another's graph has that one's thread, but a history of its own."""
        configurable = get_config().get("configurable", {})
        thread, is_nested = configurable.get("thread_id"), "|" in configurable.get("checkpoint_ns", "")
        opening = state["messages"][0].id if state["messages"] and (thread is None or is_nested) else None
        return self._binding.conversation("/".join(str(name) for name in (thread, opening) if name is not None))


class _Call:
    def __init__(self, compactor: Compactor, conversation: str, request: ModelRequest[Any]) -> None:
        self._request, self._mirror, self._detail = request, Mirror(), compactor.profile.detail
        self._takes_markers = request.model._llm_type.startswith("anthropic")
        for message in request.messages:
            self._add(message)
        settings = vars(request.model) | getattr(request.model, "model_kwargs", {}) | request.model_settings
        body = self._mirror.request(
            compactor.profile,
            [_block(value) for value in _content(request.system_message)] if request.system_message else None,
            [tool if isinstance(tool, dict) else _described(tool) for tool in request.tools],
            thinking=settings.get("thinking"),
            cache=settings.get("cache_control"),
            held_by_server=any(map(settings.get, ("use_previous_response_id", "previous_response_id", "conversation"))),
        )
        self.exchange = Exchange(compactor, conversation, body, FORMAT)

    def request_for(self, body: Json) -> ModelRequest[Any]:
        messages: list[Any] = [run.owner if run.intact else self._message(run) for run in self._mirror.runs(body)]
        return self._request.override(messages=messages)

    def _add(self, message: BaseMessage) -> None:
        mirror = self._mirror
        if isinstance(message, ToolMessage):
            blocks = [_block(value) for value in _content(message)]
            mirror.add(
                message, "user", [(None, mirror.result(message.tool_call_id, blocks, message.status == "error"))]
            )
        elif isinstance(message, AIMessage):
            said = [(value, _block(value)) for value in _content(message) if value.get("type") not in _CALLS]
            calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
            said += [(call, mirror.call(call["id"] or "", call["name"] or "", call["args"])) for call in calls]
            mirror.add(message, "assistant", said)
        else:
            role = _ROLES.get(getattr(message, "role", message.type), "user")
            mirror.add(message, role, [(value, _block(value)) for value in _content(message)])

    def _message(self, run: Run) -> BaseMessage:
        first = run.pieces[0].block
        if first["type"] == "tool_result":
            if run.owner is None:
                return ToolMessage(text_of(first), tool_call_id=first["tool_use_id"])
            changes: Json = {"content": text_of(first)}
        else:
            content = [self._value(piece) for piece in run.pieces if piece.block["type"] != "tool_use"]
            if run.owner is None:
                return HumanMessage(content)
            changes = {"content": content}
            if isinstance(run.owner, AIMessage):
                changes = _assistant_fields(run, content)
        message: BaseMessage = run.owner.model_copy(update=changes)
        return message

    def _value(self, piece: Piece) -> Any:
        if piece.value is not None:
            return piece.value
        block = piece.block
        marker = present(cache_control=self._takes_markers and block.get("cache_control"))
        if "source" not in block:
            return text_block(text_of(block)) | marker
        source, is_image = block["source"], block["type"] == "image"
        place = (
            {"base64": source["data"], "mime_type": source["media_type"]}
            if "data" in source
            else {"url": source["url"]}
        )
        extras = present(detail=is_image and self._detail) | marker
        return {"type": "image" if is_image else "file", **place, **present(extras=extras)}


def _assistant_fields(run: Run, said: list[Any]) -> Json:
    """A call is in `tool_calls`, and for some providers also in the content, with fields that only that copy has."""
    calls = [piece.value for piece in run.pieces if piece.block["type"] == "tool_use"]
    own = _content(run.owner)
    kept = [value for value in own if value in said or value.get("type") in _CALLS]
    return {
        "content": [value for value in said if value not in own] + kept,
        "tool_calls": [call for call in calls if isinstance(call["args"], dict)],
        "invalid_tool_calls": [call for call in calls if not isinstance(call["args"], dict)],
    }


def _content(message: BaseMessage) -> list[Json]:
    return content_list(message.content or None, "text")


def _block(value: Json) -> Json:
    kind, extras = value.get("type"), value.get("extras") or {}
    if kind in _REASONING:
        seals = (holder.get(key) for holder in (value, extras) for key in ("signature", "data", "encrypted_content"))
        return reasoning_block(
            str(value.get("thinking") or value.get("reasoning") or ""), str(next(filter(None, seals), ""))
        )
    block = text_block(value["text"]) if kind == "text" else _media(value) or other_block(value)
    return block | present(cache_control=value.get("cache_control") or extras.get("cache_control"))


def _media(value: Json) -> Json | None:
    """LangChain takes its own blocks, old and new, and each provider's."""
    kind = value.get("type", "")
    facts = value.get("source") or value.get("image_url") or value.get("file") or value
    facts = facts if isinstance(facts, dict) else {"url": facts}
    if kind not in (*_MEDIA, "image_url", "input_image") or "text" in (facts.get("type"), facts.get("source_type")):
        return None
    mime = facts.get("mime_type") or facts.get("media_type") or _MEDIA.get(kind, "image/*")
    if isinstance(data := facts.get("base64") or facts.get("data"), str):
        return media_block(mime, data)
    if url := facts.get("url") or facts.get("file_data") or facts.get("file_id") or facts.get("id"):
        media = data_url_media(url, mime=mime)
        return media_block(media.mime, media.data, media.url)
    return None


def _described(tool: Any) -> Any:
    definition = convert_to_openai_tool(tool)
    return function_tool(definition["function"]) if "function" in definition else definition


def _model_name(model: Any) -> object:
    return next(filter(None, (getattr(model, name, None) for name in ("model_name", "model", "model_id"))), None)


def _bill(response: ModelResponse[Any]) -> Any:
    """LangChain's count includes cached tokens for every provider, and the requests of any server-side tools."""
    reply = response.result[0] if response.result else None
    if not isinstance(reply, AIMessage) or any(block["type"] == "server_tool_call" for block in reply.content_blocks):
        return None
    return reply.usage_metadata
