"""Gemini CLI's sessions: one document in older versions, and a journal of changes to it since."""

from dataclasses import replace
from typing import Any

from snapframes.logs.document import Document
from snapframes.logs.reading import Reading, untyped
from snapframes.transcript.message import Json, Kind, Part
from snapframes.transcript.parts import call_part, marked_part
from snapframes.wire.codec import result_part
from snapframes.wire.formats import CODECS

NAME = "gemini-cli"
_NOTICES = ("info", "error", "warning")
# What follows this part in a prompt is the files that it named with `@`.
_FILES_HEADING = "--- Content from referenced files ---"


def recognises(document: Document) -> bool:
    messages = document.root.get("messages")
    records = [*document.head, *(messages[:10] if isinstance(messages, list) else ())]
    return any(
        isinstance(record, dict) and ({"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini")
        for record in records
    )


def read(document: Document, reading: Reading) -> None:
    journal = _Journal(reading)
    reading.each(document.records, journal.replay)
    reading.each(journal.messages.values(), _Turns(reading).read)


class _Journal:
    """The messages by id. Only a rewind takes any away: the CLI's other removals are its own compaction."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.messages: dict[Any, Json] = {}
        self._said: set[str] = set()
        self._calls: dict[tuple[Any, Any], Json] = {}

    def replay(self, record: Json) -> None:
        if "$rewindTo" in record:
            while record["$rewindTo"] in self.messages:
                self.messages.popitem()
                self.reading.left_on_branches += 1
        elif "$patch" in record:
            for patch in (record["$patch"], *(record["$patch"].get("updates") or ())):
                self._patch(patch)
        elif "$set" in record:
            # A snapshot may repeat earlier messages under new ids.
            for message in [m for m in record["$set"].get("messages") or () if _words(m) not in self._said]:
                if message.get("id") not in self.messages:
                    self._put(message)
        elif "type" in record:
            self._put(record)
        elif "sessionId" in record or "messages" in record:
            self.reading.each(record.get("messages") or (), self._put)
        else:
            self.reading.skip_unknown(next(iter(record), ""))

    def _put(self, message: Json) -> None:
        self.messages[message.get("id") or id(message)] = message
        self._calls |= {(message.get("id"), call.get("id")): call for call in message.get("toolCalls") or ()}
        if message.get("content"):
            self._said.add(_words(message))

    def _patch(self, patch: Json) -> None:
        message = self.messages.get(patch.get("id"), {})
        if patch.get("content"):
            message["content"] = patch["content"]
        for change in patch.get("toolCalls") or ():
            call = self._calls.get((patch.get("id"), change["id"]), {})
            # A patch to a result that is already there masks it, to save tokens.
            call["result"] = call.get("result") or change.get("result")


def _words(message: Json) -> str:
    return f"{message.get('type')} {message.get('content')}"


class _Turns:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        # Newer versions log a result again, as the user message that follows.
        self._answered: set[str] = set()

    def read(self, message: Json) -> None:
        if message["type"] == "user":
            parts = _parts("user", message.get("content"))
            parts = [part for part in parts if not (part.is_result and part.call_id in self._answered)]
            files = next((n for n, part in enumerate(parts) if part.text.strip() == _FILES_HEADING), len(parts))
            self.reading.add("user", *parts[:files], *untyped(parts[files:]))
        elif message["type"] == "gemini":
            self._read_reply(message)
        elif message["type"] not in _NOTICES:
            self.reading.skip_unknown(message["type"])

    def _read_reply(self, message: Json) -> None:
        calls = message.get("toolCalls") or ()
        thoughts = [f"{t.get('subject')}\n{t.get('description')}" for t in message.get("thoughts") or ()]
        said = [part for part in _parts("model", message.get("content")) if not (calls and part.is_call)]
        called = [call_part(call["name"], call.get("id") or "", call.get("args")) for call in calls]
        results = [_result(call) for call in calls if call.get("result")]
        self.reading.add("assistant", *(marked_part(text, Kind.REASONING) for text in thoughts), *said, *called)
        self.reading.add("user", *results)
        self._answered = {result.call_id for result in results}


def _result(call: Json) -> Part:
    parts = _parts("user", call["result"])
    result = result_part(parts, call_id=str(call.get("id") or ""), tool=str(call["name"]))
    return replace(result, is_error=call.get("status") == "error" or any(part.is_error for part in parts))


def _parts(role: str, content: Any) -> list[Part]:
    return list(CODECS["gemini"].read({"role": role, "parts": content}).parts)
