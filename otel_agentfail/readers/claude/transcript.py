"""Claude Code's stored transcripts, with the subagents' records in any of their four layouts.

Depending on the version, a subagent's records are a chain within the main file, a file beside it, a file in
a `subagents` folder, or echoes inside `progress` records. Some come in two of these ways, and count once.
"""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from otel_agentfail.model import INJECTED, MAIN, Call, Event, FaultKind, Place, Turn, derive_id
from otel_agentfail.readers.claude import tools
from otel_agentfail.readers.claude.background import NOTIFICATION, Background
from otel_agentfail.readers.claude.schema import (
    KNOWN_BLOCKS,
    KNOWN_TYPES,
    ApiMessage,
    Attachment,
    Block,
    Details,
    Progress,
    Record,
)
from otel_agentfail.readers.core import records, shapes
from otel_agentfail.readers.core.reader import Reader, nanoseconds
from otel_agentfail.readers.core.timeline import Stopped, is_unique
from otel_agentfail.readers.core.tools import argument

_CONVERSATION = ("user", "assistant")
_BOOKKEEPING = {"summary": "leafUuid", "file-history-snapshot": "snapshot"}
_FINAL_ANSWER = "StructuredOutput"
"""An agent that was given a JSON schema hands in its answer with this tool, and may say no more."""
_SENT_BACK = "Stop hook feedback:"
_NO_PROMPT = ("<local-command-", "<bash-input>", "<bash-stdout>", _SENT_BACK, "Caveat: The mess")
_FAULTS = {f'"{INJECTED}{kind}"'.encode(): kind for kind in get_args(FaultKind)}
_MOST_WAITING = 100
"""Of queued prompts, and of launches whose subagent has not appeared, only the latest are kept."""
_AFTER_REPLY: dict[str | None, Stopped] = {"end_turn": "likely", "refusal": "likely", "tool_use": "no"}


class ClaudeTranscript(Reader[Record]):
    format = "claude-code"
    agent = "claude-code"
    record_type = Record
    known_types = KNOWN_TYPES

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._background = Background(self.timeline)
        self._seen: set[int] = set()
        self._issued: set[int] = set()
        """The records and the calls met so far, as hashes, which take a third of the room of ids."""
        self._calls: dict[str, Call] = {}
        self._early: dict[str, tuple[Block, Record, str, Place]] = {}
        """Results that came before their call."""
        self._inline: dict[str, str] = {}
        self._unclaimed: list[Call] = []
        self._launchers: dict[str, Call] = {}
        self._idle: set[str] = set()
        """Subagents that the runtime starts for its own ends. They count only once they make a call."""
        self._queue: deque[bool] = deque(maxlen=_MOST_WAITING)
        """For each queued prompt, whether a person typed it."""
        self._oddities: tuple[Record | None, dict[str, str]] = None, {}
        """A record and what is odd about each of its results, of which it may have thousands."""
        self._interjected = False
        self._last_reply = ""

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        kind, session = record.get("type"), record.get("sessionId")
        if kind in _CONVERSATION:
            has_content = isinstance(records.dig(record, "message", "content"), str | list)
            is_chained = not record.keys().isdisjoint(("sessionId", "parentUuid", "uuid"))
            fits = has_content and is_chained and "session_id" not in record
            return argument(record, "sessionId") if fits else None
        if isinstance(kind, str) and kind in KNOWN_TYPES and isinstance(session, str):
            return ""
        return "" if isinstance(kind, str) and _BOOKKEEPING.get(kind) in record else None

    @staticmethod
    def companions(path: Path) -> Iterator[tuple[Path, str]]:
        if not path.name.startswith("agent-"):
            yield path.parent / path.name.partition(".")[0] / "subagents", "**/agent-*.jsonl*"
            yield path.parent, "agent-*.jsonl*"

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        if "subagents" in path.parts:
            return path.name.endswith(".meta.json") or path.name == "journal.jsonl"
        return path.parent.name == "tool-results" or path.name == "sessions-index.json"

    def stamp(self, record: Record) -> int:
        return nanoseconds(record.timestamp)

    def uses(self, record: Record) -> bool:
        return record.type in _CONVERSATION

    def read(self, record: Record, at: Place) -> None:
        if record.type in _CONVERSATION:
            self._converse(record, self._agent_of(record), at)
        elif record.attachment and (text := _queued(record.attachment)) is not None:
            self._background.notify(text, self.stamp(record), at)
            self._interject(not text.lstrip().startswith("<"), record, at)
        elif record.attachment and record.attachment.type == "hook_system_message":
            self._agent_of(record)
            if call := self._calls.get(record.attachment.call_id or ""):
                call.fault = _FAULTS.get(bytes(record.attachment.content), call.fault)
        elif record.operation == "enqueue":
            self._queue.append(not bytes(record.content).startswith(b'"<'))
        elif record.operation and self._queue:
            # `remove` hands a queued prompt to a working agent. Older versions record nothing else of it.
            self._interject(self._queue.popleft() and record.operation == "remove", record, at)
        elif record.type == "progress":
            self._progress(record, at)
        else:
            self._bookkeeping(record, at)

    def _bookkeeping(self, record: Record, at: Place) -> None:
        self.note_if_unknown(record.type, at)
        if record.is_sidechain:
            self._agent_of(record)
        elif record.subtype == "turn_duration":
            self.timeline.hint("surely")
        elif record.subtype == "stop_hook_summary" and self.timeline.stopped() == "perhaps":
            self.timeline.hint("likely")

    def _progress(self, record: Record, at: Place) -> None:
        data = record.data or Progress()
        inner = records.part(data.message, Record) if data.agent_id else None
        if inner and inner.type in _CONVERSATION:
            self._echo(record, data.agent_id, inner, at)
            return
        self._agent_of(record)
        if b'"tool_use' in self.line_at(at):
            self.note_if_call("progress in a new form", at)

    def stopped(self) -> Stopped:
        return "no" if self._background.awaited_by(self.timeline.current()) else super().stopped()

    def close(self) -> list[Event]:
        self._adopt_orphans()
        return super().close()

    def _interject(self, by_person: bool, record: Record, at: Place) -> None:
        if by_person and not self._interjected:
            self._interjected = True
            self.timeline.interject(self.stamp(record), at)

    def _agent_of(self, record: Record) -> str:
        if not record.is_sidechain:
            return MAIN
        if record.agent_id:
            return record.agent_id
        # The oldest layout has no agent ids: a subagent is a chain of records, named after its first.
        agent_id = self._inline.get(record.parent_uuid or "") or derive_id(4, record.uuid)
        self._inline[record.uuid or ""] = agent_id
        return agent_id

    def _echo(self, outer: Record, agent_id: str, inner: Record, at: Place) -> None:
        inner.cwd, inner.timestamp = outer.cwd, inner.timestamp or outer.timestamp
        self._converse(inner, self._agent_under(outer.parent_tool_use_id, agent_id), at)

    def _agent_under(self, call_id: str | None, agent_id: str = "") -> str:
        """The subagent that a call started. One with no id of its own is named after the call."""
        agent_id = agent_id or derive_id(4, call_id)
        if launcher := self._calls.get(call_id or ""):
            self._launchers.setdefault(agent_id, launcher)
        return agent_id

    def _converse(self, record: Record, agent_id: str, at: Place) -> None:
        if record.forked_from:
            record.uuid = record.forked_from.message_uuid or record.uuid
        if record.message is None or not record.message.content:
            self.note_if_call("message without `content`", at)
        if record.message is None or self._is_replay(record, record.message):
            return
        self.session.version = record.version or self.session.version
        self.session.workspace = self.session.workspace or record.cwd or ""
        content = record.message.content or ""
        blocks = [Block(type="text", text=content)] if isinstance(content, str) else content
        self._note_unknown_blocks(blocks, at)
        if record.type == "assistant":
            self._assistant(record, record.message, blocks, agent_id, at)
        else:
            self._hear(record, blocks, agent_id, at)

    def _hear(self, record: Record, blocks: list[Block], agent_id: str, at: Place) -> None:
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            if block.tool_use_id:
                self._result(block, record, agent_id, at)
            else:
                self.not_understood("tool_result without `tool_use_id`", at, "result", agent_id)
        text = tools.text_of(blocks).lstrip()
        if text.startswith("[Request interrupted by user"):
            self.timeline.stop("interrupted", agent_id)
        elif not results:
            self._user(record, text, agent_id, at)

    def _note_unknown_blocks(self, blocks: list[Block], at: Place) -> None:
        unknown = [
            (index, block.type) for index, block in enumerate(blocks) if block.type not in KNOWN_BLOCKS
        ]
        raw = self._raw_blocks(at) if unknown else []
        for index, kind in unknown:
            self.note_if_unknown(f"{kind} block" if kind else "", at, records.dig(raw, index) or {})

    def _raw_blocks(self, at: Place) -> list[dict[str, Any]]:
        """The blocks of the record that is being read, with the keys that `Block` does not have."""
        line = records.dig(self.values_at(at), 0)
        return records.objects(
            records.dig(records.dig(line, "data", "message") or line, "message", "content")
        )

    def _oddity(self, block: Block, output: str, record: Record, at: Place) -> str:
        """Often only a missing flag shows success, so a result without details gets a closer look."""
        if not output and not tools.has_text(block):
            return "tool_result whose `content` is not text"
        if block.content and (block.is_error is not None or records.opening(record.tool_use_result) == b"{"):
            return ""
        if self._oddities[0] is not record:
            found = {argument(each, "tool_use_id"): shapes.oddity(each) for each in self._raw_blocks(at)}
            self._oddities = record, found
        return self._oddities[1].get(block.tool_use_id, "")

    def _is_replay(self, record: Record, message: ApiMessage) -> bool:
        """An echo splits a record's blocks over rows that share its uuid, so the uuid alone is too little."""
        if not record.uuid:
            return False
        first = message.content[0] if isinstance(message.content, list) and message.content else None
        key = hash((record.uuid, first.id or first.tool_use_id if first else ""))
        if key in self._seen:
            return True
        self._seen.add(key)
        return False

    def _user(self, record: Record, text: str, agent_id: str, at: Place) -> None:
        time, uuid = self.stamp(record), record.uuid or ""
        if text.startswith(NOTIFICATION) or (record.origin and record.origin.kind == "task-notification"):
            # An agent that stopped to wait for its own background work has not finished its turn.
            if agent_id == MAIN and not self._background.awaited_by(self.timeline.current()):
                self.timeline.prompt("", time, at, uuid)
            self._background.notify(text, time, at)
        elif record.is_meta or record.is_compact_summary or text.startswith(_NO_PROMPT):
            if text.startswith(_SENT_BACK):
                self.timeline.hint("no", agent_id)
        elif agent_id == MAIN:
            self._adopt_orphans()
            self.timeline.prompt(text, time, at, uuid)
        elif self.timeline.current(agent_id) is None:
            self._link(self.timeline.prompt(text, time, at, uuid, agent_id))
            if text == "Warmup" or agent_id.startswith(("acompact-", "aprompt_suggestion")):
                self._idle.add(agent_id)

    def _link(self, turn: Turn) -> None:
        """Put a subagent under the call that started it: known by id, or else by having the same prompt."""
        same_prompt = (call for call in self._unclaimed if call.arguments.get("prompt") == turn.prompt)
        if call := self._launchers.get(turn.agent_id) or next(same_prompt, None):
            self._launchers[turn.agent_id] = call
            self._unclaimed = [other for other in self._unclaimed if other is not call]
            self.timeline.launch(turn, call)
            turn.agent_type = argument(call.arguments, "subagent_type")

    def _assistant(
        self, record: Record, message: ApiMessage, blocks: list[Block], agent_id: str, at: Place
    ) -> None:
        time, reply_id = self.stamp(record), message.id or ""
        if record.is_api_error_message:
            self.timeline.turn(time, at, agent_id).reason = "error"
            return
        requests = [block for block in blocks if block.type == "tool_use"]
        if message.model == "<synthetic>" or (agent_id in self._idle and not requests):
            return
        self._idle.discard(agent_id)
        turn = self._replying(reply_id, agent_id, time, at)
        turn.model = message.model or turn.model
        if message.usage:
            self.timeline.spend(turn, message.usage.counted(), reply_id)
        if text := tools.text_of(blocks).strip():
            self.timeline.say(text, time, at, record.uuid or "", agent_id)
        if sign := _AFTER_REPLY.get(message.stop_reason):
            self.timeline.hint(sign if text else "no", agent_id)
        for block in requests:
            if hash(block.id) not in self._issued:
                call = tools.request(block)
                call.batch, call.cwd, call.start, call.at = reply_id, record.cwd or "", time, at
                call.branch = record.git_branch or ""
                self._begin(call, agent_id, record)

    def _replying(self, reply_id: str, agent_id: str, time: int, at: Place) -> Turn:
        """The turn that a reply of the model's belongs to."""
        if agent_id == MAIN:
            # A prompt between two records of one reply came while the agent was at work.
            if reply_id and reply_id == self._last_reply and (cut := self.timeline.current()):
                cut.reason = "interrupted"
            self._interjected, self._last_reply = False, reply_id
        turn = self.timeline.turn(time, at, agent_id)
        if agent_id != MAIN and not turn.launched_by and agent_id in self._launchers:
            self._link(turn)
        return turn

    def _begin(self, call: Call, agent_id: str, record: Record) -> None:
        if is_unique(call.id):
            self._issued.add(hash(call.id))
        self.timeline.begin(call, agent_id, record.uuid or "")
        self._calls[call.id] = call
        if call.kind == "delegate":
            self._unclaimed = [*self._unclaimed, call][-_MOST_WAITING:]
        if early := self._early.pop(call.id, None):
            self._result(*early)

    def _result(self, block: Block, record: Record, agent_id: str, at: Place) -> None:
        call = self._calls.pop(block.tool_use_id, None)
        if call is None:
            if hash(block.tool_use_id) not in self._issued:
                self._early[block.tool_use_id] = (block, record, agent_id, at)
            return
        call.end = self.stamp(record)
        details = tools.complete(call, block, record)
        if oddity := self._oddity(block, call.output, record, at):
            self.result_not_understood(call, oddity, at)
        if call.fault in ("empty_result", "wrong_result") and call.status != "ok":
            call.fault = ""  # It failed by itself, so there was no result to replace.
        if call.kind == "shell" and call.truncated:
            self._restore_output(call, details, at)
        task = tools.task_id(call, details) if call.background or call.kind == "delegate" else ""
        if call.kind == "delegate" and task:
            self._launchers[task] = call
            if (turn := self.timeline.current(task)) and not turn.launched_by:
                self._link(turn)
        if call.background:
            self._background.launch(task, call)
        self.timeline.finish(call)
        if call.tool == _FINAL_ANSWER and call.status == "ok":
            self.timeline.stop("completed", agent_id, "perhaps")
        self._background.observe(call, details)

    def _restore_output(self, call: Call, details: Details, at: Place) -> None:
        """A large output is kept in a file of its own, and a test summary is at its end."""
        if name := tools.saved_output(call, details):
            source = Path(at.source)
            in_subagents = source.parent.name == "subagents"
            folder = source.parent.parent if in_subagents else source.parent / self.session.id
            # The id comes from the transcript, so one such as `../x` must not lead out of the folder.
            plain = self.session.id.replace("-", "").isalnum()
            whole = self.sidecar(str(folder / "tool-results" / name)) if plain else None
            call.output = whole or details.stdout or call.output
            call.truncated = whole is None

    def _adopt_orphans(self) -> None:
        """A result whose call was never recorded still counts, under the tool name `unknown`."""
        for block, record, agent_id, at in list(self._early.values()):
            call = Call(tool="unknown", id=block.tool_use_id, start=self.stamp(record), at=at)
            self._begin(call, agent_id, record)


def _queued(attachment: Attachment) -> str | None:
    """The text of a prompt or a notification that was handed to a working agent."""
    text = tools.text_of(attachment.prompt)
    return text if attachment.type == "queued_command" or text.startswith(NOTIFICATION) else None
