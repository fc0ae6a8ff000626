"""The tests in an edit whose file is not known whole.

Each test is cut out of the new text, wrapped in just enough code to make it a file, and judged there. The
rest of the real file may hold helpers that assert, so a test that may be calling one is unknown.
"""

import re
from collections.abc import Iterator

from otel_agentfail.facts.files import roles
from otel_agentfail.facts.grammars import language_of, parser
from otel_agentfail.facts.testbodies import heads
from otel_agentfail.facts.testbodies.changes import MAX_CHARACTERS, PAST_THE_LIMIT, idioms_of, shortened
from otel_agentfail.facts.testbodies.judge import judge
from otel_agentfail.facts.testbodies.outline import ASSERTS, EMPTY, REMOVED, SKIPPED, UNKNOWN
from otel_agentfail.regexes import regex

_MAX_JUDGED = 200
_BRACKETS = regex(r"""//[^\n]*+|"(?:\\.|[^"\\\n]){0,500}+"|'(?:\\.|[^'\\\n]){0,500}+'|[(){}\[\]]""")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_FRAMES = {"python": ("class TestPart:\n", ""), "java": ("class Part {\n", "\n}")}
_FILE_NAMES = {"python": "test_part.py", "rust": "tests/part.rs"}


def added_tests(path: str, old: str, new: str) -> list[tuple[str, str]]:
    """The own name and `test.state` of each test that replacing `old` by `new` wrote, changed or removed.

    `old` is empty for an append.
    """
    language = language_of(path)
    if language is None or old == new or not (language == "rust" or roles.is_test(path)):
        return []
    if max(len(old), len(new)) > MAX_CHARACTERS:
        return [PAST_THE_LIMIT]
    states = _compare(language, path, old, new)
    return list({shortened(name): state for name, state in states}.items())


def _compare(language: str, path: str, old: str, new: str) -> Iterator[tuple[str, str]]:
    old_lines, new_lines = old.splitlines(), new.splitlines()
    before = {block.name: block for block in heads.blocks(path, old_lines)}
    after = list(heads.blocks(path, new_lines))
    gone = before.keys() - {block.name for block in after}
    renamed = {_code(old_lines[before[name].head + 1 : before[name].end]): name for name in sorted(gone)}
    old_code = {line.strip() for line in old_lines}
    for count, block in enumerate(after):
        lines, was = new_lines[block.start : block.end], before.get(block.name)
        if was and _code(old_lines[was.start : was.end]) == _code(lines):
            continue
        if not was and (origin := renamed.pop(_code(new_lines[block.head + 1 : block.end]), None)):
            gone.discard(origin)
            continue
        state = _state(language, path, lines, block.head - block.start) if count < _MAX_JUDGED else UNKNOWN
        if state not in (ASSERTS, SKIPPED) and not _ends_here(language, old, new_lines, block):
            if was or new_lines[block.head].strip() in old_code:
                continue  # It was there before, and what it asserts lies past the edit.
            state = UNKNOWN
        if state != SKIPPED:
            yield block.name, state
        elif was:
            gone.add(block.name)
    yield from ((name, REMOVED) for name in before if name in gone)


def _code(lines: list[str]) -> str:
    return "".join("".join(lines).split())


def _ends_here(language: str, old: str, lines: list[str], block: heads.Extent) -> bool:
    """Nothing marks the end of a Python test, but one that follows all of the replaced text is whole."""
    return block.closed or (language == "python" and _code([old]) in _code(lines[: block.start]))


def _state(language: str, path: str, lines: list[str], head: int) -> str:
    source = _as_file(language, lines, head).encode(errors="replace")
    idioms = idioms_of(language)
    outline = idioms.outline(
        parser(language).parse(source).root_node, _FILE_NAMES.get(language, path), source
    )
    outline.partial = True
    if not outline.tests:
        turned_off = re.search(rb"(?i)skip|xfail|todo|fixme|ignore|disabled|fixture|^\s{0,40}x", source)
        return SKIPPED if turned_off else UNKNOWN
    state = judge(outline.tests[0], outline, idioms)
    # An empty method may override an inherited test, which is the usual way to turn that one off.
    return UNKNOWN if state == EMPTY and b"(self" in source and source.count(b"(") == 1 else state


def _as_file(language: str, lines: list[str], head: int) -> str:
    opening, closing = _FRAMES.get(language, ("", ""))
    if language == "python":
        # The first line may have lost its indentation, so the decorators and the head all get one blank.
        lines = [" " + (line.lstrip() if at <= head else line) for at, line in enumerate(lines)]
        return opening + "\n".join(lines) + "\n"
    code = "\n".join(lines)
    return f"{opening}{code}\n{_missing_closers(code)}{closing}\n"


def _missing_closers(code: str) -> str:
    """An edit may add a test that ends with the closing brackets of the test before it."""
    wanted: list[str] = []
    for found in _BRACKETS.findall(code):
        if found in _CLOSERS:
            wanted.append(_CLOSERS[found])
        elif wanted and found == wanted[-1]:
            wanted.pop()
    return "".join(reversed(wanted))
