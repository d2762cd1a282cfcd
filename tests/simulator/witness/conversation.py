"""The one thread that customers write to: its messages, and which of its runs is moving."""

from simulator import app
from simulator.violation import CUSTOMER, MESSAGES, ONE_AT_A_TIME


class Conversation:
    def __init__(self, world):
        self._world = world
        self.runs = {}
        """The id of the run that each message started, in the order in which they were started."""
        self.recorded = []
        """Every message that the journal has taken, answers to questions included."""
        self.delivered = []
        """The messages whose sender has been given a result."""
        self.comes_after = {}
        """For each message, those that had been delivered when it was first sent."""
        self._moving = None
        self._over = []
        """The messages whose runs have had their say."""
        self._must_see = {}

    def has(self, run_id):
        return run_id in self.runs.values()

    def on_run_started(self, call, run_id, event):
        if "message" in call.meant:
            self._take_message(call)
            self.runs[call.meant["message"]] = run_id

    def on_answered(self, call, run_id, event):
        if "message" in call.meant:
            self._take_message(call)

    def _take_message(self, call):
        message = call.meant["message"]
        if message in self.recorded:
            self._world.object(MESSAGES, f"{message} was taken twice.")
        if call.meant["by"] != app.STARTER:
            self._world.object(CUSTOMER, f"{call.meant['by']} has written to another's thread.")
        self.recorded.append(message)

    def on_joined(self, call, run_id, event):
        if self._moving not in (None, run_id):
            self._world.object(ONE_AT_A_TIME, f"{run_id} began to move before {self._moving} had stopped.")
        self._moving = run_id
        self._must_see.setdefault(run_id, list(self._over))

    def on_left(self, call, run_id, event):
        self._moving = None
        self._over += [message for message, its_run in self.runs.items() if its_run == run_id]

    def on_write_started(self, call, run_id, event):
        if self.has(run_id) and self._moving != run_id:
            self._world.object(ONE_AT_A_TIME, f"{run_id} moved when it was {self._moving}'s turn.")

    on_call_reserved = on_turn_ended = on_turn_failed = on_write_started

    def turn_began(self, run_id, history):
        seen = messages_in(history)
        if missing := [message for message in self._must_see.get(run_id, ()) if seen.count(message) != 1]:
            self._world.object(MESSAGES, f"An agent of {run_id} was shown {seen}, and needs {missing} once.")

    def repeated_by(self, proposal):
        """A write of another run of the thread that may have landed, and that this proposal has again."""
        if not self.has(proposal.run_id):
            return None
        sends, contents = self._world.sends, [content_of(write) for write in proposal.writes]
        for attempt in (attempt for attempts in sends.attempts.values() for attempt in attempts):
            write = attempt.write
            is_standing = sends.is_in_doubt(attempt) and not sends.undos_of(write.id)
            if self.has(write.run_id) and is_standing and content_of(write) in contents:
                return write.id
        return None


def messages_in(history):
    """The ids of the customer's messages, each of which is the last word of its text."""
    said = (item["content"].split()[-1] for item in history if item["role"] == "user")
    return [word for word in said if word.startswith("m")]


def content_of(write):
    return write.tool, write.destination, repr(write.arguments)
