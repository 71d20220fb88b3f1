"""Reads bytes and records as the command line reads a file."""

import json
from pathlib import Path

from snapframes.logs.document import document_of
from snapframes.logs.source import source_of
from snapframes.profiles.resolve import profile_for
from tests.histories import json_of

SAMPLES = {path.name: path.read_bytes() for path in sorted(Path(__file__).with_name("samples").glob("[a-z]*"))}
MODELS = {
    "anthropic": "claude-opus-5",
    "openai-chat": "gpt-5.5",
    "openai-responses": "gpt-5.5",
    "gemini": "gemini-3.8-flash",
    "bedrock-converse": "us.anthropic.claude-opus-5",
}
PROFILE = profile_for("claude-opus-5")


def load(data, *, skip_broken=False, as_text=False):
    data = data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else json_of(data).encode()
    return source_of(document_of(data, "log", skip_broken=skip_broken, as_text=as_text), PROFILE, as_text=as_text)


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parts(source):
    return [part for message in source.transcript.messages for part in message.parts]


def said(source):
    return [(part.kind.value, part.text) for part in parts(source) if part.text and part.kind != "reasoning"]
