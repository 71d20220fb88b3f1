"""Source characters per image token, pooled over the long English transcripts, with nothing shaken or folded.

python benchmarks/density.py TRANSCRIPTS
"""

import sys

from corpus import long_transcripts, print_table

from snapframes import count_tokens, profile_for
from snapframes.frames.layout import canvas_for
from snapframes.frames.shapes import SHAPE_NAMES
from snapframes.rendering import lay_out_blocks

MODELS = ("claude-opus-5", "gpt-5.5", "gemini-3.8-flash")


def main(folder):
    transcripts = [blocks for _, _, blocks in long_transcripts(folder, english_only=True)]
    texts = [block.text for blocks in transcripts for block in blocks]
    chars, rows = sum(map(len, texts)), []
    for model in MODELS:
        tokens = [count_tokens("\n".join(texts), model)]
        for shape in SHAPE_NAMES:
            canvas = canvas_for(profile_for(model), shape)
            tokens.append(sum(page.tokens for blocks in transcripts for page in lay_out_blocks(blocks, canvas)))
        rows.append([model, *(f"{chars / count:.1f}" for count in tokens)])
    print(f"{len(transcripts)} transcripts, {chars:,} characters\n")
    print_table(["model", "text", *SHAPE_NAMES], rows)


if __name__ == "__main__":
    main(sys.argv[1])
