"""Regular expressions that cost nothing until they are needed: Python's own, and RE2's."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, AnyStr, cast

Finder = Callable[[str | bytes], Sequence[int] | None]
"""Gives the numbers of the patterns that match in a text."""


class _Deferred:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self.flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` and `pickle` ask an empty object for such names.
            raise AttributeError(name)
        found = getattr(re.compile(self.pattern, self.flags), name)
        setattr(self, name, found)
        return found


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, but it compiles on first use, since a run needs few of our hundreds of patterns.

    Use it through its methods. The functions of `re` do not accept it.
    """
    return cast("re.Pattern[AnyStr]", _Deferred(pattern, flags))


def options(of_bytes: bool = False, **settings: object) -> Any:
    """RE2 must not log a bad pattern to stderr, since the caller reports it or ignores it.

    A pattern that is `of_bytes` takes each byte for a character, and its automaton is quicker to build.
    """
    import re2

    if of_bytes:
        settings["encoding"] = re2.Options.Encoding.LATIN1
    made = re2.Options()
    for name, value in {"log_errors": False, **settings}.items():
        setattr(made, name, value)
    return made


def compiled(pattern: str | bytes, **settings: Any) -> Any:
    import re2

    return re2.compile(pattern, options(**settings))


def finder(patterns: Iterable[str | bytes], *, anywhere: bool = True, **settings: Any) -> Finder:
    """Many patterns as one automaton. Unless they may match `anywhere`, they match at the text's start."""
    import re2

    together = (re2.Set.SearchSet if anywhere else re2.Set.MatchSet)(options(**settings))
    for pattern in patterns:
        together.Add(pattern)
    together.Compile()
    find: Finder = together.Match
    return find
