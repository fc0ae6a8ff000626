"""What a call does, worked out from the names that agents commonly give their tools and arguments."""

import shlex
from functools import lru_cache
from typing import Any

from otel_agentfail.model import Call, FileChange, Replacement, ToolKind
from otel_agentfail.readers.core import records
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

# Names are compared without case and punctuation.
_NAMES: dict[ToolKind, str] = {
    "shell": "bash shell sh exec terminal powershell executebash executecommand execcommand shellcommand "
    "runcommand runshell runshellcommand runterminalcmd runterminalcommand runinterminal bashcommand "
    "localshell",
    "edit": "edit write multiedit editfile writefile createfile writetofile replace strreplace applypatch "
    "patch searchreplace replacestringinfile deletefile",
    "read": "read readfile view viewfile",
    "search": "grep glob grepsearch searchfiles searchfilecontent filesearch findfiles ripgrep",
    "delegate": "task agent delegatetask spawnagent",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_EDITORS = frozenset(("strreplaceeditor", "strreplacebasededittool", "fileeditor", "texteditor"))
_CELLS = frozenset(("executeipythoncell", "executecode"))
_ARGUMENTS = {
    "command": ("command", "cmd", "keystrokes", "script"),
    "cwd": ("workdir", "cwd", "working_directory", "dir_path", "directory"),
    "path": ("file_path", "path", "filePath", "absolute_path", "target_file", "filename", "file", "dir_path"),
    "pattern": ("pattern", "query", "regex", "glob"),
    "content": ("content", "file_text", "contents", "text"),
    "old": ("old_string", "old_str", "oldText", "oldString", "old_text"),
    "new": ("new_string", "new_str", "newText", "newString", "new_text"),
    "patch": ("patch", "input", "diff"),
}
_TRUE = (True, "true")
_PUNCTUATION = regex(r"[^a-z]")
_ABSOLUTE = regex(r"[/\\~]|[A-Za-z]:")


def argument(arguments: dict[str, Any], *names: str) -> str:
    """The first of the named arguments that is text, or "". A model can send a value of any type."""
    for name in names:
        if name in arguments and isinstance(value := arguments[name], str):
            return value
    return ""


def arguments_of(given: object) -> dict[str, Any]:
    """Arguments as an object, or as JSON text of one. Any other text is the argument `input`."""
    if isinstance(given, str):
        found = records.first_value(given) if given.lstrip().startswith("{") else None
        return found if isinstance(found, dict) else {"input": given}
    return given if isinstance(given, dict) else {}


def command_line(command: object) -> str:
    """A command given as text or as a list of words."""
    if isinstance(command, list):
        return shlex.join(map(str, command))
    return command if isinstance(command, str) else ""


def folder_within(base: str, folder: str) -> str:
    """Where a command runs that names `folder`, when the agent itself works in `base`. Either may be ""."""
    return f"{base}/{folder}" if base and folder and not _ABSOLUTE.match(folder) else folder or base


def is_dry_run(arguments: dict[str, Any]) -> bool:
    return arguments.get("dryRun") in _TRUE or arguments.get("dry_run") in _TRUE


def describe(call: Call, mapping: Tool | None = None) -> None:
    """Fill in the call's kind and what it acts on, by a team's own mapping or by the usual names."""
    name, given = _bare(call.tool), call.arguments
    names = _ARGUMENTS | {role: (key,) for role, key in mapping.arguments.items()} if mapping else _ARGUMENTS
    if mapping:
        call.kind = mapping.kind
    elif name in _EDITORS:
        call.kind = "read" if given.get("command") == "view" else "edit"
    elif name in _CELLS and (code := argument(given, "code")):
        call.kind, call.command = "shell", _as_command(code)
        return
    else:
        call.kind = "other" if is_dry_run(given) else _KINDS.get(name, "other")
    if call.kind == "shell":
        commands = map(command_line, map(given.get, (*names["command"], "input")))
        call.command = next(filter(None, commands), "")
        call.cwd = argument(given, *names["cwd"]) or call.cwd
    elif call.kind != "other":
        call.path, call.pattern = argument(given, *names["path"]), argument(given, *names["pattern"])
    if call.kind == "edit" and call.path:
        call.changes = (_change(call, names, deleted=name == "deletefile"),)
    elif call.kind == "edit":
        call.patch = argument(given, *names["patch"])


@lru_cache(maxsize=256)
def _bare(tool: str) -> str:
    return _PUNCTUATION.sub("", tool.lower())


def _as_command(cell: str) -> str:
    """The command that does what a cell of Python does, so that its edits and checks are seen."""
    lines = cell.strip().splitlines()
    if all(line.startswith(("!", "%pip ", "%cd ")) for line in lines):
        return "\n".join(line[1:] for line in lines)
    return f"python - <<'END_OF_CELL'\n{cell}\nEND_OF_CELL"


def _change(call: Call, names: dict[str, tuple[str, ...]], deleted: bool) -> FileChange:
    given = call.arguments
    edits = given.get("edits")
    replacements = tuple(
        Replacement(
            argument(edit, *names["old"]),
            argument(edit, *names["new"]),
            edit.get("replace_all") in _TRUE,
        )
        for edit in (records.objects(edits) if isinstance(edits, list) else [given])
        if edit.get("command") != "create"
        and any(isinstance(edit.get(key), str) for key in names["old"] + names["new"])
    )
    whole = not replacements and any(isinstance(given.get(key), str) for key in names["content"])
    after = argument(given, *names["content"]) if whole else None
    return FileChange(path=call.path, deleted=deleted, after=after, replacements=replacements)
