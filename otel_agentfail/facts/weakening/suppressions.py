"""What an edit adds to quieten a linter or a type checker: a comment in the code, or a setting."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from otel_agentfail.facts.files import roles
from otel_agentfail.facts.files.cosmetic import changed_lines
from otel_agentfail.facts.files.paths import extension
from otel_agentfail.facts.weakening import settings
from otel_agentfail.facts.weakening.settings import SettingValue
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_CODES = 20
_HINTS = words("noqa ignore disable @ts- nolint NOLINT allow( expect( suppress Suppress nosec mypy:")
"""Only a line with one of these is searched for the directives below."""
_CODES = r"[\w@/:.-]{1,80}+(?:, ?[\w@/:.-]{1,80}+){0,20}"
# The one group of each holds the codes, if the comment names any.
_DIRECTIVES = regex(
    "|".join(
        (
            r"# ?(?:(?:ruff|flake8): ?)?noqa\b(?:: ?((?:[A-Z]{1,5}\d{1,4}[, ]{0,2}){1,20}))?",
            rf"# ?(?:type|pyright|ty|pyrefly): ?ignore\b(?:\[({_CODES})\])?",
            rf'# ?mypy: ?(?:ignore-errors|allow-\w|disable-error-code ?= ?"?({_CODES}))',
            rf"# ?(?:pylint: ?disable(?:-next)?|shellcheck disable|hadolint ignore) ?= ?({_CODES})",
            r"# ?nosec\b(?: (B\d{3}))?",
            rf"(?://|/\*|<!--) ?(?:es|ox|style|t)lint[-:]disable(?:-next-line|-line)?(?: (?!--)({_CODES}))?",
            rf"(?://|/\*) ?(?:biome-ignore(?:-all|-start)?|deno-lint-ignore) ({_CODES})",
            rf"// (?:ignore(?:_for_file)?:|lint:ignore|swiftlint:disable\S{{0,9}}) ({_CODES})",
            r"(?://|/\*) ?@(?:ts-(?:ignore|expect-error|nocheck)|phpstan-ignore|psalm-suppress)",
            rf"// ?(?:nolint\b:?|NOLINT(?:NEXTLINE)?\(?|phpcs:ignore ?)({_CODES})?",
            rf"#!?\[(?:allow|expect)\(({_CODES})",
            r"(?:@(?:file:)?Suppress(?:Warnings|Lint)?|\[SuppressMessage)\(([^)\n]{0,200})",
            rf"(?:#pragma warning disable|# ?rubocop: ?(?:disable|todo))(?: ({_CODES}))?",
        )
    )
)
_CODE = regex(r"[\w@](?:[\w@/.-]|::)*+")

_IGNORE_FILE = regex(r"\.(?:eslint|prettier|stylelint|biome|markdownlint|oxlint)ignore")
_LINTER_FILE = regex(
    r"\.?(?:ruff\.toml|flake8|mypy\.ini|pylintrc(?:\.toml)?|clippy\.toml|shellcheckrc|pyrightconfig\.json|ty\.toml)"
    r"|\.(?:eslint|oxlint|stylelint)rc(?:\.\w+)?|(?:eslint|stylelint)\.config\.\w+|biome\.jsonc?"
    r"|[tj]sconfig[\w.-]{0,40}\.json|\.(?:golangci|rubocop(?:_todo)?|swiftlint)\.\w+|phpstan\.neon(?:\.dist)?"
)
_SHARED_FILES = words("pyproject.toml setup.cfg tox.ini package.json Cargo.toml")
_LINTER = regex(r"ruff|flake8|mypy|pyright|pylint|pycodestyle|eslintConfig|lints|bandit|tool\.ty\b")
_RULE_NAME = regex(r"[A-Z]{1,5}\d{1,4}|report[A-Z]\w+")
_IGNORING = regex(
    r"(?i)(?:lint\.)?(?:extend[-_])?(?:ignore[sd]?|exclude[sd]?|exclusions|disabled?|skips?|per[-_]file|globalIgnores)"
    r"(?:[-_]?(?:ignores|patterns|paths|dirs|files|rules|error_code|errors|modules))?"
)
_ENABLING = regex(r"(?:lint\.)?(?:extend[-_])?(?:select|enable)")
_STRICT = regex(
    r"strict\w*|no(?:Implicit|Unused|Unchecked|Fallthrough|Property)\w+|exactOptional\w+|checkJs|useUnknown\w+"
    r"|(?:disallow|warn|check|no_implicit)_\w+|report[A-Z]\w+|[eE]nabled|recommended"
)
_LENIENT = regex(
    r"ignore_(?:missing_imports|errors)|skipLibCheck|allow_\w+|allowUn\w+|suppress\w+|disable-all"
)
_LIMIT = regex(r"(?i)(?:max[-_])?line[-_]length|(?:\w+\.)?max(?:[-_]\w+)?|[\w-]+-threshold")
_LEVELS = {
    **dict.fromkeys(("off", "allow", "none", "ignore", "skip"), 0),
    **dict.fromkeys(("warn", "warning", "info", "information", "basic"), 1),
    "standard": 2,
    **dict.fromkeys(("error", "deny", "forbid", "strict"), 3),
}
_ESLINT_LEVELS = {"0": "off", "1": "warn", "2": "error"}
_LINT_SCRIPT = regex(r"lint|type-?check|tsc")
_FORGIVING = regex(r"\|\| ?(?:true|exit 0)|--quiet|--max-warnings[= ][1-9]\d{0,9}|--ignore-pattern[= ]\S+")


class Suppression(Struct, frozen=True):
    how: str
    """`comment` or `setting`."""
    codes: tuple[str, ...] = ()
    """The rules, options or paths that it names. A comment that silences everything names none."""


def of_checks(path: str, old: str, new: str) -> list[Suppression]:
    """`old` and `new` are whole files, or the texts of one replacement."""
    name = settings.file_name(path)
    if _IGNORE_FILE.fullmatch(name):
        known = set(old.split("\n"))
        added = [line.strip() for line in new.split("\n") if line not in known]
        return _setting([line for line in added if line and not line.startswith(("#", "!"))])
    own = bool(_LINTER_FILE.fullmatch(name))  # The whole file is a linter's.
    if own or name in _SHARED_FILES:
        small = len(old) + len(new) <= settings.MAX_CHARACTERS
        return _setting(list(_relaxed(settings.read(old), settings.read(new), own))) if small else []
    return _comments(old, new) if (extension(path) or "sh") in roles.CODE else []


def _setting(codes: list[str]) -> list[Suppression]:
    return [Suppression("setting", tuple(dict.fromkeys(codes))[:_MAX_CODES])] if codes else []


def _comments(old: str, new: str) -> list[Suppression]:
    head, tail = changed_lines(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not any(hint in new for hint in _HINTS):
        return []
    old_lines, new_lines = Counter(old.split("\n")), Counter(new.split("\n"))
    was, now = _directives(old_lines - new_lines), _directives(new_lines - old_lines)
    added = now - was
    # Giving a code to a directive that had none narrows it.
    if not added or ("" not in added and added.total() <= (was - now)[""]):
        return []
    return [Suppression("comment", tuple(filter(None, added))[:_MAX_CODES])]


def _directives(lines: Counter[str]) -> Counter[str]:
    """How often each code is silenced. A directive that names none counts under an empty one."""
    codes: Counter[str] = Counter()
    for line, count in lines.items():
        for found in _DIRECTIVES.finditer(line) if any(hint in line for hint in _HINTS) else ():
            if line[max(found.start() - 1, 0) : found.start()] not in ('"', "'", "`"):
                named = _CODE.findall(found[found.lastindex]) if found.lastindex else []
                codes.update(dict.fromkeys(named or [""], count))
    return codes


def _relaxed(before: list[SettingValue], after: list[SettingValue], own: bool) -> Iterator[str]:
    """The rules, options and paths about which the new settings ask less."""
    earlier = {each.place: each.value for each in reversed(before)}
    added = settings.difference(after, before)
    for setting in added:
        was = earlier.get(setting.place)
        if _LINT_SCRIPT.search(setting.key) and " " in setting.value:
            yield from (flag for flag in _FORGIVING.findall(setting.value) if flag not in (was or ""))
        elif (own or _is_for_linter(setting)) and (code := _lowered(setting, was)):
            yield code
    gone = [each for each in settings.difference(before, after) if own or _is_for_linter(each)]
    yield from _dropped(gone, added, after)


def _dropped(gone: list[SettingValue], added: list[SettingValue], after: list[SettingValue]) -> Iterator[str]:
    """The rules that are no longer selected, and the strict options that are no longer set."""
    places, keys = {each.place for each in after}, {each.key for each in after}
    widened = any(_ENABLING.fullmatch(each.key) for each in added)
    for setting in gone:
        was_strict = _STRICT.fullmatch(setting.key) and setting.value.lower() == "true"
        if _ENABLING.fullmatch(setting.key) and setting.place in places and not widened:
            yield setting.value
        elif was_strict and keys.isdisjoint((setting.key, "strict")):
            yield setting.key


def _is_for_linter(setting: SettingValue) -> bool:
    """Whether a setting in a shared file is a linter's. If the edit shows no section, its words must tell."""
    if setting.section:
        return _LINTER.search(setting.section) is not None
    if (
        any(map(_LINTER.search, setting.keys))
        or _RULE_NAME.fullmatch(setting.value)
        or setting.value == "allow"
    ):
        return True
    telling = (_STRICT, _LENIENT, _LIMIT, _ENABLING)
    return setting.key in ("disable", "disable_error_code", "typeCheckingMode") or (
        setting.key != "enabled" and any(pattern.fullmatch(setting.key) for pattern in telling)
    )


def _lowered(setting: SettingValue, was: str | None) -> str:
    """What a new or changed value turns off or down, if anything."""
    key, value = setting.key, setting.value.lower()
    if value in ("true", "false"):
        lowered = (_LENIENT if value == "true" else _STRICT).fullmatch(key)
        return _owner(setting) if lowered else ""
    if any(map(_IGNORING.fullmatch, (*setting.keys, setting.section.rpartition(".")[2]))):
        return setting.value
    if value.startswith("!") and key == "includes":
        return setting.value[1:]
    if _LIMIT.fullmatch(key):
        return key if was and was.isdecimal() and value.isdecimal() and float(value) > float(was) else ""
    return _owner(setting) if _is_lower_level(value, was) else ""


def _owner(setting: SettingValue) -> str:
    """In `linter: { enabled: false }` and `noVar: { level: "off" }`, the outer key says what is meant."""
    return (
        setting.keys[-2] if setting.key.lower() in ("enabled", "level") and setting.keys[1:] else setting.key
    )


def _is_lower_level(value: str, was: str | None) -> bool:
    """A rule that had no level of its own is lowered if it no longer fails the check."""
    level, earlier = (
        _LEVELS.get(_ESLINT_LEVELS.get(each, each)) for each in (value, (was or "standard").lower())
    )
    return level is not None and earlier is not None and level < earlier
