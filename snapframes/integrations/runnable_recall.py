"""The recall tool in the form that each SDK's own tool runner takes."""

import asyncio
from collections.abc import Callable
from inspect import signature
from typing import Any

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.errors import InputError
from snapframes.integrations.exchange import Binding
from snapframes.transcript.message import Json


def runnable_recall(sdk: str, client: Any, binding: Binding) -> Any:
    if sdk not in _MAKERS:
        raise InputError("this SDK runs no tools; list Compactor.recall_tool() and give each call to Compactor.answer")
    return _MAKERS[sdk](client, binding)


def _for_anthropic(client: Any, binding: Binding) -> Any:
    from anthropic import beta_async_tool, beta_tool

    def recall(**arguments: Any) -> Any:
        call = {"type": "tool_use", "name": RECALL_TOOL.name, "input": arguments}
        return _answer(call, binding)["content"]

    definition = binding.compactor.recall_tool("anthropic")
    return beta_async_tool(_in_a_thread(recall), **definition) if _is_async(client) else beta_tool(recall, **definition)


def _for_openai(client: Any, binding: Binding) -> Any:
    from openai.lib.responses_tool_runner import AsyncRegisteredFunction, RegisteredFunction

    def recall(arguments: Json) -> Any:
        return _answer({"type": "function_call", "name": RECALL_TOOL.name, "arguments": arguments}, binding)["output"]

    definition: Any = binding.compactor.recall_tool("openai-responses")
    if _is_async(client):
        return AsyncRegisteredFunction(definition, _in_a_thread(recall))
    return RegisteredFunction(definition, recall)


def _for_gemini(client: Any, binding: Binding) -> Any:
    """Google's SDK reads a tool's schema from a plain function. It sends only JSON back, so there is no `image`."""

    def recall_history(block: int = 0, lines: str = "", search: str = "", ref: str = "", page: int = 0) -> str:
        arguments = {"block": block, "lines": lines, "search": search, "ref": ref, "page": page}
        return binding.compactor.recall(arguments, conversation=binding.conversation())

    schemas = RECALL_TOOL.parameters["properties"]
    described = (f"{name}: {schemas[name]['description']}" for name in signature(recall_history).parameters)
    recall_history.__doc__ = "\n".join((RECALL_TOOL.description, *described))
    return recall_history


def _answer(call: Json, binding: Binding) -> Json:
    answer = binding.compactor.answer(call, conversation=binding.conversation())
    assert answer is not None
    return answer


def _is_async(client: Any) -> bool:
    return hasattr(client, "__aenter__")


def _in_a_thread(function: Callable[..., Any]) -> Any:
    async def threaded(*arguments: Any, **named: Any) -> Any:
        return await asyncio.to_thread(function, *arguments, **named)

    return threaded


_MAKERS = {"anthropic": _for_anthropic, "openai": _for_openai, "gemini": _for_gemini}
