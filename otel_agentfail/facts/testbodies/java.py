"""Tests in Java: JUnit and TestNG, with AssertJ, Mockito and Spring's test clients."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from otel_agentfail.facts.grammars import text
from otel_agentfail.facts.testbodies.assertions import always_true, matches_something
from otel_agentfail.facts.testbodies.judge import Idioms, Observations, fails, only_prints
from otel_agentfail.facts.testbodies.outline import ASSERTS, EMPTY, MAX_DEPTH, UNKNOWN, Outline, Test
from otel_agentfail.facts.testbodies.syntax import chain, field, outside_body, parts
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_TEST = regex(r"@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest)\b")
_OFF = regex(r"@(?:\w+\.)*(?:Disabled|Ignore)\b|\benabled ?= ?false")
_EXPECTS_EXCEPTION = regex(r"\bexpected(?:Exceptions)?\s*=")
_CATCHES_ASSERTIONS = regex(r"\b(?:Throwable|(?:Assertion)?Error)\b")
_SUBJECTS = words("assertThat then")
_ASSERTING_CALLS = regex(r"until\w*|statusCode|orElseThrow")


def _outline(root: Node, path: str, source: bytes) -> Outline:
    outline = Outline(source)
    for node in root.named_children:
        if node.type == "class_declaration":
            _declare(node, outline, (), inherits=False, enabled=True)
        elif node.type == "import_declaration":
            origin, _, name = text(node).rstrip(";").rpartition(".")
            owner = origin.rpartition(".")[2] if " static " in origin else name
            if re.search(r"Test(?:Util|Help|Supp)|Helpers?$", owner):
                outline.support.add(name)
    return outline


def _annotations(node: Node) -> str:
    first = node.children[0]
    return " ".join(text(each) for each in parts(first)) if first.type == "modifiers" else ""


def _declare(node: Node, outline: Outline, scope: tuple[str, ...], inherits: bool, enabled: bool) -> None:
    scope = (*scope, field(node, "name"))
    base = field(node, "superclass")
    junit3 = base.endswith("TestCase")
    inherits |= base not in ("", "extends TestCase") or node.child_by_field_name("interfaces") is not None
    enabled &= not _OFF.search(_annotations(node))
    for member in parts(node.child_by_field_name("body")):
        if member.type == "class_declaration" and len(scope) < MAX_DEPTH:
            _declare(member, outline, scope, inherits, enabled)
        elif member.type == "method_declaration" and (body := member.child_by_field_name("body")):
            name, annotations = field(member, "name"), _annotations(member)
            outline.define(name, body)
            if "@After" in annotations:
                outline.teardowns.append(body)
            is_test = _TEST.search(annotations) or (junit3 and name.startswith("test"))
            if is_test and enabled and not _OFF.search(annotations):
                presumed = _presumed(name, annotations)
                outline.tests.append(Test(".".join((*scope, name)), member, body, presumed, inherits))


def _presumed(name: str, annotations: str) -> str:
    # Spring Boot's `contextLoads` fails when the application cannot start.
    if _EXPECTS_EXCEPTION.search(annotations) or name == "contextLoads":
        return ASSERTS
    return UNKNOWN if re.search(r"(?i)timeout|@Override|@Expect", annotations) else EMPTY


def _call(node: Node, seen: Observations) -> Iterable[Node]:
    links, nested = chain(node)
    for place, (name, arguments) in enumerate(links[:2]):
        if name in _SUBJECTS and arguments and len(arguments) == 1 and (place == 0 or name == "assertThat"):
            seen.assertion(matches_something(arguments, links[place + 1 :]))
            return nested
    if any(_ASSERTING_CALLS.fullmatch(link.name) for link in links):
        seen.asserts = True
    seen.call(links)
    if seen.test.inherits and links[0].arguments is not None:
        seen.doubt |= links[0].name not in seen.outline.helpers
    return nested


def _assert(node: Node, seen: Observations) -> Iterable[Node]:
    operands = parts(node)
    seen.assertion(not (operands and always_true(operands[0])))
    return operands


def _new(node: Node, seen: Observations) -> Iterable[Node]:
    seen.calls = True
    return node.named_children


def _try(node: Node, seen: Observations) -> Iterable[Node]:
    """A failed assertion is an `Error`, so `catch (Exception e)` does not hide it."""
    for handler in node.named_children:
        if handler.type == "catch_clause" and _CATCHES_ASSERTIONS.search(text(parts(handler)[0])):
            return outside_body(node) if only_prints(handler) else node.named_children
    return node.named_children


IDIOMS = Idioms(
    _outline,
    {
        "method_invocation": _call,
        "object_creation_expression": _new,
        "assert_statement": _assert,
        "throw_statement": fails,
        "try_statement": _try,
    },
)
