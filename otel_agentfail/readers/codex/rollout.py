"""Codex's stored rollouts, of every generation. A session is a thread and the threads that it spawned.

Each thread has a file. A forked thread's file begins with a replay of its parent's history. That is left out
if the parent's own file is read too, and otherwise counts as the parent's work.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from otel_agentfail.model import MAIN, Call, Event, Place
from otel_agentfail.readers.codex import oddities
from otel_agentfail.readers.codex.schema import IDLE_TYPES, Line, Payload, texts
from otel_agentfail.readers.codex.thread import TURN_STARTS, Thread
from otel_agentfail.readers.core.reader import Reader, nanoseconds
from otel_agentfail.readers.core.records import dig
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
_BARE_HEADER = frozenset(("id", "timestamp", "instructions", "git"))
_PARENT = "parent_thread_id"
_SIDECARS = ("session_index.jsonl", "history.jsonl")
_LONGEST_REPLAY = 10 * 10**9
"""Nanoseconds. History is copied at once, so what is written later than this is the thread's own."""
_UUID7 = regex(r"(?P<time>.{13}).7", re.DOTALL)
"""Such an id begins with its time, so a thread's own turns sort after the thread's id."""


class _File(Struct):
    thread_id: str
    agent_id: str = MAIN
    created: int = 0
    replays: str = ""
    """The agent whose history the file is repeating now."""
    turn_id: str = ""

    def advance(self, kind: str, payload: Payload, time: int) -> None:
        """Note which turn a record is in, and whether the replay has ended with it."""
        if kind in TURN_STARTS:
            self.turn_id = payload.turn_id or ""
        if not self.replays:
            return
        if kind in TURN_STARTS and (turn := _UUID7.match(self.turn_id)):
            own = turn["time"] >= self.thread_id[: turn.end("time")]
        else:
            own = time - self.created > _LONGEST_REPLAY
        if own:
            self.replays = ""


class CodexRollout(Reader[Line]):
    format = "codex-rollout"
    agent = "codex"
    record_type = Line
    known_types = IDLE_TYPES

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._files: dict[str, _File] = {}
        self._threads: dict[str, Thread] = {}
        self._on_disk: set[str] = set()
        self._launchers: dict[str, Call] = {}
        self._first_in: dict[int, str] = {}

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        payload = record.get("payload")
        if record.get("type") in _ENVELOPES and isinstance(payload, dict):
            if record["type"] != "session_meta":
                return ""
            parent = argument(payload, _PARENT) or _spawn(payload.get("source"), _PARENT)
            return (argument(payload, "session_id") or parent) if parent else argument(payload, "id")
        if {"id", "timestamp"} <= record.keys() <= _BARE_HEADER:
            return argument(record, "id") or None
        return "" if record.get("record_type") == "state" else None

    @staticmethod
    def companions(path: Path) -> Iterator[tuple[Path, str]]:
        if path.name.startswith("rollout-"):
            yield path.parent, "rollout-*.jsonl*"

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        return path.name in _SIDECARS and path.parent.name == ".codex"

    def stamp(self, record: Line) -> int:
        return nanoseconds(record.timestamp)

    def read(self, record: Line, at: Place) -> None:
        payload, time = record.payload or record, self.stamp(record)
        kind = payload.type if record.type in ("response_item", "event_msg") else record.type
        file = self._files.get(at.source) or self._open(record, time, at)
        file.advance(kind, payload, time)
        thread = self._thread(file.replays or file.agent_id)
        if kind == "session_meta" and self.timeline.current(file.agent_id) is None and file.agent_id == MAIN:
            thread.origin = payload.id or thread.origin
        if file.replays and payload.info:
            self._thread(file.agent_id).total = payload.info.total_token_usage
        if kind == "reasoning" or file.replays in self._on_disk or self._is_copy(file, record, at):
            return
        thread.calls.itemised |= kind == "item_completed" and _is_itemised(payload)
        is_read = thread.read(kind, payload, time, at)
        if oddity := oddities.of_record(kind, payload):
            self.not_understood(oddity, at, "result", file.replays or file.agent_id)
        elif not is_read:
            self.note_if_unknown(kind, at)
        self.session.workspace = self.session.workspace or thread.calls.cwd

    def close(self) -> list[Event]:
        for thread in self._threads.values():
            thread.close()
        return super().close()

    def _thread(self, agent_id: str) -> Thread:
        if agent_id not in self._threads:
            self._threads[agent_id] = Thread(self.timeline, agent_id, self._launchers)
            self._threads[agent_id].origin = self.session.id if agent_id == MAIN else agent_id
        return self._threads[agent_id]

    def _open(self, first: Line, time: int, at: Place) -> _File:
        """Only a file's first header says whose it is. A fork repeats its parent's after it."""
        header = first.payload if first.payload and first.type == "session_meta" else Payload()
        file = self._files[at.source] = _File(header.id or self.session.id, created=time)
        if first.payload is None and time:  # In the early format, only the header has a time.
            self.session.written = time
        parent = header.parent_thread_id or _spawn(header.source, _PARENT)
        if parent:
            file.agent_id = file.thread_id
            if header.forked_from_id:
                file.replays = parent if parent in self._on_disk else MAIN
        self._on_disk.add(file.agent_id)
        thread = self._thread(file.agent_id)
        thread.bare, thread.role = first.payload is None, _spawn(header.source, "agent_role")
        thread.calls.cwd = thread.calls.cwd or header.cwd or ""
        self.session.version = self.session.version or header.cli_version or ""
        self.session.workspace = self.session.workspace or header.cwd or ""
        return file

    def _is_copy(self, file: _File, record: Line, at: Place) -> bool:
        """Whether another file had this record first: a compressed twin, an export, or a sibling's replay."""
        payload = record.payload or record
        item = payload.item or payload
        where = (file.replays, file.turn_id) if file.replays else (file.agent_id, record.timestamp)
        said = texts(payload.message or item.content)
        mark = hash((where, record.type, item.type, item.call_id or item.id, payload.info, *said))
        return self._first_in.setdefault(mark, at.source) != at.source


def _spawn(source: object, key: str) -> str:
    """A value from what a subagent's header says of how it was spawned."""
    value = dig(source, "subagent", "thread_spawn", key)
    return value if isinstance(value, str) else ""


def _is_itemised(payload: Payload) -> bool:
    """Rollouts in the legacy mode keep a few items too, such as plans."""
    return payload.item is not None and payload.item.type in ("UserMessage", "CommandExecution")
