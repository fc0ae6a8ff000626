"""Source text as statements made of tokens, without comments and without what a formatter may change."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

Tokens = tuple[str, ...]

OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
_STRING_ENDS = "\"'`#"
_CONSTANTS = words("true false none null nil undefined")

_LONG_STRING = (
    r'''"""(?s:.){0,20000}?"""|\'\'\'(?s:.){0,20000}?\'\'\'|`[^`]{0,20000}+`|r\#"(?s:.){0,20000}?"\#'''
)
_STRING = r""""(?:\\.|[^"\\\n]){0,2000}+"|(?<![&<])'(?:\\.|[^'\\\n]){0,2000}+'"""
_NUMBER = r"(?:(?<![\w)\]])-)?\d\w*+(?:\.\d\w*+)?(?:(?<=[eE])-\d++)?"
_OTHER = r"[\w$]++(?:!(?=[(\[]))?|[=!]==?|[<>:]=|=>|->|&&|\|\||::|\?\.|\n|[^\s\\]"
_CODE = f"{_LONG_STRING}|{_STRING}|{_NUMBER}|{_OTHER}"
_HASH_COMMENTS = regex(rf"(?=[^ \t])(?:#[^\n]*+|({_CODE}))")
_SLASH_COMMENTS = regex(rf"(?=[^ \t])(?:(?<!\\)//[^\n]*+|(?<![\\*])/\*(?s:.){{0,20000}}?\*/|({_CODE}))")
_COMMENTED_BY_HASH = words("py rb ex exs bats ps1")
_BEFORE_BLOCK = words(") => -> else try finally catch do")
_BLOCK_WORDS = words("if for func fn while switch match class mod impl }")
_GOES_ON = words(". = == != === && || + ?.")


class CodeStatement(Struct, frozen=True):
    tokens: Tokens
    depth: int
    """The indentation of its first line."""


def statements(text: str, suffix: str) -> list[CodeStatement]:
    """A statement goes on while its brackets are open, but a brace that opens a block ends it."""
    found: list[CodeStatement] = []
    tokens: list[str] = []
    depth = brackets = 0
    lines = list(_lines(text, suffix))
    for (indent, line), (_, following) in pairwise([*lines, (0, [""])]):
        if not tokens:
            depth, brackets = indent, 0
        tokens += line
        for token in line:
            if token in OPENERS:
                brackets += 1
            elif token in CLOSERS and brackets:
                brackets -= 1
        goes_on = brackets > 0 or line[-1] in _GOES_ON or following[0] in (".", "?.")
        if not goes_on or not following[0] or (suffix != "py" and _opens_block(tokens)):
            several = ";" in tokens[:-1] and tokens[0] not in _BLOCK_WORDS
            parts = split(tuple(tokens), ";") if several else [tuple(tokens)]
            found += (CodeStatement(_tidy(part), depth) for part in parts)
            tokens = []
    return [each for each in found if each.tokens and not _is_docstring(each.tokens)]


def _is_docstring(tokens: Tokens) -> bool:
    return len(tokens) == 1 and is_string(tokens[0])


def _lines(text: str, suffix: str) -> Iterator[tuple[int, list[str]]]:
    """The indentation and tokens of each line that holds code."""
    line: list[str] = []
    start = indent = 0
    for found in (_HASH_COMMENTS if suffix in _COMMENTED_BY_HASH else _SLASH_COMMENTS).finditer(text + "\n"):
        token = found[1]
        if token == "\n":
            if line:
                yield indent, line
            line, start = [], found.end()
        elif token:
            indent = indent if line else found.start() - start
            line.append(f'"{unquoted(token)}"' if token[-1] in _STRING_ENDS and is_string(token) else token)


def _opens_block(tokens: list[str]) -> bool:
    """Whether the line ends in the brace of a block, and not in that of an object or a dictionary."""
    may_open = len(tokens) == 1 or tokens[-2] in _BEFORE_BLOCK or tokens[0] in _BLOCK_WORDS
    return may_open and tokens[-1] == "{"


def _tidy(tokens: Tokens) -> Tokens:
    """Without trailing commas and a closing semicolon."""
    if "," not in tokens and ";" not in tokens:
        return tokens
    pairs = pairwise([*tokens, ")"])
    return tuple([token for token, following in pairs if token not in (",", ";") or following not in CLOSERS])


def token_at(tokens: Tokens, place: int) -> str:
    """The token at a place, or "" past the end."""
    return tokens[place] if place < len(tokens) else ""


def is_string(token: str) -> bool:
    return len(token) > 1 and (token[0] in "\"'`" or token.startswith('r#"'))


def unquoted(token: str) -> str:
    if not is_string(token):
        return token
    token = token.removeprefix("r#").removesuffix("#")
    quote = token[:3] if token.startswith(('"""', "'''")) else token[0]
    return token.removeprefix(quote).removesuffix(quote).replace("\\'", "'").replace('\\"', '"')


def is_literal(token: str) -> bool:
    return is_string(token) or token.lstrip("-")[:1].isdigit() or token.lower() in _CONSTANTS


def number(tokens: Tokens) -> float | None:
    """The value of an expression that is one number."""
    try:
        return float(tokens[0]) if len(tokens) == 1 and is_literal(tokens[0]) else None
    except ValueError:
        return None


def outermost(tokens: Tokens) -> Iterator[tuple[int, str]]:
    """The tokens outside all brackets, with their places. The outermost brackets are among them."""
    depth = 0
    for place, token in enumerate(tokens):
        if token in CLOSERS:
            depth = max(0, depth - 1)
        if depth == 0:
            yield place, token
        if token in OPENERS:
            depth += 1


def split(tokens: Tokens, *separators: str) -> list[Tokens]:
    if set(tokens).isdisjoint(separators):
        return [tokens]
    cuts = [-1, *(place for place, token in outermost(tokens) if token in separators), len(tokens)]
    return [tokens[start + 1 : end] for start, end in pairwise(cuts)]


def inside(tokens: Tokens, opener: int) -> Tokens:
    """What the bracket at this place holds, or all that follows if the text ends first."""
    rest = tokens[opener:]
    end = next((place for place, token in outermost(rest) if token in CLOSERS), len(rest))
    return rest[1:end]


def unwrapped(tokens: Tokens) -> Tokens:
    """Without a pair of round brackets around the whole."""
    return (
        tokens[1:-1] if token_at(tokens, 0) == "(" and len(inside(tokens, 0)) == len(tokens) - 2 else tokens
    )
