"""Sentence embeddings from a small local model."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from handrail import forks
from handrail.models.local.hub import fetch
from handrail.models.local.session import open_session
from handrail.models.local.tokenizing import open_tokenizer
from handrail.protocol.errors import ModelError
from handrail.text.display import valid_unicode

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_REPO = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256  # as the model's makers set it
_MAX_CHARACTERS = 100 * _MAX_TOKENS  # spares tokenizing a whole book to keep its first page
_BATCH_TOKENS = 1024
_loading = forks.Lock()


class Embedder:
    """Turns texts into unit vectors whose dot product is their similarity. Safe to share between threads."""

    name = _REPO
    dimensions = 384

    def prepare(self) -> None:
        """Download and load the model now, rather than at first use."""
        with _loading:
            _load()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each text, in order. Only the first 256 tokens of a text count."""
        import numpy as np

        vectors = np.empty((len(texts), self.dimensions), np.float32)
        if len(texts) == 0:
            return vectors
        self.prepare()
        tokenizer, session = _load()
        tokens = [tokenizer.encode(valid_unicode(text[:_MAX_CHARACTERS])).ids for text in texts]
        for batch in _batches([len(ids) for ids in tokens]):
            vectors[batch] = _mean_states(session, [tokens[index] for index in batch])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


@functools.cache
def _load() -> tuple[Any, Any]:
    """The tokenizer and the session."""
    files = fetch(_REPO, ["tokenizer.json", "onnx/model.onnx"])
    description = files["tokenizer.json"].resolve()
    try:
        tokenizer = open_tokenizer(description, _MAX_TOKENS)
    except ValueError as error:
        raise ModelError(f"{description} is damaged. Delete it, and it will be downloaded again.") from error
    return tokenizer, open_session(files["onnx/model.onnx"])


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indexes of texts of like length, so that little work goes on padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    yield batch


def _mean_states(session: Any, tokens: list[list[int]]) -> Any:
    import numpy as np

    ids = np.zeros((len(tokens), max(map(len, tokens))), np.int64)
    mask = np.zeros_like(ids)
    for row, text in enumerate(tokens):
        ids[row, : len(text)] = text
        mask[row, : len(text)] = 1
    states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
    return states.mean(axis=1, where=mask[:, :, None] == 1)
