"""Works out which commands of a shell call ran and which succeeded, and what each of them printed.

A call has one status and one output, however many commands it holds. Three kinds of clue narrow down the
routes through it (see `shell.flow`): the lines that its `echo` commands printed, the complaints that commands
such as `cd` did not print, and the summaries that checkers printed.
"""

from otel_agentfail.facts import colours
from otel_agentfail.facts.checks import sharing
from otel_agentfail.facts.shell import flow, markers, quiet, sections
from otel_agentfail.facts.shell.command import KILLED, Command, Execution, StatusEdges
from otel_agentfail.facts.shell.flow import Constraints, Routes
from otel_agentfail.facts.shell.markers import Marker


def replay(
    commands: list[Command], *, exit_code: int | None, ok: bool | None, output: str | None, truncated: bool
) -> list[Execution]:
    """`commands` is all that `parser.parse` gave for the call."""
    if not commands:
        return []
    if ok is None and exit_code is not None:
        ok = exit_code == 0
    truncated = truncated or output is None
    text = colours.plain(output or "")
    end = commands[-1].end or StatusEdges(((len(commands) - 1, True),), ((len(commands) - 1, False),))
    forgiven = flow.leading_to(commands, end.zero) - flow.ruled_out_by_exit(commands[-1], 0)
    executions = [
        Execution(
            command=command, ran=None, succeeded=None, masked=(index, False) in forgiven, output=text,
            alone=not truncated, truncated=truncated,
        )
        for index, command in enumerate(commands)
    ]  # fmt: skip
    if len(commands) == 1 and end == StatusEdges(((0, True),), ((0, False),)):
        only = executions[0]
        only.ran, only.succeeded, only.exit_code, only.suspect = True, ok, exit_code, ok is False
        return executions

    ends = flow.endings(len(commands), end, ok, exit_code)
    found, clues = _clues(commands, text, ok, truncated)
    routes, known = flow.best_supported(commands, ends, *clues)
    if not known.ran:  # The markers contradict the call's status, so they are some other command's text.
        found = {}
    divided = sections.divide(executions, found, text)
    if not all(routes.certain) and (reported := sharing.reported(executions, known)):
        routes = flow.solve(commands, ends, reported) or routes

    for index, execution in enumerate(executions):
        execution.ran, execution.succeeded = routes.outcome(index)
        execution.suspect = ok is False and (index, False) in ends and (index, False) in routes.edges
    _start_pipelines(executions)
    _give_exit_codes(executions, found, routes, exit_code)
    for section in divided:
        if len(printers := sections.share(section)) > 1:
            sharing.divide(printers)
    return executions


def _clues(
    commands: list[Command], text: str, ok: bool | None, truncated: bool
) -> tuple[dict[int, Marker], list[Constraints]]:
    """The markers in the output, and what it rules out: first with silence as a clue, then without."""
    found, absent = markers.find(commands, text)
    impossible = set() if ok is None else flow.ruled_out_by_exit(commands[-1], int(not ok))
    for index, marker in found.items():
        for status, code in zip(commands[index].reads, marker.codes, strict=False):
            impossible |= flow.ruled_out(status, code)
    if truncated:
        return found, [Constraints(impossible, set(found))]
    impossible.update((index, outcome) for index in absent for outcome in (True, False))
    silent = quiet.unreported_failures(commands, text) | sharing.unreported_failures(commands, text)
    return found, [Constraints(impossible | silent, set(found)), Constraints(impossible, set(found))]


def _start_pipelines(executions: list[Execution]) -> None:
    """The stages of a pipeline start together, whichever of them decides its status."""
    by_command = {id(each.command): each for each in executions}
    for execution in executions:
        source = execution.command.piped_from
        if source is not None and not execution.command.fed and by_command[id(source)].ran:
            execution.ran = True


def _give_exit_codes(
    executions: list[Execution], found: dict[int, Marker], routes: Routes, exit_code: int | None
) -> None:
    """The call's exit code, or one that `echo $?` printed, belongs to the only command that explains it."""
    suspects = [each for each in executions if each.suspect]
    if len(suspects) == 1 or exit_code in KILLED:
        for execution in suspects:
            execution.exit_code = exit_code
    for index, marker in found.items():
        for status, code in zip(executions[index].command.reads, marker.codes, strict=False):
            failed = [edge[0] for edge in status.nonzero if edge in routes.edges and not edge[1]]
            if code and len(failed) == 1:
                executions[failed[0]].exit_code = code
