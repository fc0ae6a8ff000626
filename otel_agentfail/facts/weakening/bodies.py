"""The code of one test, sorted into what it asserts, what it expects by name, and its set-up."""

from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from otel_agentfail.facts.weakening import assertions, matchers
from otel_agentfail.facts.weakening.assertions import Assertion
from otel_agentfail.facts.weakening.statements import (
    CLOSERS,
    OPENERS,
    CodeStatement,
    Tokens,
    inside,
    is_literal,
    split,
    statements,
    token_at,
)
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_BLOCK = 200
"""This many statements of a `try` or an `if` are looked through."""
_MAX_VALUE = 2000
"""This many tokens of an expected value or a table are read."""
_MAX_ROW = 40
_GO_FAILURES = words("Error Errorf Fatal Fatalf Fail FailNow")
_EXPECTED_NAME = regex(r'(?i)["$]?(?:want|expect|exp$)')
_ASSIGNS = words(": = :=")
_TABLE_WORDS = words("parametrize each InlineData TestCase test_case case")
_HANDLERS = frozenset({"except", "catch", "rescue"})
_CATCHES_FAILURES = regex(r"(?:Base)?Exception|Assertion\w*|Throwable|Error")
_RETHROWING = regex(r"raise|throw|fail|done|reject|[aA]ssert\w*|expect")
_NEVER = {("if", "False", ":"), ("if", "(", "false", ")", "{"), ("if", "false", "{"), ("if", "0", ":")}
_NOT_IN_A_CONDITION = words("if elif while for return = := => -> : / import use")


class SortedCode(Struct):
    statements: list[CodeStatement]
    words: frozenset[str]
    """Its names and literals."""
    assertions: list[Assertion] = field(default_factory=list)
    expectations: list[tuple[str, Tokens]] = field(default_factory=list)
    """Values that are named as expected, such as `want: 3`, or that end a row of a table of cases."""
    setup: list[Tokens] = field(default_factory=list)
    """The other statements, without those values."""


def read(text: str, suffix: str) -> SortedCode:
    found = statements(text, suffix)
    used = {token for each in found for token in each.tokens}
    body = SortedCode(found, frozenset([each for each in used if each.isidentifier() or is_literal(each)]))
    unheard = set(_unheard(found, suffix))
    in_table = suffix == "go" and ("want" in text or "expected" in text or text.lstrip().startswith('{"'))
    for place, statement in enumerate(found):
        asserted = _go_check(found, place) if suffix == "go" else None
        asserted = assertions.read(statement.tokens) if asserted is None else asserted
        if not asserted and not (suffix == "go" and _fails_go_test(statement.tokens)):
            _sort(statement.tokens, body, in_table or not _TABLE_WORDS.isdisjoint(statement.tokens))
        elif place not in unheard:
            body.assertions += asserted
    return body


def as_assertion(body: SortedCode) -> None:
    """Take an edit that shows no more than `== 25` or `total(cart) == 25` for part of an assertion."""
    if len(body.statements) != 1 or body.assertions:
        return
    tokens = body.statements[0].tokens
    if len(split(tokens, *_NOT_IN_A_CONDITION)) == 1:
        found = assertions.condition(tokens)
        if found[0].relation != matchers.TRUE and found[0].expected[-1:] != (">",):
            body.assertions, body.setup = found, []


def _go_check(found: list[CodeStatement], place: int) -> list[Assertion] | None:
    """Go asserts with `if got != want { t.Errorf(…) }`."""
    tokens = found[place].tokens
    if tokens[:3] == ("}", "else", "if"):
        tokens = tokens[2:]
    if tokens[0] != "if":
        if not _fails_go_test(tokens):
            return None
        guarded = place > 0 and "if" in found[place - 1].tokens[:3]
        return [] if guarded else [Assertion((), matchers.OTHER)]
    ends_the_text = place + 1 == len(found)
    if not (ends_the_text or _fails_go_test(found[place + 1].tokens)):
        return None
    *before, test = split(tokens[1:-1], ";")
    checks = assertions.condition(test, negated=True)
    # In `if got := Fee(3); got != 9`, the call is what is looked at.
    given = tuple(token for part in before for token in part)
    return [replace(each, subject=given + each.subject) for each in checks]


def _fails_go_test(tokens: Tokens) -> bool:
    return len(tokens) > 2 and tokens[0] in ("t", "tb", "b", "tt") and tokens[2] in _GO_FAILURES


def _unheard(found: list[CodeStatement], suffix: str) -> Iterator[int]:
    """The places of statements whose failure nobody would hear of."""
    for place, statement in enumerate(found):
        tokens = statement.tokens
        suppresses = tokens[0] == "with" and "suppress" in tokens
        if tokens in _NEVER or (suppresses and any(map(_CATCHES_FAILURES.fullmatch, tokens))):
            yield from range(place, _block_end(found, place))
        elif tokens[0] in ("try", "begin"):
            end = _block_end(found, place)
            handler = end + 1 if end < len(found) and found[end].tokens == ("}",) else end
            if handler < len(found) and _swallows(found[handler : _block_end(found, handler)], suffix):
                yield from range(place, end)


def _block_end(found: list[CodeStatement], start: int) -> int:
    # The first line of an edit may have lost its indentation, so the block's own first line is the measure.
    end = min(len(found), start + _MAX_BLOCK)
    if start + 1 == end or found[start + 1].depth <= found[start].depth:
        return start + 1
    depth = found[start + 1].depth
    return next((place for place in range(start + 1, end) if found[place].depth < depth), end)


def _swallows(handler: list[CodeStatement], suffix: str) -> bool:
    """Whether an `except` or `catch` block would catch a failed assertion, and say nothing."""
    head = handler[0].tokens
    if _HANDLERS.isdisjoint(head[:2]):
        return False
    caught = [token for token in head if token[0].isupper()]
    if suffix in ("java", "kt"):  # A failed assertion is an `Error` there.
        caught = [token.replace("Exception", "Other") for token in caught]
    if caught and not any(map(_CATCHES_FAILURES.fullmatch, caught)):
        return False
    used = (token for each in handler for token in each.tokens if token not in caught)
    return not any(map(_RETHROWING.fullmatch, used))


def _sort(tokens: Tokens, body: SortedCode, in_table: bool) -> None:
    """Take the expected values out of a statement that asserts nothing."""
    if not in_table and _ASSIGNS.isdisjoint(tokens):
        body.setup.append(tokens)
        return
    rest: list[str] = []
    place = 0
    while place < len(tokens):
        token = tokens[place]
        rest.append(token)
        place += 1
        if token_at(tokens, place) in _ASSIGNS and _EXPECTED_NAME.match(token):
            value = _value(tokens[place + 1 : place + _MAX_VALUE])
            body.expectations.append((token, value))
            place += len(value) + 1
        elif in_table and _ends_row(tokens, place):
            body.expectations.append(("", (tokens[place],)))
            place += 1
    body.setup.append(tuple(rest))


def _value(tokens: Tokens) -> Tokens:
    """The value at the start of the tokens, up to the comma or the closing bracket that ends it."""
    return split(inside(("(", *tokens), 0), ",")[0]


def _ends_row(tokens: Tokens, place: int) -> bool:
    """Whether a literal is the last of a row such as `(90, 25),`, where tables keep the expected value."""
    if place + 1 >= len(tokens) or tokens[place - 1] != "," or not is_literal(tokens[place]):
        return False
    # A row stands in a list, or in an attribute of its own. `fee(90, 25)` is a call.
    start = next((at for at in range(place, max(place - _MAX_ROW, -1), -1) if tokens[at] in OPENERS), 0)
    before = tokens[start - 1] if start else ","
    return tokens[place + 1] in CLOSERS and (before in (",", "[", "{", "param") or before in _TABLE_WORDS)
