"""Tests in Go: the `testing` package, testify and its suites."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from otel_agentfail.facts.grammars import raw, text
from otel_agentfail.facts.testbodies.assertions import cannot_fail, matches_something
from otel_agentfail.facts.testbodies.judge import Idioms, Observations, reachable
from otel_agentfail.facts.testbodies.outline import Outline, Test
from otel_agentfail.facts.testbodies.syntax import Link, chain, field, parts
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_HANDLE, _MAX_PARAMETER = 50, 200
_MAX_BEFORE_SKIP = 5
"""`t.Skip()` turns a test off only among this many first statements."""
_HANDLE = regex(rb"\b(\w{1,40}) +\*?(?:testing\.(?:TB?|B|F)|check\.C|qt\.C|C)\b")
_TEST_NAME = regex(r"Test(?![a-z]|Main$)")
# A child process that another test starts: it returns at once unless that test set a variable.
_HELPER_PROCESS = regex(rb"\{\s*+(?://[^\n]*+\s++){0,9}if os\.Getenv\([^\n]{0,200}\{\s*return\b")
_FAILING = words("Error Errorf Fatal Fatalf Fail FailNow")
_ABORTING = words("Fatal Fatalf Fatalln Panic Panicf Exit EXPECT")
_SUITE_ASSERTIONS = regex(r"(?:Not?)?(?:Equal|Error|Nil|Empty|Contains|Zero|Panics)\w*|True|False|Len")


def _outline(root: Node, path: str, source: bytes) -> Outline:
    outline = Outline(source, handles={"t"})
    for node in root.named_children:
        body = node.child_by_field_name("body")
        if body is None:
            if node.type == "var_declaration":
                for variable in parts(node):
                    outline.define(field(variable, "name"), variable)
            continue
        name, parameters = field(node, "name"), field(node, "parameters")
        outline.define(name, body)
        outline.handles.update(handle.decode() for handle in _HANDLE.findall(parameters.encode()))
        if not _TEST_NAME.match(name) or "HelperProcess" in name or _HELPER_PROCESS.match(raw(body)):
            continue
        if receiver := re.findall(r"\w+", field(node, "receiver")):
            if "suite" in receiver[-1].lower():
                outline.tests.append(Test(f"{receiver[-1]}.{name}", node, body, inherits=True))
        elif "testing.T" in parameters:
            outline.tests.append(Test(name, node, body))
    return outline


def _call(node: Node, seen: Observations) -> Iterable[Node]:
    links, nested = chain(node)
    root, last = links[0], links[-1]
    given = [each for each in last.arguments or () if not _is_handle(each, seen)]
    if links[1:] and (links[-2].name in seen.outline.handles or links[-2].name == "T"):
        _on_handle(node, last, seen)
    elif root.name in ("assert", "require") and links[1:]:
        seen.assertion(last.name != "New" and not cannot_fail(last.name, given))
    elif root.name == "Expect" and root.arguments:
        seen.assertion(matches_something(root.arguments, links[1:]))
    elif root.name == "panic" or any(link.name in _ABORTING for link in links[1:]):
        seen.asserts = True
    elif seen.test.inherits and links[1:] and _SUITE_ASSERTIONS.fullmatch(last.name):
        seen.assertion(not cannot_fail(last.name, given))
    else:
        _other_call(links, seen)
    return [each for each in nested if not _is_handle(each, seen)]


def _other_call(links: list[Link], seen: Observations) -> None:
    seen.call(links)
    for name, arguments in links:
        # `checkCart(t, cart)` from another file is given `t` so that it can fail the test.
        if name not in seen.outline.helpers and any(_is_handle(each, seen) for each in arguments or ()):
            seen.asserts = True
    # A suite's method from another file, as in `s.load()`, has `t` through the suite.
    seen.doubt |= seen.test.inherits and len(links) == 2 and links[0].name in ("s", "suite")


def _is_handle(node: Node, seen: Observations) -> bool:
    return node.end_byte - node.start_byte < _MAX_HANDLE and (
        text(node) in seen.outline.handles or text(node).endswith(".T()")
    )


def _on_handle(node: Node, method: Link, seen: Observations) -> None:
    if method.name in _FAILING or method.name in ("Assert", "Check"):
        seen.asserts = True
    elif method.name.startswith("Skip"):
        seen.skipped |= any(node in each.named_children for each in _statements(seen.test.body))
    elif method.name == "Run" and method.arguments:
        subtest = method.arguments[-1]
        seen.doubt |= subtest.type != "func_literal" and text(subtest) not in seen.outline.helpers
    else:
        seen.follow(method.name)


def _statements(body: Node) -> list[Node]:
    return [
        statement for statements in parts(body) for statement in statements.named_children[:_MAX_BEFORE_SKIP]
    ]


def _element(node: Node, seen: Observations) -> Iterable[Node]:
    """`harness{t: t}` can fail the test from another file."""
    seen.doubt |= _is_handle(node, seen)
    return node.named_children


def _variable(node: Node, seen: Observations) -> Iterable[Node]:
    """`var _ Reader = (*File)(nil)` is checked by the compiler."""
    seen.asserts |= field(node, "name") == "_" and node.child_by_field_name("type") is not None
    return node.named_children


def _function(node: Node, seen: Observations) -> Iterable[Node]:
    """A subtest may have its own name for `t`, which must be known before its body is read."""
    for parameter in parts(node.child_by_field_name("parameters")):
        _parameter(parameter, seen)
    return node.named_children


def _parameter(node: Node, seen: Observations) -> Iterable[Node]:
    seen.outline.handles.update(handle.decode() for handle in _HANDLE.findall(raw(node)[:_MAX_PARAMETER]))
    return ()


def _receive(node: Node, seen: Observations) -> Iterable[Node]:
    """A test that waits on a channel times out unless the value comes."""
    seen.doubt |= node.children[0].type == "<-"
    return node.named_children


IDIOMS = Idioms(
    _outline,
    {
        "call_expression": _call,
        "literal_element": _element,
        "var_spec": _variable,
        "func_literal": _function,
        "parameter_declaration": _parameter,
        "unary_expression": _receive,
        "statement_list": reachable,
    },
)
