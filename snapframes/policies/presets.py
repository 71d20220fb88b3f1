"""The named policies. Those named after agents are modelled on published descriptions: see `docs/policies.md`."""

from typing import Any

from snapframes.policies.triggers import Trigger

_WHEN_FULL = Trigger(tokens=None)
# By name, the fields of each.
PRESET_FIELDS: dict[str, dict[str, Any]] = {}


def _preset(name: str, description: str, strategies: str, **fields: Any) -> None:
    names = tuple(strategies.split(", "))
    PRESET_FIELDS[name] = {"name": name, "description": description, "strategies": names, **fields}


# fmt: off
_preset("default", "Frames, then shaking. Local, with no model call", "frames, shake")
_preset("auto", "A summary or a handoff, whichever the state of the work calls for", "summary, handoff",
        choose="rule")
_preset("hybrid", "A summary the first time, and a handoff after that", "summary, handoff",
        choose="hybrid")
_preset("pi", "Frames behind a 20k tail, also once the cache has gone cold", "frames, shake",
        trigger=Trigger(idle=True), tail=20_000, list_files=True)
_preset("claude-code", "Clears old results, then summarises; the latest files stay", "shake, summary",
        keep_results=3, recent_files=5, tail=0, recoveries=3)
_preset("aider", "A first-person summary, made in the background at 1/16 of the window", "summary",
        trigger=Trigger(unsealed=1 / 16), tail=1 / 32, prepare_at="trigger",
        style="first-person", summary_tokens=1024, combine="recursive", levels=3)
_preset("openclaw", "Takes notes, summarises chunks of 40% of the window, and merges them", "summary",
        trigger=Trigger(request_bytes=2_000_000), notes_first=True, chunk=0.4, combine="merge")
_preset("opencode", "Clears results beyond the last 40k tokens; a rolling summary when full", "shake, summary",
        trigger=_WHEN_FULL, tail=0.25, tail_range=(2_000, 15_000),
        keep_result_tokens=40_000, least_cleared_tokens=20_000, list_files=True)
_preset("codex", "When full, a briefing and up to 20k tokens of the user's messages", "summary",
        trigger=_WHEN_FULL, tail=0, typed_budget=20_000, style="briefing")
_preset("cline", "A summary made in the background at 60% and swapped in at 85%", "summary",
        trigger=0.85, prepare_at=0.6, tail=0, warn_at=(0.6, 0.75))
_preset("crush", "One prose summary and no tail, with 20% or 20k tokens left", "summary",
        trigger=0.8, large_trigger=(200_000, Trigger(tokens=None, tokens_left=20_000)), tail=0, style="prose")
_preset("deepseek", "At 80%, cuts long results to their ends, then summarises", "shake, summary",
        trigger=0.8, tail=0.16, cut_results=(4096, 1024), store_bytes=50_000, summary_tokens=8192)
_preset("goose", "At 80%, summarises old calls and their results in a chain", "summary",
        trigger=0.8, recoveries=2, style="calls", combine="chain", chunk=0.25)
_preset("kimi", "At 85%, a summary between a head and a tail", "summary",
        trigger=0.85, head_messages=3, combine="trim")
_preset("openhands", "Above 120 messages, summarises all but the first and the recent ones", "summary",
        trigger=Trigger(messages=120), head_messages=4)
_preset("qwen", "Clears media and all but the last 5 results, then summarises", "shake, summary",
        keep_results=5)
_preset("window", "Drops the oldest messages, and keeps what fits", "drop",
        trigger=Trigger(), tail="fill", typed_budget=0)
# fmt: on
