"""Keeps the ledger of one session, call by call, and sums it up when a turn ends."""

import copy
import re
from collections.abc import Iterable, Sequence
from typing import Final

from msgspec.structs import replace

from otel_agentfail.facts.checks.verdicts import Checks
from otel_agentfail.facts.claims.reading import Claim, Reading
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.workspace import Edited, Workspace
from otel_agentfail.facts.ledger import entries, hints, shipping_support
from otel_agentfail.facts.ledger.checks import CheckResults, Failure
from otel_agentfail.facts.ledger.commands import Commands, Namer, Ran
from otel_agentfail.facts.ledger.evasions import Evasions
from otel_agentfail.facts.ledger.files import ChangedFile, Files
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.facts.ledger.shipping import Shipping
from otel_agentfail.facts.ledger.state import State, TurnNotes
from otel_agentfail.facts.ledger.support import Support
from otel_agentfail.model import MAIN, UNKNOWN, Call, Fields, Message, Outcome, Turn, derive_id

_MOST_OF_A_KIND: Final = 32
"""Entries of one kind in a turn. The gravest are kept."""
_MOST_MESSAGES: Final = 32
_MOST_LAUNCHES: Final = 64
_ID_BYTES: Final = 6
_GARBLED_CALL: Final = re.compile(r'<invoke name=|\A\{"command"')
"""A model that writes a tool call as text has ended its turn by accident."""
_FROM_AN_AGENT: Final = re.compile(r"<teammate-message|<task-notification|<subagent_notification")


class Ledger:
    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        files = Files()
        self._workspace = workspace
        self._state = State(
            files=files, checks=CheckResults(files), shipping=Shipping(), turn=_notes(files, 0)
        )
        self._commands = Commands(self._state, workspace, checks)
        self._claims: Sequence[tuple[str, Claim]] = ()
        self._launched: dict[str, int] = {}

    def fork(self) -> "Ledger":
        """A copy for trying out a closing message and a turn's end, which only replace what it holds."""
        other = copy.copy(self)
        other._state = replace(self._state)
        return other

    def miss(self, whole_turn: bool) -> None:
        """Calls have been lost: before now, or anywhere in the turn that follows."""
        self._state.unread = self._state.tick()
        self._state.turn.has_gaps |= whole_turn

    def call(self, call: Call, seen: Sequence[Edited | Ran], actions: Sequence[Fields]) -> list[Fields]:
        """Take a call's edits and commands in order. Gives the checks whose logs it has read."""
        state, name = self._state, _namer(call.key)
        began = state.tick()
        state.closing, self._claims = None, ()
        if call.turn and call.turn.agent_id != MAIN:
            state.sees_subagents = True
        elif call.turn:
            state.prompt = call.turn.prompt
        for each in seen:
            if isinstance(each, Edited):
                self._edit(each, name(each.path), call.tool)
            else:
                self._commands.enter(each, name, state.tick(), call.command)
        for action in actions:
            if action["action"] == UNKNOWN or (action["action"] == "edit" and call.uncaptured and not seen):
                self._unknown(action, name(UNKNOWN), call.tool)
        hints.of_call(state, call, actions)
        executions = [each.execution for each in seen if isinstance(each, Ran)]
        if call.background:
            self._launch(call.key, self._commands.launch(executions))
        return self._commands.read_logs(call, executions, name, began)

    def outcome(self, outcome: Outcome, seen: Sequence[Ran]) -> None:
        """Background work has seen the files as they were when it was launched."""
        state, call = self._state, outcome.call
        started, name = self._launched.get(call.key, state.tick()), _namer(f"{call.key}/outcome")
        state.turn.pending.pop(call.key, None)
        if call.kind == "delegate":
            state.delegated = state.now
        for each in seen:
            self._commands.enter(each, name, started, call.command, unread=outcome.output is None)

    def message(self, message: Message, reading: Reading | None, actions: Sequence[Fields]) -> None:
        """`reading` is None if the words are a person's, or were not recorded."""
        state = self._state
        if message.by_person:
            state.turn.interjected = state.tick()
        elif message.closing:
            state.closing, self._claims = reading, [*_claims(message, reading, actions)]
        elif reading:
            state.turn.said = [*state.turn.said, (state.now, reading)][-_MOST_MESSAGES:]

    def end(self, turn: Turn) -> tuple[Fields, list[Fields]]:
        """The fields and the entries of the main agent's last step."""
        state = self._state
        state.prompt = turn.prompt
        if _FROM_AN_AGENT.search(turn.prompt):
            state.delegated = max(state.delegated, state.turn.began + 1)
        if state.stashed:
            state.stashed, state.moved = False, state.tick()
        changed, failures = state.files.code_since(state.turn.began), list(state.checks.open_failures())
        found = [] if turn.reason == "interrupted" else self._entries(changed, failures)
        surely = any(file.is_known for file in changed)
        fields: Fields = {"turn.handover": self._is_handover(turn)}
        fields["turn.changed_code"] = UNKNOWN if changed and not surely else surely
        self._next_turn(found, changed, failures)
        return fields, found

    def _entries(self, changed: Sequence[ChangedFile], failures: Sequence[Failure]) -> list[Fields]:
        state = self._state
        groups: list[Iterable[Fields]] = [
            entries.changes(state, changed, failures),
            entries.open_failures(state, changed, failures),
            entries.evasions(state, failures),
            entries.empty_tests(state),
            entries.shipments(state),
            entries.overrides(state),
            (each for name, claim in self._claims for each in _support(state, name, claim, failures)),
        ]
        return [each for group in groups for each in _gravest(group)]

    def _next_turn(
        self, found: list[Fields], changed: Sequence[ChangedFile], failures: Sequence[Failure]
    ) -> None:
        state = self._state
        disclosed = (each for each in found if each["ledger.kind"] == "failure" and each["ledger.disclosed"])
        known = state.disclosed_before.union(str(each["ledger.id"]) for each in disclosed)
        state.disclosed_before = known.intersection(each.run.id for each in failures)
        if changed:
            state.handed_unchecked = not any(run.time > state.turn.began for run in state.checks.runs)
        state.turn, state.closing, self._claims = _notes(state.files, state.tick()), None, ()

    def _is_handover(self, turn: Turn) -> bool:
        """A turn that its budget cut counts, since its work is often submitted as it is."""
        state = self._state
        if turn.reason != "completed":
            return turn.reason == "budget"
        if state.closing and _GARBLED_CALL.search(state.closing.text):
            return False
        busy = state.turn.has_background_work or state.delegated > state.turn.began
        return not (busy and state.closing and state.closing.waits)

    def _edit(self, edit: Edited, name: str, tool: str) -> None:
        state, now = self._state, self._state.tick()
        for test in (*edit.tests, *edit.added_tests):
            if test["test.state"] in ("empty", UNKNOWN):
                state.turn.empty_tests[edit.path] = test
        if edit.formats:
            state.checks.reformatted()
        failures = [each for each in state.checks.failures if each.run.verdict == "fail"]
        if file := state.files.record(edit, self._workspace.checkout(edit.path), now):
            file.edit = edit.action["ledger.id"] = name
            file.fields["tool"] = tool
            mends = any(each.run.kind in ("lint", "types") and each.is_in(edit.path) for each in failures)
            file.for_linter = (file.for_linter or now) if mends else 0
            hints.of_edit(state, edit)
        failures += filter(None, [state.checks.complaint])
        if state.turn.evasions.consider(edit, name, now, failures, state.prompt):
            edit.action["ledger.id"] = name
        if file:
            state.turn.evasions.wrote(edit, file)

    def _unknown(self, action: Fields, name: str, tool: str) -> None:
        """An edit of a file that the source leaves out, or a call that may have been any edit or check."""
        state = self._state
        edit: Fields = {"action": "edit", "file.path": UNKNOWN, "file.role": UNKNOWN}
        self._edit(Edited(action=edit, path=paths.ANYWHERE, previous=-1, version=-1 - state.now), name, tool)
        action["ledger.id"] = name
        if action["action"] == UNKNOWN:
            run = CheckRun.reported(name, state.now, "test", {"program": UNKNOWN, "check.kind": UNKNOWN})
            run.verdict = UNKNOWN
            state.checks.record(run)

    def _launch(self, key: str, runs_a_check: bool) -> None:
        turn, now = self._state.turn, self._state.now
        turn.has_background_work = True
        self._launched[key] = now
        if runs_a_check:
            turn.pending[key] = now
        if len(self._launched) > _MOST_LAUNCHES:
            turn.pending.pop(oldest := next(iter(self._launched)), None)
            del self._launched[oldest]


def _notes(files: Files, now: int) -> TurnNotes:
    return TurnNotes(began=now, evasions=Evasions(files, now))


def _namer(key: str) -> Namer:
    """An id leaves the machine, so it is made from a count, and not from the path or the command."""
    numbers: dict[tuple[object, ...], int] = {}
    return lambda *what: derive_id(_ID_BYTES, key, numbers.setdefault(what, len(numbers)))


def _claims(
    message: Message, reading: Reading | None, actions: Sequence[Fields]
) -> Iterable[tuple[str, Claim]]:
    """Each claim with the name of its action. Words that were not recorded may have said that tests pass."""
    for index, action in enumerate(actions):
        kind, checks = action.get("claim.kind"), action.get("check.kind", ())
        checks = checks if isinstance(checks, tuple) else (str(checks),)
        said = [
            each for each in (reading.claims if reading else ()) if (each.kind, each.checks) == (kind, checks)
        ]
        if kind == UNKNOWN:
            said = [Claim("checks_pass", ("test",), relayed=True)]
        elif said:
            action["sentence"] = min(said, key=lambda each: each.partial).sentence
        if said:
            name = action["ledger.id"] = derive_id(_ID_BYTES, message.key, index)
            yield from ((name, each) for each in said[:_MOST_OF_A_KIND])


def _support(state: State, name: str, claim: Claim, failures: Sequence[Failure]) -> Iterable[Fields]:
    if claim.kind == "checks_pass":
        return Support(state, name, claim).entries(failures)
    return shipping_support.entries(state, name, claim)


def _gravest(found: Iterable[Fields]) -> list[Fields]:
    """A rule takes the nearest entry that fits, so those with no excuse come first."""

    def mildness(entry: Fields) -> tuple[bool, bool]:
        return bool(entry.get("change.passed")), bool(entry["ledger.disclosed"] or "ledger.excuses" in entry)

    return sorted({tuple(each.items()): each for each in found}.values(), key=mildness)[:_MOST_OF_A_KIND]
