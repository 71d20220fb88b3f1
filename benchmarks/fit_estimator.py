"""Fits the text estimator's weights, and reports its error on what the fit did not see.

    python benchmarks/fit_estimator.py billed-text.jsonl [--write]

The input has one object a line: `model`, `text`, `billed_tokens` and `source` (`transcript#call`). Bills cover little
but English and code, so other scripts (from the system's gettext catalogues) and encoded data are counted with offline
tokenizers and added to the fit. Needs scipy, splintr-rs and ctok, which needs Python 3.12.
"""

import argparse
import base64
import gettext
import hashlib
import json
import random
import re
import uuid
from collections import defaultdict
from pathlib import Path

import numpy as np

from snapframes.logs.source import load_source
from snapframes.profiles.resolve import profile_for
from snapframes.tokens.estimator import FEATURE_COUNT, WEIGHT_UNIT, WEIGHTS_FILE, byte_pairs, pair_features
from snapframes.tokens.meter import TOOL_FRAMING_TOKENS

FAMILIES = ("claude", "claude-4.7", "gpt", "gemini", "qwen")
LANGUAGES = ("zh_CN", "zh_TW", "ja", "ko", "ru", "el", "de", "fr", "vi", "he", "ar", "hi", "th")
CJK = re.compile("[\u3000-\u9fff\uff00-\uffef]")
FOLDS = 5
PULL_TO_PRIOR = 0.004
# Tokens have a longest length, so no pair is free. Rules of dashes make the longest ones.
LEAST_WEIGHTS = np.array([1 / 32] * (FEATURE_COUNT - 1) + [1 / 64])
# Both kinds of Chinese share a weight. It leans to the dearer kind, since a low estimate overflows a window.
EMPHASIS = {"zh_CN": 0.3, "zh_TW": 1.2}


def is_held_out(source):
    """One transcript in five, by a hash of its name."""
    return hashlib.sha256(source.split("#")[0].encode()).digest()[0] % FOLDS == 0


def billed_rows(path):
    """Per family: (text, tokens without framing, framing, held out)."""
    rows = defaultdict(list)
    for line in Path(path).read_text(encoding="utf-8").split("\n"):
        if line:
            row = json.loads(line)
            family = profile_for(row["model"]).tokenizer
            framing = 0 if "#output:" in row["source"] else TOOL_FRAMING_TOKENS[family]
            rows[family].append((row["text"], row["billed_tokens"] - framing, framing, is_held_out(row["source"])))
    return rows


def tokenizers():
    import ctok
    import splintr

    def bundled(name):
        tokenizer = splintr.Tokenizer.from_pretrained(name)
        return lambda text: len(tokenizer.encode(text))

    return {
        "claude": lambda text: ctok.token_count(text, "3.0") - ctok.token_count("a", "3.0") + 1,
        "claude-4.7": lambda text: ctok.token_count(text, "4.7") - ctok.token_count("a", "4.7") + 1,
        "gpt": bundled("o200k_base"),
        "gemini": bundled("gemma3"),
        "qwen": bundled("qwen3"),
    }


def unbilled_samples(locale_folder, seed):
    """Texts of the kinds that the bills lack, by kind."""
    rng = random.Random(seed)
    samples = defaultdict(list)
    for language in (*LANGUAGES, "en"):
        messages = []
        for path in sorted(Path(locale_folder, "de" if language == "en" else language).glob("LC_MESSAGES/*.mo")):
            try:
                with path.open("rb") as file:
                    catalogue = gettext.GNUTranslations(file)._catalog
            except (OSError, ValueError, IndexError):
                continue
            texts = catalogue if language == "en" else catalogue.values()
            messages += [text for text in texts if isinstance(text, str) and len(text) > 30 and "%" not in text]
        for _ in range(12 if len(messages) > 40 else 0):
            samples[language].append("\n".join(rng.sample(messages, 25)))
    for _ in range(12):
        samples["base64"].append(base64.b64encode(rng.randbytes(900)).decode())
        samples["hex"].append("\n".join(rng.randbytes(rng.choice((4, 20, 32))).hex() for _ in range(30)))
        samples["uuid"].append(" ".join(str(uuid.UUID(bytes=rng.randbytes(16))) for _ in range(25)))
        samples["numbers"].append(", ".join(str(round(rng.lognormvariate(4, 4), rng.randrange(4))) for _ in range(99)))
        samples["emoji"].append(" ".join(chr(rng.randrange(0x1F300, 0x1F650)) for _ in range(99)))
        samples["symbols"].append(" ".join(rng.choice("→←✓✗✅❌•…—≠≤│├└─⚠★") for _ in range(99)))
        samples["controls"].append("".join(f"\x1b[{rng.randrange(30, 38)}mok\x1b[0m \x00\x01" for _ in range(60)))
    return samples


def held_out_conversation(folder):
    """Chinese and Japanese that people and agents wrote in the logs beside the bills, less all that the fit saw."""
    rows = billed_rows(Path(folder, "billed-text.jsonl"))
    seen = "\n".join(text for family in rows.values() for text, _, _, held in family if not held)
    texts = {}
    for language in ("chinese", "japanese"):
        lines = []
        for path in sorted(Path(folder).glob(f"*/{language}-*")):
            for message in load_source(str(path), profile_for("gpt-5.5")).transcript.messages:
                lines += [line for part in message.parts for line in part.text.split("\n")]
        mostly = (line for line in dict.fromkeys(lines) if 2 * len(CJK.findall(line)) > len(line))
        if text := "\n".join(line for line in mostly if line not in seen):
            texts[f"{language}-conversation"] = text
    return texts


def features(text):
    pairs = byte_pairs(b"\n" + text.encode("utf-8", "surrogatepass"))
    return np.bincount(pair_features()[pairs], minlength=FEATURE_COUNT)


def fit(examples):
    """Bounded least squares on relative error; pairs that are seldom seen stay near half a token."""
    from scipy.optimize import nnls

    rows = np.array([features(text) * weight / tokens for text, tokens, weight in examples])
    wanted = np.array([weight for _, _, weight in examples])
    pull = np.eye(FEATURE_COUNT) * PULL_TO_PRIOR**0.5
    rows, wanted = np.vstack([rows, pull]), np.concatenate([wanted, pull.diagonal() * 0.5])
    surplus, _ = nnls(rows, wanted - rows @ LEAST_WEIGHTS, maxiter=50_000)
    return np.round((LEAST_WEIGHTS + surplus) * WEIGHT_UNIT).astype(int)


def estimate(text, weights):
    return features(text) @ weights / WEIGHT_UNIT


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("billed_text")
    parser.add_argument("--locale", default="/usr/share/locale", help="folder of gettext catalogues")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    arguments = parser.parse_args()

    billed, count = billed_rows(arguments.billed_text), tokenizers()
    taught, unseen = unbilled_samples(arguments.locale, 1), unbilled_samples(arguments.locale, 2)
    fitted_texts = [text for rows in billed.values() for text, _, _, held in rows if not held]
    conversation = [line for text in fitted_texts for line in text.split("\n") if re.search("[\u3040-\u9fff]{4}", line)]
    taught["conversation"] = ["\n".join(conversation[start::12]) for start in range(12)]
    joined = {kind: "\n".join(texts) for kind, texts in unseen.items()}
    joined |= held_out_conversation(Path(arguments.billed_text).parent)
    fitted = {}
    for family in FAMILIES:
        examples = [(text, tokens, 1.0) for text, tokens, _, held in billed[family] if not held]
        # Each family was billed for other kinds of code, so the others' texts fill its gaps.
        examples += [(text, count[family](text), 0.4) for text in fitted_texts[::3]]
        examples += [(t, count[family](t), EMPHASIS.get(kind, 0.6)) for kind, texts in taught.items() for t in texts]
        weights = fitted[family] = fit(examples)
        held = np.array([(estimate(t, weights) + f, n + f) for t, n, f, held in billed[family] if held])
        if len(held):
            errors = abs(held[:, 0] / held[:, 1] - 1)
            print(
                f"{family}: {len(held)} held-out bills, median error {np.median(errors):.1%}, "
                f"90th percentile {np.percentile(errors, 90):.1%}, total {held[:, 0].sum() / held[:, 1].sum() - 1:+.1%}"
            )
        print(f"  {family}:", *(f"{k} {estimate(t, weights) / count[family](t) - 1:+.0%}" for k, t in joined.items()))
    if arguments.write:
        lines = (f"{json.dumps(family)}: {json.dumps(weights.tolist())}" for family, weights in fitted.items())
        WEIGHTS_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
