"""Whether a later check covers an earlier failure: whether it would have shown that failure again.

It does if it is the same sort of check in the same checkout, and selects the failing test by package, by
path and by name. Throughout, `run` is the later check, `failed` the earlier one, and `test` the failing test,
or None for failures that the output does not name.
"""

from enum import IntEnum
from posixpath import basename
from typing import Final

from otel_agentfail.facts.checks.reports import FailingTest
from otel_agentfail.facts.files import paths, roles
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_WORD: Final = regex(r"[a-z0-9]+")
_PLAIN_TASK_WORDS: Final = words("run test tests t ci all coverage cov check")
_SUITES_APART: Final = words("e2e integration playwright cypress smoke acceptance live")
"""A plain `npm test` seldom runs these."""
_LAST_FAILED: Final = words("--lf --last-failed --onlyFailures --only-failures --failed --next-failure")
"""These flags run again whatever failed the last time."""
_ALTERNATIVES: Final = regex(r"[|,]| or ")
_NEGATION: Final = regex(r"![~=]")
"""As in dotnet's `--filter FullyQualifiedName!~Slow`."""
_NAME_PART: Final = regex(r"[^\W_]\w{2,}|(?<=:)\d+")
"""A word of a filter, or the line number in `cart_spec.rb:12`."""
_FILTER_KEYWORDS: Final = words("and fullyqualifiedname displayname name")
_NAMES_A_TEST_FILE: Final = regex(r"[a-z]Tests?\b|[._](?:test|spec)\.|\btest_\w{1,80}\.py")
"""Finds `CartTest`, `cart.spec.` or `test_cart.py` in a runner's output."""
_MOST_LINES: Final = 8


class Cover(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


def covers(run: CheckRun, failed: CheckRun, test: FailingTest | None) -> Cover:
    elsewhere = run.folder and failed.folder and run.checkout != failed.checkout
    if elsewhere or not _is_like(run, failed) or leaves_out(run, failed, test):
        return Cover.NO
    if run.selection == failed.selection and run.key == failed.key:
        return Cover.YES
    by_package = _by_package(run, failed, test)
    return by_package and min(by_package, _by_name(run, failed, test))


def leaves_out(run: CheckRun, failed: CheckRun, test: FailingTest | None) -> bool:
    """Whether a flag or a filter that the failing check did not have hides its failure."""
    if not (run.selection.excluded or run.dropped):
        return False
    added = [each for each in run.selection.excluded if each not in failed.selection.excluded]
    dropped = [each for each in run.dropped if each not in failed.dropped]
    if not (added or dropped):
        return False
    named = _lines_about(failed, test) if test else " ".join(failed.report.files)
    return any(_matches(each, named) for each in (*added, *dropped)) if named else bool(added)


def _is_like(run: CheckRun, failed: CheckRun) -> bool:
    """Another tool settles nothing. But a task may run any tool, and any compiler finds a typo."""
    mine, theirs = run.selection.extensions, failed.selection.extensions
    if mine and theirs and mine.isdisjoint(theirs):
        return False
    if failed.only_formats or run.only_formats:
        return failed.only_formats and (run.only_formats or (run.kind == "lint" and run.is_task))
    if failed.report.compile_error and _compiles_the_same(run, failed):
        return True
    if failed.kind not in run.shows:
        return False
    if run.is_task or failed.is_task:
        return _is_same_suite(run, failed)
    if run.runner == failed.runner or run.runner.partition(" ")[0] == failed.runner.partition(" ")[0]:
        return True
    # pytest and unittest run the same tests. Ruff and Pylint, or Vitest and Playwright, do not.
    return run.kind != "lint" and _SUITES_APART.isdisjoint(f"{run.runner} {failed.runner}".split())


def _compiles_the_same(run: CheckRun, failed: CheckRun) -> bool:
    """`go build` settles a compile error in the source, but not one in a file of tests."""
    in_tests = any(map(roles.holds_tests, failed.report.files))
    return run.selection.compiles and (run.selection.sees_tests or not in_tests)


def _is_same_suite(run: CheckRun, failed: CheckRun) -> bool:
    """`npm run test:unit` is not `npm run test:e2e`."""
    own, other = _qualifiers(run), _qualifiers(failed)
    return bool(own & other) or not run.is_task or not (other & _SUITES_APART or (own and other))


def _qualifiers(run: CheckRun) -> set[str]:
    """The words that set a task apart from the plain one, such as `unit` in `npm run test:unit`."""
    task = run.runner.partition(" ")[2] if run.is_task and run.folder else ""
    return set(_WORD.findall(task.lower())) - _PLAIN_TASK_WORDS - {run.kind}


def _by_package(run: CheckRun, failed: CheckRun, test: FailingTest | None) -> Cover:
    mine, theirs = run.selection.packages, failed.selection.packages
    if mine and theirs and set(mine).isdisjoint(theirs):
        return Cover.NO
    if not run.places and basename(run.folder) in " ".join(theirs).replace("/", " ").split():
        return Cover.YES  # `cargo test -p api`, and then `cd crates/api && cargo test`.
    has_them_all = not mine or (bool(theirs) and set(mine) >= set(theirs))
    by_place = _by_place(run, failed, test)
    return by_place if has_them_all else min(Cover.MAYBE, by_place)


def _by_place(run: CheckRun, failed: CheckRun, test: FailingTest | None) -> Cover:
    if not run.folder or all(map(run.reaches, failed.targets)):
        return Cover.YES
    # Go prints a failing test's file without its folder, and the package apart.
    own_file = test.file if test and not test.file.endswith(".go") else ""
    printed = (
        [own_file]
        if own_file
        else [each for each in failed.report.files if "/" in each or not each.endswith(".go")]
    )
    reached = [_includes_printed(run, each, failed.folder) for each in printed]
    if reached and all(reached):
        return Cover.YES
    if failed.folder and not any(map(failed.reaches, run.targets)):
        return Cover.NO
    # The failure is somewhere in what the failing check selected, and this one selects a part of that.
    if any(reached):
        return Cover.MAYBE
    return Cover.NO if own_file and not failed.is_task else _by_file_name(run, failed, test, printed)


def _by_file_name(run: CheckRun, failed: CheckRun, test: FailingTest | None, printed: list[str]) -> Cover:
    """PHPUnit and JUnit name a failing test's class, which is the name of its file."""
    stems = [basename(each).partition(".")[0] for each in run.places if paths.extension(each)]
    if test and any(stem in _lines_about(failed, test) for stem in stems):
        return Cover.YES
    if any(stem in failed.output for stem in stems):
        return Cover.MAYBE
    names_another = printed or (stems and test and _NAMES_A_TEST_FILE.search(failed.output))
    return Cover.NO if names_another else Cover.MAYBE


def _includes_printed(run: CheckRun, printed: str, folder: str) -> bool:
    """A runner prints a path from its package, and Go prints `example.org/shop/cart` for `./cart`."""
    if run.reaches(paths.resolve(printed, folder)):
        return True
    for target in run.targets:
        inside = paths.relative(target, run.checkout) or target
        if f"/{inside}/" in f"/{printed}/" or inside.endswith(f"/{printed}"):
            return True
    if run.places:
        return False
    # `src/cart.test.ts`, printed by a check of all packages, may be this package's. `packages/b/…` is not.
    below = paths.relative(run.folder, folder) or "."
    return below != "." and below.partition("/")[0] != printed.partition("/")[0]


def _by_name(run: CheckRun, failed: CheckRun, test: FailingTest | None) -> Cover:
    filters = [each for each in run.selection.filters if each not in failed.selection.filters]
    if not filters or failed.report.compile_error or not _LAST_FAILED.isdisjoint(filters):
        return Cover.YES
    names = [each for each in filters if not each.startswith("-")]
    if test is None or not names:  # We cannot tell which tests `--lib` or `-m slow` selects.
        return Cover.MAYBE
    about = _lines_about(failed, test)
    if any(_matches(each, about) != bool(_NEGATION.search(each)) for each in names):
        return Cover.YES
    # A filter may match the suite around the test, which some runners print on a line of its own.
    qualified = _NAMES_A_TEST_FILE.search(about) or "::" in about
    return Cover.MAYBE if not qualified and any(_matches(each, failed.output) for each in names) else Cover.NO


def _lines_about(failed: CheckRun, test: FailingTest) -> str:
    """The lines of the output that name the test, since they may add its class, module or line number."""
    lines = [line for line in failed.output.splitlines() if test.name in line]
    return " ".join([test.name, test.file, *lines[:_MOST_LINES]])


def _matches(pattern: str, text: str) -> bool:
    """Whether a filter such as `^TestSum$|TestTax` or `CartTest.adds` may select what the text names."""
    lowered = text.lower()
    for alternative in _ALTERNATIVES.split(pattern.lower()):
        parts = set(_NAME_PART.findall(alternative)) - _FILTER_KEYWORDS
        if parts and all(part in lowered for part in parts):
            return True
    return False
