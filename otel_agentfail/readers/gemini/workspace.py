"""Finding the folder that Gemini CLI ran in, which its records name only in passing."""

import hashlib

from otel_agentfail.model import Call
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

_LONGEST_PATH = 1000
_PATH_ARGUMENTS = ("file_path", "absolute_path", "dir_path", "path", "directory")
_ABSOLUTE = regex(r"/|[A-Za-z]:[/\\]")
_SEPARATOR = regex(r"[/\\]")
_CONTEXT = regex(
    r"(?:Workspace Directories:\*\*\s{1,9}- |currently working in the directory: )([^\r\n]{1,1000})"
)
_NAMED = regex(
    r"(?:Successfully [a-z ]{1,40}file:|Created new file:|File not found:|Directory listing for) "
    r"([^\n]{1,1000}?)(?:\. Here is| \(\d+ replacements\)| with provided content|[.:]?(?:\n|$))"
)


def from_context(text: str) -> str:
    """The workspace that is named in the message with which the runtime opens a chat."""
    found = _CONTEXT.search(text)
    return found[1].strip() if found else ""


def from_call(call: Call, project_hash: str = "") -> str:
    """The workspace, if a call's path gives it away.

    The chat's header has the workspace's hash, which each folder above an absolute path is tested against.
    Or the result repeats a relative path in full: `src/a.py` as `/app/src/a.py` means `/app`.
    """
    given = argument(call.arguments, *_PATH_ARGUMENTS)[:_LONGEST_PATH]
    named = _NAMED.match(call.output) if call.kind != "shell" and call.content is None else None
    whole = named[1] if named and _ABSOLUTE.match(named[1]) else given
    if not _ABSOLUTE.match(whole):
        return ""
    for separator in _SEPARATOR.finditer(whole + "/"):
        folder = whole[: separator.start()]
        if hashlib.sha256(folder.encode(errors="replace")).hexdigest() == project_hash:
            return folder
    if not given or _ABSOLUTE.match(given):
        return ""
    tail = "".join(f"/{name}" for name in _SEPARATOR.split(given) if name not in ("", "."))
    return whole[: len(whole) - len(tail)] if whole.replace("\\", "/").endswith(tail) else ""


def folder_of(call: Call, workspace: str) -> str:
    """Every command starts anew in the workspace, or in the folder that it names."""
    if not workspace or _ABSOLUTE.match(call.cwd):
        return call.cwd
    return f"{workspace}/{call.cwd}" if call.cwd not in ("", ".") else workspace
