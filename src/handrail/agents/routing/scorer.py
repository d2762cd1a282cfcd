"""Scores a text for each route by kernel ridge regression on its nearest examples.

Solving a small system for each request is about as accurate as fitting all examples at once, and needs no training.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from handrail import forks
from handrail.agents.routing.background import BACKGROUND
from handrail.agents.routing.cache import embed_examples
from handrail.agents.routing.neighbours import Index, Rows, Vector
from handrail.agents.routing.wording import Terms, Vocabulary, similarities
from handrail.models.local.embedding import Embedder

_SHARPNESS = 3.5  # how fast likeness falls with the cosine
_WORDING_SHARE = 0.3  # of likeness; the rest is meaning
_RIDGE = 0.05
_CENTRE_WEIGHT = 0.5  # of the cosine with a route's mean example, beside its neighbours' votes
_BACKGROUND_TRUST = 0.3  # the built-in unknown requests count for less than the user's
_NAME_FITS = 0.3  # cosine from which a route's name is one more example of it
_BACKGROUND_CLASHES = 0.4  # cosine from which a background request may belong to a route

_thread_pools = ThreadpoolController()
_limiting = forks.Guard()  # the limit is the whole process's, so two threads must not both set it


class Reading(NamedTuple):
    """A text as the router sees it. `best` is the index of its best route, and `top` that route's score."""

    text: str
    vector: Vector
    scores: Vector  # by route

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    @property
    def top(self) -> float:
        return float(self.scores.max())


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """On a busy machine, BLAS threads wait for each other ten times longer than these small sums take."""
    with _limiting, _thread_pools.limit(limits=1, user_api="blas"):
        yield


class Scorer:
    """Holds a row for each example: first the `given` ones, then the routes' names, then the background.

    A row's label is an index into `routes`, and the label after the last route is "unknown".
    """

    def __init__(self, routes: Mapping[str, Sequence[str]], unknown: Sequence[str]) -> None:
        self._embedder = Embedder()
        self.routes = list(routes)
        groups = [*routes.values(), unknown]
        names = [name.replace("_", " ") for name in routes]
        texts = [text for group in groups for text in group]
        labels = [label for label, group in enumerate(groups) for _ in group]
        self.given = len(texts)
        texts += [*names, *BACKGROUND]
        self.labels = np.array([*labels, *range(len(routes)), *[len(routes)] * len(BACKGROUND)])
        self._vectors = embed_examples(self._embedder, texts)

        with one_thread():
            kept = self._useful_rows()
            self.labels, self._vectors = self.labels[kept], self._vectors[kept]
            self._index = Index(self._vectors, self.labels)
        self._trust = np.where(kept < self.given + len(routes), 1, _BACKGROUND_TRUST)
        texts = [texts[row] for row in kept]
        self._sums = np.array([self._vectors[self.labels == label].sum(0) for label in range(len(routes))])
        self.centres = _unit(self._sums)
        self._vocabulary = Vocabulary(texts)
        self._terms = [self._vocabulary.encode(text) for text in texts]

    def read(self, texts: Sequence[str]) -> list[Reading]:
        readings = []
        for text, vector in zip(texts, self._embedder.embed(texts), strict=True):
            terms = self._vocabulary.encode(text)
            with one_thread():
                scores = self._score(vector, terms, self._index.nearest(vector), self.centres @ vector)
            readings.append(Reading(text, vector, scores))
        return readings

    def score_held_out(self, row: int) -> Vector:
        """The scores that an example would get if the router did not have it, or any copy of it."""
        vector, label = self._vectors[row], self.labels[row]
        centres = self.centres @ vector
        if label < len(self.routes):
            centres[label] = _unit(self._sums[label] - vector) @ vector
        return self._score(vector, self._terms[row], self._index.nearest(vector, copies=False), centres)

    def _score(self, vector: Vector, terms: Terms, near: Rows, centres: Vector) -> Vector:
        points = np.vstack([vector, self._vectors[near]])
        meaning = np.exp(_SHARPNESS * (points @ points.T - 1))
        wording = similarities([terms, *(self._terms[row] for row in near.tolist())])
        kernel = (1 - _WORDING_SHARE) * meaning + _WORDING_SHARE * wording
        weights = np.linalg.solve(kernel[1:, 1:] + _RIDGE * np.eye(len(near)), kernel[0, 1:])
        votes = np.bincount(self.labels[near], weights * self._trust[near], minlength=len(self.routes) + 1)
        scores = votes[:-1] - votes[-1] + _CENTRE_WEIGHT * centres  # votes for unknown count against all
        return np.asarray(scores / (1 + _CENTRE_WEIGHT), np.float32)

    def _useful_rows(self) -> Rows:
        """Every given example, the route names that describe their examples, and the unrelated background."""
        count = len(self.routes)
        examples, names, background = np.split(self._vectors, [self.given, self.given + count])
        labels = self.labels[: self.given]
        centres = _unit(np.array([examples[labels == label].sum(0) for label in range(count)]))
        fitting = (centres * names).sum(1) > _NAME_FITS
        unrelated = (examples[labels < count] @ background.T).max(0) < _BACKGROUND_CLASHES
        return np.flatnonzero(np.concatenate([np.ones(self.given, bool), fitting, unrelated]))


def _unit(vectors: Vector) -> Vector:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-3))
