"""What OpenAI's Responses API accepts."""

import functools
import json
import re

from openai.types.responses import ResponseInputItemParam, ToolParam
from openai.types.responses.response_create_params import ResponseCreateParamsBase

from tests.loopback import models
from tests.loopback.apis.openai_common import MAX_BYTES as MAX_BYTES
from tests.loopback.apis.openai_common import check_image_count, check_name, read_content, read_tools
from tests.loopback.prompt import Prompt, extend, unseal
from tests.loopback.rejection import require
from tests.loopback.schema import conform

CLIENT_CALLS = ("function_call", "custom_tool_call", "computer_call", "shell_call", "apply_patch_call")
OUTPUTS = tuple(f"{kind}_output" for kind in (*CLIENT_CALLS, "local_shell_call"))
# Checked one by one, or sent by Codex and not typed in the SDK.
SET_ASIDE = ("input", "tools", "stream", "client_metadata")
# The server names an item that it made after reasoning so that the reasoning's id can be read from it.
DEPENDENT_ID = re.compile(r"[a-z]+_(\w+)_reasoned_\d+")


def items_of(body):
    items = body.get("input") or []
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def read(reader, request):
    body, items = request.body, items_of(request.body)
    settings = {key: value for key, value in body.items() if key not in SET_ASIDE}
    conform(settings, ResponseCreateParamsBase, "body")
    is_continued = body.get("previous_response_id") or body.get("conversation")
    require(isinstance(items, list) and (items or is_continued), "Missing required parameter: 'input'.", param="input")
    head = reader.once(read_tools, body.get("tools") or [], "tools", ToolParam)
    if body.get("instructions"):
        head = [*head, reader.once(_read_instructions, body["instructions"], "instructions")]
    units = [reader.once(_read_item, item, f"input.{index}", request.model) for index, item in enumerate(items)]
    _check_pairing(units, is_continued)
    _check_reasoning(units)
    prompt = _bind_reasoning(head, units, request.model)
    check_image_count(prompt)
    return prompt


def _read_instructions(reader, text, _path):
    return reader.unit("system", "message", {"text": text}, text)


def _check_item(item, path):
    """Codex sends what the SDK's items lack: messages between agents, an id on every message, and notes of its own."""
    require(isinstance(item, dict), f"{path}: Input should be a valid dictionary")
    untyped = {"internal_chat_message_metadata_passthrough"}
    if item.get("role") in ("user", "developer") and "content" in item:
        untyped.add("id")
    if item.get("type") == "agent_message":
        require(item.keys() >= {"author", "recipient", "content"}, f"{path}: Field required")
    else:
        conform({key: value for key, value in item.items() if key not in untyped}, ResponseInputItemParam, path)


def _read_item(reader, item, path, model):
    _check_item(item, path)
    kind = item.get("type") or ("message" if "role" in item else "item_reference")
    role = item.get("role") or ("user" if kind.endswith(("_output", "agent_message")) else "assistant")
    require(0 < len(item.get("call_id") or "-") <= 64, f"Invalid '{path}.call_id': string too long.")
    claims = unseal(item.get("encrypted_content"))
    text, pictures, tokens, identity = "", [], 0, None
    if kind == "message":
        if role == "assistant" and isinstance(item["content"], list):
            is_output = all(part["type"] in ("output_text", "refusal") for part in item["content"])
            require(is_output, f"{path}: Invalid value. Supported values are: 'output_text' and 'refusal'.")
        text, pictures, tokens = read_content(item["content"], model)
        # Clients replay a message with or without its id and annotations, and the model sees neither.
        identity = None if pictures else text
    elif kind in OUTPUTS:
        text, pictures, tokens = read_content(item.get("output"), model)
    elif kind == "function_call":
        check_name(item["name"], path)
        text = item["name"] + item["arguments"]
        identity = [item["call_id"], text]
    elif kind in ("reasoning", "compaction"):
        text, identity = (claims or {}).get("text", ""), [item.get("encrypted_content") or item.get("id")]
    else:
        text = json.dumps(item, ensure_ascii=False)
    return reader.unit(
        role, kind, item, text, images=pictures, extra_tokens=tokens + 4, identity=identity, claims=claims
    )


def _check_pairing(units, is_continued):
    identifiers, called, waiting = set(), set(), set()
    # Calls that may stay open, or be answered more than once.
    open_ended = set()
    for unit in units:
        identifier, call = unit.source.get("id"), unit.source.get("call_id")
        if unit.kind == "local_shell_call_output":
            identifier, call = None, identifier
        require(not identifier or identifier not in identifiers, f"Duplicate item found with id {identifier}.")
        identifiers.add(identifier)
        if unit.kind in (*CLIENT_CALLS, "local_shell_call"):
            require(call not in called, f"Duplicate call_id {call}: call ids must be unique.", param="input")
            called.add(call)
            (open_ended if unit.source.get("async") else waiting).add(call)
            if unit.kind == "custom_tool_call":
                open_ended.add(call)
        elif unit.kind in OUTPUTS and (call or not unit.source.get("name")):
            is_expected = call in waiting or call in open_ended or (is_continued and call not in called)
            require(is_expected, f"No tool call found for function call output with call_id {call}.", param="input")
            waiting.discard(call)
    require(not waiting, f"No tool output found for function call {min(waiting, default='')}.", param="input")


def _check_reasoning(units):
    seen = set()
    for unit, following in zip(units, [*units[1:], None], strict=False):
        identifier = unit.source.get("id") or ""
        if unit.kind == "reasoning":
            seen.add(identifier)
            is_followed = following is not None and following.role == "assistant"
            if is_followed and unit.claims:
                is_followed = following.source.get("id") in (None, unit.claims["next"])
            problem = f"Item '{identifier}' of type 'reasoning' was provided without its required following item."
            require(is_followed, problem, param="input")
        elif dependent := DEPENDENT_ID.fullmatch(identifier):
            problem = f"Item '{identifier}' of type '{unit.kind}' was provided without its required 'reasoning' item."
            require(f"rs_{dependent[1]}" in seen, problem, param="input")


def _bind_reasoning(head, units, model):
    binds = "gpt" in model and models.version(model) >= (6, 2)
    start = functools.reduce(extend, head, b"")
    prompt = Prompt(head, [], start)
    for unit in units:
        if unit.kind == "compaction" and unit.claims and unit.claims["replaces_all"]:
            prompt = Prompt(head, [], start)
        if unit.kind != "reasoning":
            prompt.prefix = extend(prompt.prefix, unit)
        elif binds and unit.claims and unit.claims["prefix"] != prompt.prefix.hex():
            prompt.dropped.append(unit.source.get("id"))
            continue
        prompt.units.append(unit)
    return prompt
