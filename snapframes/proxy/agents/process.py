"""Runs an agent as if the user had started it: it has our terminal and our signals, and we take its exit status."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
# A terminal sends these to every process in the foreground, and a second Ctrl-C makes an agent quit.
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")
_SHELLS_SIGNAL_BASE = 128


def run_in_our_place(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Return the exit status, as a shell would give it."""
    agent: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if agent is None:
            early.append(number)
        elif not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _is_in_foreground()):
            os.kill(agent.pid, number)

    # One that is ignored, as under nohup, stays ignored for the agent too.
    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    earlier = {n: signal.signal(n, pass_on) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        # The files that we inherited are the agent's, such as that of `<(...)`. Python's own are not inheritable.
        agent = subprocess.Popen(command, env=environment, close_fds=False)
        for number in early:
            agent.send_signal(number)
        status = _wait(agent)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    return status if status >= 0 else _SHELLS_SIGNAL_BASE - status


def _wait(agent: subprocess.Popen[bytes]) -> int:
    if sys.platform == "win32":
        return agent.wait()
    while os.WIFSTOPPED(status := os.waitpid(agent.pid, os.WUNTRACED)[1]):
        # An agent that reads Ctrl-Z by itself stops only itself, and the shell is waiting for us.
        if _is_in_foreground():
            signal.raise_signal(signal.SIGSTOP)
            os.kill(agent.pid, signal.SIGCONT)
    agent.returncode = os.waitstatus_to_exitcode(status)
    return agent.returncode


def _is_in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
