"""Models behind a provider's API. They need the extra `hosted`."""

from handrail.models.hosted.model import HostedModel

__all__ = ["HostedModel"]
