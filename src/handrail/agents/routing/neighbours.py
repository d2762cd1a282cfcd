"""Finds the examples nearest to a request."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Rows = NDArray[np.intp]

_NEIGHBOURS = 160
_QUOTA = 30  # for each route, so that a large one cannot hide its rivals
_SHORTLIST = 1000
_SKETCH_FROM = 4000  # examples
_SKETCH_DIMENSIONS = 96
_COPY = 0.999  # the cosine from which two texts are the same


class Index:
    """Reading every vector takes most of a large router's time, so it shortlists by their principal axes."""

    def __init__(self, vectors: Vector, labels: Rows) -> None:
        self._vectors, self._labels = vectors, labels
        self._axes = np.eye(vectors.shape[1], dtype=np.float32)
        if len(vectors) >= _SKETCH_FROM:
            self._axes = np.linalg.eigh(vectors.T @ vectors)[1][:, -_SKETCH_DIMENSIONS:].copy()
        self._sketches = vectors @ self._axes

    def nearest(self, vector: Vector, *, copies: bool = True) -> Rows:
        """The rows of the nearest examples, nearest first. Without `copies`, those of `vector` are left out."""
        rough = self._sketches @ (vector @ self._axes)
        count = min(_SHORTLIST, len(rough))
        rows = np.argpartition(-rough, count - 1)[:count]
        cosines = self._vectors[rows] @ vector
        if not copies:
            rows, cosines = rows[cosines < _COPY], cosines[cosines < _COPY]
        by_route = np.lexsort((-cosines, self._labels[rows]))
        labels = self._labels[rows[by_route]]
        rank_in_route = np.arange(len(rows)) - np.searchsorted(labels, labels)
        within_quota = by_route[rank_in_route < _QUOTA]
        return np.asarray(rows[within_quota[np.argsort(-cosines[within_quota])[:_NEIGHBOURS]]])
