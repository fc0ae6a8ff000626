"""Tests in JavaScript and TypeScript: the `it` and `test` family, with its many assertion libraries."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from otel_agentfail.facts.grammars import raw, text
from otel_agentfail.facts.testbodies.assertions import cannot_fail, matches_something
from otel_agentfail.facts.testbodies.judge import Idioms, Observations, fails, only_prints
from otel_agentfail.facts.testbodies.outline import MAX_DEPTH, UNKNOWN, Outline, Test
from otel_agentfail.facts.testbodies.syntax import Link, chain, field, outside_body, parts
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

# How many characters are read of each.
_MAX_TITLE, _MAX_PARAMETERS, _MAX_IMPORTS, _MAX_PROMISE, _MAX_TYPE = 500, 300, 2_000, 200, 500
_LAST_STATEMENTS = 3
_TESTS = words("it test specify fit Deno")
_SUITES = words("describe context suite fdescribe")
_MODIFIERS = words("test only each for concurrent serial sequential skipIf runIf effect")
_OFF = words("skip todo fixme failing fails xit xtest xdescribe xcontext")
_FUNCTIONS = words("arrow_function function_expression generator_function")
_DECLARATIONS = words("function_declaration generator_function_declaration class_declaration")
_CONTAINERS = (
    words(
        """expression_statement statement_block export_statement lexical_declaration if_statement
    variable_declaration for_statement for_in_statement else_clause await_expression ERROR"""
    )
    | _FUNCTIONS
)
# These throw when the page or the output is not as described.
_ASSERTING_CALLS = regex(
    r"(?:get|find)(?:All)?By(?:Role|Text|LabelText|PlaceholderText|AltText|Title|TestId|DisplayValue)"
    r"|waitFor(?!Timeout)[A-Z]\w+|waitUntil"
)
_CYPRESS_ASSERTING = words("should and contains get find wait request")
_HANDLE_CHORES = words("log diagnostic comment end pass teardown after before timeout mock context test step")
_CAN_FAIL_A_TEST = words("t done reject expect assert")
_BARE_ASSERTIONS = regex(
    r"ok|is|not|same|plan|match|rejects|doesNot\w+|ifError|notOk|equal|(?:not|strict|deep)\w*(?:Equal|Same)"
)
_TYPE_LEVEL = regex(r"\b(?:Expect|Assert|Equal|IsExact)\w*<")


def _outline(root: Node, path: str, source: bytes) -> Outline:
    outline = Outline(source)
    pending: list[tuple[Node, tuple[str, ...]]] = [(node, ()) for node in reversed(root.named_children)]
    while pending:
        node, scope = pending.pop()
        kind = node.type
        inner: list[Node] = []
        if kind in _CONTAINERS:
            inner = node.named_children
        elif kind == "call_expression":
            inner, scope = _declare_call(node, scope, outline)
        elif kind == "import_statement":
            _import(field(node, "source"), node, outline)
        elif kind in _DECLARATIONS:
            outline.define(field(node, "name"), node)
        elif kind in ("variable_declarator", "assignment_expression"):
            _declare_value(node, outline)
        pending += ((child, scope) for child in reversed(inner))
    if re.search(r"[.-]d\.ts$|\.types?\.", path):
        for test in outline.tests:
            test.presumed = UNKNOWN  # These are tests of types, which the compiler checks.
    return outline


def _import(origin: str, statement: Node, outline: Outline) -> None:
    # Packages such as @testing-library are known, and their `render` asserts nothing.
    if origin[1:].startswith((".", "@/", "~")):
        outline.imported("tests" if re.search(r"\./utils?\b", origin) else origin, statement)
        outline.support.discard("render")


def _declare_value(node: Node, outline: Outline) -> None:
    name = node.child_by_field_name("name") or node.child_by_field_name("left")
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    if name is None or value is None:
        return
    if text(value).startswith("require("):
        _import(text(value).removeprefix("require("), name, outline)
    elif value.type in _FUNCTIONS or value.type in ("object", "array"):
        outline.define(text(name), value)


def _declare_call(node: Node, scope: tuple[str, ...], outline: Outline) -> tuple[list[Node], tuple[str, ...]]:
    """Note a test, or give the callbacks that may hold some, with their scope."""
    links, _ = chain(node)
    names = [link.name for link in links]
    # The title is in the last pair of brackets: `it.each(rows)("title", …)`.
    arguments = parts(node.child_by_field_name("arguments"))
    callbacks = [each for each in arguments if each.type in _FUNCTIONS]
    options = "".join(text(each) for each in arguments if each.type == "object")
    if not callbacks or not _OFF.isdisjoint(names) or re.search(r"\b(?:skip|todo|ignore): *[t'\"`]", options):
        return [], scope
    title = "(unnamed)" if arguments[0] == callbacks[0] else _title(arguments[0])
    if names[0] in _SUITES or (names[0] in _TESTS and "describe" in names):
        return (callbacks if len(scope) < MAX_DEPTH else []), (*scope, title)
    if names[0] in _TESTS and _MODIFIERS.issuperset(names[1:]):
        if body := callbacks[-1].child_by_field_name("body"):
            outline.tests.append(Test(" > ".join((*scope, title)), node, body))
        return [], scope
    if names[-1] == "afterEach":
        outline.teardowns += callbacks
    return callbacks, scope


def _title(argument: Node) -> str:
    written = text(argument)
    return (written[1:-1] if argument.type in ("string", "template_string") else written)[:_MAX_TITLE]


def _parameters(test: Test) -> list[str]:
    """What the runner hands to a test: `t`, `done`, or assertions as in `({ equal, end })`."""
    callback = test.body.parent or test.body
    return re.findall(
        r"\w+", (field(callback, "parameters") or field(callback, "parameter"))[:_MAX_PARAMETERS]
    )


def _chain(node: Node, seen: Observations) -> Iterable[Node]:
    links, nested = chain(node)
    if links[0].name == "chai" and links[1:]:
        links = links[1:]
    names = [link.name for link in links]
    root, last = links[0], links[-1]
    if root.name == "expect":
        _expect(links, seen)
    elif "should" in names[1:] and root.name != "cy":
        seen.assertion(matches_something([], links[names.index("should") :]))
    elif last.arguments is None:
        seen.call(links)
    elif root.name == "assert":
        seen.assertion(not cannot_fail(last.name, last.arguments))
    elif last.name in ("skip", "todo") and root.name in ("this", "test", "t", "ctx"):
        seen.skipped |= not last.arguments or last.arguments[0].type == "string"
    elif root.name == "cy":
        seen.asserts |= not _CYPRESS_ASSERTING.isdisjoint(names)
        seen.doubt |= not {"cy", "visit", "log", "viewport"}.issuperset(names)  # a custom command
    elif any(map(_ASSERTING_CALLS.fullmatch, names)):
        seen.asserts = True
    else:
        _other_call(links, last.arguments, seen)
    return nested


def _expect(links: list[Link], seen: Observations) -> None:
    if links[1:] and links[0].arguments is None:
        seen.asserts |= links[1].name in ("assertions", "hasAssertions", "fail", "unreachable")
        links = links[1:]  # `expect.soft(x)`
    seen.assertion(matches_something(links[0].arguments or [], links[1:]))


def _other_call(links: list[Link], arguments: list[Node], seen: Observations) -> None:
    root, last = links[0].name, links[-1].name
    given, helpers = _parameters(seen.test), seen.outline.helpers
    if root in ("done", "reject") and not links[1:]:
        seen.asserts |= bool(arguments)
        seen.doubt |= root == "done" and not _is_statement_of(seen.test.body, b"done()")
    elif root == "t" and links[1:]:
        if _HANDLE_CHORES.isdisjoint(link.name for link in links[1:]):
            seen.assertion(not cannot_fail(last, arguments))
    elif _BARE_ASSERTIONS.fullmatch(last) and (root in given or not links[1:]) and last not in helpers:
        seen.assertion(not cannot_fail(last, arguments))
    else:
        seen.call(links)
        seen.doubt |= root not in helpers and _may_assert(links, arguments, given, seen)


def _may_assert(links: list[Link], arguments: list[Node], given: list[str], seen: Observations) -> bool:
    """For a call of something that is defined in another file."""
    root, last = links[0].name, links[-1].name
    if any(each.type == "identifier" and text(each) in _CAN_FAIL_A_TEST for each in arguments):
        return True
    if root in given and root != "page" and last not in _HANDLE_CHORES:
        return True
    # A subtest may have its own name for `t`, as in `st.equal(a, b)`.
    if len(links) == 2 and _BARE_ASSERTIONS.fullmatch(last) and last != "match":
        return True
    # A schema's `parse` throws on a mismatch.
    return last == "waitFor" or (last in ("parse", "parseAsync") and _is_schema(root, seen))


def _is_schema(name: str, seen: Observations) -> bool:
    return "schema" in name.lower() or b"zod" in seen.outline.source[:_MAX_IMPORTS]


def _is_statement_of(body: Node, code: bytes) -> bool:
    """A `done()` inside a callback shows that the callback ran; one at the top shows nothing."""
    return any(raw(statement).rstrip(b";") == code for statement in body.named_children[-_LAST_STATEMENTS:])


def _subscript(node: Node, seen: Observations) -> Iterable[Node]:
    """`t["throws"](…)`, or an assertion that a table picks."""
    seen.doubt |= field(node, "object") in ("t", "assert")
    return node.named_children


def _new(node: Node, seen: Observations) -> Iterable[Node]:
    seen.calls = True
    # The test times out unless the awaited event comes.
    seen.doubt |= field(node, "constructor") == "Promise" and b"setTimeout" not in raw(node)[:_MAX_PROMISE]
    return node.named_children


def _try(node: Node, seen: Observations) -> Iterable[Node]:
    handler = node.child_by_field_name("handler")
    # Assertions on a handle report a failure without throwing.
    if handler and only_prints(handler) and "t" not in _parameters(seen.test):
        return outside_body(node)
    return node.named_children


def _comment(node: Node, seen: Observations) -> Iterable[Node]:
    seen.asserts |= bool(re.search(r"@ts-expect-error|\$Expect(?:Type|Error)", text(node)))
    return ()


def _type(node: Node, seen: Observations) -> Iterable[Node]:
    seen.asserts |= node.type == "satisfies_expression" or bool(_TYPE_LEVEL.search(text(node)[:_MAX_TYPE]))
    seen.doubt |= node.type == "type_alias_declaration" or "type" in seen.test.name.lower()
    seen.doubt |= text(node.prev_sibling).startswith("_")  # `const _: Wanted = value`
    return ()


IDIOMS = Idioms(
    _outline,
    {
        "call_expression": _chain,
        "member_expression": _chain,
        "subscript_expression": _subscript,
        "new_expression": _new,
        "throw_statement": fails,
        "try_statement": _try,
        "comment": _comment,
        "type_alias_declaration": _type,
        "type_annotation": _type,
        "satisfies_expression": _type,
    },
)
