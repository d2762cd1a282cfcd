"""The verdict, in plain words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from handrail.compare.result import CONTROL, Comparison, Contrast, Summary
from handrail.compare.statistics import GAIN_WORTH_FINDING, LEVEL
from handrail.compare.trials import Trial
from handrail.text.display import clipped, counted

EQUIVALENT = 0.05
"""Flows are called equivalent when the whole interval of their difference is within this."""


def verdict(comparison: Comparison, trials: Sequence[Trial]) -> str:
    if all(trial.status == "failed" for trial in trials):
        return f"No verdict: every run failed. The first error: {clipped(trials[0].error or 'none', 300)}"
    baseline, *others = comparison.setup.flows
    shown = [_most_telling(comparison, flow, baseline) for flow in others]
    lines = [_headline(comparison, shown)]
    for contrast in shown:
        remarks = *_at_equal_spend(comparison, contrast), *_losses_elsewhere(comparison, contrast)
        lines.append(" ".join([_standing(comparison, contrast), *remarks]))
    any_lead = any(c.difference > 0 for c in comparison.contrasts if c.against == baseline)
    if comparison.setup.is_sweep and others and not any_lead:
        lines.append(f"No flow leads {baseline} at any budget, so there is no gain to test at equal spend.")
    return "\n".join([*lines, *_revisions(comparison), *_cautions(comparison, trials)])


def points(share: float) -> str:
    return f"{round(100 * share):+d}" if round(100 * share) else "0"


def _most_telling(comparison: Comparison, flow: str, baseline: str) -> Contrast:
    """Of a sweep's contrasts: a gain, else an unproven lead, else a loss. Among equals, the last budget's.

    A lead comes before a loss because a flow that needs more calls always loses at a budget that starves it.
    """

    def rank(c: Contrast) -> tuple[bool, bool, bool, float]:
        leads = c.finding == "inconclusive" and c.difference > 0
        return c.finding == "better", leads, c.finding == "worse", c.difference

    return max(reversed(_between(comparison, flow, baseline)), key=rank)


def _between(comparison: Comparison, flow: str, against: str) -> list[Contrast]:
    return [c for c in comparison.contrasts if (c.flow, c.against) == (flow, against)]


def _headline(comparison: Comparison, shown: Sequence[Contrast]) -> str:
    baseline = comparison.setup.baseline
    cases = counted(len(comparison.setup.cases), "case")
    if not shown:
        own = comparison.summary(baseline)
        return f"{baseline} got {own.correct} of {own.runs} right. There is no other flow to set against it."
    # A gain at a budget that starves the baseline is no reason to change, if the baseline does as well with more.
    best = max((arm for arm in comparison.overall if arm.flow == baseline), key=lambda arm: arm.correct)
    gains = [c for c in comparison.contrasts if c.against == baseline and c.finding == "better"]
    if leads := [c for c in gains if _sides(comparison, c)[0].correct > best.correct]:
        return _lead(comparison, leads)
    if gains:
        return _gain_only_when_starved(comparison, best, gains)
    if all(c.finding != "inconclusive" for c in shown):
        return f"Keep {baseline}: across {cases}, no other flow did better."
    unsettled = _listed([c.flow for c in shown if c.finding == "inconclusive"], "or")
    return f"Inconclusive: {cases} cannot tell {unsettled} from {baseline}."


def _lead(comparison: Comparison, gains: Sequence[Contrast]) -> str:
    """Names the flow that got the most right, at the first budget at which it did."""
    top = max(gains, key=lambda gain: _sides(comparison, gain)[0].correct)
    budget = f" at the budget {top.budget}" if comparison.setup.is_sweep else ""
    others = list(dict.fromkeys(gain.flow for gain in gains if gain.flow != top.flow))
    also = f" {_listed(others, 'and')} did better than {top.against} too." if others else ""
    return f"{top.flow} did better than {top.against}{budget}: {_tally(comparison, top)}.{also}"


def _gain_only_when_starved(comparison: Comparison, best: Summary, gains: Sequence[Contrast]) -> str:
    flows = _listed(list(dict.fromkeys(gain.flow for gain in gains)), "and")
    budgets = _listed(list(dict.fromkeys(gain.budget for gain in gains)), "and")
    return (
        f"Keep {best.flow} if you can give it the budget {best.budget}, where it got {best.correct} of {best.runs} "
        f"right. Only at {budgets} did {flows} do better, and with no more right than that."
    )


def _tally(comparison: Comparison, contrast: Contrast) -> str:
    cases, won, lost = len(comparison.setup.cases), len(contrast.won), len(contrast.lost)
    return f"of {counted(cases, 'case')} it won {won:,}, lost {lost:,} and tied {cases - won - lost:,}"


def _standing(comparison: Comparison, contrast: Contrast) -> str:
    own, other = _sides(comparison, contrast)
    gap = points(contrast.difference)
    unit = "point" if gap in ("+1", "-1") else "points"
    return (
        f"{comparison.setup.arm(own.flow, own.budget)} got {own.correct} of {own.runs} right, and {other.flow} "
        f"{other.correct} ({gap} {unit}, {1 - LEVEL:.0%} interval {points(contrast.low)} "
        f"to {points(contrast.high)}), for {_spend(own, other)}. "
        f"{_tally(comparison, contrast).capitalize()}. {_meaning(contrast)}."
    )


def _meaning(contrast: Contrast) -> str:
    if contrast.cases_needed is not None:
        gain = f"a gain of {GAIN_WORTH_FINDING * 100:g} points"
        target = "a difference of this size" if contrast.difference else gain
        return f"Inconclusive: it would take about {_rounded(contrast.cases_needed):,} cases to show {target}"
    if contrast.finding == "equivalent":
        return f"They are within {EQUIVALENT * 100:g} points of each other"
    return "That is a real gain" if contrast.finding == "better" else "That is a real loss"


def _at_equal_spend(comparison: Comparison, gain: Contrast) -> Iterator[str]:
    if gain.difference <= 0 or gain.finding == "equivalent" or CONTROL in (gain.flow, gain.against):
        return
    contrast = next((c for c in _between(comparison, gain.flow, CONTROL) if c.budget == gain.budget), None)
    if contrast is None:
        own, other = _sides(comparison, gain)
        if own.mean_model_calls > other.mean_model_calls:
            yield f"It spent more, and without a {CONTROL} flow as a control, that alone may be why it leads."
        return
    own, control = _sides(comparison, contrast)
    if contrast.finding == "better":
        fate = "survives"
    else:
        fate = "does not survive" if contrast.difference <= 0 else "remains, unproven,"
    yield (
        f"The lead {fate} at the nearest spend: {comparison.setup.arm(CONTROL, control.budget)} got "
        f"{control.correct} right, with {control.mean_model_calls:.2f} model calls and "
        f"{control.mean_tool_calls:.2f} tool calls a run."
    )


def _losses_elsewhere(comparison: Comparison, shown: Contrast) -> Iterator[str]:
    lost = [c.budget for c in _between(comparison, shown.flow, shown.against) if c.finding == "worse"]
    if lost and shown.finding != "worse":
        yield f"At {_listed(lost, 'and')} it did worse than {shown.against}."


def _revisions(comparison: Comparison) -> Iterator[str]:
    effects = Counter(revised.effect for run in comparison.runs for revised in run.score.revisions)
    if effects:
        yield (
            f"Of {counted(effects.total(), 'revision')}, {effects['better']} made the answer better, "
            f"{effects['same']} made no difference and {effects['worse']} made it worse."
        )


def _cautions(comparison: Comparison, trials: Sequence[Trial]) -> Iterator[str]:
    for check in comparison.checks:
        if check.failed:
            yield f'Take care: the check "{check.name}" failed {check.failed} of {counted(check.exercised, "time")}.'
    faults = [settled["failure"] for t in trials for _, settled in t.calls("model") if "failure" in settled]
    if faults:
        first = clipped(faults[0]["message"], 200)
        yield f"Take care: {counted(len(faults), 'model call')} failed. The first error: {first}"
    if comparison.source == "fixture":
        yield "The replies were fixtures, so this says nothing about a real model."


def _sides(comparison: Comparison, contrast: Contrast) -> tuple[Summary, Summary]:
    own = comparison.summary(contrast.flow, contrast.budget)
    return own, comparison.summary(contrast.against, contrast.against_budget)


def _spend(own: Summary, other: Summary) -> str:
    return (
        f"{own.mean_model_calls:.2f} model calls a run against {other.mean_model_calls:.2f}, "
        f"and {own.mean_tool_calls:.2f} tool calls against {other.mean_tool_calls:.2f}"
    )


def _listed(names: Sequence[str], joint: str) -> str:
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _rounded(count: int) -> int:
    """Up, to two figures, which is all that the estimate has."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return math.ceil(count / step) * step
