"""Which program a shell call is about: the one that made it fail, or else its main one."""

from otel_agentfail.facts.checks import runners
from otel_agentfail.facts.shell import quiet
from otel_agentfail.facts.shell.command import KILLED, NOT_FOUND, Execution
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_INCIDENTAL = quiet.PROGRAMS | words("echo printf pushd popd pwd exit test date") | {"conda activate"}
"""These are seldom what a call is for."""
_NAME_THEMSELVES = words("ls cat head tail wc sort stat du find kill") | {"git status"}
"""These seldom fail, and the output shows it when they do."""
_REFUSED_ARGUMENT = regex(r"(?m)^(?:fatal:|error: pathspec)[^'\n]{0,200} '([^'\n]+)'|no matches found: (.*)")
"""How git and zsh name an argument that they cannot use. Other mentions may be of an earlier success."""
_ENDING = 2_000


def blame(executions: list[Execution]) -> str:
    if len(executions) == 1:
        return executions[0].command.program
    if suspects := [each for each in executions if each.suspect]:
        culprit = max(reversed(suspects), key=_guilt) if len(suspects) > 1 else suspects[0]
        return _awaited(culprit, executions).command.program
    return max(executions, key=_prominence).command.program if executions else ""


def _guilt(execution: Execution) -> tuple[bool, ...]:
    """The reasons to blame a command, strongest first."""
    command = execution.command
    name = command.argv[0] if command.name == UNKNOWN else command.name
    is_named = any(form in execution.output for form in (f"{name}: ", f"{name}:1:", f"not found: {name}"))
    is_silenced = quiet.diverts_errors(command) and execution.exit_code not in KILLED
    return (
        execution.succeeded is False,
        is_named or (name == "git" and "fatal: not a git repository" in execution.output),
        not _refused_arguments(execution.output).isdisjoint(command.argv[1:]),
        command.program not in _INCIDENTAL,
        is_named or command.program not in _NAME_THEMSELVES or is_silenced,
        not execution.masked,
    )


def _refused_arguments(output: str) -> set[str]:
    """In `git add a.py && git push`, the line "fatal: pathspec 'a.py' did not match" is the first one's."""
    return {quoted or glob for quoted, glob in _REFUSED_ARGUMENT.findall(output[-_ENDING:])}


def _awaited(culprit: Execution, executions: list[Execution]) -> Execution:
    """`wait` only passes on the status of what was started in the background."""
    if culprit.command.program != "wait" or culprit.exit_code == NOT_FOUND:
        return culprit
    started = [each for each in executions if each.command.background and each.ran is not False]
    return max(reversed(started), key=lambda each: (_guilt(each)[:3], _prominence(each)), default=culprit)


def _prominence(execution: Execution) -> tuple[bool, ...]:
    """The reasons to take a command for the main one, strongest first."""
    command = execution.command
    main = command.program not in _INCIDENTAL
    return (
        execution.ran is not False,
        main,
        not command.captured,
        command.piped_from is None or command.piped_from.program in ("echo", "printf"),
        main and (runner := runners.recognise(command)) is not None and bool(runner.kind),
    )
