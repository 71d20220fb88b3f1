"""The request that a conversation's latest pass sent, put together again from the archive alone."""

from snapframes.archive.archive import Archive, original_body
from snapframes.archive.log import Log
from snapframes.compaction.compactor import Compactor
from snapframes.compaction.report import Result
from snapframes.compaction.serving import as_stored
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
    return result, turn.history.blocks
