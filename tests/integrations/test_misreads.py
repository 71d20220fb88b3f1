"""A scripted model misreads a hash that it saw in a frame, and asks the archive for an image."""

import asyncio

import pytest
from agents import Agent as OpenAIAgent
from agents import OpenAIResponsesModel, RunConfig, Runner, function_tool, tracing
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from pydantic_ai import Agent as PydanticAgent
from pydantic_ai import BinaryImage

from snapframes import wrap
from snapframes.integrations.langchain import CompactionMiddleware
from snapframes.integrations.openai_agents import CompactionFilter
from snapframes.integrations.pydantic_ai import CompactionCapability
from tests.histories import FORMATS, png_base64
from tests.integrations.scripts import STEPS, Watched, step_output
from tests.loopback import Call, Reply
from tests.loopback.clients import call as send
from tests.misreads import runs

RIGHT, WRONG = "7f3a9c0e51b2", "7f3a9c0e5lb2"
PICTURE = png_base64(33, 21)


def with_langchain(server, tools, is_async, **options):
    middleware = [CompactionMiddleware(Watched("claude-opus-5-5"), **options)]
    agent = create_agent(ChatAnthropic(model="claude-opus-5-5", max_tokens=1000), tools, middleware=middleware)
    content = [{"type": "text", "text": "Build it."}, {"type": "image", "base64": PICTURE, "mime_type": "image/png"}]
    ask = {"messages": [{"role": "user", "content": content}]}
    asyncio.run(agent.ainvoke(ask)) if is_async else agent.invoke(ask)


def with_pydantic_ai(server, tools, is_async, **options):
    capabilities = [CompactionCapability(Watched("claude-opus-5-5"), **options)]
    agent = PydanticAgent("anthropic:claude-opus-5-5", tools=tools, capabilities=capabilities, retries=0)
    ask = ["Build it.", BinaryImage.from_data_uri(f"data:image/png;base64,{PICTURE}")]
    asyncio.run(agent.run(ask)) if is_async else agent.run_sync(ask)


def with_openai_agents(server, tools, is_async, **options):
    tracing.set_trace_processors([])
    compaction = CompactionFilter(Watched("gpt-5.5"), **options)
    model = OpenAIResponsesModel("gpt-5.5", server.async_client("openai-responses"))
    agent = OpenAIAgent("builder", tools=[*map(function_tool, tools), compaction.tool], model=model)
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}", "detail": "auto"}
    ask = [{"role": "user", "content": [{"type": "input_text", "text": "Build it."}, image]}]
    config = RunConfig(call_model_input_filter=compaction, tracing_disabled=is_async)
    options = {"run_config": config, "hooks": compaction.hooks, "max_turns": 20}
    asyncio.run(Runner.run(agent, ask, **options)) if is_async else Runner.run_sync(agent, ask, **options)


FRAMEWORKS = [with_langchain, with_pydantic_ai, with_openai_agents]


def builds_deployed(server, framework, *calls, is_async=False, **options):
    deployed = []

    def deploy(build: str) -> str:
        """Deploys a build."""
        deployed.append(build)
        return "Deployed."

    server.script(*(Reply(calls=[Call("step_output", {"number": n}) for n in (k, 100 + k)]) for k in range(STEPS)))
    server.script(*(Reply(calls=[call]) for call in calls), "Done.")
    framework(server, [step_output, deploy], is_async, **options)
    assert not server.rejected
    return deployed


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_model_is_told_and_the_tool_runs_once_with_the_right_hash(server, environment, framework, is_async):
    calls = Call("deploy", {"build": WRONG}), Call("deploy", {"build": RIGHT})
    assert builds_deployed(server, framework, *calls, is_async=is_async, verify=True) == [RIGHT]
    assert RIGHT in server.requests[-2].prompt.text.partition("This call was not run")[2]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_model_that_insists_has_its_way(server, environment, framework):
    assert builds_deployed(server, framework, *[Call("deploy", {"build": WRONG})] * 2, verify=True) == [WRONG]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_by_default_a_misread_is_only_logged(server, environment, framework, caplog):
    assert builds_deployed(server, framework, Call("deploy", {"build": WRONG})) == [WRONG]
    assert caplog.text.count(f"'{WRONG}' for '{RIGHT}'") == 1


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_archived_image_comes_back(server, environment, framework):
    builds_deployed(server, framework, Call("recall_history", {"block": 2, "image": 1}))
    body = server.requests[-1].body
    last = str((body.get("messages") or body["input"])[-1])
    assert "Its image 1 of 1" in last
    assert PICTURE in last


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_a_wrapped_client_logs_a_misread(server, format, stream, caplog):
    talk = runs.drawn_talk(format)
    compactor = runs.compacted(talk)
    server.script(
        Reply("On.", [Call("Bash", {"command": f"git show {runs.MISREAD}"}), Call("Bash", {"command": "ls"})])
    )
    response = send(wrap(server.client(format), compactor), format, talk.body(), talk.model, stream)
    if stream:
        list(response)
    assert caplog.text.count(f"'{runs.MISREAD}' for '{runs.HASH}' in block #3") == 1
    assert sum(compactor.archive.misreads().values()) == 1
