"""What every framework does at a tool call: answer the recall tool, and check any other call for misreads."""

from typing import Any

from snapframes.archive.recall_tool import RECALL_TOOL, Recalled
from snapframes.compaction.compactor import Compactor
from snapframes.compaction.ledger import Receipt
from snapframes.integrations.exchange import log_misreads
from snapframes.integrations.mirror import FORMAT
from snapframes.transcript.message import Json
from snapframes.wire.formats import codec_named


def tool_use(name: str, arguments: Any, call_id: str = "") -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def recall(compactor: Compactor, arguments: Any, conversation: str) -> Recalled:
    answer = compactor.answer(tool_use(RECALL_TOOL.name, arguments), conversation=conversation)
    (result,) = codec_named(FORMAT).read({"role": "user", "content": [answer]}).parts
    return Recalled(result.text, result.media)


def objection(
    compactor: Compactor, call: Json, conversation: str, receipt: Receipt | None = None, *, verify: bool
) -> str | None:
    """Log a call's misreads. With `verify`, return what the model is to be told in place of running it, if anything."""
    if not (log_misreads(compactor, call, conversation, receipt) and verify):
        return None
    answer = compactor.answer(call, conversation=conversation, verify=True, receipt=receipt)
    return answer["content"] if answer else None
