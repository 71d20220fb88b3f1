"""One history in each format, with the same words in it, and the steps that the tests share."""

from snapframes.wire.formats import CODECS
from snapframes.wire.repair import repaired
from snapframes.wire.request import read_request
from tests.histories import Talk
from tests.loopback import check_request
from tests.loopback.conversations import MODELS, body_of, picture, tools_in

IMAGE = picture(40, 30)
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
FUNCTION = {"name": "read", "description": "Reads a file."}
TOOLS = {
    "anthropic": [{**FUNCTION, "input_schema": SCHEMA}],
    "openai-chat": [{"type": "function", "function": {**FUNCTION, "parameters": SCHEMA}}],
    "openai-responses": [{"type": "function", **FUNCTION, "parameters": SCHEMA}],
    "gemini": [{"functionDeclarations": [{**FUNCTION, "parametersJsonSchema": SCHEMA}]}],
    "bedrock-converse": [{"toolSpec": {**FUNCTION, "inputSchema": {"json": SCHEMA}}}],
}


def sample(format):
    talk = Talk(format, "Be brief.").user("Compare 二 files.", IMAGE)
    talk.tools(("read", {"path": "a"}, "alpha"), ("read", {"path": "b"}, "beta"), text="Reading.", thinking="Secret.")
    return {**talk.say("They differ.").user("Why?").body(), **tools_in(format, TOOLS[format])}


def history_of(body, format):
    return body[CODECS[format].messages_key]


def messages_of(history, format):
    return read_request(history, "", format=format).messages


def mended(history, format, close_last=True):
    request = read_request(history, "", format=format)
    return request.wire_messages(repaired(request.messages, request.codec, close_last=close_last))


def accepted(body, format):
    """The provider's view of a body or a list of messages; raises if the provider would reject it."""
    body = body if isinstance(body, dict) else body_of(format, body)
    return check_request(format, body, MODELS[format])
