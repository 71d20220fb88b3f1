"""Reads a line of shell far enough to tell which programs it runs. Nothing is expanded or executed."""

import re
import shlex
import zlib
from itertools import groupby, pairwise, takewhile

Words = list[str]

_SEPARATORS = ";&|()\n"
_COMMENT_OR_WORD = re.compile(
    r"""#[^\n]*+|(?:[^\s'"\\;&|()<>]++|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.)++|[;&|()<>\n]++""", re.DOTALL
)
_LONGEST_WORD = 4096


def pipelines(command: str) -> list[list[Words]]:
    """Return the simple commands of each pipeline, or nothing if a quote is left open."""
    # shlex is quadratic in the length of a word, and no path is this long.
    command = _COMMENT_OR_WORD.sub(lambda word: word[0] if len(word[0]) <= _LONGEST_WORD else _name(word[0]), command)
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=f"{_SEPARATORS}<>")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    found: list[list[Words]] = []
    is_piped = False
    try:
        for is_separator, words in groupby(lexer, lambda word: bool(word) and not word.strip(_SEPARATORS)):
            if is_separator:
                is_piped = bool(found) and "".join(words).strip("()\n") in ("|", "|&")
            elif is_piped:
                found[-1].append(list(words))
            else:
                found.append([list(words)])
    except ValueError:
        return []
    return found


def before_redirections(words: Words) -> Words:
    kept = list(takewhile(lambda word: not word.startswith((">", "<", "&>")), words))
    # The number of the stream that is redirected is read as a word.
    return kept[:-1] if len(kept) < len(words) and kept[-1:] in (["1"], ["2"]) else kept


def files_written_by(words: Words) -> list[str]:
    program, arguments = words[0], before_redirections(words[1:])
    if program in ("cat", "echo", "printf"):
        return [path for sign, path in pairwise(words) if sign in (">", ">>")]
    if program == "sed" and any(word.startswith(("-i", "--in-place")) for word in arguments):
        operands = [word for before, word in pairwise(["", *arguments]) if before != "-e" and word[:1] not in "-"]
        return operands if "-e" in arguments else operands[1:]
    return arguments if program == "tee" else []


def _name(long_word: str) -> str:
    return f"$long{zlib.crc32(long_word.encode('utf-8', 'replace'))}"
