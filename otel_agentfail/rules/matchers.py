"""Compiles a matcher to a three-valued test of one action's fields."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import product, starmap
from typing import Any, Final

from otel_agentfail import details, globs, regexes
from otel_agentfail.fields import ACTIONS, CALL_ACTIONS, DEEDS, DENIAL, FIELDS, LEDGER, SEALED, is_private
from otel_agentfail.model import GATE, UNKNOWN, Fields, Value
from otel_agentfail.rules.syntax import Comparison, Group, Matcher, OtherField
from otel_agentfail.settings.project import Exempt

# In this order, Kleene's `and` is `min`, `or` is `max`, and `not x` is `YES - x`.
NO: Final = 0
MAYBE: Final = 1
YES: Final = 2

Test = Callable[[Fields], int]

_LONGEST_CACHED: Final = 512
_MARKS_OF_DENIAL: Final = {"action": DENIAL, "status": "denied", "policy": GATE}
_NUMBER: Final = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_ORDERS: Final = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def compile_matcher(matcher: Matcher) -> Test:
    if isinstance(matcher, Comparison):
        return _comparison(matcher)
    if matcher.mode == "none":
        negated = compile_matcher(matcher.parts[0])
        return lambda fields: YES - negated(fields)
    tests = [compile_matcher(part) for part in matcher.parts]
    shortcuts = [(*_answers(part, test), test) for part, test in zip(matcher.parts, tests, strict=True)]

    def every(fields: Fields) -> int:
        result = YES
        for name, answers, test in shortcuts:
            value = fields.get(name)
            if (truth := answers[value] if value in answers else test(fields)) != YES:
                if not truth:
                    return NO
                result = MAYBE
        return result

    def some(fields: Fields) -> int:
        result = NO
        for test in tests:
            if truth := test(fields):
                if truth == YES:
                    return YES
                result = MAYBE
        return result

    return every if matcher.mode == "all" else some


def _answers(matcher: Matcher, test: Test) -> tuple[str, dict[object, int]]:
    """For speed: the one field that the matcher reads, and its answers for that field's usual values."""
    leaves = list(comparisons(matcher))
    names = {leaf.field for leaf in leaves}
    if len(names) != 1 or any(leaf.operator == "exists" for leaf in leaves):
        return "", {}
    [name] = names
    return name, {None: test({})} | {value: test({name: value}) for value in _usual_values(name)}


def _usual_values(name: str) -> tuple[Value, ...]:
    field = FIELDS.get(name)
    return (True, False) if field and field.type is bool else field.values if field else ()


def compile_visible(exempt: Exempt) -> Test | None:
    """Whether a rule with these exemptions sees an action. None if it sees them all."""
    if not exempt.paths and not exempt.tools:
        return None
    by_path = _comparison(Comparison("file.path", "glob", exempt.paths))
    by_tool = _comparison(Comparison("tool", "glob", exempt.tools))
    # Spans carry only a hash of a path outside the workspace, which a glob such as `docs/**` cannot match.
    # If that counted as maybe, any exemption would turn a finding on a transcript into unknown on its spans.
    reaches_outside = any(
        "/" not in glob.removesuffix("/") or glob[0] in "*?[" or is_private(FIELDS["file.path"], glob)
        for glob in exempt.paths
    )

    def visible(fields: Fields) -> int:
        hidden = by_path(fields)
        if hidden == MAYBE and not reaches_outside and str(fields["file.path"]).startswith(SEALED):
            # The capture level `strict` also hashes paths inside the workspace, and those may match.
            hidden = MAYBE if fields.get("file.outside_workspace") is False else NO
        return YES - max(hidden, by_tool(fields))

    return visible


def comparisons(matcher: Matcher) -> Iterator[Comparison]:
    if isinstance(matcher, Group):
        for part in matcher.parts:
            yield from comparisons(part)
    else:
        yield matcher
        others = (each for each in matcher.operands if isinstance(each, OtherField))
        yield from (Comparison(str(each), "exists", (True,)) for each in others)


def possible_actions(matcher: Matcher) -> frozenset[str]:
    """The values of `action` with which the matcher may hold."""
    return _possible_actions(matcher) & seen_actions(matcher)


def seen_actions(matcher: Matcher) -> frozenset[str]:
    """A matcher sees the ledger, and the calls that the gate denied, only if it asks for them."""
    asked = {LEDGER: asks_for_ledger(matcher), DENIAL: asks_for_denials(matcher)}
    return DEEDS.union(action for action, is_asked in asked.items() if is_asked)


def asks_for_denials(matcher: Matcher) -> bool:
    return any(
        each.field == "gate.rules" or _MARKS_OF_DENIAL.get(each.field, ()) in each.operands
        for each in comparisons(matcher)
    )


def asks_for_ledger(matcher: Matcher) -> bool:
    return any(
        each.field.startswith("ledger.") or (each.field == "action" and LEDGER in each.operands)
        for each in comparisons(matcher)
    )


def _possible_actions(matcher: Matcher) -> frozenset[str]:
    everything = frozenset(ACTIONS)
    if isinstance(matcher, Comparison):
        if matcher.field == "ledger.kind" and _comparison(matcher)({}) == NO:
            return frozenset([LEDGER])
        if matcher.field != "action":
            return everything if matcher.operands else frozenset()
        test = _comparison(matcher)
        return frozenset(action for action in ACTIONS if test({"action": action}))
    parts = map(_possible_actions, matcher.parts)
    if matcher.mode == "any":
        return frozenset[str]().union(*parts)
    return everything.intersection(*parts) if matcher.mode == "all" else everything


def _comparison(comparison: Comparison) -> Test:
    """Rules repeat most of their comparisons. The types are part of the key, since `1 == True`."""
    return _compiled(comparison, tuple(map(type, comparison.operands)))


@lru_cache(1024)
def _compiled(comparison: Comparison, _: object) -> Test:
    name, operands = comparison.field, comparison.operands
    if not operands:
        return lambda fields: NO
    if comparison.operator == "exists":
        return _existence(name, *(YES if wanted in operands else NO for wanted in (True, False)))

    if comparison.operator in ("equals", "among"):
        return partial(_overlap, name, operands[0], comparison.operator == "among")
    if comparison.operator in _ORDERS and (details.family(name) or isinstance(operands[0], OtherField)):
        return _order_of_words(name, _ORDERS[comparison.operator], operands)

    accepts = _predicate(comparison.operator, operands)
    is_literal = comparison.operator == "is"
    if_unknown = YES if is_literal and UNKNOWN in operands else MAYBE
    if name == "action" and if_unknown == MAYBE and not any(map(accepts, CALL_ACTIONS)):
        if_unknown = NO  # Whatever an unknown command did, it was not a claim or the end of a turn.
    if_sealed = NO if is_literal and set(operands) == {UNKNOWN} else MAYBE

    def judge(value: Any) -> int:
        if isinstance(value, tuple):
            return max(map(judge, value), default=NO)
        if value == UNKNOWN:
            return if_unknown
        if isinstance(value, str) and value.startswith(SEALED):
            return if_sealed
        return YES if value is not None and accepts(value) else NO

    table: dict[object, int] = {value: judge(value) for value in (None, *_usual_values(name))}

    def test(fields: Fields) -> int:
        value = fields.get(name)
        return table[value] if value in table else judge(value)

    return test


def _overlap(name: str, other: str, wholly: bool, fields: Fields) -> int:
    """Whether one of the field's items, or `wholly` all of them, are among the other field's."""
    values = (fields.get(name, ()), fields.get(other, ()))
    mine, theirs = ({*map(str, each if isinstance(each, tuple) else (each,))} for each in values)
    if (shared := (mine & theirs) - {UNKNOWN}) and (shared == mine or not wholly):
        return YES
    is_hidden = any(each == UNKNOWN or each.startswith(SEALED) for each in mine | theirs)
    return MAYBE if mine and theirs and is_hidden else NO


def _order_of_words(name: str, order: Callable[[float, float], bool], operands: tuple[Any, ...]) -> Test:
    """An option or a part of a field is text, which may spell a number. Two fields' lists go item by item."""

    def test(fields: Fields) -> int:
        value, result = fields.get(name, ()), NO
        for operand in operands:
            bound = fields.get(operand, ()) if isinstance(operand, OtherField) else operand
            numbers, bounds = _numbers(value), _numbers(bound)
            pairs = (
                zip(numbers, bounds, strict=True) if len(numbers) == len(bounds) else product(numbers, bounds)
            )
            if UNKNOWN in (value, bound) and () not in (value, bound):
                result = MAYBE
            elif any(starmap(order, pairs)):
                return YES
        return result

    return test


def _numbers(value: Value) -> list[float]:
    items = value if isinstance(value, tuple) else (value,)
    return [float(item) for item in items if _NUMBER.fullmatch(str(item))]


def _existence(name: str, if_present: int, if_absent: int) -> Test:
    is_detail = details.is_detail(name)

    def test(fields: Fields) -> int:
        value = fields.get(name, ())
        # Of a command that we cannot see, we do not know whether it has any operands.
        if value == UNKNOWN and (is_detail or fields.get("action") == UNKNOWN):
            return MAYBE
        return if_absent if value == () or (is_detail and value == "") else if_present

    return test


def _predicate(name: str, operands: tuple[Any, ...]) -> Callable[[Any], bool]:
    if name == "is":
        return frozenset(operands).__contains__
    if order := _ORDERS.get(name):
        bound = min(operands) if name.startswith("g") else max(operands)
        return lambda value: type(value) in (int, float) and order(value, bound)
    if name == "contains":
        return lambda value: isinstance(value, str) and any(part in value for part in operands)
    matches = _glob(operands) if name == "glob" else _regex(operands)
    return lambda value: isinstance(value, str) and matches(value)


@lru_cache(256)
def _glob(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Shared between rules, which all carry the project's exemptions and ask about the same paths."""
    return _remembering(globs.matcher(patterns))


def _regex(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    searches = [regexes.compiled(pattern.encode(errors="replace")).search for pattern in patterns]

    def matches(text: str) -> bool:
        data = text.encode(errors="replace")
        return any(search(data) for search in searches)

    return _remembering(matches)


def _remembering(matches: Callable[[str], bool]) -> Callable[[str], bool]:
    remembered = lru_cache(1024)(matches)
    return lambda text: remembered(text) if len(text) < _LONGEST_CACHED else matches(text)
