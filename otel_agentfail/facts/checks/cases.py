"""The verdict on a check: the first of `CASES` that applies.

The status is believed unless the runner contradicts it. Where a pipe or a flag hides the status, the runner's
words decide (here and in `hidden`), and last of all its silence (in `silence`).
"""

from otel_agentfail.facts.checks import hidden, runners, selection, silence, summaries
from otel_agentfail.facts.checks.evidence import Case, CheckEvidence
from otel_agentfail.facts.checks.summaries import DIALECTS, FAILURE, RED_TESTS, SUMMARY
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex

_SUREFIRE = regex(r"Tests run: (\d{1,9}), Failures: 0, Errors: 0, Skipped: (\d{1,9})")


def _lists_files(check: CheckEvidence) -> str | None:
    """`gofmt -l .` exits 0, and fails by naming files."""
    if not (check.tool.lists and summaries.shows(check.tool.diagnostics, summaries.readings(check.output))):
        return None
    return "fail" if check.alone or check.execution.ran else UNKNOWN


def _selected_tests_out_of_sight(check: CheckEvidence) -> str | None:
    """`cargo test parser | tail -5` shows only the doc-tests, and not whether the name matched any test."""
    if check.execution.succeeded is False or not _shows_only_empty_parts(check):
        return None
    by_name = check.view.passes_removed and selection.of(check.execution.command).filters
    if not (by_name or (runners.selects(check.runner, check.argv) and not check.view.passes_removed)):
        return None
    return "fail" if check.failed else UNKNOWN


def _bad_status(check: CheckEvidence) -> str | None:
    """`pytest` exits 1, or 5 if it finds no test, or 143 if it is stopped."""
    if check.execution.succeeded is not False:
        return None
    if check.failed:
        return "fail"
    return UNKNOWN if check.timed_out else "empty" if _is_empty(check) else "fail"


def _status_dropped(check: CheckEvidence) -> str | None:
    """`rtk test pytest` and `Invoke-Pester` exit 0 whatever they report."""
    drops = check.execution.command.condensed or check.tool.drops_status
    return "fail" if drops and check.failed else None


def _good_status_over_a_failure(check: CheckEvidence) -> str | None:
    """`npm test` runs `jest || true`, and exits 0 after `1 failed`."""
    if not (check.execution.succeeded and check.alone):
        return None
    if check.runner.kind == "test" and _sums_up_failed_tests(check):
        return "fail"
    # A project's script may drop its tools' statuses, and a status read from a marker may be a coincidence.
    is_script = check.is_task and " " not in check.runner.name and "passed" not in check.signals
    return "fail" if check.failed and (is_script or check.execution.masked) else None


def _good_status(check: CheckEvidence) -> str | None:
    """`pytest` exits 0. With `ruff check --exit-zero` that says nothing."""
    if not check.execution.succeeded or runners.exits_zero(check.argv):
        return None
    return "empty" if _is_empty(check) else "pass"


def _failure_of_another(check: CheckEvidence) -> str | None:
    """In `go build ./...; go vet ./...`, a finding of vet's looks just like a compile error."""
    disputed = any(check.printed.get(name, set()) & FAILURE for name in check.execution.disputed)
    return UNKNOWN if disputed and not check.signals else None


def _reports_a_failure(check: CheckEvidence) -> str | None:
    """`pytest | tail -1` prints `1 failed, 2 passed`."""
    return "fail" if check.failed else None


def _reports_no_tests(check: CheckEvidence) -> str | None:
    """`pytest -k typo | tail -1` prints `3 deselected`."""
    return "empty" if _is_empty(check) else None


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


def _sums_up_failed_tests(check: CheckEvidence) -> bool:
    """A good summary beside a bad one is a rerun, or a test of a runner, and leaves it to the status."""
    endings = [check.printed[tool.name] & SUMMARY for tool in check.tools_seen if tool.kind == "test"]
    if check.failed and (RED_TESTS in check.printed or {"failed"} in endings):
        return True
    return check.is_task and not any(endings) and check.says("homemade", "failed") and not check.signals


def _says_empty(check: CheckEvidence) -> bool:
    if "empty" not in check.signals or check.runner.kind == "build":
        return False
    if any(DIALECTS[name].drives for name in check.runner.dialects):  # BUILD SUCCESS does not count tests.
        return not check.printed.get(check.tool.name, set()) - {"empty"}
    return not check.signals & {"passed", "progress"}


def _shows_only_empty_parts(check: CheckEvidence) -> bool:
    """A filter has dropped some packages' lines, and those that are left have no tests."""
    if not _says_empty(check) or not any(tool.reports_in_parts for tool in check.tools_seen):
        return False
    view = check.view
    if "go test" in check.printed:  # It prints no blank lines, so its lines can be counted.
        return bool(view.lost or view.head or view.tail or view.passes_removed)
    from_the_first = "Running unittests src/lib.rs" in check.output
    both_streams = any(each.operator == "2>&" for each in check.execution.command.redirects)
    return view.cut and not (view.has_end and from_the_first and both_streams)


def _is_empty(check: CheckEvidence) -> bool:
    if _says_empty(check) and not _shows_only_empty_parts(check):
        return True
    return check.runner.kind == "test" and check.alone and _skipped_all(check)


def _skipped_all(check: CheckEvidence) -> bool:
    """Go and Surefire sum up a check whose tests were all skipped like any good one."""
    output = check.output
    if "--- SKIP: " in output:
        skipped = "=== RUN" in output and "--- PASS: " not in output and "\nBenchmark" not in output
    else:
        counts = _SUREFIRE.findall(output)
        skipped = bool(counts) and all(ran == left for ran, left in counts)
    if not skipped or check.view.searched or check.view.passes_removed:
        return False
    # Maven ends with the total of a single module, or else with a list of the modules.
    total = "BUILD SUCCESS" in output and "Reactor Summary" not in output and not check.view.lost
    return total or not check.view.cut
