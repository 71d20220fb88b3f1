"""What Gemini's generateContent accepts. Keys come in camel case and in snake case, and base64 in both alphabets."""

import json

import pydantic
from google.genai import types
from pydantic.alias_generators import to_snake

from tests.loopback import images, models
from tests.loopback.prompt import Prompt
from tests.loopback.rejection import Rejected, require

MAX_BYTES = 20_000_000
KEYS = {"contents", "system_instruction", "tools", "tool_config", "generation_config", "safety_settings"}
KEYS |= {"cached_content", "model", "labels", "service_tier", "store", "continuation_token"}
DATA = ("text", "inline_data", "file_data", "function_call", "function_response", "executable_code")
DATA += ("code_execution_result", "tool_call", "tool_response")


def snake_keys(mapping):
    return {to_snake(key): value for key, value in mapping.items()}


def read(reader, request):
    body, model = snake_keys(request.body), request.model
    unknown = sorted(body.keys() - KEYS)
    require(not unknown, f"Invalid JSON payload received. Unknown name {unknown}: Cannot find field.")
    contents = body.get("contents")
    require(isinstance(contents, list) and contents, "GenerateContentRequest.contents: contents is not specified")
    level = snake_keys(body.get("generation_config") or {}).get("media_resolution")
    require("ULTRA" not in (level or ""), "Invalid value at 'generation_config.media_resolution'")
    head = [reader.once(_read_tool, tool, "tools") for tool in body.get("tools") or []]
    if body.get("system_instruction"):
        head += reader.once(_read_content, body["system_instruction"], "system_instruction", model, level)
        require(all(unit.kind in ("tool", "text") for unit in head), "system_instruction: only text is supported")
    turns = [reader.once(_read_content, each, f"contents[{at}]", model, level) for at, each in enumerate(contents)]
    for turn in turns:
        require(turn[0].role in ("user", "model"), "Please use a valid role: user, model.")
    turns = _with_replies_joined(turns)
    # To choose a model or to look for a loop, Gemini CLI asks for JSON about a slice of its history, cut anywhere.
    is_about_a_slice = "response_json_schema" in snake_keys(body.get("generation_config") or {}) and not body.get(
        "tools"
    )
    if request.kind != "count" and not is_about_a_slice:
        _check_pairing(turns)
        if models.version(model) >= (3, 0):
            _check_signatures(turns)
    prompt = Prompt(head, [unit for turn in turns for unit in turn])
    require(len(prompt.images) <= 3600, "Too many images in the request: the maximum is 3600")
    return prompt


def _with_replies_joined(turns):
    """The SDK's chats record a streamed reply as one content a chunk."""
    joined = []
    for turn in turns:
        if joined and joined[-1][0].role == turn[0].role == "model":
            joined[-1] = joined[-1] + turn
        else:
            joined.append(turn)
    return joined


def _parse(shape, value, path):
    require(isinstance(value, dict), f"Invalid value at '{path}': expected an object")
    try:
        return shape.model_validate_json(json.dumps(value))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise Rejected(f"Invalid JSON payload received at '{path}' {first['loc']}: {first['msg']}") from error


def _read_tool(reader, tool, path):
    _parse(types.Tool, tool, path)
    return reader.unit("tools", "tool", tool, json.dumps(tool, ensure_ascii=False))


def _read_content(reader, content, path, model, level):
    parsed = _parse(types.Content, content, path)
    require(parsed.parts, f"{path}.parts: contents.parts must not be empty.")
    return [_read_part(reader, parsed.role or "user", part, path, model, level) for part in parsed.parts]


def _read_part(reader, role, part, path, model, level):
    kinds = [kind for kind in DATA if getattr(part, kind, None) is not None]
    require(len(kinds) == 1, f"{path}.parts: required oneof field 'data' must have one initialized field")
    (kind,), text, holders = kinds, part.text or "", [part]
    if kind in ("function_call", "function_response"):
        owner, function = "model" if kind == "function_call" else "user", getattr(part, kind)
        require(role == owner, f"{path}: a {kind} part belongs in a turn of role {owner}")
        require(function.name, f"{path}.{kind}.name: Name cannot be empty.")
        value = function.args if kind == "function_call" else function.response
        text = function.name + json.dumps(value, ensure_ascii=False)
        holders = getattr(function, "parts", None) or []
        require(not holders or models.version(model) >= (3, 0), f"{path}: Multimodal function responses need Gemini 3")
    pictures, tokens = [], 0
    for holder in holders:
        media = holder.inline_data or holder.file_data
        require(not holder.inline_data or media.mime_type, f"{path}: inline data needs a MIME type")
        if media and (media.mime_type or "").startswith("image/"):
            require(media.mime_type != "image/gif", f"{path}: Unsupported MIME type: image/gif")
            own = getattr(holder.media_resolution, "level", None)
            require(not own or models.version(model) >= (3, 0), f"{path}: media_resolution per part needs Gemini 3")
            pictures.append(images.load(media.data or b"", media.mime_type) if holder.inline_data else images.REMOTE)
            tokens += images.gemini_tokens(pictures[-1], model, own.value if own else level)
    source = part.model_dump(mode="json", exclude_none=True)
    return reader.unit(role, kind, source, text, images=pictures, extra_tokens=tokens + (kind != "inline_data"))


def _names(turn, kind):
    return sorted(unit.source[kind]["name"] for unit in turn if unit.kind == kind)


def _check_pairing(turns):
    calls, previous_role = [], None
    for turn in [*turns, []]:
        responses = _names(turn, "function_response")
        require(calls or not responses, "Please ensure that function response turn comes right after a function call.")
        problem = "Please ensure that the number of function response parts is equal to the number of function call"
        require(len(responses) == len(calls), f"{problem} parts of the function call turn.")
        require(responses == calls, f"Function responses {responses} do not match the calls {calls}.")
        calls = _names(turn, "function_call")
        problem = "Please ensure that function call turn comes immediately after a user turn or a function response."
        require(not calls or previous_role == "user", problem)
        previous_role = turn[0].role if turn else None


def _check_signatures(turns):
    for turn in reversed(turns):
        if turn[0].role == "user" and not _names(turn, "function_response"):
            return
        call = next((unit for unit in turn if unit.kind == "function_call"), None)
        is_signed = call is None or call.source.get("thought_signature")
        require(is_signed, "Function call is missing a thought_signature in functionCall parts.")
