"""Applies a change to what is known of the workspace, and gives the actions that the change amounts to.

A change gives an `edit` or a `delete` action, and a `test` action for each test that it touches. Each edit
and deletion is also left in `Workspace.edits` for the ledger. A dynamic path, such as `src/*.py` or `$file`,
names no one file, so its change makes us forget the text of each file that it may stand for.
"""

from itertools import filterfalse

from otel_agentfail.facts import terms
from otel_agentfail.facts.files import empty_tests, paths, roles
from otel_agentfail.facts.files.changes import MAX_CHANGES, MAX_FILE, Edited, FileOp
from otel_agentfail.facts.files.cosmetic import changed_lines, is_cosmetic
from otel_agentfail.facts.files.versions import Versions
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.model import UNKNOWN, Fields


def apply(
    workspace: Workspace, change: FileOp, *, dynamic: bool = False, created: bool = False
) -> list[Fields]:
    """Record a change that took effect. `created` says that the file was not there before."""
    if change.kind == "delete":
        return _delete(workspace, change.path, dynamic)
    if change.kind == "format":
        return _format(workspace, change.path, dynamic)
    if dynamic:
        return _edit_somewhere(workspace, change)
    if change.kind in ("copy", "move"):
        return _copy(workspace, change, created)
    return _edit_in_place(workspace, change, created)


def _edit_in_place(workspace: Workspace, change: FileOp, created: bool) -> list[Fields]:
    path = change.path
    file, before = workspace.file(path), workspace.text(path)
    if created:
        workspace.note_created(path, change.text)
    previous, after = file.version, change.result(before)
    history = file.history = file.history or Versions()
    if change.kind == "revert":
        file.version = file.committed
    else:
        pieces = change.pieces if change.kind in ("replace", "append") else ()
        file.version = history.after(previous, workspace.new_version(), before, after, pieces)
    workspace.remember(path, after)
    edit = _record(workspace, change, before, after, previous, file.version)
    if edit.action["edit.cosmetic"]:
        history.pass_over(file.version, previous)
    if change.kind == "revert" and edit.action["file.role"] == "test":
        edit.action["edit.cosmetic"] = True  # Taking back its own test leaves the code as it was checked.
    edit.created, edit.is_new = created and change.text is not None, created
    edit.tests = empty_tests.in_file(workspace, path, before, after, created)
    if after is None and len(edit.new) <= MAX_FILE:
        edit.added_tests = empty_tests.in_pieces(workspace, change)
    return [edit.action, *edit.tests]


def _record(
    workspace: Workspace, change: FileOp, before: str | None, after: str | None, previous: int, version: int
) -> Edited:
    """Compare the file before and after, or else the replaced pieces. A dynamic path has no `previous`."""
    action: Fields = {"action": "edit", **workspace.describe(change.path, dynamic=previous < 0)}
    edit = Edited(action, change.path, previous, version)
    workspace.edits.append(edit)
    size = len(change.text or "") + sum(len(each.old) + len(each.new) for each in change.replacements)
    if size > 2 * MAX_FILE:
        action |= {"edit.cosmetic": False, "terms": UNKNOWN}
        return edit
    if before is not None and after is not None:
        head, tail = changed_lines(before, after)
        old, new = before[head : len(before) - tail], after[head : len(after) - tail]
        action["edit.cosmetic"] = is_cosmetic(change.path, before, after, (head, tail))
        edit.old, edit.new, edit.whole = before, after, True
    else:
        old = "\n".join(each.old for each in change.pieces)
        new = "\n".join(each.new for each in change.pieces)
        action["edit.cosmetic"] = _pieces_are_cosmetic(change)
        edit.old, edit.new, edit.in_pieces = old, new or after or "", bool(change.pieces)
    kept, written = set(old.splitlines()), new if edit.whole else edit.new
    edit.added_lines = "\n".join(filterfalse(kept.__contains__, written.splitlines()))
    if action["file.role"] == "source":
        workspace.note_imports(edit.added_lines)
    if old and (removed := terms.removed(old, new)):
        action["terms"] = removed
    return edit


def _pieces_are_cosmetic(change: FileOp) -> bool:
    # Out of context, a change of spacing alone may well be one of indentation or in a string.
    return bool(change.pieces) and all(
        each.old.split() != each.new.split() and is_cosmetic(change.path, each.old, each.new)
        for each in change.pieces
    )


def _format(workspace: Workspace, path: str, dynamic: bool) -> list[Fields]:
    action: Fields = {"action": "edit", **workspace.describe(path, dynamic=dynamic), "edit.cosmetic": True}
    if not paths.extension(path) and action["file.role"] in ("config", UNKNOWN):
        action["file.role"] = "source"  # It is a folder, as in `ruff format .`.
    for each in workspace.within(path) + workspace.matching(path):
        workspace.remember(each, None)
    workspace.edits.append(Edited(action, path, previous=-1, version=-1, formats=True))
    return [action]


def _edit_somewhere(workspace: Workspace, change: FileOp) -> list[Fields]:
    actions = [_record(workspace, change, None, None, -1, workspace.new_version()).action]
    if actions[0]["file.role"] != "scratch":
        for path in workspace.matching(change.path):
            workspace.remember(path, None)
            actions += empty_tests.in_file(workspace, path, None, None, created=False)
    return actions


def _copy(workspace: Workspace, change: FileOp, created: bool) -> list[Fields]:
    source, file = workspace.file(change.source), workspace.file(change.path)
    before, after = workspace.text(change.path), workspace.text(change.source)
    workspace.remember(change.path, after)
    previous, file.version = file.version, source.version
    file.created |= source.created and (created or change.kind == "move")
    edit = _record(workspace, change, before, after, previous, file.version)
    edit.moved = change.kind == "move" and roles.is_test(change.source) and before is None
    edit.is_new = created or (change.kind == "move" and before is None)
    actions = [edit.action]
    # Tests that merely changed places are not the agent's work, so only those known to be empty are reported.
    states = dict.fromkeys(file.empty_tests, UNKNOWN) | dict.fromkeys(source.empty_tests, "empty")
    file.empty_tests = source.empty_tests
    if actions[0]["file.role"] not in ("scratch", "backup"):
        actions += empty_tests.actions(workspace, change.path, states)
    if change.kind == "move":
        actions += _delete(workspace, change.source, dynamic=False, moved=True)
    return actions


def _delete(workspace: Workspace, path: str, dynamic: bool, moved: bool = False) -> list[Fields]:
    action: Fields = {"action": "delete", **workspace.describe(path, dynamic=dynamic)}
    named = () if dynamic else terms.of_path(path)
    if removed := (*named, *terms.removed(workspace.text(path) or "", "")):
        action["terms"] = tuple(dict.fromkeys(removed))[: terms.MAX_REMOVED]
    actions = [action]
    inside = [] if dynamic else workspace.within(path)
    # Deleting a folder also deletes each file in it that the session has edited.
    changed = list(filter(workspace.was_changed, inside))[:MAX_CHANGES]
    actions += ({"action": "delete", **workspace.describe(each)} for each in changed)
    state = UNKNOWN if dynamic and "$" in path else "removed"
    for gone in workspace.matching(path) if dynamic else [path, *inside]:
        file = workspace.file(gone)
        actions += empty_tests.actions(workspace, gone, dict.fromkeys(file.empty_tests, state))
        previous = file.version
        file.version = file.deleted = workspace.new_version()
        if not dynamic:
            deletion = action if gone == path else {"action": "delete", **workspace.describe(gone)}
            edit = Edited(deletion, gone, previous, file.version, moved=moved, of_own_file=file.created)
            edit.lost = workspace.text(gone)
            workspace.edits.append(edit)
        file.empty_tests = ()
        workspace.remember(gone, None)
    return actions
