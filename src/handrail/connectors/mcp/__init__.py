"""The tools of an MCP server, as Handrail tools. Needs the extra `mcp`."""

from handrail.extras import require

require("mcp", "mcp")

from handrail.connectors.mcp.server import McpServer  # noqa: E402 - only once the extra is known to be there

__all__ = ["McpServer"]
