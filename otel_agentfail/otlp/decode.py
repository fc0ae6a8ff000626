"""From our own spans back to steps. Nothing on a span is trusted to have the type that it should.

Most attributes repeat from span to span, so they are left as bytes, and each is decoded once.
"""

import struct
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, get_args

from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

from otel_agentfail.fields import BY_ATTRIBUTE, CONVERSATION, FIELDS, OPERATION, SESSION, Field
from otel_agentfail.model import UNKNOWN, Fields, Place, Step, StepKind, Value
from otel_agentfail.otlp import attributes as names
from otel_agentfail.otlp import shallow

_KINDS = get_args(StepKind)
_MARK = names.KIND.encode()
_LAST_TIME, _LARGEST_COUNT = 2**63 - 1, 2**32 - 1
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 20_000, 256
_FIELD_NAMES = frozenset(FIELDS)
_COUNTS = frozenset((names.SEQ, names.TURN, names.LINE, names.REPLAYED))
_UNTOLD = (names.UNKNOWN_FIELDS, names.WITHHELD)
_OWN = frozenset((names.KIND, names.SOURCE, CONVERSATION, SESSION, *_COUNTS, *_UNTOLD))
_KEY, _VALUE, _TEXT, _INTEGER, _DOUBLE = 0x0A, 0x12, 0x0A, 0x18, 0x21
"""The tags of `KeyValue` and `AnyValue`."""
_double_at = struct.Struct("<d").unpack_from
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
    span = shallow.message("Span").FromString(body)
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
    for event in islice(events := span.events, len(events)):  # Else the loop ends by a costly exception.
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
        key, value = _plain(raw) or _parsed(raw)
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


def _plain(raw: bytes) -> tuple[str, Value] | None:
    """An attribute that is just a short key and one text or number: too little to start a parser for."""
    if not 6 <= len(raw) < 0x80 or (size := len(raw) - (start := raw[1] + 4)) < 2:
        return None
    if raw[0] != _KEY or raw[start - 2] != _VALUE or raw[start - 1] != size:
        return None
    key, tag = raw[2 : start - 2].decode(), raw[start]
    if tag == _TEXT and raw[start + 1] == size - 2:
        return key, raw[start + 2 :].decode()
    if tag == _DOUBLE and size == 9:
        return key, _double_at(raw, start + 1)[0]
    if tag == _INTEGER and size < 10 and raw[-1] < 0x80:
        number = raw[-1]
        for byte in raw[-2:start:-1]:
            if byte < 0x80:
                return None
            number = number << 7 | byte & 0x7F
        return key, number
    return None


def _parsed(raw: bytes) -> tuple[str, Value | None]:
    item = KeyValue.FromString(raw)
    texts = tuple([each.string_value for each in item.value.array_value.values[:]])
    return item.key, texts if texts and all(texts) else names.to_fields([item]).get(item.key)


def _converted(field: Field, value: Value) -> Value:
    if field.name == "check.kind" and isinstance(value, tuple):
        return value
    return float(value) if field.type is float and type(value) is int else UNKNOWN
