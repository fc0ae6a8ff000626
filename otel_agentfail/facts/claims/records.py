"""What a message claims, and what it can be asked to have disclosed."""

from msgspec import Struct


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
