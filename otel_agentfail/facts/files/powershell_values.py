"""The values of PowerShell expressions: known strings, and a file's text after some replacements."""

import posixpath
import re

from msgspec import Struct

from otel_agentfail.facts.files.paths import ANYWHERE
from otel_agentfail.facts.files.powershell_syntax import Token, split
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_TEXT = 1_000_000
_MAX_EDITS = 50
_IN_QUOTES = regex(r'`(?s:(.))|("")|\$\{?((?:env:)?\w{1,80})\}?|\$\(')
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_VARIABLE = regex(r"\$\{?((?:env:)?\w{1,80})\}?")
_VALUED = words("""
    -path -literalpath -filepath -value -inputobject -destination -newname -name -itemtype -type -encoding
    -erroraction -ea -filter -include -exclude -width -childpath -variable -totalcount -tail
""")


class Content(Struct, frozen=True):
    """What a file holds, after these substitutions in Perl's notation."""

    path: str
    edits: tuple[str, ...] = ()
    whole: bool = False
    """It is one string, and not a list of lines."""


Value = str | Content | None
"""A string has `ANYWHERE` in place of a part that is not known."""


class Parameters(Struct):
    named: dict[str, list[Token]]
    """In lower case. A switch has no words."""
    positional: list[list[Token]]

    def take(self, *names: str) -> list[Token]:
        """The first of these parameters that is given, or else the next positional one."""
        found = next((self.named[name] for name in names if name in self.named), None)
        return found or (self.positional.pop(0) if self.positional else [])


def parameters(stage: list[Token]) -> Parameters:
    """A value is a list of words, since `a, b` and `$text.Trim()` are each one."""
    found = Parameters({}, [])
    current: list[Token] | None = None
    wanted, previous = "", stage[0]
    for word in stage[1:]:
        name = word.text.lower().partition(":")[0]
        if current and ("," in (word.text, previous.text) or word.start == previous.end):
            current.append(word)
        elif ">" in word.text[:2]:
            break
        elif name.startswith("-") and name[1:2].isalpha():
            found.named[name], current = [], None
            wanted = name if name in _VALUED else ""
        else:
            current = [word]
            if wanted:
                found.named[wanted], wanted = current, ""
            else:
                found.positional.append(current)
        previous = word
    return found


class Scope:
    """The variables that a script has set so far."""

    def __init__(self) -> None:
        self.variables: dict[str, Value] = {"pwd": "."}

    def paths(self, row: list[Token]) -> list[str]:
        values = [self.value(part) for part in split(row, (",",))] or [None]
        return [each.replace("\\", "/") if isinstance(each, str) and each else ANYWHERE for each in values]

    def pipeline(self, row: list[Token]) -> Value:
        first, *rest = [*split(row, ("|",))] or [[]]
        value = self._command(first) if first and first[0].text[0].isalpha() else self.value(first)
        for stage in rest:
            block = stage[-1].inner if stage[0].text.lower() in ("foreach-object", "foreach", "%") else None
            if not block:
                return None
            self.variables["_"] = value
            value = self.value(block)
            del self.variables["_"]
        return value

    def _command(self, stage: list[Token]) -> Value:
        name, given = stage[0].text.lower(), parameters(stage)
        if name in ("echo", "write-output"):
            return self.value(given.take("-inputobject"))
        path = self.paths(given.take("-path", "-literalpath"))[0]
        reads_a_part = "-totalcount" in given.named or "-tail" in given.named
        if name in ("get-content", "gc", "cat", "type") and not reads_a_part:
            return Content(path, whole="-raw" in given.named)
        if name == "join-path":
            return posixpath.join(path, self.paths(given.take("-childpath"))[0])
        return path if name == "resolve-path" else None

    def value(self, row: list[Token]) -> Value:
        """The value of one operand, after what `-replace`, `.Replace(…)` and `+` do to it."""
        if not row:
            return None
        first, *rest = row
        if first.text.lower().endswith("file]::readalltext") and rest:
            return self._operated(Content(self.paths(rest[0].inner or [])[0], whole=True), rest[1:])
        name, dot, method = first.text.partition(".")
        if name.startswith("$") and method.lower() == "replace":
            return self._operated(self._operand(Token(name, 0, 0)), [Token(dot + method, 0, 0), *rest])
        return self._operated(self._operand(first), rest)

    def _operated(self, value: Value, rest: list[Token]) -> Value:
        for _ in range(_MAX_EDITS):
            match [word.text.lower() for word in rest[:4]]:
                case []:
                    return value
                case ["-replace" | "-creplace" | "-ireplace" as operator, _, ",", _]:
                    flags = "g" if operator == "-creplace" else "gi"
                    value = _replaced(value, self._operand(rest[1]), self._operand(rest[3]), flags)
                    rest = rest[4:]
                case [".replace", "(", *_] if len(pair := [*split(rest[1].inner or [], (",",))]) == 2:
                    old, new = (_escaped(self.value(each)) for each in pair)
                    value, rest = _replaced(value, old, new, "g"), rest[2:]
                case ["+", _, *_] if isinstance(value, str) and isinstance(
                    more := self._operand(rest[1]), str
                ):
                    value, rest = value + more if len(value) + len(more) < _MAX_TEXT else None, rest[2:]
                case _:
                    break
        return None

    def _operand(self, word: Token) -> Value:
        text = word.text
        if word.inner is not None:
            return self.pipeline(word.inner) if text != "{" else None
        if text.startswith(("@'", '@"')):
            body = text[2:-2].replace("\r\n", "\n").removeprefix("\n").removesuffix("\n")
            return body if text[1] == "'" else self._expanded(body, in_here_string=True)
        if text.startswith("'"):
            return text[1:-1].replace("''", "'")
        if named := _VARIABLE.fullmatch(text):
            return self.variables.get(named[1].lower(), text if named[1].startswith("env:") else None)
        return None if text.startswith("[") else self._expanded(text[1:-1] if text[0] == '"' else text)

    def _expanded(self, text: str, in_here_string: bool = False) -> str | None:
        size = 0

        def part(found: re.Match[str]) -> str:
            nonlocal size
            if found[1]:
                return _CONTROLS.get(found[1], found[1])
            if found[2]:
                return found[2] if in_here_string else '"'
            name = found[3] or ""
            value = self.variables.get(name.lower(), found[0] if name.startswith("env:") else None)
            size += len(value) if isinstance(value, str) else 0
            return value if isinstance(value, str) and size < _MAX_TEXT else ANYWHERE

        return _IN_QUOTES.sub(part, text)


def _escaped(value: Value) -> str | None:
    """Plain text as a pattern, or as a replacement."""
    if not isinstance(value, str) or ANYWHERE in value:
        return None
    return re.sub(r"[^\w\s/@]", r"\\\g<0>", value)


def _replaced(value: Value, old: Value, new: Value, flags: str) -> Value:
    if not (isinstance(value, Content) and isinstance(old, str) and isinstance(new, str)):
        return None
    if ANYWHERE in old + new or len(value.edits) >= _MAX_EDITS:
        return None
    old, new = (re.sub(r"[/@]", r"\\\g<0>", each).replace("\n", "\\n") for each in (old, new))
    return Content(value.path, (*value.edits, f"s/{old}/{new}/{flags}"), value.whole)
