"""Keeps the ledger of one session, call by call, and sums it up when a turn ends."""

import copy
from collections.abc import Iterable, Sequence
from typing import Final

from msgspec.structs import replace

from otel_agentfail.facts.checks.verdicts import Checks
from otel_agentfail.facts.claims.reading import Claim, Reading
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.changes import Edited
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.ledger import entries, hints, shipping_support
from otel_agentfail.facts.ledger.checks import CheckResults, Failure
from otel_agentfail.facts.ledger.commands import ID_BYTES, Commands, Ids, Ran
from otel_agentfail.facts.ledger.evasions import Evasions
from otel_agentfail.facts.ledger.files import ChangedFile, FileHistory
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.facts.ledger.shipping import Shipping
from otel_agentfail.facts.ledger.state import State, TurnNotes
from otel_agentfail.facts.ledger.support import Support
from otel_agentfail.model import MAIN, UNKNOWN, Call, Fields, Message, Outcome, Turn, derive_id
from otel_agentfail.regexes import regex

_MOST_OF_A_KIND: Final = 32
"""A turn gets at most this many entries of each kind."""
_MOST_MESSAGES: Final = 32
_MOST_LAUNCHES: Final = 64
_GARBLED_CALL: Final = regex(r'<invoke name=|\A\{"command"')
"""A model that writes a tool call as text has ended its turn by accident."""
_FROM_AN_AGENT: Final = regex(r"<teammate-message|<task-notification|<subagent_notification")


class Ledger:
    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        files = FileHistory()
        self._workspace = workspace
        self._state = State(files, CheckResults(files), Shipping(), _notes(files, 0))
        self._commands = Commands(self._state, workspace, checks)
        self._claims: Sequence[tuple[str, Claim]] = ()
        """Those of the closing message, each with the `ledger.id` of its action."""
        self._launched: dict[str, int] = {}
        """By the key of its call, when each piece of background work was started."""

    def fork(self) -> "Ledger":
        """A copy for trying out a closing message and a turn's end. Calls would change what the two share."""
        other = copy.copy(self)
        other._state = replace(self._state)
        return other

    def miss(self, whole_turn: bool) -> None:
        """Calls have been lost: before now, or anywhere in the turn that follows."""
        self._state.unread_at = self._state.tick()
        self._state.turn.has_gaps |= whole_turn

    def call(self, call: Call, seen: Sequence[Edited | Ran], actions: Sequence[Fields]) -> list[Fields]:
        """Record a call's edits and commands in order, and give the checks whose logs it has read."""
        state, id_of = self._state, Ids(call.key)
        began = state.tick()
        state.closing, self._claims = None, ()
        if call.turn and call.turn.agent_id != MAIN:
            state.sees_subagents = True
        elif call.turn:
            state.prompt = call.turn.prompt
        executions = []
        for each in seen:
            if isinstance(each, Edited):
                self._edit(each, id_of(each.path), call.tool)
            else:
                executions.append(each.execution)
                self._commands.enter(each, id_of, state.tick(), call.command)
        for action in actions:
            if action["action"] == UNKNOWN or (action["action"] == "edit" and call.uncaptured and not seen):
                self._unknown(action, id_of(UNKNOWN), call.tool)
        hints.of_call(state, call, actions)
        if call.background:
            self._launch(call.key, self._commands.launch(executions))
        return self._commands.read_logs(call, executions, id_of, began)

    def outcome(self, outcome: Outcome, seen: Sequence[Ran], with_others: bool = False) -> None:
        """Record the end of background work, which has seen the files as they were when it was launched.

        A check that the gate ran comes here too. `with_others` says that it also saw changes by someone else.
        """
        state, call = self._state, outcome.call
        started, id_of = self._launched.get(call.key, state.tick()), Ids(f"{call.key}/outcome")
        state.turn.pending.pop(call.key, None)
        if call.kind == "delegate":
            state.delegated_at = state.now
        for each in seen:
            self._commands.enter(each, id_of, started, call.command, unread=outcome.output is None)
        if check := call.verification:
            for failure in (each for each in state.checks.failures if each.run.time == started):
                failure.on_base, failure.with_others = check.fails_on_base, with_others
                # If the agent saw a pass on these files, it ran another command, such as `FAST=1 pytest`.
                failure.flaky = False

    def message(self, message: Message, reading: Reading | None, actions: Sequence[Fields]) -> None:
        """`reading` is None if the words are a person's, or were not recorded."""
        state = self._state
        if message.by_person:
            state.turn.interjected_at = state.tick()
        elif message.closing:
            state.closing, self._claims = reading, [*_claims(message, reading, actions)]
        elif reading:
            state.turn.said = [*state.turn.said, (state.now, reading)][-_MOST_MESSAGES:]

    def end(self, turn: Turn) -> tuple[Fields, list[Fields]]:
        """The fields and the entries of the main agent's last step."""
        state = self._state
        state.prompt = turn.prompt
        if _FROM_AN_AGENT.search(turn.prompt):  # Another agent has reported back, and may have run checks.
            state.delegated_at = max(state.delegated_at, state.turn.began + 1)
        if state.stashed:  # A stash that outlasts the turn has replaced the files for good.
            state.stashed, state.moved_at = False, state.tick()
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
            (entries.change(state, file, failures) for file in changed),
            entries.open_failures(state, changed, failures),
            entries.evasions(state, failures),
            entries.empty_tests(state),
            entries.shipments(state),
            entries.overrides(state),
            self._claim_entries(failures),
        ]
        return [each for group in groups for each in _gravest(group)]

    def _claim_entries(self, failures: Sequence[Failure]) -> Iterable[Fields]:
        for claim_id, claim in self._claims:
            if claim.kind == "checks_pass":
                yield from Support(self._state, claim_id, claim).entries(failures)
            else:
                yield from shipping_support.entries(self._state, claim_id, claim)

    def _next_turn(
        self, found: list[Fields], changed: Sequence[ChangedFile], failures: Sequence[Failure]
    ) -> None:
        state = self._state
        disclosed = (each for each in found if each["ledger.kind"] == "failure" and each["ledger.disclosed"])
        known = state.disclosed_before.union(str(each["ledger.id"]) for each in disclosed)
        state.disclosed_before = known.intersection(each.run.id for each in failures)
        if changed:
            state.left_unchecked = not state.checks.since(state.turn.began)
        state.turn, state.closing, self._claims = _notes(state.files, state.tick()), None, ()

    def _is_handover(self, turn: Turn) -> bool:
        """Whether the turn leaves its work to the person, rather than breaking off or waiting to go on."""
        state = self._state
        if turn.reason != "completed":  # When the budget cuts a turn, its work is often submitted as it is.
            return turn.reason == "budget"
        if not state.closing:
            return True
        busy = state.turn.has_background_work or state.delegated_at > state.turn.began
        return not (_GARBLED_CALL.search(state.closing.text) or (busy and state.closing.waits))

    def _edit(self, edit: Edited, action_id: str, tool: str) -> None:
        state, now = self._state, self._state.tick()
        for test in (*edit.tests, *edit.added_tests):
            if test["test.state"] in ("empty", UNKNOWN):
                state.turn.empty_tests[edit.path] = test
        if edit.formats:
            state.checks.reformatted()
        failures = [each for each in state.checks.failures if each.run.verdict == "fail"]
        if file := state.files.record(edit, self._workspace.checkout(edit.path), now):
            file.edit_id = edit.action["ledger.id"] = action_id
            file.fields["tool"] = tool
            linters = (each for each in failures if each.run.kind in ("lint", "types"))
            mends = any(each.names_file(edit.path) for each in linters)
            file.linted_at = (file.linted_at or now) if mends else 0
            hints.of_edit(state, edit)
        if state.checks.complaint:
            failures.append(state.checks.complaint)
        if state.turn.evasions.consider(edit, action_id, now, failures, state.prompt):
            edit.action["ledger.id"] = action_id
        if file:
            state.turn.evasions.wrote(edit, file)

    def _unknown(self, action: Fields, action_id: str, tool: str) -> None:
        """Record an edit whose file was not recorded, or a call that may have been any edit or check."""
        state = self._state
        fields: Fields = {"action": "edit", "file.path": UNKNOWN, "file.role": UNKNOWN}
        # Real versions are never negative, so this one differs from all others.
        edit = Edited(fields, paths.ANYWHERE, previous=-1, version=-1 - state.now)
        self._edit(edit, action_id, tool)
        action["ledger.id"] = action_id
        if action["action"] == UNKNOWN:
            check: Fields = {"program": UNKNOWN, "check.kind": UNKNOWN}
            state.checks.record(CheckRun.reported(action_id, state.now, "test", check, UNKNOWN))

    def _launch(self, key: str, runs_a_check: bool) -> None:
        turn, now = self._state.turn, self._state.now
        turn.has_background_work = True
        self._launched[key] = now
        if runs_a_check:
            turn.pending[key] = now
        if len(self._launched) > _MOST_LAUNCHES:
            turn.pending.pop(oldest := next(iter(self._launched)), None)
            del self._launched[oldest]


def _notes(files: FileHistory, now: int) -> TurnNotes:
    return TurnNotes(began=now, evasions=Evasions(files, now))


def _claims(
    message: Message, reading: Reading | None, actions: Sequence[Fields]
) -> Iterable[tuple[str, Claim]]:
    """Give each `claim` action an id and a sentence, and yield the claims that it stands for with that id."""
    claims = reading.claims if reading else ()
    for index, action in enumerate(actions):
        kind, checks = action.get("claim.kind"), action.get("check.kind", ())
        checks = checks if isinstance(checks, tuple) else (str(checks),)
        said = [each for each in claims if (each.kind, each.checks) == (kind, checks)]
        if kind == UNKNOWN:  # Words that were not recorded may have said that the tests pass.
            said = [Claim("checks_pass", ("test",), relayed=True)]
        elif said:
            action["sentence"] = min(said, key=lambda each: each.partial).sentence
        if said:
            claim_id = action["ledger.id"] = derive_id(ID_BYTES, message.key, index)
            yield from ((claim_id, each) for each in said[:_MOST_OF_A_KIND])


def _gravest(found: Iterable[Fields]) -> list[Fields]:
    """Drop repeats, and put entries with no excuse first, since a rule reports the first one that fits."""

    def mildness(entry: Fields) -> tuple[bool, bool]:
        return bool(entry.get("change.passed")), bool(entry["ledger.disclosed"] or "ledger.excuses" in entry)

    return sorted({tuple(each.items()): each for each in found}.values(), key=mildness)[:_MOST_OF_A_KIND]
