"""The latest results of each check, and the failures that no later run has settled."""

from bisect import insort
from collections.abc import Iterator
from operator import attrgetter
from typing import Final

from msgspec import Struct, field

from otel_agentfail.facts.checks.reports import FailingTest
from otel_agentfail.facts.ledger.covering import Cover, covers
from otel_agentfail.facts.ledger.files import Files
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.model import UNKNOWN

_MOST_RUNS: Final = 64
_RUNS_OF_ONE_CHECK: Final = 4
"""More than the latest are kept, since an undo brings back the files that an earlier run saw."""
_MOST_FAILURES: Final = 32


class Failure(Struct, eq=False):
    """A run that failed, or whose result is hidden."""

    run: CheckRun
    tests: list[FailingTest | None]
    """What is still open. None stands for failures that the output does not name."""
    since: int = 0
    """When these tests first failed, if runs since have failed no worse."""
    doubt: CheckRun | None = None
    """A later run that may have settled it."""
    doubted: set[FailingTest | None] = field(default_factory=set)
    passed_before: bool = False
    flaky: bool = False
    """It also passed on these very files."""
    on_base: bool = False
    """It also failed with the agent's change put aside."""
    is_older: bool = False
    """These tests failed before the session changed any code."""
    replaces: "Failure | None" = None

    @property
    def is_certain(self) -> bool:
        return not self.doubted.issuperset(self.tests)

    def is_in(self, path: str) -> bool:
        """Whether its output names the file."""
        return path.rpartition("/")[2] in self.run.output

    @property
    def test_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for each in self.tests if each))

    @property
    def names(self) -> tuple[str, ...]:
        """All by which a message may speak of it."""
        report = self.run.report
        printed = (*report.files, *report.codes) if report else ()
        files = (each.file for each in self.tests if each and each.file)
        return tuple(dict.fromkeys((*self.test_names, *files, *printed, self.run.runner)))


class CheckResults:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.runs: list[CheckRun] = []
        """Oldest first."""
        self.failures: list[Failure] = []
        self.has_mended = False
        """Something that failed has gone green."""
        self.probe_output = ""
        """What the latest probe printed, if it failed."""
        self.complaint: Failure | None = None
        """The latest refusal by a git hook or by CI. We cannot tell when it is settled, so it is not open."""

    def record(self, run: CheckRun) -> None:
        self.forget(run)
        if run.report and not run.report.started:
            return
        key = run.key
        if len(same := [each for each in self.runs if each.key == key]) >= _RUNS_OF_ONE_CHECK:
            self.runs.remove(same[0])
        insort(self.runs, run, key=attrgetter("time"))
        del self.runs[:-_MOST_RUNS]
        earlier = [each for each in self.failures if each.run.time <= run.time]
        replaced = [each for each in earlier if self._settle(each, run)]
        self.failures = [each for each in self.failures if each not in replaced]
        self.has_mended |= run.verdict == "pass" and any(each.run.verdict == "fail" for each in replaced)
        if run.verdict == "fail":
            self._open(run, replaced[-1] if replaced else None)
        elif run.verdict == UNKNOWN and not any(each.doubt is run for each in self.failures):
            self.failures = [*self.failures, Failure(run, [None], run.time, run, {None})][-_MOST_FAILURES:]

    def forget(self, run: CheckRun) -> None:
        """More has become known of this run, such as its output."""
        self.runs = [each for each in self.runs if (each.id, each.kind) != (run.id, run.kind)]
        self.failures = [each for each in self.failures if (each.run.id, each.run.kind) != (run.id, run.kind)]

    def record_probe(self, run: CheckRun) -> None:
        """A run with the agent's change put aside, or with a deliberate break. It settles nothing."""
        self.probe_output = run.output
        for failure in self.failures if run.verdict == "fail" else ():
            if all(covers(run, failure.run, each) for each in failure.tests):
                failure.on_base = True

    def reformatted(self) -> None:
        self.failures = [each for each in self.failures if not each.run.only_formats]

    def open_failures(self) -> Iterator[Failure]:
        """Without those of a change that has been taken back, or of a trial test that is gone again."""
        for failure in self.failures:
            if failure.run.places and all(map(self._files.came_and_went, failure.run.places)):
                continue
            if not self._files.was_undone(failure.run.time):
                yield failure
            elif failure.replaces and not self._files.was_undone(failure.replaces.run.time):
                yield failure.replaces

    def _open(self, run: CheckRun, replaces: Failure | None) -> None:
        named = run.report.tests if run.report else ()
        failure = Failure(run, [*named] if named else [None], run.time)
        for each in self.runs:
            if (
                each.verdict == "pass"
                and (each.kind != "script" or run.kind == "script")  # A try script is not the suite.
                and all(covers(each, run, test) == Cover.YES for test in failure.tests)
            ):
                if each.time > run.time:  # A background run has ended after a later one.
                    return
                failure.passed_before = True
                failure.flaky = failure.flaky or self._files.same_between(each.time, run.time)
        failure.is_older = not self._files.has_code
        if replaces and replaces.run.verdict == "fail":
            failure.replaces = replaces
            replaces.replaces = None
            no_worse = set(failure.tests) <= set(replaces.tests)
            failure.since = replaces.since if no_worse and named else run.time
            failure.on_base = replaces.on_base and no_worse
            failure.is_older |= replaces.is_older and no_worse
        self.failures = [*self.failures, failure][-_MOST_FAILURES:]

    def _may_differ(self, failed: CheckRun, run: CheckRun) -> bool:
        """A build may pass on the same files with other settings, or once what it needs has been built."""
        between = (each.kind == "build" and failed.time < each.time < run.time for each in self.runs)
        return run.kind == "build" and not run.is_narrow and (run.key != failed.key or any(between))

    def _settle(self, failure: Failure, run: CheckRun) -> bool:
        """Take note of a later run. True if it speaks for all that was open."""
        if run.verdict == "empty":
            return False
        if failure.run.verdict == UNKNOWN:  # Nothing is known against it, so any run of its kind will do.
            return failure.run.kind in run.shows
        covered = {test: covers(run, failure.run, test) for test in failure.tests}
        if run.verdict != UNKNOWN and all(each == Cover.YES for each in covered.values()):
            return True
        # With nothing changed, a run that may not have reached an unnamed failure is no cause for doubt.
        changed = not self._files.same_between(failure.run.time, run.time) or self._may_differ(
            failure.run, run
        )
        for test, cover in covered.items():
            if cover == Cover.YES and run.verdict == "pass":
                failure.tests.remove(test)
            elif cover and (changed or (test and run.verdict == "pass")) and run.verdict != "fail":
                failure.doubted.add(test)
                failure.doubt = run
        return False
