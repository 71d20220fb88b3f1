"""Whatever a person points the command line at, as a request body in the format that they want."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from snapframes.errors import InputError, NoTranscriptError
from snapframes.logs.conversations import read_conversations
from snapframes.logs.document import Document, read_document
from snapframes.logs.facts import model_name
from snapframes.logs.limits import check_count
from snapframes.logs.logged_request import holds_request, logged_request
from snapframes.logs.readers import Reader, readers
from snapframes.logs.reading import shown
from snapframes.logs.recorded import LoggedCompaction, LoggedReply, placed_in_body
from snapframes.logs.records import AS_TEXT
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Kind, Message, Part, Transcript
from snapframes.transcript.parts import sendable
from snapframes.wire.codec import Codec
from snapframes.wire.convert import CLOSING, request_body, transcript_of
from snapframes.wire.formats import codec_named
from snapframes.wire.repair import repaired
from snapframes.wire.request import MALFORMED, Request, cause

PLAIN_TEXT = "text"


@dataclass(frozen=True)
class Source:
    """`format` names a log's reader, a wire format, or plain text. `request` is set if the file is a wire request.

    `model` is the last model that the file names, spelled as it is there. The indexes in `replies` and `compactions`
    count `transcript.messages`. A wire request, plain text and an Aider history record neither.
    """

    format: str
    document: Document
    transcript: Transcript
    request: Request | None = None
    model: str | None = None
    replies: tuple[LoggedReply, ...] = ()
    compactions: tuple[LoggedCompaction, ...] = ()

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
        return codec.addressed(body, model)

    def replies_in(self, body: Json, codec: Codec) -> tuple[LoggedReply, ...]:
        """Return `replies`, one for one, with indexes into the messages of `body`, which `self.body(codec, ...)` built.

        With `items = body[codec.messages_key]`, `items[:reply.index]` is the history that the reply answers, and
        `items[reply.index]` is its first message. Replies with nothing between them are one turn of the body and share
        an index. A reply that was billed but left nothing, or only reasoning, has the index of the next turn, or
        `len(items)` if there is none.
        """
        roles = [codec.read(item).role for item in body[codec.messages_key]] if self.replies else []
        return placed_in_body(self.replies, self.transcript.messages, roles)

    def as_sent(self) -> list["Source"]:
        """Split the log at the agent's own compactions, into histories that only grow, as the agent sent them.

        Each after the first opens with what the compaction kept. Their `replies`, end to end, are this one's.
        """
        if not self.compactions:
            return [self]
        messages = self.transcript.messages
        bounds = [LoggedCompaction(0), *self.compactions, LoggedCompaction(len(messages) + 1)]
        stretches = []
        for compaction, following in pairwise(bounds):
            start, end = compaction.index, following.index
            shift = len(compaction.kept) - start
            replies = tuple(replace(one, index=one.index + shift) for one in self.replies if start <= one.index < end)
            transcript = replace(self.transcript, messages=[*compaction.kept, *messages[start:end]])
            stretches.append(replace(self, transcript=transcript, replies=replies, compactions=()))
        return stretches

    def typed(self, text: str) -> bool | None:
        """What the log says of text in the user role, which a wire format has no way to say."""
        return self._typed.get(text)

    @cached_property
    def _typed(self) -> dict[str, bool]:
        parts = [part for message in self.transcript.messages if message.role == "user" for part in message.parts]
        verdicts = {sendable(part.text): False for part in parts if part.kind in (Kind.CONTEXT, Kind.OBSERVATION)}
        return verdicts | {sendable(part.text): True for part in parts if part.kind is Kind.USER}


def load_source(
    path: str, profile: Profile | None = None, *, skip_broken: bool = False, as_text: bool = False
) -> Source:
    """`path` may be `-` for standard input. `profile` settles the format of messages that fit several."""
    return source_of(read_document(path, skip_broken=skip_broken, as_text=as_text), profile, as_text=as_text)


def source_of(document: Document, profile: Profile | None = None, *, as_text: bool = False) -> Source:
    reader = None if as_text else next((reader for reader in readers() if reader.recognises(document)), None)
    if not reader and (not document.records or (document.text and not holds_request(document))):
        return Source(PLAIN_TEXT, document, Transcript([Message("user", (Part(Kind.CONTEXT, document.text),))]))
    if document.around:
        document.problems.notes.append(f"text around the JSON was left out: {shown(document.around)}")
    # Most of a log is bookkeeping, which need not stay in memory.
    spent = Document(document.name, document.problems)
    if reader:
        source = replace(_read_log(reader, document), document=spent)
    else:
        request = logged_request(document, profile)
        model = model_name(request.settings.get(request.codec.model_key))
        source = Source(request.codec.name, spent, transcript_of(request), request, model)
    blocks = sum(len(message.parts) for message in source.transcript.messages)
    check_count(blocks, document.name, "blocks")
    if not blocks:
        remarks = "".join(f"; {warning}" for warning in source.warnings)
        raise NoTranscriptError(f"{document.name} holds no messages (read as {source.format}){remarks}; {AS_TEXT}")
    return source


def _read_log(reader: Reader, document: Document) -> Source:
    try:
        reading = read_conversations(reader, document)
        replies, compactions = tuple(reading.replies), tuple(reading.compactions)
        return Source(reader.NAME, document, reading.transcript(), None, reading.model, replies, compactions)
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(f"{document.name} is not a valid {reader.NAME} log: {cause(error)}") from error
