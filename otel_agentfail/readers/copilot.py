"""Copilot CLI's `events.jsonl`. A command that ran is a success there; its last line tells how it ended."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, field

from otel_agentfail.model import FEEDBACK, MAIN, Call, Outcome, Place, Status, Usage, derive_id
from otel_agentfail.readers.core import denials
from otel_agentfail.readers.core.framing import status_of
from otel_agentfail.readers.core.reader import Reader, nanoseconds
from otel_agentfail.readers.core.running import Running
from otel_agentfail.readers.core.tools import argument, arguments_of, describe
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool
from otel_agentfail.tables import words

_TOOLS = {"create": Tool("edit"), "rg": Tool("search")}
_POLL = regex(r"(?:read|write|stop)_(?:bash|powershell)")
_EXITED = regex(r"<(?:exited|shellId: .{1,200} completed|command with .{1,200}) with exit code (-?\d{1,10})>")
_RUNNING = regex(
    r"<command (?:started in (?:detached )?background )?with (?:shell|session)Id: ([^\s>]+)"
    r"(?:>| is still running.*)"
)
_POLICIES = regex(
    r"(?P<hook>Denied by \w+ hook)"
    r"|(?P<approval_required>Permission denied and could not request permission)"
    r"|(?P<deny_rule>Permission to run this tool was denied)"
)
_BEFORE_REASON = regex("Denied by preToolUse hook: ")
_GUIDANCE = regex(r'\n\nTool "[^"\n]{1,200}" succeeded\. Additional guidance from postToolUse hooks:\n')
_TOO_LARGE = "Output too large to read at once"
_PREVIEW = regex(r"Preview \(first \d+ chars\):\n")
_CUT = regex(r"[<\[]output (?:too long|truncated)", re.IGNORECASE)
_NOTHING_FOUND = ("No matches found", "No files matched", "No files found")


class _Detail(Struct, rename="camel", gc=False):
    """The keys of the small objects in events: a context, a result, an error, a notification's kind."""

    cwd: str | None = ""
    content: str | None = None
    message: str | None = None
    code: str | None = ""
    type: str = ""
    shell_id: str | int = ""
    exit_code: int | None = None


class _Tokens(Struct, rename="camel", gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class _Metrics(Struct):
    usage: _Tokens = field(default_factory=_Tokens)


class _Data(Struct, rename="camel"):
    copilot_version: str | None = ""
    context: _Detail | None = None
    cwd: str | None = ""
    model: str | None = ""
    new_model: str | None = ""
    selected_model: str | None = ""
    content: str | None = ""
    summary: str | None = ""
    source: str | None = ""
    delivery: str | None = ""
    is_autopilot_continuation: bool | None = False
    output_tokens: int | None = 0
    tool_call_id: str = ""
    parent_tool_call_id: str | None = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool | None = None
    result: _Detail | None = None
    error: _Detail | str | None = None
    shell_execution: _Detail | None = None
    kind: _Detail | None = None
    agent_name: str | None = ""
    model_metrics: dict[str, _Metrics] | None = None


class Record(Struct, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: str | None = ""
    agent_id: str | None = ""
    data: _Data = field(default_factory=_Data)


class _Job(Running):
    notified: bool = False
    """A notification has given its status. A later poll may still bring its output."""


class CopilotEvents(Reader[Record]):
    format = "copilot-events"
    agent = "copilot"
    record_type = Record
    known_types = words("""
        assistant.turn_start assistant.turn_end hook.start hook.end permission.requested permission.completed
        session.info session.permissions_changed system.message
        session.mode_changed session.plan_changed skill.invoked
    """)

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._cwd = ""
        self._model = ""
        self._seen: set[str] = set()
        self._open: dict[str, Call] = {}
        self._delegations: dict[str, Call] = {}
        self._agents: dict[str, str] = {}
        """By the id of the call that started it, a subagent's id."""
        self._batches: dict[str, str] = {}
        self._jobs: dict[str, _Job] = {}
        self._counted = Usage()

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        kind, data = record.get("type"), record.get("data")
        if not isinstance(kind, str) or not isinstance(data, dict) or kind not in CopilotEvents._HANDLERS:
            return None
        session = data.get("sessionId")
        if kind == "session.start" and isinstance(session, str):
            return session
        return "" if "parentId" in record or "toolCallId" in data else None

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        return "/.copilot/session-state/" in path.as_posix() and ".jsonl" not in path.suffixes

    def stamp(self, record: Record) -> int:
        return nanoseconds(record.timestamp)

    def uses(self, record: Record) -> bool:
        return record.type in self._HANDLERS

    def read(self, record: Record, at: Place) -> None:
        handler = self._HANDLERS.get(record.type)
        if handler is None:
            self.note_if_unknown(record.type, at)
        elif record.id not in self._seen:
            if record.id:
                self._seen.add(record.id)
            handler(self, record, at)

    def _agent_of(self, record: Record) -> str:
        """Older versions name the call that started a subagent, newer ones the subagent."""
        if record.data.parent_tool_call_id:
            return self._agent_under(record.data.parent_tool_call_id)
        return record.agent_id or MAIN

    def _agent_under(self, call_id: str) -> str:
        return self._agents.get(call_id) or derive_id(4, call_id)

    def _settings(self, record: Record, _: Place) -> None:
        data = record.data
        if self._agent_of(record) == MAIN:
            self._cwd = (data.context.cwd if data.context else data.cwd) or self._cwd
            self._model = data.new_model or data.selected_model or self._model
            self.session.workspace = self.session.workspace or self._cwd
            self.session.version = data.copilot_version or self.session.version

    def _prompt(self, record: Record, at: Place) -> None:
        data = record.data
        if (
            self._agent_of(record) != MAIN
            or data.is_autopilot_continuation
            or data.source not in (None, "", "user")
        ):
            return
        if (data.content or "").startswith(FEEDBACK):
            self.timeline.hint("no")
        elif data.delivery == "steering" and self.timeline.current():
            self.timeline.interject(self.stamp(record), at)
        else:
            self.timeline.prompt(data.content or "", self.stamp(record), at, record.id).model = self._model

    def _reply(self, record: Record, at: Place) -> None:
        data, time, agent_id = record.data, self.stamp(record), self._agent_of(record)
        turn = self.timeline.turn(time, at, agent_id)
        turn.model = data.model or turn.model
        self.timeline.spend(turn, Usage(output=data.output_tokens or 0))
        self._counted.output += data.output_tokens or 0
        self._batches[agent_id] = record.id
        if text := (data.content or data.summary or "").strip():
            self.timeline.say(text, time, at, record.id, agent_id)

    def _begin(self, record: Record, at: Place) -> None:
        data, agent_id = record.data, self._agent_of(record)
        call = request(data.tool_name, data.arguments, self._cwd)
        call.id, call.start, call.at = data.tool_call_id, self.stamp(record), at
        call.batch = self._batches.get(agent_id, "")
        self.timeline.begin(call, agent_id, record.id)
        if not call.id:
            self.result_not_understood(call, "event without `toolCallId`", at)
        self._open[call.id] = call
        if call.kind == "delegate":
            self._delegations[call.id] = call

    def _finish(self, record: Record, at: Place) -> None:
        data = record.data
        if data.tool_call_id not in self._open:
            if f"aborted/{data.tool_call_id}" in self._seen:
                return
            self._begin(record, at)
        call = self._open.pop(data.tool_call_id)
        call.end = self.stamp(record)
        if call.turn:
            call.turn.model = data.model or call.turn.model
        if oddity := _oddity(call, data):
            _complete(call, data)
            self.result_not_understood(call, oddity, at)
        code, shell_id = (None, "") if oddity else _conclude(call, data)
        if call.kind == "shell" and shell_id:
            self._jobs[shell_id] = _Job(call, call.output)
        self.timeline.finish(call)
        if _POLL.fullmatch(call.tool) and call.status == "ok":
            self._polled(call, code, at)

    def _polled(self, poll: Call, code: int | None, at: Place) -> None:
        shell_id = str(poll.arguments.get("shellId", poll.arguments.get("sessionId")))
        if (job := self._jobs.get(shell_id)) is None:
            return
        outcome = Outcome(call=job.call, status="interrupted", end=poll.end, at=at)
        if poll.tool.startswith("stop_"):
            del self._jobs[shell_id]
            if not job.notified:
                self.timeline.outcome(outcome)
            return
        job.update(poll.output)
        if code is not None:
            del self._jobs[shell_id]
            outcome.status, outcome.exit_code, outcome.again = status_of(code), code, job.notified
            outcome.output = None if poll.truncated else job.output
            self.timeline.outcome(outcome)

    def _notify(self, record: Record, at: Place) -> None:
        kind = record.data.kind or _Detail()
        job = self._jobs.get(str(kind.shell_id)) if kind.type.startswith("shell_") else None
        if job and not job.notified:
            job.notified, code, time = True, kind.exit_code, self.stamp(record)
            outcome = Outcome(call=job.call, status=status_of(code), exit_code=code, end=time, at=at)
            self.timeline.outcome(outcome)

    def _subagent_started(self, record: Record, at: Place) -> None:
        data = record.data
        agent_id = self._agents[data.tool_call_id] = record.agent_id or derive_id(4, data.tool_call_id)
        call = self._delegations.get(data.tool_call_id) or self._open.get(data.tool_call_id)
        task = argument(call.arguments, "prompt") if call else ""
        turn = self.timeline.prompt(task, self.stamp(record), at, record.id, agent_id)
        turn.agent_type, turn.model = data.agent_name or "", data.model or ""
        if call:
            self.timeline.launch(turn, call)

    def _subagent_ended(self, record: Record, at: Place) -> None:
        agent_id, failed = self._agent_under(record.data.tool_call_id), record.type == "subagent.failed"
        self.timeline.stop("error" if failed else "completed", agent_id)
        self.timeline.end(agent_id)
        if (call := self._delegations.pop(record.data.tool_call_id, None)) and call.background:
            status: Status = "error" if failed else "ok"
            self.timeline.outcome(Outcome(call=call, status=status, end=self.stamp(record), at=at))

    def _abort(self, record: Record, _: Place) -> None:
        agent_id = self._agent_of(record)
        for call in reversed([*self._open.values()]):
            if call.turn and agent_id in (MAIN, call.turn.agent_id):
                call.status, call.end = "interrupted", self.stamp(record)
                self.timeline.finish(self._open.pop(call.id))
                self._seen.add(f"aborted/{call.id}")
        self.timeline.stop("interrupted", agent_id)

    def _fail(self, record: Record, at: Place) -> None:
        self.timeline.turn(self.stamp(record), at, self._agent_of(record)).reason = "error"

    def _shutdown(self, record: Record, _: Place) -> None:
        """Input tokens are recorded only here, for the whole session, so they do not count as `spent`."""
        if (turn := self.timeline.current()) is None:
            return
        models = (record.data.model_metrics or {}).values()
        for name in Usage.__struct_fields__:
            total = sum(getattr(each.usage, f"{name}_tokens") for each in models)
            more = max(total - getattr(self._counted, name), 0)
            for usage in (turn.usage, self._counted):
                setattr(usage, name, getattr(usage, name) + more)

    _HANDLERS: ClassVar[dict[str, Callable[["CopilotEvents", Record, Place], None]]] = {
        "session.start": _settings,
        "session.resume": _settings,
        "session.context_changed": _settings,
        "session.model_change": _settings,
        "session.task_complete": _reply,
        "session.error": _fail,
        "session.shutdown": _shutdown,
        "user.message": _prompt,
        "assistant.message": _reply,
        "tool.execution_start": _begin,
        "tool.execution_complete": _finish,
        "system.notification": _notify,
        "subagent.started": _subagent_started,
        "subagent.completed": _subagent_ended,
        "subagent.failed": _subagent_ended,
        "abort": _abort,
    }


def _oddity(call: Call, data: _Data) -> str:
    """VS Code writes these events too, with no results, but its shell has another name."""
    if data.success is None:
        return "result without `success`"
    is_blank = data.result is None or data.result.content is None
    if data.success and is_blank and call.tool in ("bash", "powershell"):
        return "command's result without `content`"
    return (
        "failure without `message`" if isinstance(data.error, _Detail) and data.error.message is None else ""
    )


def request(name: str, arguments: object, cwd: str) -> Call:
    call = Call(tool=name or "unknown", arguments=arguments_of(arguments), cwd=cwd)
    describe(call, _TOOLS.get(name))
    return call


def complete(call: Call, success: bool | None, text: str) -> None:
    """Fill in the result from what a hook is told."""
    _conclude(call, _Data(success=success, result=_Detail(content=text)))


def _conclude(call: Call, data: _Data) -> tuple[int | None, str]:
    """Fill in the result. Returns the exit code that it tells of, or the id of a shell that still runs."""
    _complete(call, data)
    if call.status != "ok" or not (call.kind == "shell" or _POLL.fullmatch(call.tool)):
        return None, ""
    code, shell_id = _unframe(call, data)
    if call.kind == "shell":
        call.exit_code, call.background, call.status_from_exit_code = code, bool(shell_id), True
        if not shell_id:
            call.status, call.truncated = status_of(code), call.truncated or code is None
    return code, shell_id


def _complete(call: Call, data: _Data) -> None:
    text = (data.result and data.result.content) or ""
    if added := [*_GUIDANCE.finditer(text)]:
        text = text[: added[-1].start()]
    if data.success is False:
        error = data.error if isinstance(data.error, _Detail) else _Detail(message=data.error)
        _failed(call, error.message or text, error.code or "")
        return
    call.status = "ok" if data.success else "unknown"
    call.truncated = text.startswith(_TOO_LARGE) or _CUT.search(text) is not None
    preview = _PREVIEW.search(text) if text.startswith(_TOO_LARGE) else None
    call.output = text[preview.end() :] if preview else text
    if call.changes:
        call.changes[0].created = text.startswith("Created file")
    elif call.kind == "search":
        call.empty = text.startswith(_NOTHING_FOUND) if text else None
    elif call.kind == "delegate":
        call.background = call.arguments.get("mode") == "background"
    elif call.kind == "read" and not call.truncated and not call.arguments.get("view_range"):
        call.content = _whole_file(text)


def _whole_file(text: str) -> str | None:
    """The file in a listing such as `1. import os`, if its lines are numbered from 1 without a gap."""
    lines = [line.partition(".") for line in text.split("\n")]
    if all(line[0] == str(number) for number, line in enumerate(lines, 1)):
        return "\n".join(line[2][1:] for line in lines)
    return None


def _failed(call: Call, text: str, code: str) -> None:
    call.status, call.output = "error", text
    if found := _POLICIES.match(text):
        name = str(found.lastgroup).replace("_", "-")
        call.policy = f"hook:preToolUse:{call.tool}" if name == "hook" else name
        denials.recognise(call, _BEFORE_REASON)
    elif code == "rejected" or text.startswith("The user rejected"):
        call.status = "denied"
    elif code == "denied":
        call.policy = "deny-rule"
    elif call.kind == "edit" and text.startswith(("No match found", "Multiple matches found")):
        call.cause = "state_context"


def _unframe(call: Call, data: _Data) -> tuple[int | None, str]:
    """Take the runtime's last line off the output: the exit code, or the id of a shell that still runs."""
    output, _, last = call.output.rstrip().rpartition("\n")
    if running := _RUNNING.fullmatch(last):
        call.output = output
        return None, running[1]
    code = data.shell_execution.exit_code if data.shell_execution else None
    if exited := _EXITED.fullmatch(last):
        call.output, code = output, int(exited[1]) if code is None else code
    return code, ""
