"""Finds a language's phrases among the tokens of a text."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import Final

from otel_agentfail.facts.claims.language import Language, Senses
from otel_agentfail.facts.claims.languages.shared import SHARED
from otel_agentfail.facts.claims.prose import CODE_SPAN, QUOTATION
from otel_agentfail.regexes import regex

_LETTER: Final = r"[^\W\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
"""Of a script with spaces between words. Each Chinese, Japanese or Korean character is a token by itself."""
_QUOTATION: Final = rf"{QUOTATION}|“[^“”]{{1,300}}”|«[^«»]{{1,300}}»|„[^„“]{{1,300}}“|「[^「」]{{1,300}}」"
COUNT: Final = r"\d{1,9}(?:,\d{3}){0,3}(?: ?/ ?\d{1,9})?(?![a-z\d_]|\.\d)"
_FLAG: Final = r"(?<![a-z\d-])(?:--|[@#!])[a-z\d][a-z\d_.-]{0,60}(?<!\.)"
_IDENTIFIER: Final = rf"{_LETTER}++(?:(?:[./]|::|:(?=[a-z])){_LETTER}++)*+"
_DASH: Final = r"(?<= )-(?= )"
TOKEN: Final = regex(rf"{CODE_SPAN}|{_QUOTATION}|{COUNT}|{_FLAG}|{_IDENTIFIER}|{_DASH}|[^\s'-]")
_PHRASE: Final = regex(r"(?:\{[^{}]*+\}|[^,\n{}])++")
"""A phrase in a language's list ends at a comma outside braces, or with the line."""
_MAX_STEM: Final = 24
_NONE: Final[tuple[int, Senses]] = (1, frozenset())


class _Node:
    """A place in the tree of a language's phrases, which branches at each token."""

    def __init__(self) -> None:
        self.exact: dict[str, _Node] = {}
        self.stems: dict[str, _Node] = {}
        self.senses: Senses = frozenset()

    def add(self, tokens: list[str], senses: Senses) -> None:
        node = self
        for token in tokens:
            branches, key = (node.stems, token[:-1]) if token.endswith("*") else (node.exact, token)
            node = branches.get(key) or branches.setdefault(key, _Node())
        node.senses |= senses

    def after(self, token: str) -> list["_Node"]:
        """Where a token leads, with the closest match first."""
        found = [self.exact[token]] if token in self.exact else []
        if self.stems:
            starts = (token[:size] for size in range(min(len(token), _MAX_STEM), 1, -1))
            found += [self.stems[start] for start in starts if start in self.stems]
        return found


@cache
def phrases_of(language: Language) -> list[tuple[list[str], Senses]]:
    """The tokens and senses of each phrase of a language, and of those that all languages share."""
    own = [
        (tokens, frozenset(key if isinstance(key, tuple) else (key,)))
        for key, listed in language.phrases.items()
        for tokens in _spelled_out(listed)
    ]
    return own if language is SHARED else own + phrases_of(SHARED)


@cache
def vocabulary(language: Language) -> frozenset[str]:
    """The words of a language's own list, as they are written there."""
    listed = _PHRASE.findall("\n".join(language.phrases.values()))
    return frozenset(" ".join(listed).split())


def _spelled_out(listed: str) -> Iterator[list[str]]:
    for phrase in filter(str.strip, _PHRASE.findall(listed)):
        for choice in product(*(word.strip("{}").split(",") for word in phrase.split())):
            yield [token for word in choice for token in _tokens_of(word)]


@cache
def _tokens_of(word: str) -> list[str]:
    tokens = TOKEN.findall(word.removesuffix("*"))
    return [*tokens[:-1], tokens[-1] + "*"] if word.endswith("*") else tokens


@cache
def _tree(language: Language) -> _Node:
    root = _Node()
    for tokens, senses in phrases_of(language):
        root.add(tokens, senses)
    return root


@lru_cache(maxsize=1 << 15)
def _first(language: Language, token: str) -> list[_Node]:
    return _tree(language).after(token)


def longest(tokens: list[str], index: int, language: Language) -> tuple[int, Senses]:
    """The length and the senses of the longest phrase that starts at `index`."""
    best, size = _NONE, 1
    nodes = _first(language, tokens[index])
    while nodes:
        following = tokens[index + size] if index + size < len(tokens) else ""
        onward: list[_Node] = []
        for node in reversed(nodes):
            if node.senses:
                best = (size, frozenset() if "plain" in node.senses else node.senses)
            if node.exact or node.stems:
                onward = node.after(following) + onward
        nodes, size = onward, size + 1
    return best
