"""The study supervisor's remote destinations. Each step opens the destination anew, as another process would."""

import sqlite3
import uuid
from datetime import date
from urllib.parse import quote

import pytest
from connectors.servers import PASSWORD, USERNAME, hang_up

from handrail import AgentResult, BaseAgent, Coordinator, InputError
from handrail.apps.study.destinations import choose_destination, open_destination
from handrail.apps.study.destinations.copies import keeping_copies
from handrail.apps.study.tasklist import TaskList
from handrail.connectors import HttpService

DUE, LATER = date(2031, 3, 3), date(2031, 3, 10)


class Study:
    def __init__(self, home, to):
        self.store, self.to = home / "journal.db", choose_destination(to)

    def desk(self, tool="add", **arguments):
        destination = open_destination(self.to)

        class Planner(BaseAgent):
            def handle(self, context):
                return AgentResult.propose(getattr(destination, tool).propose(**arguments))

        planner = Planner("planner", [], tools=destination.tools)
        return keeping_copies(Coordinator([planner], name="study", store=self.store))

    def propose(self, tool="add", **arguments):
        usual = {"title": "Read", "hours": 2, "due": DUE, "topic": "Maths"} if tool == "add" else {}
        return self.desk(tool, **usual | arguments).execute("plan").proposals[0]

    def approve(self, proposal):
        return self.desk().approve(proposal.id, digest=proposal.digest).proposals[-1].writes[-1]

    def write(self, tool="add", **arguments):
        return self.approve(self.propose(tool, **arguments))

    def undo(self, write):
        return self.approve(self.desk().undo(write.run_id).proposals[-1])

    def there(self):
        tasks = open_destination(self.to).read_back(TaskList().tasks())
        return tasks and [(task.title, task.hours, task.due) for task in tasks]


def copies():
    return [(task.title, task.hours, task.due) for task in TaskList().tasks()]


@pytest.fixture
def study(home):
    return lambda to=None: Study(home, to)


@pytest.fixture
def api(task_api, monkeypatch):
    monkeypatch.setenv("API_USERNAME", USERNAME)
    monkeypatch.setenv("API_PASSWORD", PASSWORD)
    api = HttpService.from_env(task_api)
    for task in api.read("/tasks").data:
        api.write("DELETE", f"/tasks/{task['id']}")
    return api


@pytest.fixture(params=["http", "caldav", "caldav#events"])
def real(request, study, monkeypatch):
    """A study run at a real server, and a way to count what that server holds."""
    if request.param == "http":
        api = request.getfixturevalue("api")
        return study(api.url), lambda: len(api.read("/tasks").data)
    url, dav = request.getfixturevalue("calendar_url"), request.getfixturevalue("dav")
    monkeypatch.setenv("CALDAV_USERNAME", USERNAME)
    monkeypatch.setenv("CALDAV_PASSWORD", PASSWORD)
    option = request.param.removeprefix("caldav")
    kind = "BEGIN:VEVENT" if option else "BEGIN:VTODO"
    return study(f"caldav+{url}{option}"), lambda: dav.get(url).text.count(kind)


def test_each_write_and_its_undo_reach_the_server_and_the_copy(real):
    run, count = real
    added = run.write()
    assert run.there() == copies() == [("Read", 2, DUE)]
    moved = run.write("reschedule", task=1, title="Read more", hours=3.5, due=LATER)
    assert run.there() == copies() == [("Read more", 3.5, LATER)]
    run.undo(moved)
    assert run.there() == copies() == [("Read", 2, DUE)]
    run.undo(added)
    assert (count(), copies()) == (0, [])
    run.write(title="Practise")
    removed = run.write("remove", task=2, title="Practise")
    assert (count(), copies()) == (0, [])
    run.undo(removed)
    assert (count(), run.there()) == (1, [("Practise", 2, DUE)])


def test_undo_reaches_the_server_after_the_copy_was_removed(real):
    run, count = real
    added = run.write()
    TaskList().remove(1)
    assert (run.undo(added).state, count()) == ("written", 0)


def test_the_body_is_the_title_and_hours_and_the_rest_stays_local(study, scripted, monkeypatch):
    server = scripted((201, {"id": 7}))
    monkeypatch.setenv("API_BASE_URL", server.url)
    write = study().write(hours=1.5)
    assert [(seen.method, seen.path, seen.json) for seen in server.seen] == [
        ("POST", "/tasks", {"title": "Read", "hours": 1.5})
    ]
    [task] = TaskList().tasks()
    assert (task.due, task.receipt, write.destination) == (DUE, write.receipt, f"{server.url}/tasks")


def test_changes_made_on_the_server_are_read_back_and_survive_an_undo(study, api):
    run = study(api.url)
    kept, lost = (f"/tasks/{run.write(title=title).receipt['data']['id']}" for title in ("Read", "Write"))
    api.write("PATCH", kept, {"hours": 5, "done": True})
    api.write("DELETE", lost)
    [task] = open_destination(run.to).read_back(TaskList().tasks())
    assert (task.id, task.hours, task.done) == (1, 5, date.today())
    run.undo(run.write("reschedule", task=1, title="Read", hours=1, due=LATER))
    assert api.read(kept).data["hours"] == 5


def test_a_task_beyond_the_first_page_is_not_taken_for_lost(study, scripted):
    run = study(scripted((201, {"id": 7}), (200, {"items": []}), (200, {"id": 7, "hours": 4})).url)
    run.write()
    assert run.there() == [("Read", 4, DUE)]


@pytest.mark.parametrize("status", [404, 405, 501])
@pytest.mark.parametrize("receipt", [{"id": 7}, b""])
def test_a_server_that_only_takes_post(study, scripted, status, receipt):
    run = study(scripted(lambda handler: (201, receipt) if handler.command == "POST" else (status,)).url)
    added = run.write()
    assert run.there() is None
    assert run.write("reschedule", task=1, title="Read", hours=2, due=LATER).state == "written"
    assert run.write("reschedule", task=1, title="Read", hours=1, due=LATER).state == "failed"
    assert run.undo(added).state == "failed"
    assert copies() == [("Read", 2, LATER)]


@pytest.mark.parametrize("said", ["nowhere", "address", "environment"])
def test_a_lost_reply_is_sent_again_only_if_the_user_said_that_keys_count(study, scripted, monkeypatch, said):
    server = scripted(hang_up, (201, {"id": 7}))
    monkeypatch.setenv("API_IDEMPOTENT", str(int(said == "environment")))
    run = study(server.url + ("#idempotent" if said == "address" else ""))
    proposal = run.propose()
    monkeypatch.delenv("API_IDEMPOTENT")
    run.approve(proposal)
    [write] = run.desk().resume(proposal.run_id).writes
    keys = [seen.headers["Idempotency-Key"] for seen in server.seen]
    expected = ("unknown", 1, 0) if said == "nowhere" else ("written", 2, 1)
    assert (write.state, len(keys), len(copies())) == expected
    assert set(keys) == {write.idempotency_key}


@pytest.mark.parametrize("happened", [True, False])
def test_a_resolved_write_gets_one_copy_and_can_be_undone(study, scripted, happened):
    row = {"id": 7, "title": "Read", "hours": 2}
    answers = {
        "GET": (200, [{"id": 6, "title": "Other", "hours": 2}, row]),
        "POST": (201, row),
        "DELETE": (204,),
    }
    server = scripted(hang_up, lambda handler: answers[handler.command])
    run = study(server.url)
    write = run.write()
    assert (write.state, copies()) == ("unknown", [])
    run.desk().resolve(write.id, happened)
    assert run.there() == copies() == [("Read", 2, DUE)]
    run.undo(write)
    assert (server.seen[-1].method, server.seen[-1].path, copies()) == ("DELETE", "/tasks/7", [])
    assert [seen.method for seen in server.seen].count("POST") == (1 if happened else 2)


def test_a_copy_that_cannot_be_kept_is_made_later_and_repeats_nothing(study, scripted, home):
    def rename(old, new):
        db = sqlite3.connect(home / "tasks.db")
        db.execute(f"ALTER TABLE {old} RENAME TO {new}")
        db.close()

    server = scripted(lambda _: rename("tasks", "away") or (201, {"id": 7}))
    run = study(server.url)
    with pytest.warns(UserWarning, match="local copy was not"):
        write = run.write()
    assert write.state == "written"
    rename("away", "tasks")
    run.propose(title="Something else")
    assert (copies(), len(server.seen)) == ([("Read", 2, DUE)], 1)


def test_nothing_is_sent_while_the_task_list_is_damaged(study, scripted, home):
    server = scripted((201,))
    run = study(server.url)
    proposal = run.propose()
    (home / "tasks.db").write_text("not a database, " * 100)
    assert (run.approve(proposal).state, server.seen) == ("not_sent", [])


def test_a_changed_base_url_redirects_nothing_and_keeps_its_token(study, scripted, monkeypatch):
    old, new = scripted((201,)), scripted((201,))
    monkeypatch.setenv("API_BASE_URL", old.url)
    run = study()
    first, second = run.propose(), run.propose()
    monkeypatch.setenv("API_BASE_URL", new.url)
    assert run.approve(first).state == "written"
    monkeypatch.setenv("API_TOKEN", "token-for-the-new")
    write = run.approve(second)
    assert (write.state, "another server" in write.error, len(old.seen)) == ("not_sent", True, 1)
    monkeypatch.setenv("API_BASE_URL", old.url)
    monkeypatch.setenv("API_TOKEN", "token-for-the-old")
    run.desk().resume(second.run_id)
    assert [seen.headers.get("Authorization") for seen in old.seen] == [None, "Bearer token-for-the-old"]
    assert new.seen == []


def test_to_overrides_the_base_url_that_was_set_at_the_time(study, scripted, monkeypatch):
    chosen, usual = scripted((201,)), scripted((201,))
    monkeypatch.setenv("API_BASE_URL", usual.url)
    monkeypatch.setenv("API_TOKEN", "the-only-token")
    assert choose_destination("local") == "local"
    run = study(chosen.url)
    assert run.write().state == "written"
    monkeypatch.setenv("API_BASE_URL", f"{usual.url}/v2")
    assert (run.write().state, len(chosen.seen), usual.seen) == ("not_sent", 1, [])


def test_a_login_in_the_address_is_used_and_not_recorded(study, calendar_url):
    run = study(f"caldav+{calendar_url}".replace("//", f"//{USERNAME}:{quote(PASSWORD, safe='')}@"))
    assert run.to == f"caldav+{calendar_url}"
    assert run.write().state == "written"


def test_a_task_from_another_place_is_refused(study, scripted):
    server = scripted((200,))
    task = TaskList().add("Read", 2, DUE)
    assert (study(server.url).write("remove", task=task, title="Read").state, server.seen) == ("failed", [])


@pytest.mark.parametrize(
    ("to", "variable", "said"),
    [
        ("", None, "--to must be"),
        ("localhost:8000", None, "--to must be"),
        ("caldav://127.0.0.1/", None, "--to must be"),
        ("http://127.0.0.1:port", None, "no valid host and port"),
        ("http://127.0.0.1#events", None, "#idempotent"),
        ("http://127.0.0.1#idempotent=0", None, "#idempotent"),
        ("http://127.0.0.1", "API_USERNAME", "API_PASSWORD is not set"),
        ("caldav+http://127.0.0.1/c", "CALDAV_PASSWORD", "CALDAV_USERNAME is not set"),
        ("caldav+http://me@127.0.0.1/mine", None, "CALDAV_PASSWORD is not set"),
        (None, "API_BASE_URL", "API_BASE_URL must"),
    ],
)
def test_bad_settings_are_reported_on_choosing(monkeypatch, to, variable, said):
    if variable:
        monkeypatch.setenv(variable, str(uuid.uuid4()))
    with pytest.raises(InputError, match=said):
        choose_destination(to)
