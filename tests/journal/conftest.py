import pytest

from handrail.journal import open_journal


@pytest.fixture
def store(tmp_path):
    """A store that other processes can open."""
    return str(tmp_path / "runs.db")


@pytest.fixture(params=["memory", "sqlite"])
def journal(request, tmp_path):
    journal = open_journal(tmp_path / "runs.db" if request.param == "sqlite" else None)
    yield journal
    journal.close()
