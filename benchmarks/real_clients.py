"""Runs Claude Code, Codex, Gemini CLI and opencode through `snapframes run`, against the loopback server.

    python benchmarks/real_clients.py [--clients FOLDER] [--budget N] [AGENT...]

It needs Linux, npm, and `unshare` and `ip`. The makers' packages are installed into FOLDER, and each is run with an
empty environment, a new home folder and a dummy key, in a network namespace that has only loopback. Every reply is
scripted, and none is a model's. The exit status is 1 if a check fails.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from benchmarks.agent_setups import AGENTS, KEY, PACKAGES, write  # noqa: E402
from tests.histories import output  # noqa: E402
from tests.loopback import Call, Fault, Loopback, Reply  # noqa: E402

RULE = "Never touch the vendor folder on a Tuesday."
TASK = "Read every numbered note in order and report the checksum of the release."
SUB_TASK = "Read the notes from number 100 on and say when you are through."
CHECKSUM, MISREAD_CHECKSUM = "9c41e07b5d8a3f62b1e4", "9c41e07b5d8a3f62ble4"
# It is never written in a call, so only the archive can give it back.
EXACT_LINE = "    release  =  'Zürich'\t# {} signed off"
NOTE_CHARS, MAIN_TURNS, SUB_AGENT_TURNS = 7000, 70, 14
DELEGATES_AT, OVERFLOWS_AT, RECALLS_AT, MISREADS_AT, KILLED_AT = 8, 24, 30, 34, 48
PATIENCE_SECONDS = 900


class Script:
    """Plays the model, and notes what it is sent."""

    def __init__(self, agent):
        self.agent, self.step, self.sub_step, self.side_requests = agent, 0, 0, 0
        self.main, self.sub, self.passed = [], [], {}
        self.queued, self.expected = [], {}
        self.has_overflowed, self.wants_kill, self.was_killed = False, threading.Event(), threading.Event()

    def __call__(self, request):
        if not (request.body.get("tools") or "additional_tools" in json.dumps(request.body.get("input", [])[:3])):
            self.side_requests += 1
            return self._aside(request)
        is_sub = self.agent.is_sub_agent(request)
        if not is_sub and self.step == OVERFLOWS_AT and not self.has_overflowed:
            self.has_overflowed = True
            return Fault("overflow", in_stream=request.format == "openai-responses")
        if not is_sub and self.step == KILLED_AT and not self.was_killed.is_set():
            self.wants_kill.set()
            self.was_killed.wait()
            return Fault("server-error")
        (self.sub if is_sub else self.main).append(request)
        text = request.prompt.text
        if wanted := self.expected.pop(is_sub, None):
            self.passed[wanted[0]] = wanted[1] in _unescaped(_after_last_call(request))
        return self._sub_agent(request, text) if is_sub else self._main_agent(text)

    def _main_agent(self, text):
        if self.queued:
            return Reply(calls=[self.queued.pop(0)], thinking="Waiting.")
        self.step += 1
        if self.step > MAIN_TURNS:
            return Reply("All notes are read.", thinking="Done.")
        if self.step == DELEGATES_AT:
            call, *self.queued = self.agent.delegation(SUB_TASK)
        elif self.step in (RECALLS_AT, KILLED_AT + 3):
            self.expected[False] = f"recall at turn {self.step}", EXACT_LINE.format("main")
            call = self.agent.recall({"block": _block_of_first_note(self.main), "ref": _ref(text)})
        elif self.step == MISREADS_AT:
            self.expected[False] = "misread caught", CHECKSUM
            call = self.agent.shell(f"git show {MISREAD_CHECKSUM}")
        elif self.step == RECALLS_AT - 1:
            call = self.agent.recall({"search": "signed off", "ref": _ref(text)})
        else:
            call = self.agent.shell(f"cat notes/{self.step}.txt")
        return Reply(f"Now step {self.step}.", [call], thinking="The next note.")

    def _sub_agent(self, request, text):
        self.sub_step += 1
        if self.sub_step == SUB_AGENT_TURNS - 3:
            # The sub-agent then has a record of its own, whatever the budget.
            return self.sub.pop() and Fault("overflow", in_stream=request.format == "openai-responses")
        if self.sub_step == SUB_AGENT_TURNS - 1:
            self.expected[True] = "sub-agent's recall", "# sub signed off"
            return Reply(calls=[self.agent.recall({"search": "sub signed", "ref": _ref(text)})], thinking="Checking.")
        if self.sub_step < SUB_AGENT_TURNS:
            return Reply(calls=[self.agent.shell(f"cat notes/{100 + self.sub_step}.txt")], thinking="The next note.")
        if request.format == "gemini":
            return Reply(calls=[Call("complete_task", {"result": {"response": "I am through."}})])
        return Reply("I am through.", thinking="Done.")

    def _aside(self, request):
        """Gemini CLI asks for JSON when it chooses a model or looks for a loop."""
        if request.format != "gemini":
            return "Reading notes"
        verdict = {"unproductive_state_analysis": "It is getting on.", "unproductive_state_confidence": 0}
        return json.dumps(verdict | {"complexity_reasoning": "It is long.", "complexity_score": 90})


def _ref(text):
    return next(iter(re.findall(r"ends the record, ref ([0-9a-f]+)\]", text)), "")


def _after_last_call(request):
    units = request.prompt.units
    last = max(index for index, unit in enumerate(units) if unit.role in ("assistant", "model"))
    return "\n".join(unit.text for unit in units[last + 1 :])


def _unescaped(text):
    """The server shows a result in Gemini's format as JSON."""
    return text.replace("\\t", "\t")


def _block_of_first_note(requests):
    searched = (
        re.search(r"\[#(\d+) [^\]]*\] line \d+:[^\[]*main signed off", _after_last_call(r)) for r in requests[1:]
    )
    found = next(filter(None, searched), None)
    return int(found[1]) if found else 1


def count_text(text):
    """Tool output takes more tokens than the server's usual one for four bytes."""
    return len(text.encode()) * 2 // 5 + 1


def make_project(folder, rules_file):
    write(folder / rules_file, f"# Rules\n\n{RULE}\n")
    for number in range(1, 100 + SUB_AGENT_TURNS):
        marked = {1: EXACT_LINE.format("main"), 2: f"commit {CHECKSUM}", 101: EXACT_LINE.format("sub")}
        text = output(random.Random(number), NOTE_CHARS)
        write(folder / f"notes/{number}.txt", f"Note {number}\n{marked.get(number, '')}\n{text}\n")


def run_agent(name, clients, folder, options):
    """Return the figures of one agent's run, and the checks that failed."""
    home, project, log = folder / "home", folder / "project", folder / "output.txt"
    with Loopback(count_text=count_text) as server:
        agent = AGENTS[name](home, server.url)
        server.reply = script = Script(agent)
        make_project(project, agent.rules_file)
        path = os.pathsep.join((str(clients / "node_modules/.bin"), str(Path(shutil.which("node")).parent), os.defpath))
        environment = {
            "HOME": str(home),
            "PATH": path,
            "PYTHONPATH": str(ROOT),
            "LANG": "C.UTF-8",
            **agent.set_up(),
        }
        settings = (home / agent.settings_file).read_bytes()

        def start(prompt, resumes):
            command = [sys.executable, "-m", "snapframes", "run", *options, "--", name]
            with log.open("a", encoding="utf-8") as file:
                streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
                command += agent.arguments(prompt, resumes)
                return subprocess.Popen(command, cwd=project, env=environment, start_new_session=True, **streams)

        process = start(TASK, resumes=False)
        try:
            for _ in range(PATIENCE_SECONDS):
                if script.wants_kill.wait(1) or process.poll() is not None:
                    break
            if script.wants_kill.is_set():
                # An agent writes its session down a moment after each step.
                threading.Event().wait(2)
                _kill(process)
                script.was_killed.set()
                process = start("Go on.", resumes=True)
                process.wait(PATIENCE_SECONDS)
        finally:
            _kill(process)
            script.was_killed.set()
    stored = b"".join(path.read_bytes() for path in (home / ".local/share/snapframes").glob("*.*") if path.is_file())
    checks = {
        "finished": process.returncode == 0 and script.step > MAIN_TURNS,
        "settings untouched": (home / agent.settings_file).read_bytes() == settings,
        "key not stored": KEY.encode() not in stored,
        "summary printed": "input tokens in place of" in log.read_text(encoding="utf-8"),
    }
    return judged(server, script, checks)


def _kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def judged(server, script, checks):
    main, sub = script.main, script.sub
    steps = [*pairwise(main), *pairwise(sub)]
    is_pass = [_ref(before.prompt.text) != _ref(after.prompt.text) for before, after in steps]
    # A prompt may end with a few tokens that its client does not mark for the cache.
    is_miss = [after.usage.cached_tokens < before.usage.input_tokens - 200 for before, after in steps]
    other_misses = [step for step, passed, missed in zip(steps, is_pass, is_miss, strict=True) if missed and not passed]
    expected = (
        "sub-agent's recall",
        f"recall at turn {RECALLS_AT}",
        "misread caught",
        f"recall at turn {KILLED_AT + 3}",
    )
    checks |= {name: script.passed.get(name, False) for name in expected} | {
        "no invalid request": not server.rejected,
        "rules and task in every request": all(RULE in r.prompt.text and TASK in r.prompt.text for r in main),
        "recall tool from the first turn": all("recall_history" in r.prompt.text for r in main[:1] + sub[:1]),
        "cache misses only at passes": not other_misses,
    }
    for request in server.rejected[:3]:
        print("  rejected:", request.rejected)
    figures = {
        "Turns": len(main),
        "Sub-agent's": len(sub),
        "Side requests": script.side_requests,
        "Invalid": len(server.rejected),
        "Passes": sum(is_pass),
        "Other cache misses": len(other_misses),
        "Largest request": max((request.usage.input_tokens for request in main), default=0),
    }
    return figures, [name for name, holds in checks.items() if not holds]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("agents", nargs="*", metavar="AGENT", default=list(AGENTS))
    parser.add_argument("--clients", type=Path, default=Path.home() / ".cache/snapframes-clients")
    parser.add_argument("--budget")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    clients = arguments.clients.absolute()
    if not arguments.isolated:
        install = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--prefix", clients, *PACKAGES]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        inner = [sys.executable, __file__, "--isolated", *sys.argv[1:]]
        return subprocess.call([*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *inner])
    routes = subprocess.check_output(["ip", "-o", "link", "show", "up"], text=True)
    if re.findall(r"^\d+: (\w+)", routes, re.MULTILINE) != ["lo"]:
        sys.exit("the agents are run only where loopback is the one network interface")
    has_failed = False
    for name in arguments.agents:
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=clients))
        figures, failed = run_agent(name, clients, folder, ["--budget", arguments.budget] if arguments.budget else [])
        print(f"{name}:", ", ".join(f"{figure} {value:,}" for figure, value in figures.items()), flush=True)
        if failed:
            has_failed = True
            print(f"  FAILED: {', '.join(failed)}; its output is in {folder}", flush=True)
        else:
            shutil.rmtree(folder)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
