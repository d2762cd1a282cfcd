"""The other end of each write. It keeps the truth, and fails in the ways that a network and a server do."""

from collections import defaultdict
from dataclasses import dataclass, field

from greenlet import getcurrent

from handrail import WriteNotSent, WriteRefused

SLOW = 5
"""Seconds that a slow request or a late reply takes, which is longer than any tool's time-out."""
FATES = ("refused", "not_sent", "lost_request", "lost_reply", "stalled", "slow", "late_reply")
"""What can become of a request, besides landing and being answered at once."""
FAILING_READS = ("lookup_fails", "check_fails", "check_refuses")


@dataclass(eq=False)
class Attempt:
    """One try at a write, from its intent on."""

    write: object
    """The write as its approver saw it."""
    call: object
    release: object
    made_at: object
    objection: Exception | None = None
    """The violation that it would be to send it."""
    stage: str = "intended"
    """Then `in_flight`, and last `landed`, `lost` or `refused`."""
    sender_lives: bool = False
    answered: bool = False
    """Whether its tool has returned a receipt."""
    not_found_by: list = field(default_factory=list)
    """The people who have looked for it, and said that it did not happen."""
    ruled_out: bool = False
    """Whether enough people, or a lookup after the settling time, found that it had not landed."""


class Destination:
    def __init__(self, world):
        self._world = world
        self._clock = world.scheduler.clock
        self.fates = []
        """What becomes of the next requests."""
        self.failing_reads = []
        """What goes wrong with the next lookups and checks."""
        self.in_flight = []
        self.effects = defaultdict(list)
        """For each write's id, the attempts that took effect."""
        self._keys = {}

    def receipt(self, write_id):
        """The receipt of the write, or `None` if it has not happened."""
        return f"receipt for {write_id}" if self.effects.get(write_id) else None

    def send(self, tool, arguments, key):
        thread = getcurrent()
        thread.boundary("send")
        attempt = self._world.sends.sending(thread.call, tool, arguments, key)
        attempt.sender_lives = True
        try:
            self._carry(thread, attempt, self.fates.pop(0) if self.fates else "answered")
        finally:
            attempt.sender_lives = False
        attempt.answered = True
        return self.receipt(attempt.write.id)

    def _carry(self, thread, attempt, fate):
        if fate in ("refused", "not_sent"):
            attempt.stage = "refused"
            raise WriteRefused("422") if fate == "refused" else WriteNotSent("no connection")
        if fate == "lost_request":
            attempt.stage = "lost"
            raise ConnectionError("reset")
        attempt.stage = "in_flight"
        self.in_flight.append(attempt)
        if fate == "stalled":
            raise TimeoutError("no answer")
        if fate == "slow":
            thread.sleep(SLOW)
        thread.boundary("landing")
        self.land(attempt)
        if fate == "late_reply":
            thread.sleep(SLOW)
        thread.boundary("reply")
        if fate == "lost_reply":
            raise ConnectionError("reset")

    def land(self, attempt):
        if attempt.stage != "in_flight":
            return
        attempt.stage = "landed"
        self.in_flight.remove(attempt)
        write = attempt.write
        self._world.changed.add(write.run_id)
        if attempt.release.has_key:
            if self._clock.time < self._keys.get(write.idempotency_key, 0):
                return
            self._keys[write.idempotency_key] = self._clock.time + attempt.release.key_lifetime
        self.effects[write.id].append(attempt)

    def look_up(self, key):
        thread = getcurrent()
        thread.boundary("lookup")
        if self._happens("lookup_fails"):
            raise ConnectionError("reset")
        write_id = self._world.sends.write_with_key[key]
        receipt = self.receipt(write_id)
        if receipt is None:
            self._world.sends.found_absent(write_id)
        thread.boundary("lookup_reply")
        return receipt

    def check(self, item):
        thread = getcurrent()
        thread.boundary("check")
        thread.call.passed_checks.pop(item, None)
        if self._happens("check_fails"):
            raise ConnectionError("reset")
        if self._happens("check_refuses"):
            raise WriteRefused("not payable")
        thread.call.passed_checks[item] = self._clock.time

    def _happens(self, fault):
        is_due = fault in self.failing_reads
        if is_due:
            self.failing_reads.remove(fault)
        return is_due
