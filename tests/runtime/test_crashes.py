import json
import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "crashes.py"


def test_a_kill_at_each_boundary_repeats_and_loses_nothing_where_a_naive_sender_repeats():
    command = [sys.executable, BENCHMARK, "--trials", "18", "--naive-trials", "18", "--json"]
    results = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    clean = {"trials": 6, "random": 0, "duplicates": 0, "lost": 0, "unapproved": 0}
    assert results["handrail"] == {
        "keys": clean | {"by_hand": 0},
        "lookup": clean | {"by_hand": 0},
        "neither": clean | {"by_hand": 4},  # the four boundaries between the intent and its record
    }
    assert [row["duplicates"] for row in results["naive"].values()] == [2, 2, 2]
