"""Checks JSON against the TypedDicts of the anthropic and openai SDKs.

Pydantic would do it lazily, and takes seconds to build validators for these unions.
"""

import collections.abc
import functools
import types
import typing

import typing_extensions

from tests.loopback.rejection import Rejected, require

# The SDK types these as required, and the API does without them.
OPTIONAL = {
    "ResponseOutputMessageParam": {"id", "status", "type"},
    "ResponseOutputTextParam": {"annotations"},
    "ResponseInputImageParam": {"detail"},
    "ResponseReasoningItemParam": {"id"},
    "FunctionToolParam": {"strict", "parameters"},
}
# JSON schemas are free-form, and Chat ignores keys that it does not know on a message.
OPEN = ("InputSchemaTyped", "ChatCompletionAssistantMessageParam", "ChatCompletionToolMessageParam")
SCALARS = {str: str, bool: bool, int: int, float: (int, float), type(None): type(None)}


@functools.cache
def fields(shape):
    hints = typing_extensions.get_type_hints(shape, include_extras=True)
    required = {key for key, hint in hints.items() if typing.get_origin(hint) is typing_extensions.Required}
    return typing_extensions.get_type_hints(shape), required - OPTIONAL.get(shape.__name__, set())


def conform(value, shape, path):
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if origin in (typing.Union, types.UnionType):
        _conform_to_one(value, arguments, path)
    elif origin in (typing.Literal, typing_extensions.Literal):
        require(value in arguments, f"{path}: Input should be one of {arguments}")
    elif typing_extensions.is_typeddict(shape):
        _conform_to_fields(value, shape, path)
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{path}: Input should be a valid dictionary")
    elif origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        require(isinstance(value, list), f"{path}: Input should be a valid list")
        for index, item in enumerate(value):
            conform(item, arguments[0], f"{path}.{index}")
    elif shape in SCALARS:
        require(isinstance(value, SCALARS[shape]), f"{path}: Input should be a valid {shape.__name__}")
    else:
        # What is left is `object`, and the file handles that an SDK turns into strings.
        require(shape in (object, typing.Any), f"{path}: Input is of the wrong type")


def _conform_to_fields(value, shape, path):
    require(isinstance(value, dict), f"{path}: Input should be a valid dictionary")
    hints, required = fields(shape)
    if "type" in value and "type" in hints and value["type"] is not None:
        conform(value["type"], hints["type"], f"{path}.type")
    for key in sorted(required):
        require(key in value, f"{path}.{key}: Field required")
    for key, item in value.items():
        if key not in hints:
            require(shape.__name__ in OPEN, f"{path}.{key}: Extra inputs are not permitted")
        elif item is not None or key in required:
            conform(item, hints[key], f"{path}.{key}")


def _conform_to_one(value, shapes, path):
    errors = []
    for shape in shapes:
        if _is_tagged_otherwise(value, shape):
            continue
        try:
            return conform(value, shape, path)
        except Rejected as error:
            errors.append(error)
    # The deepest complaint comes from the shape that the sender meant.
    unknown = Rejected(f"{path}: Input does not match any of the expected tags")
    raise max(errors, key=lambda error: error.message.partition(":")[0].count("."), default=unknown)


def _is_tagged_otherwise(value, shape):
    if not (isinstance(value, dict) and typing_extensions.is_typeddict(shape)):
        return False
    hints, _ = fields(shape)
    for tag in ("type", "role"):
        if tag in value and tag in hints:
            try:
                conform(value[tag], hints[tag], tag)
            except Rejected:
                return True
    return False
