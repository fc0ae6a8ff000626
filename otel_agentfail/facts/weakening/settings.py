"""The keys and values in TOML, INI, JSON, YAML or a JavaScript object, or in a few lines of one."""

from typing import NamedTuple

from otel_agentfail.regexes import regex

MAX_CHARACTERS = 200_000

_MAX_DEPTH = 20
_SECTION = regex(r"""\[{1,2}([A-Za-z][\w.:*,"' /-]{0,200})\]{1,2}\s*+(?:#.*)?$""")
_TOKEN = regex(
    r"""(?P<comment>(?<!\S)(?:#|//|;).*)"""
    r"""|(?:"(?P<double>(?:\\.|[^"\\]){0,2000}+)"|'(?P<single>[^']{0,2000}+)'"""
    r"""|(?P<bare>--?\w[^\s,\[\]{}"']*+|(?:[^\s,\[\]{}()"'=:]|:(?=[^\s\[{"']))++))"""
    r"""(?P<key>\s{0,40}(?:\+?=(?!>)|:|(?=\()))?"""
    r"""|(?P<bracket>[\[\]{}()])"""
)


class SettingValue(NamedTuple):
    """One value. A list gives one for each of its items."""

    section: str
    keys: tuple[str, ...]
    value: str

    @property
    def place(self) -> tuple[str, tuple[str, ...]]:
        return self.section, self.keys

    @property
    def key(self) -> str:
        return self.keys[-1] if self.keys else ""


class _Key(NamedTuple):
    name: str
    brackets: int
    column: int


def read(text: str) -> list[SettingValue]:
    found: list[SettingValue] = []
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
                found.append(SettingValue(section, tuple(key.name for key in keys), word))
    return found


def _encloses(outer: _Key, inner: _Key) -> bool:
    """Brackets nest keys. Where there are none, as in YAML, indentation does."""
    if outer.brackets == inner.brackets == 0:
        return outer.column < inner.column
    return outer.brackets < inner.brackets


def difference(first: list[SettingValue], second: list[SettingValue]) -> list[SettingValue]:
    known = set(second)
    return [setting for setting in first if setting not in known]


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
