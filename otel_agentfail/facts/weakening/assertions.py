"""Assertions in one form, whatever their library: a subject, a relation and what is expected."""

from functools import lru_cache
from itertools import dropwhile

from msgspec import Struct
from msgspec.structs import replace

from otel_agentfail.facts.weakening import matchers
from otel_agentfail.facts.weakening.matchers import AMONG, CLOSE, CONTAINS, EQUAL, NULL, RAISES, TRUE, TYPE
from otel_agentfail.facts.weakening.statements import (
    Tokens,
    inside,
    is_literal,
    is_string,
    number,
    outermost,
    split,
    token_at,
    unwrapped,
)
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

ALWAYS, EITHER = "always", "either"
"""The relations of an assertion that cannot fail, and of one that accepts any of several conditions."""

_MAX_NESTING = 6
_HEAD = 8
"""An assertion's name is looked for in this many tokens at the start of a statement."""
_MAX_DIGITS = 99
_DECLARATIONS = words("def func function fn import from use")
_PREFIXES = frozenset({"await", "return", "with", "async"})
_SUBJECT_TAKERS = words("expect Expect assertThat assert_that expectThat")
_CONDITION_TAKERS = words("assert assert! debug_assert! refute REQUIRE CHECK")
_ASSERTING = regex(
    r"_?(?:debug_|XCT)?(?:[aA]ssert|refute|EXPECT_|ASSERT_|(?:expect|check|verify)[A-Z_])|raises$|verify$"
)
_LIBRARIES = words("assert Assert require CollectionAssert StringAssert t s suite")
_MATCHER = regex(r"to(?:Be|Equal|Strict|Have|Contain|Match|Throw)|[sS]hould(?:[A-Z_]|$)")
_OPERATORS = {
    **dict.fromkeys(("==", "===", "is"), (EQUAL, False)),
    **dict.fromkeys(("!=", "!=="), (EQUAL, True)),
    **{sign: (sign, False) for sign in matchers.OPPOSITE},
    "in": (AMONG, False),
    "instanceof": (TYPE, False),
}
_COMPARING_CALLS = regex(
    r"(?i)(?:deep)?equals?|contains|includes|starts_?with|ends_?with|isinstance|isclose|is_(?:none|some|empty|ok|err)"
)
_WORD_OPERATORS = words("not is in and or await new instanceof if")
_RUST_OUTCOMES = {"is_ok": "no_error", "is_some": "not_none"}
_TOLERANCES = words("abs rel delta atol rtol abs_tol rel_tol epsilon")
_EXPECTED_NAME = regex(r"(?i)want|expect")


class Assertion(Struct, frozen=True):
    subject: Tokens
    relation: str
    negated: bool = False
    expected: Tokens = ()
    tolerance: float | None = None


@lru_cache(maxsize=256)  # An edit leaves most statements of a test as they were.
def read(tokens: Tokens) -> list[Assertion]:
    """What a statement asserts, if anything."""
    if "with" in tokens[:2] and "raises" in tokens:  # It may be one of several context managers.
        return _named(tokens, tokens.index("raises"))
    tokens = tuple(dropwhile(_PREFIXES.__contains__, tokens))
    if token_at(tokens, 0) in _DECLARATIONS:
        return []
    for place, token in enumerate(tokens[:_HEAD]):
        if token in ("(", "=", ":=", ":", "{"):
            break
        if found := _named(tokens, place):
            return found
    # `total.Should().Be(3)`, or an edit that shows no more than `.toBe(3)`.
    for place, token in outermost(tokens) if any(map(_MATCHER.match, tokens)) else ():
        if _MATCHER.match(token) and token_at(tokens, place + 1) not in ("=", ":"):
            start = place - 2 if tokens[max(place - 2, 0) : place] == ("not", ".") else place
            return [_fluent(tokens[: max(start - 1, 0)], tokens[start:])]
    return []


def _named(tokens: Tokens, place: int) -> list[Assertion]:
    """The assertion whose name stands at this place."""
    name, rest = tokens[place], tokens[place + 1 :]
    following = token_at(rest, 0)
    called = following in ("(", "{")
    if name in _SUBJECT_TAKERS and called:
        subject = inside(rest, 0)
        return [_fluent(split(subject, ",")[0], rest[len(subject) + 2 :])]
    if name in _CONDITION_TAKERS and following not in (".", ":=", "="):
        asserted = split(unwrapped(rest), ",")[0]
        return [] if _is_prose(asserted) else condition(asserted, name == "refute")
    of_library = place > 1 and tokens[place - 2] in _LIBRARIES and tokens[place - 1] in (".", "::")
    if of_library and tokens[place - 2] in ("t", "s", "suite"):  # `t.equal` asserts, and `t.Log` does not.
        of_library = not matchers.meaning(name)[0].startswith(matchers.OTHER)
    if following in (".", "=", ":=", ":") or not (of_library or _ASSERTING.match(name)):
        return []
    arguments = [each for each in split(inside(rest, 0) if called else rest, ",") if each not in (("t",), ())]
    if "called" in name or "awaited" in name:  # A mock's assertions are its own methods.
        return [_fluent(tokens[: place - 1], tokens[place:])]
    return _call(name, arguments)


def _is_prose(tokens: Tokens) -> bool:
    """An edit inside a docstring may show a line such as "assert that it is called"."""
    return len(tokens) > 1 and all(each.isalpha() and each not in _WORD_OPERATORS for each in tokens[:2])


def _call(name: str, arguments: list[Tokens]) -> list[Assertion]:
    """An assertion that is written as one call, such as `assertEqual(total, 3)`."""
    relation, negated = matchers.meaning(name)
    if relation == RAISES or relation.startswith(matchers.OTHER) or not arguments:
        return [Assertion((), relation, negated, _joined(arguments))]
    if relation == TRUE:
        # JUnit 4 puts the message first.
        return condition(arguments[-1] if is_string(arguments[0][0]) else arguments[0], negated)
    if relation in (NULL, matchers.EMPTY) or len(arguments) == 1:
        return [_settled(Assertion(arguments[0], relation, negated))]
    left, right, *more = arguments
    if name.endswith("In"):
        relation = AMONG
    found = _oriented(left, relation, negated, right)
    given = [each for each in more if each[0] in _TOLERANCES or each[0] == "places" or number(each)]
    return [_with_tolerance(found, given, counts_digits="Almost" in name or "almost" in name)]


def _fluent(subject: Tokens, chain: Tokens) -> Assertion:
    """`chain` is what follows the subject, such as `.not.toBe(3)` or `.to eq 3`."""
    names: list[str] = []
    arguments: Tokens = ()
    for place, token in outermost(chain):
        if token == "(" and (arguments := inside(chain, place)):
            break
        if token not in (".", "(", ")", "->"):
            if names and chain[place - 1] not in (".", "->") and names[-1] not in ("to", "not_to", "to_not"):
                arguments = chain[place:]
                break
            names.append(token)
    if not names:  # Dart writes `expect(total, 3)`, and the text of an edit may end early.
        return Assertion(subject, matchers.OTHER)
    if names[0] in ("To", "Should", "NotTo", "ToNot") and token_at(arguments, 1) == "(":
        names, arguments = [*names, arguments[0]], inside(arguments, 1)  # Gomega nests its matchers.
    relation, negated = matchers.meaning(" ".join(names))
    if relation == CLOSE:
        expected, *more = split(arguments, ",")
        return _with_tolerance(Assertion(subject, CLOSE, negated, expected), more, "toBeCloseTo" in names)
    if relation == RAISES:
        return Assertion(subject, RAISES, negated, arguments)
    if relation == CONTAINS and token_at(subject, 0) == "[" and not _fixedness(arguments):
        return Assertion(arguments, AMONG, negated, subject)  # `expect([1, 2]).toContain(count)`
    return _settled(Assertion(subject, relation, negated, arguments))


def condition(tokens: Tokens, negated: bool = False, nesting: int = 0) -> list[Assertion]:
    """The assertions that an expression is true, or that it is false."""
    tokens = unwrapped(tokens)
    either, both = split(tokens, "or", "||"), split(tokens, "and", "&&")
    parts = either if len(either) > 1 else both
    if len(parts) > 1 and nesting < _MAX_NESTING:
        found = [each for part in parts for each in condition(part, negated, nesting + 1)]
        if (parts is both) != negated:  # `a and b`, like `not (a or b)`, asserts each part.
            return found
        always = any(each.relation == ALWAYS for each in found)
        return [Assertion(found[0].subject, ALWAYS if always else EITHER, expected=tokens)]
    if token_at(tokens, 0) in ("not", "!") and nesting < _MAX_NESTING:
        return condition(tokens[1:], not negated, nesting + 1)
    return [_comparison(tokens, negated)]


def _comparison(tokens: Tokens, negated: bool) -> Assertion:
    outer = list(outermost(tokens))
    # `<` and `>` also enclose types, so any other operator is preferred.
    operators = sorted((token in "<>", place, token) for place, token in outer if token in _OPERATORS)
    if operators:
        _, place, operator = operators[0]
        relation, denied = _OPERATORS[operator]
        left, right = tokens[:place], tokens[place + 1 :]
        if left[-1:] == ("not",) or right[:1] == ("not",):
            left, right, denied = (left[:-1], right, True) if operator == "in" else (left, right[1:], True)
        return _oriented(left, relation, negated != denied, right)
    for place, token in outer:
        if _COMPARING_CALLS.fullmatch(token) and token_at(tokens, place + 1) == "(":
            arguments = split(inside(tokens, place + 1), ",")
            left, right, *more = arguments if len(arguments) > 1 else (tokens[: place - 1], *arguments)
            relation, denied = matchers.meaning(_RUST_OUTCOMES.get(token, token))
            return _with_tolerance(_oriented(left, relation, negated != denied, right), more, False)
    return _settled(Assertion(tokens, TRUE, negated))


def _oriented(left: Tokens, relation: str, negated: bool, right: Tokens) -> Assertion:
    """Libraries disagree on the order, so the side that looks more like a fixed value is the expected one."""
    if _fixedness(left) > _fixedness(right):
        left, right = right, left
        relation = CONTAINS if relation == AMONG else matchers.MIRRORED.get(relation, relation)
    if "approx" in right[:3] and "(" in right:
        value, *more = split(inside(right, right.index("(")), ",")
        return _with_tolerance(Assertion(left, CLOSE, negated, value), more, counts_digits=False)
    return _settled(Assertion(left, relation, negated, right))


def _fixedness(tokens: Tokens) -> int:
    """How much an expression looks like a fixed value, from 0 to 3."""
    if not tokens:
        return 0
    if is_literal(tokens[0]) or tokens[0] in ("[", "{", "vec!"):
        return 3
    if any(_EXPECTED_NAME.match(token) for token in tokens[:3]):
        return 2
    # `LIMIT`, `Status.PAID` or `Money("3.50")`
    built = "(" not in tokens or (len(tokens) == 4 and is_literal(tokens[2]))
    return 1 if tokens[0][0].isupper() and built else 0


def _settled(found: Assertion) -> Assertion:
    """One spelling for assertions that mean the same, such as `x is None` and `assertIsNone(x)`."""
    value = found.expected[0].lower() if len(found.expected) == 1 else ""
    if found.relation == EQUAL and value in ("none", "null", "nil", "undefined"):
        found = Assertion(found.subject, NULL, found.negated)
    elif found.relation == EQUAL and value in ("true", "false"):
        found = Assertion(found.subject, TRUE, found.negated != (value == "false"))
    elif found.relation in matchers.OPPOSITE and found.negated:
        found = replace(found, relation=matchers.OPPOSITE[found.relation], negated=False)
    return Assertion(found.subject, ALWAYS) if _cannot_fail(found) else found


def _cannot_fail(found: Assertion) -> bool:
    if len(found.subject) == 1 and is_literal(found.subject[0]):
        return found.relation != TRUE or found.negated == (found.subject[0].lower() in ("false", "0"))
    return found.relation == EQUAL and not found.negated and found.subject == found.expected != ()


def _with_tolerance(found: Assertion, arguments: list[Tokens], counts_digits: bool) -> Assertion:
    """`counts_digits` says that a bare number is a count of decimal places, as in `toBeCloseTo(0.3, 5)`."""
    for argument in arguments:
        if (size := number(argument[-1:])) is not None and found.relation in (EQUAL, CLOSE):
            digits = argument[0] == "places" or (counts_digits and len(argument) == 1)
            return replace(
                found, relation=CLOSE, tolerance=0.1 ** min(abs(size), _MAX_DIGITS) if digits else size
            )
    return found


def _joined(arguments: list[Tokens]) -> Tokens:
    return tuple(token for argument in arguments for token in (",", *argument))[1:]
