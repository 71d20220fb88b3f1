"""Runs examples/litellm_completion.py through the real LiteLLM, to each provider's format on the loopback server.

    pip install litellm && python -m benchmarks.litellm_recipe

Each run has signed thinking, parallel calls, an injected overflow and a recall. It fails on an invalid request, on one
above the budget, or if no frame, bill or recalled text gets through. LiteLLM is given dummy keys and the server's
address, and every look-up of its own is switched off.
"""

import json
import logging
import os
import sys
import warnings

from tests.integrations.scripts import SYSTEM, Watched, check_run, script_run, step_output
from tests.loopback import Loopback, clients

_LOCAL_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_NUMBER = {"type": "object", "properties": {"number": {"type": "integer"}}}
_TOOL = {"type": "function", "function": {"name": "step_output", "description": "Runs a step.", "parameters": _NUMBER}}


def routes(url):
    """Return each model, with the settings that send it to the server."""
    aws = {"aws_access_key_id": clients.KEY, "aws_secret_access_key": clients.KEY, "aws_region_name": "us-east-1"}
    return {
        "anthropic/claude-opus-5-5": {"api_key": clients.KEY, "api_base": url},
        "openai/gpt-5.5": {"api_key": clients.KEY, "api_base": f"{url}/v1"},
        "gemini/gemini-3.8-flash": {"api_key": clients.KEY, "api_base": f"{url}/v1beta"},
        "bedrock/converse/us.anthropic.claude-opus-5-5": {**aws, "aws_bedrock_runtime_endpoint": url},
    }


def run(model):
    from examples.litellm_completion import completion

    compactor = Watched(model)
    tools = [_TOOL, compactor.recall_tool("openai-chat")]
    history = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Build it."}]
    with Loopback() as server:
        script_run(server, overflow=True)
        settings = {"model": model, "num_retries": 0, **routes(server.url)[model]}
        while (message := completion(compactor, "run", history, tools, **settings).choices[0].message).tool_calls:
            history += [message, *(_result(compactor, call) for call in message.tool_calls)]
        check_run(server, compactor)
    passes = sum(report.compacted for report in compactor.reports)
    print(f"{model}: {len(server.requests)} {server.requests[-1].format} requests, {passes} passes, none invalid")


def _result(compactor, call):
    if recalled := compactor.answer(call, conversation="run"):
        return recalled
    return {"role": "tool", "tool_call_id": call.id, "content": step_output(**json.loads(call.function.arguments))}


def main():
    os.environ |= {f"LITELLM_LOCAL_{name}": "True" for name in _LOCAL_TABLES}
    # In production mode LiteLLM reads no .env file.
    os.environ |= {"LITELLM_MODE": "PRODUCTION", "AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1"}
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    import litellm

    litellm.telemetry, litellm.suppress_debug_info, litellm.disable_hf_tokenizer_download = False, True, True
    # LiteLLM warns of its own messages when they come back to it.
    warnings.filterwarnings("ignore", "Pydantic serializer warnings")
    logging.getLogger("snapframes").setLevel(logging.ERROR)
    for model in sys.argv[1:] or routes(""):
        run(model)


if __name__ == "__main__":
    main()
