"""How each coding agent is started through the proxy, with none of the user's settings edited."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from snapframes.proxy.agents import claude, codex, gemini, opencode
from snapframes.proxy.agents.launch import Invocation, Launch

AGENTS: dict[str, Callable[[Invocation], AbstractContextManager[Launch]]] = {
    "claude": claude.prepared,
    "codex": codex.prepared,
    "gemini": gemini.prepared,
    "opencode": opencode.prepared,
}
