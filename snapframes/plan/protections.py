"""Which old blocks stay whole as text. A protection is not a special case: it takes a block's other options away."""

from collections.abc import Callable, Sequence

from snapframes.activity.files import latest_file_blocks
from snapframes.plan.options import LABEL_TOKENS
from snapframes.plan.settings import Allowed, PassSettings
from snapframes.plan.state import Protection
from snapframes.transcript.harnesses import Meaning
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind


def essentials(history: History, settings: PassSettings) -> dict[int, Protection]:
    """Return what stays text at any price, by block number: the pins and every typed part of the latest request."""
    latest = {block.number: Protection.LATEST_REQUEST for block in history.latest_request}
    pinned = filter(settings.is_pinned, history.blocks if settings.pins else ())
    return latest | {block.number: Protection.PINNED for block in pinned}


def affordable(
    history: History,
    is_candidate: Callable[[Block], bool],
    settings: PassSettings,
    allowed: Allowed,
    room: int,
    last_round_tokens: int,
    typed_room: int,
) -> dict[int, Protection]:
    """Return the candidates that stay text as far as `room` goes, most important first.

    Typed text goes shortest first, since a rule is short and a pasted log is long.
    """

    def tokens(block: Block) -> int:
        size = settings.meter.parts(history.messages[block.message_index])[block.part_index]
        return size.tokens - size.media_tokens + LABEL_TOKENS

    def grant(wanted: Sequence[Block], protection: Protection, most: float) -> int:
        """Protect each that still fits in `most` tokens, and return the tokens taken."""
        taken = 0
        for block in wanted:
            if is_candidate(block) and block.number not in granted and taken + tokens(block) <= most:
                granted[block.number] = protection
                taken += tokens(block)
        return taken

    granted: dict[int, Protection] = {}
    tuning = settings.tuning
    # A last round that ends in output can be cut, so it gives way to the orders. It comes before the rest.
    can_give_way = bool(history.messages) and history.messages[-1].role != "assistant"
    left = for_orders = (room - (0 if can_give_way else last_round_tokens)) * tuning.orders_share
    for_the_rest = (room - min(last_round_tokens, room * tuning.largest_share)) * tuning.typed_share
    left -= grant(history.first_request, Protection.FIRST_REQUEST, left)
    skills = [b for b in history.instructions if b.instruction and b.instruction.meaning is Meaning.SKILL]
    standing = [b for b in history.instructions if b.instruction and b.instruction.meaning is not Meaning.SKILL]
    left -= grant(sorted(standing, key=tokens), Protection.INSTRUCTIONS, left)
    if settings.pastes_give_way:
        left = min(left, for_the_rest - (for_orders - left))
    # Of a request that was repeated word for word, such as "continue", only the latest stays text.
    requests = (block for request in history.requests for block in request if is_candidate(block))
    latest_copies = {block.text or block.number: block for block in requests}
    typed = sorted(latest_copies.values(), key=lambda block: (tokens(block), -block.number))
    left -= grant(typed, Protection.TYPED, min(left, typed_room))
    left -= grant(skills[::-1], Protection.INSTRUCTIONS, left)

    # A policy's wishes get no more than half of what is left, so that they leave room for a summary.
    left /= 2
    head = history.blocks_between(0, min(allowed.head_messages, len(history.messages)))
    left -= grant([block for block in head if block.kind is not Kind.OTHER], Protection.HEAD, left)
    grant(latest_file_blocks(history.blocks, allowed.recent_files), Protection.RECENT_FILE, left)
    return granted
