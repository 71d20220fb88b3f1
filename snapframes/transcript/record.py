"""Recognises the user message in which we put old history, so that it is never compacted as ordinary text and images.

Stored histories depend on the patterns here: they may be added to, never changed.
"""

import re
from dataclasses import dataclass

from snapframes.transcript.message import Media, Message, Part

FORMAT_VERSION = 1
OPENING = f"[snapframes record v{FORMAT_VERSION}]"
LEGEND_OPENING = "[snapframes frames]"
_ANY_OPENING = re.compile(r"\[snapframes record v\d+\]")
_ENDING = re.compile(r"\[#(\d{1,9}) ends the record, ref ([0-9a-f]+)\]")
_ENTRY = re.compile(r"^(?=\[#\d)", re.MULTILINE)
_ENTRY_LABEL = re.compile(r"\[#(\d{1,9}) (\w+)[^\]\n]*?(?:, (pinned|instructions))?\]")
_FRAMES = re.compile(r"^\[#\d+-#\d+ frames? (?:(\d{1,9})-)?(\d{1,9})\]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Record:
    ref: str
    last_number: int
    # Everything between the guide and the closing line.
    sealed: tuple[Part, ...]
    closing: str
    # How many of the message's parts are ours. A host may have merged the next user message into it.
    length: int

    @property
    def last_frame(self) -> int:
        return max((int(number) for part in self.sealed for _, number in _FRAMES.findall(part.text)), default=0)

    @property
    def frames(self) -> dict[int, Media]:
        """By number. They are the images that follow a line which announces them; any others are attachments."""
        found: dict[int, Media] = {}
        numbers = iter(range(0))
        for part in self.sealed:
            if line := _FRAMES.match(part.text):
                numbers = iter(range(int(line[1] or line[2]), int(line[2]) + 1))
            found.update((number, media) for media, number in zip(part.media, numbers, strict=False))
        return found

    def entries(self, role: str) -> dict[int, str]:
        """The text entries of one role (or "pinned", or "instructions"), label included, by block number."""
        found = {}
        for text in (*(part.text for part in self.sealed), self.closing):
            for entry in _ENTRY.split(text):
                if (label := _ENTRY_LABEL.match(entry)) and role in (label[2], label[3]):
                    found[int(label[1])] = entry.removesuffix("\n")
        return found


def ending(last_number: int, ref: str) -> str:
    return f"[#{last_number} ends the record, ref {ref}]"


def record_in(message: Message) -> Record | None:
    if message.role != "user" or not message.parts or not _ANY_OPENING.match(message.parts[0].text):
        return None
    for index, part in enumerate(message.parts):
        if end := _ENDING.match(part.text):
            sealed = tuple(inner for inner in message.parts[1:index] if not inner.text.startswith(LEGEND_OPENING))
            return Record(end[2], int(end[1]), sealed, part.text, index + 1)
    return None
