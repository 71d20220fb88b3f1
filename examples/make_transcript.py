"""Writes transcript.json: an invented coding agent's history, in Anthropic's format, about an invented service."""

import json
import random
import sys
from pathlib import Path

rng = random.Random(7)

FIELDS = {
    "charge": ("amount_cents", "currency", "idempotency_key", "gateway_ref"),
    "label": ("tracking_code", "weight_grams", "service_level", "carrier"),
    "refund": ("charge_id", "amount_cents", "reason", "approved_by"),
    "webhook": ("event_id", "signature", "attempts", "topic"),
    "invoice": ("period", "total_cents", "tax_region", "due_on"),
    "pickup": ("depot_code", "window_start", "parcel_count", "dock"),
    "rate": ("zone", "base_cents", "fuel_percent", "valid_until"),
    "manifest": ("depot_code", "sealed_at", "bag_count", "route"),
    "claim": ("label_id", "declared_cents", "evidence_url", "outcome"),
    "credit": ("balance_cents", "granted_by", "expires_on", "campaign"),
    "payout": ("carrier", "net_cents", "bank_ref", "cycle"),
    "shipment": ("origin_zip", "dest_zip", "insured_cents", "incoterm"),
    "scan": ("tracking_code", "facility", "scanned_at", "device"),
}
STATES = ("pending", "settled", "voided", "expired", "queued", "disputed")
CASES = ("rejects_empty", "keeps_order_of", "rounds", "filters_by", "ignores_stale", "requires", "pages_over", "logs")
FUNCTIONS = '''\
def find_by_{a}(db: Database, account_id: str, {a}) -> {Noun} | None:
    row = db.one("SELECT * FROM {noun}s WHERE account_id = %s AND {a} = %s", account_id, {a})
    return {Noun}(**row) if row else None
--
def list_{state}(db: Database, account_id: str, after: str = "", limit: int = {n}) -> Page[{Noun}]:
    """Keyset pagination: an OFFSET took {m} ms on the largest accounts."""
    rows = db.all(
        "SELECT * FROM {noun}s WHERE account_id = %s AND state = '{state}' AND id > %s ORDER BY id LIMIT %s",
        account_id, after, limit + 1,
    )
    return Page([{Noun}(**row) for row in rows[:limit]], has_more=len(rows) > limit)
--
def mark_{state}(db: Database, {noun}: {Noun}, clock: Clock) -> {Noun}:
    if {noun}.state not in ("{other}", "new"):
        raise Conflict(f"{noun} {{{noun}.id}} is {{{noun}.state}}", code="E{m}")
    with db.transaction(isolation="repeatable read"):
        db.run("UPDATE {noun}s SET state = '{state}', updated_at = %s WHERE id = %s", clock.now(), {noun}.id)
        outbox.publish(db, "{noun}.{state}", {{"id": {noun}.id, "{b}": {noun}.{b}}})
    return replace({noun}, state="{state}")
--
def validate(payload: dict) -> list[Problem]:
    problems = [Problem(name, "is required") for name in ("{a}", "{b}") if name not in payload]
    if len(str(payload.get("{c}", ""))) > {n}:
        problems.append(Problem("{c}", "must be at most {n} characters"))
    return problems
--
def sweep(db: Database, clock: Clock) -> int:
    # Runs from cron on every node, so rows are claimed with SKIP LOCKED (PH-{m}).
    cutoff = clock.now() - timedelta(hours={n})
    stale = db.all("SELECT id FROM {noun}s WHERE created_at < %s FOR UPDATE SKIP LOCKED", cutoff)
    for batch in batched(stale, 200):
        db.run("UPDATE {noun}s SET state = '{other}' WHERE id = ANY(%s)", [row["id"] for row in batch])
        metrics.increment("{noun}s.swept", len(batch))
    return len(stale)
--
def totals_by_{b}({noun}s: Iterable[{Noun}]) -> dict[str, int]:
    totals = Counter(str(item.{b}) for item in {noun}s if item.state != "{other}")
    return dict(totals.most_common({n}))
--
def export_csv({noun}s: Iterable[{Noun}], out: TextIO) -> None:
    """Finance imports this by position, so new columns go last."""
    writer = csv.writer(out, lineterminator="\\r\\n")
    writer.writerow(["id", "{a}", "{c}", "state"])
    for item in sorted({noun}s, key=attrgetter("{b}")):
        writer.writerow([item.id, item.{a}, item.{c} or "", item.state])
--
async def refresh_{c}(client: CarrierClient, {noun}: {Noun}) -> {Noun}:
    try:
        reply = await client.get(f"/v3/{noun}s/{{{noun}.id}}", timeout={n} / 10)
    except CarrierTimeout:
        log.warning("carrier timed out; keeping {c}=%r", {noun}.{c})
        return {noun}
    return replace({noun}, {c}=reply.json()["{c}"])'''
GATEWAY = '''\
"""The card gateway. Every call may be retried."""

TIMEOUT_SECONDS = 2.5
ATTEMPTS = 4


def capture(session: Session, label: Label, amount_cents: int) -> Receipt:
    for attempt in range(ATTEMPTS):
        try:
            headers = {"Idempotency-Key": uuid4().hex}
            reply = session.post("/v1/captures", {"amount": amount_cents}, headers, timeout=TIMEOUT_SECONDS)
            return Receipt.parse(reply)
        except (ReadTimeout, BadGateway):
            log.warning("capture failed label=%s attempt=%d", label.id, attempt + 1)
            sleep(1.5 * 3**attempt)
    raise GatewayUnavailable(label.id)
'''
FAILURE = """
=================================== FAILURES ===================================
_______________________ test_retry_after_timeout_charges_once ___________________
        capture(gateway.session, label, 1249)
>       assert len(gateway.captures) == 1
E       AssertionError: assert 2 == 1
E        +  where 2 = len([Capture(key='5be0c1d7', amount=1249), Capture(key='e93a44f2', amount=1249)])
tests/test_gateway.py:4: AssertionError
"""
TASKS = ("Find the cause of the double charges", "Reproduce it in a test", "Fix it", "List the accounts to refund")
TOOLS = {
    "Bash": ("Run a shell command in the repository.", {"command": "string"}),
    "Read": ("Read a file, with line numbers.", {"path": "string"}),
    "Write": ("Create a file.", {"path": "string", "content": "string"}),
    "Edit": ("Replace one exact string in a file.", {"path": "string", "old": "string", "new": "string"}),
    "TodoWrite": ("Replace the to-do list.", {"todos": "array"}),
}


def hexes(length):
    return "".join(rng.choices("0123456789abcdef", k=length))


def module(noun):
    fields = "".join(f"    {name}: {'int' if 'cents' in name else 'str'}\n" for name in ("id", "state", *FIELDS[noun]))
    parts = [f'"""Storage and rules for {noun}s."""', f"@dataclass(frozen=True)\nclass {noun.title()}:\n{fields[:-1]}"]
    for template in rng.sample(FUNCTIONS.split("\n--\n"), 7):
        words = dict(zip("abc", rng.sample(FIELDS[noun], 3), strict=True), noun=noun, Noun=noun.title())
        words["state"], words["other"] = rng.sample(STATES, 2)
        parts.append(template.format(n=rng.choice((24, 48, 64, 72, 120)), m=rng.randint(1000, 4999), **words))
    return "\n\n\n".join(parts) + "\n"


def service_log(hour, lines=120):
    for line in range(lines):
        noun, label = rng.choice(list(FIELDS)), f"lbl_{hexes(8)}"
        event = rng.choice((
            f"INFO  api     {rng.choice(('GET', 'POST'))} /v2/{noun}s 200 {rng.randint(9, 480)}ms req={hexes(10)}",
            f"INFO  outbox  published {noun}.{rng.choice(STATES)} lag={rng.randint(2, 90)}ms",
            f"DEBUG db      pool in_use={rng.randint(1, 19)}/20 slowest={noun}s_account_id_idx",
            f"WARN  gateway capture failed label={label} attempt=1 (ReadTimeout after 2.5s)",
            f"INFO  gateway captured label={label} amount={rng.randint(399, 5200)} ref=cap_{hexes(10)}",
        ))  # fmt: skip
        yield f"2026-03-10T{hour}:{line // 2:02}:{line % 2 * 30 + rng.randrange(30):02}Z {event}"


def pytest_run(tests, outcome):
    lines = [f"{test} PASSED [{100 * done // (len(tests) + 1):3}%]" for done, test in enumerate(tests, 1)]
    lines.append(f"tests/test_gateway.py::test_retry_after_timeout_charges_once {outcome} [100%]")
    end = f"{FAILURE}1 failed, {len(tests)} passed" if outcome == "FAILED" else f"\n{len(tests) + 1} passed"
    return f"collected {len(tests) + 1} items\n\n" + "\n".join(lines) + f"{end} in {rng.uniform(3, 6):.2f}s"


class Agent:
    """Reads, searches and edits act on `files`, so that the history agrees with itself."""

    def __init__(self, files):
        self.files, self.messages = files, []

    def say(self, role, text):
        self.messages.append({"role": role, "content": text})

    def call(self, remark, tool, output, *, failed=False, **arguments):
        call = {"type": "tool_use", "id": f"toolu_{hexes(20)}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        self.say("assistant", [{"type": "text", "text": remark}, call] if remark else [call])
        self.say("user", [result | {"is_error": True} if failed else result])

    def read(self, remark, path):
        lines = enumerate(self.files[path].splitlines(), 1)
        self.call(remark, "Read", "\n".join(f"{number}\t{line}" for number, line in lines), path=path)

    def grep(self, remark, word):
        lines = ((path, *line) for path, text in self.files.items() for line in enumerate(text.splitlines(), 1))
        found = "\n".join(f"{path}:{number}:{line}" for path, number, line in lines if word in line)
        self.call(remark, "Bash", found, command=f"grep -rn '{word}' parcelhub")

    def edit(self, remark, path, old, new):
        assert self.files[path].count(old) == 1
        self.files[path] = self.files[path].replace(old, new)
        self.call(remark, "Edit", f"Edited {path}.", path=path, old=old, new=new)

    def todo(self, done, tasks=TASKS[:3]):
        states = ["completed"] * done + ["in_progress"] + ["pending"] * len(tasks)
        todos = [{"content": task, "status": state} for task, state in zip(tasks, states, strict=False)]
        self.call("", "TodoWrite", "The to-do list is updated.", todos=todos)


def history():
    gateway = "parcelhub/gateway.py"
    agent = Agent({f"parcelhub/{noun}s.py": module(noun) for noun in FIELDS} | {gateway: GATEWAY})
    tests = [f"tests/test_{n}s.py::test_{c}_{rng.choice(FIELDS[n])}" for n in FIELDS for c in rng.sample(CASES, 7)]
    verbs = ("Index", "Validate", "Backfill", "Stop logging", "Export", "Cache", "Document")
    commits = [f"{hexes(7)} {rng.choice(verbs)} {n} {field}" for n in FIELDS for field in FIELDS[n][:3]]
    rng.shuffle(commits)
    commits.insert(4, "9f41c2e Lower the gateway timeout from 30s to 2.5s")

    agent.say("user", "Since Tuesday's deploy some customers are charged twice for one label. Find out why and fix it. "
              "No new dependencies, and leave the /v2 API as it is.")  # fmt: skip
    agent.todo(0)
    agent.call("First, what went out on Tuesday.", "Bash", "\n".join(commits), command="git log --oneline -40")
    agent.call("", "Bash", "\n".join(service_log(14)), command="grep T14: logs/api-2026-03-10.log")
    agent.read("A webhook that is delivered twice could settle a charge twice.", "parcelhub/webhooks.py")
    agent.grep("", "outbox.publish")
    agent.grep("", "raise Conflict")
    agent.read("Webhooks never create a charge, so that was a dead end. On to the charges.", "parcelhub/charges.py")
    agent.read("", "parcelhub/labels.py")
    agent.grep("Could the cron sweep be queueing labels again?", "SKIP LOCKED")
    agent.read("No: it only changes states. That leaves the timeouts in the log, and commit 9f41c2e.", gateway)
    agent.todo(1)
    test = (
        "def test_retry_after_timeout_charges_once(gateway, label):\n    gateway.time_out_after_capturing(times=1)\n"
        "    capture(gateway.session, label, 1249)\n    assert len(gateway.captures) == 1\n"
    )
    cause = "Each attempt makes a new idempotency key, so a capture that succeeds after we time out is made again."
    agent.call(cause, "Write", "Wrote tests/test_gateway.py.", path="tests/test_gateway.py", content=test)
    agent.call("", "Bash", pytest_run(tests, "FAILED"), failed=True, command="pytest -v")
    agent.todo(2)
    agent.edit("Reproduced. The key must come from the label.", gateway, "uuid4().hex", 'f"capture-{label.id}"')
    agent.call("", "Bash", pytest_run(tests, "PASSED"), command="pytest -v")
    agent.say("assistant", f"Fixed. {cause} Commit 9f41c2e exposed it by lowering the timeout. The whole suite passes.")

    agent.say("user", "Good. Now list the accounts that we owe a refund. Use the read replica only, "
              "and do not issue any refund yourself: finance has to approve them.")  # fmt: skip
    agent.todo(3, TASKS)
    agent.grep("", "_cents")
    for noun in ("refund", "invoice", "claim", "credit", "payout"):
        agent.read(f"Do {noun}s already cover any of these?", f"parcelhub/{noun}s.py")
    query = "psql $REPLICA -c 'SELECT account_id, label_id, min({}) FROM charges GROUP BY 1, 2 HAVING count(*) > 1'"
    error = 'ERROR:  column "amount" does not exist\nHINT:  Perhaps you meant "charges.amount_cents".'
    agent.call("", "Bash", error, failed=True, command=query.format("amount"))
    amounts = [rng.randint(399, 5200) for _ in range(87)]
    table = "".join(f" acct_{hexes(6)} | lbl_{hexes(8)} | {amount:4}\n" for amount in amounts)
    table = f" account_id  | label_id     | min\n{table}(87 rows)"
    agent.call("", "Bash", table, command=query.format("amount_cents"))
    agent.say("assistant", f"87 labels were charged twice, ${sum(amounts) / 100:,.2f} in all. I issued no refunds.")

    agent.say("user", "Does anything else retry like that? Also cap the gateway's backoff at 8 seconds.")
    agent.todo(4, (*TASKS, "Check the other outbound calls", "Cap the backoff at 8 seconds"))
    agent.grep("", "await client")
    agent.grep("", "db.run(")
    for noun in ("pickup", "rate", "manifest", "shipment", "scan"):
        agent.read("", f"parcelhub/{noun}s.py")
    agent.call("Now the latest traffic.", "Bash", "\n".join(service_log(17)), command="tail -120 logs/api.log")
    agent.edit("The other calls only read, and none retries.", gateway, "1.5 * 3**attempt", "min(8, 1.5 * 3**attempt)")
    agent.read("", gateway)
    agent.call("", "Bash", pytest_run(tests, "PASSED"), command="pytest -v")
    agent.say("assistant", "Only `capture` retries a write. Its backoff now stops at 8 seconds, and the tests pass.")
    agent.say("user", "Write the incident note: the cause, the commit that exposed it, and how much we owe.")
    return agent.messages


def request():
    tools = [
        {
            "name": name,
            "description": description,
            "input_schema": {"type": "object", "properties": {key: {"type": kind} for key, kind in fields.items()}},
        }
        for name, (description, fields) in TOOLS.items()
    ]
    system = "You are a coding agent in the repository of parcelhub, a shipping service. Test what you change."
    return {"model": "claude-opus-5", "max_tokens": 8192, "system": system, "tools": tools, "messages": history()}


if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("transcript.json")
    out.write_bytes(json.dumps(request(), indent=1).encode() + b"\n")
