"""Settings that reach Temporal, and those that are refused."""

import asyncio
import ssl
from contextlib import closing, suppress

import hpack
import pytest
import trustme
from cluster.desk import make_desk
from kit import agent, done
from local_servers import free_port

from handrail import Coordinator, InputError
from handrail.cluster import Cluster

HEADERS_FRAME = 1


class TlsGateway:
    """Stands before Temporal, demands a client's certificate, and notes the headers of each request."""

    def __init__(self, authority, port):
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.tls.verify_mode = ssl.CERT_REQUIRED
        self.tls.set_alpn_protocols(["h2"])
        authority.configure_trust(self.tls)
        authority.issue_cert("temporal.test").configure_cert(self.tls)
        self.upstream, self.requests = port, []

    async def relay(self, reader, writer):
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self.upstream)
        decoder = hpack.Decoder()

        async def requests():
            server_writer.write(await reader.readexactly(24))
            while True:
                head = await reader.readexactly(9)
                body = await reader.readexactly(int.from_bytes(head[:3]))
                if head[3] == HEADERS_FRAME:
                    self.requests.append(dict(decoder.decode(body)))
                server_writer.write(head + body)

        async def replies():
            while data := await server_reader.read(65536):
                writer.write(data)

        with closing(writer), closing(server_writer), suppress(asyncio.CancelledError):
            await asyncio.gather(requests(), replies(), return_exceptions=True)


def test_tls_and_the_api_key_reach_temporal(site, temporal, tmp_path, monkeypatch, caplog):
    authority = trustme.CA()
    gateway, identity = TlsGateway(authority, temporal.port), authority.issue_cert("worker.test")
    for name, pem in [
        ("SERVER_CA_CERT", authority.cert_pem),
        ("CLIENT_CERT", identity.cert_chain_pems[0]),
        ("CLIENT_KEY", identity.private_key_pem),
    ]:
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"TEMPORAL_TLS_{name}_PATH", str(tmp_path / name))
    monkeypatch.setenv("TEMPORAL_TLS_SERVER_NAME", "temporal.test")
    monkeypatch.setenv("TEMPORAL_API_KEY", "open-sesame")

    async def submit():
        server = await asyncio.start_server(gateway.relay, "127.0.0.1", ssl=gateway.tls)
        with closing(server):
            desk = Cluster(f"127.0.0.1:{server.sockets[0].getsockname()[1]}").attach(site.local)
            await asyncio.to_thread(desk.execute, "hello")

    asyncio.run(submit())
    assert "handing it over failed" not in caplog.text
    assert gateway.requests[-1][":path"].endswith("StartWorkflowExecution")
    assert gateway.requests[-1]["authorization"] == "Bearer open-sesame"


@pytest.mark.parametrize(
    ("options", "env", "status", "cause"),
    [
        (["--concurrency", "0"], {}, 2, "--concurrency must be"),
        ([], {"HANDRAIL_TEMPORAL": ""}, 2, "--temporal HOST:PORT"),
        ([], {"TEMPORAL_TLS_CLIENT_CERT_PATH": "absent.pem"}, 2, "absent.pem"),
        ([], {"TEMPORAL_NAMESPACE": "absent"}, 1, "absent is not found"),
        (["--temporal", "127.0.0.1:{closed}"], {}, 1, "Connection refused"),
        (["--store", "postgresql://me:hush@127.0.0.1:{closed}/runs?sslmode=odd"], {}, 2, "sslmode"),
    ],
)
def test_a_worker_that_cannot_work_says_why_in_one_line(site, options, env, status, cause):
    ended = site.command("worker", *(option.format(closed=free_port()) for option in options), **env)
    [line] = ended.stderr.splitlines()
    assert cause in line
    assert ended.returncode == status


@pytest.mark.parametrize("address", ["", "localhost", "https://localhost:7233", "localhost:port"])
def test_an_address_is_a_host_and_a_port(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        Cluster(address)


def test_runs_in_memory_cannot_be_handed_over(monkeypatch):
    monkeypatch.setenv("DESK_NAME", "desk")
    with pytest.raises(InputError, match="has no store"):
        Cluster("127.0.0.1:7233").attach(make_desk())


def test_waiting_for_a_silent_temporal_holds_up_no_other_async_call(tmp_path):
    desk = Coordinator([agent("a", done)], store=tmp_path / "runs.db")

    async def main():
        connections = asyncio.Queue()
        silent = await asyncio.start_server(lambda _, writer: connections.put_nowait(writer), "127.0.0.1")
        front = Cluster(f"127.0.0.1:{silent.sockets[0].getsockname()[1]}").attach(desk)
        handing_over = asyncio.create_task(front.aexecute("for the workers"))
        with closing(await connections.get()):
            await desk.aexecute("for this process")
            assert not handing_over.done()
            silent.close()
        assert (await handing_over).status == "in_progress"

    asyncio.run(main())
