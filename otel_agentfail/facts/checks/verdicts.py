"""Turns a command that tests, lints, type-checks or builds into check actions, each with a verdict."""

import re
import shlex

from otel_agentfail.config import Config
from otel_agentfail.facts.checks import hidden, runners, summaries, visibility
from otel_agentfail.facts.checks.runners import Runner
from otel_agentfail.facts.checks.summaries import DIALECTS, Said, Signal
from otel_agentfail.facts.shell import wrappers
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import UNKNOWN, Fields

_FAILURE: set[Signal] = {"failed", "broke"}
_SUMMARY: set[Signal] = {"passed", "failed"}
# What else can make a task of each kind fail.
_NEIGHBOURS = {"test": ("build",), "lint": (), "types": (), "build": ("types",), "script": ("test",)}
# The tools that a launcher names as it starts them.
_ANNOUNCED = re.compile(r"^(?:> |\$ |\[[\w:./-]{1,40}\] \$ )(.{1,300})", re.MULTILINE)
_ANNOUNCED_KINDS = {
    **dict.fromkeys(("tsc", "vue-tsc", "mypy", "pyright"), "types"),
    **dict.fromkeys(("eslint", "ruff", "golangci-lint", "clippy"), "lint"),
}
_FILE = re.compile(r"^(?:diff )?[\w./-]+\.go\b(?::\d+:\d+: .*|\.orig .*)?$", re.MULTILINE)
_SUREFIRE = re.compile(r"Tests run: (\d{1,9}), Failures: 0, Errors: 0, Skipped: (\d{1,9})")
# These report on each package or module in turn, so one with no tests says nothing of the others.
_IN_PARTS = frozenset({"go test", "cargo test", "junit", "dotnet test", "xctest"})
# Their success is the run's, whatever its kind, but does not show that any test ran.
_DRIVERS = ("jvm", "xcodebuild")


class Checks:
    def __init__(self, config: Config) -> None:
        self._own = [
            (kind, _leading_words(line))
            for kind, lines in config.checks.items()
            for line in lines
            if line.strip()
        ]

    def of(self, execution: Execution) -> list[Fields]:
        if execution.ran is False:
            return []
        found = self._configured(execution.command)
        if not found:
            runner = runners.recognise(execution.command)
            if runner is None:
                return []
            if not runner.dialects:
                return [_action(execution, runner, *each) for each in _task(execution, runner).items()]
            found = [runner]
        return [_action(execution, runner, runner.kind, _verdict(execution, runner)) for runner in found]

    def _configured(self, command: Command) -> list[Runner]:
        if not self._own:
            return []
        argv = _comparable(command.argv)
        kinds = dict.fromkeys(kind for kind, words in self._own if argv[: len(words)] == words)
        if not kinds or "--help" in argv or "--version" in argv:
            return []
        known = runners.recognise(command) or Runner(command.program, "")
        return [Runner(known.name, kind, known.tool, known.dialects, known.silent) for kind in kinds]


def script(execution: Execution) -> Fields:
    """The check that a command is, given that it runs code which the agent wrote to try its change."""
    runner = Runner(execution.command.program, "script")
    said = _said(execution)
    if execution.exit_code in hidden.TIMED_OUT or "timeout" in said or not execution.ran:
        verdict = UNKNOWN
    elif execution.succeeded is False or (execution.alone and _signals(said, runner) & _FAILURE):
        verdict = "fail"
    elif "crash" in said or "start" in said:
        # Under a good status it caught what it printed, which may be the very bug.
        verdict = "fail" if execution.alone and not execution.succeeded else UNKNOWN
    elif execution.succeeded or (visibility.of(execution).has_end and "trouble" not in said):
        verdict = "pass"
    else:
        verdict = UNKNOWN
    return _action(execution, runner, "script", verdict)


def _said(execution: Execution) -> Said:
    said = summaries.read(execution.output)
    return {name: signals for name, signals in said.items() if name not in execution.foreign}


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
    return {
        "action": "check",
        "program": execution.command.program,
        "check.kind": kind,
        "check.runner": runner.name,
        "check.target": runners.target(runner, execution.command.argv),
        "check.verdict": verdict,
        "check.masked": execution.masked or runners.exits_zero(execution.command.argv),
    }


def _task(execution: Execution, runner: Runner) -> dict[str, str]:
    """Verdicts by kind, for a command that may run anything."""
    said = _said(execution)
    shown: dict[str, set[Signal]] = {}
    if execution.alone or runner.broad:
        for name, signals in said.items():
            if DIALECTS[name].kind and signals & (
                _SUMMARY | {"progress", "broke"} if runner.broad else _SUMMARY
            ):
                shown.setdefault(DIALECTS[name].kind, set()).update(signals)
    if not runner.kind:
        tests = shown.get("test", set()) - {"broke"} or "go test" in said
        if not tests or not (execution.alone or "test" in runner.name):
            return {}
        shown = {"test": shown.get("test", set())}
    main = runner.kind if runner.kind in shown or not runner.broad or not shown else next(iter(shown))
    broad = runner.broad and bool(runner.kind)
    overall = _verdict(execution, Runner(runner.name, main, silent=runner.silent, broad=broad))
    if overall == "pass":
        kinds = [main, *shown, *(_announced(execution.output) if execution.alone else ())]
        return dict.fromkeys(kinds, "pass")
    if overall != "fail":
        return {main: overall}
    verdicts = {kind: "fail" if signals & _FAILURE else "pass" for kind, signals in shown.items()}
    verdicts = {kind: each for kind, each in verdicts.items() if each == "fail" or "passed" in shown[kind]}
    if "fail" not in verdicts.values() or not runner.broad:
        verdicts[main] = "fail"
    return verdicts


def _announced(output: str) -> list[str]:
    words = [word for line in _ANNOUNCED.findall(output) for word in line.split()]
    return [_ANNOUNCED_KINDS[word] for word in words if word in _ANNOUNCED_KINDS]


def _signals(said: Said, runner: Runner, *, alone: bool = False) -> set[Signal]:
    """What the runner said. Of the tools that it runs first, such as a compiler, only failures count."""
    signals: set[Signal] = set()
    for name, found in said.items():
        kind = DIALECTS[name].kind
        if runner.dialects:
            if name in runner.dialects:
                own = kind == runner.kind or name == runner.dialects[0] or name in _DRIVERS
                signals |= found if own else found & _FAILURE
        elif kind == runner.kind or (kind and runner.broad):
            signals |= found
        elif kind in _NEIGHBOURS.get(runner.kind, ()) or (kind and alone and runner.kind != "test"):
            signals |= found & _FAILURE
        elif kind and alone:
            signals |= found & {"failed", "passed"}
    return signals


def _verdict(execution: Execution, runner: Runner) -> str:
    said = _said(execution)
    signals = _signals(said, runner, alone=execution.alone)
    failed = bool(signals & _FAILURE)
    if not runner.dialects and "empty" in said.get("launcher", ()):
        signals.add("empty")
    empty = "empty" in signals and runner.kind != "build" and not _ran_something(said, signals, runner)
    partly = empty and not _IN_PARTS.isdisjoint(said) and _misses_parts(execution, said)
    if partly and runners.selects(runner, execution.command.argv) and execution.succeeded is not False:
        return "fail" if failed else UNKNOWN
    if partly:
        empty, signals = False, signals | {"progress"}
    empty = empty or (runner.kind == "test" and _skipped_all(execution))
    if runner.tool and runner.tool.lists and _FILE.search(execution.output):
        return "fail" if execution.alone or execution.ran else UNKNOWN
    if execution.succeeded is False:
        if execution.exit_code in hidden.TIMED_OUT or "timeout" in said:
            return "fail" if failed else UNKNOWN
        return "empty" if empty and not failed else "fail"
    # A project's script may drop its tools' statuses, and a status read from a marker may be a coincidence.
    doubted = execution.masked or (not runner.dialects and " " not in runner.name and "passed" not in signals)
    doubted = doubted or _drops_failures(runner, said)
    trusted = execution.succeeded and not runners.exits_zero(execution.command.argv)
    if trusted and not (failed and doubted and execution.alone):
        return "empty" if empty else "pass"
    if failed:
        return "fail"
    if empty:
        return "empty"
    return hidden.verdict(execution, runner, said, signals)


def _drops_failures(runner: Runner, said: Said) -> bool:
    """As a task does with `jest || true` or `go test | tee`, and Maven with `testFailureIgnore`."""
    if runner.kind != "test" or (runner.dialects and "junit" not in runner.dialects):
        return False
    endings = (found & _SUMMARY for name, found in said.items() if DIALECTS[name].kind == "test")
    return "red tests" in said or any(ending == {"failed"} for ending in endings)


def _skipped_all(execution: Execution) -> bool:
    """Go and Surefire sum such a run up like any good one."""
    output = execution.output
    if "--- SKIP: " in output:
        skipped = "=== RUN" in output and "--- PASS: " not in output and "\nBenchmark" not in output
    else:
        counts = _SUREFIRE.findall(output)
        skipped = bool(counts) and all(ran == left for ran, left in counts)
    if not (skipped and execution.alone):
        return False
    view = visibility.of(execution)
    # Maven ends with the total of a single module, or else with a list of the modules.
    total = "BUILD SUCCESS" in output and "Reactor Summary" not in output and not view.lost
    return not view.searched and (total or not view.cut)


def _misses_parts(execution: Execution, said: Said) -> bool:
    view = visibility.of(execution)
    if "go test" in said:  # It prints no blank lines, so its lines can be counted.
        return bool(view.lost or view.head or view.tail)
    from_the_first = "Running unittests src/lib.rs" in execution.output
    both_streams = any(each.operator == "2>&" for each in execution.command.redirects)
    return view.cut and not (view.has_end and from_the_first and both_streams)


def _ran_something(said: Said, signals: set[Signal], runner: Runner) -> bool:
    if any(name in runner.dialects for name in _DRIVERS):
        return bool(said.get(runner.dialects[0], set()) - {"empty"})
    return bool(signals & {"passed", "progress"})
