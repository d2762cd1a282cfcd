"""Weighs what a search found: each passage's best excerpt, and how likely it is to answer the question."""

import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handrail.apps.support.documents.passages import Excerpt, Passage, excerpts
from handrail.apps.support.english.meaning import similarity, vector
from handrail.apps.support.english.quantities import Quantity, quantities
from handrail.apps.support.english.question import Part
from handrail.apps.support.english.words import FILLER, stem, terms, words
from handrail.models.local.encoders import Span, find_answer, relevance

# The logistic model of `Finding.chance`, fitted on the development questions of benchmarks/support_cases.
_WEIGHTS = {
    "bias": -2.0,
    "score": 0.08,
    "relevance": 0.22,
    "similarity": 1.7,
    "worst_match": 2.6,
    "foreignness": -3.0,
    "answer": 1.3,
    "no_number": -1.6,
    "yes_or_no": -1.6,
    "in_a_ticket": 1.9,  # a question in a ticket leans on its context, and so matches a page less well
}
_SYNONYM = 0.7  # by the likeness of two words
_UNRELATED = 0.45
# The numbers in "two-factor" and "2FA" count nothing.
_NAMED_BY_A_NUMBER = re.compile(r"\b(?:one|two|three)-(?!minute|hour|day|week|month|year)|\b\d[A-Z]{2}\b")
_PASSAGES_READ = 8
_EXCERPTS_RANKED = 4
_EXCERPTS_KEPT = 2


@dataclass(frozen=True)
class Finding:
    """An excerpt, as evidence for one part of a ticket. Measures that need a model are taken at first use."""

    part: Part
    passage: Passage
    excerpt: Excerpt
    score: float  # the passage's, from the search

    @property
    def text(self) -> str:
        return f"{self.passage.heading}. {self.excerpt.reading}"

    @functools.cached_property
    def relevance(self) -> float:
        """Mostly the excerpt's own; but the sentences around it may be what names its subject."""
        own, whole = (relevance(self.part.text, text) for text in (self.text, self.passage.reading()))
        return max(own, (own + whole) / 2)

    @functools.cached_property
    def answer(self) -> Span:
        """The words of the excerpt that the reading model picks as the answer."""
        return find_answer(self.part.text, self.excerpt.reading)

    @functools.cached_property
    def matches(self) -> dict[str, float]:
        """For each topic word, its likeness to the passage's nearest word: 1 if the passage has it."""
        present = sorted(set(words(self.passage.reading())) - FILLER) or [""]
        stems = set(map(stem, present))
        absent = [
            word for word in self.part.topic if stem(word) not in stems and not _abbreviates(word, present)
        ]
        nearest: list[float] = (_vectors(absent) @ _vectors(present).T).max(axis=1).tolist() if absent else []
        return dict.fromkeys(self.part.topic, 1.0) | dict(zip(absent, nearest, strict=True))

    @functools.cached_property
    def figures(self) -> list[Quantity]:
        """The excerpt's quantities that are of the kind asked for, and that the question does not give."""
        given = quantities(self.part.text)
        stated = quantities(_NAMED_BY_A_NUMBER.sub("", self.excerpt.reading))
        found = [q for q in stated if not any(map(q.equals, given))]
        if self.part.wants == "time" and "how old" not in self.part.asked.lower():
            return [quantity for quantity in found if quantity.kind.endswith("time")]
        return found if self.part.wants else [quantity for quantity in found if quantity.kind != "count"]

    @property
    def misses_something(self) -> bool:
        """Whether the question turns on a word, or asks for a number, that the passage does not have."""
        unmet = self.part.is_yes_or_no and min(self.matches.values(), default=1) < _UNRELATED
        no_number = bool(self.part.wants) and not quantities(self.passage.reading())
        return self._foreignness > 1 - _SYNONYM or unmet or no_number

    @property
    def is_a_near_miss(self) -> bool:
        """Whether the excerpt has the thing asked about, but of a related kind: a credit card for a debit card."""
        if len(self.part.foreign) != 1:
            return False
        [kind] = self.part.foreign
        thing = dict(itertools.pairwise(words(self.part.text))).get(kind, "")
        return stem(thing) in terms(self.excerpt.reading) and min(self.matches.values()) >= _UNRELATED

    @property
    def _foreignness(self) -> float:
        """How far the passage is from having the question's words that no document uses."""
        return max((1 - self.matches.get(word, 1) for word in self.part.foreign), default=0)

    def _features(self) -> dict[str, float]:
        # The reading model was not trained on statements, and finds a span for nearly any question of yes or no.
        margin = min(self.answer.margin, 0 if self.part.is_yes_or_no else 10) if self.part.is_question else 0
        return {
            "bias": 1.0,
            "score": self.score,
            "relevance": self.relevance,
            "similarity": similarity(self.part.text, self.excerpt.reading),
            "worst_match": min(self.matches.values(), default=0),
            "foreignness": self._foreignness,
            "answer": max(-15, margin) / 10,
            "no_number": float(bool(self.part.wants) and not self.figures),
            "yes_or_no": float(self.part.is_yes_or_no),
            "in_a_ticket": float(bool(self.part.context)),
        }

    @functools.cached_property
    def chance(self) -> float:
        """How likely it is that the excerpt answers the question."""
        features = self._features()
        return 1 / (1 + math.exp(-sum(weight * features[name] for name, weight in _WEIGHTS.items())))


def weigh(part: Part, ranked: Mapping[Passage, float]) -> list[Finding]:
    """The excerpts of each passage that bear most on the question, in the passages' order."""
    asked = set(terms(part.text))
    findings = []
    for passage, score in list(ranked.items())[:_PASSAGES_READ]:
        nearest = sorted(excerpts(passage), key=lambda excerpt: -len(asked & set(terms(excerpt.reading))))
        own = [Finding(part, passage, excerpt, score) for excerpt in nearest[:_EXCERPTS_RANKED]]
        findings += by_relevance(own)[:_EXCERPTS_KEPT]
    return findings


def _abbreviates(word: str, others: Sequence[str]) -> bool:
    """As "auth" does "authentication", and "config" does "configuration"."""
    return len(word) >= 4 and any(other.startswith(word) and len(other) >= 2 * len(word) for other in others)


def _vectors(texts: Sequence[str]) -> NDArray[np.float32]:
    return np.array([vector(text) for text in texts])


def by_relevance(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.relevance)
