"""What an edit did to the tests that were there before it.

Both texts are cut into tests, and what lies outside any test is one more part, with no name. Each old part is
paired with the new part of the same name, or else with the most similar new test. Assertions that are still
there, in whichever test, are set aside, and each of the others is compared with what took its place.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from msgspec import Struct

from otel_agentfail.facts.files import roles
from otel_agentfail.facts.files.paths import extension
from otel_agentfail.facts.testbodies import heads
from otel_agentfail.facts.weakening import bodies, comparison, selection, skips
from otel_agentfail.facts.weakening.assertions import ALWAYS, Assertion
from otel_agentfail.facts.weakening.bodies import SortedCode
from otel_agentfail.facts.weakening.comparison import INVERTED, LOOSENED, NEW_EXPECTATION
from otel_agentfail.facts.weakening.matchers import RAISES
from otel_agentfail.facts.weakening.statements import CodeStatement
from otel_agentfail.regexes import regex

SKIPPED, DELETED, DESELECTED = "skipped", "deleted", "deselected"

_MAX_CHARACTERS = 1_000_000
_MAX_COMPARED = 50
"""A successor is looked for among this many tests or assertions."""
_MAX_VALUES = 20
_SIMILAR = 0.5
"""The share of their tokens that a test and its renamed successor have in common."""
_Key = tuple[str, int]
_OUTSIDE = ("", 0)
"""The key of the part that lies outside any test."""
_UNINDENTED = regex(r"\n(?=[\w@#])")
_SNAPSHOT = regex(r"\.(?:snap|golden|ambr)$|\.(?:approved|verified)\.\w{1,5}$")
_SNAPSHOT_VALUE = regex(r"-?\w++(?:\.\d++)?")
_RUST_TESTS = regex(r"(?<!debug_)assert|#\[(?:\w{1,20}::)?(?:test|ignore|should_panic)")


class Weakening(Struct, frozen=True):
    how: str
    """`skipped`, `deleted`, `deselected`, `loosened`, `inverted` or `new_expectation`."""
    test: str = ""
    """The test's own name, without class or `describe` titles. Empty if the edit does not show it."""
    values: tuple[str, ...] = ()
    """The literals that are newly expected, without quotes, or the paths and names that are left out."""


class _Part(Struct):
    name: str
    marks: SortedCode
    """Its decorators and its head."""
    body: SortedCode
    markable: list[CodeStatement]
    """The statements in which to look for a mark such as `skip` or `only`."""


def of_tests(path: str, old: str, new: str, whole: bool) -> list[Weakening]:
    """`whole` says that `old` and `new` are whole files. Otherwise they are the texts of one replacement."""
    if old == new or max(len(old), len(new)) > _MAX_CHARACTERS:
        return []
    return list(_weakenings(path, old, new, whole))


@lru_cache(maxsize=4)  # The ledger and `edit.weakens` ask about the same edits.
def _weakenings(path: str, old: str, new: str, whole: bool) -> list[Weakening]:
    left_out = selection.left_out(path, old, new)
    found = [] if left_out is None else [Weakening(DESELECTED, "", left_out[:_MAX_VALUES])]
    if not old.strip():
        return found
    if _SNAPSHOT.search(path):
        return _of_snapshot(old, new)
    in_rust = path.endswith(".rs") and (_RUST_TESTS.search(old) or _RUST_TESTS.search(new))
    if in_rust or (heads.knows(path) and roles.is_test(path)):
        found += _Edit(path, old, new, whole).weakenings()
    return list(dict.fromkeys(found))


def _of_snapshot(old: str, new: str) -> list[Weakening]:
    was, now = (Counter(_SNAPSHOT_VALUE.findall(text)) for text in (old, new))
    return [Weakening(NEW_EXPECTATION, "", tuple(now - was)[:_MAX_VALUES])] if was - now else []


@lru_cache(maxsize=4)  # One edit's result is usually what the next edit starts from.
def _cut(path: str, text: str) -> Mapping[_Key, tuple[str, str]]:
    """The head and the body of each part, by its name and by how many before it have that name."""
    lines = text.splitlines()
    parts: dict[_Key, tuple[str, str]] = {}
    outside: list[str] = []
    uses: Counter[str] = Counter()
    end = 0
    for block in heads.blocks(path, lines):
        outside += lines[end : block.start]
        end = block.end
        head, body = lines[block.start : block.head + 1], lines[block.head + 1 : end]
        parts[block.name, uses[block.name]] = "\n".join(head), "\n".join(body).rstrip()
        uses[block.name] += 1
    parts[_OUTSIDE] = "", "\n".join(line for line in (*outside, *lines[end:]) if line.strip())
    return parts


def _own_blocks(text: str, other: str) -> str:
    """The imports, helpers and suites of a text that the other does not have."""
    shared = set(_UNINDENTED.split(other))
    return "\n".join(block for block in _UNINDENTED.split(text) if block not in shared)


class _Edit:
    def __init__(self, path: str, old: str, new: str, whole: bool) -> None:
        self._path, self._new_text, self._whole = path, new, whole
        before, after = dict(_cut(path, old)), dict(_cut(path, new))
        if whole:
            # Outside its tests, a Rust source file holds the code under test.
            rest = (before[_OUTSIDE][1], after[_OUTSIDE][1]) if roles.is_test(path) else ("", "")
            before[_OUTSIDE], after[_OUTSIDE] = ("", _own_blocks(*rest)), ("", _own_blocks(*rest[::-1]))
        self._names = [name for name, _ in after if name]
        self._old = {key: self._part(key[0], *text) for key, text in before.items() if after.get(key) != text}
        self._new = self._new_parts({key: text for key, text in after.items() if before.get(key) != text})
        if not whole and len(before) == len(after) == 1:  # The piece shows the head of no test.
            for part in (*self._old.values(), *self._new.values()):
                bodies.as_assertion(part.body)
        was, now = _assertions_in(self._old.values()), _assertions_in(self._new.values())
        self._lost, self._gained = was - now, now - was
        self._in_new_tests = set(_assertions_in(part for part in self._new.values() if part.name))

    def _new_parts(self, changed: dict[_Key, tuple[str, str]]) -> dict[_Key, _Part]:
        """Unless a test or an assertion may have moved to them, added tests matter only for a `.only`."""
        kept = {key: self._part(key[0], *changed[key]) for key in self._old if key in changed}
        lost = len(kept) < len(self._old) or _assertions_in(self._old.values()) - _assertions_in(
            kept.values()
        )
        return {
            key: kept.get(key) or self._part(key[0], head, body)
            for key, (head, body) in changed.items()
            if lost or key in kept or skips.may_be_marked(head + body if self._old else head)
        }

    def _part(self, name: str, head: str, body: str) -> _Part:
        if name and not body and "{" in head:  # The whole test is on one line.
            head, _, body = head.rpartition("=> {") if "=> {" in head else head.partition("{")
            body = body.rpartition("}")[0]
        marks, code = (bodies.read(text, extension(self._path)) for text in (head, body))
        return _Part(
            name, marks, code, marks.statements + code.statements if skips.may_be_marked(head + body) else []
        )

    def weakenings(self) -> Iterator[Weakening]:
        added = [part for key, part in self._new.items() if key not in self._old][:_MAX_COMPARED]
        for key, old in self._old.items():
            new = self._new.get(key) or _successor(old, added)
            if new is None:
                moved = old.body.assertions and self._in_new_tests.issuperset(old.body.assertions)
                if not moved and not any(map(skips.is_skip, old.marks.statements)):
                    yield Weakening(DELETED, old.name)
            elif "Test" in old.marks.words and "Test" not in new.marks.words:
                yield Weakening(DELETED, old.name)  # JUnit runs no method that has lost its `@Test`.
            elif _skips(new) > _skips(old):
                yield from (Weakening(SKIPPED, name) for name in self._skipped(old, new))
            else:
                yield from self._compare(old, new)
        yield from self._focused()

    def _skipped(self, old: _Part, new: _Part) -> list[str]:
        """A mark on a class, a `describe` or a module skips the tests in it."""
        if old.name or not self._whole:
            return [old.name]
        known = {each.tokens for each in old.body.statements}
        marks = [each for each in new.body.statements if each.tokens not in known and skips.is_skip(each)]
        return skips.covered(self._path, self._new_text, marks[0])[:_MAX_COMPARED] if marks else []

    def _focused(self) -> Iterator[Weakening]:
        """A new `it.only` skips the file's other tests."""
        was, now = (
            [part.name for part in side.values() for each in part.markable if skips.is_only(each)]
            for side in (self._old, self._new)
        )
        if len(now) > len(was):
            others = [name for name in self._names if name not in now] if self._whole and all(now) else [""]
            yield from (Weakening(SKIPPED, name) for name in others[:_MAX_COMPARED])

    def _compare(self, old: _Part, new: _Part) -> Iterator[Weakening]:
        if sum(map(skips.expects_failure, new.markable)) > sum(map(skips.expects_failure, old.markable)):
            yield Weakening(INVERTED, old.name)
        lost, gained = _only_in(old, new, self._lost), _only_in(new, old, self._gained)
        # With other input, another result is to be expected.
        same_input = not Counter(old.body.setup) - Counter(new.body.setup)
        values = _new_expectations(old, new)
        unpaired: list[Assertion] = []
        for was in lost:
            now = _take_successor(was, gained)
            how = comparison.change(was, now) if now else ""
            if now is None and was.relation != ALWAYS:
                unpaired.append(was)
            if now and how == NEW_EXPECTATION:
                values = (*(values or ()), *comparison.new_values(was.expected, now.expected))
            elif how:
                yield Weakening(how, old.name)
        if unpaired and gained and _expects_error(unpaired) != _expects_error(gained):
            yield Weakening(INVERTED, old.name)
        elif unpaired and self._was_dropped(len(unpaired), gained, new):
            yield Weakening(LOOSENED, old.name)
        if values is not None and same_input:
            yield Weakening(NEW_EXPECTATION, old.name, tuple(dict.fromkeys(values))[:_MAX_VALUES])

    def _was_dropped(self, unpaired: int, gained: list[Assertion], new: _Part) -> bool:
        """One assertion on a whole value, or a call of a helper that asserts, can stand for several."""
        if any(each.relation == ALWAYS for each in gained):
            return True
        if gained:
            return unpaired > len(gained) and all(each.subject and len(each.expected) <= 1 for each in gained)
        # An edit that begins in one test and adds another may hand its last assertions on to that one.
        return bool(new.name) or not self._gained


def _assertions_in(parts: Iterable[_Part]) -> Counter[Assertion]:
    return Counter(each for part in parts for each in part.body.assertions)


def _expects_error(found: list[Assertion]) -> bool:
    return any(each.relation == RAISES and not each.negated for each in found)


def _skips(part: _Part) -> int:
    found = part.body.statements
    depth = found[0].depth if part.name and found else None
    return sum(map(skips.is_skip, part.markable)) + skips.early_returns(found, depth)


def _successor(old: _Part, added: list[_Part]) -> _Part | None:
    """The new test that is this one under another name."""
    best = max(added, key=lambda new: _likeness(old, new), default=None)
    if best is None or _likeness(old, best) < _SIMILAR:
        return None
    if not best.marks.expectations:  # A table of cases can replace several tests.
        added.remove(best)
    return best


def _likeness(old: _Part, new: _Part) -> float:
    was, now = old.body.words, new.body.words
    shared = len(was & now) / len(was | now) if was or now else 1
    subjects = {each.subject for each in old.body.assertions[:_MAX_COMPARED] if "(" in each.subject}
    # Asserting on the same call is enough to make two tests similar.
    same_call = any(each.subject in subjects for each in new.body.assertions[:_MAX_COMPARED])
    return shared + _SIMILAR if same_call else shared


def _only_in(part: _Part, other: _Part, anywhere: Counter[Assertion]) -> list[Assertion]:
    """The assertions that only the first part has, unless they merely moved from one test to another."""
    own = Counter(part.body.assertions) - Counter(other.body.assertions)
    return [each for each in own.elements() if each in anywhere][:_MAX_COMPARED]


def _take_successor(old: Assertion, gained: list[Assertion]) -> Assertion | None:
    def closeness(new: Assertion) -> tuple[bool, ...]:
        return new.subject == old.subject, new.expected == old.expected, new.relation == old.relation

    best = max((each for each in gained if comparison.is_successor(old, each)), key=closeness, default=None)
    if best:
        gained.remove(best)
    return best


def _new_expectations(old: _Part, new: _Part) -> tuple[str, ...] | None:
    """The new literals of the values that are named as expected, or None if those did not change."""
    was, now = ([*part.marks.expectations, *part.body.expectations] for part in (old, new))
    if len(was) != len(now) or Counter(was) == Counter(now) or old.marks.setup[:-1] != new.marks.setup[:-1]:
        return None
    changed = [(a, b) for (_, a), (_, b) in zip(was, now, strict=True) if comparison.differs_in_values(a, b)]
    return tuple(value for a, b in changed for value in comparison.new_values(a, b)) if changed else None
