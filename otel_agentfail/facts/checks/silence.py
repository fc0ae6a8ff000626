"""The last cases: a pass for a tool that would have shown a failure, and did not."""

import re

from otel_agentfail.checkers import TOOLS
from otel_agentfail.facts.checks import selection, visibility
from otel_agentfail.facts.checks.evidence import Case, Evidence
from otel_agentfail.model import UNKNOWN

TELLING_TAIL = 3
"""Fewer last lines than this may be all blank, or another step's."""

# Lines that launchers and agents print around a tool's own output.
_BANNERS = (
    r"\s*$|> |\$ |\[[\w:./-]+\] (?:\$ |Finished in)|npm (?:warn|WARN|notice)",
    r"Finished in |Done in |yarn run v",
    r"make(?:\[\d+\])?: (?:Entering|Leaving|Nothing)|\s*WARN\b",
    *map(re.escape, visibility.NOTICES),
    *(line for tool in TOOLS.values() for line in tool.chatter),
)
_BANNER = re.compile("|".join(_BANNERS))
_MOST_BANNERS = 200
_PRETTY_BLANK_LINES = 2


def _may_have_said_more(run: Evidence) -> str | None:
    """`go vet 2>/dev/null | head` and `timeout 5 tsc | head` are silent whatever happens."""
    execution = run.execution
    unsure = not execution.ran or execution.suspect or execution.command.timed
    return UNKNOWN if run.view.lost or unsure else None


def _searched(run: Evidence) -> str | None:
    """`tsc 2>&1 | grep error` would also hide that tsc never started."""
    return UNKNOWN if run.view.searched or run.view.counted else None


def _only_passes_removed(run: Evidence) -> str | None:
    """`go test ./... 2>&1 | grep -v ^ok` leaves nothing. With `-run`, so does a name that matches no test."""
    if not (run.view.passes_removed and run.view.head is None and _is_silent(run)):
        return None
    return UNKNOWN if selection.of(run.execution.command).filters else "pass"


def _quiet_tests(run: Evidence) -> str | None:
    """Silence is no pass for tests, but `mvn -q test` and `make test` have the last word on a failure."""
    if run.runner.kind != "test":
        return None
    if not run.alone or run.view.head or "trouble" in run.said:
        return UNKNOWN
    if "junit" in run.runner.dialects:
        return "pass" if run.runner.silent and run.view.last != 1 else UNKNOWN
    return "pass" if run.runner.name.startswith(("make ", "just ")) and run.output.strip() else UNKNOWN


def _said_nothing(run: Evidence) -> str | None:
    """`tsc | head` prints nothing. `eslint . | tail -1` never does, as a report ends in a blank line."""
    if not _is_silent(run):
        return None
    view = run.view
    blank_lines = _PRETTY_BLANK_LINES if "--pretty" in run.argv else run.tool.blank_lines_at_end
    cut = (view.head and run.output.strip()) or (view.last is not None and view.last <= blank_lines)
    return "pass" if (_is_meant_to_be_silent(run) or run.is_task) and not cut else UNKNOWN


def _ends_in_a_diff(run: Evidence) -> str | None:
    """`cargo fmt --check | tail -2; ls` ends a failure in lines of code."""
    return UNKNOWN if run.view.last and run.tool.ends_in_diff else None


def _looks_troubled(run: Evidence) -> str | None:
    """`eslint . 2>&1 | tail -1; ls` prints a line of a stack trace. Failing tests explain such lines."""
    only_warns = run.alone and run.tool.name == "cargo" and _is_meant_to_be_silent(run)
    if not (run.runner.silent or only_warns) or "start" in run.said:
        return UNKNOWN
    explained = not run.is_task and any(tool.kind == "test" for tool in run.speakers)
    return UNKNOWN if "trouble" in run.said and not explained else None


def _only_warned(run: Evidence) -> str | None:
    """`gcc a.c 2>&1 | cat` is meant to be silent, so all that it prints must be warnings."""
    if not run.alone or run.is_task:
        return None
    whole = run.view.head is None and run.view.tail is None
    return "pass" if whole and "warning" in run.output else UNKNOWN


def _others_spoke(run: Evidence) -> str:
    """`tsc | head; ls` prints only what `ls` does."""
    view = run.view
    if view.head is not None and (run.alone or run.is_task or "warning" in run.output):
        return UNKNOWN
    return UNKNOWN if not run.is_task and (view.tail or TELLING_TAIL) < TELLING_TAIL else "pass"


CASES: tuple[Case, ...] = (
    _may_have_said_more,
    _searched,
    _only_passes_removed,
    _quiet_tests,
    _said_nothing,
    _ends_in_a_diff,
    _looks_troubled,
    _only_warned,
    _others_spoke,
)


def _is_silent(run: Evidence) -> bool:
    return all(_BANNER.match(line) for line in run.output.split("\n", _MOST_BANNERS))


def _is_meant_to_be_silent(run: Evidence) -> bool:
    return run.runner.silent or not {"-q", "--quiet"}.isdisjoint(run.argv)
