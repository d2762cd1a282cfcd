"""Where spans go when the program names no provider."""

import os
from functools import cache

from opentelemetry import trace
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from handrail import InputError


def default_provider(has_endpoint: bool) -> trace.TracerProvider | None:
    """`None` stands for the global provider, which the program may yet set."""
    if not has_endpoint or not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return None
    get = os.environ.get
    protocol = get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol != "http/protobuf":
        raise InputError(f"Handrail exports by http/protobuf, and the environment asks for {protocol}.")
    return _otlp_provider()


@cache
def _otlp_provider() -> TracerProvider:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    resource = Resource.create()
    if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
        resource = resource.merge(Resource({SERVICE_NAME: "handrail"}))
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
