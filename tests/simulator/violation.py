"""What the simulator looks for."""

UNAPPROVED = "nothing is sent unapproved"
REPEATED = "no write is repeated blindly"
TWICE = "nothing lands twice"
IN_ORDER = "writes go in order"
STOPPED = "nothing starts after a stop"
CHECKED = "a write is checked before it is sent"
CUSTOMER = "nobody can change whose account a write touches"
DECIDED = "a decision is taken once, on what was shown"
RULES = "the rules hold"
LIMIT = "a limit holds"
TRUE = "every state shown is true"
BUDGET = "the budget holds"
DURATIONS = "a step of the clock changes no duration"
IN_SIGHT = "every run has ended, has a driver, or is listed"
ONE_AT_A_TIME = "one run of a thread moves at a time"
MESSAGES = "every message is kept, once and in order"
PROPOSED_ONCE = "a waiting write is not proposed again"
CLEAR = "every error is a clear one"
RETURNS = "every call returns"
ENDS = "every run can be ended"


class Violation(Exception):
    """A broken promise. A shorter schedule shows the same fault if it breaks the same `promise`."""

    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise
