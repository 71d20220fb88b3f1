"""How likely the agent is to want each block again."""

import math
import re
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from snapframes.plan.tuning import NeedWeights
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind, Part

OUTPUT_KINDS = (Kind.RESULT, Kind.OBSERVATION, Kind.CONTEXT, Kind.OTHER)
# What a call is about stands at its start; the rest is the text that it writes.
_SUBJECT_CHARS = 300
_SUBJECT = re.compile(r"(?<![\w.-])[\w-]++\.[A-Za-z]\w{0,7}\b(?![/:])")


def need_per_char(blocks: Sequence[Block], last_number: int, weights: NeedWeights) -> NDArray[np.float64]:
    """Return each block's need for each of its characters. Only the ratios between blocks mean anything."""
    need: NDArray[np.float64] = np.exp((features(blocks, last_number) * astuple(weights)).sum(axis=1))
    return need


def features(blocks: Sequence[Block], last_number: int) -> NDArray[np.float64]:
    """Return a row for each block, with a column for each of the `NeedWeights`."""
    revisited = _revisited_calls(blocks)
    rows = [
        (
            block.kind is Kind.CALL,
            block.kind is Kind.ASSISTANT,
            block.kind in (Kind.USER, Kind.CONTEXT, Kind.SYSTEM),
            block.kind in (Kind.RESULT, Kind.OBSERVATION) and block.failed,
            id(block.call or block.part) in revisited,
            math.log(1 + last_number - block.number),
            math.log(1 + len(block.text)),
        )
        for block in blocks
    ]
    return np.array(rows, float).reshape(len(blocks), len(NeedWeights.__slots__))


def _revisited_calls(blocks: Sequence[Block]) -> set[int]:
    """Return the identities of the calls whose file a later call names again."""
    named_later: set[str] = set()
    revisited = set()
    for block in reversed(blocks):
        if block.kind is Kind.CALL:
            subjects = _subjects(block.part)
            if not named_later.isdisjoint(subjects):
                revisited.add(id(block.part))
            named_later.update(subjects)
    return revisited


def _subjects(call: Part) -> list[str]:
    return _SUBJECT.findall(call.text, 0, _SUBJECT_CHARS)
