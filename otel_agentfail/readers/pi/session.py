"""The session files of Pi and Oh My Pi, and the stream of `--mode json`, which holds the same messages.

A file's entries form a tree, because a person can go back to an earlier message and take another way. Going
back restores no file, so we read all branches in the order in which they were written: an edit on a branch
that was left still needs its check. Compaction only adds an entry, and removes none.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from otel_agentfail.model import FEEDBACK, MAIN, UNKNOWN, Call, EndReason, Place, Usage, derive_id
from otel_agentfail.readers.core.reader import Reader, nanoseconds
from otel_agentfail.readers.core.records import dig, objects
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.readers.pi import tools
from otel_agentfail.readers.pi.schema import KNOWN_TYPES, OTHER_ROLES, Block, Message, NestedCalls, Record
from otel_agentfail.regexes import regex

_MESSAGES = ("message", "message_end")
_ENDINGS: dict[str | None, EndReason] = {
    "stop": "completed",
    "aborted": "interrupted",
    "error": "error",
    "length": "budget",
}
_MOST_NESTED = 256
"""Pi records no more of one script's calls."""
_SESSION_FOLDER = regex(r"\d{4}-\d\d-\d\dT[\d-]+Z_([0-9a-f-]{16,36})")
_JOB_HEADING = regex(r"^(?:── Job \S+.* ──|Background job \S+ has completed\..*)\n", re.MULTILINE)


class _Worker(Struct):
    """What is known so far of the work of the main agent, or of one subagent."""

    agent_id: str = MAIN
    agent_type: str = ""
    cwd: str = ""
    leaf: str = ""
    """The id of the latest entry. One with another parent begins a branch."""
    worked_until: float = 0
    """The time of the latest result, in milliseconds, unless the agent has replied since."""
    waiting: dict[str, Call] = {}
    cancelled: set[str] = set()


class _Entry(Struct):
    """A message, with where and when it stands."""

    message: Message
    worker: _Worker
    key: str
    time: int
    at: Place


class PiSession(Reader[Record]):
    format = "pi-session"
    agent = "pi"
    record_type = Record
    known_types = KNOWN_TYPES

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._main = _Worker()
        self._subagents: dict[str, _Worker] = {}
        """By the name of its file."""
        self._sources: dict[tuple[object, ...], str] = {}
        self._delegations: dict[str, Call] = {}
        """By a subagent's task, the call that gave it."""
        self._jobs: dict[tuple[str, str], Call] = {}

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        is_header = record.get("type") == "session" and "cwd" in record and "timestamp" in record
        return argument(record, "id") if is_header else None

    def stamp(self, record: Record) -> int:
        return nanoseconds(record.timestamp or record.message.timestamp / 1000)

    def uses(self, record: Record) -> bool:
        return record.type not in KNOWN_TYPES

    def read(self, record: Record, at: Place) -> None:
        if record.type == "session":
            self._header(record, at)
            return
        worker = self._subagents.get(at.source, self._main)
        if record.id:
            if record.parent_id != worker.leaf:
                worker.worked_until = 0
            worker.leaf = record.id
        if record.type == "custom_message":
            record.message = Message("custom", record.content, details=record.details)
            record.message.custom_type = record.custom_type
        if record.type == "session_init":
            worker.agent_type = record.agent or ""
        elif record.type not in (*_MESSAGES, "custom_message"):
            self.note_if_unknown(record.type, at)
        elif not self._is_copy(record.message, worker, at):
            # A fork repeats these values, so that its history gets the keys that it had before.
            key = derive_id(16, record.id, record.timestamp or self.session.id, record.message.timestamp)
            known = record.timestamp or record.message.timestamp
            self._message(_Entry(record.message, worker, key if known else "", self.stamp(record), at))

    def _header(self, record: Record, at: Place) -> None:
        if _parent_session(Path(at.source)) == self.session.id != record.id:
            self._subagents[at.source] = _Worker(agent_id=derive_id(4, record.id), cwd=record.cwd)
        else:
            self._main.cwd = record.cwd
            self.session.workspace = self.session.workspace or record.cwd

    def _is_copy(self, message: Message, worker: _Worker, at: Place) -> bool:
        """Whether another file has given the message, as when a session's stream lies beside its file."""
        name = (worker.agent_id, message.role, message.timestamp, message.tool_call_id)
        return bool(message.timestamp) and self._sources.setdefault(name, at.source) != at.source

    def _message(self, entry: _Entry) -> None:
        role = entry.message.role
        if role == "user":
            self._prompt(entry)
        elif role == "assistant":
            self._reply(entry)
        elif role == "toolResult":
            self._result(entry)
        elif role == "custom":
            self._notice(entry)
        elif role not in OTHER_ROLES:
            self.not_understood(
                f"role {role}" if role else "no role", entry.at, agent_id=entry.worker.agent_id
            )

    def _prompt(self, entry: _Entry) -> None:
        worker, text = entry.worker, entry.message.text
        if 0 < entry.message.timestamp <= worker.worked_until:
            if worker.agent_id == MAIN and entry.message.attribution != "agent":
                self.timeline.interject(entry.time, entry.at)
            return
        worker.waiting.clear()
        turn = self.timeline.prompt(text, entry.time, entry.at, entry.key, worker.agent_id)
        turn.agent_type = worker.agent_type
        if task := next((task for task in reversed(self._delegations) if task in text), None):
            self.timeline.launch(turn, self._delegations[task])

    def _reply(self, entry: _Entry) -> None:
        message, worker = entry.message, entry.worker
        worker.worked_until, worker.cancelled = 0, set()
        turn = self.timeline.turn(entry.time, entry.at, worker.agent_id)
        turn.model = message.model or turn.model
        if used := message.usage:
            read = used.input + used.cache_read + used.cache_write
            self.timeline.spend(turn, Usage(read, used.output, used.cache_read, used.cache_write))
        if text := message.text.strip():
            self.timeline.say(text, entry.time, entry.at, entry.key, worker.agent_id)
        for block in message.blocks:
            if block.type == "toolCall":
                self._request(block, entry)
            elif block.name or block.arguments:
                self.not_understood(f"type {block.type}", entry.at, agent_id=worker.agent_id)
        if not worker.waiting and message.stop_reason in _ENDINGS:
            self.timeline.stop(_ENDINGS[message.stop_reason], worker.agent_id)

    def _request(self, block: Block, entry: _Entry) -> None:
        worker = entry.worker
        call = self._begin(tools.request(block.name, block.id, block.arguments, worker.cwd), entry)
        if entry.message.stop_reason in ("aborted", "error"):  # No call of a broken reply is run.
            call.status = "cancelled"
            worker.cancelled.add(call.id)
            self.timeline.finish(call)
            return
        worker.waiting[call.id] = call
        if block.arguments is None or not block.name:
            self.not_understood("a call without its name or arguments", entry.at, agent_id=worker.agent_id)
        if call.kind == "delegate":
            for each in objects(call.arguments.get("tasks")) or [call.arguments]:
                if task := argument(each, "task", "assignment").strip():
                    self._delegations.pop(task, None)
                    self._delegations[task] = call

    def _begin(self, call: Call, entry: _Entry) -> Call:
        call.batch, call.start, call.at = entry.key, entry.time, entry.at
        self.timeline.begin(call, entry.worker.agent_id, entry.key)
        return call

    def _result(self, entry: _Entry) -> None:
        message, worker = entry.message, entry.worker
        if message.is_error and message.tool_call_id in worker.cancelled:
            return
        worker.worked_until = message.timestamp
        call = worker.waiting.pop(message.tool_call_id, None)
        if call is None:
            self.not_understood("a result without its call", entry.at, "result", worker.agent_id)
            return
        if message.nested_calls:
            self._nested(message.nested_calls, entry)
        call.end = entry.time
        tools.complete(call, message)
        if message.is_error is None:
            self.result_not_understood(call, "a result without isError", entry.at)
        self.timeline.finish(call)
        if call.background:
            self._jobs[worker.agent_id, str(dig(message.details, "async", "jobId"))] = call
        elif call.tool == "yield" and call.status == "ok":  # A subagent of Oh My Pi ends with this call.
            if report := "\n".join(_texts(call.arguments.get("result", call.arguments))):
                self.timeline.say(report, entry.time, entry.at, entry.key, worker.agent_id)
            self.timeline.stop("completed", worker.agent_id)

    def _nested(self, nested: NestedCalls, entry: _Entry) -> None:
        for each in nested.calls:
            call = self._begin(tools.request(each.name, each.id, each.arguments, entry.worker.cwd), entry)
            call.batch = derive_id(8, call.key)  # A script may have waited for one before it made the next.
            tools.complete_nested(call, each)
            self.timeline.finish(call)
        if not nested.complete and len(nested.calls) >= _MOST_NESTED:
            rest = self._begin(Call(tool=UNKNOWN, status="unknown"), entry)
            self.timeline.finish(rest)

    def _notice(self, entry: _Entry) -> None:
        """An extension or the agent's runtime speaks to the model, which begins no turn."""
        message, agent_id = entry.message, entry.worker.agent_id
        if message.text.startswith(FEEDBACK):
            self.timeline.hint("no", agent_id)
        if message.custom_type != "async-result":
            return
        _, *texts = _JOB_HEADING.split(message.text.removesuffix("</system-notice>"))
        for job, text in zip(objects(dig(message.details, "jobs")), texts, strict=False):
            if call := self._jobs.pop((agent_id, argument(job, "jobId")), None):
                outcome = tools.outcome(call, text)
                outcome.end, outcome.at = entry.time, entry.at
                self.timeline.outcome(outcome)


class OhMyPiSession(PiSession):
    """Its files open with a title. Subagents' files lie in a folder that has the name of the session's."""

    format = "oh-my-pi-session"
    agent = "oh-my-pi"

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        return "" if record.get("type") == "title" and "pad" in record else PiSession.identify(record)

    @staticmethod
    def owner(path: Path, session: str) -> str:
        return _parent_session(path) or session

    @staticmethod
    def companions(path: Path) -> Iterator[tuple[Path, str]]:
        yield path.with_suffix(""), "**/*.jsonl"

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        return ".jsonl" not in path.suffixes and bool(_parent_session(path))


def _parent_session(path: Path) -> str:
    return next((found[1] for part in path.parts[:-1] if (found := _SESSION_FOLDER.fullmatch(part))), "")


def _texts(report: object) -> list[str]:
    """The texts in a subagent's report, which has whatever shape its task asked for."""
    found, left = [], [report]
    while left:
        value = left.pop()
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict | list):
            left += reversed(value.values() if isinstance(value, dict) else value)
    return found
