"""Seeded histories in each wire format, written without the package's codecs.

talk = Talk("anthropic"); talk.user("Fix it"); talk.tools(("Bash", {"command": "ls"}, "a.py")); talk.body()
random_talk(seed, format, rounds)
"""

import base64
import copy
import io
import json
import random

from PIL import Image

FORMATS = ("anthropic", "openai-chat", "openai-responses", "gemini", "bedrock-converse")
# The formats that release 0.1.0 had, which are also those in which snapframes itself can ask a model.
FIRST_FORMATS = FORMATS[:4]
MODELS = dict(
    zip(FORMATS, ("claude-opus-5", "gpt-5.5", "gpt-5.5", "gemini-3.8-flash", "us.anthropic.claude-opus-5"), strict=True)
)
KEYS = dict(zip(FORMATS, ("messages", "messages", "input", "contents", "messages"), strict=True))
# Converse refuses calls in a request that has no tools.
_TOOL_CONFIG = {"tools": [{"toolSpec": {"name": "Bash", "inputSchema": {"json": {"type": "object"}}}}]}
_VOCABULARY = """
the cache entry request handler returns value when index buffer is empty and we retry with config parser token
stream close socket worker queue flush commit branch schema field record should check before after update
"""
_WORDS = _VOCABULARY.split()
_ODD = (
    "缓存已经更新",
    "エラー処理",
    "Привет",
    "a ≠ b",
    "🟢",
    "שלום",
    "\x1b[31mred\x1b[0m",
    "e\u0301",
    "[#1 user]",
    "\t",
)


def prose(rng, chars):
    return " ".join(rng.choices(_WORDS, k=chars // 6 + 1)).capitalize() + "."


def output(rng, chars):
    """Something like tool output: code, log lines and hashes."""
    lines, size = [], 0
    while size < chars:
        a, b, c = rng.choices(_WORDS, k=3)
        line = rng.choice(
            (
                f"{' ' * 4 * rng.randrange(4)}{a}_{b} = {c}({rng.randrange(999)}, {a}={b!r})",
                f"12:{rng.randrange(60):02}:{rng.randrange(60):02} INFO {a}.{b} id={rng.randbytes(4).hex()} {c}",
                f"src/{a}/{b}.py:{rng.randrange(400)}: {prose(rng, 30)}",
            )
        )
        lines.append(line)
        size += len(line) + 1
    return "\n".join(lines)


def png_base64(width, height):
    file = io.BytesIO()
    Image.new("L", (width, height), 200).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


class Talk:
    def __init__(self, format="anthropic", system="You are a careful coding agent."):
        self.format, self.system, self.messages, self.calls = format, system, [], 0
        self.model = MODELS[format]

    def user(self, text, image=None):
        text_type = "input_text" if self.format == "openai-responses" else "text"
        if self.format == "gemini":
            images = [{"inlineData": {"mimeType": "image/png", "data": image}}] if image else []
            self.messages.append({"role": "user", "parts": [{"text": text}, *images]})
        elif self.format == "bedrock-converse":
            # Roles must alternate, so words that follow results join their message.
            follows_user = self.messages and self.messages[-1]["role"] == "user"
            earlier = self.messages.pop()["content"] if follows_user else []
            images = [self._image(image)] if image else []
            self.messages.append({"role": "user", "content": [*earlier, {"text": text}, *images]})
        else:
            images = [self._image(image)] if image else []
            self.messages.append({"role": "user", "content": [{"type": text_type, "text": text}, *images]})
        return self

    def say(self, text):
        gemini = {"role": "model", "parts": [{"text": text}]}
        content = [{"text": text}] if self.format == "bedrock-converse" else text
        self.messages.append(gemini if self.format == "gemini" else {"role": "assistant", "content": content})
        return self

    def tools(self, *calls, text="", thinking="", image=None):
        """One round. Each call is (name, arguments, result); `image` goes in the first result where formats allow."""
        ids = [f"call_{self.calls + index}" for index in range(len(calls))]
        self.calls += len(calls)
        numbered = [(id, *call) for id, call in zip(ids, calls, strict=True)]
        getattr(self, "_" + self.format.replace("-", "_"))(numbered, text, thinking, image)
        return self

    def rounds(self, count, chars=2000, seed=0):
        rng = random.Random(seed + self.calls)
        for _ in range(count):
            self.tools(("Bash", {"command": f"make step{self.calls}"}, output(rng, chars)), text=prose(rng, 60))
        return self

    def body(self, messages=None):
        messages = list(self.messages if messages is None else messages)
        if self.format == "anthropic":
            return {"model": self.model, "max_tokens": 1000, "system": self.system, "messages": messages}
        if self.format == "openai-chat":
            has_system = messages and messages[0].get("role") == "system"
            return {
                "model": self.model,
                "messages": [{"role": "system", "content": self.system}] * (not has_system) + messages,
            }
        if self.format == "openai-responses":
            return {"model": self.model, "instructions": self.system, "input": messages}
        if self.format == "bedrock-converse":
            system = {"system": [{"text": self.system}]} if self.system else {}
            return {"modelId": self.model, **system, "toolConfig": copy.deepcopy(_TOOL_CONFIG), "messages": messages}
        return {"systemInstruction": {"parts": [{"text": self.system}]}, "contents": messages}

    def _image(self, data):
        if self.format == "bedrock-converse":
            return {"image": {"format": "png", "source": {"bytes": base64.b64decode(data)}}}
        url = f"data:image/png;base64,{data}"
        return {
            "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}},
            "openai-chat": {"type": "image_url", "image_url": {"url": url}},
            "openai-responses": {"type": "input_image", "image_url": url, "detail": "auto"},
        }[self.format]

    def _anthropic(self, calls, text, thinking, image):
        said = [{"type": "thinking", "thinking": thinking, "signature": "c2ln" * 30}] * bool(thinking)
        said += [{"type": "text", "text": text}] * bool(text)
        said += [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments, _ in calls]
        results = [{"type": "tool_result", "tool_use_id": id, "content": result} for id, _, _, result in calls]
        if image:
            results[0]["content"] = [{"type": "text", "text": calls[0][3] or "Shown."}, self._image(image)]
        self.messages += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]

    def _openai_chat(self, calls, text, thinking, image):
        made = [
            {"id": id, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for id, n, a, _ in calls
        ]
        self.messages.append({"role": "assistant", "content": text or None, "tool_calls": made})
        self.messages += [{"role": "tool", "tool_call_id": id, "content": result} for id, _, _, result in calls]

    def _openai_responses(self, calls, text, thinking, image):
        if thinking:
            summary = [{"type": "summary_text", "text": thinking}]
            reasoning = {"type": "reasoning", "id": f"rs_{calls[0][0]}", "summary": summary}
            self.messages.append(reasoning | {"encrypted_content": "ZW5j" * 60})
        self.messages += [{"role": "assistant", "content": text}] * bool(text)
        for id, name, arguments, _ in calls:
            self.messages.append(
                {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
            )
        results = [{"type": "function_call_output", "call_id": id, "output": result} for id, _, _, result in calls]
        if image:
            results[0]["output"] = [{"type": "input_text", "text": calls[0][3] or "Shown."}, self._image(image)]
        self.messages += results

    def _gemini(self, calls, text, thinking, image):
        made = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments, _ in calls]
        made[0]["thoughtSignature"] = "skip_thought_signature_validator"
        said = [{"text": thinking, "thought": True}] * bool(thinking) + [{"text": text}] * bool(text)
        results = [{"functionResponse": {"name": name, "response": {"output": result}}} for _, name, _, result in calls]
        if image:
            results[0]["functionResponse"]["parts"] = [{"inlineData": {"mimeType": "image/png", "data": image}}]
        self.messages += [{"role": "model", "parts": said + made}, {"role": "user", "parts": results}]

    def _bedrock_converse(self, calls, text, thinking, image):
        thought = {"reasoningContent": {"reasoningText": {"text": thinking, "signature": "c2ln" * 30}}}
        said = [*([thought] if thinking else []), *([{"text": text}] if text else [])]
        said += [{"toolUse": {"toolUseId": id, "name": name, "input": arguments}} for id, name, arguments, _ in calls]
        results = [{"toolResult": {"toolUseId": id, "content": [{"text": result}]}} for id, _, _, result in calls]
        if image:
            results[0]["toolResult"]["content"] = [{"text": calls[0][3] or "Shown."}, self._image(image)]
        self.messages += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]


def random_round(talk, rng, thinking=False):
    """Adds a request or a round of tools, with the oddities of real runs."""
    image = png_base64(rng.randrange(50, 600), rng.randrange(50, 400)) if rng.random() < 0.03 else None
    if not talk.messages or rng.random() < 0.12:
        if talk.messages:
            talk.say(prose(rng, rng.randrange(20, 900)))
        return talk.user(f"Request {len(talk.messages)}: {prose(rng, rng.randrange(20, 300))}", image)
    calls = []
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        path = f"src/{rng.choice(_WORDS[:6])}.py"
        result = output(rng, int(min(rng.lognormvariate(6.8, 1.2), 30_000)))
        calls.append(
            rng.choice(
                (
                    ("Bash", {"command": prose(rng, 30)}, result + rng.choice(("", *_ODD))),
                    ("Bash", {"command": "pytest"}, f"{result}\nFAILED tests/test_{rng.choice(_WORDS)}.py"),
                    ("Read", {"file_path": path}, output(random.Random(path), 1500)),
                    ("Write", {"file_path": path, "content": result[:3000]}, rng.choice(("Written.", ""))),
                )
            )
        )
    thought = f"PRIVATE {prose(rng, 200)}" if thinking and rng.random() < 0.6 else ""
    return talk.tools(*calls, text=rng.choice(("", prose(rng, 120))), thinking=thought, image=image)


def random_talk(seed, format, rounds=40, thinking=False):
    rng, talk = random.Random(seed), Talk(format)
    for _ in range(rounds):
        random_round(talk, rng, thinking)
    return talk


def texts_in(value):
    """Every string that a model would read as text."""
    if isinstance(value, dict):
        return [
            text for key, inner in value.items() if key not in ("data", "url", "image_url") for text in texts_in(inner)
        ]
    if isinstance(value, list):
        return [text for inner in value for text in texts_in(inner)]
    return [value] if isinstance(value, str) else []


def text_of(value):
    return "\n".join(texts_in(value))


def json_of(value):
    """As it goes over HTTP, where the bytes in a Converse request are base64."""
    return json.dumps(value, default=lambda data: base64.b64encode(data).decode())
