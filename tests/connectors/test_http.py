import gzip
import json
import time
import traceback
from collections import OrderedDict
from email.utils import formatdate
from urllib.parse import parse_qs, quote

import pytest
from connectors.servers import PASSWORD, USERNAME, drip, flood, free_port, hang, hang_up

from handrail import (
    AgentResult,
    BaseAgent,
    Coordinator,
    HandrailError,
    InputError,
    PassingFault,
    WriteNotSent,
    WriteRefused,
    tool,
)
from handrail.connectors import HttpService, Response
from handrail.text import secrets

TOKEN = "tok-3f9a1c7e55"
LOGIN = {"username": USERNAME, "password": PASSWORD}


def grant(token, **more):
    return 200, {"access_token": token, **more}


@pytest.fixture
def send(tmp_path):
    """Propose and approve one POST, and give the write as the journal has it."""

    def send(api):
        @tool(writes=True, destination=api.url, idempotent=api.idempotent)
        def add(title: str, *, idempotency_key: str):
            return api.write("POST", "/tasks", {"title": title, "hours": 2}, idempotency_key=idempotency_key)

        class Planner(BaseAgent):
            def handle(self, context):
                return AgentResult.propose(add.propose("Read"))

        desk = Coordinator([Planner("planner", [], tools=[add])], store=tmp_path / "runs.db")
        proposal = desk.execute("plan").proposals[0]
        return desk.approve(proposal.id, digest=proposal.digest).writes[0]

    return send


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


def test_a_write_carries_the_token_and_its_key_and_the_reply_is_its_receipt(scripted, send):
    server = scripted((201, {"id": 7}, {"Location": "/v1/tasks/7"}))
    write = send(HttpService(f"{server.url}/v1/", token=f"{TOKEN}\n"))
    [seen] = server.seen
    assert (seen.method, seen.path, seen.json) == ("POST", "/v1/tasks", {"title": "Read", "hours": 2})
    assert seen.headers["Authorization"] == f"Bearer {TOKEN}"
    assert seen.headers["Idempotency-Key"] == write.idempotency_key
    assert write.receipt == {"status": 201, "data": {"id": 7}, "location": "/v1/tasks/7"}


@pytest.mark.parametrize(
    ("reply", "state", "error"),
    [
        ((204,), "written", None),
        ((200, b"saved"), "written", None),
        ((422, {"detail": "hours too large"}), "failed", "422: hours too large"),
        ((422, {"detail": [{"loc": ["body", "hours"], "msg": "too big"}]}), "failed", "422: hours: too big"),
        ((400, b"no\x1b[2J\r\nway"), "failed", "400: no[2J way"),
        ((403, b"<html>", {"Content-Type": "text/html"}), "failed", "403: Forbidden"),
        ((401,), "failed", "401: Unauthorized"),
        ((409,), "unknown", "409: Conflict"),
        ((425,), "failed", "425: Too Early"),
        ((406,), "unknown", "406: Not Acceptable"),
        ((408,), "unknown", "408: Request Timeout"),
        ((424,), "unknown", "424: Failed Dependency"),
        ((499,), "unknown", "499"),
        ((301, b"", {"Location": "/tasks/"}), "failed", "redirected to /tasks/"),
        ((301, b"", {"Location": "/tasks/7"}), "unknown", "redirected to /tasks/7"),
        ((301, b"", {"Location": "/tasks"}), "unknown", "redirected to /tasks"),
        ((500,), "unknown", "500: Internal Server Error"),
        ((503, b"", {"Retry-After": "0"}), "unknown", "503: Service Unavailable"),
        (hang_up, "unknown", "no reply from"),
        (hang, "unknown", "timed out after 1 s"),
        (drip(b"HTTP/1.1 200 OK\r\nX-Slow: "), "unknown", "timed out after 1 s"),
        (drip(b"HTTP/1.0 201 Created\r\n\r\n"), "written", None),
        (flood, "written", None),
    ],
)
def test_each_reply_leads_to_its_state_after_one_request(scripted, send, reply, state, error):
    server = scripted(reply)
    write = send(HttpService(server.url, token=TOKEN, timeout=1))
    assert (write.state, len(server.seen)) == (state, 1)
    assert write.error is None if error is None else error in write.error


def test_409_is_a_refusal_only_without_a_key_however_the_key_was_given(scripted):
    api = HttpService(scripted((409,)).url)
    with pytest.raises(WriteRefused):
        api.write("POST", "/tasks", {})
    with pytest.raises(PassingFault):
        api.write("POST", "/tasks", {}, headers={"idempotency-key": "k"})


def test_no_connection_is_not_sent(send):
    write = send(HttpService(f"http://127.0.0.1:{free_port()}"))
    assert write.state == "not_sent"
    assert "connection refused" in write.error


def test_a_failed_handshake_is_not_sent(scripted, send):
    assert send(HttpService(scripted((201,)).url.replace("http", "https"), timeout=1)).state == "not_sent"


@pytest.mark.parametrize(
    ("status", "state"),
    [(301, "failed"), (302, "unknown"), (303, "unknown"), (307, "failed"), (308, "failed")],
)
def test_a_redirect_is_never_followed(scripted, send, status, state):
    elsewhere = scripted((201,))
    server = scripted((status, b"", {"Location": elsewhere.url}))
    assert send(HttpService(server.url, token=TOKEN)).state == state
    assert send(HttpService(server.url, **LOGIN)).state == "not_sent"
    with pytest.raises(HandrailError, match="never followed"):
        HttpService(server.url, token=TOKEN).read("/tasks")
    assert elsewhere.seen == []


def test_429_is_waited_out_as_told_and_sent_again_with_the_same_key(scripted, send, waits):
    later = formatdate(time.time() + 40, usegmt=True)
    server = scripted((429, b"", {"Retry-After": "7"}), (429,), (429, b"", {"Retry-After": later}), (201,))
    assert send(HttpService(server.url)).state == "written"
    assert waits == [7, 2, pytest.approx(30, abs=10)]
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == 1


@pytest.mark.parametrize(("told", "waited"), [("3600", []), ("25", [25, 25]), ("-1", [1, 2, 4])])
def test_waiting_is_bounded(scripted, send, waits, told, waited):
    write = send(HttpService(scripted((429, b"", {"Retry-After": told})).url))
    assert (write.state, waits) == ("failed", waited)


def test_a_login_is_made_once_and_renewed_on_401(scripted, send):
    server = scripted(grant("first-token"), (201,), (401,), grant("second-token"), (201,))
    api = HttpService(server.url, **LOGIN)
    assert [send(api).state, send(api).state] == ["written", "written"]
    assert [seen.path for seen in server.seen] == ["/token", "/tasks", "/tasks", "/token", "/tasks"]
    assert parse_qs(server.seen[0].body.decode()) == {
        "grant_type": ["password"],
        "username": [USERNAME],
        "password": [PASSWORD],
    }
    assert server.seen[-1].headers["Authorization"] == "Bearer second-token"


def test_a_token_is_renewed_only_once(scripted, send):
    server, logins = scripted((401,)), scripted(grant("fresh-token"))
    write = send(HttpService(server.url, token=TOKEN, token_url=f"{logins.url}/oauth/", **LOGIN))
    assert write.state == "failed"
    assert [seen.headers["Authorization"] for seen in server.seen] == [
        f"Bearer {TOKEN}",
        "Bearer fresh-token",
    ]
    assert [seen.path for seen in logins.seen] == ["/oauth/"]


def test_an_expired_token_is_not_sent(scripted, send):
    server = scripted(grant("first-token", expires_in=0), (201,), grant("second-token"), (201,))
    api = HttpService(server.url, **LOGIN)
    assert [send(api).state, send(api).state] == ["written", "written"]
    assert server.seen[-1].headers["Authorization"] == "Bearer second-token"


@pytest.mark.parametrize("reply", [hang, hang_up, (500,), (401,), (200, b"welcome"), grant("a\r\nX-Evil: 1")])
def test_a_login_that_fails_sends_nothing(scripted, send, reply):
    server = scripted(reply)
    write = send(HttpService(server.url, timeout=1, **LOGIN))
    assert (write.state, [seen.path for seen in server.seen]) == ("not_sent", ["/token"])
    assert "the login at" in write.error


@pytest.mark.parametrize(("reply", "passing"), [(hang_up, True), ((503,), True), ((401,), False)])
def test_a_read_is_worth_another_try_if_its_login_is(scripted, reply, passing):
    with pytest.raises(HandrailError, match="the login at") as caught:
        HttpService(scripted(reply).url, **LOGIN).read("/tasks")
    assert isinstance(caught.value, PassingFault) == passing


@pytest.mark.parametrize(
    ("method", "path", "headers"), [("/tasks", "POST", {}), ("POST", "/tasks", {"X-Count": 1})]
)
def test_a_request_that_cannot_be_made_is_not_sent(scripted, method, path, headers):
    server = scripted((201,))
    with pytest.raises(WriteNotSent):
        HttpService(server.url).write(method, path, headers=headers)
    assert server.seen == []


def test_loopback_goes_round_a_proxy(scripted, send, monkeypatch):
    server, proxy = scripted((201,)), scripted((502,))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert send(HttpService(server.url.replace("127.0.0.1", "localhost"))).state == "written"
    assert send(HttpService(server.url)).state == "written"
    assert proxy.seen == []


def test_a_read_gives_data_and_says_which_faults_may_pass(scripted):
    zipped = (200, gzip.compress(b"[1]"), {"Content-Encoding": "gzip"})
    server = scripted(zipped, (404,), (503, b"", {"Retry-After": "5"}))
    api = HttpService(server.url)
    assert api.read("/tasks", params={"q": "a&b"}) == Response(200, [1])
    assert server.seen[0].path == "/tasks?q=a%26b"
    assert api.read("/tasks/9", accept=[404]).status == 404
    with pytest.raises(PassingFault) as caught:
        api.read("/tasks")
    assert caught.value.retry_after == 5


@pytest.mark.parametrize(
    "reply",
    [flood, (200, gzip.compress(b" " * 11_000_000), {"Content-Encoding": "gzip"})],
    ids=["endless", "zipped"],
)
def test_a_huge_reply_is_refused(scripted, reply):
    with pytest.raises(HandrailError, match="larger than 10 MB"):
        HttpService(scripted(reply).url).read("/tasks")


@pytest.mark.parametrize("status", [201, 400, 500])
@pytest.mark.parametrize("password", ['pä"ss <word>/1', "x9z"])
def test_echoed_credentials_are_not_recorded(scripted, send, status, password):
    def echo(handler):
        said = f"{handler.headers['Authorization'].split()[1]} {password} {json.dumps(password)}"
        return (
            status,
            {"detail": f"you sent {said}", "nested": [{said: said}]},
            {"Location": f"/{quote(password, safe='')}"},
        )

    server = scripted(echo)
    write = send(HttpService(server.url.replace("//", f"//me:{quote(password, safe='')}@")))
    recorded = repr(write)
    assert "you sent ***" in recorded
    for secret in (server.seen[0].headers["Authorization"].removeprefix("Basic "), "word", "x9z"):
        assert secret not in recorded


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:8000",
        "ftp://me:hunter22@127.0.0.1",
        "http://",
        "http://me:hunter22@",
        "http://me:hunter22/x@127.0.0.1",
        "http://127.0.0.1:99999",
        "http://127.0.0.1 /",
        "http://[::1",
        "http://127.0.0.1/?secret=hunter22",
    ],
)
def test_a_malformed_address_is_refused_without_quoting_it(monkeypatch, url):
    monkeypatch.setenv("API_BASE_URL", url)
    with pytest.raises(InputError, match="API_BASE_URL") as caught:
        HttpService.from_env()
    assert "hunter22" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("API_USERNAME", "me", "API_PASSWORD is not set"),
        ("API_PASSWORD", "hunter22", "API_USERNAME is not set"),
        ("API_TOKEN", "two\nlines", "a line break"),
        ("API_TIMEOUT", "soon", "API_TIMEOUT must be"),
        ("API_IDEMPOTENT", "maybe", "API_IDEMPOTENT must be"),
    ],
)
def test_bad_settings_are_named(monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=said):
        HttpService.from_env("http://127.0.0.1:8000")


@pytest.mark.parametrize(
    "path",
    ["http://127.0.0.1:1/tasks", "/tasks/../../admin", "/tasks/%2e%2e/%2E%2E", "/tasks/1#2", "/tasks\n"],
)
def test_a_path_cannot_leave_the_service(scripted, path):
    server = scripted((200,))
    with pytest.raises(InputError):
        HttpService(f"{server.url}/v1").read(path)
    assert server.seen == []


def test_many_tokens_do_not_push_out_another_secret(monkeypatch):
    monkeypatch.setitem(secrets._remembered, "connectors", OrderedDict())
    secrets.remember("the-database-password")
    for user in range(1001):
        HttpService("http://127.0.0.1", token=f"token-of-{user}")
    assert secrets.redact("the-database-password, token-of-1000") == "***, ***"
