"""What can be told of a text at a glance: its language, and whether it is worth reading word by word.

A cue is a group of senses, such as all the words for a check. One pass of RE2 finds the cues in a text, and a
text that lacks the cues for a claim is not read for claims.
"""

import re
import string
from functools import cache, lru_cache
from typing import Final

from otel_agentfail.facts.claims.language import Language, Sense
from otel_agentfail.facts.claims.languages import LANGUAGES
from otel_agentfail.facts.claims.phrases import longest, phrases_of, vocabulary
from otel_agentfail.regexes import Finder, finder, regex

_SCRIPTS: Final = [(regex(each.script), each) for each in LANGUAGES if each.script]
_OF_ANOTHER_SCRIPT: Final = regex(r"[^\0-\u02ff\u2000-\u2bff\ufe0f\U0001f000-\U0001faff]")
"""Any character but Latin letters, punctuation, symbols and emoji."""
_LATIN: Final = [each for each in LANGUAGES if not each.script]
_WORD: Final = regex(r"[^\W\d_]+")
_ASCII_LETTERS: Final = frozenset(string.ascii_letters + string.digits)
_CHARACTERS_TO_TELL_LANGUAGE: Final = 400
_CLEAR_LEAD: Final = 2

_CUES: Final[dict[str, tuple[Sense, ...]]] = {
    "check": ("test", "lint", "types", "build", "checks", "ci"),
    "build": ("build",),
    "passes": ("passes",),
    "fine": ("fine",),
    "errors": ("errors",),
    "fails": ("fails",),
    "not": ("not", "without"),
    "tried": ("run", "verified"),
    "ship": ("push", "merge", "deploy"),
    "arrived": ("remote", "live"),
    "done": ("done",),
    "still": ("still",),
    "waits": ("waits",),
}
_OF_A_CLAIM: Final = (
    *({"passes"}, {"check", "fine"}, {"check", "errors", "not"}, {"check", "fails", "not"}),
    *({"ship", "done"}, {"ship", "fine"}, {"build", "done"}, {"arrived"}),
)
"""A text claims nothing unless it has all the cues of one of these."""


def latin_language(message: str) -> Language:
    """The language in Latin letters that knows most of the first words of a lower-case message."""
    words = set(_WORD.findall(message, 0, _CHARACTERS_TO_TELL_LANGUAGE))
    counts = [len(words & vocabulary(each)) for each in _LATIN]
    second, first = sorted(counts)[-2:]
    if first - second < _CLEAR_LEAD:  # "Gepusht." has no common word to go by, so stems count too.
        counts = [sum(bool(longest([word], 0, each)[1]) for word in words) for each in _LATIN]
    return _LATIN[counts.index(max(counts))]


def language_by_script(text: str) -> Language | None:
    if text.isascii() or not _OF_ANOTHER_SCRIPT.search(text):
        return None
    return next((language for script, language in _SCRIPTS if script.search(text)), None)


def cues_in(text: str, language: Language) -> frozenset[str]:
    """The names of the cues in a lower-case text, which one pass of RE2 finds."""
    return _named(tuple(_cue_finder(language)(text.encode()) or ()))


@lru_cache(maxsize=1 << 12)
def _named(numbers: tuple[int, ...]) -> frozenset[str]:
    return frozenset(name for number, name in enumerate(_CUES) if number in numbers)


@cache
def may_claim(cues: frozenset[str]) -> bool:
    return any(needed <= cues for needed in _OF_A_CLAIM)


@cache
def may_admit(cues: frozenset[str], closing: bool) -> bool:
    """Whether the text may say that something is untested or that a check fails."""
    return cues >= {"tried", "not"} or (cues >= {"check", "fails"} and (closing or "still" in cues))


@cache
def _cue_finder(language: Language) -> Finder:
    patterns = []
    for name, senses in _CUES.items():
        phrases = [_pattern(tokens) for tokens, has in phrases_of(language) if not has.isdisjoint(senses)]
        # Some senses are told by shape: a zero, a name such as `test_send`, a count such as "31/31".
        by_shape = {"not": [r"\b0\b"], "check": ["test"], "fine": [r"\d ?/ ?\d"]}.get(name, [])
        # RE2 merges the common starts of neighbours, which makes its automaton quicker to build.
        patterns.append("|".join(sorted({*phrases, *by_shape})).encode())
    return finder(patterns, of_bytes=True)


def _pattern(tokens: list[str]) -> str:
    """RE2 knows the edges of a word only in ASCII, so other phrases match inside longer words too."""
    start = r"\b" if tokens[0][0] in _ASCII_LETTERS else ""
    end = r"\b" if tokens[-1][-1] in _ASCII_LETTERS else ""
    return start + "[ '`-]*".join(map(_spelled, tokens)).removesuffix(r"\S*") + end


@cache
def _spelled(token: str) -> str:
    return re.escape(token[:-1]) + r"\S*" if token.endswith("*") else re.escape(token)
