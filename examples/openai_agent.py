"""An agent on GPT that answers questions about the files in the current folder, within a small window.

OPENAI_API_KEY=... python examples/openai_agent.py "How does this project handle errors?"
"""

import json
import sys
from pathlib import Path

import openai

import snapframes

MODEL = "gpt-5.5"
SYSTEM = "Answer from the files of the project. Start by reading the folder '.'."
READ_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def read(path):
    """Reads a text file of the project, or lists a folder."""
    target = Path(path).resolve()
    if not target.is_relative_to(Path.cwd().resolve()):
        return "Error: that is outside the project."
    try:
        if target.is_dir():
            return "\n".join(sorted(entry.name for entry in target.iterdir())) or "(empty)"
        return target.read_text(encoding="utf-8", errors="replace") or "(empty)"
    except OSError as error:
        return f"Error: {error}"


def ask(question):
    compactor = snapframes.Compactor(MODEL, budget=30_000)
    client = snapframes.wrap(openai.OpenAI(), compactor)
    read_tool = {"type": "function", "name": "read", "description": read.__doc__, "parameters": READ_SCHEMA}
    tools = [read_tool | {"strict": False}, compactor.recall_tool()]
    history = [{"role": "user", "content": question}]
    while True:
        reply = client.responses.create(model=MODEL, instructions=SYSTEM, tools=tools, input=history, store=False)
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        history += reply.output
        history += [
            compactor.answer(call, verify=True)
            or {"type": "function_call_output", "call_id": call.call_id, "output": read(**json.loads(call.arguments))}
            for call in calls
        ]


if __name__ == "__main__":
    print(ask(" ".join(sys.argv[1:]) or "What does this project do?"))
