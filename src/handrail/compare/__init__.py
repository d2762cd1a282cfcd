"""Which design is worth its cost: any coordinators, on the same cases, at a matched budget."""

from handrail.compare.cases import Case, read_cases
from handrail.compare.gate import regressions
from handrail.compare.result import Comparison
from handrail.compare.runner import compare, rescore
from handrail.compare.scoring import Score
from handrail.compare.trials import Trial

__all__ = ["Case", "Comparison", "Score", "Trial", "compare", "read_cases", "regressions", "rescore"]
