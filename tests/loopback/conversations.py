"""Small conversations in each format, and the step that an agent takes to extend one."""

import base64
import io
import json

import PIL.Image

MODELS = {
    "anthropic": "claude-opus-5-5",
    "openai-chat": "gpt-5.5",
    "openai-responses": "gpt-6.2-sol",
    "gemini": "gemini-3.8-flash",
    "bedrock-converse": "us.anthropic.claude-opus-5-5",
}
HISTORY_KEYS = {
    "anthropic": "messages",
    "openai-chat": "messages",
    "openai-responses": "input",
    "gemini": "contents",
    "bedrock-converse": "messages",
}
_ANY_TOOL = {"toolSpec": {"name": "run", "inputSchema": {"json": {"type": "object"}}}}


def picture(width, height, kind="PNG"):
    """A blank image, in base64."""
    buffer = io.BytesIO()
    PIL.Image.new("1" if kind == "PNG" else "L", (width, height)).save(buffer, kind)
    return base64.b64encode(buffer.getvalue()).decode()


def image_part(format, data, media_type="image/png"):
    url = f"data:{media_type};base64,{data}"
    return {
        "anthropic": {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}},
        "openai-chat": {"type": "image_url", "image_url": {"url": url}},
        "openai-responses": {"type": "input_image", "image_url": url, "detail": "auto"},
        "gemini": {"inlineData": {"mimeType": media_type, "data": data}},
        "bedrock-converse": {"image": {"format": media_type.removeprefix("image/"), "source": {"bytes": data}}},
    }[format]


def user(format, content):
    if format == "gemini":
        return {"role": "user", "parts": [{"text": content}] if isinstance(content, str) else content}
    if format == "bedrock-converse" and isinstance(content, str):
        content = [{"text": content}]
    return {"role": "user", "content": content}


def body_of(format, history, **rest):
    # Converse refuses calls in a request that has no tools.
    tools = tools_in(format, [_ANY_TOOL]) if format == "bedrock-converse" else {}
    return {HISTORY_KEYS[format]: history, **tools, **rest}


def tools_in(format, tools):
    """The keys of a request that has these tools."""
    return {"toolConfig": {"tools": tools}} if format == "bedrock-converse" else {"tools": tools}


def next_messages(format, response, output="done"):
    """The SDK's reply as an agent appends it, and `output` as the result of each of its calls."""
    if format == "anthropic":
        calls = [block for block in response.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": output} for call in calls]
        return [{"role": "assistant", "content": response.content}, *([user(format, results)] if calls else [])]
    if format == "openai-chat":
        message = response.choices[0].message
        return [message, *({"role": "tool", "tool_call_id": c.id, "content": output} for c in message.tool_calls or [])]
    if format == "openai-responses":
        calls = [item for item in response.output if item.type == "function_call"]
        results = [{"type": "function_call_output", "call_id": call.call_id, "output": output} for call in calls]
        return [*response.output, *results]
    if format == "bedrock-converse":
        message = response["output"]["message"]
        calls = [block["toolUse"] for block in message["content"] if "toolUse" in block]
        results = [{"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": output}]}} for call in calls]
        return [message, *([user(format, results)] if calls else [])]
    results = [
        {"functionResponse": {"id": call.id, "name": call.name, "response": {"output": output}}}
        for call in response.function_calls or []
    ]
    return [response.candidates[0].content, *([user(format, results)] if results else [])]


def converse_response(events):
    """A Converse stream put together again, which boto3 leaves to its caller."""
    blocks, response = {}, {}
    for event in events:
        ((name, said),) = event.items()
        if name == "contentBlockStart":
            blocks[said["contentBlockIndex"]] = said["start"]
        elif name == "contentBlockDelta":
            block, delta = blocks.setdefault(said["contentBlockIndex"], {}), said["delta"]
            if "text" in delta:
                block["text"] = block.get("text", "") + delta["text"]
            elif "toolUse" in delta:
                block["toolUse"]["input"] = json.loads(delta["toolUse"]["input"])
            else:
                reasoning = block.setdefault("reasoningContent", {"reasoningText": {}})
                reasoning["reasoningText"] |= delta["reasoningContent"]
        elif name in ("messageStop", "metadata"):
            response |= said
    return {"output": {"message": {"role": "assistant", "content": list(blocks.values())}}, **response}
