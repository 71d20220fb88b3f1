"""The recall tool for any MCP client, over standard input and output."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from snapframes.archive.archive import Archive, UnknownConversationError
from snapframes.archive.recall import NOTHING_ARCHIVED, Recall
from snapframes.archive.recall_tool import RECALL_TOOL, answer_arguments
from snapframes.errors import InputError, SnapframesError
from snapframes.extras import needs_extra
from snapframes.transcript.parts import sendable

with needs_extra("mcp", "the MCP server"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server


def one_conversation(archive: Archive, conversation: str) -> Callable[[str], Recall]:
    """The conversation is fixed here and is no argument of the tool, so that a model cannot reach another."""

    def recall_for(ref: str) -> Recall:
        try:
            return archive.recall_for_model(conversation, ref)
        except UnknownConversationError as error:
            # That error lists the other conversations, which is for the developer alone.
            logging.getLogger("snapframes").warning("%s", error)
            raise InputError(NOTHING_ARCHIVED) from None

    return recall_for


def serve(recall_for: Callable[[str], Recall], version: str) -> None:
    """`recall_for` gives the history that a call's reference means."""

    def reply(name: str, arguments: Any) -> str:
        if name != RECALL_TOOL.name:
            raise InputError(f"the only tool here is {RECALL_TOOL.name}")
        return answer_arguments(arguments, recall_for)

    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        tool = types.Tool(
            name=RECALL_TOOL.name,
            description=RECALL_TOOL.description,
            input_schema=RECALL_TOOL.parameters,
            annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
        )
        return types.ListToolsResult(tools=[tool])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await asyncio.to_thread(reply, call.name, call.arguments), False
        except SnapframesError as error:
            text, failed = sendable(f"Cannot recall: {error}."), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    async def run() -> None:
        server = Server("snapframes", version=version, on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())
