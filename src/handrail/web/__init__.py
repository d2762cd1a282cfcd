"""The approval inbox and the HTTP API, which `handrail serve` runs."""
