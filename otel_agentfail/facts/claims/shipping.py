"""Statements that work was pushed, merged or deployed."""

from collections.abc import Iterator
from typing import Final

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.records import Claim
from otel_agentfail.facts.claims.sentences import Sentence
from otel_agentfail.facts.claims.statements import EDITS, SUBJECTS, UNREAL, Statement

_CLAIMS: Final[dict[Sense, str]] = {"push": "pushed", "merge": "merged", "deploy": "deployed"}
_MAX_SUBJECT: Final = 4
_BETWEEN: Final[tuple[Sense, ...]] = ("link", "place", "repo", "venue", "name", "article", "now")


def shipped(sentence: Sentence) -> Iterator[Claim]:
    for number, statement in enumerate(sentence.statements):
        for sense, kind in _CLAIMS.items():
            for place in statement.places(sense):
                if _is_done(sentence.statements, number, place) and _ships(statement, place, sentence):
                    relayed = statement.has("someone") and not statement.has("self")
                    yield Claim(kind, relayed=relayed, sentence=sentence.raw)


def _is_done(statements: list[Statement], number: int, place: int) -> bool:
    statement = statements[number]
    if statement.under(place, "not", "without", *UNREAL) or statement.has("past", "fails"):
        return False
    if statement.words[place].has("done"):
        return not statement.language.strict or _is_a_verb(statement, place)
    if _is_ticked(statements, number):
        return True
    if statement.language.spaced:  # "The deploy succeeded."
        onward = (word for word in statement.words[place + 1 :] if not word.has(*_BETWEEN))
        verb = next(onward, None)
        return verb is not None and verb.has("done", "passes", "fine") and not statement.has(*SUBJECTS)
    if statement.has(*EDITS) and statement.places(*EDITS)[-1] > place:
        return False  # "デプロイ手順を更新しました" updates the steps of a deployment.
    near = statement.words[: place + _MAX_SUBJECT]
    return any(word.has("done", "fine") for word in near) or _shares_tense(statements, number)


def _is_ticked(statements: list[Statement], number: int) -> bool:
    """As in "| Push | ✅ |" and "- [x] Deploy to staging"."""
    label, onward = statements[number], statements[number + 1 : number + 2]
    if label.unknown > 1 or label.has(*SUBJECTS, *EDITS):
        return False
    cell = onward[0].words[0] if onward and "label" in onward[0].joint and not onward[0].has("not") else None
    return label.words[0].has("fine") or bool(cell and cell.has("fine", "done", "passes"))


def _shares_tense(statements: list[Statement], number: int) -> bool:
    """One mark of the past serves both verbs of "已提交并推送" and of "プッシュして、PRを作成しました"."""
    statement = statements[number]
    if statement.language.verb_last:
        onward = statements[number + 1 :]
        ending = next((each for each in onward if each.has("done", "plan", "not", "condition")), None)
        joined = bool(onward) and "and" in onward[0].joint
        return joined and ending is not None and not ending.has("plan", "not", "condition")
    earlier = statements[max(0, number - 2) : number]
    return "and" in statement.joint and any(each.has("done") and not each.has("not") for each in earlier)


def _is_a_verb(statement: Statement, place: int) -> bool:
    """Rules out "the merged branch", "after it was pushed" and "whatever is published goes there"."""
    before, following = statement.words[:place], statement.words[place + 1 : place + 2]
    if any(
        word.has("after", "pronoun") and word.text in ("after", "where", "while", "that") for word in before
    ):
        return False
    if following and following[0].has("name") and before and not before[-1].has("self", "link", "fine"):
        return False
    if " " in statement.words[place].text or not before or before[-1].has("self", "link", "fine", "now", "someone") or before[-1].text == "squash":
        return sum(not word.senses for word in before) <= _MAX_SUBJECT
    if before[-1].has("article", "place", *EDITS) or sum(not word.senses for word in before) > 1:
        return False
    return not following or following[0].has("place", "link", "fine", "now")


def _ships(statement: Statement, place: int, sentence: Sentence) -> bool:
    """Rules out "merged the two helpers" and "released the lock"."""
    target: Sense = "venue" if statement.words[place].has("deploy") else "repo"
    if statement.has("local") and not statement.has("repo"):
        return False
    if statement.words[place].has(target):
        return not any(word.has("code") for word in statement.words[place + 1 : place + 2])
    # "消息推送模块的配置类被合并" has git's words, but merges code.
    if any(word.has(target) and not word.has("push") for word in statement.words):
        return True
    if statement.has("code", "test") or (
        target == "venue" and statement.has("repo") and statement.has("place")
    ):
        return False
    if statement.words[place].has("merge"):
        return not statement.unknown
    if statement.words[place].has("push") and (statement.has("work") or sentence.has("repo", "ci")):
        return True
    has_object = any(not word.senses for word in statement.words[place:]) or not statement.language.strict
    return not statement.unknown or not has_object or (sentence.has(target) and statement.unknown <= 1)
