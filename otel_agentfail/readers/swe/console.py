"""SWE-agent's commands and what they printed, as calls. No exit code is ever recorded.

The agent's own tools say when they worked. A shell command is `unknown` unless its output ends in failure.
"""

import re
from itertools import islice, pairwise
from typing import Any

from otel_agentfail.model import Call, FileChange, Replacement
from otel_agentfail.quoting import unquote
from otel_agentfail.readers.core.tools import argument, describe
from otel_agentfail.regexes import regex

_EDITOR = "str_replace_editor"
_VIEWERS = ("open", "goto", "scroll_up", "scroll_down")
_SEARCHES = ("find_file", "search_dir", "search_file")
_WRITERS = ("create", "edit", "insert", "append")
_OWN = frozenset((_EDITOR, "submit", "filemap", *_VIEWERS, *_SEARCHES, *_WRITERS))

_WORD = regex(r"""(?:[^\s'"\\]++|'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.)++|(?P<unclosed>['"\\])""", re.S)
_MOST_WORDS = 20
_RANGE_EDIT = regex(r"^edit (\d{1,9}):(\d{1,9})[^\n]*\n", re.M)
_HEADER = regex(r"^\[File: (.{1,4096}) \((\d{1,9}) lines total\)\]$", re.M)
_NUMBERED = regex(r"^(\d{1,9}):(.*)$", re.M)
_EDITOR_WORKED = regex(
    r"File created successfully|The file .{1,4096} has been edited|Last edit to |Here's the |<NOTE>This file"
)
_EDIT_REFUSED = ("Your proposed edit has", "Your edit was not applied")
_SEARCH_WORKED = regex(r"Found \d|More than \d|(No matches found)")
_NO_OUTPUT = "Your command ran successfully and did not produce any output."
_ELIDED = regex(r"Old (?:environment )?output")
_NOT_RUN = "Your bash command contained syntax errors and was NOT executed"
_BLOCKED = regex(r"Operation '.{0,4096}' is not supported by this environment", re.S)
_KILLED = regex(
    r"^(?:EXECUTION TIMED OUT|COMMAND FAILED TO EXECUTE|BROKEN PIPE ERROR)"
    r"|' was cancelled because it took more than \d",
    re.M,
)
_COMPLAINT = regex(
    r"[\w./-]+: (?:.*: )?(?:(?:command )?not found|No such file or directory|Permission denied)$"
    r"|[\w./-]+: can't open file |[\w./-]*python[\d.]*: No module named "
    r"|[\w./-]*sh: (?:eval: )?line \d+: (?:`|syntax error)"
)
_EXCEPTION = regex(r"[A-Za-z_][\w.]*(?::|$)")
_PRINTS_FILES = regex(r"(?:cat|head|tail|grep|sed) [^;&\n]*$")
_LONGEST_COMPLAINT = 1000
_LONGEST_TRACEBACK = 20_000


class Console:
    """One session's terminal: its working folder, and the lines of the file that its window shows."""

    def __init__(self) -> None:
        self.cwd = ""
        self._file = ""
        self._window: dict[int, str] = {}
        self._whole: str | None = None

    def typed(self, action: str, observation: str | None) -> Call:
        """The call that a command line stands for. `observation` is None if the record ends before it."""
        action = action.strip()
        name = action.split(maxsplit=1)[0] if action else ""
        ranged = _RANGE_EDIT.search(action + "\n")
        # Other commands may share the action; the edit is what matters of it.
        if ranged and (ranged.start() == 0 or "\nFile updated." in (observation or "")):
            body = action[ranged.end() :].partition("end_of_edit")[0].removesuffix("\n")
            lines = {"start_line": ranged[1], "end_line": ranged[2], "replacement_text": body}
            return self.called("edit", lines, observation)
        if name not in _OWN:
            return self.called("bash", {"command": action}, observation)
        return self.called(name, _arguments(name, _words(action)[1:]), observation)

    def called(self, name: str, arguments: dict[str, Any], observation: str | None) -> Call:
        """The call that a function name and its arguments stand for."""
        call = Call(tool=name, arguments=arguments, cwd=self.cwd)
        self._describe(call)
        if observation is None:
            return call
        text = observation.replace("\r\n", "\n").strip("\n")
        call.output = "" if text.strip() == _NO_OUTPUT else text
        call.truncated = "<response clipped>" in text
        if call.kind == "shell" and _KILLED.search(text[-_LONGEST_COMPLAINT:]):
            call.status, call.truncated = "error", True
        elif _ELIDED.match(text):
            call.status, call.output, call.truncated = "unknown", "", True
        elif _BLOCKED.match(text):
            call.status, call.policy = "error", "blocklist"
        elif text.startswith(_NOT_RUN):
            # Nothing of it ran, so nothing in it is an edit or a check.
            call.status, call.kind, call.cause, call.changes = "error", "other", "syntax_parse", ()
        elif call.kind == "shell":
            call.status = "error" if _ends_in_failure(call.command, text) else "unknown"
        elif call.kind == "search":
            found = _SEARCH_WORKED.match(text)
            call.status, call.empty = ("ok", bool(found[1])) if found else ("error", None)
        elif name == _EDITOR:
            call.status = "ok" if _EDITOR_WORKED.match(text) else "error"
            for change in call.changes:
                change.created = text.startswith("File created")
        elif name in _VIEWERS or name in _WRITERS:
            self._windowed(call, text)
        else:
            call.status = "ok" if name == "submit" else "unknown"
        return call

    def _describe(self, call: Call) -> None:
        name, given = call.tool, call.arguments
        if name in _SEARCHES:
            call.kind, call.pattern = "search", argument(given, "search_term", "file_name")
            if name == "find_file":  # It looks in every subfolder.
                call.pattern = f"**/{call.pattern}"
            call.path = argument(given, "dir", "file") or (self._file if name == "search_file" else "")
        elif name in _VIEWERS or name == "filemap":
            call.kind, call.path = "read", argument(given, "path", "file_path") or self._file
        elif name in _WRITERS:
            call.kind, call.path = "edit", argument(given, "filename") or self._file
            call.changes = (FileChange(path=call.path),) if call.path else ()
        else:
            describe(call)

    def _windowed(self, call: Call, text: str) -> None:
        """These tools name no file. When they work, they show the window, whose header does."""
        headers = [] if text.startswith(_EDIT_REFUSED) else list(_HEADER.finditer(text))
        if not headers or (call.kind == "edit" and text.startswith("Error")):
            silent = call.kind == "read" and not call.output
            call.status = "unknown" if silent else "error"
            return
        header, before = headers[-1], self._whole
        replacements = self._replaced(call.arguments)
        same_file = header[1] == self._file
        self._file = call.path = header[1]
        self._window = {int(number): line for number, line in _NUMBERED.findall(text, header.end())}
        whole = 1 in self._window and len(self._window) >= int(header[2]) and not call.truncated
        self._whole = "\n".join(self._window.values()) + "\n" if whole else None
        call.status = "ok"
        if call.kind == "read":
            call.content = self._whole
        elif call.tool == "create":
            call.changes = (FileChange(path=call.path, created=True, after=""),)
        else:
            change = FileChange(path=call.path, after=self._whole, replacements=replacements)
            change.before = before if same_file else None
            call.changes = (change,)

    def _replaced(self, given: dict[str, Any]) -> tuple[Replacement, ...]:
        if old := argument(given, "search"):
            everywhere = str(given.get("replace-all")).lower() == "true"
            return (Replacement(old, argument(given, "replace"), everywhere),)
        try:
            lines = range(int(given["start_line"]), int(given["end_line"]) + 1)
            old = "\n".join(self._window[number] for number in lines)
        except (KeyError, TypeError, ValueError):
            return ()
        return (Replacement(old, argument(given, "replacement_text")),)


_POSITIONS = {
    _EDITOR: ("command", "path"),
    "open": ("path", "line_number"),
    "goto": ("line_number",),
    "filemap": ("file_path",),
    "create": ("filename",),
    "edit": ("search", "replace", "replace-all"),
    "insert": ("text", "line"),
    "append": ("text",),
    "find_file": ("file_name", "dir"),
    "search_dir": ("search_term", "dir"),
    "search_file": ("search_term", "file"),
}
_OPTIONS = frozenset(("--file_text", "--old_str", "--new_str", "--insert_line", "--view_range"))


def _arguments(name: str, words: list[str]) -> dict[str, Any]:
    """A command line's words, under the names that the same tool's arguments have in a function call."""
    given = dict(zip(_POSITIONS.get(name, ()), words, strict=False))
    return given | {option[2:]: value for option, value in pairwise(words) if option in _OPTIONS}


def _words(line: str) -> list[str]:
    """As `shlex.split`, which is too slow for arguments that hold whole files."""
    words = []
    for word in islice(_WORD.finditer(line), _MOST_WORDS):
        if word["unclosed"]:
            break
        words.append(unquote(word[0]))
    return words


def _ends_in_failure(command: str, text: str) -> bool:
    """Whether the last thing printed is a program's complaint, or the end of a Python traceback."""
    tail = text[-_LONGEST_TRACEBACK:].rstrip()
    rest, _, last = tail.rpartition("\n")
    if len(last) < _LONGEST_COMPLAINT and _COMPLAINT.match(last):
        return True
    if _PRINTS_FILES.match(command) or not _EXCEPTION.match(last):
        return False
    for line in reversed(rest.split("\n")):
        if line.startswith('  File "') or not line.startswith(" "):
            return line.startswith('  File "')
    return False
