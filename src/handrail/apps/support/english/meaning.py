"""How alike two texts are in meaning."""

import functools

import numpy as np
from numpy.typing import NDArray

from handrail.models.local.embedding import Embedder


def similarity(first: str, second: str) -> float:
    """From about 0 for unrelated texts to 1 for the same."""
    return float(vector(first) @ vector(second))


@functools.lru_cache(maxsize=20_000)
def vector(text: str) -> NDArray[np.float32]:
    embedded: NDArray[np.float32] = Embedder().embed([text])[0]
    return embedded
