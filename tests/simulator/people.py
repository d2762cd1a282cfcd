"""The steps that call Handrail. Each names its call first: `A2` is a call in process A.

A person chooses from what is shown at the moment of the step, but the call moves only when a later step says
`go`. By then, the screen that they acted on may be stale. A step about something that is not shown does nothing.
"""

from handrail import Budget
from simulator import app

BUDGETS = {
    "ample": Budget(),
    "calls": Budget(model_calls=1, tool_calls=1),
    "turns": Budget(turns=1),
    "time": Budget(seconds=1000),
}
FROM_A_PAGE = "BE"
"""In these processes people act as in the inbox: each decision names the version of the run that they saw."""
STEPS = {}


def step(function):
    STEPS[function.__name__] = function
    return function


@step
def start(world, name, run_id, job="one", budget="ample"):
    """Starting a run again, with the same id, goes on with it."""
    task = world.tasks.setdefault(run_id, f"{job} {run_id}")
    options = {
        "budget": BUDGETS[budget],
        "by": app.STARTER,
        "metadata": {"customer": world.customer_of(run_id)},
    }
    world.call(
        name, run_id, lambda desk: desk.execute(task, run_id=run_id, **options), budget=BUDGETS[budget]
    )


@step
def say(world, name, message, job="one", by=app.STARTER):
    """Send a message, such as `m1`, to the thread. Later steps can use that as the id of its run."""
    conversation = world.conversation
    if by != app.STARTER and not conversation.recorded:  # the thread would become theirs
        return
    text = world.tasks.setdefault(message, f"{job} {message}")
    conversation.comes_after.setdefault(message, list(conversation.delivered))
    options = {"by": by, "metadata": {"customer": world.customer_of(app.THREAD)}, "budget": app.THREAD_BUDGET}

    def act(desk):
        if desk.thread(app.THREAD, **options).send(text, message_id=message).status != "in_progress":
            conversation.delivered.append(message)

    world.call(name, app.THREAD, act, message=message, by=by)


@step
def drive(world, name, run_id):
    """What a sweep does, with no person behind it."""
    world.call(name, run_id, lambda desk: desk.drive(run_id))


@step
def approve(world, name, proposal_id, how="all", by="ana"):
    """`how` is `all`, `first` or `last` of the writes, or `by_run`, which names the run instead of the proposal."""
    if proposal := world.shown_proposal(proposal_id):
        writes = {"first": proposal.writes[:1], "last": proposal.writes[-1:]}.get(how, proposal.writes)
        only = [write.id for write in writes] if how in ("first", "last") else None
        named = proposal.run_id if how == "by_run" else proposal.id
        person = _Person(world, name, by, records="approved", proposal=proposal, writes=writes)
        person.calls("approve", named, digest=proposal.digest, only=only)


@step
def reject(world, name, proposal_id, by="ana"):
    if proposal := world.shown_proposal(proposal_id):
        person = _Person(world, name, by, records="rejected", proposal=proposal)
        person.calls("reject", proposal.id, "No.", digest=proposal.digest)


@step
def edit(world, name, proposal_id, argument="item"):
    if proposal := world.shown_proposal(proposal_id):
        write = proposal.writes[0]
        changes = {write.id: {argument: write.arguments[argument] + "!"}}
        person = _Person(world, name, app.EDITOR, records="edited", proposal=proposal)
        person.calls("edit", proposal.id, changes, digest=proposal.digest)


@step
def answer(world, name, question_id):
    _Person(world, name, records="answered").calls("answer", question_id, "This one.")


@step
def resolve(world, name, write_id, by="ana"):
    """The person looks at the destination, and says truly what is there at that moment."""
    if write := world.shown_write(write_id):
        receipt = world.destination.receipt(write_id)
        not_found = [] if receipt else list(world.sends.attempts[write_id])
        person = _Person(world, name, by, records="resolved", not_found=not_found)
        person.calls("resolve", write_id, bool(receipt), receipt=receipt, sent_at=write.last_sent_at or 0.0)


@step
def skip(world, name, write_id):
    if write := world.shown_write(write_id):
        _Person(world, name, records="resumed", skip=[write_id]).calls(
            "resume", write.run_id, skip=[write_id]
        )


@step
def top_up(world, name, run_id):
    _Person(world, name, budget=BUDGETS["ample"]).calls("resume", run_id, budget=BUDGETS["ample"])


@step
def resume(world, name, run_id):
    _Person(world, name).calls("resume", run_id)


@step
def undo(world, name, run_id):
    _Person(world, name).calls("undo", run_id)


@step
def cancel(world, name, run_id):
    _Person(world, name).calls("cancel", run_id)


class _Person:
    """Someone about to take a decision. `meant` tells the witnesses what they saw and chose."""

    def __init__(self, world, name, by="ana", **meant):
        self._world, self._name, self._by, self._meant = world, name, by, meant

    def calls(self, method, subject, *arguments, **options):
        world, run_id = self._world, subject.partition(".")[0]
        options |= {"by": self._by, "groups": app.GROUPS[self._by]}
        if self._name[0] in FROM_A_PAGE and run_id in world.shown:
            options["seen"] = world.shown[run_id].version
            self._meant["acts_seen"] = world.decisions.acts[run_id]

        def act(desk):
            getattr(desk, method)(subject, *arguments, **options)

        world.call(self._name, run_id, act, by=self._by, **self._meant)
