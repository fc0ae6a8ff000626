"""What the assertion libraries' names mean: `assertNotIn`, `toBeGreaterThan` and `is_empty` alike."""

from functools import lru_cache

from otel_agentfail.facts.testbodies.assertions import words
from otel_agentfail.regexes import regex

EQUAL, CLOSE, CONTAINS, TRUE, NULL, TYPE = "equal", "close", "contains", "true", "null", "type"
ABOVE, AT_LEAST, BELOW, AT_MOST = ">", ">=", "<", "<="
RAISES, CALLED, EMPTY, AMONG, OTHER = "raises", "called", "empty", "among", "other"

OPPOSITE = {ABOVE: AT_MOST, AT_MOST: ABOVE, BELOW: AT_LEAST, AT_LEAST: BELOW}
MIRRORED = {ABOVE: BELOW, BELOW: ABOVE, AT_LEAST: AT_MOST, AT_MOST: AT_LEAST}

_NEGATIONS = frozenset({"not", "no", "refute", "never"})
_FILLERS = frozenset(
    {"assert", "expect", "require", "should", "must", "to", "be", "been", "is", "are", "have", "has", "does",
     "that", "debug", "t", "xct", "resolves", "than"}
)  # fmt: skip
# The first match counts. Each row holds a pattern, its relation, and whether the name denies that relation.
_MEANINGS = [
    (regex(pattern), relation, denied)
    for pattern, relation, denied in (
        (r"raise|throw|panic|reject|^error$|^err$|^exception|^fails", RAISES, False),
        (r"greater (?:or )?eq|least|^gt?e$", AT_LEAST, False),
        (r"less (?:or )?eq|\bmost|^lt?e$", AT_MOST, False),
        (r"greater|above|^gt$|^positive", ABOVE, False),
        (r"less|below|^lt$|^negative", BELOW, False),
        (r"almost|close|approx|delta|epsilon|near|within", CLOSE, False),
        (r"called (?:once|times|with|exactly)|awaited (?:once|with)", EQUAL, False),
        (r"snapshot|length|^len$|size", EQUAL, False),
        (r"called|awaited", CALLED, False),
        (r"contain|include|match|regex|^in$|starts? with|ends? with|property|subset", CONTAINS, False),
        (r"instance|type|kind", TYPE, False),
        (r"^ne$", EQUAL, True),
        (r"^$|eq|same", EQUAL, False),
        (r"^(?:true|truthy|ok)$", TRUE, False),
        (r"^(?:false|falsy|falsey)$", TRUE, True),
        (r"^(?:null|nil|none|undefined)$", NULL, False),
        (r"^(?:defined|exists?|present|in the document)$", NULL, True),
        (r"^empty$", EMPTY, False),
    )
]


@lru_cache(maxsize=1024)
def meaning(name: str) -> tuple[str, bool]:
    """The relation that a matcher's name asserts, and whether it is denied."""
    said = words(name)
    negated = not _NEGATIONS.isdisjoint(said)
    core = " ".join(word for word in said if word not in _NEGATIONS and word not in _FILLERS)
    for pattern, relation, denied in _MEANINGS:
        if pattern.search(core):
            return relation, negated != denied
    return f"{OTHER} {core}", negated
