"""examples/agent_coordinator.py, writing to the real example service."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock, patch

import pytest
from connectors import servers
from provider_servers import KEY, Gemini, Say, Server

from handrail import TaskStatus
from handrail.connectors import HttpService

EXAMPLES = Path(__file__).parents[2] / "examples"
TASKS = [
    {"task_title": "Limits\x1b[2J", "estimated_hours": 2},
    {"task_title": "Series", "estimated_hours": 1.5},
]
PLAN = json.dumps({"topic_name": "Calculus", "difficulty_level": "hard", "tasks": TASKS})


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with servers.task_api(tmp_path_factory.mktemp("task_api")) as url:
        yield url


@pytest.fixture
def new_tasks(url, monkeypatch):
    settings = {"API_BASE_URL": url, "API_USERNAME": servers.USERNAME, "API_PASSWORD": servers.PASSWORD}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    service = HttpService.from_env()
    before = len(service.read("/tasks").data)
    return lambda: [(task["title"], task["hours"]) for task in service.read("/tasks").data[before:]]


@pytest.fixture
def run(new_tasks, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    import agent_coordinator

    def run(*texts, answer=None):
        with patch("agent_coordinator.client") as client, patch("builtins.input", side_effect=[answer]):
            client.models.generate_content.side_effect = [MagicMock(text=text) for text in texts]
            result = agent_coordinator.run_coordinator("Help me with calculus")
        assert client.models.generate_content.call_count == result.usage.model_calls == len(texts)
        return result

    return run


@pytest.mark.parametrize(
    ("answer", "status"), [("n", "rejected"), ("", "rejected"), ("maybe", "rejected"), (EOFError, "waiting")]
)
def test_without_a_y_nothing_is_written(run, new_tasks, answer, status, capsys):
    assert run("PLAN", PLAN, answer=answer).status == status
    assert new_tasks() == []
    assert "Nothing was written" in capsys.readouterr().out


def test_a_malformed_plan_never_reaches_the_service(run, new_tasks):
    assert run(None, "{}", None, PLAN.replace("1.5", "-1"), answer="y").status is TaskStatus.FAILED
    assert new_tasks() == []


def test_an_audit_reads_and_does_not_write(run, new_tasks, capsys):
    assert run("audit", "You are on track.").usage.tool_calls == 1
    assert capsys.readouterr().out.endswith("AUDIT Agent\nYou are on track.\n")
    assert new_tasks() == []


def test_the_script_plans_with_the_real_sdk_and_writes_on_y(new_tasks):
    gemini = Server(Gemini(), [Say("PLAN"), Say(PLAN)])
    try:
        done = subprocess.run(
            [sys.executable, EXAMPLES / "agent_coordinator.py", "Help me with calculus"],
            input=" Y\n",
            env=os.environ | {"GOOGLE_GEMINI_BASE_URL": gemini.url, "GOOGLE_API_KEY": KEY},
            capture_output=True,
            text=True,
        )
    finally:
        gemini.stop()
    assert (done.returncode, done.stderr, len(gemini.bodies)) == (0, "", 2)
    assert done.stdout.startswith("[Triage Router] Routing request to: PLAN Agent\n")
    assert done.stdout.endswith("Tasks 1-2 written.\n") and "\x1b" not in done.stdout
    assert new_tasks() == [("Limits\x1b[2J", 2), ("Series", 1.5)]
