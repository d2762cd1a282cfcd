"""Routing by example: one route, several, or an honest "unknown".

Start at `router`, which is public as `handrail.Router`. It asks the `classifier`, which has the `scorer` score a
request, measures the scores against the `threshold`, and checks whether the request is `mixed`.
"""

from handrail.agents.routing.verdict import Verdict

__all__ = ["Verdict"]
