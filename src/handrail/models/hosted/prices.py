"""Estimates of cost, from the table that genai-prices bundles. Nothing is fetched."""

from handrail.models.hosted.providers import Endpoint

_TABLES = {"gemini": "google", "openai-responses": "openai"}


def listed_cost(endpoint: Endpoint, model: str, read: int, written: int, cached: int = 0) -> float | None:
    """In dollars, or `None` if the model is not listed."""
    if endpoint.provider == "ollama":
        in_cloud = endpoint.host.endswith("ollama.com") or endpoint.model.endswith("cloud")
        return None if in_cloud else 0.0
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=read, output_tokens=written, cache_read_tokens=min(cached, read))
    table = _TABLES.get(endpoint.provider, endpoint.provider)
    try:
        return float(calc_price(usage, model, provider_id=table).total_price)
    except LookupError:
        return None
