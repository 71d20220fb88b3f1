"""What `opencode export` writes: messages made of parts, where one part holds both a call and its result."""

from itertools import takewhile

from snapframes.logs.document import Document
from snapframes.logs.reading import Reading
from snapframes.transcript.message import Json, Kind, Part, Role
from snapframes.transcript.parts import call_part, data_url_media, marked_part, media_part, text_part
from snapframes.wire.codec import result_part

NAME = "opencode"
_BOOKKEEPING = ("step-start", "step-finish", "patch", "snapshot", "compaction", "agent", "retry")
# These are read into a synthetic text part beside the file's own.
_INLINED_FILES = ("text/plain", "application/x-directory")


def recognises(document: Document) -> bool:
    return any(isinstance(message, dict) and {"info", "parts"} <= message.keys() for message in _messages(document)[:5])


def read(document: Document, reading: Reading) -> None:
    messages = _messages(document)
    # Undone messages stay in the session until the next prompt.
    undone = ((document.root.get("info") or {}).get("revert") or {}).get("messageID")
    live = list(takewhile(lambda message: not undone or message["info"].get("id") != undone, messages))
    reading.left_on_branches = len(messages) - len(live)
    reading.each(live, lambda message: _read_message(message, reading))


def _messages(document: Document) -> list[Json]:
    """The server's own API gives the list alone."""
    messages = document.root.get("messages")
    return messages if isinstance(messages, list) else list(document.records)


def _read_message(message: Json, reading: Reading) -> None:
    info = message["info"]
    if info["role"] not in ("user", "assistant"):
        reading.skip_unknown(info["role"])
        return
    if system := info.get("system"):
        reading.system = system if isinstance(system, str) else "\n\n".join(system)
    # The summary of a compaction is logged as a reply.
    is_summary = info.get("summary") is True
    role: Role = "user" if is_summary else info["role"]
    said: list[Part] = []
    results: list[Part] = []
    parts: list[Json] = [*message["parts"], {"type": "step-finish"}]
    for part in parts:
        kind = part["type"]
        if kind == "text" and not part.get("ignored"):
            by_harness = role == "user" and (is_summary or part.get("synthetic"))
            said.append(marked_part(part["text"], Kind.CONTEXT) if by_harness else text_part(role, part["text"]))
        elif kind == "reasoning" and not is_summary:
            said.append(marked_part(part["text"], Kind.REASONING))
        elif kind == "subtask":
            said.append(text_part(role, part["prompt"]))
        elif kind == "file" and part["mime"] not in _INLINED_FILES:
            said.append(_attachment(part))
        elif kind == "tool":
            said.append(call_part(part["tool"], part["callID"], part["state"].get("input")))
            results += _result(part)
        elif kind == "step-finish":
            reading.add(role, *said)
            reading.add("user", *results)
            said, results = [], []
        elif kind not in ("text", "reasoning", "file", *_BOOKKEEPING):
            reading.skip_unknown(kind)


def _result(part: Json) -> list[Part]:
    """None while the tool is still running."""
    state = part["state"]
    if state["status"] not in ("completed", "error"):
        return []
    failed = state["status"] == "error"
    output = marked_part(state.get("error" if failed else "output") or "", Kind.RESULT)
    content = [output, *map(_attachment, state.get("attachments") or ())]
    return [result_part(content, call_id=str(part["callID"]), tool=str(part["tool"]), is_error=failed)]


def _attachment(file: Json) -> Part:
    return media_part("user", data_url_media(file["url"], mime=str(file["mime"])))
