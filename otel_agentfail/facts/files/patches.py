"""The changes in a unified diff, or in the `*** Begin Patch` form that Codex writes."""

import re

from otel_agentfail.facts.files.changes import FileOp
from otel_agentfail.model import Replacement
from otel_agentfail.regexes import regex

_HEADER = regex(
    r"^(?:\*\*\* (?P<verb>Add|Update|Delete) File: (?P<path>.+)"
    r"|--- (?:a/)?(?P<old>[^\t\n]++).*+\n\+\+\+ (?:b/)?(?P<new>[^\t\n]+).*+)$",
    re.MULTILINE,
)


def changes(patch: str) -> list[FileOp]:
    headers = list(_HEADER.finditer(patch))
    ends = [header.start() for header in headers[1:]] + [len(patch)]
    return [_change(header, patch[header.end() : end]) for header, end in zip(headers, ends, strict=False)]


def _change(header: re.Match[str], body: str) -> FileOp:
    if header["verb"] == "Delete" or header["new"] == "/dev/null":
        return FileOp("delete", header["path"] or header["old"])
    path = header["path"] or header["new"]
    if header["verb"] == "Add" or header["old"] == "/dev/null":
        return FileOp("write", path, _side(body, "+") + "\n")
    hunks = (Replacement(_side(hunk, "- "), _side(hunk, "+ ")) for hunk in body.split("\n@@"))
    return FileOp("replace", path, replacements=tuple(hunk for hunk in hunks if hunk.old != hunk.new))


def _side(hunk: str, marks: str) -> str:
    # The first line is the rest of a header. An empty line is context that lost its space.
    return "\n".join(line[1:] for line in hunk.rstrip("\n").split("\n")[1:] if line[:1] in marks)
