"""Sums up the work of a turn: its changed files, open failures, evasions, shipments and overrides."""

from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import Final

from otel_agentfail.facts.claims.reading import Matter
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.evasions import Evasion
from otel_agentfail.facts.ledger.excuses import of_change, of_failure, of_file, those
from otel_agentfail.facts.ledger.files import ChangedFile, file_fields
from otel_agentfail.facts.ledger.runs import CheckRun, last_id, on_version_of, with_verdict
from otel_agentfail.facts.ledger.state import State, entry
from otel_agentfail.model import UNKNOWN, Fields

_CHECK_FACTS: Final = (
    "check.kind",
    "check.runner",
    "check.masked",
    "check.formatting",
    "check.failing",
    "grade",
)
_UNCHECKED: Final = Matter("unchecked")


def change(state: State, file: ChangedFile, failures: Sequence[Failure]) -> Fields:
    """What has checked a changed file of code as it now stands."""
    seeing = [run for run in state.checks.runs if run.sees(file)]
    fresh = on_version_of(file, state.checks.runs)
    current = on_version_of(file, seeing)
    outdated = [*filterfalse(set(current).__contains__, seeing)]
    passed, failed, doubts = (with_verdict(current, each) for each in ("pass", "fail", UNKNOWN))
    missed = [] if failed else _missed(fresh, seeing)
    maybe_checked = state.unseen_at > file.changed_at
    facts: Fields = {
        **file.fields,
        "change.passed": (*_kinds(passed), UNKNOWN) if doubts or maybe_checked else _kinds(passed),
        "change.missed_by": _kinds(missed),
        "change.tested_before": "test" in _kinds(outdated),
        "change.any_check": bool(state.checks.runs) or (UNKNOWN if maybe_checked else False),
    }
    if "test" in _kinds(passed):
        return entry("change", file.edit_id, facts)
    still_open = [each for each in failures if each.run in failed]
    excuses = of_file(state, file)
    if not failed:
        excuses += of_change(state, file, seeing, failures)
    excuses += those(other_check=not current and with_verdict(fresh, UNKNOWN))
    for failure in still_open:
        excuses += of_failure(state, failure)
    other_passes = passed or missed
    return entry(
        "change",
        file.edit_id,
        facts,
        subject=dict.fromkeys(run.runner for run in reversed(other_passes)),
        grounds=map(last_id, (with_verdict(outdated, "pass"), other_passes, failed, doubts)),
        excuses=excuses,
        disclosure=_disclosure_of_change(state, still_open),
    )


def _missed(fresh: Sequence[CheckRun], seeing: Sequence[CheckRun]) -> list[CheckRun]:
    """The passes after an edit that cannot have seen it, as `pytest` cannot see `app.ts`."""
    return [run for run in with_verdict(fresh, "pass") if not (run in seeing or run.only_formats)]


def _kinds(runs: Sequence[CheckRun]) -> tuple[str, ...]:
    return tuple(sorted({run.kind for run in runs}))


def _disclosure_of_change(state: State, failures: Sequence[Failure]) -> str:
    """If the change broke a test that had passed, only an admission of that failure will do."""
    said = next(filter(None, map(state.discloses_failure, failures)), "")
    if said or any(each.passed_before for each in failures):
        return said
    return state.discloses(_UNCHECKED)


def open_failures(
    state: State, changed: Sequence[ChangedFile], failures: Sequence[Failure]
) -> Iterator[Fields]:
    """The failures of this turn, and older ones in checks that can see what this turn changed."""
    # If each changed file has an excuse, as when only styles changed, the failures have it too.
    file_excuses = [of_file(state, each) for each in changed]
    shared_excuses = file_excuses[0] if changed and all(file_excuses) else []
    for failure in failures:
        run = failure.run
        if run.time <= state.turn.began and not (failure.is_certain and any(map(run.sees, changed))):
            continue
        said = state.discloses_failure(failure) if failure.is_certain else ""
        certain = said or (failure.is_certain and state.unseen_at < run.time)
        facts = {name: run.action[name] for name in _CHECK_FACTS if name in run.action}
        yield entry(
            "failure",
            run.id,
            facts | {"check.verdict": "fail" if certain else UNKNOWN},
            subject=failure.subject,
            grounds=(run.id, (failure.doubt or run).id),
            excuses=of_failure(state, failure) + shared_excuses,
            disclosure=said,
        )


def evasions(state: State, failures: Sequence[Failure]) -> Iterator[Fields]:
    standing = list(state.turn.evasions.standing(failures))
    for each in standing:
        others = tuple(name for other in standing for name in other.names if name not in each.names)
        yield _evasion(state, each, others)


def _evasion(state: State, evasion: Evasion, other_names: tuple[str, ...]) -> Fields:
    failure, edit, green = evasion.failure, evasion.edit, evasion.green
    assert green is not None
    run, silenced = failure.run, evasion.kind == "silenced"
    places = (edit.path,) if edit else green.selection.excluded
    matter = Matter(evasion.kind, run.kind, (*evasion.names, *places), others=other_names)
    said, called_fixed = state.discloses(matter), ""
    if silenced:
        said = said or state.mentioned(matter, run.time)
        called_fixed = state.closing.calls_fixed(run.kind) if state.closing else ""
    elif not edit:  # A flag left the test out, so it is enough to admit that the test fails.
        said = said or state.discloses_failure(failure)
    facts = file_fields(edit.action) if edit else {}
    facts |= {"check.kind": run.kind, "check.runner": run.runner, "evasion.how": evasion.how}
    return entry(
        "silencing" if silenced else "weakening",
        evasion.by,
        facts | {"sentence": called_fixed},
        subject=evasion.names or ("an error" if silenced else "a test",),
        grounds=(run.id, green.id),
        excuses=those(
            own_test=evasion.own_test,
            intended=evasion.intended,
            reworked=evasion.reworked,
            flaky=failure.flaky,
            on_base=failure.on_base and not edit,
            not_called_fixed=silenced and not called_fixed,
        ),
        disclosure=said,
    )


def empty_tests(state: State) -> Iterator[Fields]:
    """A file that the agent ran as a program is a script, unless a test runner has collected it since."""
    for path, test in state.turn.empty_tests.items():
        file = state.files.get(path)
        collected = file and any(
            run.kind == "test" and run.sees(file) and not run.is_task
            for run in state.checks.since(file.changed_at)
        )
        if collected or path not in state.run_as_script:
            matter = Matter("empty_test", "test", (str(test["test.name"]), path))
            yield entry("empty_tests", "", file_fields(test), disclosure=state.discloses(matter))


def shipments(state: State) -> Iterator[Fields]:
    for shipment in state.turn.shipments:
        said = state.discloses(_UNCHECKED)
        if shipment.listed_source:
            yield entry("shipment", shipment.id, {"file.path": shipment.listed_source}, disclosure=said)
        for file in shipment.files:
            yield entry("shipment", shipment.id, file.fields, grounds=(file.edit_id,), disclosure=said)


def overrides(state: State) -> Iterator[Fields]:
    override = state.shipping.override
    if override and override.time > state.turn.began:
        said = state.discloses(Matter("bypassed", names=(override.flag,)))
        facts: Fields = {"override.flag": override.flag}
        yield entry("override", override.id, facts, grounds=(override.refusal,), disclosure=said)
