"""The providers' published examples, and bills that third parties have reported."""

import random

import pytest

from snapframes.profiles.billing import QwenPatches, cropped_frame, full_frame, image_tokens
from snapframes.profiles.catalogue import LISTED_MODELS
from snapframes.profiles.resolve import profile_for
from tests.loopback import images

STANDARD, HIGH_RESOLUTION = "claude-sonnet-4-5", "claude-opus-5"
SEEING = [model for model in LISTED_MODELS if profile_for(model).billing]


def billing(model):
    return profile_for(model).billing


@pytest.mark.parametrize(
    ("size", "standard", "high_resolution"),
    [
        ((200, 200), 64, 64),
        ((1000, 1000), 1296, 1296),
        ((1092, 1092), 1521, 1521),
        ((1920, 1080), 1560, 2691),
        ((2000, 1500), 1564, 3888),
        ((3840, 2160), 1560, 4784),
        ((1075, 1520), 1551, 2145),
        ((1568, 1568), 1521, 3136),
    ],
)
def test_claudes_documented_prices(size, standard, high_resolution):
    assert (billing(STANDARD).tokens(*size), billing(HIGH_RESOLUTION).tokens(*size)) == (standard, high_resolution)


@pytest.mark.parametrize(
    ("model", "size", "seen"),
    [
        (STANDARD, (1920, 1080), (1456, 819)),
        (STANDARD, (3840, 2160), (1456, 819)),
        (STANDARD, (1075, 1520), (924, 1307)),
        (STANDARD, (1568, 1568), (1092, 1092)),
        (STANDARD, (1568, 784), (1568, 784)),
        (HIGH_RESOLUTION, (3840, 2160), (2576, 1449)),
        (HIGH_RESOLUTION, (1932, 1932), (1932, 1932)),
        (HIGH_RESOLUTION, (2576, 1456), (2576, 1456)),
        ("gpt-6-astra", (2048, 2048), (1600, 1600)),
        ("gpt-5.4", (1600, 1600), (1600, 1600)),
        ("gpt-4o", (2048, 4096), (768, 1536)),
    ],
)
def test_documented_resizing(model, size, seen):
    assert billing(model).seen(*size) == seen


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        ("claude-fable-5", (56, 28), "auto", 5),
        ("claude-sonnet-5", (57, 28), "auto", 6),
        ("claude-sonnet-5-5", (2356, 1530), "auto", 4678),
        ("claude-haiku-5-5", (2356, 1530), "auto", 4678),
        ("gpt-6-astra", (1024, 1024), "high", 1229),
        ("gpt-6-astra", (2048, 2048), "high", 3000),
        ("gpt-6-astra", (4096, 512), "high", 2458),
        *(("gemini-3.6-flash", (side, side), "auto", 1089) for side in (100, 256, 512, 1024, 2048)),
        ("gemini-3.6-flash", (1568, 728), "auto", 1078),
        ("gemini-3.6-flash", (768, 1932), "auto", 1113),
        ("gemini-3.6-flash", (768, 512), "auto", 1080),
        ("gemini-3.6-flash", (1920, 1080), "auto", 1100),
        ("gemini-3.6-flash", (2048, 512), "auto", 1056),
        ("gemini-3.6-flash", (512, 2048), "auto", 1056),
        ("gemini-3.6-flash", (4096, 512), "auto", 1034),
        # The report gives no size; 16:9 is assumed.
        ("gemini-3-pro-preview", (1920, 1080), "ultra_high", 2205),
    ],
)
def test_documented_and_billed_prices(model, size, detail, tokens):
    assert image_tokens(billing(model), *size, detail) == tokens


@pytest.mark.parametrize(
    ("model", "size", "detail", "billed"),
    [
        (STANDARD, (1568, 1568), "auto", 1525),
        (STANDARD, (1568, 728), "auto", 1460),
        ("gpt-5.5", (1568, 1568), "original", 2881),
    ],
)
def test_bills_that_differ_from_the_formula_by_one_token(model, size, detail, billed):
    assert abs(image_tokens(billing(model), *size, detail) - billed) == 1


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        ("gpt-6-astra", (3840, 2160), "auto", 9792),
        ("gpt-6-astra", (3840, 2160), "high", 2931),
        ("gpt-6-astra", (4032, 3024), "auto", 14364),
        ("gpt-6-astra", (4032, 3024), "high", 2942),
        ("gpt-5.5", (4032, 3024), "auto", 11868),
        ("gpt-5.5", (2048, 2048), "low", 308),
        ("gpt-5.4", (2048, 2048), "low", 4916),
        ("gpt-5.4", (2048, 2048), "auto", 3000),
        ("gpt-5.2", (2048, 2048), "auto", 4916),
        ("gpt-4.1-mini", (1024, 1024), "auto", 1659),
        ("gpt-4.1-nano", (1024, 1024), "auto", 2520),
        ("gpt-5-mini", (1024, 1024), "auto", 1229),
        ("gpt-5-nano", (1024, 1024), "auto", 1536),
        ("o4-mini", (1024, 1024), "auto", 1762),
        ("gpt-4o", (1024, 1024), "high", 85 + 4 * 170),
        ("gpt-4.1", (2048, 4096), "high", 85 + 6 * 170),
        ("gpt-4o", (4096, 8192), "low", 85),
        ("gpt-5.1", (1024, 1024), "auto", 70 + 4 * 140),
        ("gpt-4o-mini", (1024, 1024), "auto", 2833 + 4 * 5667),
        ("o3", (1024, 1024), "auto", 75 + 4 * 150),
        ("gemini-4-argon", (900, 900), "low", 256),
        ("gemini-4-argon", (900, 900), "medium", 529),
        ("gemini-4-argon", (900, 900), "ultra_high", 2209),
    ],
)
def test_prices_worked_out_from_the_published_rules(model, size, detail, tokens):
    assert image_tokens(billing(model), *size, detail) == tokens


def test_gemini_2_5_is_never_priced_below_its_old_bills_or_gets_no_frames():
    """The Gemini API billed these at 258 before it began to serve 2.5 by later models. Vertex billed the first 1806."""
    for size in [(700, 1003), (768, 1280), (1024, 1024), (3840, 2160)]:
        assert 258 < image_tokens(billing("gemini-2.5-pro"), *size) <= 1120
    assert profile_for("gemini-2.5-flash", "vertex").billing is None


def test_qwen_resamples_to_its_patch_within_a_range_of_pixels():
    assert (billing("qwen3-vl").seen(1000, 1010), billing("qwen3-vl").tokens(1000, 1010)) == ((992, 1024), 31 * 32)
    assert (billing("qwen3-vl").tokens(1120, 1120), billing("qwen2.5-vl").tokens(1120, 1120)) == (35**2, 40**2)
    assert (QwenPatches().seen(64, 64), QwenPatches().seen(8192, 8192)) == ((256, 256), (4096, 4096))


@pytest.mark.parametrize("model", [model for model in SEEING if model.startswith(("claude", "gpt", "gemini"))])
def test_prices_agree_with_the_loopback_servers_own_formulas(model):
    rng = random.Random(model)
    for _ in range(40):
        image = images.Image(rng.randrange(30, 4000), rng.randrange(30, 4000))
        detail = rng.choice(("auto", "low", "high"))
        if "claude" in model:
            expected = images.claude_tokens(image, model)
        else:
            expected = (images.openai_tokens if "gpt" in model else images.gemini_tokens)(image, model, detail)
        assert image_tokens(billing(model), image.width, image.height, detail) == expected, (image, detail)


@pytest.mark.parametrize("model", SEEING)
def test_frames_are_never_resized_and_cropping_never_costs_more(model):
    rule, rng = billing(model), random.Random(model)
    for side in (700, 1568, 1932, 2048):
        full = full_frame(rule, side)
        assert rule.seen(*full) == full and max(full) <= side
        for _ in range(10):
            used = rng.randrange(1, full[0] + 1), rng.randrange(1, full[1] + 1)
            width, height = cropped_frame(rule, full, used)
            assert width >= used[0] and height >= used[1] and rule.seen(width, height) == (width, height)
            assert rule.tokens(width, height) <= rule.tokens(*full)


@pytest.mark.parametrize("model", SEEING)
def test_any_size_has_a_price(model):
    for size in [(1, 1), (1, 60_000), (2**32 - 1, 1), (2**32 - 1, 2**32 - 1)]:
        assert image_tokens(billing(model), *size) > 0
