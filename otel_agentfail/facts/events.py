"""From each event of a session to its actions, in the light of the events before it."""

import copy
from collections import deque

from otel_agentfail.facts import uncaptured
from otel_agentfail.facts.actions import Actions, Analysis
from otel_agentfail.facts.claims.absence import NO_SEARCH, Searched
from otel_agentfail.facts.claims.messages import claims, may_say
from otel_agentfail.facts.claims.reading import Reading
from otel_agentfail.facts.harnesses import wants_patch
from otel_agentfail.facts.searches.queries import covers_tests
from otel_agentfail.model import MAIN, UNKNOWN, Call, Event, Fields, Message, Outcome, Session, Turn
from otel_agentfail.settings.project import Config

_MAX_SOUGHT = 64
_DISTINCTIVE = 9
"""A term with fewer characters is part of other names by chance."""


class Events:
    """One per session. Give it the events in order. `Steps` explains `wanted_claims` and `fork`."""

    def __init__(self, session: Session, config: Config, wanted_claims: frozenset[str] | None) -> None:
        self._session, self._wanted_claims = session, wanted_claims
        self.actions = Actions(session, config)
        self.ledger = self.actions.ledger
        self._searched: dict[str, Searched] = {}
        self._sought: deque[str] = deque(maxlen=_MAX_SOUGHT)
        self._closing = ""
        self._turn_has_step = False
        self._code_edits = 0
        self._edits_at_launch: dict[str, int] = {}

    def fork(self) -> "Events":
        other = copy.copy(self)
        other._searched, other._sought = self._searched.copy(), self._sought.copy()
        other.ledger = self.ledger.fork()
        return other

    def of(self, event: Event) -> Analysis | None:
        """None if the event gets no step."""
        if isinstance(event, Turn):
            return self._end(event)
        if isinstance(event, Call):
            found: Analysis | None = self._call(event)
        else:
            found = self._message(event) if isinstance(event, Message) else self._outcome(event)
        self._turn_has_step |= found is not None
        return found

    def _call(self, call: Call) -> Analysis:
        assert call.turn is not None
        analysis = self.actions.of(call)
        searches = []
        for action in analysis.actions:
            if action["action"] == "search":
                self._relate(action)
                searches.append(action)
            elif action["action"] == "edit" and _changes_code(action):
                self._code_edits += 1
        self._searched[call.turn.agent_id] = _empty_search(call, searches) if searches else NO_SEARCH
        if call.background:
            self._edits_at_launch[call.key] = self._code_edits
        return analysis

    def _relate(self, search: Fields) -> None:
        """A search for `load_rates_from` also gets the term `load_rates`, if the turn looked for that."""
        if isinstance(terms := search["terms"], tuple):
            sought = " ".join(terms)
            search["terms"] = tuple(sorted({*filter(sought.__contains__, self._sought), *terms}))
            self._sought.extend([term for term in terms if len(term) >= _DISTINCTIVE])

    def _outcome(self, outcome: Outcome) -> Analysis | None:
        call, analysis = outcome.call, self.actions.of_outcome(outcome)
        if outcome.again and not analysis.actions:
            return None
        # A check in the background says nothing of code that was edited while it ran.
        if not call.verification and self._edits_at_launch.get(call.key) != self._code_edits:
            for action in (*analysis.actions, *(each for _, each in analysis.repeats)):
                if action.get("check.verdict") in ("pass", UNKNOWN):
                    action["check.verdict"] = "stale"
        return analysis

    def _message(self, message: Message) -> Analysis | None:
        """A message that was passed over has an analysis with no actions."""
        searched = self._searched.pop(message.turn.agent_id, NO_SEARCH)
        if message.closing and message.turn.agent_id == MAIN:
            self._closing = message.text
        found: list[Fields] = [{"action": "interjection"}]
        reading, passed_over = None, False
        if message.uncaptured:
            found = [uncaptured.claim(message.closing)]
        elif not message.by_person:
            reading = Reading(message.text)
            passed_over = self._passes_over(message, reading, searched)
            found = [] if passed_over else claims(reading, message.closing, searched)
        self.ledger.message(message, reading, found)
        return Analysis(found) if found or passed_over else None

    def _passes_over(self, message: Message, reading: Reading, searched: Searched) -> bool:
        # The first step of a turn, and a step without a time, set the times of those that follow.
        if self._wanted_claims is None or message.closing or not (self._turn_has_step and message.end):
            return False
        return not may_say(reading, self._wanted_claims, searched)

    def _end(self, turn: Turn) -> Analysis:
        self._searched.pop(turn.agent_id, None)
        self._turn_has_step = turn.agent_id != MAIN
        if turn.agent_id != MAIN:
            return Analysis([{"action": "subagent_end"}])
        summary, entries = self.ledger.end(turn)
        if wants_patch(self._session.agent, turn.prompt):
            summary["turn.wants_patch"] = True
        closing, self._closing = self._closing, ""
        self._sought.clear()
        return Analysis([{"action": "turn_end"}, *entries], summary=summary, closing=closing)


def _empty_search(call: Call, searches: list[Fields]) -> Searched:
    """What "it" means if the agent next says that it does not exist. Several searches leave that open."""
    if len(searches) != 1 or searches[0]["search.empty"] is not True:
        return NO_SEARCH
    terms = searches[0]["terms"]
    assert isinstance(terms, tuple)
    return Searched(terms, covers_tests(call))


def _changes_code(edit: Fields) -> bool:
    return edit.get("file.role") in ("source", "test") and edit.get("edit.cosmetic") is not True
