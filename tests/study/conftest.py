import json
import subprocess
import sys
from pathlib import Path

import pytest
from study.samples import PLAN

from handrail import ModelError
from handrail.apps.study import supervisor
from handrail.apps.study.tasklist import TaskList
from handrail.apps.study.team import build_team
from handrail.apps.study.triage import router
from handrail.testing import ScriptedModel

LAUNCHER = str(Path(__file__).with_name("scripted_cli.py"))


@pytest.fixture(scope="session")
def embedder(missing):
    try:
        router().classify("hello")
    except ModelError as error:
        missing(str(error))


@pytest.fixture
def task_list():
    return TaskList()


@pytest.fixture
def team(embedder, tmp_path):
    def make(*replies, destination=None):
        model = ScriptedModel(replies or [PLAN])
        store = tmp_path / "runs.db"
        return build_team(model, destination, store) if destination else supervisor(model, store=store), model

    return make


@pytest.fixture
def command(monkeypatch, tmp_path_factory):
    """The real command line, with a scripted model."""
    monkeypatch.setenv("STUDY_REPLIES", json.dumps([PLAN] * 3))
    monkeypatch.setenv("STUDY_ROUTER_CACHE", str(tmp_path_factory.getbasetemp() / "study-router.db"))
    return [sys.executable, LAUNCHER]


@pytest.fixture
def handrail(command):
    def run(*words, typed=""):
        return subprocess.run([*command, *map(str, words)], input=typed, capture_output=True, text=True)

    return run


@pytest.fixture
def tasks(monkeypatch, capsys):
    """`handrail tasks ...` in this process, which is quicker: its exit status, output and errors."""
    from handrail.cli import main

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["handrail", "tasks", *map(str, words)])
        monkeypatch.setattr("warnings.showwarning", None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
