"""Runs on many machines: Temporal queues them, and workers drive them."""

from handrail.cluster.client import Cluster

__all__ = ["Cluster"]
