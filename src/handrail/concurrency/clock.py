"""How long ago something happened, also in another process, whatever the wall clock has done since."""

import os
import time
from functools import cache
from pathlib import Path

Uptime = tuple[str, float]
"""Whose steady clock was read, and what it showed."""


def uptime() -> Uptime:
    return _boot_id(), round(time.monotonic(), 3)


def steady_seconds_since(then: Uptime | None) -> float | None:
    """`None` if that reading is of another clock: another machine's, or this one's before it restarted."""
    if then is None or then[0] != _boot_id():
        return None
    return time.monotonic() - then[1]


@cache
def _boot_id() -> str:
    """Linux names each boot, and its processes share one steady clock. Elsewhere a process trusts only its own."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        # A container may have been given a steady clock of its own.
        offsets = Path("/proc/self/ns/time")
        return f"{boot}-{offsets.stat().st_ino:x}" if offsets.exists() else boot
    except OSError:
        return os.urandom(8).hex()
