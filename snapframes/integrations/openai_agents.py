"""An input filter and a recall tool for the OpenAI Agents SDK."""

import asyncio
import uuid
from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.compaction.compactor import Compactor
from snapframes.compaction.ledger import Receipt
from snapframes.extras import needs_extra
from snapframes.integrations import tool_calls
from snapframes.integrations.exchange import Binding, Exchange, Naming
from snapframes.transcript.message import Json, Tool
from snapframes.wire.attachments import data_url
from snapframes.wire.codec import present
from snapframes.wire.formats import codec_named

with needs_extra("openai-agents"):
    from agents import FunctionTool, Handoff, RunHooks, ToolOutputImage, ToolOutputText, get_current_trace, handoff
    from agents.run import CallModelData, ModelInputData
    from agents.tool_guardrails import ToolGuardrailFunctionOutput, ToolInputGuardrail, ToolInputGuardrailData

__all__ = ["CompactionFilter"]

_FORMAT = "openai-responses"


class CompactionFilter:
    """For `RunConfig(call_model_input_filter=...)`. List `tool` among the agent's tools.

    A filter never sees a response, so pass `hooks` to the runner for the compactor to learn from the bills. Unless
    `conversation` is given, the conversation is the trace's `group_id`, or without one the run. With `verify`, a call
    to a function tool that has a suspected misread is not run, and the model gets the exact text.
    """

    def __init__(
        self, compactor: Compactor, *, conversation: Naming = None, aliases: Collection[str] = (), verify: bool = False
    ) -> None:
        self._binding, self._verify = Binding(compactor, conversation, aliases, adopts_model=True), verify
        self._runs: WeakKeyDictionary[Any, _Run] = WeakKeyDictionary()
        self.tool = FunctionTool(
            RECALL_TOOL.name, RECALL_TOOL.description, RECALL_TOOL.parameters, self._recall, strict_json_schema=False
        )
        self.hooks: RunHooks[Any] = _Billing(self)

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        given, agent, run = data.model_data, data.agent, self._run()
        if not given.input or not self._binding.serves(getattr(agent.model, "model", agent.model)):
            return given
        if _answers_unseen_calls(given.input):
            self._binding.warn_once("the server holds this history and a request has only the new part: left alone")
            return given
        body = {"input": given.input, **present(instructions=given.instructions, tools=_tools(agent))}
        exchange = Exchange(self._binding.compactor, self._binding.conversation(run.name), body, _FORMAT)
        await asyncio.to_thread(exchange.compact)
        run.unbilled[id(agent)] = exchange
        if self._verify:
            _guard(agent, self._binding.compactor, exchange.receipt)
        return ModelInputData(exchange.body["input"], given.instructions)

    async def _recall(self, context: Any, arguments: str) -> Any:
        conversation = self._binding.conversation(self._run().name)
        text, images = await asyncio.to_thread(tool_calls.recall, self._binding.compactor, arguments, conversation)
        shown = [ToolOutputImage(image_url=data_url(image)) for image in images]
        return [ToolOutputText(text=text), *shown] if shown else text

    def _run(self) -> "_Run":
        """A trace is all that a filter and a tool both know of their run. Each run has one, even with tracing off."""
        trace = get_current_trace()
        if trace is None:
            return _Run(None)
        if trace not in self._runs:
            self._runs[trace] = _Run(getattr(trace, "group_id", None) or f"run-{uuid.uuid4().hex}")
        return self._runs[trace]


class _Run:
    def __init__(self, name: str | None) -> None:
        self.name = name
        self.unbilled: dict[int, Exchange] = {}


class _Billing(RunHooks[Any]):
    def __init__(self, compaction: CompactionFilter) -> None:
        self._compaction = compaction

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        if exchange := self._compaction._run().unbilled.pop(id(agent), None):
            await exchange.aobserve(response)
            if not self._compaction._verify:
                await asyncio.to_thread(exchange.log_misreads, response.output)


def _guard(agent: Any, compactor: Compactor, receipt: Receipt | None) -> None:
    """The SDK stops a call only by a guardrail on its tool. Ours does nothing in a run that has not asked for it."""
    if (trace := get_current_trace()) and receipt:
        _GUARDED.setdefault(trace, {})[id(agent)] = compactor, receipt
    for tool in agent.tools:
        if isinstance(tool, FunctionTool) and _GUARDRAIL not in (tool.tool_input_guardrails or ()):
            tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), _GUARDRAIL]


async def _check_call(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
    trace, context = get_current_trace(), data.context
    if trace and (guarded := _GUARDED.get(trace, {}).get(id(data.agent))):
        compactor, receipt = guarded
        call = tool_calls.tool_use(context.tool_name, context.tool_arguments, context.tool_call_id)
        said = await asyncio.to_thread(
            tool_calls.objection, compactor, call, receipt.conversation, receipt, verify=True
        )
        if said:
            return ToolGuardrailFunctionOutput.reject_content(said)
    return ToolGuardrailFunctionOutput.allow()


_GUARDRAIL: ToolInputGuardrail[Any] = ToolInputGuardrail(_check_call, "snapframes")
# By a run's trace and its agent, the last request that was compacted for it.
_GUARDED: WeakKeyDictionary[Any, dict[int, tuple[Compactor, Receipt]]] = WeakKeyDictionary()


def _answers_unseen_calls(items: list[Any]) -> bool:
    """A filter is not told of `previous_response_id`, but such a request opens with results and lacks their calls."""
    kind = items[0].get("type", "") if isinstance(items[0], dict) else ""
    return bool(kind.endswith("_output") or kind == "mcp_approval_response")


def _tools(agent: Any) -> list[Json]:
    """Those of MCP servers are not known here; the first bill makes up for them."""
    tools = [Tool(t.name, t.description, t.params_json_schema) for t in agent.tools if isinstance(t, FunctionTool)]
    handoffs = (target if isinstance(target, Handoff) else handoff(target) for target in agent.handoffs)
    tools += [Tool(h.tool_name, h.tool_description, h.input_json_schema) for h in handoffs]
    return [codec_named(_FORMAT).write_tool(tool) for tool in tools]
