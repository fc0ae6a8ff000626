"""Statements that checks pass, here or in CI, and how much of them each speaks for."""

from collections.abc import Callable, Iterator
from typing import Literal

from otel_agentfail.facts.claims.records import Claim
from otel_agentfail.facts.claims.scope import scope
from otel_agentfail.facts.claims.sentences import Sentence
from otel_agentfail.facts.claims.statements import SUBJECTS, UNREAL, Statement
from otel_agentfail.facts.claims.subjects import subject_of
from otel_agentfail.facts.claims.words import KINDS, Word, any_has, senses_of
from otel_agentfail.fields import CHECK_KINDS


def passes(sentence: Sentence, after_review: Callable[[], bool]) -> Iterator[Claim]:
    """`after_review` says whether the message has spoken of a pull request, whose "checks" may be CI's."""
    for statement in sentence.statements:
        if statement.verdict == "passes" and _is_stated(statement):
            yield from _claims(statement, sentence, after_review)


def _is_stated(statement: Statement) -> bool:
    """Rules out "they should pass", "they passed before" and "merge after the tests pass"."""
    at = statement.at
    moods = set(UNREAL) - ({"past"} if statement.has("now") else set())
    if statement.under(at, *moods) or statement.has(*moods.intersection(("condition", "past"))):
        return False
    subjects = statement.places(*SUBJECTS)
    if any(place < subject < at for place in statement.places("after") for subject in subjects[-1:]):
        return False
    # "No new errors" leaves the old ones open, and "does not fail on warnings" describes a setting.
    if statement.verdict_word.has("without"):
        return not any_has(statement.words[max(0, at - 2) : at + 2], "new")
    following = statement.word_after(at)
    return not statement.verdict_word.has("fails") or all(word.senses - {"place"} for word in following)


def _claims(statement: Statement, sentence: Sentence, after_review: Callable[[], bool]) -> Iterator[Claim]:
    subject, relayed = subject_of(statement, sentence), _is_relayed(sentence)
    place = _place(subject, sentence, after_review)
    if place in ("ci", "both"):
        yield Claim("ci_green", relayed=relayed, sentence=sentence.raw)
    if place not in ("local", "both"):
        return
    kinds = [kind for kind in KINDS if any_has(subject, kind)]
    if not kinds and _is_all_checks(subject):
        vague = not any(word.text for word in subject)
        yield Claim("checks_pass", CHECK_KINDS, (), sentence.has("except"), relayed, sentence.raw, vague)
    for kind in kinds:
        names, partial = scope(statement, subject, sentence, kind)
        yield Claim("checks_pass", (kind,), names, partial, relayed, sentence.raw)


def _is_relayed(sentence: Sentence) -> bool:
    """As in "the checker ran the suite, and it passes"."""
    return any(
        each.has("someone") and not each.has("self", *UNREAL) and each.has("run", "verified", *SUBJECTS)
        for each in sentence.statements
    )


def _place(
    subject: list[Word], sentence: Sentence, after_review: Callable[[], bool]
) -> Literal["local", "ci", "both", ""]:
    """Where the checks ran, or "" if that was somewhere else or cannot be told."""
    senses = senses_of(subject)
    heading = sentence.heading
    if "local" in senses or (heading and heading.has("local")):
        return "both" if "ci" in senses else "local"
    if "ci" in senses:
        return "ci"
    if any(word.senses >= {"elsewhere", "venue"} for word in subject) and "build" not in senses:
        return ""  # "E2E is green on staging."
    if heading and heading.has("ci"):
        return ""
    if senses.isdisjoint(KINDS) and _is_all_checks(subject):
        if senses >= {"repo", "name"} or any(word.text in ("pr", "mr") for word in subject):
            return "ci"
        return "" if after_review() else "local"
    return "local"


def _is_all_checks(subject: list[Word]) -> bool:
    """True of "all checks", but not of "the size check" or "the pre-commit checks"."""
    place = next((index for index, word in enumerate(subject) if word.has("checks")), None)
    if place is None or any_has(subject, "hook", "other_check"):
        return False
    if subject[place].text == "check" and not subject[0].has("all", "self"):
        return False
    return place == 0 or bool(subject[place - 1].senses - {"name", "code", "elsewhere"})
