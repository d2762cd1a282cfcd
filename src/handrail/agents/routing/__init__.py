"""Routing by example: one route, several, or an honest "unknown"."""

from handrail.agents.routing.router import Router
from handrail.agents.routing.verdict import Verdict

__all__ = ["Router", "Verdict"]
