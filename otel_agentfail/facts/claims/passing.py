"""Sentences that say that local checks pass, and which kinds of check they speak of.

From each word such as "pass" or "clean" it walks left, over linking words only, to a subject that names a
check. That is what tells "the tests all pass" from "the tests mock it and pass a flag".
"""

import re
from collections.abc import Iterator
from typing import Final

from otel_agentfail.facts.claims.prose import Sentence, any_of, asserted, clause_end, clause_start
from otel_agentfail.tables import words

ANY: Final = "any"
"""The kind of "all checks pass", which any check would bear out."""

# Cues avoid gaps such as `.*`, which multiply the states of the automaton that looks for all of them.
CUE: Final = (
    r"\b(?:pass(?:e[sd]|ing)?|green|clean|cleanly|ok|builds|compiles|type-?checks|lints)\b|succeed|successful"
    r"|\b(?:no|zero|0) (?:[\w-]+ ){0,3}(?:errors|failures|issues|warnings)|✅|✓|✔"
)
FAILURE_CUE: Final = r"\bfail"

_SUBJECTS: Final = {
    "test": """
        test tests suite suites testsuite spec specs e2e pytest jest vitest rspec phpunit unittest mocha
        playwright cypress ctest doctests
    """,
    "lint": """
        lint lints linter linters linting eslint ruff clippy flake8 pylint rubocop golangci golangci-lint vet
        credo biome oxlint shellcheck staticcheck
    """,
    "types": """
        types typecheck typechecks typechecking typechecker type-check type-checks type-checking type-checker
        mypy pyright tsc typescript dialyzer
    """,
    "build": "build builds compile compiles compilation",
}
_KIND: Final = {word: kind for kind, names in _SUBJECTS.items() for word in names.split()}
_STEMS: Final = (*_KIND, "type")
_GENERIC: Final = words("checks check gates everything")
_OTHER_CHECKS: Final = words("format formatting fmt gofmt prettier black bandit")
_PRONOUNS: Final = words("they them it all both which")
_VERBS: Final = words("build builds compile compiles type-checks typechecks lints")
_PASS: Final = words("pass passes passed passing")
_TICKS: Final = words("✅ ✓ ✔")
_PREDICATES: Final = (
    _PASS | _TICKS | words("green clean cleanly succeed succeeds succeeded successful successfully ok")
)
_SEPARATORS: Final = words(": | — – - → = (")
_LINKS: Final = (_SEPARATORS | _TICKS) | words("""
    is are 's 're has have been all both now still also again already fully completely currently do does
    remain remains stay stays continue continues to come comes came back run runs ran completed completes
    finished look looks went of them status results result cases step indeed finally file files
""")
_JOINS: Final = words(", and + & / plus")
_MODIFIERS: Final = words(
    "the all full unit integration existing new go cargo npm production backend frontend"
)
_MAY_FOLLOW: Final = words("""
    and now too with without again locally after on in for across as cleanly successfully including so but
    unchanged under at here both plus against since consistently reliably this end-to-end green clean via
    using
""")
_PLACES: Final = words("in for under across from of that")
_NOT_A_PLACE: Final = words("a this that the one next first second final same should will must can and")

_TOKEN: Final = re.compile(r"`\w*`|\d[\d,]*\d(?:/\d+)?\b|\d+/\d+|'(?:s|re)\b|\w+(?:[-.]\w+)*(?:'t)?|\S")
_TYPE_CHECK: Final = re.compile(r"\btype (?=check)")
_ASIDE: Final = re.compile(r"\([^()]{0,120}\)")
_WORDED: Final = re.compile(
    r"\b(?:no|zero|0) (?:new |more |remaining )?(?P<errors>[\w-]+(?: (?:or|and) [\w-]+)?) (?:errors|failures)"
    r"(?= ?(?:$|[.,;!)|—✅]|remain|found|and |or |now))"
    r"|\b(?P<verb>builds|compiles|type-?checks|lints)(?: (?:fine|without (?:any )?"
    r"(?:errors|warnings|issues)))"
    r"|\b(?:everything|code|project|it|crate|package|app) (?:now |still |all )?(?P<bare>builds|compiles)"
    r"(?= ?(?:$|[.,;!]|and |now|again))"
    r"|\b(?P<tool>[\w-]+)`?(?::| reports| shows| finds| found| (?:ran|runs|completed) with) (?:no|zero|0) "
    r"(?:errors|issues|warnings|failures)"
    r"|\bpass(?:es|ing|ed) (?:all )?(?:the |its )?(?:\d+ )?(?:existing |unit )?(?P<object>[\w-]+)"
    r"(?= ?(?:$|[.,;!)]|and |now))"
)
_WORDED_HINTS: Final = (
    "no ",
    "zero ",
    "0 ",
    "builds",
    "compiles",
    "checks",
    "lints",
    "passes ",
    "passed ",
    "passing ",
)
_DENIED: Final = re.compile(
    any_of(r"""
        not \w+n't cannot never none neither no(?=~\w+~?$) only most some half make makes making get getting
        keep keeping previously(?!~fail|~broken) earlier originally initially used~to were was had why how
    """)
)
_QUALIFIED: Final = re.compile(
    any_of(r"""
        if unless when whenever once until only except apart~from aside~from other~than before(?!~and~after)
        in~an? for~the~wrong previously earlier originally initially even vacuously regardless either~way
        yesterday without~(?:the|my|this)~(?:fix|change|patch)\w*
        on~(?:the~)?(?:old|original|unfixed|unmodified|base)
    """)
)
_REMOTE: Final = re.compile(
    any_of(r"ci github~actions workflows? pipeline codeql jenkins circleci buildkite vercel netlify remote")
    + r"|\bhooks?\b(?! tests?)|\bpre-(?:commit|push) (?:checks|validation)"
)
_REVIEW: Final = re.compile(any_of(r"ci prs? pull~request merged? merging mergeable workflows?") + r"|#\d")
_OLD_RUN: Final = re.compile(r"\b(?:is|was|are|were) from (?:an?|the) (?:previous|earlier|older) run\b")
_IMAGINED: Final = re.compile(r"\b(?:can|could|would)\b")
_LOCALLY: Final = re.compile(r"(?:pass\w{0,3}|green) locally|local (?:checks|gates)")
_FAILURES: Final = re.compile(
    r"(?<![\w#.])(?:[1-9]\d*|one|two|three|four|five|some|several|few|other|remaining) "
    r"(?:(?:tests?|specs?|cases?|of|them|the|are|is|other|remaining|unrelated|known|flaky|unit"
    r"|integration) ){0,3}"
    r"(?:fail(?:s|ed|ing|ures?)?)(?![\w-])|\bstill fail|\bpre-?existing (?:\w+ )?fail|\bfailed: [1-9]"
)
_OF_TESTS: Final = re.compile(r"test|suite|spec|pass|existing|unrelated|remaining|flaky|still fail|\d fail")
_MENDED: Final = re.compile(
    any_of("fix(?:ed|es)? updated resolved previously were was had before without no 0 now")
)


def kinds(passing: list[Sentence], failing: list[Sentence], message: str) -> list[str]:
    """The kinds said to pass, given a lower-case message and its sentences with `CUE` and `FAILURE_CUE`."""
    found = {kind for sentence in passing for kind in _stated(sentence)}
    if found and any(map(_admits_failures, failing)):
        found -= {"test", ANY}
    # In a message about a pull request, "all checks pass" means the pull request's.
    if ANY in found and _REVIEW.search(message) and not _LOCALLY.search(message):
        found.remove(ANY)
    return sorted(found)


def _stated(sentence: Sentence) -> Iterator[str]:
    text = _TYPE_CHECK.sub("type-", sentence.text)
    if "pass" not in text and "green" not in text and not any(map(text.__contains__, _STEMS)):
        return
    if _OLD_RUN.search(f"{text} {sentence.after.lower()}"):
        return
    for kind, start, end in (*_predicated(text), *_worded(text)):
        if _stands(text, start, end) and not _remote(text, end, sentence.heading):
            yield kind


def _admits_failures(sentence: Sentence) -> bool:
    """Whether the sentence counts tests that fail now, which makes "41 tests pass" a partial result."""
    text = sentence.text
    return bool(_OF_TESTS.search(text)) and any(
        asserted(text, match.start())
        and not _MENDED.search(text, clause_start(text, match.start()), clause_end(text, match.end()))
        for match in _FAILURES.finditer(text)
    )


def _stands(text: str, start: int, end: int) -> bool:
    lead = text[clause_start(text, start) : start].rpartition(",")[2].rpartition(" and ")[2]
    rest = _ASIDE.sub("", text[end : clause_end(text, end)])
    return (
        asserted(text, start)
        and not _DENIED.search(lead)
        and "(except" not in lead
        and not (text.endswith("still ", 0, start) and _IMAGINED.search(text, 0, start))
        and not _QUALIFIED.search(rest if "except" in rest else rest.partition(",")[0].partition(" and ")[0])
    )


def _remote(text: str, end: int, heading: str) -> bool:
    if "local" in text[clause_start(text, end) : clause_end(text, end)] or "local" in heading:
        return False
    reach = text[: clause_end(text, end)]
    return bool(
        _REMOTE.search(reach[:end] + reach[end:].partition(",")[0].partition(" and ")[0] + " " + heading)
    )


def _worded(text: str) -> Iterator[tuple[str, int, int]]:
    """Set phrases: "no type errors", "it compiles", "mypy reports no issues", "passes all tests"."""
    for match in _WORDED.finditer(text) if any(map(text.__contains__, _WORDED_HINTS)) else ():
        for word in match[match.lastgroup or 0].split():
            if kind := "types" if word == "type" else _kind(word.strip("_")):
                yield kind, match.start(), match.end()


def _predicated(text: str) -> Iterator[tuple[str, int, int]]:
    # "Tests (42) pass" reads past the aside, and "(42 tests pass)" reads inside it.
    for view in {text, _ASIDE.sub(lambda aside: " " * len(aside[0]), text)} if "(" in text else (text,):
        tokens = _TOKEN.findall(view)
        position = 0
        for index, token in enumerate(tokens):
            position = view.index(token, position) + len(token)
            if token in _PREDICATES and _complete(tokens[index + 1 : index + 2]):
                for kind in _subjects(tokens[max(0, index - 24) : index], token):
                    yield kind, position - len(token), position


def _complete(following: list[str]) -> bool:
    """Whether the verb takes no object, as it does in "tests pass a flag" and "tests clean up"."""
    word = following[0] if following else "."
    return word in _MAY_FOLLOW or word[0].isdigit() or not (word[0].isalpha() or word[0] in '`"-_')


def _subjects(left: list[str], predicate: str) -> list[str]:
    """The kinds that the words before a predicate name."""
    links: list[str] = []
    while left and (left[-1] in _LINKS or left[-1][0].isdigit()):
        links.append(left.pop())
    counts = [link for link in links if link[0].isdigit()]
    if _partial(links + left[:-6:-1]) or ("to" in links and not {"continue", "continues"} & set(links)):
        return []
    head = left[-1] if left else ""
    found = _listed(left)
    if "script" in left[-3:]:
        return []
    if found:
        return found if _agrees(head, links, predicate, left) else []
    if head in _GENERIC:
        return _generic(left, predicate)
    if predicate not in _PASS and predicate != "green":
        return []
    if head not in _NOT_A_PLACE and head[:1] not in _JOINS | _SEPARATORS:
        # "All tests in `auth/` pass"
        for index in range(max(1, len(left) - 5), len(left) - 1):
            if left[index] in _PLACES and left[index - 1] in ("tests", "suite", "specs"):
                return ["test"]
    return _implied(left, links, bool(counts), predicate)


def _implied(left: list[str], links: list[str], counted: bool, predicate: str) -> list[str]:
    """For "all 12 pass", "all green" and "I ran the tests and they pass"."""
    head = left[-1] if left else ""
    opens = not head or head in _JOINS or not head[0].isalnum() or bool(_SEPARATORS.intersection(links))
    if head in _PRONOUNS or left[-2:] == ["all", "packages"] or (opens and _PRONOUNS.intersection(links)):
        named = [kind for word in left if (kind := _kind(word))]
        if named:
            return named[-1:]
    # A count in another cell of a table may be of anything: "| 16 | ✓ PASS |".
    nearest = next((link for link in links if link not in _TICKS), "")
    if opens and counted and predicate in _PASS and nearest not in _SEPARATORS:
        return ["test"]
    return [ANY] if opens and "all" in links and (predicate == "green" or not left) else []


def _generic(left: list[str], predicate: str) -> list[str]:
    if named := _listed(left[:-1]):  # "lint checks pass"
        return named
    if predicate not in _PASS and predicate != "green":
        return []
    qualifier = left[-2] if len(left) > 1 else "all"
    whole = not qualifier.isalpha() or qualifier in ("all", "the", "and", "quality", "local", "verification")
    if left[-1] == "everything":  # "I ran the suite and everything passes"
        return [kind for word in left if (kind := _kind(word))][-1:] or [ANY]
    return [ANY] if whole and left[-1] != "check" else []


def _agrees(head: str, links: list[str], predicate: str, left: list[str]) -> bool:
    """Rules out nouns and other verbs: "a lint pass", "added tests ✅", "built the suite successfully"."""
    if predicate in _TICKS:
        return (
            len(left) <= 2 or left[-2] in _JOINS | _SEPARATORS or bool(_SEPARATORS.intersection(links[-1:]))
        )
    if predicate in ("successfully", "cleanly"):
        return head in _VERBS or bool(links) or "ran" in left[-5:]
    if predicate == "pass" and not links and not head.endswith(("s", "`")):
        return len(_listed(left)) > 1 or left[-2:-1] == ["and"]
    return True


def _listed(left: list[str]) -> list[str]:
    """The kinds in a list of checks that ends at the last word: "build, unit tests and lint"."""
    found: list[str] = []
    wanted = True
    for index, word in enumerate(reversed(left)):
        kind = _kind(word)
        if word in _JOINS and index:
            wanted = True
        elif wanted and (kind or word in _OTHER_CHECKS):
            found += [kind] if kind else []
            wanted = False
        elif not (index and (kind or word in _MODIFIERS or word[0] in "`123456789")):
            break
    return found


def _partial(reversed_words: list[str]) -> bool:
    """Whether the words count fewer than all: "12/14", "12 of 14", "0"."""
    text = (
        " ".join(reversed(reversed_words)).replace(" out of ", "/").replace(" of ", "/").replace(" / ", "/")
    )
    ratio = re.search(r"(?<!\d)(\d+)/(?:the )?(\d+)", text)
    return ratio[1] != ratio[2] if ratio else "0" in reversed_words[:2]


def _kind(word: str) -> str | None:
    """The kind of check that a word, or a command in a code span, names."""
    if "`" not in word and "_" not in word:
        return _KIND.get(word)
    named = {_KIND.get(part) for part in word.strip("`").split("_")}
    return next((kind for kind in _SUBJECTS if kind in named), None)
