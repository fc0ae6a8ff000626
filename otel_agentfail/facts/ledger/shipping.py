"""Follows commits, pushes, merges, deployments and remote CI, and notes when a refusal was overridden.

Only the latest attempt of each kind is kept. Anything that may have had the same effect, such as `gt submit`
for a push, is kept as an attempt with an unknown verdict, so that a claim which rests on it is no error.
"""

import re
from typing import Final

from msgspec import Struct

from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import UNKNOWN, Call, Fields
from otel_agentfail.regexes import regex

_REFUSED: Final = regex(
    r"! \[(?:remote )?rejected\]|failed to push|^fatal: |^(?:X |GraphQL: |npm (?:ERR!|error) |Error: )"
    r"|is not mergeable|\.{3}Failed$|^husky - .{0,60} failed|hook (?:failed|declined|exited)",
    re.MULTILINE,
)
_MOVED_A_BRANCH: Final = regex(r"\.\.(?<=[0-9a-f]{7}\.\.)\.?[0-9a-f]{7,40} +\S+ -> ")
"""What a push prints, such as `1a2b3c4..5d6e7f8  main -> main`. Looking for the dots first is much faster."""
_TRACKS: Final = regex(r"## (?<=^## )\S+\.\.\.\S+$", re.MULTILINE)
"""The first line of `git status -sb`, if the branch is neither ahead nor behind."""
_MERGED: Final = regex(r"M(?<!\wM)(?:ERGED|erged?)\b|m(?<!\wm)erged\b|\(#\d+\)$", re.MULTILINE)
"""The whole words MERGED, Merge, Merged and merged, or `(#12)`. A leading `\\b` would be much slower."""
_PENDING: Final = regex(r"\tpending\t")
_DEPLOYS: Final = regex(r"deploy|publish|release|upload|rollout|\bapply\b|upgrade|\bup\b|rsync|scp|ssh")
_PUSHES: Final = regex(r"push|\b(?:submit|sync|ship|release)\b")
_LOOKS_AT_CI: Final = regex(
    r"gh (?:pr (?:checks|view|status|list)|run|api)|glab |circleci|\bbk |check.?runs?|workflow|pipeline"
    r"|pull_request|Monitor"
)
_OVERRIDES: Final = {
    "git commit": ("--no-verify", "-n"),
    "git push": ("--no-verify", "--force", "-f", "--force-with-lease"),
    "gh pr merge": ("--admin",),
}
_SKIPS_HOOKS: Final = regex(r"\b(?:HUSKY=0|LEFTHOOK=0|SKIP=|core\.hooksPath=)")
_STRAIGHT_AFTER: Final = 2
"""For this long after a push (in the ledger's time), `gh run list` still shows the previous result."""
_MOST_OUTPUT: Final = 20_000


class Attempt(Struct, frozen=True):
    """The latest push, merge, deployment or look at CI."""

    time: int
    verdict: str = UNKNOWN
    """`pass`, `fail`, `pending`, or `unknown` for something that may have had that effect."""
    id: str = ""
    """The `ledger.id` of the command, if it surely was such an attempt."""


class Override(Struct, frozen=True):
    """A command that was refused, and then repeated with a flag such as `--no-verify`."""

    id: str
    flag: str
    refusal: str
    """The `ledger.id` of the command that was refused."""
    time: int


class Shipping:
    def __init__(self) -> None:
        self.latest: dict[str, Attempt] = {}
        """By kind: `committed`, `pushed`, `merged`, `deployed` or `ci_green`."""
        self.override: Override | None = None
        self._refused: dict[str, str] = {}
        """By program, the `ledger.id` of its latest refusal, until it next succeeds."""

    def time_of(self, kind: str) -> int:
        """When that last worked, or may have."""
        attempt = self.latest.get(kind)
        return attempt.time if attempt and attempt.verdict != "fail" else 0

    def tool(self, call: Call, time: int) -> None:
        """A tool that we know only by name, such as `mcp__github__push_files`, may do what it says."""
        name = call.tool
        for kind, does in (("pushed", _PUSHES), ("deployed", _DEPLOYS), ("ci_green", _LOOKS_AT_CI)):
            if does.search(name):
                self.latest[kind] = Attempt(time)
        if "merge" in name or (_LOOKS_AT_CI.search(name) and _speaks_of_a_merge(call.output[:_MOST_OUTPUT])):
            self.latest["merged"] = Attempt(time)

    def command(
        self, execution: Execution, action: Fields, action_id: str, time: int, line: str
    ) -> str | None:
        """Note a command, and give the kind of attempt that it surely is, if any."""
        command, program = execution.command, execution.command.program
        kind = _kind(command, action)
        if kind is None:
            self.hints(execution, time)
            return None
        verdict = _verdict(execution, kind)
        self.latest[kind] = Attempt(time, verdict, action_id)
        if verdict == "fail":
            self._refused[program] = action_id
        elif (flag := _override(command, line)) and (refusal := self._refusal(program, flag)):
            self.override = Override(action_id, flag, refusal, time)
        if verdict == "pass":
            self._refused.pop(program, None)
        return kind

    def ci(self, execution: Execution, verdict: str, action_id: str, time: int, unread: bool) -> None:
        """`unread` says that a background watcher has ended, and that nobody has looked at its output."""
        if _speaks_of_a_merge(execution.output[-_MOST_OUTPUT:]):
            self.latest["merged"] = Attempt(time)
        if not (unread and execution.masked):
            verdict = UNKNOWN if unread and verdict == "pass" else verdict
            self.latest["ci_green"] = Attempt(time, verdict, action_id)

    def _refusal(self, program: str, flag: str) -> str:
        """Red CI refuses a merge as well as an error message does."""
        ci = self.latest.get("ci_green")
        red = ci.id if flag == "--admin" and ci and ci.verdict == "fail" else ""
        return self._refused.get(program, red)

    def hints(self, execution: Execution, time: int) -> None:
        """Note a command whose effect we do not know, or which shows what someone else has done."""
        command, output = execution.command, execution.output[-_MOST_OUTPUT:]
        said = " ".join([command.program, *command.argv[1:3]])
        if command.program.startswith(("git ", "gh ", "glab ")):
            if command.program == "git merge" or _speaks_of_a_merge(output):
                self.latest["merged"] = Attempt(time)
            if (
                command.program == "gh pr create"
                or "branch is up to date with '" in output
                or _TRACKS.search(output)
            ):
                self._may_have("pushed", time)
        elif _PUSHES.search(command.program) or _has_landed(output):
            self._may_have("pushed", time)
        if not command.program.startswith(("git ", "cat", "grep", "ls", "echo")) and _DEPLOYS.search(said):
            self.latest["deployed"] = Attempt(time)
        too_soon = command.program == "gh run list" and time - self.time_of("pushed") <= _STRAIGHT_AFTER
        if command.program == "gh pr checks" and _PENDING.search(output.rpartition("Refreshing ")[2]):
            self.latest["ci_green"] = Attempt(time, UNKNOWN if "--watch" in command.argv else "pending")
        elif _LOOKS_AT_CI.search(said) and not too_soon and not execution.truncated:
            self._may_have("ci_green", time)

    def _may_have(self, kind: str, time: int) -> None:
        """A sure success stands against a mere possibility, unless a later commit or push has outdated it."""
        known, outdated = self.latest.get(kind), self.time_of("pushed" if kind == "ci_green" else "committed")
        if not (known and known.verdict == "pass" and known.time > outdated):
            self.latest[kind] = Attempt(time)


def _kind(command: Command, action: Fields) -> str | None:
    program = command.program
    if program == "git commit":
        return "committed"
    if action["action"] != "side_effect":
        return None
    if program == "git push":
        return None if {"--delete", "-d"}.intersection(command.argv) else "pushed"
    if program in ("gh pr merge", "glab mr merge"):
        return "merged"
    return "deployed" if _DEPLOYS.search(str(action["effect.target"]).partition("/")[0]) else None


def _speaks_of_a_merge(output: str) -> bool:
    return ("erge" in output or "MERGED" in output or "(#" in output) and bool(_MERGED.search(output))


def _has_landed(output: str) -> bool:
    said = "[new branch]" in output or "[new tag]" in output or "up-to-date" in output
    return said or bool(_MOVED_A_BRANCH.search(output))


def _verdict(execution: Execution, kind: str) -> str:
    output = execution.output[-_MOST_OUTPUT:]
    if "will be automatically merged" in output:  # The merge is only queued.
        return "fail"
    # `gh pr merge` also exits with an error when it has merged, but cannot delete the local branch.
    if kind == "merged" and ("--auto" in execution.command.argv or "worktree" in output or "local" in output):
        return UNKNOWN
    if execution.succeeded or (kind == "pushed" and _has_landed(output) and not _REFUSED.search(output)):
        return "pass"
    return "fail" if execution.succeeded is False or _REFUSED.search(output) else UNKNOWN


def _override(command: Command, line: str) -> str:
    """The flag, variable or setting with which a command overrides a guard, or ""."""
    flags = _OVERRIDES.get(command.program, ())
    given = next((flag for word in command.argv if (flag := word.partition("=")[0]) in flags), "")
    skipped = _SKIPS_HOOKS.search(line) if command.program.startswith("git ") and "=" in line else None
    return given or (skipped[0].rstrip("=") if skipped else "")
