"""A saved result as the baseline for CI."""

from collections import Counter

from handrail.compare.result import Comparison
from handrail.protocol.errors import InputError


def regressions(result: Comparison, baseline: Comparison, tolerance: float = 0.0) -> list[str]:
    """A line for each failed check, and for each flow whose correctness fell by more than `tolerance`, a share."""
    if not 0 <= tolerance <= 1:
        raise InputError(f"The tolerance is a share from 0 to 1, such as 0.05, not {tolerance}.")
    if result.cases_digest != baseline.cases_digest:
        raise InputError("The baseline has other cases or expected answers. Save a new baseline.")
    if (result.source == "fixture") != (baseline.source == "fixture"):
        raise InputError(f"A {result.source} result cannot be held to a {baseline.source} baseline.")
    arms = {(summary.flow, summary.budget): summary for summary in result.overall}
    now, then = _shares(result), _shares(baseline)
    found = [f"The check failed: {check.name}." for check in result.checks if check.failed]
    for old in baseline.overall:
        new = arms.get((old.flow, old.budget))
        if new is None:
            raise InputError(f"The baseline has {old.flow} at the budget {old.budget}, which was not run.")
        if round(old.correctness - new.correctness, 9) > tolerance:
            keys = [(old.flow, old.budget, case.id) for case in result.setup.cases]
            lost = [key[2] for key in keys if now.get(key, 0) < then.get(key, 0)]
            found.append(
                f"{result.setup.arm(old.flow, old.budget)} fell from {old.correctness:.0%} to {new.correctness:.0%} "
                f"correct. Cases lost: {', '.join(lost)}."
            )
    return found


def _shares(comparison: Comparison) -> dict[tuple[str, str, str], float]:
    right = Counter((run.flow, run.budget, run.case) for run in comparison.runs if run.score.correct)
    return {key: count / comparison.setup.repeats for key, count in right.items()}
