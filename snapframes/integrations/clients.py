"""`wrap`: finds which SDK a client belongs to, and imports no other."""

from collections.abc import Collection
from importlib import import_module
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from snapframes.compaction.compactor import Compactor
from snapframes.errors import InputError
from snapframes.integrations.exchange import Binding, Naming

Client = TypeVar("Client")

_SDKS = {
    "anthropic._base_client": "anthropic",
    "openai._base_client": "openai",
    "google.genai.client": "gemini",
    "botocore.client": "bedrock",
}
_BINDINGS: WeakKeyDictionary[Any, Binding] = WeakKeyDictionary()


def wrap(client: Client, compactor: Compactor, *, conversation: Naming = None, aliases: Collection[str] = ()) -> Client:
    """A copy of an anthropic, openai, google-genai or boto3 client that compacts each request for the given model.

    It also reports each bill, and retries a request that was refused as too large. It adds no tool.
    `conversation` is a name, or a function that gives one for each request. `aliases` are other names of the
    compactor's model, such as a deployment's. The copy shares the original's connections.
    """
    binding = Binding(compactor, conversation, aliases)
    wrapped: Client = import_module(f"snapframes.integrations.{sdk_of(client)}_client").wrapped(client, binding)
    _BINDINGS[wrapped] = binding
    return wrapped


def recall_tool(client: object) -> Any:
    """Return the recall tool of a client that `wrap` returned, as its SDK's own tool runner takes it.

    It reads the conversation that the client compacts.
    """
    from snapframes.integrations.runnable_recall import runnable_recall

    sdk = sdk_of(client)
    if client not in _BINDINGS:
        raise InputError("recall_tool takes the very client that snapframes.wrap returned")
    return runnable_recall(sdk, client, _BINDINGS[client])


def sdk_of(client: object) -> str:
    for base in type(client).__mro__:
        if base.__module__ in _SDKS:
            return _SDKS[base.__module__]
    raise InputError(
        f"a client of the anthropic, openai, google-genai or boto3 SDK is needed, not {type(client).__name__}; "
        "with any other, call Compactor.compact before each request"
    )
