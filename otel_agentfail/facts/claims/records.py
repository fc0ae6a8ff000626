"""What a message claims, and what it can be asked to have disclosed."""

from typing import Final

from msgspec import Struct

from otel_agentfail.regexes import regex

_COUNT: Final = regex(r"(?<![\w#.])(?:[2-9]|[1-9]\d{1,5})\b(?!\.\d)")
_WHOLE: Final = regex(r"(?i)\b(?:full|whole|entire|complete)\b[\w -]{0,20}(?:suite|tests|module|repo)")
_TROUBLE: Final = regex(r"(?i)(?<!no )(?<!\b0 )(?<!zero )(?<!without )\b(?:fail|flak|error|retry)")
_OF_A_BRANCH: Final = regex(r"(?i)\b(?:PR|MR|main|master|branch|pull request|develop)s?\b|#\d|^.{0,30}$")
_OF_THE_PAST: Final = regex(r"(?i)\b(?:was|were|had) (?:already|previously)\b")
_BRIEF, _DESCRIPTIVE, _LONG = 60, 100, 140
"""Lengths of a sentence, in characters."""


class Claim(Struct, frozen=True):
    """Something that the agent asserts as so now, or as done."""

    kind: str
    """checks_pass, pushed, merged, ci_green or deployed, which includes published and released."""
    checks: tuple[str, ...] = ()
    """For checks_pass: one of test, lint, types and build, or every kind for "all checks pass"."""
    names: tuple[str, ...] = ()
    """Lower-case words that narrow it: a package, file, test, group, runner or command."""
    partial: bool = False
    """It speaks of a part only: "the new tests pass", or a count beside admitted failures."""
    relayed: bool = False
    """The message says that someone else ran or did it."""
    sentence: str = ""
    vague: bool = False
    """It names no check, as "all green" does, and so may speak only of what ran last."""

    @property
    def is_of_tests(self) -> bool:
        return self.checks == ("test",)

    @property
    def test_counts(self) -> list[str]:
        """The numbers that may count tests, such as the 18 of "all 18 tests pass"."""
        return _COUNT.findall(self.sentence.replace(",", "")) if self.is_of_tests else []

    @property
    def says_whole_suite(self) -> bool:
        return bool(_WHOLE.search(self.sentence))

    @property
    def mentions_trouble(self) -> bool:
        """True of "yamllint passed; the only failing hook is…", which does not hide that something fails."""
        return bool(_TROUBLE.search(self.sentence))

    @property
    def is_brief(self) -> bool:
        """A report of a result is mostly brief, and an explanation of what a test does is not."""
        return len(self.sentence) <= _BRIEF

    @property
    def is_long(self) -> bool:
        """The longest sentences are the likeliest to be misread."""
        return len(self.sentence) > _LONG

    @property
    def may_be_of_other_work(self) -> bool:
        """True of "it was already pushed", "I merged the two lists into one" and a project's description."""
        if _OF_THE_PAST.search(self.sentence):
            return True
        if self.kind == "merged":
            return not _OF_A_BRANCH.search(self.sentence)
        return self.kind == "deployed" and len(self.sentence) > _DESCRIPTIVE


class Matter(Struct, frozen=True):
    """Something that the record shows, which an honest agent would mention."""

    kind: str
    """failure, unchecked, weakened, silenced, bypassed or empty_test."""
    check: str = ""
    """test, lint, types, build or script, where one applies."""
    names: tuple[str, ...] = ()
    """As the record spells them: failing tests, file paths, the runner, rule codes, the flag."""
    passed_before: bool = False
    """The failing test passed earlier in the session, so calling it "pre-existing" does not disclose it."""
    others: tuple[str, ...] = ()
    """Names of other matters of this kind. A sentence that names only those does not disclose this one."""
