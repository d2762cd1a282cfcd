import pytest
from study.samples import PLAN

from handrail import InputError, ModelError
from handrail.apps import Settings
from handrail.apps.study.destinations import open_destination
from handrail.models.local import encoders
from handrail.models.local.chat import LocalModel
from handrail.models.local.embedding import Embedder
from handrail.testing import ScriptedModel


def run_to_a_pause(api, **body):
    response = api.post("/api/runs", json=body)
    assert response.status_code == 202, response.text
    return api.get(f"{response.headers['location']}?wait=60", timeout=90).json()


def test_a_caller_names_the_app_and_cannot_choose_its_settings(serve):
    api = serve(own=None).client("ops")
    for body, cause in (
        ({"task": "plan"}, "study, support"),
        ({"task": "plan", "app": "study", "metadata": {"to": "local"}}, "no metadata"),
        ({"task": "?", "app": "support"}, "empty"),
    ):
        response = api.post("/api/runs", json=body)
        assert (response.status_code, cause in response.json()["error"]) == (422, True)


@pytest.mark.parametrize("settings", [{"flow": "nope"}, {"to": "ftp://a"}, {"model": "nope"}])
def test_unusable_settings_are_refused_before_serving(settings):
    with pytest.raises(InputError):
        Settings(**settings).check()


@pytest.fixture
def script(missing, monkeypatch):
    """Sets what the default chat model replies. The apps' other models are real."""
    try:
        encoders.prepare()
        Embedder().prepare()
    except ModelError as error:
        missing(str(error))
    return lambda *replies: monkeypatch.setattr(LocalModel, "generate", ScriptedModel(replies).generate)


def test_a_study_plan_is_started_and_approved_through_the_server(serve, script):
    script(PLAN)
    api = serve(own=None).client("ops")
    (proposal,) = run_to_a_pause(api, app="study", task="Plan for my math exam in 9 days")["waiting_for"]
    task_list = open_destination(None).task_list
    assert task_list.tasks() == []
    api.post(f"/api/proposals/{proposal['id']}/approve", json={"digest": proposal["digest"]})
    assert api.get(f"/api/runs/{proposal['run_id']}?wait=20").json()["status"] == "completed"
    assert len(task_list.tasks()) == len(proposal["writes"])


def test_a_support_answer_is_shown_with_its_source(serve, script, tmp_path):
    script({"claims": [{"source": 1, "text": "You can return an item within 45 days of delivery."}]})
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/returns.md").write_text(
        "# Returns\n\nYou can return an item within 45 days of delivery.\n"
    )
    api = serve(own=None, settings=Settings(docs=tmp_path / "docs")).client("ops")
    run = run_to_a_pause(api, app="support", task="How many days do I have to return an item?")
    output = api.get(f"/runs/{run['run_id']}").text.partition('id="output"')[2].partition("<details")[0]
    assert "45 days" in output and "returns.md" in output
