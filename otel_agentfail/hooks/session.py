"""One live session: what its hooks and its transcript have shown, and the answer to each event.

A session is read twice: from the journal of hook events, and from the agent's transcript. The transcript
holds more, so it decides. But the agent writes it a moment after it calls the hook, so advice on the latest
call comes from the journal. So does everything else, if the agent keeps no transcript.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from otel_agentfail import atomic, details
from otel_agentfail.export import provenance
from otel_agentfail.hooks import agents, decisions, gate, journal, layout, retention, snapshot
from otel_agentfail.hooks.agents import Reply
from otel_agentfail.hooks.decisions import Decisions, Noted, Occasion
from otel_agentfail.hooks.follower import Follower
from otel_agentfail.hooks.transcripts import Transcripts
from otel_agentfail.model import FEEDBACK, MAIN, DecisionKind, Finding, Judgement, Session, Step
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.rules import for_reading
from otel_agentfail.sources.discovery import Unit
from otel_agentfail.sources.files import Source
from otel_agentfail.verify import receipts

_CATCH_UP = 0.5
"""Seconds that a gate waits for the transcript to hold the calls that hooks have reported."""
TRANSCRIPT_DUE = 10
"""Seconds after its first call for which spans wait for the transcript, before the journal stands in."""
_MISSING = 120
"""The same, for a transcript that was there and is gone."""
_OBSERVING = 2
"""Seconds that the hook after a call is given to look at the working tree."""
_RECENT_STEPS = 64
_MID_TURN = (agents.BEFORE_CALL, agents.AFTER_CALL, agents.AFTER_BATCH)
_BLOCKS = "blocks"


class LiveSession:
    """All of its state is in its folder, so any process can take it up. For one thread at a time."""

    def __init__(self, folder: str, first: Mapping[str, Any] = {}) -> None:
        """`first` is the event at hand, whose mode and environment count if the session is new."""
        self.folder = Path(folder)
        record = _first_event(self.folder / layout.JOURNAL)
        payload, self.began = record["payload"], int(record["time"])
        self.session = Session(
            agent=record["agent"], id=payload["session_id"], workspace=argument(payload, "cwd")
        )
        self.snapshot = snapshot.load(self.folder) or snapshot.take(
            self.folder,
            self.session.agent,
            self.session.workspace,
            first.get("mode", ""),
            first.get("env", {}),
        )
        if not (self.folder / layout.MODE).exists():  # The process that took the snapshot was killed.
            atomic.write_private(self.folder / layout.MODE, self.snapshot.mode.encode())
        self.rules = self.snapshot.rules()
        self._config = for_reading(self.snapshot.config(), self.rules, details.SENT)
        # The journal of a session that was resumed does not hold the checks that ran before.
        resumed = argument(payload, "source") == "resume"
        self.from_hooks = Follower(self.rules, self._config, self.snapshot.resource, resumed)
        self.from_transcript = Follower(self.rules, self._config, self.snapshot.resource)
        self.changed = self._written_at = self._seen_at = 0.0
        """When any of its files last changed."""
        self.has_transcript = False
        self.decisions = Decisions()
        self._transcripts = Transcripts()
        self._receipts_until = 0

    @property
    def best(self) -> Follower:
        return self.from_transcript if self.has_transcript else self.from_hooks

    @property
    def awaits_transcript(self) -> bool:
        """Whether the agent has named a transcript, and is only a little late in writing or moving it."""
        steps = self.from_hooks.steps
        is_early = not steps or time.time() - steps[0].end / 1e9 < TRANSCRIPT_DUE
        is_early |= time.time() - self._seen_at < _MISSING
        return is_early and bool(self._transcripts.named) and not self.has_transcript

    def refresh(self, ended: bool = False, hold: bool = False) -> None:
        """Read what is new. With `ended` the open turn is closed, and with `hold` no quiet can end it."""
        path = self.folder / layout.JOURNAL
        status = path.stat()
        source = Source(path, str(path), status.st_size, status.st_mtime_ns)
        self.changed = max(status.st_mtime, self._written_at)
        heard = Unit(journal.Journal, self.session.id, [source])
        self.from_hooks.follow(heard, self._quiet(hold), ended=False)
        self._write_receipts()
        reader = self.from_hooks.session.reader
        if isinstance(reader, journal.Journal):
            self.decisions = reader.decisions
        written = self._transcripts.unit(reader.transcripts if isinstance(reader, journal.Journal) else ())
        if written:
            self._written_at, self._seen_at = written.written / 1e9, time.time()
            self.changed = max(status.st_mtime, self._written_at)
            if hold or ended or not self._is_being_observed():
                self.from_transcript.follow(written, self._quiet(hold), ended)
        self.has_transcript = bool(written) and not self._has_lost_its_start()
        if written and not self.has_transcript:
            self._seen_at = 0
        if ended and not self.has_transcript:
            self.from_hooks.follow(heard, 0, ended)
        elif ended and retention.last_moment(self.folder) in _MID_TURN:
            self.from_hooks.follow(heard, 0, ended)
            self._add_unwritten_calls()

    def _write_receipts(self) -> None:
        """For the checks that the agent ran on a tree that the hooks saw."""
        steps = self.from_hooks.steps
        for step in steps[self._receipts_until :]:
            receipts.add_observed(step, self.folder.name)
        self._receipts_until = len(steps)

    def _add_unwritten_calls(self) -> None:
        """An agent that is killed may not have written its last calls. They join the turn that was cut."""
        heard, written = self.from_hooks, self.from_transcript
        known = {*written.calls, *(step.fields.get("call.id") for step in written.ending)}
        calls = [
            step for step in (*heard.steps, *heard.ending) if step.kind == "call" and "call.id" in step.fields
        ]
        late = [*takewhile(lambda step: step.fields["call.id"] not in known, reversed(calls))][::-1]
        # If the two have no call in common, they may just use different ids for the same calls.
        if not late or not written.ending or (len(late) == len(calls) and written.calls):
            return
        *earlier, end = written.ending
        own = {"trace_id": end.trace_id, "parent_id": end.span_id}
        steps = [*earlier, *(replace(step, **own) for step in late), end]
        written.ending = gate.numbered(steps, written.steps)

    def _is_being_observed(self) -> bool:
        """Codex writes a call's result before it runs the hook. Read now, the call would be sent twice."""
        is_fresh = self.has_transcript and 0 <= time.time() - self._written_at < _OBSERVING
        return is_fresh and retention.last_moment(self.folder) == agents.BEFORE_CALL

    def _quiet(self, hold: bool) -> float:
        return 0 if hold else max(time.time() - self.changed, 0)

    def _has_lost_its_start(self) -> bool:
        """The transcript went on in a new file and the old one is gone, so only the journal has it all."""
        first = next(iter(self.from_hooks.calls), None)
        return (
            self._transcripts.is_one_missing and first is not None and first not in self.from_transcript.calls
        )

    def answer(self, event: Mapping[str, Any]) -> Reply:
        name, agent = event["name"], agents.AGENTS[self.session.agent]
        if not agents.awaits_answer(moment := event["moment"], self.snapshot.mode_for(event["mode"])):
            return {}
        self.refresh(hold=True)
        if moment in agents.ADVISED:
            advice = self._advice(event["time"])
            return agent.advice(name, f"{FEEDBACK} {' '.join(advice)}") if advice else {}
        if moment == agents.BEFORE_CALL:
            return agent.denial(name, reason) if (reason := self._denial(event)) else {}
        return self._at_stop(agent, event)

    def _advice(self, moment: int) -> list[str]:
        """On the calls that this event completed. Where the transcript has one already, it knows more."""
        advice: list[str] = []
        for step in self.from_hooks.steps[-_RECENT_STEPS:]:
            if step.kind == "call" and step.end == moment:
                written = self.from_transcript.calls.get(step.fields.get("call.id"))
                advice += (
                    self.from_transcript.advice.get(written.span_id, ())
                    if written
                    else self.from_hooks.advice.get(step.span_id, ())
                )
        return list(dict.fromkeys(advice))

    def _unwritten(self) -> list[Step]:
        """The calls that hooks have reported since the last one that the transcript holds."""
        late: list[Step] = []
        for step in reversed(self.from_hooks.steps[-_RECENT_STEPS:] if self.has_transcript else ()):
            if step.kind == "turn" or step.fields.get("call.id") in self.from_transcript.calls:
                break
            if step.kind == "call" and "call.id" in step.fields:
                late.append(step)
        return gate.numbered(reversed(late), self.from_transcript.steps)

    def _denial(self, event: Mapping[str, Any]) -> str:
        """Why the call must not run, or nothing."""
        is_late = agents.AGENTS[self.session.agent].writes_late and self._is_transcript_behind(MAIN)
        steps, late = (self.from_hooks if is_late else self.best).steps, self._unwritten()
        step = self._intended(event, steps)
        findings = gate.against(step, chain(steps, late), self.rules, self.snapshot.resource)
        findings = self.snapshot.standing(findings)
        self._note(event, self._decided(event, step, findings, lambda: chain(steps, late)))
        enforced = [each for each in findings if not each.shadow]
        return gate.why_denied(enforced) if enforced else ""

    def _intended(self, event: Mapping[str, Any], steps: Sequence[Step]) -> Step:
        """The step that the call would be, after these."""
        so_far = steps[-1].fields.get("turn.steps") if steps and steps[-1].kind != "turn" else 0
        call = journal.intended(self.session.agent, event["payload"])
        calls = so_far if isinstance(so_far, int) else 0
        heard = self.from_hooks
        if "branch" in (self._config.details or ()) and (repository := provenance.repository(call.cwd)):
            call.branch = repository.branch
        call.start = call.end = event["time"]
        prompt = heard.open_turn.prompt if heard.open_turn else ""
        step = gate.intended_step(call, self.session, self._config, calls, heard.steps, prompt)
        step.fields["agent.id"] = argument(event["payload"], "agent_id") or MAIN
        return step

    def _decided(
        self,
        event: Mapping[str, Any],
        step: Step,
        findings: list[Finding],
        earlier: Callable[[], Iterable[Step]],
    ) -> list[Noted]:
        """A denial for each rule that the call breaks, and an end to earlier ones if it may run."""
        now, broken = self._occasion(event, str(step.fields["agent.id"])), {each.rule for each in findings}
        may_run = all(each.shadow for each in findings)
        denied = self.decisions.open_denials(gate.targets(step)) if may_run else {}
        made = []
        for rule in self.rules:
            if rule.id in broken:
                kind: DecisionKind = "would_deny" if rule.shadow else "deny"
                made.append(decisions.opening(now, kind, rule.id, gate.targets(step, rule)))
            elif rule.id in denied:
                mended = gate.mends(step, earlier(), rule, self.snapshot.resource)
                made.append(decisions.answer(now, "release", denied[rule.id], mended))
        return made

    def _at_stop(self, agent: agents.Agent, event: Mapping[str, Any]) -> Reply:
        """The event's `failing` is what the checks that the gate has run have printed, if they failed."""
        moment, payload = event["moment"], event["payload"]
        agent_id = argument(payload, "agent_id") if moment == agents.SUBAGENT_STOP else MAIN
        if agent_id == MAIN and _awaits_work(payload):
            return {}
        self._wait_until(lambda: not (self._is_transcript_behind(agent_id) or self._awaits_words()))
        # The ledger needs every call, so the journal decides for as long as the transcript is behind.
        follower = self.from_hooks if self._is_transcript_behind(agent_id) else self.best
        ending = follower.session.ending(journal.closing_text(self.session.agent, payload), agent_id)
        if not ending:
            return {}
        turn = {step.span_id: step for step in (*follower.turn_steps, *ending)}
        judged = Judgement()
        for _, judgement in follower.judge(ending, ending[-1].turn, ends_session=True):
            judged.extend(judgement)
        judged.findings = self.snapshot.standing(judged.findings)
        findings = gate.blocking(judged.findings, turn, agent_id)
        now = self._occasion(event, agent_id)
        key, rules = f"{now.turn} {ending[-1].trace_id} {agent_id}", {each.rule for each in findings}
        if findings and self._may_block(key, gate.MOST_BLOCKS, now):
            self._note(event, [decisions.opening(now, "block", rule) for rule in sorted(rules)])
            return agent.block(gate.why_blocked(findings, event.get("failing", "")))
        unsure = self.snapshot.not_exempt(gate.needs_rerun(judged.unknown, turn))
        if unsure and not findings and self._may_block(f"{key} rerun", 1, now):
            self._note(event, [decisions.opening(now, "block", rule) for rule in sorted(unsure)])
            return agent.block(gate.RERUN)
        self._note(event, self.decisions.at_stop(now, rules, gate.unmended(judged, turn, agent_id)))
        return agent.notice(gate.gave_up(findings)) if findings else {}

    def _awaits_words(self) -> bool:
        reader = self.from_hooks.session.reader
        return isinstance(reader, journal.Journal) and reader.awaits_words

    def _occasion(self, event: Mapping[str, Any], agent_id: str) -> Occasion:
        heard = self.from_hooks.open_turn
        return Occasion(self.session.id, event["time"], agent_id, heard.start if heard else 0)

    def _note(self, event: Mapping[str, Any], made: list[Noted]) -> None:
        """The gate's answer stands even if it cannot be recorded."""
        if not made:
            return
        line = journal.answer_line(self.session.agent, event["time"], event["payload"], made)
        try:
            layout.append(str(self.folder / layout.JOURNAL), line)
        except OSError as error:
            layout.note_fault(f"a decision of the gate could not be recorded: {error!r}")

    def _is_transcript_behind(self, agent_id: str) -> bool:
        """Whether the transcript lacks calls of the open turn, or has not even reached that turn."""
        if not self.has_transcript or self._unwritten():
            return self.has_transcript
        heard, written = self.from_hooks, self.from_transcript
        if agent_id != MAIN or heard.open_turn is None or not heard.open_turn.prompt:
            return False
        calls = [step for step in heard.turn_steps if step.kind == "call"]
        if any("call.id" in step.fields for step in calls):
            return False
        # With no call ids to compare, the turn is known by what its calls did, its last words or its prompt.
        if written.open_turn is None or not _signatures(calls) <= _signatures(written.turn_steps):
            return True
        if written.last_words and heard.last_words:
            return not "".join(heard.last_words.split()).endswith("".join(written.last_words.split()))
        return written.open_turn.prompt.strip() != heard.open_turn.prompt.strip()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _CATCH_UP
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
            self.refresh(hold=True)

    def _may_block(self, turn: str, most: int, now: Occasion) -> bool:
        """An event that is answered again, because the service was killed, does not use up a second block."""
        path, name = self.folder / _BLOCKS, json.dumps(turn)
        line = f"{name} {now.time}"
        earlier = path.read_text(encoding="ascii").splitlines() if path.exists() else []
        if line in earlier:
            return True
        if sum(each.startswith(name) for each in earlier) >= most:
            return False
        layout.append(str(path), line + "\n")
        return True


def _first_event(journal: Path) -> dict[str, Any]:
    """A crash or a full disk can leave a journal whose first line is no event."""
    with journal.open("rb") as file:
        for line in file:
            with suppress(ValueError, LookupError, TypeError):
                if (record := json.loads(line))["payload"]["session_id"] is not None:
                    return dict(record)
    raise FileNotFoundError(f"{journal} holds no event")


def _signatures(steps: list[Step]) -> Counter[object]:
    return Counter(step.fields.get("signature") for step in steps if step.kind == "call")


def _awaits_work(payload: dict[str, Any]) -> bool:
    """An agent that stops to wait for its subagents is woken again, and judged then."""
    tasks = payload.get("background_tasks")
    return isinstance(tasks, list) and any(
        isinstance(each, dict) and each.get("type") == "subagent" for each in tasks
    )
