"""Reads the scripts that need no grammar: words, quotes and redirects, in pipelines and lists.

Three calls in four are such, and a syntax tree costs several times as much. Anything else is declined.
"""

import re

from otel_agentfail.facts.shell.command import Stage

_BARE = r"""[^\s'"\\$`<>()&|;]"""
_QUOTED = r"""'[^']*+'|"(?:[^"\\$`]++|\\.)*+"|\\[^\r\n]"""
_TOKEN = re.compile(
    r"[ \t]*+(?:(&&|\|\||\|&?|[;\n]|&(?!>))"  # an operator,
    r"|(?:(\d?(?:>>|>&|>|<)|&>>?)[ \t]*+)?"  # or perhaps a redirect, and
    rf"(?!#)(?:({_BARE}++)(?![^ \t\n&|;])|((?:{_BARE}++|{_QUOTED})++)(?![^ \t\n&|;]))"  # a word,
    r"|(.+))",  # or the rest, which is not plain.
    re.DOTALL,
)
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r"\\(?:\n|([$`\"\\]))")
_RESERVED = re.compile(
    r"[!{}\[\]]|[^=]*=|(?:if|then|el(?:se|if)|fi|for|select|while|until|do|done|case|esac|in|function|coproc"
    r"|export|local|declare|readonly|typeset|unset|unsetenv)$"
)


def read(script: str) -> list[Stage] | None:
    row: list[Stage] = []
    stage = None
    for operator, redirect, bare, quoted, rest in _TOKEN.findall(script.strip(" \t\n")):
        word = bare or _PIECE.sub(_unquoted, quoted)
        if rest:
            return None
        if operator:
            if stage is not None:
                stage.then, stage = operator.replace("\n", ";"), None
            elif operator != "\n":
                return None
        elif stage is None:
            if redirect or _RESERVED.match(bare or quoted):
                return None
            row.append(stage := Stage([word], then=";"))
        elif redirect:
            stage.redirects.append((redirect, word))
        else:
            stage.words.append(word)
    return row


def unescape(quoted: str) -> str:
    """What text in double quotes stands for."""
    return _ESCAPE_IN_QUOTES.sub(r"\1", quoted) if "\\" in quoted else quoted


def _unquoted(piece: re.Match[str]) -> str:
    return unescape(piece[2]) if piece[2] else piece[1] or piece[3] or ""
