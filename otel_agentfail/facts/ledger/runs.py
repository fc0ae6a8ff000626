"""One run of a check, and which files it can see."""

import re
from typing import Final

from msgspec import Struct

from otel_agentfail.facts.checks.reports import Report
from otel_agentfail.facts.checks.selection import Selection
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.ledger.files import ChangedFile
from otel_agentfail.model import Fields
from otel_agentfail.tables import words

HOLDS_TESTS: Final = re.compile(r"(?:^|[/._-])(?:test|spec|cy)[._-]|Tests?\.\w+$")
_SERVES_THE_PROJECT: Final = re.compile(
    r"(?i)/[^/]{0,40}(?:tests?|specs?|e2e|regress\w{0,3}|build|examples?|scripts?)(?:/|$)"
)
"""A check that runs in `tests/` or `build/` is about the code around that folder."""
_LOADED_BY_CODE: Final = words(
    "html htm css scss sass less sql proto graphql gql prisma j2 jinja jinja2 hbs ejs twig tmpl erb heex eex"
)
_WHOLE_SUITES: Final = ("/test", "/tests", "/spec", "/src")
_FIXTURE: Final = re.compile(r"/(?:testdata|fixtures?|__fixtures__|snapshots|golden)/")
"""A Go test may read `testdata/server.ts`."""


class CheckRun(Struct, eq=False, kw_only=True):
    id: str
    time: int
    """When it started, which is what decides the files that it saw."""
    action: Fields
    kind: str
    shows: tuple[str, ...]
    runner: str
    verdict: str
    folder: str
    checkout: str
    places: tuple[str, ...]
    """The files and folders that it was pointed at, resolved."""
    selection: Selection
    is_task: bool
    """It is a project's task or script, which may run any tool."""
    report: Report | None = None
    output: str = ""
    """Of a failure."""
    counts: frozenset[str] = frozenset()
    """The numbers at the end of its output, by which "all 18 tests pass" is known to speak of it."""
    dropped: tuple[str, ...] = ()
    """The patterns of a `grep -v` that its output went through."""

    @classmethod
    def reported(cls, name: str, time: int, kind: str, action: Fields) -> "CheckRun":
        """A pass that a git hook or remote CI reports. It may have run any tool on any file."""
        runner = str(action["program"])
        return cls(
            id=name, time=time, action=action, kind=kind, shows=(kind,), runner=runner, verdict="pass",
            folder="", checkout="", places=(), selection=Selection(), is_task=True,
        )  # fmt: skip

    @property
    def key(self) -> tuple[object, ...]:
        """What makes two runs runs of one check."""
        return self.kind, self.runner, self.folder, self.selection

    @property
    def only_formats(self) -> bool:
        return self.action.get("check.formatting") is True

    @property
    def tests_passed(self) -> bool:
        """Even if the run then missed a floor on coverage."""
        return self.verdict == "pass" or bool(self.report and self.report.only_threshold)

    @property
    def printed_files(self) -> tuple[str, ...]:
        """Those that its errors name."""
        return self.report.files if self.report else ()

    @property
    def did_not_compile(self) -> bool:
        return self.report is not None and self.report.compile_error

    @property
    def is_narrow(self) -> bool:
        """Whether it was pointed at a part of what it could check. `pytest tests/` is not."""
        whole = (each == self.folder or each.endswith(_WHOLE_SUITES) for each in self.places)
        named = bool(self.places) and not any(whole)
        selection = self.selection
        return named or bool(selection.filters or selection.excluded or selection.packages)

    def sees(self, file: ChangedFile) -> bool:
        """Whether a fault in this file could make the run fail. Where that cannot be told, it could."""
        selection = self.selection
        if self.only_formats or file.extension == "ipynb" or (file.is_test and not selection.sees_tests):
            return False
        if file.extension in _LOADED_BY_CODE or _FIXTURE.search(file.path):
            return self.kind in ("test", "build", "script")
        if file.extension and selection.extensions and file.extension not in selection.extensions:
            return False
        # Some formats record the paths of edits, and no working folder.
        comparable = self.folder and paths.is_absolute(file.path) == paths.is_absolute(self.folder)
        if paths.is_dynamic(file.path) or not comparable or self.kind == "script":
            return True
        return self.checkout == file.checkout and self._is_in_package(file) and self._selects(file)

    def is_about(self, file: ChangedFile) -> bool:
        """Whether it was pointed at this file, its package or a test that is named after it."""
        stem = str(file.fields.get("file.name", "")).lower()
        chosen = (*self.selection.paths, *self.selection.filters)
        if self.selection.packages:
            return self.sees(file)
        return (bool(self.places) and self.reaches(file.path)) or any(stem in each.lower() for each in chosen)

    def _is_in_package(self, file: ChangedFile) -> bool:
        if self.selection.packages:
            inside = (paths.relative(file.path, self.checkout) or file.path).lower().split("/")[:-1]
            names = " ".join(self.selection.packages).lower()
            return inside[:1] in ([], ["src"], ["tests"]) or any(folder in names for folder in inside)
        inside_checkout = self.folder.removeprefix(self.checkout)
        if not self.selection.extensions or _SERVES_THE_PROJECT.search(inside_checkout):
            return True
        return any(is_under(file.path, each) for each in (self.folder, *self.places))

    def _selects(self, file: ChangedFile) -> bool:
        """A test may load any source file, but no other file of tests. A linter reads what it is given."""
        if not self.places or self.kind == "build":
            return True
        if file.extension == "go" or self.kind == "lint":
            return self.reaches(file.path)
        own_tests = file.is_test and HOLDS_TESTS.search(file.path.rpartition("/")[2])
        return not (own_tests and self.kind == "test") or self.reaches(file.path)

    def reaches(self, path: str) -> bool:
        """Jest and Vitest take a part of a path as well as a whole one."""
        if not self.selection.recursive:
            return any(place in (path, path.rpartition("/")[0]) for place in self.places or (self.folder,))
        typed = (each.removeprefix("./") for each in self.selection.paths)
        whole = any(is_under(path, place) for place in self.places or (self.folder,))
        return whole or any(len(each) > 1 and each in path for each in typed)


def is_under(path: str, folder: str) -> bool:
    return path == folder or folder == "." or path.startswith(folder.rstrip("/") + "/")
