import pytest

from handrail import ModelError
from handrail.models.local import encoders
from handrail.models.local.embedding import Embedder


@pytest.fixture(scope="session")
def models(missing):
    try:
        encoders.prepare()
        Embedder().prepare()
    except ModelError as error:
        missing(str(error))


@pytest.fixture
def folder(tmp_path, models):
    """Writes `{path: text or bytes}` into a folder of documents."""

    def write(files):
        root = tmp_path / "docs"
        root.mkdir(exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write
