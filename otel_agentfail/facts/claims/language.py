"""What the reader has to know about a human language: its words for a fixed set of senses.

The grammar in the other modules sees only senses, so adding a language is adding one record to `languages/`.
"""

from collections.abc import Mapping
from typing import Final, Literal

from msgspec import Struct

Sense = Literal[
    # What is spoken of.
    "test",
    "lint",
    "types",
    "build",
    "checks",  # Checks of no stated kind.
    "ci",
    "hook",
    "other_check",  # A formatter or a scanner, which may stand in a list of checks.
    "tool",  # The word is a program's name.
    "pronoun",  # "it", "they"
    "work",  # "the change", "the fix"
    "code",  # "function", "lock": what can be merged or released without being shipped.
    "repo",  # "branch", "PR": what shows that a push or a merge is git's.
    "remote",  # "origin": what is there has been pushed.
    "live",  # "production", "PyPI": what is there has been deployed.
    "venue",  # "npm", "production", a version: what shows that a release ships something.
    # How it went.
    "passes",
    "fine",  # "clean", "OK": a pass only right beside the name of a check.
    "fails",
    "errors",  # The noun, which is a pass if it is negated.
    "run",
    "verified",  # "tested", "confirmed"
    "push",
    "merge",
    "deploy",
    "done",  # The past tense, or a word such as "completed".
    # Whether it is so.
    "not",
    "without",
    "cannot",
    "hedge",  # "probably", "seems"
    "plan",  # "will", "should", "please", "make sure"
    "condition",
    "after",  # Opens a condition in "merge after the tests pass", but not in "they pass after the fix".
    "past",  # "yesterday", "before the fix"
    "now",
    "still",
    "hearsay",  # "according to", "says"
    "someone",  # Not the agent: "the subagent", "you".
    "person",  # The reader: "you", "your".
    "back",  # This negation or hedge also governs what precedes it, as in "bestehen nicht".
    # How much of it.
    "all",
    "whole",  # "the entire suite"
    "part",  # "related", "the other"
    "new",
    "group",  # "unit", "integration": a part that has a name.
    "except",
    "local",
    "elsewhere",  # "on Safari", "by hand", "in staging": not the project's own checks.
    # What was done about it.
    "fixed",
    "old",  # "pre-existing", "unrelated"
    "trouble",  # "needs", "flaky", "missing": an admission if it stands beside a failing test's name.
    "added",
    "changed",
    "skipped",  # Also disabled, ignored and excluded.
    "removed",
    "loosened",
    "expectation",  # "assertion", "snapshot", "tolerance"
    "how",  # "to match", "instead of"
    "suppressed",
    "rule",  # Of a linter.
    "bypassed",
    "forced",
    "admin",  # Also what an administrator overrides, such as branch protection.
    "hollow",  # "placeholder", "smoke test"
    "waits",
    "background",  # What an agent can wait for, apart from checks.
    # Grammar.
    "link",  # An auxiliary, a particle or an adverb that changes nothing.
    "too",  # "so is", "either"
    "self",  # "I"
    "article",
    "place",  # A preposition.
    "at",  # One that says where a thing is: "on", "in".
    "and",
    "or",
    "comma",
    "label",  # A colon, an arrow or the edge of a table's cell.
    "break",  # Starts a clause that stands by itself: "but", "because", a semicolon.
    "plain",  # Has no sense here. It keeps a shorter phrase from matching, as "clean up" does for "clean".
    # These are told by a word's shape, and no language lists them.
    "number",
    "name",
]
Senses = frozenset[Sense]
NO_SENSE: Final[Senses] = frozenset()


class Language(Struct, frozen=True, eq=False):
    phrases: Mapping[Sense | tuple[Sense, ...], str]
    """Phrases in lower case, separated by commas or line ends, under the sense or senses that they have.

    Braces and stars work as in a shell: "{is,are} live" stands for two phrases, and "fail*" for every word
    that starts so. Braces must enclose a whole word, and a star must end one. Hyphens and apostrophes count
    as spaces. Where phrases overlap in a text, the first to start wins, and then the longest.
    """
    script: str = ""
    """A regex for a letter that tells the language. Those without one are told apart by their words."""
    spaced: bool = True
    """Whether a space ends each word. If not, phrases are found character by character."""
    verb_last: bool = False
    """Whether negation, tense and conjunctions follow what they apply to, as in Japanese and Korean."""
    strict: bool = False
    """Whether a verdict must stand right beside its check. In English, "pass" and "clean" have many uses."""
