"""One line to adopt: `wrap` for a provider's client, and a module for each agent framework. None holds policy."""

from snapframes.integrations.clients import wrap
from snapframes.integrations.counters import request_counter

__all__ = ["request_counter", "wrap"]
