"""Tests that an edit of a runner's settings leaves out."""

from collections import Counter

from otel_agentfail.facts.weakening import settings
from otel_agentfail.facts.weakening.settings import SettingValue
from otel_agentfail.regexes import regex

_RUNNER_FILE = regex(
    r"\.?pytest\.(?:ini|toml)|conftest\.py|(?:jest|vitest|playwright|cypress|karma)[\w.-]{0,30}\.conf(?:ig)?\.\w+"
    r"|\.mocharc\.\w+|nextest\.toml"
)
_SHARED_FILE = regex(
    r"pyproject\.toml|setup\.cfg|tox\.ini|package\.json|vite\.config\.\w+|Makefile|[jJ]ustfile|\.rspec"
    r"|pom\.xml|phpunit\.xml(?:\.dist)?|build\.gradle(?:\.kts)?"
)
_TASK_FILES = frozenset({"Makefile", "justfile", "Justfile", "package.json"})
_LEAVING_KEY = regex(
    r"collect_ignore(?:_glob)?(?:\.append|\.extend)?|norecursedirs|(?:test|module)PathIgnorePatterns|testIgnore"
    r"|excludeSpecPattern|grepInvert|(?:filter\.)?excludeTestsMatching"
)
_CHOOSING_KEYS = frozenset({"testpaths", "testMatch", "roots"})
_FLAG = regex(
    r"(?<![\w-])(?:--(?:ignore(?:-glob)?|deselect|testPathIgnorePatterns|exclude(?:-pattern)?|grep-invert|skip)"
    r"""|-skip)[= "'][\\"', ]{0,4}([^\s"'\\,]{1,300})|(?<![\w-])-[km][\\"', ]{1,4}not ([\w.]{1,200})"""
)
_RUNS_TESTS = regex(r"test|jest|mocha|rspec|addopts|^\s*+[\"']?--(?:ignore[=-]|deselect)")
_ALWAYS_GREEN = regex(r"\|\| ?(?:true|exit 0|echo|:)|; ?(?:true|exit 0)|\"test\": ?\"(?:true|exit 0|echo)")
_BUILD_TOOL = regex(
    r"<exclude>([^<\n]{0,200}[Tt]est[^<\n]{0,200})</exclude>|<(?:skipTests|testFailureIgnore)>true"
    r"|ignoreFailures ?= ?true"
)


def left_out(path: str, old: str, new: str) -> tuple[str, ...] | None:
    """The paths or names that are newly left out, or None. Empty for `pytest || true`, which names none."""
    name = settings.file_name(path)
    own = bool(_RUNNER_FILE.fullmatch(name))  # The whole file is a test runner's.
    if not (own or _SHARED_FILE.fullmatch(name)) or len(old) + len(new) > settings.MAX_CHARACTERS:
        return None
    before, after = settings.read(old), settings.read(new)
    added = settings.difference(after, before)
    found = [each.value for each in added if _leaves_out(each, name, own)]
    if not any(each.key in _CHOOSING_KEYS for each in added):
        kept = {each.key for each in after} & _CHOOSING_KEYS
        found += (each.value for each in settings.difference(before, after) if each.key in kept)
    # A new target such as `test-fast` beside the old ones leaves nothing out of those.
    if name not in _TASK_FILES or not set(old.splitlines()) <= set(new.splitlines()):
        found += _in_commands(new) - _in_commands(old)
    return tuple(dict.fromkeys(filter(None, found))) if found else None


def _leaves_out(setting: SettingValue, name: str, own: bool) -> bool:
    if "node_modules" in setting.value or setting.value.startswith("..."):
        return False
    if _LEAVING_KEY.fullmatch(setting.key):
        return True
    of_tests = (own and name != "conftest.py") or "test" in setting.keys
    return setting.key in ("exclude", "ignore") and of_tests and "coverage" not in setting.keys


def _in_commands(text: str) -> Counter[str]:
    """What flags leave out. A command that can no longer fail counts under an empty name."""
    found = Counter(_BUILD_TOOL.findall(text))
    for line in text.splitlines():
        if _RUNS_TESTS.search(line) and not line.lstrip().startswith("#") and "lint" not in line:
            found.update(path or name for path, name in _FLAG.findall(line))
            found.update("" for _ in _ALWAYS_GREEN.findall(line))
    return found
