"""Runs the steps that make room, and returns the plan of the first that makes enough."""

from snapframes.plan.planner import Plan, Planner
from snapframes.plan.state import Pass
from snapframes.plan.terms import Terms
from snapframes.transcript.history import History


def plan_pass(history: History, base: Pass | None, terms: Terms) -> Plan | None:
    return Planner(history, base, terms).plan()
