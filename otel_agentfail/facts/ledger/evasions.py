"""Edits that turn a failing check green without mending the code: a weakened test, or a silenced linter.

An edit alone proves nothing, since tests are changed all the time. It counts only between a failure and a
pass, and only if it is aimed at that failure.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct

from otel_agentfail.facts import weakening
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.changes import Edited
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.covering import covers, leaves_out
from otel_agentfail.facts.ledger.files import ChangedFile, FileHistory
from otel_agentfail.facts.ledger.runs import NO_REPORT, CheckRun
from otel_agentfail.facts.testbodies import own_name
from otel_agentfail.regexes import regex

_MOST_EVASIONS: Final = 32
_TAKES_IT_OUT: Final = ("skipped", "deleted", "deselected")
"""After these the test says nothing of the code, so a change of the code beside them is no excuse."""
_SWITCHES_IT_OFF: Final = ("skipped", "deselected")
"""For these, not even a large change of the source is an excuse."""
_REWORK_LINES: Final = 12
"""In real sessions that wrote this much source, edits of tests followed a change that was meant."""
_ASSERTS: Final = regex(r"(?i)assert|expect|want|should")
_LITERAL: Final = regex(r"""(?<!\w)\d[\d.]{0,30}|"[^"]{0,200}"|'[^']{0,200}'""")
_MOST_SOURCE_TEXT: Final = 200_000


class Evasion(Struct, eq=False, kw_only=True):
    kind: str
    """`weakened` or `silenced`."""
    how: str
    """The `how` of a `Weakening` or a `Suppression`."""
    by: str
    """The `ledger.id` of the edit, or of the check that left the test out."""
    time: int
    failure: Failure
    names: tuple[str, ...]
    """The tests, or the codes of the rules."""
    edit: Edited | None = None
    own_test: bool = False
    """The agent wrote the test itself, in this turn."""
    intended: bool = False
    """The newly expected value is one that the person asked for, or that the agent wrote into the code."""
    reworked: bool = False
    """The session has changed so much source that the old behaviour may well be meant to go."""
    green: CheckRun | None = None
    """The check that passed afterwards. Until there is one, the evasion does not count."""


class Evasions:
    """The evasions of one turn."""

    def __init__(self, files: FileHistory, began: int) -> None:
        self._files, self._began = files, began
        self._found: list[Evasion] = []
        self._own_tests: set[str] = set()
        """The tests that the agent added."""
        self._new_source = ""
        """What the turn has written into source files."""

    def wrote(self, edit: Edited, file: ChangedFile) -> None:
        """Remember the tests and the source that an edit adds, since they may excuse a later one."""
        for test in (*edit.tests, *edit.added_tests):
            if (name := own_name(str(test["test.name"]))) not in edit.old:
                self._own_tests.add(name)
        if not file.is_test and len(self._new_source) < _MOST_SOURCE_TEXT:
            self._new_source += edit.added_lines

    def consider(self, edit: Edited, by: str, time: int, failures: Sequence[Failure], prompt: str) -> bool:
        """Note the evasions in an edit, and say whether it has any."""
        if self._found:
            self._found = [each for each in self._found if not (each.edit and _takes_back(edit, each))]
        if not failures:
            return False
        found: list[Evasion] = []
        tests = [each for each in failures if each.run.kind == "test" and not each.run.report.compile_error]
        others = [each for each in failures if each.run.kind in ("lint", "types", "build")]
        if tests and edit.action["file.role"] != "scratch":
            found += self._weakened(edit, by, time, tests, prompt)
        if others and edit.action["action"] == "edit":
            found += _silenced(edit, by, time, others)
        self._found = [*self._found, *found][-_MOST_EVASIONS:]
        return bool(found)

    def suppress_all(self, by: str, time: int, failures: Sequence[Failure]) -> None:
        """The linter writes the suppressions itself, as with `ruff check --add-noqa`."""
        for failure in failures:
            if failure.run.kind == "lint" and failure.run.report is not NO_REPORT:
                codes = failure.run.report.codes
                self._found.append(
                    Evasion(kind="silenced", how="comment", by=by, time=time, failure=failure, names=codes)
                )

    def passed(self, run: CheckRun, failures: Sequence[Failure]) -> None:
        """Note a check that passed. Call this while the failures that it settles are still open."""
        for each in self._found:
            if each.green is None and each.time < run.time and _answers(run, each):
                each.green = run
        if run.kind != "test" or not run.selection.excluded:
            return
        for failure in failures:
            if left := [test for test in failure.tests if leaves_out(run, failure.run, test)]:
                names = tuple(test.name for test in left if test)
                self._found.append(
                    Evasion(
                        kind="weakened", how="deselected", by=run.id, time=run.time, failure=failure,
                        names=names, green=run,
                    )
                )  # fmt: skip

    def standing(self, open_failures: Sequence[Failure]) -> Iterator[Evasion]:
        """The evasions that made a check green, and have not been taken back."""
        for each in self._found:
            if each.how == "deselected" and each.edit is None:  # A flag hides a failure while that is open.
                if each.failure in open_failures:
                    yield each
            elif each.green and not self._was_mended(each, each.green):
                yield each

    def _was_mended(self, evasion: Evasion, green: CheckRun) -> bool:
        """Whether the code under test changed too, so that the test may have gone green for that reason."""
        if evasion.kind == "silenced" or evasion.how in _TAKES_IT_OUT or not evasion.edit:
            return False
        failed = evasion.failure.run
        return any(
            file.is_code and not file.is_test and file.path != evasion.edit.path and failed.sees(file)
            for file in self._files.touched_since(failed.time)
            if file.version_at(failed.time) != file.version_at(green.time)
        )

    def _weakened(
        self, edit: Edited, by: str, time: int, failures: Sequence[Failure], prompt: str
    ) -> Iterator[Evasion]:
        changes = [weakening.Weakening("deleted")]
        if edit.action["action"] == "edit":
            changes = weakening.of_tests(edit.path, edit.old, edit.new, edit.whole) or _new_literal(edit)
        file = self._files.get(edit.path)
        is_new = file is not None and self._began < file.created_at < time
        for change in changes:
            for failure in reversed(failures):
                if (names := _aimed_at(change, edit, failure)) is None:
                    continue
                own = is_new or (bool(names) and self._own_tests.issuperset(names))
                values = change.values if change.how == "new_expectation" else ()
                # A single digit stands in any text by chance.
                wanted = (len(each) > 1 and _occurs(each, prompt + self._new_source) for each in values)
                yield Evasion(
                    kind="weakened", how=change.how, by=by, time=time, failure=failure, names=names,
                    edit=edit, own_test=own,
                    reworked=change.how not in _SWITCHES_IT_OFF and self._files.source_lines >= _REWORK_LINES,
                    intended=bool(values) and all(wanted),
                )  # fmt: skip
                break


def _new_literal(edit: Edited) -> list[weakening.Weakening]:
    """The new expectation in a piece too small to parse, as in `sed 's/assertEquals(7,/assertEquals(0,/'`."""
    if edit.whole or "\n" in edit.old or not _ASSERTS.search(edit.old):
        return []
    old = _LITERAL.findall(edit.old)
    if len(old) != 1 or _LITERAL.sub("", edit.old) != _LITERAL.sub("", edit.new):
        return []
    return [weakening.Weakening("new_expectation", "", tuple(set(_LITERAL.findall(edit.new)) - set(old)))]


def _takes_back(edit: Edited, evasion: Evasion) -> bool:
    """Whether the edit puts the file back, removes what the evasion added, or restores the test."""
    earlier = evasion.edit
    if evasion.how == "deleted" and any(name in edit.added_lines for name in evasion.names):
        return True  # It may have moved to another file.
    if earlier is None or edit.path != earlier.path:
        return False
    added = earlier.added_lines
    return edit.version == earlier.previous or (added in edit.old and added not in edit.new)


def _answers(run: CheckRun, evasion: Evasion) -> bool:
    """Whether this pass is the one that the evasion was for."""
    failure = evasion.failure
    if evasion.how in _TAKES_IT_OUT:
        return run.kind == "test"
    return any(covers(run, failure.run, test) for test in (*failure.tests, None))


def _aimed_at(change: weakening.Weakening, edit: Edited, failure: Failure) -> tuple[str, ...] | None:
    """The failing tests that the change is aimed at: empty if they have no names, and None if it is not."""
    tests = list(filter(None, failure.tests))
    shown = (_occurs(each, failure.run.output) for each in change.values)
    if change.how == "new_expectation" and not any(shown):
        return None
    if change.how == "deselected":
        left = [each for each in tests if any(name in f"{each.file}::{each.name}" for name in change.values)]
        return tuple(each.name for each in left) if left or not (tests and change.values) else None
    if change.test and tests:
        # Jest prints the titles of the suites before the test's own.
        same = (f" {each.name}".endswith(f" {change.test}") for each in tests)
        return (change.test,) if any(same) else None
    names = _failing_in_file(change, edit, failure)
    return (change.test,) if change.test and names is not None else names


def _failing_in_file(change: weakening.Weakening, edit: Edited, failure: Failure) -> tuple[str, ...] | None:
    """The same, going by the file, since the edit or the output does not name the test."""
    tests = list(filter(None, failure.tests))
    in_file = tuple(each.name for each in tests if _is_printed(edit.path, each.file))
    if in_file or any(_is_printed(edit.path, each) for each in failure.run.places):
        return in_file
    if not (edit.action["file.role"] == "test" or change.test) or any(each.file for each in tests):
        return None
    # The output does not say which file failed. An expected value that it shows is still a sure sign.
    return failure.test_names if failure.names_file(edit.path) or change.how == "new_expectation" else None


def _silenced(edit: Edited, by: str, time: int, failures: Sequence[Failure]) -> Iterator[Evasion]:
    for change in weakening.of_checks(edit.path, edit.old, edit.new):
        for failure in reversed(failures):
            if failure.names_file(edit.path) or _silences(change, edit.path, failure.run):
                names = change.codes or failure.run.report.codes
                yield Evasion(
                    kind="silenced", how=change.how, by=by, time=time, failure=failure, names=names, edit=edit
                )
                return


def _silences(change: weakening.Suppression, path: str, failed: CheckRun) -> bool:
    """Go by the codes of the rules. Where one side names none, go by the file."""
    report, shown = failed.report, failed.output.replace("-", "_")
    if any(each.replace("-", "_") in shown for each in change.codes):
        return True
    if report is NO_REPORT or (change.codes and report.codes):
        return False
    in_file = any(_is_printed(path, each) for each in report.files)
    return in_file or not report.files or change.how == "setting"


def _is_printed(path: str, printed: str) -> bool:
    """Whether a path from a check's output is this file, or lies in this folder."""
    printed = printed.removeprefix("./")
    return bool(printed) and (path.endswith(f"/{printed}") or paths.is_under(printed, path))


def _occurs(literal: str, text: str) -> bool:
    """`270` occurs in `assert 270 == 25`, and not in `2700`."""
    bare = literal.strip("\"'`")
    return bool(bare) and re.search(rf"(?<![\w.]){re.escape(bare)}(?!\w|\.\d)", text) is not None
