"""The support desk under comparison: twelve model-labelled cases, and a scorer that trusts only the gold."""

from handrail.apps.support.lab.bench import DEFAULT_BUDGET, DEFAULT_FLOWS, desk_inputs, empty_caches
from handrail.apps.support.lab.gold import LAB_CASES, read_cases
from handrail.apps.support.lab.scorer import against_gold

__all__ = [
    "DEFAULT_BUDGET",
    "DEFAULT_FLOWS",
    "LAB_CASES",
    "against_gold",
    "desk_inputs",
    "empty_caches",
    "read_cases",
]
