import pytest


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture(params=["memory", "sqlite"])
def any_store(request, store):
    return None if request.param == "memory" else store
