"""Codex's tools: what was asked, and the runtime's own account of it, as a `Call`."""

import re
from typing import Any
from urllib.parse import unquote

from otel_agentfail import quoting
from otel_agentfail.model import Call, FileChange
from otel_agentfail.readers.codex import results
from otel_agentfail.readers.codex.schema import Item, texts
from otel_agentfail.readers.core.records import objects
from otel_agentfail.readers.core.tools import argument, arguments_of, command_line, describe, folder_within
from otel_agentfail.regexes import regex

POLL = "write_stdin"
COMMANDS = ("exec_command_end", "CommandExecution", "command_execution")
PATCHES = ("patch_apply_end", "FileChange", "file_change")
_SEARCHES = ("WebSearch", "web_search", "web_search_end")
_SERVED = (
    *("mcp_tool_call_end", "McpToolCall", "mcp_tool_call"),
    *("dynamic_tool_call_response", "DynamicToolCall", "collab_tool_call"),
)
ACCOUNTS = frozenset((*COMMANDS, *PATCHES, *_SEARCHES, *_SERVED))
"""The types of `Item` in which the runtime gives its own account of a call."""

_SHELL = r"(?:\S*[/\\])?(?:(?:ba|z|da)?sh|pwsh|powershell)(?:\.exe)?(?: -No\w+)* -(?:l?c|Command)"
_RUNS_SCRIPT = regex(_SHELL, re.IGNORECASE)
_WRAPPED = regex(rf"""{_SHELL} ((?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s'"\\])++)""", re.DOTALL)
_FILE_URL = regex(r"file://(?:/(?=[A-Za-z]:))?")


def request(name: str, given: object, cwd: str) -> Call:
    """A call as the model issued it, in a turn whose folder is `cwd`."""
    call = Call(tool=name or "unknown", arguments=arguments_of(given))
    describe(call)
    words = call.arguments.get("command")
    if name == "container.exec":
        call.kind = "shell"
    if call.kind == "shell" and isinstance(words, list):
        if len(words) > 1 and words[0] in ("apply_patch", "applypatch"):
            call.kind, call.command, call.patch = "edit", "", str(words[1])
        else:
            call.command = script(words)
    call.cwd = folder_within(cwd, call.cwd)
    return call


def script(command: str | list[Any] | None) -> str:
    """What the model wrote, without the `bash -lc` around it."""
    if isinstance(command, list) and command:
        shell = " ".join(map(str, command[:-1]))
        return str(command[-1]) if _RUNS_SCRIPT.fullmatch(shell) else command_line(command)
    if isinstance(command, str) and (wrapped := _WRAPPED.fullmatch(command)):
        return quoting.unquote(wrapped[1])
    return command_line(command)


def recorded(item: Item, cwd: str = "") -> Call:
    """The call that an item describes, for when the model's request is not at hand."""
    if item.type in COMMANDS:
        call = request("exec_command", {"cmd": script(item.command)}, cwd)
        url = _FILE_URL.match(item.cwd or "")
        call.cwd = unquote(url.string[url.end() :]) if url else item.cwd or cwd
    elif item.type in PATCHES:
        call = Call(tool="apply_patch", kind="edit", arguments={"changes": item.changes}, cwd=cwd)
        _describe_changes(call, item.changes)
    elif item.type in _SEARCHES:
        call = Call(tool="web_search", arguments={"query": item.query})
    else:
        named = item.invocation or {"server": item.server, "tool": item.tool, "arguments": item.arguments}
        server, tool = argument(named, "server"), argument(named, "tool")
        call = request(f"mcp__{server}__{tool}" if server else tool, named.get("arguments"), cwd)
    call.id = item.call_id or item.id or ""
    return call


def complete(call: Call, item: Item) -> None:
    """Fill in the result from the runtime's own account."""
    said = item.aggregated_output or (item.stdout or "") + (item.stderr or "")
    result, error = item.result, item.error
    if isinstance(result, dict):
        result, error = result.get("Ok", result), result.get("Err", error)
    flagged = error or item.success is False or (isinstance(result, dict) and result.get("isError"))
    results.show(call, said or "\n".join(texts(error or result)))
    if item.status == "declined":
        # Also said when nobody could be asked, so it does not prove that a person refused.
        call.status, call.policy = "error", "approval-required"
    elif item.exit_code is not None:
        results.exited(call, item.exit_code)
    elif flagged or item.status == "failed":
        call.status = "error"
    elif item.status not in (None, "", "completed"):
        call.status = "unknown"
    elif call.kind != "shell" and (item.status == "completed" or item.success or result is not None):
        call.status = "ok"
    else:
        call.status = "ok" if item.type in _SEARCHES else "unknown"


def _describe_changes(call: Call, changes: object) -> None:
    """A rollout has a diff or the content for each path. `exec --json` has only the paths."""
    if isinstance(changes, dict):
        call.patch = "".join(_patch(path, each) for path, each in changes.items() if isinstance(each, dict))
    else:
        call.changes = tuple(
            FileChange(path=path, created=each.get("kind") == "add", deleted=each.get("kind") == "delete")
            for each in objects(changes)
            if (path := argument(each, "path"))
        )


def _patch(path: str, change: dict[str, Any]) -> str:
    if change.get("type") == "add":
        lines = argument(change, "content").removesuffix("\n").replace("\n", "\n+")
        return f"*** Add File: {path}\n+{lines}\n"
    if change.get("type") == "delete":
        return f"*** Delete File: {path}\n"
    return f"*** Update File: {path}\n{argument(change, 'unified_diff')}\n"
