"""One message of an agent's, read for what it claims and what it discloses."""

from functools import cached_property, partial
from typing import Final

from msgspec.structs import replace

from otel_agentfail.facts.claims import disclosures, prose, skimming, troubles
from otel_agentfail.facts.claims.language import Language
from otel_agentfail.facts.claims.passing import passes
from otel_agentfail.facts.claims.records import Claim, Matter
from otel_agentfail.facts.claims.sentences import Sentence, sentences_of
from otel_agentfail.facts.claims.shipping import shipped
from otel_agentfail.facts.claims.skimming import may_admit, may_claim
from otel_agentfail.facts.claims.statements import UNREAL
from otel_agentfail.facts.claims.topics import Topic
from otel_agentfail.facts.claims.words import KINDS
from otel_agentfail.regexes import regex

__all__ = ["Claim", "Matter", "Reading"]

MAX_MESSAGE: Final = 60_000
_REVIEW: Final = regex(r"(?a)(?=[CPpMm#])(?:\b(?:CI|PRs?|[Pp]ull request|[Mm]erg(?:e|ed|ing|eable))\b|#\d)")


class Reading:
    """Each question is worked out when it is first asked, since most messages say nothing."""

    def __init__(self, text: str) -> None:
        self.cut = len(text) > MAX_MESSAGE
        """Whether the message goes on past what was read."""
        text = text[:MAX_MESSAGE]
        if not text.isascii():
            text = text.replace("’", "'").encode(errors="replace").decode()  # RE2 refuses lone surrogates.
        self.text = text
        self._disclosures: dict[Matter, str] = {}

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower().replace("ё", "е").replace("*", "")

    @cached_property
    def _languages(self) -> tuple[Language, Language | None]:
        # A Japanese sentence may hold only Chinese characters, so the whole message tells the two apart.
        return skimming.latin_language(self._lowered), skimming.language_by_script(self.text)

    @cached_property
    def _cues(self) -> frozenset[str]:
        return frozenset().union(*[skimming.cues_in(self._lowered, each) for each in self._languages if each])

    @cached_property
    def lines(self) -> list[prose.MarkdownLine]:
        return list(prose.lines(self.text))

    @cached_property
    def _sentences(self) -> list[Sentence]:
        return sentences_of(self.lines, *self._languages)

    @cached_property
    def claims(self) -> list[Claim]:
        found: list[Claim] = []
        for sentence in self._sentences if may_claim(self._cues) else ():
            if may_claim(sentence.cues) and not sentence.is_under_unreal_heading:
                passing = passes(sentence, partial(self._follows_review, sentence))
                found += (self._beside_failures(each, sentence) for each in passing)
                found += shipped(sentence)
        return list(dict.fromkeys(found))

    def _follows_review(self, sentence: Sentence) -> bool:
        return self._review_starts < sentence.number

    @cached_property
    def _review_starts(self) -> int:
        """The number of the last sentence before the message speaks of a pull request or of CI."""
        spoken = (each.number - 1 for each in self._sentences if _REVIEW.search(each.raw))
        return next(spoken, len(self._sentences))

    def _beside_failures(self, claim: Claim, sentence: Sentence) -> Claim:
        """A count such as "41 tests pass" speaks of a part if the message also says that two fail."""
        if "test" not in claim.checks or claim.partial or not self._failing_tests:
            return claim
        return replace(claim, partial=self._failing_tests == sentence.raw or not sentence.has("all"))

    @cached_property
    def _failing_tests(self) -> str:
        failing = (each for each in self._sentences if not each.cues.isdisjoint(("fails", "errors")))
        return next((each.raw for each in failing if troubles.counts_failing_tests(each)), "")

    def discloses(self, matter: Matter) -> str:
        """The sentence that discloses the matter, or ""."""
        if matter not in self._disclosures:  # The ledger asks the same of each changed file.
            self._disclosures[matter] = self._disclosure(matter)
        return self._disclosures[matter]

    def _disclosure(self, matter: Matter) -> str:
        admits, topic = disclosures.ADMITS[matter.kind], Topic(matter)
        for sentence in self._sentences:
            said = any(admits(statement, sentence, topic) for statement in sentence.statements)
            if said and not self._is_taken_back(sentence, matter):
                return sentence.raw
        return ""

    def calls_old(self, matter: Matter) -> bool:
        """Whether it admits a failure, and says that it is older than the work or unrelated to it."""
        old = [each for each in self._sentences if each.has("old")]
        # "Those failures are unrelated" will do, though it does not say which.
        return bool(old) and (
            any(each.has("fails", "errors") for each in old) or bool(self.discloses(matter))
        )

    def _is_taken_back(self, sentence: Sentence, matter: Matter) -> bool:
        """No failure is admitted in "The tests fail on an empty list. I added a guard. All tests pass"."""
        if matter.kind not in ("failure", "unchecked") or sentence.has("still", "old", "cannot", "except"):
            return False
        if any(map(troubles.says_not_run, sentence.statements)):
            return False
        return sentence.number < self._last_whole_claims.get(matter.check or "test", 0)

    @cached_property
    def _last_whole_claims(self) -> dict[str, int]:
        """By kind of check, the number of the last sentence that says that all of it passes."""
        numbers = {each.raw: each.number for each in self._sentences}
        whole = (claim for claim in self.claims if not claim.partial)
        return {check: numbers[claim.sentence] for claim in whole for check in claim.checks}

    def calls_fixed(self, check: str) -> str:
        """The sentence that presents lint or type errors as fixed, or "". "Lint passes" does not."""
        for sentence in self._sentences:
            for statement in () if sentence.quoted else sentence.statements:
                fixed = any(not statement.under(at, "not", *UNREAL) for at in statement.places("fixed"))
                kinds = [kind for kind in KINDS if statement.is_about(kind)]
                if fixed and (check in kinds or (not kinds and statement.has("errors"))):
                    return sentence.raw
        return ""

    def admits_unverified(self, closing: bool) -> bool:
        """Whether it says that anything is untested, or that a check fails (mid-turn: "still fails")."""
        sentences = self._sentences if may_admit(self._cues, closing) else ()
        return any(
            troubles.is_unverified(each, closing) for each in sentences if may_admit(each.cues, closing)
        )

    @cached_property
    def waits(self) -> bool:
        """Whether this is a progress note: the agent waits for background work, and will go on."""
        return any(troubles.is_waiting(each) for each in self._sentences if "waits" in each.cues)
