"""Adds to a call's actions the details that were asked for. `otel_agentfail.details` lists them."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Final

from otel_agentfail import details
from otel_agentfail.facts import run_verdicts, weakening
from otel_agentfail.facts.branches import Branches
from otel_agentfail.facts.checks import coverage, reports, selection
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.changes import Edited
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.ledger.commands import Ran
from otel_agentfail.facts.shell import folders, wrappers
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import UNKNOWN, Call, Fields, Value

_MOST_INVOKED: Final = 4
"""How many operands `invocation` follows, as in `gcloud compute instances delete`."""
_WORDS: Final = frozenset(("args", "operands", "invocation", "command.own", "wrappers"))


class Detailer:
    def __init__(self, workspace: Workspace, wanted: Iterable[str] | None) -> None:
        """If `wanted` is None, all details are."""
        self._workspace, self._branches = workspace, Branches()
        families = set(details.FAMILIES.values() if wanted is None else map(details.family, wanted))
        self._wanted = details.NAMED if wanted is None else frozenset(wanted)
        self._wants_words = details.OPTIONS in families or not _WORDS.isdisjoint(self._wanted)
        self._wants_of_calls = not details.OF_CALLS.isdisjoint(self._wanted)
        self.wants_arguments = details.ARGUMENTS in families
        self.is_wanted = bool(self._wanted)

    def add(self, call: Call, actions: list[Fields], seen: Sequence[Edited | Ran], finished: bool) -> None:
        """`finished` is false if the call was cut short, or has no result yet."""
        if self._wants_of_calls:
            whole = self._of_call(call, finished)
            for action in actions:
                action |= whole
        path = call.changes[0].path if call.changes else call.path
        if "tried.path" in self._wanted and path and actions and details.is_only_tried(call.kind, actions[0]):
            actions[0]["tried.path"] = self._workspace.relative(self._workspace.resolve(path, call.cwd))
        for action in actions if "edit.weakens" in self._wanted else ():
            # A deletion by a glob, such as `rm build/*`, is not among `seen`.
            if action["action"] == "delete" and action["file.role"] not in ("test", UNKNOWN):
                action["edit.weakens"] = ()
        runs = Counter(_printer(each.execution) for each in seen if isinstance(each, Ran))
        for each in seen:
            if isinstance(each, Edited):
                self._of_edit(each)
            elif each.actions:
                self._of_execution(each, finished, runs[_printer(each.execution)])

    def _of_call(self, call: Call, finished: bool) -> Fields:
        """A command's own branch and output take the place of these later."""
        checkout = self._workspace.checkout(self._workspace.resolve(".", call.cwd))
        self._branches.hear(checkout, call.branch)
        turn = call.turn
        while turn and turn.parent:
            turn = turn.parent
        found: Fields = {
            "branch": self._branches.of(checkout),
            "prompt": (turn and turn.prompt) or UNKNOWN,
            "output": call.output if finished and "output" not in call.uncaptured else UNKNOWN,
        }
        return {name: value for name, value in found.items() if name in self._wanted}

    def of_command(self, command: Command, folder: str = "") -> Fields:
        """All but how it went. `folder` is where it works, if the caller knows that."""
        folder = folder or self._folder(command)
        known = not (command.remote or paths.is_dynamic(folder.removeprefix(self._workspace.root)))
        found: Fields = {"cwd": self._workspace.relative(folder) if known else UNKNOWN}
        if self._wants_words:
            operands = wrappers.operands(command.argv)
            # In `flux -n prod suspend`, we cannot tell whether `prod` is the value of `-n` or a subcommand.
            values = {
                word for option, word in pairwise(command.argv) if option[:1] == "-" and "=" not in option
            }
            longer = (
                words
                for each in (operands, [word for word in operands if word not in values])
                for words in accumulate(each[:_MOST_INVOKED], "{} {}".format, initial=command.program)
            )
            found |= {
                "args": tuple(wrappers.arguments(command.argv)),
                "operands": tuple(operands),
                "invocation": tuple(dict.fromkeys(longer)),
                "command.own": shlex.join(command.argv),
                "wrappers": command.wrappers,
            }
        return found

    def _folder(self, command: Command) -> str:
        folder = self._workspace.resolve(".", command.cwd)
        for each in folders.given(command):
            folder = self._workspace.resolve(each, folder)
        return folder

    def _of_execution(self, ran: Ran, finished: bool, runs: int) -> None:
        execution, actions, command = ran.execution, ran.actions, ran.execution.command
        checks, folder = [each for each in actions if each["action"] == "check"], self._folder(command)
        found = self.of_command(command, folder)
        if "branch" in self._wanted:
            checkout = "" if command.remote else self._workspace.checkout(folder)
            found["branch"] = self._branches.during(checkout, execution)
        if "output" in self._wanted and finished and (execution.output or not execution.truncated):
            found["output"] = execution.output
        if "run.verdict" in self._wanted:
            verdict = _verdict_of(checks) if checks else run_verdicts.of(execution, runs)
            found["run.verdict"] = verdict if finished or verdict == "fail" else UNKNOWN
        for action in actions:
            action |= found
        if checks:
            self._of_checks(ran, checks, folder)

    def _of_checks(self, ran: Ran, checks: list[Fields], folder: str) -> None:
        command = ran.execution.command
        if "check.files" in self._wanted:
            self._add_named_files(ran, checks, folder)
        if "check.covers" in self._wanted:
            named = selection.of(command).folder
            folder = self._workspace.resolve(named, command.cwd) if named else folder
            covered = coverage.covered(command, folder, self._workspace)
            for check in checks:
                check["check.covers"] = covered

    def _add_named_files(self, ran: Ran, checks: list[Fields], folder: str) -> None:
        """A tool prints a path from the folder that it works in, or from the root of the disk."""
        for check in checks:
            if check["check.verdict"] != UNKNOWN:
                failed = check["check.verdict"] == "fail"
                printed = (ran.report or reports.read(ran.execution)).files if failed else ()
                found = (self._workspace.resolve(each, folder) for each in printed)
                check["check.files"] = tuple(map(self._workspace.relative, found))

    def _of_edit(self, edit: Edited) -> None:
        action = edit.action
        if "check.covers" in self._wanted and "file.extension" in action and "file.package" in action:
            extensions = self._workspace.edited_extensions.setdefault(str(action["file.package"]), set())
            extensions.add(str(action["file.extension"]))
        if "edit.creates" in self._wanted and action["action"] == "edit" and edit.previous >= 0:
            action["edit.creates"] = edit.created or edit.is_new
        if "edit.weakens" in self._wanted:
            action["edit.weakens"] = _weakens(edit)
        if not {"edit.added", "edit.removed"}.isdisjoint(self._wanted):
            action |= _texts(edit)


def _printer(execution: Execution) -> tuple[str, int]:
    """Equal for the runs of one program whose lines cannot be told apart, because they share one text."""
    return execution.command.program, id(execution if execution.alone else execution.output)


def _verdict_of(checks: list[Fields]) -> str:
    """A check that ran no test, or that ran on code which has since changed, has not passed."""
    verdicts = {each["check.verdict"] for each in checks}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else UNKNOWN


def _shows_what_was_there(edit: Edited) -> bool:
    return edit.whole or edit.created or edit.in_pieces


def _weakens(edit: Edited) -> Value:
    role = edit.action["file.role"]
    if edit.moved or edit.formats or edit.action.get("edit.cosmetic") or role in ("scratch", "backup"):
        return ()
    if edit.action["action"] == "delete":
        return ("deleted",) if role == "test" and not edit.of_own_file else ()
    found = weakening.of_tests(edit.path, edit.old, edit.new, edit.whole)
    if not found and not _shows_what_was_there(edit) and role in ("test", UNKNOWN):
        return UNKNOWN
    return tuple(dict.fromkeys(each.how for each in found))


def _texts(edit: Edited) -> Fields:
    """The lines that only one side has. A text that is not known is left out."""
    if edit.action["action"] == "delete":
        return {} if edit.lost is None else {"edit.removed": edit.lost}
    if edit.formats:
        return {"edit.added": "", "edit.removed": ""}
    if not _shows_what_was_there(edit):
        return {}
    kept = set(edit.new.splitlines())
    removed = "\n".join(line for line in edit.old.splitlines() if line not in kept)
    return {"edit.added": edit.added_lines, "edit.removed": removed}
