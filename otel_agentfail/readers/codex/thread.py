"""One agent's conversation in a rollout: its turns, messages and tokens."""

from otel_agentfail.model import FEEDBACK, MAIN, Call, EndReason, Place, Turn, derive_id
from otel_agentfail.readers.codex import tools
from otel_agentfail.readers.codex.calls import Calls
from otel_agentfail.readers.codex.cells import is_ending
from otel_agentfail.readers.codex.schema import Payload, Tokens, Totals, texts
from otel_agentfail.readers.core.timeline import Timeline, is_unique
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex

TURN_STARTS = ("task_started", "turn_started")
_TURN_ENDS = ("task_complete", "turn_complete")
_REQUESTS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_RESULTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_HOSTED = ("web_search_call", "image_generation_call")
_INJECTED = regex(
    r"\s*(?:<(?:environment_context|user_instructions|subagent_notification|hook_prompt|turn_aborted)\b"
    r"|# AGENTS\.md instructions)"
)
_CWD = regex(r"(?:<cwd>|Current working directory: )([^<\n]+)")


class Thread:
    def __init__(self, timeline: Timeline, agent_id: str, launchers: dict[str, Call]) -> None:
        self.calls = Calls(timeline, agent_id)
        self.role = ""
        self.origin = ""
        """The oldest thread whose history this one holds. It names turns that have no id."""
        self.total: Tokens | None = None
        self.bare = False
        """The rollout is so old that it has no events, so prompts are taken from the model's input."""
        self._timeline = timeline
        self._agent_id = agent_id
        self._launchers = launchers
        self._turn: Turn | None = None
        self._in_task = False
        self._prompts = 0
        self._model = ""
        self._said = ""
        self._messages = 0
        self._last = (0, Place())

    def read(self, kind: str, payload: Payload, time: int, at: Place) -> bool:
        """Returns whether the record was of any use."""
        item = payload.item if kind == "item_completed" and payload.item else payload
        if kind in _REQUESTS or kind in _HOSTED:
            self._request(payload, time, at)
        elif kind in _RESULTS:
            self._result(payload, time, at)
        elif item.type in tools.ACCOUNTS:
            self.calls.account(item, time, at)
        elif kind == "agent_message" and payload.message:
            self._say("\n".join(texts(payload.message)), time, at)
        elif item.type == "AgentMessage" or (kind == "message" and payload.role == "assistant"):
            self._say("\n".join(texts(item.content)), time, at)
        elif item.type in ("user_message", "UserMessage") or (self.bare and payload.role == "user"):
            self._user("\n".join(texts(payload.message or item.content)), time, at)
        elif not self._read_state(kind, payload, time, at):
            return False
        self._last = (time, at)
        if self._in_task and self._timeline.current(self._agent_id) is self._turn:
            self._timeline.hint("no", self._agent_id)
        return True

    def close(self) -> None:
        self.calls.stop(*self._last)

    def _read_state(self, kind: str, payload: Payload, time: int, at: Place) -> bool:
        """As `read`, for the records of tokens, of settings, and of a turn's start and end."""
        if kind == "token_count" and payload.info:
            self._count(payload.info, time, at)
        elif kind == "turn_context":
            self._model, self.calls.cwd = payload.model or self._model, payload.cwd or self.calls.cwd
        elif kind in TURN_STARTS:
            self._open("", payload.turn_id or "", time, at)
            self._in_task = True
        elif kind in _TURN_ENDS:
            self._stop("error" if payload.error else "completed", time, at)
        elif kind == "turn_aborted":
            self._stop("budget" if "budget" in (payload.reason or "") else "interrupted", time, at)
        elif kind == "error" and self._in_task:
            self._stop("error", time, at)
        else:  # A rollback or a compaction changes what the model recalls, not what was done.
            return False
        return True

    def _open(self, prompt: str, turn_id: str, time: int, at: Place) -> None:
        self.close()
        self._prompts += 1
        name = turn_id if is_unique(turn_id) else derive_id(16, self.origin, self._prompts, prompt)
        self._turn = self._timeline.prompt(prompt, time, at, name, self._agent_id)
        self._turn.agent_type = self.role
        self._said, self._messages = "", 0

    def _acting(self, time: int, at: Place) -> Turn:
        turn = self._timeline.turn(time, at, self._agent_id)
        turn.model = self._model
        if launcher := self._launchers.pop(self._agent_id, None):
            self._timeline.launch(turn, launcher)
        return turn

    def _stop(self, reason: EndReason, time: int, at: Place) -> None:
        if self._turn and not self._in_task and reason == "completed":
            return
        self._in_task = False
        self.calls.stop(time, at, interrupted=reason == "interrupted")
        if reason == "error":
            self._acting(time, at)
        self._timeline.stop(reason, self._agent_id, "likely" if reason == "error" else "surely")
        # The main turn stays open: its subagents and commands may still report.
        if self._agent_id != MAIN:
            self._timeline.end(self._agent_id)

    def _user(self, text: str, time: int, at: Place) -> None:
        if _INJECTED.match(text) or text.startswith(FEEDBACK):
            if self.bare and (cwd := _CWD.search(text)):
                self.calls.cwd = cwd[1]
        elif not (self._in_task and self._turn):
            self._open(text, "", time, at)
        elif self._timeline.current(self._agent_id) is not self._turn:
            self._turn.prompt = f"{self._turn.prompt}\n{text}".lstrip()
        elif self._agent_id == MAIN:
            self._timeline.interject(time, at)

    def _say(self, text: str, time: int, at: Place) -> None:
        """A message is recorded twice, once without the markup at its end."""
        text = text.strip()
        if text and not (self._said and (text.startswith(self._said) or self._said.startswith(text))):
            self._said, self._messages = text, self._messages + 1
            name = derive_id(16, self._acting(time, at).key, self._messages, text)
            self._timeline.say(text, time, at, name, self._agent_id)

    def _request(self, payload: Payload, time: int, at: Place) -> None:
        name = payload.name or payload.type.removesuffix("_call")
        if (payload.namespace or "").startswith("mcp__"):
            name = f"{(payload.namespace or '').rstrip('_')}__{name.lstrip('_')}"
        given = {"input": payload.input} if payload.input else payload.arguments or payload.action
        call = tools.request(name, given, self.calls.cwd)
        if name == "exec" and payload.type == "custom_tool_call":
            call.kind, call.command = "other", ""
        call.id, call.start, call.at = payload.call_id or payload.id or "", time, at
        self._acting(time, at)
        self._said = ""
        self.calls.request(call)
        if payload.type in _HOSTED:
            self.calls.result(call.id, [], time, at, str(payload.status or "unknown"))

    def _result(self, payload: Payload, time: int, at: Place) -> None:
        status = payload.status if payload.type == "tool_search_output" else ""
        parts = texts(payload.output)
        if payload.name == "exec" and isinstance(payload.output, str) and not is_ending(payload.output):
            return  # The script has called `notify()`, and its result is another record.
        if isinstance(payload.output, list) and payload.output and not parts:
            status = "completed"  # An image. A failure would be text.
        call = self.calls.result(payload.call_id or "", parts, time, at, str(status or ""))
        if call and call.kind == "delegate" and (child := argument(arguments_of(call.output), "agent_id")):
            self._launchers[child] = call

    def _count(self, totals: Totals, time: int, at: Place) -> None:
        """The total is cumulative, often repeated, and may be inherited or start again."""
        total, before = totals.total_token_usage, self.total
        if total is None or total == before:
            return
        self.total = total
        if before and total.follows(before):
            usage = total.since(before)
        else:
            usage = (totals.last_token_usage or total).since(Tokens())
        if usage.input or usage.output:
            self._timeline.spend(self._acting(time, at), usage)
