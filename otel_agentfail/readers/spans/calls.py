"""A tool span as a `Call`, which says what its producer did not capture."""

from collections.abc import Mapping
from typing import Any, Final

import msgspec

from otel_agentfail.model import UNKNOWN, Call, Status
from otel_agentfail.readers.core import framing, results, tools
from otel_agentfail.readers.core.records import dig, whole_number
from otel_agentfail.readers.spans.messages import ToolRequest, ToolResult
from otel_agentfail.readers.spans.record import CLAUDE_APPROVAL, CLAUDE_RUN, CLAUDE_TOOL, SpanRecord, parsed
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_NAMES: Final = ("gen_ai.tool.name", "tool.name", "tool_name", "traceloop.entity.name")
_IDS: Final = ("gen_ai.tool.call.id", "gen_ai.tool.call_id", "tool_call.id", "tool.id", "tool_use_id")
_ARGUMENTS: Final = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.arguments",
    "gen_ai.tool.input",
    "gcp.vertex.agent.tool_call_args",
    "input.value",
    "traceloop.entity.input",
    "tool_arguments",
)
_RESULTS: Final = (
    "gen_ai.tool.call.result",
    "gen_ai.tool.output",
    "gcp.vertex.agent.tool_response",
    "output.value",
    "traceloop.entity.output",
    "tool_response",
)
_TEXTS: Final = ("stdout", "stderr", "output", "result", "response", "content", "text", "error")
_EXIT_CODES: Final = ("exit_code", "exitCode", "returncode", "return_code")
_DEEPEST: Final = 8
_ADK_PLACEHOLDERS: Final = ("{}", '{"result": "<not specified>"}')
_CLAUDE_POLICIES: Final = {"hook": "hook:PreToolUse:{}", "config": "deny-rule"}
_CLAUDE_PEOPLE: Final[dict[str, Status]] = {"user_abort": "interrupted", "user_reject": "denied"}
_CLAUDE_SILENCE: Final = ("Shell command failed", "ShellError")
_LONE_GREP: Final = regex(r"(?:git )?(?:grep|rg) (?!.*(?:-[a-zA-Z]{0,9}q|[>;&]| \| )).*")


def request(span: SpanRecord) -> ToolRequest:
    """The call as its own span gives it. `arguments` is None if it does not."""
    name = span.text(*_NAMES) or span.name.removeprefix("execute_tool").removesuffix(".tool").strip()
    given = parsed(span.get(*_ARGUMENTS))
    if given is None and span.get("gcp.vertex.agent.llm_request") is None:
        given = _own_message(span)
    elif given == {} and span.get("gcp.vertex.agent.tool_response") == "{}":
        given = None  # ADK's placeholder when capture is off.
    elif isinstance(given, dict) and "kwargs" in given:  # A decorator's view of a Python function.
        named, words = given.get("inputs") or given["kwargs"], given.get("args") or given.get("input_str")
        first = parsed(words[0] if isinstance(words, list) else words)
        given = (tools.arguments_of(first) if first else {}) | tools.arguments_of(named)
    return ToolRequest(span.text(*_IDS), name or UNKNOWN, given)


def call(asked: ToolRequest, mapping: Mapping[str, Tool]) -> Call:
    made = Call(tool=asked.tool or UNKNOWN, id=asked.id, arguments=tools.arguments_of(asked.arguments))
    tools.describe(made, mapping.get(made.tool))
    # Text that was cut at an attribute's length limit is no longer JSON, and must not pass for a command.
    cut = isinstance(asked.arguments, str) and asked.arguments.startswith('{"') and "input" in made.arguments
    if cut:
        made.command = made.patch = ""
    subject = made.command or made.path or made.pattern or made.patch
    if cut or asked.arguments is None or (made.kind not in ("other", "delegate") and not subject):
        made.uncaptured |= {"arguments"}
    return made


def of_span(
    span: SpanRecord,
    asked: ToolRequest,
    told: ToolResult | None,
    details: list[SpanRecord],
    mapping: Mapping[str, Tool],
) -> Call:
    """`told` is the result as the model's next input has it."""
    if span.name == CLAUDE_TOOL:
        return _claude(span, asked, details, mapping)
    made = call(asked, mapping)
    if isinstance(report := parsed(span.get("gen_ai.output.messages")), dict) and "status" in report:
        _gemini(made, report)
        return made
    value = span.get(*_RESULTS)
    if value in _ADK_PLACEHOLDERS and "gcp.vertex.agent.tool_response" in span.attributes:
        value = None
    value = span.get("gen_ai.output.messages", "message") if value is None else value
    failed = span.failed or bool(span.get("error.type")) or span.get("gen_ai.tool.status") == "error"
    value = told.value if value is None and told else value
    if value is None and failed:
        value = span.text("exception.message") or span.status_message or None
    code = whole_number(span.get("process.exit.code"))
    conclude(made, ToolResult(value, failed or bool(told and told.failed)), code)
    return made


def conclude(made: Call, result: ToolResult, exit_code: int | None = None) -> None:
    """Fill in the result. A span that is no error counts as `ok`, though a command may have failed in it."""
    value = parsed(result.value)
    flagged = result.failed or (isinstance(value, dict) and _admits_failure(value, made.kind))
    if exit_code is None and isinstance(value, dict):
        exit_code = next((n for key in _EXIT_CODES if (n := whole_number(value.get(key))) is not None), None)
    # What a file or a command gave may itself be JSON.
    raw = isinstance(result.value, str) and made.kind == "read" and not flagged
    results.conclude(made, result.value if raw else _text(value, 0), flagged or None)
    if made.kind == "shell" and exit_code is not None:
        made.exit_code, made.status_from_exit_code = exit_code, not flagged
        made.status = "error" if exit_code or flagged else "ok"
    elif made.status == UNKNOWN:
        made.status = "ok"
    if made.kind == "shell" and made.status == "ok" and made.exit_code is None:
        made.uncaptured |= {"exit_code"}
    if value is None:
        made.uncaptured |= {"output"}
        made.empty = None


def _admits_failure(value: dict[str, Any], kind: str) -> bool:
    """The looser signs do not count where the result may be a file's or a command's own JSON."""
    flag = value.get("isError") is True or value.get("is_error") is True
    if kind not in ("shell", "read"):
        flag |= value.get("success") is False or value.get("status") == "failed"
    return flag or value.get("status") == "error" or (value.keys() == {"error"} and bool(value["error"]))


def _text(value: Any, depth: int) -> str:
    if value is None or depth > _DEEPEST:
        return ""
    if isinstance(value, list):
        return "\n".join(filter(None, (_text(item, depth + 1) for item in value)))
    if isinstance(value, dict):
        parts = [value[key] for key in (*_TEXTS, "parts", "kwargs") if key in value]
        return _text(parts, depth + 1) if parts else _json(value)
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except (RecursionError, UnicodeError):
        return ""


def _own_message(span: SpanRecord) -> Any:
    """Gemini CLI and Strands put the arguments in a message on the tool's span."""
    for name, body in span.events:
        if name == "gen_ai.tool.message":
            return parsed(body.get("content"))
    given = parsed(span.get("gen_ai.input.messages"))
    if isinstance(given, dict):
        return given.get("args")
    return dig(given, 0, "parts", 0, "arguments")


def _gemini(made: Call, report: dict[str, Any]) -> None:
    """Gemini CLI's span is OK whatever happened. The status and the exit code are in its output."""
    reply = dig(report, "response", "responseParts", 0, "functionResponse", "response")
    failed, code = report["status"] == "error", None
    text = _text(reply, 0).removeprefix("<untrusted_context>\n")
    text = text.rpartition("\n</untrusted_context>")[0] or text
    if made.kind == "shell" and not failed and text.startswith("Output: "):
        text, trailer = framing.gemini(text)
        text = "" if text == "Output: (empty)" else text.removeprefix("Output: ")
        failed = trailer.get("signal", "(none)") != "(none)"
        if trailer.get("code", "(none)") != "(none)":
            code = int(trailer["code"])
        elif not failed:
            code = 0
    conclude(made, ToolResult(None if reply is None else [text], failed), code)
    made.background = made.kind == "shell" and text.startswith("Command moved to background")
    if report["status"] == "cancelled":
        made.status = "denied"
    elif report["status"] != "success" and made.status == "ok":
        made.status, made.exit_code = UNKNOWN, None


def _claude(
    span: SpanRecord, asked: ToolRequest, details: list[SpanRecord], mapping: Mapping[str, Tool]
) -> Call:
    """Claude Code's tool span is never an error, and has a few of the arguments at most."""
    given = {
        "command": span.get("full_command", "bash_command"),
        "file_path": span.get("file_path"),
        "content": span.get("content") if asked.tool == "Write" else None,
        "edits": _hunks(parsed(span.get("diff"))) or None,
    }
    arguments = {key: value for key, value in given.items() if value is not None}
    made = call(ToolRequest(asked.id, asked.tool, arguments), mapping)
    output = span.get("output", "content")
    if error := _claude_status(made, details):
        output = error.text("error") or error.status_message
        output = output if " " in output and output not in _CLAUDE_SILENCE else None
    if isinstance(output, str):
        made.output = output
    else:
        made.uncaptured |= {"output"}
    if made.status == "ok" and output == "" and _LONE_GREP.fullmatch(made.command):
        made.empty = True  # grep exits with 1 when it finds nothing, which Claude Code calls a success.
    if not made.command:
        made.uncaptured |= {"arguments"}
    return made


def _claude_status(made: Call, details: list[SpanRecord]) -> SpanRecord | None:
    """Fill in the status from the tool span's children. If the tool ran and failed, return that child."""
    children = {child.name: child for child in details}
    approval, execution = children.get(CLAUDE_APPROVAL), children.get(CLAUDE_RUN)
    if approval and approval.text("decision") == "reject":
        source = approval.text("source")
        made.policy = _CLAUDE_POLICIES.get(source, "").format(made.tool)
        made.status = "error" if made.policy else _CLAUDE_PEOPLE.get(source, "denied")
    elif execution and (execution.failed or execution.get("success") in (False, "false")):
        made.status = "error"
        return execution
    else:
        made.status = "ok" if execution else UNKNOWN
    return None


def _hunks(diff: Any) -> list[dict[str, str]]:
    edits = []
    for hunk in diff if isinstance(diff, list) else ():
        if isinstance(lines := dig(hunk, "lines"), list):
            lines = [line for line in lines if isinstance(line, str)]
            old, new = ("\n".join(line[1:] for line in lines if line[:1] in keep) for keep in (" -", " +"))
            edits.append({"old_string": old, "new_string": new})
    return edits
