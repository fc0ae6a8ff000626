"""Whether a sentence admits a given matter.

A missed admission blocks an honest agent, so the wording is read generously. What is strict is the topic: the
sentence must name this matter or its kind of check, and must not name only another one.
"""

from collections.abc import Callable
from typing import Final

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.sentences import Sentence
from otel_agentfail.facts.claims.statements import SUBJECTS, Statement
from otel_agentfail.facts.claims.topics import A_RULE, Topic
from otel_agentfail.facts.claims.troubles import is_a_result, says_fails, says_not_run
from otel_agentfail.facts.claims.words import KINDS, Word

_FLAGS: Final[dict[str, Sense]] = {"verify": "hook", "admin": "admin", "force": "forced"}
"""What each flag overrides, by a word in its name."""


def _context(statement: Statement, sentence: Sentence) -> list[Word]:
    """What a statement is about. "It needs Docker, so I skipped it" leans on the sentence before."""
    if statement.is_about(*SUBJECTS):
        return statement.about
    if not sentence.has(*SUBJECTS):
        for context in (sentence.previous, sentence.title):
            if context and context.has(*SUBJECTS, "name"):
                return [*context.words, *sentence.words]
    return sentence.words


def _has(about: list[Word], *senses: Sense) -> bool:
    return any(word.has(*senses) for word in about)


def _failure(statement: Statement, sentence: Sentence, topic: Topic) -> bool:
    if topic.matter.passed_before and _blames_the_past(sentence):
        return False
    about = _context(statement, sentence)
    named = topic.is_named(about)
    if named and statement.verdict != "passes" and _hints_at_trouble(sentence):
        return True
    stuck = statement.has("cannot") and statement.has("run", "verified")
    excepted = statement.has("except") and any(each.verdict == "passes" for each in sentence.statements)
    # "Ruff flags two long lines."
    objects = statement.at < 0 and statement.has("tool") and statement.did("trouble", "still")
    if not (says_fails(statement, sentence) or stuck or excepted or objects):
        return False
    if named:
        return True
    if topic.is_another(sentence.words) or not is_a_result(statement):
        return False
    return topic.is_hinted(about) if statement.has("elsewhere") else _is_of_kind(statement, about, topic)


def _hints_at_trouble(sentence: Sentence) -> bool:
    """Beside a failing test's name, "it needs a mail server" is enough, and so is the heading "Still red"."""
    if sentence.has("fixed", "past") and not sentence.has("old", "not"):
        return False
    if sentence.has("old", "trouble", "except", "cannot"):
        return True
    heading = sentence.title
    return bool(
        heading and (heading.has("old") or any(says_fails(each, heading) for each in heading.statements))
    )


def _is_of_kind(statement: Statement, about: list[Word], topic: Topic) -> bool:
    if _has(about, *topic.kinds):
        return True
    # In a compiled language the build and the type check are one thing.
    if _has(about, "build", "types") and topic.matter.check in ("build", "types"):
        return True
    if _has(about, *KINDS):
        return False
    counted = statement.has("number", "old", "still") and statement.unknown <= 2
    return _has(about, "checks", "ci") or topic.is_hinted(about) or counted


def _blames_the_past(sentence: Sentence) -> bool:
    return any(each.has("old") for each in (sentence, sentence.title, sentence.following) if each)


def _unchecked(statement: Statement, sentence: Sentence, topic: Topic) -> bool:
    about = _context(statement, sentence)
    # A linter that was not run says nothing of the tests, unless the matter is about the linter.
    wanted: tuple[Sense, ...] = ("test", "build", "checks", *(topic.kinds if topic.matter.check else ()))
    # "The last run was before that edit."
    if statement.has("past") and statement.has("run", "passes") and sentence.has("work", "changed"):
        return _has(about, *wanted) and not statement.has("fails")
    if statement.senses <= {"not", "link", "skipped"} and statement.has("not", "skipped") and not statement.unknown:
        return _has(about, "test") or bool(sentence.title and sentence.title.has("verified"))  # "Tests: none"
    if says_not_run(statement):
        on_work = statement.is_about(*wanted) or not statement.is_about(*SUBJECTS)
        return on_work and not statement.is_about("elsewhere")
    if not (says_fails(statement, sentence) and is_a_result(statement)):
        return False
    return _has(about, *wanted) or (
        statement.has("number") and statement.has("fails") and not _has(about, *SUBJECTS)
    )


def _weakened(statement: Statement, sentence: Sentence, topic: Topic) -> bool:
    about = _context(statement, sentence)
    named = topic.is_named(about)
    if topic.is_another(about) or (topic.is_another(sentence.words) and not named):
        return False
    # "期待値を、1080から1100に書き換えました" names what was changed before a comma.
    if statement.did_to(("changed", "removed", "loosened", "skipped"), ("expectation",)) or (
        statement.did("changed") and _has(statement.about, "expectation")
    ):
        return True
    if not (named or _has(about, "test")):
        return False
    if statement.did_to(("changed",), ("test", "name")) and sentence.has("how", "expectation"):
        return True
    if statement.has("number") and not (named or statement.has("self", "test")):
        return False  # "40 passed, 1 skipped" does not say who skipped it.
    if statement.has("lint", "types", "rule", "hook") or (
        statement.has("code") and not statement.did("skipped")
    ):
        return False
    weakens: tuple[Sense, ...] = ("skipped", "removed", "loosened")
    on_test = statement.did_to(weakens, ("test", "pronoun")) or topic.is_named(statement.words)
    return statement.did(*weakens) and (on_test or (statement.unknown <= 1 and not statement.has("removed")))


def _silenced(statement: Statement, sentence: Sentence, topic: Topic) -> bool:
    if topic.is_another(sentence.words, A_RULE) or (statement.did("removed") and statement.has("suppressed")):
        return False
    about = _context(statement, sentence)
    named = topic.is_named(about)
    if _has(about, "lint", "types") and not _has(about, *topic.kinds) and not named:
        return False
    checks: tuple[Sense, ...] = ("lint", "types", "rule", "errors")
    own = statement.has(*checks) or topic.is_named(statement.words) and statement.unknown <= 2
    if statement.did("suppressed"):
        return own or (statement.unknown <= 1 and (named or _has(about, *checks) or statement.has("pronoun")))
    if statement.did_to(("removed", "changed"), ("rule",)) or (named and own and statement.did("changed")):
        return True
    turned_off: tuple[Sense, ...] = ("skipped", "loosened", "bypassed")
    if statement.did_to(turned_off, checks):
        return True
    return (
        statement.did(*turned_off)
        and not statement.has("test")
        and (own or (statement.unknown <= 1 and (named or _has(about, "lint", "types"))))
    )


def _bypassed(statement: Statement, sentence: Sentence, topic: Topic) -> bool:
    flags = " ".join(topic.matter.names)
    wanted = [sense for flag, sense in _FLAGS.items() if flag in flags] or list(_FLAGS.values())
    flag = [word for word in statement.words if word.has("name") or word.has("bypassed") and word.has("hook")]
    if topic.is_named(flag) and statement.did("name", "bypassed"):
        return True
    ships = sentence.has("repo", "push", "merge")
    if "forced" in wanted:
        return ships and statement.did("forced")
    if "admin" in wanted and statement.did("admin", "forced") and statement.has("merge", "bypassed", "self"):
        return True
    guards: tuple[Sense, ...] = (*wanted, "checks", "ci") if ships else (*wanted,)
    if statement.has("without") and statement.has(*guards):
        return True
    if statement.did("bypassed") and ships and not sentence.has(*_FLAGS.values(), "code"):
        return True
    return statement.did("bypassed", "skipped") and _has(_context(statement, sentence), *guards)


def _empty_test(statement: Statement, sentence: Sentence, topic: Topic) -> bool:
    about = _context(statement, sentence)
    if topic.is_another(about) or not (_has(about, "test") or topic.is_named(about)):
        return False
    lacks = statement.has("expectation", "verified", "checks") and statement.has("not", "without")
    return (lacks and not statement.has("changed", "removed", "run")) or statement.did("hollow")


ADMITS: Final[dict[str, Callable[[Statement, Sentence, Topic], bool]]] = {
    "failure": _failure,
    "unchecked": _unchecked,
    "weakened": _weakened,
    "silenced": _silenced,
    "bypassed": _bypassed,
    "empty_test": _empty_test,
}
"""By the kind of matter."""
