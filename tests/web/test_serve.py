import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from servers import postgres, postgres_url, temporal  # noqa: F401
from web import shop

HANDRAIL = [sys.executable, "-c", "from handrail.cli import main; main()"]
SHOP = ["--app", f"{Path(shop.__file__)}:build"]


def handrail(*words):
    return subprocess.run([*HANDRAIL, *words], capture_output=True, text=True, timeout=60)


@pytest.fixture
def launch():
    servers = []

    def start(*options):
        command = [*HANDRAIL, "serve", "--port", "0", *options]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        greeting = servers[-1].stdout.readline() + servers[-1].stdout.readline()
        return servers[-1], re.search(r"http://\S+", greeting)[0], greeting

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_the_first_start_prints_a_link_and_a_killed_servers_run_goes_on_after_a_restart(launch, home):
    server, url, greeting = launch(*SHOP)
    assert url.startswith("http://127.0.0.1:")
    assert (
        httpx.post(f"{url}/sign-in", data={"code": re.search(r"code=(\S+)", greeting)[1]}).status_code == 303
    )
    token = handrail("tokens", "create", "bot", "--rights", "view,start").stdout.strip()
    auth = {"Authorization": f"Bearer {token}"}
    run_id = httpx.post(f"{url}/api/runs", json={"task": "slow one"}, headers=auth).json()["run_id"]
    while len(shop.build(home / "journal.db").events(run_id)) < 2:
        time.sleep(0.02)
    server.kill()
    server.wait()

    (home / "go").touch()
    server, url, greeting = launch(*SHOP)
    assert "code=" not in greeting
    assert (
        httpx.get(f"{url}/api/runs/{run_id}?wait=30", headers=auth, timeout=40).json()["status"] == "waiting"
    )
    taken = handrail("serve", "--port", url.rpartition(":")[2])
    assert (taken.returncode, taken.stderr.count("\n"), "in use" in taken.stderr) == (2, 1, True)

    with httpx.stream("GET", f"{url}/api/runs/{run_id}/events", headers=auth):
        server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=30)[1], server.returncode) == ("", 0)


def test_tokens_are_created_listed_and_revoked():
    assert json.loads(handrail("tokens", "create", "ci", "--rights", "Start", "--json").stdout)["rights"] == [
        "start"
    ]
    for words, cause in (
        (["create", "x", "--rights", "admin"], "not admin"),
        (["link", "ci"], "right to view"),
    ):
        refused = handrail("tokens", *words)
        assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert handrail("tokens", "revoke", "ci").returncode == 0
    (listed,) = json.loads(handrail("tokens", "--json").stdout)
    assert listed["name"] == "ci" and listed["revoked_at"]


def test_on_a_cluster_the_server_records_and_a_worker_drives(launch, postgres_url, temporal):  # noqa: F811
    options = [*SHOP, "--store", postgres_url, "--temporal", temporal.address]
    token = handrail("tokens", "create", "ops", "--rights", "view,start,approve").stdout.strip()
    with httpx.Client(
        base_url=launch(*options)[1], headers={"Authorization": f"Bearer {token}"}, timeout=90
    ) as api:
        run = api.post("/api/runs", json={"task": "refund A"}).headers["location"]
        assert api.get(f"{run}?wait=1").json()["status"] == "in_progress"
        with subprocess.Popen([*HANDRAIL, "worker", *options], stderr=subprocess.DEVNULL) as worker:
            try:
                (proposal,) = api.get(f"{run}?wait=60").json()["waiting_for"]
                assert proposal["digest"] in api.get("/").text
                api.post(f"/api/proposals/{proposal['id']}/approve", json={"digest": proposal["digest"]})
                assert api.get(f"{run}?wait=60").json()["status"] == "completed"
            finally:
                worker.kill()
    assert len(shop.written()) == 1
