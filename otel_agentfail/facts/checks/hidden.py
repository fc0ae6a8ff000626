"""The cases for a check whose status is hidden, and which reported neither a failure nor that nothing ran."""

from otel_agentfail.checkers.jvm import IGNORES_TESTS
from otel_agentfail.facts.checks import runners, selection, summaries
from otel_agentfail.facts.checks.evidence import Case, CheckEvidence, decide
from otel_agentfail.facts.checks.silence import TELLING_TAIL
from otel_agentfail.facts.checks.summaries import DIALECTS
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex

_SUITE_TAIL = 5
"""`tail` must keep this many lines to show the count of files that Jest and Vitest print."""
_BANNER_LENGTH = 500
_MANY_PROJECTS = frozenset({"-r", "--recursive", "workspaces", "turbo", "lerna", "run-many", "affected"})
_NO_WARNINGS = regex(r"--max-warnings[ =]0")


def _own_runner_failed(check: CheckEvidence) -> str | None:
    """`npm run quality | tail` prints `Failed: 1`."""
    failed = check.is_task and check.alone and check.says("homemade", "failed")
    return "fail" if failed and check.view.head is None else None


def _told_to_ignore_failures(check: CheckEvidence) -> str | None:
    """`mvn test -DtestFailureIgnore | tail -3` prints BUILD SUCCESS either way."""
    return (
        UNKNOWN
        if runners.has(check.argv, IGNORES_TESTS) and (check.view.cut or check.view.searched)
        else None
    )


def _good_summary(check: CheckEvidence) -> str | None:
    """`pytest | tail -1` prints `3 passed`, which may not be the whole story."""
    has_summary = "passed" in check.signals and not check.execution.shares_summary
    return decide(_SUMMARY_CASES, check, otherwise="pass") if has_summary else None


def _timed_out(check: CheckEvidence) -> str | None:
    """`timeout 60 pytest | tail` prints `Terminated`."""
    return UNKNOWN if check.timed_out else None


def _launcher_complains(check: CheckEvidence) -> str | None:
    """`pnpm lint | tail -1` prints ELIFECYCLE, and `tsc 2>&1 | head` prints `command not found`."""
    if not (check.says("launcher", "broke") or ("start" in check.printed and not check.signals)):
        return None
    return "fail" if check.alone or _is_blamed(check) else UNKNOWN


def _crashed(check: CheckEvidence) -> str | None:
    """`pytest 2>&1 | tail` ends in a traceback. Anywhere else, a passing test may have logged one."""
    if "crash" not in check.printed or check.signals:
        return None
    return "fail" if check.alone and check.view.head is None and not check.view.searched else UNKNOWN


def _one_package_is_ok(check: CheckEvidence) -> str | None:
    """`go test ./cart | grep ok` prints its single `ok`, which no filter can make up."""
    if check.execution.command.program != "go test" or not check.alone or "\nok " not in f"\n{check.output}":
        return None
    one_package = selection.of(check.execution.command).is_one_package
    return "pass" if one_package and "progress" in check.signals else None


def _launcher_reports_success(check: CheckEvidence) -> str | None:
    """`tox | tail -1` prints `congratulations :)`, and `./check.sh | tail` prints `All 4 checks passed`."""
    if not check.view.has_end or check.execution.shares_summary:
        return None
    if check.says("launcher", "passed") and (check.is_task or check.execution.command.condensed):
        return "pass"
    if not (check.is_task and check.alone and "homemade" in check.printed):
        return None
    return "pass" if check.says("homemade", "passed") or "trouble" not in check.printed else None


def _last_parts_passed(check: CheckEvidence) -> str | None:
    """`cargo test 2>&1 | tail` shows good parts. Had an earlier one failed, the end would say so."""
    if not check.view.has_end or check.execution.shares_summary:
        return None
    in_parts = any(tool.reports_in_parts for tool in check.tools_seen)
    only_empty_parts = "empty" in check.signals and in_parts and check.runner.kind != "build"
    if "progress" not in check.signals and not only_empty_parts:
        return None
    return UNKNOWN if _may_forget_a_part(check) or (check.execution.suspect and check.alone) else "pass"


CASES: tuple[Case, ...] = (
    _own_runner_failed,
    _told_to_ignore_failures,
    _good_summary,
    _timed_out,
    _launcher_complains,
    _crashed,
    _one_package_is_ok,
    _launcher_reports_success,
    _last_parts_passed,
)


def _is_blamed(check: CheckEvidence) -> bool:
    """Whether a complaint in a shared output names this command."""
    name = check.argv[0]
    forms = (
        f"{name}: command not found",
        f"not found: {name}",
        f"No module named {name}",
        f"{name}: not found",
        f"Failed to spawn: `{name}`",
        f" {' '.join(check.argv)}` failed",
    )
    return any(form in check.output for form in forms)


def _may_forget_a_part(check: CheckEvidence) -> bool:
    """Whether an earlier part's failure may have left no trace in the lines that `tail` kept."""
    tail = check.view.tail
    if not tail:
        return False
    for tool in check.tools_seen:
        if tool.forgets_parts and not runners.selects(check.runner, check.argv):
            return True
        if not tool.keeps_going.isdisjoint(check.argv):
            return True
    # `swift test` sums up two frameworks apart, and `pytest -rN` lists no failures at its end.
    return tail < TELLING_TAIL and (check.is_task or "xctest" in check.printed or "-rN" in check.argv)


def _failed_after_its_summary(check: CheckEvidence) -> str | None:
    """`make lint | tail` prints `All checks passed!`, and then make says that the next step failed."""
    if not check.says("launcher", "broke"):
        return None
    if check.alone or f" {' '.join(check.argv)}` failed" in check.output:
        return "fail"
    return UNKNOWN if check.is_task and f"{check.argv[0]}: ***" in check.output else None


def _warnings_are_errors(check: CheckEvidence) -> str | None:
    """`eslint --max-warnings 0 . | grep problem` prints `1 problem (0 errors, 1 warning)`."""
    if "eslint" not in check.printed or "(0 errors" not in check.output:
        return None
    return "fail" if _NO_WARNINGS.search(" ".join([*check.argv, check.output[:_BANNER_LENGTH]])) else None


def _count_of_failures_cut_off(check: CheckEvidence) -> str | None:
    """`mocha | grep passing` prints `3 passing`, and drops `1 failing`."""
    tools = [DIALECTS[name] for name in check.runner.dialects or check.printed]
    apart, view = [tool for tool in tools if tool.counts_failures_apart], check.view
    above = view.tail == 1 and any(tool.counts_failures_first for tool in apart)
    return UNKNOWN if apart and (view.head or not view.shows_failures or above) else None


def _count_of_files_cut_off(check: CheckEvidence) -> str | None:
    """`jest 2>&1 | grep Tests:` drops the only sign of a file that did not load."""
    if check.runner.kind != "test" or not any(tool.counts_files_apart for tool in check.tools_seen):
        return None
    view = check.view
    if "Test Suites:" in check.output or "Test Files " in check.output:
        return None
    if view.shows_failures and (view.searched or (view.last or _SUITE_TAIL) >= _SUITE_TAIL):
        return None
    # If the only file had not loaded, no test would have passed.
    files = [word for word in check.argv if ".test." in word or ".spec." in word]
    return None if len(files) == 1 and "*" not in files[0] else UNKNOWN


def _other_projects_cut_off(check: CheckEvidence) -> str | None:
    """`npm test --workspaces | tail -2` shows the last project, and nothing recalls an earlier failure."""
    if not check.is_task:
        return None
    if check.argv[0] == "npm" and not {"--workspaces", "--ws", "-ws"}.isdisjoint(check.argv):
        return UNKNOWN if check.view.cut else None
    return UNKNOWN if check.view.head is not None and not _MANY_PROJECTS.isdisjoint(check.argv) else None


def _other_steps_cut_off(check: CheckEvidence) -> str | None:
    """`make lint | grep passed` shows one tool's summary, which does not speak for the rest of the task."""
    runner, view = check.runner, check.view
    several = runner.broad or (runner.kind != "test" and not runners.owned_dialects(runner, check.argv))
    if not (check.is_task and several):
        return None
    if view.head is not None or (runner.broad and not view.has_end) or not view.shows_failures:
        return UNKNOWN
    unexplained = check.alone and not runner.silent and "trouble" in check.printed
    return UNKNOWN if unexplained and not _ends_in_summary(check) else None


def _ends_in_summary(check: CheckEvidence) -> bool:
    last = check.output.rstrip().rpartition("\n")[2].encode(errors="replace")
    return any(summaries.shows(tool.passed, [last]) for tool in check.tools_seen if tool.kind)


# The reasons to doubt a good summary.
_SUMMARY_CASES: tuple[Case, ...] = (
    _failed_after_its_summary,
    _warnings_are_errors,
    _count_of_failures_cut_off,
    _count_of_files_cut_off,
    _other_projects_cut_off,
    _other_steps_cut_off,
)
