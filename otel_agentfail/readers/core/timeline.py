"""The structure that all formats share: turns, subagents, calls awaiting results, tokens counted once.

A reader reports what it sees, in order. The timeline guarantees that every event lies in a turn of
the main agent, that every call is given once, and that every turn that began is ended.
"""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from otel_agentfail.model import (
    MAIN,
    UNKNOWN,
    Call,
    EndReason,
    Event,
    Message,
    Observation,
    Outcome,
    Place,
    Session,
    Status,
    Turn,
    Usage,
    derive_id,
)
from otel_agentfail.readers.core import results
from otel_agentfail.readers.core.doubts import Doubts
from otel_agentfail.readers.core.mcp import Servers
from otel_agentfail.readers.core.tools import describe
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

Stopped = Literal["no", "perhaps", "likely", "surely"]
"""How sure we are that the open turn is over, in a transcript that may still grow."""

VERIFY = "agentfail verify"
"""The tool of the steps that stand for checks which the gate ran."""
_STATUSES: dict[str, Status] = {"pass": "ok", "fail": "error", "unknown": "interrupted"}

_RECENT_REPLIES = 10_000
"""How many replies' token counts are remembered. The records of one reply lie close together."""
_DEEPEST = 32
"""The most levels of subagents within subagents. A deeper one counts as the main agent's own."""
_RANDOM = regex(r"[0-9A-Za-z]{16}|[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-")


@lru_cache(maxsize=16)
def is_unique(identifier: str) -> bool:
    """Whether an id looks random, and so means the same thing in any file. Counters and words do not."""
    return _RANDOM.search(identifier) is not None


class _Agent(Struct):
    turn: Turn
    said: Message | None = None
    """Held back until we know whether it closes the turn."""
    waiting: dict[str, Call] = field(default_factory=dict)
    stopped: Stopped | None = None
    """What the transcript has said, since the agent last acted, about whether it has stopped."""
    interjection: str = ""
    """The key of the person's latest interjection, which may be recorded twice with a call in between."""


class Timeline:
    def __init__(self, session: Session) -> None:
        self.tools: Mapping[str, Tool] = {}
        """A team's own tools, which `begin` describes."""
        self.observe: Callable[[Call], Observation | None] = lambda _: None
        """Gives what the hooks saw after a call."""
        self.doubts = Doubts()
        self._session = session
        self._events: list[Event] = []
        self._agents: dict[str, _Agent] = {}
        self._announced: dict[str, Turn] = {}
        """By agent, a turn that has its prompt but has not begun."""
        self._usage: OrderedDict[str, Usage] = OrderedDict()
        self._launched: dict[str, list[Turn]] = {}
        self._levels_below: dict[str, int] = {}
        self._servers = Servers()
        self._turn_keys: set[str] = set()
        self._serial = 0

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def key(self, identifier: str, origin: str = "") -> str:
        """A name that stays the same when a resumed session repeats the thing, and is otherwise unique.

        `origin` is the id of the record that holds it, for when its own id is only a counter.
        """
        if is_unique(identifier):
            return identifier
        if is_unique(origin):
            return f"{origin}/{identifier}"
        self._serial += 1
        return f"{self._session.id}/{identifier}/{self._serial}"

    def prompt(self, text: str, time: int, at: Place, identifier: str = "", agent_id: str = MAIN) -> Turn:
        """An agent got a new task. Its turn begins when it answers, since some prompts never reach it."""
        if text and agent_id == MAIN and (turn := self.current()) and turn.reason == "incomplete":
            turn.reason = "interrupted"
        turn = Turn(key=self.key(identifier), agent_id=agent_id, prompt=text, start=time, end=time, at=at)
        self._announced[agent_id] = turn
        return turn

    def current(self, agent_id: str = MAIN) -> Turn | None:
        """The agent's open turn, without beginning one."""
        agent = self._agents.get(agent_id)
        return agent.turn if agent else None

    def turn(self, time: int, at: Place, agent_id: str = MAIN) -> Turn:
        """The turn in which the agent acts now."""
        return self._acting(agent_id, time, at).turn

    def spend(self, turn: Turn, usage: Usage, message_id: str = "") -> None:
        """Count a model reply's tokens. Repeats of one `message_id` count once, at their largest."""
        if (seen := self._usage.get(message_id)) is None:
            seen = Usage()
            if message_id:
                self._usage[message_id] = seen
                if len(self._usage) > _RECENT_REPLIES:
                    self._usage.popitem(last=False)
        if usage == seen:
            return
        more = Usage(
            usage.input - seen.input if usage.input > seen.input else 0,
            usage.output - seen.output if usage.output > seen.output else 0,
            usage.cache_read - seen.cache_read if usage.cache_read > seen.cache_read else 0,
            usage.cache_write - seen.cache_write if usage.cache_write > seen.cache_write else 0,
        )
        for total in (seen, turn.usage):
            total.input += more.input
            total.output += more.output
            total.cache_read += more.cache_read
            total.cache_write += more.cache_write
        spent = max(more.input - more.cache_read, 0) + more.output
        turn.spent += spent
        if turn.parent:
            self._agents[MAIN].turn.spent += spent

    def say(self, text: str, time: int, at: Place, identifier: str = "", agent_id: str = MAIN) -> None:
        agent = self._acting(agent_id, time, at)
        self._release(agent)
        agent.said = Message(key=self.key(identifier), turn=agent.turn, text=text, end=time, at=at)
        agent.turn.reason = "incomplete" if agent.waiting else "completed"

    def interject(self, time: int, at: Place) -> None:
        """A person spoke while the main agent was at work, without stopping it."""
        if agent := self._agents.get(MAIN):
            key = f"{agent.turn.key}/interjection/{time or at.line}"
            if key == agent.interjection:
                return
            self._release(agent)
            agent.interjection = key
            self._events.append(Message(key=key, turn=agent.turn, text="", by_person=True, end=time, at=at))

    def begin(self, call: Call, agent_id: str = MAIN, origin: str = "") -> None:
        """The agent issued a call. Unless `finish` follows, it is given as `no_result` when the turn ends."""
        agent = self._acting(agent_id, call.start, call.at)
        self._release(agent)
        if call.tool in self.tools:
            describe(call, self.tools[call.tool])
        call.key = self.key(call.id, origin)
        call.batch = derive_id(8, agent.turn.key, call.batch or call.key)
        call.turn = agent.turn
        agent.waiting[call.key] = call
        agent.turn.reason = "incomplete"

    def unseen(self, at: Place, agent_id: str = MAIN) -> None:
        """Give a call to the tool `unknown`, in the place of one that could not be read.

        The turn's end and its closing words stay as they are, since rules look at those.
        """
        is_open = agent_id in self._agents and agent_id not in self._announced
        turn = self._agents[agent_id].turn if is_open else self.turn(0, at, agent_id)
        call = Call(tool=UNKNOWN, key=self.key(""), turn=turn, status="unknown", not_understood=True, at=at)
        call.batch, call.end = derive_id(8, call.key), turn.end
        self.doubts.watch(call)
        self._events.append(call)

    def launch(self, turn: Turn, call: Call) -> None:
        """Put a subagent under the call that started it, unless that makes a loop or too deep a chain."""
        above, each = [], call.turn
        while each:
            above.append(each)
            each = each.parent
        below = self._levels_below.get(turn.key, 0)
        if turn.agent_id == MAIN or len(above) + below > _DEEPEST or any(each is turn for each in above):
            return
        turn.launched_by, turn.parent = call.key, call.turn
        self._launched.setdefault(call.key, []).append(turn)
        for levels, each in enumerate(above, below + 1):
            self._levels_below[each.key] = max(self._levels_below.get(each.key, 0), levels)

    def finish(self, call: Call) -> None:
        """The call's result has been filled in. Does nothing if the call was given already."""
        agent = self._agents.get(call.turn.agent_id) if call.turn else None
        if agent is None or agent.waiting.pop(call.key, None) is None:
            return
        for turn in self._launched.pop(call.key, ()):
            if self.current(turn.agent_id) is turn and turn.launched_by == call.key and not call.background:
                self.end(turn.agent_id)
        call.end = call.end or call.start
        # A tool that nothing has described so far may be an MCP server's.
        served = call.kind == "other" and call.tool not in self.tools
        ended = self._servers.recognise(call) if served else None
        if call.status == "ok" and results.says_failed(call, is_teams=call.tool in self.tools):
            call.status, call.exit_code = "error", call.exit_code or None
        self.doubts.watch(call)
        call.spent = self._agents[MAIN].turn.spent
        agent.turn.end = max(agent.turn.end, call.end)
        if call.status != "cancelled":
            by_person = call.status in ("denied", "interrupted") and not call.denied_by
            agent.turn.reason = "interrupted" if by_person else "incomplete"
        call.observed = self.observe(call)
        self._events.append(call)
        if ended:
            self.outcome(ended)
        if call.observed:
            self._add_verified(call, call.observed)

    def _add_verified(self, call: Call, observed: Observation) -> None:
        """The checks that the gate ran after this call."""
        for number, check in enumerate(observed.verified):
            own = Call(
                tool=VERIFY,
                key=f"{call.key}/verified/{number}",
                kind="shell",
                turn=self._agents[MAIN].turn,
                command=check.command,
                cwd=check.cwd,
                verification=check,
                observed=observed,
                end=call.end,
            )
            self.outcome(
                Outcome(
                    call=own, status=_STATUSES[check.verdict], output=check.output, end=call.end, at=call.at
                )
            )

    def outcome(self, outcome: Outcome) -> None:
        if MAIN not in self._agents:
            self._acting(MAIN, outcome.end, outcome.at)
        self._events.append(outcome)

    def stop(self, reason: EndReason, agent_id: str = MAIN, sign: Stopped = "likely") -> None:
        """Record why the agent stopped. The turn stays open, and goes on if the agent does."""
        if agent_id not in self._announced and (agent := self._agents.get(agent_id)):
            agent.turn.reason, agent.stopped = reason, sign

    def hint(self, sign: Stopped, agent_id: str = MAIN) -> None:
        """The source tells whether the agent has stopped, but not why. It holds until the agent acts."""
        if agent := self._agents.get(agent_id):
            agent.stopped = sign

    def stopped(self) -> Stopped:
        """Unless the transcript says so, a message or a denied call may still be followed by more work."""
        main = self._agents.get(MAIN)
        if main is None or main.turn.reason == "incomplete":
            return "no"
        others = [agent.turn for agent in self._agents.values() if agent is not main]
        if main.waiting or any(turn.reason == "incomplete" and turn.parent is main.turn for turn in others):
            return "no"
        if MAIN in self._announced and main.stopped != "surely":  # Its next act begins another turn.
            return "likely"
        return main.stopped or ("likely" if main.turn.reason == "error" else "perhaps")

    def end(self, agent_id: str = MAIN) -> None:
        """End the agent's open turn, if it has one."""
        if (agent := self._agents.get(agent_id)) is None:
            return
        reason = agent.turn.reason
        for call in list(agent.waiting.values()):
            self.finish(call)
        agent.turn.reason = reason
        if agent.said:
            agent.said.closing = True
        self._release(agent)
        del self._agents[agent_id]
        self._events.append(agent.turn)

    def is_waiting(self) -> bool:
        """Whether any call awaits its result."""
        return any(agent.waiting for agent in self._agents.values())

    def last_words(self) -> str:
        """What the main agent has said since its last call."""
        main = self._agents.get(MAIN)
        return main.said.text if main and main.said else ""

    def ending(self, last_words: str | None, agent_id: str) -> list[Event]:
        """Copies of the events with which the main turn would end now.

        With `last_words`, an agent says those, or else what it said last, and the turn counts as completed.
        """
        if (main := self._agents.get(MAIN)) is None:
            return []
        agent = self._agents.get(agent_id, main)
        turn = agent.turn if agent.turn.agent_id == agent_id else replace(agent.turn, agent_id=agent_id)
        said: list[Event] = []
        if agent.said and last_words in (None, "", agent.said.text):
            said.append(replace(agent.said, turn=turn, closing=True))
        elif last_words is not None:
            key = f"{turn.key}/ending"
            said.append(Message(key=key, turn=turn, text=last_words, closing=True, end=turn.end, at=turn.at))
        return [*said, replace(main.turn, reason=main.turn.reason if last_words is None else "completed")]

    def close(self) -> None:
        """End every open turn, the main agent's last."""
        for agent_id in [*reversed(self._agents)]:
            if agent_id != MAIN:
                if MAIN not in self._agents:
                    turn = self._agents[agent_id].turn
                    self._acting(MAIN, turn.end, turn.at)
                self.end(agent_id)
        self.end()

    def _acting(self, agent_id: str, time: int, at: Place) -> _Agent:
        """Note that the agent acts now. This begins its next turn if one was prompted, or none is open."""
        if agent_id != MAIN and MAIN not in self._agents:
            self._acting(MAIN, time, at)
        if agent_id in self._announced or agent_id not in self._agents:
            turn = self._announced.get(agent_id) or self.prompt("", time, at, agent_id=agent_id)
            del self._announced[agent_id]
            self.end(agent_id)
            while (
                turn.key in self._turn_keys
            ):  # A prompt that is recorded twice must not give one span id twice.
                turn.key = f"{turn.key}/{len(self._turn_keys)}"
            self._turn_keys.add(turn.key)
            if agent_id != MAIN:
                turn.parent = turn.parent or self._agents[MAIN].turn
            self._agents[agent_id] = _Agent(turn)
        agent = self._agents[agent_id]
        if time > agent.turn.end:
            agent.turn.end = time
        agent.turn.at, agent.stopped = at, None
        return agent

    def _release(self, agent: _Agent) -> None:
        if agent.said:
            self._events.append(agent.said)
            agent.said = None
