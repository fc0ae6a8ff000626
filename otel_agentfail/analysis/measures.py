"""Failure rate, policy share, no-cause share and failure runs, and the counts behind them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct, field, structs

from otel_agentfail.analysis.problems import blame
from otel_agentfail.fields import NO_CAUSE
from otel_agentfail.model import FINISHED, UNKNOWN, Step, Value

Z_95 = 1.96
BREAKDOWNS = ("tool", "agent.name", "model", "project")
READS = (
    *BREAKDOWNS,
    *("tool.kind", "status", "cause", "cause.detail", "policy", "gate.rules", "run.position", "run.ended"),
)
"""The fields of a call that `Measures.count` reads, besides those that tell what is to blame."""


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def ranked(counts: Counter[str]) -> dict[str, int]:
    """The most frequent first, and ties by name."""
    return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0])))


def wilson(rate: float, size: int, z: float) -> tuple[float, float]:
    """Wilson's interval around a rate among `size` observations, `z` standard errors each way."""
    centre, scale = rate + z**2 / (2 * size), 1 + z**2 / size
    reach = z * math.sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2))
    return (centre - reach) / scale, (centre + reach) / scale


class Measures(Struct):
    """Counts that add up across sessions. A call counts if it succeeded or failed, and no drill hit it."""

    sessions: int = 0
    turns: int = 0
    runs: int = 0
    longest_run: int = 0
    recoveries: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    policies: Counter[str] = field(default_factory=Counter)
    gate_denials: int = 0
    denying_rules: Counter[str] = field(default_factory=Counter)
    """The calls that our own gate denied, by rule. One call can break several."""
    silent_programs: Counter[str] = field(default_factory=Counter)
    no_cause_kinds: Counter[str] = field(default_factory=Counter)
    groups: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """Calls by field of `BREAKDOWNS`, its value, and status."""
    kinds: dict[str, str] = field(default_factory=dict)
    """Each tool's `tool.kind`."""

    @classmethod
    def of(cls, steps: Iterable[Step]) -> "Measures":
        """The measures of one session."""
        measures = cls()
        measures.add(steps)
        return measures

    def add(self, steps: Iterable[Step]) -> None:
        """Count more steps of the one session."""
        for step in steps:
            self.sessions = 1
            if step.is_own_call:
                self.count(step.fields)
            elif step.kind == "turn":
                self.turns += 1

    def count(self, call: Mapping[str, Value], times: int = 1) -> None:
        """Count a call, or so many calls with these fields."""
        status = str(call.get("status", UNKNOWN))
        self.statuses[status] += times
        self.kinds[str(call.get("tool"))] = str(call.get("tool.kind"))
        for name in BREAKDOWNS:
            self.groups[name, str(call.get(name, UNKNOWN)), status] += times
        if status == "ok":
            self.recoveries += times if "run.ended" in call else 0
        elif isinstance(rules := call.get("gate.rules"), tuple):
            self.gate_denials += times
            self.denying_rules.update(rules * times)
        elif status == "error":
            cause, position = str(call.get("cause", "unclassified")), call.get("run.position")
            self.causes[cause] += times
            if isinstance(position, int):
                self.runs += times if position == 1 else 0
                self.longest_run = max(self.longest_run, position)
            if cause == "permissions_policy":
                self.policies[str(call.get("policy", UNKNOWN))] += times
            elif cause == NO_CAUSE:
                self.silent_programs[blame(call)] += times
                self.no_cause_kinds[str(call.get("cause.detail", UNKNOWN))] += times

    def extend(self, other: "Measures") -> None:
        longest = max(self.longest_run, other.longest_run)
        for name, theirs in structs.asdict(other).items():
            if isinstance(theirs, dict):
                getattr(self, name).update(theirs)
            else:
                setattr(self, name, getattr(self, name) + theirs)
        self.longest_run = longest

    @property
    def failures(self) -> int:
        return self.statuses["error"]

    @property
    def tool_calls(self) -> int:
        return self.statuses["ok"] + self.failures

    @property
    def unseen(self) -> int:
        """Calls whose outcome the source does not record. A failure among them cannot be counted."""
        return self.statuses[UNKNOWN]

    @property
    def failure_rate(self) -> float | None:
        return share(self.failures, self.tool_calls)

    @property
    def no_cause_share(self) -> float | None:
        """Failures whose output is not recorded are left out, since they may have named a cause."""
        return share(self.causes[NO_CAUSE], self.failures - self.causes[UNKNOWN])

    @property
    def policy_share(self) -> float | None:
        return share(self.causes["permissions_policy"], self.failures)

    @property
    def recovery_rate(self) -> float | None:
        return share(self.recoveries, self.failures)

    @property
    def mean_run(self) -> float | None:
        return share(self.failures, self.runs)

    def by(self, name: str) -> dict[str, dict[str, int]]:
        """Calls and failures for each value of a field of `BREAKDOWNS`, the busiest first.

        Where some calls have no recorded outcome, `unknown` counts them.
        """
        table: dict[str, dict[str, int]] = {}
        for (field_name, value, status), count in sorted(self.groups.items()):
            if field_name != name or status not in FINISHED:
                continue
            row = table.setdefault(value, {"calls": 0, "failures": 0})
            if status == UNKNOWN:
                row[UNKNOWN] = count
            else:
                row["calls"] += count
            if status == "error":
                row["failures"] = count
        return dict(sorted(table.items(), key=lambda item: -item[1]["calls"]))
