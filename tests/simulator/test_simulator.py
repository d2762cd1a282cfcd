import subprocess
import sys
from pathlib import Path

import pytest

from simulator.guards import GUARDS, Guard, without
from simulator.schedules import play, replay, shrink

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "simulate.py"


@pytest.mark.parametrize(("journal", "seeds"), [("memory", range(300)), ("sqlite", range(300, 330))])
def test_seeded_schedules_keep_every_promise(journal, seeds):
    for seed in seeds:
        played = play(seed, journal)
        if played.violation:
            short = shrink(played, journal)
            pytest.fail(
                f'{short.violation}\npython {BENCHMARK} --journal {journal} --replay "{short.schedule}"'
            )


def happenings(played):
    attempts = played.world.sends.attempts
    stages = {
        write_id: [(attempt.stage, attempt.made_at) for attempt in attempts[write_id]]
        for write_id in attempts
    }
    return played.steps, stages, played.world.scheduler.clock.time


def test_a_seed_and_its_schedule_always_play_out_in_the_same_way():
    for seed in range(15):
        played = play(seed)
        assert happenings(played) == happenings(play(seed)) == happenings(replay(played.schedule))


def first_failure(guard):
    """A change to the runtime or the dice can move the fault to another seed, so others are tried after its own."""
    for seed in (guard.seed, *range(5_000)):
        played = play(seed)
        if played.violation and played.violation.promise == guard.promise:
            return played
    return pytest.fail(f"No schedule broke the promise that {guard.promise}.")


@pytest.mark.parametrize("name", GUARDS)
def test_taking_a_guard_out_is_found(name):
    with without(name):
        failed = first_failure(GUARDS[name])
    assert replay(failed.schedule).violation is None


def test_a_guard_that_is_no_longer_there_is_an_error(monkeypatch):
    function = next(iter(GUARDS.values())).function
    monkeypatch.setitem(GUARDS, "gone", Guard(function, "if nobody_wrote_this:", "if False:", "", 0))
    with pytest.raises(LookupError, match="nobody_wrote_this"), without("gone"):
        pass


def test_a_failure_shrinks_until_every_step_is_needed_and_the_command_line_replays_it():
    name = "doubt"
    with without(name):
        failed = first_failure(GUARDS[name])
        short = shrink(failed)
        assert len(short.steps) < len(failed.steps)
        for position in range(len(short.steps)):
            shorter = replay("; ".join(short.steps[:position] + short.steps[position + 1 :])).violation
            assert shorter is None or shorter.promise != short.violation.promise
    command = [sys.executable, BENCHMARK, "--without", name, "--replay", short.schedule]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, str(short.violation))
