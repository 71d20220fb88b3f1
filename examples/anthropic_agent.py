"""An agent on Claude that answers questions about the files in the current folder, within a small window.

ANTHROPIC_API_KEY=... python examples/anthropic_agent.py "How does this project handle errors?"
"""

import sys
from pathlib import Path

import anthropic

import snapframes

MODEL = "claude-opus-5-5"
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
    client = snapframes.wrap(anthropic.Anthropic(), compactor)
    tools = [{"name": "read", "description": read.__doc__, "input_schema": READ_SCHEMA}, compactor.recall_tool()]
    history = [{"role": "user", "content": question}]
    while True:
        reply = client.messages.create(
            model=MODEL,
            max_tokens=8000,
            system=SYSTEM,
            tools=tools,
            messages=history,
            cache_control={"type": "ephemeral"},
        )
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [
            compactor.answer(call, verify=True)
            or {"type": "tool_result", "tool_use_id": call.id, "content": read(**call.input)}
            for call in calls
        ]
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


if __name__ == "__main__":
    print(ask(" ".join(sys.argv[1:]) or "What does this project do?"))
