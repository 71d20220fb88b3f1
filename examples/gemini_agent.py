"""An agent on Gemini that answers questions about the files in the current folder, within a small window.

GOOGLE_API_KEY=... python examples/gemini_agent.py "How does this project handle errors?"
"""

import sys
from pathlib import Path

from google import genai

import snapframes

MODEL = "gemini-3.8-flash"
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
    client = snapframes.wrap(genai.Client(), compactor)
    read_tool = {"name": "read", "description": read.__doc__, "parameters_json_schema": READ_SCHEMA}
    tools = [{"function_declarations": [read_tool]}, compactor.recall_tool()]
    chat = client.chats.create(model=MODEL, config={"system_instruction": SYSTEM, "tools": tools})
    reply = chat.send_message(question)
    while reply.function_calls:
        results = [
            compactor.answer(call, verify=True)
            or {"function_response": {"id": call.id, "name": call.name, "response": {"output": read(**call.args)}}}
            for call in reply.function_calls
        ]
        reply = chat.send_message([genai.types.Part.model_validate(result) for result in results])
    return reply.text


if __name__ == "__main__":
    print(ask(" ".join(sys.argv[1:]) or "What does this project do?"))
