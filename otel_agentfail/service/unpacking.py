"""From a request's bytes to its spans, within limits that bound the memory and the time that it takes.

Size alone does not: two bytes make a span or a value, which takes a hundred in memory.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any, Final

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span

from otel_agentfail.model import AgentfailError
from otel_agentfail.otlp import decode
from otel_agentfail.otlp.json import to_request
from otel_agentfail.service import stored
from otel_agentfail.service.refusals import RefusalError
from otel_agentfail.service.stored import Arrival

MOST_SPANS: Final = 50_000
MOST_PARTS: Final = 2**21
"""In protobuf, messages and entries of lists. In JSON, opening brackets and commas."""
MOST_REPEATED: Final = 128 * 2**20
"""Bytes of resources and scopes, counted once for each of their spans, as they may be stored."""

_DEEPEST = 100
_NO_TRACE, _NO_SPAN = bytes(16), bytes(8)
_BETWEEN = re.compile(r"[\s,\0\ufeff]*")
_LENIENT = json.JSONDecoder(strict=False)
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5


class Received(msgspec.Struct, gc=False):
    """A span, and what it came under."""

    group: ResourceSpans
    scope: ScopeSpans
    span: Span
    resource: bytes
    body: bytes
    arrival: Arrival | None
    """None unless it is a step of ours."""


def from_protobuf(body: bytes, kind: Any = ExportTraceServiceRequest) -> Any:
    """The message of that class."""
    if has_too_many_parts(body, kind):
        raise _too_many(MOST_PARTS, "attributes, values and other parts")
    return kind.FromString(body)


def has_too_many_parts(body: bytes, kind: Any) -> bool:
    """A part takes two bytes at least, so a small body needs no counting."""
    try:
        return len(body) > 2 * MOST_PARTS and _spend(body, 0, len(body), kind.DESCRIPTOR, MOST_PARTS) < 0
    except IndexError:
        raise DecodeError("it is cut short") from None


def from_json(body: bytes) -> ExportTraceServiceRequest:
    """Of one JSON document, or of several, as in a file that `export` wrote."""
    if sum(map(body.count, b"{[,")) > MOST_PARTS:
        raise _too_many(MOST_PARTS, "brackets and commas")
    try:
        return to_request(_parsed(body))
    except RecursionError:
        raise RefusalError("malformed", "The body is no OTLP trace request: nested too deeply") from None
    except (ValueError, AgentfailError) as error:
        raise RefusalError("malformed", f"The body is no OTLP trace request: {error}") from None


def checked(groups: Iterable[ResourceSpans]) -> tuple[list[ResourceSpans], int]:
    """The groups, if they are within the limits, and the number of their spans."""
    kept: list[ResourceSpans] = []
    count = scopes = repeated = 0
    for group in groups:
        kept.append(group)
        if (scopes := scopes + max(len(group.scope_spans), 1)) > MOST_SPANS:
            raise _too_many(MOST_SPANS, "resources or scopes")
        shared = group.resource.ByteSize() + len(group.schema_url)
        for scope in group.scope_spans:
            if (count := count + len(scope.spans)) > MOST_SPANS:
                raise _too_many(MOST_SPANS, "spans")
            repeated += len(scope.spans) * (shared + scope.scope.ByteSize() + len(scope.schema_url))
    if repeated > MOST_REPEATED:
        raise _too_many(MOST_REPEATED, "bytes of resources, counted once for each span")
    return kept, count


def received(groups: Iterable[ResourceSpans]) -> tuple[list[Received], int]:
    """The spans whose ids are valid, and how many others there were."""
    groups, count = checked(groups)
    batch = []
    for group in groups:
        fields = stored.resource_fields(resource := group.resource.SerializeToString())
        for scope in group.scope_spans:
            for span in filter(_has_ids, scope.spans[:]):
                step = decode.from_bytes(body := span.SerializeToString(), fields)
                arrival = Arrival(step, resource, body) if step else None
                batch.append(Received(group, scope, span, resource, body, arrival))
    return batch, count - len(batch)


def _has_ids(span: Span) -> bool:
    trace, own = span.trace_id, span.span_id
    return len(trace) == 16 and len(own) == 8 and trace != _NO_TRACE and own != _NO_SPAN


def _too_many(most: int, what: str) -> RefusalError:
    return RefusalError("too_large", f"The request has over {most:,} {what}. Send smaller batches.")


def _parsed(body: bytes) -> Any:
    with suppress(ValueError, msgspec.DecodeError):
        return msgspec.json.decode(body)
    # This parser is slower, but takes half of a surrogate pair, and one document after another.
    text, position, parts = body.decode(errors="replace"), 0, list[Any]()
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        document, position = _LENIENT.raw_decode(text, gap.end())
        if not isinstance(document, dict | list):
            return document
        parts += document if isinstance(document, list) else [document]
        if len(parts) > MOST_SPANS:
            raise _too_many(MOST_SPANS, "documents")
    return parts


def _spend(body: bytes, position: int, end: int, descriptor: Any, budget: int, depth: int = 0) -> int:
    """Walk a message without building it. Returns what its parts leave of the budget, and stops below 0."""
    parts = _parts(descriptor)
    if depth > _DEEPEST:
        raise DecodeError("it is nested too deeply")
    while position < end and budget >= 0:
        tag, position = _varint(body, position)
        if (wire_type := tag & 7) in (_VARINT, _SIZED):
            size, position = _varint(body, position)
            if wire_type == _SIZED:
                budget -= tag >> 3 in parts
                if size and (kind := parts.get(tag >> 3)):
                    budget = _spend(body, position, min(position + size, end), kind, budget, depth + 1)
                position += size
        elif wire_type in (_FIXED32, _FIXED64):
            position += 4 if wire_type == _FIXED32 else 8
        else:
            raise DecodeError("it is not protobuf")
    return budget


def _varint(body: bytes, position: int) -> tuple[int, int]:
    if (number := body[position]) < 0x80:
        return number, position + 1
    number = 0
    for index in range(10):
        number |= ((byte := body[position + index]) & 0x7F) << 7 * index
        if byte < 0x80:
            return number, position + index + 1
    raise DecodeError("it is not protobuf")


@cache
def _parts(descriptor: Any) -> dict[int, Any]:
    """By number, the fields that take memory each time they occur, with their type of message if any."""
    return {f.number: f.message_type for f in descriptor.fields if f.message_type or f.is_repeated}
