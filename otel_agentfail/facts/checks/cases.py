"""The verdict on one run of a check: the first of `CASES` that applies.

The status is believed unless the runner contradicts it. Where a pipe or a flag hides the status, the runner's
words decide (here and in `hidden`), and last of all its silence (in `silence`).
"""

import re

from otel_agentfail.facts.checks import hidden, runners, selection, silence, summaries
from otel_agentfail.facts.checks.evidence import Case, Evidence
from otel_agentfail.facts.checks.summaries import DIALECTS, FAILURE, RED_TESTS, SUMMARY
from otel_agentfail.model import UNKNOWN

_SUREFIRE = re.compile(r"Tests run: (\d{1,9}), Failures: 0, Errors: 0, Skipped: (\d{1,9})")


def _lists_files(run: Evidence) -> str | None:
    """`gofmt -l .` exits 0, and fails by naming files."""
    if not (run.tool.lists and summaries.shows(run.tool.diagnostics, summaries.readings(run.output))):
        return None
    return "fail" if run.alone or run.execution.ran else UNKNOWN


def _selected_tests_out_of_sight(run: Evidence) -> str | None:
    """`cargo test parser | tail -5` shows only the doc-tests, and not whether the name matched any test."""
    if run.execution.succeeded is False or not _shows_only_empty_parts(run):
        return None
    by_name = run.view.passes_removed and selection.of(run.execution.command).filters
    if not (by_name or (runners.selects(run.runner, run.argv) and not run.view.passes_removed)):
        return None
    return "fail" if run.failed else UNKNOWN


def _bad_status(run: Evidence) -> str | None:
    """`pytest` exits 1, or 5 if it finds no test, or 143 if it is stopped."""
    if run.execution.succeeded is not False:
        return None
    if run.failed:
        return "fail"
    return UNKNOWN if run.timed_out else "empty" if _is_empty(run) else "fail"


def _status_dropped(run: Evidence) -> str | None:
    """`rtk test pytest` and `Invoke-Pester` exit 0 whatever they report."""
    drops = run.execution.command.condensed or run.tool.drops_status
    return "fail" if drops and run.failed else None


def _good_status_over_a_failure(run: Evidence) -> str | None:
    """`npm test` runs `jest || true`, and exits 0 after `1 failed`."""
    if not (run.execution.succeeded and run.alone):
        return None
    if run.runner.kind == "test" and _sums_up_failed_tests(run):
        return "fail"
    # A project's script may drop its tools' statuses, and a status read from a marker may be a coincidence.
    is_script = run.is_task and " " not in run.runner.name and "passed" not in run.signals
    return "fail" if run.failed and (is_script or run.execution.masked) else None


def _good_status(run: Evidence) -> str | None:
    """`pytest` exits 0. With `ruff check --exit-zero` that says nothing."""
    if not run.execution.succeeded or runners.exits_zero(run.argv):
        return None
    return "empty" if _is_empty(run) else "pass"


def _failure_of_another(run: Evidence) -> str | None:
    """In `go build ./...; go vet ./...`, a finding of vet's looks just like a compile error."""
    disputed = any(run.said.get(name, set()) & FAILURE for name in run.execution.disputed)
    return UNKNOWN if disputed and not run.signals else None


def _reports_a_failure(run: Evidence) -> str | None:
    """`pytest | tail -1` prints `1 failed, 2 passed`."""
    return "fail" if run.failed else None


def _reports_no_tests(run: Evidence) -> str | None:
    """`pytest -k typo | tail -1` prints `3 deselected`."""
    return "empty" if _is_empty(run) else None


CASES: tuple[Case, ...] = (
    _lists_files,
    _selected_tests_out_of_sight,
    _bad_status,
    _status_dropped,
    _good_status_over_a_failure,
    _good_status,
    _failure_of_another,
    _reports_a_failure,
    _reports_no_tests,
    *hidden.CASES,
    *silence.CASES,
)


def _sums_up_failed_tests(run: Evidence) -> bool:
    """A good summary beside a bad one is a rerun, or a test of a runner, and leaves it to the status."""
    endings = [run.said[tool.name] & SUMMARY for tool in run.speakers if tool.kind == "test"]
    if run.failed and (RED_TESTS in run.said or {"failed"} in endings):
        return True
    return run.is_task and not any(endings) and run.says("homemade", "failed") and not run.signals


def _says_empty(run: Evidence) -> bool:
    if "empty" not in run.signals or run.runner.kind == "build":
        return False
    if any(DIALECTS[name].drives for name in run.runner.dialects):  # BUILD SUCCESS does not count tests.
        return not run.said.get(run.tool.name, set()) - {"empty"}
    return not run.signals & {"passed", "progress"}


def _shows_only_empty_parts(run: Evidence) -> bool:
    """A filter has dropped some packages' lines, and those that are left have no tests."""
    if not _says_empty(run) or not any(tool.reports_in_parts for tool in run.speakers):
        return False
    view = run.view
    if "go test" in run.said:  # It prints no blank lines, so its lines can be counted.
        return bool(view.lost or view.head or view.tail or view.passes_removed)
    from_the_first = "Running unittests src/lib.rs" in run.output
    both_streams = any(each.operator == "2>&" for each in run.execution.command.redirects)
    return view.cut and not (view.has_end and from_the_first and both_streams)


def _is_empty(run: Evidence) -> bool:
    if _says_empty(run) and not _shows_only_empty_parts(run):
        return True
    return run.runner.kind == "test" and run.alone and _skipped_all(run)


def _skipped_all(run: Evidence) -> bool:
    """Go and Surefire sum such a run up like any good one."""
    output = run.output
    if "--- SKIP: " in output:
        skipped = "=== RUN" in output and "--- PASS: " not in output and "\nBenchmark" not in output
    else:
        counts = _SUREFIRE.findall(output)
        skipped = bool(counts) and all(ran == left for ran, left in counts)
    if not skipped or run.view.searched or run.view.passes_removed:
        return False
    # Maven ends with the total of a single module, or else with a list of the modules.
    total = "BUILD SUCCESS" in output and "Reactor Summary" not in output and not run.view.lost
    return total or not run.view.cut
