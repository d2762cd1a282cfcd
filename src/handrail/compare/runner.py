"""Runs every flow on every case under the same conditions."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

from handrail.compare.analysis import analyse
from handrail.compare.cases import Case, Cases, checked_cases
from handrail.compare.conditions import Matcher, Setup, checked_flows, code_digest, versions
from handrail.compare.folder import Folder
from handrail.compare.replay import Playback, Recording
from handrail.compare.report import write_reports
from handrail.compare.result import Comparison
from handrail.compare.scoring import Score, Scorer, describe_scorer, exact_match, scored
from handrail.compare.trials import Slot, Spend, Trial, label
from handrail.models.base import output_schema, stand_in
from handrail.protocol.budget import Budget
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError
from handrail.protocol.interfaces import current_turn
from handrail.protocol.report import RunResult
from handrail.runtime.coordinator import DEFAULT_BUDGET, Coordinator

MAX_TRIALS = 200_000
Place = str | os.PathLike[str]
Progress = Callable[[int, int, float | None], object]
"""Told how many trials are done, how many there are, and about how many seconds are left."""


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
    replies: Literal["fresh", "reused", "recorded"] = "reused" if reuse else "recorded" if replay else "fresh"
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
    slots = _schedule(setup)
    bench = _Bench(teams, setup, output, _recording(replay), reset if replies == "fresh" else None)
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
        trials, slots = {trial.slot: trial for trial in saved.trials()}, _schedule(setup)
        if lacking := sum(slot not in trials for slot in slots):
            raise InputError(f"The comparison in {saved.path} lacks {lacking} of its runs. Finish it first.")
        by_id = {case.id: case for case in setup.cases}
        results = [(trials[slot], scored(scorer, by_id[slot.case], trials[slot])) for slot in slots]
        return _conclude(setup, results, scorer, saved)


@dataclass(frozen=True)
class _Bench:
    teams: dict[str, Coordinator]
    setup: Setup
    output: Any
    recording: Recording
    reset: Callable[[], object] | None

    def fill(
        self, slots: list[Slot], scorer: Scorer, folder: Folder | None, progress: Progress
    ) -> list[tuple[Trial, Score]]:
        """A scored trial for each slot. Each is saved before it is scored, so a faulty scorer loses nothing."""
        cases, matcher = {case.id: case for case in self.setup.cases}, Matcher()
        trials = {trial.slot: trial for trial in folder.begin(self.setup)} if folder else {}
        for trial in trials.values():
            matcher.admit(trial, [trial.source])
            self._record(trial)
        scores = {slot: scored(scorer, cases[slot.case], trials[slot]) for slot in slots if slot in trials}
        waiting, began = [slot for slot in slots if slot not in trials], time.monotonic()
        progress(len(scores), len(slots), None)
        for made, slot in enumerate(waiting, 1):
            trial = trials[slot] = self._try(slot, cases[slot.case], matcher)
            self._record(trial)
            if folder:
                folder.add(trial)
            scores[slot] = scored(scorer, cases[slot.case], trial)
            progress(len(scores), len(slots), (time.monotonic() - began) / made * (len(waiting) - made))
        return [(trials[slot], scores[slot]) for slot in slots]

    def _record(self, trial: Trial) -> None:
        if self.setup.replies == "reused":
            self.recording.add(trial)

    def _try(self, slot: Slot, case: Case, matcher: Matcher) -> Trial:
        # In a journal of its own, which is dropped, nobody can approve what the run proposes.
        team = self.teams[slot.flow].using(store=":memory:")
        playback = Playback(self.recording, slot, offline=self.setup.replies == "recorded")
        if self.reset:
            self.reset()
        token, began = stand_in.set(playback), time.perf_counter()
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Coordinator .* keeps its journal in memory")
                run = team.execute(case.task, case.task_type, budget=self.setup.budgets[slot.budget])
        finally:
            stand_in.reset(token)
        seconds, usage = time.perf_counter() - began, run.usage
        if playback.missed:
            raise InputError(
                f"On case {case.id}, {slot.flow} made a request that was not recorded. "
                "Run it live, or allow reuse to ask the model for what is missing."
            )
        trial = Trial(
            *slot,
            status=run.status.value,
            output=run.output,
            error=run.error,
            spend=Spend(usage.model_calls, usage.tool_calls, usage.tokens, usage.cost, seconds),
            source=min(playback.sources, default=None),
            replayed=playback.replayed,
            invalid=_misfit(run, self.output),
            out_of_budget=run.out_of_budget,
            events=team.events(run.run_id),
        )
        matcher.admit(trial, playback.sources)
        return trial


def _misfit(run: RunResult, output: Any) -> str:
    try:
        if output is not None and (run.output is not None or run.status == "completed"):
            run.output_as(output)
    except InputError as error:
        return str(error)
    return ""


def _schedule(setup: Setup) -> list[Slot]:
    """Where time is measured, flows take turns to be first on a case, since later ones find caches warm."""
    arms = list(product(setup.budgets, setup.flows))
    if (total := len(arms) * len(setup.cases) * setup.repeats) > MAX_TRIALS:
        raise InputError(f"That is {total:,} runs, and the limit is {MAX_TRIALS:,}.")
    cases, turns = range(len(setup.cases)), range(len(arms))
    order = [(case, turn) for case in cases for turn in turns]
    if setup.replies == "fresh":
        order = [(case, (case + turn) % len(arms)) for turn in turns for case in cases]
    return [
        Slot(arms[arm][1], arms[arm][0], setup.cases[case].id, repeat)
        for repeat in range(1, setup.repeats + 1)
        for case, arm in order
    ]


def _conclude(
    setup: Setup, results: list[tuple[Trial, Score]], scorer: Scorer, folder: Folder | None
) -> Comparison:
    comparison = analyse(setup, results, describe_scorer(scorer))
    if folder:
        write_reports(folder.path, comparison, [trial for trial, _ in results])
    return comparison


def _recording(replay: Place | None) -> Recording:
    if replay is None:
        return Recording()
    folder = Folder(replay)
    folder.setup()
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
