"""Reads what a student says about a plan as typed changes.

Code finds the values: the times, and the tasks of this plan. A router says what kind of change a clause asks for,
choosing only among the kinds that use exactly the values that the clause has. Where it cannot tell two kinds
apart, a model that is not small may choose. Otherwise the student is asked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, Literal

from pydantic import create_model

from handrail import Model, ModelError
from handrail.apps.study.examples import availability, changes, goals
from handrail.apps.study.goal import Goal
from handrail.apps.study.when.times import Time, find_times, plain
from handrail.apps.study.wishes.changes import KINDS, Change, has_values_for
from handrail.apps.study.wishes.clauses import (
    TASK,
    Kinds,
    cut_points,
    in_fixed_words,
    is_superseded,
    ordinary_words,
    without_links,
)
from handrail.apps.study.wishes.naming import Name, find_names
from handrail.text.display import clipped

_ASKS_NOTHING = ("keep", "remark")
_ABOUT_SOMETHING_ELSE = ("question", *goals.EXAMPLES)
_MOVE_THE_DEADLINE = ("deadline", "later", "earlier")  # any date or number of days would do for these
_MOST_CLAUSES = 12
_MOST_JOINED = 4  # clauses that can make up one change
# In the router's margins, where 0 is its threshold and 1.5 is a typical example:
_ENOUGH = 0.3
_ENOUGH_WITHOUT_A_TIME = 0.8  # a time rules most kinds out, and without one the wording must do more
_LEAD = 0.2  # over the next kind that the values allow
_LAG = 0.7  # behind a kind that the values rule out
_ASIDE = 0.4  # what a clause that names nothing is worth as a mere remark


@dataclass
class Understanding:
    """With no `changes`, `doubt` says what to ask. `ignored` has the clauses that were taken for remarks."""

    changes: list[Change] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    doubt: str = ""
    guess: list[Change] = field(default_factory=list)
    """What is likeliest, for the student to confirm."""
    is_about_plan: bool = True
    """False for a request for another plan, or a question."""


@dataclass
class _Reading:
    """One or more clauses, and the kinds that their values allow, best first."""

    change: Change
    ranked: list[tuple[str, float]]
    best_of_all: tuple[str, float]

    @property
    def is_sure(self) -> bool:
        (_, margin), *others = self.ranked
        # Two kinds of other request are no rivals, since neither would change the plan.
        rivals = [rival for kind, rival in others if {kind, self.change.kind} - set(_ABOUT_SOMETHING_ELSE)]
        is_narrowed = self.change.times and self.change.kind not in _MOVE_THE_DEADLINE
        enough = _ENOUGH if is_narrowed else _ENOUGH_WITHOUT_A_TIME
        return margin >= max(enough, self.best_of_all[1] - _LAG, max(rivals, default=0) + _LEAD)

    @property
    def worth(self) -> float:
        """The best margin for each of its words, so that ways to cut a text into more or fewer clauses compare."""
        margin = self.ranked[0][1]
        if not self.change.times and not self.change.names:
            margin = max(margin, _ASIDE)
        return margin * len(self.change.words.split())


@cache
def _kinds() -> Kinds:
    return Kinds(availability.EXAMPLES | changes.EXAMPLES | goals.EXAMPLES)


def understand(text: str, plan: Sequence[Goal], today: date, model: Model | None = None) -> Understanding:
    text = " ".join(text.split())
    times = find_times(text, today)
    blanked = plain(text)
    for time in times:
        blanked = blanked[: time.start] + "\0" * len(time.words) + blanked[time.end :]
    names = find_names(blanked, plan, ordinary_words())
    points = cut_points(text, times, names)
    if len(points) > _MOST_CLAUSES + 1:
        return Understanding(doubt="That is too much to take in at once.", is_about_plan=False)
    readings = _best_readings(text, points, times, names)
    for reading in readings:
        if model and not model.small and not reading.is_sure and not _is_aside(reading, readings):
            _let_model_choose(reading, text, model)
    return _conclude(readings)


def _best_readings(text: str, points: list[int], times: list[Time], names: list[Name]) -> list[_Reading]:
    """Of all the ways to join neighbouring clauses, the one whose parts the router is surest of."""
    best: list[list[_Reading]] = [[]]  # for each point, the best reading of the text up to it
    for last in range(1, len(points)):
        firsts = range(max(last - _MOST_JOINED, 0), last)
        ways = ([*best[first], _read(text, points[first], points[last], times, names)] for first in firsts)
        best.append(max(ways, key=lambda way: sum(reading.worth for reading in way)))
    return best[-1]


def _read(text: str, start: int, end: int, all_times: list[Time], all_names: list[Name]) -> _Reading:
    times = [time for time in all_times if start <= time.start < end]
    names = [name for name in all_names if start <= name.start < end]
    meant = [time for time in times if not is_superseded(time, times, text)]
    other_words = _other_words(text, start, end, [*times, *names])
    change = Change("remark", text[start:end], start, meant, names, other_words)
    if times and times[-1] not in meant:  # the router would take "not the 20th" for a day off
        end = meant[-1].end
    tasks = [name for name in names if not name.goal and name.start < end]
    clause = in_fixed_words(text, start, end, [time for time in times if time.start < end], tasks)
    margins = _kinds().margins_for_any_subject(clause)
    denied = _kinds().reversed_kinds(clause) & KINDS
    if re.search(r"\b(?:than|over|until|till|before)\b", clause):
        denied -= {"start", "pace"}  # "not before Monday" and "not more than 2 hours" mean what they set
    margins = {kind: margin for kind, margin in margins.items() if kind not in denied}
    allowed = [kind for kind in margins if kind not in KINDS or has_values_for(kind, change)]
    ranked = sorted(((kind, margins[kind]) for kind in allowed), key=lambda pair: -pair[1])
    change.kind = ranked[0][0]
    return _Reading(change, ranked, max(margins.items(), key=lambda pair: pair[1]))


def _other_words(text: str, start: int, end: int, spans: list[Time | Name]) -> str:
    """The clause with a NUL in place of each time and name."""
    clause = text[start:end]
    for span in sorted(spans, key=lambda span: -span.start):
        clause = clause[: span.start - start] + "\0" + clause[span.end - start :]
    return clause


def _is_aside(reading: _Reading, readings: list[_Reading]) -> bool:
    """Whether it only gives the reason for another clause, as the end of "drop algebra, it's too much" does."""
    change = reading.change
    others = [other for other in readings if other is not reading and _is_change(other)]
    if change.times or change.names or not others:
        return False
    if not reading.is_sure and re.match(r"\W*(?:but|unless|except)\b", change.words, re.I):
        return False  # it may take back what came before
    if not _is_change(reading) or change.kind == "refocus":
        return True
    # What is left is a sure change with no values. A vague one after "and" is a wish, and otherwise a reason.
    is_joined = any(
        re.match(r"\W*(?:and|also|plus|then)\b", one.change.words, re.I) for one in (reading, others[0])
    )
    is_vague = change.kind in ("lighter", "harder", "later", "earlier", "fewer", "split")
    has_values = any(other.change.times or other.change.names for other in others)
    repeats = any(other.change.kind == change.kind for other in readings[: readings.index(reading)])
    return is_vague and (repeats or (has_values and not is_joined))


def _is_change(reading: _Reading) -> bool:
    return reading.is_sure and reading.change.kind in KINDS


def _let_model_choose(reading: _Reading, text: str, model: Model) -> None:
    """It chooses among the kinds that the clause has values for, so it can invent no date and no task."""
    kinds = tuple(kind for kind, _ in reading.ranked)
    one_of: Any = Literal[*kinds, "unsure"]
    choice = create_model("Choice", kind=(one_of, ...))
    menu = "\n".join(f"{kind}: as in {'; '.join(_kinds().examples[kind][:3])}" for kind in kinds)
    instructions = f'A student comments on a study plan. Give the kind of the part, or "unsure".\n{menu}'
    question = f"The comment: {text}\nThe part: {without_links(reading.change.words)}"
    try:
        answer = model.ask(
            [{"role": "system", "content": instructions}, {"role": "user", "content": question}],
            choice,
            repairs=0,
        )
    except ModelError:
        return  # the student is asked instead
    if (kind := answer.model_dump()["kind"]) != "unsure":
        reading.change.kind = kind
        reading.ranked, reading.best_of_all = [(kind, 1.0)], (kind, 1.0)


def _conclude(readings: list[_Reading]) -> Understanding:
    result, can_guess = Understanding(), True
    for reading in readings:
        change, said = reading.change, clipped(without_links(reading.change.words), 80)
        asks_nothing = reading.is_sure and change.kind in _ASKS_NOTHING and not change.times
        if asks_nothing or _is_aside(reading, readings):
            if change.kind != "keep" and not _is_change(reading) and len(said.split()) > 1:
                result.ignored.append(said)
        elif change.kind in _ABOUT_SOMETHING_ELSE and reading.best_of_all[0] in _ABOUT_SOMETHING_ELSE:
            return Understanding(
                doubt=f"I took {said!r} for another request, not a change.", is_about_plan=False
            )
        elif _is_change(reading):
            result.changes.append(change)
        else:
            result.doubt = result.doubt or _doubt_about(reading, said)
            result.changes.append(change)
            is_a_fair_guess = change.kind == reading.best_of_all[0] or reading.ranked[0][1] > _ENOUGH
            can_guess = can_guess and change.kind in KINDS and is_a_fair_guess
    if result.changes and not result.doubt:
        return result
    return Understanding(
        doubt=result.doubt or "That asks for no change.",
        guess=result.changes if can_guess else [],
        is_about_plan=any(_is_change(reading) or _concerns_plan(reading) for reading in readings),
    )


def _concerns_plan(reading: _Reading) -> bool:
    kind, margin = reading.best_of_all
    if kind in _ABOUT_SOMETHING_ELSE:
        return False
    return bool(reading.change.items) or (kind != "remark" and margin >= _ENOUGH)


def _doubt_about(reading: _Reading, said: str) -> str:
    kind, change = reading.best_of_all[0], reading.change
    if problem := next((time.problem for time in change.times if time.problem), None):
        return problem
    wants_a_task = kind == "no_such_task" or TASK in _kinds().examples[kind][0]
    if wants_a_task and not change.items and _concerns_plan(reading):
        return f"I cannot tell which task {said!r} means."
    return f"I am not sure what {said!r} asks for."
