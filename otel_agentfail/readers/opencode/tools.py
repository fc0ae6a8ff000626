"""OpenCode's tools: what a call asks for, and how it ended."""

import re
from typing import Any

from otel_agentfail.model import Call, Status
from otel_agentfail.readers.core import denials, framing, results
from otel_agentfail.readers.core.records import whole_number
from otel_agentfail.readers.core.tools import argument, arguments_of, describe, folder_within
from otel_agentfail.readers.opencode.schema import State
from otel_agentfail.regexes import regex

UNFINISHED = ("pending", "running")

_NO_FRAMING = regex(r"(?:Error: )?")
_REFUSALS: tuple[tuple[str, Status, str], ...] = (
    ("The user rejected permission", "denied", ""),
    ("The user dismissed this question", "denied", ""),
    ("The user has specified a rule which prevents you", "error", "deny-rule"),
    ("Tool execution aborted", "interrupted", ""),
    ("Cancelled", "interrupted", ""),
)
_SHELL_NOTE = regex(r"\n\n<(bash|shell)_metadata>\n([^<]{0,1000})</\1_metadata>\Z")
_CUT_START = regex(r"\A\.\.\.output truncated\.\.\.\n\nFull output saved to: .*\n\n")
_FILE = regex(r"<content>\n?(.*)\n\n\(([^\n]*)\)\n</content>", re.DOTALL)
_LINE_NUMBER = regex(r"^\d{1,9}: ", re.MULTILINE)
_LONG_LINE = "... (line truncated to "


def request(tool: str, identifier: str, arguments: object, folder: str) -> Call:
    call = Call(tool=tool, id=identifier, arguments=arguments_of(arguments))
    given = call.arguments
    call.arguments = given | {"replace_all": given.get("replaceAll"), "patch": given.get("patchText")}
    describe(call)
    call.arguments, call.cwd = given, folder_within(folder, call.cwd)
    return call


def complete(call: Call, state: State) -> bool:
    """Fill in the result. False if it is in no form that we know."""
    metadata = state.metadata or {}
    if state.status == "error":
        _failed(call, state.error)
        return True
    if state.status != "completed" or state.output is None:
        return False
    call.truncated = metadata.get("truncated") is True
    if call.kind == "shell":
        _command(call, state.output, metadata)
        return call.status != "unknown" or not _may_hold_exit_code(metadata)
    # OpenCode hands a call whose arguments it cannot parse to a tool named `invalid`, which completes.
    flagged = True if call.tool == "invalid" else None if call.kind == "other" else False
    results.conclude(call, state.output, flagged)
    if call.kind == "read":
        _read(call)
    elif call.changes:
        _edited(call, metadata)
    return True


def _may_hold_exit_code(metadata: dict[str, Any]) -> bool:
    """A command that a signal ended, or that the person ran, has none."""
    if "exit" in metadata:
        return metadata["exit"] is not None
    return any(type(each) is int for each in metadata.values())


def _failed(call: Call, error: str) -> None:
    call.status, call.output = "error", error
    for opening, status, policy in _REFUSALS:
        if error.removeprefix("Error: ").startswith(opening):
            call.status, call.policy = status, policy
    denials.recognise(call, _NO_FRAMING)


def _command(call: Call, text: str, metadata: dict[str, Any]) -> None:
    note = _SHELL_NOTE.search(text)
    output = _CUT_START.sub("", text[: note.start()] if note else text)
    call.output = "" if output == "(no output)" else output
    if (code := whole_number(metadata.get("exit"))) is not None:
        framing.exited(call, code)
    elif note and "exceeding timeout" in note[2]:
        call.status, call.cause, call.truncated = "error", "resource_limits", True
    else:
        call.status = "interrupted" if note and "User aborted" in note[2] else "unknown"


def _read(call: Call) -> None:
    start = call.output.find("<content>")
    if start < 0 or not (found := _FILE.match(call.output, start)):
        return
    call.output = _LINE_NUMBER.sub("", found[1])
    if found[1].startswith("1: ") and found[2].startswith("End of file") and _LONG_LINE not in call.output:
        call.content = call.output


def _edited(call: Call, metadata: dict[str, Any]) -> None:
    change, recorded = call.changes[0], arguments_of(metadata.get("filediff"))
    if metadata.get("exists") is False:
        change.created, change.before = True, ""
    if "after" in recorded:  # Older versions record the whole file.
        change.before, change.after = argument(recorded, "before"), argument(recorded, "after")
        change.replacements = ()
