import asyncio

import pytest
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, RunConfig, Runner, function_tool, tracing
from agents.testing import ScriptedModel, assistant_message

from snapframes.integrations import wrap
from snapframes.integrations.openai_agents import CompactionFilter
from tests.histories import Talk
from tests.integrations.scripts import SYSTEM, Watched, check_run, script_run, step_output
from tests.loopback import Call, Reply


@pytest.fixture(autouse=True)
def no_trace_export():
    tracing.set_trace_processors([])


def agent_on(client, compaction, model=OpenAIResponsesModel):
    tools = [function_tool(step_output), compaction.tool]
    return Agent("builder", instructions=SYSTEM, tools=tools, model=model("gpt-5.5", client))


@pytest.mark.parametrize(
    ("model", "mode"),
    [(OpenAIResponsesModel, "sync"), (OpenAIResponsesModel, "stream"), (OpenAIChatCompletionsModel, "async")],
)
def test_a_run_down_to_the_wire(server, model, mode):
    compactor = Watched("gpt-5.5")
    compaction = CompactionFilter(compactor)
    agent = agent_on(server.async_client("openai-responses"), compaction, model)
    config = RunConfig(call_model_input_filter=compaction, group_id="ticket-42")
    options = {"run_config": config, "hooks": compaction.hooks, "max_turns": 20}
    script_run(server)

    async def stream():
        result = Runner.run_streamed(agent, "Build it.", **options)
        async for _ in result.stream_events():
            pass
        return result

    if mode == "sync":
        result = Runner.run_sync(agent, "Build it.", **options)
    else:
        result = asyncio.run(stream() if mode == "stream" else Runner.run(agent, "Build it.", **options))
    check_run(server, compactor)
    assert compactor.names == {"ticket-42"}
    assert compactor.kept_off_the_loop
    assert "[snapframes" not in str(result.to_input_list())


def test_a_wrapped_client_with_the_tool_also_recovers(server):
    compactor = Watched("gpt-5.5")
    client = wrap(server.async_client("openai-responses"), compactor, conversation="a")
    script_run(server, overflow=True)
    asyncio.run(Runner.run(agent_on(client, CompactionFilter(compactor, conversation="a")), "Build it.", max_turns=20))
    check_run(server, compactor)


def sent_for(items, compaction, **config):
    model = ScriptedModel([[assistant_message("Done.")]])
    config = RunConfig(call_model_input_filter=compaction, **config)
    asyncio.run(Runner.run(Agent("builder", model=model), items, run_config=config))
    return model.calls[0].input


@pytest.mark.parametrize("tracing_disabled", [False, True])
def test_each_run_without_a_group_is_a_conversation(tracing_disabled):
    compactor = Watched("gpt-5.5")
    compaction = CompactionFilter(compactor)
    for _ in range(2):
        sent_for("Hello.", compaction, tracing_disabled=tracing_disabled)
    assert len(compactor.names) == 2


def test_claude_loses_stale_reasoning():
    talk = Talk("openai-responses").user("Build it.").rounds(20).tools(("Bash", {}, "ok"), thinking="Hm.")
    sent = sent_for(talk.messages, CompactionFilter(Watched("claude-opus-5-5")))
    assert sent[-2:] == talk.messages[-2:]
    assert "reasoning" not in {item.get("type") for item in sent}


def test_history_on_the_server_is_left_alone(server, caplog):
    compaction = CompactionFilter(Watched("gpt-5.5"))
    server.script(Reply(calls=[Call("step_output", {"number": 1})]))
    agent = agent_on(server.async_client("openai-responses"), compaction)
    config = RunConfig(call_model_input_filter=compaction)
    asyncio.run(Runner.run(agent, "Build it.", run_config=config, auto_previous_response_id=True))
    assert [item["output"] for item in server.requests[1].body["input"]] == [step_output(1)]
    assert "left alone" in caplog.text
