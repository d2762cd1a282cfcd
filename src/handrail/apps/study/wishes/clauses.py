"""Cuts what a student says into clauses, and routes a clause to the kinds of thing that it may be saying."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Protocol

from handrail.agents.routing.scorer import Scorer
from handrail.agents.routing.threshold import choose_threshold
from handrail.apps.study.examples import availability, changes, goals
from handrail.apps.study.when.deadlines import is_a_range
from handrail.apps.study.when.times import Time, is_a_run_of_weekdays
from handrail.apps.study.words import EVERYDAY, subject_words

TASK, SUBJECT = "algebra", "poetry"
"""What the examples call any task of the plan, and any subject that the plan lacks."""
PLAIN_LEAD = 0.5
"""How far one kind's margin is ahead of another's when a clause is plainly of that kind."""

_A_RUN = "Monday to Friday"
_EXPECT_A_SUBJECT = ("add", "refocus", "no_such_task")
_JOINT = re.compile(
    r"[.!?;](?: |$)|, | [-\u2013\u2014] | (?=(?:and|but|so|because|since|as i|then|plus)\b)|(?<=[a-z]),(?=[a-z])",
    re.I,
)
_INSTEAD_OF = re.compile(r",? (?:and )?(?:instead of|rather than|not) (?:on |the )*", re.I)
_LEADING_LINKS = re.compile(r"^(?:\W+|(?:and|but|so|because|since|then|also|oh)\b)*", re.I)
_NEGATION = re.compile(r"\b(?:do not|don'?t|no need to|not|never)\b ?|(?<=[a-z]{2})n['\u2019]t\b", re.I)


class Span(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def cut_points(text: str, times: Sequence[Time], names: Sequence[Span] = ()) -> list[int]:
    """Where clauses may begin and end, from 0 to the end of the text. None is inside a time or a name."""
    whole: list[Span] = [*times, *names]
    points = {0, len(text)} | {joint.start() for joint in _JOINT.finditer(text)}
    points = {point for point in points if not any(span.start < point < span.end for span in whole)}
    for time, following in pairwise(times):
        between = {point for point in points if time.end <= point <= following.start}
        if is_superseded(following, times, text):
            points -= between
        elif not between and can_stand_alone(time) and can_stand_alone(following):
            points.add(time.end)  # people leave out commas, as in "by Friday 2 hours a day"
    kept = [0]
    for point in sorted(points):
        if re.search(r"\w", text[kept[-1] : point]) and re.search(r"\w", text[point:]):
            kept.append(point)
    return [*kept, len(text)]


def can_stand_alone(time: Time) -> bool:
    """Whether it says something by itself, as a date or a pace does and "2 hours" does not."""
    return bool(time.is_dated or time.weekdays) or time.hours_a_day is not None


def is_superseded(time: Time, times: Sequence[Time], text: str) -> bool:
    """As the second is in "the 18th, not the 20th" or "2 hours instead of 3 hours"."""
    before = [other for other in times if other.end <= time.start]
    if not before or (before[-1].is_dated, bool(before[-1].weekdays)) != (time.is_dated, bool(time.weekdays)):
        return False
    return bool(_INSTEAD_OF.fullmatch(text, before[-1].end, time.start))


def without_links(clause: str) -> str:
    return _LEADING_LINKS.sub("", clause).rstrip(" .,;!?")


def in_fixed_words(text: str, start: int, end: int, times: Sequence[Time], tasks: Sequence[Span] = ()) -> str:
    """The clause with each time and task put as the examples put it, so that only the wording is left to judge."""
    replacements = [(time.start, time.end, _fixed_words(time)) for time in times]
    replacements += [(task.start, task.end, TASK) for task in tasks]
    clause = text[start:end]
    for first, last, words in sorted(replacements, reverse=True):
        clause = clause[: first - start] + words + clause[last - start :]
    clause = re.sub(rf"\b(?:the |my )?{TASK}(?:(?:,? and |,? or |, )(?:the )?{TASK})*", TASK, clause)
    return without_links(re.sub(rf"\b(?:from|between) (?=3 to 9 March|{_A_RUN})", "", clause))


def _fixed_words(time: Time) -> str:
    if time.hours_a_day is not None:
        return "2 hours a day"
    comparison = _found(r"\b(?:more|extra|another|less|fewer)\b", time.words)
    if time.hours:
        if comparison in ("less", "fewer"):
            return "2 hours less"
        return "2 more hours" if comparison else "2 hours"
    if time.days:
        cue = _found(r"^(?:within|in|next|over|for|have|got|only|is) ", time.words)
        ending = _found(r" (?:away|left|to go|until|ago)$", time.words)
        return cue + ("3 more days" if comparison else "3 days") + ending
    if is_a_run_of_weekdays(time):
        return _A_RUN
    if time.weekdays:
        return "Monday" if time.day else "Mondays"
    cue = _found(r"^(?:by|before|until|in) ", time.words)
    return cue + ("3 to 9 March" if is_a_range(time) else "3 March")


def _found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[0] if match else ""


@cache
def ordinary_words() -> frozenset[str]:
    """Those that students use to say what to do, as against what to study."""
    texts = " ".join([*availability.EXAMPLES.values(), *changes.EXAMPLES.values()]).lower()
    return frozenset(re.findall(r"\w+", texts)) - {TASK, SUBJECT} | EVERYDAY


def _with_fixed_subject(clause: str) -> str:
    """The longest run of unfamiliar words is taken for a subject."""
    runs: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"[^\W\d][\w+#-]*", clause):
        if word[0].lower() in ordinary_words() or not subject_words(word[0]):
            runs.append([])
        else:
            runs[-1].append(word)
    subject = max(reversed(runs), key=len)
    if not subject or TASK in clause:
        return clause
    return clause[: subject[0].start()] + SUBJECT + clause[subject[-1].end() :]


def examples_in(text: str) -> list[str]:
    """They are written one to a line, or parted by `|`."""
    return [example.strip() for example in re.split(r"[|\n]", text) if example.strip()]


class Kinds:
    """A router's scores for kinds of clause. A whole `Router` would cut the clause up again by itself."""

    def __init__(self, examples: Mapping[str, str]) -> None:
        self.examples = {kind: examples_in(text) for kind, text in examples.items()}
        self._scorer = Scorer(self.examples, unknown=[])
        self._threshold = choose_threshold(self._scorer)

    def margins(self, clause: str) -> dict[str, float]:
        """How well the clause fits each kind: 0 at the router's threshold, and about 1.5 for a typical example."""
        (reading,) = self._scorer.read([clause])
        margins = dict(zip(self.examples, self._threshold.margins(reading.scores).tolist(), strict=True))
        if _A_RUN in clause:
            # Days off hold for every later plan, so a run of weekdays is one period unless it plainly recurs.
            margins["days_off"] -= PLAIN_LEAD
        return margins

    def margins_for_any_subject(self, clause: str) -> dict[str, float]:
        """An unknown subject would sway the router, so the kinds that expect one also see `SUBJECT` in its place.

        The unfamiliar words may be only a verb that the examples lack, so the clause as it stands counts too.
        """
        margins, fixed = self.margins(clause), _with_fixed_subject(clause)
        if fixed == clause:
            return margins
        for kind, margin in self.margins(fixed).items():
            blend = (margins[kind] + 2 * margin) / 3
            if kind in _EXPECT_A_SUBJECT or (kind in goals.EXAMPLES and blend > margins[kind]):
                margins[kind] = blend
        return margins

    def reversed_kinds(self, clause: str) -> set[str]:
        """The kinds that fit better once the clause's negation is taken out, which it therefore denies.

        To a router, "don't drop algebra" is much like "drop algebra". "I don't need algebra" is not caught here,
        because "I need algebra" is further from dropping it.
        """
        affirmed = _NEGATION.sub("", re.sub(r"(?i)\bcan(?:['\u2019]?t|not)\b", "can", clause))
        if affirmed == clause:
            return set()
        margins = self.margins(clause)
        return {kind for kind, margin in self.margins(affirmed).items() if margin > margins[kind]}
