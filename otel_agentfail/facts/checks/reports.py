"""What a check that failed or ran nothing says went wrong."""

from bisect import bisect
from collections.abc import Iterator, Set
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct

from otel_agentfail import regexes
from otel_agentfail.checkers import TOOLS
from otel_agentfail.checkers.general import REFUSALS
from otel_agentfail.checkers.tool import SOME, CheckTool, Patterns
from otel_agentfail.facts.checks import evidence, runners, selection, summaries, visibility
from otel_agentfail.facts.checks.runners import Runner
from otel_agentfail.facts.checks.summaries import DIALECTS, FAILURE
from otel_agentfail.facts.shell.command import Execution
from otel_agentfail.tables import distinct


class FailingTest(Struct, frozen=True):
    name: str
    """The last part, as its source spells it: no class, module, parameters or subtest.

    RSpec, Jasmine, ExUnit, Dart and rtk join the titles around a test with spaces, so those stay in front.
    """
    file: str = ""
    """As printed, if it is."""


class Report(Struct, frozen=True):
    tests: tuple[FailingTest, ...] = ()
    complete: bool = False
    """`tests` names every test that failed."""
    files: tuple[str, ...] = ()
    """The files that the errors name, as printed. For Go, also the import paths of the failing packages."""
    codes: tuple[str, ...] = ()
    """The codes of rules and errors: `E722`, `no-undef`, `TS2322`."""
    compile_error: bool = False
    """The code did not compile, import or load, and no test itself failed."""
    started: bool = True
    """False if it never reached the code: a mistyped path, a missing program, a bad flag, no network."""
    only_threshold: bool = False
    """Every test passed, and only a floor on coverage was missed."""


class _Line(NamedTuple):
    """What one match of a tool's pattern says."""

    text: bytes
    name: str
    file: str
    code: str


_MOST = 50
_MOST_MATCHES = 500
_LONGEST = 300
_MOST_DIGITS = 9
_CANNOT_RUN = frozenset({126, 127})
_BY_SIGNAL = 128
_CUT_SHORT = (r"KeyboardInterrupt", r"Segmentation fault", r"Fatal Python error", r"^Killed")
# A summary of tests that failed, as against files that did not load, which runners count as errors.
_TESTS_FAILED = (
    rf"^(=+ )?{SOME} failed.* in \d",
    rf"^ *{SOME} (failed|failing)$",
    rf"^(Tests: +| *Tests  +|Pytest: \d+ passed, |\d+ \w+, ){SOME} (failed|failures?)",
    r"^test result: FAILED",
    r"^FAIL\t\S+\t\d",
    r"^FAILED \(failures=",
)
_SETTINGS = (".toml", ".json", ".mod")


class _Output:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.runner = runner = runners.recognise(execution.command) or Runner("", "")
        self.printed = evidence.signals_of(execution)
        self.texts = summaries.readings(execution.output)
        # The patterns that apply are a known runner's own, or those of any tool whose lines a task printed.
        if runner.tool:
            self.tools = [TOOLS[name] for name in distinct((runner.tool.name, *runner.dialects))]
        else:
            self.tools = [DIALECTS[name] for name in self.printed if DIALECTS[name].kind]
        self.test_runners = [tool for tool in self.tools if tool.kind == "test"]

    def shows(self, patterns: Patterns) -> bool:
        return summaries.shows(patterns, self.texts)

    def has(self, signals: Set[str], tools: list[CheckTool]) -> bool:
        return any(signals & self.printed.get(tool.name, set()) for tool in tools)


def read(execution: Execution) -> Report:
    """For a check whose verdict is `fail` or `empty`."""
    output = _Output(execution)
    tests, complete = _failing_tests(output)
    errors = [
        line for tool in output.tools for each in tool.diagnostics for line in _lines(each, tool, output)
    ]
    started = bool(tests) or _ran_tests(output) or not _did_not_start(output, errors)
    return Report(
        tests=tests,
        complete=complete,
        files=distinct([test.file for test in tests] + [line.file for line in errors])[:_MOST],
        codes=distinct(line.code for line in errors)[:_MOST],
        compile_error=started and not tests and _did_not_compile(output),
        started=started,
        only_threshold=not tests and _only_threshold(output),
    )


@cache
def _compiled(pattern: str) -> Any:
    return regexes.compiled(f"(?m){pattern}".encode())


def _matches(pattern: str, text: bytes) -> Iterator[Any]:
    return islice(_compiled(pattern).finditer(text), _MOST_MATCHES)


@cache
def _groups(pattern: Any) -> dict[bytes, int]:
    return dict(pattern.groupindex)


def _group(match: Any, name: bytes) -> str:
    found = match[number] if (number := _groups(match.re).get(name)) else None
    return found[:_LONGEST].decode(errors="replace").strip() if found else ""


def _lines(pattern: str, tool: CheckTool, output: _Output) -> list[_Line]:
    """The matches in the reading that has the most, each with the file that it or its heading names."""
    readings = [(list(_matches(pattern, text)), text) for text in output.texts]
    found, text = max(readings, key=lambda reading: len(reading[0]))
    headings = list(_matches(tool.heading, text)) if tool.heading and found else []
    starts = [heading.start() for heading in headings]
    lines = []
    for match in found:
        above = bisect(starts, match.start())
        file = _group(match, b"file") or (_group(headings[above - 1], b"file") if above else "")
        lines.append(_Line(match[0], _group(match, b"name"), file, _group(match, b"code")))
    return lines


def _count(tool: CheckTool, output: _Output) -> int | None:
    """How many tests failed, by the runner's own summaries."""
    for pattern in tool.failure_count:
        for text in output.texts:
            if found := list(_matches(pattern, text)):
                return sum(int(each[:_MOST_DIGITS]) for match in found for each in match.groups() if each)
    return None


def _failing_tests(output: _Output) -> tuple[tuple[FailingTest, ...], bool]:
    """The tests that are named as failing, and whether those are all that failed."""
    failures = [
        _failures(tool, output) for tool in output.tools if tool.test_names and tool.name in output.printed
    ]
    tests = _merged([test for found, _ in failures for test in found])
    complete = len(tests) <= _MOST and _is_complete(output.execution, [each for _, each in failures], tests)
    return tests[:_MOST], complete


def _failures(tool: CheckTool, output: _Output) -> tuple[list[FailingTest], bool | None]:
    """The failing tests, and whether they are as many as the runner counts. None if it gives no count."""
    if not output.shows(tool.failed + tool.other_failures):
        return [], None
    count, tests = _count(tool, output), []
    for pattern in tool.test_names:
        lines = _lines(pattern, tool, output)
        tests += [FailingTest(line.name, line.file) for line in lines]
        if count and len({line.text for line in lines}) >= count:
            return tests, True
    return tests, len(_merged(tests)) >= count if count else None


def _merged(tests: list[FailingTest]) -> tuple[FailingTest, ...]:
    """A test is often named twice, and only once with its file."""
    placed = {test.name for test in tests if test.file}
    return tuple(dict.fromkeys(test for test in tests if test.file or test.name not in placed))


def _is_complete(execution: Execution, counted: list[bool | None], tests: tuple[FailingTest, ...]) -> bool:
    known = [each for each in counted if each is not None]
    if known and all(known):
        return True
    view = visibility.of(execution)
    # Some agents record an output twice, and then its counts add up to too many.
    unfiltered = not view.searched if known else view.shows_failures
    return bool(tests) and unfiltered and not (view.cut or execution.command.condensed)


def _ran_tests(output: _Output) -> bool:
    return output.has({"passed", "progress"}, output.test_runners) or output.shows(_TESTS_FAILED)


def _did_not_compile(output: _Output) -> bool:
    """Clippy too says `could not compile`, of code that any build accepts."""
    for tool in (*output.tools, TOOLS["crash"]):
        if output.shows((output.runner.kind == "lint" and tool.no_compile_in_lint) or tool.no_compile):
            return not output.shows(_TESTS_FAILED)
    return False


def _did_not_start(output: _Output, errors: list[_Line]) -> bool:
    if any(output.shows(tool.no_start) for tool in output.tools):
        return True
    # A checker that reached the code may quote any words from it, such as `permission denied`.
    blames_code = any(line.file and not line.file.endswith(_SETTINGS) for line in errors)
    if blames_code or any(output.shows(tool.failed + tool.progress) for tool in output.tools):
        return False
    if output.execution.exit_code in _CANNOT_RUN or output.shows(TOOLS["start"].no_start + REFUSALS):
        return True
    if not any(output.shows(tool.finds_nothing) for tool in (*output.tools, TOOLS["launcher"])):
        return False
    asked = selection.of(output.execution.command)
    return bool(asked.paths or asked.filters or asked.packages)


def _only_threshold(output: _Output) -> bool:
    """`pytest --cov-fail-under=90` prints `12 passed`, and exits 1."""
    if not output.has({"passed"}, output.test_runners):
        return False
    if (output.execution.exit_code or 0) > _BY_SIGNAL or output.shows(_CUT_SHORT):
        return False
    for tool in output.tools:
        if output.shows(tool.failed + tool.part_failed + tool.test_failed + tool.no_compile):
            return False
    if any(output.shows(tool.below_threshold) for tool in output.test_runners):
        return True
    # A filter may have dropped the line that says so. A runner has little else to fail on, but a task has.
    likely = output.runner.tool is not None or "coverage" in output.execution.output.lower()
    return likely and not output.has(FAILURE, output.tools)
