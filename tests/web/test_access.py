import re
import stat

import pytest
from fastapi.routing import iter_route_contexts
from web import shop

from handrail import InputError, NotFound
from handrail.web import tokens as token_store
from handrail.web.access import MOST_FAILURES
from handrail.web.app import MAX_BODY_BYTES
from handrail.web.site import Site
from handrail.web.tokens import RIGHTS, Tokens


def routes(site, proposal):
    """Each route that the server has, with the right that it should need."""
    for route in iter_route_contexts(site.web.config.app.routes):
        if route.path in ("/sign-in", "/static"):
            continue
        for method in route.methods:
            starts = route.path in ("/api/runs", "/api/ag-ui") or "/threads/" in route.path
            if route.path == "/new" or (method == "POST" and starts):
                right = "start"
            elif route.path == "/sign-out":
                right = None
            else:
                right = "approve" if method != "GET" or route.path.endswith("/edit") else "view"
            yield (
                method,
                route.path.replace(":path", "").replace("{id}", proposal.id).replace("{number}", "1"),
                right,
            )


def csrf_of(client):
    return re.search(r'name="csrf" value="(\w+)"', client.get("/").text)[1]


def test_every_route_refuses_a_missing_revoked_or_weak_token(site):
    proposal = site.proposal()
    recorded = site.desk.events(proposal.run_id)
    nobody, revoked, signed_out = site.client(), site.client("gone"), site.signed_in("left")
    site.tokens.revoke("gone")
    site.tokens.revoke("left")
    without = {right: site.client(f"no-{right}", set(RIGHTS) - {right}) for right in RIGHTS}
    table = list(routes(site, proposal))
    assert len(table) >= 30
    for method, path, right in table:
        body = {"digest": proposal.digest, "only": ["1"], "task": "refund A", "key": "k"}
        sent = {} if method == "GET" else {"json" if path.startswith("/api") else "data": body}
        for client in (nobody, revoked, signed_out):
            assert client.request(method, path, **sent).status_code == 401, (method, path)
        if right:
            assert without[right].request(method, path, **sent).status_code == 403, (method, path)
    assert (site.desk.events(proposal.run_id), len(site.desk.runs())) == (recorded, 1)


def test_every_change_from_a_browser_needs_its_own_csrf_token(site):
    proposal, client = site.proposal(), site.signed_in("ops")
    form, others = {"digest": proposal.digest, "only": "1"}, csrf_of(site.signed_in("other"))
    for method, path, _ in routes(site, proposal):
        for csrf in ("", others) if method != "GET" else ():
            assert client.post(path, data=form | {"csrf": csrf}).status_code == 403, path
    assert (
        client.post(f"/proposals/{proposal.id}/approve", data=form | {"csrf": csrf_of(client)}).status_code
        == 303
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Host": "[bad"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 202),
    ],
)
def test_host_and_origin_are_checked(api, headers, status):
    assert api.post("/api/runs", json={"task": "refund A"}, headers=headers).status_code == status


def test_behind_a_proxy_the_public_address_is_accepted_and_the_cookie_is_secure(serve):
    site = serve("HTTPS://Inbox.Example.org:443/")
    headers = {"Host": "inbox.example.org", "Origin": "https://inbox.example.org"}
    response = site.client().post(
        "/sign-in", data={"token": site.tokens.create("a", RIGHTS)}, headers=headers
    )
    cookie = response.headers["set-cookie"]
    assert cookie.startswith("__Host-") and "Secure" in cookie and "HttpOnly" in cookie


@pytest.mark.parametrize(
    "url", ["inbox.example.org", "https://a/b", "https://a:x", "https://u:p@a", "ftp://a"]
)
def test_an_unusable_address_is_refused(url):
    with pytest.raises(InputError, match="--url"):
        Site.at(url)


def test_every_response_carries_the_content_security_policy(site, api):
    for response in (api.get("/"), api.get("/nowhere"), site.client().get("/"), api.get("/static/live.js")):
        policy = response.headers["content-security-policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )


def test_a_body_over_the_limit_is_refused(site, api):
    body = b'{"task": "%s"}' % (b"x" * MAX_BODY_BYTES)
    for content in (body, iter([body])):
        response = api.post("/api/runs", content=content, headers={"Content-Type": "application/json"})
        assert response.status_code == 413
    assert site.desk.runs() == []


def test_failed_sign_ins_are_limited_without_stopping_tokens_in_use(site, api):
    assert api.get("/api/runs").status_code == 200
    client, untried = site.client(), site.tokens.create("new", RIGHTS)
    statuses = [
        client.post("/sign-in", data={"token": f"typo{n}"}).status_code for n in range(MOST_FAILURES + 1)
    ]
    assert statuses == [401] * MOST_FAILURES + [429]
    refused = client.get("/api/runs", headers={"Authorization": f"Bearer {untried}"})
    assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 60
    assert api.get("/api/runs").status_code == 200


def test_a_link_works_once_and_is_not_a_token(site):
    site.tokens.create("ops", RIGHTS)
    code, client = site.tokens.link("ops"), site.client()
    assert client.get("/api/runs", headers={"Authorization": f"Bearer {code}"}).status_code == 401
    assert "ops" in client.get("/sign-in", params={"code": code}).text
    assert client.post("/sign-in", data={"code": code, "goal": "//other.example"}).headers["location"] == "/"
    assert client.get("/").status_code == 200
    assert site.client().post("/sign-in", data={"code": code}).status_code == 401


def test_links_and_sessions_expire_and_signing_out_ends_a_session(site, monkeypatch):
    client = site.signed_in("ops")
    cookies = dict(client.cookies)
    client.post("/sign-out", data={"csrf": csrf_of(client)})
    client.cookies.update(cookies)
    assert client.get("/").status_code == 401

    monkeypatch.setattr(token_store, "LINK_SECONDS", -1)
    monkeypatch.setattr(token_store, "SESSION_SECONDS", -1)
    assert site.tokens.sign_in(site.tokens.link("ops"), "link") is None
    assert site.tokens.find(site.tokens.sign_in(site.tokens.create("b", RIGHTS), "token"), "session") is None


def test_a_viewer_is_offered_no_decision(site):
    site.proposal()
    page = site.signed_in("reader", ["view"]).get("/").text
    assert "Charged twice." in page and "/approve" not in page and shop.written() == []


def test_only_hashes_are_stored_in_a_private_file(home):
    tokens = Tokens()
    secret = tokens.create("ops", RIGHTS)
    secrets = secret, tokens.link("ops"), tokens.sign_in(secret, "token")
    stored = b"".join(path.read_bytes() for path in home.iterdir())
    assert b"ops" in stored and not any(one[4:].encode() in stored for one in secrets)
    assert stat.S_IMODE((home / "tokens.db").stat().st_mode) == 0o600


def test_a_name_is_free_again_once_revoked_and_the_old_secret_stays_dead():
    tokens = Tokens()
    old = tokens.create("ops", ["view"])
    with pytest.raises(InputError, match="already"):
        tokens.create("OPS", ["view"])
    tokens.revoke("ops")
    with pytest.raises(NotFound):
        tokens.revoke("ops")
    assert tokens.sign_in(tokens.create("ops", RIGHTS), "token")
    assert tokens.sign_in(old, "token") is None


def test_signing_in_leads_to_the_page_that_was_asked_for_even_after_a_mistyped_token(site):
    def goal_in(response):
        return re.search(r'name="goal" value="([^"]*)"', response.text)[1]

    client, wanted = site.client(), "/threads/ticket%2017?app=shop"
    mistyped = client.post("/sign-in", data={"token": "typo", "goal": goal_in(client.get(wanted))})
    form = {"token": site.tokens.create("ops", RIGHTS), "goal": goal_in(mistyped)}
    assert client.post("/sign-in", data=form).headers["location"] == wanted


def test_an_error_page_offers_only_links_that_lead_somewhere(site, api):
    assert "There is no page at this address" in api.get("/nowhere").text
    empty_message = api.post("/threads/t", data={"key": "k", "task": " "}).text
    assert "Go to the inbox" in empty_message and "See the run" not in empty_message
    assert "Go to the inbox" not in site.client("backend", ["start"]).get("/").text
