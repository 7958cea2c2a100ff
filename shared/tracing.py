"""OpenTelemetry spans. Unless a standard `OTEL_*` variable names a collector, the SDK is not even imported.

A trace begins with a player's move in a gateway, and travels as a W3C `traceparent` in commands and outboxes.
That is empty for a move which is not sampled. A span holds no payload and no state.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from shared.errors import StartupError

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

PROTOCOL = "http/protobuf"

tracer: "Tracer | None" = None


@contextmanager
def exporting(service: str) -> Iterator[None]:
    global tracer
    if not _is_asked_for():
        yield
        return
    if (protocol := _variable("PROTOCOL") or PROTOCOL) != PROTOCOL:
        raise StartupError(f"Salas exports traces as {PROTOCOL}, usually to port 4318, and not as {protocol}")

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    own = Resource.create({"service.name": f"salas-{service}", "service.version": version("salas")})
    provider = TracerProvider(resource=own.merge(OTELResourceDetector().detect()))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("salas")
    try:
        yield
    finally:
        tracer = None
        provider.shutdown()


def start(name: str, parent: str | None, at: float | None = None, **attributes: str) -> "Span":
    """With no `parent`, it begins a trace. `at` is a time of day in seconds, by default now."""
    if tracer is None or parent == "":
        return NO_SPAN
    from opentelemetry.trace import set_span_in_context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    propagator, carrier = TraceContextTextMapPropagator(), dict[str, str]()
    context = propagator.extract({"traceparent": parent} if parent else {})
    named = {f"salas.{key}": value for key, value in attributes.items()}
    span = tracer.start_span(name, context, attributes=named, start_time=_nanoseconds(at))
    if not span.is_recording():
        return NO_SPAN
    propagator.inject(carrier, set_span_in_context(span))

    def end(at: float | None, outcome: str) -> None:
        if outcome:
            span.set_attribute("salas.outcome", outcome)
        span.end(_nanoseconds(at))

    return Span(carrier["traceparent"], end)


class Span:
    def __init__(self, traceparent: str, end: Callable[[float | None, str], None] | None) -> None:
        self.traceparent = traceparent
        self._end = end

    def end(self, at: float | None = None, outcome: str = "") -> None:
        if self._end:
            self._end(at, outcome)


NO_SPAN = Span("", None)


def _is_asked_for() -> bool:
    exporter = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower()
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    return not is_disabled and (exporter == "otlp" or (not exporter and bool(_variable("ENDPOINT"))))


def _variable(name: str) -> str:
    names = f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}"
    return next(filter(None, (os.environ.get(each, "").strip() for each in names)), "")


def _nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1e9)
