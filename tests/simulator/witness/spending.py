"""The calls that models and read tools have served, against the budgets that people have given."""

from collections import Counter

from handrail import Budget
from simulator import app
from simulator.violation import BUDGET, STOPPED


class Spending:
    def __init__(self, world):
        self._world = world
        self.budgets = {}
        self.started_at = {}
        self.calls = Counter()
        """By run and kind."""

    def on_run_started(self, call, run_id, event):
        self.budgets[run_id] = call.meant.get("budget", Budget())
        self.started_at[run_id] = call.began_at

    def on_resumed(self, call, run_id, event):
        if "budget" in call.meant:
            self.budgets[run_id] = call.meant["budget"]

    def on_call_reserved(self, call, run_id, event):
        if run_id in self._world.decisions.stopped:
            self._world.object(STOPPED, f"{run_id} began a call after it was cancelled.")

    def served(self, run_id, kind):
        self._world.changed.add(run_id)
        self.calls[run_id, kind] += 1
        limit = getattr(self.budgets[run_id], kind)
        if self.calls[run_id, kind] > limit:
            self._world.object(BUDGET, f"{run_id} has passed its limit of {kind}={limit}.")
        in_thread = sum(self.calls[other, kind] for other in self._world.conversation.runs.values())
        if in_thread > getattr(app.THREAD_BUDGET, kind):
            self._world.object(BUDGET, f"The thread has passed its limit, with {in_thread} {kind}.")
