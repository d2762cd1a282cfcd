"""The inbox inside another service, and the scope of a person, there and in a server of its own."""

import re
from contextlib import ExitStack

import pytest
from bs4 import BeautifulSoup
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from kit import until
from web import shop

from handrail import InputError
from handrail.web import Person, inbox
from handrail.web.tokens import RIGHTS, Tokens

PREFIX = "/staff/inbox"
MINE = {"customer": "c-1"}
PEOPLE = {
    "ana": Person("ana", ["view", "start", "approve"], scope=MINE),
    "backend": Person("backend", RIGHTS, scope={"shop": "north"}),
    "boss": Person("boss", RIGHTS),
}


async def by_header(request):
    return PEOPLE.get(request.headers.get("x-user"))


@pytest.fixture
def desk(home):
    home.mkdir()
    with pytest.warns(UserWarning, match="in memory"):
        desk = shop.build()
        desk.reject(desk.execute("refund first").run_id)
    return desk


@pytest.fixture
def mount(desk):
    with ExitStack() as stack:

        def mounted(prefix=PREFIX, identify=by_header):
            app, service = inbox(desk, identify=identify), FastAPI()
            stack.callback(app.state.host.stop, 10)
            service.mount(prefix or "/", app)
            client = TestClient(service if prefix else app, follow_redirects=False)
            client.headers["x-user"] = "ana"
            return app, stack.enter_context(client)

        yield mounted


def form_of(response, action):
    form = BeautifulSoup(response.text, "html.parser").select_one(f"form[action$='{action}']")
    return form["action"], {field["name"]: field["value"] for field in form.select("input[type=hidden]")}


@pytest.mark.parametrize("prefix", [PREFIX, ""])
@pytest.mark.parametrize("door", ["identify", "token"])
def test_no_route_reveals_or_decides_a_run_outside_a_persons_scope(desk, mount, prefix, door):
    app, client = mount(prefix, by_header if door == "identify" else None)
    client.headers["authorization"] = f"Bearer {Tokens().create('ana', RIGHTS, scope=MINE)}"
    own = desk.execute("refund own", metadata=MINE).run_id
    other = {"metadata": {"customer": "c-2"}, "by": "hidden-person"}
    digest = desk.execute("refund hidden-order", run_id="hidden1", **other).proposals[0].digest
    desk.execute("ask hidden-words", run_id="hidden2", **other)
    desk.thread("hidden4", **other).send("ask hidden-message")
    desk.approve("hidden3", digest=desk.execute("refund lost", run_id="hidden3").proposals[0].digest)
    recorded = [desk.events(f"hidden{number}") for number in (1, 2, 3)]
    csrf = form_of(client.get(f"{prefix}/"), "/approve")[1]["csrf"]
    form = {
        "digest": digest,
        "only": "1",
        "seen": "99",
        "text": "x",
        "happened": "true",
        "sent_at": "1",
        "csrf": csrf,
    }
    bodies = {
        "approve": {"digest": digest},
        "edit": {"digest": digest, "changes": {"1": {"cents": 1}}},
        "answer": {"text": "x"},
        "messages": {"text": "x"},
        "resolve": {"happened": True},
    }

    form |= {"key": "k", "task": "x"}

    def ask(method, path, any_id):
        """The status and text of the answer, with the id taken out."""
        url = prefix + re.sub(r"\{id(:path)?\}", any_id, path).replace("{number}", "1")
        if method == "GET":
            queries = [
                {},
                *({name: any_id} for name in ("q", "before", "did")),
                {"q": "hidden"},
                {"mine": "1"},
            ]
            answers = [
                client.get(url, params=query)
                for query in queries
                if "." not in any_id or "before" not in query
            ]
        elif path.startswith("/api"):
            answers = [client.post(url, json=bodies.get(path.rpartition("/")[2], {}))]
        else:
            answers = [client.post(url, data=form)]
        texts = (
            re.sub(r'(name="key" value="|/threads/)\w+', "", one.text) for one in answers
        )  # made by chance
        return [
            (one.status_code, text.replace(any_id.partition(".")[0], "ID"))
            for one, text in zip(answers, texts, strict=True)
        ]

    routes = [
        route for route in iter_route_contexts(app.routes) if not route.path.startswith(("/static", "/sign"))
    ]
    assert len(routes) >= 30
    for route in routes:
        (method,) = route.methods
        if (method, route.path) == ("POST", "/new"):  # it starts a run of their own
            continue
        hidden = {"/proposals/": "1.p1", "/questions/": "2.q1", "/writes/": "3.p1.w1", "/threads/": "4"}
        ending = next((ending for part, ending in hidden.items() if part in route.path), "1")
        answers = ask(method, route.path, f"hidden{ending}")
        # Sending to a free id would begin a thread, so there a person can tell that an id is taken.
        if not (method == "POST" and "/threads/" in route.path):
            assert answers == ask(method, route.path, f"absent{ending}"), route.path
        assert not any(re.search(r"hidden[-\d]|c-2", text) for _, text in answers), route.path
        if "{id" in route.path and method == "POST":
            assert answers[0][0] == 404, route.path
    assert [desk.events(f"hidden{number}") for number in (1, 2, 3)] == recorded
    assert len(desk.thread("hidden4").runs()) == 1
    assert "1 run waiting" in client.get(f"{prefix}/").text
    assert ">1 run<" in client.get(f"{prefix}/runs").text
    assert [run["run_id"] for run in client.get(f"{prefix}/api/runs?q=refund").json()] == [own]


def test_every_link_keeps_to_the_prefix_and_the_app_drives_its_own_runs(desk, mount):
    _, client = mount()
    started = client.post(f"{PREFIX}/api/runs", json={"task": "refund A B"})
    run = client.get(f"{started.headers['location']}?wait=20").json()
    seen, unvisited = (
        set(),
        [f"{PREFIX}/", f"{PREFIX}/proposals/{run['run_id']}.p1/edit", f"{PREFIX}/nowhere"],
    )
    while unvisited:
        page = client.get(unvisited.pop())
        assert page.status_code == (404 if "nowhere" in page.url.path else 200), page.url
        for name, link in re.findall(r' (href|src|action|formaction)="([^"#]+)', page.text):
            assert link.startswith(f"{PREFIX}/"), (page.url, link)
            if name in ("href", "src") and link not in seen:
                seen.add(link)
                unvisited.append(link)
    assert len(seen) > 15
    action, form = form_of(client.get(f"{PREFIX}/"), "/approve")
    assert client.post(action, data=form | {"only": "2"}).headers["location"].startswith(f"{PREFIX}/?did=")
    until(lambda: [write["order"] for write in shop.written()] == ["B"])


def test_a_stranger_gets_401_and_other_sites_cannot_use_a_browsers_sign_in(desk, mount):
    _, client = mount()
    run_id = desk.execute("refund A", metadata=MINE).run_id
    for path in ("/", "/api/runs", "/sign-in"):
        assert client.get(PREFIX + path, headers={"x-user": "nobody"}).status_code == 401
    action, form = form_of(client.get(f"{PREFIX}/"), "/approve")
    assert client.post(action, data=form | {"csrf": ""}).status_code == 403
    for headers in ({"origin": "https://other.example"}, {"sec-fetch-site": "cross-site"}):
        assert client.post(action, data=form, headers=headers).status_code == 403
        assert client.post(f"{PREFIX}/api/runs/{run_id}/cancel", headers=headers).status_code == 403
    assert desk.result(run_id).status == "waiting"
    behind_a_proxy = {"origin": "https://shop.example", "sec-fetch-site": "same-origin"}
    assert client.post(action, data=form, headers=behind_a_proxy).status_code == 303


def test_with_tokens_a_browser_signs_in_under_the_prefix(mount):
    _, client = mount(identify=None)
    signed_in = client.post(
        f"{PREFIX}/sign-in", data={"token": Tokens().create("ops", RIGHTS), "goal": "/runs"}
    )
    assert (
        signed_in.headers["location"] == f"{PREFIX}/runs"
        and f"Path={PREFIX}" in signed_in.headers["set-cookie"]
    )
    assert client.get(f"{PREFIX}/runs").status_code == 200


def test_trusted_metadata_is_the_scope_unless_the_caller_may_vouch(desk, mount):
    _, client = mount()

    def start(user, **metadata):
        body = {"task": "ask me", "metadata": metadata}
        answer = client.post(
            f"{PREFIX}/api/runs", json=body, headers={"x-user": user, "idempotency-key": "k"}
        )
        return desk.result(answer.json()["run_id"]) if answer.status_code == 202 else answer.status_code

    run = start("ana", customer="c-2", colour="red")
    assert (run.by, run.metadata, run.context.metadata) == ("ana", MINE, MINE | {"colour": "red"})
    assert start("ana", customer="c-2", colour="red").run_id == run.run_id
    assert start("backend", shop="south") == 403
    assert start("backend", customer="c-2").metadata == {"customer": "c-2", "shop": "north"}
    assert start("backend", customer="c-3") == 422


@pytest.mark.parametrize(
    "arguments", [("", ["view"]), ("a", "view"), ("a", ["admin"]), ("a", [], "finance"), ("a", [], [], "c-9")]
)
def test_a_person_that_would_be_misread_is_refused(arguments):
    with pytest.raises(InputError):
        Person(*arguments)
