"""Turns a command that tests, lints, type-checks or builds into check actions, each with a verdict."""

import re
import shlex

from msgspec.structs import replace

from otel_agentfail.checkers import KIND_BY_WORD
from otel_agentfail.facts.checks import cases, evidence, runners, tasks, visibility
from otel_agentfail.facts.checks.evidence import CheckEvidence
from otel_agentfail.facts.checks.runners import Runner
from otel_agentfail.facts.checks.summaries import DIALECTS, FAILURE, SUMMARY, Signal, SignalsByDialect
from otel_agentfail.facts.shell import parser, wrappers
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import UNKNOWN, Fields
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Config

# The command lines that a launcher prints as it starts them.
_ANNOUNCED = regex(r"^(?:> |\$ |\[[\w:./-]{1,40}\] \$ )(.{1,300})", re.MULTILINE)
_STATIC_KINDS = {word: kind for word, kind in KIND_BY_WORD.items() if kind in ("lint", "types")}


class Checks:
    """Knows the built-in checks, and those that the project settings add."""

    def __init__(self, config: Config) -> None:
        self._configured_words = [
            (kind, _leading_words(line))
            for kind, lines in config.checks.items()
            for line in lines
            if line.strip()
        ]
        # A declared command that we know is read as usual, since it may be several kinds of check.
        self._configured_words += [
            (check.kind, _comparable(commands[0].argv))
            for check in config.verify.values()
            if config.verify_adds_checks
            if len(commands := parser.parse(check.run, "")) == 1 and not runners.recognise(commands[0])
        ]

    def of(self, execution: Execution) -> list[Fields]:
        if execution.ran is False:
            return []
        found = self._configured(execution.command)
        if not found:
            runner = runners.recognise(execution.command) or runners.unheard_of(execution.command)
            if runner is None:
                return []
            if not runner.dialects:
                return [_action(execution, runner, *each) for each in _task(execution, runner).items()]
            found = [runner]
        return [_action(execution, runner, runner.kind, _verdict(execution, runner)) for runner in found]

    def _configured(self, command: Command) -> list[Runner]:
        if not self._configured_words:
            return []
        argv = _comparable(command.argv)
        kinds = dict.fromkeys(kind for kind, words in self._configured_words if argv[: len(words)] == words)
        if not kinds or "--help" in argv or "--version" in argv:
            return []
        known = runners.recognise(command) or Runner(command.program, "")
        return [replace(known, kind=kind, broad=False) for kind in kinds]


def script(execution: Execution) -> Fields:
    """The check that a command is, given that it runs code which the agent wrote to try its change."""
    runner = Runner(execution.command.program, "script")
    return _action(execution, runner, "script", _script_verdict(CheckEvidence(execution, runner)))


def _script_verdict(check: CheckEvidence) -> str:
    execution = check.execution
    if check.timed_out or not execution.ran:
        return UNKNOWN
    if execution.succeeded is False or (check.alone and check.failed):
        return "fail"
    if "crash" in check.printed or "start" in check.printed:
        # Under a good status, the script caught the exception. That may be the bug that it was to show.
        return "fail" if check.alone and not execution.succeeded else UNKNOWN
    if execution.succeeded or (visibility.of(execution).has_end and "trouble" not in check.printed):
        return "pass"
    return UNKNOWN


def _verdict(execution: Execution, runner: Runner) -> str:
    return evidence.decide(cases.CASES, CheckEvidence(execution, runner))


def _leading_words(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError:
        words = line.split()
    return _comparable(wrappers.unwrap(words).argv)


def _comparable(argv: list[str]) -> list[str]:
    """`bash ./ci/go.sh` and `ci/go.sh` are one command."""
    argv = argv[wrappers.script_at(argv) or 0 :]
    return [wrappers.name(argv[0]), *argv[1:]]


def _action(execution: Execution, runner: Runner, kind: str, verdict: str) -> Fields:
    # A failure under a good status was masked, except that `gofmt -l` always exits 0.
    dropped = verdict == "fail" and bool(execution.succeeded) and not (runner.tool and runner.tool.lists)
    return {
        "action": "check",
        "program": execution.command.program,
        "check.kind": kind,
        "check.runner": runner.name,
        "check.target": runners.target(runner, execution.command.argv),
        "check.verdict": verdict,
        "check.masked": execution.masked or dropped or runners.exits_zero(execution.command.argv),
    }


def _task(execution: Execution, runner: Runner) -> dict[str, str]:
    """Verdicts by kind, for a command that may run anything."""
    printed = evidence.signals_of(execution)
    shown = _kinds_shown(printed, runner) if execution.alone or runner.broad else {}
    if not runner.kind:
        if not _plainly_ran_tests(execution, runner, printed, shown):
            return {}
        shown = {"test": shown.get("test", set())}
    # `make check` sounds like a lint, but if it shows only tests then it is a test.
    main = next(iter(shown)) if runner.broad and shown and runner.kind not in shown else runner.kind
    overall = _verdict(execution, replace(runner, kind=main, broad=runner.broad and bool(runner.kind)))
    if overall == "pass":
        announced = _announced(execution.output) if execution.alone else []
        return dict.fromkeys([main, *shown, *announced], "pass")
    return _failed_task(runner, main, shown) if overall == "fail" else {main: overall}


def _kinds_shown(printed: SignalsByDialect, runner: Runner) -> dict[str, set[Signal]]:
    telling = SUMMARY | {"progress", "broke"} if runner.broad else SUMMARY
    shown: dict[str, set[Signal]] = {}
    for name, signals in printed.items():
        if DIALECTS[name].kind and signals & telling:
            shown.setdefault(DIALECTS[name].kind, set()).update(signals)
    return shown


def _plainly_ran_tests(
    execution: Execution, runner: Runner, printed: SignalsByDialect, shown: dict[str, set[Signal]]
) -> bool:
    """For a command whose name does not tell: `just smoke`, `python tests/run_reference.py`."""
    if shown.get("test", set()) - {"broke"} or "go test" in printed:
        return execution.alone or "test" in runner.name
    if "homemade" not in printed or not execution.alone:
        return False
    # Any script that an agent writes to try a change may end in `All tests passed!`, so that needs a count.
    return (
        bool(printed["homemade"] & SUMMARY) or " " in runner.name or tasks.is_plain(runner.name.split(".")[0])
    )


def _failed_task(runner: Runner, main: str, shown: dict[str, set[Signal]]) -> dict[str, str]:
    """Of the tools that a failed task ran, those that printed a good summary have passed."""
    verdicts = {
        kind: "fail" if signals & FAILURE else "pass"
        for kind, signals in shown.items()
        if signals & (FAILURE | {"passed"})
    }
    if "fail" not in verdicts.values() or not runner.broad:
        verdicts[main] = "fail"
    return verdicts


def _announced(output: str) -> list[str]:
    """`npm run check` prints `> tsc && eslint .`, which is the only sign of two tools that pass silently."""
    words = [word for line in _ANNOUNCED.findall(output) for word in line.split()]
    return [_STATIC_KINDS[word] for word in words if word in _STATIC_KINDS]
