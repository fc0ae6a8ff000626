"""How a call ended, read from the text of its result, in formats that any agent may have written.

Each agent marks the outcome in its own way. A marker counts only if it is complete and stands where that
agent puts it, since a command's output may quote any of them.
"""

import re
from typing import Any, NamedTuple

from otel_agentfail.model import Call, Status
from otel_agentfail.readers.core import framing, records
from otel_agentfail.readers.core.records import whole_number
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

_CODE = f"({framing.EXIT_CODE})"
_WINDOW = 2000
"""How far from either end of a result its framing can reach."""

_OPENING_CODE = regex(rf"(?:Error: )?Exit code:? {_CODE}(?:\n|$)")
_MINI = regex(rf"(?:<exception>.{{0,2000}}?</exception>\s*)?<returncode>{_CODE}</returncode>\s*", re.S)
_CLOSING_CODES = tuple(
    regex(rf"(?:{marker})\Z", re.M)
    for marker in (
        rf"\[Command (?:-?\d+ )?finished with exit code {_CODE}\]",  # OpenHands
        rf"^\(?(?:Command|Process) exited with code {_CODE}[).]?",  # OpenClaw
        rf"^<(?:exited|shellId: \S+ completed) with exit code {_CODE}>",  # Copilot CLI
    )
)
_OPENHANDS_FOOTER = regex(
    r"(?:\n?\[(?:The command completed with exit code|Current working directory:|Python [iI]nterpreter:)"
    r" [^\]\n]{0,400}\]){1,3}\Z"
)
_TERMINAL_PROMPT = regex(r"\[Python Interpreter: [^\]\n]{0,400}\]\n\S{1,600} [#$] ?")
_UNFINISHED = regex(
    r"^\[(?:The command has no new output after|(?P<timeout>The command timed out after)"
    r"|(?P<busy>Your command \"(?s:.*)\" is NOT executed\.)).*\]\Z",
    re.M,
)
_IPYTHON_RULE = "-" * 75 + "\n"
_TOOL_ERROR = regex(
    rf"ERROR:\s|Error: |Error executing tool|<tool_use_error>|\[Tool error\]|{_IPYTHON_RULE}\w+ +Traceback"
)
_SHELL_ERROR = regex(
    r"(?:/\w+/)*(?:ba|z|da)?sh: (?:(?:line )?\d+: )?[^:\n]+: (?:command )?not found"
    r"|(?:cat|ls|cd|head|tail|(?:/\w+/)*(?:ba|z)?sh|python[\d.]*): .*No such file or directory"
)
_NOTHING_FOUND = regex(r"No (?:matches|files|results) found\b[^\n]*\Z|\{\"total_count\": 0\}\Z")
_CUT = regex(
    r"\[\.\.\. Observation truncated due to length \.\.\.\]|<response clipped>|<elided_chars>"
    r"|…\d+ (?:tokens|chars) truncated…|\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\."
    r"|\[\.\.\. output limited to \d+ bytes|\[Previous command outputs are truncated"
)
_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "command_exit_code")
_TEXT_KEYS = ("stdout", "output", "command_output", "stderr", "error")
_REPORT_KEYS = frozenset(
    ("success", "ok", "isError", "is_error", "status", "error", "message", "code", "tool")
)
_READER = regex(r"(?i)(?<![a-z])(?:read|cat|view|open)(?![a-z])|fetch|download|get_?(?:file|content)")
_INQUIRY = regex(r"(?i)(?<![a-z])(?:get|list|describe)|status")


class _Result(NamedTuple):
    output: str
    exit_code: int | None = None
    status: Status | None = None


def conclude(call: Call, text: str, flagged: bool | None = None) -> None:
    """Fill in the output, status and exit code of a call whose `kind` is set.

    `flagged` is the format's own error flag, which overrides the text whether it is true or false. Without
    it, a shell command whose outcome is not recorded is `unknown`. Other tools report their errors in words.
    """
    result = _shell(call, text, flagged) if call.kind == "shell" else _tool(call, text)
    call.output, call.truncated = result.output, call.truncated or _CUT.search(result.output) is not None
    if call.exit_code is None:
        call.exit_code = result.exit_code
    if flagged is not None:
        call.status = "error" if flagged else "ok"
    elif result.status:
        call.status = result.status
    elif call.exit_code is not None:
        framing.exited(call, call.exit_code)
    else:
        call.status = "error" if _plainly_failed(call) else "unknown"
    if call.kind == "search" and call.status == "ok" and _NOTHING_FOUND.match(call.output.strip()):
        call.empty = True


def _shell(call: Call, text: str, flagged: bool | None) -> _Result:
    framings = [_json, _mini, _codex, _closing]
    # Claude Code puts `Exit code N` before a failure only, so in a success that line is output.
    if flagged is not False:
        framings.append(_opening)
    result = next(filter(None, (unwrap(text) for unwrap in framings)), _Result(text))
    output = result.output
    if "[Python Interpreter: " in output:  # Early OpenHands shows a terminal, with its echo and prompt.
        output = _TERMINAL_PROMPT.sub("\n", output.replace("\r\n", "\n"))
        output = output.removeprefix(call.command.strip()).strip("\n")
    return result._replace(output="" if output.strip() == "(no output)" else output)


def says_failed(call: Call, is_teams: bool) -> bool:
    """Whether the result is a report of failure, such as `{"success": false}`, though the agent took it well.

    A command may print such a report, a file may hold one, and a subagent may answer with one. So for those
    kinds it counts only from a team's own tool.
    """
    if not call.output.startswith("{") or not (is_teams or call.kind in ("other", "edit")):
        return False
    return _reports_failure_of(call, _object(call.output))


def _reports_failure_of(call: Call, found: dict[str, Any]) -> bool:
    if call.kind == "read" or _READER.search(call.tool):
        # A file that was read may itself be JSON with an `error` in it, but seldom with nothing else.
        is_json_file = any(str(each).endswith(".json") for each in call.arguments.values())
        return (
            _reports_error(found) and found.keys() <= _REPORT_KEYS and (not is_json_file or "tool" in found)
        )
    if _INQUIRY.search(call.tool) and found.get("status") == "failed":
        return False  # What failed is the job that the tool was asked about.
    return _reports_error(found)


def _tool(call: Call, text: str) -> _Result:
    if _reports_failure_of(call, found := _object(text)):
        return _Result(argument(found, "error", "message") or text, status="error")
    if _TOOL_ERROR.match(text.lstrip()):
        output = text.strip().removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        return _Result(output, status="error")
    return _Result(text, status="ok")


def _object(text: str) -> dict[str, Any]:
    if not (text.startswith("{") and text.rstrip().endswith("}")):
        return {}
    found, lost = records.values(text.encode(errors="replace"))
    return found[0] if len(found) == 1 and not lost and isinstance(found[0], dict) else {}


def _reports_error(found: dict[str, Any]) -> bool:
    said_ok = [found[key] for key in ("success", "ok") if isinstance(found.get(key), bool)]
    said_ok += [not found[key] for key in ("isError", "is_error") if isinstance(found.get(key), bool)]
    if found.get("status") in ("error", "failed", "failure") or not all(said_ok):
        return True
    return not said_ok and isinstance(found.get("error"), str | dict | bool) and bool(found["error"])


def _json(text: str) -> _Result | None:
    found = _object(text)
    metadata = found.get("metadata")
    holder = metadata | found if isinstance(metadata, dict) else found
    code = next((n for key in _CODE_KEYS if (n := whole_number(holder.get(key))) is not None), None)
    output = "\n".join(filter(None, (argument(found, key) for key in _TEXT_KEYS)))
    if code is not None and any(key in found for key in (*_TEXT_KEYS, "output_head")):
        ends = (argument(found, "output_head"), "<elided_chars>", argument(found, "output_tail"))
        output = "\n".join(ends) if "output_head" in found else output
        failed = bool(argument(found, "error", "exception_info"))
        if code == -1:  # The command could not be started, or has not ended.
            return _Result(output, status="error" if failed else "unknown")
        return _Result(output, code)
    if "output" in found and found.get("status") in ("success", "error"):
        return _Result(output, status="ok" if found["status"] == "success" else "error")
    if "stdout" in found or "command_output" in found:
        return _Result(output, status="error" if found.get("success", found.get("ok")) is False else None)
    return _Result(output, status="error") if "tool" in found and _reports_error(found) else None


def _mini(text: str) -> _Result | None:
    if not (found := _MINI.match(text)):
        return None
    output = text[found.end() :].rstrip()
    if output.startswith("<output>"):
        output = output.removeprefix("<output>").removesuffix("</output>").strip("\n")
    return _Result(output, int(found[1]))


def _codex(text: str) -> _Result | None:
    if not (found := framing.codex(text)):
        return None
    return _Result(found["output"], found["exit_code"], "unknown" if found["exit_code"] is None else None)


def _closing(text: str) -> _Result | None:
    text = text.rstrip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    output, code = _closing_code(text)
    output = _without_footer(output)
    if code is None:
        return _unfinished(output)
    if code == -1:  # OpenHands writes this for a command that has not ended.
        return _unfinished(output) or _Result(output, status="unknown")
    return _Result(output, code)


def _closing_code(text: str) -> tuple[str, int | None]:
    """The text up to the exit code at its end, and that code."""
    for marker in _CLOSING_CODES:
        if found := _near_end(marker, text):
            return text[: found.start()], int(found[1])
    output, trailer = framing.gemini(text)
    code = trailer.get("code", "(none)")
    return (text, None) if code == "(none)" else (output, int(code))


def _near_end(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return pattern.search(text, max(len(text) - _WINDOW, 0))


def _without_footer(text: str) -> str:
    text = text.rstrip()
    found = _near_end(_OPENHANDS_FOOTER, text)
    return text[: found.start()].rstrip() if found else text


def _unfinished(text: str) -> _Result | None:
    if not (found := _near_end(_UNFINISHED, text)):
        return None
    statuses: dict[str | None, Status] = {"timeout": "error", "busy": "cancelled"}
    return _Result(text, status=statuses.get(found.lastgroup, "no_result"))


def _opening(text: str) -> _Result | None:
    found = _OPENING_CODE.match(text)
    return _Result(text[found.end() :], int(found[1])) if found else None


def _plainly_failed(call: Call) -> bool:
    """The output is one complaint of the shell's, and the command has no later part that may succeed."""
    output = call.output.strip()
    if output.startswith(("<tool_use_error>", _IPYTHON_RULE)) and _TOOL_ERROR.match(output):
        return True
    single = not any(mark in call.command for mark in ";|\n")
    return single and len(output) < _WINDOW and _SHELL_ERROR.fullmatch(output) is not None
