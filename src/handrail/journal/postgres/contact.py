"""What this process has seen of the server lately, which tells a dead holder from one that was cut off."""

import math
import time

_LONGEST_SILENCE = 3.0
"""Seconds. A live holder's lease outlasts an outage as short as this, so such a gap hides nothing."""


class Contact:
    def __init__(self) -> None:
        self._answered_at = self._steady_since = self._troubled_at = -math.inf

    def answered(self, asked_at: float) -> None:
        now = time.monotonic()
        if now - asked_at > _LONGEST_SILENCE:
            self.failed()
        if now - self._answered_at > _LONGEST_SILENCE:
            self._steady_since = now
        self._answered_at = now

    def failed(self) -> None:
        self._answered_at = -math.inf
        self._steady_since = self._troubled_at = time.monotonic()

    def had_trouble_within(self, seconds: float) -> bool:
        return time.monotonic() - self._troubled_at < seconds

    def has_been_steady_for(self, seconds: float) -> bool:
        """Whether the server has answered, again and again, for this long up to its last answer."""
        return self._answered_at - self._steady_since >= seconds
