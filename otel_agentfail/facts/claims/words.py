"""A sentence as words, each with the senses that its language gives it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from msgspec import Struct

from otel_agentfail.facts.claims.language import NO_SENSE, Language, Sense, Senses
from otel_agentfail.facts.claims.languages.shared import SHARED
from otel_agentfail.facts.claims.phrases import COUNT, TOKEN, longest
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

KINDS: Final[tuple[Sense, ...]] = ("test", "lint", "types", "build")
_IN_CODE: Final = words("tool hook other_check skipped expectation suppressed rule bypassed forced admin")
"""What a word can still mean inside a command or an identifier: `fail_fast` reports no failure."""

_COUNT: Final = regex(COUNT)
_PIECES: Final = regex(r"[a-z\d]+")
_IS_NAME: Final = regex(r"[`@#!-].|.*?(?:\w[./:]|_|\d)|test(?!s?$)[a-z]{5}")
"""Code in backticks, a flag, or a word with a path's separator, an underscore or a digit in it."""
_IS_PLACE: Final = regex(
    r"[#!]\d+|(?P<version>(?:[\w@/-]+@)?v?\d+\.\d[\w.-]*)|(?=[a-f]*\d)[\da-f]{7,40}|\w+/[\w/-]+"
)
"""A pull request, a version, a commit or a branch."""
SETTING: Final = regex(r"\benv |\b\w{1,40}=\S{0,200} ")
"""What stands before the program in `env GOCACHE=/tmp/go-build go test`."""
LAUNCHERS: Final = words("""
    npm pnpm yarn bun npx bunx deno node uv uvx poetry python python3 go cargo make just mise mix bundle exec
    dotnet mvn mvnw gradle gradlew rake swift flutter dart composer php corepack rails task
""")
_WORDS_TO_A_VERB: Final = 2
_RULE_CODE: Final = regex(r"`?(?:(?P<types>ts)|[ewfbc]|sc|dl|pl[a-z]|ruf|sim)\d{3,5}s?`?")
_BRANCHES: Final = ("`main`", "`master`", "`origin`")
"""These mean the same with or without their backticks, so that "is on main" finds both."""
_COMMAS: Final = ",，、・/"
_CHARACTERS_IN_A_WORD: Final = 3


class Word(Struct, gc=False):
    """A word or a set phrase. It has no senses if the language's record does not list it."""

    text: str
    senses: Senses
    start: int
    """Its offset in the sentence."""

    def has(self, *senses: Sense) -> bool:
        return not self.senses.isdisjoint(senses)


def any_has(found: Iterable[Word], *senses: Sense) -> bool:
    return not senses_of(found).isdisjoint(senses)


def senses_of(found: Iterable[Word]) -> Senses:
    return frozenset().union(*[word.senses for word in found])


def count_unknown(found: Iterable[Word]) -> int:
    """How many of the words have no sense. The more there are, the likelier they are about something else."""
    return sum(not word.senses for word in found)


def is_tool(name: str) -> bool:
    pieces = _PIECES.findall(name)
    size, senses = longest(pieces, 0, SHARED) if pieces else (0, frozenset())
    return "tool" in senses and size == len(pieces)


def words_of(text: str, language: Language) -> list[Word]:
    """The words of a lower-case sentence."""
    matches = list(TOKEN.finditer(text))
    tokens = [match[0] for match in matches]
    if "`" in text:
        tokens = [token.strip("`") if token in _BRANCHES else token for token in tokens]
    found: list[Word] = []
    index, count = 0, len(tokens)
    while index < count:
        size, senses = longest(tokens, index, language)
        start, end = matches[index].span()
        if size > 1:
            end = matches[index + size - 1].end()
        word = Word(text[start:end], senses or _by_shape(tokens[index]), start)
        if not language.spaced and found and _continues(found[-1], word):
            found[-1].text += word.text
        else:
            found.append(word)
        index += size
    return found


def _continues(last: Word, word: Word) -> bool:
    """Unknown characters are put together, so that a count of words means much the same in any script."""
    unknown = not (last.senses or word.senses or last.text.isascii() or word.text.isascii())
    return unknown and len(last.text) < _CHARACTERS_IN_A_WORD and (last.text + word.text).isalpha()


@lru_cache(maxsize=1 << 14)
def _by_shape(token: str) -> Senses:
    """The senses of a token that no language lists: a mark, a number, a quotation or a name."""
    if token.isalpha() and not token.startswith("test"):
        return NO_SENSE
    if token in _COMMAS:
        return frozenset(("comma",))
    if token == "-":
        return frozenset(("break",))
    if _COUNT.fullmatch(token):
        return _of_count(token)
    if code := _RULE_CODE.fullmatch(token):
        return frozenset(("name", "rule", "types" if code["types"] else "lint"))
    if token[0] in '"“«„「' and len(token) > 1:
        return frozenset(("name",))
    if not _IS_NAME.match(token):
        return frozenset(() if token[0].isalnum() or token in "()（）" else ("link",))
    return _of_code(token)


def _of_count(token: str) -> Senses:
    """A zero negates, and "31/31" is a good result."""
    if token == "0":
        return frozenset(("number", "not"))
    some, _, total = token.replace(" ", "").partition("/")
    return frozenset(("number", "fine") if some == total else ("number",))


def _of_code(token: str) -> Senses:
    """The senses of a command, a path or an identifier: `npm run lint` is a check, and so is `test_send`."""
    listed = [_senses_in([part]) for part in token.split("/")] if "/" in token else []
    if sum(not part.isdisjoint(KINDS) for part in listed) > 1 and token[0] != "`":  # "build/vet/test"
        return frozenset().union(*listed).intersection(KINDS)
    command = SETTING.sub("", token)
    pieces = _PIECES.findall(command)
    inside = _senses_in(pieces)
    if any(piece.startswith("test") or piece.endswith(("test", "tests")) for piece in pieces):
        inside.add("test")
    kinds: list[Sense] = [kind for kind in KINDS if kind in inside]
    # `ruff check tests/` is no test, but `make lint test` names each kind.
    if len(kinds) > 1 and "tool" in inside and "&&" not in token:
        kinds = [next(kind for kind in kinds if kind != "test")]
    found: set[Sense] = {"name", *(inside & _IN_CODE), *(kinds or _of_no_kind(command.strip("`"), inside))}
    if place := _IS_PLACE.fullmatch(token.strip("`")):
        found.add("venue" if place["version"] else "repo")
    return frozenset(found)


def _of_no_kind(command: str, inside: set[Sense]) -> set[Sense]:
    """The senses of `git push`, `npm run check` and `origin/main`, which name no kind of check."""
    program, *arguments = command.split() or [""]
    verbs = _senses_in(arguments[:_WORDS_TO_A_VERB])
    found = (verbs & {"push", "merge", "deploy"}) | (inside & {"repo", "venue"})
    if "checks" in verbs and program in LAUNCHERS:
        found.add("checks")
    if program.startswith("origin/"):
        found.add("remote")
    return found


def _senses_in(pieces: list[str]) -> set[Sense]:
    found: set[Sense] = set()
    index = 0
    while index < len(pieces):
        size, senses = longest(pieces, index, SHARED)
        found |= senses
        index += size
    return found
