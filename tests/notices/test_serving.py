"""`--notify` and HANDRAIL_NOTIFY, in real processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from kit import until
from notices.desk import build
from servers import temporal  # noqa: F401

TESTS = Path(__file__).parents[1]


@pytest.fixture
def start():
    started = []

    def start(*words, **settings):
        command = [sys.executable, "-m", "handrail", *words, "--app", "notices.desk:desk"]
        env = os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])} | settings
        started.append(
            subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def address_of(server):
    return json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["url"]


def test_a_notice_arrives_though_the_server_was_killed_before_it_could(store, hook, mail, start, home):
    serve = "serve", "--store", store, "--port", "0", "--json"
    hook.status, mail.reply = 503, "451 Try later"
    hook.answering.clear()
    first = start(*serve, "--notify", mail.url, "--notify", hook.url)
    proposal = build(store).execute("refund 900").proposals[0]
    until(lambda: hook.tried, 60)
    first.kill()
    first.wait()
    hook.status, mail.reply = 200, "250 OK"
    hook.answering.set()

    second = start(*serve, HANDRAIL_NOTIFY=f"{mail.url}, {hook.url}\n")
    link = f"{address_of(second)}/proposals/{proposal.id}"
    until(lambda: hook.taken and mail.taken, 60)
    assert [notice["link"] for notice in hook.notices] == [link]
    assert link in mail.taken[0].get_content()
    second.terminate()
    assert "t0ps3cret" not in str(second.communicate())
    assert not any(b"t0ps3cret" in file.read_bytes() for file in home.parent.rglob("*") if file.is_file())


def test_a_worker_links_to_the_inbox_that_serves_its_journal(tmp_path, temporal, hook, start):  # noqa: F811
    store = str(tmp_path / "runs.db")
    address_of(
        start("serve", "--store", store, "--port", "0", "--json", "--url", "https://inbox.example.org")
    )
    run = build(store).execute("ask")
    start("worker", "--store", store, "--temporal", temporal.address, "--notify", hook.url)
    until(lambda: hook.taken, 60)
    assert hook.notices[0]["link"] == f"https://inbox.example.org/runs/{run.run_id}"


def test_a_target_that_hangs_does_not_keep_the_server_from_stopping(tmp_path, hook, start):
    store = str(tmp_path / "runs.db")
    build(store).execute("ask")
    hook.answering.clear()
    server = start("serve", "--store", store, "--port", "0", "--notify", f"json://{hook.address}?rto=600")
    until(lambda: hook.tried, 60)
    server.terminate()
    assert server.wait(30) == 0


def test_a_bad_target_stops_the_start_with_one_line(start):
    server = start("serve", "--port", "0", "--notify", "nosuch://t0ps3cret")
    out, errors = server.communicate()
    assert (server.returncode, out, len(errors.splitlines())) == (2, "", 1)
    assert "t0ps3cret" not in errors
