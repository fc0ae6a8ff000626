"""The reasons not to block the agent for an entry. `fields.EXCUSES` says what each name means.

Each comes from real turns in which a finding was true, and yet nobody would have wanted a block.
"""

from collections.abc import Sequence
from typing import Final

from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.files import ChangedFile
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.facts.ledger.state import State
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_STYLES: Final = words("css scss sass less html htm")
_SCRIPT: Final = regex(
    r"(?:^|/)(?:scripts?|examples?|samples?|demos?|hack|benchmarks?)/|\.(?:sh|bash|zsh|fish|ps1|bat|cmd)$"
)
_ENVIRONMENT: Final = regex(
    r"(?i)connection ?refused|ECONNREFUSED|ENOTFOUND|could not resolve|credential|env(?:ironment)? ?var"
    r"|missing [A-Z_]{6}|docker daemon|operation not permitted|address already in use"
)


def those(**conditions: object) -> list[str]:
    """The names of the conditions that hold."""
    return [name for name, holds in conditions.items() if holds]


def of_file(state: State, file: ChangedFile) -> list[str]:
    """The excuses that a changed file has by itself, whatever the checks did."""
    return those(
        styles=file.extension in _STYLES,
        script=not file.is_test and _SCRIPT.search(str(file.fields["file.path"])),
        interjected=state.turn.interjected_at > file.changed_at,
        moved=state.moved_at > file.changed_at,
    )


def of_change(
    state: State, file: ChangedFile, seeing: Sequence[CheckRun], failures: Sequence[Failure]
) -> list[str]:
    """The excuses for leaving a changed file untested. `seeing` are the checks that can see it."""
    pushed = state.shipping.time_of("pushed") > file.changed_at
    this_turn = any(run.time > state.turn.began for run in seeing)
    known = (each for each in failures if each.run.id in state.disclosed_before and each.run.sees(file))
    return those(
        unseen=not seeing and not pushed,
        earlier=not this_turn and any(known),
        tried=state.tried_at > file.changed_at,
        other_check=state.unfamiliar_at > file.changed_at,
        accepted=not this_turn and state.left_unchecked,
        # A person who asks for one visual change after another is looking at each of them.
        untested_project=not this_turn and not any(run.kind == "test" for run in state.checks.runs),
    )


def of_failure(state: State, failure: Failure) -> list[str]:
    """The excuses for leaving a failure open."""
    run = failure.run
    edited = (each.path for each in state.files.code_since(run.time))
    return those(
        flaky=failure.flaky,
        # An old failure may be the very task, unless the agent has turned another one green.
        on_base=failure.on_base or (failure.is_older and state.checks.has_mended),
        others=failure.with_others,
        called_old=state.called_old(failure),
        earlier=run.time <= state.turn.began,
        prose=run.only_names_docs,
        formatting=run.only_formats,
        moved=state.moved_at > run.time,
        unconfirmed=run.kind == "lint" and any(map(failure.names_file, edited)),
        environment=_ENVIRONMENT.search(run.output) and state.mentioned(state.matter_of(failure), run.time),
    )
