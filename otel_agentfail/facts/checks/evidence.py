"""What is known about one check when its verdict is decided."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from otel_agentfail.checkers.tool import CheckTool
from otel_agentfail.facts.checks import summaries, visibility
from otel_agentfail.facts.checks.runners import Runner
from otel_agentfail.facts.checks.summaries import DIALECTS, FAILURE, SUMMARY, Signal, SignalsByDialect
from otel_agentfail.facts.shell.command import TIMED_OUT, Execution
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex

# The other kinds of tool that can make a task fail, as a compile error fails `make test`.
_NEIGHBOURS = {"test": ("build",), "build": ("types",), "script": ("test",)}
_BLANK = CheckTool(name="", kind="")
# `310/310 ALL PASSED`, `Passed 9 of 12 tests`. RE2 cannot compare the two numbers.
_RATIO = regex(
    r"\b(\d{1,9}) ?(?:/|of|out of) ?(\d{1,9})(?: [a-z]{1,12}){0,2} pass(?:ed|ing)\b"
    r"|\bpassed:? (\d{1,9}) ?(?:/|of|out of) ?(\d{1,9})\b",
    re.IGNORECASE,
)
_MIDDLE_OF_RATIO = regex(r"[/fF] ?\d")
"""This is far quicker to look for, and most outputs lack it."""
_ENDING = 600
"""The characters at the end of an output in which a ratio counts as its summary."""


def signals_of(execution: Execution) -> SignalsByDialect:
    """The signals in a command's output, except those of other checkers that share it."""
    printed = dict(summaries.read(execution.output))
    ending = execution.output[-_ENDING:]
    if "pass" in ending.casefold() and _MIDDLE_OF_RATIO.search(ending) and (ratios := _RATIO.findall(ending)):
        counts = [[int(count) for count in ratio if count] for ratio in ratios]
        signal: Signal = "passed" if all(0 < good == total for good, total in counts) else "failed"
        printed["homemade"] = printed.get("homemade", set()) | {signal}
    for name in execution.foreign:
        printed.pop(name, None)
    return printed


class CheckEvidence:
    def __init__(self, execution: Execution, runner: Runner) -> None:
        self.execution = execution
        self.runner = runner
        self.argv = execution.command.argv
        self.output = execution.output
        self.alone = execution.alone
        self.is_task = not runner.dialects
        """It is a task or a script, so any tool may have printed its output."""
        self.printed = signals_of(execution)
        self.signals = {each for name, found in self.printed.items() for each in self._own(name, found)}
        """The signals that count as this check's own."""
        self.failed = bool(self.signals & FAILURE)

    def _own(self, name: str, found: set[Signal]) -> set[Signal]:
        """Which of a dialect's signals count for this check."""
        runner, tool = self.runner, DIALECTS[name]
        if name in self.execution.disputed or not (self.is_task or name in runner.dialects):
            return set()
        if not self.is_task:
            # Of the tools that a runner starts first, such as a compiler, only failures count.
            speaks_for_it = tool.kind == runner.kind or name == runner.dialects[0] or tool.drives
            return found if speaks_for_it else found & FAILURE
        if not tool.kind:
            return found & {"empty"} if name == "launcher" else set()
        if tool.kind == runner.kind or runner.broad:
            return found
        if tool.kind in _NEIGHBOURS.get(runner.kind, ()):
            return found & FAILURE
        if self.alone and runner.kind != "script":
            return found & (SUMMARY if runner.kind == "test" else FAILURE)
        return set()

    def says(self, name: str, signal: Signal) -> bool:
        return signal in self.printed.get(name, ())

    @property
    def tool(self) -> CheckTool:
        """The tool that it reports in. For a task it is a blank record."""
        return _BLANK if self.is_task else DIALECTS[self.runner.dialects[0]]

    @property
    def tools_seen(self) -> list[CheckTool]:
        return [DIALECTS[name] for name in self.printed]

    @property
    def timed_out(self) -> bool:
        return self.execution.exit_code in TIMED_OUT or "timeout" in self.printed

    @cached_property
    def view(self) -> visibility.View:
        """What its filters left of the output, and whether they would have let a failure through."""
        if not self.is_task:
            return visibility.of(self.execution, self.tool.name)
        runner = self.runner
        tests = [
            each.name
            for each in self.tools_seen
            if each.kind == "test" and self.printed[each.name] - {"broke"}
        ]
        if runner.kind == "test" and len(tests) == 1:
            return visibility.of(self.execution, tests[0])
        return visibility.of(self.execution, "" if runner.broad else runner.kind)


Case = Callable[[CheckEvidence], str | None]
"""Gives a verdict, or None if it does not apply."""


def decide(cases: Iterable[Case], check: CheckEvidence, otherwise: str = UNKNOWN) -> str:
    """The verdict of the first case that applies."""
    for case in cases:
        if verdict := case(check):
            return verdict
    return otherwise
