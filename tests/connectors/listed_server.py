"""An MCP server with no SDK to tidy what it says. Its tools and their one result are read from a JSON file."""

import json
import sys
from pathlib import Path


def result_of(request):
    offer = json.loads(Path(sys.argv[1]).read_text())
    tools = [{"name": name, "inputSchema": schema} for name, schema in offer["schemas"].items()]
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "listed", "version": "1"},
    }
    results = {"initialize": hello, "tools/list": {"tools": tools}, "tools/call": offer["result"]}
    return results.get(request["method"])


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = result_of(request)
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
