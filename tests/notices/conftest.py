import pytest
from notices.receivers import MailServer, WebServer
from servers import postgres, postgres_url  # noqa: F401

from handrail.journal import open_journal


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """A store that other processes can open."""
    return str(tmp_path / "runs.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def journal(request, tmp_path):
    if request.param == "postgres":
        return open_journal(request.getfixturevalue("postgres_url"))
    return open_journal(tmp_path / "runs.db" if request.param == "sqlite" else None)


@pytest.fixture
def hook():
    with WebServer() as server:
        yield server


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server
