"""Cursor's transcripts, which record calls but no results, and the calls that its hooks report."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from otel_agentfail.model import FEEDBACK, Call, EndReason, Event, Place, Skipped, Status
from otel_agentfail.readers.chat.blocks import BlockReader
from otel_agentfail.readers.chat.schema import text_of
from otel_agentfail.readers.core import framing, records, results, tools
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_TOOLS = {
    "Delete": Tool("edit"),
    "EditNotebook": Tool("edit", {"path": "target_notebook"}),
    "Glob": Tool("search", {"pattern": "glob_pattern", "path": "target_directory"}),
    "rg": Tool("search"),
    "Subagent": Tool("delegate"),
}
_ENDINGS: dict[str, EndReason] = {"error": "error", "aborted": "interrupted"}
_HIDDEN_THOUGHT = "[REDACTED]"
_NO_RESULTS = (
    "Cursor's transcript records no results of its tool calls, so failures cannot be assessed. "
    "Its hooks report them: run `agentfail install cursor`"
)
_FAILED = regex(rf"(?:Command failed with exit code|Exit code:?) ({framing.EXIT_CODE})\b[.:]?\s*")


def describe(call: Call) -> None:
    tools.describe(call, _TOOLS.get(call.tool))
    if call.tool == "Delete":
        for change in call.changes:
            change.deleted = True


def complete(call: Call, event: dict[str, Any]) -> None:
    """Fill in the result from the hook event after the call."""
    if event.get("hook_event_name") == "postToolUseFailure":
        _fail(call, event)
        return
    text = text_of(event.get("tool_output"))
    found = arguments_of(text)
    if call.kind == "shell":
        said = (argument(found, key) for key in ("output", "stdout", "stderr", "input"))
        call.output, call.status = "\n".join(filter(None, said)), "unknown"
        if (code := records.whole_number(found.get("exitCode"))) is not None:
            framing.exited(call, code)
    elif call.kind in ("read", "search") and found.get("success") is not False:
        # The hook is told only the file's length, or that the search ran.
        call.status, call.uncaptured = "ok", frozenset({"output"})
    else:
        results.conclude(call, text, found.get("isError") is True or None)


def _fail(call: Call, event: dict[str, Any]) -> None:
    call.output = argument(event, "error_message")
    status: Status = "denied" if event.get("failure_type") == "permission_denied" else "error"
    call.status = "interrupted" if event.get("is_interrupt") is True else status
    if event.get("failure_type") == "timeout":
        call.cause = "resource_limits"
    coded = _FAILED.match(call.output) if call.kind == "shell" and call.status == "error" else None
    if coded and int(coded[1]):
        call.output = call.output[coded.end() :]
        framing.exited(call, int(coded[1]))


class Line(Struct):
    role: str = ""
    type: str = ""
    status: str | None = ""
    message: Any = None


class CursorTranscript(BlockReader[Line]):
    format = "cursor"
    agent = "cursor"
    record_type = Line
    records_results = False

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self.dialogue.records_calls = False  # Early versions wrote only the words.

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        is_bare = record.keys() == {"role", "message"} and record["role"] in ("user", "assistant")
        return "" if is_bare and isinstance(records.dig(record, "message", "content"), list) else None

    @staticmethod
    def owner(path: Path, session: str) -> str:
        return path.name.partition(".")[0] if "agent-transcripts" in path.parts else session

    def read(self, record: Line, at: Place) -> None:
        if record.role:
            self.reason = None
            self.message(record.role, records.dig(record.message, "content"), 0, at)
        elif record.type == "turn_ended":
            self.reason = _ENDINGS.get(record.status or "")
            self.dialogue.close(self.reason)
        else:
            self.note_if_unknown(record.type, at)

    def describe(self, call: Call) -> None:
        describe(call)

    def reply(self, blocks: list[dict[str, Any]], time: int, at: Place) -> None:
        shown = [block | {"text": argument(block, "text").removesuffix(_HIDDEN_THOUGHT)} for block in blocks]
        super().reply(shown, time, at)
        while self.dialogue.waiting:
            _, call = self.dialogue.waiting.popitem(last=False)
            call.status, call.uncaptured = "unknown", frozenset({"output"})
            self.dialogue.settle(call, time)

    def prompt_in(self, text: str) -> str:
        asked = text.rpartition("<user_query>")[2].partition("</user_query>")[0].strip()
        return "" if asked.startswith(FEEDBACK) else asked

    def close(self) -> list[Event]:
        if at := self.first:
            self.skipped.append(Skipped(at.source, at.line, _NO_RESULTS, kind="not_understood"))
        self.first = None  # There is no need to say that it records no calls either.
        return super().close()
