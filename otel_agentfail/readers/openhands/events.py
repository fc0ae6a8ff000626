"""OpenHands' events, of the classic runtime and of the SDK: as a list, or as `history` in `output.jsonl`."""

import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from otel_agentfail.model import Call, EndReason, Event, Place, derive_id
from otel_agentfail.readers.chat.messages import DialogueReader
from otel_agentfail.readers.chat.schema import Item, Response, ToolCall, text_of
from otel_agentfail.readers.core.reader import nanoseconds
from otel_agentfail.readers.core.records import R, dig, first_value, whole_number
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_NO_CALLS = ("system", "recall", "null", "change_agent_state", "condensation", "condensation_request")
_ACTIONS = words("""
    run run_ipython read write edit browse browse_interactive think finish reject delegate call_tool_mcp
    task_tracking push send_pr loop_recovery
""")
_SDK_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_SDK_KINDS = frozenset(_SDK_RESULTS) | words("""
    SystemPromptEvent MessageEvent ActionEvent ConversationErrorEvent ConversationStateUpdateEvent TokenEvent
    Condensation CondensationRequest CondensationSummaryEvent PauseEvent InterruptEvent HookExecutionEvent
    LLMCompletionLogEvent
""")
_SOURCES = ("user", "agent", "environment", "hook")
_SDK_FILE = regex(r"event-\d+-[0-9a-f-]+\.json(?:\.gz|\.zst)?")
_CLASSIC_FILE = regex(r"\d+\.json")
_STATE = "base_state.json"
_CAPPED = regex(r"max(?:imum)?[ _]?(?:iteration|budget)", re.I)


class Metadata(Struct):
    function_name: str | None = ""
    tool_call_id: str | None = ""
    model_response: Response | None = None


class Record(Struct):
    """`action` and `observation` are names in the classic runtime, and objects in the SDK."""

    id: int | str | None = None
    timestamp: str | float | None = None
    source: str | None = ""
    action: str | dict[str, Any] | None = None
    observation: str | dict[str, Any] | None = None

    args: dict[str, Any] = {}
    cause: int | str | None = None
    content: Any = None
    extras: dict[str, Any] = {}
    tool_call_metadata: Metadata | None = None

    kind: str = ""
    tool_name: str | None = ""
    tool_call_id: str | None = ""
    thought: Any = None
    llm_message: Item | None = None
    llm_response_id: str | None = ""
    error: str | None = ""
    code: str | None = ""
    rejection_reason: str | None = ""
    rejection_source: str | None = ""


class Output(Struct):
    """A line of `output.jsonl`. Its report and test results are never read."""

    history: list[Record | list[Record]] | None = None
    """Early versions pair each action with its observation."""
    error: str | None = None


class _Events(DialogueReader[R]):
    agent = "openhands"
    known_types = _SDK_KINDS

    def event(self, record: Record, at: Place) -> None:
        self.first = self.first or at
        time = nanoseconds(record.timestamp)
        if record.kind:
            self._sdk(record, time, at)
        elif record.action == "message":
            self._message(record.source, argument(record.args, "content"), time, at)
        elif record.action and record.action not in _NO_CALLS and record.source != "user":
            self._action(record, time, at)
        elif record.observation == "agent_state_changed":
            if record.extras.get("agent_state") == "error":
                self.reason = _ending(argument(record.extras, "reason"))
        elif record.observation and record.observation not in _NO_CALLS:
            self._observation(record, time)
        elif not (record.action or record.observation) and (
            record.args or record.extras or record.tool_call_id
        ):
            self.not_understood("event without its type", at)

    def _message(self, source: str | None, text: str, time: int, at: Place) -> None:
        if source == "agent":
            self.dialogue.say(text, time, at)
        elif source == "user" and self.dialogue.hear(text.strip(), time, at):
            self.reason = None

    def _action(self, record: Record, time: int, at: Place) -> None:
        metadata = record.tool_call_metadata or Metadata()
        response = metadata.model_response or Response()
        self.dialogue.model = response.model or self.dialogue.model
        if response.usage:
            self.dialogue.spend(response.usage.counted(), response.id or "")
        given = {key: value for key, value in record.args.items() if value is not None and key != "thought"}
        # In some versions, only the model's reply has an edit's arguments.
        for issued in self.listed(response.reply and response.reply.tool_calls, ToolCall, at):
            if issued.id == metadata.tool_call_id and issued.function:
                given = arguments_of(issued.function.arguments)
        name = metadata.function_name or _TOOLS.get(str(record.action), str(record.action))
        if not metadata.function_name and str(record.action) not in _ACTIONS:
            self.timeline.doubts.count("not_understood", f"action {record.action}", at)
            name = "unknown"
        self.dialogue.say(argument(record.args, "thought") if name != "think" else "", time, at)
        call = Call(tool=name, id=metadata.tool_call_id or "", arguments=given, start=time, at=at)
        call.batch = response.id or ""
        self.dialogue.request(call, name=text_of(record.id))

    def _observation(self, record: Record, time: int) -> None:
        waiting = self.dialogue.waiting
        # An error without a cause is about a reply that made no call.
        cause = next(iter(waiting), "") if record.cause is None else str(record.cause)
        if call := waiting.pop(cause, None):
            failed = record.observation == "error" or None
            self._observed(call, text_of(record.content), record.extras, failed, time)
        elif record.observation == "error" and _CAPPED.search(text_of(record.content)):
            self.reason = "budget"

    def _sdk(self, record: Record, time: int, at: Place) -> None:
        identifier = record.tool_call_id or ""
        if record.kind == "MessageEvent" and record.llm_message:
            self._message(record.source, text_of(record.llm_message.content), time, at)
        elif record.kind == "ActionEvent":
            self.dialogue.say(text_of(record.thought), time, at)
            call = Call(tool=record.tool_name or "unknown", id=identifier, start=time, at=at)
            call.arguments, call.batch = arguments_of(record.action), record.llm_response_id or ""
            self.dialogue.request(call)
        elif record.kind == "ConversationErrorEvent":
            self.reason = _ending(record.code or "")
        elif record.kind in _SDK_RESULTS:
            self._sdk_result(record, time, at)
        else:
            self.note_if_unknown(record.kind, at, asdict(record))

    def _sdk_result(self, record: Record, time: int, at: Place) -> None:
        if not record.tool_call_id:
            self.not_understood("result without `tool_call_id`", at, "result")
        elif call := self.dialogue.take(record.tool_call_id, at):
            if record.kind == "UserRejectObservation":
                call.status, call.output, call.end = "denied", record.rejection_reason or "", time
                if record.rejection_source == "hook":
                    call.status, call.policy = "error", f"hook:PreToolUse:{call.tool}"
                self.timeline.finish(call)
                return
            seen = arguments_of(record.observation)
            text = record.error or text_of(seen.get("content") or seen.get("output"))
            # `is_error` is false for a command that ran and failed, so only true says anything.
            failed = record.kind == "AgentErrorEvent" or seen.get("is_error") is True
            self._observed(call, text, seen, failed or None, time, "" if failed else _oddity(seen))

    def _observed(
        self, call: Call, text: str, extras: dict[str, Any], failed: bool | None, time: int, oddity: str = ""
    ) -> None:
        metadata = arguments_of(extras.get("metadata"))
        code = whole_number(metadata.get("exit_code", extras.get("exit_code")))
        if code is not None:
            # Framed as the model saw it, which is how the other formats of OpenHands have it.
            text += argument(metadata, "suffix")
            if folder := argument(metadata, "working_dir"):
                self.session.workspace = self.session.workspace or folder
                text += f"\n[Current working directory: {folder}]"
            text += f"\n[Command finished with exit code {code}]"
        before, after = extras.get("old_content"), extras.get("new_content")
        for change in call.changes if isinstance(after, str) and after else ():
            change.before = before if isinstance(before, str) and before else None
            change.after, change.created = after, extras.get("prev_exist") is False
        self.dialogue.answer(call, text, time, failed, oddity)


class OpenHandsEvents(_Events[Record]):
    """All in one file, or as OpenHands stores them: one event a file, in the folder `ID/events`."""

    format = "openhands-events"
    record_type = Record

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._count = 0

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        return "" if _is_event(record) else None

    @staticmethod
    def owner(path: Path, session: str) -> str:
        if not _is_one_event(path):
            return session
        folder = path.absolute().parent
        name = folder.parent.name if folder.name == "events" else folder.name
        try:
            return str(uuid.UUID(name))
        except ValueError:
            return f"{name}-{derive_id(4, folder)}"

    @staticmethod
    def companions(path: Path) -> Iterator[tuple[Path, str]]:
        if _is_one_event(path):
            yield path.parent, "*.json*"

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        if path.name in (_STATE, "meta.json", "TASKS.json"):
            return path.with_name("events").is_dir()
        return path.name.startswith(".eventlog")

    def stamp(self, record: Record) -> int:
        """Local times may step back, so files merge by number. The SDK's file names sort that way."""
        return record.id if isinstance(record.id, int) else 0

    def read(self, record: Record, at: Place) -> None:
        if not self._count and _is_one_event(source := Path(at.source)):
            state = first_value(self.sidecar(str(source.absolute().parent.parent / _STATE)) or "")
            self.session.workspace = text_of(dig(state, "workspace", "working_dir"))
            self.dialogue.model = text_of(dig(state, "agent", "llm", "model"))
        self._count += 1
        self.event(record, at)

    def close(self) -> list[Event]:
        if self.first and self._count == 1 and self.dialogue.calls:
            self.timeline.doubts.count("not_understood", "event without the rest of its folder", self.first)
        return super().close()


class OpenHandsOutput(_Events[Output]):
    format = "openhands-output"
    record_type = Output
    record_is_session = True

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        history = record.get("history")
        first = dig(history, 0, 0) or dig(history, 0)
        empty = not history and record.keys() >= {"history", "instance_id", "test_result"}
        return "" if empty or (isinstance(first, dict) and _is_event(first)) else None

    def read(self, record: Output, at: Place) -> None:
        self.first = at
        for entry in record.history or ():
            for event in entry if isinstance(entry, list) else (entry,):
                self.event(event, at)
        if record.error:
            self.reason = _ending(record.error)


def _oddity(seen: dict[str, Any]) -> str:
    """What keeps us from trusting an observation of the SDK that does not say that it failed, or ""."""
    if not isinstance(seen.get("is_error", False), bool):
        return "`is_error` in a new form"
    if "content" not in seen and "output" not in seen:
        return "observation without `content`"
    return "" if "is_error" in seen or "content" not in seen else "observation without `is_error`"


def _is_one_event(path: Path) -> bool:
    in_folder = _CLASSIC_FILE.fullmatch(path.name) and path.absolute().parent.name == "events"
    return bool(in_folder or _SDK_FILE.fullmatch(path.name))


def _is_event(record: dict[str, Any]) -> bool:
    if (kind := argument(record, "kind")) in _SDK_KINDS:
        return "source" in record
    if kind and record.get("source") in _SOURCES and record.keys() >= {"id", "timestamp"}:
        return kind.endswith(("Event", "Observation"))
    shapes = ({"source", "action", "args"}, {"source", "observation", "extras"})
    return any(record.keys() >= shape for shape in shapes)


def _ending(error: str) -> EndReason:
    return "budget" if _CAPPED.search(error) else "error"
