"""Outside systems, reached in a way that tells a refused write from one whose outcome is unknown."""

from handrail import extras

extras.require(extras.FULL, "httpx")

from handrail.connectors.http import HttpService, Response

__all__ = ["HttpService", "Response"]
