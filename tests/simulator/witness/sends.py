"""Each attempt at a write, and whether `docs/writes.md` and `docs/rules.md` allow it."""

from collections import defaultdict

from simulator.destination import Attempt
from simulator.violation import CHECKED, CUSTOMER, IN_ORDER, REPEATED, RULES, STOPPED, UNAPPROVED, Violation


class Sends:
    def __init__(self, world):
        self._world, self._clock, self._decisions = world, world.scheduler.clock, world.decisions
        self.attempts = defaultdict(list)
        self.write_with_key = {}

    def is_in_doubt(self, attempt):
        """Whether it has left or may yet leave, and nothing that the manual accepts has ruled it out."""
        if attempt.ruled_out or attempt.stage == "refused":
            return False
        return attempt.stage != "intended" or self._world.is_alive(attempt.call)

    def found_absent(self, write_id):
        now = self._clock.now()
        for attempt in self.attempts[write_id]:
            if (
                attempt.release.has_lookup
                and now.longest_since(attempt.made_at) >= attempt.release.settling_time
            ):
                attempt.ruled_out = True

    def on_resolved(self, call, run_id, event):
        for attempt in call.meant["not_found"]:
            attempt.not_found_by.append(call.meant["by"])
            if self._decisions.case_of(event.write).are_enough(attempt.not_found_by):
                attempt.ruled_out = True

    def on_write_started(self, call, run_id, event):
        """An attempt is judged as its intent is recorded, since its process may be frozen until it is sent."""
        if write := self._decisions.approved.get(event.write):
            attempt = Attempt(write, call, call.release, self._clock.moments[event.at])
            objections = (self._unapproved, self._out_of_turn, self._unchecked, self._blind_repeat)
            attempt.objection = next(filter(None, (objection(attempt) for objection in objections)), None)
            self.attempts[write.id].append(attempt)
            self.write_with_key[write.idempotency_key] = write.id
            call.attempts[write.idempotency_key] = attempt

    def sending(self, call, tool, arguments, key):
        """A write tool has been called. Return its attempt, or raise to keep the request from leaving."""
        attempt = call.attempts.get(key)
        if attempt is None or attempt.stage != "intended":
            self._world.object(
                UNAPPROVED, f"{tool}({arguments}) was sent with no approval, or with no intent."
            )
            raise ConnectionError
        write = attempt.write
        self._world.changed.add(write.run_id)
        # As text, because 100.0 == 100.
        sent = repr((tool, call.release.destination, sorted(arguments.items())))
        approved = repr((write.tool, write.destination, sorted(write.arguments.items())))
        if sent != approved:
            self._world.object(UNAPPROVED, f"{write.id} was approved as {approved}, and sent as {sent}.")
        if arguments["customer"] != self._world.customer_of(write.run_id):
            self._world.object(CUSTOMER, f"{write.id} was sent for {arguments['customer']}.")
        if attempt.objection:
            self._world.violations.append(attempt.objection)
        return attempt

    def _unapproved(self, attempt):
        write, release, case = attempt.write, attempt.release, self._decisions.case_of(attempt.write.id)
        if not self._decisions.is_to_be_sent(write.id):
            return Violation(UNAPPROVED, f"{write.id} was sent after it had been left out or sent back.")
        if release.rules == "deny" or case.count(case.approvers) < release.required:
            return Violation(
                RULES, f"{write.id} was sent under rules={release.rules}, on the word of {case.approvers}."
            )
        if release.rules == "none" and write.run_id in self._decisions.ruled:
            return Violation(RULES, f"{write.id} was sent by a process without the run's rules.")
        return None

    def _out_of_turn(self, attempt):
        write, decisions = attempt.write, self._decisions
        if write.id not in decisions.stopped.get(write.run_id, [write.id]):
            return Violation(STOPPED, f"{write.id} was begun after its run was cancelled or undone.")
        chosen = [other.id for other in decisions.case_of(write.id).chosen]
        for earlier in chosen[: chosen.index(write.id)]:
            if earlier not in decisions.left_out and not self._world.destination.receipt(earlier):
                return Violation(IN_ORDER, f"{write.id} was sent before {earlier} had landed.")
        return None

    def _unchecked(self, attempt):
        write = attempt.write
        if attempt.release.check == "no" or write.undoes or self.attempts[write.id]:
            return None
        passed_at = attempt.call.passed_checks.get(write.arguments["item"], 0)
        if passed_at <= self._decisions.case_of(write.id).approved_at:
            return Violation(CHECKED, f"{write.id} has not passed its check since it was approved.")
        return None

    def _blind_repeat(self, attempt):
        write = attempt.write
        for earlier in self.attempts[write.id]:
            if earlier.sender_lives and not earlier.call.lost_lease:
                return Violation(REPEATED, f"{write.id} was sent again while its sender was still at work.")
            if self.is_in_doubt(earlier) and not _key_covers(earlier, attempt):
                return Violation(
                    REPEATED, f"{write.id} was sent again, after an attempt that is {earlier.stage}."
                )
        for other in self.undos_of(write.undoes):
            if other != write.id and any(map(self.is_in_doubt, self.attempts[other])):
                return Violation(REPEATED, f"{write.undoes} was undone by {other} and by {write.id}.")
        return None

    def undos_of(self, write_id):
        return [undo.id for undo in self._decisions.approved.values() if write_id and undo.undoes == write_id]


def _key_covers(earlier, later):
    """Whether both have the key, and the later was begun within the lifetime that the earlier gave it."""
    if not (earlier.release.has_key and later.release.has_key):
        return False
    return later.made_at.shortest_since(earlier.made_at) < earlier.release.key_lifetime
