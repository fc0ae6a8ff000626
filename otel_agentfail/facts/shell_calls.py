"""What shell calls did, as far as each call tells by itself.

Nothing here depends on earlier calls, so many calls can be examined together. Each question is then asked
of all their commands before the next is, which is much faster than going call by call: the code for one
question stays in the processor's caches.
"""

from collections.abc import Sequence

from msgspec import Struct

from otel_agentfail.facts import side_effects, statuses
from otel_agentfail.facts.blame import blame
from otel_agentfail.facts.checks import ci, reports, scope
from otel_agentfail.facts.checks.reports import Report
from otel_agentfail.facts.checks.verdicts import Checks
from otel_agentfail.facts.files import powershell, shell_changes
from otel_agentfail.facts.files.changes import FileOp
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.replay import replay
from otel_agentfail.facts.searches import queries
from otel_agentfail.facts.shell import parser, pasted
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import FINISHED, Call, Fields

SUCCEEDED = {"ok": True, "error": False}
"""What a call's status says, where it says anything."""
_MOST_HELD = 4_000_000
"""Roughly in bytes. Variables and loops can make a short call's commands very large."""
_PER_COMMAND = 1_000


class CommandFacts(Struct):
    """What one command did, before that is applied to what is known of the files."""

    execution: Execution
    redirected: Sequence[FileOp] = ()
    written: Sequence[FileOp] = ()
    read: Sequence[str] = ()
    checks: Sequence[Fields] = ()
    report: Report | None = None
    """What its output says went wrong, if one of its checks failed."""
    search: Fields | None = None
    side_effect: Fields | None = None
    ci: Fields | None = None


class ShellCall(Struct):
    executions: list[Execution]
    program: str
    """The one that explains the call's status."""
    pasted: list[str]
    """The commands that the shell did not find, and that may be secrets."""
    commands: list[CommandFacts]
    """Those that may have run, and can have done something of note."""


def parse(call: Call, workspace: Workspace) -> list[Command]:
    return parser.parse(powershell.as_posix(call.command, workspace.root), call.cwd)


def examine(calls: Sequence[Call], workspace: Workspace, checks: Checks) -> list[ShellCall]:
    """Examines the first call, and as many after it as fit in memory. None may have been refused.

    The workspace only tells how to spell a path.
    """
    parsed, room = [], _MOST_HELD
    for call in calls:
        parsed.append(parse(call, workspace))
        if (room := room - sum(map(_size, parsed[-1]))) < 0:
            break
    executions = [*map(_replayed, calls, parsed)]
    examined = [*map(_with_commands, calls, executions)]
    _add_deeds([each for shell in examined for each in shell.commands], workspace)
    ended = (shell for call, shell in zip(calls, examined, strict=False) if not call.background)
    _add_results([each for shell in ended for each in shell.commands], workspace, checks)
    return examined


def _size(command: Command) -> int:
    texts = (*command.argv, command.cwd, command.stdin or "", *[each.target for each in command.redirects])
    return _PER_COMMAND + sum(map(len, texts))


def _add_deeds(commands: list[CommandFacts], workspace: Workspace) -> None:
    for each in commands:
        command = each.execution.command
        each.redirected = shell_changes.redirected_by(command)
        each.written = shell_changes.written_by(command)
        each.read = queries.files_read(command)
        each.side_effect = side_effects.of(each.execution)
    for each in commands:
        each.search = queries.of_command(each.execution, workspace)


def _add_results(ended: list[CommandFacts], workspace: Workspace, checks: Checks) -> None:
    for each in ended:
        each.checks, each.ci = checks.of(each.execution), ci.report(each.execution)
    checking = [each for each in ended if each.checks]
    for each in checking:
        each.checks = scope.added(each.checks, each.execution, workspace)
    for each in checking:
        if any(check["check.verdict"] == "fail" for check in each.checks):
            each.report = reports.read(each.execution)


def _replayed(call: Call, commands: list[Command]) -> list[Execution]:
    ended = not call.background and call.status in FINISHED
    exit_code = 1 if call.empty and call.exit_code is None else call.exit_code
    unseen = "output" in call.uncaptured
    by_status = ended and exit_code is None and "exit_code" not in call.uncaptured
    executions = replay(
        commands,
        exit_code=exit_code if ended else None,
        # A runtime may show a non-zero exit as green where it is an answer, as grep's is.
        ok=SUCCEEDED.get(call.status) if by_status else None,
        output=None if unseen or call.background or call.status == "no_result" else call.output,
        truncated=call.truncated or unseen or not ended,
    )
    if ended and call.observed:
        statuses.apply(call, executions)
    return executions


def _with_commands(call: Call, executions: list[Execution]) -> ShellCall:
    missing = pasted.forget_names(executions, call.command, call.output)
    of_note = [
        CommandFacts(each) for each in executions if each.ran is not False and not _is_inert(each.command)
    ]
    return ShellCall(executions, blame(executions), missing, of_note)


def _is_inert(command: Command) -> bool:
    """A short cut: half of all commands only change folder, print a marker or cut output short."""
    if command.redirects or command.fed:
        return False
    if command.argv[0] in ("head", "tail"):
        return command.piped_from is not None and all(
            word.lstrip("-n").isdecimal() or word == "-n" for word in command.argv[1:]
        )
    return command.argv[0] in ("cd", "echo")
