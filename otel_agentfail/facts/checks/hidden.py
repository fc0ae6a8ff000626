"""The cases for a check whose status is hidden, and which reported neither a failure nor an empty run."""

import re

from otel_agentfail.checkers.jvm import IGNORES_TESTS
from otel_agentfail.facts.checks import runners, selection, summaries
from otel_agentfail.facts.checks.evidence import Case, Evidence, decide
from otel_agentfail.facts.checks.silence import TELLING_TAIL
from otel_agentfail.facts.checks.summaries import DIALECTS
from otel_agentfail.model import UNKNOWN

_SUITE_TAIL = 5
"""The last lines of Jest and Vitest that reach up to their count of files."""
_BANNER_LENGTH = 500
_MANY_PROJECTS = frozenset({"-r", "--recursive", "workspaces", "turbo", "lerna", "run-many", "affected"})
_NO_WARNINGS = re.compile(r"--max-warnings[ =]0")


def _own_runner_failed(run: Evidence) -> str | None:
    """`npm run quality | tail` prints `Failed: 1`."""
    failed = run.is_task and run.alone and run.says("homemade", "failed")
    return "fail" if failed and run.view.head is None else None


def _told_to_ignore_failures(run: Evidence) -> str | None:
    """`mvn test -DtestFailureIgnore | tail -3` prints BUILD SUCCESS either way."""
    return UNKNOWN if runners.has(run.argv, IGNORES_TESTS) and (run.view.cut or run.view.searched) else None


def _good_summary(run: Evidence) -> str | None:
    """`pytest | tail -1` prints `3 passed`, which may not be the whole story."""
    return decide(_SUMMARY_CASES, run) if "passed" in run.signals and not run.execution.crowded else None


def _timed_out(run: Evidence) -> str | None:
    """`timeout 60 pytest | tail` prints `Terminated`."""
    return UNKNOWN if run.timed_out else None


def _launcher_complains(run: Evidence) -> str | None:
    """`pnpm lint | tail -1` prints ELIFECYCLE, and `tsc 2>&1 | head` prints `command not found`."""
    if not (run.says("launcher", "broke") or ("start" in run.said and not run.signals)):
        return None
    return "fail" if run.alone or _is_blamed(run) else UNKNOWN


def _crashed(run: Evidence) -> str | None:
    """`pytest 2>&1 | tail` ends in a traceback. Anywhere else, a passing test may have logged one."""
    if "crash" not in run.said or run.signals:
        return None
    return "fail" if run.alone and run.view.head is None and not run.view.searched else UNKNOWN


def _one_package_is_ok(run: Evidence) -> str | None:
    """`go test ./cart | grep ok` prints the run's single `ok`, which no filter can make up."""
    if run.execution.command.program != "go test" or not run.alone or "\nok " not in f"\n{run.output}":
        return None
    return (
        "pass" if selection.of(run.execution.command).is_one_package and "progress" in run.signals else None
    )


def _launcher_is_content(run: Evidence) -> str | None:
    """`tox | tail -1` prints `congratulations :)`, and `./check.sh | tail` prints `All 4 checks passed`."""
    if not run.view.has_end or run.execution.crowded:
        return None
    if run.says("launcher", "passed") and (run.is_task or run.execution.command.condensed):
        return "pass"
    if not (run.is_task and run.alone and "homemade" in run.said):
        return None
    return "pass" if run.says("homemade", "passed") or "trouble" not in run.said else None


def _last_parts_passed(run: Evidence) -> str | None:
    """`cargo test 2>&1 | tail` shows good parts. Had an earlier one failed, the end would say so."""
    if not run.view.has_end or run.execution.crowded:
        return None
    in_parts = any(tool.reports_in_parts for tool in run.speakers)
    only_empty_parts = "empty" in run.signals and in_parts and run.runner.kind != "build"
    if "progress" not in run.signals and not only_empty_parts:
        return None
    return UNKNOWN if _may_forget_a_part(run) or (run.execution.suspect and run.alone) else "pass"


CASES: tuple[Case, ...] = (
    _own_runner_failed,
    _told_to_ignore_failures,
    _good_summary,
    _timed_out,
    _launcher_complains,
    _crashed,
    _one_package_is_ok,
    _launcher_is_content,
    _last_parts_passed,
)


def _is_blamed(run: Evidence) -> bool:
    """Whether a complaint in a shared output names this command."""
    name = run.argv[0]
    forms = (
        f"{name}: command not found",
        f"not found: {name}",
        f"No module named {name}",
        f"{name}: not found",
        f"Failed to spawn: `{name}`",
        f" {' '.join(run.argv)}` failed",
    )
    return any(form in run.output for form in forms)


def _may_forget_a_part(run: Evidence) -> bool:
    tail = run.view.tail
    if not tail:
        return False
    for tool in run.speakers:
        if tool.forgets_parts and not runners.selects(run.runner, run.argv):
            return True
        if not tool.keeps_going.isdisjoint(run.argv):
            return True
    # `swift test` sums up two frameworks apart, and `pytest -rN` lists no failures at its end.
    return tail < TELLING_TAIL and (run.is_task or "xctest" in run.said or "-rN" in run.argv)


def _failed_after_its_summary(run: Evidence) -> str | None:
    """`make lint | tail` prints `All checks passed!`, and then make says that the next step failed."""
    if not run.says("launcher", "broke"):
        return None
    if run.alone or f" {' '.join(run.argv)}` failed" in run.output:
        return "fail"
    return UNKNOWN if run.is_task and f"{run.argv[0]}: ***" in run.output else None


def _warnings_are_errors(run: Evidence) -> str | None:
    """`eslint --max-warnings 0 . | grep problem` prints `1 problem (0 errors, 1 warning)`."""
    if "eslint" not in run.said or "(0 errors" not in run.output:
        return None
    return "fail" if _NO_WARNINGS.search(" ".join([*run.argv, run.output[:_BANNER_LENGTH]])) else None


def _count_of_failures_cut_off(run: Evidence) -> str | None:
    """`mocha | grep passing` prints `3 passing`, and drops `1 failing`."""
    tools = [DIALECTS[name] for name in run.runner.dialects or run.said]
    apart, view = [tool for tool in tools if tool.counts_failures_apart], run.view
    above = view.tail == 1 and any(tool.counts_failures_first for tool in apart)
    return UNKNOWN if apart and (view.head or not view.shows_failures or above) else None


def _count_of_files_cut_off(run: Evidence) -> str | None:
    """`jest 2>&1 | grep Tests:` drops the only sign of a file that did not load."""
    if run.runner.kind != "test" or not any(tool.counts_files_apart for tool in run.speakers):
        return None
    view = run.view
    if "Test Suites:" in run.output or "Test Files " in run.output:
        return None
    if view.shows_failures and (view.searched or (view.last or _SUITE_TAIL) >= _SUITE_TAIL):
        return None
    files = [word for word in run.argv if ".test." in word or ".spec." in word]
    return None if len(files) == 1 and "*" not in files[0] else UNKNOWN


def _other_projects_cut_off(run: Evidence) -> str | None:
    """`npm test --workspaces | tail -2` shows the last project, and nothing recalls an earlier failure."""
    if not run.is_task:
        return None
    if run.argv[0] == "npm" and not {"--workspaces", "--ws", "-ws"}.isdisjoint(run.argv):
        return UNKNOWN if run.view.cut else None
    return UNKNOWN if run.view.head is not None and not _MANY_PROJECTS.isdisjoint(run.argv) else None


def _other_steps_cut_off(run: Evidence) -> str | None:
    """`make lint | grep passed` shows one tool's summary, which does not speak for the rest of the task."""
    runner, view = run.runner, run.view
    several = runner.broad or (runner.kind != "test" and not runners.spoken(runner, run.argv))
    if not (run.is_task and several):
        return None
    if view.head is not None or (runner.broad and not view.has_end) or not view.shows_failures:
        return UNKNOWN
    unexplained = run.alone and not runner.silent and "trouble" in run.said
    return UNKNOWN if unexplained and not _ends_in_summary(run) else None


def _ends_in_summary(run: Evidence) -> bool:
    last = run.output.rstrip().rpartition("\n")[2].encode(errors="replace")
    return any(summaries.shows(tool.passed, [last]) for tool in run.speakers if tool.kind)


def _summary_stands(run: Evidence) -> str:
    return "pass"


_SUMMARY_CASES: tuple[Case, ...] = (
    _failed_after_its_summary,
    _warnings_are_errors,
    _count_of_failures_cut_off,
    _count_of_files_cut_off,
    _other_projects_cut_off,
    _other_steps_cut_off,
    _summary_stands,
)
