"""Finds what a task that the student adds is to be called."""

import re

from handrail.apps.study.examples import changes as examples
from handrail.apps.study.tasklist import MAX_TITLE
from handrail.apps.study.when.dates import Unclear
from handrail.apps.study.wishes.changes import Change
from handrail.apps.study.wishes.clauses import SUBJECT, Span, examples_in
from handrail.apps.study.words import EVERYDAY, subject_words
from handrail.text.display import clipped

# The words round the subject in the examples of adding one. Some are also in titles: "Mock exam", "Big O".
_FRAMES = " ".join(line for line in examples_in(examples.EXAMPLES["add"].lower()) if SUBJECT in line)
_ADDING_WORDS = (frozenset(re.findall(r"\w+", _FRAMES)) | EVERYDAY) - {SUBJECT, "exam", "change", "big"}
_ANY_VERB = re.compile(r"^\W*\w+ (?:in|on) (?=an? |some )", re.I)  # as in "slot in a past paper"
_INSIDE_A_TITLE = {"of", "and", "on", "in", "the", "for", "to", "a", "with"}


def title_in(change: Change) -> str:
    """The student's own words for a new task, without those round them that only ask to add it."""
    text = change.words
    spans: list[Span] = [*change.times, *(name for name in change.names if name.goal)]
    for span in spans:
        start, end = span.start - change.start, span.end - change.start
        text = text[:start] + "," * (end - start) + text[end:]
    text = _ANY_VERB.sub(",", text)
    runs: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"\w[\w+#'\u2019-]*|[,;]", text):
        parts = set(re.findall(r"\w+", word[0].lower()))
        if not parts <= _ADDING_WORDS or (word[0].isdecimal() and runs[-1]):
            runs[-1].append(word)
        elif word[0].lower() not in _INSIDE_A_TITLE:
            runs.append([])
    run = max(runs, key=lambda run: (sum(len(subject_words(word[0])) for word in run), len(run)))
    if not run:
        raise Unclear("What should the new task be called?")
    title = clipped(text[run[0].start() : run[-1].end()], MAX_TITLE)
    return title[0].upper() + title[1:]
