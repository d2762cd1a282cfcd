"""The tools of an MCP server, as Handrail tools. Needs the extra `mcp`."""

from handrail.extras import require

require("mcp", "mcp")

from handrail.connectors.mcp.server import McpServer

__all__ = ["McpServer"]
