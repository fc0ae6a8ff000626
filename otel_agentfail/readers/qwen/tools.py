"""Qwen Code's tools: their arguments and results as a `Call`."""

from typing import Any

from otel_agentfail.model import FEEDBACK, Call, Status
from otel_agentfail.readers.core import denials, framing
from otel_agentfail.readers.core.records import whole_number
from otel_agentfail.readers.core.tools import argument, arguments_of, describe, folder_within
from otel_agentfail.readers.gemini import shell
from otel_agentfail.readers.gemini.tools import edited
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_TOOLS = {"notebook_edit": Tool("edit", {"path": "notebook_path"})}
_HEAD = regex(r"\nDirectory: [^\n]*\nOutput: ")
# What hooks have to say follows these lines.
_TRAILER = regex(
    rf"\nExit Code: (?P<code>{framing.EXIT_CODE}|\(none\))\nSignal: (?P<signal>\w+|\(none\))"
    r"\n(?:Background PIDs: [^\n]{0,400}\n)?Process Group PGID: (?:\d+|\(none\))"
)
_POLICIES = regex(
    r"(?P<approval_required>Qwen Code requires permission to use [^\n]{1,200}\(non-interactive mode)"
    r'|(?P<deny_rule>Qwen Code requires permission to use |Tool "[^"]*" is denied)'
)
_NOTHING = regex("")
_BAD_REQUEST = regex(r'params(?:/\S*)? must |Tool "[^"]*" not found|Failed to edit')
_CANCELLED = regex(r"\[Operation Cancelled\](?P<denied> Reason: User did not allow)?")
_LAUNCHED = ("Background shell ", "Background command started")
_TOO_LARGE = "Tool output was too large"
_NOT_THE_FILE = ("Showing lines ", "[File ", "Cannot display ")
_NOTHING_FOUND = ("No matches found", "No files found")


def request(name: str, identifier: str, arguments: object, workspace: str) -> Call:
    call = Call(tool=name or "unknown", id=identifier, arguments=arguments_of(arguments))
    describe(call, _TOOLS.get(name))
    call.cwd = folder_within(workspace, call.cwd)
    return call


def complete(call: Call, status: Status, text: str, shown: object = None, refused: bool = False) -> None:
    """`text` is what the model was told, and `shown` what the person saw. A `refused` call did not run."""
    call.status, call.output = status, text
    call.truncated = text.startswith(_TOO_LARGE)
    if status != "ok" and _did_not_run(call, refused):
        return
    before, _, advice = text.rpartition(f"\n\n{FEEDBACK} ")
    if before and "\n" not in advice:
        call.output = before
    display = shown if isinstance(shown, dict) else {}
    if call.kind == "shell":
        _command(call, display)
    elif status == "ok":
        _succeeded(call, display)
    elif _BAD_REQUEST.match(text):
        call.cause = "state_context"


def _did_not_run(call: Call, refused: bool) -> bool:
    if found := _CANCELLED.match(call.output):
        call.status = "denied" if found["denied"] else "interrupted"
    elif found := _POLICIES.match(call.output):
        call.policy = str(found.lastgroup).replace("_", "-")
    elif refused or call.output.startswith(FEEDBACK):  # A command's own output would follow `Command: `.
        call.policy = f"hook:PreToolUse:{call.tool}"
        denials.recognise(call, _NOTHING)
    else:
        return False
    return True


def _succeeded(call: Call, display: dict[str, Any]) -> None:
    if call.changes:
        edited(call, display)
    elif call.kind == "search":
        call.empty = call.output.startswith(_NOTHING_FOUND)
    elif call.kind == "delegate":
        call.background = display.get("status") == "background"
        if display.get("status") == "failed":
            call.status = "error"
    elif call.kind == "read" and not call.truncated and not call.output.startswith(_NOT_THE_FILE):
        is_whole = not call.arguments.keys() & {"offset", "limit"}
        call.content = call.output if is_whole else None


def _command(call: Call, display: dict[str, Any]) -> None:
    """Older versions record every command that ran as a success, so only an exit code can show one."""
    text = call.output
    *_, trailer = None, *_TRAILER.finditer(text)
    if text.startswith("Command timed out after"):
        call.status, call.cause, call.truncated = "error", "resource_limits", True
    elif text.startswith(_LAUNCHED) or call.arguments.get("is_background") is True:
        call.background = call.status == "ok"
    elif trailer:
        head = _HEAD.search(text, 0, trailer.start())
        output = text[head.end() if head else 0 : trailer.start()].removesuffix("\nError: (none)")
        call.output = "" if output == "(empty)" else output
        if trailer["signal"] not in ("0", "(none)"):
            call.status = "error"
            call.output = f"{call.output}\nTerminated by signal {trailer['signal']}".lstrip()
        elif trailer["code"] != "(none)":
            framing.exited(call, int(trailer["code"]))
        elif call.status == "ok":
            call.status = "unknown"
    elif (code := whole_number(display.get("exitCode"))) is not None:
        call.output = argument(display, "output")
        framing.exited(call, code)
    else:
        shell.from_display(call)
