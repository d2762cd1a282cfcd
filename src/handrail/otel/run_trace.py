"""One trace: a run from when a process takes it up until it ends or waits."""

from collections.abc import Iterable

from opentelemetry.trace import SpanContext, SpanKind

from handrail.otel import conventions
from handrail.otel.spans import Attributes, Error, Spans, child_ids, root_ids
from handrail.protocol import events as e
from handrail.protocol.fold import apply
from handrail.protocol.results import TaskStatus
from handrail.protocol.state import Run

_CUT_OFF = "interrupted", None


def trace_ids(run: Run) -> SpanContext:
    return root_ids(run, f"epoch {run.epoch}")


class RunTrace:
    """Only the root span is held open. The others are made when they end, with the journal's times."""

    def __init__(self, spans: Spans, run: Run, at: float, links: Iterable[SpanContext]) -> None:
        self.run, self.last_at = run, at
        self._spans = spans
        attributes = conventions.of_run(run, "invoke_workflow")
        attributes |= {"gen_ai.agent.name": run.app, "gen_ai.workflow.name": run.app}
        attributes |= conventions.messages("input", run.task) if spans.content else {}
        self._root = spans.start(f"invoke_workflow {run.app}", trace_ids(run), at, attributes, links=links)
        self._ids = self._root.get_span_context()
        self._turns: dict[str, tuple[SpanContext, str, float]] = {}  # by branch: ids, agent, first seen
        self._outer_turns: dict[str, SpanContext] = {}  # by the root branch of an `execute` inside a turn
        self._calls: dict[int, tuple[e.CallReserved, SpanContext]] = {}
        self._writes: dict[str, float] = {}  # when each that is in flight began

    @property
    def is_over(self) -> bool:
        return not (self.run.main.active or self._writes)

    def add(self, event: e.Event) -> None:
        apply(self.run, event)
        self.last_at = max(self.last_at, event.at)
        match event:
            case e.CallReserved():
                self._calls[event.call] = event, self._turn_ids(event.branch, event.agent, event.at)
            case e.CallSettled() if event.call in self._calls:
                self._end_call(event.call, event)
            case e.NestedRunStarted():
                agent = self.run.branches[event.parent].agent
                self._outer_turns[event.branch] = self._turn_ids(event.parent, agent, event.at)
            case e.TurnEnded() | e.TurnFailed():
                self._turn_ids(event.branch, event.agent, event.at)
                found = conventions.of_turn(event, self._spans.content)
                self._end_turn(event.branch, event.at - event.seconds, found, _error_of(event))
            case e.WriteStarted():
                self._writes[event.write] = event.at
            case e.WriteEnded():
                self._end_write(event.write)

    def end(self) -> None:
        for number in list(self._calls):
            self._end_call(number, None)
        for write_id in list(self._writes):
            self._end_write(write_id)
        for branch, (_, _, first_seen) in list(self._turns.items()):
            self._end_turn(branch, first_seen, {}, _CUT_OFF)
        status, result = self.run.status, self.run.main.root.result
        found: Attributes = {"handrail.run.status": status.value}
        if self._spans.content and result:
            found |= conventions.messages("output", result.output)
        error = ("failed", result.error if result else None) if status is TaskStatus.FAILED else None
        self._spans.end(self._root, self.last_at, found, error)

    def _turn_ids(self, branch: str, agent: str, at: float) -> SpanContext:
        if branch not in self._turns:
            self._turns[branch] = child_ids(self._ids, f"turn {self.run.length}"), agent, at
        return self._turns[branch][0]

    def _end_turn(self, branch: str, began: float, found: Attributes, error: Error | None) -> None:
        ids, agent, first_seen = self._turns.pop(branch)
        parent = self._outer_turns.get(self.run.branches[branch].tree.root.id, self._ids)
        found |= conventions.of_run(self.run, "invoke_agent")
        found |= {"gen_ai.agent.name": agent, "handrail.branch": branch}
        span = self._spans.start(f"invoke_agent {agent}", ids, min(began, first_seen), found, parent=parent)
        self._spans.end(span, self.last_at, {}, error)

    def _end_call(self, number: int, settled: e.CallSettled | None) -> None:
        call, turn = self._calls.pop(number)
        if call.kind == "model":
            operation, name, kind = "chat", conventions.model_of(call), SpanKind.CLIENT
        else:
            operation, name, kind = "execute_tool", call.name, SpanKind.INTERNAL
        found = conventions.of_run(self.run, operation)
        found |= conventions.of_call(call, settled, self._spans.content)
        ids = child_ids(self._ids, f"call {number}")
        span = self._spans.start(f"{operation} {name}", ids, call.at, found, parent=turn, kind=kind)
        failure = settled.failure if settled else None
        error = (failure.name, failure.message) if failure else None
        self._spans.end(span, self.last_at, {}, error if settled else _CUT_OFF)

    def _end_write(self, write_id: str) -> None:
        write, began = self.run.writes[write_id], self._writes.pop(write_id, self.last_at)
        found = conventions.of_run(self.run, "execute_tool")
        found |= conventions.of_write(write, self._spans.content)
        ids = child_ids(self._ids, f"write {write_id} {self.run.length}")
        span = self._spans.start(f"execute_tool {write.tool}", ids, began, found, parent=self._ids)
        error = None if write.state == "written" else (write.state, write.error)
        self._spans.end(span, self.last_at, {}, error)


def _error_of(event: e.TurnEnded | e.TurnFailed) -> Error | None:
    if isinstance(event, e.TurnFailed):
        return "failed", event.error
    step = event.next
    return ("failed", step.error) if isinstance(step, e.Finish) and step.status is TaskStatus.FAILED else None
