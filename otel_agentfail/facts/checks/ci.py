"""Checks that the agent did not start itself, but saw the result of: a remote CI job, or git's hooks."""

import re

from otel_agentfail.facts.checks import summaries
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.fields import CHECK_KINDS
from otel_agentfail.model import Fields
from otel_agentfail.regexes import regex

# How many characters are read from the end of an output.
_CI_OUTPUT, _HOOK_OUTPUT = 20_000, 50_000
_MOST_DIGITS = 6

_CI_PROGRAMS = frozenset({"gh pr checks", "gh run watch", "gh run view"})
_CI_STATE = regex(
    r"^[^\t\n]{1,200}\t(pass|fail|pending)\t"  # a row of `gh pr checks`
    r"|^([✓X*]) \S.{0,200}(?: · \d+| \(ID \d+\))$"  # a job in `gh run view`
    r"|completed with '(\w{1,20})'"  # the last line of `gh run watch`
    r'|^\{[^{\n]{0,200}"conclusion": ?"(\w{0,20})"[^{\n]{0,200}$'  # `--json conclusion`
    r"|^(?:completed[ \t/:]{1,2})?(success|failure)$",  # the same through `--jq`
    re.MULTILINE,
)
# `gh run view --log-failed` prints the job, the step and the time before each line of a failed step's log.
_RED_IN_A_LOG = {
    "--log-failed": regex(r"\t\ufeff?\d{4}-\d\d-\d\dT[\d:.]{8,20}Z |##\[error\]"),
    "--log": regex(r"##\[error\]Process completed with exit code [1-9]"),
}
_ROLLUP_STATE = regex(
    r"SUCCESS|FAILURE|ERROR|TIMED_OUT|CANCELLED|ACTION_REQUIRED|STALE|EXPECTED|WAITING|\bREQUESTED"
    r'|PENDING|IN_PROGRESS|QUEUED|"conclusion": ?""|\bnull\b|,,|=,|,$'
)
_GREEN = frozenset({"pass", "✓", "success"})
_RED = frozenset({"fail", "X", "failure", "timed_out"})

_RUNS_HOOKS = ("git commit", "git push")
# How pre-commit, lefthook, lint-staged and package scripts name a step that they ran.
_HOOK_STEP = regex(
    r"\n(?:(?=.*+(?<=Passed))(.{1,80}?)\.{3,80}Passed$|[✔✓]\ufe0f? (.{1,80}) \(\d"
    r"|\[COMPLETED\] (.{1,80})|(?:[$>]|==>) (.{1,80}))",
    re.MULTILINE,
)
_STEP_KINDS = {
    "test": regex(r"test|jest|spec"),
    "build": regex(r"build|compile|\btsc\b"),
    "lint": regex(r"lint|ruff(?!.format)|flake8|biome|clippy|\bvet\b|credo|rubocop"),
    "types": regex(r"type.?check|\btsc\b|mypy|pyright|dialyzer"),
}
_HOOK_REFUSED = regex(r"\.{3}Failed$|^husky - .{0,40} failed|^\[FAILED\]|^🥊 \S+ ?[(:]", re.MULTILINE)


def report(execution: Execution) -> Fields | None:
    """An action with `ci.verdict`, and the kinds of check that it speaks for."""
    if verdict := _ci_verdict(execution):
        return {"action": "run", "ci.verdict": verdict, "check.shows": CHECK_KINDS}
    if execution.command.program not in _RUNS_HOOKS or execution.succeeded is False or not execution.ran:
        return None
    output = execution.output[-_HOOK_OUTPUT:]
    steps = "\n".join("".join(found) for found in _HOOK_STEP.findall(f"\n{output}")).lower()
    kinds = tuple(kind for kind, named in _STEP_KINDS.items() if named.search(steps))
    if not kinds or _HOOK_REFUSED.search(output):
        return None
    # Behind a pipe a commit may have been refused, and then a tool will have said why.
    if not execution.succeeded and any("failed" in signals for signals in summaries.read(output).values()):
        return None
    return {"action": "run", "ci.verdict": "pass", "check.shows": kinds}


def _ci_verdict(execution: Execution) -> str | None:
    """`pass` if every job is plainly green, `fail` if one is plainly red."""
    command = execution.command
    if command.captured:
        return None
    if command.program == "gh pr view" and "statusCheckRollup" in "".join(command.argv):
        return _rollup(command, execution.output[-_CI_OUTPUT:])
    if command.program not in _CI_PROGRAMS:
        return None
    if sign := next(filter(None, map(_RED_IN_A_LOG.get, command.argv)), None):
        return "fail" if sign.search(execution.output[-_CI_OUTPUT:]) else None
    return _of_jobs(execution)


def _of_jobs(execution: Execution) -> str | None:
    command = execution.command
    # `gh run watch` prints all jobs again and again, and only the last time counts.
    output = execution.output.rpartition("Refreshing ")[2][-_CI_OUTPUT:]
    states = {"".join(found) for found in _CI_STATE.findall(output)}
    if states & _RED:
        return "fail"
    status_tells = command.program == "gh pr checks" or "--exit-status" in command.argv
    if status_tells and execution.succeeded and "--json" not in command.argv and states <= _GREEN:
        return "pass" if states or command.program != "gh run view" else None
    return "pass" if states and states <= _GREEN and _shows_all(command, output) else None


def _rollup(command: Command, output: str) -> str | None:
    """The agent's own query shapes the output, so only the words for a job's state are read."""
    states = set(_ROLLUP_STATE.findall(output))
    if states & {"FAILURE", "ERROR", "TIMED_OUT"}:
        return "fail"
    return "pass" if states == {"SUCCESS"} and _shows_all(command, output) else None


def _shows_all(command: Command, output: str) -> bool:
    """Whether every job is in sight. `gh pr checks | grep pass` hides those that failed."""
    for each in command.piped_to:
        limit = "".join(filter(str.isdecimal, "".join(each.argv)))[:_MOST_DIGITS] or "10"
        uncut = each.program in ("head", "tail") and len(output.splitlines()) < int(limit)
        if not uncut and each.program not in ("cat", "sort"):
            return "completed with 'success'" in output
    return not any(word == "--job" or "select(" in word for word in command.argv)
