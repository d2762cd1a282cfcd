"""`handrail study` at remote destinations, as real processes. A syllabus makes the plan, so no model is needed."""

import json
import stat
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from connectors.servers import PASSWORD, USERNAME

PLAN = ("study", "--syllabus", "algebra.md")
TOKEN = "tok-3f9a1c7e55"
LOGIN = f"{USERNAME}:{quote(PASSWORD, safe='')}"


class Handrail:
    def __init__(self):
        self.printed, self.process = "", None

    def __call__(self, *words, typed="", status=0):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "handrail", *words, "--debug"]
        self.process = subprocess.Popen(command, text=True, umask=0, **pipes)
        out, errors = self.process.communicate(typed)
        self.printed += out + errors
        assert self.process.returncode == status, errors
        return json.loads(out) if "--json" in words else out

    def kill(self, _):
        self.process.kill()

    def assert_discreet(self, home):
        """No secret in anything printed or stored, and nothing stored that others can read."""
        paths = [home, *home.rglob("*")] if home.exists() else []
        everything = b"".join(
            [self.printed.encode(), *(path.read_bytes() for path in paths if path.is_file())]
        )
        basic = b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
        secrets = (TOKEN, PASSWORD, quote_plus(PASSWORD), basic)
        assert [secret for secret in secrets if secret.encode() in everything] == []
        assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.fixture
def handrail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("algebra.md").write_text("# Algebra\n- Groups (2h)\n- Rings (3h)\n")
    return Handrail()


@pytest.mark.parametrize("way", ["token", "login", "address"])
def test_no_secret_is_stored_or_printed_though_the_server_echoes_it(
    handrail, scripted, monkeypatch, home, way
):
    def echo(status):
        return lambda handler: (
            status,
            {"detail": f"you sent {[vars(seen) for seen in handler.server.seen[::-1]]}"},
        )

    def first_header(handler):
        return 422, {"detail": f"refused {handler.headers['Authorization'].split()[1]}"}

    server = scripted(*([(200, {"access_token": TOKEN})] if way == "login" else []), echo(201), first_header)
    settings = {"token": {"API_TOKEN": TOKEN}, "login": {"API_USERNAME": USERNAME, "API_PASSWORD": PASSWORD}}
    for name, value in settings.get(way, {}).items():
        monkeypatch.setenv(name, value)
    url = server.url.replace("//", f"//{LOGIN}@") if way == "address" else server.url
    handrail(*PLAN, "--to", url, typed="y\n", status=1)
    assert "1 written, 2 refused (422: refused ***)" in handrail.printed
    assert b"you sent" in (home / "tasks.db").read_bytes()
    handrail.assert_discreet(home)


def test_a_malformed_address_is_not_quoted_even_in_a_traceback(handrail, home):
    handrail(*PLAN, "--to", f"http://{USERNAME}:{PASSWORD}@127.0.0.1", status=2)
    assert "--to has no valid host and port" in handrail.printed
    handrail.assert_discreet(home)


def test_another_process_approves_for_the_calendar_that_was_shown(
    handrail, calendar_url, dav, monkeypatch, home
):
    to = f"caldav+{calendar_url}#events".replace("//", f"//{LOGIN}@")
    [proposal] = handrail(*PLAN, "--to", to, "--json")["proposals"]
    assert "VEVENT" not in dav.get(calendar_url).text
    monkeypatch.setenv("CALDAV_USERNAME", USERNAME)
    monkeypatch.setenv("CALDAV_PASSWORD", PASSWORD)
    handrail("approve", proposal["id"], typed="y\n")
    assert dav.get(calendar_url).text.count("BEGIN:VEVENT") == 2
    handrail.assert_discreet(home)


@pytest.mark.parametrize("idempotent", [True, False])
def test_killed_after_the_server_took_a_write_neither_it_nor_its_copy_is_lost(
    handrail, scripted, monkeypatch, idempotent
):
    server = scripted(handrail.kill, (201, {"id": 1}), (201, {"id": 2}))
    with monkeypatch.context() as first_shell:
        first_shell.setenv("API_BASE_URL", server.url)
        first_shell.setenv("API_IDEMPOTENT", str(idempotent))
        handrail(*PLAN, typed="y\n", status=-9)
    run_id = handrail.printed.partition("Proposal ")[2].partition(".")[0]
    handrail(*(("resume", run_id) if idempotent else ("resolve", f"{run_id}.p1.w1", "--happened")))
    assert [seen.json["title"] for seen in server.seen] == ["Groups"] * (1 + idempotent) + ["Rings"]
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == 2
    assert [task["title"] for task in handrail("tasks", "--json")] == ["Groups", "Rings"]
