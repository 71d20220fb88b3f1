"""Finds the agent's latest plan or to-do list. Agents that lose it fail far more often."""

import re
from collections.abc import Sequence

from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind
from snapframes.transcript.parts import arguments_object

_PLAN_TOOL = re.compile(
    r"todo_?write|write_?todos?|update_?(plan|todo\w*)|exit_?plan_?mode|set_?todo\w*|task_tracker", re.I
)
_CHECKBOX = re.compile(r"^[ \t]{0,8}(?:[-*]|\d+\.) \[[ xX~-]\] ", re.MULTILINE)
_PLAN_HEADING = re.compile(r"\b(?:plan|to-?do(?: list)?|next steps)\W{0,4}\n\s{0,8}(?:1[.)]|[-*]) ", re.IGNORECASE)
_TASK_NUMBER = re.compile(r"#(\d+)")


def latest_plan(blocks: Sequence[Block]) -> tuple[int, str] | None:
    """Its block number and text. A tool's plan wins over a later one in prose, unless the user spoke between them."""
    in_prose = None
    for block in reversed(blocks):
        part = block.part
        if part.kind is Kind.CALL and part.tool in ("TaskCreate", "TaskUpdate"):
            # Built up call by call, so no single block shows it, even in the tail.
            return _task_list(blocks)
        if part.kind is Kind.CALL and _PLAN_TOOL.fullmatch(part.tool.rpartition("__")[2]):
            return block.number, block.text
        if in_prose and part.kind is Kind.USER:
            break
        if part.kind is Kind.ASSISTANT and not in_prose and _is_plan(block.text):
            in_prose = block.number, block.text
    return in_prose


def _is_plan(text: str) -> bool:
    return "\n" in text and (len(_CHECKBOX.findall(text)) > 1 or bool(_PLAN_HEADING.search(text)))


def _task_list(blocks: Sequence[Block]) -> tuple[int, str] | None:
    tasks: dict[str, dict[str, object]] = {}
    first = 0
    for block in blocks:
        if block.call and block.tool == "TaskCreate" and (created := _TASK_NUMBER.search(block.text)):
            tasks[created[1]] = {"status": "pending", **arguments_object(block.call.arguments)}
            first = first or block.number
        elif block.kind is Kind.CALL and block.tool == "TaskUpdate":
            change = arguments_object(block.part.arguments)
            tasks.get(str(change.get("taskId")), {}).update(change)
    lines = [f"Task {key} ({task['status']}): {task.get('subject')}" for key, task in tasks.items()]
    return (first, "\n".join(lines)) if lines else None
