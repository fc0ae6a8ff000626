"""The work of `scan` and `show` on one session: judging it, and keeping the steps that `--where` selects."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from otel_agentfail import details
from otel_agentfail.analysis import measures, problems, selection
from otel_agentfail.analysis.fixes import Costs
from otel_agentfail.analysis.selection import RULE, Condition, Period
from otel_agentfail.analysis.tally import CallKind, ScannedSession
from otel_agentfail.model import UNKNOWN, Fields, Finding, Judgement, Step, derive_id
from otel_agentfail.pipeline.judging import new_judge
from otel_agentfail.pipeline.run import PartwiseWork
from otel_agentfail.redact import REDACTED, excerpt, redact
from otel_agentfail.rules import Rule
from otel_agentfail.rules.digest import digest
from otel_agentfail.rules.reach import midturn_claims
from otel_agentfail.rules.wording import may_be_a_secret

_Selected = dict[str, tuple[int, int]]
"""By span id, the time and the turn of each step that `--where` selects."""
_LONGEST_GROUP = 200
"""The characters that `--by` keeps of content, which may be a whole file."""


class Scanner(PartwiseWork[ScannedSession]):
    product = ScannedSession

    def __init__(self, rules: Sequence[Rule], where: Sequence[Condition] = (), by: str = "") -> None:
        self._rules, self._where, self._by = rules, where, by

    @property
    def identity(self) -> str:
        """What its result depends on, besides the input, the settings and the program."""
        return derive_id(
            16, digest(tuple(self._rules)), ascii(([each.id for each in self._rules], self._where, self._by))
        )

    @cached_property
    def wanted_claims(self) -> frozenset[str] | None:
        """A step that `--where` selects makes its turn count, and so any message may matter to it."""
        return None if self._where else midturn_claims(self._rules)

    def in_parts(self, parts: Iterable[list[Step]]) -> ScannedSession:
        return self._scan(parts, lambda _: None)

    def with_calls(self, steps: list[Step]) -> tuple[ScannedSession, list[Step]]:
        """A whole session's result, and the step behind each of its `calls`."""
        selected: list[Step] = []
        session = self._scan([steps], selected.append)
        return session, [step for step in selected if step.is_own_call]

    def _scan(self, parts: Iterable[list[Step]], on_selected: Callable[[Step], None]) -> ScannedSession:
        keys = [self._by, *(each.key for each in self._where)]
        fired: dict[str, list[Finding]] = {}
        outcomes: dict[str, list[Fields]] = {}
        judgement = Judgement()
        steps: Iterable[Step] = self._judged(parts, judgement)
        # A step's findings, and the results of its background work, come after it.
        if RULE in keys or any(map(selection.is_of_actions, keys)):
            steps = whole_session = [*steps]
            fired, outcomes = _by_step(judgement), _outcomes(whole_session)
        session, costs = ScannedSession(), Costs()
        selected: _Selected = {}
        kinds: dict[object, int] = {}
        working: set[int] = set()
        for step in steps:
            failed = costs.take(step)
            rules = [each.rule for each in fired.get(step.span_id, ())] if fired else []
            whole, session.workspace = _with_outcome(step, outcomes) if outcomes else step, step.workspace
            if not self._where or selection.matches(self._where, whole, rules):
                selected[step.span_id] = step.end, step.turn
                working.add(step.turn)
                on_selected(step)
                self._keep(session, kinds, whole, rules)
                session.failures += [failed] if failed else []
            if step.kind == "turn" and step.turn in working:
                session.turns.append((step.end, step.turn))
        self._keep_judgement(session, judgement, selected)
        return session

    def _judged(self, parts: Iterable[list[Step]], judgement: Judgement) -> Iterator[Step]:
        """Passes the steps on, and adds to `judgement`, which is complete when they are used up."""
        judge = None
        for steps in parts:
            judge = judge or new_judge(self._rules, steps)
            for step in steps:
                judgement.extend(judge.feed(step))
            yield from steps
        if judge:
            judgement.extend(judge.close())

    def _keep_judgement(self, session: ScannedSession, judgement: Judgement, selected: _Selected) -> None:
        wanted = [each for each in self._where if each.key == RULE and not each.negated]
        session.findings = [
            (each, selected.get(each.span_id, (0, 0))[1])
            for each in judgement.findings
            if (each.span_id in selected or not self._where) and _is_wanted(wanted, each.rule)
        ]
        session.unknown = [
            (each, selected.get(each.span_id, (0, 0))[0])
            for each in judgement.unknown
            if (each.span_id in selected or not self._where) and _is_wanted(wanted, each.rule)
        ]

    def _keep(self, session: ScannedSession, kinds: dict[object, int], step: Step, rules: list[str]) -> None:
        """`kinds` has the place of each of the session's kinds of call."""
        if not step.is_own_call:
            session.others.append(step.end)
            return
        given = step.fields
        blame = problems.blame(given) if given.get("status") == "error" else None
        groups = self._groups(step, rules) if self._by else []
        place = kinds.setdefault((*map(given.get, measures.READS), blame, *groups), len(kinds))
        if place == len(session.kinds):
            fields = {
                name: value
                for name in measures.READS
                if isinstance(value := given.get(name), str | int | tuple)
            }
            session.kinds.append(CallKind(fields if blame is None else fields | {"program": blame}, groups))
        session.calls.append((step.end, place))

    def _groups(self, step: Step, rules: list[str]) -> list[str]:
        """These are printed and cached, and a command's word is known for a secret only by its neighbours."""
        groups, field = selection.groups(self._by, step, rules), details.field(self._by)
        if not field or field.privacy != "content" or groups == [UNKNOWN]:
            return [*map(redact, groups)]
        if may_be_a_secret(step.fields | {self._by: " ".join(groups)}, self._by):
            return [REDACTED]
        return [*dict.fromkeys(excerpt(each, _LONGEST_GROUP) for each in groups)]


def select(
    rules: Sequence[Rule], where: Sequence[Condition], period: Period, everything: bool, steps: list[Step]
) -> list[tuple[Step, list[Finding]]]:
    """The steps that `show` lists. They have their findings only if `where` asks for a rule.

    Unless `everything` is listed, a call also has the actions of the background work that it launched.
    """
    wanted = [each for each in where if each.key == RULE]
    fired = _by_step(new_judge(rules, steps).finish(steps)) if wanted else {}
    wanted = [each for each in wanted if not each.negated]
    outcomes = {} if everything else _outcomes(steps)
    chosen = []
    for step in steps:
        findings = fired.get(step.span_id, [])
        if not (period.holds(step.end) and (everything or wanted or step.kind == "call")):
            continue
        whole = _with_outcome(step, outcomes)
        if selection.matches(where, whole, [each.rule for each in findings]):
            chosen.append((whole, [each for each in findings if _is_wanted(wanted, each.rule)]))
    return chosen


def _outcomes(steps: list[Step]) -> dict[str, list[Fields]]:
    """The actions of background work, by the call that launched it."""
    return {step.link[1]: step.actions for step in steps if step.link and step.actions}


def _with_outcome(step: Step, outcomes: dict[str, list[Fields]]) -> Step:
    return replace(step, actions=step.actions + outcomes[step.span_id]) if step.span_id in outcomes else step


def _is_wanted(wanted: list[Condition], rule: str) -> bool:
    return not wanted or any(each.accepts([rule]) for each in wanted)


def _by_step(judgement: Judgement) -> dict[str, list[Finding]]:
    fired: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        fired[finding.span_id].append(finding)
    return fired
