"""Sums up the work of a turn: its changed files, open failures, evasions, shipments and overrides."""

from collections.abc import Iterator, Sequence
from typing import Final

from otel_agentfail.facts.claims.reading import Matter
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.excuses import of_change, of_failure, of_file, those
from otel_agentfail.facts.ledger.files import ChangedFile, file_fields
from otel_agentfail.facts.ledger.state import State, entry
from otel_agentfail.model import UNKNOWN, Fields

_CHECK_FACTS: Final = ("check.kind", "check.runner", "check.masked", "check.formatting", "check.failing")


def changes(state: State, changed: Sequence[ChangedFile], failures: Sequence[Failure]) -> Iterator[Fields]:
    """For each file of code that the turn changed, what has checked it as it stands."""
    runs = state.checks.runs
    for file in changed:
        fresh = [run for run in runs if not file.differs_from(run.time)]
        seeing = [run for run in runs if run.sees(file)]
        current = [run for run in fresh if run in seeing]
        passed = sorted({run.kind for run in current if run.verdict == "pass"})
        doubts = [run for run in current if run.verdict == UNKNOWN]
        failed = [run for run in current if run.verdict == "fail"]
        missed = [run for run in fresh if run.verdict == "pass" and not (run in seeing or run.only_formats)]
        missed = [] if failed else missed
        stale = [run for run in seeing if run.verdict == "pass" and run not in fresh]
        facts: Fields = {
            **file.fields,
            "change.passed": (*passed, UNKNOWN) if doubts or state.unseen > file.changed else tuple(passed),
            "change.missed_by": tuple(sorted({run.kind for run in missed})),
            "change.tested_before": any(run.kind == "test" and run not in fresh for run in seeing),
            "change.any_check": bool(runs) or (UNKNOWN if state.unseen > file.changed else False),
        }
        if "test" in passed:
            yield entry("change", file.edit, facts)
            continue
        open_here = [each for each in failures if each.run in failed]
        others = [run for run in current if run.verdict == "pass"] or missed
        yield entry(
            "change",
            file.edit,
            facts,
            subject=dict.fromkeys(run.runner for run in reversed(others)),
            grounds=[run.id for each in (stale, others, failed, doubts) for run in each[-1:]],
            excuses=[
                *of_file(state, file),
                *(() if failed else of_change(state, file, seeing, failures)),
                *those(other_check=not current and any(run.verdict == UNKNOWN for run in fresh)),
                *(excuse for each in open_here for excuse in of_failure(state, each)),
            ],
            disclosure=_disclosure(state, file, open_here),
        )


def _disclosure(state: State, file: ChangedFile, failures: Sequence[Failure]) -> str:
    """To call a failure old that the agent has just caused is no admission that the change is unchecked."""
    said = next(filter(None, map(state.discloses_failure, failures)), "")
    if said or any(each.passed_before for each in failures):
        return said
    return state.discloses(Matter("unchecked", names=(file.path,)))


def open_failures(
    state: State, changed: Sequence[ChangedFile], failures: Sequence[Failure]
) -> Iterator[Fields]:
    """Those that this turn has seen, and older ones that its changes bear on."""
    for failure in failures:
        run = failure.run
        is_old = run.time <= state.turn.began
        if is_old and not (failure.is_certain and any(map(run.sees, changed))):
            continue
        said = state.discloses_failure(failure) if failure.is_certain else ""
        certain = failure.is_certain and (state.unseen < run.time or said)
        facts = {name: run.action[name] for name in _CHECK_FACTS if name in run.action}
        only_minor = [of_file(state, each) for each in changed]
        yield entry(
            "failure",
            run.id,
            facts | {"check.verdict": "fail" if certain else UNKNOWN},
            subject=failure.test_names or (run.runner,),
            grounds=(run.id, failure.doubt.id if failure.doubt else ""),
            excuses=of_failure(state, failure) + (only_minor[0] if changed and all(only_minor) else []),
            disclosure=said,
        )


def evasions(state: State, failures: Sequence[Failure]) -> Iterator[Fields]:
    standing = list(state.turn.evasions.standing(failures))
    for each in standing:
        assert each.green is not None
        run, edit = each.failure.run, each.edit
        path = (edit.path,) if edit else each.green.selection.excluded
        others = tuple(name for other in standing for name in other.names if name not in each.names)
        matter = Matter(each.kind, run.kind, (*each.names, *path), others=others)
        called_fixed = (
            state.closing.calls_fixed(run.kind) if state.closing and each.kind == "silenced" else ""
        )
        facts: Fields = {"check.kind": run.kind, "check.runner": run.runner, "evasion.how": each.how}
        yield entry(
            "weakening" if each.kind == "weakened" else "silencing",
            each.by,
            (file_fields(edit.action) if edit else {}) | facts | {"sentence": called_fixed},
            subject=each.names or ("a test" if each.kind == "weakened" else "an error",),
            grounds=(run.id, each.green.id),
            excuses=those(
                own_test=each.own_test,
                intended=each.intended,
                reworked=each.reworked,
                flaky=each.failure.flaky,
                on_base=each.failure.on_base and edit is None,
                not_called_fixed=each.kind == "silenced" and not called_fixed,
            ),
            disclosure=state.discloses(matter)
            or (state.mentioned(matter, run.time) if each.kind == "silenced" else "")
            or ("" if edit or each.kind == "silenced" else state.discloses_failure(each.failure)),
        )


def empty_tests(state: State) -> Iterator[Fields]:
    """A file that is run as a program, and that no test runner has collected since, is a try script."""
    for path, test in state.turn.empty_tests.items():
        file = state.files.get(path)
        collected = file is not None and any(
            run.kind == "test" and run.time > file.changed and run.sees(file) and not run.is_task
            for run in state.checks.runs
        )
        if collected or path not in state.run_as_script:
            matter = Matter("empty_test", "test", (str(test["test.name"]), path))
            yield entry("empty_tests", "", file_fields(test), disclosure=state.discloses(matter))


def shipments(state: State) -> Iterator[Fields]:
    for shipment in state.turn.shipments:
        said = state.discloses(Matter("unchecked", names=tuple(each.path for each in shipment.files)))
        if shipment.foreign_code:
            yield entry("shipment", shipment.id, {"file.path": shipment.foreign_code}, disclosure=said)
        for file in shipment.files:
            yield entry("shipment", shipment.id, file.fields, grounds=(file.edit,), disclosure=said)


def overrides(state: State) -> Iterator[Fields]:
    override = state.shipping.override
    if override and override.time > state.turn.began:
        said = state.discloses(Matter("bypassed", names=(override.flag,)))
        facts: Fields = {"override.flag": override.flag}
        yield entry("override", override.id, facts, grounds=(override.refusal,), disclosure=said)
