"""Whatever a person points the command line at, as a request body in the format that they want."""

from dataclasses import dataclass
from functools import cached_property

from snapframes.errors import InputError
from snapframes.logs.document import Document, read_document
from snapframes.logs.logged_request import logged_request
from snapframes.logs.readers import Reader, readers
from snapframes.logs.reading import Reading
from snapframes.logs.records import AS_TEXT, check_count
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Message, Part, Transcript
from snapframes.transcript.parts import sendable
from snapframes.wire.codec import Codec
from snapframes.wire.convert import CLOSING, request_body, transcript_of
from snapframes.wire.formats import codec_named
from snapframes.wire.repair import repaired
from snapframes.wire.request import MALFORMED, Request, cause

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
        return self.document.problems.warnings + (() if self.request else self.transcript.warnings)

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


def load_source(path: str, profile: Profile, *, skip_broken: bool = False, as_text: bool = False) -> Source:
    """`path` may be `-` for standard input. `profile` settles the format of messages that fit several."""
    return source_of(read_document(path, skip_broken=skip_broken, as_text=as_text), profile, as_text=as_text)


def source_of(document: Document, profile: Profile, *, as_text: bool = False) -> Source:
    reader = None if as_text else next((reader for reader in readers() if reader.recognises(document)), None)
    if not reader and not document.records:
        return Source(PLAIN_TEXT, document, Transcript([Message("user", (Part(Kind.CONTEXT, document.text),))]))
    # Most of a log is bookkeeping, which need not stay in memory.
    spent = Document(document.name, document.problems)
    if reader:
        source = Source(reader.NAME, spent, _read_log(reader, document))
    else:
        request = logged_request(document, profile)
        source = Source(request.codec.name, spent, transcript_of(request), request)
    blocks = sum(len(message.parts) for message in source.transcript.messages)
    check_count(blocks, document.name, "blocks")
    if not blocks:
        remarks = "".join(f"; {warning}" for warning in source.warnings)
        raise InputError(f"{document.name} holds no messages (read as {source.format}){remarks}; {AS_TEXT}")
    return source


def _read_log(reader: Reader, document: Document) -> Transcript:
    reading = Reading(document)
    try:
        reader.read(document, reading)
        return reading.transcript()
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(f"{document.name} is not a valid {reader.NAME} log: {cause(error)}") from error
