"""The fields that tell rules what a check speaks for: which part of the project, and which kinds of claim.

Users' rules compare these fields, so they are read from `check.target` alone, and `tests/slow` is among the
paths of `pytest --ignore-glob tests/slow`. The ledger uses `selection`, which knows each tool's options.
"""

from collections.abc import Sequence
from itertools import pairwise

from otel_agentfail.facts.checks import packages, runners
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.shell.command import Execution
from otel_agentfail.model import Fields
from otel_agentfail.regexes import regex
from otel_agentfail.tables import distinct, words

_MOST_PATHS = 16
_DEEPEST = 16
_PATH = regex(r"[^\s:\[*?$]*")
_LOOKS_LIKE_PATH = regex(r"/|\.[a-z]{1,4}$")
_FLAGS = regex(r"-[qvxs]{1,8}")
_EVERYTHING = "."
_COMPILES_FIRST = words(
    """go golangci-lint staticcheck cargo mvn mvnw mvnd gradle gradlew dotnet swift mix sbt xcodebuild tsc
    vue-tsc next"""
)
_TEST_SCRIPT = regex(r"(?:^|[_.-])(?:tests?|repro|reproduce|verify|edge_cases?)[_.\d-]")
_RUNS_ANYTHING = regex(r"\b(?:check|checks|ci|verify|validate|preflight|qa|all|pre-commit)\b")


def added(checks: Sequence[Fields], execution: Execution, workspace: Workspace) -> list[Fields]:
    """A command's checks, each with these fields."""
    return [check | _fields(check, execution, workspace) for check in checks]


def _fields(check: Fields, execution: Execution, workspace: Workspace) -> Fields:
    """A check that names no path is pointed at its working folder. Test names and filters are ignored."""
    command = execution.command
    kind, runner, target = str(check["check.kind"]), str(check["check.runner"]), str(check["check.target"])
    named = _named_paths(runner, target, command.argv)
    resolved = (workspace.resolve(word, command.cwd) for word in named or [_EVERYTHING])
    selected = set(map(workspace.relative, resolved))
    fields: Fields = {
        "check.paths": tuple(sorted(selected)),
        "check.under": _with_parents(selected),
        "check.shows": _shows(kind, runner),
    }
    if limited := packages.named(command.name, command.argv):
        fields["check.packages"] = limited
    if kind == "lint" and runners.is_formatter(runner):
        fields["check.formatting"] = True
    if not named and selected != {_EVERYTHING}:  # `cd web && npm test` selects that folder.
        fields["check.target"] = " ".join([target, *selected])
    return fields


def note(check: Fields, workspace: Workspace) -> None:
    """Record whether a test runner has been used. Until one is, a script like `test_x.py` shows "test"."""
    kind = check["check.kind"]
    workspace.has_test_runs |= kind == "test"
    if kind == "script" and not workspace.has_test_runs and _TEST_SCRIPT.search(str(check["program"])):
        check["check.shows"] = ("script", "test")


def _named_paths(runner: str, target: str, argv: list[str]) -> tuple[str, ...]:
    operands = target.removeprefix(runner).split()
    fixed = [found[0].removesuffix("...") for word in operands if (found := _PATH.match(word))]
    # The target has lost the slashes that show `./api` and `api/` to be folders.
    folders = {word.removeprefix("./").rstrip("/") for word in argv if "/" in word}
    if runner == "pytest":  # Its operands are all paths.
        folders.update(
            word for before, word in pairwise(argv) if before[:1] != "-" or _FLAGS.fullmatch(before)
        )
    return distinct([*filter(_LOOKS_LIKE_PATH.search, fixed), *filter(folders.__contains__, fixed)])[
        :_MOST_PATHS
    ]


def _with_parents(selected: set[str]) -> tuple[str, ...]:
    under = {_EVERYTHING, *selected}
    for parts in (path.split("/") for path in selected):
        under.update("/".join(parts[:depth]) for depth in range(1, min(len(parts), _DEEPEST)))
    return tuple(sorted(under - {""}))


def _shows(kind: str, runner: str) -> tuple[str, ...]:
    """The kinds of claim that a pass supports. `go test` also shows that the code builds."""
    program, _, task = runner.partition(" ")
    if kind == "lint" and runners.is_formatter(runner):  # `cargo fmt --check` compiles nothing.
        return (kind,)
    if kind == "lint" and program not in ("ruff", "biome") and _RUNS_ANYTHING.search(task or program):
        return ("build", "lint", "types")
    if kind == "build" or program in _COMPILES_FIRST:
        return tuple(sorted({kind, "build", "types"}))
    return (kind,)
