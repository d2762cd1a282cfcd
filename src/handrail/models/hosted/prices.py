"""Estimates of cost, from the table that genai-prices bundles. Nothing is fetched."""

from typing import Any

from handrail.models.hosted.providers import Endpoint

_TABLES = {"gemini": "google", "openai-responses": "openai"}


def listed_cost(endpoint: Endpoint, model: str, usage: Any) -> float | None:
    """In dollars, or `None` if the model is not listed. `usage` counts tokens of each kind, cached ones included."""
    if endpoint.provider in ("ollama", "vllm"):
        in_cloud = endpoint.host.endswith("ollama.com") or endpoint.model.endswith("cloud")
        return None if in_cloud else 0.0
    from genai_prices import calc_price

    table = _TABLES.get(endpoint.provider, endpoint.provider)
    try:
        return float(calc_price(usage, model, provider_id=table).total_price)
    except (LookupError, ValueError):  # the latter if the server's counts contradict each other
        return None
