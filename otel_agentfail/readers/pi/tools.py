"""What the calls of Pi and Oh My Pi do, and how they ended."""

import re
from typing import Any

from otel_agentfail.model import UNKNOWN, Call, FileChange, Outcome
from otel_agentfail.readers.core import denials, framing, results
from otel_agentfail.readers.core.records import dig, whole_number
from otel_agentfail.readers.core.tools import argument, arguments_of, describe, folder_within
from otel_agentfail.readers.pi import edits
from otel_agentfail.readers.pi.schema import Message, NestedCall
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_TOOLS = {"find": Tool("search"), "ast_grep": Tool("search")}
_SHELLS = ("bash", "powershell")
_ADDRESS = regex(r"[a-z][a-z0-9+.-]+://")
"""Oh My Pi reads and writes much that is no file, such as `pr://140`."""
_SELECTOR = regex(r"(?::(?:raw|conflicts|[-+,L\d]{1,200})){1,2}\Z")
"""Oh My Pi names the part of a file to read after its path, as in `app.py:10-20`."""
_LAST_LINE = regex(
    rf"(?P<exited>Command exited with code (?P<code>{framing.EXIT_CODE}))"
    r"|(?P<aborted>\[?Command aborted\]?)"
    r"|(?P<cut>\[(?:Showing (?:lines|last) |\d+ more lines in file|raw output: ).*\])"
    r"|(?P<timed>Wall time: [\d.]+ seconds)"
    r"|(?P<remark>\[Some lines truncated to \d+ chars\]|\(no output\))"
)
_MOST_LAST_LINES = 4
_NEVER_RAN = regex(r'Skipped due to queued user message|Tool call "[^"]*" was not executed')
_NO_FRAMING = regex("")
_STALE = ("Could not find the exact text", "Could not find edits[", "Failed to find expected lines")
_NOTHING_FOUND = ("No matches found", "No files found")


def request(name: str, identifier: str, arguments: object, cwd: str) -> Call:
    call = Call(tool=name or UNKNOWN, id=identifier, arguments=arguments_of(arguments))
    # Oh My Pi has the model state its intent, in other words each time, which would hide a repeated call.
    call.arguments = {key: value for key, value in call.arguments.items() if key not in ("i", "_i")}
    describe(call, _TOOLS.get(name))
    call.cwd = folder_within(cwd, call.cwd)
    if name == "eval" and call.arguments.get("language") == "py":
        cell = Call(tool="execute_code", arguments=call.arguments)
        describe(cell)
        call.kind, call.command = cell.kind, cell.command
    elif _ADDRESS.match(call.path):
        call.kind, call.path, call.changes = "other", "", ()
    elif call.kind == "read":
        call.path = _SELECTOR.sub("", call.path)
    elif call.kind == "edit":
        edits.requested(call)
    return call


def complete(call: Call, result: Message) -> None:
    text, details = result.text, result.details if isinstance(result.details, dict) else {}
    call.output, call.status = text, "error" if result.is_error else "ok"
    if result.is_error and (details.get("executed") is False or _NEVER_RAN.match(text)):
        call.status = "cancelled"
    elif result.is_error and text == "Operation aborted":
        call.status = "interrupted"
    elif dig(details, "async", "state") == "running":
        call.background = True
    elif call.tool in _SHELLS:
        _conclude_command(call, text, result.is_error, whole_number(details.get("exitCode")))
    elif call.kind == "shell":  # An extension's own shell tool may not flag a command that failed.
        call.exit_code = whole_number(details.get("exitCode"))
        results.conclude(call, text, result.is_error or None)
    elif result.is_error is None:
        call.status = "unknown"
    elif result.is_error:
        call.cause = "state_context" if call.kind == "edit" and text.startswith(_STALE) else ""
    else:
        _succeeded(call, result, details)
    if call.status == "error" and call.exit_code is None:
        denials.recognise(call, _NO_FRAMING)


def complete_nested(call: Call, nested: NestedCall) -> None:
    if nested.status == "error":
        complete(call, Message(content=nested.error, is_error=True))
    else:
        call.status = "ok" if nested.status == "ok" else "interrupted"
        call.exit_code = 0 if call.status == "ok" and call.tool in _SHELLS else None
        call.uncaptured = frozenset({"output"})
    if nested.arguments is None:
        call.uncaptured |= {"arguments"}


def outcome(call: Call, text: str) -> Outcome:
    """How a background job ended. It has no flag for a failure, but one that ran to its end has a time."""
    output, found = _unframed(text, may_have_failed=True)
    code = 0 if "timed" in found and "[Command timed out" not in output else None
    if "exited" in found:
        code = int(found["exited"]["code"])
    return Outcome(call=call, status=framing.status_of(code), exit_code=code, output=output)


def _conclude_command(call: Call, text: str, failed: bool | None, code: int | None) -> None:
    """The agent's own lines follow the output, each after an empty line."""
    call.output, found = _unframed(text, may_have_failed=failed is not False or bool(code))
    call.truncated = "cut" in found
    if "exited" in found:
        code = int(found["exited"]["code"])
    if code is not None:
        framing.exited(call, code)
    elif failed:
        stopped = "aborted" in found or text.startswith("[Command cancelled]")
        call.status = "interrupted" if stopped else "error"
    elif failed is None:
        call.status = "unknown"
    else:
        framing.exited(call, 0)


def _unframed(text: str, may_have_failed: bool) -> tuple[str, dict[str | None, re.Match[str]]]:
    found: dict[str | None, re.Match[str]] = {}
    for _ in range(_MOST_LAST_LINES):
        before, _, last = text.rstrip().rpartition("\n\n")
        line = _LAST_LINE.fullmatch(last.lstrip("\n"))
        if not line or (line.lastgroup == "exited" and ("exited" in found or not may_have_failed)):
            break
        text, found[line.lastgroup] = before, line
    return text, found


def _succeeded(call: Call, result: Message, details: dict[str, Any]) -> None:
    if call.kind == "edit":
        edits.made(call, details)
    elif call.kind == "search":
        call.empty = call.output.startswith(_NOTHING_FOUND)
    elif call.kind == "read":
        call.truncated = "cut" in _unframed(call.output, may_have_failed=False)[1]
        # Pi gives a file as it is, with no details. Oh My Pi numbers its lines, or sums it up.
        whole = not (details or call.truncated or call.arguments.get("offset") or len(result.blocks) > 1)
        call.content = call.output if whole else None
    elif argument(call.arguments, "path").startswith("conflict://") and "resolvedPath" in details:
        call.kind, call.changes = "edit", (FileChange(path=argument(details, "resolvedPath")),)
