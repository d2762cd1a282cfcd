"""Outside systems, reached in a way that tells a refused write from one whose outcome is unknown."""

from handrail.connectors.http import HttpService, Response

__all__ = ["HttpService", "Response"]
