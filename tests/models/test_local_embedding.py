import numpy as np
import pytest

from handrail.models.local.embedding import Embedder
from handrail.protocol.errors import ModelError


@pytest.fixture(scope="module")
def embedder(missing):
    embedder = Embedder()
    try:
        embedder.prepare()
    except ModelError as error:
        missing(str(error))
    return embedder


def test_like_meanings_lie_close(embedder):
    cat, kitten, tax = embedder.embed(["A cat sat on a mat.", "The kitten lay on a rug.", "File your taxes."])
    assert cat @ kitten > cat @ tax + 0.3


def test_a_row_does_not_depend_on_its_batch(embedder):
    texts = ["long words " * 500, "", "Short.", "odd \udcff byte", *("rain " * n for n in range(200, 0, -40))]
    together = embedder.embed(texts)
    assert together.dtype == np.float32
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert np.allclose(together, [embedder.embed([text])[0] for text in texts], atol=1e-5)


def test_no_texts_give_no_rows():
    assert Embedder().embed([]).shape == (0, 384)
