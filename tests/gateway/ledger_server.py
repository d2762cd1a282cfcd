"""An MCP server for the gateway's tests, on the standard library alone, so that it starts at once.

Each call of a write adds a line to the file `landed` in its folder.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

NAME = sys.argv[1]
printing = threading.Lock()
answers = {}


def send(**message):
    with printing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def until(name):
    while not Path(name).exists():
        time.sleep(0.01)


def tools():
    takes_text = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    if NAME != "ledger":
        return [{"name": "shared", "inputSchema": takes_text}, {"name": "broken", "inputSchema": 5}]
    with_key = {"type": "object", "properties": {"idempotency_key": {"type": "string"}}}
    writes = ["append", "allowed", "again", "forbidden", "shared", "fail", "crash", "slow_write"]
    return [
        *({"name": name, "inputSchema": takes_text} for name in writes),
        *(
            {"name": name, "inputSchema": {"type": "object"}}
            for name in ("read_slowly", "read_secret", "read_mind")
        ),
        {"name": "hinted", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
        {"name": "read_half_an_emoji", "inputSchema": {"type": "object"}},
        {"name": "read_and_change", "inputSchema": {"type": "object"}},
        {"name": "shifting", "inputSchema": takes_text if Path("changed").exists() else with_key},
    ]


def read(name, progress):
    if name == "read_half_an_emoji":
        return text("cut \ud83d")
    if name == "read_slowly":
        send(method="notifications/progress", params={"progressToken": progress, "progress": 1, "total": 2})
        until("never")
    if name == "read_and_change":
        Path("changed").touch()
        send(method="notifications/tools/list_changed")
    if name == "read_mind":
        form = {"type": "object", "properties": {"mood": {"type": "string"}}}
        send(id="q", method="elicitation/create", params={"message": "Mood?", "requestedSchema": form})
        while "q" not in answers:
            time.sleep(0.01)
        return text(answers.pop("q")["result"]["content"]["mood"])
    print("my key is", os.environ.get("LEDGER_API_KEY"), file=sys.stderr, flush=True)
    return text(f"key {os.environ.get('LEDGER_API_KEY')}")


def write(name, arguments):
    with Path("landed").open("a") as landed:
        print(NAME, name, *arguments.values(), file=landed)
    if name == "crash":
        os._exit(1)
    if name == "slow_write":
        until(arguments["text"])
    if name == "fail" and arguments["text"] == "protocol":
        raise ValueError("no good")
    if name == "fail":
        return text(f"It failed, with {os.environ.get('LEDGER_API_KEY')}", isError=True)
    return text("done", structuredContent={"got": arguments}, _meta={"server": NAME})


def result_of(method, params):
    if method == "initialize":
        able = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}}
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": able,
            "serverInfo": {"name": NAME, "version": "1"},
        }
    if method == "tools/call" and params["name"].startswith(("read", "hinted")):
        return read(params["name"], params.get("_meta", {}).get("progressToken"))
    if method == "tools/call":
        return write(params["name"], params["arguments"])
    return {
        "tools/list": {"tools": tools()},
        "prompts/list": {"prompts": [{"name": f"greet_{NAME}"}]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": NAME}}]},
        "resources/list": {"resources": [{"name": "about", "uri": "note://about"}]},
        "resources/templates/list": {
            "resourceTemplates": [{"name": "page", "uriTemplate": f"{NAME}://{{page}}"}]
        },
        "resources/read": {"contents": [{"uri": params.get("uri"), "text": NAME}]},
    }[method]


def answer(request):
    try:
        send(id=request["id"], result=result_of(request["method"], request.get("params", {})))
    except (ValueError, KeyError) as error:
        send(id=request["id"], error={"code": -32602, "message": str(error)})


print("A banner, which is not part of the protocol.", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "method" not in message:
        answers[message["id"]] = message
    elif "id" in message:
        threading.Thread(target=answer, args=[message], daemon=True).start()
    elif message["method"] == "notifications/cancelled":
        Path("cancelled").touch()
