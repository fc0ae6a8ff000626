"""The tool calls written in a code-mode script, as far as literals give them. Nothing is evaluated."""

import re
from typing import Any

_TOKEN = re.compile(
    r"""//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?"""
    r"""|("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?|[\w$]++|\S)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_VALUE_ENDS = frozenset((",", ";", ")", "}", "", "const", "let", "var", "text", "await"))
_LONGEST_ARGUMENTS = 200
"""In tokens."""
MOST_CALLS = 200


def unescape(text: str) -> str:
    """The value of a JavaScript or Rust string literal, given without its quotes."""
    plain = _ESCAPE.sub(
        lambda found: (
            _CONTROLS.get(found[4], found[4]) if found[4] else chr(int(found[found.lastindex or 0], 16))
        ),
        text,
    )
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def calls(script: str) -> list[tuple[str, dict[str, Any]]]:
    """Each `tools.name(...)` in the text, with those of its arguments that are literals or constants."""
    tokens = [*filter(None, _TOKEN.findall(script)), *[""] * 6]
    constants: dict[str, str | None] = {}
    found: list[tuple[str, dict[str, Any]]] = []
    for at, token in enumerate(tokens):
        if token in ("const", "let", "var") and tokens[at + 2] == "=":
            constants[tokens[at + 1]] = _value(tokens[at + 3 : at + 8], constants)
        elif token == "tools" and tokens[at + 1] == "." and tokens[at + 3] == "(":
            found.append((tokens[at + 2], _arguments(tokens[at + 4 : at + _LONGEST_ARGUMENTS], constants)))
            if len(found) == MOST_CALLS:
                break
    return found


def _arguments(tokens: list[str], constants: dict[str, str | None]) -> dict[str, Any]:
    if tokens[0] != "{":
        value = _value(tokens, constants)
        return {} if value is None else {"input": value}
    arguments, depth = {}, 0
    for at, token in enumerate(tokens[:-4]):
        depth += (token in ("{", "[", "(")) - (token in ("}", "]", ")"))
        if depth == 0:
            break
        if depth == 1 and token in ("{", ","):
            start = at + 3 if tokens[at + 2] == ":" else at + 1  # `{cmd}` is short for `{cmd: cmd}`.
            if (value := _value(tokens[start : start + 5], constants)) is not None:
                arguments[tokens[at + 1].strip("\"'")] = value
    return arguments


def _value(tokens: list[str], constants: dict[str, str | None]) -> str | None:
    raw = tokens[:3] == ["String", ".", "raw"]
    token, following, *_ = [*tokens[3 * raw : 3 * raw + 2], "", ""]
    if following not in _VALUE_ENDS:
        return None
    if token.startswith(('"', "'", "`")):
        return token[1:-1] if raw else unescape(token[1:-1])
    return token if token.isdigit() else constants.get(token)
