"""A report's figures in words, the same wherever a person reads them."""

from collections.abc import Mapping

# By the keys of a report's `savings`. Shaking takes output and folding takes the rest, but both remove.
_SAVED_BY = {
    "frames": "frames",
    "shaking": "removing",
    "folding": "removing",
    "repeats": "folding repeats",
    "cleaning": "cleaning",
    "summary": "the summary",
    "reasoning": "leaving out reasoning",
}


def share(fraction: float) -> str:
    """Return a whole percentage that is 100% only if nothing is missing."""
    return f"{min(fraction, 0.99) if fraction < 1 else 1:.0%}"


def in_sight(chars_by_block: Mapping[int, int], removed_chars: int, removed_attachments: int) -> str:
    chars = sum(chars_by_block.values())
    # A request that came compacted, without its archive, does not say how long its earlier blocks were.
    first = min(chars_by_block, default=1)
    counted = f"{chars:,} characters from #{first} on" if first > 1 else f"{chars:,} characters"
    attachments = f"{removed_attachments:,} {'image or file' if removed_attachments == 1 else 'images or files'}"
    removed = [f"{removed_chars:,} characters"] if removed_chars else []
    if removed_attachments:
        removed.append(attachments)
    if removed_chars:
        sentence = f"Of {counted}, {share(1 - removed_chars / chars)} are in sight."
    else:
        sentence = f"All {counted} are in sight."
    return f"{sentence} Removed: {', and '.join(removed)}." if removed else sentence


def saved_by(savings: Mapping[str, int]) -> str:
    """Return what saved the tokens, the most first, or nothing if none were saved."""
    causes: dict[str, int] = {}
    for step, cause in _SAVED_BY.items():
        if savings.get(step, 0) > 0:
            causes[cause] = causes.get(cause, 0) + savings[step]
    if not causes:
        return ""
    listed = ", ".join(f"{tokens:,} by {cause}" for cause, tokens in sorted(causes.items(), key=lambda pair: -pair[1]))
    added = sum(causes.values()) - sum(savings.values())
    return (
        f"Tokens saved: {listed}, less {added:,} for the guide and labels." if added > 0 else f"Tokens saved: {listed}."
    )
