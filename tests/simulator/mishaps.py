"""The steps that no person takes: threads move, time passes, and things go wrong."""

from dataclasses import replace

from simulator.destination import FAILING_READS, FATES
from simulator.processes import OUTAGES

LEASE = 6.0
STEPS = {}


def step(function):
    STEPS[function.__name__] = function
    return function


@step
def go(world, name, until=None):
    """Move a call, or one of its threads: as far as it can go, to a named boundary, or by so many."""
    world.scheduler.move(name, int(until) if until and until.isdigit() else until)


@step
def wait(world, seconds):
    """Time passes. A thread that could move and is not told to is frozen meanwhile."""
    clock = world.scheduler.clock
    clock.time += float(seconds)
    world.let_leases_lapse(clock.time)
    for run in world.shown.values():
        if any(p.state == "pending" and p.expires_at <= clock.wall() for p in run.proposals):
            world.changed.add(run.run_id)


@step
def step_clock(world, seconds):
    clock = world.scheduler.clock
    clock.step(float(seconds))
    world.changed.update(world.shown)
    for thread in world.scheduler.threads:
        thread.call.earliest = min(thread.call.earliest, clock.wall())


@step
def crash(world, name):
    """The process dies. Its next call starts it again, with the newest release."""
    if process := world.processes.pop(name, None):
        threads = process.threads()
        for thread in threads:
            _cut_short(world, thread.call)
        world.scheduler.kill(threads)
        now = world.scheduler.clock.time
        world.lapsing.append((now + world.lease, process))
        world.let_leases_lapse(now)


@step
def interrupt(world, name):
    """A call is cancelled or gets Ctrl-C, and the threads that it has started live on."""
    for thread in world.scheduler.family(name):
        if thread.name == thread.call.name and thread.has_begun():
            if not thread.task:
                _cut_short(world, thread.call)
            world.scheduler.interrupt(thread)


def _cut_short(world, call):
    call.cut_short = True
    world.interrupted.add(call.subject)


@step
def leases(world):
    """Claims are leases, as on PostgreSQL: they outlast a dead holder, and a live one can lose them."""
    if not world.processes:
        world.lease = LEASE


@step
def lose_lease(world, name):
    if world.lease and name in world.processes:
        wait(world, world.lease)
        world.processes[name].lose_claims()
        for thread in world.processes[name].threads():
            thread.call.lost_lease = True
            world.interrupted.add(thread.call.subject)


@step
def deploy(world, **options):
    """Such as `deploy protection=key timeout=2`. A process keeps its release until it is started again."""
    changes = {name: int(value) if value.isdigit() else value for name, value in options.items()}
    world.release = replace(world.release, **changes)


@step
def fault(world, kind, process="A"):
    """The next request, lookup or check, or the next append of a process, goes wrong in this way."""
    if kind in FATES:
        world.destination.fates.append(kind)
    elif kind in FAILING_READS:
        world.destination.failing_reads.append(kind)
    elif kind not in OUTAGES:
        raise ValueError(
            f"{kind!r} is no fault. The faults are: {', '.join(FATES + FAILING_READS + OUTAGES)}."
        )
    elif process in world.processes:
        world.processes[process].outage = kind


@step
def land(world):
    """The oldest request that is still on its way reaches the destination."""
    if world.destination.in_flight:
        world.destination.land(world.destination.in_flight[0])


@step
def heal(world):
    """No fault that was waiting to happen does."""
    world.destination.fates.clear()
    world.destination.failing_reads.clear()
    for process in world.processes.values():
        process.outage = None
