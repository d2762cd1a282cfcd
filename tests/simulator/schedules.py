"""Playing a schedule, from a seed or from its steps, and shrinking one that fails."""

import logging
import tempfile
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from simulator.dice import Dice
from simulator.ending import ending
from simulator.violation import Violation
from simulator.virtual import virtual
from simulator.world import World

JOURNALS = ("memory", "sqlite")


@dataclass
class Played:
    steps: list[str]
    """Those that were taken, without the ending that follows every schedule."""
    violation: Violation | None
    world: World

    @property
    def schedule(self):
        return "; ".join(self.steps)


def play(seed, journal="memory"):
    return _play(lambda world: Dice(world, seed).steps(), journal)


def replay(schedule, journal="memory", watch=None):
    """Take the steps of `schedule`, which has a `;` between them. `watch(world, step)` is called after each."""
    steps = [step.strip() for step in schedule.split(";") if step.strip()]
    return _play(lambda world: steps, journal, watch)


def _play(steps_for, journal, watch=None):
    world, taken = World(), []

    def take(step):
        try:
            world.take(step)
        finally:
            if watch:
                watch(world, step)

    with ExitStack() as stack:
        # The runtime warns of faults that the steps cause on purpose.
        logging.disable(logging.WARNING)
        stack.callback(logging.disable, logging.NOTSET)
        stack.enter_context(warnings.catch_warnings(action="ignore", category=UserWarning))
        stack.enter_context(virtual(world.scheduler.clock))
        path = None
        if journal == "sqlite":
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "runs.db")
        world.open(path)
        stack.callback(world.close)
        try:
            for step in steps_for(world):
                taken.append(world.with_names(step))
                take(step)
            for step in ending(world):
                take(step)
        except Violation as violation:
            return Played(taken, violation, world)
    return Played(taken, None, world)


def shrink(failed, journal="memory"):
    """A schedule that breaks the same promise, and from which no step or word can be taken."""
    while True:
        for steps in _simpler(failed.steps):
            played = replay("; ".join(steps), journal)
            if played.violation and played.violation.promise == failed.violation.promise:
                failed = played
                break
        else:
            return failed


def _simpler(steps):
    for size in (8, 4, 2, 1):
        for start in reversed(range(len(steps) - size + 1)):
            yield steps[:start] + steps[start + size :]
    for position, step in enumerate(steps):
        for plainer in _plainer(step.split()):
            yield [*steps[:position], " ".join(plainer), *steps[position + 1 :]]


def _plainer(words):
    """An option can be left out, and so can the place where `go` stops."""
    for position, word in enumerate(words):
        if "=" in word or (words[0], position) == ("go", 2):
            yield words[:position] + words[position + 1 :]
