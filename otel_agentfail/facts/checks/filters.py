"""Tries an agent's own `grep` on the lines that a checker would have printed, had it failed."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from otel_agentfail import regexes
from otel_agentfail.checkers import TOOLS
from otel_agentfail.facts.shell.command import Command
from otel_agentfail.regexes import regex

# A task's tools are not known, so a filter must keep the failures of the usual ones of its kind.
_TSC, _MYPY, _ESLINT, _RUFF = (TOOLS[name].failure_lines for name in ("tsc", "mypy", "eslint", "ruff"))
REPORTS = {name: tool.failure_lines for name, tool in TOOLS.items() if tool.failure_lines} | {
    "types": (*_TSC, *_MYPY),
    "lint": (*_ESLINT, *_RUFF),
    "build": (*_TSC, "error: _", "Error: _", "Failed to compile.\nBuild error occurred"),
}

_VALUED = frozenset({"-A", "-B", "-C", "-m"})
_LONG = {
    "--invert-match": "v",
    "--ignore-case": "i",
    "--extended-regexp": "E",
    "--fixed-strings": "F",
    "--count": "c",
    "--quiet": "q",
    "--only-matching": "o",
    "--max-count": "m",
}
_BASIC = regex(r"\\.|[|(){}+?]", re.DOTALL)
_MAX_PATTERN = 500


class Grep(Struct, frozen=True):
    flags: str
    """The letters of its options."""
    patterns: tuple[str, ...]

    def keeps(self, line: str) -> bool:
        """False if the pattern cannot be read."""
        pattern = _compile(self)
        return pattern is not None and bool(pattern.search(line)) != ("v" in self.flags)


def grep(stage: Command) -> Grep:
    flags, patterns = "" if stage.program == "grep" else "E", []
    words = iter(stage.argv[1:])
    for word in words:
        if word in ("-e", "--"):
            patterns.append(next(words, ""))
        elif word.startswith("--"):
            flags += _LONG.get(word.partition("=")[0], "")
        elif word.startswith("-"):
            flags += word[1:]
            if word in _VALUED:
                next(words, "")
        elif not patterns:
            patterns.append(word)
    return Grep(flags, tuple(patterns))


def shown(lines: str, greps: list[Grep]) -> bool:
    return any(all(each.keeps(line) for each in greps) for line in lines.splitlines())


def _extended(match: re.Match[str]) -> str:
    """Rewrites grep's basic syntax, in which `|` is a literal and has to be escaped to be an operator."""
    text = match[0]
    if len(text) == 1:
        return f"\\{text}"
    return text[1] if text[1] in "|(){}+?" else text


@lru_cache(maxsize=64)
def _compile(search: Grep) -> Any:
    import re2

    flags, patterns = search.flags, search.patterns
    if not patterns or sum(map(len, patterns)) > _MAX_PATTERN:
        return None
    if "F" in flags:
        patterns = tuple(map(re2.escape, patterns))
    elif "E" not in flags and "P" not in flags:
        patterns = tuple(_BASIC.sub(_extended, each) for each in patterns)
    form = "^(?:{})$" if "x" in flags else r"\b(?:{})\b" if "w" in flags else "{}"
    try:
        return regexes.compiled(form.format("|".join(patterns)), case_sensitive="i" not in flags)
    except (re2.error, UnicodeError):
        return None
