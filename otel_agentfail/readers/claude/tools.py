"""Claude Code's tools: their arguments and results as a `Call`."""

import re
from typing import Any

from otel_agentfail.model import Call
from otel_agentfail.readers.claude import refusals
from otel_agentfail.readers.claude.schema import Block, Details, Part, Record
from otel_agentfail.readers.core import records
from otel_agentfail.readers.core.tools import describe
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_TOOLS = {
    "NotebookEdit": Tool("edit", {"path": "notebook_path"}),
    "NotebookRead": Tool("read", {"path": "notebook_path"}),
}
_FILE_REFUSALS = {
    "file_not_found": "environment_platform",
    "path_not_found": "environment_platform",
    "text_not_found": "state_context",
    "text_repeated": "state_context",
}
_EXIT_CODE = regex(r"Exit code (-?\d{1,10})(?:\r?\n|$)")
_LAUNCHED = regex(
    r"Command (?:running in background with ID: |was manually backgrounded by user with ID: "
    r"|did not complete within .{0,40} moved to the background \(ID: )([\w-]+)"
)
_AGENT_ID = regex(r"agentId: ([\w-]+)")
_CUT = regex(r"\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.")
_SAVED_TO = regex(r"Full output saved to: (.+)")
_PERSISTED = "<persisted-output>"
_LONGEST_NOTICE = 1000
_NOTHING_FOUND = ("No matches found", "No files found")
_NO_OUTPUT = ("(Bash completed with no output)", "(No content)", "Tool ran without output or errors")
_NO_DETAILS = Details()
_CONTENT: Any = str | list[Part]


def text_of(content: str | list[Part] | list[Block] | None) -> str:
    if isinstance(content, list):
        if len(content) == 1:
            return content[0].text or ""
        return "\n".join([part.text for part in content if part.text])
    return content or ""


def has_text(block: Block) -> bool:
    """Whether a result's content, if it has any, is text or a list of parts."""
    return records.opening(block.content) in (b"", b'"', b"[", b"n")


def request(block: Block) -> Call:
    call = Call(tool=block.name or "unknown", id=block.id, arguments=block.input or {})
    describe(call, _TOOLS.get(call.tool))
    return call


def complete(call: Call, block: Block, record: Record) -> Details:
    """Fill in the call's result."""
    call.output = text_of(records.part(block.content, _CONTENT))
    if block.is_error:
        _failed(call, record)
        return _NO_DETAILS
    call.status = "ok"
    details = records.part(record.tool_use_result, Details) or _NO_DETAILS
    if call.kind == "shell":
        _shell_succeeded(call, details)
    elif call.changes:
        change = call.changes[0]
        change.created = details.type == "create" or call.output.startswith("File created successfully")
        change.before = "" if change.created else details.original_file or details.original_file_contents
    elif call.kind == "read" and (file := details.file) and file.start_line <= 1:
        call.content = file.content if file.num_lines == file.total_lines else None
    elif call.kind == "search":
        call.empty = not call.output.strip() or call.output.startswith(_NOTHING_FOUND)
    elif call.kind == "delegate":
        launched = details.status in ("async_launched", "teammate_spawned")
        call.background = launched or call.output.startswith("Async agent launched")
    return details


def task_id(call: Call, details: Details) -> str:
    """The id under which later records speak of the background command or subagent that a call started."""
    if call.kind == "shell":
        found = _LAUNCHED.match(call.output)
        return details.background_task_id or (found[1] if found else "")
    if call.kind == "delegate":
        found = _AGENT_ID.search(call.output)
        return details.agent_id or (found[1] if found else "")
    return ""


def saved_output(call: Call, details: Details) -> str:
    """The name of the file that holds the whole of an output too large for the transcript."""
    found = _SAVED_TO.search(call.output, 0, _LONGEST_NOTICE) if call.output.startswith(_PERSISTED) else None
    path = details.persisted_output_path or (found[1].strip() if found else "")
    return re.split(r"[/\\]", path)[-1]


def _failed(call: Call, record: Record) -> None:
    text = call.output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if call.kind == "shell" and (found := _EXIT_CODE.match(text)):
        call.exit_code = int(found[1])
        text = text[found.end() :]
    call.status, call.policy = refusals.classify(text, record, call)
    call.output = "" if text == "Error" else text
    refusals.recognise_gate(call, record)
    call.truncated = _CUT.search(text) is not None
    if record.tool_result_file_refusal:
        call.cause = _FILE_REFUSALS.get(record.tool_result_file_refusal.reason, "")
    elif record.tool_input_invalid:
        call.cause = "state_context"


def _shell_succeeded(call: Call, details: Details) -> None:
    call.background = bool(task_id(call, details))
    if details.interrupted:
        call.status = "interrupted"
    elif not call.background:
        # Where exit 1 is an answer (grep, diff, test), the runtime reports success with an interpretation.
        call.exit_code = 1 if details.return_code_interpretation else 0
    if details.return_code_interpretation == "No matches found":
        call.empty = True
    if call.output in _NO_OUTPUT or call.output == details.return_code_interpretation:
        call.output = ""
    call.truncated = call.output.startswith(_PERSISTED) or _CUT.search(call.output) is not None
