"""Whether a write that may have landed can be sent again. Each answer errs towards not sending.

Only what an attempt was made with can protect it, and today's tool must still declare it too. A deploy that adds a
key or a lookup does nothing for a request that left without them.
"""

import time

from handrail.concurrency.clock import steady_seconds_since
from handrail.protocol.state import Run
from handrail.runtime.tools import Tool


def key_protects(run: Run, write_id: str, tool: Tool) -> bool:
    """Whether the destination would still know the write by its key."""
    guard = run.protections[write_id]
    if guard.key_lifetime is None or not tool.idempotent:
        return False
    # The wall clock may have been set back, and the steady one stands still while a machine sleeps.
    by_wall_clock = time.time() - (run.writes[write_id].first_sent_at or 0.0)
    age = max(by_wall_clock, steady_seconds_since(guard.first_uptime) or 0.0)
    return age < min(guard.key_lifetime, tool.key_lifetime)


def time_to_settle(run: Run, write_id: str, tool: Tool) -> float | None:
    """The seconds until a lookup's "absent" can be believed, or `None` if it never can."""
    guard = run.protections[write_id]
    if guard.settling_time is None:
        return None
    age = steady_seconds_since(guard.last_uptime)
    if age is None:
        age = time.time() - (run.writes[write_id].last_sent_at or 0.0)
    return max(guard.settling_time, tool.settling_time) - age
