"""Real PostgreSQL and Temporal servers, each started once, when a test first needs it."""

import atexit
import shutil
import tempfile
import time
from functools import cache
from pathlib import Path
from uuid import uuid4

import pytest
from local_servers import LocalPostgres, LocalTemporal, NotInstalled

from handrail.journal import open_journal


@cache
def started(kind):
    # Not under pytest's own folder, which PostgreSQL's user may not enter.
    folder = Path(tempfile.mkdtemp(prefix="handrail-test-"))
    atexit.register(shutil.rmtree, folder)
    server = kind(folder)
    server.start()
    atexit.register(server.crash)
    return server


def running(kind, missing):
    try:
        return started(kind)
    except NotInstalled as error:
        missing(str(error))


@pytest.fixture
def postgres(missing):
    return running(LocalPostgres, missing)


@pytest.fixture
def temporal(missing):
    return running(LocalTemporal, missing)


@pytest.fixture
def postgres_url(postgres):
    """The URL of an empty store."""
    schema = f"test_{uuid4().hex}"
    sql(postgres.url(), f"CREATE SCHEMA {schema}")
    url = f"{postgres.url()}?options=-csearch_path%3D{schema}"
    yield url
    open_journal(url).close()


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def eventually(check, seconds=90):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
