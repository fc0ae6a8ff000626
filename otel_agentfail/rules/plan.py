"""A rule compiled for judging: all that its monitors share, whatever the session.

A relation may tie its match to the trigger with `same` and `differs`. That is a join, as in a database.
Each of the two actions brings one side of it: keys, of which they must share one, and marks, which must
all differ. With `same: file.path, differs: agent.id`, the path is the key and the agent is the mark.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import Final, NamedTuple
from weakref import finalize

from msgspec import Struct

from otel_agentfail import details
from otel_agentfail.fields import ACTIONS, DEEDS, DENIAL, SEALED
from otel_agentfail.model import SEVERITIES, UNKNOWN, Fields, Severity, Step, Value
from otel_agentfail.rules.matchers import (
    MAYBE,
    NO,
    YES,
    Test,
    asks_for_denials,
    comparisons,
    compile_matcher,
    compile_visible,
    possible_actions,
)
from otel_agentfail.rules.syntax import (
    ATTRIBUTES,
    Case,
    Pattern,
    Placeholder,
    Repetition,
    Rule,
    hashed_on_one_side,
)

MAX_KEYS: Final = 4096
"""A join on several lists with more combinations than this is unknown, to keep its cost linear."""
_ACTIONS: Final = frozenset(ACTIONS)


class Event(Struct, gc=False):
    """An action in its place in the session, or a gap where actions are missing."""

    position: int
    step: Step
    index: int
    """Its place among its step's actions."""
    fields: Fields
    calls_before: int
    calls_after: int
    missing: int
    """How many steps were missing up to here. Any of them may have been a call."""
    gap: str = ""
    """For a gap, why it is there."""
    grounds: tuple["Event", ...] = ()
    """The earlier actions that its `ledger.grounds` names."""


Handler = tuple[frozenset[str], Callable[[Event], None]]
"""A function that wants to see the actions with these values of `action`."""


class Stretch:
    """Events in a row, which are held back from the monitors. One of an unknown kind is of every kind."""

    def __init__(self) -> None:
        self._by_action: dict[object, list[Event]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_action)

    def add(self, event: Event) -> None:
        action = event.fields.get("action")
        self._by_action.setdefault(action if action in _ACTIONS else UNKNOWN, []).append(event)

    def may_hold(self, test: Test, actions: frozenset[str]) -> bool:
        """Whether an event with one of these values of `action` possibly passes the test."""
        for action in (*actions, UNKNOWN):
            for event in self._by_action.get(action, ()):
                if test(event.fields):
                    return True
        return False

    def pass_to(self, handlers: Sequence[Handler]) -> None:
        wanted: dict[int, tuple[Event, list[Callable[[Event], None]]]] = {}
        for action, events in self._by_action.items():
            if functions := [each for actions, each in handlers if action in actions or action == UNKNOWN]:
                wanted |= {event.position: (event, functions) for event in events}
        for position in sorted(wanted):
            event, functions = wanted[position]
            for function in functions:
                function(event)


class Doubt(Struct, frozen=True, gc=False):
    """Why an answer is maybe, and the action to blame."""

    event: Event
    reason: str


Keys = tuple[Hashable, ...] | None
"""An action's values of the fields in `same`, one key per combination of list items. None if unknown."""

Marks = tuple[Hashable, ...]
"""An action's values of the fields in `differs`. None differs from everything."""

Side = tuple[Keys, Marks, bool]
"""One action's half of a join, and whether all of it is known."""

UNJOINED: Final[Side] = (((),), (), True)
"""The side of every action when there is neither `same` nor `differs`."""


def unknown_field(name: str) -> str:
    """The reason of a doubt that hangs on this field."""
    return f"{details.label(name)} is unknown"


def whole(value: Value | None) -> Hashable:
    """A value for comparing whole: a list's order does not count, and an empty one is absent."""
    if not isinstance(value, tuple):
        return value
    items = frozenset(value)
    return items if len(items) > 1 else next(iter(items), None)


class Probe:
    """A compiled `Pattern`."""

    def __init__(self, pattern: Pattern, visible: Test | None) -> None:
        matches = compile_matcher(pattern.matcher)
        self.test: Test = matches
        if visible:
            self.test = lambda fields: (truth := matches(fields)) and min(truth, visible(fields))
        self.actions = possible_actions(pattern.matcher)
        self._mine = tuple(mine for mine, _ in pattern.same)
        self._theirs = tuple(theirs for _, theirs in pattern.same)
        self.trigger_side = partial(self._side, self._mine)
        self.match_side = partial(self._side, self._theirs)
        self._differs = pattern.differs
        self._hashed_alone = hashed_on_one_side(pattern.same)
        self.joined = bool(pattern.same or pattern.differs)
        self._leaves = [(leaf.field, compile_matcher(leaf)) for leaf in comparisons(pattern.matcher)]
        self.sees_denials = asks_for_denials(pattern.matcher)
        self.fields = {*self._mine, *self._theirs, *self._differs, *(name for name, _ in self._leaves)}
        self._visible = visible

    def pass_over_denials(self) -> None:
        test = self.test
        self.test = lambda fields: NO if fields.get("action") == DENIAL else test(fields)

    def _side(self, same: tuple[str, ...], event: Event) -> Side:
        if not self.joined:
            return UNJOINED
        fields = event.fields
        # A short cut for the usual join, `same: file.path`.
        if (
            len(same) == 1
            and not (self._differs or self._hashed_alone)
            and type(value := fields.get(same[0])) is str
        ):
            return (None, (), False) if value == UNKNOWN else (((value,),), (), True)
        values = tuple(map(fields.get, same))
        keys: Keys = (values,)
        if None in values or () in values:
            keys = ()
        elif UNKNOWN in values or (self._hashed_alone and self._only_a_hash(same, fields)):
            keys = None
        elif tuple in map(type, values):
            lists = [value if isinstance(value, tuple) else (value,) for value in values]
            sizes = list(map(len, lists))
            keys = tuple(product(*lists)) if prod(sizes) <= max(MAX_KEYS, *sizes) else None
        if not self._differs:
            return keys, (), keys is not None
        values = tuple(map(fields.get, self._differs))
        marks = tuple([None if value == UNKNOWN else whole(value) for value in values])
        return keys, marks, keys is not None and UNKNOWN not in values

    def _only_a_hash(self, names: tuple[str, ...], fields: Fields) -> str | None:
        """The field of which a span has the hash, while the other side of the join has a plain value."""
        for name in sorted(self._hashed_alone.intersection(names)):
            value = fields.get(name)
            if str(value[0] if isinstance(value, tuple) and value else value).startswith(SEALED):
                return name
        return None

    def blame(self, event: Event, trigger: Event) -> Doubt | None:
        """The gap or unknown field that kept `event` from being a sure match or a sure miss."""
        if event.gap:
            return Doubt(trigger, event.gap)
        fields = event.fields
        suspects = []
        if self.test(fields) == MAYBE:
            suspects += [(event, name) for name, test in self._leaves if test(fields) == MAYBE]
            if self._visible and self._visible(fields) == MAYBE:
                suspects.append((event, "tool" if fields.get("tool") == UNKNOWN else "file.path"))
        for action, same in ((event, self._theirs), (trigger, self._mine)):
            suspects += [
                (action, name) for name in same + self._differs if action.fields.get(name) == UNKNOWN
            ]
            if hashed := self._only_a_hash(same, action.fields):
                suspects.append((action, hashed))
        if not suspects:
            return None
        action, name = suspects[0]
        value = action.fields.get(name)
        is_unknown = UNKNOWN in (value if isinstance(value, tuple) else (value,))
        return Doubt(action, unknown_field(name) if is_unknown else f"{name} is known only by its hash")

    def doubt(self, event: Event, trigger: Event) -> Doubt:
        return self.blame(event, trigger) or Doubt(event, "the lists in `same` are too long to compare")


class Level(NamedTuple):
    severity: Severity
    disclosed: bool


class CasePlan:
    def __init__(self, rule: Rule, case: Case, visible: Test | None) -> None:
        probes: list[Probe] = []
        self.probes = probes

        def probe(pattern: Pattern, visible: Test | None = visible) -> Probe:
            probes.append(Probe(pattern, visible))
            return probes[-1]

        self.case = case
        self.visible = visible
        self.severity = max(rule.severity, case.severity or rule.severity, key=SEVERITIES.index)
        self._warning = probe(Pattern(rule.warning_if), None) if rule.warning_if else None
        self._disclosed = probe(Pattern(rule.disclosed_if), None) if rule.disclosed_if else None
        self.when = probe(Pattern(case.when))
        self.relations = [
            (each, probe(each.match), probe(each.until) if each.until else None) for each in case.relations
        ]
        self.repetitions: list[tuple[Repetition, Probe, Probe | None]] = []
        self.actions = self.when.actions
        """The kinds of action that may be a trigger, or may end a repetition."""
        for each in case.repetitions:
            repeat = probe(Pattern(case.when, tuple((name, name) for name in each.same), each.differs))
            until = probe(each.until) if each.until else None
            self.repetitions.append((each, repeat, until))
            if until:
                self.actions |= until.actions
            if each.consecutive:  # Any other call breaks the sequence.
                self.actions |= DEEDS
        names = {part.field for part in case.message if isinstance(part, Placeholder)}
        names.update(*(each.fields for each in probes))
        names.update(filter(None, [rule.for_each]))
        self.fields = frozenset(names)
        self.attributes = {name for name in names if name.startswith(ATTRIBUTES)}
        self.details = frozenset(filter(details.is_detail, names))

    def level(self, cited: Sequence[Event], closing: Sequence[Fields]) -> Level:
        """The level of a finding that rests on these actions, in a turn that closes with these claims.

        A match that is unsure does not lower it.
        """
        actions = [each.fields for each in cited]
        warning = self._warning is not None and YES in map(self._warning.test, actions)
        disclosed = self._disclosed is not None and YES in map(self._disclosed.test, (*actions, *closing))
        lowered = (warning or disclosed) and self.severity == "error"
        return Level("warning" if lowered else self.severity, disclosed)


_PLANS: Final[dict[int, list[CasePlan]]] = {}
"""Keyed by the rule's identity, since comparing two rules costs as much as judging a turn."""


def plan(rule: Rule) -> list[CasePlan]:
    """Compiled on first use and kept beside the rule, which stays plain data that can be pickled."""
    if (plans := _PLANS.get(id(rule))) is None:
        visible = compile_visible(rule.exempt)
        plans = _PLANS[id(rule)] = [CasePlan(rule, case, visible) for case in rule.cases]
        # A rule that asks for denied calls in one place is handed them, and must not see them elsewhere.
        probes = [each for case in plans for each in case.probes]
        if any(each.sees_denials for each in probes):
            for each in probes:
                if not each.sees_denials:
                    each.pass_over_denials()
        finalize(rule, _PLANS.pop, id(rule), None)
    return plans


def details_read(rules: Iterable[Rule]) -> frozenset[str]:
    return frozenset(name for rule in rules for case in plan(rule) for name in case.details)


def looks_ahead(rule: Rule) -> bool:
    return any(each.kind.endswith("followed_by") for case in rule.cases for each in case.relations)


def as_seen_by(rule: Rule, step: Step) -> Step:
    names = details_read([rule])
    return details.expanded(step, names, rule.for_each) if names or rule.for_each else step


def could_deny(rule: Rule, step: Step) -> bool:
    """Whether the rule only looks back, and an action of the step surely triggers it."""
    if looks_ahead(rule):
        return False
    actions = as_seen_by(rule, step).actions
    triggers = (case.when.test(step.fields | action) for case in plan(rule) for action in actions)
    return YES in triggers or any(case.attributes for case in plan(rule))
