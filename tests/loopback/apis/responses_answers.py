"""What OpenAI's Responses API sends back."""

import json

from tests.loopback.apis.responses_rules import items_of
from tests.loopback.prompt import seal


def count(prompt):
    return {"object": "response.input_tokens", "input_tokens": prompt.tokens}


def compaction_threshold(body):
    entries = body.get("context_management") or []
    return next((entry.get("compact_threshold") for entry in entries if entry["type"] == "compaction"), None)


def _usage(usage):
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.written_tokens},
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }


def _output(reply, prompt, serial):
    stem = serial if reply.thinking is None else f"{serial}_reasoned"
    items, part = [], {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.stop == "refusal":
        part = {"type": "refusal", "refusal": reply.text or "I can't help with that."}
    if reply.text or reply.stop == "refusal":
        message = {"type": "message", "id": f"msg_{stem}_0", "role": "assistant", "status": "completed"}
        items.append({**message, "content": [part]})
    for index, call in enumerate(reply.calls):
        item = {"type": "function_call", "id": f"fc_{stem}_{index}", "call_id": call.id or f"call_{serial}_{index}"}
        if isinstance(call.arguments, str):
            item |= {
                "type": "custom_tool_call",
                "id": f"ctc_{stem}_{index}",
                "name": call.name,
                "input": call.arguments,
            }
        else:
            item |= {"name": call.name, "arguments": json.dumps(call.arguments), "status": "completed"}
        items.append(item | ({"namespace": call.namespace} if call.namespace else {}))
    if reply.thinking is not None:
        sealed = seal(text=reply.thinking, prefix=prompt.prefix.hex(), next=items[0]["id"] if items else None)
        items.insert(0, {"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": sealed})
    return items


def answer(request, serial):
    is_cut = request.reply.stop == "cut-off"
    dropped = {"type": "reasoning", "action": "removed", "reason": "prefix_mismatch"}
    return {
        "id": f"resp_{serial}",
        "object": "response",
        "created_at": 0,
        "model": request.model,
        "status": "incomplete" if is_cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        "error": None,
        "output": _output(request.reply, request.prompt, serial),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(request.usage),
        "input_transformations": [{**dropped, "id": identifier} for identifier in request.dropped],
    }


def compacted(request, serial):
    """The endpoint returns the user's messages and then the item; a threshold's item stands for all before it."""
    is_inline = compaction_threshold(request.body) is not None
    sealed = seal(text=request.reply.text, replaces_all=is_inline)
    output = []
    for item in [] if is_inline else items_of(request.body):
        if item.get("role") == "user":
            content = item["content"]
            content = [{"type": "input_text", "text": content}] if isinstance(content, str) else content
            output.append({"type": "message", "role": "user", "status": "completed", "content": content})
    output.append({"type": "compaction", "id": f"cmp_{serial}", "encrypted_content": sealed})
    document = {"id": f"resp_{serial}", "object": "response.compaction", "created_at": 0}
    return {**document, "output": output, "usage": _usage(request.usage)}


def resumed_body(body, compaction):
    return {**body, "input": compaction["output"]}


def joined(compaction, response):
    return {**response, "output": compaction["output"] + response["output"]}


def _item_events(item, place):
    blank = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
    yield {"type": "response.output_item.added", **place, "item": {**item, **blank}}
    within = {**place, "item_id": item["id"]}
    if item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", **within, "delta": item["arguments"]}
        yield {"type": "response.function_call_arguments.done", **within, "arguments": item["arguments"]}
    for index, part in enumerate(item.get("content", [])):
        key, extra = ("text", {"logprobs": []}) if part["type"] == "output_text" else ("refusal", {})
        text, at = part[key], {**within, "content_index": index}
        yield {"type": "response.content_part.added", **at, "part": {**part, key: ""}}
        for half in (text[: len(text) // 2], text[len(text) // 2 :]):
            yield {"type": f"response.{part['type']}.delta", **at, **extra, "delta": half}
        yield {"type": f"response.{part['type']}.done", **at, **extra, key: text}
        yield {"type": "response.content_part.done", **at, "part": part}
    yield {"type": "response.output_item.done", **place, "item": item}


def _opening(response):
    opening = {**response, "status": "in_progress", "output": [], "usage": None}
    return [{"type": f"response.{stage}", "response": opening} for stage in ("created", "in_progress")]


def _numbered(stream):
    return [{**event, "sequence_number": number} for number, event in enumerate(stream)]


def events(response, _body):
    stream = _opening(response)
    for index, item in enumerate(response["output"]):
        stream += _item_events(item, {"output_index": index})
    return _numbered([*stream, {"type": f"response.{response['status']}", "response": response}])


def failure_events(request, error):
    """The stream opens as any other does, and only then fails."""
    response = {"id": "resp_failed", "object": "response", "created_at": 0, "model": request.model, "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    failed = {**response, "status": "failed", "error": {"code": error.code or "server_error", "message": error.message}}
    ending = [{"type": "error", **error.body(request.format)}, {"type": "response.failed", "response": failed}]
    return _numbered(_opening(response) + ending)
