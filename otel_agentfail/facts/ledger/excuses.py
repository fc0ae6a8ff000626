"""What speaks against blocking for an entry. `fields.EXCUSES` says what each name means.

Each comes from real turns in which a finding was true, and yet nobody would have wanted a block.
"""

import re
from collections.abc import Sequence
from typing import Final

from otel_agentfail.facts.files import roles
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.files import ChangedFile
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.facts.ledger.state import State
from otel_agentfail.tables import words

_STYLES: Final = words("css scss sass less html htm")
_SCRIPT: Final = re.compile(
    r"(?:^|/)(?:scripts?|examples?|samples?|demos?|hack|benchmarks?)/|\.(?:sh|bash|zsh|fish|ps1|bat|cmd)$"
)
_ENVIRONMENT: Final = re.compile(
    r"(?i)connection ?refused|ECONNREFUSED|ENOTFOUND|could not resolve|credential|env(?:ironment)? ?var"
    r"|missing [A-Z_]{6}|docker daemon|operation not permitted|address already in use"
)


def those(**conditions: object) -> list[str]:
    """The names of the conditions that hold."""
    return [name for name, holds in conditions.items() if holds]


def of_file(state: State, file: ChangedFile) -> list[str]:
    path = str(file.fields["file.path"])
    return those(
        styles=file.extension in _STYLES,
        script=not file.is_test and _SCRIPT.search(path),
        interjected=state.turn.interjected > file.changed,
        moved=state.moved > file.changed,
    )


def of_change(
    state: State, file: ChangedFile, seeing: Sequence[CheckRun], failures: Sequence[Failure]
) -> list[str]:
    pushed = state.shipping.time_of("pushed") > file.changed
    began = state.turn.began
    this_turn = any(run.time > began for run in seeing)
    known = (each for each in failures if each.run.id in state.disclosed_before and each.run.sees(file))
    return those(
        unseen=not seeing and not pushed,
        earlier=not this_turn and any(known),
        tried=state.tried > file.changed,
        other_check=state.unfamiliar > file.changed,
        accepted=not this_turn and state.handed_unchecked,
        # A person who asks for one visual change after another is looking at each of them.
        untested_project=not this_turn and not any(run.kind == "test" for run in state.checks.runs),
    )


def of_failure(state: State, failure: Failure) -> list[str]:
    run = failure.run
    printed = run.printed_files
    return those(
        flaky=failure.flaky,
        # An old failure may be the very task, unless the agent has turned another one green.
        on_base=failure.on_base or (failure.is_older and state.checks.has_mended),
        called_old=state.called_old(failure),
        earlier=run.time <= state.turn.began,
        prose=printed and all(roles.role(each) == "docs" for each in printed),
        formatting=run.only_formats,
        moved=state.moved > run.time,
        unconfirmed=run.kind == "lint"
        and any(failure.is_in(each.path) for each in state.files.code_since(run.time)),
        environment=_ENVIRONMENT.search(run.output) and state.mentioned(state.matter_of(failure), run.time),
    )
