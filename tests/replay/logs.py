"""Claude Code logs whose usage is known, billed by rules that share no code with the simulation."""

import json
import random
from datetime import UTC, datetime

from snapframes import count_tokens
from tests.histories import output

MODEL = "claude-opus-5"
START = datetime(2026, 10, 1, tzinfo=UTC).timestamp()
# Its list prices, in dollars a million tokens.
READ, WRITE, HOUR_WRITE, OUTPUT = 0.5, 6.25, 10.0, 25.0
OUTPUT_TOKENS = 200


class Log:
    """The log omits `hidden` tokens of system prompt, and its history is billed at `scale` times the estimate."""

    def __init__(self, model=MODEL, *, hidden=20_000, scale=1.0, hour=False, usage=True):
        self.model, self.hidden, self.scale, self.hour, self.usage = model, hidden, scale, hour, usage
        self.records, self.sent, self.rng = [], [], random.Random(0)
        self.time, self.cached, self.dollars, self.input_tokens = START, 0, 0.0, 0
        self._add("user", "Fix the build.")

    def rounds(self, count, *, chars=4000, after=10, missed=False):
        for _ in range(count):
            self.time += after
            if missed or after > (3600 if self.hour else 300):
                self.cached = 0
            call = f"toolu_{len(self.records)}"
            use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make"}}
            self._add("assistant", [use], id=call, model=self.model, stop_reason="tool_use", **self._bill())
            self._add("user", [{"type": "tool_result", "tool_use_id": call, "content": output(self.rng, chars)}])
        return self

    def compacted(self, *, logged=True):
        self.sent, self.cached = [], 0
        if logged:
            boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
            self.records.append(self._envelope() | boundary | {"logicalParentUuid": self.records[-1]["uuid"]})
            self._add("user", "The summary so far.")
            self.records[-1]["isCompactSummary"] = True
        else:
            self.sent.append({"role": "user", "content": "What a proxy kept."})
        return self

    def text(self):
        return "".join(json.dumps(record) + "\n" for record in self.records)

    def _bill(self):
        tokens = self.hidden + round(count_tokens(self.sent, MODEL, format="anthropic") * self.scale)
        read, written, self.cached = self.cached, tokens - self.cached, tokens
        self.input_tokens += tokens
        self.dollars += (read * READ + written * (HOUR_WRITE if self.hour else WRITE) + OUTPUT_TOKENS * OUTPUT) / 1e6
        usage = {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": written if self.hour else 0}
        return {"usage": usage | {"output_tokens": OUTPUT_TOKENS}} if self.usage else {}

    def _add(self, role, content, **more):
        self.sent.append({"role": role, "content": content})
        self.records.append(self._envelope() | {"type": role, "message": {**self.sent[-1], **more}})

    def _envelope(self):
        return {
            "uuid": f"u{len(self.records)}",
            "parentUuid": self.records[-1]["uuid"] if self.records else None,
            "sessionId": "s",
            "timestamp": datetime.fromtimestamp(self.time, UTC).isoformat(),
        }
