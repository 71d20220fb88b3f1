"""A Strands agent on Bedrock whose history is compacted, with the recall tool.

AWS_REGION=us-east-1 python examples/strands_agent.py "Explain prompt caching."
"""

import sys

from strands import Agent
from strands.models import BedrockModel, CacheConfig
from strands.tools import PythonAgentTool

import snapframes

MODEL = "us.anthropic.claude-opus-5-5"


def compacting_agent(model, compactor, conversation, tools=(), **settings):
    """Return an agent that keeps its whole history, and sends it compacted."""
    model.client = snapframes.wrap(model.client, compactor, conversation=conversation)
    spec = compactor.recall_tool("bedrock-converse")["toolSpec"]

    def recall(call, **_):
        return {"status": "success", **compactor.answer(call, conversation=conversation)["toolResult"]}

    # Strands would otherwise drop all but the last 40 messages before snapframes sees them.
    return Agent(model, tools=[*tools, PythonAgentTool(spec["name"], spec, recall)], context_manager=False, **settings)


if __name__ == "__main__":
    claude = BedrockModel(model_id=MODEL, cache_config=CacheConfig(strategy="auto"))
    agent = compacting_agent(claude, snapframes.Compactor(MODEL, budget=30_000), "example")
    agent(" ".join(sys.argv[1:]) or "Hello.")
