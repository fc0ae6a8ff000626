"""The last cases: a pass for a tool that would have shown a failure, and did not."""

import re

from otel_agentfail.checkers import TOOLS
from otel_agentfail.facts.checks import selection, visibility
from otel_agentfail.facts.checks.evidence import Case, CheckEvidence
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex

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
_BANNER = regex("|".join(_BANNERS))
_MOST_BANNERS = 200
_PRETTY_BLANK_LINES = 2


def _may_have_said_more(check: CheckEvidence) -> str | None:
    """`go vet 2>/dev/null | head` and `timeout 5 tsc | head` are silent whatever happens."""
    execution = check.execution
    unsure = not execution.ran or execution.suspect or execution.command.timed
    return UNKNOWN if check.view.lost or unsure else None


def _searched(check: CheckEvidence) -> str | None:
    """`tsc 2>&1 | grep error` would also hide that tsc never started."""
    return UNKNOWN if check.view.searched or check.view.counted else None


def _only_passes_removed(check: CheckEvidence) -> str | None:
    """`go test ./... 2>&1 | grep -v ^ok` leaves nothing. With `-run`, so does a name that matches no test."""
    if not (check.view.passes_removed and check.view.head is None and _is_silent(check)):
        return None
    return UNKNOWN if selection.of(check.execution.command).filters else "pass"


def _quiet_tests(check: CheckEvidence) -> str | None:
    """Silence is no pass for tests, but `mvn -q test` and `make test` have the last word on a failure."""
    if check.runner.kind != "test":
        return None
    if not check.alone or check.view.head or "trouble" in check.printed:
        return UNKNOWN
    if "junit" in check.runner.dialects:
        return "pass" if check.runner.silent and check.view.last != 1 else UNKNOWN
    return "pass" if check.runner.name.startswith(("make ", "just ")) and check.output.strip() else UNKNOWN


def _said_nothing(check: CheckEvidence) -> str | None:
    """`tsc | head` prints nothing. `eslint . | tail -1` never does, as a report ends in a blank line."""
    if not _is_silent(check):
        return None
    view = check.view
    blank_lines = _PRETTY_BLANK_LINES if "--pretty" in check.argv else check.tool.blank_lines_at_end
    cut = (view.head and check.output.strip()) or (view.last is not None and view.last <= blank_lines)
    return "pass" if (_is_meant_to_be_silent(check) or check.is_task) and not cut else UNKNOWN


def _ends_in_a_diff(check: CheckEvidence) -> str | None:
    """`cargo fmt --check | tail -2; ls` ends a failure in lines of code."""
    return UNKNOWN if check.view.last and check.tool.ends_in_diff else None


def _looks_troubled(check: CheckEvidence) -> str | None:
    """`eslint . 2>&1 | tail -1; ls` prints a line of a stack trace. Failing tests explain such lines."""
    only_warns = check.alone and check.tool.name == "cargo" and _is_meant_to_be_silent(check)
    if not (check.runner.silent or only_warns) or "start" in check.printed:
        return UNKNOWN
    explained = not check.is_task and any(tool.kind == "test" for tool in check.tools_seen)
    return UNKNOWN if "trouble" in check.printed and not explained else None


def _only_warned(check: CheckEvidence) -> str | None:
    """`gcc a.c 2>&1 | cat` is meant to be silent, so all that it prints must be warnings."""
    if not check.alone or check.is_task:
        return None
    whole = check.view.head is None and check.view.tail is None
    return "pass" if whole and "warning" in check.output else UNKNOWN


def _only_others_printed(check: CheckEvidence) -> str:
    """`tsc | head; ls` prints only what `ls` does."""
    view = check.view
    if view.head is not None and (check.alone or check.is_task or "warning" in check.output):
        return UNKNOWN
    return UNKNOWN if not check.is_task and (view.tail or TELLING_TAIL) < TELLING_TAIL else "pass"


CASES: tuple[Case, ...] = (
    _may_have_said_more,
    _searched,
    _only_passes_removed,
    _quiet_tests,
    _said_nothing,
    _ends_in_a_diff,
    _looks_troubled,
    _only_warned,
    _only_others_printed,
)


def _is_silent(check: CheckEvidence) -> bool:
    return all(_BANNER.match(line) for line in check.output.split("\n", _MOST_BANNERS))


def _is_meant_to_be_silent(check: CheckEvidence) -> bool:
    return check.runner.silent or not {"-q", "--quiet"}.isdisjoint(check.argv)
