"""What a simple script of `sed -i` or `perl -pi` does to a text.

Simple means `s///`, and for sed also `a`, `i`, `c` and `d`, each with an optional address. Anything else
leaves the result unknown. The patterns are an agent's, so they run on RE2, which takes linear time.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from otel_agentfail import regexes
from otel_agentfail.model import Replacement
from otel_agentfail.regexes import regex

Syntax = Literal["basic", "extended", "perl"]

_MAX_STEPS = 50
_MAX_SCRIPT = 50_000
_MAX_WORK = 200_000
"""The most that the file's lines times the script's steps may come to."""
_MAX_GROWTH = 1_000_000

_ADDRESS = r"\d{1,9}+|\$|/(?:\\.|[^/\\\n])++/"
_HEAD = regex(rf"[\s;]*+(?:({_ADDRESS})(?:,({_ADDRESS}))?)? *+([saicd])")
_DELIMITED = r"((?:\\(?s:.)|(?!\1)[^\\])*+)\1"
_SUBSTITUTION = regex(rf"([^\w\s\\(\[{{<]){_DELIMITED}{_DELIMITED}([giIms]*+)")
_TEXT = regex(r"[ \t]*+(?:\\\n|\\(?![nt]))?((?:\\(?s:.)|[^\\\n])*+)")
_END = regex(r"[ \t]*+(?:[;\n]|$)")
_PATTERN_PART = regex(r"\\(?s:.)|\[\^?\]?(?:\[:\w{1,9}:\]|[^\]]){0,200}+\]|(?s:.)")
_REPLACEMENT_PART = regex(r"\\(?s:.)|\$(?:[1-9&]|\{[1-9]\})|(?s:.)")
_VARIABLE = regex(r"(?<!\\)(?:\$(?:[A-Za-z_(]|\{\D)|`)")
_PERL_ARRAY = regex(r"(?<!\\)@\w")
_ESCAPE = regex(r"\\(?s:(.))")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}


class _Unknown(Exception):
    """The script does something that is not followed here."""


class _Step(Struct, frozen=True):
    """One command of the script. `first` and `last` are its addresses, as in `3,/end/d`."""

    command: str
    first: str = ""
    last: str = ""
    pattern: str = ""
    text: str = ""
    flags: str = ""


class Program(Struct, frozen=True):
    steps: tuple[_Step, ...]
    syntax: Syntax
    whole: bool = False
    """It takes the file as one line, as `perl -0777` does."""

    def run(self, text: str) -> str | None:
        """The text afterwards, if that can be known."""
        import re2

        try:
            return _Interpreter(self).over(text)
        except (_Unknown, re2.error, UnicodeError, IndexError):
            return None

    def hints(self) -> tuple[Replacement, ...]:
        """Roughly the text that it takes away and puts in, for a file whose text is not known."""
        found = [_hint(step, self.syntax) for step in self.steps]
        return tuple(filter(None, found)) if all(found) else ()


def read(script: str, syntax: Syntax, whole: bool = False) -> Program | None:
    steps: list[_Step] = []
    script, at = script.rstrip("; \n" if syntax == "perl" else "\n"), 0
    while at < len(script) <= _MAX_SCRIPT and len(steps) < _MAX_STEPS:
        head = _HEAD.match(script, at)
        if head is None or (syntax == "perl" and (head[1] or head[3] != "s")):
            return None
        step, at = _step(script, head)
        if step is None or not (end := _END.match(script, at)):
            return None
        steps.append(step)
        at = end.end()
    return Program(tuple(steps), syntax, whole) if steps and at == len(script) else None


def _step(script: str, head: re.Match[str]) -> tuple[_Step | None, int]:
    first, last, command = head[1] or "", head[2] or "", head[3]
    if command == "d":
        return _Step(command, first, last), head.end()
    found = (_SUBSTITUTION if command == "s" else _TEXT).match(script, head.end())
    if found is None:
        return None, 0
    if command != "s":
        return _Step(command, first, last, text=found[1]), found.end()
    return _Step(command, first, last, found[2], found[3], found[4].lower()), found.end()


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: _CONTROLS.get(found[1], found[1]), text)


def _hint(step: _Step, syntax: Syntax) -> Replacement | None:
    address = step.first[1:-1] if step.first.startswith("/") else ""
    pattern = step.pattern if step.command == "s" else address
    old = _unescaped(pattern.replace("\\b", "").removeprefix("^").removesuffix("$"))
    if step.command == "s":
        if not old and pattern != "$":
            return None  # `5s/^/# /` turns a line that we do not know into a comment.
        parts = _REPLACEMENT_PART.findall(step.text)
        everything = "$&" if syntax == "perl" else "&"
        return Replacement(old, "".join(old if part == everything else _unescaped(part) for part in parts))
    new = _unescaped(step.text)
    if step.command in "ai":
        lines = (old, new) if step.command == "a" else (new, old)
        return Replacement(old, "\n".join(filter(None, lines)))
    # The deleted line may hold more than its address. `/# TODO/d` would pass for the removal of a comment.
    return Replacement(old, new) if old[:1].isalpha() and not step.last else None


class _Interpreter:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._perl = program.syntax == "perl"
        self._compiled: dict[tuple[str, str], Any] = {}
        self._in_range: set[int] = set()
        self._growth = 0
        for step in program.steps:
            written = f"{step.first} {step.last} {step.pattern} {step.text}"
            if _VARIABLE.search(written) or (self._perl and _PERL_ARRAY.search(written)):
                raise _Unknown

    def over(self, text: str) -> str:
        ends_in_newline = text.endswith("\n")
        lines = text.removesuffix("\n").split("\n") if text else []
        if len(lines) * len(self._program.steps) > _MAX_WORK:
            raise _Unknown
        if self._perl:  # Perl's lines keep their ends.
            lines = [text] if self._program.whole else re.findall(r"[^\n]++\n?|\n", text)
        written = [out for at, line in enumerate(lines, 1) for out in self._line(line, at, at == len(lines))]
        if self._perl:
            return "".join(written)
        return "\n".join(written) + ("\n" if ends_in_newline and written else "")

    def _line(self, line: str, number: int, is_last: bool) -> Iterator[str]:
        appended: list[str] = []
        for place, step in enumerate(self._program.steps):
            if not self._selects(place, step, line, number, is_last):
                continue
            if step.command == "s":
                line = self._substituted(step, line)
            elif step.command == "a":
                appended.append(self._added(_unescaped(step.text)))
            elif step.command == "i" or (step.command == "c" and place not in self._in_range):
                yield self._added(_unescaped(step.text))
            if step.command in "cd":
                break
        else:
            yield line
        yield from appended

    def _added(self, text: str) -> str:
        self._growth += len(text) + 1
        if self._growth > _MAX_GROWTH:
            raise _Unknown
        return text

    def _selects(self, place: int, step: _Step, line: str, number: int, is_last: bool) -> bool:
        ends_by_number = step.last.isdecimal() and number >= int(step.last)
        if place in self._in_range:
            if ends_by_number or self._is_at(step.last, line, number, is_last):
                self._in_range.remove(place)
            return not step.last.isdecimal() or number <= int(step.last)
        if step.first and not self._is_at(step.first, line, number, is_last):
            return False
        if step.last and not ends_by_number:
            self._in_range.add(place)
        return True

    def _is_at(self, address: str, line: str, number: int, is_last: bool) -> bool:
        if address.startswith("/"):
            return self._pattern(address[1:-1], "").search(line) is not None
        if address == "0":  # `0,/x/` has rules of its own.
            raise _Unknown
        return is_last if address == "$" else number == int(address)

    def _substituted(self, step: _Step, line: str) -> str:
        def replacement(found: Any) -> str:
            if self._perl and found.start() == len(line) and line.endswith("\n"):
                return ""  # To RE2, one more line begins after the last newline.
            parts = _REPLACEMENT_PART.findall(step.text)
            return self._added("".join(self._expanded(each, found) for each in parts))

        return str(
            self._pattern(step.pattern, step.flags).sub(replacement, line, 0 if "g" in step.flags else 1)
        )

    def _expanded(self, part: str, found: Any) -> str:
        if part == ("$&" if self._perl else "&"):
            return str(found[0])
        if part[0] == "$" and part[1:]:
            if not self._perl:
                raise _Unknown  # `$1` may be the shell's.
            return found[int(part.strip("${}"))] or ""
        if part[0] == "\\" and part[1:].isdecimal():
            return found[int(part[1])] or ""
        if part[0] == "\\" and part[1:].isalpha() and part[1] not in _CONTROLS:
            raise _Unknown  # It is a change of case, such as `\U`.
        return _unescaped(part)

    def _pattern(self, pattern: str, flags: str) -> Any:
        if (pattern, flags) not in self._compiled:
            if not pattern or (self._program.whole and "m" not in flags and pattern.endswith("$")):
                raise _Unknown
            by_line = self._perl and not self._program.whole
            modes = "".join(mode for mode in "ims" if mode in flags or (mode == "m" and by_line))
            body = pattern if self._perl else _from_posix(pattern, self._program.syntax == "basic")
            source = f"(?{modes}){body}" if modes else body
            self._compiled[pattern, flags] = regexes.compiled(source, longest_match=not self._perl)
        return self._compiled[pattern, flags]


def _from_posix(pattern: str, basic: bool) -> str:
    parts = _PATTERN_PART.findall(pattern)
    return "".join(
        _posix_part(part, before, after, basic)
        for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False)
    )


def _posix_part(part: str, before: str, after: str, basic: bool) -> str:
    if part in ("\\<", "\\>"):
        return "\\b"
    if part == "\\d":  # It is no digit to sed.
        raise _Unknown
    if part.startswith("["):  # A backslash is an ordinary character there.
        return re.sub(r"\\(?![nt])", r"\\\\", part)
    if not basic:
        return part
    if part[-1] in "(){}+?|":  # These have their meaning only with a backslash.
        return part[-1] if len(part) == 2 else "\\" + part
    # `*` at the start, `^` anywhere else, and `$` before the end are ordinary characters.
    at_start, at_end = before in ("", "\\(", "\\|"), after in ("", "\\)", "\\|")
    is_ordinary = part == ("*" if at_start else "^") or (part == "$" and not at_end)
    return "\\" + part if is_ordinary else part
