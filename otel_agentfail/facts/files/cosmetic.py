"""Whether a change of text can change behaviour. Where we cannot tell, we assume that it can.

Only the changed lines are read, as tokens: a syntax tree for each edit would cost more than all other
facts together, and most edits differ at their first token.
"""

import re
from collections.abc import Iterator
from itertools import starmap, zip_longest
from operator import eq

from msgspec import Struct

from otel_agentfail.facts.files.paths import extension
from otel_agentfail.facts.overlap import shared_end, shared_start
from otel_agentfail.regexes import regex


class _Syntax(Struct, frozen=True):
    token: re.Pattern[str]
    indented: bool
    """Line breaks and indentation have a meaning."""
    long_quotes: tuple[str, ...]
    block_comments: bool


def _syntax(comment: str, *, indented: bool, long_quotes: tuple[str, ...] = ()) -> _Syntax:
    # Every closing mark is optional, so that no token is ever given up and tried again.
    strings = [rf"{quote}(?s:.*?)(?:{quote}|\Z)" for quote in long_quotes]
    strings += [rf"{quote}(?:[^{quote}\\\n]|\\.)*+{quote}?" for quote in "\"'"]
    token = rf"(?P<comment>{comment})|(?P<line>\n[ \t]*)|{'|'.join(strings)}|\w+|\S"
    return _Syntax(regex(token), indented, long_quotes, r"/\*" in comment)


_BLOCK = r"(?<![\w*/.\\])/\*(?s:.*?)(?:\*/|\Z)"
_SHELL_LIKE = _syntax(r"(?<!\S)#(?!!).*", indented=True, long_quotes=('"""',))
_PYTHON = _syntax(r"#(?!!).*", indented=True, long_quotes=('"""', "'''"))
_C_LIKE = _syntax(
    # Comments that a tool acts on, such as `//go:build` and `// @ts-ignore`, count as code.
    rf"(?<![:\\])//(?!go:| \+build|/ <reference| ?@ts-| Output:).*|\{{/\*[^*]*+\*/\}}|{_BLOCK}",
    indented=False,
    long_quotes=("`", '"""'),
)
_SYNTAXES = {
    suffix: syntax
    for suffixes, syntax in {
        "py pyi pyx": _PYTHON,
        "js jsx mjs cjs ts tsx mts cts vue svelte json jsonc scss less dart php": _C_LIKE,
        "go rs java kt kts scala groovy cs swift c h cc cpp cxx hpp proto zig sol": _C_LIKE,
        "css": _syntax(_BLOCK, indented=False),
        "sh bash zsh rb ex exs r pl yml yaml toml cfg ini tf": _SHELL_LIKE,
        "sql lua hs": _syntax(r"--.*", indented=True),
        "html htm xml": _syntax(r"<!--(?s:.*?)(?:-->|\Z)", indented=False),
    }.items()
    for suffix in suffixes.split()
}
_VERSION = regex(
    r"""((?:(?<![\w.])(?:_{0,2}|app_?)version|(?<![a-z])tag)_{0,2}["']?"""
    r"""(?: ?: ?&?str(?:ing)?)?[ :=]{1,16}["']?|\A)"""
    r"v?\d{1,9}\\?\.\d{1,9}\\?\.\d{1,9}(?![.]\d)[\w.+-]{0,30}",
    re.IGNORECASE,
)
"""A version such as `__version__ = "1.2.3"`. The first group is what stands before the number."""
_THREE_NUMBERS = regex(r"\.\d{1,9}\\?\.\d")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_MAX_VERSION_EDIT = 400
_LOOK_AHEAD, _LOOK_BACK = 2000, 200


def changed_lines(before: str, after: str) -> tuple[int, int]:
    """How many characters of whole lines the texts share at their start, and at their end."""
    head = before.rfind("\n", 0, shared_start(before, after)) + 1
    line_end = before.find("\n", len(before) - shared_end(before, after, head))
    return head, 0 if line_end < 0 else len(before) - line_end


def is_cosmetic(path: str, before: str, after: str, shared: tuple[int, int] | None = None) -> bool:
    """Whether two versions of a file, or of a piece of it, differ only in comments, layout or a version.

    `shared` is their `changed_lines`, if the caller has them.
    """
    if before == after:
        return True
    head, tail = shared or changed_lines(before, after)
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    if _only_versions_differ(old, new):
        return True
    syntax = _SYNTAXES.get(extension(path))
    if syntax is None:
        return old.rstrip().splitlines() == new.rstrip().splitlines()
    start = _token_start(before, head, syntax)
    # One more line shows what a change did to the code after it, such as leaving a comment open.
    end = len(before) - tail
    following = before[end : end + _LOOK_AHEAD]
    tail = max(0, tail - len(following.partition("\n")[2].partition("\n")[0]) - 1)
    streams = (_tokens(text, start, len(text) - tail, syntax) for text in (before, after))
    return all(starmap(eq, zip_longest(*streams)))


def _only_versions_differ(old: str, new: str) -> bool:
    if (
        len(old) >= _MAX_VERSION_EDIT
        or len(new) >= 2 * _MAX_VERSION_EDIT
        or not _THREE_NUMBERS.search(old + new)
    ):
        return False
    return _VERSION.sub(r"\1", old) == _VERSION.sub(r"\1", new)


def _token_start(text: str, at: int, syntax: _Syntax) -> int:
    """The start of the line that opens the long string or comment around `at`; else `at`."""
    for quote in syntax.long_quotes:
        if text.count(quote, 0, at) % 2:
            return text.rfind("\n", 0, text.rfind(quote, 0, at)) + 1
    if syntax.block_comments and (opened := text.rfind("/*", 0, at)) > text.rfind("*/", 0, at):
        line = text.rfind("\n", 0, opened) + 1
        if not text[line:opened].strip(" \t{"):
            return line
    return at


def _tokens(text: str, start: int, end: int, syntax: _Syntax) -> Iterator[str]:
    """The tokens that bear on behaviour."""
    # A line break with its indentation, and a comma, are held back until the next token shows if they matter.
    line, comma, depth = "\n", False, 0
    for match in syntax.token.finditer("\n" + text[start:end]):
        token = match[0]
        if match.lastgroup == "line":
            line = token
        elif match.lastgroup == "comment":
            if token.startswith("/*") and not token.endswith("*/"):
                yield "/*"
        elif not (
            line and depth == 0 and syntax is _PYTHON and _is_docstring(token, text, start + match.start())
        ):
            # A comma before a closing bracket on the next line is layout.
            if comma and not (line and _DEPTH.get(token) == -1):
                yield ","
            if line and syntax.indented and depth <= 0:
                yield line
            line, comma, depth = "", token == ",", depth + _DEPTH.get(token, 0)
            if not comma:
                yield token
    if comma:
        yield ","


def _is_docstring(token: str, text: str, at: int) -> bool:
    """For a token that opens a line: a long string that continues no expression."""
    if not token.startswith(('"""', "'''")):
        return False
    return (
        not text[max(0, at - _LOOK_BACK) : max(0, at - 1)].rstrip().endswith(("(", "[", ",", "=", "+", "\\"))
    )
