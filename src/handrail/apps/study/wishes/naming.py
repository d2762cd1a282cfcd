"""Finds the tasks and goals that a sentence names: by number, by place, by the syllabus's label or by title."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from handrail.apps.study.goal import Goal, Item, newest_of
from handrail.apps.study.when.amounts import NUMBERS, ORDINAL, ORDINALS
from handrail.apps.study.words import EVERYDAY, alike, subject_words

_WORD = re.compile(r"\w[\w+#]*")
_COUNT = rf"(?:\d{{1,4}}|{'|'.join(word for word, value in NUMBERS.items() if word.isalpha() and value > 1)}|one)\b"
_COUNTS = rf"(?P<numbers>{_COUNT}(?:(?:,? and |, ?| ?& ?| ?- ?| to | through )#?{_COUNT})*)"
_BY_NUMBER = re.compile(rf"(?:\b(?:tasks?|numbers?|items?|steps?|rows?|no\.) #?|#(?=\d)){_COUNTS}")
# After a lone verb, as in "drop 2 and 4".
_BARE_NUMBERS = re.compile(rf"^[a-z']+ (?=\d){_COUNTS}(?= ?$|[.!]| please| to \0)")
_BY_LABEL = re.compile(rf"\b(?P<label>[a-z]+?)s? {_COUNTS}")
_BY_PLACE = re.compile(
    rf"\bthe (?P<place>{ORDINAL}|last|final|\d\d?(?=st|nd|rd|th))(?:st|nd|rd|th)?"
    rf"(?: (?P<count>{_COUNT}))?(?: (?:tasks?|items?|topics?|ones?|steps?)\b|(?(count)|(?= ?$|[,.!]| and )))"
)
_PARTS_OF_A_COURSE = ("week", "unit", "module", "chapter", "lecture", "lesson", "session")
_TYPO = 0.85  # the share of letters that a mistyped word has in common with the right one


@dataclass(frozen=True)
class Name:
    """Words that name tasks, or a whole goal. With no `items` and no `goal`, they name a task that is not there."""

    start: int
    end: int
    items: list[Item] = field(default_factory=list)
    goal: Goal | None = None


def find_names(text: str, goals: Sequence[Goal], ordinary: Container[str]) -> list[Name]:
    """`text` is in lower case, with its times blanked by NULs. Words in `ordinary` qualify no title."""
    names: list[Name] = []
    for found in (_whole_titles(text, goals), _numbers(text, goals), _parts_of_titles(text, goals, ordinary)):
        for name in found:
            if not any(name.start < other.end and other.start < name.end for other in names):
                names.append(name)
    return sorted(names, key=lambda name: name.start)


def _items_of(goals: Sequence[Goal]) -> list[Item]:
    return [item for goal in goals for item in goal.items]


def _whole_titles(text: str, goals: Sequence[Goal]) -> Iterator[Name]:
    """The longest first, so that "Probability II" is not taken for "Probability"."""
    titled: list[tuple[str, list[Item], Goal | None]] = [
        (item.title, [item], None) for item in _items_of(goals)
    ]
    titled += [(goal.name, [], goal) for goal in goals if subject_words(goal.name)]
    for title, items, goal in sorted(titled, key=lambda entry: -len(entry[0])):
        words = [re.escape(word.removesuffix("s")) + "s?" for word in _WORD.findall(title.lower())]
        if not words:
            continue
        pattern = "[^a-z0-9]{1,4}".join(words)
        for match in re.finditer(rf"(?<!\w){pattern}(?![\w+#])", text):
            yield Name(*match.span(), items, goal)


def _numbers(text: str, goals: Sequence[Goal]) -> Iterator[Name]:
    items = _items_of(goals)
    for match in _BY_LABEL.finditer(text):
        labels = {f"{match['label']} {number}" for number in _listed(match["numbers"])}
        labelled = [item for item in items if labels & {label.lower() for label in item.labels}]
        if labelled or (match["label"] in _PARTS_OF_A_COURSE and any(item.labels for item in items)):
            yield Name(*match.span(), labelled)
    for match in _BY_NUMBER.finditer(text):
        yield Name(*match.span(), _with_numbers(_listed(match["numbers"]), items))
    newest = _items_of(newest_of(goals))
    for match in _BY_PLACE.finditer(text):
        count = _listed(match["count"] or "1")[0]
        if match["place"] in ("last", "final"):
            yield Name(*match.span(), newest[-count:])
        else:
            place = ORDINALS.get(match["place"]) or int(match["place"])
            yield Name(*match.span(), newest[place - 1 : place - 1 + count])
    if bare := _BARE_NUMBERS.search(text):
        yield Name(*bare.span("numbers"), _with_numbers(_listed(bare["numbers"]), items))


def _listed(words: str) -> list[int]:
    """The numbers of "2, 4 and 6-8"."""
    numbers: list[int] = []
    for is_end, count in re.findall(rf"(-|to|through)? ?#?\b({_COUNT})", words):
        number = int(NUMBERS.get(count) or count)
        if is_end and numbers:
            numbers += range(numbers[-1] + 1, number + 1)
        else:
            numbers.append(number)
    return numbers


def _with_numbers(numbers: list[int], items: list[Item]) -> list[Item]:
    """Written tasks go by their numbers on the list, and proposed ones by their places. All must be there."""
    by_number = {item.id: item for item in items if item.id} or dict(enumerate(items, 1))
    if not set(numbers) <= by_number.keys():
        return []
    return [by_number[number] for number in numbers]


def _parts_of_titles(text: str, goals: Sequence[Goal], ordinary: Container[str]) -> Iterator[Name]:
    """Runs of words that some title has. The longest run wins, and names every task that has all of it."""
    words = [word for word in _WORD.finditer(text) if word[0] not in EVERYDAY]
    at = 0
    while at < len(words):
        run, items, goal = _longest_run(words[at:], text, goals)
        if run and not _is_qualified(text, run[0].start(), run[-1].end(), ordinary):
            yield Name(run[0].start(), run[-1].end(), [] if goal else items, goal)
        at += len(run) or 1


def _longest_run(
    words: list[re.Match[str]], text: str, goals: Sequence[Goal]
) -> tuple[list[re.Match[str]], list[Item], Goal | None]:
    best: tuple[list[re.Match[str]], list[Item], Goal | None] = [], [], None
    items, named_goals = _items_of(goals), list(goals)
    for length, word in enumerate(words, 1):
        items = [item for item in items if _has(item.title, word[0])]
        named_goals = [goal for goal in named_goals if _has(goal.name, word[0])]
        gap = text[words[length - 2].end() : word.start()] if length > 1 else ""
        if not (items or named_goals) or len(gap.split()) > 2 or re.search(r"[.;!?\0]", gap):
            break
        said = text[words[0].start() : word.end()]
        # One word such as "review" or "exam" is too common to name a task, but "practice problems" will do.
        if subject_words(said):
            best = words[:length], items, next(iter(named_goals), None)
        elif length > 1 and items:
            best = words[:length], items, None
    return best


def _has(title: str, word: str) -> bool:
    for known in _WORD.findall(title.lower()):
        if known == word or (known not in EVERYDAY and min(len(known), len(word)) > 3 and alike(word, known)):
            return True
        if len(word) > 5 and word[0] == known[0] and SequenceMatcher(None, word, known).ratio() >= _TYPO:
            return True
    return False


def _is_qualified(text: str, start: int, end: int, ordinary: Container[str]) -> bool:
    """Whether a subject word adjoins these, as when "linear regression" is said of "Linear equations"."""
    before, after = re.search(r"\w+ (\w+) $", text[:start]), re.match(r" (\w+)", text[end:])
    neighbours = [match[1] for match in (before, after) if match]
    return any(subject_words(word) and word not in ordinary for word in neighbours)
