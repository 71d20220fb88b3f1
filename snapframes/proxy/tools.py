"""What an agent asks of the proxy besides its turns: exact text, and a check of a call that it is about to run."""

from snapframes.archive.recall import NothingArchivedError, Recall
from snapframes.errors import InputError
from snapframes.proxy.access import Caller
from snapframes.proxy.compactors import Compactors
from snapframes.proxy.identity import session_name
from snapframes.proxy.tallies import Tallies, Tally
from snapframes.transcript.message import Json


def recall_for(caller: Caller, ref: str, compactors: Compactors, tallies: Tallies) -> Recall:
    """Few clients say which conversation a call is from, so the reference of its record does."""

    def with_ref(known: dict[str, Tally]) -> str | None:
        return next((name for name, tally in known.items() if ref in tally.refs), None)

    if ref:
        if not (name := tallies.find(caller, with_ref)):
            raise InputError(f"no record with the ref {ref[:20]!r} is kept here; copy it from the line that ends yours")
        return compactors.archive.recall_for_model(name, ref)
    served = tallies.own(caller)
    if not any(tally.refs for tally in served.values()):
        raise NothingArchivedError
    if len(served) > 1:
        raise InputError("several conversations are kept here, so give `ref`, from the line that ends your record")
    ((name, tally),) = served.items()
    return compactors.archive.recall_for_model(name, tally.refs[-1])


def verdict(caller: Caller, event: Json, compactors: Compactors, tallies: Tallies) -> Json:
    """Return the answer to a hook that runs before a tool. Claude Code, Codex and Gemini CLI all take this form."""
    session = session_name(str(event.get("agent_id") or event.get("session_id") or ""))
    served = tallies.own(caller)
    # Gemini CLI gives its hooks an id that its requests lack. Its call is from the last turn that had none.
    names = (name for wanted in (session, "") for name, tally in served.items() if tally.latest.session == wanted)
    name = next(names, None)
    if name is None or not served[name].refs or not (profile := compactors.profile(served[name].latest.model)):
        return {}
    identity = {"id": event.get("tool_use_id") or "", "name": event["tool_name"]}
    call = {"type": "tool_use", **identity, "input": event["tool_input"]}
    result = compactors.for_turns(profile).answer(call, conversation=name, verify=True, receipt=served[name].receipt)
    if not (result and result.get("is_error")):
        return {}
    content = result["content"]
    return {"decision": "block", "reason": content if isinstance(content, str) else content[0]["text"]}
