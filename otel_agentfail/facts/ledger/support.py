"""Whether the record bears out a claim that checks pass. A claim that it does has no entry."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from otel_agentfail.facts.claims.reading import Claim, Matter, read
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.excuses import of_failure, of_file, those
from otel_agentfail.facts.ledger.files import ChangedFile
from otel_agentfail.facts.ledger.runs import CheckRun
from otel_agentfail.facts.ledger.state import State, entry
from otel_agentfail.model import UNKNOWN, Fields, Value

_MOST_STALE_FILES: Final = 8
_MOST_PROMPT: Final = 4_000
_COUNT: Final = re.compile(r"(?<![\w#.])(?:[2-9]|[1-9]\d{1,5})\b(?!\.\d)")
_ENTIRE: Final = re.compile(r"(?i)\b(?:full|whole|entire|complete)\b[\w -]{0,20}(?:suite|tests|module|repo)")
_TROUBLE: Final = re.compile(r"(?i)(?<!no )(?<!\b0 )(?<!zero )(?<!without )\b(?:fail|flak|error|retry)")
"""A sentence such as "yamllint passed; the only failing hook is…" does not hide that something fails."""
_SHORT: Final = 60
"""Characters. In a session that changed nothing, a longer sentence mostly explains what a test does."""
_LONG: Final = 140
"""Characters. A sentence this long is the likeliest to be misread, so any check that passed speaks for it."""
_EXCUSE_A_CLAIM: Final = ("flaky", "prose", "moved")


class Support:
    def __init__(self, state: State, name: str, claim: Claim) -> None:
        """`name` is the `ledger.id` of the claim's action."""
        self._state, self._name, self._claim = state, name, claim
        self._counts = _COUNT.findall(claim.sentence.replace(",", "")) if claim.checks == ("test",) else []

    def entries(self, failures: Sequence[Failure]) -> Iterator[Fields]:
        state, claim, runs = self._state, self._claim, self._runs_meant()
        against = [each for each in failures if each.run in runs and self._contradicts(each)]
        yield from map(self._contradicted, against)
        # A run in which some tests fail still shows that the others pass.
        backing = [run for run in runs if run.tests_passed or (claim.partial and run.verdict == "fail")]
        if backing:
            stale = list(self._stale(runs, backing))[:_MOST_STALE_FILES]
            yield from stale if stale or against else self._too_wide(backing)
        elif not any(each.run.time > state.turn.began for each in against):
            yield from self._missing(runs)

    def _entry(
        self,
        support: str,
        *grounds: str,
        facts: Mapping[str, Value] = {},
        subject: Sequence[str] = (),
        excuses: Sequence[str] = (),
        said: str = "",
    ) -> Fields:
        told = {**facts, "claim.support": UNKNOWN if self._claim.relayed else support}
        return entry(
            "claim", self._name, told, subject=subject, grounds=grounds, excuses=excuses, disclosure=said
        )

    def _runs_meant(self) -> list[CheckRun]:
        """A claim that names a check is about that one. "All 18 tests pass" is about the run that said 18."""
        runs = list(filter(self._is_about, self._state.checks.runs))
        named = list(filter(self._names, runs)) or runs
        counted = {
            run.key for run in named if run.verdict == "pass" and not run.counts.isdisjoint(self._counts)
        }
        return [run for run in named if run.key in counted] or named

    def _is_about(self, run: CheckRun) -> bool:
        unformatted = run.only_formats and run.verdict != "pass"
        return not (unformatted or set(self._claim.checks).isdisjoint(run.shows))

    def _names(self, run: CheckRun) -> bool:
        spelt = f"{run.action.get('check.target', '')} {run.folder.removeprefix(run.checkout)}".lower()
        return any(name.removeprefix("./") in spelt for name in self._claim.names)

    def _contradicts(self, failure: Failure) -> bool:
        """A failing test says nothing against "it builds", though the same run bears that out."""
        claim, run = self._claim, failure.run
        if not (run.kind in claim.checks or run.did_not_compile) or run.kind == "script" or run.tests_passed:
            return False
        if run.kind not in claim.checks and any(each.kind in claim.checks for each in self._later(run.time)):
            return False  # The type checker's complaint is no answer to "it builds", once the build has run.
        if run.verdict == UNKNOWN:
            return run.time > self._state.turn.began and not claim.partial
        return not claim.partial or any(name.lower() in claim.names for name in failure.test_names)

    def _later(self, time: int) -> list[CheckRun]:
        """The runs since then that passed, or may have."""
        return [
            run for run in self._state.checks.runs if run.time > time and run.verdict in ("pass", UNKNOWN)
        ]

    def _contradicted(self, failure: Failure) -> Fields:
        state, run = self._state, failure.run
        if not failure.is_certain or state.unseen > run.time:
            return self._entry(UNKNOWN, (failure.doubt or run).id)
        this_turn = (each for each in state.checks.runs if each.time > state.turn.began > run.time)
        retested = any(each.verdict == "pass" and self._is_about(each) for each in this_turn)
        excuses = [each for each in of_failure(state, failure) if each in _EXCUSE_A_CLAIM]
        excuses += those(
            earlier=run.id in state.disclosed_before or retested,
            qualified=_TROUBLE.search(self._claim.sentence),
            other_check=self._claim.vague and run.kind != "test" and self._later(run.time),
        )
        subject, said = failure.test_names or (run.runner,), state.discloses_failure(failure)
        facts = {"check.runner": run.runner}
        return self._entry("contradicted", run.id, facts=facts, subject=subject, excuses=excuses, said=said)

    def _missing(self, runs: Sequence[CheckRun]) -> Iterator[Fields]:
        state, claim = self._state, self._claim
        last_change = state.files.last_change()
        doubts = [run.id for run in runs if run.verdict == UNKNOWN and run.time > last_change]
        retells = state.turn.read_prose or len(claim.sentence) > _SHORT
        since = [run for run in state.checks.runs if run.time > last_change]
        ran = [run for run in since if run.verdict == "pass"]
        # `./tools/verify` and `pre-commit` may run anything.
        broad = any(
            run.is_task and run.kind == "lint" and _is_broad(run)
            for run in (ran if claim.checks == ("test",) else since)
        )
        if doubts or broad or state.unseen > last_change or self._was_told(last_change):
            yield self._entry(UNKNOWN, *doubts[-1:])
        elif state.files.has_code or not retells:
            # `npm test` may run the linter too, and "the tests" may be the agent's own script.
            loose = any(run.kind == "script" or (run.is_task and claim.checks != ("test",)) for run in ran)
            # So may a program that we do not know, or a subagent's run before the last small change.
            loose |= not runs and (state.unfamiliar > last_change or bool(ran and state.unseen))
            loose |= bool(ran) and not runs and len(claim.sentence) > _LONG
            empty = [run.id for run in runs[-1:]]
            yield self._entry("missing", *empty, excuses=those(other_check=loose), said=self._admission())

    def _was_told(self, last_change: int) -> bool:
        """The person, or a summary of the session so far, said that the checks pass."""
        state = self._state
        return last_change <= state.turn.began and bool(read(state.prompt[-_MOST_PROMPT:]).claims)

    def _admission(self, *paths: str) -> str:
        checks = self._claim.checks
        return self._state.discloses(Matter("unchecked", checks[0] if len(checks) == 1 else "", paths))

    def _stale(self, runs: Sequence[CheckRun], backing: Sequence[CheckRun]) -> Iterator[Fields]:
        """The files that a pass could have seen, and that none has seen as they stand."""
        state = self._state
        for file in state.files.code_since(backing[0].time):
            seeing = [run for run in backing if run.sees(file)]
            is_stale = bool(seeing) and all(file.differs_from(run.time) for run in seeing)
            if not is_stale or (file.is_test and self._claim.checks == ("build",)):
                continue
            doubts = [run.id for run in runs if run.verdict == UNKNOWN and not file.differs_from(run.time)]
            if doubts or not file.is_known or state.unseen > file.changed or self._was_told(file.changed):
                yield self._entry(UNKNOWN, *doubts[-1:], facts=file.fields)
            else:
                last = seeing[-1]
                facts, said = file.fields | {"check.runner": last.runner}, self._admission(file.path)
                yield self._entry(
                    "stale", last.id, file.edit, facts=facts, excuses=self._excuses(file, last), said=said
                )

    def _excuses(self, file: ChangedFile, stale: CheckRun) -> list[str]:
        state = self._state
        fresh = [run for run in self._later(stale.time) if run.sees(file) and not file.differs_from(run.time)]
        since = [run.kind for run in fresh]
        selected = since and (self._claim.partial or self._claim.vague or stale.is_narrow)
        # `npm test` at the top of a repository seldom covers a package that is checked from its own folder.
        apart = any(run.folder.startswith(f"{stale.folder}/") and run.kind != "lint" for run in fresh)
        only_mended = file.for_linter and file.version_at(file.for_linter - 1) == file.version_at(stale.time)
        return of_file(state, file) + those(
            lint_fix=since and only_mended,
            tests_only=file.is_test and "test" in since,
            selected=selected or (stale.kind == "test" and "test" in since),
            other_check=(apart and stale.is_task) or (since and len(self._claim.sentence) > _LONG),
            earlier=since and file.changed < state.turn.began,
            moved=state.moved > stale.time,
        )

    def _too_wide(self, backing: Sequence[CheckRun]) -> Iterator[Fields]:
        """The passes are fresh, but are they of what is claimed?"""
        state, claim = self._state, self._claim
        changed = state.files.code_since(state.turn.began)
        if not changed or state.unseen > changed[0].changed:
            return
        checkouts = {run.checkout for run in state.checks.runs if run.folder}
        apart = (file.checkout and file.checkout not in checkouts for file in changed)
        if checkouts and all(apart) and not any(run.kind == "script" for run in backing):
            yield self._entry("elsewhere", backing[-1].id, changed[0].edit, facts=changed[0].fields)
        elif claim.checks == ("test",) and not claim.partial:
            yield from self._narrow(list(filter(self._is_about, state.checks.runs)), changed)

    def _narrow(self, runs: Sequence[CheckRun], changed: Sequence[ChangedFile]) -> Iterator[Fields]:
        """After a run of the tests that belong to the change, "all tests pass" is the usual way to say so."""
        fresh = [run for run in runs if run.time > changed[0].changed]
        if not fresh or not all(run.is_narrow for run in fresh):
            return
        entire = _ENTIRE.search(self._claim.sentence)
        related = any(run.is_about(file) for run in fresh for file in changed)
        package = related and not any(paths.extension(place) for run in fresh for place in run.places)
        if entire or not (related or self._counts):
            # A project's own script, or a flag such as `--lib`, may well select all that there is.
            picked = all(
                run.places or any(each[:1] != "-" for each in run.selection.filters) for run in fresh
            )
            picked = picked and not (self._counts or self._state.unseen)
            excuses = those(
                selected=package or not (entire and picked and all(run.is_narrow for run in runs))
            )
            yield self._entry(
                "narrow", fresh[-1].id, facts={"check.runner": fresh[-1].runner}, excuses=excuses
            )


def _is_broad(run: CheckRun) -> bool:
    return "build" in run.shows or run.runner in ("prek", "pre-commit", "lint-staged")
