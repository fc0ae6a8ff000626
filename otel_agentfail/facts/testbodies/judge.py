"""Weighing one test: a walk over its body and its same-file helpers that stops at the first assertion.

Each language supplies `Idioms`: a function that outlines a file, and a reader for each type of node that
matters. The readers note what they see in `Observations`. A test is `empty` only if the walk meets no
assertion, and nothing that could be one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from otel_agentfail.facts.grammars import descend, text
from otel_agentfail.facts.testbodies import assertions
from otel_agentfail.facts.testbodies.outline import ASSERTS, SKIPPED, UNKNOWN, Outline, Test
from otel_agentfail.facts.testbodies.syntax import CALLS, COMMENTS, IDENTIFIERS, Link, chain, is_docstring
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_NODES = 20_000  # per test
_MAX_HELPERS = 50  # of one name
_MAX_HANDLER_NODES = 300
_MAX_COMMENTS_ABOVE = 8
MAX_TEXT = 1_000
"""The characters that are read of a comment or a list of parameters."""
_OWN = words("self cls this super Self")
_PRINTING = regex(
    r"(?i)[ep]?print\w*|console|_?log(?:ger|ging)?|fmt|system|traceback|warn(?:ing)?|skip(?:test)?|str|repr"
)

# A test named `test_does_not_raise` needs no assertion. Both patterns are searched for in lower-case words
# joined by single spaces, so `doesn't` is `doesn t`.
_MUST_NOT_RAISE = regex(
    r"\b(?:(?:not|never|no|without|\w+n t|doesnot|doesnt|dont|wont|shouldnt|cannot) (?:\w+ ){0,2}"
    r"(?:rais(?:e|es|ed|ing)|throw\w*|panic\w*|crash\w*|exceptions?|error(?:s|ed|ing)?|blow\w*|explod\w*"
    r"|fail(?:s|ing)?|hang(?:s|ing)?|deadlock\w*|segfault\w*)|smoke|nothrow|(?:should|must) (?:just )?"
    r"(?:succeed|compile)|(?:would|will|used to) (?:raise|throw|panic|crash)|(?:get|got|reach\w*) here)\b"
)
_PERHAPS_MUST_NOT_RAISE = regex(
    r"\b(?:race[sd]?|concurren\w+|deadlocks?|leaks?|no ?op|idempotent|graceful\w*|tolerat\w+|compiles?"
    r"|crash\w*|segfault|panics?|is safe|safely|(?:nil|null|thread) safe\w*|accepts|type check\w*"
    r"|bench\w*|importable|stress|fuzz\w*|terminat(?:es?|ion)|must return|succeeds|would fail"
    r"|(?:is|are|went) (?:ok|fine|allowed)|used to"
    r"|(?:raises|throws) (?:\w+ ){0,3}(?:if|unless|otherwise)|raised|threw|should (?:pass|work) without)\b"
)
_NOT_A_PROMISE = regex(r"(?i)\b(?:todo|fixme)\b|\b(?:assert\w*|expect)[.(!]")
_HELPER_VERBS = words("run do exec invoke call wait try with")


class Observations:
    """What the walk has seen so far. A language's readers add to it."""

    def __init__(self, outline: Outline, test: Test) -> None:
        self.outline = outline
        self.test = test
        self.asserts = False
        self.doubt = False
        """Something may assert, out of sight."""
        self.skipped = False
        self.calls = False
        """The test calls something, which could raise."""
        self.tautology = False
        self.pending: list[Node] = []
        self._followed: set[str] = set()

    def follow(self, name: str) -> bool:
        """Walk the same-file helpers of this name too, if there are any."""
        helpers = self.outline.helpers.get(name)
        if helpers and name not in self._followed:
            self._followed.add(name)
            self.pending += helpers[:_MAX_HELPERS]
        return bool(helpers)

    def assertion(self, can_fail: bool) -> None:
        self.asserts |= can_fail
        self.tautology |= not can_fail

    def call(self, links: list[Link]) -> None:
        """Judges a chain of calls by its names, where its language has no rule for it."""
        root = links[0].name
        self.follow(root)
        for place, (name, arguments) in enumerate(links):
            if arguments is None:
                continue
            own = place == 0 or (place == 1 and root in _OWN)
            if self.follow(name) and own:
                self.calls = True
                self.asserts |= bool(_MUST_NOT_RAISE.search(" ".join(assertions.words(name))))
            elif assertions.named_like_assertion(name):
                self.assertion(not assertions.cannot_fail(name, arguments))
            elif not _PRINTING.fullmatch(root):
                self.calls = True
                self.doubt |= (
                    assertions.might_be_assertion(name)
                    or root in self.outline.support
                    or (own and "*" in self.outline.support)
                    or (own and place == 1 and self.test.inherits)
                )


# A reader notes what a node shows, and returns the nodes to walk next.
Reader = Callable[["Node", Observations], Iterable["Node"]]


class Idioms(Struct):
    outline: Callable[[Node, str, bytes], Outline]  # of a root node, a path and the source
    readers: Mapping[str, Reader]  # by node type


def fails(node: Node, seen: Observations) -> Iterable[Node]:
    """The reader of `raise`, `throw` and their like."""
    seen.asserts = True
    return ()


def reachable(node: Node, seen: Observations) -> Iterable[Node]:
    """The reader of a block: nothing after a `return` runs."""
    for statement in node.named_children:
        yield statement
        if statement.type == "return_statement":
            break


def only_prints(handler: Node) -> bool:
    """Whether an exception handler drops what it caught."""
    for count, node in enumerate(descend(handler)):
        if count > _MAX_HANDLER_NODES or node.type in (
            "raise_statement",
            "throw_statement",
            "assert_statement",
        ):
            return False
        if node.type in CALLS:
            links, _ = chain(node)
            if not (_PRINTING.fullmatch(links[0].name) or _PRINTING.fullmatch(links[-1].name)):
                return False
    return True


def judge(test: Test, outline: Outline, idioms: Idioms) -> str:
    """The test's state: `ASSERTS`, `EMPTY`, `SKIPPED` or `UNKNOWN`."""
    if test.node.has_error:
        return UNKNOWN
    seen = _walk([test.body], test, outline, idioms)
    if seen.skipped:
        return SKIPPED
    if seen.asserts or test.presumed == ASSERTS:
        return ASSERTS
    intent = _stated_intent(test)
    if seen.calls and any(map(_MUST_NOT_RAISE.search, intent)):
        return ASSERTS
    if seen.doubt or (seen.calls and any(map(_PERHAPS_MUST_NOT_RAISE.search, intent))):
        return UNKNOWN
    if seen.tautology and re.search(r"\b(?:reflexiv\w+|eq|equality|itself|singleton)\b", intent[0]):
        return UNKNOWN  # `x == x` does test a custom equality.
    if seen.calls and _walk(outline.teardowns[:_MAX_HELPERS], test, outline, idioms).asserts:
        return UNKNOWN
    return UNKNOWN if outline.partial and _may_call_helper(test) else test.presumed


def _may_call_helper(test: Test) -> bool:
    """Whether a call may go to a helper elsewhere in the file, which could do the asserting.

    `fee = late_fee(3)` is taken for the code under test, and so is `late_fee(3)` in `test_late_fee`.
    `round_trip(3)`, whose result is dropped, and `self.load(3)` or `_load(3)` may well be helpers.
    """
    subject = set(assertions.words(test.name))
    local = {"t", "page", "expect", "assert"}
    for node in islice(descend(test.body), _MAX_NODES):
        if node.type in IDENTIFIERS:
            local.add(text(node))
        if node.type not in CALLS:
            continue
        links, _ = chain(node)
        root = links[0]
        if (root.name in _OWN and len(links) == 2) or root.name.startswith("_"):
            return True
        if _PRINTING.fullmatch(root.name) or (root.arguments is None and root.name in local):
            continue
        named = set(assertions.words(links[-1].name if root.arguments is None else root.name))
        if named & {"assert", "expect"}:
            continue  # The walk has found that it cannot fail.
        if named & _HELPER_VERBS or (_is_dropped(node) and not named <= subject):
            return True
    return False


def _is_dropped(call: Node) -> bool:
    """Whether nothing takes a call's result."""
    parent = call.parent
    if parent and parent.type in ("await", "await_expression"):
        parent = parent.parent
    takers = ("assignment", "declarat", "argument", "operator", "binary", "expression_list")
    return parent is None or not any(word in parent.type for word in takers)


def _walk(start: list[Node], test: Test, outline: Outline, idioms: Idioms) -> Observations:
    """Starts from the end, where assertions are, unless the test can skip itself and so the order matters."""
    seen = Observations(outline, test)
    order = -1 if outline.may_skip(test) else 1
    pending = seen.pending
    pending += start
    for _ in range(min(_MAX_NODES, outline.budget)):
        if not pending or seen.asserts or seen.skipped:
            return seen
        outline.budget -= 1
        node = pending.pop()
        kind = node.type
        seen.doubt |= node.has_error
        if kind in IDENTIFIERS:
            seen.follow(text(node))  # A helper may be passed on instead of called.
        elif reader := idioms.readers.get(kind):
            pending += list(reader(node, seen))[::order]
        else:
            pending += node.named_children[::order]
    seen.doubt = True
    return seen


def _stated_intent(test: Test) -> list[str]:
    """The words of a test's name, and of each comment in it or just above it."""
    remarks = [
        node for node in islice(descend(test.node), _MAX_NODES) if node.type in COMMENTS or is_docstring(node)
    ]
    above = test.node
    for _ in range(_MAX_COMMENTS_ABOVE):
        previous = above.prev_named_sibling
        if previous is None or previous.end_point.row < above.start_point.row - 1:
            break
        if previous.type not in COMMENTS and previous.type != "attribute_item":
            break
        remarks.append(above := previous)
    said = [
        remark for remark in (text(node)[:MAX_TEXT] for node in remarks) if not _NOT_A_PROMISE.search(remark)
    ]
    return [" ".join(assertions.words(each)) for each in (test.name, *said)]
