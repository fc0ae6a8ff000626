"""A call's result as the model got it. There is no error flag, so its first lines must say how it went."""

import re
from typing import Any

from otel_agentfail.model import Call, Status
from otel_agentfail.readers.codex.values import unescape
from otel_agentfail.readers.core import denials, framing
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_CUT = regex(r"…\d+ (?:tokens|chars) truncated…|\[\.\.\. omitted \d+ of")
_CUT_NOTICE = regex(r"(?:Warning: truncated output .*\n)?Total output lines: \d+\n\n")
_FAILURE = regex(
    r"(?:exec_command|write_stdin|collab \w+|resources/[\w/]+|unified exec) failed\b"
    r"|failed (?:to parse function arguments|in sandbox)"
    r"|apply_patch verification failed|execution error:|unsupported (?:custom tool )?call|tool call error"
    r"|unable to (?:locate|process) image|(?:exec command|patch) rejected|approval (?:request|policy)"
    r"|(?:Command|Tool call) blocked by|aborted(?: by user|$)|This action was rejected"
    r"|timeout_ms must be |Wall time: [\d.]+ seconds\naborted by user"
)
_REFUSALS: tuple[tuple[str, Status, str], ...] = (
    (r"(?:Wall time: .*\n)?aborted", "interrupted", ""),
    (r"(?:exec command |patch )?rejected by user", "denied", ""),
    (r"(?:Command|Tool call) blocked by PreToolUse hook", "error", "hook:PreToolUse:{tool}"),
    (r"This action was rejected", "error", "auto-review"),
    (r"approval |patch rejected", "error", "approval-required"),
)
_BEFORE_REASON = regex(r"(?:Command|Tool call) blocked by PreToolUse hook: ")
_DEBUG_STRING = r'"((?:[^"\\]|\\.)*+)'
_REASON = regex(rf"(?:CreateProcess|SandboxDenied) \{{ message: {_DEBUG_STRING}")
_REJECTED = regex(rf"Rejected\({_DEBUG_STRING}")
_NOT_STARTED = "Failed to create unified exec process"
"""Codex calls it a rejection too when, for example, the command's folder does not exist."""
_AGGREGATED = regex(rf"aggregated_output: StreamOutput \{{ text: {_DEBUG_STRING}")
_OLD_SANDBOX = regex(r"failed in sandbox .{0,80}?exit code: (-?\d{1,10}), stdout: ")
_NOT_PERMITTED = regex(r"operation not permitted|permission denied|read-only file system", re.IGNORECASE)
_ANSWER_IN_JSON = words("""
    spawn_agent send_input wait wait_agent close_agent resume_agent list_agents request_user_input
    get_goal create_goal update_goal
""")
"""Codex's own tools that answer with an object, and fail with a sentence."""


def show(call: Call, output: str) -> None:
    """Fill in the call's output, and whether Codex has cut it."""
    call.output = without_notice(output)
    call.truncated = has_notice(output) or _CUT.search(output) is not None


def has_notice(output: str) -> bool:
    """Whether the text starts by saying that Codex has cut it."""
    return _CUT_NOTICE.match(output) is not None


def without_notice(output: str) -> str:
    notice = _CUT_NOTICE.match(output)
    return output[notice.end() :] if notice else output


def around_cut(output: str) -> tuple[str, str]:
    """What stands before the first cut, and after the last."""
    head, *rest = _CUT.split(output)
    return head, rest[-1] if rest else ""


def exited(call: Call, code: int) -> None:
    if call.kind == "edit":
        call.status = framing.status_of(code)
    else:
        framing.exited(call, code)


def is_failure(text: str) -> bool:
    """Whether the runtime says this in place of a result."""
    return _FAILURE.match(text) is not None


def complete(call: Call, text: str) -> str:
    """Fill in the call's result. If its process is still running, return the id by which it is polled."""
    if text.startswith('{"output":') and "metadata" in (wrapped := arguments_of(text)):
        metadata = arguments_of(wrapped["metadata"])
        return complete_from(call, metadata | {"output": wrapped.get("output")})
    if framed := framing.codex(text):
        return complete_from(call, framed)
    if is_failure(text) or (call.kind == "edit" and text.startswith("error:")):
        fail(call, text)
    else:
        show(call, text)
        confirmed = text.startswith(("Success. Updated", "Plan updated")) and call.kind != "shell"
        answered = call.tool in _ANSWER_IN_JSON and text.startswith("{")
        call.status = "ok" if confirmed or answered else "unknown"
    return ""


def complete_from(call: Call, result: dict[str, Any]) -> str:
    """As `complete`, for a command's result as an object."""
    show(call, argument(result, "output"))
    if type(code := result.get("exit_code")) is int:
        exited(call, code)
        return ""
    call.status = "unknown"
    return str(result.get("session_id") or "")


def fail(call: Call, text: str) -> None:
    """The runtime gave a reason in place of a result. Some come as Rust's debug print, quoted twice."""
    may_be_unrun = call.status == "no_result"
    call.status, call.policy, call.status_from_exit_code = "error", "", False
    if text.startswith("exec_command failed") and (reason := _REASON.search(text)):
        text = unescape(reason[1])
        if reason[0].startswith("Sandbox") or text.startswith("Codex(Sandbox(Denied"):
            call.policy = "sandbox"
            text = unescape(inner[1]) if (inner := _AGGREGATED.search(text)) else text
        elif rejected := _REJECTED.match(text):
            text = unescape(rejected[1])
            call.policy = "" if text.startswith(_NOT_STARTED) else "deny-rule"
    elif old := _OLD_SANDBOX.match(text):
        # Early versions blame the sandbox for any failure inside it.
        exited(call, int(old[1]))
        text = text[old.end() :].replace(", stderr: ", "\n", 1).lstrip("\n")
        call.policy = "sandbox" if _NOT_PERMITTED.search(text) else ""
    show(call, text)
    if call.policy != "sandbox" and not call.status_from_exit_code:
        for pattern, status, policy in _REFUSALS:
            if re.match(pattern, text):
                call.status, call.policy, call.exit_code = status, policy.format(tool=call.tool), None
                break
    if may_be_unrun and call.policy.startswith("hook:"):
        denials.recognise(call, _BEFORE_REASON)
