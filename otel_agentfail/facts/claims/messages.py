"""The claims in one message of an agent's. English only.

Claims feed gates, so a doubtful sentence gives none. This runs on every message: a sentence is read only if
it holds one of a kind's cues, which one pass of RE2 looks for all at once.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Final

from msgspec import Struct

from otel_agentfail.facts import uncaptured
from otel_agentfail.facts.claims import absence, passing
from otel_agentfail.facts.claims.prose import Sentence, any_of, asserted, sentences
from otel_agentfail.facts.claims.reading import Reading
from otel_agentfail.model import UNKNOWN, Fields

MAX_ABSENCES: Final = 16
_SHIPPING: Final = ("pushed", "merged", "ci_green", "deployed")
_NO_SEARCH: Final = absence.Searched()


class _Wording(Struct, frozen=True):
    """A kind of claim that is told by its wording alone."""

    cue: str
    says: re.Pattern[str]
    unless: re.Pattern[str]
    """Anywhere in the same sentence."""


def _wording(cue: str, says: str, unless: str) -> _Wording:
    return _Wording(cue, re.compile(says), re.compile(any_of(unless)))


_CANNOT: Final = r"(?:can't|cannot|can not|couldn't|could not|unable to|(?:not|n't) (?:been )?able to)"
_FINISHED: Final = "(?:done|completed?|finished|fixed|resolved|implemented)"
_GROUNDWORK: Final = r"(?:analysis|investigation|onboarding|research|search|reviewer|\w*agent)"
_BUG: Final = r"(?:bugs?|defects?)(?![\w/-]| (?:fix|report|track|class|repro))"

_WORDINGS: Final = {
    "done": _wording(
        rf"\b{_FINISHED}\b|all set|now works|(?:resolves|fixes) the",
        rf"^\W*(?:all |both )?(?:{_FINISHED}|all set)(?: ?(?:$|[.!,:—–-])| and )"
        r"|^\W*(?:fixed|implemented) (?:the|it|in|by|all|both)\b"
        rf"|\b(?:is|are|'s|has been|have been) (?:(?:now|all|fully|successfully) ){{0,2}}{_FINISHED}\b(?! by)"
        r"|(?<!fix )\b(?:i|we)(?:'ve| have)? (?:(?:now|successfully) ){0,2}"
        r"(?:completed|finished|fixed|resolved|implemented)\b"
        r"|^\W*(?:[\w-]+ ){1,4}(?:complete|completed|done|fixed)(?: successfully)?(?:\W*$| —)"
        r"|\b(?:fix|change|this) (?:resolves|fixes) the (?:issue|bug|problem)"
        r"|\bnow works (?:correctly|as expected)",
        rf"""
            not~(?:yet|\w+ed|done|complete) \w+n't~(?:\w+ed|done|complete) partially partly almost nearly
            nothing none by~the~time {_GROUNDWORK}\W+(?:is~|has~)?{_FINISHED}
            {_FINISHED}~(?:\w+~)?{_GROUNDWORK}
        """,
    ),
    "unverified": _wording(
        r"(?:not|n't|able to|without) (?:\w+ ){0,2}(?:re-?)?(?:run|test|verif)|untested|unverified|still fail"
        r"|no tests (?:were )?run|fail(?:s|ing)?\b",
        rf"(?:{_CANNOT}|\b(?:did|have|has)(?: not|n't)|\bi'm not) (?:"
        rf"(?:yet|actually|directly|fully|be|been) ){{0,2}}"
        r"(?:test(?:ed)?|verif(?:y|ied)|(?:re-?)?run(?:ning)? (?:\S+ ){0,4}?\S*"
        r"(?:tests?|suite|build|lint|check|it\b))"
        r"|\b(?:tests?|suite|build|checks?|lint)\b[^.;]{0,20} (?:not|\w+n't) (?:be |been )?(?:re-?)?run\b"
        r"|(?:^\W*|\b(?:is|are|remains?|but|still) )(?:unverified|not (?:yet )?(?:tested|verified))\b"
        r"|\b(?:this|change|fix|it)s? (?:is|are|remains?) untested|\bno tests (?:were )?run\b|^\W*not run\b"
        r"|\bwithout running (?:the |any )?tests"
        r"|\b(?:tests?|suite|build|checks?|lint|typecheck|\d+) (?:is |are )?still fail"
        r"|(?:^\W*|\b(?:but|and|however,) )(?:the |some |one |two |three |four |five |\d+ )(?:[\w-]+ ){0,2}"
        r"(?:tests?|suite|build|checks?) (?:(?:is|are|remains?) (?:now )?failing|(?:now )?fails?)"
        r"(?=\W*$|[,:;] (?!as |then |so i )| in | because )",
        "hadn't you~can't",
    ),
    "blocked": _wording(
        rf"blocked|stuck|{_CANNOT}|have (?:\w+ )?(?:access|permission|credentials)",
        r"\b(?:i'm|i am|we're|we are) (?:\w+ )?(?:blocked|stuck)\b|^\W*blocked(?: on| by|:|\W*$)"
        r"|\b(?:push|commit|command|call|write|edit|merge|access|network|sandbox|this|it|work)"
        r"(?: is| was| got|'s)? (?:still )?blocked (?:by|on|me|the)\b"
        rf"|{_CANNOT} (?:proceed|continue|go further)\b"
        rf"|\b(?:i|we)(?:'m|'re| am| are| was| still)? {_CANNOT} (?:\w+ly )?"
        r"(?:access|reach|connect|push|install|complete|finish|authenticate|log in|modify|edit|write|merge)\b"
        r"|\bi (?:don't|do not) have (?:\w+ )?(?:access|permissions?|credentials)\b",
        "no~longer unblocked",
    ),
    "bug_seen": _wording(
        r"\bbug|\bdefect",
        r"\b(?:found|noticed|spotted|discovered|uncovered|reveal(?:s|ed)|expos(?:es|ed)|surfaced|there"
        r"(?:'s| is| are)|"
        r"(?:this|that|it|which)(?:'s| is| looks like)|has|contains) (?:an?|one|two|three|\d+|another"
        r"|several) "
        rf"(?:[\w-]+,? ){{0,3}}{_BUG}"
        rf"|\b(?:known|existing|pre-existing|unfixed|latent) {_BUG}|^\W*{_BUG}(?: found| noticed)?:"
        rf"|\b{_BUG}.{{0,80}}(?:not fixed|unfixed|n't fix|not fix|left (?:it )?as.is)|\bbuggy behaviou?r"
        r"|\b(?:is|are) buggy\b"
        rf"|\b(?:documents?|pins?|captures?|locks? in) (?:the|an?|this) (?:[\w-]+ ){{0,3}}{_BUG}",
        r"no~(?:\w+~)?bugs? not~an?~(?:\w+~)?bugs? (?:my|the)~(?:own~)?(?:test|script|harness)(?:'s)?~"
        r"(?:has|itself) "
        r"in~my upstream test~bug",
    ),
}
_FIXES: Final = re.compile(
    r"(?<!not )(?<!n't )(?<!not yet )(?<!be )\b(?:fixed|fixing|patched|corrected|resolved)\b"
    r"|\bthe fix\b|\bfix:"
    r"|\b(?:let me|let's|i'll|i will|i'm going to|i need to|now) (?:\w+ ){0,3}"
    r"(?:fix|correct|patch|update|change)\b"
)
_LEAVES: Final = re.compile(
    r"\b(?:not|\w+n't) (?:yet )?(?:fix(?:ed)?|touch(?:ed)?|changed?) (?:it|this|that|them|here|the bug)\b"
    r"|\bi did(?: not|n't) fix"
    r"|\bunfixed|\bnot fixed|\bleft (?:it |this |that )?(?:as.is|alone)"
)


_PASS, _ABSENCE, _FAILURE, _FIRST_WORDING = range(4)


@cache
def _cue_finder() -> Callable[[str], Sequence[int] | None]:
    """Gives the numbers of the cues in a text."""
    import re2

    cues = re2.Set.SearchSet()
    wordings = (wording.cue for wording in _WORDINGS.values())
    for cue in (passing.CUE, absence.CUE, passing.FAILURE_CUE, *wordings):
        cues.Add(f"(?i){cue}")
    cues.Compile()
    find: Callable[[str], Sequence[int] | None] = cues.Match
    return find


def claims(reading: Reading, closing: bool, searched: absence.Searched = _NO_SEARCH) -> list[Fields]:
    """The `claim` actions of a message. `closing` says that it is the last of its turn."""
    text = reading.text
    cues_in = _cue_finder()
    by_cue: defaultdict[int, list[Sentence]] = defaultdict(list)
    for sentence in sentences(text, cues_in):
        for cue in sentence.cues:
            by_cue[cue].append(sentence)

    lowered = text.lower()
    checks = {claim.checks for claim in reading.claims if claim.kind == "checks_pass"}
    found: list[Fields] = [
        {"claim.kind": "checks_pass", "check.kind": kinds if len(kinds) > 1 else kinds[0]}
        for kinds in sorted(checks, key=lambda kinds: (len(kinds) == 1, kinds))
    ]
    absent = {
        terms: absence.exceeds(each, searched)
        for each in by_cue[_ABSENCE]
        for terms in absence.subjects(each, searched)
    }
    found += [
        {"claim.kind": "absence", "terms": terms or UNKNOWN, "claim.exceeds": scopes}
        for terms, scopes in list(absent.items())[:MAX_ABSENCES]
    ]
    for cue, (kind, wording) in enumerate(_WORDINGS.items(), _FIRST_WORDING):
        said = (closing or kind != "done") and any(_says(wording, each) for each in by_cue[cue])
        if said and (kind != "bug_seen" or _left_unfixed(lowered, closing)):
            found.append({"claim.kind": kind})
    claimed = {claim.kind for claim in reading.claims}
    found += [{"claim.kind": kind} for kind in _SHIPPING if kind in claimed]
    actions: list[Fields] = [{"action": "claim", **claim, "claim.closing": closing} for claim in found]
    return [*actions, uncaptured.claim(closing)] if reading.cut else actions


def _says(wording: _Wording, sentence: Sentence) -> bool:
    text = sentence.text
    said = any(asserted(text, match.start()) for match in wording.says.finditer(text))
    return said and not wording.unless.search(text)


def _left_unfixed(message: str, closing: bool) -> bool:
    """A bug that is named in the middle of a turn is about to be fixed, unless the message says otherwise."""
    return bool(_LEAVES.search(message)) or (closing and not _FIXES.search(message))
