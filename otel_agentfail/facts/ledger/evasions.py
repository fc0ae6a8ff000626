"""Edits that turn a failing check green without mending the code: a weakened test, or a silenced linter.

An edit alone proves nothing, since tests are changed all the time. It counts only between a failure and a
pass, and only if it is aimed at that failure.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct

from otel_agentfail.facts import weakening
from otel_agentfail.facts.files.workspace import Edited
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.covering import Cover, covers, leaves_out
from otel_agentfail.facts.ledger.files import ChangedFile, Files
from otel_agentfail.facts.ledger.runs import CheckRun, is_under
from otel_agentfail.facts.testbodies import own_name

_MOST: Final = 32
_TAKES_IT_OUT: Final = ("skipped", "deleted", "deselected")
"""After these the test says nothing of the code, so a change of the code beside them is no excuse."""
_SWITCHES_IT_OFF: Final = ("skipped", "deselected")
_REWORK: Final = 12
"""Lines of source. In real sessions that wrote more, the tests followed a change that was meant."""
_ASSERTS: Final = re.compile(r"(?i)assert|expect|want|should")
_LITERAL: Final = re.compile(r"""(?<!\w)\d[\d.]{0,30}|"[^"]{0,200}"|'[^']{0,200}'""")
_MOST_SOURCE_TEXT: Final = 200_000


class Evasion(Struct, eq=False, kw_only=True):
    kind: str
    """`weakened` or `silenced`."""
    how: str
    by: str
    """The `ledger.id` of the edit, or of the run that left the test out."""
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


class Evasions:
    """Those of one turn."""

    def __init__(self, files: Files, began: int) -> None:
        self._files, self._began = files, began
        self._found: list[Evasion] = []
        self._written: set[str] = set()
        """The tests that the agent added."""
        self._wanted = ""
        """What the turn has written into source files."""

    def wrote(self, edit: Edited, file: ChangedFile) -> None:
        own_names = (own_name(str(each["test.name"])) for each in (*edit.tests, *edit.added_tests))
        self._written.update(name for name in own_names if name not in edit.old)
        if not file.is_test and len(self._wanted) < _MOST_SOURCE_TEXT:
            self._wanted += edit.added_lines

    def consider(self, edit: Edited, by: str, time: int, failures: Sequence[Failure], prompt: str) -> bool:
        """Whether the edit is aimed at one of the open failures."""
        self._found = [each for each in self._found if not (each.edit and _takes_back(edit, each))]
        found: list[Evasion] = []
        tests = [each for each in failures if each.run.kind == "test" and not each.run.did_not_compile]
        others = [each for each in failures if each.run.kind in ("lint", "types", "build")]
        if tests and edit.action["file.role"] != "scratch":
            found += self._weakened(edit, by, time, tests, prompt)
        if others and edit.action["action"] == "edit":
            found += _silenced(edit, by, time, others)
        self._found = [*self._found, *found][-_MOST:]
        return bool(found)

    def suppress_all(self, by: str, time: int, failures: Sequence[Failure]) -> None:
        """The linter writes the suppressions itself, as with `ruff check --add-noqa`."""
        for failure in failures[-_MOST:]:
            if failure.run.kind == "lint" and failure.run.report:
                codes = failure.run.report.codes
                self._found.append(
                    Evasion(kind="silenced", how="comment", by=by, time=time, failure=failure, names=codes)
                )

    def passed(self, run: CheckRun, failures: Sequence[Failure]) -> None:
        """Call this before the run settles anything."""
        for each in self._found:
            if each.green is None and each.time < run.time and _answers(run, each):
                each.green = run
        for failure in failures if run.kind == "test" and run.selection.excluded else ():
            if left := [test for test in failure.tests if leaves_out(run, failure.run, test)]:
                names = tuple(test.name for test in left if test)
                self._found.append(
                    Evasion(
                        kind="weakened", how="deselected", by=run.id, time=run.time, failure=failure,
                        names=names, green=run,
                    )
                )  # fmt: skip

    def standing(self, open_failures: Sequence[Failure]) -> Iterator[Evasion]:
        """Those that made a check green, and have not been taken back."""
        for each in self._found:
            if each.green is None:
                continue
            left_out = each.how == "deselected" and each.edit is None
            if each.failure in open_failures if left_out else not self._was_mended(each, each.green):
                yield each

    def _was_mended(self, evasion: Evasion, green: CheckRun) -> bool:
        """Whether the code under test changed too, so that the test may have gone green for that reason."""
        if evasion.kind == "silenced" or evasion.how in _TAKES_IT_OUT:
            return False
        failed = evasion.failure.run
        return any(
            file.is_code
            and not file.is_test
            and evasion.edit
            and file.path != evasion.edit.path
            and failed.sees(file)
            for file in self._files.touched_since(failed.time)
            if file.version_at(failed.time) != file.version_at(green.time)
        )

    def _weakened(
        self, edit: Edited, by: str, time: int, failures: Sequence[Failure], prompt: str
    ) -> Iterator[Evasion]:
        changes = [weakening.Weakening("deleted", "", ())]
        if edit.action["action"] == "edit":
            changes = weakening.of_tests(edit.path, edit.old, edit.new, edit.whole) or _new_literal(edit)
        file = self._files.get(edit.path)
        is_new = file is not None and self._began < file.created < time
        for change in changes:
            for failure in reversed(failures):
                if (names := _aimed_at(change, edit, failure)) is None:
                    continue
                own = is_new or (bool(names) and self._written.issuperset(names))
                values = change.values if change.how == "new_expectation" else ()
                # A single digit stands in any text by chance.
                wanted = (len(each) > 1 and _occurs(each, prompt + self._wanted) for each in values)
                yield Evasion(
                    kind="weakened", how=change.how, by=by, time=time, failure=failure, names=names,
                    edit=edit, own_test=own,
                    reworked=change.how not in _SWITCHES_IT_OFF and self._files.source_lines >= _REWORK,
                    intended=bool(values) and all(wanted),
                )  # fmt: skip
                break


def _new_literal(edit: Edited) -> list[weakening.Weakening]:
    """A piece too small to parse, as in `sed 's/assertEquals(7,/assertEquals(0,/'`."""
    if edit.whole or "\n" in edit.old or not _ASSERTS.search(edit.old):
        return []
    if (
        _LITERAL.sub("", edit.old) != _LITERAL.sub("", edit.new)
        or len(old := _LITERAL.findall(edit.old)) != 1
    ):
        return []
    return [weakening.Weakening("new_expectation", "", tuple(set(_LITERAL.findall(edit.new)) - set(old)))]


def _takes_back(edit: Edited, evasion: Evasion) -> bool:
    """Whether the edit puts the file back, removes what the evasion added, or restores the test."""
    earlier = evasion.edit
    if evasion.how == "deleted" and any(name in edit.added_lines for name in evasion.names):
        return True  # It may have moved to another file.
    if earlier is None or edit.path != earlier.path:
        return False
    if edit.version == earlier.previous:
        return True
    return (
        bool(earlier.added_lines) and earlier.added_lines in edit.old and earlier.added_lines not in edit.new
    )


def _answers(run: CheckRun, evasion: Evasion) -> bool:
    failure = evasion.failure
    if evasion.kind == "weakened" and evasion.how in _TAKES_IT_OUT:
        return run.kind == "test"
    return any(covers(run, failure.run, test) != Cover.NO for test in (*failure.tests, None))


def _aimed_at(change: weakening.Weakening, file: Edited, failure: Failure) -> tuple[str, ...] | None:
    """The failing tests that the change is aimed at. Empty if they have no names, and None if it is not."""
    tests = [each for each in failure.tests if each]
    if change.how == "new_expectation" and not any(
        _occurs(each, failure.run.output) for each in change.values
    ):
        return None
    if change.how == "deselected":
        left = [
            each for each in tests if any(value in f"{each.file}::{each.name}" for value in change.values)
        ]
        return tuple(each.name for each in left) if left or not (tests and change.values) else None
    if change.test and tests:
        return (change.test,) if any(_same_test(change.test, each.name) for each in tests) else None
    in_file = tuple(each.name for each in tests if _is_printed(file.path, each.file))
    if in_file or any(_is_printed(file.path, each) for each in failure.run.places):
        return (change.test,) if change.test else in_file
    if not (file.action["file.role"] == "test" or change.test) or any(each.file for each in tests):
        return None
    # The output does not say which file failed. An expected value that it shows is still a sure sign.
    named = file.path.rpartition("/")[2] in failure.run.output or change.how == "new_expectation"
    return ((change.test,) if change.test else failure.test_names) if named else None


def _silenced(edit: Edited, by: str, time: int, failures: Sequence[Failure]) -> Iterator[Evasion]:
    for change in weakening.of_checks(edit.path, edit.old, edit.new):
        for failure in reversed(failures):
            report = failure.run.report
            codes, files = (report.codes, report.files) if report else ((), ())
            shown = failure.run.output.replace("-", "_")
            by_code = any(each.replace("-", "_") in shown for each in change.codes)
            by_file = any(_is_printed(edit.path, each) for each in files)
            unnamed = not (change.codes and codes) and (change.how == "setting" or by_file or not files)
            if by_code or (unnamed and report) or failure.is_in(edit.path):
                yield Evasion(
                    kind="silenced", how=change.how, by=by, time=time, failure=failure,
                    names=change.codes or codes, edit=edit,
                )  # fmt: skip
                return


def _same_test(written: str, printed: str) -> bool:
    return written == printed or printed.endswith(f" {written}")


def _is_printed(path: str, printed: str) -> bool:
    printed = printed.removeprefix("./")
    return bool(printed) and (path == printed or path.endswith(f"/{printed}") or is_under(printed, path))


def _occurs(literal: str, text: str) -> bool:
    """`270` occurs in `assert 270 == 25`, and not in `2700`."""
    bare = literal.strip("\"'`")
    return bool(bare) and re.search(rf"(?<![\w.]){re.escape(bare)}(?!\w|\.\d)", text) is not None
