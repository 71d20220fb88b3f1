"""A real Strands agent, built as the example builds it, through a wrapped boto3 client."""

import pytest
from strands import tool
from strands.models import BedrockModel, CacheConfig

from examples.strands_agent import MODEL, compacting_agent
from tests.integrations.scripts import STEPS, SYSTEM, Watched, check_run, script_run, step_output
from tests.loopback import Call, Reply, clients


def agent_on(server, compactor, **settings):
    model = BedrockModel(
        model_id=MODEL,
        boto_session=clients.aws_session(),
        boto_client_config=clients.aws_config(),
        endpoint_url=server.url,
        cache_config=CacheConfig(strategy="auto"),
        **settings,
    )
    return compacting_agent(
        model, compactor, "ticket-42", [tool(step_output)], system_prompt=SYSTEM, callback_handler=None
    )


@pytest.mark.parametrize("streaming", [True, False])
def test_a_run_down_to_the_wire(server, streaming):
    compactor = Watched(MODEL)
    agent = agent_on(server, compactor, streaming=streaming)
    script_run(server, overflow=True)
    assert str(agent("Build it.")).strip() == "Done."
    check_run(server, compactor)
    assert {request.stream for request in server.requests} == {streaming}
    assert compactor.names == {"ticket-42"}
    assert len(agent.messages) == 2 * (STEPS + 2)
    assert "[snapframes" not in str(agent.messages)


def test_a_long_run_keeps_its_history_and_reads_each_request_from_the_cache(server):
    compactor = Watched(MODEL, 8000)
    agent = agent_on(server, compactor)
    server.script(*(Reply(calls=[Call("step_output", {"number": number})]) for number in range(25)), "Done.", "Yes.")
    agent("Build it.")
    agent("Did it build?")
    assert len(agent.messages) == 54 and not server.rejected
    passes = [report.compacted for report in compactor.reports]
    usage = [request.usage for request in server.requests]
    misses = [turn for turn in range(2, len(usage)) if usage[turn].cached_tokens < usage[turn - 1].input_tokens]
    assert misses == [turn for turn, was_pass in enumerate(passes) if was_pass] != []
