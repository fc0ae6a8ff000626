"""Which git branch each checkout is on, from what the agent records and what git's commands do and print."""

import re
from typing import Final

from otel_agentfail.facts.shell import options, wrappers
from otel_agentfail.facts.shell.command import Execution
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex

_SHOWN: Final = {
    "git commit": regex(r"^\[(\S{1,255})(?: \(root-commit\))? [0-9a-f]{7,40}\] ", re.MULTILINE),
    "git status": regex(r"^On branch (\S{1,255})$", re.MULTILINE),
}
_SWITCHED: Final = regex(r"^(?:Switched to [a-z ]{0,20}branch|Already on) '(\S{1,255})'", re.MULTILINE)
_CREATING: Final = ("-b", "-B", "-c", "-C", "--create", "--orphan")
_RESTORING: Final = ("-p", "--patch", "--ours", "--theirs")
_RESTORED: Final = regex(r"^Updated \d+ paths? from ", re.MULTILINE)
_FILE: Final = regex(r"^\.|\*|\.[a-z]{1,5}$|/$")
_COMMIT: Final = regex(r"[~^]|^[0-9a-f]{7,40}$|^(?:origin|upstream)/")


class Branches:
    def __init__(self) -> None:
        self._recorded = ""
        self._current: dict[str, str] = {}

    def hear(self, checkout: str, recorded: str) -> None:
        """An agent may repeat a branch that it looked up long ago, so only a new value counts."""
        if recorded and recorded != self._recorded:
            self._recorded = self._current[checkout] = recorded

    def of(self, checkout: str) -> str:
        return self._current.get(checkout, UNKNOWN) if checkout else UNKNOWN

    def during(self, checkout: str, execution: Execution) -> str:
        """The branch that the command began on. Give the commands in order."""
        program = execution.command.program
        # In a shared output, the line may come from a command that ran after a switch.
        is_believed = execution.alone or self.of(checkout) == UNKNOWN
        shown = set(_SHOWN[program].findall(execution.output)) if program in _SHOWN and is_believed else set()
        if len(shown) == 1:
            self._current[checkout] = shown.pop()
        branch = self.of(checkout)
        if program == "gh pr checkout":
            self._current[checkout] = UNKNOWN
        elif program in ("git checkout", "git switch") and execution.succeeded is not False:
            self._current[checkout] = _switched_to(execution) or branch
        return branch


def _switched_to(execution: Execution) -> str:
    """Empty if the command only restores files."""
    argv, output = execution.command.argv, execution.output
    given = options.split(argv[wrappers.subcommand_at(argv) + 1 :], _CREATING)
    if given.has("--detach", "-d"):
        return UNKNOWN
    names = (created := given.values(*_CREATING)) or given.operands
    if "--" in argv or len(names) != 1 or names == ["HEAD"] or given.has(*_RESTORING):
        return ""
    name = names[0].partition("/")[2] if given.has("-t", "--track") and not created else names[0]
    if name in _SWITCHED.findall(output):
        return name
    if "$" in name or name == "-":
        return UNKNOWN
    if not created and execution.command.program == "git checkout":
        if _RESTORED.search(output) or _FILE.search(name):
            return ""
        if _COMMIT.search(name) or "HEAD is now at " in output:
            return UNKNOWN
    return name if execution.succeeded else UNKNOWN
