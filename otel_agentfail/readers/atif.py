"""ATIF, the trajectory format of Harbor. It has no error flag, so each producer marks failure its own way."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from otel_agentfail.model import Call, Place, derive_id
from otel_agentfail.readers.chat import written_calls
from otel_agentfail.readers.chat.dialogue import Dialogue
from otel_agentfail.readers.chat.messages import DialogueReader
from otel_agentfail.readers.chat.schema import Tokens, text_of
from otel_agentfail.readers.core import records
from otel_agentfail.readers.core.reader import nanoseconds
from otel_agentfail.readers.core.records import whole_number
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex

_MOST_PARTS = 100
_DEEPEST = 8
_LONGEST_AGENT_NAME = 40
_LONGEST_FILE_NAME = 200
_LONGEST_HEAD = 2000
"""How far into a text a version or the start of a screen is looked for."""
_LARGEST_PART = 2**20
"""`Reader.sidecar` gives only the end of a larger file, so that is read as a session of its own."""
_PART = regex(r"(.+?)(?:\.cont-\d+|\.summarization-\d+-(?:summary|questions|answers))\.json")
_VERSION = regex(r"(?<![\w.])v?(\d{1,6}(?:\.\d{1,6}){1,3})")
_PLACEHOLDER = regex(r"\[tool call\]|\((?:no assistant text|tool use)\)|Executed \S+ \S+")
_FAILED = "[error] tool reported failure"
_APPENDED = regex(r"(?:\A|\n\n)\[(?:stdout\]\n|stderr\]\n|metadata\] \{)")
_SCREEN = regex(r"(?:Current terminal state:\n)?(?:New Terminal Output|Current Terminal Screen):\n+")
_PROMPT = regex(r"^(?:\(\S+\) )?\w+@[\w.-]+:(\S*)[#$](?: (.*))?$\n?", re.M)
_FLAGS = ("tool_result_is_error", "is_error", "isError")

Extra = dict[str, Any] | None


class Agent(Struct):
    name: str | None = ""
    version: str | None = ""
    model_name: str | None = ""
    extra: Extra = None


class Request(Struct):
    tool_call_id: str | None = ""
    function_name: str | None = ""
    arguments: Any = None


class Reference(Struct):
    trajectory_id: str | None = ""
    session_id: str | None = ""
    trajectory_path: str | None = ""


class Result(Struct):
    source_call_id: str | None = ""
    content: Any = None
    subagent_trajectory_ref: list[Reference] | None = None
    extra: Extra = None


class Observation(Struct):
    results: list[Result] | None = None


class Entry(Struct):
    source: str = ""
    timestamp: str | float | None = None
    model_name: str | None = ""
    message: Any = None
    tool_calls: list[Request] | None = None
    observation: Observation | None = None
    metrics: Tokens | None = None
    is_copied_context: bool | None = False
    extra: Extra = None


class Trajectory(Struct):
    session_id: str | None = ""
    trajectory_id: str | None = ""
    agent: Agent = msgspec.field(default_factory=Agent)
    steps: list[Entry] = []
    continued_trajectory_ref: str | None = ""
    subagent_trajectories: "list[Trajectory] | None" = None


class Atif(DialogueReader[Trajectory]):
    format = "atif"
    agent = "atif"
    record_type = Trajectory
    record_is_session = True

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._sidechains: dict[str, Dialogue] = {}
        self._embedded: dict[str, Trajectory] = {}
        self._followed: set[str] = set()
        self._depth = 0

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        return "" if argument(record, "schema_version").startswith("ATIF") and "steps" in record else None

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        """A continuation is read with its first part, and the files of a summarisation hold no calls."""
        if not (part := _PART.fullmatch(path.name)) or not path.with_name(f"{part[1]}.json").is_file():
            return False
        return path.is_file() and (".cont-" not in path.name or path.stat().st_size <= _LARGEST_PART)

    def read(self, record: Trajectory, at: Place) -> None:
        self.first, agent = at, record.agent
        name = "-".join(re.findall(r"[a-z0-9]+", (agent.name or "").lower()))
        self.session.agent = name[:_LONGEST_AGENT_NAME] or self.agent
        self.session.version = _version(agent)
        self.session.workspace = _folder(agent.extra or {})
        self._trajectory(record, self.dialogue, at)
        while self._embedded:
            self._subagent(self._embedded.pop(next(iter(self._embedded))), None, at)
        for sidechain in self._sidechains.values():
            self._dismiss(sidechain)

    def _trajectory(self, first: Trajectory, dialogue: Dialogue, at: Place) -> None:
        part: Trajectory | None = first
        while part:
            dialogue.model = part.agent.model_name or dialogue.model
            for inner in part.subagent_trajectories or ():
                name = inner.trajectory_id or inner.session_id or ""
                self._embedded[name if name not in self._embedded else f"#{id(inner)}"] = inner
            # Calls are named by their file's content, so a part that is also read alone counts once.
            origin = derive_id(16, msgspec.json.encode(part.steps))
            handover = False  # After a summarisation, the next user message is the summary, and no prompt.
            for number, entry in enumerate(part.steps):
                if not entry.is_copied_context and not (handover and entry.source == "user"):
                    self._entry(entry, self._speaker(entry, dialogue), f"{origin}/{number}", at)
                summarised = any(result.subagent_trajectory_ref for result in _results(entry))
                handover = entry.source == "system" and summarised
            part = self._load(part.continued_trajectory_ref, at)

    def _speaker(self, entry: Entry, dialogue: Dialogue) -> Dialogue:
        extra = entry.extra or {}
        if extra.get("is_sidechain") is not True:
            return dialogue
        name = argument(extra, "agent_id", "agentId") or "sidechain"
        if name not in self._sidechains:
            self._sidechains[name] = Dialogue(self.session, self.timeline, name)
        return self._sidechains[name]

    def _entry(self, entry: Entry, dialogue: Dialogue, origin: str, at: Place) -> None:
        time, text, extra = nanoseconds(entry.timestamp), text_of(entry.message).strip(), entry.extra or {}
        self.session.workspace = self.session.workspace or _folder(extra)
        results = _results(entry)
        answered = argument(extra, "tool_call_id") if not entry.tool_calls else ""
        if answered:  # OpenClaw gives a result a step of its own, whose message repeats it.
            results = results or [Result(content=text)]
        elif entry.source == "user":
            dialogue.hear(text, time, at)
        elif entry.source == "agent":
            self._act(entry, text, dialogue, origin, time, at)
        elif entry.source != "system":
            self.note_if_unknown(entry.source, at, {"tool_calls": entry.tool_calls, "tool_results": results})
        if (screen := _screen_in(results)) is not None:
            self._screen(screen, dialogue, time)
            return
        for result in results:
            identifier = result.source_call_id or answered
            call = dialogue.take(identifier, at) if identifier or entry.source == "agent" else None
            if entry.source == "agent":
                self._follow_subagents(result, call, at)
            if call:
                # A step's own error flag or exit code can be used only if it has a single result.
                self._settle(call, result, extra if len(results) == 1 else {}, dialogue, time)

    def _act(self, entry: Entry, text: str, dialogue: Dialogue, origin: str, time: int, at: Place) -> None:
        dialogue.give_up(only_unnamed=True)
        dialogue.model = entry.model_name or dialogue.model
        if entry.metrics:
            dialogue.spend(entry.metrics.counted())
        requests = entry.tool_calls
        if not requests:
            text, written = written_calls.extract(text)
            requests = [Request("", name, given) for name, given in written]
        dialogue.say("" if _PLACEHOLDER.fullmatch(text) else text, time, at)
        for number, request in enumerate(requests):
            call = Call(tool=request.function_name or "unknown", id=request.tool_call_id or "", at=at)
            call.arguments, call.batch, call.start = arguments_of(request.arguments), origin, time
            call.cwd = argument(entry.extra or {}, "cwd")
            dialogue.request(call, f"{origin}/{number}")

    def _settle(
        self, call: Call, result: Result, outer: dict[str, Any], dialogue: Dialogue, time: int
    ) -> None:
        extra, text = outer | (result.extra or {}), text_of(result.content)
        extra = arguments_of(extra.get("tool_result_metadata") or extra.get("metadata")) | extra
        flagged = next((extra[key] for key in _FLAGS if isinstance(extra.get(key), bool)), None)
        marked = text.rstrip().rpartition("\n")[2] == _FAILED
        if marked and flagged is not False:
            flagged, text = True, text.rstrip().removesuffix(_FAILED).rstrip()
        if self.session.agent == "claude-code":  # Every failure is marked, and the output is given twice.
            flagged, text = bool(flagged), _APPENDED.split(text, maxsplit=1)[0] or text
        call.exit_code = whole_number(extra.get("exec_exit_code", extra.get("exit_code")))
        if call.exit_code is None and flagged is None and extra.get("exec_status") in ("error", "failed"):
            flagged = True
        if self.session.agent == "openclaw" and flagged is False and call.kind == "shell":
            flagged = None  # It means only that the command could be started.
        is_blank = result.content is None and not result.subagent_trajectory_ref
        says_nothing = is_blank and flagged is None and call.exit_code is None
        dialogue.answer(call, text, time, flagged, "result without `content`" if says_nothing else "")

    def _screen(self, screen: str, dialogue: Dialogue, time: int) -> None:
        """Terminus answers all the keystrokes of a step with one screen, and with no exit codes."""
        _, *pieces = _PROMPT.split(screen)
        shown = list(zip(pieces[0::3], pieces[1::3], pieces[2::3], strict=True))
        calls, position = list(dialogue.waiting.values()), 0
        dialogue.waiting.clear()
        for call in calls:
            folder, typed, output = shown[position] if position < len(shown) else ("", "", "")
            if typed and call.command.startswith(typed.rstrip()):
                call.cwd = folder if folder.startswith("/") else call.cwd
                position += 1
                call.truncated = position == len(shown)  # With no prompt after it, it may still be running.
            else:
                output, call.truncated = screen if len(calls) == 1 else "", True
            dialogue.answer(call, output.strip(), time)

    def _follow_subagents(self, result: Result, launcher: Call | None, at: Place) -> None:
        for reference in result.subagent_trajectory_ref or ():
            inner = self._embedded.pop(reference.trajectory_id or reference.session_id or "", None)
            if inner := inner or self._load(reference.trajectory_path, at):
                self._subagent(inner, launcher, at)

    def _subagent(self, inner: Trajectory, launcher: Call | None, at: Place) -> None:
        if self._depth == _DEEPEST:
            self.skip(at, "subagents are nested too deeply")
            return
        name = derive_id(4, inner.trajectory_id, inner.session_id, launcher and launcher.key)
        dialogue = Dialogue(self.session, self.timeline, name)
        self._depth += 1
        self._trajectory(inner, dialogue, at)
        self._depth -= 1
        self._dismiss(dialogue)
        if turn := self.timeline.current(name):
            turn.agent_type = inner.agent.name or ""
            if launcher and launcher.turn:
                self.timeline.launch(turn, launcher)
        self.timeline.end(name)

    def _dismiss(self, dialogue: Dialogue) -> None:
        dialogue.close()
        self.dialogue.calls += dialogue.calls

    def _load(self, reference: str | None, at: Place) -> Trajectory | None:
        """Another file of this session. Only its name is used, so it cannot lie outside the folder."""
        if not reference or reference in self._followed or len(self._followed) == _MOST_PARTS:
            return None
        self._followed.add(reference)
        source, name = Path(at.source).absolute(), re.split(r"[/\\]", reference)[-1]
        # Collections rename a session's files alike: `a.json` goes on in `a.cont-1.json`.
        for candidate in (f"{source.stem}.{name.partition('.')[2]}", name):
            text = self.sidecar(str(source.parent / candidate)) if candidate != source.name else None
            if text and (part := records.part(msgspec.Raw(text.encode()), Trajectory)) and part.steps:
                return part
        why = "is missing, damaged or too large to read with it"
        self.skip(at, f"part of this run is in {name[:_LONGEST_FILE_NAME]}, which {why}")
        return None


def _results(entry: Entry) -> list[Result]:
    return (entry.observation and entry.observation.results) or []


def _screen_in(results: list[Result]) -> str | None:
    """The terminal's screen, if that is the one result that names no call."""
    unnamed = [result for result in results if not result.source_call_id and result.content is not None]
    text = text_of(unnamed[0].content) if len(unnamed) == 1 else ""
    return text[heading.end() :] if (heading := _SCREEN.search(text, 0, _LONGEST_HEAD)) else None


def _folder(extra: dict[str, Any]) -> str:
    folders = extra.get("cwds")
    only = folders[0] if isinstance(folders, list) and len(folders) == 1 else ""
    return argument(extra, "cwd") or text_of(only)


def _version(agent: Agent) -> str:
    """Producers store all that `--version` printed, and other programs' versions with it."""
    lines, name = (agent.version or "")[:_LONGEST_HEAD].splitlines(), (agent.name or "").lower()
    line = next((line for line in lines if name in line.lower()), lines[0] if lines else "")
    return found[1] if (found := _VERSION.search(line)) else ""
