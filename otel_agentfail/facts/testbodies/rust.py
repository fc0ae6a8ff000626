"""Tests in Rust: `#[test]` and its relatives, inline or under `tests/`."""

from collections.abc import Iterable

from tree_sitter import Node

from otel_agentfail.facts.grammars import text
from otel_agentfail.facts.testbodies.assertions import named_like_assertion
from otel_agentfail.facts.testbodies.judge import Idioms, Observations, fails
from otel_agentfail.facts.testbodies.outline import ASSERTS, EMPTY, MAX_DEPTH, Outline, Test
from otel_agentfail.facts.testbodies.syntax import COMMENTS, chain, field, parts, tokens
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_TEST_ATTRIBUTE = regex(r"#\[(?:\w+::)*(?:test|rstest|test_case|wasm_bindgen_test)\b")
_TEST_PATH = regex(r"(?:^|[/_])tests?(?:/|\.rs$)")
_PANICKING_MACROS = words("panic unreachable bail ensure todo unimplemented")
_PRINTING_MACROS = words("print println eprint eprintln dbg info debug warn trace")
_VALUE_MACROS = words("vec format json write writeln matches concat include_str")
_UNWRAPS = words("unwrap unwrap_err expect expect_err")
_MAX_TAUTOLOGY = 200
# A macro's arguments are not parsed, so these are matched against its tokens.
_TAUTOLOGIES = {
    "assert": regex(r"\((?:true|!false|([\w.]+)==\1|[\d+*-]+==\d+)[,)]"),
    "assert_eq": regex(r'\((?:([\w.]+|"[^"]*"),\1|\d+[+*-]\d+,\d+|\d+,\d+[+*-]\d+)[,)]'),
}


def _outline(root: Node, path: str, source: bytes) -> Outline:
    outline = Outline(source)
    _declare(root, outline, (), test_code=bool(_TEST_PATH.search(path)))
    return outline


def _declare(block: Node, outline: Outline, scope: tuple[str, ...], test_code: bool) -> None:
    attributes: list[str] = []
    for node in block.named_children:
        kind = node.type
        if kind == "attribute_item":
            attributes.append(text(node))
        if kind == "attribute_item" or kind in COMMENTS:
            continue
        name, body = field(node, "name"), node.child_by_field_name("body")
        # The code under test shares the file, and its own `?` or `unwrap` is no assertion of the test's.
        for_tests = test_code or any("test" in each for each in attributes) or name in ("test", "tests")
        if kind == "use_declaration" and for_tests:
            outline.imported(text(node), node)
        elif kind in ("mod_item", "impl_item") and body and len(scope) < MAX_DEPTH:
            _declare(body, outline, (*scope, name), for_tests)
            if kind == "impl_item" and for_tests:  # A stub may assert when the code under test calls it.
                outline.define(field(node, "type").partition("<")[0], body)
        elif kind == "function_item" and body and for_tests:
            outline.define(name, body)
            if _is_test(attributes):
                presumed = ASSERTS if _runner_asserts(node, body, attributes) else EMPTY
                outline.tests.append(Test("::".join((*scope, name)), node, body, presumed))
        attributes = []


def _is_test(attributes: list[str]) -> bool:
    return any(map(_TEST_ATTRIBUTE.match, attributes)) and not any("#[ignore" in each for each in attributes)


def _runner_asserts(function: Node, body: Node, attributes: list[str]) -> bool:
    """The runner itself judges `#[should_panic]`, `#[test_case(1 => 2)]` and a returned `Result`."""
    if any("should_panic" in each or "=>" in each for each in attributes):
        return True
    return _returns_result(function) and [text(each) for each in parts(body)[-1:]] != ["Ok(())"]


def _macro(node: Node, seen: Observations) -> Iterable[Node]:
    name = field(node, "macro").rpartition(":")[2].removeprefix("debug_")
    arguments = node.named_children[-1]
    if name in _PANICKING_MACROS:
        seen.asserts = True
    elif name in _TAUTOLOGIES:
        seen.assertion(not _TAUTOLOGIES[name].match("".join(text(arguments)[:_MAX_TAUTOLOGY].split())))
    elif named_like_assertion(name):
        seen.asserts = True
    elif name in _PRINTING_MACROS or name in _VALUE_MACROS:
        code = tokens(arguments)
        seen.asserts |= b"?" in code or any(each.encode() in code for each in _UNWRAPS)
        return [arguments]
    else:
        seen.doubt = True
    return ()


def _call(node: Node, seen: Observations) -> Iterable[Node]:
    links, nested = chain(node)
    function = node.child_by_field_name("function")
    if any(link.name in _UNWRAPS or link.name == "Err" for link in links if link.arguments is not None):
        seen.asserts |= links[0].name != "Err" or bool(links[1:])
        seen.doubt |= _returns_result(seen.test.node)
    elif links[0].name != "Ok":
        seen.call(links)
        # `is_send::<T>()` is checked by the compiler.
        if function and function.type == "generic_function" and not links[-1].arguments:
            seen.asserts |= links[-1].name.startswith(("assert", "is_", "require"))
            seen.doubt |= not links[1:]
    return nested


def _returns_result(function: Node) -> bool:
    return function.child_by_field_name("return_type") is not None


def _item(node: Node, seen: Observations) -> Iterable[Node]:
    """A test that declares types or bounds is usually there to be compiled."""
    seen.doubt = True
    return node.named_children


def _let(node: Node, seen: Observations) -> Iterable[Node]:
    """`let _: Box<dyn Trait> = value` is checked by the compiler."""
    seen.doubt |= field(node, "pattern").startswith("_") and node.child_by_field_name("type") is not None
    return node.named_children


IDIOMS = Idioms(
    _outline,
    {
        "macro_invocation": _macro,
        "call_expression": _call,
        "try_expression": fails,
        "let_declaration": _let,
        **dict.fromkeys(("struct_item", "enum_item", "impl_item", "type_parameters", "abstract_type"), _item),
    },
)
