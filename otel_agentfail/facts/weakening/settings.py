"""The keys and values in TOML, INI, JSON, YAML or a JavaScript object, or in a few lines of one."""

import re
from typing import NamedTuple

MAX_CHARACTERS = 200_000

_MAX_DEPTH = 20
_SECTION = re.compile(r"""\[{1,2}([A-Za-z][\w.:*,"' /-]{0,200})\]{1,2}\s*+(?:#.*)?$""")
_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)(?:#|//|;).*)"""
    r"""|(?:"(?P<double>(?:\\.|[^"\\]){0,2000}+)"|'(?P<single>[^']{0,2000}+)'"""
    r"""|(?P<bare>--?\w[^\s,\[\]{}"']*+|(?:[^\s,\[\]{}()"'=:]|:(?=[^\s\[{"']))++))"""
    r"""(?P<key>\s{0,40}(?:\+?=(?!>)|:|(?=\()))?"""
    r"""|(?P<bracket>[\[\]{}()])"""
)


class Entry(NamedTuple):
    """One value. A list gives an entry for each of its items."""

    section: str
    keys: tuple[str, ...]
    value: str

    @property
    def key(self) -> str:
        return self.keys[-1] if self.keys else ""


class _Key(NamedTuple):
    name: str
    brackets: int
    column: int


def entries(text: str) -> list[Entry]:
    found: list[Entry] = []
    section, brackets = "", 0
    keys: list[_Key] = []
    for line in text.splitlines():
        if header := _SECTION.match(line):
            section, brackets, keys = header[1], 0, []
            continue
        for token in _TOKEN.finditer(line):
            word = token["double"] or token["single"] or token["bare"]
            if token["bracket"]:
                brackets += 1 if token["bracket"] in "[{(" else -1
                keys = [key for key in keys if key.brackets <= brackets]
            elif word and token["key"] is not None:
                new = _Key(word, brackets, token.start())
                keys = [*(key for key in keys[-_MAX_DEPTH:] if _encloses(key, new)), new]
            elif word and word != "-":
                found.append(Entry(section, tuple(key.name for key in keys), word))
    return found


def _encloses(outer: _Key, inner: _Key) -> bool:
    """Brackets nest keys. Where there are none, as in YAML, indentation does."""
    return outer.brackets < inner.brackets or (
        outer.brackets == inner.brackets == 0 and outer.column < inner.column
    )


def difference(first: list[Entry], second: list[Entry]) -> list[Entry]:
    known = set(second)
    return [entry for entry in first if entry not in known]


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
