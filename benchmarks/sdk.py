"""How fast the official SDK makes and serialises a load's spans. It is spared the network."""

import time

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from benchmarks.loads import BATCH, Load, Rate
from otel_agentfail.otlp.attributes import to_fields
from tests import receivers


class _Encoding(SpanProcessor):
    """What the batch processor and the OTLP exporter do, short of a thread and a socket."""

    def __init__(self) -> None:
        self.waiting, self.spans = [], 0

    def on_end(self, span) -> None:
        self.waiting.append(span)
        if len(self.waiting) == BATCH:
            self.force_flush()

    def force_flush(self, timeout_millis: int = 0) -> bool:
        encode_spans(self.waiting).SerializeToString()
        self.spans += len(self.waiting)
        self.waiting.clear()
        return True


def _context(trace_id: bytes, span_id: bytes) -> trace.SpanContext:
    return trace.SpanContext(int.from_bytes(trace_id), int.from_bytes(span_id), False, trace.TraceFlags(1))


def _recipe(span: Span) -> tuple:
    parent = trace.NonRecordingSpan(_context(span.trace_id, span.parent_span_id))
    start = {
        "name": span.name,
        "context": trace.set_span_in_context(parent),
        "attributes": to_fields(span.attributes),
        "links": [trace.Link(_context(link.trace_id, link.span_id)) for link in span.links],
        "start_time": span.start_time_unix_nano,
    }
    events = [(each.name, to_fields(each.attributes), each.time_unix_nano) for each in span.events]
    failed = span.status.code == Status.STATUS_CODE_ERROR
    status = trace.Status(trace.StatusCode.ERROR, span.status.message) if failed else None
    return start, events, status, span.end_time_unix_nano


def produce(load: Load) -> Rate:
    """Only one batch's arguments are held at a time, so the SDK does not pay for collecting our garbage."""
    first = ExportTraceServiceRequest.FromString(load.bodies[0]).resource_spans[0]
    provider = TracerProvider(resource=Resource(to_fields(first.resource.attributes)), shutdown_on_exit=False)
    provider.add_span_processor(encoding := _Encoding())
    tracer, cpu, wall = provider.get_tracer("benchmark"), 0.0, 0.0
    for body in load.bodies:
        recipes = [_recipe(span) for span in receivers.spans_of(ExportTraceServiceRequest.FromString(body))]
        cpu, wall = cpu - time.process_time(), wall - time.perf_counter()
        for start, events, status, end in recipes:
            span = tracer.start_span(**start)
            for event in events:
                span.add_event(*event)
            if status:
                span.set_status(status)
            span.end(end)
        encoding.force_flush()
        cpu, wall = cpu + time.process_time(), wall + time.perf_counter()
    assert encoding.spans == load.spans
    return Rate(load.spans / cpu, load.spans / wall)
