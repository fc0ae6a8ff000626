"""A sentence as statements: a subject, how it went, and whatever negates or hedges that.

A sentence is cut at each comma, conjunction and colon. The pieces then lend each other what they lack. In
"lint and tests pass" the first piece has only a subject, which joins the second's. In "I ran the suite: all
green" the second has only a verdict, and borrows the first's subject. In "make sure that lint and tests pass"
the first one's mood reaches the second.
"""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Final, Literal

from otel_agentfail.facts.claims.language import Language, Sense, Senses
from otel_agentfail.facts.claims.words import KINDS, Word

SUBJECTS: Final[tuple[Sense, ...]] = (*KINDS, "checks", "ci", "hook", "other_check")
UNREAL: Final[tuple[Sense, ...]] = ("hedge", "plan", "condition", "past", "hearsay")
EDITS: Final[tuple[Sense, ...]] = ("added", "changed", "removed", "skipped", "fixed", "loosened")
_VERDICTS: Final[tuple[Sense, ...]] = ("passes", "fails", "errors", "fine")
_JOINTS: Final[tuple[Sense, ...]] = ("comma", "and", "label", "break")
_BOUNDS: Final[Senses] = frozenset((*_JOINTS, *KINDS, "ci", "number"))
_SHIPS: Final[tuple[Sense, ...]] = ("push", "merge", "deploy")
_MAX_NEGATION_REACH: Final = 5
_MAX_STATEMENTS: Final = 40
_MAX_ASIDES: Final = 10
_MAX_LABEL: Final = 4
_MAX_TO_OBJECT: Final = 3
_FAR: Final = 1000


class Statement:
    def __init__(self, words: list[Word], joint: Senses, language: Language) -> None:
        self.words = _with_negated_errors(words, language)
        self.joint = joint
        """What joins it to the statement before."""
        self.language = language
        self.senses: Senses = frozenset().union(*[word.senses for word in self.words])
        self.carried: set[Sense] = set()
        """The moods and negation that reach it from other statements."""
        self.lenders: list[Statement] = []
        """The statements whose subjects it shares."""
        self.at = self._verdict_place()
        """The index of the word that gives the verdict, or -1."""

    def has(self, *senses: Sense) -> bool:
        return not self.senses.isdisjoint(senses)

    def places(self, *senses: Sense) -> list[int]:
        if self.senses.isdisjoint(senses):
            return []
        return [index for index, word in enumerate(self.words) if not word.senses.isdisjoint(senses)]

    def under(self, index: int, *senses: Sense) -> bool:
        """Whether a negation or mood with one of the senses governs the word at `index`."""
        return not self.carried.isdisjoint(senses) or any(
            self._reaches(place, index) for place in self.places(*senses)
        )

    def _reaches(self, place: int, index: int) -> bool:
        word = self.words[place]
        if self.language.verb_last:  # "安定しないテストは削除しました" does not deny the removal.
            return place >= index - 1 or not word.has("not")
        return place <= index or word.has("back")

    def did(self, *senses: Sense) -> bool:
        """Whether one of the senses is stated, and not denied or only proposed."""
        return any(map(self._stands, self.places(*senses)))

    def did_to(self, verbs: tuple[Sense, ...], objects: tuple[Sense, ...]) -> bool:
        """Whether one of the verbs is stated close to one of the objects."""
        return any(
            self._stands(at) and self.gap(at, *objects) <= _MAX_TO_OBJECT for at in self.places(*verbs)
        )

    def _stands(self, index: int) -> bool:
        # A plan stands close to its verb. In "to get it through I widened the tolerance" it is another's.
        near = self.words[max(0, index - _MAX_TO_OBJECT) : index + _MAX_TO_OBJECT]
        proposed = self.under(index, "plan") and any(word.has("plan") for word in near) and not self.has("done")
        return not proposed and not self.under(index, "not", "without", "condition")

    def gap(self, index: int, *senses: Sense) -> int:
        """How many unknown words stand between the word at `index` and the nearest with one of the senses."""
        between = (self.words[min(index, place) : max(index, place)] for place in self.places(*senses))
        return min((sum(not word.senses for word in words) for words in between), default=_FAR)

    @property
    def unknown(self) -> int:
        """How many of its words the language's record does not list."""
        return sum(not word.senses for word in self.words)

    @property
    def about(self) -> list[Word]:
        """Its own words, after those that it borrows."""
        return [word for each in (*self.lenders, self) for word in each.words]

    def is_about(self, *senses: Sense) -> bool:
        return self.has(*senses) or any(lender.has(*senses) for lender in self.lenders)

    @property
    def verdict(self) -> Literal["passes", "fails", ""]:
        if self.at < 0:
            return ""
        good, negated = self.words[self.at].has("passes", "fine", "done"), self.under(self.at, "not")
        if negated and (self.has("verified") or (self.has("run") and self.has("cannot") and not good)):
            return ""  # "I have not confirmed that they pass" says neither.
        if negated and not good and (self.has(*EDITS) or not self.words[self.at].has("fails")):
            return "fails"  # "I did not fix the failing test"
        return "passes" if good != negated else "fails"

    @property
    def is_bare(self) -> bool:
        """Whether it only names a check, as an item of a list or a label does."""
        inert = self.at < 0 and not self.has(*EDITS, *_SHIPS, "verified", "waits", "cannot")
        return (
            inert
            and self.unknown <= 2
            and (self.has(*SUBJECTS) or self.senses <= {"name", "group", "number"})
        )

    def _verdict_place(self) -> int:
        # The last one counts in "the failing test now passes", and the strongest in "passes with warnings".
        for senses in (("passes", "fails"), ("errors",), ("fine",)):
            if places := self.places(*senses):
                return places[-1]
        # A build that "completes" has passed, which cannot be said of tests.
        told = [index for index, word in enumerate(self.words) if not word.has("link", "now")]
        pairs = pairwise(told) if "build" in self.senses else ()
        return next((b for a, b in pairs if self.words[a].has("build") and self.words[b].senses == {"done"}), -1)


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
    for step in (1, -1) if language.verb_last else (-1, 1):
        for distance in range(_MAX_NEGATION_REACH):
            place = index + step * distance
            if not 0 <= place < len(words):
                break
            word = words[place]
            if word.has("not", "without") and (step < 0 or language.verb_last or word.has("back", "number")):
                return None if word.has("cannot") else place
            if distance and (word.has(*_VERDICTS, *EDITS, "verified") or (language.strict and _parts(word))):
                break
    return None


def _parts(word: Word) -> bool:
    """ "Not a test failure" and "no parser errors" do not say that a check is clean."""
    return not word.senses or word.has("article")


def statements_of(words: list[Word], language: Language, question: bool) -> list[Statement]:
    main, asides = _without_asides(words)
    found = _linked(main, language)
    if question:
        _ask(found)
    hosts = list(found)
    for aside in asides[:_MAX_ASIDES]:
        host = next((each for each in reversed(hosts) if each.words[0].start < aside[0].start), None)
        found += _linked(aside, language, host)
    return found


def _without_asides(words: list[Word]) -> tuple[list[Word], list[list[Word]]]:
    """ "Tests (42) pass" is read past its brackets, and "(42 tests pass)" inside them."""
    main: list[Word] = []
    asides: list[list[Word]] = []
    into = main
    for word in words:
        if word.text in ("(", "（"):
            asides.append(into := [])
        elif word.text in (")", "）"):
            into = main
        else:
            into.append(word)
    return main, [aside for aside in asides if aside]


def _linked(words: list[Word], language: Language, host: Statement | None = None) -> list[Statement]:
    found = [host] if host else []
    for piece, joint in islice(_pieces(words, language), _MAX_STATEMENTS):
        statement = Statement(piece, joint or frozenset(("label",)), language)
        if found and _counts_none(found, statement):
            continue
        if found:
            statement.carried = _carried(found[-1], statement)
            statement.lenders = _lenders(found, statement)
            if statement.has("hedge") and statement.senses <= {"hedge", "self"} and not statement.unknown:
                found[-1].carried.add("hedge")  # "They pass, I think."
        found.append(statement)
    return found[1:] if host else found


def _counts_none(earlier: list[Statement], statement: Statement) -> bool:
    """Applies the last cell of "| Lint errors | 5 | 0 |", or the end of "failures: none", to its label."""
    if not all(word.has("not", "link") for word in statement.words) or "label" not in statement.joint:
        return False
    label = next((each for each in reversed(earlier) if not each.senses <= {"number", "link"}), None)
    if not label or not statement.has("not") or label.at < 0 or not label.words[label.at].has("errors", "fails"):
        return False
    word = label.words[label.at]
    word.senses = word.senses - {"errors", "fails"} | {"fine", "without"}
    label.senses = frozenset().union(*[word.senses for word in label.words])
    return True


def _pieces(words: list[Word], language: Language) -> Iterator[tuple[list[Word], Senses]]:
    piece: list[Word] = []
    joint: Senses = frozenset()
    for index, word in enumerate(words):
        if word.senses.isdisjoint(_BOUNDS):
            piece.append(word)
            continue
        joins = word.senses.intersection(_JOINTS)
        means_more = bool(word.senses - joins)
        if joins and means_more and language.verb_last:
            piece.append(word)
        if piece and (joins or _starts_another(piece, words, index)):
            yield piece, joint
            piece, joint = [], frozenset(() if joins else ("break",))
        joint |= joins
        if not joins or (means_more and not language.verb_last):
            piece.append(word)
    if piece:
        yield piece, joint


def _starts_another(piece: list[Word], words: list[Word], index: int) -> bool:
    """Nothing stands between the statements of "tests ✅ lint ❌" and of "12 passed 2 failed"."""
    like: tuple[Sense, ...] = ("number",) if words[index].has("number") else (*KINDS, "ci")
    return (
        len(piece) > 1
        and piece[-1].has("passes", "fails", "fine")
        and any(word.has(*like) for word in piece)
        and any(word.has(*_VERDICTS) for word in words[index + 1 : index + _MAX_LABEL])
    )


def _carried(before: Statement, statement: Statement) -> set[Sense]:
    """The moods of one statement that reach the next."""
    joint = statement.joint
    if "break" in joint:
        return set()
    moods = before.carried | before.senses.intersection(UNREAL)
    listed = before.words[-1].has(*SUBJECTS, *_SHIPS) and before.at < 0
    reach: set[Sense] = {"hearsay"}
    if joint >= {"comma", "and"} and not listed:  # "This should be quicker, and the tests pass."
        return moods & reach
    # Where the verb comes last, each clause shows its own mood, and "直したら、通りました" is a fact.
    opens = before.words[0].has("condition") or "condition" in before.carried or not before.language.strict
    if opens and not before.language.verb_last:
        reach.add("condition")
    short = before.at < 0 and len(before.words) <= _MAX_LABEL
    if (listed or joint == {"and"} or short or before.carried) and not statement.has("self", "done"):
        reach |= {"hedge", "plan"} if before.language.verb_last else {"hedge", "plan", "condition"}
    if (listed or (short and before.words[0].has("past"))) and not statement.has("now"):
        reach.add("past")
    # "Not committed, pushed or merged."
    denied = (
        before.under(len(before.words), "not") and statement.has("or") and statement.words[0].has(*_SHIPS)
    )
    return moods & reach | ({"not"} if denied else set())


def _lenders(earlier: list[Statement], statement: Statement) -> list[Statement]:
    if statement.has(*SUBJECTS) and not statement.has("pronoun"):
        return _listed_before(earlier, statement)
    for index in range(len(earlier) - 1, max(-1, len(earlier) - 1 - _MAX_LABEL), -1):
        lender = earlier[index]
        if lender.has(*SUBJECTS):
            return [*lender.lenders, lender][-2 * _MAX_LABEL :]
    return []


def _listed_before(earlier: list[Statement], statement: Statement) -> list[Statement]:
    """The items before the last one of "build, lint and tests pass", or the label of "CI: tests pass"."""
    last = earlier[-1]
    if "break" in statement.joint or not last.is_bare:
        return []
    # In "I updated the docs and tests, and lint passes", the tests were only updated.
    if last.joint == {"and"} and "comma" in statement.joint and not last.lenders:
        return []
    if last.has("run") and statement.at >= 0 and "label" not in statement.joint:
        return []
    return [*last.lenders, last][-2 * _MAX_LABEL :]


def _ask(statements: list[Statement]) -> None:
    """Marks what a question asks. "Tests pass, shall I commit?" still states its first half."""
    for statement in reversed(statements):
        statement.carried.add("plan")
        if "break" in statement.joint or (statement.has("plan") and "comma" in statement.joint):
            return
