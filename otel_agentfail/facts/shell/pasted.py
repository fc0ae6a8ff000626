"""Keeps a password that stands in a command's place from being taken for the name of a program.

That happens when one is pasted at a prompt, or follows a stray space as in `TOKEN= x9Kw2 make`. The shell's
complaint may be hidden, as by `2>/dev/null || true`. So a word that does not look like a program's name counts
as one only if the call shows that the shell found it.
"""
# ruff: noqa: E501

from functools import lru_cache
from typing import Final

from otel_agentfail.checkers import BY_COMMAND
from otel_agentfail.facts.shell.command import NOT_FOUND, Command, Execution
from otel_agentfail.model import UNKNOWN
from otel_agentfail.redact import REDACTED, redact
from otel_agentfail.regexes import regex

_LONGEST_NAME: Final = 256
_SHORTEST_SECRET: Final = 6
_MOST_CONCEALED: Final = 16
# By shape, `hunter2` cannot be told from `sqlite3`. So the usual words with digits or capitals are listed.
_LISTED: Final = (
    r"(?:python|pip|pypy|ipython|php|lua|perl|ruby|sqlite|antlr|bzip|bunzip|pm|mp|gpg|nvim|jinja|ext|apache)[\d.]{1,5}"
    r"|base(?:32|64)|(?:md|sha|b)\d{1,3}(?:sum)?|7z[ar]?|k[0369][sd]|k8s|s[35]cmd|e2e|i18n(?:ext)?|[cm][48]|x86|(?:aarch|arm|amd)?64"
    r"|[a-z]{2,8}2[a-z]{2,8}|(?:g|c|clang)\+\+|neo4j|w3m|R|Rscript|MSBuild|Xvfb|VBoxManage"
)  # fmt: skip
_WORD: Final = rf"(?:[a-z]{{1,14}}|{_LISTED})"
_WORDS: Final = rf"{_WORD}(?:[._-]{_WORD}){{0,2}}(?:-\d\d?(?:\.\d\d?)?)?(?:@(?:latest|next|\d\d?(?:\.\d+)*))?"
_CMDLET: Final = (
    r"(?:Add|Clear|Compare|Convert(?:To|From)|Copy|Expand|Export|ForEach|Format|Get|Import|Invoke|Join|Measure|Move"
    r"|New|Out|Pop|Push|Remove|Rename|Resolve|Select|Set|Sort|Split|Start|Stop|Test|Where|Write)-[A-Z][A-Za-z]+"
)  # fmt: skip
_SCRIPT: Final = r".*\.(?:py|sh|bash|[cm]?[jt]s|rb|pl|php|exe|cmd|bat|ps1)"
_PATH: Final = r"(?:[.~$@][^/\\]*|[A-Za-z]:|/?[a-z_-]{3,}|/Users)[/\\].*"
_PROGRAM: Final = regex(rf"{_WORDS}|{_CMDLET}|{_SCRIPT}|{_PATH}|[.:]|\[\[?")
_COMPLAINTS: Final = ("{}: command not found", "{}: not found", "not found: {}", "{}' is not recognized")
_ENDS_SEARCHED: Final = 5_000
# After an assignment the grammar ends a command's name at these signs: `KEY= summer@2024` runs `summer`.
_CUT_NAME: Final = regex(r"= ++((\w++)[@#%:][^\s;&|]*+)")


def forget_names(executions: list[Execution], line: str, output: str) -> list[str]:
    """Make the program unknown wherever it may be a secret. Returns those that the shell did not find."""
    missing = []
    ends = output if len(output) <= 2 * _ENDS_SEARCHED else output[:_ENDS_SEARCHED] + output[-_ENDS_SEARCHED:]
    may_complain = "not found" in ends or "not recognized" in ends
    redacted, uncut = None, _uncut_names(line)
    for execution in executions:
        command = execution.command
        word = uncut.get(command.argv[0], command.argv[0])
        is_missing = execution.exit_code == NOT_FOUND or (may_complain and _is_named(word, ends))
        if is_missing and redacted is None:
            redacted = redact(line)
        if _looks_like_program(word):
            # After `PASSWORD= `, even a plain word is a secret, unless it ran as `gh` does in `GH_TOKEN= gh`.
            is_secret = is_missing and word in line and word not in (redacted or "")
        else:
            is_secret = is_missing or not _was_found(execution)
        if is_secret:
            command.program = UNKNOWN
            if is_missing and len(word) >= _SHORTEST_SECRET and not word.startswith("$"):
                missing.append(word)
    return missing[:_MOST_CONCEALED]


def forget_untried(commands: list[Command], line: str) -> None:
    """The same for a call that was refused, which shows nothing about its commands."""
    uncut = _uncut_names(line)
    for command in commands:
        if not _looks_like_program(uncut.get(command.argv[0], command.argv[0])):
            command.program = UNKNOWN


def conceal(text: str, words: list[str]) -> str:
    """A command line or a line of output, without the words that `forget_names` returned."""
    for word in words:
        text = text.replace(word, REDACTED)
    return text


def _is_named(word: str, output: str) -> bool:
    return any(complaint.format(word) in output for complaint in _COMPLAINTS)


def _was_found(execution: Execution) -> bool:
    return not execution.command.background and bool(execution.succeeded or execution.exit_code)


def _uncut_names(line: str) -> dict[str, str]:
    return {start: whole for whole, start in _CUT_NAME.findall(line)} if "= " in line else {}


def _looks_like_program(word: str) -> bool:
    return word in BY_COMMAND or (len(word) <= _LONGEST_NAME and _has_usual_shape(word))


@lru_cache(maxsize=1024)
def _has_usual_shape(word: str) -> bool:
    return _PROGRAM.fullmatch(word) is not None
