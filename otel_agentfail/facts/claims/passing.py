"""Statements that checks pass, here or in CI, and how much of them each speaks for."""

import re
from collections.abc import Iterator
from typing import Final, Literal

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.records import Claim
from otel_agentfail.facts.claims.scope import scope
from otel_agentfail.facts.claims.sentences import Sentence
from otel_agentfail.facts.claims.statements import EDITS, SUBJECTS, UNREAL, Statement
from otel_agentfail.facts.claims.words import KINDS, Word
from otel_agentfail.fields import CHECK_KINDS

_MAX_GAP: Final = 5
"""The unknown words that may stand between a check and its verdict: "the tests for the date parser pass"."""
_A_PATH: Final = re.compile(r"[^ ./]{0,200}[./][^ ]{0,200}")
_NOT_AN_OBJECT: Final[tuple[Sense, ...]] = (
    *("link", "place", "now", "still", "local", "number", "after", "fine", "without", "except", "passes"),
    *("all", "group", "not", "too", "elsewhere", "done"),
)


def passes(sentence: Sentence, after_review: bool) -> Iterator[Claim]:
    """`after_review` says that the message has spoken of a pull request, whose "checks" may be CI's."""
    for statement in sentence.statements:
        if statement.verdict == "passes" and _is_stated(statement):
            subject = _subject(statement, sentence)
            yield from _claims(statement, subject, sentence, after_review)


def _is_stated(statement: Statement) -> bool:
    at = statement.at
    moods = set(UNREAL) - ({"past"} if statement.has("now") else set())
    if statement.under(at, *moods) or statement.has(*moods.intersection(("condition", "past"))):
        return False
    subjects = statement.places(*SUBJECTS)
    if any(place < subject < at for place in statement.places("after") for subject in subjects[-1:]):
        return False
    # "No new errors" leaves the old ones open, and "does not fail on warnings" describes a setting.
    if statement.words[at].has("without"):
        return not any(word.has("new") for word in statement.words[max(0, at - 2) : at + 2])
    following = statement.words[at + 1 : at + 2]
    return not statement.words[at].has("fails") or all(word.senses - {"place"} for word in following)


def _subject(statement: Statement, sentence: Sentence) -> list[Word]:
    """The words that say what passes, or none if the verdict is not about a check."""
    verdict = statement.words[statement.at]
    # In "I ran the suite, and everything is fine", "everything" is the suite.
    if statement.has(*SUBJECTS) and not (
        statement.lenders and statement.has("pronoun") and not statement.has(*KINDS)
    ):
        tied = _is_tied_strictly(statement) if statement.language.strict else _is_tied(statement)
        return statement.about if tied and _suits(verdict, statement.words) else []
    if not _stands_alone(statement):
        return []
    if statement.lenders:
        lender = statement.lenders[-1]
        reported = lender.is_bare or lender.has("run") or statement.has("all", "number")
        reported = reported or statement.has("now", "without")
        if not verdict.has("passes") and not (reported and _suits(verdict, lender.words)):
            return []
        return (
            []
            if lender.has("fails") and not (lender.has("past") or statement.has("now", "number", "part"))
            else statement.about
        )
    return _implied(statement, sentence)


def _suits(verdict: Word, subject: list[Word]) -> bool:
    """ "Everything looks good" and "`test_plan.md` is clean" are not about checks."""
    named = [word for word in subject if word.has(*SUBJECTS)]
    vague = all(word.has("pronoun") or (word.has("name") and _A_PATH.fullmatch(word.text)) for word in named)
    return verdict.has("passes") or not vague


def _stands_alone(statement: Statement) -> bool:
    """Whether a statement with no subject of its own is only a verdict, as "all 12 pass" is."""
    before = statement.words[: statement.at]
    if any(word.has(*EDITS, "push", "merge", "deploy", "code") for word in before) or _takes_object(
        statement
    ):
        return False
    if statement.language.strict:
        # The last item of "ruff, mypy and pydocstyle all pass" is a tool that is not known.
        ends_list = len(statement.lenders) > 1 and statement.has("all") and statement.unknown == 1
        known = ends_list or all(word.senses and not word.has("work", "repo") for word in before)
        return known and not (before and before[-1].has("article", "place"))
    return statement.unknown <= (2 if statement.words[statement.at].has("passes", "without") else 0)


def _implied(statement: Statement, sentence: Sentence) -> list[Word]:
    """The subject of "42 passed" or "all green", which the sentence does not name."""
    verdict = statement.words[statement.at]
    for context in (sentence.previous, sentence.heading):
        last = context.statements[-1] if context and context.statements else None
        if last and last.is_about(*SUBJECTS) and (last.is_bare or last.has("run", "added")):
            only_verdict = not statement.unknown and statement is sentence.statements[0]
            if verdict.has("passes") or (
                only_verdict and context is sentence.previous and statement.has("all")
            ):
                return [*last.about, *statement.words]
    if not verdict.has("passes") or statement.has("name"):
        return []
    if any(word.has("number") and word.text[0].isdigit() for word in statement.words[: statement.at + 2]):
        return [Word("", frozenset(("test",)), 0), *statement.words]
    everything = statement.has("all") or verdict.text == "all green"
    return [Word("", frozenset(("checks",)), 0)] if everything and not statement.unknown else []


def _is_tied(statement: Statement) -> bool:
    nearest = min(statement.places(*SUBJECTS), key=lambda place: abs(place - statement.at))
    gap = statement.words[min(nearest, statement.at) + 1 : max(nearest, statement.at)]
    if any(place > statement.at for place in statement.places(*EDITS)) and statement.language.verb_last:
        return False  # "テストのパスを修正しました" corrects a path.
    if statement.words[statement.at].has("build") and statement.has("code"):
        return False  # "Метрики собираются" collects metrics.
    if statement.words[statement.at].has("passes"):
        return not _takes_object(statement) and sum(not word.senses for word in gap) <= (
            _MAX_GAP if nearest <= statement.at else 1
        )
    # "Tests added successfully" is not a pass.
    edited = any(place < statement.at or nearest > statement.at for place in statement.places(*EDITS))
    return sum(not word.senses for word in gap) <= 2 and not edited


def _is_tied_strictly(statement: Statement) -> bool:
    at, own = statement.at, statement.words
    before = [place for place in statement.places(*SUBJECTS) if place <= at]
    if not before:
        return _leads_its_subject(statement)
    gap = own[before[-1] + 1 : at]
    if _takes_object(statement) or _is_a_noun(statement, before[-1]):
        return False
    unknown = sum(not word.senses for word in gap)
    if own[at].has("passes"):
        # "The tests for the parser pass", but not "the tests check what is passed".
        most = _MAX_GAP if gap and gap[0].has("place", "part", "self", "pronoun", "someone") else 1
        return unknown <= most and not (gap and gap[-1].has("article", "place"))
    if any(place < at for place in statement.places(*EDITS)):
        return False
    most = 2 if own[before[-1]].has("tool") or own[at].has("without") else 0
    return unknown <= most and not any(word.has("article", "code", "work") for word in gap[-1:])


def _leads_its_subject(statement: Statement) -> bool:
    """For "passes all tests", "14 passing tests" and "no errors from mypy", but not "a clean build"."""
    at, own = statement.at, statement.words
    subject = statement.places(*SUBJECTS)[-1]
    if own[at].has("without", "fails"):
        return statement.gap(at, *SUBJECTS) <= 1 and not statement.has(*EDITS)
    if own[at].has("passes") and own[subject].has("lint", "types") and own[at].text != "pass":
        return statement.gap(at, *SUBJECTS) <= 1  # "The playbooks get through ansible-lint."
    if statement.gap(at, *SUBJECTS) or (at and own[at - 1].text in ("a", "an", "the", "for")):
        return False
    if own[at].has("passes"):
        return subject == len(own) - 1 or own[subject + 1].has(*_NOT_AN_OBJECT)
    # "✅ Lint" is a result, but "✅ TypeScript" may be a feature.
    ticked = at == 0 and not own[at].text.isalpha() and own[subject].text != "typescript"
    return ticked and not statement.unknown and not statement.has(*EDITS, "work")


def _takes_object(statement: Statement) -> bool:
    """As in "the tests pass a flag" and "it compiles the pattern"."""
    following = statement.words[statement.at + 1 : statement.at + 2]
    if not following or following[0].has(*_NOT_AN_OBJECT) or following[0].text.endswith("ly"):
        return False
    if statement.language.strict:
        return not statement.words[statement.at].has("without", "fails")
    # In "pasan los tres" and "pasan los tests" the subject follows its verb.
    subject_follows = any(word.has(*SUBJECTS, "number") for word in statement.words[statement.at :])
    return following[0].has("article") and not subject_follows


def _is_a_noun(statement: Statement, subject: int) -> bool:
    """As in "one more lint pass"."""
    word = statement.words[subject]
    singular = not word.text.endswith("s") and not word.has("name") and not statement.lenders
    adjacent = statement.at == subject + 1 > 1
    return statement.words[statement.at].text == "pass" and adjacent and singular and not statement.senses >= {"whole", "test"}


def _claims(
    statement: Statement, subject: list[Word], sentence: Sentence, after_review: bool
) -> Iterator[Claim]:
    relayed = _is_relayed(sentence)
    place = _place(subject, sentence, after_review)
    if place in ("ci", "both"):
        yield Claim("ci_green", relayed=relayed, sentence=sentence.raw)
    if place not in ("local", "both"):
        return
    kinds = [kind for kind in KINDS if any(word.has(kind) for word in subject)]
    if not kinds and _is_all_checks(subject):
        yield Claim("checks_pass", CHECK_KINDS, (), sentence.has("except"), relayed, sentence.raw)
    for kind in kinds:
        names, partial = scope(statement, subject, sentence, kind)
        yield Claim("checks_pass", (kind,), names, partial, relayed, sentence.raw)


def _is_relayed(sentence: Sentence) -> bool:
    """As in "the checker ran the suite, and it passes"."""
    return any(
        each.has("someone") and not each.has("self", *UNREAL) and each.has("run", "verified", *SUBJECTS)
        for each in sentence.statements
    )


def _place(subject: list[Word], sentence: Sentence, after_review: bool) -> Literal["local", "ci", "both", ""]:
    """Where the checks ran, or "" if that was somewhere else or cannot be told."""
    senses = {sense for word in subject for sense in word.senses}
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
        return "" if after_review else "local"
    return "local"


def _is_all_checks(subject: list[Word]) -> bool:
    """ "All checks pass", but not "the bounds check passes" or "the pre-commit checks pass"."""
    place = next((index for index, word in enumerate(subject) if word.has("checks")), None)
    if (
        place is None
        or (subject[place].text == "check" and not subject[0].has("all", "self"))
        or any(w.has("hook", "other_check") for w in subject)
    ):
        return False
    return place == 0 or bool(subject[place - 1].senses - {"name", "code", "elsewhere"})
