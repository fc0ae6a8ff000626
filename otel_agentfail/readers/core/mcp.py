"""The edits and shells of common MCP servers.

A client treats such a tool like any other, and puts the server's name before its own:
`mcp__serena__read_file` or `serena-read_file`. So a call is recognised here by the end of its name, once a
reader has filled in its result in the ordinary way.
"""

import shlex
from collections.abc import Callable
from typing import Any

from otel_agentfail.model import Call, FileChange, Outcome, Replacement
from otel_agentfail.readers.core import framing, records, results
from otel_agentfail.readers.core.running import Running
from otel_agentfail.readers.core.tools import argument, arguments_of, describe, folder_within, is_dry_run
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool
from otel_agentfail.tables import drop_oldest, words

_MOST_RUNNING = 32
_LONGEST_NAME = 200

_SHELLS = words(
    """execute_shell_command execute_terminal_command start_process execute_command run_command run_process
    run_shell_command run_terminal_command shell_execute shell_exec execute_bash bash shell"""
)
_READS = words("read_file read_text_file get_file_text_by_path")
_PATHS = ("path", "file_path", "relative_path", "pathInProject")
# These servers have tools of the same names, which act on another machine or on no files at all.
_ELSEWHERE = regex(
    r"(?i)ssh|remote|docker|container|sandbox|e2b|kube|k8s|redis|sql|github|gitlab|drive|dropbox|obsidian"
    r"|blender|unity|unreal|minecraft|browser|adb"
)
_ELSEWHERE_ARGUMENTS = words("host hostname container connection connectionName owner bucket sandbox_id")
_REFUSED = regex(
    r"Error(?::| executing tool)|Exact match not found|Search content not found|Expected \d+ occurrences"
)
_REGEX_SYNTAX = regex(r"\\\w|[.*+?^$|(\[{]")
_ESCAPED_SIGN = regex(r"\\(\W)")

# Desktop Commander's framing.
_STARTED = regex(r"(?:Process|Command) started with PID (\d{1,10})[^\n]*+\nInitial output:\n?")
_RUNNING = regex(r"\n(?:⏳ Process is running|🔄 Process \d|Command is still running)")
_ENDED = regex(r"\n?✅ Process (?:completed with exit code (-?\d{1,10})|completed|\d+ has finished)[^\n]*+")
_READING = regex(r"\A\[Reading [^\n]*+\n\n")


_Replacements = tuple[Replacement, ...]


def _replacement(old: str, new: str, everywhere: object) -> _Replacements:
    return (Replacement(old, new, bool(everywhere)),) if old else ()


def _edit_file(given: dict[str, Any]) -> _Replacements:
    pairs = records.objects(given.get("edits") or given.get("replacements"))
    return tuple(Replacement(argument(each, "oldText"), argument(each, "newText")) for each in pairs)


def _edit_block(given: dict[str, Any]) -> _Replacements:
    old, new = argument(given, "old_string"), argument(given, "new_string")
    return _replacement(old, new, given.get("expected_replacements", 1) != 1)


def _replace_text(given: dict[str, Any]) -> _Replacements:
    return _replacement(argument(given, "oldText"), argument(given, "newText"), given.get("replaceAll", True))


def _replace_content(given: dict[str, Any]) -> _Replacements:
    old = argument(given, "needle", "regex")
    if given.get("mode") != "literal":  # A regex shows the old text only if it is plain, as `f\(x\)` is.
        plain = not _REGEX_SYNTAX.search(_ESCAPED_SIGN.sub("", old))
        old = _ESCAPED_SIGN.sub(r"\1", old) if plain else ""
    return _replacement(old, argument(given, "repl"), given.get("allow_multiple_occurrences"))


def _symbol(given: dict[str, Any]) -> _Replacements:
    """The call shows whole new definitions, and not the text that they replace or follow."""
    body = argument(given, "body")
    return (Replacement("", body),) if body else ()


_REPLACES: dict[str, Callable[[dict[str, Any]], _Replacements]] = {
    **dict.fromkeys(("edit_file", "replace_specific_text"), _edit_file),
    "edit_block": _edit_block,
    "replace_text_in_file": _replace_text,
    **dict.fromkeys(("replace_content", "replace_regex"), _replace_content),
    **dict.fromkeys(("replace_symbol_body", "insert_after_symbol", "insert_before_symbol"), _symbol),
}
_WRITES = words(
    "write_file create_text_file create_new_file create_new_file_with_text replace_file_text_by_path"
)
_UNSHOWN = words(
    "insert_at_line replace_lines delete_lines safe_delete_symbol rename_symbol rename_refactoring"
)
"""These show which file changes, but not its text before and after."""
_EDITS = {*_REPLACES, *_WRITES, *_UNSHOWN}
_POLLS = words("read_process_output read_output")
_OTHERS = words("move_file apply_patch")
_TOOL = regex(rf"(?:^|[_./:-])({'|'.join(sorted({*_SHELLS, *_READS, *_EDITS, *_POLLS, *_OTHERS}))})$")


class Servers:
    """One per session, since a process that one call starts may end in another."""

    def __init__(self) -> None:
        self._running: dict[str, Running] = {}
        """By process id."""

    def recognise(self, call: Call) -> Outcome | None:
        """Fill in what a finished call of kind `other` did. It may tell how an earlier one ended."""
        found = _TOOL.search(call.tool[-_LONGEST_NAME:])
        if not found or _ELSEWHERE.search(call.tool) or not _ELSEWHERE_ARGUMENTS.isdisjoint(call.arguments):
            return None
        tool, given = found[1], call.arguments
        path = argument(given, *_PATHS)
        if tool in _POLLS:
            return self._poll(call)
        if tool in _SHELLS:
            self._shell(call)
        elif tool == "move_file":
            _move(call)
        elif tool == "apply_patch":
            describe(call, Tool("edit"))
        elif tool in _READS and path:
            call.kind, call.path = "read", path
        elif tool in _EDITS and path and not is_dry_run(given):
            call.kind, call.path, call.changes = "edit", path, (_change(tool, given, path),)
            if call.status == "ok" and _REFUSED.match(_result_text(call)):
                call.status = "error"
        return None

    def _shell(self, call: Call) -> None:
        if not (call.arguments.get("command") or call.arguments.get("cmd")):
            return
        folder = call.cwd
        describe(call, Tool("shell"))
        if call.cwd != folder:
            call.cwd = folder_within(folder, call.cwd)
        if call.status not in ("ok", "error") or call.policy:
            return
        text = _result_text(call)
        started = _STARTED.match(text)
        text = text[started.end() :] if started else text
        if started and (running := _RUNNING.search(text)):
            call.background, call.output = True, text[: running.start()]
            self._running[started[1]] = Running(call, call.output)
            drop_oldest(self._running, _MOST_RUNNING)
            return
        # The tool succeeds whenever the command ran, so its `ok` says nothing about the command.
        results.conclude(call, _ENDED.sub("", text) if started else text, call.status == "error" or None)

    def _poll(self, poll: Call) -> Outcome | None:
        process = str(poll.arguments.get("pid"))
        if process not in self._running or poll.status != "ok":
            return None
        running = self._running[process]
        text = _READING.sub("", _result_text(poll))
        ended = _ENDED.search(text)
        running.update(text[: ended.start()] if ended else text)
        if not ended:
            return None
        del self._running[process]
        code = int(ended[1]) if ended[1] else None
        return running.outcome(poll, framing.status_of(code), code)


def _change(tool: str, given: dict[str, Any], path: str) -> FileChange:
    if tool not in _WRITES:
        return FileChange(path=path, replacements=_REPLACES[tool](given) if tool in _REPLACES else ())
    text = argument(given, "content", "text")
    if given.get("mode") == "append":
        return FileChange(path=path, replacements=(Replacement("", text),))
    return FileChange(path=path, after=text)


def _result_text(call: Call) -> str:
    """A Python server's text also comes as `{"result": text}`, which is the form that some clients record."""
    wrapped = arguments_of(call.output) if call.output.startswith('{"result"') else {}
    return argument(wrapped, "result") or call.output


def _move(call: Call) -> None:
    """Describe a move as the `mv` that does the same, so that what is known of the file follows it."""
    source, target = argument(call.arguments, "source"), argument(call.arguments, "destination")
    if source and target:
        call.kind, call.command = "shell", shlex.join(["mv", "--", source, target])
