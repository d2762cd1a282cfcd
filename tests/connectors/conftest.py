import os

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
