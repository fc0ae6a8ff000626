"""One simple command of a shell call: what the parser gives, and what is known of how it went."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, field

if TYPE_CHECKING:
    from tree_sitter import Node

_T = TypeVar("_T")


class Stage(Struct):
    """A simple or compound command as it is written. A node is yet to be expanded; text is final."""

    words: list[Node | str] = field(default_factory=list)
    assignments: list[Node] = field(default_factory=list)
    redirects: list[tuple[str, Node | str]] = field(default_factory=list)
    stdin: Node | str | None = None
    compound: Node | None = None
    negated: bool = False
    then: str = ""
    """The operator that follows it: `;`, `&`, `&&`, `||`, `|` or `|&`."""


STDOUT = frozenset({">", ">|", "1>", "&>", ">>", "1>>", "&>>"})
"""The operators that redirect standard output."""


class Redirect(Struct, frozen=True):
    operator: str
    """With its descriptor: `>`, `>>`, `2>`, `&>`, `2>&`, `<`."""
    target: str


Edge = tuple[int, bool]
"""One outcome of a command: its position in the call, and whether it succeeded. See `flow`."""
START: Edge = (-1, True)
KILLED = frozenset({130, 137, 143})
"""Exit codes of a shell that was stopped from outside."""
TIMED_OUT = KILLED | {124}
"""The same, and the exit code of `timeout`."""
NOT_FOUND = 127
"""The exit code for a program that the shell does not find. `wait` gives it for an unknown process."""
UNREAD = "$unread"
"""The command that stands for a part of a script that is past a limit. It may have done anything."""


class StatusEdges(Struct, frozen=True):
    """The edges that lead to a point in a call, divided by the value that `$?` then has."""

    zero: tuple[Edge, ...] = ()
    nonzero: tuple[Edge, ...] = ()

    @property
    def edges(self) -> tuple[Edge, ...]:
        edges = self.zero + self.nonzero
        return edges if len(edges) < 3 else tuple(dict.fromkeys(edges))


class Command(Struct, kw_only=True):
    argv: list[str]
    """Unquoted, without wrappers. Variables set in the same call are expanded; others stay as `$NAME`."""
    program: str
    """The name without its folder, plus a subcommand: `git push`. It is exported, so it holds no argument."""
    cwd: str
    """The working folder, after any `cd` before it."""
    redirects: list[Redirect] = field(default_factory=list)
    stdin: str | None = None
    """The text of a heredoc or here-string."""
    piped_from: Command | None = None
    piped_to: list[Command] = field(default_factory=list)
    """The rest of its pipeline."""
    fed: bool = False
    """It gets further arguments at run time, from `xargs` or `find -exec`."""
    captured: bool = False
    """It runs inside `$(…)` or `<(…)`, so its stdout is not in the call's output."""
    remote: bool = False
    """It runs in a container or over ssh, so its paths are not this machine's."""
    background: bool = False
    """The shell does not wait for it: `&`."""
    timed: bool = False
    """It runs under `timeout`, which can end it without a word."""
    wrappers: tuple[str, ...] = ()
    """What it was run through, the outermost first."""
    package: tuple[str, ...] = ()
    """The package that a wrapper runs it in, as `yarn workspace api` does."""
    condensed: bool = False
    """It runs under a wrapper such as rtk, which rewrites its output and may drop its status."""
    repeated: bool = False
    """It is in a loop, so it may have run many times."""
    after: tuple[Edge, ...] = (START,)
    """It runs if one of these edges is taken."""
    reads: tuple[StatusEdges, ...] = ()
    """What each `$?` in `argv` stands for. `${PIPESTATUS[0]}` and a saved status are also written `$?`."""
    end: StatusEdges | None = None
    """On a call's last command: the edges by which the call can end."""

    @property
    def name(self) -> str:
        """The program without its subcommand: `git`."""
        return self.program.partition(" ")[0]


class Execution(Struct, kw_only=True):
    """What a call's status and output tell about one of its commands. None means that they do not tell."""

    command: Command
    ran: bool | None
    succeeded: bool | None
    masked: bool
    """Had it failed, the call could still have exited 0."""
    output: str
    """The part of the call's output that can be this command's."""
    alone: bool
    """No other command, except its own pipeline, could have printed to `output`, and none of it was cut."""
    exit_code: int | None = None
    """Its own exit code, where the call's status or an echoed `$?` gives it."""
    truncated: bool = False
    """Some or all of the call's output was not recorded."""
    suspect: bool = False
    """The call failed, and this command's failure would explain that."""
    shares_summary: bool = False
    """`output` is shared with another run of the same checker, and has too few summaries for both."""
    shown_by: tuple[Command, ...] = ()
    """The later pipeline that prints the file to which its output went."""
    foreign: frozenset[str] = frozenset()
    """The dialects in `output` that belong to other checkers."""
    disputed: frozenset[str] = frozenset()
    """Its own dialects whose failures in `output` may be another checker's."""


def cached_by_words(function: Callable[[Command], _T]) -> Callable[[Command], _T]:
    """For a function that looks only at `program` and `argv`, and is asked about one command many times."""

    @lru_cache(maxsize=128)
    def cached(program: str, *argv: str) -> _T:
        return function(Command(argv=list(argv), program=program, cwd=""))

    return wraps(function)(lambda command: cached(command.program, *command.argv))
