"""A gateway that is killed, and one on HTTP."""

import asyncio
import signal

import httpx2
from gateway_client import SERVER, Gateway, words
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from servers import eventually

from handrail.web.tokens import Tokens


def test_calls_join_across_a_kill_and_only_the_same_destination_sends(tmp_path):
    def start(**environment):
        return Gateway(tmp_path, "--wait", "20", "--", *SERVER, "ledger", **environment).shake_hands()

    def begin(tool, text):
        return gateway.begin("tools/call", name=tool, arguments={"text": text}, _meta={"progressToken": text})

    gateway = start(TERM_SESSION_ID="1")
    assert gateway.introduction["serverInfo"]["name"] == "ledger"
    for tool, text in [
        ("append", "waiting"),
        ("append", "approved"),
        ("append", "sent"),
        ("slow_write", "mid"),
    ]:
        begin(tool, text)
        gateway.seen(lambda message, text=text: message.get("params", {}).get("progressToken") == text)
    gateway.send(method="notifications/cancelled", params={"requestId": 4})
    gateway.ask("ping")
    gateway.ended(gateway.approve("sent"))
    gateway.approve("mid")
    eventually(lambda: gateway.landed("mid"))
    gateway.kill()
    approved = gateway.approve("approved")

    gateway = start(LEDGER_FILE="elsewhere")
    begin("append", "waiting")
    eventually(lambda: len(gateway.proposals("waiting")) == 2)
    elsewhere = gateway.proposals("waiting")[1]
    gateway.desk(elsewhere).reject(elsewhere.id)
    gateway.process.send_signal(signal.SIGTERM)
    assert (gateway.process.wait(30), gateway.landed("approved")) == (0, [])

    gateway = start(TERM_SESSION_ID="2")
    gateway.ended(approved)
    held = begin("append", "waiting")
    gateway.approve("waiting")
    assert words(gateway.answer(held)) == "done"
    assert [words(gateway.call("append", text=text)) for text in ("approved", "sent")] == ["done", "done"]
    assert "It is unknown whether" in words(gateway.call("slow_write", text="mid"))
    assert [len(gateway.landed(text)) for text in ("waiting", "approved", "sent", "mid")] == [1, 1, 1, 1]
    assert gateway.close() == 0


def test_over_http_each_token_is_a_caller_of_its_own(tmp_path):
    tokens = Tokens(tmp_path / "tokens.db")
    secrets = {name: tokens.create(name, ["start"], scope={"team": name}) for name in ("legacy", "auto")}
    gateway = Gateway(tmp_path, "--port", "0", "--", *SERVER, "ledger")

    async def call(mode):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {secrets[mode]}"}, trust_env=False, timeout=60
            ) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            calling = asyncio.create_task(client.call_tool("append", {"text": "same"}))
            proposal = await asyncio.to_thread(gateway.approve, "same")
            assert (await calling).structured_content == {"got": {"text": "same"}}
            return proposal.run_id

    try:
        url = gateway.process.stdout.readline().decode().split()[3]
        for secret in ("", "wrong", tokens.create("viewer", ["view", "approve"])):
            headers = {"Authorization": f"Bearer {secret}".strip()}
            assert httpx2.post(url, headers=headers, trust_env=False).status_code == 401
        runs = [gateway.host.records.result(asyncio.run(call(mode))) for mode in [*secrets, *secrets]]
    finally:
        gateway.process.terminate()
    assert gateway.process.wait(30) == 0
    assert [(run.by, run.metadata) for run in runs[:2]] == [(name, {"team": name}) for name in secrets]
    assert [run.writes[0].repeats for run in runs] == [None, None, *(run.writes[0].id for run in runs[:2])]
