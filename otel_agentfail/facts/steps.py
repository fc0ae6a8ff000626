"""From a session's events to its numbered steps: ids, times, failure runs and each call's result."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import msgspec

from otel_agentfail.facts import colours, own_check, uncaptured
from otel_agentfail.facts.actions import Analysis
from otel_agentfail.facts.causes.classifier import Causes
from otel_agentfail.facts.events import Events
from otel_agentfail.facts.shell import pasted
from otel_agentfail.facts.signature import failure_signature, signature
from otel_agentfail.fields import require_registered
from otel_agentfail.model import (
    FINISHED,
    MAIN,
    UNKNOWN,
    Call,
    Event,
    Fields,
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
        self._passed_over = False
        self._session = session
        self._keep_events = keep_events
        self._events = Events(session, config, wanted_claims)
        self._causes = Causes(config)
        self._span_ids: set[int] = set()
        self._is_fork = False
        self._seq = 0
        self._turn = 0
        self._turn_calls = 0
        self._turn_start = 0
        self._clock = 0
        self._failure_runs: dict[Value, _FailureRun] = {}
        self._streaks: dict[object, int] = {}

    def fork(self) -> "Steps":
        """A copy for trying out messages and turn ends. Calls would change what the two share."""
        other = copy.copy(self)
        other._events, other._is_fork = self._events.fork(), True
        return other

    def recall(self, actions: Iterable[Fields]) -> None:
        """Learn of files from the actions of earlier steps, where the events behind those are not at hand."""
        self._events.actions.recall(actions)

    def miss(self, whole_turn: bool = False) -> None:
        """Events have been lost: before now, or anywhere in the turn that follows."""
        self._events.ledger.miss(whole_turn)

    def of(self, event: Event) -> Step | None:
        """The event's step. A message that claims nothing has none."""
        return self._of(event, self._events.of(event))

    def of_all(self, events: Sequence[Event]) -> Iterator[Step]:
        """Faster than `of`, since it goes through the events stage by stage. Use it up before going on."""
        self._events.actions.look_ahead([each for each in events if isinstance(each, Call)])
        analyses = [*map(self._events.of, events)]
        return filter(None, map(self._of, events, analyses))

    def _of(self, event: Event, analysis: Analysis | None) -> Step | None:
        if analysis is None:
            return None
        if isinstance(event, Call):
            step = self._call(event, analysis)
        elif isinstance(event, Outcome):
            step = self._outcome(event, analysis)
        elif isinstance(event, Turn):
            step = self._end(event, analysis)
        elif analysis.actions:
            step = self._step("message", event.key, event.turn, event.end, event, analysis.actions)
        else:
            self._passed_over = True
            self._span_ids.add(hash(_span_id("message", event.key)))
            return None
        require_registered(step)
        return step

    def _call(self, call: Call, analysis: Analysis) -> Step:
        assert call.turn is not None
        self._turn_calls += 1
        step = self._step("call", call.key, call.turn, call.start, call, analysis.actions)
        step.repeats = analysis.repeats
        if self._events.actions.detailer.wants_arguments and "arguments" not in call.uncaptured:
            step.arguments = call.arguments
        fields = step.fields
        fields |= self._result(call, analysis)
        if self._keep_events:
            step.event = msgspec.structs.replace(call, output=_readable(call.output, analysis))
        if call.fault:
            fields["fault.injected"] = call.fault
        elif self._failure_runs or fields["status"] == "error":
            fields |= self._place_in_failure_run(fields)
        fields["duration"] = (step.end - step.start) / 1e9 if call.start else UNKNOWN
        fields["turn.tokens"] = call.spent
        return step

    def _outcome(self, outcome: Outcome, analysis: Analysis) -> Step:
        call = outcome.call
        assert call.turn is not None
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

    def _end(self, turn: Turn, analysis: Analysis) -> Step:
        kind: StepKind = "turn" if turn.agent_id == MAIN else "subagent"
        step = self._step(kind, turn.key, turn, turn.start, turn, analysis.actions[:1])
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
        if analysis.summary:
            step.fields |= {"turn.tokens": turn.spent, **analysis.summary}
            step.actions, step.prompt, step.closing = analysis.actions, turn.prompt, analysis.closing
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
        self._clock = end if end > self._clock else self._clock
        start = start if 0 < start < end else end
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
            elif call.status in FINISHED and not (call.policy or call.background):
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
