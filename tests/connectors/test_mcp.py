import base64
import json
import multiprocessing
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from connectors import servers

from handrail import AgentResult, BaseAgent, Coordinator, InputError, PassingFault, ToolError
from handrail.connectors.mcp import McpServer

SCRIPT = Path(__file__).with_name("notes_server.py")
KEY = "k-51c0ffee77"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp") / "notes.txt"


@pytest.fixture(scope="module")
def server(file):
    with McpServer([sys.executable, SCRIPT, file], env={"NOTES_KEY": KEY}) as server:
        yield server


@pytest.fixture
def notes(file):
    file.write_text("")
    return lambda: file.read_text().splitlines()


def by_name(server, **options):
    return {tool.name: tool for tool in server.tools(**options)}


@pytest.fixture
def propose(tmp_path):
    def propose(tool, **arguments):
        class Writer(BaseAgent):
            def handle(self, context):
                return AgentResult.propose(tool.propose(**arguments))

        desk = Coordinator([Writer("writer", [], tools=[tool])], store=tmp_path / "runs.db")
        proposal = desk.execute("note it").proposals[0]
        return desk, lambda: desk.approve(proposal.id, digest=proposal.digest).writes[0]

    return propose


def test_every_tool_is_a_write_unless_the_user_says_otherwise(server):
    def kinds(**options):
        return {tool.name: (tool.writes, tool.idempotent) for tool in server.tools(**options)}

    write, repeatable, read = (True, False), (True, True), (False, False)
    assert kinds() == {"list_notes": write, "add_note": write, "add_once": write}
    assert kinds(trust_hints=True) == {"list_notes": read, "add_note": write, "add_once": repeatable}
    assert kinds(read_only=["list_notes"], prefix="n_") == {
        "n_list_notes": read,
        "n_add_note": write,
        "n_add_once": write,
    }
    with pytest.raises(InputError, match="no tool named 'list_note'"):
        server.tools(read_only=["list_note"])


def test_a_write_runs_only_once_approved(server, notes, propose):
    tools = by_name(server, read_only=["list_notes"])
    with pytest.raises(ToolError, match="only after approval"):
        tools["add_note"](text="sneaked")
    _, approve = propose(tools["add_note"], text="hello", copies=2)
    assert notes() == []
    write = approve()
    assert (write.state, notes()) == ("written", ["hello", "hello"])
    assert write.destination.startswith("add_note on ")
    assert write.receipt["result"].endswith("with key ***")
    assert tools["list_notes"]() == {"result": ["hello", "hello"]}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "'text' is a required"),
        ({"text": "a", "copies": "2"}, "copies: "),
        ({"text": "a", "tag": 1}, "'tag'"),
    ],
)
def test_arguments_are_checked_against_the_servers_schema(server, arguments, said):
    with pytest.raises(ToolError, match=said):
        by_name(server)["add_note"].propose(**arguments)


@pytest.mark.parametrize(
    ("text", "state", "said"),
    [
        ("", "unknown", "cannot be empty"),
        ("fail", "unknown", "the index broke; key ***"),
        ("die", "unknown", "closed"),
    ],
)
def test_no_error_from_a_server_proves_that_the_tool_did_not_run(server, notes, propose, text, state, said):
    desk, approve = propose(by_name(server)["add_note"], text=text)
    write = approve()
    assert (write.state, said in write.error) == (state, True)
    desk.resume(write.run_id)
    assert notes() == ([text] if text else [])


def test_an_idempotent_tool_gets_its_key_and_is_sent_again(server, notes, propose):
    tool = by_name(server, idempotent=["add_once"])["add_once"]
    assert list(tool.schema["properties"]) == ["text"]
    desk, approve = propose(tool, text="hello")
    write = approve()
    assert write.state == "unknown"
    assert desk.resume(write.run_id).writes[0].state == "written"
    assert notes() == [f"hello {write.idempotency_key}"]


def test_a_server_that_died_while_idle_is_started_again(server, notes, propose):
    tool = by_name(server)["add_note"]
    os.kill(int(re.search(r"\d+", propose(tool, text="one")[1]().receipt["result"])[0]), signal.SIGKILL)
    assert (propose(tool, text="two")[1]().state, notes()) == ("written", ["one", "two"])


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(PassingFault, match="no such database"):
        McpServer([sys.executable, "-c", "import sys; sys.exit('no such ' + 'database')"]).tools()


def test_a_command_given_as_one_string_is_shown_the_right_form():
    with pytest.raises(InputError, match="a command as a list"):
        McpServer("python notes_server.py")


def test_over_http(file, notes, propose):
    port = servers.free_port()
    with McpServer(f"http://127.0.0.1:{port}/mcp", token=KEY, timeout=2) as server:
        with servers.serving([SCRIPT, file, port], port):
            tool = by_name(server)["add_note"]
            assert propose(tool, text="hello")[1]().state == "written"
            assert propose(tool, text="hang")[1]().state == "unknown"
        assert propose(tool, text="too late")[1]().state == "not_sent"
    assert notes() == ["hello", "hang"]


def test_a_token_is_sent_and_does_not_follow_a_redirect(scripted):
    server = scripted((307, b"", {"Location": "/elsewhere"}))
    with pytest.raises(PassingFault, match="not followed"):
        McpServer(f"{server.url}/mcp", token=KEY).tools()
    assert {(seen.path, seen.headers["Authorization"]) for seen in server.seen} == {("/mcp", f"Bearer {KEY}")}


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """A server whose tools and results are whatever a test says, and the function that says it."""
    file = tmp_path_factory.mktemp("listed") / "offer.json"
    with McpServer([sys.executable, SCRIPT.with_name("listed_server.py"), file]) as server:

        def offer(schemas, result=None):
            file.write_text(json.dumps({"schemas": schemas, "result": result or {"content": []}}))
            return server

        yield offer


def test_one_tool_with_a_bad_schema_is_left_out_by_name(listed):
    letters = {"type": "object", "properties": {"name": {"type": "string", "pattern": r"^\p{L}+$"}}}
    either = {"anyOf": [{"required": ["id"]}, {"required": ["name"]}]}
    broken = {"type": "object", "properties": {"name": {"type": "text"}}}
    good = {"letters": letters, "either": either, "open": {"properties": {"anything": True}}}
    bad = {"broken": broken, "absent": None, "list": {"type": "array"}, "loose": {"required": True}}
    with pytest.warns(UserWarning, match="is left out") as warned:
        tools = by_name(listed(bad | good))
    assert {str(warning.message).split("'")[1] for warning in warned} == bad.keys()
    assert list(tools) == list(good)
    assert tools["letters"].propose(name="Zoë").arguments == {"name": "Zoë"}
    with pytest.raises(ToolError, match="does not match"):
        tools["letters"].propose(name="R2")


def test_embedded_text_and_links_are_kept(listed):
    content = [
        {"type": "text", "text": "Found."},
        {"type": "resource", "resource": {"uri": "repo://a.md", "text": "The file."}},
        {"type": "resource_link", "name": "b", "uri": "repo://b.md"},
    ]
    kept = ["[resource repo://a.md]\nThe file.", "[link to b: repo://b.md]"]
    schemas = {"get": {"type": "object"}}
    [get] = listed(schemas, {"content": content}).tools(read_only="get")
    assert get() == "\n".join(["Found.", *kept])
    listed(schemas, {"content": content, "structuredContent": {"found": 2}})
    assert get() == {"found": 2, "resources": kept}


def test_an_image_is_attached_only_if_that_is_asked_for(listed):
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"\x89PNG dot").decode()}
    content = [image, image | {"data": "bm8gaW1hZ2U="}]
    server = listed({"get": {"type": "object"}}, {"content": content})
    assert server.tools(read_only="get")[0]() == "[image]\n[image]"
    listed({"get": {"type": "object"}}, {"content": content, "structuredContent": {"content": content}})
    text, attached = server.tools(read_only="get", attachments=True)[0]()
    assert (text, attached["type"], attached["data"]) == ("[image]\n[image]", "attachment", image["data"])


def test_a_write_to_a_tool_that_was_withdrawn_is_not_sent(listed, propose):
    _, approve = propose(listed({"pay": {"type": "object"}}).tools()[0])
    listed({})
    write = approve()
    assert (write.state, "no longer has the tool pay" in write.error) == ("not_sent", True)


def test_a_forked_child_has_its_own_connection_and_leaves_its_parents_open(listed):
    server = listed({"get": {"type": "object"}}, {"content": [{"type": "text", "text": "here"}]})
    [get] = server.tools(read_only="get")

    def in_child():
        with server:
            assert get() == "here"

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(30)
    assert (child.exitcode, get()) == (0, "here")
