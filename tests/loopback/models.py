"""What the server knows of a model, read from its id."""

import re


def version(model):
    found = re.search(r"(?<!\d)(\d)(?:[-.](\d)(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def window(model):
    if "claude" in model:
        return 1_000_000 if version(model) >= (4, 6) else 200_000
    if "gemini" in model:
        return 1_048_576
    if "gpt-4o" in model:
        return 128_000
    if "gpt-5" in model and (version(model) < (5, 4) or "mini" in model or "nano" in model):
        return 400_000
    return 922_000 if "gpt-6.2" in model else 1_050_000


def binds_thinking(model):
    return version(model) >= ((5, 1) if "fable" in model or "mythos" in model else (5, 5))


def takes_prefill(model):
    return version(model) < (4, 6)


def cache_minimum_tokens(model):
    number = version(model)
    if "gemini" in model:
        return 4096 if number >= (3, 0) else 2048
    if "claude" not in model:
        return 1024
    if "sonnet" in model:
        return 512 if number >= (5, 5) else 1024
    return 512 if number >= (5, 0) else {(4, 8): 1024, (4, 7): 2048}.get(number, 4096)
