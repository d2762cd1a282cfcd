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


def start(world, name, run_id, job, budget="ample"):
    """Starting a run again, with the same id, goes on with it."""
    job = world.jobs.setdefault(run_id, job)
    world.started_at.setdefault(run_id, world.scheduler.clock.time)
    budget = BUDGETS[budget]
    world.call(name, run_id, lambda desk: desk.execute(job, run_id=run_id, budget=budget), budget=budget)


def approve(world, name, proposal_id, how="all"):
    """`how` is `all`, `first` or `last` of the writes, or `by_run`, which names the run instead of the proposal."""
    if proposal := world.shown_proposal(proposal_id):
        writes = {"first": proposal.writes[:1], "last": proposal.writes[-1:]}.get(how, proposal.writes)
        only = [write.id for write in writes] if how in ("first", "last") else None
        named = proposal.run_id if how == "by_run" else proposal.id

        def act(desk):
            desk.approve(named, digest=proposal.digest, only=only, by="ana")

        world.call(name, proposal.run_id, act, records="approved", proposal=proposal, writes=writes)


def reject(world, name, proposal_id):
    if proposal := world.shown_proposal(proposal_id):

        def act(desk):
            desk.reject(proposal.id, "No.", digest=proposal.digest, by="ben")

        world.call(name, proposal.run_id, act, records="rejected", proposal=proposal)


def edit(world, name, proposal_id):
    if proposal := world.shown_proposal(proposal_id):
        write = proposal.writes[0]
        changes = {write.id: {"item": write.arguments["item"] + "!"}}

        def act(desk):
            desk.edit(proposal.id, changes, digest=proposal.digest, by="cy")

        world.call(name, proposal.run_id, act, records="edited", proposal=proposal)


def answer(world, name, question_id):
    run_id = question_id.partition(".")[0]
    world.call(name, run_id, lambda desk: desk.answer(question_id, "This one.", by="ana"), records="answered")


def resolve(world, name, write_id):
    """The person looks at the destination, and says truly what is there at that moment."""
    if write := world.shown_write(write_id):
        receipt = world.destination.receipt(write_id)
        not_found = [] if receipt else list(world.witness.attempts[write_id])

        def act(desk):
            desk.resolve(
                write_id, bool(receipt), receipt=receipt, sent_at=write.last_sent_at or 0.0, by="ana"
            )

        world.call(name, write.run_id, act, records="resolved", not_found=not_found)


def skip(world, name, write_id):
    if write := world.shown_write(write_id):

        def act(desk):
            desk.resume(write.run_id, skip=[write_id], by="ana")

        world.call(name, write.run_id, act, records="resumed", skip=[write_id])


def top_up(world, name, run_id):
    budget = BUDGETS["ample"]
    world.call(name, run_id, lambda desk: desk.resume(run_id, budget=budget, by="ana"), budget=budget)


def resume(world, name, run_id):
    world.call(name, run_id, lambda desk: desk.resume(run_id, by="ana"))


def drive(world, name, run_id):
    """What a sweep does, with no person behind it."""
    world.call(name, run_id, lambda desk: desk.drive(run_id))


def undo(world, name, run_id):
    world.call(name, run_id, lambda desk: desk.undo(run_id, by="ben"))


def cancel(world, name, run_id):
    world.call(name, run_id, lambda desk: desk.cancel(run_id, by="cy"))


STEPS = {
    step.__name__: step
    for step in (start, approve, reject, edit, answer, resolve, skip, top_up, resume, drive, undo, cancel)
}
