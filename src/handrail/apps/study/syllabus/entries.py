"""Parts the text of a schedule's unit into its topic and its assessments, and leaves out its days off."""

import re
from dataclasses import dataclass

from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.units import LABEL, Unit

_NUMBER = (
    r"(?: ?#? ?\d{1,2}\b(?![/.:]\d| ?%)| (?-i:[IVX]{1,4})\b"
    r"| (?:one|two|three|four|five|six|seven|eight|nine|ten)\b)"
)
_EXAM = re.compile(
    rf"\b(?:(?:final|mid-?term|mid-semester)(?: exam(?:ination)?| test){_NUMBER}?"
    rf"|mid-?term{_NUMBER}?(?! (?:project|report|paper|essay))"
    rf"|(?:exam|test|quiz){_NUMBER}|^(?:exam|test|quiz|finals?(?: week)?)$)"
    r"(?!(?: exam)?(?:\w*| \d+) (?:review|prep|solutions|answers|returned))",
    re.I,
)
_WORK = re.compile(
    r"\b(?:(?:final|group|term|research|course|lab|coding|programming|midterm|first|second|close) )*"
    r"(?:homework|hw|problem set|p-?set|ps|assignment|project|essay|paper|report|proposal|draft|presentation|lab|"
    r"p\d|pa|deliverable|milestone|literature review)"
    rf"s?(?: (?:proposal|draft|(?:\w+ )?report|presentation))?\b{_NUMBER}?",
    re.I,
)
_DUE = re.compile(r"\b(?:due|deadline|submit|hand in)\b(?! (?:to|process|diligence))", re.I)
_NAMED_AS_DUE = re.compile(r"Due: ([A-Z][^:(),;]{3,40}?)(?: ?[:(,;]|$)")
_HANDED_OUT = re.compile(r"\W*(?:is )?(?:assigned|out|released|posted|given)\b", re.I)
_NO_CLASS = re.compile(
    r"\bno (?:in-?person[ -])?(?:class|lecture|meeting|session|lab|school)"
    r"|\b(?:spring|fall|autumn|winter|easter|term|semester|study|thanksgiving|christmas|mid-?\w+)"
    r" (?:break|recess|vacation)\b|\b(?:reading|revision) (?:week|day|period)\b|"
    r"\b(?:labou?r|memorial|mlk|veterans'?|presidents'?) day\b|\bholiday\b|\bthanksgiving\b|\bcancell?ed\b|"
    r"^(?:(?:coffee |tea |lunch )?break|lunch|recess|vacation|half[ -]term|tb[ad]|n/a|total)\W*$",
    re.I,
)
_LEADERS = re.compile(r"(?: ?\.){5,}.*")  # the dots that lead to a week or a page
_REVIEW_OF = re.compile(r"(?i)\b(?:review|revision|prep\w*) (?:for|of) (?:the )?$")


@dataclass(frozen=True)
class Assessment:
    """`when` has its own date, if it is given one."""

    title: str
    is_exam: bool
    when: str = ""

    @property
    def hours(self) -> float:
        """A guess, which the student can change."""
        if re.search(r"(?i)quiz|homework|hw|lab", self.title):
            return 1
        return 2 if re.search(r"(?i)set|assignment|proposal|reading", self.title) else 4


def topic_and_assessments(unit: Unit) -> tuple[str, list[Assessment]]:
    topics, assessments, text = [], [], unit.text
    for aside in re.finditer(r" ?[(\[]([^()\[\]]*)[)\]]", unit.text):
        found = assessments_in(aside[1])
        if found or _NO_CLASS.search(aside[1]):
            text = text.replace(aside[0], "")
            assessments += found
    for part in text.split("; "):
        part = _without_label(part)
        found = assessments_in(part)
        assessments += found
        if found:  # the topic is what comes before
            begins = max(part.lower().find(found[0].title.lower()), 0)
            part = re.sub(r"(?i)\b(?:due|in-class|and)\W*$", "", part[:begins])
        elif (work := _WORK.match(part)) and _HANDED_OUT.match(part, work.end()):
            continue
        topics.append(without_days_off(part))
    assessments += [one for note in unit.notes for one in assessments_in(note)]
    return "; ".join(filter(None, topics)), assessments


def _without_label(text: str) -> str:
    """Of "Lecture 3: Sorting" or "3: Sorting", the topic."""
    label = LABEL.match(text) or re.match(r"\d{1,2}(?:[-.]\d{1,2})?(?=: )", text)
    rest = text[label.end() :] if label else text
    return rest.lstrip(" :.-\u2013") if rest[:1] in (":", ".") or rest[:2] in (" -", " \u2013") else text


def without_days_off(text: str) -> str:
    """Of "Labor Day, then pointers", the second part."""
    if re.match(r"(?i)\W*no (?:class|lecture)(?:es|s)?\W", text):
        return ""  # what follows is only the reason
    if _NO_CLASS.search(text):
        parts = re.split(r", | [-\u2013\u2014] |(?i: (?=no class))|(?<=[a-z]) (?=[A-Z]{4})", text)
        text = ", ".join(part for part in parts if not _NO_CLASS.search(part))
    if not re.search(r"[^\W\d_]|\d{3}", DATE.sub("", text)):  # nothing is left but a date or a row's number
        return ""
    return _LEADERS.sub("", text).strip(" ,;:*|/&-\u2013\u2014")


def assessments_in(text: str) -> list[Assessment]:
    """The exams that it names, and the work that it says is due."""
    found = [(match, True) for match in _EXAM.finditer(text) if not _REVIEW_OF.search(text[: match.start()])]
    if _DUE.search(text):
        work = [match for match in _WORK.finditer(text) if not _HANDED_OUT.match(text, match.end())]
        found += [(match, False) for match in work if _is_said_to_be_due(text, match)]
    if not found and (named := _NAMED_AS_DUE.match(text)) and not DATE.search(named[1]):
        date = DATE.search(text)
        return [Assessment(named[1], False, date[0] if date else "")]
    # In "Exam 2 (Midterm)", the second is only another name for the first.
    found = [(match, is_exam) for match, is_exam in found if not re.search(r"\d \($", text[: match.start()])]
    found.sort(key=lambda pair: pair[0].start())
    ends = [match.start() for match, _ in found[1:]] + [len(text)]
    assessments = []
    for (match, is_exam), end in zip(found, ends, strict=False):
        date = DATE.search(text, match.end(), end)
        title = match[0][0].upper() + match[0][1:]
        assessments.append(Assessment(title, is_exam, date[0] if date else ""))
    return assessments


def _is_said_to_be_due(text: str, work: re.Match[str]) -> bool:
    before, after = text[: work.start()], text[work.end() :]
    follows_due = re.fullmatch(r"(?i)due:? (?:\w+ )?", before)
    is_in_a_list = re.match(r"(?i)due: .*[;,] $", before)
    return bool(follows_due or is_in_a_list or re.match(r"(?i)\W*(?:(?:is|are) )?(?:due|deadline)\b", after))
