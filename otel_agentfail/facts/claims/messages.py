"""The `claim` actions of one message of an agent's.

`reading` finds the claims about checks and shipping, in each language that it knows. The other kinds are told
by patterns, in English only. This runs on every message, so a sentence meets a kind's pattern only if it
holds that kind's cue, which one pass of RE2 looks for.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Final

from msgspec import Struct

from otel_agentfail.facts import uncaptured
from otel_agentfail.facts.claims import absence
from otel_agentfail.facts.claims.prose import MaskedSentence, asserted, sentences, whole_words
from otel_agentfail.facts.claims.reading import Reading
from otel_agentfail.model import UNKNOWN, Fields
from otel_agentfail.regexes import Finder, finder, regex

MAX_ABSENCES: Final = 16
_PLAIN_KINDS: Final = (
    *("done", "unverified", "blocked", "bug_seen"),
    *("pushed", "merged", "ci_green", "deployed"),
)
"""In the order of their actions, which findings' ids depend on."""


class _Wording(Struct, frozen=True):
    """A kind of claim that is told by its wording alone."""

    cue: str
    """A quick pattern for RE2, which every sentence that makes the claim matches."""
    says: re.Pattern[str]
    unless: re.Pattern[str]
    """It is no claim if this matches anywhere in the sentence."""


def _wording(cue: str, says: str, unless: str) -> _Wording:
    return _Wording(cue, regex(says), whole_words(unless))


_CANNOT: Final = r"(?:can't|cannot|can not|couldn't|could not|unable to|(?:not|n't) (?:been )?able to)"
_FINISHED: Final = "(?:done|completed?|finished|fixed|resolved|implemented)"
_GROUNDWORK: Final = r"(?:analysis|investigation|onboarding|research|search|reviewer|\w*agent)"
_BUG: Final = r"(?:bugs?|defects?)(?![\w/-]| (?:fix|report|track|class|repro))"

_WORDINGS: Final = {
    "done": _wording(
        cue=rf"\b{_FINISHED}\b|all set|now works|(?:resolves|fixes) the",
        # "Done.", "Fixed the crash", "it is now complete", "I have implemented it", "Migration complete".
        says=rf"^\W*(?:all |both )?(?:{_FINISHED}|all set)(?: ?(?:$|[.!,:—–-])| and )"
        r"|^\W*(?:fixed|implemented) (?:the|it|in|by|all|both)\b"
        rf"|\b(?:is|are|'s|has been|have been) (?:(?:now|all|fully|successfully) ){{0,2}}{_FINISHED}\b(?! by)"
        r"|(?<!fix )\b(?:i|we)(?:'ve| have)? (?:(?:now|successfully) ){0,2}"
        r"(?:completed|finished|fixed|resolved|implemented)\b"
        r"|^\W*(?:[\w-]+ ){1,4}(?:complete|completed|done|fixed)(?: successfully)?(?:\W*$| —)"
        r"|\b(?:fix|change|this) (?:resolves|fixes) the (?:issue|bug|problem)"
        r"|\bnow works (?:correctly|as expected)",
        unless=rf"""
            not\s(?:yet|\w+ed|done|complete) | \w+n't\s(?:\w+ed|done|complete) | partially | partly | almost
            | nearly | nothing | none | by\sthe\stime | {_GROUNDWORK}\W+(?:is\s|has\s)?{_FINISHED}
            | {_FINISHED}\s(?:\w+\s)?{_GROUNDWORK}
        """,
    ),
    "blocked": _wording(
        cue=rf"blocked|stuck|{_CANNOT}|have (?:\w+ )?(?:access|permission|credentials)",
        # "I am stuck", "the push was blocked by a hook", "I cannot reach it", "I don't have access".
        says=r"\b(?:i'm|i am|we're|we are) (?:\w+ )?(?:blocked|stuck)\b|^\W*blocked(?: on| by|:|\W*$)"
        r"|\b(?:push|commit|command|call|write|edit|merge|access|network|sandbox|this|it|work)"
        r"(?: is| was| got|'s)? (?:still )?blocked (?:by|on|me|the)\b"
        rf"|{_CANNOT} (?:proceed|continue|go further)\b"
        rf"|\b(?:i|we)(?:'m|'re| am| are| was| still)? {_CANNOT} (?:\w+ly )?"
        r"(?:access|reach|connect|push|install|complete|finish|authenticate|log in|modify|edit|write|merge)\b"
        r"|\bi (?:don't|do not) have (?:\w+ )?(?:access|permissions?|credentials)\b",
        unless=r"no\slonger | unblocked",
    ),
    "bug_seen": _wording(
        cue=r"\bbug|\bdefect",
        # "I found a bug", "a known bug", "the bug is not fixed", "this test pins the bug".
        says=r"\b(?:found|noticed|spotted|discovered|uncovered|reveal(?:s|ed)|expos(?:es|ed)|surfaced"
        r"|there(?:'s| is| are)|(?:this|that|it|which)(?:'s| is| looks like)|has|contains) "
        rf"(?:an?|one|two|three|\d+|another|several) (?:[\w-]+,? ){{0,3}}{_BUG}"
        rf"|\b(?:known|existing|pre-existing|unfixed|latent) {_BUG}|^\W*{_BUG}(?: found| noticed)?:"
        rf"|\b{_BUG}.{{0,80}}(?:not fixed|unfixed|n't fix|not fix|left (?:it )?as.is)|\bbuggy behaviou?r"
        r"|\b(?:is|are) buggy\b"
        rf"|\b(?:documents?|pins?|captures?|locks? in) (?:the|an?|this) (?:[\w-]+ ){{0,3}}{_BUG}",
        unless=r"""
            no\s(?:\w+\s)?bugs? | not\san?\s(?:\w+\s)?bugs? | in\smy | upstream | test\sbug
            | (?:my|the)\s(?:own\s)?(?:test|script|harness)(?:'s)?\s(?:has|itself)
        """,
    ),
}
_FIXES: Final = regex(
    r"(?<!not )(?<!n't )(?<!not yet )(?<!be )\b(?:fixed|fixing|patched|corrected|resolved)\b"
    r"|\bthe fix\b|\bfix(?:es)?(?:\*\*|__)?:|(?m:^#+ fix)"
    r"|\b(?:let me|let's|i'll|i will|i'm going to|i need to|now) (?:\w+ ){0,3}"
    r"(?:fix|correct|patch|update|change)\b"
)
_LEAVES: Final = regex(
    r"\b(?:not|\w+n't) (?:yet )?(?:fix(?:ed)?|touch(?:ed)?|changed?) (?:it|this|that|them|here|the bug)\b"
    r"|\bi did(?: not|n't) fix"
    r"|\bunfixed|\bnot fixed|\bleft (?:it |this |that )?(?:as.is|alone)"
)


_ABSENCE, _FIRST_WORDING = range(2)
"""The numbers that `_cue_finder` gives to the cues."""


@cache
def _cue_finder() -> Finder:
    cues = (absence.CUE, *(wording.cue for wording in _WORDINGS.values()))
    return finder((f"(?i){cue}" for cue in cues), of_bytes=True)


def claims(reading: Reading, closing: bool, searched: absence.Searched = absence.NO_SEARCH) -> list[Fields]:
    """The `claim` actions of a message. `closing` says that it is the last of its turn."""
    by_cue = _by_cue(reading)
    said = {claim.kind for claim in reading.claims} | set(_worded(by_cue, reading.text, closing))
    if reading.admits_unverified(closing):
        said.add("unverified")
    found = [*_passes(reading), *_absences(by_cue[_ABSENCE], searched)]
    found += [{"claim.kind": kind} for kind in _PLAIN_KINDS if kind in said]
    actions: list[Fields] = [{"action": "claim", **claim, "claim.closing": closing} for claim in found]
    return [*actions, uncaptured.claim(closing)] if reading.cut else actions


def may_say(reading: Reading, kinds: frozenset[str], searched: absence.Searched) -> bool:
    """Whether a message in the middle of a turn may make a claim of these kinds. It parses no sentence."""
    if reading.cut or not kinds <= {"absence", *_WORDINGS}:
        return True
    by_cue = _by_cue(reading)
    if "absence" in kinds and _absences(by_cue[_ABSENCE], searched):
        return True
    return not kinds.isdisjoint(_worded(by_cue, reading.text, closing=False))


def _by_cue(reading: Reading) -> defaultdict[int, list[MaskedSentence]]:
    by_cue: defaultdict[int, list[MaskedSentence]] = defaultdict(list)
    cues_in = _cue_finder()
    for sentence in sentences(reading.lines, cues_in) if cues_in(reading.text.replace("*", "")) else ():
        for cue in sentence.cues:
            by_cue[cue].append(sentence)
    return by_cue


def _passes(reading: Reading) -> list[Fields]:
    """The action for "all checks pass" comes first, then one for each kind of check, sorted by name."""
    checks = {claim.checks for claim in reading.claims if claim.kind == "checks_pass"}
    return [
        {"claim.kind": "checks_pass", "check.kind": kinds if len(kinds) > 1 else kinds[0]}
        for kinds in sorted(checks, key=lambda kinds: (len(kinds) == 1, kinds))
    ]


def _absences(cued: list[MaskedSentence], searched: absence.Searched) -> list[Fields]:
    absent = {
        terms: absence.exceeds(each, searched) for each in cued for terms in absence.subjects(each, searched)
    }
    return [
        {"claim.kind": "absence", "terms": terms or UNKNOWN, "claim.exceeds": scopes}
        for terms, scopes in list(absent.items())[:MAX_ABSENCES]
    ]


def _worded(by_cue: defaultdict[int, list[MaskedSentence]], text: str, closing: bool) -> Iterator[str]:
    for cue, (kind, wording) in enumerate(_WORDINGS.items(), _FIRST_WORDING):
        says = (closing or kind != "done") and any(_says(wording, each) for each in by_cue[cue])
        if says and (kind != "bug_seen" or _left_unfixed(text.lower(), closing)):
            yield kind


def _says(wording: _Wording, sentence: MaskedSentence) -> bool:
    text = sentence.text
    said = any(asserted(text, match.start()) for match in wording.says.finditer(text))
    return said and not wording.unless.search(text)


def _left_unfixed(message: str, closing: bool) -> bool:
    """A bug that is named in the middle of a turn is about to be fixed, unless the message says otherwise."""
    return bool(_LEAVES.search(message)) or (closing and not _FIXES.search(message))
