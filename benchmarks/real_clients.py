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
from tests.proxy.running import ref_in, stored_bytes  # noqa: E402

RULE = "Never touch the vendor folder on a Tuesday."
TASK = "Read every numbered note in order and report the checksum of the release."
SUB_TASK = "Read the notes from number 100 on and say when you are through."
CHECKSUMS = {"main": "9c41e07b5d8a3f62b1e4", "sub": "5e7d20c8a9f4b136d1a7"}
# It is never written in a call, and it ends a note that a client may cut, so only the archive can give it back.
EXACT_LINE = "    release  =  'Zürich'\t# {} signed off"
NOTE_CHARS, MAIN_TURNS, SUB_AGENT_TURNS = 7000, 70, 14
DELEGATES_AT, MISREADS_AT, KILLED_AT, RECALLS_AT = 8, 34, 48, (30, 51, 69)
# The sub-agent then has a record of its own too, whatever the budget.
OVERFLOWS_AT = {"main": 24, "sub": 10}
PATIENCE_SECONDS = 900


class Script:
    """Plays the model, and notes what it is sent. `who` is "main" or "sub"."""

    def __init__(self, agent):
        self.agent, self.side_requests, self.queued = agent, 0, []
        self.steps, self.answered = {"main": 0, "sub": 0}, {"main": [], "sub": []}
        # The checks that wait for an agent's next request, and those that have been made.
        self.expected, self.overflowed, self.passed = {}, {}, {}
        self.wants_kill, self.was_killed, self.ref_at_kill = threading.Event(), threading.Event(), ""

    def __call__(self, request):
        if not (request.body.get("tools") or "additional_tools" in json.dumps(request.body.get("input", [])[:3])):
            self.side_requests += 1
            return self._aside(request)
        who = "sub" if self.agent.is_sub_agent(request) else "main"
        if self.steps[who] == OVERFLOWS_AT[who]:
            if who not in self.overflowed:
                self.overflowed[who] = request
                return Fault("overflow", in_stream=request.format == "openai-responses")
            self.passed[f"{who}: overflow mended"] = _is_tighter(request, self.overflowed[who])
        if who == "main" and self.steps[who] == KILLED_AT:
            if not self.was_killed.is_set():
                self.ref_at_kill = ref_in(request)
                self.wants_kill.set()
                self.was_killed.wait()
                return Fault("server-error")
            self.passed["main: same record after the kill"] = ref_in(request) == self.ref_at_kill != ""
        self.answered[who].append(request)
        if who in self.expected:
            check, wanted = self.expected.pop(who)
            self.passed[f"{who}: {check}"] = wanted in _unescaped(_after_last_call(request))
        if who == "main" and self.queued:
            return Reply(calls=[self.queued.pop(0)], thinking="Waiting.")
        self.steps[who] += 1
        return (self._main_agent if who == "main" else self._sub_agent)(self.steps[who], request)

    def _main_agent(self, step, request):
        if step > MAIN_TURNS:
            return Reply("All notes are read.", thinking="Done.")
        if step == DELEGATES_AT:
            call, *self.queued = self.agent.delegation(SUB_TASK)
        elif step == RECALLS_AT[0] - 1:
            call = self.agent.recall({"search": "signed off", "ref": ref_in(request)})
        elif step in RECALLS_AT:
            self.expected["main"] = f"recall at turn {step}", EXACT_LINE.format("main")
            call = self.agent.recall({"block": _block_of_first_note(self.answered["main"]), "ref": ref_in(request)})
        elif step == MISREADS_AT:
            call = self._misread("main")
        else:
            call = self.agent.shell(f"cat notes/{step}.txt")
        return Reply(f"Now step {step}.", [call], thinking="The next note.")

    def _sub_agent(self, step, request):
        if step == SUB_AGENT_TURNS:
            if request.format == "gemini":
                return Reply(calls=[Call("complete_task", {"result": {"response": "I am through."}})])
            return Reply("I am through.", thinking="Done.")
        if step == SUB_AGENT_TURNS - 1:
            self.expected["sub"] = "recall", "# sub signed off"
            call = self.agent.recall({"search": "sub signed", "ref": ref_in(request)})
        elif step == SUB_AGENT_TURNS - 2:
            call = self._misread("sub")
        else:
            call = self.agent.shell(f"cat notes/{100 + step}.txt")
        return Reply(calls=[call], thinking="The next note.")

    def _misread(self, who):
        self.expected[who] = "misread caught", CHECKSUMS[who]
        return self.agent.shell(f"git show {'l'.join(CHECKSUMS[who].rsplit('1', 1))}")

    def _aside(self, request):
        """Gemini CLI asks for JSON when it chooses a model or looks for a loop."""
        if request.format != "gemini":
            return "Reading notes"
        verdict = {"unproductive_state_analysis": "It is getting on.", "unproductive_state_confidence": 0}
        return json.dumps(verdict | {"complexity_reasoning": "It is long.", "complexity_score": 90})


def _is_tighter(request, refused):
    """A client that compacted by itself would send less too, but under no new record of ours."""
    return request.prompt.tokens < refused.prompt.tokens and ref_in(request) not in ("", ref_in(refused))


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
    marked = {1: EXACT_LINE.format("main"), 101: EXACT_LINE.format("sub")}
    marked |= {2: f"commit {CHECKSUMS['main']}", 102: f"commit {CHECKSUMS['sub']}"}
    for number in range(1, 100 + SUB_AGENT_TURNS):
        text = output(random.Random(number), NOTE_CHARS)
        write(folder / f"notes/{number}.txt", f"Note {number}\n{text}\n{marked.get(number, '')}\nThe end.\n")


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
            command = [sys.executable, "-m", "snapframes", "run", *options, "--", agent.program]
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
    data_folder = home / ".local/share/snapframes"
    stored = stored_bytes(data_folder / "proxy.db") + (data_folder / "run.log").read_bytes()
    checks = {
        "finished": process.returncode == 0 and script.steps["main"] > MAIN_TURNS,
        "settings untouched": (home / agent.settings_file).read_bytes() == settings,
        "history stored, and no key": TASK.encode() in stored and KEY.encode() not in stored,
        "summary printed": "input tokens in place of" in log.read_text(encoding="utf-8"),
    }
    return judged(server, script, checks)


def _kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def judged(server, script, checks):
    main, sub = script.answered.values()
    steps = [*pairwise(main), *pairwise(sub)]
    between_passes = [(before, after) for before, after in steps if ref_in(before) == ref_in(after)]
    # A prompt may end with a few tokens that its client does not mark for the cache.
    misses = [(one, other) for one, other in between_passes if other.usage.cached_tokens < one.usage.input_tokens - 200]
    our_misses = [step for step in misses if not _is_clients_edit(script.agent, *step)]
    expected = [f"{who}: {check}" for who in ("main", "sub") for check in ("overflow mended", "misread caught")]
    expected += [
        "main: same record after the kill",
        "sub: recall",
        *(f"main: recall at turn {turn}" for turn in RECALLS_AT),
    ]
    checks |= {name: script.passed.get(name, False) for name in expected} | {
        "no invalid request": not server.rejected,
        "rules and task in every request": all(RULE in r.prompt.text and TASK in r.prompt.text for r in main),
        "recall tool from the first turn": all("recall_history" in r.prompt.text for r in main[:1] + sub[:1]),
        "cache misses only at passes": not our_misses and len(between_passes) > len(steps) / 2,
    }
    for request in server.rejected[:3]:
        print("  rejected:", request.rejected)
    figures = {
        "Turns": len(main),
        "Sub-agent's": len(sub),
        "Side requests": script.side_requests,
        "Invalid": len(server.rejected),
        "Passes": len(steps) - len(between_passes),
        "Cache misses by the client's edits": len(misses) - len(our_misses),
        "Other cache misses": len(our_misses),
        "Largest request": max((request.usage.input_tokens for request in main), default=0),
    }
    return figures, [name for name, holds in checks.items() if not holds]


def _is_clients_edit(agent, before, after):
    """Return whether the first thing to differ is one that the client rewrote, as it would with no proxy."""
    pairs = zip(before.prompt.head + before.prompt.units, after.prompt.head + after.prompt.units, strict=False)
    changed = next((json.dumps(new.source) for old, new in pairs if old.digest != new.digest), "")
    return any(mark in changed for mark in agent.marks_of_rewriting)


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
