"""Runs every flow on every case under the same conditions, or scores such runs again."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from handrail.compare.analysis import analyse
from handrail.compare.bench import Bench, Progress, schedule
from handrail.compare.cases import Cases, checked_cases
from handrail.compare.conditions import Replies, Setup, checked_flows, code_digest, versions
from handrail.compare.folder import Folder
from handrail.compare.replay import Recording
from handrail.compare.report import write_reports
from handrail.compare.result import Comparison
from handrail.compare.scoring import Score, Scorer, describe_scorer, exact_match, scored
from handrail.compare.trials import Slot, Trial, label
from handrail.models.outputs import output_schema
from handrail.protocol.budget import Budget
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError
from handrail.protocol.interfaces import current_turn
from handrail.runtime.coordinator import DEFAULT_BUDGET, Coordinator

Place = str | os.PathLike[str]


def compare(
    flows: Mapping[str, Coordinator] | Iterable[Coordinator],
    cases: Cases,
    scorer: Scorer = exact_match,
    *,
    budget: Budget | Sequence[Budget] = DEFAULT_BUDGET,
    repeats: int = 1,
    seed: int = 0,
    output: Any = None,
    inputs: Mapping[str, str] | None = None,
    out: Place | None = None,
    replay: Place | None = None,
    reuse: bool = False,
    reset: Callable[[], object] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run each flow on each case, and set each against the first flow. No write is ever sent.

    `budget` replaces each flow's own, and a list of them is a sweep. `output` is the type that every flow's
    output must fit. `inputs` names whatever else the result depends on, such as a digest of the documents.
    Trials and reports go to the folder `out`, and the trials that are already there are not run again.

    `replay` is an earlier comparison's folder, whose replies stand in for the model. With `reuse`, the model is
    asked whatever is not recorded, and its reply serves the other flows and budgets too.

    `reset` is called before each timed run, to empty any cache by which one flow would speed up the next.
    """
    if current_turn.get():
        raise InputError("A comparison cannot run inside a turn, whose budget its flows would share.")
    teams = checked_flows(flows)
    replies = _replies(replay, reuse)
    setup = Setup(
        flows={name: code_digest(team) for name, team in teams.items()},
        cases=checked_cases(cases),
        budgets=_by_label(budget),
        repeats=_whole("repeats", repeats, least=1),
        seed=_whole("seed", seed, least=0),
        replies=replies,
        schema="" if output is None else digest_of(output_schema(output))[:16],
        inputs={str(name): str(value) for name, value in (inputs or {}).items()},
        versions=versions(),
    )
    slots = schedule(setup)
    bench = Bench(teams, setup, output, _recording(replay), reset if replies == "fresh" else None)
    folder = None if out is None else Folder(out)
    with folder.claimed() if folder else nullcontext():
        results = bench.fill(slots, scorer, folder, progress or (lambda done, total, left: None))
        return _conclude(setup, results, scorer, folder)


def rescore(folder: Place, scorer: Scorer = exact_match, cases: Cases | None = None) -> Comparison:
    """Score a finished comparison again, and write its reports anew. It needs no flow and no model.

    `cases` may bring other expected values and kinds for the same tasks.
    """
    saved = Folder(folder)
    setup = saved.setup()
    if cases is not None:
        earlier, setup = setup, replace(setup, cases=checked_cases(cases))
        if changed := setup.differences(earlier) or earlier.differences(setup):
            raise InputError(f"The comparison in {saved.path} had other tasks: see {', '.join(changed)}.")
    with saved.claimed():
        trials, slots = {Slot.of(trial): trial for trial in saved.trials()}, schedule(setup)
        if lacking := sum(slot not in trials for slot in slots):
            raise InputError(f"The comparison in {saved.path} lacks {lacking} of its runs. Finish it first.")
        by_id = {case.id: case for case in setup.cases}
        results = [(trials[slot], scored(scorer, by_id[slot.case], trials[slot])) for slot in slots]
        return _conclude(setup, results, scorer, saved)


def _conclude(
    setup: Setup, results: list[tuple[Trial, Score]], scorer: Scorer, folder: Folder | None
) -> Comparison:
    comparison = analyse(setup, results, describe_scorer(scorer))
    if folder:
        write_reports(folder.path, comparison, [trial for trial, _ in results])
    return comparison


def _replies(replay: Place | None, reuse: bool) -> Replies:
    if reuse:
        return "reused"
    return "recorded" if replay else "fresh"


def _recording(replay: Place | None) -> Recording:
    if replay is None:
        return Recording()
    folder = Folder(replay)
    folder.setup()  # refuses a folder that holds no comparison, or a newer format
    return Recording(folder.trials())


def _by_label(given: Budget | Sequence[Budget]) -> dict[str, Budget]:
    budgets = list(given) if isinstance(given, Sequence) else [given]
    if not budgets or not all(isinstance(budget, Budget) for budget in budgets):
        raise InputError(f"budget must be a Budget or a list of them, not {given!r}.")
    return {label(budget): budget for budget in budgets}


def _whole(name: str, value: int, least: int) -> int:
    if type(value) is not int or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return value
