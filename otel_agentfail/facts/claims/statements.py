"""A statement is a clause of a sentence: a subject, a verdict on it, and whatever negates or hedges that.

In "the tests probably pass", "tests" is the subject and "pass" the verdict. "Probably" gives it a mood, which
is any of the senses in `UNREAL`: those that keep a statement from being asserted as so now.
"""

from itertools import pairwise
from typing import Final, Literal

from otel_agentfail.facts.claims.language import Language, Sense, Senses
from otel_agentfail.facts.claims.words import KINDS, Word, any_has, count_unknown, senses_of

SUBJECTS: Final[tuple[Sense, ...]] = (*KINDS, "checks", "ci", "hook", "other_check")
UNREAL: Final[tuple[Sense, ...]] = ("hedge", "plan", "condition", "past", "hearsay")
EDITS: Final[tuple[Sense, ...]] = ("added", "changed", "removed", "skipped", "fixed", "loosened")
VERDICTS: Final[tuple[Sense, ...]] = ("passes", "fails", "errors", "fine")
SHIPS: Final[tuple[Sense, ...]] = ("push", "merge", "deploy")
_MAY_GIVE_A_VERDICT: Final[Senses] = frozenset((*VERDICTS, "build"))
_MAX_NEGATION_REACH: Final = 5
_MAX_TO_OBJECT: Final = 3
_FAR: Final = 1000


class Statement:
    def __init__(self, words: list[Word], joint: Senses, language: Language) -> None:
        self.words, self.senses = words, senses_of(words)
        if "errors" in self.senses:
            self.words = _with_negated_errors(words, language)
            self.senses = senses_of(self.words)
        self.joint = joint
        """What joins it to the statement before."""
        self.language = language
        self.carried: set[Sense] = set()
        """The moods and negation that reach it from other statements."""
        self.lenders: list[Statement] = []
        """The statements whose subjects it shares."""
        self.at = -1 if self.senses.isdisjoint(_MAY_GIVE_A_VERDICT) else self._verdict_place()
        """The index of the word that gives the verdict, or -1."""
        self.has_verdict = self.at >= 0
        self.verdict_word = self.words[self.at]

    def has(self, *senses: Sense) -> bool:
        return not self.senses.isdisjoint(senses)

    def has_only(self, *senses: Sense) -> bool:
        return all(word.has(*senses) for word in self.words)

    def word_after(self, index: int) -> list[Word]:
        """A list of the next word, which is empty at the end."""
        return self.words[index + 1 : index + 2]

    @property
    def before_verdict(self) -> list[Word]:
        return self.words[: self.at]

    def places(self, *senses: Sense) -> list[int]:
        """The indexes of the words that have one of the senses."""
        if self.senses.isdisjoint(senses):
            return []
        return [index for index, word in enumerate(self.words) if not word.senses.isdisjoint(senses)]

    def under(self, index: int, *senses: Sense) -> bool:
        """Whether a negation or mood with one of the senses governs the word at `index`."""
        if not self.carried.isdisjoint(senses):
            return True
        return self.has(*senses) and any(self._reaches(place, index) for place in self.places(*senses))

    def _reaches(self, place: int, index: int) -> bool:
        word = self.words[place]
        if word.has("hearsay") and any_has(self.words[max(0, place - 1) : place + 2], "tool", "ci"):
            return False  # "Gradle says" and "according to mypy" report a result at first hand.
        if self.language.verb_last:  # "安定しないテストは削除しました" does not deny the removal.
            return place >= index - 1 or not word.has("not")
        return place <= index or word.has("back")

    def did(self, *senses: Sense) -> bool:
        """Whether one of the senses is stated, and not denied or only proposed."""
        return any(map(self._stands, self.places(*senses)))

    def denies(self, sense: Sense) -> bool:
        return any(self.under(place, "not", "without") for place in self.places(sense))

    def did_to(self, verbs: tuple[Sense, ...], objects: tuple[Sense, ...]) -> bool:
        """Whether one of the verbs is stated close to one of the objects."""
        stated = filter(self._stands, self.places(*verbs))
        return any(self.gap(at, *objects) <= _MAX_TO_OBJECT for at in stated)

    def _stands(self, index: int) -> bool:
        # A word of planning counts only near the verb. "To get it through I widened the tolerance" is done.
        near = self.words[max(0, index - _MAX_TO_OBJECT) : index + _MAX_TO_OBJECT]
        proposed = self.under(index, "plan") and any_has(near, "plan") and not self.has("done")
        return not proposed and not self.under(index, "not", "without", "condition")

    def gap(self, index: int, *senses: Sense) -> int:
        """How many unknown words stand between the word at `index` and the nearest with one of the senses."""
        between = (self.words[min(index, place) : max(index, place)] for place in self.places(*senses))
        return min(map(count_unknown, between), default=_FAR)

    @property
    def unknown(self) -> int:
        """How many of its words the language's record does not list."""
        return count_unknown(self.words)

    @property
    def about(self) -> list[Word]:
        """Its own words, after those that it borrows."""
        return [word for each in (*self.lenders, self) for word in each.words]

    def is_about(self, *senses: Sense) -> bool:
        return self.has(*senses) or any(lender.has(*senses) for lender in self.lenders)

    @property
    def verdict(self) -> Literal["passes", "fails", ""]:
        if not self.has_verdict:
            return ""
        good, negated = self.verdict_word.has("passes", "fine", "done"), self.under(self.at, "not")
        if negated and (self.has("verified") or (self.has("run") and self.has("cannot") and not good)):
            return ""  # "I have not confirmed that they pass" says neither.
        if negated and not good and (self.has(*EDITS) or not self.verdict_word.has("fails")):
            return "fails"  # "I did not fix the failing test"
        return "passes" if good != negated else "fails"

    @property
    def is_bare(self) -> bool:
        """Whether it only names a check, as an item of a list or a label does."""
        inert = not self.has_verdict and not self.has(*EDITS, *SHIPS, "verified", "waits", "cannot")
        only_names = self.has(*SUBJECTS) or self.senses <= {"name", "group", "number"}
        return inert and only_names and self.unknown <= 2

    def rule_out_errors(self) -> None:
        """Turn "errors" into "no errors", when a later statement counts them as none."""
        word = self.verdict_word
        word.senses = word.senses - {"errors", "fails"} | {"fine", "without"}
        self.senses = senses_of(self.words)

    def _verdict_place(self) -> int:
        # The last one counts in "the failing test now passes", and the strongest in "passes with warnings".
        for senses in (("passes", "fails"), ("errors",), ("fine",)):
            if places := self.places(*senses):
                return places[-1]
        # A build that "completes" has passed, which cannot be said of tests.
        told = [index for index, word in enumerate(self.words) if not word.has("link", "now")]
        pairs = pairwise(told) if "build" in self.senses else ()
        after_build = (second for first, second in pairs if self.words[first].has("build"))
        return next((index for index in after_build if self.words[index].senses == {"done"}), -1)


def _with_negated_errors(words: list[Word], language: Language) -> list[Word]:
    """Makes "no errors" one word that means "fine", so that its "no" negates nothing else."""
    words = list(words)
    for index, word in enumerate(words):
        if "errors" in word.senses and (negation := _negation_of(words, index, language)) is not None:
            # "Neither ... nor" negates twice, and so does "ne signale aucune erreur".
            twice = not language.strict or words[negation].has("or")
            for place in range(max(0, negation - _MAX_TO_OBJECT), negation + 1) if twice else (negation,):
                other = words[place]
                if other.has("not", "without"):
                    words[place] = Word(other.text, other.senses - {"not", "without"} | {"link"}, other.start)
            words[index] = Word(word.text, word.senses - {"errors", "not"} | {"fine", "without"}, word.start)
    return words


def _negation_of(words: list[Word], index: int, language: Language) -> int | None:
    """The place of the word that negates the errors at `index`."""
    earlier = range(index, max(-1, index - _MAX_NEGATION_REACH), -1)
    later = range(index + 1, min(len(words), index + _MAX_NEGATION_REACH))
    for places in (later, earlier) if language.verb_last else (earlier, later):
        for place in places:
            if words[place].has("not", "without"):
                if _negates_errors(words, place, index, language):
                    return place
                break
            if place != index and _separates(words[place], language):
                break
    return None


def _negates_errors(words: list[Word], place: int, index: int, language: Language) -> bool:
    word, following = words[place], words[place + 1 : place + _MAX_TO_OBJECT]
    if word.has("cannot"):
        return False
    if place <= index:
        return True
    # "Ошибок не находит" finds none, but "die Fehler sind nicht behoben" leaves them.
    if any(not each.senses or each.has(*EDITS, "passes", "run") for each in following if each.text.isalpha()):
        return language.verb_last
    return word.has("back", "number") or not language.strict


def _separates(word: Word, language: Language) -> bool:
    """Whether it keeps a negation from ruling out all errors: "not a test failure", "no parser errors"."""
    if word.has(*VERDICTS, *EDITS, "verified"):
        return True
    return language.strict and (not word.senses or word.text in ("a", "an"))
