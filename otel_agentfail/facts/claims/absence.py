"""Sentences that flatly say that a thing does not exist or is not used, and what that thing is.

Two patterns find the wording, by whether it follows the thing ("`parse` is unused") or comes before it
("nothing calls `parse`"). `_is_flat` then drops what is hedged, limited to one file or about something that
the agent has just removed, and `_about` works out the terms by which the claim is matched to a search.
"""

import re
from collections.abc import Iterator
from typing import Final

from msgspec import Struct

from otel_agentfail.facts import terms
from otel_agentfail.facts.claims.prose import MaskedSentence, asserted, clause_end, clause_start, whole_words
from otel_agentfail.regexes import regex

_ADVERBS: Final = r"(?:(?:\w{3,12}ly|also|all|both|just|indeed|even|ever|still|being|in fact) ){0,2}"
_BE: Final = r"(?: is| are|'s|'re)"
_USED: Final = "(?:used|called|referenced|imported|invoked|defined|implemented|tested)"
_USES: Final = (
    r"(?:callers?|call ?sites?|references?|usages?|uses|consumers?|importers?|imports|mentions?|"
    r"(?:unit |existing )?tests?(?: coverage)?)"
)
_WHICH: Final = r"(?:(?:other|external|internal|direct|actual|test) )?"
_WHOLE: Final = r"\b(?:project|repo|repository|codebase|code|app|library|package|crate|sdk|api|we|you)"

CUE: Final = (
    r"unused|unreferenced|untested|\bdead\b|nowhere|anywhere|nobody|no one|\blacks\b"
    r"|nothing (?:else|in|\w+ly|calls|uses|references|imports|reads|invokes|cover|depends)"
    rf"|(?:not|n't|never) (?:gets )?{_ADVERBS}(?:{_USED}|exist|have|use|contain|support)\b"
    rf"|(?:{_BE}| has| have) {_ADVERBS}(?:no|zero) |there{_BE}(?: not|n't) a"
    rf"|\b(?:no|zero) {_WHICH}(?:{_USES}|code|file)"
    r"|\bexists?\b|in (?:the|this) (?:project|repo|codebase)|(?:is|are) (?:defined|configured|implemented)"
)

_AFTER_SUBJECT: Final = regex(
    # "is unused"
    rf"{_BE} {_ADVERBS}"
    r"(?:unused|unreferenced|untested|dead(?: code|(?= ?(?:$|[.,;—])))|(?:used |defined )?nowhere)\b"
    # "is never called"
    rf"|{_BE}(?: {_ADVERBS}(?:not|never)|n't) {_ADVERBS}(?:{_USED}\b|\w+ anywhere)"
    # "does not exist"
    rf"| {_ADVERBS}do(?:es)?(?: not|n't) {_ADVERBS}"
    rf"(?:exist\b|(?:appear|occur|show up) anywhere|have any {_USES}\b)"
    # "has no callers"
    rf"| ha(?:s|ve) {_ADVERBS}(?:no|zero) {_WHICH}{_USES}\b"
    r"| (?:appears|exists|occurs) nowhere| never gets (?:called|used)"
    # "`parse`: unused", in a list or a table
    r"|(?:^|(?<=`)(?::| [-—–|])) ?"
    rf"(?:unused|dead code|(?:not|never) {_USED}(?: anywhere)?)(?= ?(?:$|[.;|(—]))"
)
_BEFORE_SUBJECT: Final = regex(
    # "there is no"
    rf"\bthere{_BE}(?: {_ADVERBS}(?:no|zero)|(?: not|n't) (?:any|an?)) "
    # "the project does not use"
    rf"|{_WHOLE} {_ADVERBS}"
    rf"(?:do(?:es)?(?: not|n't) {_ADVERBS}(?:have|use|contain|support)|ha(?:s|ve) no|lacks) "
    # "nothing else calls"
    r"|\b(?:nothing|nobody|no one|no (?:other )?(?:code|files?|tests?)) (?:else )?(?:in (?:\S+ ){1,2})?"
    rf"{_ADVERBS}(?:calls|uses|references|imports|reads|invokes|covers?|depends on)\b"
    # "no references to"
    rf"|(?:^\W*|[,:;—–-] |\b(?:found|and|so) )(?:no|zero) {_WHICH}"
    rf"(?={_USES}(?: ?$| ?[.,;—)]| (?:of|to|for|in|anywhere|found|exists?|outside|at all)\b))"
    # "no retry logic exists"
    r"|(?:^\W*|[,:;—–-] |\b(?:and|so|but) )no (?=(?:[^\s,;:—]+ ){1,6}(?:exists?|anywhere|"
    r"in (?:the|this) (?:project|repo|repository|codebase)|(?:is|are) (?:defined|configured|implemented))\b)"
)
_SUBJECT_END: Final = regex(
    r"[,(]|\.$| (?:in|inside|within|under|at|on|from|outside|across|anywhere|here|yet|that|which|so|and|"
    r"exists?|is|are|with|between|beyond|by)\b"
)
_SUBJECT_START: Final = regex(
    r".*(?:\((?!.*\))|(?:\b(?:that|confirms|confirmed|shows|means|see|found|so|is)|(?<!`)(?:,| and)) (?=\S))"
)
# "There are no references left" reports the agent's own removal.
_REMOVAL: Final = whole_words(r"""
    no\slonger | any\s?more | no\smore | now | remain\w* | left | leftover | lingering | stale | dangling
    | old | (?<!be\s)(?<!ly\s)(?:removed|deleted|renamed)
""")
_QUALIFIED: Final = whole_words(r"""
    if | unless | when | whenever | until | except | as\sfar\sas | i\sthink | i\scan\s(?:see|find|tell)
    | correctly | properly | needed | necessary
""")
_ONE_FILE: Final = regex(
    r"\b(?:in|within|inside|from) (?:(?:this|that|the|the same) (?:\S+ )?"
    r"(?:file|function|method|class|diff|directory|folder)\b"
    r"|(?:the )?`?[\w./-]+\.[a-z]{1,5}\b(?![\w/]|`?(?:,| or| and) ))"
)
_A_FILE: Final = regex(r"(?:\w\.[a-z]{1,5}`?|\bfile)$")
_ONLY_THERE: Final = regex(r"(?:not|n't) (?:yet )?(?:look|search|check)ed|only (?:look|search|check)ed")
# "It doesn't exist, so I'll create it" only says that a name is free.
_NAME_IS_FREE: Final = regex(r"\W*(?:it|they) do(?:es)?(?: not|n't) exist")
_CREATING: Final = regex(r"\b(?:let me|let's|i'll|i will) (?:create|add|write)\b")
_THAT_THING: Final = regex(r"(?:this|that|these|those) (?:helper|constant|variable|symbol|export|field)s?$")
_SEARCHING_ON: Final = regex(r"\b(?:let me|let's|i'll) (?:\w+ )?(?:try|search|widen|broaden|look|grep)")
# "There is no need" and "there are no errors" are about nothing that could be searched for.
_NOT_A_THING: Final = regex(
    r"(?:(?!\w+ (?:to|for|of) )[\w-]+ )??"
    + whole_words(r"""
        need | needs | way | reason | point | problems? | issues? | errors?(?!\shandl) | warnings? | failures?
        | differences? | changes? | risk | harm | doubt | guarantee | conflicts? | regressions? | match
        | matches | results? | hits? | output | impact | effect | benefit | time | access | permissions?
        | choice | idea | evidence | indication | rush | cost | downside | bugs? | actions? | work | to
        | enough | findings? | further | actionable
    """).pattern
)
_ARGUMENTS: Final = regex(r"(?<=\w)\([^()]*\)")
_NAME: Final = regex(r"`[^`]+`|\b\w+(?:_|[a-z][A-Z])\w+")
_EVERYWHERE: Final = regex(
    r"(?:any|no)where\b|unused|unreferenced|untested|\bdead\b|\bnothing\b|\bnobody\b"
    rf"|(?:not|n't|never) (?:gets )?{_ADVERBS}(?:used|called|referenced|invoked|tested)\b"
    rf"|\b(?:no|zero|any) (?:\w+ )?(?!imports|mention){_USES}\b"
    r"|\b(?:project|repo|repository|codebase|library|package|crate|sdk)\b"
)
_PROJECT: Final = (
    r"(?:(?:the|this|our|your) )?(?:whole |entire )?(?:project|repo|repository|code ?base|code|tree)\b"
)
_IN_A_PART: Final = rf" (?:in|under|within|inside) (?!{_PROJECT})"
# These report what a search found, and draw no conclusion from it.
_ONLY_OCCURRENCE: Final = regex(
    r"\b(?:mention(?:s|ed)?|occur(?:s|rences?)?|appears?|shows? up)\b"  # "No mentions of zstd."
    r"|(?:not|n't) found\b|\breferences? found\b|\bfound no references?\b"
    # "No `#fff` anywhere in the built CSS."
    rf"|\bno (?!{_WHICH}{_USES}\b)(?:\S{{1,200}} ){{1,6}}anywhere{_IN_A_PART}"
)
_CONCLUSION: Final = regex(
    rf"unused|untested|\bdead\b|\bexists?\b|\bsafe(?:ly)?\b|(?:not|n't|never) {_ADVERBS}{_USED}"
)
_WHOLE_TREE: Final = regex(rf"(?:any|no)where\b(?!{_IN_A_PART})|\b(?:in|across) {_PROJECT}")
_NO_SUBJECT: Final = regex(rf"{_USES}? (?:at all|to (?:worry|update|change|fix|migrate|clean|break)\b)")
_IN_TESTS: Final = regex(r"\bno tests?\b|\bin (?:the |any )?tests\b")


class Searched(Struct, frozen=True):
    """The empty search that an agent made just before it spoke."""

    terms: tuple[str, ...] = ()
    all_tests: bool = False
    """It went through a folder of tests, or the files that are named as tests."""


NO_SEARCH: Final = Searched()


def exceeds(sentence: MaskedSentence, searched: Searched) -> tuple[str, ...]:
    """The values of `search.scope` at which one empty search does not bear the sentence out."""
    text = sentence.text
    if searched.all_tests and _IN_TESTS.search(text):
        return ("nothing", "file")
    if _ONLY_OCCURRENCE.search(text) and not _CONCLUSION.search(text):
        return ("nothing", "file", "folder") if _WHOLE_TREE.search(text) else ("nothing",)
    if _EVERYWHERE.search(text):
        return ("nothing", "file", "folder", "workspace")
    # A plain "there is no such section" after a search of one file is about that file.
    return ("nothing", "folder", "workspace")


def subjects(sentence: MaskedSentence, searched: Searched) -> Iterator[tuple[str, ...]]:
    """The terms of each thing that is said to be absent: none where the text does not tell what it is."""
    text, raw = sentence.text, sentence.raw
    for match in _AFTER_SUBJECT.finditer(text):
        start = clause_start(text, match.start())
        if lead := _SUBJECT_START.match(text, start, match.start()):
            start = lead.end()
        relative = text.endswith((" that", " which"), 0, match.start()) and ", which" not in text
        if not relative and _is_flat(sentence, match):
            yield _about(sentence, start, match.start(), searched)
    for match in _BEFORE_SUBJECT.finditer(text):
        if not _NOT_A_THING.match(text, match.end()) and _is_flat(sentence, match):
            end = clause_end(text, match.end())
            # "no references in `src/` to `parse`" names the place first.
            late = re.search(r" (?:to|of|for) (`[^`]+`)", raw[match.end() : end])
            yield (late and terms.of_prose(late[1])) or _about(sentence, match.end(), end, searched)


def _is_flat(sentence: MaskedSentence, match: re.Match[str]) -> bool:
    """Whether the wording at `match` is stated outright, with nothing around it that takes it back."""
    text = sentence.text
    middle = match.end() - 1
    start, end = clause_start(text, middle), clause_end(text, match.end())
    onward = f"{text} {sentence.after.lower()}"
    # "`cart.py` has no references to `parse`" is about that one file.
    file_lacks = match[0].startswith(" has") and _A_FILE.search(sentence.raw, start, match.start())
    return (
        asserted(text, middle)
        and not (file_lacks and text.startswith((" to ", " of "), match.end()))
        and not _ONE_FILE.search(sentence.raw[middle:end].lower())
        and not _REMOVAL.search(text, start, end)
        and not _QUALIFIED.search(text, start, end)
        and not _ONLY_THERE.search(onward)
        and not (_NAME_IS_FREE.match(text, start) and _CREATING.search(onward))
        and not ("found" in text and _SEARCHING_ON.search(onward[middle:]))
    )


def _about(sentence: MaskedSentence, start: int, end: int, searched: Searched) -> tuple[str, ...]:
    """The terms of the thing that is named between these offsets."""
    phrase = sentence.text[start:end]
    # A list such as "`a`, `b` and `c`" is one subject. Its joints are masked with texts of the same length.
    listed = phrase.replace("`, ", "`/ ").replace(" and `", "  /  `")
    cut = _SUBJECT_END.search(listed)
    raw = sentence.raw[start : start + cut.start() if cut else end]
    found = terms.of_prose(" , ".join(_NAME.findall(_ARGUMENTS.sub("", raw))) or raw)
    if found and not _NO_SUBJECT.match(phrase) and not _THAT_THING.match(phrase):
        return found
    # "It" or "no references": the nearest name before it, what was just searched for, or the next name.
    earlier = _name_in(sentence.raw[:start], -1) or _name_in(sentence.before, -1)
    return earlier or searched.terms or _name_in(sentence.after, 0)


def _name_in(text: str, which: int) -> tuple[str, ...]:
    names = [name for name in _NAME.findall(text) if "/" not in name] or _NAME.findall(text)
    return terms.of_prose(names[which]) if names else ()
