from typing import Literal, get_args, get_origin

import pytest
from anthropic.types import ContentBlockParam
from anthropic.types.beta import BetaContentBlockParam
from google.genai.types import Part
from openai.types.beta import BetaResponseInputContentParam, BetaResponseInputItemParam
from openai.types.chat import ChatCompletionContentPartParam
from openai.types.responses import ResponseInputContentParam, ResponseInputItemParam
from typing_extensions import get_type_hints, is_typeddict

from snapframes.wire import item_types
from tests.loopback.apis.converse_rules import service


def type_names(annotation):
    if is_typeddict(annotation):
        return type_names(get_type_hints(annotation).get("type"))
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return set().union(*map(type_names, get_args(annotation)))


@pytest.mark.parametrize(
    ("union", "classified"),
    [
        (ContentBlockParam, item_types.ANTHROPIC_BLOCKS),
        (BetaContentBlockParam, item_types.ANTHROPIC_BLOCKS),
        (ChatCompletionContentPartParam, item_types.CHAT_BLOCKS),
        (ResponseInputItemParam, item_types.RESPONSES_ITEMS),
        (BetaResponseInputItemParam, item_types.RESPONSES_ITEMS),
        (ResponseInputContentParam, item_types.RESPONSES_BLOCKS),
        (BetaResponseInputContentParam, item_types.RESPONSES_BLOCKS),
    ],
)
def test_every_type_that_an_sdk_can_send_is_classified(union, classified):
    names = type_names(union)
    assert len(names) >= 3
    assert names - classified.keys() == set()


def test_every_field_of_a_gemini_part_is_classified():
    assert {field.alias for field in Part.model_fields.values()} - item_types.GEMINI_FIELDS.keys() == set()


def test_every_block_in_the_service_model_of_converse_is_classified():
    assert service().shape_for("ContentBlock").members.keys() - item_types.CONVERSE_BLOCKS.keys() == {"cachePoint"}
