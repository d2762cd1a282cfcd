"""OpenTelemetry spans for runs, turns, model calls and tools."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING

from handrail import Coordinator, InputError
from handrail.extras import require

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

__all__ = ["traced"]

_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def traced(
    coordinator: Coordinator, *, provider: TracerProvider | None = None, content: bool | None = None
) -> Coordinator:
    """The same coordinator, with its runs traced. Call it after any `using(store=...)`.

    Spans go to `provider`, or else to the global one, or else to the OTLP endpoint in the environment. Tasks,
    prompts, arguments, results and error messages are left out unless `content`, or its variable, asks for them.
    """
    require("otel", "opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http")
    from handrail.otel.export import default_provider
    from handrail.otel.observer import Tracing

    if content is None:
        content = os.environ.get(_CONTENT, "").lower() in ("true", "span_only", "span_and_event")
    chosen = provider or default_provider(_has_endpoint())
    return coordinator.using(on_event=Tracing(coordinator.events, chosen, content))


def from_environment(coordinator: Coordinator) -> Coordinator:
    """For the command line: traced if the standard variables name an OTLP endpoint, and otherwise as it is."""
    if not _has_endpoint():
        return coordinator
    try:
        return traced(coordinator)
    except InputError as error:  # the variables may be meant for other programs, so the work goes on
        warnings.warn(f"Runs are not traced. {error}", stacklevel=2)
        return coordinator


def _has_endpoint() -> bool:
    get = os.environ.get
    named = get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or get("OTEL_EXPORTER_OTLP_ENDPOINT")
    return bool(named) and "otlp" in (get("OTEL_TRACES_EXPORTER") or "otlp").lower()
