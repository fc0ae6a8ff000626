"""A check as it ran one time, and which files it can see."""

from collections.abc import Iterable, Sequence
from posixpath import basename
from typing import Final

from msgspec import Struct

from otel_agentfail.facts.checks.reports import Report
from otel_agentfail.facts.checks.selection import Selection
from otel_agentfail.facts.files import paths, roles
from otel_agentfail.facts.ledger.files import ChangedFile
from otel_agentfail.model import Fields
from otel_agentfail.regexes import regex

_SERVES_THE_PROJECT: Final = regex(
    r"(?i)/[^/]{0,40}(?:tests?|specs?|e2e|regress\w{0,3}|build|examples?|scripts?)(?:/|$)"
)
"""A check that runs in `tests/` or `build/` is about the code around that folder."""
_WHOLE_SUITES: Final = ("/test", "/tests", "/spec", "/src")
_NUMBER: Final = regex(r"(?<![\w.])\d{1,6}(?![\w.%])")

NO_REPORT: Final = Report()
"""For a check whose output was not searched for errors: it did not fail, or it ran in a git hook or CI."""


class CheckRun(Struct, eq=False, kw_only=True):
    id: str
    time: int
    """When it started, which is what decides the files that it saw."""
    action: Fields
    kind: str
    shows: tuple[str, ...]
    """The kinds of check that a pass speaks for. `go test` also shows that the code builds."""
    runner: str
    verdict: str
    folder: str = ""
    """Where it ran. Empty if that is not known, and then it may have seen any file."""
    checkout: str = ""
    places: tuple[str, ...] = ()
    """The files and folders that it was pointed at, resolved."""
    selection: Selection = Selection()
    is_task: bool = True
    """It is a project's task or script, which may run any tool."""
    report: Report = NO_REPORT
    """What its output says went wrong."""
    output: str = ""
    """Kept only for a failure."""
    summary: str = ""
    """The end of its output."""
    dropped: tuple[str, ...] = ()
    """The patterns of a `grep -v` that its output went through."""
    only_formats: bool = False
    targets: tuple[str, ...] = ()
    """Its `places`, or else its folder."""
    _is_absolute: bool = False
    _reach: tuple[str, ...] = ()
    """What a path starts with if it is under one of the `targets`."""
    _package: tuple[str, ...] = ()
    """What a path starts with if it is in the check's package."""
    _typed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Each check is compared with many files and other checks, so the last fields are worked out once."""
        self.only_formats = self.action.get("check.formatting") is True
        self.targets = self.places or (self.folder,)
        self._is_absolute = paths.is_absolute(self.folder)
        self._reach = _starts(self.targets)
        anywhere = not self.selection.extensions or _SERVES_THE_PROJECT.search(
            self.folder.removeprefix(self.checkout)
        )
        self._package = ("",) if anywhere else (*_starts([self.folder]), *self._reach)
        # Jest and Vitest also take a part of a path, as in `jest cart`.
        typed = [each.removeprefix("./") for each in self.selection.paths]
        self._typed = tuple([each for each in typed if len(each) > 1])

    @classmethod
    def reported(cls, run_id: str, time: int, kind: str, action: Fields, verdict: str = "pass") -> "CheckRun":
        """A check whose command we do not see, as in a git hook or CI. It may run any tool on any file."""
        runner = str(action["program"])
        return cls(
            id=run_id, time=time, action=action, kind=kind, shows=(kind,), runner=runner, verdict=verdict
        )

    @property
    def key(self) -> tuple[object, ...]:
        """Equal keys mean that the same check was run again."""
        return self.kind, self.runner, self.folder, self.selection

    @property
    def counts(self) -> set[str]:
        """The numbers in its summary, by which "all 18 tests pass" is known to speak of it."""
        return set(_NUMBER.findall(self.summary))

    @property
    def tests_passed(self) -> bool:
        """True even if the check then failed for too little coverage."""
        return self.verdict == "pass" or self.report.only_threshold

    @property
    def only_names_docs(self) -> bool:
        """Whether its errors are all in documents, as a spelling checker's may be."""
        return {roles.role(each) for each in self.report.files} == {"docs"}

    @property
    def is_narrow(self) -> bool:
        """Whether it was pointed at a part of what it could check. `pytest tests/` is not."""
        whole = (each == self.folder or each.endswith(_WHOLE_SUITES) for each in self.places)
        named = bool(self.places) and not any(whole)
        selection = self.selection
        return named or bool(selection.filters or selection.excluded or selection.packages)

    def sees(self, file: ChangedFile) -> bool:
        """Whether a fault in this file could make the check fail. If we cannot tell, we assume so."""
        selection = self.selection
        if self.only_formats or file.extension == "ipynb" or (file.is_test and not selection.sees_tests):
            return False
        if file.is_loaded_by_code:
            return self.kind in ("test", "build", "script")
        if file.extension and selection.extensions and file.extension not in selection.extensions:
            return False
        # Some formats record the paths of edits, and no working folder.
        if not self.folder or file.is_absolute != self._is_absolute or self.kind == "script":
            return True
        if self.checkout != file.checkout or not self._is_in_package(file):
            return False
        return not self.places or self.kind == "build" or self._selects(file)

    def is_about(self, file: ChangedFile) -> bool:
        """Whether it was pointed at this file, its package or a test that is named after it."""
        if self.selection.packages:
            return self.sees(file)
        stem = str(file.fields.get("file.name", "")).lower()
        chosen = (*self.selection.paths, *self.selection.filters)
        return (bool(self.places) and self.reaches(file.path)) or any(stem in each.lower() for each in chosen)

    def _is_in_package(self, file: ChangedFile) -> bool:
        """`cargo test -p api`, or `cargo test` in `crates/api`, does not see `crates/web`."""
        if self.selection.packages:
            inside = (paths.relative(file.path, self.checkout) or file.path).lower().split("/")[:-1]
            names = " ".join(self.selection.packages).lower()
            return inside[:1] in ([], ["src"], ["tests"]) or any(folder in names for folder in inside)
        return f"{file.path}/".startswith(self._package)

    def _selects(self, file: ChangedFile) -> bool:
        """A test may load any source file, but no other file of tests. A linter reads what it is given."""
        holds_tests = self.kind == "test" and file.is_test and roles.holds_tests(basename(file.path))
        must_be_named = holds_tests or file.extension == "go" or self.kind == "lint"
        return not must_be_named or self.reaches(file.path)

    def reaches(self, path: str) -> bool:
        """Whether the path is among those that it was pointed at."""
        if not self.selection.recursive:
            return path in self.targets or path.rpartition("/")[0] in self.targets
        return f"{path}/".startswith(self._reach) or any(map(path.__contains__, self._typed))


def _starts(folders: Iterable[str]) -> tuple[str, ...]:
    """What the paths at or under these folders start with, once a `/` is added to their end."""
    return tuple(["" if each == "." else each.rstrip("/") + "/" for each in folders])


def with_verdict(runs: Iterable[CheckRun], *verdicts: str) -> list[CheckRun]:
    return [run for run in runs if run.verdict in verdicts]


def on_version_of(file: ChangedFile, runs: Iterable[CheckRun]) -> list[CheckRun]:
    """Those that started while the file was as it is now."""
    if file.is_new_version:
        changed_at = file.changed_at
        return [run for run in runs if run.time >= changed_at]
    return [run for run in runs if not file.differs_from(run.time)]


def last_id(runs: Sequence[CheckRun]) -> str:
    return runs[-1].id if runs else ""
