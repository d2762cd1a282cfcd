"""Turns the events that this process records into traces.

A run may wait for days, and no trace should stay open for that long. So each stretch of work, from when a process takes
the run up until it ends or waits, is a trace of its own, and so is each decision. Their ids are worked out from the
journal, which lets any process link to a trace that another one made.
"""

import time
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import msgspec
from opentelemetry import trace
from opentelemetry.trace import SpanContext

from handrail import NotFound, forks
from handrail.otel import conventions
from handrail.otel.run_trace import RunTrace, trace_ids
from handrail.otel.spans import Spans, root_ids
from handrail.protocol import events as e
from handrail.protocol.fold import apply
from handrail.protocol.state import Run

QUIET_SECONDS = 30.0
"""After this long without an event, the journal is asked whether another process has ended the stretch."""

_DECISIONS = (e.Signed, e.Expired)


class Tracing:
    """An observer. It sees only what this process records, and uses `read` for what other processes have."""

    def __init__(
        self,
        read: Callable[[str, int], list[dict[str, Any]]],
        provider: trace.TracerProvider | None,
        content: bool,
    ) -> None:
        self._read, self._spans = read, Spans(provider, content)
        self._lock = forks.Lock()
        self._open_here = forks.PerProcess[dict[str, RunTrace]](dict)
        self._next_look = 0.0
        weakref.finalize(self, _end_all, self._open_here)  # at exit too

    @property
    def _open(self) -> dict[str, RunTrace]:
        """A forked child starts with none, so that it never ends its parent's spans."""
        return self._open_here.get()

    def __call__(self, data: dict[str, Any]) -> None:
        run_id, number, event = data["run_id"], data["number"], _typed(data)
        with self._lock:
            self._end_abandoned()
            try:
                if isinstance(event, _DECISIONS):
                    self._decide(run_id, number, event)
                    self._catch_up(run_id, number)
                else:
                    self._work(run_id, number, event)
            except NotFound:
                warnings.warn("Runs are not traced: call traced() after using(store=...).", stacklevel=1)

    def _work(self, run_id: str, number: int, event: e.Event) -> None:
        self._catch_up(run_id, number - 1)
        if isinstance(event, e.Claimed):
            self._end(run_id)
        stretch = self._open.get(run_id) or self._begin(run_id, number, event)
        if stretch:
            self._open[run_id] = stretch
            if stretch.run.length < number:
                stretch.add(event)
            if stretch.is_over:
                self._end(run_id)

    def _begin(self, run_id: str, number: int, event: e.Event) -> RunTrace | None:
        """The stretch that this event opens, if it opens one."""
        if isinstance(event, e.RunStarted):
            # It may be driven elsewhere, so its trace begins with its first work, unless it has none to do.
            run = Run(run_id)
            apply(run, event)
            return None if run.main.active else RunTrace(self._spans, run, event.at, _caller())
        run, earlier = self._history(run_id, number - 1)
        if not run.main.active:  # a call that came back after its run had moved on
            return None
        if isinstance(event, e.Claimed):
            apply(run, event)
            return RunTrace(self._spans, run, event.at, earlier + _caller())
        # The process that starts a run drives it without recording a claim.
        return None if run.epoch else RunTrace(self._spans, run, run.started_at, _caller())

    def _decide(self, run_id: str, number: int, event: e.Signed | e.Expired) -> None:
        run, earlier = self._history(run_id, number - 1)
        apply(run, event)
        kind = type(event).__struct_config__.tag
        subjects = (getattr(event, name, None) for name in ("proposal", "question", "write"))
        found = conventions.of_run(run) | {
            "handrail.decision": kind,
            "handrail.decision.on": next((one for one in subjects if isinstance(one, str)), run_id),
            "handrail.decision.by": getattr(event, "by", None),
            "handrail.decision.via": getattr(event, "via", None),
            "handrail.run.status": run.status.value,
        }
        span = self._spans.start(
            f"decision {kind}", _decision_ids(run), event.at, found, links=earlier + _caller()
        )
        self._spans.end(span, event.at, {})

    def _history(self, run_id: str, length: int) -> tuple[Run, list[SpanContext]]:
        """The run after `length` events, with its latest stretch and the decisions taken since that began."""
        run = Run(run_id)
        latest: list[SpanContext] = []
        decisions: list[SpanContext] = []
        for event in map(_typed, self._read(run_id, 0)[:length]):
            apply(run, event)
            if isinstance(event, e.Claimed):
                decisions = []
            if isinstance(event, _DECISIONS):
                decisions.append(_decision_ids(run))
            elif not isinstance(event, e.RunStarted):
                latest = [trace_ids(run)]
        return run, latest + decisions

    def _catch_up(self, run_id: str, length: int | None) -> None:
        """Give an open stretch what others have recorded, up to event `length`."""
        stretch = self._open.get(run_id)
        if stretch is None or (length is not None and stretch.run.length >= length):
            return
        for data in self._read(run_id, stretch.run.length):
            if length is not None and data["number"] > length:
                return
            if data["type"] != "claimed":
                stretch.add(_typed(data))
            if data["type"] == "claimed" or stretch.is_over:
                self._end(run_id)
                return

    def _end_abandoned(self) -> None:
        now = time.time()
        if now < self._next_look:
            return
        self._next_look = now + QUIET_SECONDS
        for run_id in [key for key, one in self._open.items() if now - one.last_at > QUIET_SECONDS]:
            try:
                self._catch_up(run_id, None)
            except NotFound:
                self._end(run_id)

    def _end(self, run_id: str) -> None:
        if stretch := self._open.pop(run_id, None):
            stretch.end()


def _typed(data: dict[str, Any]) -> e.Event:
    event: e.Event = msgspec.convert(data, e.AnyEvent)
    return event


def _decision_ids(run: Run) -> SpanContext:
    return root_ids(run, f"event {run.length}")


def _caller() -> list[SpanContext]:
    return [trace.get_current_span().get_span_context()]


def _end_all(open_here: forks.PerProcess[dict[str, RunTrace]]) -> None:
    stretches = open_here.get()
    while stretches:
        stretches.popitem()[1].end()
