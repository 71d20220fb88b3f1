"""The renderer written the obvious way, one character at a time, to check the fast one against."""

import gzip
import re

import numpy as np

from snapframes.frames import marks
from snapframes.frames.fonts import BOX_PX, FONT_FOLDER, face_glyph

MARGIN = 2
COMMON_WORDS = set(gzip.decompress((FONT_FOLDER / "common-words.txt.gz").read_bytes()).decode().split())


def marked(text, atlas):
    """The text as it is drawn, with marks for line breaks, tabs, counts and escapes."""

    def escape(run):
        if run[1] in "\n\t" or atlas.draws(run[1]):
            return run[0]
        one = f"{marks.ESCAPE_OPEN}U+{ord(run[1]):04X}"
        if len(run[0]) >= 3:
            return f"{one}x{len(run[0])}{marks.ESCAPE_CLOSE}"
        return (one + marks.ESCAPE_CLOSE) * len(run[0])

    def in_code_face(word):
        is_code = atlas.shape.code_face and len(word[0]) >= 4 and sum(c.isdigit() for c in word[0]) >= 2
        return "".join(chr(marks.CODE_BASE + ord(c)) for c in word[0]) if is_code else word[0]

    def in_word_face(word):
        is_new = atlas.shape.word_face and word[0].lower() not in COMMON_WORDS and word[0] not in seen
        seen.add(word[0])
        return "".join(chr(marks.WORD_BASE + ord(c)) for c in word[0]) if is_new else word[0]

    def count(run):
        face = marks.CODE_BASE if atlas.shape.code_face else 0
        return "".join(chr(face + ord(digit)) for digit in str(len(run[0]))) + marks.SPACE_COUNT

    seen = set()
    text = re.sub("[A-Za-z0-9]+", in_code_face, re.sub(r"(.)\1*", escape, text, flags=re.DOTALL))
    text = re.sub("[A-Za-z][a-z]{5,}", in_word_face, text)
    text = re.sub(r"^ {2,}", lambda run: count(run), text, flags=re.MULTILINE)
    text = re.sub(r" {4,}", lambda run: " " + count(run), text)
    return text.replace("\n", marks.LINE_BREAK).replace("\t", marks.TAB)


def is_label(character):
    return ord(character) >> 8 == marks.LABEL_BASE >> 8


def glyph(character, atlas):
    if is_label(character):
        return atlas.label_glyph(chr(ord(character) & 0xFF))
    if ord(character) >> 8 == marks.CODE_BASE >> 8:
        return face_glyph(atlas.shape.code_face, chr(ord(character) & 0xFF))
    if ord(character) >> 8 == marks.WORD_BASE >> 8:
        return face_glyph(atlas.shape.word_face, chr(ord(character) & 0xFF))
    return atlas.glyph(character)


def row_height(glyphs, pitch):
    heights = [BOX_PX - np.flatnonzero(g.ink[:, : g.advance].any(axis=1))[0] for g in glyphs if g.ink.any()]
    tallest = max(heights, default=0)
    return tallest + 1 if tallest > pitch or tallest == pitch == BOX_PX else pitch


def take_row(text, start, room, glyphs):
    """Where the row that starts at `start` ends."""
    end = start
    while end < len(text) and glyphs[text[end]].advance <= room:
        room -= glyphs[text[end]].advance
        end += 1
    if end == len(text):
        return end
    if is_label(text[end]):
        return next((at for at in range(end, start, -1) if not is_label(text[at - 1])), end)
    return next((at for at in range(end, max(start, end - 24), -1) if text[at - 1] in " " + marks.LINE_BREAK), end)


def slow_frames(blocks, canvas):
    """Full-sized frames as arrays of greys, for (label, text) pairs."""
    atlas, text, owners = canvas.atlas, "", []
    for label, content in blocks:
        drawn = (marks.as_label(label) if label else "") + marked(content, atlas)
        text += drawn
        owners += [label if place else "" for place in range(len(drawn))]
    frames, position = [], 0
    while position < len(text):
        continued = f", {owners[position]} continued" if owners[position] else ""
        header = marks.as_label(f"frame {len(frames) + 1}{continued}") + " "
        glyphs = {character: glyph(character, atlas) for character in set(text + header)}
        ink, bottom = np.zeros((canvas.height + BOX_PX, canvas.width + BOX_PX), np.uint8), 1
        while position < len(text):
            room = canvas.width - 2 * MARGIN - sum(glyphs[character].advance for character in header)
            end = take_row(text, position, room, glyphs)
            height = row_height([glyphs[character] for character in text[position:end]], atlas.shape.pitch_px)
            if bottom + height > canvas.height - 1:
                break
            bottom, left = bottom + height, MARGIN
            for character in header + text[position:end]:
                box = glyphs[character].ink[:, : glyphs[character].advance]
                ink[bottom : bottom + BOX_PX, left : left + box.shape[1]] |= box
                left += glyphs[character].advance
            header, position = "", end
        frames.append(255 - 85 * ink[BOX_PX:, : canvas.width])
    return frames
