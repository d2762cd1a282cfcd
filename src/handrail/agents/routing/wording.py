"""How alike texts are in wording, which catches names and terms that an embedding blurs."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAX_WORDS = 200  # about as much as the embedding model reads


class Terms(NamedTuple):
    """A sparse TF-IDF vector."""

    ids: NDArray[np.intp]
    weights: NDArray[np.float32]


class Vocabulary:
    """The terms of a set of examples, each weighted by its rarity."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = Counter(itertools.chain.from_iterable(kind for text in texts for kind in _terms(text)))
        self._ids = {term: index for index, term in enumerate(counts)}
        # The last weight is that of a term which no example has.
        self._rarity = (1 + np.log((1 + len(texts)) / (1 + np.array([*counts.values(), 0])))).astype("f")

    def encode(self, text: str) -> Terms:
        """Words and letter runs each make half of the vector. Terms that no example has only dilute it."""
        ids, weights = [], []
        for kind in _terms(text):
            found = np.array([self._ids.get(term, -1) for term in kind], np.intp)
            rarity = self._rarity[found]
            ids.append(found[found >= 0])
            weights.append(rarity[found >= 0] / np.sqrt(2 * rarity @ rarity))
        return Terms(np.concatenate(ids), np.concatenate(weights))


def similarities(texts: Sequence[Terms]) -> NDArray[np.float32]:
    """The dot product of every pair."""
    ids, weights = (np.concatenate(values) for values in zip(*texts, strict=True))
    rows = np.repeat(np.arange(len(texts)), [len(text.ids) for text in texts])
    # Most terms occur in one text only. They add nothing off the diagonal, which is 1.
    shared = np.bincount(ids) > 1
    kept = shared[ids]
    dense = np.zeros((len(texts), shared.sum()), np.float32)
    dense[rows[kept], (shared.cumsum() - 1)[ids[kept]]] = weights[kept]
    products = dense @ dense.T
    np.fill_diagonal(products, 1)
    return products


def _terms(text: str) -> tuple[dict[str, None], dict[str, None]]:
    """Words with their pairs, and runs of four letters. Dicts, because a set's order varies by process."""
    words = re.findall(r"\w{1,40}", text.casefold())[:_MAX_WORDS]
    return (
        dict.fromkeys([*words, *map(" ".join, itertools.pairwise(words))]),
        dict.fromkeys(itertools.chain.from_iterable(map(_letter_runs, words))),
    )


@functools.lru_cache(maxsize=10_000)
def _letter_runs(word: str) -> tuple[str, ...]:
    return tuple("#" + f" {word} "[start : start + 4] for start in range(max(1, len(word) - 1)))
