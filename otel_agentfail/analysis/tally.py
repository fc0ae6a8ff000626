"""What `scan` keeps of each session, and its sum over a period."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from otel_agentfail.analysis import fixes
from otel_agentfail.analysis.fixes import FailedCall, Fix
from otel_agentfail.analysis.measures import Measures
from otel_agentfail.analysis.problems import Problem
from otel_agentfail.analysis.rates import Rate
from otel_agentfail.analysis.selection import Period
from otel_agentfail.model import UNKNOWN, Finding, Judgement, Undecided


class CallKind(Struct, array_like=True, gc=False):
    """All that `scan` tells calls apart by. A session has few kinds, however many calls it has."""

    fields: dict[str, str | int | tuple[str, ...]]
    """Only those that `Measures` reads."""
    groups: list[str]
    """Its values of the key of `--by`."""


class ScannedSession(Struct):
    """The steps of a session that `--where` selects. It holds all times, so that any period can be summed."""

    kinds: list[CallKind] = []
    calls: list[tuple[int, int]] = []
    """When each ended, and the place of its kind in `kinds`."""
    turns: list[tuple[int, int]] = []
    """When each ended, and its `Step.turn`."""
    failures: list[FailedCall] = []
    findings: list[tuple[Finding, int]] = []
    """Each with its `Step.turn`."""
    unknown: list[tuple[Undecided, int]] = []
    """Each with its time."""
    others: list[int] = []
    """The times of its other steps."""
    workspace: str = ""


class SessionCounts(Struct):
    """The counts of one session within a period, from which intervals and tests are worked out."""

    measures: Measures
    problems: Counter[Problem]
    turns: int
    turns_by_rule: Counter[str]
    """The turns with a finding of each rule."""


_Statuses = Mapping[tuple[str, object], int]
"""One session's calls, counted by group and status."""


class Group(Struct):
    """The calls with one value of the key of `--by`."""

    value: str
    rate: Rate
    unknown: int


class Tally(Struct):
    period: Period
    measures: Measures = field(default_factory=Measures)
    judgement: Judgement = field(default_factory=Judgement)
    dismissed: list[Finding] = []
    """They are in none of the other counts."""
    failures: list[FailedCall] = []
    sessions: list[SessionCounts] = []
    by_group: list[_Statuses] = []

    def _standing(self, session: ScannedSession) -> list[tuple[Finding, int]]:
        """The session's findings in the period. Those that are dismissed are set aside."""
        findings = [each for each in session.findings if self.period.holds(each[0].time)]
        self.dismissed += [finding for finding, _ in findings if finding.dismissed]
        return [each for each in findings if not each[0].dismissed]

    def add(self, session: ScannedSession) -> None:
        holds = self.period.holds
        counts = Counter([kind for time, kind in session.calls if holds(time)])
        calls = [(session.kinds[kind], count) for kind, count in counts.items()]
        ended = [turn for time, turn in session.turns if holds(time)]
        if not (calls or ended or any(map(holds, session.others))):
            return
        measures = Measures(sessions=1, turns=len(ended))
        for kind, count in calls:
            measures.count(kind.fields, count)
        self.by_group.append(_statuses(calls))
        failures = [each for each in session.failures if holds(each.time)]
        findings = self._standing(session)
        flagged = {(finding.rule, turn) for finding, turn in findings}
        self.measures.extend(measures)
        self.failures += failures
        self.judgement.findings += [finding for finding, _ in findings]
        self.judgement.unknown += [each for each, time in session.unknown if holds(time)]
        self.sessions.append(
            SessionCounts(
                measures,
                Counter(each.problem for each in failures),
                len({*ended, *(turn for _, turn in flagged)}),
                Counter(rule for rule, _ in flagged),
            )
        )

    def fixes(self) -> list[Fix]:
        calls = Counter({tool: row["calls"] for tool, row in self.measures.by("tool").items()})
        return fixes.ranked(self.failures, calls)

    def groups(self) -> list[Group]:
        """The groups of `--by`."""
        return _groups(self.by_group)

    def breakdown(self, key: str) -> list[Group]:
        """What `--by` would give for a key of `BREAKDOWNS`."""
        counts = (session.measures.groups.items() for session in self.sessions)
        return _groups(
            {(value, status): n for (name, value, status), n in each if name == key} for each in counts
        )


def _statuses(calls: list[tuple[CallKind, int]]) -> _Statuses:
    found: Counter[tuple[str, object]] = Counter()
    for kind, count in calls:
        for value in kind.groups:
            found[value, kind.fields.get("status")] += count
    return found


def _groups(sessions: Iterable[_Statuses]) -> list[Group]:
    """The busiest first."""
    by_value: defaultdict[str, list[Counter[object]]] = defaultdict(list)
    for session in sessions:
        statuses: defaultdict[str, Counter[object]] = defaultdict(Counter)
        for (value, status), count in session.items():
            statuses[value][status] = count
        for value, counts in statuses.items():
            by_value[value].append(counts)
    found = [
        Group(
            value,
            Rate.of([(each["error"], each["ok"] + each["error"]) for each in counted]),
            sum(each[UNKNOWN] for each in counted),
        )
        for value, counted in by_value.items()
    ]
    found = [each for each in found if each.rate.total or each.unknown]
    return sorted(found, key=lambda each: (-each.rate.total, each.value))
