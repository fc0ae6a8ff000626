"""PowerShell cut into statements, pipeline stages and words, as far as finding its edits needs."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from otel_agentfail.regexes import regex

_TOKEN = regex(
    r"""@'\r?\n(?s:.)*?(?:\n'@|\Z)|@"\r?\n(?s:.)*?(?:\n"@|\Z)"""  # here-strings
    r"""|'(?:[^']|'')*+'?|"(?:[^"`]|`(?s:.)|"")*+"?"""
    r"""|(?P<blank>[ \t\r]++|`\r?\n|\#[^\n]*+)"""
    r"""|&&|\|\||[\d*]?>>?(?:&\d)?|[$@]?\(|@?\{|\$(?:env:)?\w++(?=[ \t]{0,40}\+?=)|\+?="""
    r"""|(?:[^\s'"(){};|,>$]|\$\{\w{1,80}\}|\$(?!\())++|(?s:.)"""
)
_STATEMENT_ENDS = frozenset({";", "\n", "&&", "||"})
_CONTINUING = frozenset({"|", ",", "+", "=", "-replace", "-creplace"})
_MAX_DEPTH = 12


class Token(Struct, frozen=True):
    """A token, or a bracket with all that it encloses."""

    text: str
    start: int
    end: int
    inner: "list[Token] | None" = None


def words(script: str) -> list[Token]:
    """Empty if the brackets nest too deeply."""
    levels: list[tuple[re.Match[str] | None, list[Token]]] = [(None, [])]
    for token in _TOKEN.finditer(script):
        text = token[0]
        opener, inner = levels[-1]
        if text in ("(", "$(", "@(", "{", "@{"):
            if len(levels) > _MAX_DEPTH:
                return []
            levels.append((token, []))
        elif text in (")", "}") and opener:
            levels.pop()
            levels[-1][1].append(Token(opener[0], opener.start(), token.end(), inner))
        elif not token["blank"] and not (text == "\n" and inner and inner[-1].text.lower() in _CONTINUING):
            inner.append(Token(text, *token.span()))
    return levels[0][1]


def split(row: list[Token], separators: frozenset[str] | tuple[str, ...]) -> Iterator[list[Token]]:
    parts = groupby(row, lambda word: word.text in separators)
    return (list(part) for is_separator, part in parts if not is_separator)


def statements(row: list[Token]) -> Iterator[list[Token]]:
    return split(row, _STATEMENT_ENDS)
