"""What a scorer says about a trial."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import msgspec

from handrail.compare.cases import Case
from handrail.compare.trials import Trial
from handrail.protocol.data import to_json
from handrail.protocol.errors import InputError
from handrail.text import failures
from handrail.text.display import as_text, clipped


@dataclass(frozen=True)
class Revised:
    """One revision of a draft, for the report. `after` is `None` if it was cut short.

    `reason` says why it had that `effect`, and `judge` names who or what decided so.
    """

    trigger: str
    before: str
    after: str | None
    effect: Literal["better", "same", "worse"]
    reason: str
    judge: str


@dataclass(frozen=True)
class Score:
    """`failure` is the category of a wrong answer. Of the answer's `citations`, `supported` hold up.

    `checks` has, for each acceptance check, one truth value for each time that the trial exercised it.
    `answer` is the output as the report should show it.
    """

    correct: bool
    failure: str = ""
    citations: int = 0
    supported: int = 0
    revisions: list[Revised] = field(default_factory=list)
    checks: dict[str, list[bool]] = field(default_factory=dict)
    answer: str = ""


Scorer = Callable[[Case, Trial], Score | bool]


def exact_match(case: Case, trial: Trial) -> bool:
    """The output equals the expected value, apart from case and spacing."""
    if case.expected is None:
        raise InputError("it has no expected value. Give it one, or give a scorer")
    return trial.output is not None and (
        trial.output == case.expected or _plain(trial.output) == _plain(case.expected)
    )


def _plain(value: Any) -> list[str]:
    # A spreadsheet or a data frame may have saved 56 as 56.0.
    return re.sub(r"\A(-?\d+)\.0+\Z", r"\1", as_text(value).strip()).casefold().split()


def scored(scorer: Scorer, case: Case, trial: Trial) -> Score:
    """Every trial is scored, however it ended. Only one that does not fit the schema cannot be correct."""
    try:
        given = Score(False) if trial.invalid else scorer(case, trial)
        return _completed(given if isinstance(given, Score) else Score(given), trial)
    except Exception as error:
        problem = failures.describe(error).removesuffix(".")
        raise InputError(f"Cannot score {trial.flow} on case {case.id}: {problem}.") from error


def _completed(score: Score, trial: Trial) -> Score:
    """With its blanks filled in, and of the types that `result.json` must have to be read again."""
    correct = to_json(score.correct, "its result")
    if correct not in (True, False):
        raise InputError(f"a scorer must return True, False or a Score, not {clipped(repr(correct), 60)}")
    answer: Any = score.answer
    if answer in ("", None):
        answer = (trial.error or "") if trial.output is None else trial.output
    failure = "" if correct else score.failure or _category(trial)
    score = replace(
        score, correct=bool(correct), failure=failure, answer=as_text(to_json(answer, "its answer"))
    )
    try:
        return msgspec.convert(to_json(score, "its Score"), Score, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"its Score has a field of the wrong type. {error}") from error


def _category(trial: Trial) -> str:
    if trial.invalid:
        return "invalid output"
    if trial.out_of_budget:
        return "out of budget"
    if trial.error:
        return "run failed"
    return "waits for a person" if trial.status == "waiting" else "wrong answer"


def describe_scorer(scorer: Scorer) -> str:
    """Its name, and the first line of its docstring."""
    if isinstance(scorer, partial):
        return describe_scorer(scorer.func)
    name = getattr(scorer, "__name__", type(scorer).__name__)
    summary = (scorer.__doc__ or "").strip().partition("\n")[0]
    return f"{name}: {summary}" if summary else name
