"""Whatever an agent, a tool or a model hands over is refused with a clear error, or can be read back and shown."""

import json
import os
from contextlib import closing

import pytest
from handed_over.places import PLACES, build
from handed_over.values import PLAIN, VALUES, mixtures
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.main import get_command
from web.conftest import serve  # noqa: F401

from handrail import cli
from handrail.cli.session import Session

LEAKS = ("RecursionError", "UnicodeEncodeError", "OverflowError", "EncodeError", "ValueError: Exceeds")
"""Errors from inside Python or a library, which alone tell a user neither what was wrong nor where."""
# Every value in every place takes minutes. So unless THOROUGH is set, each place takes some, and the next others.
TRY_EVERY, SHOW_EVERY, MIXTURES = (1, 1, 1000) if os.environ.get("THOROUGH") else (3, 15, 25)


class Audience:
    """Everything that reads a journal: a new coordinator, the command line, and the web pages and API."""

    def __init__(self, store, client, capsys):
        self._store, self._client, self._capsys = store, client, capsys
        self._command = get_command(cli.build())

    def reads(self, run):
        with closing(build(self._store)) as other:
            read = other.result(run.run_id)
            assert json.dumps(read.to_dict(), allow_nan=False) == json.dumps(run.to_dict())
            assert other.runs(limit=1)[0].run_id == run.run_id
            json.dumps([other.events(run.run_id), other.context(run.run_id).to_dict()], allow_nan=False)
            return read

    def sees(self, run):
        assert run.run_id in self._print("runs", run.run_id)
        json.loads(self._print("runs", run.run_id, "--json"))
        self._get(f"/runs/{run.run_id}")
        self._get(f"/api/runs/{run.run_id}").json()
        if run.status == "waiting":
            assert run.run_id in self._print("pending")
            assert run.run_id in self._print("pending", "--json")
            assert run.run_id in self._get("/").text
            assert run.run_id in self._get("/api/pending").text

    def _print(self, *words):
        session = Session()
        self._command.main([*words, "--store", str(self._store)], obj=session, standalone_mode=False)
        printed = self._capsys.readouterr().out
        assert "\x1b[2J" not in printed
        return printed

    def _get(self, path):
        response = self._client.get(path)
        assert response.status_code == 200, path
        assert path.startswith("/api") or "<script>alert" not in response.text
        return response


@pytest.fixture
def desk(home):
    with closing(build(home / "journal.db")) as desk:
        yield desk


@pytest.fixture
def audience(serve, desk, capsys):  # noqa: F811
    return Audience(desk.store, serve(own=build(None)).client("ops"), capsys)


def hand_over(desk, place, value):
    """Yield the run at each point where it stops."""
    desk.agents["giver"].value = value
    run = desk.execute(place)
    if place not in ("receipt", "refusal"):
        yield run
    if run.proposals:
        run = desk.approve(run.proposals[0].id, digest=run.proposals[0].digest)
        assert run.writes[0].state == ("failed" if place == "refusal" else "written")
        yield run
    desk.cancel(run.run_id)  # so that the lists of what waits stay short


def check(run):
    assert run.status in ("completed", "waiting", "failed")
    if run.status == "failed":
        assert run.error and not run.error.startswith(LEAKS), run.error[:200]


@pytest.mark.parametrize("place", PLACES)
def test_odd_values_in_each_place(desk, audience, place):
    for number, (name, value) in enumerate(VALUES.items(), PLACES.index(place)):
        if number % TRY_EVERY:
            continue
        try:
            for run in hand_over(desk, place, value):
                check(audience.reads(run))
                if number % SHOW_EVERY == 0:
                    audience.sees(run)
        except Exception as error:
            error.add_note(f"The value was: {name}.")
            raise


@settings(
    max_examples=MIXTURES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(place=st.sampled_from(PLACES), held=mixtures)
def test_mixtures_of_them(desk, audience, place, held):
    for run in hand_over(desk, place, held.value):
        check(audience.reads(run))
        audience.sees(run)


FOUND_AT = {
    "output": lambda run: run.output,
    "metadata": lambda run: run.context.metadata["given"],
    "write_argument": lambda run: run.writes[0].arguments["given"],
    "receipt": lambda run: run.writes[0].receipt,
}


@pytest.mark.parametrize("place", FOUND_AT)
def test_plain_data_is_never_refused_and_comes_back_as_it_was(desk, place):
    for value in PLAIN.values():
        *_, run = hand_over(desk, place, value)
        with closing(build(desk.store)) as other:
            assert repr(FOUND_AT[place](other.result(run.run_id))) == repr(value)
