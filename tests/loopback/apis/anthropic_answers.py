"""What Anthropic's Messages API sends back."""

import json

from tests.loopback.prompt import digest, seal

STOP_REASONS = {"end": "end_turn", "cut-off": "max_tokens", "refusal": "refusal"}


def count(prompt):
    return {"input_tokens": prompt.tokens}


def compaction_threshold(body):
    for edit in (body.get("context_management") or {}).get("edits") or []:
        if edit["type"] == "compact_20260112":
            return (edit.get("trigger") or {}).get("value", 150_000)
    return None


def _usage(usage):
    hour = usage.written_for_an_hour_tokens
    return {
        "input_tokens": usage.input_tokens - usage.cached_tokens - usage.written_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "cache_creation_input_tokens": usage.written_tokens,
        "cache_creation": {"ephemeral_1h_input_tokens": hour, "ephemeral_5m_input_tokens": usage.written_tokens - hour},
        "output_tokens": usage.output_tokens,
    }


def answer(request, serial):
    reply, prompt, content = request.reply, request.prompt, []
    if reply.thinking is not None:
        text = digest(reply.thinking).hex()
        signature = seal(id=serial, after=prompt.last_thought, prefix=prompt.prefix.hex(), text=text)
        content.append({"type": "thinking", "thinking": reply.thinking, "signature": signature})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    for index, call in enumerate(reply.calls):
        identifier = call.id or f"toolu_{serial}_{index}"
        content.append({"type": "tool_use", "id": identifier, "name": call.name, "input": call.arguments})
    message = {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls and reply.stop == "end" else STOP_REASONS[reply.stop],
        "stop_sequence": None,
        "usage": _usage(request.usage),
    }
    if request.dropped:
        dropped = {"type": "thinking_dropped", "reason": "prefix_binding_mismatch"}
        message["input_transformations"] = [{**dropped, "path": path} for path in request.dropped]
    return message


def compacted(request, serial):
    """The summary alone. Its cost is in `iterations`, and not in the top-level counts."""
    summary = request.reply.text if request.reply.stop == "end" else ""
    block = {"type": "compaction", "content": summary or None}
    if summary and request.body.get("compaction"):
        block["signature"] = seal(text=digest(summary).hex())
    usage = {"input_tokens": 0, "output_tokens": 0, "iterations": [{"type": "compaction", **_usage(request.usage)}]}
    stop_reason = "compaction" if request.reply.stop == "end" else STOP_REASONS[request.reply.stop]
    return {**answer(request, serial), "content": [block], "stop_reason": stop_reason, "usage": usage}


def resumed_body(body, compaction):
    """The request that the model goes on from after a threshold compaction, or None if it is to pause."""
    if any(edit.get("pause_after_compaction") for edit in body["context_management"]["edits"]):
        return None
    return {**body, "messages": [{"role": "assistant", "content": compaction["content"]}]}


def joined(compaction, message):
    iterations = [*compaction["usage"]["iterations"], {"type": "message", **message["usage"]}]
    usage = {**message["usage"], "iterations": iterations}
    return {**message, "content": compaction["content"] + message["content"], "usage": usage}


def _deltas(block):
    match block["type"]:
        case "text":
            halves = block["text"][: len(block["text"]) // 2], block["text"][len(block["text"]) // 2 :]
            return {"text": ""}, [{"type": "text_delta", "text": half} for half in halves]
        case "thinking":
            return {"thinking": "", "signature": ""}, [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
        case "tool_use":
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    return {"content": None}, [{"type": "compaction_delta", "content": block["content"]}]


def events(message, _body):
    opening = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        blank, deltas = _deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **blank}}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    usage = {key: value for key, value in message["usage"].items() if key != "cache_creation"}
    yield {"type": "message_delta", "delta": delta, "usage": usage}
    yield {"type": "message_stop"}
