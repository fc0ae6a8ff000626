"""Protobuf's wire format, for the places where building a message object would cost too much.

A message is its fields, joined. A field is a tag, which holds the field's number and its wire type, and then
a value: a varint, four or eight bytes, or a length and that many bytes. So an attribute that repeats need be
encoded only once, a part of a message can be kept as the bytes that it came in, and the parts of a request
can be counted before any memory is spent on them.
"""

import struct
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.trace.v1 import trace_pb2

from otel_agentfail.model import Value

LARGEST_INT = 2**63 - 1
TRACE_ID_BYTES, SPAN_ID_BYTES = 16, 8

_DEEPEST = 100  # Protobuf's own parser goes no deeper.
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
# The tags of the fields of `KeyValue`, and then those of `AnyValue`.
_KEY, _VALUE = 0x0A, 0x12
_TEXT, _INTEGER, _DOUBLE = 0x0A, 0x18, 0x21
# A varint holds seven bits a byte, the lowest first. In every byte but the last, the top bit (0x80) is set.
_BYTE = [bytes((number,)) for number in range(0x100)]
_TAGGED_DOUBLE, _TAGGED_FIXED64 = struct.Struct("<Bd"), struct.Struct("<BQ")


def nested(field: int, body: bytes) -> bytes:
    """A field, numbered below 16, that holds a message, bytes or text."""
    size = len(body)
    return _BYTE[field << 3 | _SIZED] + (_BYTE[size] if size < 0x80 else _varint(size)) + body


def text(field: int, value: str) -> bytes:
    """A lone surrogate, as in a badly encoded file name, is replaced: it would lose the whole request."""
    return nested(field, value.encode("utf-8", "replace"))


def time(field: int, nanoseconds: int) -> bytes:
    if not 0 <= nanoseconds <= LARGEST_INT:
        nanoseconds = 0 if nanoseconds < 0 else LARGEST_INT
    return _TAGGED_FIXED64.pack(field << 3 | _FIXED64, nanoseconds)


def key_value(key: str, value: Value) -> bytes:
    """The body of a `KeyValue`."""
    return _key(key) + nested(2, _any_value(value))


def attribute(field: int, key: str, value: Value) -> bytes:
    """A field that holds a `KeyValue`."""
    return writer(field, key)(value)


@lru_cache(maxsize=1024)
def writer(field: int, key: str) -> Callable[[Value], bytes]:
    """`attribute` for one key. What comes before a value depends only on its type and size, and is kept."""

    @lru_cache(maxsize=256)
    def before_text(size: int) -> bytes:
        whole = nested(field, key_value(key, " " * size))
        return whole[: len(whole) - size]

    @lru_cache(maxsize=256)
    def before(size: int) -> bytes:
        return nested(field, _key(key) + nested(2, bytes(size)))[:-size]

    def write(value: Value) -> bytes:
        if isinstance(value, str):
            data = value.encode("utf-8", "replace")
            return before_text(len(data)) + data
        data = _TAGGED_DOUBLE.pack(_DOUBLE, value) if isinstance(value, float) else _any_value(value)
        return before(len(data)) + data

    return write


@lru_cache(maxsize=1024)
def _key(key: str) -> bytes:
    return text(1, key)


def _any_value(value: Value) -> bytes:
    if isinstance(value, str):
        return nested(1, value.encode("utf-8", "replace"))
    if isinstance(value, bool):
        return b"\x10\x01" if value else b"\x10\x00"
    if isinstance(value, int):
        return _BYTE[_INTEGER] + _varint(value % 2**64 if -(2**63) <= value <= LARGEST_INT else LARGEST_INT)
    if isinstance(value, float):
        return _TAGGED_DOUBLE.pack(_DOUBLE, value)
    return nested(5, b"".join([nested(1, _any_value(item)) for item in value]))


def _varint(number: int) -> bytes:
    if number < 0x80:
        return _BYTE[number]
    digits = []
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes((*digits, number))


def read_short_attribute(raw: bytes) -> tuple[str, Value] | None:
    """The key and value of a `KeyValue` of under 128 bytes that holds one text or number. Otherwise None.

    Its bytes are: a tag, the key's length, the key, a tag, the value's length, and the value with its tag.
    """
    if not 6 <= len(raw) < 0x80 or (size := len(raw) - (start := raw[1] + 4)) < 2:
        return None
    if raw[0] != _KEY or raw[start - 2] != _VALUE or raw[start - 1] != size:
        return None
    key, tag = raw[2 : start - 2].decode(), raw[start]
    if tag == _TEXT and raw[start + 1] == size - 2:
        return key, raw[start + 2 :].decode()
    if tag == _DOUBLE and size == _TAGGED_DOUBLE.size:
        return key, _TAGGED_DOUBLE.unpack_from(raw, start)[1]
    if tag == _INTEGER and size < 10 and raw[-1] < 0x80:  # A longer varint may be negative.
        number = raw[-1]
        for byte in raw[-2:start:-1]:
            if byte < 0x80:
                return None
            number = number << 7 | byte & 0x7F
        return key, number
    return None


@cache
def shallow_message(name: str) -> Any:
    """The class of an OTLP trace message that leaves spans, attributes, resources and scopes as bytes.

    Each of those is a list, since the wire format lets even a resource come in pieces, to be joined.
    """
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto.FromString(trace_pb2.DESCRIPTOR.serialized_pb)
    del file.dependency[:]
    for outer in file.message_type:
        for message in (outer, *outer.nested_type):
            for field in message.field:
                if field.name in ("spans", "attributes", "resource", "scope"):
                    field.type, field.label = field.TYPE_BYTES, field.LABEL_REPEATED
                    field.ClearField("type_name")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{file.package}.{name}"))


def has_more_parts(body: bytes, kind: Any, most: int) -> bool:
    """Whether a message of the class `kind` holds more than `most` messages and entries of lists."""
    try:
        # A part takes at least two bytes, so a small body needs no counting.
        return len(body) > 2 * most and _spend(body, 0, len(body), kind.DESCRIPTOR, most) < 0
    except IndexError:
        raise DecodeError("it is cut short") from None


def _spend(body: bytes, position: int, end: int, descriptor: Any, budget: int, depth: int = 0) -> int:
    """Take one from `budget` for each part of a message, and return the rest. Stop once it is below 0."""
    parts = _parts(descriptor)
    if depth > _DEEPEST:
        raise DecodeError("it is nested too deeply")
    while position < end and budget >= 0:
        tag, position = _read_varint(body, position)
        if (wire_type := tag & 7) in (_VARINT, _SIZED):
            size, position = _read_varint(body, position)
            if wire_type == _SIZED:
                if (field := tag >> 3) in parts:
                    budget -= 1
                    if size and (kind := parts[field]):
                        budget = _spend(body, position, min(position + size, end), kind, budget, depth + 1)
                position += size
        elif wire_type in (_FIXED32, _FIXED64):
            position += 4 if wire_type == _FIXED32 else 8
        else:
            raise DecodeError("it is not protobuf")
    return budget


def _read_varint(body: bytes, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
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
    return {f.number: f.message_type for f in descriptor.fields if f.message_type or is_repeated(f)}


def is_repeated(field: Any) -> bool:
    """Whether a descriptor's field is a list. Protobuf 5 has only `label`, and 7 has only `is_repeated`."""
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)
