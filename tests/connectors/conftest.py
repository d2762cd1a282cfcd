import os
import uuid

import httpx
import pytest
from connectors import servers


@pytest.fixture(autouse=True)
def no_calendar_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CALDAV_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def scripted():
    started = []

    def start(*replies):
        started.append(servers.Scripted(*replies))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture(scope="session")
def task_api(tmp_path_factory):
    with servers.task_api(tmp_path_factory.mktemp("task_api")) as url:
        yield url


@pytest.fixture(scope="session")
def radicale(tmp_path_factory):
    with servers.radicale(tmp_path_factory.mktemp("radicale")) as url:
        yield url


@pytest.fixture
def dav():
    """Another client of the calendar, as the student's own app would be."""
    with httpx.Client(auth=(servers.USERNAME, servers.PASSWORD), trust_env=False) as client:
        yield client


@pytest.fixture
def calendar_url(radicale, dav):
    url = f"{radicale}/{servers.USERNAME}/{uuid.uuid4()}/"
    dav.request("MKCALENDAR", url).raise_for_status()
    return url
