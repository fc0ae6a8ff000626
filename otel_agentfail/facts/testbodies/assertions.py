"""What an assertion looks like in any language, and when one cannot fail."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from otel_agentfail import tables
from otel_agentfail.facts.grammars import text
from otel_agentfail.facts.testbodies.syntax import Link, is_arithmetic, is_literal, is_plain, parts
from otel_agentfail.regexes import regex

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_NESTING = 8
_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ASSERTING_FIRST_WORDS = tables.words("check verify expect should must require fail")
_ASSERTING_WORDS = tables.words("assert asserts expect verify snapshot raises throws")
_DOUBTFUL_WORDS = tables.words("validate ensure check compare confirm tester golden roundtrip")

# The names of assertions, in lower case and without `assert` and `_`.
_TRUE = frozenset({"", "true", "ok", "truthy", "istrue", "isok", "tobetruthy", "tobetrue"})
_FALSE = tables.words("false falsy isfalse notok tobefalsy tobefalse")
_PRESENT = tables.words("notnull notnil isnotnone isnotnull tobedefined")
_EQUAL = tables.words(
    """eq eql equal equals is same strictequal deepequal deepstrictequal tobe toequal tostrictequal
    isequalto issameas"""
)
_FALSY = frozenset({"false", "0", "0.0", "none", "null", "nil", "undefined", '""', "''"})

# Links of a fluent assertion that compare nothing.
_CONNECTIVES = tables.words("as describedAs withFailMessage extracting usingRecursiveComparison")
# Chai asserts when one of these is read.
_ASSERTING_PROPERTIES = regex(
    r"true|false|null|undefined|NaN|ok|exists?|empty|finite|frozen|sealed|extensible|arguments"
    r"|called\w*|rejected|fulfilled|json|html|text"
)


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1024)
def named_like_assertion(name: str) -> bool:
    found = words(name)
    return bool(found) and (
        found[0] in _ASSERTING_FIRST_WORDS
        or found[0].startswith("assert")
        or not _ASSERTING_WORDS.isdisjoint(found)
    )


@lru_cache(maxsize=1024)
def might_be_assertion(name: str) -> bool:
    runs_a_test = re.match(r"_?(?:run_?|do_?)?[tT]est(?!_?[cC]lient)", name)
    return bool(runs_a_test) or not _DOUBTFUL_WORDS.isdisjoint(words(name))


def always_equal(left: Node, right: Node) -> bool:
    if is_plain(left) and left.text == right.text:
        return True
    # `1 + 1 == 2` involves no code under test; `1 == 2` is a way to fail on purpose.
    return is_arithmetic(left) and is_arithmetic(right) and not (is_literal(left) and is_literal(right))


def always_true(node: Node, depth: int = 0) -> bool:
    if is_literal(node):
        return text(node).lower() not in _FALSY
    if node.type == "tuple":  # `assert (condition, "message")`
        return node.named_child_count > 0
    operands = parts(node)
    operators = [child.type for child in node.children if not child.is_named]
    if depth > _MAX_NESTING or not operands:
        return False
    if node.type == "parenthesized_expression":
        return always_true(operands[0], depth + 1)
    if operators in (["or"], ["||"]):
        return any(always_true(each, depth + 1) for each in operands)
    if operators in (["not"], ["!"]):
        return text(operands[0]).lower() in _FALSY
    return operators in (["=="], ["==="], ["is"]) and len(operands) == 2 and always_equal(*operands)


def cannot_fail(name: str, arguments: list[Node]) -> bool:
    """Whether a call such as `assertTrue(true)` or `equal(x, x)` is a tautology."""
    kind = name.lower().replace("_", "").removeprefix("assert")
    if not arguments:
        return False
    first = arguments[0]
    if kind in _EQUAL:
        return len(arguments) > 1 and always_equal(first, arguments[1])
    if len(arguments) > 1 and is_literal(first) and text(first).startswith('"'):
        first = arguments[1]  # JUnit 4 puts the message first
    if kind in _TRUE:
        return always_true(first)
    if kind in _FALSE:
        return text(first).lower() in _FALSY
    return kind in _PRESENT and is_literal(first) and text(first).lower() not in _FALSY


def matches_something(subject: list[Node], matchers: list[Link]) -> bool:
    """Whether the links after `expect(subject)` or `assertThat(subject)` can fail."""
    negated = any(link.name == "not" for link in matchers)
    for name, arguments in matchers:
        if name in _CONNECTIVES or (arguments is None and not _ASSERTING_PROPERTIES.fullmatch(name)):
            continue
        if negated or not cannot_fail(name, subject[:1] + (arguments or [])):
            return True
    return False
