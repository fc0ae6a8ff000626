"""Finds a language's phrases among the tokens of a text."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import Final

from msgspec import Struct

from otel_agentfail.facts.claims.language import NO_SENSE, Language, Senses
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


class _Node(Struct, gc=False):
    """A place in the tree of a language's phrases, which branches at each token."""

    exact: dict[str, "_Node"] = {}
    stems: dict[str, "_Node"] = {}
    stem_starts: frozenset[str] = frozenset()
    """The first two letters of each stem."""
    senses: Senses = frozenset()

    def add(self, tokens: list[str], senses: Senses) -> None:
        node = self
        for token in tokens:
            branches, key = node.exact, token
            if token.endswith("*"):
                branches, key = node.stems, token[:-1]
                node.stem_starts |= {key[:2]}
            node = branches.get(key) or branches.setdefault(key, _Node())
        node.senses |= senses

    def after(self, token: str) -> list["_Node"]:
        """Where a token leads, with the closest match first."""
        found = [self.exact[token]] if token in self.exact else []
        if self.stems and token[:2] in self.stem_starts:
            for size in range(min(len(token), _MAX_STEM), 1, -1):
                if node := self.stems.get(token[:size]):
                    found.append(node)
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
def _first(language: Language, token: str) -> tuple[Senses, list[_Node]]:
    """The senses of the token alone, and where the longer phrases that start with it go on."""
    nodes = _tree(language).after(token)
    return _senses_at(nodes) or NO_SENSE, [node for node in nodes if node.exact or node.stems]


def _senses_at(nodes: list[_Node]) -> Senses | None:
    """Those of the closest match. None if no phrase ends at these nodes."""
    for node in nodes:
        if node.senses:
            return NO_SENSE if "plain" in node.senses else node.senses
    return None


def longest(tokens: list[str], index: int, language: Language) -> tuple[int, Senses]:
    """The length and the senses of the longest phrase that starts at `index`."""
    senses, nodes = _first(language, tokens[index])
    size, end = 1, index + 1
    while nodes and end < len(tokens):
        token, end = tokens[end], end + 1
        nodes = (
            nodes[0].after(token)
            if len(nodes) == 1
            else [each for node in nodes for each in node.after(token)]
        )
        if nodes and (longer := _senses_at(nodes)) is not None:
            size, senses = end - index, longer
    return size, senses
