import copy
import json

import pytest

import snapframes
from tests.histories import FORMATS
from tests.misreads.runs import HASH, MISREAD, NOTES, call, compacted, drawn_talk, pairs

ARGUMENTS = {"command": f"git revert {MISREAD}"}
FUNCTION = {"name": "Bash", "arguments": json.dumps(ARGUMENTS)}
CALLS = {
    "anthropic": call(**ARGUMENTS),
    "openai-chat": {"id": "c1", "type": "function", "function": FUNCTION},
    "openai-responses": {"type": "function_call", "call_id": "c1", **FUNCTION},
    "gemini": {"functionCall": {"name": "Bash", "args": ARGUMENTS}},
    "bedrock-converse": {"toolUse": {"toolUseId": "c1", "name": "Bash", "input": ARGUMENTS}},
}
RESPONSES = {
    "anthropic": {"role": "assistant", "content": [{"type": "text", "text": "Now."}, CALLS["anthropic"]]},
    "openai-chat": {"choices": [{"message": {"role": "assistant", "tool_calls": [CALLS["openai-chat"]]}}]},
    "openai-responses": {"output": [{"type": "reasoning", "summary": []}, CALLS["openai-responses"]]},
    "gemini": {"candidates": [{"content": {"role": "model", "parts": [CALLS["gemini"]]}}]},
    "bedrock-converse": {"output": {"message": {"role": "assistant", "content": [CALLS["bedrock-converse"]]}}},
}


@pytest.mark.parametrize("format", FORMATS)
def test_a_misread_hash_is_found_in_a_call_or_a_response_and_counted_once(format):
    compactor, before = compacted(drawn_talk(format)), copy.deepcopy(RESPONSES[format])
    (misread,) = compactor.verify(CALLS[format])
    assert (misread.written, misread.exact, misread.block, misread.tool) == (MISREAD, HASH, 3, "Bash")
    assert compactor.verify(RESPONSES[format]) == [misread]
    assert RESPONSES[format] == before
    assert compactor.archive.misreads() == {misread.shape: 1}


@pytest.mark.parametrize("format", FORMATS)
def test_the_ready_reply_is_a_result_that_gives_the_exact_text(format):
    compactor = compacted(drawn_talk(format))
    assert compactor.answer(CALLS[format]) is None
    reply = compactor.answer(CALLS[format], verify=True)
    keys = {"anthropic": "tool_use_id", "openai-chat": "tool_call_id", "openai-responses": "call_id"}
    assert (keys | {"gemini": "functionResponse", "bedrock-converse": "toolResult"})[format] in reply
    assert f"Block #3 has:\\n{HASH}" in json.dumps(reply)
    assert compactor.answer(CALLS[format], verify=True) == reply
    assert compactor.answer(call(command=f"git revert {HASH}"), verify=True) is None


def test_a_call_that_is_repeated_after_its_reply_runs_and_no_longer_counts():
    talk = drawn_talk()
    compactor = compacted(talk)
    reply = compactor.answer(call(**ARGUMENTS), verify=True)
    compactor.compact(talk.tools(("Bash", ARGUMENTS, reply["content"])).body())
    assert compactor.verify(call(id="toolu_2", **ARGUMENTS)) == []
    assert compactor.archive.misreads() == {}


def test_each_of_several_calls_in_one_reply_is_told():
    compactor = compacted(drawn_talk())
    assert compactor.answer(call(command=f"git show {MISREAD}"), verify=True)
    assert compactor.answer(call(id="toolu_2", command=f"git diff {MISREAD}"), verify=True)


def test_a_history_that_already_ends_with_the_call_does_not_vouch_for_it():
    talk = drawn_talk()
    compactor = compacted(talk)
    compactor.compact(talk.body([*talk.messages, RESPONSES["anthropic"]]))
    assert pairs(compactor.verify(CALLS["anthropic"])) == [(MISREAD, HASH)]


def test_a_fresh_process_checks_from_the_archive_alone_and_remembers_what_it_told(tmp_path):
    compacted(drawn_talk(), "job", archive=tmp_path / "run.db")

    def hook(id):
        compactor = snapframes.Compactor("gpt-5.5", archive=tmp_path / "run.db")
        return compactor.answer(call(id=id, **ARGUMENTS), conversation="job", verify=True)

    assert HASH in hook("toolu_1")["content"]
    assert snapframes.Archive(tmp_path / "run.db").misreads("job") == {"classic": 1}
    assert hook("toolu_2") is None


def test_histories_under_one_name_are_checked_only_by_receipt(caplog):
    ours, theirs = drawn_talk(), drawn_talk(notes=NOTES.replace(HASH, "77aa01bc55de"))
    theirs.messages[0] = {"role": "user", "content": "Another user's task."}
    compactor = snapframes.Compactor(ours.model, 14_000)
    our_result, their_result = (compactor.compact(talk.body(), force=True) for talk in (ours, theirs))
    assert pairs(compactor.verify(CALLS["anthropic"], receipt=our_result.receipt)) == [(MISREAD, HASH)]
    assert compactor.verify(CALLS["anthropic"], receipt=their_result.receipt) == []
    assert compactor.verify(call(command="git show 77aa0lbc55de")) == []
    assert "give its receipt=" in caplog.text


def test_without_frames_nothing_is_misread():
    compactor = snapframes.Compactor("claude-opus-5")
    assert compactor.verify(CALLS["anthropic"]) == []
    compactor.compact(drawn_talk().body(), checkpoint=True)
    assert compactor.verify(CALLS["anthropic"]) == []


@pytest.mark.parametrize("bad", [None, "git show", 7, object(), {"id": "c1", "function": {"arguments": "{}"}}])
def test_what_is_no_call_is_refused(bad):
    with pytest.raises(snapframes.InputError):
        snapframes.Compactor("claude-opus-5").verify(bad)
