"""Events that start a team or end a turn."""

from dataclasses import replace
from typing import cast

from handrail.protocol import events as e
from handrail.protocol.budget import Budget, Ledger
from handrail.protocol.context import Outcome
from handrail.protocol.edits import Edit
from handrail.protocol.fold import branches, threads, writes
from handrail.protocol.memory import RESULTS, Memory
from handrail.protocol.proposals import Question
from handrail.protocol.speech import is_answering
from handrail.protocol.state import MAIN, Branch, Phase, Run, Tree, TurnRecord
from handrail.protocol.status import TaskStatus

_STATUS_OF_STEP: dict[type, TaskStatus] = {
    e.HandOff: TaskStatus.HANDED_OFF,
    e.FanOut: TaskStatus.HANDED_OFF,
    e.Propose: TaskStatus.WAITING,
    e.Ask: TaskStatus.WAITING,
}


def run_started(run: Run, event: e.RunStarted) -> None:
    run.app, run.task, run.started_at, run.clock = event.app, event.task, event.at, event.at
    run.by, run.metadata = event.by, event.metadata
    run.ruled.update(event.ruled)
    _plant(run, run.main, MAIN, event, [Ledger(event.budget)])
    threads.begin(run, event)


def nested_run_started(run: Run, event: e.NestedRunStarted) -> None:
    own = [Ledger(event.start.budget if event.own_budget else Budget(None, None, None), run.seconds)]
    _plant(run, Tree(), event.branch, event.start, run.branches[event.parent].ledgers + own)


def _plant(run: Run, tree: Tree, branch_id: str, start: e.RunStarted, ledgers: list[Ledger]) -> None:
    root = Branch(branch_id, tree, start.agent, Memory(start.task), [], ledgers)
    root.task_type, root.aggregates = start.task_type, start.aggregates
    root.memory.apply(start.changes)
    root.memory.begin_task()
    root.memory.metadata.update(run.metadata)
    branches.add(run, root)
    if start.error:
        branches.finish(root, TaskStatus.FAILED, None, start.error)
    else:
        root.chain.append(start.agent)
        branches.begin_turn(root)


def team_entered(run: Run, event: e.TeamEntered) -> None:
    parent = run.branches[event.branch]
    parent.children = []
    parent.move(Phase.CHILDREN)
    child = branches.fork(run, parent, event.agent)
    child.team, child.depth = (*parent.team, parent.agent), 0
    child.aggregates, child.outcome, child.last_error = event.aggregates, parent.outcome, parent.last_error
    child.last_proposal = parent.last_proposal
    if event.budget:
        child.ledgers = [*parent.ledgers, Ledger(event.budget, run.seconds)]
    branches.begin_turn(child)


def turn_ended(run: Run, event: e.TurnEnded) -> None:
    branch, step, output = run.branches[event.branch], event.next, event.output
    branch.retries, branch.failed_agents, branch.last_error, branch.output = 0, (), None, output
    branch.memory.apply(event.changes)
    run.driverless = False
    run.turns_ended += 1
    if run.thread and is_answering(run, branch):
        run.thread.interrupted, run.thread.told_writes = False, len(run.written_order)
    status = _STATUS_OF_STEP.get(type(step)) or cast(e.Finish, step).status
    _end_attempt(branch, TurnRecord(event.agent, status, output))
    if isinstance(step, e.HandOff):
        receive(branch.memory, step, event.agent, output)
        branch.agent, branch.outcome = step.to, None
        branch.chain.append(step.to)
        branch.depth += 1
        branches.begin_turn(branch)
        return
    if isinstance(step, e.FanOut):
        _fan_out(run, branch, step)
        return
    branch.memory.keep_output(event.agent, output)
    if isinstance(step, e.Finish) and step.stops_run:
        branches.stop_tree(branch, step.error)
    elif isinstance(step, e.Finish):
        branches.finish(branch, step.status, output, step.error)
    elif isinstance(step, e.Propose):
        branch.is_quiet = step.quiet
        writes.open_proposal(run, branch, step)
    else:
        _ask(run, branch, step, escalation=step.staff)


def receive(memory: Memory, handoff: e.HandOff, sender: str, output: object) -> None:
    """Make `memory` what the target of a handoff is given."""
    if output is not None:
        memory.keep_output(sender, output, reserved=handoff.updates)
    if handoff.updates:
        memory.apply(Edit("set", (RESULTS, key), value) for key, value in handoff.updates.items())
    if handoff.filtered:
        memory.apply(handoff.filtered)


def _fan_out(run: Run, parent: Branch, step: e.FanOut) -> None:
    parent.then, parent.children = step.then, []
    parent.move(Phase.CHILDREN)
    for request in step.requests:
        child = branches.fork(run, parent, request.to)
        receive(child.memory, request, parent.agent, parent.output)
    parent.memory.keep_output(parent.agent, parent.output)
    for child in parent.children:
        branches.begin_turn(child)


def turn_failed(run: Run, event: e.TurnFailed) -> None:
    branch, step = run.branches[event.branch], event.next
    _end_attempt(branch, TurnRecord(event.agent, TaskStatus.FAILED, event.output, event.error))
    # The outcome stays: whoever goes on still needs the receipts or answer that the failed turn was given.
    branch.last_error = event.error
    if isinstance(step, e.TryAgain):
        branch.retries += 1
        branch.not_before, branch.retry_delay = step.not_before - run.clock_steps, step.not_before - event.at
        branches.begin_turn(branch)
        return
    branch.retries = 0
    if isinstance(step, e.Replace):
        branch.failed_agents += (event.agent,)
        branches.go_on(branch, step.to, branch.outcome)
    elif isinstance(step, e.Ask):
        _ask(run, branch, step, escalation=True)
    elif step.stops_run:
        branches.stop_tree(branch, event.error)
    else:
        branches.finish(branch, TaskStatus.FAILED, event.output, step.error or event.error, step.skipped)


def _end_attempt(branch: Branch, record: TurnRecord) -> None:
    branch.trail.append(record)
    branch.attempts += 1
    branch.settled_calls, branch.notes = {}, set()


def _ask(run: Run, branch: Branch, step: e.Ask, escalation: bool) -> None:
    question = Question(
        f"{run.id}.q{len(run.questions) + 1}", run.id, branch.agent, step.question, escalation
    )
    run.questions[question.id] = question
    run.owners[question.id] = branch
    threads.asked(run, question)
    branch.then, branch.waits_on = step.then, question
    branch.move(Phase.PERSON)


def answered(run: Run, event: e.Answered) -> None:
    question, branch = run.questions[event.question], run.owners[event.question]
    question.answer = event.text
    branch.memory.say(
        [{"role": "assistant", "content": question.question}, {"role": "user", "content": event.text}]
    )
    threads.answered(run, branch, question, event)
    earlier = branch.outcome if question.escalation and branch.outcome else Outcome()
    branches.go_on(branch, branch.then or branch.agent, replace(earlier, answer=event.text))


def aggregated(run: Run, event: e.Aggregated) -> None:
    branch = run.branches[event.branch]
    branch.aggregates = False
    branches.finish(branch, event.status, event.output, event.error)
