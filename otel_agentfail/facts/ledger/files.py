"""The versions of each changed file over time, so that we can ask what a check saw.

An edit of comments or layout alone makes no new version here, since it cannot change a check's result.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec import Struct

from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.changes import Edited
from otel_agentfail.fields import FIELDS
from otel_agentfail.model import UNKNOWN, Fields
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_FILE_FIELDS = frozenset(name for name in FIELDS if name.startswith("file."))
_MOST_FILES = 200
"""Only this many of the most recently changed files are looked at."""
_CODE = ("source", "test", UNKNOWN)
_LOADED_BY_CODE = words(
    "html htm css scss sass less sql proto graphql gql prisma j2 jinja jinja2 hbs ejs twig tmpl erb heex eex"
)
_FIXTURE = regex(r"/(?:testdata|fixtures?|__fixtures__|snapshots|golden)/")
"""A Go test may read `testdata/server.ts`."""


class ChangedFile(Struct, eq=False):
    path: str
    """Absolute, where the workspace is known."""
    checkout: str
    fields: Fields
    times: list[int]
    versions: list[int]
    """The version that it has had since each of the `times`. The first is the one that the session found."""
    first_times: dict[int, int]
    """When each version first appeared."""
    created_at: int = 0
    """When the session created it, if it did."""
    deleted: bool = False
    linted_at: int = 0
    """Since when it has only been edited to mend what a linter or a type checker reported in it."""
    edit_id: str = ""
    """The `ledger.id` of the edit that made it what it is."""
    extension: str = ""
    is_test: bool = False
    is_loaded_by_code: bool = False
    """Any test or build may load it, whatever its own language. A linter does not."""
    is_absolute: bool | None = None
    """None for a dynamic path, which may be anywhere."""

    @property
    def changed_at(self) -> int:
        return self.times[-1]

    @property
    def is_known(self) -> bool:
        """False where the record does not tell what kind of file it is."""
        return self.fields["file.role"] != UNKNOWN

    @property
    def is_code(self) -> bool:
        return self.fields["file.role"] in _CODE and not self.deleted

    @property
    def came_and_went(self) -> bool:
        """The session has both created and deleted it."""
        return self.deleted and self.created_at > 0

    @property
    def is_new_version(self) -> bool:
        """Whether the last change has made it what it has never been before."""
        return self.first_times[self.versions[-1]] == self.times[-1]

    def version_at(self, time: int) -> int:
        return self.versions[bisect_right(self.times, time) - 1]

    def differs_from(self, time: int) -> bool:
        return self.version_at(time) != self.versions[-1]

    def only_linted_since(self, time: int) -> bool:
        """Whether every change since then has mended what a linter or a type checker reported."""
        return self.linted_at > 0 and self.version_at(self.linted_at - 1) == self.version_at(time)


def file_fields(action: Fields) -> Fields:
    return {name: action[name] for name in filter(_FILE_FIELDS.__contains__, action)}


class FileHistory:
    def __init__(self) -> None:
        self._files: dict[str, ChangedFile] = {}
        """In the order of their last change."""
        self._behaviours: dict[int, int] = {}
        """For each version, the first one that differs from it in comments and layout alone."""
        self.has_code = False
        """Whether the session has changed any code."""
        self.latest = 0
        """When any file last changed."""
        self.source_lines = 0
        """How many lines the session has written into source files."""

    def get(self, path: str) -> ChangedFile | None:
        return self._files.get(path)

    def record(self, edit: Edited, checkout: str, time: int) -> ChangedFile | None:
        """Note an edit, and give its file, or None if the edit leaves the behaviour as it was."""
        before = self._behaviours.setdefault(edit.previous, edit.previous)
        cosmetic = edit.action.get("edit.cosmetic") is True
        after = self._behaviours.setdefault(edit.version, before if cosmetic else edit.version)
        if after == before:
            return None
        fields = file_fields(edit.action)
        file = self._files.pop(edit.path, None) or ChangedFile(
            edit.path, checkout, fields, [0], [before], {before: 0}, time if edit.created else 0
        )
        self._files[edit.path] = file
        file.fields, file.deleted = fields, edit.action["action"] == "delete"
        file.extension, file.is_test = str(fields.get("file.extension", "")), fields["file.role"] == "test"
        file.is_loaded_by_code = file.extension in _LOADED_BY_CODE or bool(_FIXTURE.search(edit.path))
        file.is_absolute = None if paths.is_dynamic(edit.path) else paths.is_absolute(edit.path)
        self.latest = time
        file.times.append(time)
        file.versions.append(after)
        file.first_times.setdefault(after, time)
        self.has_code |= file.is_code
        if file.is_code and not file.is_test:
            self.source_lines += len(edit.added_lines.splitlines())
        return file

    def last_change(self) -> int:
        """When code last changed."""
        return next((file.changed_at for file in self.code_since(0)), 0)

    def touched_since(self, time: int) -> Iterator[ChangedFile]:
        """The files that were edited since then, even if the edit was undone, the latest first."""
        recent = islice(reversed(self._files.values()), _MOST_FILES)
        return takewhile(lambda file: file.changed_at > time, recent)

    def code_since(self, time: int) -> list[ChangedFile]:
        """The files of code that are not as they were then, the latest first."""
        return [file for file in self.touched_since(time) if file.is_code and file.differs_from(time)]

    def same_between(self, earlier: int, later: int) -> bool:
        return all(file.version_at(earlier) == file.version_at(later) for file in self.touched_since(earlier))

    def was_undone(self, time: int) -> bool:
        """Whether the files then held a change that was later taken back, as a deliberate break is."""
        changed = [file for file in self.touched_since(time) if file.differs_from(time)]
        return bool(changed) and all(
            file.first_times[file.versions[-1]] < time or file.came_and_went for file in changed
        )
