"""Weighs what a search found: each passage's best excerpt, and how likely it is to answer the question."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handrail.apps.support.documents.passages import Excerpt, Passage, excerpts
from handrail.apps.support.english.quantities import Quantity, quantities
from handrail.apps.support.english.question import Part
from handrail.apps.support.english.words import FILLER, stem, terms, words
from handrail.models.local.embedding import Embedder
from handrail.models.local.encoders import Span, find_answer, relevance

# The logistic model of `Finding.chance`, fitted on the development questions of benchmarks/support.py.
_WEIGHTS = {
    "bias": -0.8,
    "relevance": 0.44,
    "similarity": 1.75,
    "worst_match": 2.0,
    "answer": 0.5,
    "no_number": -2.3,
}
_PASSAGES_READ = 8
_EXCERPTS_RANKED = 4
_EXCERPTS_KEPT = 2


@dataclass(frozen=True)
class Finding:
    """An excerpt, as evidence for one part of a ticket. Measures that need a model are taken at first use."""

    part: Part
    passage: Passage
    excerpt: Excerpt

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
        absent = [word for word in self.part.topic if stem(word) not in stems]
        nearest: list[float] = (_vectors(absent) @ _vectors(present).T).max(axis=1).tolist() if absent else []
        return dict.fromkeys(self.part.topic, 1.0) | dict(zip(absent, nearest, strict=True))

    @functools.cached_property
    def figures(self) -> list[Quantity]:
        """The excerpt's quantities that are of the kind asked for, and that the question does not give."""
        given = quantities(self.part.text)
        found = [q for q in quantities(self.excerpt.reading) if not any(map(q.equals, given))]
        if self.part.wants == "time" and "how old" not in self.part.asked.lower():
            return [quantity for quantity in found if quantity.kind.endswith("time")]
        return found if self.part.wants else [quantity for quantity in found if quantity.kind != "count"]

    def _features(self) -> dict[str, float]:
        # The reading model was not trained on statements, and finds a span for nearly any question of yes or no.
        margin = min(self.answer.margin, 0 if self.part.is_yes_or_no else 10) if self.part.is_question else 0
        return {
            "bias": 1.0,
            "relevance": self.relevance,
            "similarity": similarity(self.part.text, self.excerpt.reading),
            "worst_match": min(self.matches.values(), default=0),
            "answer": max(-15, margin) / 10,
            "no_number": float(bool(self.part.wants) and not self.figures),
        }

    @functools.cached_property
    def chance(self) -> float:
        """How likely it is that the excerpt answers the question."""
        features = self._features()
        return 1 / (1 + math.exp(-sum(weight * features[name] for name, weight in _WEIGHTS.items())))


def weigh(part: Part, passages: Sequence[Passage]) -> list[Finding]:
    """The excerpts that bear most on the question, the most relevant first."""
    asked = set(terms(part.text))
    findings = []
    for passage in rerank(part.text, passages)[:_PASSAGES_READ]:
        nearest = sorted(excerpts(passage), key=lambda excerpt: -len(asked & set(terms(excerpt.reading))))
        ranked = _by_relevance([Finding(part, passage, excerpt) for excerpt in nearest[:_EXCERPTS_RANKED]])
        findings += ranked[:_EXCERPTS_KEPT]
    return _by_relevance(findings)


def rerank(query: str, passages: Sequence[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: -relevance(query, passage.reading()))


def similarity(first: str, second: str) -> float:
    return float(vector(first) @ vector(second))


def _vectors(texts: Sequence[str]) -> NDArray[np.float32]:
    return np.array([vector(text) for text in texts])


@functools.lru_cache(maxsize=20_000)
def vector(text: str) -> NDArray[np.float32]:
    embedded: NDArray[np.float32] = Embedder().embed([text])[0]
    return embedded


def _by_relevance(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.relevance)
