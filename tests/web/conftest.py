import threading
from dataclasses import dataclass

import httpx
import pytest
from web import shop

from handrail import Coordinator
from handrail.host import Host
from handrail.journal import open_journal
from handrail.web import listening, server
from handrail.web.access import Access
from handrail.web.site import Site
from handrail.web.tokens import RIGHTS, Tokens


@dataclass
class Running:
    """A real server on loopback, and the same app as another process would build it."""

    url: str
    web: server.Server
    tokens: Tokens
    desk: Coordinator
    clients: list

    def client(self, name=None, rights=RIGHTS, **more):
        headers = {"Authorization": f"Bearer {self.tokens.create(name, rights, **more)}"} if name else {}
        self.clients.append(httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False))
        return self.clients[-1]

    def signed_in(self, name, rights=RIGHTS):
        client = self.client()
        assert client.post("/sign-in", data={"token": self.tokens.create(name, rights)}).status_code == 303
        return client

    def approved(self, task, **options):
        proposal = self.proposal(task, **options)
        return self.desk.approve(proposal.id, digest=proposal.digest, by="ana")

    def proposal(self, task="refund A-17", **options):
        return self.desk.execute(task, **options).proposals[0]


@pytest.fixture
def serve(home):
    started = []

    def start(url=None, approval=None, **setup):
        store, listener, tokens = home / "journal.db", listening.listen("127.0.0.1", 0), Tokens()
        address = listening.url_of(listener, "127.0.0.1")
        journal = open_journal(store)
        usual = {"attach": lambda desk: desk.using(store=journal), "workers": 8}
        host = Host(journal, setup.pop("own", shop.build(approval=approval)), **usual | setup)
        web = server.Server(host, Access(tokens, Site.at(url or address)))
        threading.Thread(target=web.run, args=([listener],), daemon=True).start()
        started.append((Running(address, web, tokens, shop.build(store, approval=approval), []), host))
        return started[-1][0]

    yield start
    for running, host in started:
        for client in running.clients:
            client.close()
        running.web.should_exit = True
        home.mkdir(exist_ok=True)
        (home / "go").touch()  # lets anything that hangs end
        host.stop(10)


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def api(site):
    return site.client("ops")
