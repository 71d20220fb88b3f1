"""Writes the list of words that a reader can repair from a glimpse. The dense shape draws all others larger.

    python fonts/list_words.py /usr/share/dict/american-english

The words are those of Debian's wamerican, and those that three or more files of Python's standard library use.
Changing the list changes frames: raise the shape's version.
"""

import gzip
import sys
import sysconfig
from collections import Counter
from pathlib import Path

from snapframes.frames.rare_words import WORD, WORDS_FILE

FEWEST_FILES = 3


def words_in(path):
    return {word.lower() for word in WORD.findall(Path(path).read_text(encoding="utf-8", errors="ignore"))}


def main(dictionary):
    library = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    files = Counter(word for path in library if "site-packages" not in path.parts for word in words_in(path))
    words = words_in(dictionary) | {word for word, count in files.items() if count >= FEWEST_FILES}
    Path(__file__).with_name(WORDS_FILE).write_bytes(gzip.compress("\n".join(sorted(words)).encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
