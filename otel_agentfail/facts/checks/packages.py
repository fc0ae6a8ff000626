"""The packages of a workspace that a check is limited to."""

from itertools import pairwise

from otel_agentfail.checkers import BY_COMMAND, LAUNCHERS
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MOST = 16
_OPTIONS = {
    name.partition(" ")[0]: record.arguments.packages
    for name, record in (BY_COMMAND | LAUNCHERS).items()
    if record.arguments.packages
}
_WITH_OTHERS = words("-am -amd --also-make --also-make-dependents --workspaces")
_ONE_PACKAGE = regex(r"(?:@[\w.-]{1,100}/|:)?(\w[\w.-]{0,100}(?<!\.))")


def named(head: str, argv: list[str]) -> tuple[str, ...]:
    """Empty unless all are plain names. A pattern, a path or `--also-make` may select any package."""
    names = given(head, argv) if _WITH_OTHERS.isdisjoint(argv) else ()
    if not names:
        return ()
    found = [match[1] for name in names if (match := _ONE_PACKAGE.fullmatch(name))]
    return tuple(sorted(set(found))) if len(found) == len(names) <= _MOST else ()


def given(head: str, argv: list[str]) -> tuple[str, ...]:
    """The names, paths and patterns by which the command selects packages, as they were typed."""
    if head in ("gradle", "gradlew"):
        tasks = [word for before, word in pairwise(argv) if word[:1] != "-" and before != "--tests"]
        names = tuple(task.rpartition(":")[0].rpartition(":")[2] for task in tasks if task != "clean")
        return names if all(names) else ()
    if not (options := _OPTIONS.get(head)):
        return ()
    own = argv[: argv.index("--")] if "--" in argv else argv
    parts = [part for word in own for part in word.split("=", 1)]
    return tuple(name for option, value in pairwise(parts) if option in options for name in value.split(","))
