import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from web import shop


def start(api, task, **headers):
    response = api.post("/api/runs", json={"task": task}, headers=headers)
    assert response.status_code == 202, response.text
    return read(api, response.json()["run_id"])


def read(api, run_id):
    return api.get(f"/api/runs/{run_id}", params={"wait": 20}).json()


def post(api, path, **body):
    response = api.post(f"/api/{path}", json=body)
    assert response.status_code == 202, response.text
    return read(api, response.json()["run_id"])


def approve(api, proposal, **more):
    return post(api, f"proposals/{proposal['id']}/approve", digest=proposal["digest"], **more)


def events_in(lines):
    return (json.loads(line[6:]) for line in lines if line.startswith("data: "))


def test_a_run_writes_only_after_approval_which_records_the_tokens_name(api):
    run = start(api, "refund A-17")
    (proposal,) = api.get("/api/pending").json()
    assert (run["status"], proposal["run_id"], shop.written()) == ("waiting", run["run_id"], [])
    assert api.post(f"/api/proposals/{proposal['id']}/approve", json={"digest": "0"}).status_code == 409

    run = approve(api, proposal)
    decision = run["proposals"][0]["decision"]
    assert (run["status"], decision["by"], decision["via"]) == ("completed", "ops", "http api")
    assert [write["order"] for write in shop.written()] == ["A-17"]
    assert api.get("/api/pending").json() == []


def test_of_many_approvals_at_once_one_is_taken(site, api):
    proposal = site.proposal()
    with ThreadPoolExecutor(8) as pool:
        url, body = f"/api/proposals/{proposal.id}/approve", {"digest": proposal.digest}
        statuses = sorted(pool.map(lambda _: api.post(url, json=body).status_code, range(8)))
    assert statuses == [202] + [409] * 7
    assert read(api, proposal.run_id)["status"] == "completed"
    assert len(shop.written()) == 1


def test_an_idempotency_key_starts_one_run_for_each_token(site, api):
    key = {"Idempotency-Key": "ticket 7"}
    with ThreadPoolExecutor(6) as pool:
        (run_id,) = set(pool.map(lambda _: start(api, "refund A", **key)["run_id"], range(6)))
    for other in ({"task": "refund B"}, {"task": "refund A", "metadata": {"a": 1}}):
        refused = api.post("/api/runs", json=other, headers=key)
        assert (refused.status_code, "different request" in refused.json()["error"]) == (422, True)
    assert start(site.client("other"), "refund A", **key)["run_id"] != run_id
    assert len(site.desk.runs()) == 2


def test_edit_supersedes_and_only_sends_some(api):
    (first,) = start(api, "refund A B")["waiting_for"]
    url, write = f"/api/proposals/{first['id']}/edit", first["writes"][1]["id"]
    invalid = api.post(url, json={"digest": first["digest"], "changes": {write: {"cents": "lots"}}})
    assert (invalid.status_code, "cents" in invalid.json()["error"]) == (422, True)

    second = api.post(url, json={"digest": first["digest"], "changes": {write: {"cents": 5}}}).json()
    assert (
        api.post(f"/api/proposals/{first['id']}/approve", json={"digest": first["digest"]}).status_code == 409
    )
    misspelt = {"digest": second["digest"], "onyl": ["2"]}
    assert api.post(f"/api/proposals/{second['id']}/approve", json=misspelt).status_code == 422
    approve(api, second, only=[second["writes"][1]["id"]])
    assert [(write["order"], write["cents"]) for write in shop.written()] == [("B", 5)]


def test_reject_answer_and_cancel(api):
    run = post(api, f"proposals/{start(api, 'refund A')['run_id']}.p1/reject", reason="paid already")
    assert (run["status"], run["proposals"][0]["decision"]["reason"]) == ("rejected", "paid already")
    (question,) = start(api, "ask me")["waiting_for"]
    assert post(api, f"questions/{question['id']}/answer", text="A-1")["output"] == "You said A-1"
    assert post(api, f"runs/{start(api, 'refund A')['run_id']}/cancel")["status"] == "cancelled"
    assert shop.written() == []


def test_resolve_skip_and_undo(api):
    run = approve(api, start(api, "refund lost closed A")["waiting_for"][0])
    (unknown,) = api.get("/api/pending").json()
    assert (unknown["kind"], unknown["state"]) == ("write", "unknown")
    (refused,) = post(api, f"writes/{unknown['id']}/resolve", happened=True)["waiting_for"]
    assert post(api, f"runs/{run['run_id']}/resume", skip=[refused["id"]])["status"] == "completed"

    undo = api.post(f"/api/runs/{run['run_id']}/undo").json()
    assert len(shop.written()) == 1
    assert [write["state"] for write in approve(api, undo)["writes"]] == ["undone", "declined", "undone"]


def test_resume_tops_a_budget_up(api):
    run = start(api, "chatty agent")
    assert run["status"] == "failed"
    assert post(api, f"runs/{run['run_id']}/resume", budget={"model_calls": 9})["status"] == "completed"


def test_lists_are_paged_and_filtered(site, api):
    ids = [site.desk.execute(f"refund {number}").run_id for number in range(5)][::-1]
    site.desk.cancel(site.desk.execute("refund gone").run_id)
    for url in ("/api/pending?limit=2", "/api/runs?limit=2&status=waiting"):
        pages = []
        while url:
            response = api.get(url)
            pages.append([item["run_id"] for item in response.json()])
            url = response.links.get("next", {}).get("url")
        assert pages == [ids[:2], ids[2:4], ids[4:]]


def test_events_follow_a_run_across_a_pause_and_resume_from_an_id(site, api):
    proposal = site.proposal()
    url, seen = f"/api/runs/{proposal.run_id}/events", []
    before = list(events_in(api.get(url, params={"until": "pause"}).iter_lines()))
    with api.stream("GET", url, headers={"Last-Event-ID": "3"}) as response:
        for event in events_in(response.iter_lines()):
            seen.append(event)
            if event == before[-1]:
                site.desk.approve(proposal.id, digest=proposal.digest)
    assert seen == site.desk.events(proposal.run_id, after=3)
    assert seen[-1]["type"] == "write_ended"
    assert api.get(url, params={"after": seen[-1]["number"]}).status_code == 204


def test_revoking_a_token_ends_its_stream(site, api):
    proposal = site.proposal()
    with api.stream("GET", f"/api/runs/{proposal.run_id}/events") as response:
        site.tokens.revoke("ops")
        site.desk.reject(proposal.id)
        assert "rejected" not in response.read().decode()


def test_ready_runs_are_picked_up_at_the_start_and_expiry_is_recorded(serve, home):
    idle = shop.build(home / "journal.db").using(dispatcher=lambda run_id: None)
    ready, brief = idle.execute("refund A").run_id, idle.execute("brief offer").run_id
    api = serve().client("ops")
    assert read(api, ready)["status"] == "waiting"
    assert list(events_in(api.get(f"/api/runs/{brief}/events").iter_lines()))[-1]["type"] == "expired"


def test_with_a_dispatcher_the_server_drives_nothing(serve, home):
    sent = []
    site = serve(workers=0, attach=lambda desk: desk.using(store=home / "journal.db", dispatcher=sent.append))
    run_id = site.client("ops").post("/api/runs", json={"task": "refund A"}).json()["run_id"]
    assert (sent, len(site.desk.events(run_id))) == ([run_id], 1)


def test_a_halted_run_is_pending_until_it_is_resumed(site, api, home):
    proposal = site.proposal()
    shop.build(home / "journal.db", tools=()).approve(proposal.id, digest=proposal.digest)
    (halt,) = api.get("/api/pending").json()
    assert halt["kind"] == "halt" and "refund" in halt["error"]
    assert "This run cannot go on" in api.get("/").text
    assert post(api, f"runs/{proposal.run_id}/resume")["status"] == "completed"


def test_another_coordinators_runs_are_not_served(api, home):
    proposal = shop.build(home / "journal.db", name="other").execute("refund A").proposals[0]
    assert api.get("/api/pending").json() == api.get("/api/runs?app=other").json() == []
    assert api.get(f"/api/runs/{proposal.run_id}").status_code == 404
    assert (
        api.post(f"/api/proposals/{proposal.id}/approve", json={"digest": proposal.digest}).status_code == 404
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"task": " "}', "empty"),
        (b'{"task": "x", "type": "nope"}', "ticket, refund"),
        (b'{"task": "x", "app": "study"}', "shop"),
        (b'{"task": "\\ud800"}', "nicode"),
        (b'{"task": "x", "metadata": {"a": NaN}}', "nan"),
        (b'{"task": ', "JSON"),
    ],
)
def test_a_bad_start_gets_one_line_and_records_nothing(site, api, body, cause):
    response = api.post("/api/runs", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert cause in response.json()["error"]
    assert site.desk.runs() == []


def test_json_that_is_sent_as_a_form_is_told_what_is_missing(api):
    """It is what `curl -d` does."""
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = api.post("/api/runs", content=b'{"task": "refund A"}', headers=form)
    assert response.status_code == 422
    assert "Content-Type: application/json" in response.json()["error"]


def test_schemathesis_finds_no_server_error(site, tmp_path, missing):
    program = shutil.which("schemathesis", path=Path(sys.executable).parent) or missing("no schemathesis")
    proposal, question, stuck = site.proposal(), site.desk.execute("ask me"), site.proposal("refund lost")
    site.desk.approve(stuck.id, digest=stuck.digest)
    real = {"proposals": proposal.id, "questions": f"{question.run_id}.q1", "writes": f"{stuck.id}.w1"}
    settings = '[parameters]\nuntil = "pause"\nwait = 0\n' + "".join(
        f'[[operations]]\ninclude-path-regex = "^/api/{kind}/"\nparameters = {{ id = "{value}", until = "pause" }}\n'
        for kind, value in (real | {"runs": stuck.run_id}).items()
    )
    (tmp_path / "schemathesis.toml").write_text(settings)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    header = f"Authorization: Bearer {site.tokens.create('fuzz', ['view', 'start', 'approve'])}"
    options = ["--checks", checks, "--phases", "fuzzing", "--max-examples", "10", "--seed", "1", "-H", header]
    done = subprocess.run(
        [program, "run", f"{site.url}/openapi.json", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "Tested: 16" in done.stdout
