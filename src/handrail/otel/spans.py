"""Spans whose ids follow from the journal, so that any process can link to one that another process made."""

from collections.abc import Iterable
from contextvars import ContextVar
from hashlib import sha256
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import Tracer
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import Link, NonRecordingSpan, Span, SpanContext, SpanKind, StatusCode, TraceFlags

from handrail.protocol.state import Run

Attributes = dict[str, Any]
Error = tuple[str, str | None]
"""Its type and its message."""

_wanted: ContextVar[SpanContext] = ContextVar("handrail_span_ids")


class _WantedIds(IdGenerator):
    """The SDK takes no ids for a new span, but asks its generator for them."""

    def generate_trace_id(self) -> int:
        return _wanted.get().trace_id

    def generate_span_id(self) -> int:
        return _wanted.get().span_id


def root_ids(run: Run, name: str) -> SpanContext:
    digest = sha256(f"{run.id} {run.started_at!r} {name}".encode()).digest()
    ids = int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
    return SpanContext(*ids, is_remote=True, trace_flags=TraceFlags(TraceFlags.SAMPLED))


def child_ids(root: SpanContext, name: str) -> SpanContext:
    digest = sha256(f"{root.span_id} {name}".encode()).digest()
    return SpanContext(root.trace_id, int.from_bytes(digest[:8]), False, root.trace_flags)


class Spans:
    def __init__(self, provider: trace.TracerProvider | None, content: bool) -> None:
        self._provider, self.content = provider, content

    def start(
        self,
        name: str,
        ids: SpanContext,
        at: float,
        attributes: Attributes,
        *,
        parent: SpanContext | None = None,
        links: Iterable[SpanContext] = (),
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        tracer = (self._provider or trace.get_tracer_provider()).get_tracer("handrail")
        if isinstance(tracer, Tracer):
            tracer.id_generator = _WantedIds()  # of this tracer alone: the program's others keep theirs
        context = trace.set_span_in_context(NonRecordingSpan(parent), Context()) if parent else Context()
        token = _wanted.set(ids)
        try:
            linked = [Link(other) for other in links if other.is_valid]
            return tracer.start_span(name, context, kind, _given(attributes), linked, _nanoseconds(at))
        finally:
            _wanted.reset(token)

    def end(self, span: Span, at: float, attributes: Attributes, error: Error | None = None) -> None:
        """An error's message may quote anything, so it counts as content."""
        span.set_attributes(_given(attributes))
        if error:
            span.set_attribute("error.type", error[0])
            span.set_status(StatusCode.ERROR, error[1] if self.content else None)
        span.end(_nanoseconds(at))


def _given(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)
