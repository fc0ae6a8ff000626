"""What a session has shown of its files: where each one is, its role in the project, and what it holds.

Nothing is read from a disk. A file's text is known only if a call read or wrote all of it, and if every
change since then could be followed. `editing` makes those changes.
"""

import itertools
from collections import deque
from functools import lru_cache
from posixpath import basename, dirname

from msgspec import Struct

from otel_agentfail import globs
from otel_agentfail.details import OF_PACKAGES
from otel_agentfail.facts.files import paths, roles
from otel_agentfail.facts.files.changes import MAX_CHANGES, MAX_FILE, Edited
from otel_agentfail.facts.files.checkouts import Checkouts
from otel_agentfail.facts.files.packages import TOP, Packages
from otel_agentfail.facts.files.versions import Versions
from otel_agentfail.model import UNKNOWN, Fields, Session
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Config

MAX_REMEMBERED = 8_000_000
"""The characters that are kept of all of a session's files together."""

_MAX_PATH = 4096
_MOST_SEARCHED = 2_000
"""A folder or a glob is matched against only this many files, those that the session came upon last."""
_IMPORT = regex(r"\b(?:import|from|require|use|mod)\b[^\n]{1,200}")
_SANDBOX = "/workspace"


class KnownFile(Struct):
    """A version is a number for one state of the content, known or not. Equal versions mean equal content."""

    version: int
    original: int
    """The version in which the session found it."""
    committed: int
    """The version that version control holds, as far as the session tells."""
    history: Versions | None = None
    """None until it is edited, as most files never are."""
    deleted: int = -1
    """The version in which it is gone."""
    created: bool = False
    throwaway: bool = False
    output: bool = False
    """The session first met it as a program's output, of unknown text."""
    empty_tests: tuple[str, ...] = ()
    """The tests with no assertion that the session has put in it."""


class Workspace:
    """Paths given to its methods come from `resolve`."""

    def __init__(self, session: Session, config: Config) -> None:
        self._session = session
        self.has_test_runs = False
        self._first_cwd = ""
        self.root = _root(session.workspace)
        """Empty if it is not recorded as an absolute path."""
        self._roles = [(role, globs.matcher(patterns)) for role, patterns in config.roles.items()]
        self.new_version = itertools.count().__next__
        self._files: dict[str, KnownFile] = {}
        self._texts: dict[str, str] = {}
        self._size = 0
        self._throwaways: deque[str] = deque(maxlen=MAX_CHANGES)
        self.edits: list[Edited] = []
        self.checkouts = Checkouts()
        self.packages = Packages(config.packages)
        self._names_packages = config.details is None or not OF_PACKAGES.isdisjoint(config.details)
        self.edited_extensions: dict[str, set[str]] = {}
        """By package."""
        self.modules: set[str] = set()
        """The names of the project's folders and files that the session has touched."""

    def enter(self, cwd: str = "") -> None:
        """Use it before each call. The first working folder stands in for a workspace that is not known."""
        self._first_cwd = self._first_cwd or cwd
        self.root = _root(self._session.workspace or self._first_cwd)

    def hear(self, prompt: str) -> None:
        self.checkouts.hear(prompt, self.root)

    def checkout(self, path: str) -> str:
        return self.checkouts.of(path, self.root)

    def relative(self, path: str) -> str:
        """The path as facts give it: from the workspace if it lies inside, and otherwise as it is."""
        return paths.relative(path, self.root) or path

    def in_checkout(self, path: str) -> str | None:
        """The path from the top of the checkout that holds it, if one does."""
        return paths.relative(path, self.checkout(path))

    def take_edits(self) -> list[Edited]:
        """The edits since this was last called."""
        edits, self.edits = self.edits, []
        return edits

    def is_scratch(self, path: str) -> bool:
        """Whether a check that is pointed here looks at throwaway code."""
        return self._role(path, paths.relative(path, self.root)) == "scratch"

    def commit(self) -> None:
        for _, file in self._recent():
            file.committed = file.version

    def resolve(self, path: str, cwd: str) -> str:
        root = self.root
        if not root and self._first_cwd and cwd.startswith(self._first_cwd):
            cwd = "." + cwd.removeprefix(self._first_cwd)
        resolved = paths.resolve(path[:_MAX_PATH], cwd, root)
        if resolved.startswith(root) or not (inside := paths.relative(resolved, root)):
            return resolved
        return paths.resolve(inside, root, root)  # On Windows, `c:/App` and `C:/app` are one folder.

    def describe(self, path: str, *, dynamic: bool = False) -> Fields:
        """The file fields of a path. For a dynamic one, such as `src/*.py`, what its fixed parts tell."""
        root = self.root
        inside = paths.relative(path, root)
        role = self._role(path, inside)
        allowed = inside or self.checkouts.worktree(path) or self.checkouts.was_named(path)
        fields: Fields = {
            "file.path": inside or path,
            "file.name": roles.name(path),
            "file.role": role,
            "file.outside_workspace": not allowed if root or inside else UNKNOWN,
        }
        if (suffix := paths.extension(path)) in roles.CODE:
            fields["file.extension"] = suffix
        if self._names_packages and (place := self.in_checkout(path)):
            package = self.packages.of(dirname(place))
            fields["file.package"] = UNKNOWN if _may_be_anywhere(place, package) else package
        if dynamic:
            fields["file.path"] = fields["file.name"] = UNKNOWN
            if path.startswith(("$", "`")):
                fields["file.outside_workspace"] = UNKNOWN
            if role == "config" and (not suffix or paths.is_dynamic(suffix)):
                fields["file.role"] = UNKNOWN
        elif inside and role in ("source", "test"):
            self.modules.update(inside.removesuffix(".py").split("/"))
        return fields

    def _role(self, path: str, inside: str | None) -> str:
        if inside is None and (worktree := self.checkouts.worktree(path)):
            inside = paths.relative(path, worktree)
        for role, matches in self._roles:
            if matches(inside or path):
                return role
        if inside is None and (paths.is_temporary(path) or self._is_in_sandbox(path)):
            return "scratch"
        # An agent's own folder holds plans and notes, unless the project itself lies in there.
        if roles.is_agent_state(path) and not (inside and roles.is_agent_state(self.root + "/")):
            return "scratch"
        if path in self._files and self._files[path].throwaway:
            return "scratch"
        return roles.role(inside or path)

    def _is_in_sandbox(self, path: str) -> bool:
        """A harness that mounts a project in `/workspace` leaves the room beside it to the agent."""
        if self.root.rpartition("/")[0] != _SANDBOX or not path.startswith(_SANDBOX + "/"):
            return False
        return path.rpartition("/")[0] == _SANDBOX or self.was_created(path)

    def knows(self, path: str) -> bool:
        return path in self._files

    def was_created(self, path: str) -> bool:
        return path in self._files and self._files[path].created

    def was_changed(self, path: str) -> bool:
        return path in self._files and self._files[path].version != self._files[path].original

    def file(self, path: str) -> KnownFile:
        """What is known of the file. From now on, `knows` is true of it."""
        if path not in self._files:
            version = self.new_version()
            self._files[path] = KnownFile(version, version, version)
        return self._files[path]

    def note_created(self, path: str, text: str | None) -> None:
        file = self.file(path)
        if text is None:
            file.output = True
            return
        inside = paths.relative(path, self.root) or path.removeprefix("/")
        file.created, file.throwaway = True, roles.is_throwaway(inside, text)
        if file.throwaway:
            self._throwaways.append(path)

    def note_imports(self, source: str) -> None:
        """A file that the product's source imports is no throwaway, whatever its name."""
        imports = "\n".join(_IMPORT.findall(source)) if self._throwaways else ""
        for path in self._throwaways:
            if roles.name(path) in imports:
                self._files[path].throwaway = False

    def changed_under(self, path: str) -> list[str]:
        """The files at or below a path that the session has changed, and did not create."""
        name = basename(path).lower() if paths.is_absolute(path) else ""
        # Looking for the name first spares most files the slower `relative`.
        near = ((each, file) for each, file in self._recent() if name in each.lower())
        return [
            each
            for each, file in near
            if file.version != file.committed and not file.created and paths.relative(each, path)
        ]

    def within(self, folder: str) -> list[str]:
        """The files in a folder of which we know something that a change would make untrue."""
        start = folder + "/"
        return [
            path
            for path, file in self._recent()
            if path.startswith(start)
            and (file.version not in (file.original, file.deleted) or file.empty_tests or path in self._texts)
        ]

    def matching(self, pattern: str) -> list[str]:
        """The files that a dynamic path may stand for, if their text or an empty test of theirs is known."""
        start, end = paths.fixed_ends(pattern)
        return [
            path
            for path, file in self._recent()
            if (file.empty_tests or path in self._texts) and path.startswith(start) and path.endswith(end)
        ]

    def _recent(self) -> list[tuple[str, KnownFile]]:
        return [*itertools.islice(reversed(self._files.items()), _MOST_SEARCHED)][::-1]

    def text(self, path: str) -> str | None:
        return self._texts.get(path)

    def remember(self, path: str, text: str | None) -> None:
        """Note what a file holds now, or with None that this is no longer known."""
        self.file(path)
        self._size -= len(self._texts.pop(path, ""))
        if text is not None and len(text) <= MAX_FILE:
            self._texts[path] = text
            self._size += len(text)
            while self._size > MAX_REMEMBERED or len(self._texts) > _MOST_SEARCHED:
                self._size -= len(self._texts.pop(next(iter(self._texts))))

    def forget(self) -> None:
        """Forget the text of each file under version control, as after a switch of branch."""
        for path in [path for path in self._texts if not self.was_created(path)]:
            self.remember(path, None)


def _may_be_anywhere(path: str, package: str) -> bool:
    """`packages/api/src/*.ts` lies in one package. `$file` and `packages/*/index.ts` may not."""
    return paths.is_dynamic(path if package == TOP else package)


@lru_cache(maxsize=64)
def _root(folder: str) -> str:
    root = paths.resolve(folder)
    return root if paths.is_absolute(root) else ""
