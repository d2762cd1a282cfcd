"""Taking one guard out of Handrail, to show that the simulator notices.

A guard is a piece of a function's source. Taking it out compiles the module with that piece replaced, and gives
the function the new code for a while. No file is changed.
"""

import inspect
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from types import CodeType
from typing import NamedTuple

from simulator.violation import (
    BUDGET,
    CHECKED,
    CUSTOMER,
    DECIDED,
    IN_SIGHT,
    LIMIT,
    MESSAGES,
    ONE_AT_A_TIME,
    PROPOSED_ONCE,
    REPEATED,
    RULES,
    STOPPED,
    TRUE,
    UNAPPROVED,
)


class Guard(NamedTuple):
    function: str
    """As `module:Class.method`, below `handrail`."""
    source: str
    without: str
    promise: str
    """What the simulator should find broken."""
    seed: int
    """A seed that finds it."""


GUARDS = {
    # The writer.
    "doubt": Guard(
        "runtime.writer:Writer._outcome_of_error", "if self._was_in_doubt else", "if False else", TRUE, 216
    ),
    "write_lock": Guard(
        "runtime.writer:Writer._hold",
        "background.claim(pace, journal, write.id)",
        "background.claim(pace, journal, str(time.monotonic()))",
        REPEATED,
        792,
    ),
    "still_due": Guard("runtime.writer:Writer._intent", "not self._is_due(run) or", "", STOPPED, 98),
    "key_at_intent": Guard(
        "runtime.writer:Writer._intent", "if self._was_in_doubt and", "if False and", REPEATED, 176
    ),
    "key_declared": Guard(
        "runtime.writer:Writer._intent", " if tool.idempotent else None", "", REPEATED, 541
    ),
    "lookup_declared": Guard(
        "runtime.writer:Writer._intent", " if tool.lookup else None", "", REPEATED, 1191
    ),
    "settling_time": Guard("runtime.writer:Writer._act_on_lookup", "unsettled <= 0", "True", REPEATED, 57),
    "destination": Guard(
        "runtime.writer:Writer._prepare", "!= write.destination", "is None", UNAPPROVED, 149
    ),
    "arguments": Guard(
        "runtime.proposals:approved_arguments",
        "digest_of(as_json) != digest_of(write.arguments)",
        "False",
        UNAPPROVED,
        303,
    ),
    "check": Guard(
        "runtime.writer:Writer._deliver", "not await self._passes_check(pace, delivery)", "False", CHECKED, 0
    ),
    "late_receipt": Guard("runtime.writer:Writer._record_late", "job.error is None", "False", TRUE, 7),
    "driverless": Guard("protocol.fold.writes:ended", "or not run.main.active", "", IN_SIGHT, 317),
    # The gate.
    "digest": Guard(
        "runtime.decisions.on_proposals:_check_digest", "digest != proposal.digest", "False", DECIDED, 696
    ),
    "decided_once": Guard(
        "runtime.proposals:open_proposal", "decision := proposal.decision", "decision := None", DECIDED, 1
    ),
    "expiry": Guard(
        "runtime.proposals:open_proposal", " or proposal.expires_at <= time.time()", "", DECIDED, 1151
    ),
    "seen": Guard(
        "runtime.decisions.base:Decision.check_still_as_seen", "seen is not None", "False", DECIDED, 60
    ),
    "sent_at": Guard(
        "runtime.decisions.on_runs:Resolve.event",
        "self.sent_at not in (None, write.last_sent_at)",
        "False",
        REPEATED,
        696,
    ),
    "skip_refused": Guard(
        "runtime.decisions.on_runs:Resume.event", ' and write.state != "unknown"', "", TRUE, 7
    ),
    "from_run": Guard(
        "runtime.decisions.on_proposals:_edited", "name in write.from_run", "False", CUSTOMER, 538
    ),
    # Rules and limits.
    "quorum": Guard(
        "runtime.decisions.base:Decision.leaves_unmet", "return bool(", "return False and bool(", TRUE, 60
    ),
    "eligible": Guard(
        "protocol.approvals:Quorum._is_eligible", "self._part_of(by) is None", "True", RULES, 63
    ),
    "missing_rules": Guard("runtime.rulings:lacks_rules", "return True", "return False", RULES, 8),
    "asked_again": Guard("runtime.rulings:objection", "if not unmet:", "if True:", RULES, 133),
    "denied_since": Guard(
        "runtime.rulings:objection", "rule := verdict.denied_by", "rule := None", RULES, 142
    ),
    "inherited": Guard("runtime.decisions.on_proposals:_Proposing.judge", "inherited + ", "", TRUE, 908),
    "no_repeat_alone": Guard("runtime.rulings:_case", "elif write.repeats and", "elif False and", RULES, 28),
    "limit": Guard("journal.shares:full_limit", "> bound.amount", "> bound.amount + 1", LIMIT, 48),
    # Threads.
    "floor": Guard(
        "runtime.threads.floor:Floor.take",
        "mark.floor or await self._older_run_in_progress()",
        "None",
        ONE_AT_A_TIME,
        62,
    ),
    "same_message": Guard(
        "runtime.thread:Thread._take_in", "if found.same_message:", "if False:", MESSAGES, 67
    ),
    "owner": Guard("runtime.thread:Thread._newest_run", "self._by != newest.by", "False", CUSTOMER, 62),
    "thread_rules": Guard("runtime.thread:Thread._take_in", ", *found.ruled", "", RULES, 2178),
    "proposed_once": Guard(
        "runtime.other_runs:_repeated_by", "write.state not in SETTLED", "False", PROPOSED_ONCE, 28
    ),
    "thread_budget": Guard(
        "protocol.threads:ThreadPart.allowed", " - self.joined.spent.get(name, 0)", "", BUDGET, 2
    ),
    # The budget.
    "budget": Guard("protocol.budget:Ledger.refuses_call", "made >= limit", "made > limit", BUDGET, 2),
}


@contextmanager
def without(name):
    guard = GUARDS[name]
    module_name, _, qualified_name = guard.function.partition(":")
    module = import_module(f"handrail.{module_name}")
    function = inspect.unwrap(reduce(getattr, qualified_name.split("."), module))
    source = inspect.getsource(function)
    if source.count(guard.source) != 1:
        raise LookupError(
            f"{guard.function} no longer has `{guard.source}` once. If the guard {name} has moved or been "
            f"rewritten, say so in {__file__}."
        )
    weakened = inspect.getsource(module).replace(source, source.replace(guard.source, guard.without))
    whole = function.__code__
    function.__code__ = _find(compile(weakened, module.__file__, "exec"), qualified_name)
    try:
        yield
    finally:
        function.__code__ = whole


def _find(code, qualified_name):
    for name in qualified_name.split("."):
        code = next(
            inner for inner in code.co_consts if isinstance(inner, CodeType) and inner.co_name == name
        )
    return code
