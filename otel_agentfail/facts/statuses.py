"""Correcting what was inferred about a call's commands by the exit statuses that its shell gave."""

from otel_agentfail.facts.shell import parser
from otel_agentfail.facts.shell.command import STDOUT, Command, Execution
from otel_agentfail.model import Call
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words
from otel_agentfail.worktree.calls import call_key

_FIRST_SIGNAL = 128
_READS_TO_THE_END = words("tail cat tee wc sort uniq cut tr nl")
_SEARCHES = words("grep egrep fgrep")
_STOPS_AT_A_MATCH = regex(r"-[a-zA-Z0-9]*[qmlL]|--(?:q|si|m|files)")


def apply(call: Call, executions: list[Execution]) -> None:
    """The hook's commands must be ours, one for one. In `sh -c 'pytest; true' | tail` they are not."""
    look = call.observed
    if not look or len(look.statuses) != len(executions) or look.command != call_key("", call.command):
        return
    for status, execution in zip(look.statuses, executions, strict=True):
        alone = parser.parse(call.command[status.start : status.end], call.cwd)
        if [each.program for each in alone] != [execution.command.program] or not _has_own_status(alone[0]):
            return
    codes = {id(each.command): status.code for status, each in zip(look.statuses, executions, strict=True)}
    for status, execution in zip(look.statuses, executions, strict=True):
        execution.ran = status.ran
        if not status.ran:
            execution.succeeded, execution.suspect = None, False
        elif (
            status.code is not None
            and status.code < _FIRST_SIGNAL
            and all(_read_it_all(each, codes.get(id(each))) for each in execution.command.piped_to)
        ):
            execution.succeeded, execution.exit_code = status.code == 0, status.code
            execution.suspect &= status.code != 0


def _has_own_status(only: Command) -> bool:
    """`sh -c '! pytest'` is one command too, with another's status."""
    return not only.end or (set(only.end.zero) <= {(0, True)} and set(only.end.nonzero) <= {(0, False)})


def _read_it_all(reader: Command, code: int | None) -> bool:
    """When `head` closes the pipe, passing tests may exit 1 and a failing compiler 0."""
    if reader.program in _SEARCHES:
        is_silenced = any(each.operator in STDOUT for each in reader.redirects)
        if code not in (0, 1) or is_silenced or any(map(_STOPS_AT_A_MATCH.match, reader.argv)):
            return False
    elif reader.program not in _READS_TO_THE_END or code != 0:
        return False
    return not reader.fed
