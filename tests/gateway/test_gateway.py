"""One gateway on standard input and output, in front of two servers and one that will not start."""

import json
import shlex
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient
from gateway_client import SERVER, Gateway, words
from servers import eventually

from handrail import ToolError
from handrail.web import Person, inbox

SECRET = "sesame-4711-open"
RULES = """
[[allow]]
tool = "allowed"
[[allow]]
tool = "again"
[[allow]]
tool = "fail"
[[deny]]
tool = "forbidden"
reason = "Staff do that."
[[deny]]
tool = "shared"
when = 'arguments.text == "denied"'
"""


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    servers = {name: {"command": SERVER[0], "args": [*SERVER[1:], name]} for name in ("ledger", "other")}
    servers["ledger"] |= {
        "env": {"LEDGER_API_KEY": "${THE_KEY}"},
        "trustHints": True,
        "repeatable": ["again"],
    }
    servers["absent"] = {"command": "no-such-program"}
    (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    (folder / "rules.toml").write_text(RULES)
    options = shlex.split("--config servers.json --rules rules.toml --read read_* --read misspelt --wait 0.4")
    gateway = Gateway(folder, *options, THE_KEY=SECRET).shake_hands()
    yield gateway
    assert gateway.close() == 0
    stored = b"".join(path.read_bytes() for path in [*folder.glob("runs.db*"), folder / "log"])
    assert SECRET.encode() not in stored + json.dumps(gateway.messages).encode()


def outcome(gateway, tool, **arguments):
    """Call again for as long as the gateway says to."""
    while "Call this tool again" in json.dumps(result := gateway.call(tool, **arguments)):
        pass
    return result


def test_names_are_kept_unless_they_collide_and_a_server_that_will_not_start_is_named(gateway):
    names = {tool["name"] for tool in gateway.ask("tools/list")["tools"]}
    assert {"append", "ledger_shared", "other_shared"} <= names
    assert not {"shared", "broken"} & names
    assert "'absent' is not available" in gateway.call("nothing")["message"]
    log = (gateway.folder / "log").read_text()
    assert "'absent' would not start" in log
    assert "No tool is named 'misspelt'" in log


def test_resources_and_prompts_come_from_their_own_server(gateway):
    listed = [one["uri"] for one in gateway.ask("resources/list")["resources"]]
    assert listed == ["ledger+note://about", "other+note://about"]
    for uri in ("other+note://about", "other://7"):
        assert gateway.ask("resources/read", uri=uri)["contents"] == [{"uri": uri, "text": "other"}]
    assert gateway.ask("resources/unsubscribe", uri="other://7") == {}
    assert gateway.ask("prompts/get", name="greet_other")["messages"][0]["content"]["text"] == "other"


def test_a_read_passes_without_the_servers_secret_and_is_recorded(gateway):
    assert words(gateway.call("read_secret", page=7)) == words(gateway.call("hinted")) == "key ***"
    records = gateway.host.records
    row = eventually(lambda: next((row for row in records.runs() if "read_secret" in row.task), None))
    assert {"page": 7} in [event.get("request") for event in records.events(row.run_id)]
    assert "read_secret" in [call.name for call in records.result(row.run_id).usage.by_call]


def test_an_answer_that_is_not_valid_unicode_still_comes(gateway):
    assert words(gateway.call("read_half_an_emoji")) == "cut ?"


def test_a_reads_progress_and_cancellation_are_handed_on(gateway):
    number = gateway.begin("tools/call", name="read_slowly", _meta={"progressToken": "t"})
    gateway.seen(lambda message: message.get("params") == {"progressToken": "t", "progress": 1, "total": 2})
    gateway.send(method="notifications/cancelled", params={"requestId": number})
    eventually((gateway.folder / "cancelled").exists)


def test_a_servers_question_reaches_the_client(gateway):
    number = gateway.begin("tools/call", name="read_mind")
    question = gateway.seen(lambda message: message.get("method") == "elicitation/create")
    gateway.send(id=question["id"], result={"action": "accept", "content": {"mood": "calm"}})
    assert words(gateway.answer(number)) == "calm"


def test_retries_join_one_proposal_and_get_the_servers_own_result(gateway):
    told = [gateway.call("append", text="one") for _ in range(2)]
    (proposal,) = gateway.proposals("one")
    assert all(result["isError"] for result in told)
    assert f"Nothing has happened yet: proposal {proposal.id}" in words(told[1])
    assert gateway.landed("one") == []
    gateway.ended(gateway.approve("one"))  # with no call waiting
    result = gateway.call("append", text="one")
    assert (result["structuredContent"], result["_meta"]) == ({"got": {"text": "one"}}, {"server": "ledger"})
    assert gateway.landed("one") == ["ledger append one"]


def test_the_inbox_says_that_the_client_asks_and_not_the_server(gateway):
    gateway.call("append", text="carded")
    (proposal,) = eventually(lambda: gateway.proposals("carded"))
    with TestClient(inbox(gateway.desk(proposal), identify=lambda _: Person("ana", ["view"]))) as browser:
        assert "An MCP client wants to make 1 write" in browser.get("/").text


def test_a_cancelled_write_keeps_its_proposal(gateway):
    number = gateway.begin("tools/call", name="append", arguments={"text": "gone"})
    gateway.send(method="notifications/cancelled", params={"requestId": number})
    assert gateway.call("append", text="gone")["isError"]
    assert len(eventually(lambda: gateway.proposals("gone"))) == 1


def test_no_rule_allows_a_repeat_even_after_one_was_rejected(gateway):
    assert words(outcome(gateway, "allowed", text="twice")) == "done"
    for _ in range(2):
        gateway.call("allowed", text="twice")
        (proposal,) = eventually(lambda: gateway.proposals("twice"))
        assert proposal.writes[0].repeats
        gateway.desk(proposal).reject(proposal.id, "Once is enough.", by="ana")
        assert "rejected by ana. Once is enough." in words(gateway.call("allowed", text="twice"))
    assert len(gateway.landed("twice")) == 1


def test_a_rule_allows_the_repeats_of_a_repeatable_tool(gateway):
    assert [words(outcome(gateway, "again", text="thrice")) for _ in range(3)] == ["done"] * 3
    assert len(gateway.landed("thrice")) == 3


@pytest.mark.parametrize("tool", ["forbidden", "other_shared"])
def test_a_denial_says_so_and_holds_under_a_prefix(gateway, tool):
    result = outcome(gateway, tool, text="denied")
    assert result["isError"]
    assert "denied by a rule" in words(result)
    assert gateway.landed("denied") == []


def test_a_servers_error_is_handed_on_as_unknown_and_waits_for_nobody(gateway):
    assert outcome(gateway, "fail", text="x") == {
        "content": [{"type": "text", "text": "It failed, with ***"}],
        "isError": True,
    }
    assert outcome(gateway, "fail", text="protocol") == {"code": -32602, "message": "no good"}
    for row in [row for row in gateway.host.records.runs() if row.task.startswith("fail(")]:
        run = gateway.host.records.result(row.run_id)
        assert (run.status, run.writes[0].state, run.waiting_for, row.needs_person) == (
            "failed",
            "unknown",
            [],
            False,
        )
    assert len(gateway.landed("x")) == 1


def test_arguments_that_do_not_fit_make_no_proposal(gateway):
    result = gateway.call("append", text=12345)
    assert result["isError"]
    assert "12345 is not of type 'string'" in words(result)
    assert gateway.proposals(12345) == []


def test_an_edit_is_checked_by_the_recorded_schema_and_the_caller_is_told(gateway):
    gateway.call("other_shared", text="draft")
    (proposal,) = eventually(lambda: gateway.proposals("draft"))
    with pytest.raises(ToolError, match="not of type"):
        gateway.desk(proposal).edit(proposal.id, {"text": 5})
    gateway.desk(proposal).edit(proposal.id, {"text": "final"})
    gateway.approve("final")
    assert 'sent with: {"text":"final"}' in words(outcome(gateway, "other_shared", text="draft"))
    assert gateway.landed("final") == ["other shared final"]


def test_a_write_whose_schema_has_changed_is_not_sent(gateway):
    gateway.call("shifting", idempotency_key="mine")
    eventually(lambda: gateway.proposals("mine"))
    gateway.messages.clear()
    gateway.call("read_and_change")
    gateway.seen(lambda message: message.get("method") == "notifications/tools/list_changed")
    run = gateway.ended(gateway.approve("mine"))
    assert "schema of shifting has changed" in run.writes[0].error
    assert "schema of shifting has changed" in words(gateway.call("shifting", idempotency_key="mine"))
    assert gateway.landed("mine") == []


def test_a_server_that_dies_mid_write_is_started_again_and_the_write_is_not_repeated(gateway):
    gateway.call("crash", text="boom")
    proposal = gateway.approve("boom")
    eventually(lambda: "It is unknown whether" in words(gateway.call("crash", text="boom")))
    assert words(gateway.call("read_secret")) == "key ***"
    gateway.desk(proposal).resolve(proposal.writes[0].id, True)
    assert "has happened" in words(outcome(gateway, "crash", text="boom"))
    assert len(gateway.landed("boom")) == 1


def test_the_command_line_approves_with_no_app(gateway):
    gateway.call("append", text="by-hand")
    (proposal,) = eventually(lambda: gateway.proposals("by-hand"))
    command = ["-m", "handrail", "approve", proposal.id, "--digest", proposal.digest, "--store", "runs.db"]
    subprocess.run([sys.executable, *command], cwd=gateway.folder, check=True)
    assert words(outcome(gateway, "append", text="by-hand")) == "done"


def test_an_identical_call_is_new_once_the_earlier_ones_are_pruned(gateway):
    for _ in range(2):
        assert words(outcome(gateway, "again", text="pruned")) == "done"
    records = gateway.host.records
    latest = next(row for row in records.runs() if "pruned" in row.task)
    eventually(lambda: records.events(latest.run_id)[-1]["type"] == "noted")
    assert latest.run_id in records.prune(0)
    assert words(outcome(gateway, "again", text="pruned")) == "done"
    assert len(gateway.landed("pruned")) == 3
