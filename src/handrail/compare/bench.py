"""Makes a comparison's trials, one at a time."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from handrail.approval.rulebook import Rulebook
from handrail.approval.rules import Allow
from handrail.compare.cases import Case
from handrail.compare.conditions import Setup
from handrail.compare.fairness import Matcher
from handrail.compare.folder import Folder
from handrail.compare.replay import Playback, Recording
from handrail.compare.scoring import Score, Scorer, scored
from handrail.compare.trials import Slot, Spend, Trial
from handrail.models.base import stand_in
from handrail.protocol.errors import InputError
from handrail.protocol.report import RunResult
from handrail.runtime.coordinator import Coordinator

MAX_TRIALS = 200_000
Progress = Callable[[int, int, float | None], object]
"""Told how many trials are done, how many there are, and about how many seconds are left."""


@dataclass(frozen=True)
class Bench:
    """`output` is the type that every flow's output must fit, if there is one."""

    teams: dict[str, Coordinator]
    setup: Setup
    output: Any
    recording: Recording
    reset: Callable[[], object] | None

    def fill(
        self, slots: list[Slot], scorer: Scorer, folder: Folder | None, progress: Progress
    ) -> list[tuple[Trial, Score]]:
        """A scored trial for each slot. Each is saved before it is scored, so a faulty scorer loses nothing."""
        cases = {case.id: case for case in self.setup.cases}
        matcher = Matcher()
        trials = {Slot.of(trial): trial for trial in folder.begin(self.setup)} if folder else {}
        for trial in trials.values():
            matcher.admit(trial, [trial.source])
            self._share_replies(trial)
        scores = {slot: scored(scorer, cases[slot.case], trials[slot]) for slot in slots if slot in trials}
        waiting = [slot for slot in slots if slot not in trials]
        began = time.monotonic()
        progress(len(scores), len(slots), None)
        for made, slot in enumerate(waiting, 1):
            trial = trials[slot] = self._run(slot, cases[slot.case], matcher)
            self._share_replies(trial)
            if folder:
                folder.add(trial)
            scores[slot] = scored(scorer, cases[slot.case], trial)
            progress(len(scores), len(slots), (time.monotonic() - began) / made * (len(waiting) - made))
        return [(trials[slot], scores[slot]) for slot in slots]

    def _share_replies(self, trial: Trial) -> None:
        if self.setup.replies == "reused":
            self.recording.add(trial)

    def _run(self, slot: Slot, case: Case, matcher: Matcher) -> Trial:
        team = _with_nobody_to_approve(self.teams[slot.flow])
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


def _with_nobody_to_approve(flow: Coordinator) -> Coordinator:
    """A copy of the flow that can send no write.

    No person can reach its journal, which is in memory, and it has lost its `Allow` rules. Those of the coordinators
    inside it can stay, because only the outermost's count.
    """
    copy = flow.using(store=":memory:")
    rules = list(flow._team.rules or ())
    strict = [rule for rule in rules if not isinstance(rule, Allow)]
    if len(strict) < len(rules):
        copy._team = copy._runner.team = replace(flow._team, rules=Rulebook(strict, tools_may_change=True))
    return copy


def _misfit(run: RunResult, output: Any) -> str:
    """Why the run's output is not of that type. A run that did not complete need not have one."""
    try:
        if output is not None and (run.output is not None or run.status == "completed"):
            run.output_as(output)
    except InputError as error:
        return str(error)
    return ""


def schedule(setup: Setup) -> list[Slot]:
    """Where time is measured, flows take turns to be first on a case, since later ones find caches warm."""
    arms = list(product(setup.budgets, setup.flows))
    if (total := len(arms) * len(setup.cases) * setup.repeats) > MAX_TRIALS:
        raise InputError(f"That is {total:,} runs, and the limit is {MAX_TRIALS:,}.")
    if setup.replies == "fresh":
        order = [
            (case, arms[(position + turn) % len(arms)])
            for turn in range(len(arms))
            for position, case in enumerate(setup.cases)
        ]
    else:
        order = list(product(setup.cases, arms))
    return [
        Slot(flow, budget, case.id, repeat)
        for repeat in range(1, setup.repeats + 1)
        for case, (budget, flow) in order
    ]
