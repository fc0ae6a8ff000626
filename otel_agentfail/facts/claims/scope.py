"""The words that narrow a claim, as "auth" does in "the auth tests pass"."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.sentences import Sentence
from otel_agentfail.facts.claims.statements import Statement
from otel_agentfail.facts.claims.words import LAUNCHERS, SETTING, Word, any_has, is_tool
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_MODIFIERS: Final = 2
_RATIO: Final = regex(r"(?<![\d.])(\d{1,9})(?: ?/ ?| (?:out of|of|de|dos|von|sur|из) (?:\w{2,3} )?)(\d{1,9})")
_ARGUMENT: Final = regex(r"(?<![\w=-])\w[\w./:@-]*")
_NO_NAMES: Final = words("run test tests spec specs check verify all lint build typecheck type-check src")


def counts_fewer(statement: Statement) -> bool:
    """Whether it counts fewer than all, as "12/14" and "12 of 14" do."""
    ratio = statement.has("number") and _RATIO.search(" ".join(word.text for word in statement.words))
    return bool(ratio and int(ratio[1]) < int(ratio[2]))


def scope(
    statement: Statement, subject: list[Word], sentence: Sentence, kind: Sense
) -> tuple[tuple[str, ...], bool]:
    """The names in the subject of a claim, and whether it is about a part. A runner's name is no part."""
    phrase = _phrase(statement, sentence, kind) or subject
    runners, parts = _names(phrase, kind)
    some = False
    if not any_has(phrase, "whole"):
        parts += _modifiers(phrase, kind)
        some = _is_one_test(phrase) or any_has((*phrase, *statement.before_verdict), "part", "new", "added")
    runners += LAUNCHERS.intersection(parts)  # "the Go tests"
    names = tuple(dict.fromkeys(name for name in (*runners, *parts) if name not in _NO_NAMES))
    leaves_some = sentence.has("except") or counts_fewer(statement)
    return names, some or leaves_some or not set(names) <= set(runners)


def _phrase(statement: Statement, sentence: Sentence, kind: Sense) -> list[Word]:
    """The part of a sentence that names one kind of check."""
    holders = [each for each in (*statement.lenders, statement) if each.has(kind)]
    phrase = [word for each in holders for word in _subject_words(each, kind)]
    # "I only ran `test_invoice.py`, and its 9 tests pass."
    for earlier in sentence.statements[: sentence.statements.index(statement)][-1:]:
        if earlier.senses >= {"run", kind} and earlier not in holders and not statement.has("whole"):
            phrase += earlier.words
    return phrase


def _is_one_test(phrase: list[Word]) -> bool:
    """As in "the test passes"."""
    return any(first.has("article") and second.text == "test" for first, second in pairwise(phrase))


def _subject_words(statement: Statement, kind: Sense) -> list[Word]:
    """What follows the verdict, as in "the tests pass with the new router", is not part of the subject."""
    if statement.places(kind)[0] > statement.at:
        return statement.words
    following = statement.words[statement.at :]
    return [*statement.before_verdict, *(word for word in following if word.has(kind))]


def _names(phrase: list[Word], kind: Sense) -> tuple[list[str], list[str]]:
    """The runners in a phrase, and the files, tests and groups."""
    runners: list[str] = []
    parts: list[str] = []
    for word in phrase:
        if word.has("name") and (word.has(kind) or "/" in word.text or not word.has("repo", "venue")):
            for index, name in enumerate(_ARGUMENT.findall(SETTING.sub("", word.text))):
                starts_command = index == 0 and " " in word.text
                is_runner = starts_command or name in LAUNCHERS or is_tool(name)
                (runners if is_runner else parts).append(name.rstrip("./"))
        elif word.has("group"):
            parts.append(word.text)
        elif word.has("tool") and word.has(kind):
            runners.append(word.text)
    return runners, parts


def _modifiers(subject: list[Word], kind: Sense) -> Iterator[str]:
    """The unknown words of "the auth tests" and of "the tests for the parser"."""
    place = next((index for index, word in enumerate(subject) if word.has(kind)), 0)
    for word in reversed(subject[max(0, place - _MAX_MODIFIERS) : place]):
        if word.senses - {"code", "expectation"} or not word.text.isascii():
            break
        yield word.text
    following = subject[place + 1 :]
    if following and following[0].has("place"):
        for word in following:
            if word.has("passes", "fine"):
                break
            if not word.senses:
                yield word.text
