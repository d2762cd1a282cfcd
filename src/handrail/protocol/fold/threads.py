"""Events of a run that is a message of a thread."""

from handrail.protocol import events as e
from handrail.protocol import history, speech
from handrail.protocol.data import encode
from handrail.protocol.fold import branches, writes
from handrail.protocol.history import Item
from handrail.protocol.memory import SharedHistory
from handrail.protocol.proposals import Decision, Question, supplied_arguments
from handrail.protocol.state import Branch, Phase, Run
from handrail.protocol.status import TaskStatus
from handrail.protocol.threads import Farewell, ThreadPart, numbers_in


def begin(run: Run, start: e.RunStarted) -> None:
    if start.thread:
        run.thread = ThreadPart(start.thread, start.budget)
        _hear(run.thread, start.task, start.thread.message_id)


def joined(run: Run, event: e.Joined) -> None:
    """The history of whoever answers becomes the thread's, and then whatever the run has not yet shared."""
    part, root = run.thread, run.main.root
    assert part
    part.joined, part.farewell = event, None
    run.clock = event.at - run.clock_steps  # waiting for the floor is not working time
    part.interrupted = part.interrupted or event.interrupted
    old = root.memory.history
    root.memory.history = SharedHistory()
    root.memory.say([run.past[number] for number in numbers_in(event.shown) if number in run.past])
    root.memory.earlier_items = 0 if part.visits else root.memory.history.length
    root.memory.say(old.between(part.shared_items, old.length)[0])
    for nested in _answering_line(run)[1:]:
        nested.memory.history = root.memory.history.fork()
        nested.memory.earlier_items = root.memory.earlier_items
    if event.agent and root.phase is not Phase.DONE:
        root.agent = root.chain[0] = event.agent
    _apply_allowance(run, part)


def _answering_line(run: Run) -> list[Branch]:
    """The main branch, and each nested team that has its task or ended it. The last one speaks to the customer."""
    line = [run.main.root]
    while (branch := line[-1]).children and branch.children[0].team == (*branch.team, branch.agent):
        line.append(branch.children[0])
    return line


def _apply_allowance(run: Run, part: ThreadPart) -> None:
    ledger = run.main.root.ledgers[0]
    ledger.budget = part.allowed()
    # A turn is charged as it becomes due, which was before the thread's budget was known.
    for branch in list(run.main.active.values()):
        if (
            branch.phase is Phase.TURN
            and ledger.budget.turns is not None
            and ledger.turns > ledger.budget.turns
        ):
            for charged in branch.ledgers:
                charged.turns -= 1
            branches.begin_turn(branch)


def summarised(run: Run, event: e.Summarised) -> None:
    assert run.thread
    memory = run.main.root.memory
    kept, _ = memory.history.between(event.items, memory.history.length)
    memory.history = SharedHistory()
    run.thread.summary = {
        "role": "user",
        "content": f"A summary of the conversation before this: {event.text}",
    }
    memory.say([run.thread.summary, *kept])
    memory.earlier_items = memory.history.length


def asked(run: Run, question: Question) -> None:
    if run.thread and not question.escalation:
        run.thread.said.append({"role": "assistant", "content": question.question})


def answered(run: Run, branch: Branch, question: Question, event: e.Answered) -> None:
    if run.thread is None or question.escalation:
        return
    _hear(run.thread, event.text, event.message_id)
    exchange = [{"role": "assistant", "content": question.question}, {"role": "user", "content": event.text}]
    for other in _answering_line(run):  # a delegate's history does not go to the thread
        if other is not branch:
            other.memory.say(exchange)


def _hear(part: ThreadPart, text: str, message_id: str | None) -> None:
    part.said.append({"role": "user", "content": text})
    if message_id is not None:
        part.messages[message_id] = text


def left(run: Run, event: e.Left) -> None:
    part, root = run.thread, run.main.root
    assert part
    has_spoken = run.turns_ended > part.shared_turns
    answer = speech.answer_of(run) if has_spoken else None
    reply = None if answer is None else {"role": "assistant", "content": speech.as_words(answer)}
    speaker = _answering_line(run)[-1]
    if speaker is not root:  # what a nested team has added or hidden counts as the run's
        root.memory.history = speaker.memory.history.fork()
    earlier = set(map(id, (*run.past.values(), part.summary)))
    if _was_turned_away(root):
        # What a guard has refused must not reach the model with the next message.
        shared = [item for item in speaker.memory.items if id(item) in earlier]
    else:
        shared = _history_to_share(speaker, part, reply, earlier)
    if run.status is not TaskStatus.COMPLETED:
        shared += _writes_never_told(run, part)
    part.told_writes = len(run.written_order)
    is_heard = has_spoken and run.status not in (TaskStatus.FAILED, TaskStatus.CANCELLED)
    part.farewell = Farewell(
        shared, [*part.said, reply] if reply else part.said, root.agent if is_heard else None
    )
    ledger = root.ledgers[0]
    counts = {
        name: getattr(ledger, name) for name in ("model_calls", "tool_calls", "turns", "tokens", "cost")
    }
    part.spent = counts | {"seconds": run.seconds}
    part.said, part.shared_items, part.shared_turns = [], root.memory.history.length, run.turns_ended
    part.visits += 1
    # The next visit may find the thread's budget raised.
    ledger.budget = part.own_budget


def _writes_never_told(run: Run, part: ThreadPart) -> list[Item]:
    """A turn that fails adds nothing to the history. The next agent must still know what was written before it."""
    writes = (run.writes[write_id] for write_id in run.written_order[part.told_writes :])
    lines = [
        f"Result of {write.tool} with {encode(supplied_arguments(write)).decode()}: Done." for write in writes
    ]
    return [{"role": "user", "content": "\n".join(lines)}] if lines else []


def _was_turned_away(root: Branch) -> bool:
    rejected = root.result is not None and root.result.status is TaskStatus.REJECTED
    return root.tree.was_stopped or (rejected and root.last_proposal is None)


def _history_to_share(speaker: Branch, part: ThreadPart, reply: Item | None, earlier: set[int]) -> list[Item]:
    """A model-driven agent puts the message and its answer in the history. For other agents, that is done here.

    `earlier` has the `id` of each item that came from the thread.
    """
    memory = speaker.memory
    items = memory.items
    if not part.visits and not any(history.says(item, memory.task) for item in items[memory.earlier_items :]):
        items.insert(memory.earlier_items, {"role": "user", "content": memory.task})
    added = (item for item in reversed(items) if id(item) not in earlier)
    last = next((item for item in added if item["role"] != "tool"), None)
    by_model = last is not None and last["role"] == "assistant" and last.get("name") == speaker.agent
    if reply and not by_model and last != reply:
        items.append(reply)
    return items


def withdrawn(run: Run, event: e.Withdrawn) -> None:
    proposal, branch = run.proposals[event.proposal], run.owners[event.proposal]
    proposal.state = "cancelled"
    proposal.decision = Decision(event.by, event.via, event.at, proposal.digest, "withdrawn")
    writes.decline_all(run, proposal)
    if len(run.main.waiting) > 1 or run.main.active:
        branches.finish(branch, TaskStatus.CANCELLED, None)
        return
    # The conversation has moved on, so no agent of this run has anything more to say.
    for other in run.branches.values():
        branches.cancel(other)
