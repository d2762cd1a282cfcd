"""The steps that call Handrail. Each names its call first: `A2` is a call in process A.

A person chooses from what is shown at the moment of the step, but the call moves only when a later step says
`go`. By then, the screen that they acted on may be stale. A step about something that is not shown does nothing.
"""

from handrail import Budget

BUDGETS = {
    "ample": Budget(),
    "calls": Budget(model_calls=1, tool_calls=1),
    "turns": Budget(turns=1),
    "time": Budget(seconds=1000),
}
FROM_A_PAGE = "BE"
"""In these processes people act as in the inbox: each decision names the version of the run that they saw."""


def _decide(world, name, run_id, method, *arguments, meant=None, records=None, **options):
    """Make ready a call of a coordinator's `method`, by someone who `meant` something by it."""
    meant, options = meant or {}, {"by": "ana"} | options
    if name[0] in FROM_A_PAGE and run_id in world.shown:
        options["seen"], meant["acts_seen"] = world.shown[run_id].version, world.witness.acts[run_id]
    world.call(name, run_id, lambda desk: getattr(desk, method)(*arguments, **options), records, **meant)


def start(world, name, run_id, job, budget="ample"):
    """Starting a run again, with the same id, goes on with it."""
    job = world.jobs.setdefault(run_id, job)
    world.started_at.setdefault(run_id, world.scheduler.clock.time)
    options = {"budget": BUDGETS[budget], "by": "dee", "metadata": {"customer": world.customer_of(run_id)}}
    world.call(name, run_id, lambda desk: desk.execute(job, run_id=run_id, **options), budget=BUDGETS[budget])


def approve(world, name, proposal_id, how="all"):
    """`how` is `all`, `first` or `last` of the writes, or `by_run`, which names the run instead of the proposal."""
    if proposal := world.shown_proposal(proposal_id):
        writes = {"first": proposal.writes[:1], "last": proposal.writes[-1:]}.get(how, proposal.writes)
        only = [write.id for write in writes] if how in ("first", "last") else None
        named = proposal.run_id if how == "by_run" else proposal.id
        _decide_proposal(world, name, proposal, writes, "approve", named, only=only, records="approved")


def reject(world, name, proposal_id):
    if proposal := world.shown_proposal(proposal_id):
        _decide_proposal(world, name, proposal, [], "reject", proposal.id, "No.", records="rejected")


def edit(world, name, proposal_id, argument="item"):
    if proposal := world.shown_proposal(proposal_id):
        write = proposal.writes[0]
        changes = {write.id: {argument: write.arguments[argument] + "!"}}
        _decide_proposal(world, name, proposal, [], "edit", proposal.id, changes, records="edited")


def _decide_proposal(world, name, proposal, writes, *call, **options):
    meant = {"proposal": proposal, "writes": writes}
    _decide(world, name, proposal.run_id, *call, digest=proposal.digest, meant=meant, **options)


def answer(world, name, question_id):
    _decide(
        world, name, question_id.partition(".")[0], "answer", question_id, "This one.", records="answered"
    )


def resolve(world, name, write_id):
    """The person looks at the destination, and says truly what is there at that moment."""
    if write := world.shown_write(write_id):
        receipt = world.destination.receipt(write_id)
        meant = {"not_found": [] if receipt else list(world.witness.attempts[write_id])}
        found = {"happened": bool(receipt), "receipt": receipt, "sent_at": write.last_sent_at or 0.0}
        _decide(world, name, write.run_id, "resolve", write_id, meant=meant, records="resolved", **found)


def skip(world, name, write_id):
    if write := world.shown_write(write_id):
        meant = {"skip": [write_id]}
        _decide(
            world, name, write.run_id, "resume", write.run_id, skip=[write_id], meant=meant, records="resumed"
        )


def top_up(world, name, run_id):
    _decide(
        world, name, run_id, "resume", run_id, budget=BUDGETS["ample"], meant={"budget": BUDGETS["ample"]}
    )


def resume(world, name, run_id):
    _decide(world, name, run_id, "resume", run_id)


def undo(world, name, run_id):
    _decide(world, name, run_id, "undo", run_id)


def cancel(world, name, run_id):
    _decide(world, name, run_id, "cancel", run_id)


def drive(world, name, run_id):
    """What a sweep does, with no person behind it."""
    world.call(name, run_id, lambda desk: desk.drive(run_id))


STEPS = {
    step.__name__: step
    for step in (start, approve, reject, edit, answer, resolve, skip, top_up, resume, drive, undo, cancel)
}
