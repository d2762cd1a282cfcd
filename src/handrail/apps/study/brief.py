"""What the Planner knows of what the student wants, and how their words change it."""

import re
import statistics
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel

from handrail.apps.study import deadlines
from handrail.apps.study.deadlines import Unclear
from handrail.apps.study.destinations.base import MAX_TASK_HOURS
from handrail.apps.study.plan import StudyTask, SyllabusPlan
from handrail.apps.study.schedule import DEFAULT_HOURS_A_DAY
from handrail.apps.study.words import shared_words, subject_words, title_key

Gap = Literal["subject", "deadline", "hours", "change"]
MOST_WISHES = 4
_STEP = 0.7

_LIGHTER = re.compile(
    r"\b(?:lighte[nr]|easier|shorte[nr]|gentler|smaller|reduce|halve|cut (?:it )?(?:down|back)|tone it down"
    r"|(?:less|fewer) (?:work|time|hours|intense|demanding|heavy)|too (?:much|many hours|heavy|hard|intense|long))\b"
)
_HEAVIER = re.compile(
    r"\b(?:heavier|harder|tougher|longer|more (?:work|hours|intense|demanding|thorough)"
    r"|too (?:light|easy|little|short)|not enough(?: work| hours)?)\b"
)
_FEWER = re.compile(r"\b(?:fewer|less|too many) tasks\b")
_MORE_TIME = re.compile(r"\b(?:more time|(?:another|an extra|one more) week|a week (?:later|longer))\b")
_DROP = re.compile(r"\b(?:drop|remove|skip|delete|without|leave out|take out|get rid of)\b(.*)")
_ABOUT_THE_PLAN = re.compile(
    r"^\W*(?:(?:actually|please|ok|no|now|and|but|can you|could you)\W+)*"
    r"(?:(?:make|change|move|push|spread) (?:it|that|this|them|the (?:plan|deadline|tasks))\b"
    r"|(?:add|include|drop|remove|skip|delete|replace|swap|focus|more|less|fewer|without|leave out|take out)\b)"
)
_FILLER = re.compile(
    r"\b(?:bit|little|way|far|slightly|even|overall|load|workload|spread|spend|manage|half)\b"
)
_ADD = re.compile(
    r"\b(?:add|include) (?:(?:an?|some|one|another) )?(?:tasks? (?:for|on|about|to) )?([^,.;!?]{1,100})", re.I
)
_NO_TITLE = re.compile(r"(?:\w+ )?(?:more )?(?:tasks?|hours?|days?|weeks?|time|work|detail|more)|", re.I)
_CONTENT = re.compile(r"\b(?:focus|concentrate|replace|swap|cover|emphasi[sz]e|more on|less on)\b")
_OCCASION = re.compile(r"\b(?:exam|final|midterm|test|quiz|paper|assignment|homework)s?\b")
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6}


class Brief(BaseModel):
    """It is also all that a conversation remembers, so it stays small: one plan and the last few wishes."""

    request: str
    deadline: date | None = None
    hours_a_day: float | None = None
    plan: SyllabusPlan | None = None
    wishes: list[str] = []
    scale: float = 1
    """How much lighter or heavier than the model's estimates the student wants it."""
    stale: bool = False
    """Whether the model has yet to hear the last wish."""
    written: SyllabusPlan | None = None
    """The version that is on the list, which a revision replaces."""
    catch_up: bool = False
    gaps: dict[Gap, str] = {}
    """What must be asked before planning, and the question for each."""

    def read_times(self, text: str, today: date, *, deadline: bool = True, hours: bool = True) -> None:
        try:
            self.deadline = (deadline and deadlines.find_deadline(text, today)) or self.deadline
        except Unclear as error:
            self._ask("deadline", error)
        try:
            self.hours_a_day = (hours and deadlines.find_hours_a_day(text)) or self.hours_a_day
        except Unclear as error:
            self._ask("hours", error)

    @property
    def question(self) -> str | None:
        return self.gaps[min(self.gaps)] if self.gaps else None

    def hear_answer(self, text: str, today: date) -> None:
        gap = min(self.gaps)
        del self.gaps[gap]
        if gap == "subject" and not can_be_planned(text):
            self.gaps[gap] = "Which subject or exam is it for?"
        elif gap == "subject":
            self.request = f"{self.request}\nThe subject: {text}"
            self.read_times(text, today)
        elif gap == "change":
            self.revise(text, today)
        elif gap == "hours":
            try:
                self.hours_a_day = deadlines.read_hours_a_day(text)
            except Unclear as error:
                self._ask("hours", error)
        else:
            try:
                self.deadline = deadlines.read_deadline(text, today)
            except Unclear as error:
                self._ask("deadline", error)

    def check_deadline(self, today: date) -> None:
        """A run may wait for days, and outlive its deadline."""
        if self.deadline and self.deadline < today and "deadline" not in self.gaps:
            self._ask("deadline", Unclear(f"{deadlines.spell(self.deadline, today)} has passed."))

    def adopt(self, plan: SyllabusPlan) -> None:
        """A revision keeps its topic's name, so that its tasks stay together on the list."""
        plan.topic_name = self.plan.topic_name if self.plan else plan.topic_name
        self.plan, self.stale = plan, False
        if self.scale != 1:
            _scale(plan, self.scale)

    def _ask(self, gap: Gap, problem: Unclear) -> None:
        question = "When is the deadline?" if gap == "deadline" else "How many hours a day can you study?"
        self.gaps[gap] = f"{problem} {question}"

    def revise(self, wish: str, today: date) -> None:
        """Code makes the changes that are about size, dates or single tasks. The rest go to the model."""
        before = self.model_copy(deep=True)
        words = wish.lower()
        if _MORE_TIME.search(words) and self.deadline:
            self.deadline += timedelta(7)
        words = _MORE_TIME.sub(" ", words)
        self.read_times(words, today)
        rest = self._drop_tasks(self._resize(deadlines.without_times(words)))
        rest = self._add_task(rest, wish)
        # Once code has made a change, other words are only the reason for it, unless they speak of content.
        if self.plan and subject_words(_FILLER.sub(" ", rest)) and (self == before or _CONTENT.search(rest)):
            self.wishes, self.stale = [*self.wishes, wish][-MOST_WISHES:], True
        if self.model_dump(exclude={"scale"}) == before.model_dump(exclude={"scale"}):
            self.gaps["change"] = (
                "What should change? You can give a deadline or hours a day, or say 'lighter'."
            )

    def _resize(self, words: str) -> str:
        if self.plan and _FEWER.search(words):
            self.plan.tasks = self.plan.tasks[: max(1, int(len(self.plan.tasks) * _STEP))]
        factor = _STEP if _LIGHTER.search(words) else 1 / _STEP if _HEAVIER.search(words) else None
        if factor and re.search(r"\bhal(?:f|ve)\b", words):
            factor = 0.5
        if factor and self.plan:
            self.scale *= factor
            _scale(self.plan, factor)
        elif factor:
            self.hours_a_day = min(
                max(round((self.hours_a_day or DEFAULT_HOURS_A_DAY) * factor, 1), 0.25), 24
            )
        return _FEWER.sub(" ", _HEAVIER.sub(" ", _LIGHTER.sub(" ", words)))

    def _add_task(self, words: str, wish: str) -> str:
        found = _ADD.search(wish)
        if not (found and self.plan and _ADD.search(words)) or _NO_TITLE.fullmatch(found[1].strip()):
            return words
        title = found[1].strip()
        if title_key(title) not in {title_key(task.task_title) for task in self.plan.tasks}:
            hours = statistics.median_low(task.estimated_hours for task in self.plan.tasks)
            self.plan.tasks.append(StudyTask(task_title=title[0].upper() + title[1:], estimated_hours=hours))
        return _ADD.sub(" ", words)

    def _drop_tasks(self, words: str) -> str:
        found = _DROP.search(words)
        if not found or not self.plan:
            return words
        named, *after = re.split(r"\b(?=add|include|focus)", found[1], maxsplit=1)
        dropped = _tasks_named(named, self.plan.tasks)
        if not 0 < len(dropped) < len(self.plan.tasks):
            return words
        self.plan.tasks = [task for task in self.plan.tasks if task not in dropped]
        return " ".join([words[: found.start()], *after])


def names_a_subject(request: str) -> bool:
    return bool(subject_words(deadlines.without_times(request)))


def can_be_planned(request: str) -> bool:
    """An exam with no subject still gets a general plan."""
    return names_a_subject(request) or bool(_OCCASION.search(request.lower()))


def is_revision(text: str) -> bool:
    """Whether these words, said after a plan, are about that plan and start no new one."""
    words = text.lower()
    rest = words
    for pattern in (_MORE_TIME, _FEWER, _LIGHTER, _HEAVIER, _FILLER):
        rest = pattern.sub(" ", rest)
    changes = rest != words or deadlines.without_times(words).split() != words.split()
    asks_how_it_went = re.search(r"\b(?:how (?:did|have|was|am)|did i|have i|was i|am i)\b", words)
    return bool(_ABOUT_THE_PLAN.match(words)) or (
        changes and not asks_how_it_went and not names_a_subject(rest)
    )


def _scale(plan: SyllabusPlan, factor: float) -> None:
    for task in plan.tasks:
        task.estimated_hours = min(max(round(task.estimated_hours * factor * 4) / 4, 0.25), MAX_TASK_HOURS)


def _tasks_named(words: str, tasks: list[StudyTask]) -> list[StudyTask]:
    """Each part names a task by its place in the list, or by the words of its title."""
    places = _ORDINALS | {"last": len(tasks)} | {str(number): number for number in range(1, len(tasks) + 1)}
    named: set[int] = set()
    for part in re.split(r",|\band\b", words):
        if numbers := {places[word] for word in re.findall(r"\w+", part) if word in places}:
            spelled = [
                n
                for n, task in enumerate(tasks, 1)
                if f" {title_key(part)} " in f" {title_key(task.task_title)} "
            ]
            named.update(spelled if spelled and not part.strip().isdecimal() else numbers)
        else:
            shared = [shared_words(part, task.task_title) for task in tasks]
            named.update(number for number, count in enumerate(shared, 1) if count == max(shared) > 0)
    return [task for number, task in enumerate(tasks, 1) if number in named]
