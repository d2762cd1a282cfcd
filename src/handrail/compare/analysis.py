"""From scored trials to summaries, contrasts and checks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean

import numpy as np

from handrail.compare import statistics
from handrail.compare.conditions import Setup
from handrail.compare.fairness import answering_models, audit
from handrail.compare.result import CONTROL, Check, Comparison, Contrast, Label, ScoredRun, Summary
from handrail.compare.scoring import Score
from handrail.compare.trials import Slot, Trial
from handrail.compare.verdict import EQUIVALENT, verdict
from handrail.protocol.data import digest_of


def analyse(setup: Setup, results: Sequence[tuple[Trial, Score]], scorer: str) -> Comparison:
    trials = [trial for trial, _ in results]
    sources = {trial.source for trial in trials}
    is_replayed = setup.replies != "fresh" or "replayed" in sources
    runs = _runs(setup, results, is_timed=not is_replayed)
    summaries = _summaries(runs)
    comparison = Comparison(
        verdict="",
        source=_label(trials, is_replayed),
        summaries=summaries,
        contrasts=_contrasts(setup, runs, [summary for summary in summaries if summary.kind is None]),
        checks=_checks(setup, trials, runs),
        runs=runs,
        setup=setup,
        cases_digest=digest_of(sorted(setup.cases, key=lambda case: case.id))[:16],
        models=sorted(answering_models(trials)),
        scorer=scorer,
        replayed_replies=sum(trial.replayed for trial in trials),
        made_at=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return replace(comparison, verdict=verdict(comparison, trials))


def _label(trials: Sequence[Trial], is_replayed: bool) -> Label:
    if any(trial.source == "fixture" for trial in trials):
        return "fixture"
    if not any(trial.spend.model_calls for trial in trials):
        return "no model"
    return "replayed" if is_replayed else "live"


def _runs(setup: Setup, results: Sequence[tuple[Trial, Score]], is_timed: bool) -> list[ScoredRun]:
    """In the order of the budgets, flows and cases, whatever order they ran in."""
    kinds = {case.id: case.kind for case in setup.cases}
    budgets, flows, cases = _positions(setup.budgets), _positions(setup.flows), _positions(kinds)
    runs = [
        ScoredRun(
            **Slot.of(trial)._asdict(),
            **vars(trial.spend),
            kind=kinds[trial.case],
            status=trial.status,
            score=score,
        )
        for trial, score in results
    ]
    runs = runs if is_timed else [replace(run, seconds=None) for run in runs]
    return sorted(runs, key=lambda run: (budgets[run.budget], flows[run.flow], cases[run.case], run.repeat))


def _positions(names: Iterable[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def _summaries(runs: Sequence[ScoredRun]) -> list[Summary]:
    has_kinds = any(run.kind for run in runs)
    groups: dict[str | None, dict[tuple[str, str], list[ScoredRun]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for kind in [None, run.kind] if has_kinds else [None]:
            groups[kind][run.flow, run.budget].append(run)
    return [_summary(own, kind) for kind, arms in groups.items() for own in arms.values()]


def _summary(runs: Sequence[ScoredRun], kind: str | None) -> Summary:
    costs = [run.cost for run in runs if run.cost is not None]
    seconds = [run.seconds for run in runs if run.seconds is not None]
    return Summary(
        runs[0].flow,
        runs[0].budget,
        kind,
        runs=len(runs),
        correct=sum(run.score.correct for run in runs),
        citations=sum(run.score.citations for run in runs),
        supported=sum(run.score.supported for run in runs),
        mean_model_calls=fmean(run.model_calls for run in runs),
        most_model_calls=max(run.model_calls for run in runs),
        mean_tool_calls=fmean(run.tool_calls for run in runs),
        most_tool_calls=max(run.tool_calls for run in runs),
        mean_tokens=fmean(run.tokens for run in runs),
        mean_cost=fmean(costs) if len(costs) == len(runs) else None,
        median_seconds=float(np.median(seconds)) if seconds else None,
        p95_seconds=float(np.percentile(seconds, 95)) if seconds else None,
        failures=dict(Counter(run.score.failure for run in runs if not run.score.correct).most_common()),
    )


def _pairs(overall: Sequence[Summary], baseline: str) -> Iterator[tuple[Summary, Summary]]:
    """Each flow against the baseline at the same budget, and against the control at the nearest spend."""
    baselines = {arm.budget: arm for arm in overall if arm.flow == baseline}
    others = [arm for arm in overall if arm.flow != baseline]
    controls = [arm for arm in others if arm.flow == CONTROL]
    for arm in others:
        yield arm, baselines[arm.budget]
        if controls and arm.flow != CONTROL:
            yield arm, _nearest_in_spend(arm, controls)


def _nearest_in_spend(arm: Summary, controls: Sequence[Summary]) -> Summary:
    def distance(control: Summary) -> tuple[float, float, bool]:
        return (
            abs(control.mean_model_calls - arm.mean_model_calls),
            abs(control.mean_tool_calls - arm.mean_tool_calls),
            control.budget != arm.budget,
        )

    return min(controls, key=distance)


def _contrasts(setup: Setup, runs: Sequence[ScoredRun], overall: Sequence[Summary]) -> list[Contrast]:
    right = Counter((run.flow, run.budget, run.case) for run in runs if run.score.correct)
    pairs = list(_pairs(overall, setup.baseline))
    gaps = [
        {c.id: right[arm.flow, arm.budget, c.id] - right[other.flow, other.budget, c.id] for c in setup.cases}
        for arm, other in pairs
    ]
    p_values = [statistics.exact_p(list(by_case.values())) for by_case in gaps]
    contrasts = []
    for (arm, other), by_case, p, adjusted in zip(
        pairs, gaps, p_values, statistics.holm(p_values), strict=True
    ):
        shares = [gap / setup.repeats for gap in by_case.values()]
        low, high = statistics.interval(shares, setup.seed)
        contrast = Contrast(
            arm.flow,
            arm.budget,
            other.flow,
            other.budget,
            (arm.correct - other.correct) / arm.runs,
            low,
            high,
            won=[case for case, gap in by_case.items() if gap > 0],
            lost=[case for case, gap in by_case.items() if gap < 0],
            p=p,
            adjusted_p=adjusted,
            finding="inconclusive",
            cases_needed=statistics.cases_needed(shares, statistics.LEVEL / len(pairs)),
        )
        contrasts.append(_decided(contrast))
    return contrasts


def _decided(contrast: Contrast) -> Contrast:
    if contrast.adjusted_p <= statistics.LEVEL:
        return replace(contrast, finding="better" if contrast.difference > 0 else "worse", cases_needed=None)
    if max(-contrast.low, contrast.high) <= EQUIVALENT:
        return replace(contrast, finding="equivalent", cases_needed=None)
    return contrast


def _checks(setup: Setup, trials: Sequence[Trial], runs: Sequence[ScoredRun]) -> list[Check]:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for found in [*(run.score.checks for run in runs), audit(setup, trials)]:
        for name, passes in found.items():
            outcomes[name] += passes
    return [Check(name, len(passes), sum(not ok for ok in passes)) for name, passes in outcomes.items()]
