"""Embeddings of examples, kept between processes. A cache that fails costs time and nothing else."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from handrail import forks
from handrail.files import paths
from handrail.models.local.embedding import Embedder

_FILE = "cache/router-examples-v1.db"
_BATCH = 2000  # an interrupted first start keeps its finished batches


def embed_examples(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """One row for each text. Only texts that no router has seen before go to the model."""
    keys = [hashlib.sha256(f"{embedder.name}\n{text}".encode(errors="replace")).digest() for text in texts]
    vectors = np.zeros((len(texts), embedder.dimensions), np.float32)
    with contextlib.suppress(sqlite3.Error, OSError), _opened() as cache:
        for row, key in enumerate(keys):
            for (stored,) in cache.execute("SELECT vector FROM embeddings WHERE key = ?", (key,)):
                if isinstance(stored, bytes) and len(stored) == vectors[row].nbytes:
                    vectors[row] = np.frombuffer(stored, np.float32)
    with np.errstate(all="ignore"):  # a damaged vector is no longer of unit length
        absent = np.flatnonzero(~np.isclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4))
    for start in range(0, len(absent), _BATCH):
        rows = absent[start : start + _BATCH]
        vectors[rows] = embedder.embed([texts[row] for row in rows])
        with contextlib.suppress(sqlite3.Error, OSError), _opened() as cache:
            fresh = ((keys[row], vectors[row].tobytes()) for row in rows)
            cache.executemany("REPLACE INTO embeddings VALUES (?, ?)", fresh)
    return vectors


@contextlib.contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    path = paths.home() / _FILE
    paths.make_private_folder(path.parent)
    path.touch(mode=0o600)
    try:
        # A fork waits for this, because no SQLite connection may cross one.
        with forks.Guard(), contextlib.closing(sqlite3.connect(path, timeout=1)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
            yield cache
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            path.unlink(missing_ok=True)
        raise
