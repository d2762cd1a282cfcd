"""Which design is worth its cost: any coordinators, on the same cases, at a matched budget.

`runner` has the `bench` make a `Trial` of each flow on each case, a scorer gives each a `Score`, `analysis` sums
them up as a `Comparison`, and `report` writes that out.
"""

from handrail import extras

extras.require(extras.FULL, "numpy")

from handrail.compare.cases import Case, read_cases
from handrail.compare.gate import regressions
from handrail.compare.result import Check, Comparison, Contrast, ScoredRun, Summary
from handrail.compare.runner import compare, rescore
from handrail.compare.scoring import Revised, Score
from handrail.compare.trials import Spend, Trial

__all__ = [
    "Case",
    "Check",
    "Comparison",
    "Contrast",
    "Revised",
    "Score",
    "ScoredRun",
    "Spend",
    "Summary",
    "Trial",
    "compare",
    "read_cases",
    "regressions",
    "rescore",
]
