"""Real workers, on real PostgreSQL and Temporal servers."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from cluster.desk import make_desk
from local_servers import free_port
from servers import eventually

from handrail import TaskStatus
from handrail.cluster import Cluster
from handrail.web.tokens import RIGHTS, Tokens


def has_workflow(site, run_id):
    return asyncio.run(site.temporal.has_workflow(site.desk.name, run_id))


@pytest.fixture
def api(site):
    token = Tokens().create("ops", RIGHTS)
    command = [sys.executable, "-m", "handrail", "serve", "--port=0", "--json"]
    with subprocess.Popen(command, env=os.environ | site.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(re.search('http://[^"]+', line)[0] for line in server.stdout if '"url"' in line)
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=f"{url}/api", headers=headers, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.kill()


def test_a_thread_is_carried_on_by_the_workers(site):
    chat = site.desk.thread("t", by="alice")
    first = chat.send("one")
    site.start_worker()
    assert [update["type"] for update in chat.stream("two")] == ["waiting", "done"]
    site.approve(first)
    *_, said, done = site.desk.follow(first.run_id)
    assert said["text"] == done["output"] == "approved under the first release"
    assert [item["content"] for item in chat.history()] == ["one", "two", said["text"]]
    assert len(site.sent()) == 1


def test_every_front_hands_starts_and_decisions_to_the_workers(site, api):
    first, second, third = (site.local.execute(f"task {number}").proposals[0] for number in range(3))
    site.desk.approve(first.id, digest=first.digest)
    assert "is with the workers" in site.command("approve", second.id, "--digest", second.digest).stdout
    api.post(f"/proposals/{third.id}/approve", json={"digest": third.digest}).raise_for_status()
    decided = [proposal.run_id for proposal in (first, second, third)]
    started = [
        asyncio.run(site.desk.aexecute("from the library")).run_id,
        json.loads(site.command("run", "from a shell", "--json").stdout)["run_id"],
        api.post("/runs", json={"task": "from the API"}).json()["run_id"],
    ]
    # No worker is up yet, so none of this is the sweep's doing.
    assert all(has_workflow(site, run_id) for run_id in decided + started)
    assert site.sent() == []

    worker = site.start_worker()
    eventually(lambda: not any(has_workflow(site, run_id) for run_id in decided + started))
    assert [site.desk.result(run_id).writes[0].receipt for run_id in decided] == [worker.pid] * 3
    assert [site.desk.result(run_id).status for run_id in started] == [TaskStatus.WAITING] * 3


def test_the_sweep_finds_a_decision_that_was_not_handed_over_and_an_expiry(site, caplog):
    site.start_worker()
    hasty = make_desk(expires_in=0.5).using(store=site.local.store).execute("nobody decides")
    cut_off = Cluster(f"127.0.0.1:{free_port()}").attach(site.local)
    run = site.approve(site.local.execute("hello"), cut_off)
    assert f"Run {run.run_id} is recorded, and a worker will find it" in caplog.text
    assert site.settled(run).output == "approved under the first release"
    eventually(lambda: site.desk.events(hasty.run_id)[-1].get("output") == "expired under the first release")


def test_a_worker_keeps_to_its_limit_and_its_app_and_drains_on_sigterm(site, monkeypatch):
    with monkeypatch.context() as other_app:
        other_app.setenv("DESK_NAME", f"{site.desk.name}-other")
        other = site.cluster.attach(make_desk().using(store=site.local.store))
    not_ours = other.execute("for another app")
    let_go = site.hold_writes()
    runs = [site.approve(site.local.execute(f"task {number}")) for number in range(4)]
    worker = site.start_worker("--concurrency", "2")
    eventually(lambda: len(site.sent()) >= 2)
    with pytest.raises(AssertionError):
        eventually(lambda: len(site.sent()) > 2, seconds=1)

    worker.terminate()
    eventually(lambda: "Stopping" in worker.said())
    assert worker.poll() is None
    let_go()
    assert worker.wait(60) == 0
    statuses = sorted(site.desk.result(run.run_id).status.value for run in runs)
    assert statuses == ["completed", "completed", "in_progress", "in_progress"]
    assert len(other.events(not_ours.run_id)) == 1
    assert site.env["HANDRAIL_STORE"].split(":")[2].partition("@")[0] not in worker.said()


def test_runs_go_on_when_their_workers_are_killed_frozen_or_out_of_grace(site):
    let_go, workers, runs = site.hold_writes(), [], []
    for number in range(3):
        workers.append(site.start_worker("--concurrency", "1", "--grace", "0"))
        runs.append(site.approve(site.local.execute(f"task {number}")))
        eventually(lambda: len(site.sent()) == len(runs))
    killed, frozen, stopped = workers
    killed.kill()
    frozen.send_signal(signal.SIGSTOP)
    stopped.terminate()
    assert stopped.wait(60) == 0
    let_go()
    heir = site.start_worker()
    assert [site.settled(run).output for run in runs] == ["approved under the first release"] * 3

    recorded = site.desk.events(runs[1].run_id)
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: runs[1].run_id in frozen.said())
    assert site.desk.events(runs[1].run_id) == recorded
    keys = [run.writes[0].idempotency_key for run in runs]
    assert site.sent()[:3] == [(worker.pid, key) for worker, key in zip(workers, keys, strict=True)]
    assert sorted(site.sent()[3:]) == [(heir.pid, key) for key in sorted(keys)]


def test_a_run_stops_with_a_reason_after_a_bad_deploy_and_resumes_after_a_good_one(site):
    reasons = {
        "no tool": "clerk was not given a write tool named send",
        "other arguments": "priority",
        "no agent": "There is no agent named 'reporter'",
    }
    run = site.local.execute("hello")
    for release, reason in reasons.items():
        worker = site.start_worker(DESK_RELEASE=release)
        site.approve(run) if release == "no tool" else site.desk.resume(run.run_id)
        stopped = site.settled(run)
        assert stopped.status is TaskStatus.WAITING
        assert reason in stopped.error
        worker.terminate()
        worker.wait()
    site.start_worker(DESK_RELEASE="the mended release")
    assert site.settled(site.desk.resume(run.run_id)).output == "approved under the mended release"
    assert len(site.sent()) == 1
