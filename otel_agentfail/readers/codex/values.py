"""The values in a code-mode script, some of which stand for results that only the real run had.

Texts, whole numbers, booleans, lists and objects are Python's own. `UNKNOWN` is whatever was not followed.
"""

import re
from typing import Any

from msgspec import Struct

from otel_agentfail.regexes import regex

UNKNOWN: Any = None
SPREAD = "..."
"""The key under which an object holds a result that was spread into it, as in `{name, ...result}`."""

CHANGING_METHODS = ("push", "pop", "shift", "unshift", "splice", "sort", "reverse")

_ESCAPE = regex(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_MOST_SHAPES = 8
_FIELDS = ("output", "exit_code", "session_id")


class Result(Struct, frozen=True):
    """What one of the script's calls returned."""

    call: int
    field: str = ""
    """A key of the result, `excerpt` for a part of its output, `error` for what it threw, or "" for all."""


class Json(Struct, frozen=True):
    """A value as `JSON.stringify` writes it."""

    value: Any


class Either(Struct, frozen=True):
    """One of two values, as in `a ? b : c`."""

    one: Any
    other: Any


class Text(Struct, frozen=True):
    """A text with gaps. Each piece is a string, a `Result`, a `Json`, an `Either` or `UNKNOWN`."""

    pieces: tuple[Any, ...]


def unescape(text: str) -> str:
    """The value of a JavaScript or Rust string literal, given without its quotes."""
    # The round trip through UTF-16 joins an escaped surrogate pair into one character.
    return _ESCAPE.sub(_character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    return _CONTROLS.get(escape[4], escape[4]) if escape[4] else chr(int(escape[escape.lastindex or 0], 16))


def pieces_of(value: Any) -> tuple[Any, ...]:
    """The value as a part of a text."""
    if isinstance(value, Text):
        return value.pieces
    if type(value) is int:
        return (str(value),)
    return (value if isinstance(value, str | Result | Json | Either) else UNKNOWN,)


def concatenate(values: list[Any]) -> Any:
    pieces: list[Any] = []
    for piece in (piece for value in values for piece in pieces_of(value) if piece != ""):
        if pieces and isinstance(piece, str) and isinstance(pieces[-1], str):
            pieces[-1] += piece
        # A command's output and that of its polls, one after the other, are its output.
        elif not (pieces and isinstance(piece, Result) and piece.field == "output" and piece == pieces[-1]):
            pieces.append(piece)
    return Text(tuple(pieces)) if len(pieces) > 1 else pieces[0] if pieces else ""


def shapes(value: Any) -> list[tuple[Any, ...]]:
    """The pieces of each text that the value may be. Past a few ways, a choice is left as a gap."""
    done: list[tuple[Any, ...]] = []
    waiting = [pieces_of(value)]
    while waiting:
        pieces = waiting.pop()
        at = next((at for at, piece in enumerate(pieces) if isinstance(piece, Either)), None)
        if at is None or len(done) + len(waiting) >= _MOST_SHAPES:
            done.append(pieces)
        else:
            ways = (pieces[at].one, pieces[at].other)
            waiting += [pieces_of(concatenate([*pieces[:at], way, *pieces[at + 1 :]])) for way in ways]
    return done


def member(value: Any, key: Any) -> Any:
    """`value[key]`."""
    if isinstance(value, dict) and isinstance(key, str):
        return value[key] if key in value else member(value.get(SPREAD), key)
    if isinstance(value, list) and key == "length":
        return len(value)
    if isinstance(value, list) and type(key) is int and 0 <= key < len(value):
        return value[key]
    if isinstance(value, Result) and not value.field and key in _FIELDS:
        return Result(value.call, key)
    return UNKNOWN


def operate(operator: str, left: Any, right: Any) -> Any:
    """`left + right`, and the few other operators that scripts count with."""
    if type(left) is type(right) is int:
        return {"+": left + right, "-": left - right, "<": left < right, "<=": left <= right}.get(operator)
    if operator == "+" and (_is_text(left) or _is_text(right)):
        return concatenate([left, right])
    if operator in ("??", "||") and isinstance(left, Result):
        # `exit_code ?? 0` prints a success for a command that is still running, so a number is a choice.
        is_word = isinstance(right, str) and not any(map(str.isdigit, right))
        return left if is_word or (operator, left.field) == ("??", "output") else Either(left, right)
    return UNKNOWN


def _is_text(value: Any) -> bool:
    return isinstance(value, str | Text | Json | Either) or (
        isinstance(value, Result) and value.field == "output"
    )


def method(value: Any, name: str, given: list[Any]) -> Any:
    """`value.name(...given)`, for the methods that take no function and change nothing."""
    if isinstance(value, list) and name == "join":
        separator = given[0] if given else ","
        return concatenate([part for each in value for part in (separator, each)][1:])
    if isinstance(value, list) and name == "slice" and all(type(each) is int for each in given):
        return value[slice(*[*given, None, None][:2])]
    if isinstance(value, list) and name == "entries":
        return [[index, each] for index, each in enumerate(value)]
    if isinstance(value, str):
        return _text_method(value, name, given)
    if isinstance(value, Result) and value.field in ("output", "excerpt"):
        if name in ("trim", "trimEnd"):
            return value
        return Result(value.call, "excerpt") if name in ("slice", "substring") else UNKNOWN
    return UNKNOWN


def _text_method(text: str, name: str, given: list[Any]) -> Any:
    match name, given:
        case "trim", []:
            return text.strip()
        case "toUpperCase", []:
            return text.upper()
        case "split", [str(separator)] if separator:
            return text.split(separator)
    return UNKNOWN


def builtin(name: str, value: Any) -> Any:
    """A function of `Promise`, `JSON` or `Object`, given its first argument."""
    if name == "stringify":
        return Json(value)
    if name in ("all", "resolve"):
        return value
    if name == "allSettled" and isinstance(value, list):
        return [
            {"value": each, "reason": Result(each.call, "error") if isinstance(each, Result) else UNKNOWN}
            for each in value
        ]
    if name in ("entries", "values") and isinstance(value, dict) and SPREAD not in value:
        return [[key, each] if name == "entries" else each for key, each in value.items()]
    return UNKNOWN


def size(value: Any, characters_per_unit: int) -> int:
    """How much work it was to make the value, not counting the values inside it."""
    if isinstance(value, Text):
        return sum(1 + size(piece, characters_per_unit) for piece in value.pieces)
    if isinstance(value, str):
        return len(value) // characters_per_unit
    if type(value) is int:
        return value.bit_length() // characters_per_unit
    return len(value) if isinstance(value, list | dict) else 0
