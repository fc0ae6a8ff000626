"""Searches that could not have found what they were for: a pattern in the wrong dialect, or a refusal."""

import re
from typing import Final

from otel_agentfail.facts import terms
from otel_agentfail.facts.shell.command import Execution
from otel_agentfail.facts.shell.options import Options
from otel_agentfail.regexes import regex

_BASIC_GREPS: Final = ("grep", "ggrep", "git grep")
_EXTENDED: Final = ("-E", "-P", "--extended-regexp", "--perl-regexp")
_FIXED: Final = ("-F", "--fixed-strings")
# A bar between two names. In `a || b`, `x |> f` and `| cell |` the bar itself is what is wanted.
_BARE_BAR: Final = regex(r"(?<=[^\s|\\\[])\|(?=[^\s|>=\]])")
_ESCAPED_BAR: Final = regex(r"(?<=[^\s|])\\\|(?!\\\|)(?=[^\s|>=])")

_NO_PATH: Final = regex(r"no such file|is a directory|not a directory|no matches found", re.IGNORECASE)
_NOT_STARTED: Final = regex(
    r"command not found|: not found|regex parse error|unmatched |not balanced|not a git repository"
    r"|(?:unrecognized|unknown|invalid|illegal) (?:option|flag|file type|regular|predicate)"
    r"|no files were searched|no matches found: -",
    re.IGNORECASE,
)
_ERROR_STATUS: Final = 2


def has_escaped_bar(pattern: str) -> bool:
    r"""In an extended regex, such as ripgrep's, `a\|b` looks for the text `a|b`."""
    return _ESCAPED_BAR.search(pattern) is not None and _BARE_BAR.search(pattern) is None


def is_wrong_dialect(program: str, given: Options, pattern: str) -> bool:
    """`grep "a|b"` looks for a literal bar, although the same pattern means "a or b" to ripgrep."""
    if program == "fgrep" or given.has(*_FIXED):
        return bool(_BARE_BAR.search(pattern) or _ESCAPED_BAR.search(pattern))
    if program in _BASIC_GREPS and not given.has(*_EXTENDED):
        return _BARE_BAR.search(pattern) is not None and "\\|" not in pattern
    return has_escaped_bar(pattern)


def was_refused(execution: Execution, complaints: list[str], places: list[str], wanted: str) -> bool:
    """Whether no file was searched. `complaints` are the lines of its output that are error messages."""
    if execution.succeeded:
        return False
    if execution.alone and any(map(_NOT_STARTED.search, complaints)):
        return True
    return _lacks_places(execution, complaints, places) and not names_the_place(wanted, places)


def _lacks_places(execution: Execution, complaints: list[str], places: list[str]) -> bool:
    if execution.exit_code == _ERROR_STATUS and not execution.output.strip():
        # Its complaint was thrown away. With several places, only one of them may have been missing.
        return len(places) == 1
    missing = {word.strip(":'‘’`") for line in complaints if _NO_PATH.search(line) for word in line.split()}
    return bool(places) and missing.issuperset(places)


def names_the_place(wanted: str, places: list[str]) -> bool:
    """If `grep -r billing src/billing` finds no such folder, that does show that there is no `billing`."""
    sought = set(terms.of_pattern(wanted))
    return any(not sought.isdisjoint(terms.of_path(place)) for place in places)
