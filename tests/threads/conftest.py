import pytest
from servers import postgres, postgres_url  # noqa: F401

from handrail.journal import open_journal


@pytest.fixture(params=["sqlite", "postgres"])
def shared_store(request, tmp_path):
    """A store that other processes can open."""
    return str(tmp_path / "runs.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return open_journal(None) if request.param == "memory" else tmp_path / "runs.db"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"
