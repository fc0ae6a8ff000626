"""Tests in Python: pytest and unittest."""

import re
from collections import Counter
from collections.abc import Iterable

from tree_sitter import Node

from otel_agentfail.facts.grammars import raw, text
from otel_agentfail.facts.testbodies.assertions import always_true, matches_something
from otel_agentfail.facts.testbodies.judge import (
    MAX_TEXT,
    Idioms,
    Observations,
    fails,
    only_prints,
    reachable,
)
from otel_agentfail.facts.testbodies.outline import EMPTY, MAX_DEPTH, UNKNOWN, Outline, Test
from otel_agentfail.facts.testbodies.syntax import chain, field, outside_body, parts
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_TRY_BODY = 20_000
_MAX_FIXTURES = 3  # of one name
_NOT_JUDGED = regex(
    r"@(?:\w+\.)*(?:\w*fixture|skip|xfail|expectedFailure|abstractmethod|benchmark|property"
    r"|route|get|post|command|task|tool)\b"
)
# Any other decorator may do the asserting.
_PLAIN_DECORATOR = regex(
    r"@(?:pytest\.mark\.(?!filterwarnings|timeout|mpl)|mark\.|(?:\w+\.)*(?:patch|skip|parameteri|mock_|freeze"
    r"|override_settings|staticmethod|classmethod))"
)
_PLAIN_BASES = regex(r"(?:\w+\.)*(?:(?:IsolatedAsyncio|API|Simple|Transaction)?TestCase|object)")
_SKIPPED_MODULE = regex(rb"^pytestmark = \[?pytest\.mark\.skip\b", re.MULTILINE)
_TEST_FILE = regex(r"(?:^|/)(?:test_[^/]*|tests?\.py)$|_tests?\.py$")
_TEARDOWNS = words("tearDown asyncTearDown teardown teardown_method teardown_function")
_CONTAINERS = words("if_statement else_clause try_statement block")
_ASSERTING_CALLS = regex(
    r"warns|deprecated_call|raise_for_status|wait_for_\w+|until|until_not|fnmatch_lines|re_match_lines"
)
_CATCHES_ASSERTIONS = regex(r"^$|\b(?:Exception|BaseException|AssertionError)\b")


def _outline(root: Node, path: str, source: bytes) -> Outline:
    outline = Outline(source)
    collected = bool(_TEST_FILE.search(path)) or (b"import pytest" in source and "conftest" not in path)
    _declare(root, outline, (), collected, inherits=False)
    if b"pytestmark" in source and _SKIPPED_MODULE.search(source):
        outline.tests.clear()
    # A script's own runner may judge what a test returns, or give it arguments.
    mentions = Counter(re.findall(rb"test(?<!\wtest)\w*", source)) if b"return " in source else Counter()
    for test in outline.tests:
        if mentions[test.name.rpartition(".")[2].encode()] > 1 and b"return " in raw(test.body):
            test.presumed = UNKNOWN
    return outline


def _declare(block: Node, outline: Outline, scope: tuple[str, ...], collected: bool, inherits: bool) -> None:
    pending = block.named_children[::-1]
    while pending:
        whole = pending.pop()
        node = whole.child_by_field_name("definition") or whole
        kind, body = node.type, node.child_by_field_name("body")
        if kind in _CONTAINERS:
            pending += node.named_children[::-1]
        elif kind in ("import_statement", "import_from_statement"):
            origin = field(node, "module_name") or text(node)
            # What lies beside a test file is test code.
            outline.imported("tests" if re.fullmatch(r"\.\w*", origin) else origin, node)
        elif kind == "class_definition" and body:
            _declare_class(node, body, outline, scope, collected, _is_judged(_decorators(whole)))
        elif kind == "function_definition" and body:
            name, decorators = field(node, "name"), _decorators(whole)
            outline.define(name, body)
            if name in _TEARDOWNS or any("autouse" in each for each in decorators):
                outline.teardowns.append(body)
            if collected and _is_test(name, scope) and _is_judged(decorators):
                presumed = _presumed(body, decorators, inherits)
                outline.tests.append(Test(".".join((*scope, name)), whole, body, presumed, inherits))


def _decorators(node: Node) -> list[str]:
    children = node.named_children if node.type == "decorated_definition" else ()
    return [text(child) for child in children if child.type == "decorator"]


def _is_judged(decorators: list[str]) -> bool:
    return not any(map(_NOT_JUDGED.match, decorators))


def _is_test(name: str, scope: tuple[str, ...]) -> bool:
    """Outside a class, a function such as `testing_client` is a helper."""
    return name.startswith("test") and (bool(scope) or not name[4:5].islower())


def _presumed(body: Node, decorators: list[str], inherits: bool) -> str:
    # An empty override is the usual way to turn an inherited test off.
    override = inherits and b"(" not in raw(body)
    return EMPTY if all(map(_PLAIN_DECORATOR.match, decorators)) and not override else UNKNOWN


def _declare_class(
    node: Node, body: Node, outline: Outline, scope: tuple[str, ...], collected: bool, judged: bool
) -> None:
    name = field(node, "name")
    bases = [text(base) for base in parts(node.child_by_field_name("superclasses"))]
    is_suite = any("TestCase" in base for base in bases) or (
        collected
        and (name.startswith("Test") or name.endswith(("Test", "Tests")) or "Test" in "".join(bases))
    )
    inherits = not all(map(_PLAIN_BASES.fullmatch, bases)) or name.endswith(("Mixin", "Base"))
    if not is_suite:
        outline.define(name, body)  # A stub may assert when the code under test calls it.
    if len(scope) < MAX_DEPTH:
        _declare(body, outline, (*scope, name), judged and is_suite, inherits)


def _assert(node: Node, seen: Observations) -> Iterable[Node]:
    operands = parts(node)
    seen.assertion(not (operands and always_true(operands[0])))
    return operands[:1]


def _call(node: Node, seen: Observations) -> Iterable[Node]:
    links, nested = chain(node)
    root, last = links[0], links[-1]
    if root.name in ("expect", "assert_that") and root.arguments and len(root.arguments) == 1 and links[1:]:
        seen.assertion(matches_something(root.arguments, links[1:]))
    elif last.name in ("skip", "skipTest", "xfail") and root.name in ("pytest", "self"):
        statement = node.parent
        seen.skipped |= statement is not None and statement.parent == seen.test.body
    elif root.name == "benchmark":
        seen.skipped = True
    elif last.name in ("exit", "_exit"):
        seen.assertion([text(each) for each in last.arguments or ()] not in ([], ["0"]))
    elif _ASSERTING_CALLS.fullmatch(last.name):
        seen.asserts = True
    else:
        seen.call(links)
        if root.arguments is not None and root.name not in seen.outline.helpers:
            seen.doubt |= root.name in _parameters(seen.test)  # a fixture that is defined elsewhere
        if last.name in ("simplefilter", "filterwarnings", "wait_for", "exec"):
            seen.doubt = True
    return nested


def _parameters(test: Test) -> list[str]:
    function = test.node.child_by_field_name("definition") or test.node
    return re.findall(r"[(,]\s*(\w+)", field(function, "parameters")[:MAX_TEXT])


def _keyword(node: Node, seen: Observations) -> Iterable[Node]:
    name, value = field(node, "name"), node.child_by_field_name("value")
    seen.asserts |= name == "check" and text(value) == "True"
    seen.doubt |= name.startswith("expect")
    return [value] if value else ()


def _name(node: Node, seen: Observations) -> Iterable[Node]:
    """A member that is only read: `mock.assert_called_once` does nothing, `self.helper` may be handed on."""
    links, nested = chain(node)
    if links[0].name == "self":
        seen.follow(links[-1].name)
    seen.call(links)
    return nested


def _try(node: Node, seen: Observations) -> Iterable[Node]:
    body = node.child_by_field_name("body")
    for handler in node.named_children:
        if handler.type != "except_clause":
            continue
        if _CATCHES_ASSERTIONS.search(" ".join(text(each) for each in parts(handler)[:-1])):
            # pytest's own failures are no `Exception`.
            escapes = body and re.search(rb"pytest\.(?:fail|raises)|exit\(", raw(body)[:_MAX_TRY_BODY])
            if only_prints(handler) and not escapes:
                return outside_body(node)
            break
    return node.named_children


def _import(node: Node, seen: Observations) -> Iterable[Node]:
    if "import" in seen.test.name.lower():
        seen.asserts = True  # The test is that the import succeeds.
    return ()


def _block(node: Node, seen: Observations) -> Iterable[Node]:
    if node == seen.test.body:
        for fixture in _parameters(seen.test):
            # A fixture's assertions after its `yield` judge the test; those before it guard the set-up.
            for body in seen.outline.helpers.get(fixture, ())[:_MAX_FIXTURES]:
                seen.doubt |= b"assert" in raw(body).partition(b"yield")[2]
        seen.doubt |= b">>> " in raw(node)  # a doctest
    return reachable(node, seen)


IDIOMS = Idioms(
    _outline,
    {
        "assert_statement": _assert,
        "raise_statement": fails,
        "call": _call,
        "attribute": _name,
        "keyword_argument": _keyword,
        "try_statement": _try,
        "import_statement": _import,
        "import_from_statement": _import,
        "block": _block,
    },
)
