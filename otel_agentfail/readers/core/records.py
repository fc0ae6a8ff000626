"""From a line of text to typed records, saving what can be saved of a damaged one."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from otel_agentfail.limits import MOST_ON_A_LINE, TOO_DEEP, TOO_MANY_ON_A_LINE
from otel_agentfail.model import Place, SkipKind, Skipped
from otel_agentfail.regexes import regex

R = TypeVar("R")

DECODE_ERRORS = (ValueError, msgspec.DecodeError, RecursionError)

_MOST_REPAIRS = 20
_PATH_PART = regex(r"\.([^.\[]+)|\[(\d+)\]")
_SURROGATE = regex("[\ud800-\udfff]")
_LINE_START = regex(r'\{\s*"(?:parentUuid|timestamp|type)"')
"""How agents begin a record. After a crash in mid-write, the next record follows the torn one directly."""
_CLOSING = regex(rb"\n(?:\}\]?|\]),?")
_ARRAY = regex(rb"\s*\[(?=\s*\{)")
_NEXT_ELEMENT = regex(r"[\s,\]]*")
_GAP = regex(r"[ ,\t\r\n\0]+")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(partial(msgspec.json.Decoder, strict=False))


class Loss(NamedTuple):
    """What could not be saved of a text, before it is known where the text stands."""

    reason: str
    kind: SkipKind = "unusable"
    field: str = ""
    """The name of the field that was dropped, if that is what happened."""

    def at(self, place: Place, prefix: str = "") -> Skipped:
        return Skipped(place.source, place.line, prefix + self.reason, kind=self.kind)


_TOO_DEEP = Loss(TOO_DEEP, "past_limit")
_NOT_UTF8 = Loss("not valid UTF-8, so some characters were replaced; save the file as UTF-8")


def values(line: bytes) -> tuple[list[Any], Loss | None]:
    """The JSON values in a line, untyped, and what was lost, if anything."""
    try:
        return [msgspec.json.decode(line)], None
    except DECODE_ERRORS:
        return salvage(line)


def first_value(text: str) -> Any:
    """The first JSON value that can be saved of the text, or None."""
    return next(iter(values(text.encode(errors="replace"))[0]), None)


def is_whole(line: bytes) -> bool:
    """Whether the line holds only complete records, as opposed to one that is still being written."""
    return values(line)[1] in (None, _NOT_UTF8)


def salvage(line: bytes) -> tuple[list[Any], Loss | None]:
    """The JSON values in a line that a strict parser refused, and what was lost, if anything.

    This copes with several records on a line, a torn record before a whole one, bytes that are not
    UTF-8, and lone surrogates.
    """
    text = line.decode(errors="replace")
    replaced = _NOT_UTF8 if text.encode() != line else None
    found: list[Any] = []
    lost, position, repairs = None, 0, 0
    text = text.strip("\ufeff\0 \t\r\n")
    while position < len(text) and repairs < _MOST_REPAIRS:
        if len(found) == MOST_ON_A_LINE:
            return found, Loss(TOO_MANY_ON_A_LINE, "past_limit")
        try:
            value, position = _LENIENT.raw_decode(text, position)
            found.append(json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))))
        except RecursionError:
            return found, _TOO_DEEP
        except ValueError as error:
            lost = lost or Loss(f"not valid JSON ({getattr(error, 'msg', error)})")
            if not (start := _LINE_START.search(text, position + 1)):
                break
            position, repairs = start.start(), repairs + 1
        position = gap.end() if (gap := _GAP.match(text, position)) else position
    return found, lost or replaced


def coerce(value: Any, record_type: type[R]) -> tuple[R | None, Loss | None]:
    """Make a record of `value` by dropping the fields of an unexpected type. The loss names the first."""
    lost = None
    for _ in range(_MOST_REPAIRS):
        try:
            return decoder(record_type).decode(msgspec.json.encode(value)), lost
        except RecursionError:
            return None, _TOO_DEEP
        except msgspec.ValidationError as error:
            path = _path_in(str(error))
            lost = lost or Loss(str(error), field=str(path[-1]) if path else "")
            if not _drop(value, path):
                break
    return None, lost


def _path_in(error: str) -> list[str | int]:
    """The field that msgspec objects to. It names the place only in its text, as ``at `$.a[0]` ``."""
    _, found, place = error.removesuffix("`").rpartition("at `$")
    return [name or int(index) for name, index in _PATH_PART.findall(place)] if found else []


def _drop(value: Any, path: list[str | int]) -> bool:
    try:
        del dig(value, *path[:-1])[path[-1]]
    except (LookupError, TypeError):
        return False
    return True


def part(raw: msgspec.Raw, record_type: type[R]) -> R | None:
    """Decode a part of a record that was left raw. None if it is absent or has another shape."""
    if not raw:
        return None
    try:
        record: R = decoder(record_type).decode(raw)
    except DECODE_ERRORS:
        found, _ = salvage(bytes(raw))
        return coerce(found[0], record_type)[0] if found else None
    return record


def opening(raw: msgspec.Raw) -> bytes:
    """The first character of a part that was left raw, which tells its JSON type without copying it."""
    return bytes(memoryview(raw)[:1])


def whole_number(value: object) -> int | None:
    """A small integer, also as `1.0` or `"1"`, which is how it comes out of a data frame."""
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,9}(?:\.0)?", value):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 2**32:
        return None
    return int(value) if value == int(value) else None


def dig(value: Any, *path: str | int) -> Any:
    """What lies at this path of keys and indexes, or None."""
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def objects(listed: object) -> list[dict[str, Any]]:
    """The objects in a value that should be a list of them, but may be anything."""
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def text_parts(content: object) -> list[str]:
    """The pieces of a message's content, which is text, or a list of texts and of objects with a `text`."""
    parts = content if isinstance(content, list) else [content] if isinstance(content, str) else []
    found = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in found if isinstance(text, str)]


def is_json(text: bytes) -> bool:
    try:
        decoder(msgspec.Raw).decode(text)
    except DECODE_ERRORS:
        return False
    return True


def documents(text: bytes, first_line: int) -> Iterator[tuple[int, bytes]]:
    """Cut text that opens an indented document into its top-level values, each with its line.

    An indented value ends at the first bracket in column 0. What is not indented is taken line by line.
    """
    if is_json(text):
        yield first_line, text
        return
    start = 0
    while start < len(text):
        end = text.find(b"\n", start) + 1 or len(text)
        if text[start:end].strip() in (b"{", b"[", b"[{"):
            closing = _CLOSING.search(text, start)
            end = closing.end() if closing else len(text)
        if not text[start:end].isspace():
            yield first_line, text[start:end]
        first_line += text.count(b"\n", start, end)
        start = end


def split(text: bytes, first_line: int) -> Iterator[tuple[int, bytes]]:
    """The elements of an array of objects, each with the line it starts on. Other text as it is."""
    if not (opening := _ARRAY.match(text)):
        yield first_line, text
        return
    try:
        elements = [bytes(raw) for raw in decoder(list[msgspec.Raw]).decode(text)]
    except DECODE_ERRORS:
        elements = _whole_elements(text[opening.end() :])
    line, position = first_line, 0
    for element in elements:
        start = text.index(element, position)
        line += text.count(b"\n", position, start)
        yield line, element
        line += element.count(b"\n")
        position = start + len(element)


def _whole_elements(rest: bytes) -> list[bytes]:
    """The elements of a damaged array up to the damage. All that follows is given as one more element."""
    text = rest.decode("latin-1")  # One character a byte, so that offsets agree.
    elements, position = [], 0
    while (start := _NEXT_ELEMENT.match(text, position)) and start.end() < len(text):
        try:
            _, position = _LENIENT.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            position = len(text)
        elements.append(rest[start.end() : position])
    return elements
