"""What OpenAI's Chat Completions API sends back."""

import json


def answer(request, serial):
    reply, usage = request.reply, request.usage
    message = {"role": "assistant", "content": reply.text or (None if reply.calls else ""), "refusal": None}
    if reply.stop == "refusal":
        message |= {"content": None, "refusal": reply.text or "I can't help with that."}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id or f"call_{serial}_{index}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(reply.calls)
        ]
    finish = "length" if reply.stop == "cut-off" else "tool_calls" if reply.calls else "stop"
    return {
        "id": f"chatcmpl-{serial}",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.written_tokens},
        },
    }


def events(completion, body):
    (choice,) = completion["choices"]
    message, deltas = choice["message"], [{"role": "assistant"}]
    for key in ("content", "refusal"):
        if (text := message[key]) is not None:
            deltas += [{key: text[: len(text) // 2]}, {key: text[len(text) // 2 :]}]
    deltas += [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(message.get("tool_calls", []))]
    chunk = {**completion, "object": "chat.completion.chunk", "usage": None}
    for delta in deltas:
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if (body.get("stream_options") or {}).get("include_usage"):
        yield {**chunk, "choices": [], "usage": completion["usage"]}
    yield "[DONE]"
