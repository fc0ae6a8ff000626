"""The tools of Cline's editor extension: calls that are written as XML, edits, and results in words."""

import re
from typing import Any

from otel_agentfail.model import Call, FileChange, Replacement, Status
from otel_agentfail.readers.core import framing, results, tools
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

SPEAKING = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
    "plan_mode_response": "response",
}
"""The tools by which the agent speaks to the person and waits, and the argument that holds its words."""

_TOOLS = {
    "replace_in_file": Tool("edit"),
    "apply_diff": Tool("edit"),
    "insert_content": Tool("edit", {"content": ""}),
    "search_and_replace": Tool("edit", {"old": "search", "new": "replace"}),
    "new_rule": Tool("edit"),
    "use_subagents": Tool("delegate"),
    "new_task": Tool("delegate"),
}
_OTHERS = (
    "execute_command read_file write_to_file edit_file delete_file apply_patch search_files list_files "
    "list_code_definition_names codebase_search browser_action use_mcp_tool access_mcp_resource web_fetch "
    "web_search load_mcp_documentation fetch_instructions update_todo_list switch_mode summarize_task "
    "condense use_skill act_mode_respond"
)
_OPENING = regex(f"<({'|'.join([*SPEAKING, *_TOOLS, *_OTHERS.split()])})>")
_PARAMETER = regex(r"<(\w{1,40})>")
_MARK = regex(r"^(?:[-<]{3,} (SEARCH)>?|={3,}|[+>]{3,} (REPLACE)>?)[ \t]*(?:\n|\Z)", re.MULTILINE)
_ROO_LINES = regex(r"\A(?::(?:start|end)_line: ?\d+\n)+-{7}\n")

_CODE = framing.EXIT_CODE
_ENDED = regex(
    rf"Command (?:executed successfully \(exit code ({_CODE})\)\.|failed with exit code ({_CODE})\."
    rf"|executed in terminal [^\n]*?\s(?:Exit code: ({_CODE})|Exit code: <[^\n]*)|executed\.)"
    r"(?:\nOutput:\n?|\s*\Z)"
)
_OPENINGS: dict[str, Status] = {
    "The user denied this operation": "denied",
    '{"status":"denied"': "denied",
    "Skipping tool ": "cancelled",
    "Tool was interrupted and not executed": "cancelled",
    "Task was interrupted before this tool call": "interrupted",
    "Command cancelled.": "interrupted",
    "Command was cancelled by the user": "interrupted",
    "Command terminated by signal ": "error",
    "The command was terminated after exceeding": "error",
    "The tool execution failed": "error",
    "Unable to apply ": "error",
    "<error_details>": "error",
    "Error executing ": "error",
    "File does not exist at path": "error",
}
_RUNNING = ("Command is still running", "Command is running", "Command timed out", "Command execution timed")
_READ_ERROR = regex(r"Error reading file|<files>\s*<file>\s*<path>[^<]*</path>\s*<error>")
_NOTHING_FOUND = ("Found 0 results", "No results found")


def written_calls(text: str) -> tuple[str, list[tuple[str, dict[str, Any]]]]:
    """What the model said apart from the calls that it wrote as XML, and each call's tool and arguments."""
    before, _, after = text.partition("<thinking>")
    text = before + after.partition("</thinking>")[2] if "</thinking>" in after else text
    words, calls, position = [], [], 0
    unclosed = set()
    for found in _OPENING.finditer(text):
        if found.start() < position or found[1] in unclosed:
            continue
        if (end := text.find(f"</{found[1]}>", found.end())) < 0:  # The model only mentions the tool.
            unclosed.add(found[1])
            continue
        words.append(text[position : found.start()])
        calls.append((found[1], _parameters(text[found.end() : end])))
        position = end + len(f"</{found[1]}>")
    return "".join([*words, text[position:]]), calls


def _parameters(body: str) -> dict[str, Any]:
    given, position = {}, 0
    while found := _PARAMETER.search(body, position):
        name, position = found[1], found.end()
        if name in ("args", "file"):  # Roo Code puts these around the usual parameters.
            continue
        # A file's text may hold the closing tag itself.
        end = (body.rfind if name == "content" else body.find)(f"</{name}>", position)
        if end < 0:
            break
        given[name], position = body[position:end].strip("\n"), end
    return given


def describe(call: Call) -> None:
    if path := argument(call.arguments, "absolutePath"):
        call.arguments = {"path": path} | call.arguments
    tools.describe(call, _TOOLS.get(call.tool))
    if call.kind == "edit" and call.path and (diff := argument(call.arguments, "diff")):
        call.changes = (FileChange(path=call.path, replacements=_replacements(diff)),)


def _replacements(diff: str) -> tuple[Replacement, ...]:
    found, old, start = [], None, 0
    for mark in _MARK.finditer(diff):
        piece = diff[start : mark.start()].removesuffix("\n")
        if mark[1]:
            old = None
        elif mark[2] and old is not None:
            found.append(Replacement(old, piece))
        elif old is None:
            old = _ROO_LINES.sub("", piece)
        else:  # The new text has a row of equals signs.
            continue
        start = mark.end()
    return tuple(found)


def conclude(call: Call, text: str, is_error: bool) -> None:
    call.output = text
    if status := next((status for words, status in _OPENINGS.items() if text.startswith(words)), None):
        call.status = status
    elif is_error or (call.kind == "read" and _READ_ERROR.match(text)):
        call.status = "error"
    elif text.startswith("Access to ") and "ignore file settings" in text.partition("\n")[0]:
        call.status, call.policy = "error", "deny-rule"
    elif call.kind != "shell":
        results.conclude(call, text)
        call.empty = True if call.kind == "search" and text.startswith(_NOTHING_FOUND) else call.empty
    else:
        call.status, call.background = "unknown", text.startswith(_RUNNING)
        if ended := _ENDED.match(text):
            call.output = text[ended.end() :]
            if code := ended[1] or ended[2] or ended[3]:
                framing.exited(call, int(code))
