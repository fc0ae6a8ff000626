"""An agent's Markdown as lines, and as English sentences for the claims that are told by a pattern.

These sentences are not those of `sentences`, which the grammar reads. Patterns need the quotations masked,
and only the lines that hold a cue are cut up for them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from msgspec import Struct

from otel_agentfail.regexes import regex

MAX_SENTENCE: Final = 600
"""Patterns only ever see this much, which keeps the work linear in the message."""
_MAX_HEADING: Final = 120
CODE_SPAN: Final = r"`[^`]{1,200}`"
QUOTATION: Final = r'"[^"]{1,300}"'
NO_ABBREVIATION: Final = r"(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.)"


class MarkdownLine(Struct, gc=False):
    text: str
    heading: str = ""
    """For an item of a list or a row of a table, the heading or lead-in above it, in lower case."""
    leads: bool = False
    """Whether it is a heading or a lead-in itself."""
    quoted: bool = False
    """Whether it is code, a quotation or a box that is not ticked, none of which the agent asserts."""


class MaskedSentence(Struct, gc=False):
    raw: str
    text: str
    """`raw` in lower case, with quotations blanked and each code span made one word. Offsets are the same."""
    before: str
    after: str
    """The neighbouring sentences, as they were written."""
    cues: Sequence[int]


def whole_words(verbose: str) -> re.Pattern[str]:
    """Compile a verbose regular expression so that it matches only whole words."""
    return regex(rf"\b(?x:{verbose})(?![\w'])")


_ITEM: Final = regex(r"(?:[-*+•]|\d{1,3}[.)]) +")
_OPEN_BOX: Final = regex(r".{0,5}\[ \]")
_LINK: Final = regex(r"\[([^\[\]]{1,200})\]\([^()\s]{1,400}\)")
_SPAN: Final = regex(rf"{CODE_SPAN}|{QUOTATION}|“[^“”]{{1,300}}”|(?<!\w)'[^']{{1,200}}'(?!\w)")
_NOT_WORD: Final = regex(r"[^\w`]")
_STOP: Final = regex(rf"(?<=[.!?]){NO_ABBREVIATION} ")
# What stands under a heading such as "Next steps" or "Expected:" is not stated as a fact.
_NOT_FACTS: Final = whole_words(r"""
    criteria | (?:goals?|objectives?|requirements?)\W*$ | definition\sof\sdone | next\ssteps? | to-?dos?\W*$
    | plan\W*$ | expected | to\sverify | to\stest | how\sto | make\ssure | ensure | should | must | will
    | would | if | once | until | when | examples? | said | says | before(?!\W+(?:and\s)?after) | previously
    | baseline | verify | confirm | check\sthat
""")

_CLAUSE: Final = regex(r"[;—–|]| - |: |, (?:and|so|which) |\b(?:but|because|since|though|although) ")
_SUPPOSED: Final = whole_words(r"""
    if | unless | whether | until | assum\w+ | suppos\w+ | provided | as\ssoon\sas | as\slong\sas | in\scase
    | should\S* | would\S* | could | might | may | must | will | won't | \w+'ll | going\sto | maybe | perhaps
    | probably | likely | possibly | presumably | apparently | potentially | hope\w* | seems? | appears?
    | looks\slike | think | believe | suspect | guess | expect(?:s|ing)? | unclear | not\ssure | suggests?
    | let\sme | let's | needs?\sto | wants?\sto | try(?:ing)?\sto | please | wait(?:ing)? | make\ssure
    | makes\ssure | making\ssure | ensur(?:e|es|ing) | verif(?:y|ies|ying) | confirm(?:ing)?
    | assert(?:s|ing)? | (?:check|checks|checking|tests?|validates?|prove|see|so)\sthat
    | to\s(?:check|see|prove|validate) | double-check\w* | requires? | says? | said | claim(?:s|ed|ing)?
    | according\sto | told
    | (?:\w*agent|user|you|reviewer|author|they|he|she|issue)\s(?:report|mention|state|note)(?:s|d|ed)?
    | verification\sthat | (?:incorrectly|wrongly|falsely)\s\w+
    | (?:linter|compiler)\s(?:is\s)?(?:report|complain)\w*
""")
_SUBORDINATE: Final = whole_words("when | whenever | once | where | after | before | while")
_NOT_A_STATEMENT: Final = regex(
    r"\W*(?:if|unless|assuming|suppose|goal|todo|(?:next|next steps?|before)(?=:)"
    r"|expected|acceptance|done when"
    r"|once(?! again| more)|check (?:the|all)|(?:success|exit) criteri\w+|requirement|according to)\b"
)


def sentences(
    message: list[MarkdownLine], cues_in: Callable[[str], Sequence[int] | None]
) -> Iterator[MaskedSentence]:
    """The statements in which `cues_in` finds something: no questions, code, quotations or plans."""
    own = [(line.text, line.heading) for line in message if not line.quoted]
    for number, (line, heading) in enumerate(own):
        if not cues_in(line.replace("*", "")) or (heading and _NOT_FACTS.search(heading)):
            continue
        parts = _split(line)
        above = own[number - 1][0][-MAX_SENTENCE:] if number else ""
        below = own[number + 1][0][:MAX_SENTENCE] if number + 1 < len(own) else ""
        around = [above, *(raw for raw, _ in parts), below]
        for index, (raw, text) in enumerate(parts):
            if text.endswith("?"):  # "Tests pass — shall I commit?" states its first half.
                text = text[: max(0, text.rfind("—"), text.rfind(" - "), text.rfind(";"))]
            if (cues := cues_in(text)) and not _NOT_A_STATEMENT.match(text):
                yield MaskedSentence(raw, text, around[index], around[index + 2], cues)


def clause_start(text: str, position: int) -> int:
    """Where the clause that holds `position` begins."""
    return max((match.end() for match in _CLAUSE.finditer(text, 0, position)), default=0)


def clause_end(text: str, position: int) -> int:
    match = _CLAUSE.search(text, position)
    return match.start() if match else len(text)


def asserted(text: str, position: int) -> bool:
    """Whether nothing leads up to `position` that makes it a hedge, condition, plan or hearsay."""
    lead = text[clause_start(text, position) : position]
    # "After the fix, tests pass" is a fact, and "merge after tests pass" is not.
    return not (_SUPPOSED.search(lead) or _SUBORDINATE.search(lead.rpartition(",")[2]))


def lines(message: str) -> Iterator[MarkdownLine]:
    fence = heading = ""
    for line in message.splitlines():
        line = line.strip()
        if fence:
            fence = "" if line.startswith(fence) else fence
            yield MarkdownLine(line, quoted=True)
        elif line.startswith(("```", "~~~")):
            fence = line[: len(line) - len(line.lstrip(line[0]))]
            fence = "" if fence in line[len(fence) :] else fence
        elif line.startswith(">") or _OPEN_BOX.match(line):
            yield MarkdownLine(line, quoted=True)
        elif item := _ITEM.match(line):
            yield MarkdownLine(line[item.end() :], heading)
        elif line.startswith("|"):
            yield MarkdownLine(line, heading)
        elif line:
            leads = line[0] == "#" or line.endswith((":", "：", "**"))
            heading = line[-_MAX_HEADING:].rpartition(". ")[2].lower() if leads else ""
            yield MarkdownLine(line, leads=leads)


def plain(line: str) -> str:
    """A line without its emphasis and the addresses of its links."""
    # The dotted capital I is the one letter that is longer in lower case.
    line = line.replace("*", "").replace("İ", "I").replace("\ufe0f", "")
    return _LINK.sub(r"\1", line) if "](" in line else line


def _split(line: str) -> list[tuple[str, str]]:
    raw = plain(line)
    text = _SPAN.sub(_mask, raw).lower()
    parts, start = [], 0
    for part in _STOP.split(text):
        if len(part) <= MAX_SENTENCE:
            parts.append((raw[start : start + len(part)], part))
        start += len(part) + 1
    return parts


def _mask(span: re.Match[str]) -> str:
    return _NOT_WORD.sub("_", span[0]) if span[0][0] == "`" else '"' * len(span[0])
