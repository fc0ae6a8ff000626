"""Works out which commands of a shell call ran and succeeded, from its structure, status and output.

The commands form a graph whose edges are their outcomes. Evidence rules out edges, and what holds on
every remaining way through the graph is known.
"""

from itertools import accumulate

from msgspec import Struct, field

from otel_agentfail.facts.checks import runners, sharing, summaries
from otel_agentfail.facts.shell import markers, quiet
from otel_agentfail.facts.shell.command import START, Command, Edge, Execution, Status

KILLED = frozenset({130, 137, 143})
"""Exit codes of a shell that was stopped from outside."""

_INCIDENTAL = quiet.PROGRAMS | {
    "echo",
    "printf",
    "pushd",
    "popd",
    "pwd",
    "exit",
    "test",
    "conda activate",
    "date",
}


class _Evidence(Struct):
    impossible: set[Edge] = field(default_factory=set)
    ran: set[int] = field(default_factory=set)


class _Ways(Struct):
    edges: set[Edge]
    """Those on some way from the start to the end."""
    certain: list[bool]
    """By command: every way passes it."""


def replay(
    commands: list[Command], *, exit_code: int | None, ok: bool | None, output: str | None, truncated: bool
) -> list[Execution]:
    """`commands` is all that `parser.parse` gave for the call."""
    if not commands:
        return []
    if ok is None and exit_code is not None:
        ok = exit_code == 0
    truncated = truncated or output is None
    text = summaries.plain(output or "")
    end = commands[-1].end or Status(((len(commands) - 1, True),), ((len(commands) - 1, False),))
    forgiven = _leading_to(commands, end.zero) - _passed_on(commands[-1], 0)
    executions = [
        Execution(
            command=command, ran=None, succeeded=None, masked=(index, False) in forgiven, output=text,
            alone=not truncated, truncated=truncated,
        )
        for index, command in enumerate(commands)
    ]  # fmt: skip
    if len(commands) == 1 and end == Status(((0, True),), ((0, False),)):
        only = executions[0]
        only.ran, only.succeeded, only.exit_code, only.suspect = True, ok, exit_code, ok is False
        return executions

    ends = _ends(len(commands), end, ok, exit_code)
    found, echoes = _echoes(commands, text, truncated)
    if ok is not None:
        echoes.impossible |= _passed_on(commands[-1], int(not ok))
    silences = _Evidence(
        echoes.impossible | (set() if truncated else quiet.unreported_failures(commands, text)), echoes.ran
    )
    ways, evidence = _best_supported(commands, ends, silences, echoes)
    if not evidence.ran:
        found = {}
    sections = _divide(executions, found, text)
    if not all(ways.certain) and (reported := _reported(executions, evidence)):
        ways = _solve(commands, ends, reported) or ways

    for index, execution in enumerate(executions):
        _conclude(execution, index, ways)
        execution.suspect = ok is False and (index, False) in ends and (index, False) in ways.edges
    _share_pipelines(executions)
    _give_codes(executions, found, ways, exit_code)
    for section in sections:
        _share_output(section)
    return executions


def _ends(count: int, end: Status, ok: bool | None, exit_code: int | None) -> set[Edge]:
    """The ways for the call to end that agree with its status. A killed shell may have stopped anywhere."""
    ends = set(end.zero if ok else end.nonzero if ok is False else end.zero + end.nonzero)
    if exit_code in KILLED or (ok is False and not ends):
        return {(index, False) for index in range(count)}
    return ends


def _best_supported(commands: list[Command], ends: set[Edge], *known: _Evidence) -> tuple[_Ways, _Evidence]:
    """Tries the evidence from the most to the least, as some of it can mislead."""
    for evidence in (*known, _Evidence()):
        if ways := _solve(commands, ends, evidence):
            return ways, evidence
    anywhere = {(index, False) for index in range(len(commands))} | {(len(commands) - 1, True)}
    return _solve(commands, anywhere, _Evidence()) or _Ways(set(), [False] * len(commands)), _Evidence()


def blame(executions: list[Execution]) -> Command | None:
    """The command that most likely made the call fail; for any other call, its main command."""
    if len(executions) == 1:
        return executions[0].command
    if suspects := [each for each in executions if each.suspect]:
        return max(reversed(suspects), key=_guilt).command
    return max(executions, key=_prominence).command if executions else None


def _guilt(execution: Execution) -> tuple[bool, ...]:
    command = execution.command
    name = command.program.partition(" ")[0]
    return (
        execution.succeeded is False,
        any(form in execution.output for form in (f"{name}: ", f"{name}:1:", f"not found: {name}")),
        command.program not in _INCIDENTAL,
        not execution.masked,
    )


def _prominence(execution: Execution) -> tuple[bool, ...]:
    command = execution.command
    main = command.program not in _INCIDENTAL
    return (
        execution.ran is not False,
        main,
        not command.captured,
        command.piped_from is None or command.piped_from.program in ("echo", "printf"),
        main and (runner := runners.recognise(command)) is not None and bool(runner.kind),
    )


def _leading_to(commands: list[Command], ends: tuple[Edge, ...]) -> set[Edge]:
    edges = set(ends)
    for index in range(len(commands) - 1, -1, -1):
        if (index, True) in edges or (index, False) in edges:
            edges.update(commands[index].after)
    return edges


def _ruled_out(status: Status, code: int) -> set[Edge]:
    zero, nonzero = set(status.zero), set(status.nonzero)
    return zero - nonzero if code else nonzero - zero


def _passed_on(last: Command, code: int) -> set[Edge]:
    """What a closing `exit $status` rules out."""
    return _ruled_out(last.reads[0], code) if last.program == "exit" and last.reads else set()


def _solve(commands: list[Command], ends: set[Edge], evidence: _Evidence) -> _Ways | None:
    # Commands are in order, so a way misses a command exactly if one of its links jumps over it.
    reached, floor = {START}, -1
    entries: list[list[Edge]] = []
    for index, command in enumerate(commands):
        entries.append([edge for edge in command.after if edge in reached and edge[0] >= floor])
        if entries[-1]:
            reached |= {(index, True), (index, False)} - evidence.impossible
        if index in evidence.ran:
            floor = index
    edges = {edge for edge in ends if edge in reached and edge[0] >= floor}
    if not edges:
        return None
    certain, earliest = [False] * len(commands), min(edges)[0]
    for index in range(len(commands) - 1, -1, -1):
        if (index, True) in edges or (index, False) in edges:
            certain[index] = earliest >= index
            edges.update(entries[index])
            earliest = min(earliest, min(entries[index])[0])
    return _Ways(edges, certain)


def _echoes(
    commands: list[Command], text: str, truncated: bool
) -> tuple[dict[int, markers.Marker], _Evidence]:
    if not any(command.program in ("echo", "printf") for command in commands):
        return {}, _Evidence()
    lines = text.split("\n")
    found, absent = markers.find(commands, lines)
    # Go prints this word for each good package, even if the next one fails.
    if "--- FAIL" in text:
        found = {index: marker for index, marker in found.items() if lines[marker.line] != "PASS"}
    evidence = _Evidence(ran=set(found))
    if not truncated:
        evidence.impossible.update((index, outcome) for index in absent for outcome in (True, False))
    for index, marker in found.items():
        for status, code in zip(commands[index].reads, marker.codes, strict=False):
            evidence.impossible |= _ruled_out(status, code)
    return found, evidence


def _reported(executions: list[Execution], known: _Evidence) -> _Evidence | None:
    """What checkers say of themselves: one that printed ran, and one that reported a failure failed."""
    heard = sharing.speakers(executions)
    evidence = _Evidence(set(known.impossible), known.ran | {index for index, _ in heard})
    evidence.impossible.update((index, False) for index, succeeded in heard if succeeded)
    # Only the last can have ended a chain: an earlier one's errors may be a later tool's.
    evidence.impossible.update((index, True) for index, ok in heard if ok is False and index == heard[-1][0])
    return evidence if heard else None


def _conclude(execution: Execution, index: int, ways: _Ways) -> None:
    good, bad = (index, True) in ways.edges, (index, False) in ways.edges
    if ways.certain[index]:
        execution.ran = True
        execution.succeeded = None if good and bad else good
    elif not good and not bad:
        execution.ran = False


def _share_pipelines(executions: list[Execution]) -> None:
    """The stages of a pipeline start together, whichever of them decides its status."""
    by_command = {id(each.command): each for each in executions}
    for execution in executions:
        source = execution.command.piped_from
        if source is not None and not execution.command.fed and by_command[id(source)].ran:
            execution.ran = True


def _give_codes(
    executions: list[Execution], found: dict[int, markers.Marker], ways: _Ways, exit_code: int | None
) -> None:
    suspects = [each for each in executions if each.suspect]
    for execution in suspects if len(suspects) == 1 or exit_code in KILLED else ():
        execution.exit_code = exit_code
    for index, marker in found.items():
        for status, code in zip(executions[index].command.reads, marker.codes, strict=False):
            failed = [edge[0] for edge in status.nonzero if edge in ways.edges and not edge[1]]
            if code and len(failed) == 1:
                executions[failed[0]].exit_code = code


def _divide(
    executions: list[Execution], found: dict[int, markers.Marker], text: str
) -> list[list[Execution]]:
    """Gives each command the output between the markers around it, and groups those that share it."""
    if not found:
        return [executions]
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    sections, first, start = [], 0, 0
    for index, line in [*((index, marker.line) for index, marker in found.items()), (len(executions), -1)]:
        sections.append(executions[first:index])
        section = text[start : offsets[line]]
        for execution in sections[-1]:
            # What went to a file or a variable is often shown after the next marker.
            kept = markers.diverted(execution.command) and not quiet.is_quiet(execution.command)
            lost = any(
                each.target == "/dev/null" and "2" not in each.operator
                for each in execution.command.redirects
            )
            execution.output = text[start:] if kept and not lost else section
        if line >= 0:
            executions[index].output = text[offsets[line] : offsets[line + 1]]
            first, start = index + 1, offsets[line + 1]
    return sections


def _share_output(section: list[Execution]) -> None:
    printers = [
        each
        for each in section
        if each.ran is not False and not quiet.is_quiet(each.command) and markers.echoed(each.command) != ""
        if not each.command.captured
    ]
    heads = [each for each in printers if each.command.piped_from is None]
    if len(heads) == 2 and _shows_log(heads[1].command, heads[0].command):
        reader = heads.pop().command
        heads[0].shown_by = (reader, *reader.piped_to)
    for execution in section:
        own = execution.command
        while own.piped_from is not None:
            own = own.piped_from
        if own.captured or any(each.command is not own for each in heads):
            execution.alone = False
    if len(heads) > 1:
        sharing.divide(heads)


def _shows_log(reader: Command, writer: Command) -> bool:
    """`pytest > log; tail log` is as good as a pipe."""
    return (
        reader.program in ("cat", "tail", "head", "grep")
        and reader.cwd == writer.cwd
        and any(each.operator in (">", "&>") and each.target == reader.argv[-1] for each in writer.redirects)
    )
