"""`check.covers`: the packages that a check was pointed at, wholly or in part."""

from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Final

from otel_agentfail.facts.checks import packages, runners, selection
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.packages import TOP
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.shell.command import Command
from otel_agentfail.model import UNKNOWN, Value
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_WORD: Final = regex(r"[\w.@*-]+(?:/[\w.@*-]+)*")
_TASK_WORD: Final = regex(r"[a-z0-9]+")
_OF_ALL_PACKAGES: Final = words(
    "run test tests t unit ci all coverage cov check build lint typecheck types type tsc verify fix many"
)
"""The task `test:unit` may run in every package. We cannot say that of `test:billing`."""
_DECIDED_AT_RUN_TIME: Final = regex(r"^!|[\[$]")
"""As in `--filter '!docs'` and `--filter '[origin/main]'`."""
_SELECTING: Final = {"nx": words("-p --projects --project"), "lerna": words("--scope")}
_LEAVING_OUT: Final = words(
    "--exclude --ignore --testPathIgnorePatterns --modulePathIgnorePatterns --ignoreProjects"
)


def covered(command: Command, folder: str, workspace: Workspace) -> Value:
    """`folder` is where the check works."""
    chosen = selection.of(command)
    if command.remote or paths.is_dynamic(folder):
        return UNKNOWN
    given = packages.given(command.name, command.argv) or command.package or _projects(command)
    left_out = _values(command.argv, _LEAVING_OUT)
    if any(map(_DECIDED_AT_RUN_TIME.search, (*given, *left_out))):
        return UNKNOWN
    if given:
        found: Value = _named(given, workspace) or tuple(map(_last_word, given))
    else:
        found = _by_place(command, chosen, folder, workspace)
    if not (left_out and isinstance(found, tuple)):
        return found
    gone = _left_out(left_out, folder, workspace)
    return tuple(name for name in found if name not in gone)


def _values(argv: list[str], options: frozenset[str]) -> tuple[str, ...]:
    parts = [part for word in argv for part in word.split("=", 1)]
    if options.isdisjoint(parts):
        return ()
    return tuple(each for option, value in pairwise(parts) if option in options for each in value.split(","))


def _projects(command: Command) -> tuple[str, ...]:
    """Those that `nx run web:test`, `nx run-many -p api web` and `lerna run test --scope web` name."""
    if not (options := _SELECTING.get(command.name)):
        return ()
    named, is_listing = [*_values(command.argv, options)], False
    for before, word in pairwise(command.argv):
        is_listing = (is_listing or before in options) and not word.startswith("-")
        if is_listing and command.name == "nx":
            named += word.split(",")
        elif command.program == "nx run" and before == "run" and ":" in word:
            named.append(word.partition(":")[0])
    return tuple(dict.fromkeys(named))


def _left_out(given: tuple[str, ...], folder: str, workspace: Workspace) -> set[str]:
    """The packages that are left out whole, by their name or by a folder that holds them."""
    names = tuple(each for each in given if "/" not in each or each.startswith("@"))
    places = [workspace.in_checkout(workspace.resolve(each.rstrip("/*"), folder)) for each in given]
    known = workspace.packages.folders
    below = (name for name in known if any(paths.is_under(known[name], each) for each in places if each))
    return {*_named(names, workspace), *below}


def _by_place(command: Command, chosen: selection.Selection, folder: str, workspace: Workspace) -> Value:
    targets = [workspace.resolve(each, folder) for each in chosen.paths] or [folder]
    inside = [place for each in targets if (place := workspace.in_checkout(each)) is not None]
    found = {workspace.packages.of(_folder_of(place)) for place in inside}
    below = {
        name
        for name, own in workspace.packages.folders.items()
        if any(paths.is_under(own, place) for place in inside)
    }
    if found == {TOP} and not chosen.paths and (hints := _hints(command, chosen)):
        return _named(hints, workspace) or UNKNOWN
    seen = (name for name in found | below if _sees(chosen, workspace.edited_extensions.get(name)))
    return tuple(sorted(seen))


def _folder_of(place: str) -> str:
    return place.rpartition("/")[0] or TOP if paths.extension(place) else place


def _sees(chosen: selection.Selection, edited: set[str] | None) -> bool:
    """`pytest` at the top says nothing of a package in which only TypeScript has changed."""
    return not (chosen.extensions and edited and chosen.extensions.isdisjoint(edited))


def _hints(command: Command, chosen: selection.Selection) -> tuple[str, ...]:
    """The words by which `nx test api` or `make test-api` may name a package."""
    runner = runners.recognise(command)
    task = () if runner and runner.tool else _TASK_WORD.findall(command.program.partition(" ")[2])
    filters = (word for each in chosen.filters for word in _WORD.findall(each))
    return tuple(word for word in (*task, *filters) if word not in _OF_ALL_PACKAGES)


def _named(given: tuple[str, ...], workspace: Workspace) -> tuple[str, ...]:
    """`@acme/api`, `acme-api`, `./packages/api` and `api...` all name the package in `packages/api`."""
    known = workspace.packages.folders
    found = set()
    for each in given:
        last = _last_word(each)
        exact = {name for name, own in known.items() if name != TOP and _is_called(name, own, each, last)}
        # In `@acme/web-api` the scope names the owner, so `web-` is part of the package's own name.
        may_have_prefix = not (exact or each.startswith("@"))
        found |= exact | {
            name for name in known if may_have_prefix and last.endswith((f"-{name}", f"_{name}"))
        }
    return tuple(sorted(found))


def _is_called(name: str, folder: str, given: str, last: str) -> bool:
    if given.startswith(("./", "{")):
        return fnmatchcase(folder, given.strip("{}").removeprefix("./").rstrip("./"))
    return fnmatchcase(name, last) or fnmatchcase(folder.rpartition("/")[2], last)


def _last_word(given: str) -> str:
    return given.strip(".^{}/").rpartition("/")[2].rpartition(":")[2]
