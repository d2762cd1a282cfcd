"""A seeded simulator that drives the real runtime through crashes, faults, deploys and people who act at once.

`docs/simulator.md` says what it does and checks. Read the files in this order:

    scheduler.py    a clock and threads that move only when a step says so
    virtual.py      what Handrail gets in place of `time`, `threading` and `queue`
    event_loop.py   and in place of asyncio's loop
    app.py          the agents and tools under test, and the releases that a deploy changes
    destination.py  the other end of each write, which keeps the truth
    processes.py    processes that share one journal, and can pause or die at each use of it
    violation.py    the promises
    witness/        whether each decision, send and call was allowed at its moment
    checks.py       what must be true of everything that is shown, after every step
    people.py       the steps that call Handrail
    mishaps.py      the other steps
    world.py        all of the above together
    ending.py       after the last step, every run must be able to end
    dice.py         chooses steps from a seed
    schedules.py    plays, replays and shrinks schedules
    guards.py       takes one guard out of Handrail, to show that the simulator notices
"""
