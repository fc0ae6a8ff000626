"""Gemini CLI's tools: their arguments and results as a `Call`."""

from typing import Any

from otel_agentfail.model import Call, Replacement, Status
from otel_agentfail.readers.core import denials
from otel_agentfail.readers.core.records import objects
from otel_agentfail.readers.core.tools import argument, describe
from otel_agentfail.readers.gemini import shell
from otel_agentfail.readers.gemini.schema import StreamRow, ToolCall, parts_of, text_of
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

ENDINGS: dict[str, Status] = {"success": "ok", "error": "error", "cancelled": "interrupted"}
UNDER_WAY = ("validating", "scheduled", "awaiting_approval", "executing")
_DELEGATES = ("invoke_agent", "delegate_to_agent", "codebase_investigator", "generalist", "cli_help")
_TOOLS = dict.fromkeys(_DELEGATES, Tool("delegate"))
_POLICIES = regex(
    r"(?P<hook>Tool execution blocked: |Agent execution stopped by hook: )"
    r'|(?P<deny_rule>Tool execution (?:for "[^"]*" )?denied by policy)'
    r"|(?P<allowed_folders>Path not in workspace|File path must be within one of the workspace)"
    # A headless run that may not ask for approval is not given the tools that need it.
    r'|(?P<approval_required>Tool "(?:run_shell_command|write_file|replace)" not found'
    r'|Tool execution for "[^"]*" requires user confirmation)'
    r"|(?P<built_in>Command injection detected|Command substitution using|Command rejected because)"
)
_BEFORE_REASON = regex("Tool execution blocked: ")
_BAD_REQUEST = regex(
    r'params(?:/\S*)? must |Tool "[^"]*" not found|Could not find an exact match|Failed to edit, '
)
_DENIED = regex(r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)")
_WITHHELD = "Tool result blocked: "
_MASK = "<tool_output_masked>"
_TOO_LARGE = "Output too large. "
_OMITTED = regex(r"\.\.\. \[[\d,.\s]{1,20}(?:characters|lines) omitted\] \.\.\.")
_NOT_THE_FILE = ("IMPORTANT: The file content has been truncated", "Binary content ", "Cannot display ")
_PART_OF_FILE = ("offset", "limit", "start_line", "end_line")
_CREATED = ("Successfully created", "Created new file")
_NOTHING_FOUND = ("No matches found", "No files found")


def request(name: str, identifier: str, arguments: dict[str, Any] | None) -> Call:
    call = Call(tool=name or "unknown", id=identifier, arguments=arguments or {})
    describe(call, _TOOLS.get(name))
    if call.changes and (replacements := call.changes[0].replacements):
        count = call.arguments.get("expected_replacements")
        if call.arguments.get("allow_multiple") is True or (isinstance(count, int) and count > 1):
            first = replacements[0]
            call.changes[0].replacements = (Replacement(first.old, first.new, everywhere=True),)
    return call


def complete(call: Call, record: ToolCall) -> None:
    """Fill in the result from a stored chat."""
    own, shown = _response(call, record), _shown(record.result_display)
    call.status = _status(record, own)
    text = argument(own, "error") or argument(own, "output") or text_of(record.result)
    masked = text.lstrip().startswith(_MASK)
    _unwrap(call, text or (shown if call.status != "ok" else ""))
    if _stopped(call, shown):
        return
    if call.kind == "shell" and text:
        shell.from_result(call, shown, masked)
    elif call.kind == "shell":
        call.output, call.truncated = shown, record.result_display is None
        shell.from_display(call)
    elif call.status != "ok":
        return
    elif call.changes:
        edited(call, record.result_display)
    elif call.kind == "search":
        call.empty = call.output.startswith(_NOTHING_FOUND) if text else None
    elif call.kind == "read" and "output" in own and not shown:
        call.content = _whole_file(call)


def oddity(call: Call, record: ToolCall, line: bytes) -> str:
    """What keeps us from trusting a stored call that is not under way, or ""."""
    if record.status not in ENDINGS:
        return f"status {record.status}" if record.status else "call without `status`"
    own = _response(call, record)
    if call.kind != "shell" or record.status != "success" or "output" in own or text_of(record.result):
        return ""
    # Some chats hold no results at all, and show only what the person saw.
    return "command's result without `output`" if record.result or b'"functionResponse"' in line else ""


def complete_streamed(call: Call, row: StreamRow) -> None:
    """Fill in the result from headless output, which holds only what a person would have seen."""
    call.status = ENDINGS.get(row.status, "unknown")
    call.output = (row.error and row.error.message) or row.output or ""
    call.truncated = row.output is None and row.error is None
    if _stopped(call, row.output or ""):
        return
    if call.kind == "shell":
        shell.from_display(call)
    elif call.kind == "search" and call.status == "ok" and row.output:
        call.empty = row.output.startswith(_NOTHING_FOUND)


def _response(call: Call, record: ToolCall) -> dict[str, Any]:
    """What the model was told of this call. A record may also hold the responses to its siblings."""
    responses = [part.function_response for part in parts_of(record.result) if part.function_response]
    own = (each.response or {} for each in responses if each.id == call.id or len(responses) == 1)
    return next(own, {})


def _status(record: ToolCall, response: dict[str, Any]) -> Status:
    if record.status in ENDINGS:
        return ENDINGS[record.status]
    if argument(response, "error"):
        return "error"
    return "ok" if response and not record.status else "unknown"


def _whole_file(call: Call) -> str | None:
    partial = call.truncated or any(call.arguments.get(name) is not None for name in _PART_OF_FILE)
    return None if partial or call.output.lstrip().startswith(_NOT_THE_FILE) else call.output


def _stopped(call: Call, shown: str) -> bool:
    """Whether a person, a policy or a fault in the request kept the tool's own result from us."""
    if _DENIED.match(call.output) and call.status != "ok":
        call.status = "denied"
    elif call.status != "ok" and call.output.startswith("[Operation Cancelled]"):
        call.status = "interrupted"
    elif shown.startswith(_WITHHELD) and call.status == "error":  # The tool ran, and a hook hid how it went.
        call.status, call.output, call.truncated = "unknown", "", True
    elif (found := _POLICIES.match(call.output)) and (
        call.status == "error" or (call.kind == "shell" and found["built_in"])
    ):
        name = str(found.lastgroup).replace("_", "-")
        call.status, call.policy = "error", f"hook:BeforeTool:{call.tool}" if name == "hook" else name
        denials.recognise(call, _BEFORE_REASON)
    elif call.status == "error" and _BAD_REQUEST.match(call.output):
        call.cause = "state_context"
    else:
        return call.status == "interrupted"
    return True


def _unwrap(call: Call, text: str) -> None:
    """Fill in the output, without the tags and notices that Gemini CLI puts around it."""
    if text.endswith("</hook_context>"):
        text = text.partition("\n\n<hook_context>")[0]
    if text.lstrip().startswith(_MASK):
        text = text.lstrip().removeprefix(_MASK).rpartition("\n" + _TOO_LARGE)[0].strip()
        call.truncated = True
    for _ in range(2):  # The notice of a cut may stand inside the tags or outside them.
        if text.startswith(_TOO_LARGE):
            text, call.truncated = text.partition("\n")[2], True
        if text.startswith("<untrusted_context>\n") or call.truncated:
            text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    call.output = text
    call.truncated = call.truncated or _OMITTED.search(text) is not None


def _shown(display: object) -> str:
    """What the person saw. It is recorded as text, or as a terminal's lines of styled pieces."""
    if isinstance(display, list):
        display = "\n".join(
            "".join(argument(piece, "text") for piece in objects(line)).rstrip()
            for line in display
            if isinstance(line, list)
        )
    return display.rstrip() if isinstance(display, str) else ""


def edited(call: Call, shown: object) -> None:
    change, display = call.changes[0], shown if isinstance(shown, dict) else {}
    before, after = display.get("originalContent"), display.get("newContent")
    change.created = display.get("isNewFile") is True or call.output.startswith(_CREATED)
    change.before = "" if change.created else before if isinstance(before, str) else None
    if isinstance(after, str):  # The runtime mends a near miss, and a person may change the edit.
        change.after, change.replacements = after, ()
