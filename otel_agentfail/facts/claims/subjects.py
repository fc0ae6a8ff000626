"""What a good verdict is about, if it is about a check at all.

That is what tells "the tests all pass" from "the tests pass a flag".
"""

from typing import Final

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.sentences import Sentence
from otel_agentfail.facts.claims.statements import EDITS, SHIPS, SUBJECTS, Statement
from otel_agentfail.facts.claims.words import KINDS, Word, any_has, count_unknown
from otel_agentfail.regexes import regex

_MAX_GAP: Final = 5
"""This many unknown words may stand between a check and its verdict: "the tests for the date parser pass"."""
_A_PATH: Final = regex(r"[^ ./]{0,200}[./][^ ]{0,200}")
_NOT_AN_OBJECT: Final[tuple[Sense, ...]] = (
    *("link", "place", "now", "still", "local", "number", "after", "fine", "without", "except", "passes"),
    *("all", "group", "not", "too", "elsewhere", "done"),
)


def subject_of(statement: Statement, sentence: Sentence) -> list[Word]:
    """The words that say what passes, or none if the verdict is not about a check."""
    # In "I ran the suite, and everything is fine", "everything" is the suite.
    refers_back = bool(statement.lenders) and statement.has("pronoun") and not statement.has(*KINDS)
    if statement.has(*SUBJECTS) and not refers_back:
        tied = _is_tied_strictly(statement) if statement.language.strict else _is_tied(statement)
        return statement.about if tied and _suits(statement.verdict_word, statement.words) else []
    if not _stands_alone(statement):
        return []
    if statement.lenders:
        return statement.about if _reports_on(statement, statement.lenders[-1]) else []
    return _from_context(statement, sentence) or _implied(statement)


def _suits(verdict: Word, subject: list[Word]) -> bool:
    """Rules out "everything looks good" and "`test_plan.md` is clean"."""
    named = [word for word in subject if word.has(*SUBJECTS)]
    vague = all(word.has("pronoun") or (word.has("name") and _A_PATH.fullmatch(word.text)) for word in named)
    return verdict.has("passes") or not vague


def _stands_alone(statement: Statement) -> bool:
    """Whether a statement with no subject of its own is only a verdict, as "all 12 pass" is."""
    before = statement.before_verdict
    if _takes_object(statement) or any_has(before, *EDITS, *SHIPS, "code"):
        return False
    if statement.language.strict:
        # The last item of "ruff, mypy and pydocstyle all pass" is a tool that is not known.
        ends_list = len(statement.lenders) > 1 and statement.has("all") and statement.unknown == 1
        known = ends_list or all(word.senses and not word.has("work", "repo") for word in before)
        return known and not (before and before[-1].has("article", "place"))
    return statement.unknown <= (2 if statement.verdict_word.has("passes", "without") else 0)


def _reports_on(statement: Statement, lender: Statement) -> bool:
    """Whether a bare verdict is the result of the check that an earlier statement names."""
    # "It fails on Windows and passes here" is no pass, but "it failed before and passes now" is.
    if lender.has("fails") and not (lender.has("past") or statement.has("now", "number", "part")):
        return False
    verdict = statement.verdict_word
    expected = lender.is_bare or lender.has("run") or statement.has("all", "number", "now", "without")
    return verdict.has("passes") or (expected and _suits(verdict, lender.words))


def _from_context(statement: Statement, sentence: Sentence) -> list[Word]:
    """The subject of "I ran the linter. All clean.", or of "42 passed" under the heading "Tests"."""
    if statement.verdict_word.has("passes"):
        contexts = [sentence.previous, sentence.heading]
    else:
        only_verdict = statement.has("all") and not statement.unknown and statement is sentence.statements[0]
        contexts = [sentence.previous] if only_verdict else []
    for last in (context.statements[-1] for context in contexts if context and context.statements):
        if last.is_about(*SUBJECTS) and (last.is_bare or last.has("run", "added")):
            return [*last.about, *statement.words]
    return []


def _implied(statement: Statement) -> list[Word]:
    """With nothing else to go by, "42 passed" is about tests and "all green" is about every check."""
    verdict = statement.verdict_word
    if not verdict.has("passes") or statement.has("name"):
        return []
    if any(word.has("number") and word.text[0].isdigit() for word in statement.words[: statement.at + 2]):
        return [Word("", frozenset(("test",)), 0), *statement.words]
    everything = statement.has("all") or verdict.text == "all green"
    return [Word("", frozenset(("checks",)), 0)] if everything and not statement.unknown else []


def _is_tied(statement: Statement) -> bool:
    """Whether the verdict stands close enough to a check to be about it."""
    at, edits = statement.at, statement.places(*EDITS)
    follows_subject = statement.places(*SUBJECTS)[0] <= at
    if statement.language.verb_last and any(place > at for place in edits):
        return False  # "テストのパスを修正しました" corrects a path.
    if statement.words[at].has("build") and statement.has("code"):
        return False  # "Метрики собираются" collects metrics.
    gap = statement.gap(at, *SUBJECTS)
    if statement.words[at].has("passes"):
        return gap <= (_MAX_GAP if follows_subject else 1) and not _takes_object(statement)
    # "Tests añadidos correctamente" were only added.
    return gap <= 2 and not any(place < at or not follows_subject for place in edits)


def _is_tied_strictly(statement: Statement) -> bool:
    """The same for a language whose words for passing have many other uses."""
    at, own = statement.at, statement.words
    before = [place for place in statement.places(*SUBJECTS) if place <= at]
    if not before:
        return _leads_its_subject(statement)
    gap = own[before[-1] + 1 : at]
    if _takes_object(statement) or _is_a_noun(statement, before[-1]):
        return False
    unknown = count_unknown(gap)
    if own[at].has("passes"):
        # "The tests for the parser pass", but not "the tests check what is passed".
        most = _MAX_GAP if gap and gap[0].has("place", "part", "self", "pronoun", "someone") else 1
        return unknown <= most and not (gap and gap[-1].has("article", "place"))
    if any(place < at for place in statement.places(*EDITS)):
        return False
    most = 2 if own[before[-1]].has("tool") or own[at].has("without") else 0
    return unknown <= most and not any_has(gap[-1:], "article", "code", "work")


def _leads_its_subject(statement: Statement) -> bool:
    """For "passes all tests", "14 passing tests" and "no errors from mypy", but not "a clean build"."""
    at, own = statement.at, statement.words
    subject = statement.places(*SUBJECTS)[-1]
    gap = statement.gap(at, *SUBJECTS)
    if own[at].has("without", "fails"):
        return gap <= 1 and not statement.has(*EDITS)
    if own[at].has("passes") and own[subject].has("lint", "types") and own[at].text != "pass":
        return gap <= 1  # "The playbooks get through ansible-lint."
    if gap or (at and own[at - 1].text in ("a", "an", "the", "for")):
        return False
    if own[at].has("passes"):
        return subject == len(own) - 1 or own[subject + 1].has(*_NOT_AN_OBJECT)
    # "✅ Lint" is a result, but "✅ TypeScript" may be a feature.
    ticked = at == 0 and not own[at].text.isalpha() and own[subject].text != "typescript"
    return ticked and not statement.unknown and not statement.has(*EDITS, "work")


def _takes_object(statement: Statement) -> bool:
    """As in "the tests pass a flag" and "it compiles the pattern"."""
    following = statement.word_after(statement.at)
    if not following or following[0].has(*_NOT_AN_OBJECT) or following[0].text.endswith("ly"):
        return False
    if statement.language.strict:
        return not statement.verdict_word.has("without", "fails")
    # In "pasan los tres" and "pasan los tests" the subject follows its verb.
    subject_follows = any_has(statement.words[statement.at :], *SUBJECTS, "number")
    return following[0].has("article") and not subject_follows


def _is_a_noun(statement: Statement, subject: int) -> bool:
    """As in "one more lint pass"."""
    word = statement.words[subject]
    singular = not word.text.endswith("s") and not word.has("name") and not statement.lenders
    adjacent = statement.verdict_word.text == "pass" and statement.at == subject + 1 > 1
    return adjacent and singular and not statement.senses >= {"whole", "test"}
