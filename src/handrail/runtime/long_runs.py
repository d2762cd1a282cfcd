"""Keeping a decision cheap in a run that has had a thousand of them.

Taken plainly, each decision would fold every event and then copy the whole run into its result. So the logs of a few
long runs that wait are kept folded, and their results copy a field only when it is read.
"""

from __future__ import annotations

import copy
from dataclasses import fields
from typing import Any

from handrail import forks
from handrail.protocol.fold import fold
from handrail.protocol.report import DETAILS, RunResult, outline_of
from handrail.protocol.state import Run
from handrail.protocol.status import TaskStatus
from handrail.runtime.run_log import RunLog

_FEWEST_EVENTS = 50
_MOST_KEPT = 16


class LongRuns:
    """A log that is taken is its taker's alone until it is given back."""

    def __init__(self) -> None:
        self._logs: forks.PerProcess[dict[str, RunLog]] = forks.PerProcess(dict)

    def take(self, run_id: str, started_at: float) -> RunLog | None:
        log = self._logs.get().pop(run_id, None)
        # The id may have been pruned and used again.
        return log if log and log.run.started_at == started_at else None

    def give_back(self, log: RunLog) -> None:
        if is_long(log.run):
            log.epoch = log.observer = None
            logs = self._logs.get()
            logs[log.run.id] = log
            for oldest in list(logs)[:-_MOST_KEPT]:
                logs.pop(oldest, None)


def is_long(run: Run) -> bool:
    return run.length >= _FEWEST_EVENTS and run.status is TaskStatus.WAITING


class LazyResult(RunResult):
    """Whenever its fields are read, they show the run as it was when the result was made."""

    __qualname__ = "RunResult"  # for `repr`
    _log: RunLog

    @classmethod
    def of(cls, log: RunLog) -> LazyResult:
        result = cls.__new__(cls)
        vars(result).update(outline_of(log.run, log.run.main), _log=log)
        return result

    def __getattr__(self, name: str) -> Any:
        if name not in DETAILS:
            raise AttributeError(f"'RunResult' object has no attribute {name!r}")
        with self._log.lock:
            run = self._log.run
            if run.length == self.version:
                setattr(self, name, DETAILS[name](run, run.main))
                return vars(self)[name]
        run = fold(Run(run.id, past=run.past), self._log.events[: self.version])
        for key, read in DETAILS.items():
            vars(self).setdefault(key, read(run, run.main))
        return vars(self)[name]

    def __eq__(self, other: object) -> bool:
        return copy.copy(self) == copy.copy(other) if isinstance(other, RunResult) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain result."""
        return object.__new__, (RunResult,), {field.name: getattr(self, field.name) for field in fields(self)}
