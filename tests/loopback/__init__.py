"""A stand-in for the providers on 127.0.0.1, which the real anthropic, openai, google-genai and boto3 SDKs talk to.

It enforces the providers' documented rules, counts tokens in its own way and keeps its own prefix cache. It shares no
code with snapframes. Its answers are scripted: none is a model's.

A format is "anthropic", "openai-chat", "openai-responses", "gemini" or "bedrock-converse". A body is the request's
JSON, and may hold SDK objects and bytes. boto3 has no async client.
`model` and Anthropic's `max_tokens` are filled in, and Anthropic's betas go in `body["betas"]`.

The rules alone, without HTTP:

    check_request("anthropic", body, "claude-opus-5")      # raises Rejected; returns a Prompt: .tokens, .images, .text

Through an SDK:

    with Loopback(reply=lambda request: Reply("Looking.", calls=[Call("ls", {"path": "."})], thinking="hm")) as server:
        response = server.send("gemini", body, "gemini-3.8-flash")     # the SDK's response, or the SDK's error
        events = server.send("anthropic", body, "claude-opus-5", stream=True)     # a list of the SDK's events
        client = server.client("openai-chat")                          # also async_client(); neither retries
        server.url, server.environment                                 # for a framework's own client, or a subprocess
        server.requests[-1].usage.cached_tokens

Loopback(reply=None, *, count_text=..., window=None, max_bytes=None, clock=time.monotonic, keep_bodies=True)
    reply        Request -> Reply, str or Fault. The default says "ok".
    count_text   str -> tokens. The default is a token per four bytes of UTF-8. Images follow the documented formulas.
    window, max_bytes    replace the model's context window and the provider's limit on a request's size.
    clock        seconds, for the expiry of cache entries.
    keep_bodies  False keeps only the figures of each request in the log, which long runs need.

Reply(text="", calls=(), thinking=None, stop="end")
    `thinking` adds signed reasoning in the provider's form (Gemini 3 and later always sign calls). `stop` is "end",
    "cut-off" or "refusal". Reply() is an empty reply.

server.script(*outcomes) queues replies and faults, which valid requests use up before `reply` is asked again:
    Fault("overflow"), Fault("too-large"), Fault("rate-limit", retry_after=0), Fault("server-error"),
    Fault("overflow", in_stream=True) for an error after a stream's 200, and Fault("delay", seconds=2), which waits and
    then goes on to the next outcome. A real overflow of a streamed Responses request also arrives inside the stream.

server.requests logs every Request: .format, .model, .kind ("generate", "count" or "compact"), .stream, .body,
    .headers, .size_bytes, .status, .rejected (the broken rule, if any; injected faults are in .fault), .reply, .usage
    (.input_tokens with the cache included, .cached_tokens, .written_tokens, .output_tokens), .dropped (reasoning that
    the provider dropped) and .prompt (.text, and .images with .width, .height, .data). server.rejected lists the
    requests that broke a rule.

Also served: the four token counters; Anthropic's `compaction` parameter and `compact_20260112` edit; OpenAI's
`responses.compact` and `context_management`. A compaction's summary is the text of a Reply to a request of kind
"compact". `previous_response_id` is accepted, and only the new items are checked and counted.

`tests.loopback.conversations` has builders for tests: `user`, `body_of`, `picture`, `image_part`, and `next_messages`,
which turns an SDK's response into the messages that an agent appends.

Signatures hold all that is needed to verify them, so they outlive a server. Those made elsewhere, as in real logs,
cannot be verified and are accepted.
"""

from tests.loopback.exchange import Call, Fault, Reply, Request, Usage
from tests.loopback.rejection import Rejected
from tests.loopback.rules import FORMATS, check_request
from tests.loopback.server import Loopback

__all__ = ["FORMATS", "Call", "Fault", "Loopback", "Rejected", "Reply", "Request", "Usage", "check_request"]
