"""The Agent Trajectory Interchange Format, which Harbor writes for many agents: one document of steps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from snapframes.logs.document import Document
from snapframes.logs.reading import Reading, untyped
from snapframes.transcript.message import Json, Kind, Part, Role
from snapframes.transcript.parts import call_part, data_url_media, marked_part, media_part, other_part, text_part
from snapframes.wire.codec import content_list, result_part
from snapframes.wire.openai_chat import function_tool

NAME = "atif"
_FAILURE = "[error] tool reported failure"
_SECTION = re.compile(r"(?:\A|\n\n?)\[(stdout|stderr)\]\n|(?=\n\[(?:exit_code|interrupted|is_image)\] )")


def recognises(document: Document) -> bool:
    return str(document.root.get("schema_version")).upper().startswith("ATIF")


def read(document: Document, reading: Reading) -> None:
    agent = document.root.get("agent") or {}
    reading.tools = [function_tool(tool.get("function", tool)) for tool in agent.get("tool_definitions") or ()]
    from_claude_code = agent.get("name") == "claude-code"
    steps = document.root["steps"]
    # A subagent's work comes back as the result of the call that started it, unless this is the subagent's own file.
    is_subagent = all(map(_is_sidechain, steps))

    def read_step(step: Json) -> None:
        if is_subagent or not _is_sidechain(step):
            _read_step(step, reading, from_claude_code)

    reading.each(steps, read_step)


def _is_sidechain(step: Json) -> bool:
    return bool((step.get("extra") or {}).get("is_sidechain"))


def _read_step(step: Json, reading: Reading, from_claude_code: bool) -> None:
    source = step["source"]
    calls = [call_part(c["function_name"], c["tool_call_id"], c.get("arguments")) for c in step.get("tool_calls") or ()]
    if source == "agent":
        reasoning = [marked_part(step["reasoning_content"], Kind.REASONING)] if step.get("reasoning_content") else []
        reading.add("assistant", *reasoning, *_parts("assistant", step.get("message")), *calls)
    elif source == "user":
        reading.add("user", *_parts("user", step.get("message")))
    elif source != "system":
        reading.skip_unknown(source)
    elif reading.messages and reading.messages[-1].role != "system":
        reading.add("user", *untyped(_parts("user", step.get("message"))))
    else:
        reading.add("system", *_parts("system", step.get("message")))
    observed = (step.get("observation") or {}).get("results") or []
    # Terminal agents give one screen for all of a step's calls, and name none of them.
    unnamed = calls[-1].call_id if calls and len(observed) == 1 else ""
    for entry in observed:
        result = result_part(_parts("user", entry.get("content")), call_id=str(entry.get("source_call_id") or unnamed))
        result = _without_repeats(result) if from_claude_code else result
        reading.add("user", result if result.call_id else replace(result, kind=Kind.OBSERVATION))


def _parts(role: Role, content: Any) -> Iterator[Part]:
    for block in content_list(content or None, "text"):
        if block["type"] == "text":
            yield text_part(role, block["text"])
        elif block["type"] in ("image", "audio"):
            source = block["source"]
            yield media_part(role, data_url_media(source["path"], mime=str(source["media_type"])))
        else:
            yield other_part(block)


def _without_repeats(result: Part) -> Part:
    """Harbor appends Claude Code's own record of a result to the result, and the model never saw that."""
    failed = result.text.endswith(_FAILURE)
    text = result.text.removesuffix(_FAILURE).removesuffix("\n\n") if failed else result.text
    head, _, last_line = text.rpartition("\n")
    if last_line.startswith("[metadata] {"):
        text = head.removesuffix("\n")
    output, *sections = _SECTION.split(text, maxsplit=3)
    kept = [
        f"\n[{stream}]\n{content}" if stream else content
        for stream, content in zip(sections[::2], sections[1::2], strict=True)
        if not stream or content.strip() not in output
    ]
    return replace(result, text=output + "".join(kept), is_error=failed)
