"""Runs on many machines: Temporal queues them, and workers drive them."""

from typing import Any

from handrail.cluster.client import Temporal
from handrail.runtime.coordinator import Coordinator

__all__ = ["Cluster"]


class Cluster:
    """The workers behind the Temporal server at `address`, which is `HOST:PORT`.

    The namespace, API key and TLS settings come from Temporal's own `TEMPORAL_*` variables and profile.
    `options` go to `temporalio.client.Client.connect`, and win over those.
    """

    def __init__(self, address: str, **options: Any) -> None:
        self._temporal = Temporal(address, **options)

    def attach(self, app: Coordinator) -> Coordinator:
        """The same coordinator, but it only records what is started or decided, and the workers do the rest."""
        return app.using(dispatcher=self._temporal.dispatcher(app))
