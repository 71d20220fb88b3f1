"""What a request says of the conversation that it belongs to, in its headers and its content."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

from snapframes.proxy.routes import Route
from snapframes.proxy.tallies import Latest
from snapframes.transcript.message import Json, Kind, Message, history_digest
from snapframes.wire.codec import Codec
from snapframes.wire.request import read_message

# A sub-agent's own id comes before that of the session that it shares with its parent.
_SESSION_HEADERS = (
    "x-snapframes-conversation",
    "x-claude-code-agent-id",
    "x-claude-code-session-id",
    "thread-id",
    "x-session-id",
)
# So many replies in a row tell one history from another. One alone may be "Done."
_REPLIES_IN_A_MARK = 3
_TITLE_CHARS = 120


def session_of(headers: Mapping[str, str]) -> str:
    """Return the client's id for the conversation, or an empty one."""
    return session_name(next((headers[name] for name in _SESSION_HEADERS if headers.get(name)), ""))


def session_name(given: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", given[:100])


def says_it_is_aside(headers: Mapping[str, str], route: Route) -> bool:
    """Return whether the client marks this as a side request. Gemini CLI streams its turns, and nothing else."""
    return (
        headers.get("x-claude-code-request-class") in ("auxiliary", "compaction")
        or re.search(r'"request_kind":\s*"(compaction|prewarm)"', headers.get("x-codex-turn-metadata", "")) is not None
        or (headers.get("user-agent", "").startswith("GeminiCLI") and route.format == "gemini" and not route.streams)
    )


class Likeness:
    """What a history is known by. It reads only the messages that it is asked about, which are at the two ends."""

    def __init__(self, body: Json, codec: Codec) -> None:
        history = body[codec.messages_key]
        self._body, self._codec = body, codec
        self._items: Sequence[Any] = history if isinstance(history, list) else [_as_item(history, codec)]

    @cached_property
    def opening(self) -> str:
        """The digest of what was said before the model first spoke."""
        return history_digest(message for message in self._opening_messages if message.role == "user")[:12]

    @property
    def title(self) -> str:
        """The last thing that was typed before the model first spoke."""
        typed = [part.text for message in self._opening_messages for part in message.parts if part.kind is Kind.USER]
        return typed[-1] if typed else ""

    @property
    def has_replies(self) -> bool:
        return len(self._opening_messages) < len(self._items)

    @property
    def has_tools(self) -> bool:
        """Codex lists its tools in an item."""
        opening = self._items[: len(self._opening_messages)]
        return bool(self._codec.raw_tools(self._body)) or any("tools" in item for item in opening)

    def marks(self) -> Iterator[tuple[str, int]]:
        """Yield the digest and place of each run of the model's replies, the latest first. Clients edit all else."""
        run: deque[Message] = deque(maxlen=_REPLIES_IN_A_MARK)
        for index in reversed(range(len(self._items))):
            message = read_message(self._items[index], self._codec, index)
            if message.role == "assistant" and any(part.kind is not Kind.REASONING for part in message.parts):
                run.append(message)
                if len(run) == _REPLIES_IN_A_MARK:
                    yield history_digest(run), index

    def goes_on_from(self, known: Latest, place: int) -> bool:
        """Return whether this is that conversation, given that it has its mark at `place`.

        With the same replies in the same place after another request, it is another.
        """
        return place < known.mark_place or self.opening == known.opening or not self.title

    @cached_property
    def _opening_messages(self) -> list[Message]:
        messages = (read_message(item, self._codec, index) for index, item in enumerate(self._items))
        return list(takewhile(lambda message: message.role != "assistant", messages))


def shortened(title: str) -> str:
    line = " ".join(title[: _TITLE_CHARS * 4].split())
    return line if len(line) <= _TITLE_CHARS else f"{line[: _TITLE_CHARS - 1]}…"


def _as_item(history: Any, codec: Codec) -> Any:
    """Two of the formats take a single prompt in place of a list."""
    return {"role": "user", "content": history} if codec.messages_key == "input" else history
