"""From a customer's ticket to the sections that are most likely to answer it."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from handrail.apps.support.documents.index import Index, Scores
from handrail.apps.support.documents.passages import Passage
from handrail.apps.support.documents.pieces import has_steps
from handrail.apps.support.english.meaning import similarity
from handrail.apps.support.english.question import Part, specifics, split_ticket, without
from handrail.apps.support.english.synonyms import with_initials_spelled_out, with_synonym
from handrail.models.local.encoders import relevance

RESULTS = 8
_CANDIDATES = 20
_PER_SECTION = 2
_FOREIGN_WORDS = 4  # how many words of a question are looked up among the folder's own
# The weight of each sign in a passage's score. They were fitted on the development questions of
# benchmarks/support_centres.py, and rounded.
_RELEVANCE = 0.5  # the ranking model's logit, from about -11 to 11
_MEANING = 30.0  # the likeness of the passage to the whole ticket
_HEADING = 16.0  # the likeness of its headings to the question
_PAGE = 2.0  # its page's score in the index, in standard deviations
_STEPS = 6.0  # it has steps, and the customer asks how
_OPPOSITE = -3.0
# The models see little difference between turning a thing on and turning it off.
_UNDOES = re.compile(
    r"\b(?:disabl|deactivat|remov|delet|cancel|disconnect|uninstall|revok|stop)|\boff\b", re.I
)


class Finder:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._scores = functools.lru_cache(maxsize=32)(self._index_scores)

    def parts(self, ticket: str) -> list[Part]:
        """What the ticket asks, with each `text` ready to be searched for."""
        return [self._focused(part) for part in split_ticket(ticket)]

    def search(self, ticket: str, within: Sequence[str] = ()) -> list[Passage]:
        """The best passages for each thing that is asked, in turn."""
        found = [self.search_part(part, within) for part in self.parts(ticket)]
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*found))
        return list(dict.fromkeys(filter(None, in_turn)))

    def search_part(self, part: Part, within: Sequence[str] = ()) -> list[Passage]:
        own, pages = self._scores(part)
        candidates = _varied(self._index.best(own + pages, 10 * _CANDIDATES, within))
        return list(self.rank(part, candidates[:_CANDIDATES]))[:RESULTS]

    def rank(self, part: Part, passages: Sequence[Passage]) -> dict[Passage, float]:
        """The passages with their scores, the best first."""
        scores = {passage: self._score(part, passage) for passage in passages}
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

    def _focused(self, part: Part) -> Part:
        """The ranking model is lost in a whole ticket, so a question gets only the context that it needs."""
        text = self._in_their_words(self._tidied(part.text))
        foreign = tuple(filter(self._index.lacks, specifics(text)))
        part = replace(part, text=text, context=tuple(map(self._tidied, part.context)), foreign=foreign)
        if part.stands_alone or not part.context:
            return part
        subject = max(part.context, key=lambda statement: self._index.likeness(statement).max())
        return replace(part, text=f"{subject} {part.text}".strip())

    def _tidied(self, text: str) -> str:
        return without(self._index.house_names, self._index.speller.correct(text))

    def _in_their_words(self, question: str) -> str:
        """A word that no document uses is changed for one that means the same in the nearest passages."""
        foreign = list(filter(self._index.lacks, specifics(question)))[:_FOREIGN_WORDS]
        nearest = self._index.search(question, RESULTS) if foreign else []
        known = {word for passage in nearest for word in specifics(passage.reading())}
        for word in foreign:
            spelled_out = with_initials_spelled_out(question, word, [passage.heading for passage in nearest])
            question = with_synonym(question, word, known) if spelled_out == question else spelled_out
        return question

    def _index_scores(self, part: Part) -> tuple[Scores, Scores]:
        """Of each passage, and of its page. The question and the whole ticket count equally."""
        own = (self._index.scores(part.text) + self._index.scores(part.with_context)) / 2
        return own, self._index.page_scores(own)

    def _score(self, part: Part, passage: Passage) -> float:
        score = _RELEVANCE * relevance(part.text, passage.reading())
        score += _HEADING * similarity(part.text, passage.heading)
        row = self._index.rows.get(passage)
        if row is not None:  # a run that was stored may hold a passage that has changed since
            _, pages = self._scores(part)
            score += _MEANING * self._index.likeness(part.with_context)[row] + _PAGE * pages[row]
        if part.asks_how and has_steps(passage.whole):
            score += _STEPS
        if is_opposite(part, passage):
            score += _OPPOSITE
        return float(score)


def is_opposite(part: Part, passage: Passage) -> bool:
    """Whether the section is about undoing something, and the ticket is not."""
    own_heading = passage.heading.rpartition(" > ")[2]
    return bool(_UNDOES.search(own_heading)) and not _UNDOES.search(part.with_context)


def _varied(passages: list[Passage]) -> list[Passage]:
    """The first few of each section, so that the rows of one table cannot crowd out everything else."""
    seen: Counter[tuple[str, str]] = Counter()
    kept = []
    for passage in passages:
        seen[passage.doc, passage.whole] += 1
        if seen[passage.doc, passage.whole] <= _PER_SECTION:
            kept.append(passage)
    return kept
