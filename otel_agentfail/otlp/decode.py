"""From our own spans back to steps. Nothing on a span is trusted to have the type that it should.

Most attributes repeat from span to span, so they are left as bytes, and each is decoded once.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, get_args

from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

from otel_agentfail.fields import BY_ATTRIBUTE, CONVERSATION, FIELDS, OPERATION, SESSION, Field
from otel_agentfail.model import UNKNOWN, Fields, Place, Step, StepKind, Value
from otel_agentfail.otlp import attributes as names

_KINDS = get_args(StepKind)
_MARK = names.KIND.encode()
_LAST_TIME, _LARGEST_COUNT = 2**63 - 1, 2**32 - 1
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 20_000, 256
_FIELD_NAMES = frozenset(FIELDS)
_COUNTS = frozenset((names.SEQ, names.TURN, names.LINE, names.REPLAYED))
_UNTOLD = (names.UNKNOWN_FIELDS, names.WITHHELD)
_OWN = frozenset((names.KIND, names.SOURCE, CONVERSATION, SESSION, *_COUNTS, *_UNTOLD))
_DROPPED = ""
_OTHER = " "
"""Before the key of any other attribute, which might else be taken for a field's name."""


def spans(groups: Iterable[ResourceSpans]) -> Iterator[tuple[Span, Fields]]:
    """Each span with the attributes of its resource."""
    for group in groups:
        resource = names.to_fields(group.resource.attributes)
        for scope in group.scope_spans:
            for span in scope.spans:
                yield span, resource


def is_ours(span: Span) -> bool:
    """Whether it says so. It may still be too damaged to give a step."""
    return any(item.key == names.KIND for item in span.attributes)


def step(span: Span, resource: Fields) -> Step | None:
    """The step that a span of ours was made from; None for any other span."""
    return from_bytes(span.SerializeToString(), resource)


def from_bytes(body: bytes, resource: Fields) -> Step | None:
    """`step`, of a serialised span."""
    if _MARK not in body:
        return None
    span = _shallow_span().FromString(body)
    fields = _read(span.attributes)
    take = fields.pop
    kind, session = take(names.KIND, None), take(CONVERSATION, take(SESSION, None))
    seq, turn = take(names.SEQ, None), take(names.TURN, None)
    if kind not in _KINDS or not isinstance(session, str) or seq is None or turn is None:
        return None
    trace_id, span_id = span.trace_id, span.span_id
    if len(trace_id) != 16 or len(span_id) != 8:
        return None
    at, replayed = Place(str(take(names.SOURCE, "")), take(names.LINE, 0) or 0), take(names.REPLAYED, 0)
    attributes = resource | _take_others(fields)
    if kind not in ("call", "outcome"):
        take("cause", None)
    actions = []
    for event in span.events:
        if event.name == names.ACTION_EVENT:
            _take_others(action := _read(event.attributes))
            if "action" in action:
                actions.append(action)
    start, end, links = span.start_time_unix_nano, span.end_time_unix_nano, span.links
    return Step(
        kind=kind,
        session=session,
        seq=seq,
        turn=turn if turn < seq else seq,
        trace_id=trace_id.hex(),
        span_id=span_id.hex(),
        parent_id=span.parent_span_id.hex(),
        link=(links[0].trace_id.hex(), links[0].span_id.hex()) if links else None,
        start=start if start < _LAST_TIME else _LAST_TIME,
        end=end if end < _LAST_TIME else _LAST_TIME,
        fields=fields,
        actions=actions,
        at=at,
        replayed=min(replayed, seq) if replayed else 0,
        attributes=attributes,
    )


def _read(attributes: Any) -> dict[str, Any]:
    """Fields by their names, and other attributes by their keys."""
    found = dict(map(_meaning, attributes[:]))
    found.pop(_DROPPED, None)
    return found


def _take_others(found: dict[str, Any]) -> Fields:
    """Leave only the fields, and return the other attributes."""
    for key in _UNTOLD:
        if key in found:
            found.update(found.pop(key))
    if _FIELD_NAMES.issuperset(found):
        return {}
    return {key.removeprefix(_OTHER): found.pop(key) for key in list(found) if key not in FIELDS}


class _Meanings(dict[bytes, tuple[str, Any]]):
    """By an attribute's bytes, its entry in what `_read` returns."""

    def __missing__(self, raw: bytes) -> tuple[str, Any]:
        item = KeyValue.FromString(raw)
        key, held = item.key, item.value
        value = held.string_value or held.int_value or held.double_value or names.to_fields([item]).get(key)
        meaning: tuple[str, Any]
        if value is None:
            meaning = _DROPPED, None
        elif field := BY_ATTRIBUTE.get(key):
            meaning = field.name, value if type(value) is field.type else _converted(field, value)
        elif key in _COUNTS:
            meaning = key, value if type(value) is int and 0 <= value <= _LARGEST_COUNT else None
        elif key in _UNTOLD:
            listed = value if isinstance(value, tuple) else ()
            meaning = key, {name: UNKNOWN for name in listed if name in FIELDS}
        elif key in (OPERATION, names.ACTIONS):
            meaning = _DROPPED, None
        else:
            meaning = key if key in _OWN else _OTHER + key, value
        if len(raw) <= _LONGEST_REMEMBERED:
            if len(self) >= _MOST_REMEMBERED:
                self.clear()
            self[raw] = meaning
        return meaning


_meaning = _Meanings().__getitem__


def _converted(field: Field, value: Value) -> Value:
    if field.name == "check.kind" and isinstance(value, tuple):
        return value
    return float(value) if field.type is float and type(value) is int else UNKNOWN


@cache
def _shallow_span() -> Any:
    """`Span`, with its attributes and those of its events and links as bytes. On the wire it is the same."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto.FromString(Span.DESCRIPTOR.file.serialized_pb)
    del file.dependency[:]
    for message in (*file.message_type, *(inner for each in file.message_type for inner in each.nested_type)):
        for field in message.field:
            if field.type_name and not field.type_name.startswith(f".{file.package}."):
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(Span.DESCRIPTOR.full_name))
