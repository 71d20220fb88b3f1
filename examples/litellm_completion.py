"""LiteLLM's `completion`, with the history compacted, each bill reported and a refusal retried.

ANTHROPIC_API_KEY=... python examples/litellm_completion.py
"""

import litellm

import snapframes

MODEL = "anthropic/claude-opus-5-5"


def completion(compactor, conversation, messages, tools=None, **settings):
    """Only the messages and tools reach the compactor, so no key among the settings is stored in its archive."""
    while True:
        result = compactor.compact(messages, tools=tools, format="openai-chat", conversation=conversation)
        try:
            response = litellm.completion(messages=result.messages, tools=tools, **settings)
        except Exception as error:
            if not compactor.recover(error, receipt=result.receipt):
                raise
        else:
            compactor.observe(response, receipt=result.receipt)
            return response


if __name__ == "__main__":
    history = [{"role": "user", "content": "Hello."}]
    reply = completion(snapframes.Compactor(MODEL, budget=30_000), "example", history, model=MODEL)
    print(reply.choices[0].message.content)
