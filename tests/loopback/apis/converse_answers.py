"""What Bedrock's Converse API sends back, and the binary frames that its streams come in."""

import json
import struct
import zlib

from tests.loopback.apis import anthropic_answers

STOP_REASONS = {"refusal": "content_filtered"}
ERRORS = {404: "ResourceNotFoundException", 429: "ThrottlingException", 500: "InternalServerException"}
STRING_HEADER = 7


def count(prompt):
    return {"inputTokens": prompt.tokens}


def answer(request, serial):
    claudes, usage = anthropic_answers.answer(request, serial), request.usage
    return {
        "output": {"message": {"role": "assistant", "content": [_block(block) for block in claudes["content"]]}},
        "stopReason": STOP_REASONS.get(claudes["stop_reason"], claudes["stop_reason"]),
        "usage": {
            "inputTokens": usage.input_tokens - usage.cached_tokens - usage.written_tokens,
            "outputTokens": usage.output_tokens,
            "totalTokens": usage.input_tokens + usage.output_tokens,
            "cacheReadInputTokens": usage.cached_tokens,
            "cacheWriteInputTokens": usage.written_tokens,
        },
        "metrics": {"latencyMs": 1},
    }


def _block(block):
    if block["type"] == "thinking":
        return {"reasoningContent": {"reasoningText": {"text": block["thinking"], "signature": block["signature"]}}}
    if block["type"] == "tool_use":
        return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
    return {"text": block["text"]}


def events(response, _body):
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(response["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if call := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
            yield {"contentBlockStart": {"start": start, **place}}
            deltas = [{"toolUse": {"input": json.dumps(call["input"])}}]
        elif "text" in block:
            middle = len(block["text"]) // 2
            deltas = [{"text": block["text"][:middle]}, {"text": block["text"][middle:]}]
        else:
            thought = block["reasoningContent"]["reasoningText"]
            deltas = [{"reasoningContent": {key: thought[key]}} for key in ("text", "signature")]
        for delta in deltas:
            yield {"contentBlockDelta": {"delta": delta, **place}}
        yield {"contentBlockStop": place}
    yield {"messageStop": {"stopReason": response["stopReason"]}}
    yield {"metadata": {"usage": response["usage"], "metrics": response["metrics"]}}


def failure_events(_request, error):
    name = ERRORS.get(error.status, "ValidationException")
    return [{"messageStart": {"role": "assistant"}}, {name[0].lower() + name[1:]: {"message": error.message}}]


def encoded(status, outcome):
    """Return the headers and the body of the HTTP response."""
    if isinstance(outcome, list):
        return {"content-type": "application/vnd.amazon.eventstream"}, b"".join(map(_frame, outcome))
    error = {"x-amzn-errortype": ERRORS.get(status, "ValidationException")} if status >= 400 else {}
    return {"content-type": "application/json", **error}, json.dumps(outcome).encode()


def _frame(event):
    ((name, payload),) = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", STRING_HEADER, len(value)) + value.encode()
        for key, value in fields.items()
    )
    data = json.dumps(payload).encode()
    # The two lengths and the two checksums take four bytes each.
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    return _with_checksum(_with_checksum(prelude) + headers + data)


def _with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))
