"""The lines that Codex and Gemini CLI put around a command's output to say how it ended.

They reach us in those agents' own transcripts, and also in spans, trajectories and message lists.
"""

import re
from typing import Any

from otel_agentfail.model import Call, Status
from otel_agentfail.regexes import regex

EXIT_CODE = r"-?\d{1,10}"

_CODEX_STARTS = ("Exit code: ", "Chunk ID: ", "Command: ", "Wall time: ", "Process ")
_WALL_TIME = r"Wall time: .*\n"
_PROCESS = rf"Process (?:exited with code (?P<exit>{EXIT_CODE})|running with session ID (?P<process>\d+))\n"
# This is the end of the header. The command may stand before it, on any number of lines.
_CODEX_HEADER = regex(
    rf"^(?:Exit code: (?P<code>{EXIT_CODE})\n(?:{_WALL_TIME})?|(?:{_WALL_TIME}|(?=Process ))(?:{_PROCESS})?)"
    r"(?:(?:Original token count|Total output lines): \d+\n)*+Output:\n?",
    re.MULTILINE,
)
_GEMINI_TRAILER = {
    "group": regex(r"Process Group PGID: (\d+|\(none\))"),
    "children": regex(r"Background PIDs: ([\d, ]+|\(none\))"),
    "signal": regex(r"Signal: (\w+|\(none\))"),
    "code": regex(rf"Exit Code: ({EXIT_CODE}|\(none\))"),
    "error": regex(r"Error: (\(none\))"),
}
"""The lines that may follow the output, last first."""


def status_of(exit_code: int | None) -> Status:
    return "unknown" if exit_code is None else "error" if exit_code else "ok"


def exited(call: Call, code: int) -> None:
    """Fill in the result of a command of which the exit code is all that says how it went."""
    call.status, call.exit_code, call.status_from_exit_code = status_of(code), code, code != 0


def codex(text: str) -> dict[str, Any]:
    """A result with Codex's header, as the object that Codex gives to scripts. Empty without a header.

    `exit_code` is None while the command runs, and `session_id` is then the id by which it is polled.
    """
    if not (text.startswith(_CODEX_STARTS) and (header := _CODEX_HEADER.search(text))):
        return {}
    code, output = header["code"] or header["exit"], text[header.end() :]
    return {"exit_code": int(code) if code else None, "session_id": header["process"], "output": output}


def gemini(text: str, shown: str = "") -> tuple[str, dict[str, str]]:
    """A result without Gemini CLI's closing lines, and their values. `shown` is the bare output, if known."""
    trailer = {}
    for name, pattern in _GEMINI_TRAILER.items():
        before, _, last = text.rpartition("\n")
        # A command can print such a line itself, as `echo "Exit Code: $?"` does. Then it was shown too.
        printed = shown.endswith(last) and not before.rstrip().endswith(last)
        if (found := pattern.fullmatch(last)) and (name == "group" or not printed):
            text, trailer[name] = before, found[1]
    return text, trailer
