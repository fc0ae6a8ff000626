"""Comparing the tests in two versions of a file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct

from otel_agentfail.facts.grammars import language_of, parser, raw
from otel_agentfail.facts.overlap import shared_end, shared_start
from otel_agentfail.facts.testbodies.judge import Idioms, judge
from otel_agentfail.facts.testbodies.outline import (
    ASSERTS,
    NODES_PER_EDIT,
    REMOVED,
    SKIPPED,
    UNKNOWN,
    Outline,
    Test,
)
from otel_agentfail.facts.testbodies.syntax import tokens
from otel_agentfail.regexes import regex

if TYPE_CHECKING:
    from tree_sitter import Tree

MAX_CHARACTERS = 2_000_000
PAST_THE_LIMIT = ("(a file past the limit)", UNKNOWN)
_MAX_NAME = 160
_CACHED_FILES = 16
_MAX_TWINS = 100
_FEW_HELPERS = 20

_JS_PATH = regex(r"(?i)(?:^|[/._-])(?:tests?|specs?|e2e|cy|cypress)[/._-]")
_JS_RUNNERS = ("node:test", "bun:test", "vitest", "@jest/", "/test'", '/test"', "Deno.test", "describe(")
_PYTHON_PATH = regex(r"(?:^|/)test[^/]*$|_tests?\.py$")


class _Version(Struct):
    tree: Tree
    outline: Outline
    tests: dict[str, Test]


# The last version seen of each file: one edit's result is usually what the next edit starts from.
_latest: dict[str, _Version] = {}


def changed_tests(
    path: str, before: str | None, after: str | None, created: bool = False
) -> list[tuple[str, str]]:
    """The name and `test.state` of each test that an edit wrote, changed or removed.

    `before` and `after` are whole files, or None where they were not recorded. Without `before`, or when the
    file was `created`, every test counts as written. A test that the edit turned off counts as removed.
    """
    language = language_of(path)
    before = "" if created or before is None else before
    if language is None or after is None or after == before:
        return []
    path = path.replace("\\", "/")
    if not (_may_hold_tests(language, path, after) or _may_hold_tests(language, path, before)):
        return []
    if max(len(before), len(after)) > MAX_CHARACTERS:
        return [PAST_THE_LIMIT]
    old = _read(language, path, before, _latest.pop(path, None))
    new = _latest[path] = _read(language, path, after, old)
    for stale in list(_latest)[:-_CACHED_FILES]:
        _latest.pop(stale, None)
    old.outline.budget = new.outline.budget = NODES_PER_EDIT
    return list(_compare(old, new, idioms_of(language)))


def own_name(name: str) -> str:
    """A test's name without the class, module or suite around it."""
    return re.split(r" > |::|\.(?=\w+$)", name)[-1]


def _may_hold_tests(language: str, path: str, source: str) -> bool:
    match language:
        case "python":
            return "def test" in source and (
                bool(_PYTHON_PATH.search(path)) or "TestCase" in source or "import pytest" in source
            )
        case "go":
            return path.endswith("_test.go")
        case "rust":
            return "test]" in source or "test(" in source or "#[test_case" in source
        case "java":
            return "Test" in source
        case _:
            return bool(_JS_PATH.search(path)) or any(runner in source for runner in _JS_RUNNERS)


@cache
def idioms_of(language: str) -> Idioms:
    module = "javascript" if language in ("typescript", "tsx") else language
    idioms: Idioms = import_module(f"{__package__}.{module}").IDIOMS
    return idioms


def shortened(name: str) -> str:
    """A long name keeps its end, which tells tests apart best."""
    name = " ".join(name.split())
    return name if len(name) <= _MAX_NAME else "…" + name[1 - _MAX_NAME :]


def _read(language: str, path: str, content: str, similar: _Version | None) -> _Version:
    source = content.encode(errors="replace")
    if similar and similar.outline.source == source:
        return similar
    tree = _reparse(language, source, similar) if similar else parser(language).parse(source)
    outline = idioms_of(language).outline(tree.root_node, path, source)
    tests: dict[str, Test] = {}
    uses: Counter[str] = Counter()
    for test in outline.tests:
        name = shortened(test.name)
        uses[name] += 1
        tests[name if uses[name] == 1 else f"{name} #{uses[name]}"] = test
    return _Version(tree, outline, tests)


def _reparse(language: str, source: bytes, similar: _Version) -> Tree:
    """Parse only what lies between the start and the end that two sources share."""
    old = similar.outline.source
    start = shared_start(old, source)
    tail = shared_end(old, source, start)
    old_end, new_end = len(old) - tail, len(source) - tail
    edited = similar.tree.copy()
    edited.edit(start, old_end, new_end, _point(old, start), _point(old, old_end), _point(source, new_end))
    tree = parser(language).parse(source, edited)
    # Recovery from errors depends on the earlier tree, and a result must not depend on what was cached.
    return parser(language).parse(source) if tree.root_node.has_error else tree


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1


def _compare(old: _Version, new: _Version, idioms: Idioms) -> Iterator[tuple[str, str]]:
    untouched = {name for name, test in new.tests.items() if _is_same(old.tests.get(name), test)}
    earlier: dict[tuple[bytes, ...], list[str]] = {}
    for name, test in old.tests.items():
        if name not in untouched:
            earlier.setdefault(tuple(tokens(test.body)), []).append(name)
    helpers = _changed_helpers(old.outline, new.outline)
    gone = dict.fromkeys(name for name in old.tests if name not in new.tests)

    for name, test in new.tests.items():
        uses_changed_helper = bool(helpers) and _mentions(raw(test.node), helpers)
        if name in untouched and not uses_changed_helper:
            continue
        origin = name if name in untouched else _origin(name, test, earlier, new)
        state = judge(test, new.outline, idioms)
        if origin is not None:
            gone.pop(origin, None)
            was_state = judge(old.tests[origin], old.outline, idioms)
            # A comment such as `must not raise` excuses a test, but deleting it does not make a new empty
            # test.
            only_words = not uses_changed_helper and old.tests[origin].presumed == test.presumed
            if state == was_state or (only_words and state != ASSERTS):
                continue
            if origin not in new.tests:
                gone[origin] = None
        if state != SKIPPED:
            yield name, state
        elif name in old.tests:
            gone[name] = None
    yield from _removed(gone, old, new, idioms)


def _is_same(was: Test | None, test: Test) -> bool:
    return was is not None and (was.node.text, was.presumed) == (test.node.text, test.presumed)


def _removed(names: Iterable[str], old: _Version, new: _Version, idioms: Idioms) -> list[tuple[str, str]]:
    # A syntax error can hide a test that is still there.
    state = UNKNOWN if new.tree.root_node.has_error and not old.tree.root_node.has_error else REMOVED
    return [(name, state) for name in names if judge(old.tests[name], old.outline, idioms) != SKIPPED]


def _origin(name: str, test: Test, earlier: dict[tuple[bytes, ...], list[str]], new: _Version) -> str | None:
    """The earlier test with the same code, if this one was only moved, renamed or laid out anew."""
    candidates = earlier.get(tuple(tokens(test.body))) if earlier else None
    if not candidates:
        return None
    for place, candidate in enumerate(candidates[:_MAX_TWINS]):
        if candidate.partition(" #")[0] == name.partition(" #")[0] or candidate not in new.tests:
            return candidates.pop(place)
    return None


def _names_in(code: bytes) -> set[bytes]:
    return set(re.findall(rb"[\w$]+", code))


def _mentions(code: bytes, names: set[bytes]) -> bool:
    """A few names are looked for as text first, which is much quicker than listing every name in the code."""
    if len(names) < _FEW_HELPERS and not any(name in code for name in names):
        return False
    return not names.isdisjoint(_names_in(code))


def _changed_helpers(old: Outline, new: Outline) -> set[bytes]:
    """The names of the helpers that changed, and of those that use them."""
    if not old.tests:
        return set()
    before, after = (
        {name.encode(): b"\n".join(raw(node) for node in nodes) for name, nodes in each.helpers.items()}
        for each in (old, new)
    )
    pending = [name for name in before.keys() | after.keys() if before.get(name) != after.get(name)]
    # Usually they are tests, which nothing calls, and then the index below need not be built.
    if len(pending) < _FEW_HELPERS:
        pending = [name for name in pending if name not in after or new.source.count(name) > 1]
    changed = set(pending)
    users: dict[bytes, list[bytes]] = {}
    for name, code in after.items() if pending else ():
        for used in _names_in(code):
            users.setdefault(used, []).append(name)
    while pending:
        fresh = set(users.get(pending.pop(), ())) - changed
        changed |= fresh
        pending += fresh
    return changed
