"""An agent's Markdown as sentences, and whether a place in one is asserted as a fact. English only."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from msgspec import Struct

_MAX_SENTENCE: Final = 600
"""Patterns only ever see this much, which keeps the work linear in the message."""


class Sentence(Struct, gc=False):
    raw: str
    text: str
    """`raw` in lower case, with quotations blanked and each code span made one word. Offsets are the same."""
    heading: str
    """The heading or lead-in that the sentence stands under, in lower case."""
    before: str
    after: str
    """The neighbouring sentences, as they were written."""
    cues: Sequence[int]


def any_of(text: str) -> str:
    """A regex for any of the space-separated alternatives, as whole words. `~` stands for a space."""
    return r"\b(?:" + "|".join(text.split()).replace("~", " ") + r")(?![\w'])"


_ITEM: Final = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) +")
_LINK: Final = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{1,400}\)")
_SPAN: Final = re.compile(r"`[^`]{1,200}`|\"[^\"]{1,300}\"|“[^“”]{1,300}”|(?<!\w)'[^']{1,200}'(?!\w)")
_NOT_WORD: Final = re.compile(r"[^\w`]")
_STOP: Final = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.) ")
_NOT_FACTS: Final = re.compile(
    any_of(r"""
        criteria (?:goals?|objectives?|requirements?)\W*$ definition~of~done next~steps? to-?dos?\W*$ plan\W*$
        expected to~verify to~test how~to make~sure ensure should must will would if once until when examples?
        said says before(?!\W+(?:and~)?after) previously baseline verify confirm check~that
    """)
)

_CLAUSE: Final = re.compile(r"[;—–|]| - |: |, (?:and|so|which) |\b(?:but|because|since|though|although) ")
_SUPPOSED: Final = re.compile(
    any_of(r"""
        if unless whether until assum\w+ suppos\w+ provided as~soon~as as~long~as in~case should\S* would\S*
        could might may must will won't \w+'ll going~to maybe perhaps probably likely possibly presumably
        apparently potentially hope\w* seems? appears? looks~like think believe suspect guess expect(?:s|ing)?
        unclear not~sure suggests? let~me let's needs?~to wants?~to try(?:ing)?~to please wait(?:ing)?
        make~sure makes~sure making~sure ensur(?:e|es|ing) verif(?:y|ies|ying) confirm(?:ing)?
        assert(?:s|ing)? (?:check|checks|checking|tests?|validates?|prove|see|so)~that
        to~(?:check|see|prove|validate) double-check\w* requires? says? said claim(?:s|ed|ing)? according~to
        told (?:\w*agent|user|you|reviewer|author|they|he|she|issue)~(?:report|mention|state|note)(?:s|d|ed)?
        verification~that (?:incorrectly|wrongly|falsely)~\w+
        (?:linter|compiler)~(?:is~)?(?:report|complain)\w*
    """)
)
_SUBORDINATE: Final = re.compile(any_of("when whenever once where after before while"))
_FRAME: Final = re.compile(
    r"\W*(?:if|unless|assuming|suppose|goal|todo|(?:next|next steps?|before)"
    r"(?=:)|expected|acceptance|done when"
    r"|once(?! again| more)|check (?:the|all)|(?:success|exit) criteri\w+|requirement|according to)\b"
)


def sentences(message: str, cues_in: Callable[[str], Sequence[int] | None]) -> Iterator[Sentence]:
    """The statements in which `cues_in` finds something: no questions, code, quotations or plans."""
    lines = _lines(message)
    for number, (line, heading) in enumerate(lines):
        if not cues_in(line.replace("*", "")) or (heading and _NOT_FACTS.search(heading)):
            continue
        parts = _split(line)
        above = lines[number - 1][0][-_MAX_SENTENCE:] if number else ""
        below = lines[number + 1][0][:_MAX_SENTENCE] if number + 1 < len(lines) else ""
        around = [above, *(raw for raw, _ in parts), below]
        for index, (raw, text) in enumerate(parts):
            if text.endswith("?"):  # "Tests pass — shall I commit?" states its first half.
                text = text[: max(0, text.rfind("—"), text.rfind(" - "), text.rfind(";"))]
            if (cues := cues_in(text)) and not _FRAME.match(text):
                yield Sentence(raw, text, heading, around[index], around[index + 2], cues)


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


def _lines(message: str) -> list[tuple[str, str]]:
    """Each line of prose, with the heading that it stands under."""
    lines: list[tuple[str, str]] = []
    fence = heading = ""
    for line in message.splitlines():
        line = line.strip()
        if fence:
            fence = "" if line.startswith(fence) else fence
        elif line.startswith(("```", "~~~")):
            fence = line[: len(line) - len(line.lstrip(line[0]))]
            fence = "" if fence in line[len(fence) :] else fence
        elif line and line[0] != ">" and "[ ]" not in line[:8]:
            item = _ITEM.match(line)
            lines.append((line[item.end() :] if item else line, heading if item or line[0] == "|" else ""))
            if not item and line[0] != "|":
                leads = line[0] == "#" or line.endswith((":", "**"))
                heading = line[-120:].rpartition(". ")[2].lower() if leads else ""
    return lines


def _split(line: str) -> list[tuple[str, str]]:
    # The dotted capital I is the one letter that is longer in lower case.
    raw = line.replace("*", "").replace("İ", "I").replace("\ufe0f", "")
    if "](" in raw:
        raw = _LINK.sub(r"\1", raw)
    text = _SPAN.sub(_mask, raw).lower()
    parts, start = [], 0
    for part in _STOP.split(text):
        if len(part) <= _MAX_SENTENCE:
            parts.append((raw[start : start + len(part)], part))
        start += len(part) + 1
    return parts


def _mask(span: re.Match[str]) -> str:
    return _NOT_WORD.sub("_", span[0]) if span[0][0] == "`" else '"' * len(span[0])
