import runpy
import sys
from pathlib import Path

import pytest

from tests.integrations.scripts import NEEDLE, step_output
from tests.loopback import Call, Reply

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_the_agent_outgrows_its_budget_and_recalls(server, environment, provider, tmp_path, monkeypatch, capsys):
    for number in range(8):
        text = "\n".join(step_output(number * 10 + part) for part in range(10))
        (tmp_path / f"{number}.log").write_text(text, encoding="utf-8")
        server.script(Reply(calls=[Call("read", {"path": f"{number}.log"})], thinking="Next."))
    calls = [Call("recall_history", {"search": "build id"}), Call("read", {"path": "."}), Call("read", {"path": ".."})]
    server.script(Reply(calls=calls), "It built.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["agent", "Did it build?"])
    runpy.run_path(str(EXAMPLES / f"{provider}_agent.py"), run_name="__main__")
    last = server.requests[-1].prompt
    assert capsys.readouterr().out == "It built.\n"
    assert "[snapframes record" in last.text
    assert NEEDLE in last.text.partition("Exact matches")[2]
    assert "outside the project" in last.text
    assert not server.rejected
