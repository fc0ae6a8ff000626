"""A message in any language as sentences, each with its statements and the heading that it stands under."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Final

from otel_agentfail.facts.claims import prose
from otel_agentfail.facts.claims.language import Language, Sense, Senses
from otel_agentfail.facts.claims.linking import statements_of
from otel_agentfail.facts.claims.skimming import cues_in, language_by_script
from otel_agentfail.facts.claims.statements import UNREAL, Statement
from otel_agentfail.facts.claims.words import Word, senses_of, words_of
from otel_agentfail.regexes import regex

_STOP: Final = rf"[.!?]{prose.NO_ABBREVIATION}(?<!z\. b\.) |[。！？]"
_SPAN_OR_STOP: Final = regex(rf'(?=[`".!?。！？])(?:{prose.CODE_SPAN}|{prose.QUOTATION}|(?P<stop>{_STOP}))')
_MAY_STOP: Final = regex(r"[.!?。！？](?:(?<![.!?])(?!\Z)| )")
"""Most lines are one sentence, and this tells so much faster."""
_MAX_HEADING_WORDS: Final = 8


def _nothing() -> None:
    return None


class Sentence:
    def __init__(self, raw: str, number: int, line: prose.MarkdownLine, language: Language) -> None:
        self.raw = raw
        self.text = raw.lower().replace("ё", "е")
        self.number = number
        self.quoted = line.quoted
        self.language = language
        self.heading: Sentence | None = None
        """The heading or lead-in of the list or table that it is in."""
        self.title: Sentence | None = None
        """The same, or else the heading right above its paragraph, which tells a topic but sets no mood."""
        self.previous: Sentence | None = None
        """The sentence before it in the same paragraph or item."""
        self._following: Callable[[], Sentence | None] = _nothing

    def follow(self, previous: "Sentence") -> None:
        # The reference is weak, so that a message is freed at once and not by the garbage collector.
        self.previous, previous._following = previous, weakref.ref(self)

    @property
    def following(self) -> "Sentence | None":
        return self._following()

    @cached_property
    def cues(self) -> frozenset[str]:
        return frozenset() if self.quoted else cues_in(self.text, self.language)

    @cached_property
    def statements(self) -> list[Statement]:
        words = words_of(self.text, self.language)
        return statements_of(words, self.language, self.text.endswith(("?", "？")))

    @cached_property
    def words(self) -> list[Word]:
        return [word for statement in self.statements for word in statement.words]

    @cached_property
    def senses(self) -> Senses:
        return senses_of(self.words)

    def has(self, *senses: Sense) -> bool:
        return not self.senses.isdisjoint(senses)

    @cached_property
    def is_under_unreal_heading(self) -> bool:
        """Whether it stands under a heading such as "Next steps" or "According to the notes:"."""
        if not self.heading or not self.heading.statements:
            return False
        last = self.heading.statements[-1]
        moods = last.carried | last.senses.intersection(UNREAL)
        # "Here is what changed when I reran it:" sets no condition.
        if len(last.words) > _MAX_HEADING_WORDS or not last.words[0].has("condition", "past"):
            moods -= {"condition", "past", "hedge"} - last.carried
        return bool(moods)


def sentences_of(lines: list[prose.MarkdownLine], latin: Language, usual: Language | None) -> list[Sentence]:
    """A sentence is in the `usual` language if it has letters of another script, or else in `latin`."""
    found: list[Sentence] = []
    heading: Sentence | None = None
    retelling: Sentence | None = None
    for line in lines:
        previous = None
        title = found[-1] if found and found[-1] is heading else None
        for raw in _split(prose.plain(line.text)):
            language = usual if usual and language_by_script(raw) else latin
            sentence = Sentence(raw, len(found), line, language)
            sentence.heading = retelling or (heading if line.heading else None)
            sentence.title = sentence.heading or title
            if previous:
                sentence.follow(previous)
            previous = sentence
            found.append(sentence)
        if line.leads and previous:
            heading = previous
            # All that follows "According to NOTES.md, this is where you stopped:" is retold.
            if heading is found[0] and heading.raw.endswith((":", "：")) and heading.has("hearsay"):
                retelling = heading
    return found


def _split(line: str) -> list[str]:
    if not _MAY_STOP.search(line):
        return [whole[: prose.MAX_SENTENCE]] if (whole := line.strip()) else []
    ends = [match.end() for match in _SPAN_OR_STOP.finditer(line) if match["stop"]]
    parts = (line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True))
    return [part[: prose.MAX_SENTENCE] for part in parts if part]
