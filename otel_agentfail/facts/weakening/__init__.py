"""What an edit did to make a check ask for less. Whether that was wrong is for the rules to say.

`tests` compares the tests before and after an edit. It splits them with `statements`, reads each assertion
with `assertions` and `matchers`, weighs it against its successor with `comparison`, and finds skips with
`skips`. `suppressions` does the same job for linters and type checkers. It and `selection`, which reads the
test runners' settings, get their keys and values from `settings`.

No grammar is used, since most edits show only a few lines of their file.
"""

from otel_agentfail.facts.weakening.suppressions import Suppression, of_checks
from otel_agentfail.facts.weakening.tests import Weakening, of_tests

__all__ = ["Suppression", "Weakening", "of_checks", "of_tests"]
