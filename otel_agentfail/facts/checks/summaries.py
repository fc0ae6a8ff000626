"""Finds the lines of every known tool in an output, for all tools at once.

A dialect is one tool's way of reporting, and has the name of that tool's record in `checkers`. A signal is
what a line means: `passed` and `failed` sum up a whole check, `progress` says that a part passed, `broke` is
any other sign of failure, and `empty` says that nothing was checked. The patterns are compiled into two
automata: one for those that start a line, and one for the rest.
"""

from functools import cache, lru_cache
from itertools import product
from typing import Any, Literal

from otel_agentfail import regexes
from otel_agentfail.checkers import TOOLS
from otel_agentfail.checkers.tool import CheckTool, Patterns
from otel_agentfail.regexes import regex

Signal = Literal["passed", "failed", "progress", "broke", "empty"]
SignalsByDialect = dict[str, set[Signal]]

FAILURE: frozenset[Signal] = frozenset({"failed", "broke"})
SUMMARY: frozenset[Signal] = frozenset({"passed", "failed"})
RED_TESTS = "red tests"
"""A made-up dialect that holds the `part_failed` lines of every test runner."""

DIALECTS = TOOLS | {
    RED_TESTS: CheckTool(
        name=RED_TESTS, kind="", broke=tuple(line for tool in TOOLS.values() for line in tool.part_failed)
    )
}

# What launchers put before each line: `[lint] `, `web:test: `, `web  | `.
_PREFIX = r"(?:\[[\w:./-]+\] |[\w@/.-]+[: ][a-zA-Z][\w:-]*: |[\w-]+ +\| )"
_PREFIXED_LINE = regex(rf"\n{_PREFIX}".encode())
# `rtk test` and `rtk err` indent the lines that they keep, under one of these.
_RTK_HEADING = regex(rb"(?:FAILURES|SUMMARY|OUTPUT \(last \d lines\)):\n  |Command failed \(exit code")
_SHORT = 30_000
_EDGE = 200_000
"""Of a longer output, only this many characters are read at each end."""


def readings(output: str) -> list[bytes]:
    """The output as it was printed and, if that differs, without what launchers put before its lines.

    With the prefix in every pattern, building the automaton would take three times as long.
    """
    if len(output) > 2 * _EDGE:
        output = f"{output[:_EDGE]}\n{output[-_EDGE:]}"
    data = output.encode(errors="replace")
    # The newline in front stays, so that `\A` matches only where the printed output starts.
    bare = _PREFIXED_LINE.sub(b"\n", b"\n" + data)
    if (b":\n  " in data or b"Command failed" in data) and _RTK_HEADING.search(data):
        bare = bare.replace(b"\n  ", b"\n")
    return [data] if len(bare) > len(data) else [data, bare]


def _signals(tool: CheckTool) -> dict[Signal, Patterns]:
    return {
        "passed": tool.passed,
        "failed": tool.failed,
        "progress": tool.progress,
        "broke": tool.other_failures,
        "empty": tool.empty + tool.finds_nothing,
    }


def _either(patterns: Patterns, prefix: str = "") -> bytes:
    """The anchored patterns share one `^`, because each copy makes the automaton slower to build."""
    anchored = "|".join(each[1:] for each in patterns if each.startswith("^"))
    choices = [each for each in patterns if not each.startswith("^")]
    if anchored:
        choices.append(f"^{prefix}(?:{anchored})")
    return f"(?m){'|'.join(choices)}".encode()


def _settings() -> dict[str, Any]:
    return {"of_bytes": True, "never_capture": True, "max_mem": 64 << 20}


@cache
def _rows() -> list[tuple[str, Signal, Patterns]]:
    return [(name, *each) for name, tool in DIALECTS.items() for each in _signals(tool).items()]


@cache
def _matcher(anchored: bool) -> tuple[regexes.Finder, list[int]]:
    """An automaton, and the row of each of its patterns.

    RE2 builds states as a text needs them. Both kinds of pattern in one automaton would multiply the states.
    """
    table = {
        row: chosen
        for row, (_, _, patterns) in enumerate(_rows())
        if (chosen := tuple(each for each in patterns if each.startswith("^") == anchored))
    }
    return regexes.finder(map(_either, table.values()), **_settings()), list(table)


def read(output: str) -> SignalsByDialect:
    """An output is asked about several times, and between those come all other outputs of its stretch."""
    return _read_short(output) if len(output) < _SHORT else _read_long(output)


def _read(output: str) -> SignalsByDialect:
    printed: SignalsByDialect = {}
    if output:
        pairs = product((_matcher(True), _matcher(False)), readings(output))
        for row in sorted([rows[index] for (find, rows), data in pairs for index in find(data) or ()]):
            name, signal, _ = _rows()[row]
            printed.setdefault(name, set()).add(signal)
    return printed


_read_short, _read_long = lru_cache(maxsize=256)(_read), lru_cache(maxsize=8)(_read)


@cache
def _compiled(patterns: Patterns, prefix: str) -> Any:
    return regexes.compiled(_either(patterns, prefix), **_settings())


@cache
def _finder(patterns: Patterns) -> regexes.Finder:
    """It only tells whether there is a match, which is much quicker than a search."""
    return regexes.finder([_either(patterns)], **_settings())


def shows(patterns: Patterns, texts: list[bytes]) -> bool:
    """Whether one of the patterns is in one of an output's `readings`."""
    return bool(patterns) and any(map(_finder(patterns), texts))


def split_reports(name: str, output: str, *, by_parts: bool = False) -> list[str]:
    """Cuts the output of a tool that ran several times after each summary, or else after each package."""
    tool = DIALECTS[name]
    ends = tool.passed + tool.failed if read(output).get(name, set()) & SUMMARY else ()
    ends = ends or (tool.part_ends if by_parts else ())
    if not ends:
        return []
    data, start, pieces = output.encode(errors="replace"), 0, []
    for match in _compiled(ends, f"{_PREFIX}?").finditer(data):
        end = data.find(b"\n", match.end()) + 1 or len(data)
        pieces.append(data[start:end].decode(errors="replace"))
        start = end
    if pieces:
        pieces[-1] += data[start:].decode(errors="replace")
    return pieces
