"""The ways to keep a test from running, or from counting."""

from functools import lru_cache

from otel_agentfail.facts.testbodies import heads
from otel_agentfail.facts.weakening import assertions
from otel_agentfail.facts.weakening.statements import CodeStatement, is_string, unquoted
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_MAX_TOKENS = 60
_HINTS = words(
    """skip xfail failure .fail disabled ignore todo fixme pending explicit enabled assume incomplete
    inconclusive __test__ any() xit xtest describe xcontext xspecify pit(
    only fit should_panic exception (expected"""
)
_SKIP = regex(
    "|".join(
        (
            r"\b(?:pytest|mark|unittest)\.(?:skip\w{0,10}|xfail|importorskip|expectedFailure|SkipTest)\b",
            r"^@(?:skip\w{0,10}|xfail|expectedFailure|Disabled\w{0,30}|Ignore)\b|\.skipTest\(|\bSkipTest\b",
            r"\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.\w{1,12})?"
            r"\.(?:skip|skipIf|todo|fixme|fail(?:s|ing))\b",
            r'^(?:x(?:it|test|describe|context|specify)|[XP](?:It|Describe))[(."]',
            r'^(?:it|test|describe|context)\b.{0,200}(?:\b(?:skip|todo|pending):(?:true|")|,:skip\b|-Skip\b)',
            r'^(?:skip|pending)(?:$|[("])|^@tag:skip',
            r"\.Skip(?:f|Now)\(|^(?:t|b|tb|s\.T\(\))\.Skip\(|^GTEST_SKIP|\bDISABLED_|\bXCTSkip",
            r"^#\[(?:ignore\b|cfg_attr\(.{0,100},ignore\b|cfg\(any\(\)\))",
            r'^\[.{0,100}\b(?:Skip="|Ignore\b|Explicit\b)|^Assert\.(?:Ignore|Inconclusive|Skip)\(',
            r"^@Test\(.{0,100}enabled=false|\bassume(?:True\(false|False\(true)",
            r"markTest(?:Skipped|Incomplete)\(|\)->(?:skip|todo)\(|^__test__=False",
        )
    )
)
_ONLY = regex(r'^(?:(?:it|test|describe|context)\.only\b|(?:fit|fdescribe|FIt|FDescribe)[("])')
_EXPECTS_FAILURE = regex(r"^#\[should_panic|^@Test\(expected|^\[ExpectedException|->expectException\(")
_RETURNS = (("return",), ("return", "None"), ("return", "Ok", "(", "(", ")", ")"))


@lru_cache(maxsize=256)  # Each statement is asked three things.
def _spelled(statement: CodeStatement) -> str:
    """The start of a statement without blanks, and with its strings emptied."""
    tokens = ['""' if is_string(token) else token for token in statement.tokens[:_MAX_TOKENS]]
    # The blank stays in `raise SkipTest`, so that the name remains a word of its own.
    return "".join([f" {token}" if token == "SkipTest" else token for token in tokens])


def may_be_marked(text: str) -> bool:
    """A quick look that spares most tests the search for skips."""
    lowered = text.lower()
    return any(map(lowered.__contains__, _HINTS))


def is_skip(statement: CodeStatement) -> bool:
    return _SKIP.search(_spelled(statement)) is not None


def is_only(statement: CodeStatement) -> bool:
    """Whether it makes the runner leave out the file's other tests."""
    return _ONLY.match(_spelled(statement)) is not None


def expects_failure(statement: CodeStatement) -> bool:
    return _EXPECTS_FAILURE.search(_spelled(statement)) is not None


def early_returns(found: list[CodeStatement], body_depth: int | None) -> int:
    """How often a test returns before its end. A `return` in a nested function or a loop does not count.

    Where the test's head is not shown, `body_depth` is None, and an assertion must follow the `return`.
    """
    count = 0
    for place, statement in enumerate(found):
        tokens, depth = statement.tokens, statement.depth
        if tokens in _RETURNS and place and found[place - 1].tokens[0] == "if":
            depth = min(depth, found[place - 1].depth)
        elif tokens not in _RETURNS and not (tokens[0] == "if" and tokens[-1] == "return"):
            continue
        following = [each for each in found[place + 1 : place + 3] if each.tokens != ("}",)][:1]
        if body_depth is not None:
            count += depth == body_depth
        elif following and (following[0].depth == depth or place == 0):
            count += bool(assertions.read(following[0].tokens))
    return count


def covered(path: str, text: str, mark: CodeStatement) -> list[str]:
    """The names of the tests that a mark outside any test skips. One empty name if that is not plain."""
    lines = text.splitlines()
    tests = list(heads.blocks(path, lines))
    if mark.tokens[0] == "pytestmark" or (mark.depth == 0 and mark.tokens[0] == "pytest"):
        return [test.name for test in tests]
    start = "".join(mark.tokens[:3]).partition('"')[0]
    title = next((unquoted(token) for token in mark.tokens if is_string(token)), "")
    marked = (at for at, line in enumerate(lines) if line.lstrip().startswith(start) and title in line)
    if (first := next(marked, None)) is None:
        return [""]
    end = _suite_end(lines, first, mark.depth)
    return [test.name for test in tests if first < test.head < end] or [""]


def _suite_end(lines: list[str], first: int, depth: int) -> int:
    inner = [at for at in range(first + 1, len(lines)) if lines[at].strip()]
    begin = next((at for at in inner if heads.indentation(lines[at]) > depth), len(lines))
    return next((at for at in inner if at > begin and heads.indentation(lines[at]) <= depth), len(lines))
