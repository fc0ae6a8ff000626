"""The files that Oh My Pi's `edit` changes, in whichever form it was asked for.

Most forms name lines by number, so the request tells only which files are meant. The result has each file's
text before and after or, if that is large, a diff with line numbers.
"""

import re
from itertools import groupby
from typing import Any

from otel_agentfail.model import Call, FileChange, Replacement
from otel_agentfail.readers.core.records import objects
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

_HASHLINE_FILE = regex(r"^\[(.+)#[0-9A-Fa-f]{4}\]\r?$", re.MULTILINE)
_NUMBERED = regex(r"([-+ ]) *\d+\|(.*)")


def requested(call: Call) -> None:
    if paths := _HASHLINE_FILE.findall(call.patch):
        call.patch, call.changes = "", tuple(FileChange(path=path) for path in dict.fromkeys(paths))


def made(call: Call, details: dict[str, Any]) -> None:
    """Replace what the request told with what the result tells, where that is more."""
    files = [each for each in objects(details.get("perFileResults")) or [details] if argument(each, "path")]
    whole = all("newText" in each or each.get("op") == "delete" for each in files)
    told = "*** Update File: " in call.patch or "*** Add File: " in call.patch
    told = told or any(change.replacements for change in call.changes)
    if files and (whole or not told):
        call.patch, call.changes = "", tuple(change for each in files for change in _changes(each))


def _changes(file: dict[str, Any]) -> list[FileChange]:
    operation = file.get("op")
    change = FileChange(
        path=argument(file, "move", "path"), created=operation == "create", deleted=operation == "delete"
    )
    if isinstance(after := file.get("newText"), str):
        change.before, change.after = argument(file, "oldText") or None, after
    else:
        change.replacements = _replacements(argument(file, "diff"))
    source = argument(file, "sourcePath")
    return [FileChange(path=source, deleted=True), change] if source else [change]


def _replacements(diff: str) -> tuple[Replacement, ...]:
    """One for each run of lines such as `-12|old` and `+12|new`, with their context."""
    found = []
    for _, run in groupby(map(_NUMBERED.fullmatch, diff.split("\n")), bool):
        lines = [line for line in run if line]
        old, new = ("\n".join(line[2] for line in lines if line[1] != other) for other in "+-")
        if old != new:
            found.append(Replacement(old, new))
    return tuple(found)
