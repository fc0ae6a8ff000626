"""Some rules' monitors, which see one session together.

The panel splits each step into its actions, and passes each to the monitors that care about that kind of
action. Steps are numbered, so it notices when some are missing, and passes on a gap in their place.

Most cases find nothing in most turns, which is quick to see once the whole turn is known. So where nobody
waits for the answer, the panel holds a turn's actions back until it ends, or until memory is short.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Final

from otel_agentfail.fields import ACTIONS, FIELDS, attribute
from otel_agentfail.model import MAIN, UNKNOWN, Fields, Judgement, Step, Value, Verdict
from otel_agentfail.rules.monitor import Monitor
from otel_agentfail.rules.plan import Doubt, Event, Stretch, plan
from otel_agentfail.rules.syntax import ATTRIBUTES

SPANS_MISSING: Final = "spans are missing"
DAMAGED: Final = "a pipeline dropped or cut a part of a span"
REPLAYED: Final = "earlier steps belong to another session"
FELL_SILENT: Final = "the session fell silent"

_MOST_CITABLE: Final = 500
"""How many of the latest edits and checks are kept, in case the ledger cites them as grounds."""
_MOST_HELD: Final = 2000
"""After this many actions, the monitors get all that was held back, so that memory stays bounded."""
_PLAIN_CALL: Final[list[Fields]] = [{"action": "run"}]
_ALL_UNKNOWN: Final[Fields] = {
    name: UNKNOWN
    for name, field in FIELDS.items()
    if field.scope != "step" and not name.startswith(("claim.", "ledger."))
}
"""The fields of an action whose kind is unknown, such as a command that could not be parsed."""


class Panel:
    """`Judge` explains its methods."""

    def __init__(self, monitors: Iterable[Monitor], resource: Mapping[str, Value], holds_back: bool) -> None:
        self._monitors = list(monitors)
        self._resource = resource
        self._closing: list[Fields] = []
        """The claims with which the main agent has closed the open turn."""
        self._holds_back, self._held, self._held_since = holds_back, Stretch(), 0
        self._is_holding = holds_back
        """False from `let_go` to the turn's end."""
        handlers = [each for monitor in self._monitors for each in monitor.handlers()]
        self._handlers = [handler for _, handler in handlers]
        self._by_action: dict[object, list[Callable[[Event], None]]] = {action: [] for action in ACTIONS}
        for actions, handler in handlers:
            for action in actions:
                self._by_action[action].append(handler)
        self.attributes = {
            name for each in self._monitors for case in plan(each.rule) for name in case.attributes
        }
        """The `attributes.<key>` fields that the rules read."""
        self._citable: OrderedDict[Value, Event] = OrderedDict()
        self._last: Step | None = None
        self._turn: int | None = None
        """The open turn, by the number of its first step."""
        self._damaged_turn: int | None = None
        self._expected = self._position = self._calls = self._missing = 0

    def feed(self, step: Step) -> Judgement:
        out = Judgement()
        if step.seq != self._expected or step.turn != self._turn:
            self._catch_up(step, out)
        self._last = step
        self._expected = step.seq + 1
        if step.damaged:
            return self._pass_over(step, out)
        before = self._calls
        actions = step.actions
        if step.kind == "call":
            self._calls += 1
            actions = actions or _PLAIN_CALL
        shared = step.fields | self._read_attributes(step) if self.attributes else step.fields
        if step.kind == "message" and shared.get("agent.id") == MAIN:
            self._closing = [shared | each for each in actions if each.get("claim.closing") is True]
        for index, action in enumerate(actions):
            handlers = self._by_action.get(action.get("action"), self._handlers)
            if handlers or "ledger.id" in action:
                self._position += 1
                if handlers is self._handlers and action.get("action") == UNKNOWN:
                    action = _ALL_UNKNOWN | action
                fields = shared | action
                event = Event(self._position, step, index, fields, before, self._calls, self._missing)
                self._link(event, action)
                if self._is_holding:
                    self._held.add(event)
                else:
                    for handler in handlers:
                        handler(event)
        if step.kind == "turn":
            self._end_turn(out)
        if self.held > _MOST_HELD:
            self._pass_on_held()
        return out

    def close(self, complete: bool) -> Judgement:
        out = Judgement()
        if self._last and self._turn is not None:
            self._report_missing(self._last)
            self._gap(self._last, 1, SPANS_MISSING)
        elif self._last and not complete:
            self._gap(self._last, 1, FELL_SILENT)
        self._end_turn(out, session_over=True)
        self._last = None
        return out

    @property
    def is_undecided(self) -> bool:
        return self._turn is not None or any(monitor.unreleased for monitor in self._monitors)

    @property
    def held(self) -> int:
        return self._position - self._held_since if self._is_holding else 0

    def let_go(self) -> None:
        self._pass_on_held()
        self._is_holding = False

    def verdicts(self) -> dict[str, Verdict]:
        self._pass_on_held()
        return {monitor.rule.id: monitor.verdict() for monitor in self._monitors}

    def _pass_over(self, damaged: Step, out: Judgement) -> Judgement:
        """What is left of a damaged step could give a wrong finding as well as a wrong pass."""
        self._gap(damaged, 1, DAMAGED)
        if self._damaged_turn != damaged.turn:
            self._damaged_turn = damaged.turn
            self._report_missing(damaged, DAMAGED)
        if damaged.kind == "turn":
            self._end_turn(out)
        return out

    def _link(self, event: Event, action: Fields) -> None:
        """Give the event the actions that the ledger cites for it, and keep it in case it is cited later."""
        if isinstance(cited := action.get("ledger.grounds"), tuple):
            event.grounds = tuple(self._citable[each] for each in cited if each in self._citable)
        if (name := action.get("ledger.id")) and event.step.kind != "turn":
            self._citable.pop(name, None)
            self._citable[name] = event
            if len(self._citable) > _MOST_CITABLE:
                self._citable.popitem(last=False)

    def _read_attributes(self, step: Step) -> Fields:
        found: Fields = {}
        for name in self.attributes:
            key = name.removeprefix(ATTRIBUTES)
            value = attribute(step, key)
            if value is not None or (value := self._resource.get(key)) is not None:
                found[name] = value
        return found

    def _catch_up(self, step: Step, out: Judgement) -> None:
        """Account for the steps and the turn's end that did not arrive before this step."""
        # A resumed session leaves out the steps that it replays, so those are absent but not lost.
        lost = step.seq - self._expected > step.replayed
        reason = SPANS_MISSING if lost else REPLAYED
        if step.turn > self._expected:
            self._gap(step, step.turn - self._expected, reason)
        if step.turn > self._expected or self._turn not in (None, step.turn):
            self._end_turn(out)
        if (count := step.seq - max(step.turn, self._expected)) > 0:
            self._gap(step, count, reason)
        if lost:
            self._report_missing(step)
        self._turn = step.turn

    def _pass_on_held(self) -> None:
        self._held_since = self._position
        if self._is_holding:
            for monitor in self._monitors:
                monitor.catch_up()
                self._held.pass_to(monitor.handlers())
            self._held = Stretch()

    def _gap(self, near: Step, count: int, reason: str) -> None:
        self._pass_on_held()
        self._position += 1
        self._missing += count
        event = Event(self._position, near, 0, {}, self._calls, self._calls, self._missing, reason)
        for monitor in self._monitors:
            monitor.gap(event)

    def _report_missing(self, near: Step, reason: str = SPANS_MISSING) -> None:
        event = Event(self._position, near, 0, {}, self._calls, self._calls, self._missing)
        for monitor in self._monitors:
            monitor.spans_missing(Doubt(event, reason))

    def _end_turn(self, out: Judgement, session_over: bool = False) -> None:
        self._turn = None
        if not self._is_holding:
            self._is_holding, self._held_since = self._holds_back, self._position
        if self._held:
            for monitor in self._monitors:
                monitor.take_rest_of_turn(self._held)
            self._held = Stretch()
        for monitor in self._monitors:
            monitor.end_turn(self._calls, session_over, self._closing, out)
        self._closing = []
