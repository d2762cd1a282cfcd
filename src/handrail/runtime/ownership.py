"""Becoming the one driver of a run, and letting go of it again without leaving work between two processes."""

from functools import partial

from handrail.concurrency.pace import Pace
from handrail.journal import background
from handrail.journal.base import Release, ThreadKey
from handrail.models.base import Model
from handrail.protocol import events as e
from handrail.protocol.errors import InputError
from handrail.protocol.state import MAIN, Run
from handrail.runtime import proposals, rulings
from handrail.runtime.driver import Driver
from handrail.runtime.run_log import Fenced, RunLog
from handrail.runtime.team import Team
from handrail.runtime.threads.floor import Floor, MustGiveWay
from handrail.runtime.threads.holding import holding, leave_to_holder, needing_loop
from handrail.runtime.threads.summary import summarise_if_due


async def own_and_drive(
    log: RunLog, team: Team, pace: Pace, release: Release | None = None, summariser: Model | None = None
) -> bool:
    """Drive the run until it has no work. `False` if another process is driving it.

    `release` is the claim on a run that this process has just started.
    """
    put_off: list[str] = []
    if log.run.thread is None:
        return await _drive_while_active(log, team, pace, release, summariser, put_off)
    with needing_loop(pace, ThreadKey(log.run.app, log.run.thread.message.id), put_off):
        is_done = await _drive_while_active(log, team, pace, release, summariser, put_off)
    for run_id in dict.fromkeys(put_off):
        other = RunLog(log.journal, run_id, log.observer)
        await other.refresh(pace)
        await own_and_drive(other, team, pace)
    return is_done


async def _drive_while_active(
    log: RunLog,
    team: Team,
    pace: Pace,
    release: Release | None,
    summariser: Model | None,
    put_off: list[str],
    driven_for: tuple[str, ...] = (),
) -> bool:
    floor = None
    if log.run.thread:
        drive_other = partial(_drive_other, log, team, pace, put_off, driven_for)
        floor = Floor(log, team, pace, drive_other, driven_for)
    while True:
        is_new = release is not None
        if release is None:
            log.epoch = None
            await proposals.expire(pace, log)
            if not log.run.main.active and not (floor and await floor.is_ours()):
                return True
            if floor and leave_to_holder(pace, floor.key, log.run.id):
                return True
            release = await background.claim(pace, log.journal, log.run.id)
            if release is None:
                return False
        try:
            if log.run.ruled and log.run.main.active and await _leave_for_lack_of_rules(log, team, pace):
                return True
            if is_new or await log.record(pace, partial(_claimed, team)):
                log.own()
            await _drive(log, team, pace, floor, summariser, put_off)
        except Fenced:
            return False
        finally:
            await background.call(pace, log.journal, release)
            release = None
        # Looked at only after letting go: whoever decided meanwhile found the run owned, and left the work to us.
        run = await log.refresh(pace)
        if log.epoch not in (run.epoch, None):
            return not run.main.active


def _claimed(team: Team, run: Run) -> e.Claimed | None:
    may_drive = run.main.active and not rulings.lacks_rules(run, team)
    return e.Claimed(team.ruled) if may_drive else None


async def _leave_for_lack_of_rules(log: RunLog, team: Team, pace: Pace) -> bool:
    """The run keeps its work, so a process that has the rules takes it up as it would after a crash."""
    if not await log.look(pace, lambda run: rulings.lacks_rules(run, team)):
        return False
    await _abandon(log, pace, rulings.MISSING_RULES)
    return True


async def _abandon(log: RunLog, pace: Pace, reason: str) -> None:
    """Put a run that has work, and that this process cannot drive, in the inbox."""
    event = e.Abandoned(reason)
    await log.record(pace, lambda run: event if run.main.active and run.why_driverless != reason else None)


async def _drive(
    log: RunLog, team: Team, pace: Pace, floor: Floor | None, summariser: Model | None, put_off: list[str]
) -> None:
    """A run that had no work to claim is not driven, though it may still have to give up its thread's floor."""
    if floor is None:
        if log.epoch is not None:
            await Driver(log, team, pace, MAIN).drive()
        return
    if not await floor.take():
        return
    with holding(floor.key, put_off):
        if log.epoch is not None:
            await summarise_if_due(pace, log, team, summariser)
            await Driver(log, team, pace, MAIN).drive()
        await floor.leave()


async def _drive_other(
    log: RunLog, team: Team, pace: Pace, put_off: list[str], driven_for: tuple[str, ...], run_id: str
) -> bool:
    other = RunLog(log.journal, run_id, log.observer)
    await other.refresh(pace)
    if other.run.main.active and rulings.lacks_rules(other.run, team):
        reason = f"Run {log.run.id} is recorded, but must wait for run {run_id}. {rulings.MISSING_RULES}"
        await _abandon(log, pace, reason)
        raise InputError(reason)
    try:
        return await _drive_while_active(other, team, pace, None, None, put_off, (*driven_for, log.run.id))
    except MustGiveWay:  # it has left the floor and has work again, but its turn now comes later
        put_off.append(run_id)
        return True
