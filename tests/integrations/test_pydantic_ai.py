import asyncio

import pytest
from pydantic_ai import Agent, BinaryContent, Tool
from pydantic_ai import messages as parts
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models.function import FunctionModel

from snapframes import Policy
from snapframes.integrations.pydantic_ai import CompactionCapability
from tests.histories import png_base64
from tests.integrations.scripts import STEPS, SYSTEM, Watched, check_run, script_run, step_output
from tests.loopback import Call, Fault, Reply

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
MODELS = ["anthropic:claude-opus-5-5", "openai-chat:gpt-5.5", "openai-responses:gpt-5.5", "google:gemini-3.8-flash"]


@pytest.mark.parametrize(
    ("model", "mode"), [*((m, "sync") for m in MODELS), (MODELS[0], "stream"), (MODELS[2], "stream")]
)
def test_a_run_down_to_the_wire(server, environment, model, mode):
    compactor = Watched(model.partition(":")[2])
    prompt = {"instructions": SYSTEM} if mode == "stream" else {"system_prompt": SYSTEM}
    capabilities = [CompactionCapability(compactor)]
    agent = Agent(model, tools=[step_output], capabilities=capabilities, model_settings={"cache": "1h"}, **prompt)
    script_run(server, overflow=True)

    async def drain(ctx, events):
        async for _ in events:
            pass

    if mode == "stream":
        result = asyncio.run(agent.run("Build it.", conversation_id="ticket-42", event_stream_handler=drain))
    else:
        result = agent.run_sync("Build it.", conversation_id="ticket-42")
    check_run(server, compactor)
    assert result.output == "Done."
    assert compactor.names == {"ticket-42"}
    assert compactor.kept_off_the_loop
    assert len(result.all_messages()) == 2 * STEPS + 4
    assert "[snapframes" not in str(result.all_messages())
    assert "drop_block" not in str([request.body for request in server.requests])


def rounds(count):
    for number in range(count):
        yield ModelResponse([parts.ToolCallPart("step_output", {"number": number}, f"call_{number}")])
        yield ModelRequest([parts.ToolReturnPart("step_output", step_output(number), f"call_{number}")])


def sent_for(history, **settings):
    seen = []

    def model(messages, info):
        seen.extend(messages)
        return ModelResponse([parts.TextPart("Done.")])

    agent = Agent(FunctionModel(model), capabilities=[CompactionCapability(Watched("claude-opus-5", **settings))])
    agent.run_sync(message_history=history)
    return seen


def test_the_tail_is_the_frameworks_own_and_instructions_and_images_stay():
    image = BinaryContent(
        BinaryContent.from_data_uri(f"data:image/png;base64,{png_base64(99, 99)}").data, media_type="image/png"
    )
    system = parts.SystemPromptPart("Be brief.")
    history = [ModelRequest([system, parts.UserPromptPart(["Match this.", image])]), *rounds(20)]
    first, *tail = sent_for(history)
    assert first.parts[0] == system
    assert image in first.parts[1].content
    assert 0 < len(tail) < 10
    assert all(sent.parts[0] is own.parts[0] for sent, own in zip(tail, history[-len(tail) :], strict=True))


def test_an_oversized_last_result_goes_in_the_record():
    history = [ModelRequest.user_text_prompt("Build it."), *rounds(1)]
    history[-1].parts[0].content = "\n".join(map(step_output, range(200)))
    [record] = sent_for(history)
    assert "your last step" in record.parts[0].content[-1]


def test_a_cleared_result_keeps_its_call():
    history = [ModelRequest.user_text_prompt("Build it."), *rounds(2)]
    whole = history[2].parts[0].content = "\n".join(map(step_output, range(200)))
    result = sent_for(history, policy=Policy(strategies="shake", keep_results=1))[2].parts[0]
    assert result.tool_call_id == "call_0"
    assert len(result.content) < len(whole) / 10


def test_another_compactions_summary_stays_first():
    summary = ModelRequest([parts.CompactionPart("The story so far."), parts.UserPromptPart("Go on.")])
    sent = str(sent_for([summary, *rounds(20)]))
    assert sent.index("The story so far.") < sent.index("[snapframes record")


def test_a_tool_revealed_long_ago_can_still_be_called(server, environment):
    compactor = Watched("gemini-3.8-flash")
    tools = [Tool(step_output, defer_loading=True)]
    agent = Agent(MODELS[3], tools=tools, instructions=SYSTEM, capabilities=[CompactionCapability(compactor)])
    server.script(Reply(calls=[Call("search_tools", {"queries": ["step build"]})]))
    script_run(server)
    assert agent.run_sync("Build it.").output == "Done."
    assert "[snapframes record" in server.requests[-1].prompt.text
    assert "step_output" in str(server.requests[-1].body["tools"])
    assert not server.rejected


def test_attempts_are_bounded(server, environment):
    server.script(*[Fault("overflow")] * 10)
    agent = Agent(MODELS[1], capabilities=[CompactionCapability(Watched("gpt-5.5", 50_000))])
    with pytest.raises(ModelHTTPError):
        agent.run_sync(message_history=[ModelRequest.user_text_prompt("Build it."), *rounds(20)])
    assert 2 <= len(server.requests) <= 4


@pytest.mark.parametrize(
    ("model", "settings"), [("openai-chat:gpt-4o", {}), (MODELS[2], {"openai_previous_response_id": "auto"})]
)
def test_another_model_and_history_on_the_server_are_left_alone(server, environment, caplog, model, settings):
    agent = Agent(model, model_settings=settings, capabilities=[CompactionCapability(Watched("gpt-5.5"))])
    agent.run_sync(message_history=[ModelRequest.user_text_prompt("Build it."), *rounds(20)])
    assert "[snapframes" not in server.requests[0].prompt.text
    assert "not compacted" in caplog.text or "left alone" in caplog.text
