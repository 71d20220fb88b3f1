"""The recall tool for any MCP client, over standard input and output or through the proxy."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from snapframes.archive.archive import Archive, UnknownConversationError
from snapframes.archive.recall import NothingArchivedError, Recall
from snapframes.archive.recall_tool import RECALL_TOOL, Recalled, recalled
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
            raise NothingArchivedError from None

    return recall_for


def serve(recall_for: Callable[[str], Recall], version: str) -> None:
    """`recall_for` gives the history that a call's reference means."""

    async def run() -> None:
        server = recall_server(lambda _, ref: recall_for(ref), version)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())


def recall_server(recall_for: Callable[[Any, str], Recall], version: str) -> Server[Any]:
    """`recall_for` is given the HTTP request that carried the call, if one did, and the call's reference."""

    def reply(request: Any, name: str, arguments: Any) -> Recalled:
        if name != RECALL_TOOL.name:
            raise InputError(f"the only tool here is {RECALL_TOOL.name}")
        return recalled(arguments, partial(recall_for, request), sends_images=True)

    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        tool = types.Tool(
            name=RECALL_TOOL.name,
            description=RECALL_TOOL.description,
            input_schema=RECALL_TOOL.parameters,
            annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
        )
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            found = await asyncio.to_thread(reply, context.request, call.name, call.arguments)
        except SnapframesError as error:
            failure = types.TextContent(text=sendable(f"Cannot recall: {error}."))
            return types.CallToolResult(content=[failure], is_error=True)
        images = (types.ImageContent(data=image.data, mime_type=image.mime) for image in found.images)
        return types.CallToolResult(content=[types.TextContent(text=found.text), *images], is_error=False)

    return Server("snapframes", version=version, on_list_tools=list_tools, on_call_tool=call_tool)
