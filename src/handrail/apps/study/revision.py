"""How a student's words, such as "make it lighter", change a plan.

Code makes the changes that are about size, dates or single tasks. Each step acts on the words that it knows and
returns the rest. What is left at the end is a wish for the model.
"""

import re
import statistics
from datetime import date, timedelta

from handrail.apps.study.brief import Brief, names_a_subject
from handrail.apps.study.deadlines import without_times
from handrail.apps.study.plan import StudyTask, rescale
from handrail.apps.study.schedule import DEFAULT_DAYS, DEFAULT_HOURS_A_DAY
from handrail.apps.study.words import shared_words, subject_words, title_key

_MOST_WISHES = 4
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
_MORE_TIME = re.compile(
    r"\b(?:more time(?! on\b)|(?:another|an extra|one more) week|a week (?:later|longer))\b"
)
_DROP = re.compile(
    r"(?:\b(?:drop|remove|skip|delete|without|leave out|take out|get rid of|no more"
    r"|already (?:know|did|covered)(?!.*\bbut\b))\b"
    r"|^no(?= \w+(?:,? please)?\W*$))(.*)"
)
_NEXT_WISH = re.compile(r"\b(?=(?:add|include|focus|keep|but|so|because|more|less)\b)")
_SHIFT = re.compile(
    r"\b(?:(?P<less>(?:focus |concentrate )?less|fewer|too much|not so much)|more|focus|concentrate)"
    r"(?: (?:more|time|hours|focus|on)\b)* (?P<subject>.+?)(?=[,.;!?]| and (?:less|more|add|drop)\b|$)"
)
_NOT_A_SHIFT = re.compile(r"\b(?:only|just|instead)\b")
_TURNED_ROUND = re.compile(
    r"(?:\b(?:no|not|never|cannot|dont|cant|stop|avoid|reduce|cut|lower|drop|remove|without)|n['\u2019]t)"
    r"(?: (?!(?:and|but|so)\b)\w+){0,3} $"
)
_QUALIFIED = re.compile(r"[^,.;!?]*?\b(?:except|apart from|than|but not)\b")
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
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6}


def is_revision(text: str) -> bool:
    """Whether these words, said after a plan, are about that plan and start no new one."""
    words = text.lower()
    rest = words
    for pattern in (_MORE_TIME, _FEWER, _LIGHTER, _HEAVIER, _FILLER):
        rest = pattern.sub(" ", rest)
    changes = rest != words or without_times(words).split() != words.split()
    asks_how_it_went = re.search(r"\b(?:how (?:did|have|was|am)|did i|have i|was i|am i)\b", words)
    return bool(_ABOUT_THE_PLAN.match(words)) or (
        changes and not asks_how_it_went and not names_a_subject(rest)
    )


def revise(brief: Brief, wish: str, today: date) -> None:
    before = brief.model_copy(deep=True)
    words = _move_dates(brief, wish.lower(), today)
    words = _shift_time(brief, words)
    words = _resize(brief, words)
    words = _drop_tasks(brief, words)
    words = _add_task(brief, words, wish)
    # Once code has made a change, other words are only the reason for it, unless they speak of content.
    if brief.plan and subject_words(_FILLER.sub(" ", words)) and (brief == before or _CONTENT.search(words)):
        brief.wishes, brief.stale = [*brief.wishes, wish][-_MOST_WISHES:], True
    if brief.model_dump(exclude={"scale"}) == before.model_dump(exclude={"scale"}):
        brief.gaps["change"] = "What should change? You can give a deadline or hours a day, or say 'lighter'."


def _meant(phrase: re.Match[str] | None) -> bool:
    """Whether it was said, with no word just before it that turns it round, as in "no need to drop"."""
    return phrase is not None and not _TURNED_ROUND.search(phrase.string, 0, phrase.start())


def _move_dates(brief: Brief, words: str, today: date) -> str:
    if _MORE_TIME.search(words) and (brief.deadline or brief.plan):
        brief.deadline = (brief.deadline or today + timedelta(DEFAULT_DAYS)) + timedelta(7)
    words = _MORE_TIME.sub(" ", words)
    brief.read_times(words, today)
    return without_times(words)


def _shift_time(brief: Brief, words: str) -> str:
    """More of a part that the plan already has doubles its hours, and less of it halves them."""
    if not brief.plan or _NOT_A_SHIFT.search(words):
        return words
    tasks = brief.plan.tasks
    for found in _SHIFT.finditer(words):
        subject = found["subject"]
        named = [
            task for task in tasks if shared_words(subject, task.task_title) == len(subject_words(subject))
        ]
        if 0 < len(named) < len(tasks) and _meant(found):
            rescale(named, 0.5 if found["less"] else 2)
            words = words.replace(found[0], " ")
    return words


def _resize(brief: Brief, words: str) -> str:
    if brief.plan and _meant(_FEWER.search(words)):
        brief.plan.tasks = brief.plan.tasks[: max(1, int(len(brief.plan.tasks) * _STEP))]
    factor = (
        _STEP if _meant(_LIGHTER.search(words)) else 1 / _STEP if _meant(_HEAVIER.search(words)) else None
    )
    if factor and re.search(r"\bhal(?:f|ve)\b", words):
        factor = 0.5
    if factor and brief.plan:
        brief.scale *= factor
        rescale(brief.plan.tasks, factor)
    elif factor:  # catching up has no plan to scale, so the pace changes
        brief.hours_a_day = min(max(round((brief.hours_a_day or DEFAULT_HOURS_A_DAY) * factor, 1), 0.25), 24)
    return _FEWER.sub(" ", _HEAVIER.sub(" ", _LIGHTER.sub(" ", words)))


def _add_task(brief: Brief, words: str, wish: str) -> str:
    """The title comes from the `wish` as it was typed, which still has its capitals."""
    found = _ADD.search(wish)
    if not (found and brief.plan and _meant(_ADD.search(words))) or _NO_TITLE.fullmatch(found[1].strip()):
        return words
    title = found[1].strip()
    if title_key(title) not in {title_key(task.task_title) for task in brief.plan.tasks}:
        hours = statistics.median_low(task.estimated_hours for task in brief.plan.tasks)
        brief.plan.tasks.append(StudyTask(task_title=title[0].upper() + title[1:], estimated_hours=hours))
    return _ADD.sub(" ", words)


def _drop_tasks(brief: Brief, words: str) -> str:
    found = _DROP.search(words)
    if not (found and brief.plan and _meant(found)) or _QUALIFIED.match(found[1]):
        return words
    named, *after = _NEXT_WISH.split(found[1], maxsplit=1)
    dropped = _tasks_named(named, brief.plan.tasks)
    if not 0 < len(dropped) < len(brief.plan.tasks):
        return words
    brief.plan.tasks = [task for task in brief.plan.tasks if task not in dropped]
    return " ".join([words[: found.start()], *after])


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
