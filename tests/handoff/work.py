"""A short piece of work with something for each field of a handoff."""

from tests.histories import Talk

GOAL = "Make the importer accept ```gzip```.\n\n## Next goal\n  Leave the CLI's flags alone. Never touch vendor/."
JUDGEMENT = """## Current state
Reading works; writing does not.
## Decisions
- Use zlib directly | gzip.open cannot seek
**Refuted attempts:**
- Raising the buffer size | the failure stayed,
  at any size
## Proven
- None
## Next step
Run pytest tests/test_write.py."""


def work(format="anthropic"):
    talk = Talk(format).user(GOAL)
    talk.tools(("Read", {"file_path": "README.md"}, "Error handling is described here."), thinking="PRIVATE")
    talk.tools(
        ("Edit", {"file_path": "src/importer.py"}, "Edited."), ("Edit", {"file_path": "no.py"}, "Error: no file")
    )
    talk.tools(("Bash", {"command": "make lint"}, "Exit code 2\nimporter.py:3: error: unused import\nmake stopped"))
    talk.tools(("Bash", {"command": "cat > notes.txt <<EOF\necho a > not-this.txt\nEOF"}, ""))
    talk.tools(("Bash", {"command": "git commit -am Read"}, "[main 4fa81c2] Read gzip"))
    talk.say("Is zstd wanted too?").user("No, only gzip.")
    talk.tools(("Bash", {"command": "python -m pytest | tail -1"}, "=== 2 failed, 9 passed in 1.2s ==="))
    return talk.say("Two tests still fail.").user("Carry on.")


def texts(entries):
    return [entry.text for entry in entries]
