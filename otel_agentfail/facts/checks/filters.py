"""Tries an agent's own `grep` on the lines that a checker would have printed, had it failed."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from otel_agentfail import regexes
from otel_agentfail.facts.shell.command import Command

_TSC = "_.ts(1,1): error TS0000: _"
_MYPY = "_.py:1: error: _\nFound 1 error in 1 file (checked 1 source file)"
_ESLINT = ("  1:1  error  _\n✖ 1 problem (1 error, 0 warnings)", "Oops! Something went wrong! :(\nError: _")
_MAVEN = "[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE\nBUILD FAILED in 1s"
# By tool, the lines of each usual way to fail: a filter must keep one line of each.
# `_` stands for whatever varies, so that no narrow pattern matches.
REPORTS = {
    "go test": ("--- FAIL: _ (0.00s)\nFAIL\nFAIL\t_\t0.1s", "FAIL\t_ [build failed]\nFAIL"),
    "cargo test": ("test _ ... FAILED\ntest result: FAILED. 0 passed; 1 failed\nerror: test failed",),
    "junit": (_MAVEN,),
    "dotnet test": ("Failed!  - Failed:     1, Passed:     0, Skipped:     0, Total:     1",),
    "xctest": ("Test Case '_' failed (0.1 seconds).\n\t Executed 1 test, with 1 failure",),
    "jest": ("FAIL _\nTest Suites: 1 failed, 1 passed, 2 total",),
    "vitest": (" FAIL  _ [ _ ]\n Test Files  1 failed | 1 passed (2)",),
    "mocha": ("  1 failing",),
    "playwright": ("  1 failed",),
    "biome": ("Found 1 error.",),
    "tsc": (_TSC,),
    "mypy": (_MYPY,),
    "eslint": _ESLINT,
    "ruff": ("Found 1 error.",),
    "bandit": (">> Issue: [_] _\n   Severity: _",),
    "go": ("./_.go:1:1: _",),
    "cargo": ("error: could not compile `_`", "error: _"),
    "dotnet": ("_.cs(1,1): error CS0000: _\nBuild FAILED.",),
    "cc": ("_:1:1: error: _", "_: error: _"),
    # For tasks, whose tools are not known, by kind.
    "types": (_TSC, _MYPY),
    "lint": (*_ESLINT, "Found 1 error."),
    "build": (_TSC, "error: _", "Error: _", "Failed to compile.\nBuild error occurred"),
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
_BASIC = re.compile(r"\\.|[|(){}+?]", re.DOTALL)
_MAX_PATTERN = 500


class Grep(Struct, frozen=True):
    flags: str
    patterns: tuple[str, ...]

    def keeps(self, line: str) -> bool:
        """No, if the pattern cannot be read."""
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
    """Basic syntax escapes its operators, and not their literals."""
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
        return re2.compile(form.format("|".join(patterns)), regexes.options(case_sensitive="i" not in flags))
    except (re2.error, UnicodeError):
        return None
