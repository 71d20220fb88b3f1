"""What is particular to Bedrock's Converse. The properties that all formats share are tested with the others."""

import base64
import json
import random

import pytest

import snapframes
from snapframes import Archive, CannotFitError, Compactor, InputError, count_tokens
from snapframes.profiles.resolve import profile_for
from snapframes.transcript.message import Kind, Media, Message, Part, Transcript
from snapframes.wire.bills import billed_input_tokens
from snapframes.wire.convert import request_body
from snapframes.wire.formats import CODECS
from snapframes.wire.refusals import Cause, classify_refusal
from snapframes.wire.reply import Outcome, Usage
from snapframes.wire.request import read_request
from tests.histories import Talk, json_of, output, png_base64, text_of
from tests.loopback import check_request
from tests.loopback.test_converse import FORMAT, POINT, document
from tests.wire.samples import accepted, messages_of

HOUR = {"cachePoint": {"type": "default", "ttl": "1h"}}


def long_talk(rounds=30):
    return Talk(FORMAT).user("Fix the build.").rounds(rounds)


def compacted(body, model="claude-opus-5", budget=12_000, **settings):
    result = Compactor(model, budget, **settings).compact(body)
    check_request(FORMAT, result.request, model)
    return result


def points_in(message):
    return [block for block in message["content"] if "cachePoint" in block]


def test_it_is_known_by_its_blocks_whatever_the_model_and_named_if_taken_for_another():
    history = Talk(FORMAT).user("Go").messages
    assert {read_request(history, provider).codec.name for provider in ("anthropic", "openai", "other")} == {FORMAT}
    with pytest.raises(InputError, match="bedrock-converse"):
        count_tokens(history, "claude-opus-5", format="anthropic")
    with pytest.raises(InputError, match=r"message 2 .* 'type'"):
        count_tokens([*history, {"role": "assistant", "content": [{"type": "text", "text": "a"}]}], "claude-opus-5")


def test_frames_are_bytes_and_the_task_stays():
    result = compacted(long_talk().body())
    images = [block["image"]["source"]["bytes"] for block in result.messages[0]["content"] if "image" in block]
    assert images == [frame.png for frame in result.frames] != []
    assert "Fix the build." in text_of(result.messages[0])


@pytest.mark.parametrize("as_json", [False, True])
def test_the_archive_gives_files_back_as_they_were_given(as_json, tmp_path):
    talk = Talk(FORMAT).user("Look.", png_base64(60, 40)).tools(("Shot", {}, ""), image=png_base64(30, 20))
    talk.messages[1]["content"].insert(0, {"reasoningContent": {"redactedContent": b"\xff\x00"}})
    body = json.loads(json_of(talk.rounds(30).body())) if as_json else talk.rounds(30).body()
    result = compacted(body, archive=tmp_path / "run.db")
    assert base64.b64decode(png_base64(60, 40)) in [image.data for image in accepted(result.request, FORMAT).images]
    with Archive(tmp_path / "run.db") as archive:
        assert repr(archive.restore()) == repr(body)


def test_a_cache_point_or_a_guardrail_that_moves_makes_no_other_history():
    plain = {"role": "user", "content": [{"text": "Go"}]}
    dressed = {"role": "user", "content": [{"guardContent": {"text": {"text": "Go"}}}, POINT]}
    one, other = messages_of([plain, dressed], FORMAT)
    assert (one.fingerprint, one.parts) == (other.fingerprint, other.parts)
    edited = other.with_parts((other.parts[0].with_text("Stop"),))
    assert CODECS[FORMAT].write(edited)[0]["content"] == [{"text": "Stop"}, POINT]


@pytest.mark.parametrize(
    ("model", "leading", "last", "ours"),
    [
        ("claude-opus-5", [], [], [POINT]),
        ("claude-opus-5", [HOUR], [HOUR], [HOUR]),
        ("claude-opus-5", [POINT, {"text": "a"}, POINT], [POINT], []),
        ("qwen.qwen3-vl-235b-a22b", [], [], []),
    ],
)
def test_claude_gets_a_cache_point_after_the_sealed_part_if_a_slot_is_free(model, leading, last, ours):
    body = long_talk().body()
    body["system"] += leading
    body["toolConfig"]["tools"] += leading[:1]
    body["messages"][-1]["content"] += last
    result = compacted(body, model)
    assert (points_in(result.messages[0]), points_in(result.messages[-1])) == (ours, last)
    seconds = read_request(body, "").cache_seconds(profile_for(model))
    assert seconds == (3600 if HOUR in last else profile_for(model).cache_seconds)


def test_no_message_gets_more_than_twenty_images():
    talk = Talk(FORMAT).user("Go").rounds(130, chars=6000)
    settings = {"budget": 200_000, "shape": "classic"}
    as_claudes = request_body(Transcript(messages_of(talk.body(), FORMAT)), CODECS["anthropic"])
    assert Compactor("claude-opus-5", **settings).plan(as_claudes).frames > 20
    assert 15 < compacted(talk.body(), **settings).report.images <= 20
    with pytest.raises(CannotFitError, match="images"):
        snapframes.hand_off(talk.body(), model="claude-opus-5", frames=True).first_message(format=FORMAT)


def test_roles_alternate_where_frames_follow_a_result_and_a_kept_result_is_known_again():
    talk = Talk(FORMAT).user("Go").tools(("Read", {}, output(random.Random(0), 20_000)))
    compactor = Compactor(talk.model, 100_000, draw_tools=["Read"], shape="dense")
    result = compactor.compact(talk.body())
    assert len(result.messages) == 3 and accepted(result.request, FORMAT).images
    assert compactor.restore(result.request) == talk.body()


def test_the_record_and_a_request_after_it_share_a_message():
    talk = long_talk().say("Done.").user("Now the docs.")
    compactor = Compactor(talk.model, 12_000, tail=0)
    result = compactor.compact(talk.body())
    assert [message["content"][-1] for message in result.messages] == [{"text": "Now the docs."}]
    assert compactor.compact(result.request).request == result.request
    assert compactor.restore(result.request) == talk.body()


def test_messages_of_one_role_that_the_caller_kept_apart_stay_apart():
    history = [*Talk(FORMAT).user("Go").messages, *Talk(FORMAT).user("On").messages]
    assert Compactor("claude-opus-5").compact(history).messages == history


def test_old_documents_are_sent_within_the_rules_for_one_message():
    talk = Talk(FORMAT)
    for name in "abcdefg":
        talk.user(f"Read {name}.").messages[-1]["content"].append(document(name, "csv"))
        talk.say("Read.")
    record = compacted(talk.user("Go").rounds(30).body()).messages[0]
    assert sum("document" in block for block in record["content"]) == 5
    assert text_of(record).count("A document is left out") == 2


def test_one_document_may_be_converted_twice_and_without_words():
    given = Message("user", (Part(Kind.USER, media=(Media("application/pdf", "JVBERi0="),)),))
    transcript = Transcript([given, Message("assistant", (Part(Kind.ASSISTANT, "Again?"),)), given])
    assert accepted(request_body(transcript, CODECS[FORMAT]), FORMAT).text.count("%PDF-") == 2


def test_a_shortened_result_keeps_its_status_and_json_reads_as_text():
    result = {"toolUseId": "a", "status": "success", "content": [{"json": {"rows": [1]}}]}
    (message,) = messages_of([{"role": "user", "content": [{"toolResult": result}]}], FORMAT)
    assert message.parts[0].text == '{"rows": [1]}'
    (written,) = CODECS[FORMAT].write(message.with_parts((message.parts[0].with_text("short"),)))
    assert written["content"] == [{"toolResult": {**result, "content": [{"text": "short"}]}}]


@pytest.mark.parametrize("contents", [b"key: HUSH", "key: HUSH", base64.b64encode(b"key: HUSH").decode()])
def test_a_text_document_is_redacted_in_any_form(contents):
    talk = Talk(FORMAT).user("Go")
    talk.messages[0]["content"].append({"document": {"format": "md", "name": "a", "source": {"bytes": contents}}})
    compactor = Compactor(talk.model, 12_000, redact=lambda text: text.replace("HUSH", "gone"))
    sent = accepted(compactor.compact(talk.rounds(30).body()).request, FORMAT).text
    (stored,) = messages_of(compactor.restore(), FORMAT)[0].parts[1].media
    assert "key: gone" in sent and base64.b64decode(stored.data) == b"key: gone"


def test_a_tool_that_was_added_on_the_way_outlives_a_pass():
    added = {"role": "system", "content": [{"toolAddition": {"tool": {"name": "deploy"}}}]}
    talk = long_talk(2)
    talk.messages.append(added)
    assert added in compacted(talk.rounds(30).body()).messages


def test_a_bill_includes_the_cache_unless_the_server_ran_tools():
    usage = {"inputTokens": 5, "outputTokens": 7, "cacheReadInputTokens": 100, "cacheWriteInputTokens": 20}
    message = {"role": "assistant", "content": [{"text": "No."}]}
    response = {"output": {"message": message}, "stopReason": "guardrail_intervened", "usage": usage}
    reply = CODECS[FORMAT].read_reply(response)
    assert (reply.text, reply.outcome, reply.usage) == ("No.", Outcome.REFUSED, Usage(125, 7, 100, 20))
    assert billed_input_tokens(response) == billed_input_tokens(usage) == 125
    message["content"].append({"toolUse": {"toolUseId": "a", "name": "search", "input": {}, "type": "server_tool_use"}})
    assert billed_input_tokens(response) == 0


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("Input is too long for requested model.", Cause.TOKENS),
        ({"stopReason": "model_context_window_exceeded"}, Cause.TOKENS),
        ("too many images and documents: 21 + 0 > 20", Cause.IMAGES),
        ("too many total text bytes: 9500000 > 9000000", Cause.BYTES),
        ("An error occurred (413) when calling the Converse operation: ", Cause.BYTES),
    ],
)
def test_bedrocks_refusals_are_known(said, cause):
    assert classify_refusal(said).cause is cause
