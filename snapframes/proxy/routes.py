"""The endpoints whose requests hold a history. A gateway may put anything before their paths."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import unquote


class Purpose(Enum):
    # The next step of a conversation.
    TURN = auto()
    # A title, a choice of model or the client's own compaction. It may quote a conversation, and is no part of it.
    SIDE = auto()
    COUNT = auto()


@dataclass(frozen=True, slots=True)
class Route:
    format: str
    purpose: Purpose
    # Gemini has these in the path, and the others in the body.
    model: str = ""
    streams: bool = False


_ENDINGS = {
    "/messages": Route("anthropic", Purpose.TURN),
    "/messages/count_tokens": Route("anthropic", Purpose.COUNT),
    "/chat/completions": Route("openai-chat", Purpose.TURN),
    "/responses": Route("openai-responses", Purpose.TURN),
    "/responses/input_tokens": Route("openai-responses", Purpose.COUNT),
    "/responses/compact": Route("openai-responses", Purpose.SIDE),
}
_GEMINI = re.compile(r"/models/(.{1,200}):(generateContent|streamGenerateContent|countTokens)\Z")


def route_of(method: str, path: str) -> Route | None:
    if method != "POST":
        return None
    if found := _GEMINI.search(unquote(path)):
        purpose = Purpose.COUNT if found[2] == "countTokens" else Purpose.TURN
        return Route("gemini", purpose, found[1], streams=found[2] == "streamGenerateContent")
    return next((route for ending, route in _ENDINGS.items() if path.endswith(ending)), None)
