"""From a session's events to its numbered steps: ids, failure runs, turn totals and each event's facts."""

import copy
from collections import deque
from collections.abc import Iterable, Sequence
from functools import lru_cache

import msgspec

from otel_agentfail.facts import colours, own_check, uncaptured
from otel_agentfail.facts.actions import Actions, Analysis
from otel_agentfail.facts.causes.classifier import Causes
from otel_agentfail.facts.claims.absence import Searched
from otel_agentfail.facts.claims.messages import claims, may_say
from otel_agentfail.facts.claims.reading import Reading
from otel_agentfail.facts.harnesses import wants_patch
from otel_agentfail.facts.searches.queries import covers_tests
from otel_agentfail.facts.shell import pasted
from otel_agentfail.facts.signature import failure_signature, signature
from otel_agentfail.fields import require_registered
from otel_agentfail.model import (
    MAIN,
    UNKNOWN,
    Call,
    Event,
    Fields,
    Message,
    Outcome,
    Session,
    Step,
    StepKind,
    Turn,
    Value,
    derive_id,
)
from otel_agentfail.settings.project import Config

_ESTIMATED_STEP = 1_000_000
"""Nanoseconds between the spans of a source without times."""
_MAX_SOUGHT = 64
_DISTINCTIVE = 9
"""A term with fewer characters is part of other names by chance."""


class _FailureRun(msgspec.Struct):
    """An agent's consecutive failed calls so far."""

    length: int = 0
    batches: int = 0
    last_batch: Value = ""


class NeedsAllClaimsError(Exception):
    """A step's id or time depends on the messages that were passed over. Start again, and want all claims."""


class Steps:
    """Works out the facts of one session. Give it the events in order.

    With `wanted_claims`, a message in the middle of a turn that makes no claim of those kinds may get no
    step, which saves parsing it. The other steps are the same, apart from their numbers.
    """

    def __init__(
        self,
        session: Session,
        config: Config,
        keep_events: bool = False,
        wanted_claims: frozenset[str] | None = None,
    ) -> None:
        self._wanted_claims = wanted_claims
        self._passed_over = False
        self._session = session
        self._keep_events = keep_events
        self._actions = Actions(session, config)
        self._ledger = self._actions.ledger
        self._causes = Causes(config)
        self._span_ids: set[int] = set()
        self._is_fork = False
        self._seq = 0
        self._turn = 0
        self._turn_calls = 0
        self._turn_start = 0
        self._clock = 0
        self._failure_runs: dict[Value, _FailureRun] = {}
        self._searched: dict[str, Searched] = {}
        self._sought: deque[str] = deque(maxlen=_MAX_SOUGHT)
        self._streaks: dict[object, int] = {}
        self._closing = ""
        self._code_edits = 0
        self._edits_at_launch: dict[str, int] = {}

    def fork(self) -> "Steps":
        """A copy for trying out messages and turn ends. Calls would change what the two share."""
        other = copy.copy(self)
        other._searched, other._sought = self._searched.copy(), self._sought.copy()
        other._ledger, other._is_fork = self._ledger.fork(), True
        return other

    def recall(self, actions: Iterable[Fields]) -> None:
        """Learn of files from the actions of earlier steps, where the events behind those are not at hand."""
        self._actions.recall(actions)

    def miss(self, whole_turn: bool = False) -> None:
        """Events have been lost: before now, or anywhere in the turn that follows."""
        self._ledger.miss(whole_turn)

    def of(self, event: Event) -> Step | None:
        """The event's step. A message that claims nothing has none."""
        if step := self._of(event):
            require_registered(step)
        return step

    def of_all(self, events: Sequence[Event]) -> list[Step]:
        self._actions.look_ahead(each for each in events if isinstance(each, Call))
        return [*filter(None, map(self.of, events))]

    def _of(self, event: Event) -> Step | None:
        if isinstance(event, Call):
            return self._call(event)
        if isinstance(event, Message):
            return self._message(event)
        if isinstance(event, Outcome):
            return self._outcome(event)
        return self._end(event)

    def _call(self, call: Call) -> Step:
        assert call.turn is not None
        self._turn_calls += 1
        analysis = self._actions.of(call)
        searches = []
        for action in analysis.actions:
            if action["action"] == "search":
                self._relate(action)
                searches.append(action)
            elif action["action"] == "edit" and _changes_code(action):
                self._code_edits += 1
        step = self._step("call", call.key, call.turn, call.start, call, analysis.actions)
        step.repeats = analysis.repeats
        if self._actions.detailer.wants_arguments and "arguments" not in call.uncaptured:
            step.arguments = call.arguments
        fields = step.fields
        fields |= self._result(call, analysis)
        if self._keep_events:
            step.event = msgspec.structs.replace(call, output=_readable(call.output, analysis))
        fields |= {"fault.injected": call.fault} if call.fault else self._place_in_failure_run(fields)
        fields["duration"] = (step.end - step.start) / 1e9 if call.start else UNKNOWN
        fields["turn.tokens"] = call.spent
        self._searched[call.turn.agent_id] = _empty_search(call, searches)
        if call.background:
            self._edits_at_launch[call.key] = self._code_edits
        return step

    def _relate(self, search: Fields) -> None:
        """A search for `load_rates_from` also gets the term `load_rates`, if the turn looked for that."""
        if isinstance(terms := search["terms"], tuple):
            sought = " ".join(terms)
            search["terms"] = tuple(sorted({*filter(sought.__contains__, self._sought), *terms}))
            self._sought.extend(term for term in terms if len(term) >= _DISTINCTIVE)

    def _outcome(self, outcome: Outcome) -> Step | None:
        call = outcome.call
        assert call.turn is not None
        analysis = self._actions.of_outcome(outcome)
        if outcome.again and not analysis.actions:
            return None
        # A check in the background says nothing of code that was edited while it ran.
        if not call.verification and self._edits_at_launch.get(call.key) != self._code_edits:
            for action in (*analysis.actions, *(each for _, each in analysis.repeats)):
                if action.get("check.verdict") in ("pass", UNKNOWN):
                    action["check.verdict"] = "stale"
        key = f"{call.key}/{'output' if outcome.again else 'outcome'}"
        step = self._step("outcome", key, call.turn, call.end, outcome, analysis.actions)
        step.repeats = analysis.repeats
        step.link = None if call.verification else (step.trace_id, _span_id("call", call.key))
        ended = msgspec.structs.replace(
            call, status=outcome.status, exit_code=outcome.exit_code, output=outcome.output or ""
        )
        step.fields |= self._result(ended, analysis)
        if self._keep_events:
            step.event = msgspec.structs.replace(outcome, output=_readable(ended.output, analysis))
        return step

    def _message(self, message: Message) -> Step | None:
        searched = self._searched.pop(message.turn.agent_id, Searched())
        if message.closing and message.turn.agent_id == MAIN:
            self._closing = message.text
        found: list[Fields] = [{"action": "interjection"}]
        reading = None
        if message.uncaptured:
            found = [uncaptured.claim(message.closing)]
        elif not message.by_person:
            reading = Reading(message.text)
            passed_over = self._passes_over(message, reading, searched)
            found = [] if passed_over else claims(reading, message.closing, searched)
        self._ledger.message(message, reading, found)
        return (
            self._step("message", message.key, message.turn, message.end, message, found) if found else None
        )

    def _passes_over(self, message: Message, reading: Reading, searched: Searched) -> bool:
        # The first step of a turn, and a step without a time, set the times of those that follow.
        if self._wanted_claims is None or message.closing or not (self._turn_start and message.end):
            return False
        if may_say(reading, self._wanted_claims, searched):
            return False
        self._passed_over = True
        self._span_ids.add(hash(_span_id("message", message.key)))
        return True

    def _end(self, turn: Turn) -> Step:
        main = turn.agent_id == MAIN
        self._searched.pop(turn.agent_id, None)
        action: Fields = {"action": "turn_end" if main else "subagent_end"}
        step = self._step("turn" if main else "subagent", turn.key, turn, turn.start, turn, [action])
        step.span_id = _agent_span_id(turn.key)
        step.parent_id = ""
        if turn.parent:
            launched = turn.launched_by
            step.parent_id = _span_id("call", launched) if launched else _agent_span_id(turn.parent.key)
        step.fields["end.reason"] = turn.reason
        if turn.usage.input or turn.usage.output:
            step.fields |= {
                f"tokens.{name}": count for name, count in msgspec.structs.asdict(turn.usage).items()
            }
        if main:
            step.fields["turn.tokens"] = turn.spent
            summary, entries = self._ledger.end(turn)
            step.fields |= summary
            step.actions = [action, *entries]
            if wants_patch(self._session.agent, turn.prompt):
                step.fields["turn.wants_patch"] = True
            step.prompt, step.closing, self._closing = turn.prompt, self._closing, ""
            self._sought.clear()
            step.start = min(step.start, self._turn_start)
            self._turn, self._turn_calls, self._turn_start = self._seq, 0, 0
        return step

    def _step(
        self, kind: StepKind, key: str, turn: Turn, start: int, event: Event, actions: list[Fields]
    ) -> Step:
        session, root = self._session, turn
        while root.parent:
            root = root.parent
        fields = _identity(
            session.agent, turn.agent_id, session.version, turn.agent_type, turn.model, session.workspace
        ).copy()
        end = event.end
        if not end:
            if self._passed_over:
                raise NeedsAllClaimsError
            fields["time.estimated"] = True
            end = (self._clock or session.written or _ESTIMATED_STEP) + _ESTIMATED_STEP
        self._clock = max(self._clock, end)
        start = min(start or end, end)
        if not self._turn_start:
            self._turn_start = min(turn.start or start, start) if turn is root and kind != "outcome" else end
        fields["turn.steps"] = self._turn_calls
        fields["turn.seconds"] = max(end - self._turn_start, 0) / 1e9 if event.end else UNKNOWN
        if not (isinstance(event, Call) and event.fault):
            self._count_streaks(actions, turn.agent_id)
        self._seq += 1
        return Step(
            kind=kind,
            session=session.id,
            seq=self._seq - 1,
            turn=self._turn,
            trace_id=_trace_id(root.key),
            span_id=self._unique_id(kind, key),
            parent_id=_agent_span_id(turn.key),
            start=start,
            end=end,
            fields=fields,
            actions=actions,
            at=event.at,
            workspace=session.workspace,
            event=event if self._keep_events else None,
        )

    def _unique_id(self, kind: StepKind, key: str) -> str:
        """A receiver would take the second of two steps with one id for a repeat, and miss its number."""
        span_id = _span_id(kind, key)
        if hash(span_id) in self._span_ids:
            if self._passed_over:
                raise NeedsAllClaimsError
            return _span_id(kind, f"{key}/{self._seq}")
        if not self._is_fork:
            self._span_ids.add(hash(span_id))
        return span_id

    def _count_streaks(self, actions: list[Fields], agent_id: str) -> None:
        for action in actions:
            if (verdict := action.get("check.verdict")) is None:
                continue
            key = agent_id, action.get("check.runner")
            if verdict == "pass" or action.get("check.tests_passed"):
                self._streaks.pop(key, None)
            elif verdict == "fail" and not action.get("check.probe"):
                action["check.streak"] = self._streaks[key] = self._streaks.get(key, 0) + 1

    def _result(self, call: Call, analysis: Analysis) -> Fields:
        fields: Fields = {
            "tool": call.tool,
            "tool.kind": call.kind,
            "status": call.status,
            "signature": UNKNOWN if call.tool == UNKNOWN else signature(call),
            "batch": call.batch,
        }
        if call.id:
            fields["call.id"] = call.id
        if call.denied_by:
            fields |= {"policy": call.policy, "gate.rules": call.denied_by}
        if call.background:
            fields["background"] = True
        if analysis.program:
            fields["program"] = analysis.program
        if call.kind == "shell":
            fields["command"] = pasted.conceal(call.command, analysis.pasted)
            if call.exit_code is not None:
                fields["exit_code"] = call.exit_code
            elif call.status in ("ok", "error", UNKNOWN) and not (call.policy or call.background):
                fields["exit_code"] = UNKNOWN
        if call.status == "error":
            check_failed = any(action.get("check.verdict") == "fail" for action in analysis.actions)
            cause = self._causes.of(call, analysis.program, check_failed)
            cause["cause.signature"] = failure_signature(call, timed_out=cause["cause.detail"] == "timeout")
            if analysis.pasted and "cause.text" in cause:
                cause["cause.text"] = pasted.conceal(str(cause["cause.text"]), analysis.pasted)
            found_nothing = cause["cause"] == "no_match" and cause["cause.detail"] != "no_tests"
            answered = call.status_from_exit_code and found_nothing
            answered |= not check_failed and own_check.reported_findings(call, analysis.program)
            fields |= {"status": "ok"} if answered else cause
        return fields | uncaptured.fields(call, fields) if call.uncaptured else fields

    def _place_in_failure_run(self, call: Fields) -> Fields:
        """Only successes and failures count: a denial, say, neither extends a failure run nor ends it."""
        agent_id, status = call["agent.id"], call["status"]
        if status == "ok":
            ended = self._failure_runs.pop(agent_id, None)
            return {"run.ended": ended.length} if ended else {}
        if status == UNKNOWN:  # It may have been a success, which would have ended the failure run.
            self._failure_runs.pop(agent_id, None)
        if status != "error":
            return {}
        run = self._failure_runs.setdefault(agent_id, _FailureRun())
        run.length += 1
        if call["batch"] == run.last_batch:
            return {"run.position": run.length}
        run.batches += 1
        run.last_batch = call["batch"]
        return {"run.position": run.length, "run.batches": run.batches}


def _readable(output: str, analysis: Analysis) -> str:
    return pasted.conceal(colours.plain(output), analysis.pasted)


def ids_of(turn: Turn) -> tuple[str, str]:
    """The trace id and the span id of a main agent's turn, which may still be open."""
    return _trace_id(turn.key), _agent_span_id(turn.key)


def _span_id(kind: str, key: str) -> str:
    return derive_id(8, kind, key)


@lru_cache(maxsize=64)
def _agent_span_id(key: str) -> str:
    return _span_id("agent", key)


@lru_cache(maxsize=64)
def _trace_id(key: str) -> str:
    return derive_id(16, "trace", key)


@lru_cache(maxsize=64)
def _identity(agent: str, agent_id: str, version: str, kind: str, model: str, workspace: str) -> Fields:
    project = workspace.replace("\\", "/").rstrip("/").rpartition("/")[2]
    known = {"agent.version": version, "agent.type": kind, "model": model, "project": project}
    return {"agent.name": agent, "agent.id": agent_id, **{name: text for name, text in known.items() if text}}


def _empty_search(call: Call, searches: list[Fields]) -> Searched:
    """What "it" means if the agent next says that it does not exist. Several searches leave that open."""
    if len(searches) != 1 or searches[0]["search.empty"] is not True:
        return Searched()
    terms = searches[0]["terms"]
    assert isinstance(terms, tuple)
    return Searched(terms, covers_tests(call))


def _changes_code(edit: Fields) -> bool:
    return edit.get("file.role") in ("source", "test") and edit.get("edit.cosmetic") is not True
