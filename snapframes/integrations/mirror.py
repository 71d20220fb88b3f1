"""A framework's history as a wire request, and the compacted request traced back to the framework's own objects.

The request is in Anthropic's format whatever the model, since that has a block for all that frameworks hold. It is
never sent: billing and limits come from the profile.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Role, Tool
from snapframes.transcript.parts import other_part
from snapframes.transcript.record import OPENING
from snapframes.wire.codec import present
from snapframes.wire.formats import codec_named

FORMAT = "anthropic"


class Piece(NamedTuple):
    """A block of the compacted request. It stands for `value` in the framework's message `owner`, or for nothing."""

    block: Json
    owner: Any = None
    value: Any = None
    # A tool result whose content is no longer the framework's.
    edited: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    """Pieces that make one message. If `intact`, that is `owner` as it came. Without an owner it is a new message."""

    owner: Any
    pieces: list[Piece]
    intact: bool


class Mirror:
    def __init__(self) -> None:
        self._messages: list[Json] = []
        self._pieces: defaultdict[Hashable, list[Piece]] = defaultdict(list)
        self._sizes: Counter[int] = Counter()
        self._calls: Counter[str] = Counter()

    def add(self, owner: Any, role: Role, values: Iterable[tuple[Any, Json]]) -> None:
        """One wire message, from each of the framework's values with its block."""
        pieces = [Piece(block, owner, value) for value, block in values] or [Piece(text_block(""), owner)]
        self._messages.append({"role": role, "content": [piece.block for piece in pieces]})
        self._sizes[id(owner)] += len(pieces)
        for piece in pieces:
            self._pieces[_key(role, piece.block)].append(piece)

    def call(self, call_id: str, name: str, arguments: Any) -> Json:
        self._calls[call_id] += 1
        return {"type": "tool_use", "id": self._unique(call_id), "name": name, "input": jsonable(arguments)}

    def result(self, call_id: str, content: list[Json], is_error: bool) -> Json:
        block = {"type": "tool_result", "tool_use_id": self._unique(call_id), "content": content}
        return block | present(is_error=is_error)

    def request(
        self, profile: Profile, system: Any, tools: list[Any], *, thinking: Any, cache: Any, held_by_server: bool
    ) -> Json:
        """`tools` are `Tool`s, or a provider's own definitions. `thinking` and `cache` are as Anthropic takes them."""
        codec = codec_named(FORMAT)
        tools = [codec.write_tool(tool) if isinstance(tool, Tool) else jsonable(tool) for tool in tools]
        # Only Claude under manual thinking needs an open turn's thinking carried into the tail.
        thinking = thinking if profile.provider == "anthropic" else {"type": "adaptive"}
        settings = present(system=system, tools=tools, thinking=thinking, cache_control=cache, thread=held_by_server)
        return {**settings, "messages": self._messages}

    def runs(self, compacted: Json) -> Iterator[Run]:
        for _, group in groupby(self._traced(compacted["messages"]), lambda traced: traced[0]):
            owners, pieces = zip(*(traced[1:] for traced in group), strict=True)
            own = sum(piece.owner is owners[0] and not piece.edited for piece in pieces)
            yield Run(owners[0], list(pieces), own == len(pieces) == self._sizes[id(owners[0])])

    def _traced(self, messages: list[Json]) -> list[tuple[Hashable, Any, Piece]]:
        """Each piece with its run and that run's owner. Equal blocks are matched from the end, where the tail is."""
        taken: Counter[Hashable] = Counter()
        traced: list[tuple[Hashable, Any, Piece]] = []
        for index, message in reversed(list(enumerate(messages))):
            role, blocks = message["role"], message["content"]
            is_record = role == "user" and blocks[0].get("text", "").startswith(OPENING)
            speaker = None
            for block in reversed(blocks):
                key = _key(role, block)
                taken[key] += 1
                piece = Piece(block)
                if taken[key] <= len(self._pieces.get(key, ())):
                    known = self._pieces[key][-taken[key]]
                    piece = known._replace(block=block, edited=block.get("content") != known.block.get("content"))
                if role == "assistant" and speaker is None:
                    speaker = piece.owner
                owner = None if is_record else speaker if role == "assistant" else piece.owner
                run = id(owner) if owner is not None else (index, block["type"] == "tool_result" and len(traced))
                traced.append((run, owner, piece))
        return traced[::-1]

    def _unique(self, call_id: str) -> str:
        """Some servers use an id again in each turn, which this format does not allow."""
        return call_id if self._calls[call_id] < 2 else f"{call_id}_{self._calls[call_id]}"


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def reasoning_block(text: str, sealed: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": sealed}


def media_block(mime: str, data: str = "", url: str = "") -> Json:
    source = {"type": "base64", "data": data} if data else {"type": "url", "url": url}
    return {"type": "image" if mime.startswith("image/") else "document", "source": {**source, "media_type": mime}}


def other_block(value: Any) -> Json:
    """What has no block of its own is shown as its JSON, and is never taken for something that a person typed."""
    text = value if isinstance(value, str) else other_part(jsonable(value)).text
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}


def text_of(block: Json) -> str:
    """The text of a block that the compactor wrote or edited."""
    content: Any = block.get("content", block.get("text", ""))
    return content if isinstance(content, str) else "\n".join(map(text_of, content))


def jsonable(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=lambda unknown: type(unknown).__name__)


def _key(role: str, block: Json) -> Hashable:
    """What tells a block from others, and stays as it is when the compactor shortens a result."""
    facts = block.get("source", block)
    names = ("id", "tool_use_id", "text", "thinking", "signature", "data", "url")
    return role, block["type"], *map(facts.get, names)
