"""An MCP server, made with the official SDK, that keeps notes in the file named by its first argument."""

import os
import sys
import time
from pathlib import Path

from mcp import MCPError, types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

notes = Path(sys.argv[1])
notes.touch()
server = MCPServer("notes")


def append(text):
    with notes.open("a") as file:
        print(text, file=file)


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
def list_notes() -> list[str]:
    """Every note."""
    return notes.read_text().splitlines()


@server.tool()
def add_note(text: str, copies: int = 1) -> str:
    """Add a note."""
    if not text:
        raise MCPError(types.INVALID_PARAMS, "a note cannot be empty")
    for _ in range(copies):
        append(text)
    if text == "die":
        os._exit(1)
    if text == "hang":
        time.sleep(8)
    if text == "fail":
        raise ToolError(f"the index broke; key {os.environ.get('NOTES_KEY')}")
    return f"added by {os.getpid()} with key {os.environ.get('NOTES_KEY')}"


@server.tool(annotations=types.ToolAnnotations(idempotent_hint=True))
def add_once(text: str, idempotency_key: str) -> str:
    """Add a note once for each key, and die the first time."""
    if idempotency_key not in notes.read_text():
        append(f"{text} {idempotency_key}")
        os._exit(1)
    return "added"


if len(sys.argv) > 2:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
