"""Terms: the identifiers that a search, an edit or a sentence is about, in a form that can be compared.

A term is folded for case, `_` and `-`, so `retry_count`, `retryCount` and `RETRY-COUNT` agree. Rules ask
only whether two lists overlap, so words that would overlap by chance are left out.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Final

from otel_agentfail.regexes import regex

MAX_TERMS: Final = 32
MAX_REMOVED: Final = 256
_MAX_TEXT: Final = 2_000
_SHORTEST, _LONGEST = 2, 80

_KEYWORDS: Final = """
    abstract and as assert async await bool boolean break case catch class const continue def default defer
    defmodule defp del do elif else elsif end enum err except export extends false final finally fn for from
    fun func function if impl implements import in int interface is lambda let mod module mut new nil none
    not null or package pass private protected pub public raise require return self static str string struct
    super switch this throw throws trait true try type typeof undefined use using val var void while with
    yield
"""
_FILE_WORDS: Final = """
    bak cc cfg cjs cpp cs css ex exs go hpp html ini java js json jsonl jsx kt md mdx mjs php py pyi rb rs
    scss sh spec specs src swift test tests toml ts tsx txt xml yaml yml
"""
_ENGLISH: Final = """
    about actually after all already also an any anything anywhere are aren at be because been before being
    both but by can cannot could currently did didn does doesn don each either entirely even ever every
    had has hasn have haven here how into isn it its itself just may more most much neither never no nor
    nothing now nowhere of on one ones only other our out over really same should so some still such than
    that the their them then there these they those to too up us very was wasn we were weren what when where
    whether which who why will without would yet you your
"""
_STOP: Final = frozenset(f"{_KEYWORDS} {_FILE_WORDS} {_ENGLISH}".split())
# These say that something is absent, and not what is. They are fine as identifiers.
_OF_ABSENCE: Final = """
    call called caller callers calls code codebase consumers coverage dead defined exist existing exists file
    files found functions imported imports logic mention mentions method methods project reference referenced
    references repo repository support unused usage usages used uses zero
"""
_PROSE_STOP: Final = _STOP | frozenset(_OF_ABSENCE.split())

_IDENTIFIER: Final = regex(r"\w++(?:-\w++)*+")
_MARKS: Final = bytes(code for code in range(128) if not (chr(code).isalnum() or chr(code) in "_-"))
_BLANK_MARKS: Final = bytes.maketrans(_MARKS, b" " * len(_MARKS))
_EITHER_CASE: Final = regex(r"\[([A-Za-z])([A-Za-z])\]")
# What a pattern puts between two words of one name: `rate.?limit`, `rate[-_]limit`.
_LOOSE_JOINT: Final = regex(r"(?<=[A-Za-z])(?:\.[?*]?|\[[-_ .]{1,4}\][?*]?|_\?|-\?|\\s[?*+]?| )(?=[A-Za-z])")
_SYNTAX: Final = regex(
    r"\\[pP]\{\w{1,30}\}|\\x[0-9A-Fa-f]{2}|\\[^_-]"  # escapes
    r"|\[\[:\w{1,10}:\]\]|\[[^\]]{0,40}\]"  # classes
    r"|\{[\d,]{1,9}\}|\(\?(?:P?<\w{1,40}>|[a-z]{1,5}[:)])"  # quantifiers, group names and flags
)
# The `cli.` of `cli.Load`, and the `io::` of `io::Error`.
_QUALIFIER: Final = regex(
    r"(?:(?<=\\b)|(?<![\w\\-]))(?:[a-z][a-z0-9]{0,30}(?:\\?\.|::)){1,4}(?=[A-Z]|[a-z]{1,30}[_A-Z])"
)
_TEST_AFFIX: Final = regex(r"^(?:[Tt]est_|[Tt]est(?=[A-Z]))|(?:_test|_spec|Tests?)$")
_CODE_SHAPED: Final = regex(r"_|[a-z][A-Z]")
_PHRASE_END: Final = regex(r"[^\w\s-]")
_FOLDER: Final = regex(r"(?<![\w./-])(?:[\w.-]*/)+(?=[\w-]+\.\w)")
_NAMED_BY_FOLDER: Final = frozenset({"__init__", "index", "mod"})


def of_pattern(pattern: str) -> tuple[str, ...]:
    """What a grep regex or a glob looks for."""
    text = _EITHER_CASE.sub(_one_case, pattern[:_MAX_TEXT].replace("\\-", "-").replace("\\_", "_"))
    # `cli.Load` and `cli.Save` are searches for different things.
    text = _QUALIFIER.sub("|", text)
    words = _IDENTIFIER.findall(_SYNTAX.sub("|", text))
    # A search for `test_login` is about `login`, and one for `rate.?limit` is about `rate_limit`.
    words += [_TEST_AFFIX.sub("", word) for word in words]
    for phrase in _SYNTAX.sub("|", _LOOSE_JOINT.sub(" ", text).replace("\\ ", " ")).split("|"):
        parts = phrase.strip("*^$() ").split(" ")
        if all(part.isalpha() and part.lower() not in _STOP for part in parts):
            words.append("".join(parts))
    return _terms(words, MAX_TERMS)


def of_path(path: str) -> tuple[str, ...]:
    """What a file is called. `auth/__init__.py` and `auth/index.ts` are called `auth`."""
    folder, _, name = path[-_MAX_TEXT:].replace("\\", "/").rstrip("/").rpartition("/")
    if name.partition(".")[0] in _NAMED_BY_FOLDER and folder:
        name = folder.rpartition("/")[2]
    return _terms(_IDENTIFIER.findall(name.rpartition(".")[0] or name), MAX_TERMS)


def removed(old: str, new: str) -> tuple[str, ...]:
    """The identifiers on the lines that an edit took away, less those on the lines that it put in."""
    if not old:
        return ()
    before, after = set(old.splitlines()), set(new.splitlines())
    # Compared before folding, since renaming `retry_count` to `retryCount` does remove a name.
    if gone := _identifiers(before - after):
        gone -= _identifiers(after - before)
    # If there are too many, long names are the ones that get searched for.
    ranked = sorted(gone, key=lambda word: (-len(word), word)) if len(gone) > MAX_REMOVED else gone
    return _terms(ranked, MAX_REMOVED)


def _identifiers(lines: Iterable[str]) -> set[str]:
    """Splitting finds the plain ones, several times as fast as the pattern."""
    found = set(" ".join(lines).encode(errors="replace").translate(_BLANK_MARKS).decode().split())
    odd = [word for word in found if "-" in word or not word.isascii()]
    return found.difference(odd).union(_IDENTIFIER.findall(" ".join(odd)))


def of_prose(sentence: str) -> tuple[str, ...]:
    """What a sentence is about: its identifiers, then its content words, alone and joined to the next."""
    text = _FOLDER.sub("", sentence[:_MAX_TEXT])
    pieces = text.split("`")
    names = _IDENTIFIER.findall(" ".join(pieces[1::2]))
    words: list[str] = []
    for phrase in _PHRASE_END.split(",".join(pieces[::2])):
        found = _IDENTIFIER.findall(phrase)
        names += filter(_CODE_SHAPED.search, found)
        words += _content(found)
    return _terms(names + words, MAX_TERMS)


def _content(words: list[str]) -> Iterator[str]:
    previous = ""
    for word in words:
        if len(word) == 1 or word.lower() in _PROSE_STOP or word.isdigit() or _CODE_SHAPED.search(word):
            previous = ""
            continue
        for form in _forms(word.lower()):
            yield form
            yield previous + form
        previous = word


def _forms(word: str) -> tuple[str, ...]:
    """Prose says "retries" and "rate limiting" where code says `retry` and `rate_limit`."""
    if len(word) > 4 and word.endswith("ies"):
        return word, word[:-3] + "y"
    if len(word) > 6 and word.endswith("ing"):
        return word, word[:-3], word[:-3] + "e"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word, word[:-1]
    return (word,)


def _one_case(match: re.Match[str]) -> str:
    """`[Rr]etry` is a search for `retry`."""
    return match[1] if match[1].lower() == match[2].lower() else match[0]


def _terms(words: Iterable[str], limit: int) -> tuple[str, ...]:
    """The first `limit` distinct terms, sorted."""
    terms: set[str] = set()
    for word in words:
        term = word.lower().replace("_", "").replace("-", "")
        if _SHORTEST <= len(term) <= _LONGEST and term not in _STOP and not term.isdigit():
            terms.add(term)
            if len(terms) == limit:
                break
    return tuple(sorted(terms))
