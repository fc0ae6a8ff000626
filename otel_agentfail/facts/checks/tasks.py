"""Tells from its name whether a project's task, goal or script is a check, and of which kind."""

from typing import NamedTuple

from otel_agentfail.checkers import KIND_BY_WORD
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words


class Guess(NamedTuple):
    kind: str
    """Blank if the name does not tell."""
    broad: bool
    """The name covers several kinds, and `kind` is only the likeliest."""


_KINDS = {
    word: kind
    for kind, names in {
        "test": "test tests t spec specs e2e unit integration coverage cov runtests",
        "types": "typecheck typechecks types type typing",
        "lint": "lint linter",
        "build": "build compile assemble",
    }.items()
    for word in names.split()
}
_BROAD = {
    **dict.fromkeys(words("check checks validate verify quality precommit preflight"), "lint"),
    "ci": "test",
    "qa": "test",
    "all": "build",
}
_NO_CHECK = words(
    "watch dev serve start install setup clean deploy publish release generate gen codegen update help "
    "list add remove create new init seed ui open report view info why"
)
_NEVER_A_CHECK = words("watch setup clean")
_FORMATTING = words("format fmt prettier spotless")
_WORD = regex(r"[A-Z]?[a-z][a-z0-9]*")
_LONGEST_NAME = 200


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:_LONGEST_NAME])]


def guess(name: str) -> Guess | None:
    """None if it is surely no check."""
    parts = _words(name)
    if not _NO_CHECK.isdisjoint(parts[:1]) or not _NEVER_A_CHECK.isdisjoint(parts):
        return None
    if "ui" in parts:  # It tests a user interface, or opens a runner's. Only its output tells.
        return Guess("", True)
    if formats(name):
        return Guess("lint", False) if {"check", "verify"} & set(parts) else None
    # `playwright:install` names a runner, and does not run it.
    kinds = _KINDS | KIND_BY_WORD if _NO_CHECK.isdisjoint(parts) else _KINDS
    if kind := next((kinds[word] for word in parts if word in kinds), ""):
        return Guess(kind, False)
    return Guess(next((_BROAD[word] for word in parts if word in _BROAD), ""), True)


def formats(name: str) -> bool:
    parts = _words(name)
    return "lint" not in parts and not _FORMATTING.isdisjoint(parts)


def is_plain(name: str) -> bool:
    """`run_tests` and `check_all` name a check and nothing else. `test_cart` does not."""
    parts = set(_WORD.findall(name)) - {"run", "all"}
    return len(parts) == 1 and any(word in _KINDS or word in _BROAD or word in KIND_BY_WORD for word in parts)
