import base64
import random

import pytest

from snapframes.frames.noise import clean

RANDOM = random.Random(0).randbytes(900)
ENCODED = base64.b64encode(RANDOM).decode()


@pytest.mark.parametrize(
    ("noisy", "expected"),
    [
        ("\x1b[1;31mFAIL\x1b[0m a", "FAIL a"),
        ("\x1b]8;;file:///a\x07link\x1b]8;;\x07", "link"),
        ("a\r\nb\r\r\n", "a\nb\n"),
        ("".join(f"\r{n}% [{'#' * (n // 10)}]" for n in range(101)) + "\ndone", "100% [##########]\ndone"),
        ("Fetched 1 file\rFetched 2 file\r", "Fetched 2 file"),
        ("⠋ wait\r⠙ wait\rready", "ready"),
        ("N\x08NA\x08AME", "NAME"),
        (f"key {ENCODED} end", "key [base64 data, 1,200 characters] end"),
        (base64.encodebytes(RANDOM[:570]).decode(), "[base64 data, 769 characters]\n"),
        (f"url(data:image/png;base64,{ENCODED})", "url([data URL, image/png, 1,222 characters])"),
    ],
)
def test_noise_is_cleaned(noisy, expected):
    assert clean(noisy) == expected


def test_binary_becomes_a_note():
    cleaned = clean("head " + RANDOM.decode("utf-8", "replace").replace("\r", ""))
    assert "[binary data, " in cleaned and cleaned.startswith("head") and len(cleaned) < 300


@pytest.mark.parametrize(
    "text",
    [
        "def __init__(self):\n\treturn 2**8  # a ≠ b",
        "name,qty\rbolt,4\rnut,7",
        "1,2\r3,4",
        RANDOM.hex(),
        "\n".join(RANDOM[n : n + 32].hex() for n in range(9)),
        "ACGT" * 200,
        "/".join(["src/main/java/Example2Factory"] * 12),
        "-" * 400,
        "\n".join(
            f"TestRun_Integration{name}FailsWhenTargetIsMissingOrNotConfigured" for name in ("Aa", "Bb", "Cc", "Dd")
        ),
        "hello world, in UTF-16 read as bytes".encode("utf-16-le").decode(),
    ],
)
def test_what_only_resembles_noise_is_kept(text):
    assert clean(text) == text
