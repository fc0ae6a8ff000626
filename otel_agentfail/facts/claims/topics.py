"""Whether words are about a given matter, going by the names that the record has for it."""

import re
from collections.abc import Iterable
from itertools import filterfalse
from typing import Final

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.records import Matter
from otel_agentfail.facts.claims.words import KINDS, Word, is_tool
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_SEPARATOR: Final = regex(r"::| > | › |[/\\]")
_A_FILE: Final = regex(r"\.[a-z]{1,5}$")
_PIECE: Final = regex(r"[A-Z]?[a-z]{3,}")
_A_TEST: Final = regex(
    r"`?(?:[\w./:-]{0,120}[/:])?(?:test(?!ignore|paths)_?[a-z]{3}|\w{1,60}[._](?:test|spec)\b)[^ ]{0,200}"
)
A_RULE: Final = regex(r"`?(?:[a-z]{1,3}\d{3,5}|no-[a-z-]+)`?")
_COMMON: Final = words("""
    test tests spec specs src lib app main index should when with the and for not pkg internal unit run check
""")
_MIN_ANCHOR: Final = 3


class Topic:
    """An anchor is a spelling by which a message may name the matter, such as a test's or a file's name."""

    def __init__(self, matter: Matter) -> None:
        self.matter = matter
        self.kinds: tuple[Sense, ...] = tuple(kind for kind in KINDS if kind == matter.check) or KINDS
        self._own = _anchors(matter.names)
        self._others = _anchors(matter.others) - self._own
        # Two tests may share a file, and then only a test's own name tells them apart.
        self._exact = _anchors(name for name in matter.names if not _A_FILE.search(name)) or self._own
        self._pieces = _pieces(matter.names) - _pieces(matter.others)

    def is_named(self, about: list[Word]) -> bool:
        return _mentions(_text(about), self._own) and not self.is_another(about)

    def is_hinted(self, about: list[Word]) -> bool:
        """As "the mail test" hints at `tests/test_mail.py`."""
        text = _text(about)
        return any(piece in text for piece in self._pieces)

    def is_another(self, about: list[Word], shape: re.Pattern[str] = _A_TEST) -> bool:
        """Whether the words name another test or rule, and not this one."""
        text = _text(about)
        if _mentions(text, self._exact):
            return False
        if _mentions(text, self._others):
            return True
        named = (word.text for word in about if word.has("name") and shape.fullmatch(word.text))
        strange = any(not _mentions(name, self._own) for name in named)
        return strange and any(shape.fullmatch(anchor) for anchor in self._own)


def _anchors(names: Iterable[str]) -> set[str]:
    found = set()
    for name in filterfalse(is_tool, map(str.lower, names)):
        last = _SEPARATOR.split(name)[-1].partition("[")[0].strip()
        stem = last.partition(".")[0]
        found |= {name, last, stem if "_" in stem else last}
    return {anchor for anchor in found if len(anchor) >= _MIN_ANCHOR and anchor not in _COMMON}


def _pieces(names: Iterable[str]) -> set[str]:
    return {piece.lower() for name in names for piece in _PIECE.findall(name)} - _COMMON


def _text(about: list[Word]) -> str:
    return " ".join(word.text for word in about)


def _mentions(text: str, anchors: set[str]) -> bool:
    spaced = text.replace("-", " ")
    for anchor in anchors:
        before, found, after = spaced.partition(anchor.replace("-", " ").strip())
        if found and not re.match(r"[a-z\d_]", after) and not re.match(r"[a-z\d]", before[-1:]):
            return True
    return False
