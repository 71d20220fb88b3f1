"""The request that a conversation's latest pass sent, put together again from the archive alone."""

from dataclasses import replace

from snapframes.archive.archive import Archive, original_body
from snapframes.archive.log import Log
from snapframes.compaction.compactor import Compactor
from snapframes.compaction.report import Report, Result
from snapframes.compaction.serving import as_stored
from snapframes.compaction.turn import Turn
from snapframes.errors import InputError
from snapframes.profiles.resolve import Model
from snapframes.transcript.history import Block
from snapframes.wire.request import read_request


def archived_result(archive: Archive, conversation: str, model: Model | None = None) -> tuple[Result, list[Block]]:
    """Return the result, and the blocks of the original history. By default the model is the pass's own."""
    log = Log(archive.store, conversation)
    made = archive._latest(log)
    envelope = log.envelope(made)
    if not (model := model or made.model or envelope["body"].get("model")):
        raise InputError(f"the archive does not say which model the conversation {conversation!r} was for; name one")
    compactor = Compactor(model, made.budget or None, archive)
    with compactor._conversations.open(conversation) as state:
        state.refresh()
        request = read_request(original_body(state.log, made), compactor.profile.provider, format=envelope["format"])
        result, turn = as_stored(request, state.log.whole(made), state, compactor._settings)
    return replace(result, report=_at_one_scale(result.report, turn)), turn.history.blocks


def _at_one_scale(report: Report, turn: Turn) -> Report:
    """Bills have corrected the estimate since the blocks were sealed, so each is measured again, as the totals were."""
    history, meter = turn.history, turn.sizes.meter
    tokens = {b.number: meter.parts(history.messages[b.message_index])[b.part_index].tokens for b in history.blocks}
    blocks = [replace(each, tokens_before=tokens.get(each.number, each.tokens_before)) for each in report.blocks]
    return replace(report, blocks=blocks)
