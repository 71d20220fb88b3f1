"""What Bedrock's Converse API accepts.

The shapes come from botocore's service model, and the other rules from AWS's documentation and Bedrock's own errors.
Bedrock hands the request on in the model's own format, so Anthropic's rules for Claude then apply as well.
"""

import base64
import dataclasses
import functools
import itertools
import json
import re

import botocore.loaders
import botocore.model

from tests.loopback.apis import anthropic_rules
from tests.loopback.rejection import Rejected, require

MAX_BYTES = 20_000_000
MOST_IMAGES, MOST_IMAGE_BYTES = 20, 3_750_000
MOST_DOCUMENTS, MOST_DOCUMENT_BYTES = 5, 4_500_000
SCALARS = {"string": str, "blob": str, "boolean": bool, "integer": int, "float": (int, float)}


@functools.cache
def service():
    return botocore.model.ServiceModel(botocore.loaders.Loader().load_service_model("bedrock-runtime", "service-2"))


def read(reader, request):
    body = request.body["input"]["converse"] if request.kind == "count" else request.body
    settings = {key: value for key, value in body.items() if key != "messages"}
    operation = service().operation_model("ConverseStream" if request.stream else "Converse")
    conform({**settings, "modelId": request.model}, operation.input_shape, "body")
    messages = body.get("messages")
    require(isinstance(messages, list) and messages, "A conversation must start with a user message.")
    claudes = [reader.once(_read_message, message, f"messages.{index}") for index, message in enumerate(messages)]
    tools = body.get("toolConfig", {}).get("tools", [])
    _check_turns(messages, tools)
    blocks = [block for message in messages for block in message["content"]]
    inner = [each for block in blocks for each in block.get("toolResult", {}).get("content", ())]
    names = [block["document"]["name"] for block in blocks + inner if "document" in block]
    require(len(set(names)) == len(names), "Messages can't contain duplicate document names.")
    has_point = any("cachePoint" in block for block in (*tools, *body.get("system", ()), *blocks))
    caches = "claude" in request.model or "nova" in request.model
    require(caches or not has_point, "You invoked an unsupported model or your request did not allow prompt caching.")
    fields = dict(body.get("additionalModelRequestFields") or {})
    headers = {"anthropic-beta": ",".join(fields.pop("anthropic_beta", ()))}
    head = {"tools": _translated(tools, "toolConfig.tools"), "system": _translated(body.get("system", ()), "system")}
    translated = {"model": request.model, "max_tokens": 1, **fields, **head, "messages": claudes}
    return anthropic_rules.read(reader, dataclasses.replace(request, body=translated, headers=headers))


def conform(value, shape, path):
    kind, rules = shape.type_name, shape.metadata
    if kind == "structure" and shape.is_document_type:
        return
    expected = {"structure": dict, "map": dict, "list": list, **SCALARS}[kind]
    require(isinstance(value, expected), f"{path}: expected a {kind}")
    if kind == "structure":
        require(value.keys() <= shape.members.keys(), f"{path}: unknown keys {value.keys() - shape.members.keys()}")
        require(value.keys() >= set(shape.required_members), f"{path}: it needs {shape.required_members}")
        require(not shape.is_tagged_union or len(value) == 1, f"{path}: exactly one key must be set")
        for key, inner in value.items():
            conform(inner, shape.members[key], f"{path}.{key}")
        return
    for index, inner in enumerate(value if kind == "list" else ()):
        conform(inner, shape.member, f"{path}.{index}")
    size = len(value) if isinstance(value, str | list | dict) else value
    require(rules.get("min", size) <= size <= rules.get("max", size), f"{path}: its size or value is out of range")
    require(value in rules.get("enum", [value]), f"{path}: it must be one of {rules.get('enum')}")
    require("pattern" not in rules or re.fullmatch(rules["pattern"], value), f"{path}: it must match the pattern")


def _check_turns(messages, tools):
    """Not every model on Bedrock insists that roles alternate. This server does."""
    require(messages[0]["role"] == "user", "A conversation must start with a user message.")
    for index, (one, following) in enumerate(itertools.pairwise(messages), 1):
        alternates = one["role"] != following["role"] or one["role"] == "system"
        require(alternates, "A conversation must alternate between user and assistant roles.")
        calls = {block["toolUse"]["toolUseId"] for block in one["content"] if _is_callers(block)}
        results = {block["toolResult"]["toolUseId"] for block in following["content"] if "toolResult" in block}
        require(calls <= results, f"Expected toolResult blocks at messages.{index}.content for {calls - results}")
    has_calls = any("toolUse" in block for message in messages for block in message["content"])
    require(tools or not has_calls, "The toolConfig field must be defined when using toolUse and toolResult blocks.")


def _is_callers(block):
    return "toolUse" in block and "type" not in block["toolUse"]


def _read_message(_reader, message, path):
    conform(message, service().shape_for("Message"), path)
    content = message["content"]
    require(content, f"The content field in the Message object at {path} is empty.")
    inner = [each for block in content for each in block.get("toolResult", {}).get("content", ())]
    images = sum("image" in block for block in content + inner)
    documents = sum("document" in block for block in content)
    require(images <= MOST_IMAGES, f"{path}: too many images and documents: {images} + 0 > {MOST_IMAGES}")
    require(documents <= MOST_DOCUMENTS, f"{path}: You can't include more than {MOST_DOCUMENTS} documents.")
    require(message["role"] == "user" or not (images or documents), f"{path}: only a user message may hold files")
    has_text = any("text" in block or "guardContent" in block for block in content)
    require(has_text or not documents, f"{path}: A text block must be included when using documents.")
    if message["role"] == "assistant":
        # Calls that the server ran, and their results, have no equal that Claude would check.
        is_servers = [block for block in content if "toolResult" in block or "type" in block.get("toolUse", ())]
        content = [{"text": json.dumps(block)} if block in is_servers else block for block in content]
    return {"role": message["role"], "content": _translated(content, f"{path}.content")}


def _translated(blocks, path):
    claudes = []
    for before, block in itertools.pairwise([None, *blocks]):
        if "cachePoint" not in block:
            claudes.append(_claudes_block(block, path))
            continue
        require(before and "cachePoint" not in before, f"{path}: There is nothing available to cache.")
        is_cacheable = "reasoningContent" not in before and before.get("document", {}).get("format", "pdf") == "pdf"
        require(is_cacheable, f"{path}: a cache point cannot follow this block")
        claudes[-1]["cache_control"] = {**block["cachePoint"], "type": "ephemeral"}
    return claudes


def _claudes_block(block, path):
    ((kind, value),) = block.items()
    match kind:
        case "text":
            return {"type": "text", "text": value}
        case "guardContent":
            return _claudes_block({"text": value["text"]["text"]} if "text" in value else value, path)
        case "toolSpec":
            schema = value["inputSchema"]["json"]
            return {"name": value["name"], "description": value.get("description", ""), "input_schema": schema}
        case "systemTool":
            return {"name": value["name"], "input_schema": {"type": "object"}}
        case "image" if "bytes" in value["source"]:
            require(len(_decoded(value, path)) <= MOST_IMAGE_BYTES, f"{path}: image exceeds 3.75 MB maximum")
            source = {"type": "base64", "media_type": f"image/{value['format']}", "data": value["source"]["bytes"]}
            return {"type": "image", "source": source}
        case "document" if "bytes" in value["source"]:
            data = _decoded(value, path)
            require(len(data) <= MOST_DOCUMENT_BYTES, f"{path}: document exceeds 4.5 MB maximum")
            require(re.fullmatch(r"(?!.*\s\s)[A-Za-z0-9\s()\[\]-]+", value["name"]), f"{path}: invalid document name")
            source = {"type": "text", "media_type": "text/plain", "data": data.decode(errors="replace")}
            return {"type": "document", "source": source}
        case "toolUse":
            require(isinstance(value["input"], dict), f"{path}: The format of toolUse.input is invalid.")
            return {"type": "tool_use", "id": value["toolUseId"], "name": value["name"], "input": value["input"]}
        case "toolResult":
            content = [_claudes_block(inner, path) for inner in value["content"] if inner.get("text", "?").strip()]
            is_error = value.get("status") == "error"
            return {"type": "tool_result", "tool_use_id": value["toolUseId"], "content": content, "is_error": is_error}
        case "reasoningContent" if "reasoningText" in value:
            thought = value["reasoningText"]
            return {"type": "thinking", "thinking": thought["text"], "signature": thought.get("signature", "")}
        case "reasoningContent":
            return {"type": "redacted_thinking", "data": value["redactedContent"]}
    return {"type": "text", "text": json.dumps(value, ensure_ascii=False)}


def _decoded(file, path):
    try:
        return base64.b64decode(file["source"]["bytes"], validate=True)
    except ValueError as error:
        raise Rejected(f"{path}: invalid base64") from error
