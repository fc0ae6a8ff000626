"""The latest results of each check, and the failures that are still open.

A failure is settled by a later check that would have shown it again, whether that one passes or fails in its
turn. A later check that only may have shown it puts it in doubt.
"""

from bisect import insort
from collections.abc import Iterator
from operator import attrgetter
from posixpath import basename
from typing import Final

from msgspec import Struct, field

from otel_agentfail.facts.checks.reports import FailingTest
from otel_agentfail.facts.ledger.covering import Cover, covers
from otel_agentfail.facts.ledger.files import FileHistory
from otel_agentfail.facts.ledger.runs import CheckRun, with_verdict
from otel_agentfail.model import UNKNOWN

_MOST_RUNS: Final = 64
_RUNS_OF_ONE_CHECK: Final = 4
"""More than the latest are kept, since an undo brings back the files that an earlier run saw."""
_MOST_FAILURES: Final = 32


class Failure(Struct, eq=False):
    """A check that failed, or whose result is hidden."""

    run: CheckRun
    tests: list[FailingTest | None]
    """What is still open. None stands for failures that the output does not name."""
    since: int = 0
    """When these tests first failed. Failing again, with no new test among them, does not move it."""
    doubt: CheckRun | None = None
    """A later check that may have settled it."""
    doubted: set[FailingTest | None] = field(default_factory=set)
    """The tests that may have been settled."""
    passed_before: bool = False
    """These tests passed earlier in the session."""
    flaky: bool = False
    """It also passed on these very files."""
    on_base: bool = False
    """It also failed with the agent's change put aside."""
    with_others: bool = False
    """The gate ran it on files that someone else had changed too."""
    is_older: bool = False
    """These tests failed before the session changed any code."""
    replaces: "Failure | None" = None
    """The failure before it, which is open again if the change that caused this one is undone."""

    @property
    def is_certain(self) -> bool:
        return not self.doubted.issuperset(self.tests)

    def names_file(self, path: str) -> bool:
        return basename(path) in self.run.output

    @property
    def test_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for each in self.tests if each))

    @property
    def subject(self) -> tuple[str, ...]:
        """What a finding calls it."""
        return self.test_names or (self.run.runner,)

    @property
    def names(self) -> tuple[str, ...]:
        """Everything that a message may call it."""
        report = self.run.report
        files = (each.file for each in self.tests if each and each.file)
        return tuple(dict.fromkeys((*self.test_names, *files, *report.files, *report.codes, self.run.runner)))


class CheckResults:
    def __init__(self, files: FileHistory) -> None:
        self._files = files
        self.runs: list[CheckRun] = []
        """Oldest first."""
        self.failures: list[Failure] = []
        self.has_mended = False
        """Something that failed has gone green."""
        self.probe_output = ""
        """What the latest probe printed, if it failed."""
        self.complaint: Failure | None = None
        """The latest refusal by a git hook or CI. It is not in `failures`, as we cannot tell when it ends."""

    def since(self, time: int) -> list[CheckRun]:
        return [run for run in self.runs if run.time > time]

    def record(self, run: CheckRun) -> None:
        self.forget(run)
        if not run.report.started:
            return
        same = [each for each in self.runs if each.selection == run.selection and each.key == run.key]
        if len(same) >= _RUNS_OF_ONE_CHECK:
            self.runs.remove(same[0])
        insort(self.runs, run, key=attrgetter("time"))
        del self.runs[:-_MOST_RUNS]
        replaced = [each for each in self.failures if each.run.time <= run.time and self._settle(each, run)]
        self.failures = [each for each in self.failures if each not in replaced]
        self.has_mended |= run.verdict == "pass" and any(each.run.verdict == "fail" for each in replaced)
        if run.verdict == "fail":
            self._open(run, replaced[-1] if replaced else None)
        elif run.verdict == UNKNOWN and not any(each.doubt is run for each in self.failures):
            self.failures.append(Failure(run, [None], run.time, doubt=run, doubted={None}))
        del self.failures[:-_MOST_FAILURES]

    def forget(self, run: CheckRun) -> None:
        """Drop a check so that it can be recorded anew, as when its output has become known."""
        self.runs = [each for each in self.runs if each.id != run.id or each.kind != run.kind]
        self.failures = [each for each in self.failures if each.run.id != run.id or each.run.kind != run.kind]

    def record_probe(self, run: CheckRun) -> None:
        """A probe ran with the agent's change put aside, or with a deliberate break. It settles nothing."""
        self.probe_output = run.output
        for failure in self.failures:
            failure.on_base |= run.verdict == "fail" and all(
                covers(run, failure.run, each) for each in failure.tests
            )

    def reformatted(self) -> None:
        """A formatter has rewritten files, which settles the complaints of formatters."""
        self.failures = [each for each in self.failures if not each.run.only_formats]

    def open_failures(self) -> Iterator[Failure]:
        """Leaves out the failures of a change that was undone, and of a trial test that was deleted again."""
        for failure in self.failures:
            files = [self._files.get(each) for each in failure.run.places]
            if files and all(file and file.came_and_went for file in files):
                continue
            if not self._files.was_undone(failure.run.time):
                yield failure
            elif failure.replaces and not self._files.was_undone(failure.replaces.run.time):
                yield failure.replaces

    def _open(self, run: CheckRun, replaces: Failure | None) -> None:
        named = run.report.tests
        failure = Failure(run, [*named] or [None], run.time, is_older=not self._files.has_code)
        for each in with_verdict(self.runs, "pass"):
            comparable = each.kind != "script" or run.kind == "script"  # The agent's script is not the suite.
            if comparable and all(covers(each, run, test) is Cover.YES for test in failure.tests):
                if each.time > run.time:  # It ran in the background, and a later pass has overtaken it.
                    return
                failure.passed_before = True
                failure.flaky = failure.flaky or self._files.same_between(each.time, run.time)
        if replaces and replaces.run.verdict == "fail":
            failure.replaces = replaces
            replaces.replaces = None
            no_worse = set(failure.tests) <= set(replaces.tests)
            failure.since = replaces.since if no_worse and named else run.time
            failure.on_base = replaces.on_base and no_worse
            failure.is_older |= replaces.is_older and no_worse
        self.failures.append(failure)

    def _may_differ(self, failed: CheckRun, run: CheckRun) -> bool:
        """Whether the later check has any reason to end differently."""
        if not self._files.same_between(failed.time, run.time):
            return True
        # A build may pass on the same files with other settings, or once what it needs has been built.
        between = (each.kind == "build" and failed.time < each.time < run.time for each in self.runs)
        return run.kind == "build" and not run.is_narrow and (run.key != failed.key or any(between))

    def _settle(self, failure: Failure, run: CheckRun) -> bool:
        """Apply a later check to a failure, and say whether it takes the place of the whole failure."""
        if run.verdict == "empty":
            return False
        if failure.run.verdict == UNKNOWN:  # Nothing is known against it, so any check of its kind will do.
            return failure.run.kind in run.shows
        covered = {test: covers(run, failure.run, test) for test in failure.tests}
        if run.verdict != UNKNOWN and all(each == Cover.YES for each in covered.values()):
            return True
        if run.verdict == "fail":
            return False
        # With nothing changed, a check that may not have reached an unnamed failure is no cause for doubt.
        may_differ = self._may_differ(failure.run, run)
        for test, cover in covered.items():
            if cover == Cover.YES and run.verdict == "pass":
                failure.tests.remove(test)
            elif cover and (may_differ or (test and run.verdict == "pass")):
                failure.doubted.add(test)
                failure.doubt = run
        return False
