"""The folders that a session may work in: its workspace, its worktrees, and what the person has named."""

from typing import Final

from otel_agentfail.facts.files import paths
from otel_agentfail.regexes import regex

_MOST_FOLDERS: Final = 32
_MOST_PROMPT: Final = 20_000
_AGENTS_WORKTREE: Final = regex(r"(.{1,4096}?)/(?:\.claude/|\.)worktrees/[^/]+")
_NAMED_PATH: Final = regex(r"(?<![\w/.:~-])(?:~|\.\.|[A-Za-z]:)?(?:[/\\][\w.@+-]{1,100}){1,30}")
_TOO_WIDE: Final = regex(r"(?:[A-Z]:)?(?:/[^/]+|/(?:Users|home)/[^/]+)|~")
"""`/review` is a command, and a home folder is no place of work."""


class Checkouts:
    def __init__(self) -> None:
        self._worktrees: list[str] = []
        self._named: list[str] = []
        self._prompt = ""

    def add_worktree(self, path: str) -> None:
        self._worktrees = [path, *self._worktrees][:_MOST_FOLDERS]

    def hear(self, prompt: str, root: str) -> None:
        """Note the folders outside the workspace that a prompt names."""
        if prompt is self._prompt:
            return
        self._prompt = prompt
        with_slashes = (word for word in prompt[:_MOST_PROMPT].split() if "/" in word or "\\" in word)
        named = _NAMED_PATH.findall(" ".join(with_slashes))
        found = (paths.resolve(each.rstrip("."), root, root) for each in named)
        outside = [each for each in found if not (_TOO_WIDE.fullmatch(each) or paths.relative(each, root))]
        self._named = [*dict.fromkeys([*outside, *self._named])][:_MOST_FOLDERS]

    def worktree(self, path: str) -> str:
        """The worktree that the agent has added, and that holds the path, or else nothing."""
        for each in self._worktrees:
            if paths.relative(path, each):
                return each
        return ""

    def was_named(self, path: str) -> bool:
        return any(paths.relative(path, each) for each in self._named)

    def of(self, path: str, root: str) -> str:
        """The checkout of the project that holds the path. Nothing for a path that is in none."""
        if added := self.worktree(path):
            return added
        if "worktrees/" in path and (made := _AGENTS_WORKTREE.match(path)):
            return made[0]
        if paths.relative(path, root):
            return root
        main = _AGENTS_WORKTREE.match(root)
        return main[1] if main and paths.relative(path, main[1]) else ""
