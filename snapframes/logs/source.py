"""Whatever a person points the command line at, as a request body in the format that they want."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snapframes.errors import InputError
from snapframes.logs.document import Document, read_document
from snapframes.logs.readers import readers
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Message, Part, Transcript
from snapframes.transcript.parts import sendable
from snapframes.wire.codec import Codec
from snapframes.wire.convert import CLOSING, request_body, transcript_of
from snapframes.wire.formats import CODECS, codec_named, possible_formats
from snapframes.wire.repair import repaired
from snapframes.wire.request import MALFORMED, Request, cause, read_request

PLAIN_TEXT = "text"
# Anthropic requires a cap on the reply; its SDK refuses much more than this without streaming.
_MAX_TOKENS = 8192


@dataclass(frozen=True)
class Source:
    """`format` names a log's reader, a wire format, or plain text. `request` is set if the file is a wire request."""

    format: str
    document: Document
    transcript: Transcript
    request: Request | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.document.warnings + (() if self.request else self.transcript.warnings)

    def codec_for(self, profile: Profile, to: str | None = None) -> Codec:
        return codec_named(to or (self.format if self.request else profile.wire_format))

    def body(self, codec: Codec, model: str) -> Json:
        """A request that can be sent as it is: no call left open, and the model's turn to speak."""
        request = self.request
        if request and request.codec is codec:
            messages = (
                repaired(request.messages, codec, close_last=True) if not request.held_by_server else request.messages
            )
            if not codec.free_system_messages and messages and messages[-1].role == "assistant":
                messages = [*messages, CLOSING]
            body = request.with_messages(request.wire_messages(messages))
        else:
            body = request_body(self.transcript, codec)
        if codec.name == "anthropic":
            body.setdefault("max_tokens", _MAX_TOKENS)
        # Gemini's model goes in the address.
        return body if codec.name == "gemini" and "model" not in body else {**body, "model": model}

    def typed(self, text: str) -> bool | None:
        """What the log says of text in the user role, which a wire format has no way to say."""
        return self._typed.get(text)

    @cached_property
    def _typed(self) -> dict[str, bool]:
        parts = [part for message in self.transcript.messages if message.role == "user" for part in message.parts]
        verdicts = {sendable(part.text): False for part in parts if part.kind in (Kind.CONTEXT, Kind.OBSERVATION)}
        return verdicts | {sendable(part.text): True for part in parts if part.kind is Kind.USER}


def load_source(path: str, profile: Profile, *, skip_broken: bool = False) -> Source:
    """`profile` settles the format of messages that fit several."""
    return source_of(read_document(path, skip_broken=skip_broken), path, profile)


def source_of(document: Document, name: str, profile: Profile) -> Source:
    for reader in readers():
        if reader.recognises(document):
            try:
                return Source(reader.NAME, document, reader.read(document))
            except MALFORMED as error:
                raise InputError(f"{name} is not a valid {reader.NAME} log: {cause(error)}") from error
    if not document.records:
        return Source(PLAIN_TEXT, document, Transcript([Message("user", (Part(Kind.CONTEXT, document.text),))]))
    request = _wire_request(document.records[0] if len(document.records) == 1 else document.records, profile)
    return Source(request.codec.name, document, transcript_of(request), request)


def _wire_request(value: Any, profile: Profile) -> Request:
    if isinstance(value, dict) and value.get("object") == "list":
        value = value["data"]
    body = value if isinstance(value, dict) else {}
    items = next((body[codec.messages_key] for codec in CODECS.values() if codec.messages_key in body), value)
    possible = possible_formats(body, items if isinstance(items, list) else ())
    format = next((name for name in (profile.wire_format, "openai-chat") if name in possible), min(possible))
    return read_request(value, profile.provider, format=format)
