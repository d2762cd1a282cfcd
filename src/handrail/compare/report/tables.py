"""The report's tables as plain text cells, for the terminal, Markdown and the page alike."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from handrail.compare.result import Comparison, ScoredRun, Summary
from handrail.compare.statistics import LEVEL
from handrail.compare.verdict import points
from handrail.text.display import counted

_MOST_ACROSS = 4
_PER_RUN = "For one run. Calls: mean / most. Tokens and cost: mean."
_FIGURES = ["correct", "supported citations", "model calls", "tool calls", "tokens", "cost", "seconds"]


@dataclass(frozen=True)
class Table:
    """`figures` are the columns that hold numbers."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    figures: Collection[str] = ()

    def without(self, *names: str) -> "Table":
        kept = [at for at, column in enumerate(self.columns) if column not in names]
        columns, *rows = ([row[at] for at in kept] for row in (self.columns, *self.rows))
        return replace(self, columns=columns, rows=rows)


def flows(comparison: Comparison) -> Table:
    rows = [[comparison.setup.arm(s.flow, s.budget), *_figures(s)] for s in comparison.overall]
    timing = (
        "median / 95th percentile" if comparison.overall[0].median_seconds is not None else "not measured"
    )
    note = f"{_PER_RUN} Seconds: {timing}."
    return Table(f"Flows ({comparison.source})", ["flow", *_FIGURES, "failures"], rows, note, _FIGURES)


def brief(comparison: Comparison) -> list[Table]:
    """The main tables, in shapes that fit a terminal: a few flows get a column each, and many a short row."""
    table = flows(comparison).without("failures")
    differences = contrasts(comparison).without("won", "lost", "p")
    if len(table.rows) > _MOST_ACROSS:
        narrow = replace(table.without("supported citations", "seconds"), note=_PER_RUN)
        return [narrow, differences.without("adjusted p"), checks(comparison)]
    columns, *rows = map(list, zip(table.columns, *table.rows, strict=True))
    for name in dict.fromkeys(name for s in comparison.overall for name in s.failures):
        rows.append([f"failed: {name}", *(str(s.failures.get(name, 0)) for s in comparison.overall)])
    across = Table(table.title, ["", *columns[1:]], rows, table.note, columns[1:])
    return [across, differences, disagreements(comparison), checks(comparison)]


def kinds(comparison: Comparison) -> Table:
    rows = [
        [s.kind or "(none)", comparison.setup.arm(s.flow, s.budget), *_figures(s)]
        for s in comparison.summaries
        if s.kind is not None
    ]
    columns = ["kind", "flow", *_FIGURES, "failures"]
    return Table(f"By kind of case ({comparison.source})", columns, rows, figures=_FIGURES)


def contrasts(comparison: Comparison) -> Table:
    figures = ["points", f"{1 - LEVEL:.0%} interval", "won", "lost", "p", "adjusted p"]
    rows = [
        [
            comparison.setup.arm(c.flow, c.budget),
            comparison.setup.arm(c.against, c.against_budget),
            points(c.difference),
            f"{points(c.low)} to {points(c.high)}",
            str(len(c.won)),
            str(len(c.lost)),
            *("<0.001" if p < 0.001 else f"{p:.3f}" for p in (c.p, c.adjusted_p)),
            c.finding,
        ]
        for c in comparison.contrasts
    ]
    note = "Correctness, paired by case. The test is exact, and Holm's adjustment allows for the other rows."
    return Table(
        f"Differences ({comparison.source})", ["flow", "against", *figures, "finding"], rows, note, figures
    )


def checks(comparison: Comparison) -> Table:
    rows = [[c.name, f"{c.exercised - c.failed} of {c.exercised}", c.outcome] for c in comparison.checks]
    return Table(
        f"Acceptance checks ({comparison.source})", ["check", "count", "outcome"], rows, figures=["count"]
    )


def disagreements(comparison: Comparison) -> Table:
    arms = [comparison.setup.arm(s.flow, s.budget) for s in comparison.overall]
    rows = [
        [case, *map(outcome, cells)]
        for case, cells in grid(comparison).items()
        if len({sum(run.score.correct for run in runs) for runs in cells}) > 1
    ]
    return Table(f"Cases where flows differ ({comparison.source})", ["case", *arms], rows)


def revisions(comparison: Comparison) -> Table:
    found = [(run, revised) for run in comparison.runs for revised in run.score.revisions]
    rows = [
        [
            run.case,
            comparison.setup.arm(run.flow, run.budget),
            revised.trigger,
            revised.before,
            "(cut short)" if revised.after is None else revised.after,
            f"{revised.effect}: {revised.reason}",
        ]
        for run, revised in found
    ]
    note = f"Judged by {'; '.join(dict.fromkeys(revised.judge for _, revised in found))}."
    columns = ["case", "flow", "trigger", "before", "after", "effect"]
    return Table(f"Revisions ({comparison.source})", columns, rows, note)


def record(comparison: Comparison) -> Table:
    setup = comparison.setup
    facts = {
        "figures": provenance(comparison),
        "model": ", ".join(comparison.models) or "none replied",
        "cases": f"{len(setup.cases)}, digest {comparison.cases_digest}",
        **{name: value for name, value in setup.inputs.items() if name != "model"},
        "flows": ", ".join(f"{name} (code {code})" for name, code in setup.flows.items()),
        "budget (model calls:tool calls)": ", ".join(setup.budgets),
        "repeats": str(setup.repeats),
        "seed": str(setup.seed),
        "output schema": setup.schema or "not given",
        "scorer": comparison.scorer,
        "versions": "; ".join(f"{name} {version}" for name, version in setup.versions.items()),
        "scored at": comparison.made_at,
    }
    return Table("Inputs and settings", ["name", "value"], [list(fact) for fact in facts.items()])


def provenance(comparison: Comparison) -> str:
    calls = counted(sum(run.model_calls for run in comparison.runs), "model call")
    if comparison.setup.replies == "fresh":
        return "no model was called" if comparison.source == "no model" else f"{comparison.source}, {calls}"
    return f"{comparison.source}: of {calls}, {comparison.replayed_replies:,} got a recorded reply"


def grid(comparison: Comparison) -> dict[str, list[list[ScoredRun]]]:
    """For each case, each flow's repeats, in the order of `comparison.overall`."""
    cells: dict[str, dict[tuple[str, str], list[ScoredRun]]] = defaultdict(lambda: defaultdict(list))
    for run in comparison.runs:
        cells[run.case][run.flow, run.budget].append(run)
    return {case: list(arms.values()) for case, arms in cells.items()}


def outcome(runs: Sequence[ScoredRun]) -> str:
    if len(runs) > 1:
        return f"{sum(run.score.correct for run in runs)} of {len(runs)}"
    return runs[0].score.failure or "correct"


def _figures(s: Summary) -> list[str]:
    return [
        f"{s.correct}/{s.runs} ({s.correctness:.0%})",
        f"{s.supported}/{s.citations}" if s.citations else "-",
        f"{s.mean_model_calls:.2f} / {s.most_model_calls}",
        f"{s.mean_tool_calls:.2f} / {s.most_tool_calls}",
        f"{s.mean_tokens:,.0f}",
        "unknown" if s.mean_cost is None else f"${s.mean_cost:.6f}".rstrip("0").rstrip("."),
        "-" if s.median_seconds is None else f"{s.median_seconds:.2f} / {s.p95_seconds:.2f}",
        ", ".join(f"{count} {name}" for name, count in s.failures.items()),
    ]
