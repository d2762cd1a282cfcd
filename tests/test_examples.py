import runpy
from pathlib import Path

import pytest

PRINTS = {
    "quality_review": [
        "triage -> billing -> review -> billing -> review",
        "We have refunded the second charge on order A-17.",
    ],
    "coding_team": [
        "planner -> coder -> senior -> tester",
        "def double(n): return 2 * n",
        "{'planner': 1, 'coder': 2, 'senior': 1, 'tester': 0}",
    ],
    "research": ["email: 26 hours on average", "chat: 2 hours on average", "No data: KeyError: 'phone'"],
}


@pytest.mark.parametrize("name", PRINTS)
def test_the_example_prints_what_it_should(name, capsys):
    runpy.run_path(Path(__file__).parents[1] / "examples" / f"{name}.py", run_name="__main__")
    assert capsys.readouterr().out.splitlines() == PRINTS[name]
