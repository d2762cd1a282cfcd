"""Scores a text for each route by kernel ridge regression on its nearest examples.

Solving a small system for each request is as accurate as fitting all examples at once, and needs no training.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from handrail.agents.routing.background import BACKGROUND
from handrail.agents.routing.cache import embed_examples
from handrail.agents.routing.wording import Terms, Vocabulary, similarities
from handrail.models.local.embedding import Embedder

Vector = NDArray[np.float32]

_NEIGHBOURS = 128
_SHARPNESS = 3  # how fast likeness falls with the cosine
_WORDING_SHARE = 0.3
_RIDGE = 0.05
_CENTRE_WEIGHT = 0.5
_UNKNOWN_WEIGHT = 0.3
_NAME_FITS = 0.3  # cosine from which a route's name is one more example of it
_BACKGROUND_CLASHES = 0.4  # cosine from which a background request may belong to a route


class Scorer:
    """Labels are indexes into `routes`; the label after the last route is "unknown"."""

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

        kept = self._useful_rows()
        self.labels, self._vectors = self.labels[kept], self._vectors[kept]
        self._texts = [texts[row] for row in kept]
        self._sums = np.array([self._vectors[self.labels == label].sum(0) for label in range(len(routes))])
        self._centres = _unit(self._sums)
        self._vocabulary = Vocabulary(self._texts)
        self._terms: dict[int, Terms] = {}

    def score(self, texts: Sequence[str]) -> list[Vector]:
        """For each text, a score for each route."""
        return [
            self._score(vector, self._vocabulary.encode(text), self._vectors @ vector, self._centres @ vector)
            for text, vector in zip(texts, self._embedder.embed(texts), strict=True)
        ]

    def score_held_out(self, row: int) -> Vector:
        """The scores that an example would get if the router did not have it, or any copy of it."""
        vector, label = self._vectors[row], self.labels[row]
        cosines, centres = self._vectors @ vector, self._centres @ vector
        cosines[cosines > 0.999] = -np.inf
        if label < len(self.routes):
            centres[label] = _unit(self._sums[label] - vector) @ vector
        return self._score(vector, self._terms_of(row), cosines, centres)

    def _score(self, vector: Vector, terms: Terms, cosines: Vector, centres: Vector) -> Vector:
        count = min(_NEIGHBOURS, int(np.isfinite(cosines).sum()))
        near = np.argpartition(-cosines, count - 1)[:count]
        points = np.vstack([vector, self._vectors[near]])
        meaning = np.exp(_SHARPNESS * (points @ points.T - 1))
        wording = similarities([terms, *map(self._terms_of, near.tolist())])
        kernel = (1 - _WORDING_SHARE) * meaning + _WORDING_SHARE * wording
        weights = np.linalg.solve(kernel[1:, 1:] + _RIDGE * np.eye(count), kernel[0, 1:])
        votes = np.bincount(self.labels[near], weights, minlength=len(self.routes) + 1)
        scores = votes[:-1] + _CENTRE_WEIGHT * centres - _UNKNOWN_WEIGHT * votes[-1]
        return np.asarray(scores / (1 + _CENTRE_WEIGHT), np.float32)

    def _terms_of(self, row: int) -> Terms:
        if row not in self._terms:
            self._terms[row] = self._vocabulary.encode(self._texts[row])
        return self._terms[row]

    def _useful_rows(self) -> NDArray[np.intp]:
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
