"""What Gemini's generateContent sends back."""

from tests.loopback import models
from tests.loopback.prompt import seal

FINISH_REASONS = {"end": "STOP", "cut-off": "MAX_TOKENS", "refusal": "SAFETY"}


def count(prompt):
    return {"totalTokens": prompt.tokens}


def answer(request, serial):
    reply, usage = request.reply, request.usage
    calls = [
        {"functionCall": {"id": call.id or f"call_{serial}_{index}", "name": call.name, "args": call.arguments}}
        for index, call in enumerate(reply.calls)
    ]
    parts = [{"text": reply.text}, *calls] if reply.text else calls
    if parts and (reply.thinking is not None or (calls and models.version(request.model) >= (3, 0))):
        (calls or parts)[0]["thoughtSignature"] = seal(id=serial)
    if reply.thinking:
        parts = [{"text": reply.thinking, "thought": True}, *parts]
    candidate = {"index": 0, "finishReason": FINISH_REASONS[reply.stop]}
    if reply.stop != "refusal":
        candidate["content"] = {"role": "model", "parts": parts} if parts else {"role": "model"}
    metadata = {
        "promptTokenCount": usage.input_tokens,
        "candidatesTokenCount": usage.output_tokens,
        "totalTokenCount": usage.input_tokens + usage.output_tokens,
    }
    if usage.cached_tokens:
        metadata["cachedContentTokenCount"] = usage.cached_tokens
    return {"candidates": [candidate], "usageMetadata": metadata, "modelVersion": request.model, "responseId": serial}


def events(response, _body):
    (candidate,) = response["candidates"]
    parts = candidate.get("content", {}).get("parts", [])
    if parts and parts[0].keys() == {"text"} and len(text := parts[0]["text"]) > 1:
        parts = [{"text": text[: len(text) // 2]}, {"text": text[len(text) // 2 :]}, *parts[1:]]
    # Only the last chunk knows what came from the cache.
    early = {"promptTokenCount": response["usageMetadata"]["promptTokenCount"]}
    for part in parts[:-1]:
        chunk = {"index": 0, "content": {"role": "model", "parts": [part]}}
        yield {**response, "candidates": [chunk], "usageMetadata": early}
    last = {**candidate, "content": {"role": "model", "parts": parts[-1:]}} if parts else candidate
    yield {**response, "candidates": [last]}
