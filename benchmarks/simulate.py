"""Play seeded schedules against the real runtime, and shrink each that breaks a promise.

python benchmarks/simulate.py [--memory 100000] [--sqlite 2000] [--first-seed 0] [--without GUARD]
python benchmarks/simulate.py --replay "start A1 r1 job=two; go A1; approve B2 r1.p1; go B2 reply; crash B"
"""

import argparse
import gc
import sys
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from simulator.guards import GUARDS, without
from simulator.schedules import JOURNALS, play, replay, shrink

MOST_SHRUNK = 3
"""How many failures to shrink and show for each promise."""


def search(journal, seeds):
    """Whether every schedule passed."""
    began, broken, reached = time.process_time(), Counter(), Counter()
    for seed in seeds:
        played = play(seed, journal)
        reached.update(what_happened(played))
        if played.violation:
            broken[played.violation.promise] += 1
            if broken[played.violation.promise] <= MOST_SHRUNK:
                short = shrink(played, journal)
                print(f"Seed {seed}: {short.violation}", flush=True)
                print(f'  --journal {journal} --replay "{short.schedule}"', flush=True)
    seconds = time.process_time() - began
    print(f"{journal}: {len(seeds):,} schedules, {broken.total():,} failed, {seconds:.0f} s of CPU")
    for name, count in (*reached.items(), *broken.items()):
        print(f"  {count:>10,} {name}")
    return not broken


def what_happened(played):
    """Counts that show whether the schedules reach the hard cases."""
    world = played.world
    sent = [[a for a in attempts if a.stage != "intended"] for attempts in world.sends.attempts.values()]
    return {
        "steps": len(played.steps),
        "messages in threads": len(world.conversation.recorded),
        "runs under rules": len(world.decisions.ruled),
        "writes sent": sum(len(attempts) > 0 for attempts in sent),
        "writes sent more than once": sum(len(attempts) > 1 for attempts in sent),
        "duplicates within the documented limits": sum(
            len(e) > 1 for e in world.destination.effects.values()
        ),
    }


def show_replay(schedule, journal):
    """Print each step, those of the ending too, with the events that it led to. Return whether it passed."""
    printed = Counter()

    def watch(world, step):
        print(world.with_names(step))
        for run_id in world.spending.budgets:
            for event in world.reader.events(run_id, after=printed[run_id]):
                printed[run_id] += 1
                details = (
                    world.with_names(event[key]) for key in ("write", "state", "error") if event.get(key)
                )
                print(f"    {world.with_names(run_id)} {event['number']:>2} {event['type']}", *details)

    violation = replay(schedule, journal, watch).violation
    print(violation or "Every promise held.")
    return violation is None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--memory", type=int, default=100_000, help="schedules on the memory journal")
    parser.add_argument("--sqlite", type=int, default=2_000, help="schedules on SQLite, with the next seeds")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--without", choices=GUARDS, metavar="GUARD", help=f"one of: {', '.join(GUARDS)}")
    parser.add_argument("--replay", metavar="SCHEDULE", help="take these steps, and show what each leads to")
    parser.add_argument("--journal", choices=JOURNALS, default="memory", help="for --replay")
    options = parser.parse_args()
    # Schedules leave much garbage, so collect it seldom, and without walking everything that was imported.
    gc.freeze()
    gc.set_threshold(20_000)
    with without(options.without) if options.without else nullcontext():
        if options.replay:
            return show_replay(options.replay, options.journal)
        seeds = range(options.first_seed, options.first_seed + options.memory + options.sqlite)
        shares = {"memory": seeds[: options.memory], "sqlite": seeds[options.memory :]}
        passed = [search(journal, share) for journal, share in shares.items() if share]
        return all(passed)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
