"""The actions of one shell call, command by command."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from otel_agentfail.facts.checks import scope, verdicts
from otel_agentfail.facts.files import editing, patches, paths, scripts
from otel_agentfail.facts.files.changes import MAX_CHANGES, Edited, FileOp
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.ledger.commands import Ran
from otel_agentfail.facts.shell import options
from otel_agentfail.facts.shell.command import UNREAD, Command, Execution
from otel_agentfail.facts.shell_calls import CommandFacts
from otel_agentfail.model import UNKNOWN, Fields
from otel_agentfail.tables import words

_PLUMBING = words(
    """cd pushd popd echo printf true false : set unset export exit return break continue test [ [[ read shift
    wait"""
)
_FILTERS = words(
    "head tail grep egrep fgrep rg sed awk cut sort uniq wc tr jq yq tee cat nl column less more paste"
)
_MOVES_THE_TREE = frozenset(
    f"git {verb}"
    for verb in ("checkout", "switch", "reset", "stash", "pull", "merge", "rebase", "cherry-pick", "revert")
)
_MAX_COMPLAINTS = 5_000
_MAX_PATCH_WORDS = 10


def is_meaningful(command: Command) -> bool:
    """Whether a command deserves an action of its own, as `cd` and the `tail` of `pytest | tail` do not."""
    if command.program in _PLUMBING or (command.program == "cat" and command.stdin is not None):
        return False
    return not (command.piped_from and not command.fed and command.program in _FILTERS)


class ShellActions:
    """Collects the actions of one call."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.actions: list[Fields] = []
        self.seen: list[Edited | Ran] = []
        """The edits and commands behind the actions, which the ledger needs in full."""
        self._changed: dict[str, tuple[int, int, list[Fields]]] = {}
        """For each file: its version before the call, the position of its first change, and its actions."""
        self._stashed_at: int | None = None

    def add(self, facts: CommandFacts, *, judge: bool) -> None:
        """`judge` is false if the call's checks have no result yet."""
        execution = facts.execution
        command = execution.command
        if command.argv[0] == UNREAD:
            self.actions.append({"action": UNKNOWN})
            return
        script = scripts.of(execution, self._workspace)
        found = [] if command.remote else self._file_actions(facts, script)
        if judge and (script or facts.checks):
            wrote = script and any(map(self._changes_project, found))
            found += self.checks(execution, facts.checks, None if wrote else script)
        if facts.search:
            found.append(facts.search)
        if facts.side_effect:
            found.append(facts.side_effect)
        if facts.ci:
            found.insert(0, facts.ci)
        if not found and is_meaningful(command):
            found.append({"action": "run"})
        for action in found:
            action["program"] = command.program
        self.actions += found
        self.seen += [*self._workspace.take_edits(), Ran(execution, found, facts.report)]
        if command.program.startswith("git "):
            self._follow_git(command)

    def checks(
        self, execution: Execution, checks: Sequence[Fields], script: scripts.ScriptRun | None
    ) -> list[Fields]:
        """The command's `checks`, or else the check that its script is."""
        if not checks and script and script.tries_project:
            checks = scope.added([verdicts.script(execution)], execution, self._workspace)
        for check in checks:
            scope.note(check, self._workspace)
        return list(checks)

    def _changes_project(self, action: Fields) -> bool:
        """A script that changes the project is an edit and no check. A report that it writes is no change."""
        if action["action"] != "edit":
            return False
        if action["file.role"] in ("docs", "config"):
            path = self._workspace.resolve(str(action["file.path"]), self._workspace.root)
            return not (self._workspace.knows(path) and self._workspace.file(path).output)
        return action["file.role"] in ("source", "test", UNKNOWN)

    def _file_actions(self, facts: CommandFacts, script: scripts.ScriptRun | None) -> list[Fields]:
        execution, redirected = facts.execution, facts.redirected
        if not (script or redirected or facts.written or facts.read):
            return []
        command = execution.command
        if script and script.tries_project:
            # Code that tries the project writes its fixtures to places that it makes up.
            changes: Sequence[FileOp] = [
                change for change in script.changes if not paths.is_dynamic(change.path)
            ]
        else:
            changes = script.changes if script else self._written_by(execution, facts.written)
        read = () if redirected else facts.read
        if read and not script and _was_refused(execution):
            read = ()
        actions = [self._read(word, command.cwd) for word in read[:MAX_CHANGES]]
        for change in (*changes[:MAX_CHANGES], *redirected):
            actions += self._apply(change, command.cwd)
        if len(changes) > MAX_CHANGES:
            actions.append({"action": UNKNOWN})
        return actions

    def _written_by(self, execution: Execution, changes: Sequence[FileOp]) -> Sequence[FileOp]:
        if changes and _was_refused(execution):
            # A formatter that fails on one file has still rewritten the others.
            changes = [change for change in changes if change.kind == "format"]
        if changes and changes[0].path == paths.ANYWHERE:
            return self._patch_file(execution.command) or changes
        return changes

    def _read(self, word: str, cwd: str) -> Fields:
        path = self._workspace.resolve(word, cwd)
        self._workspace.file(path)  # From now on the file is known to exist.
        return {"action": "read", **self._workspace.describe(path, dynamic=self._is_dynamic(path))}

    def _patch_file(self, command: Command) -> list[FileOp]:
        """The changes in a patch that the agent saved before applying it."""
        if "-R" in command.argv or "--reverse" in command.argv:
            return []
        for word in (*command.argv[1:_MAX_PATCH_WORDS], *(each.target for each in command.redirects)):
            if text := self._workspace.text(self._workspace.resolve(word, command.cwd)):
                return patches.changes(text)
        return []

    def _is_dynamic(self, path: str) -> bool:
        return (
            paths.is_dynamic(path.removeprefix(self._workspace.root)) and self._workspace.text(path) is None
        )

    def _apply(self, change: FileOp, cwd: str) -> list[Fields]:
        workspace = self._workspace
        path = workspace.resolve(change.path, cwd)
        change = replace(change, path=path, source=change.source and workspace.resolve(change.source, cwd))
        if self._is_dynamic(path) or change.kind == "format":
            return editing.apply(workspace, change, dynamic=self._is_dynamic(path))
        if change.kind == "revert":
            reverted = workspace.changed_under(path)[:MAX_CHANGES]
            return [action for each in reverted for action in self._track(FileOp("revert", each))]
        return self._track(change)

    def _track(self, change: FileOp) -> list[Fields]:
        """Apply a change. If that leaves the file as the call found it, the call has not changed it."""
        # The shell does not tell whether a file was there, but agents look at a file before they replace it.
        created = change.kind in ("write", "copy") and not self._workspace.knows(change.path)
        file = self._workspace.file(change.path)
        version, start, actions = self._changed.setdefault(change.path, (file.version, len(self.actions), []))
        applied = editing.apply(self._workspace, change, created=created)
        actions += applied
        if file.version == version:
            del self._changed[change.path]
            self._note_probes(start)
            for action in actions:
                if action["action"] == "edit":
                    action["edit.cosmetic"] = True
                    action.pop("terms", None)
        return applied

    def _follow_git(self, command: Command) -> None:
        if command.program.startswith("git worktree") and "add" in command.argv:
            given = options.split(command.argv[command.argv.index("add") + 1 :], ("-b", "-B", "--reason"))
            for folder in given.operands[:1]:
                self._workspace.checkouts.add_worktree(self._workspace.resolve(folder, command.cwd))
        if " ".join(command.program.split()[:2]) not in _MOVES_THE_TREE:
            return
        # With one of these the files stay as they are, or only the named ones change.
        if not {"-b", "-c", "--", "list", "show", "drop"}.isdisjoint(command.argv):
            return
        self._workspace.forget()
        if command.program.startswith("git stash"):
            if "pop" not in command.argv and "apply" not in command.argv:
                self._stashed_at = len(self.actions)
            elif self._stashed_at is not None:
                self._note_probes(self._stashed_at)

    def _note_probes(self, start: int) -> None:
        """In `git stash; pytest; git stash pop`, the check is about other code than the project now holds."""
        for action in self.actions[start:]:
            if action["action"] == "check":
                action["check.probe"] = True


def _was_refused(execution: Execution) -> bool:
    """Whether a file command failed, by its status or, where that is hidden, by its own complaint."""
    if execution.succeeded is not None:
        return not execution.succeeded
    name = execution.command.name
    speaker = "error|fatal" if name == "git" else re.escape(name)
    return bool(re.search(rf"(?m)^(?:{speaker}): (?!warning)", execution.output[:_MAX_COMPLAINTS]))
