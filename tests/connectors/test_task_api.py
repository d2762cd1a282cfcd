import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from connectors import servers
from connectors.servers import PASSWORD, USERNAME

from handrail import WriteNotSent, WriteRefused
from handrail.connectors import HttpService


@pytest.fixture
def api(task_api):
    return HttpService(task_api, username=USERNAME, password=PASSWORD)


def test_a_task_is_created_read_changed_and_deleted(api):
    task = api.write("POST", "/tasks", {"title": "Read", "hours": 2}).data
    path = f"/tasks/{task['id']}"
    assert task in api.read("/tasks").data
    api.write("PATCH", path, {"done": True})
    assert api.read(path).data == {"id": task["id"], "title": "Read", "hours": 2, "done": True}
    api.write("DELETE", path)
    assert api.read(path, accept=[404]).status == 404


def test_a_key_makes_one_task_however_many_send_it_at_once(api):
    key = str(uuid.uuid4())

    def post(hours):
        return api.write("POST", "/tasks", {"title": key, "hours": hours}, idempotency_key=key).data

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(post, [1] * 8))
    assert replies == [task for task in api.read("/tasks").data if task["title"] == key] * 8
    with pytest.raises(WriteRefused, match="another request"):
        post(2)


def test_bad_tasks_and_strangers_are_refused(api, task_api):
    with pytest.raises(WriteRefused, match="422: hours: "):
        api.write("POST", "/tasks", {"title": "Cram", "hours": 25})
    with pytest.raises(WriteRefused, match="401"):
        HttpService(task_api, token="made-up-token").write("POST", "/tasks", {"title": "Read", "hours": 1})
    with pytest.raises(WriteNotSent, match="wrong username or password"):
        HttpService(task_api, username=USERNAME, password="not-the-one").write("DELETE", "/tasks/1")


def test_tokens_expire(tmp_path):
    with servers.task_api(tmp_path, "--token-seconds", -5) as url:
        login = httpx.post(f"{url}/token", data={"username": USERNAME, "password": PASSWORD}, trust_env=False)
        with pytest.raises(WriteRefused, match="expired"):
            HttpService(url, token=login.json()["access_token"]).write("DELETE", "/tasks/1")
