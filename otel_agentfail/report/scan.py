"""The report of `agentfail scan`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from otel_agentfail.analysis import reference
from otel_agentfail.analysis.advice import advise, tool_reference
from otel_agentfail.analysis.comparison import Comparison
from otel_agentfail.analysis.measures import Measures, ranked
from otel_agentfail.analysis.tally import Tally
from otel_agentfail.model import FINISHED, SEVERITIES, UNKNOWN, Finding, Judgement, Skipped
from otel_agentfail.report import fixes, novelties
from otel_agentfail.report.causes import MEANINGS
from otel_agentfail.report.fixes import ShowCommand
from otel_agentfail.report.terminal import (
    STYLES,
    console,
    failure_rate,
    inert,
    percent,
    place,
    plain_table,
    plural,
)

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_MOST_TOOLS = 6
_MOST_NAMED = 4
_BREAKDOWNS = {"agents": "agent.name", "models": "model", "projects": "project"}
_LEGEND = """
The reference is a sample of public Claude Code sessions. ! marks a number that is clearly worse.
Policy share: failures that a hook, permission rule or sandbox refused. No-cause share: those with no reason.
Failure run: consecutive failed calls. Next-call recovery: failures whose next call succeeded."""
_BEHIND = """\
To list the calls behind a number, add to `{show}`:
  failures   --where status=error, and for one tool also --where tool=NAME
  a share    --where cause=NAME, --where policy=NAME or --where blame=PROGRAM
  runs       --where run.position=1 for their first calls, --where 'run.ended=*' for the recoveries"""


class ScanReport(NamedTuple):
    tally: Tally
    show: ShowCommand
    by: str = ""
    comparison: Comparison | None = None


def as_json(report: ScanReport, skipped: Sequence[Skipped]) -> dict[str, Any]:
    tally = report.tally
    document = _measures_json(tally.measures, tally.judgement, skipped)
    document["dismissed"] = ranked(Counter(finding.rule for finding in tally.dismissed))
    document["unknown_types"] = novelties.as_json(skipped, "unknown_type")
    document["not_understood"] = novelties.as_json(skipped, "not_understood")
    document["fixes"] = [fixes.fix_json(each, report.show) for each in tally.fixes()]
    document["green_failures"] = [
        {
            "rule": rule,
            "severity": found[0].severity,
            "shadow": found[0].shadow,
            "count": len(found),
            "advice": found[0].advice,
            "where": [f"rule={rule}"],
        }
        for rule, found in _by_rule(tally.judgement).items()
    ]
    if report.by:
        document["by"] = fixes.groups_json(report.by, tally.groups())
    if report.comparison:
        document["comparison"] = fixes.comparison_json(report.comparison, tally.period)
    return document


def _measures_json(measures: Measures, judgement: Judgement, skipped: Sequence[Skipped]) -> dict[str, Any]:
    return {
        "schema": 1,
        "sessions": measures.sessions,
        "turns": measures.turns,
        "tool_calls": measures.tool_calls,
        "failures": measures.failures,
        "unknown_calls": measures.unseen,
        "failure_rate": measures.failure_rate,
        "no_cause_share": measures.no_cause_share,
        "policy_share": measures.policy_share,
        "recovery_rate": measures.recovery_rate,
        "failure_runs": {"count": measures.runs, "mean": measures.mean_run, "longest": measures.longest_run},
        "statuses": ranked(measures.statuses),
        "causes": ranked(measures.causes),
        "policies": ranked(measures.policies),
        "gate_denials": {"calls": measures.gate_denials, "rules": ranked(measures.denying_rules)},
        "no_cause_programs": ranked(measures.silent_programs),
        "no_cause_kinds": ranked(measures.no_cause_kinds),
        "tools": measures.by("tool"),
        **{key: measures.by(name) for key, name in _BREAKDOWNS.items()},
        "findings": ranked(Counter(finding.rule for finding in judgement.findings)),
        "unknown": ranked(Counter(each.rule for each in judgement.unknown)),
        "advice": advise(measures),
        "skipped": [each.as_json() for each in skipped],
    }


def print_text(report: ScanReport, skipped: Sequence[Skipped] = ()) -> None:
    measures, judgement = report.tally.measures, report.tally.judgement
    out, advice = console(), advise(measures)
    out.print(_headline(measures), style="bold")
    if measures.unseen:
        unseen = plural(measures.unseen, "more call")
        out.print(f"Left out, because the outcome is not recorded: {unseen}", style="yellow")
    if others := {name: n for name, n in measures.statuses.items() if name not in FINISHED}:
        out.print(f"Left out, as neither success nor failure: {_listed(Counter(others))}", style="dim")
    _print_novelties(out, skipped)
    if measures.gate_denials:
        denied = plural(measures.gate_denials, "call")
        out.print(f"The gate denied {denied}: {_listed(measures.denying_rules)}", soft_wrap=True)
    if report.comparison:
        fixes.print_comparison(out, report.comparison, report.show)
    if report.by:
        fixes.print_groups(out, report.by, report.tally.groups())
    fixes.print_fixes(out, report.tally.fixes(), report.show)
    _print_findings(
        out, judgement, report.show, "  none found" if measures.statuses else "  nothing to judge"
    )
    if dismissed := Counter(each.rule for each in report.tally.dismissed):
        out.print(f"{dismissed.total():>5}  dismissed, and not counted: {_listed(dismissed)}", style="dim")
    out.print()
    out.print(_numbers(report.tally, {each.measure for each in advice}))
    out.print(_LEGEND, style="dim")
    out.print(_BEHIND.format(show=inert(report.show())), style="dim", soft_wrap=True)
    for key, name in _BREAKDOWNS.items():
        if len(rows := measures.by(name)) > 1:
            rates = [f"{inert(value)} ({_rate(row)})" for value, row in rows.items()]
            out.print(f"\nFailure rate by {key.removesuffix('s')}: {_first(rates)}")
    if measures.causes:
        out.print("\nWhy calls failed", style="bold")
    for cause, count in ranked(measures.causes).items():
        out.print(f"{count:>5}  {inert(cause)}: {MEANINGS.get(cause, MEANINGS['unclassified'])}")
    if advice:
        out.print("\nWhat to do", style="bold")
    for each in advice:
        out.print(f"- {inert(each.text)}")
        out.print(f"  $ {inert(report.show(each.where))}", style="cyan", soft_wrap=True)


def _by_rule(judgement: Judgement) -> dict[str, list[Finding]]:
    """The rules with the most errors first, then those with the most warnings. So too each one's findings."""
    found: dict[str, list[Finding]] = {}
    for each in sorted(judgement.findings, key=lambda each: (SEVERITIES.index(each.severity), -each.time)):
        found.setdefault(each.rule, []).append(each)

    def weight(rule: str) -> tuple[list[int], str]:
        return [-sum(each.severity == level for each in found[rule]) for level in SEVERITIES], rule

    return {rule: found[rule] for rule in sorted(found, key=weight)}


def _print_findings(out: "Console", judgement: Judgement, show: ShowCommand, if_none: str) -> None:
    out.print("\nGreen failures (mistakes that no call reported as an error), by rule", style="bold")
    for rule, found in _by_rule(judgement).items():
        worst = found[0]
        levels = ", ".join(plural(n, level) for level, n in Counter(each.severity for each in found).items())
        out.print(
            f"{len(found):>5}  {inert(rule)}{' (shadow)' if worst.shadow else ''}",
            style=STYLES[worst.severity],
            end="",
        )
        out.print(f"  {levels}; latest: {place(worst.source, worst.line)}", style="dim", soft_wrap=True)
        if worst.advice:
            out.print(f"       {inert(worst.advice)}", soft_wrap=True)
    if not judgement.findings:
        out.print(if_none)
    if unknown := Counter(each.rule for each in judgement.unknown):
        out.print(f"{unknown.total():>5}  could not be judged: {_listed(unknown)}", style="magenta")
    if judgement.findings or unknown:
        listed = f"  `{inert(show(['rule=NAME']))}` lists them. `agentfail check PATH` shows the evidence."
        out.print(listed, style="dim", soft_wrap=True)


def _print_novelties(out: "Console", skipped: Sequence[Skipped]) -> None:
    for line in novelties.lines(skipped, "not_understood"):
        out.print(f"Calls or results not understood, from {line}", style="yellow", soft_wrap=True)
    for line in novelties.lines(skipped, "unknown_type"):
        out.print(f"Records of unknown types, from {line}", style="dim", soft_wrap=True)


def _headline(measures: Measures) -> str:
    scope = f"{plural(measures.sessions, 'session')}, {plural(measures.turns, 'turn')}"
    if not measures.tool_calls:
        return f"{scope}, and no call with a recorded outcome: failures cannot be measured"
    failures = plural(measures.failures, "failure")
    if measures.unseen:
        failures = f"at least {failures}" if measures.failures else "failures unknown"
    return f"{scope}, {plural(measures.tool_calls, 'tool call')}, {failures}"


def _rate(row: dict[str, int]) -> str:
    return failure_rate(row["failures"], row["calls"], row.get(UNKNOWN, 0))


def _policies(tally: Tally) -> str:
    """Each is named as `--where policy=` takes it. A plain `hook` is followed by which hooks those were."""
    hooks = Counter(each.problem.hook for each in tally.failures if each.problem.hook)
    which = {"hook": f" ({_listed(hooks)})"} if hooks else {}
    counts = ranked(tally.measures.policies)
    return _first([f"{inert(name)} {count:,}{which.get(name, '')}" for name, count in counts.items()])


def _numbers(tally: Tally, off: set[str]) -> "Table":
    measures, table = tally.measures, plain_table()
    table.add_column("", no_wrap=True, max_width=32)
    table.add_column("yours", justify="right", no_wrap=True)
    table.add_column("reference", justify="right", style="dim", no_wrap=True)
    table.add_column("", overflow="fold")

    def row(measure: str, label: str, value: str, usual: str, note: str = "") -> None:
        flagged = measure in off
        table.add_row(
            label, f"! {value}" if flagged else value, usual, note, style="yellow" if flagged else None
        )

    overall = {"calls": measures.tool_calls, "failures": measures.failures, UNKNOWN: measures.unseen}
    row("", "Failure rate", _rate(overall), percent(reference.FAILURE_RATE))
    for rank, (tool, counts) in enumerate(measures.by("tool").items()):
        if rank < _MOST_TOOLS or f"tool:{tool}" in off:
            rate, note = _rate(counts), f"{counts['failures']:,} of {counts['calls']:,}"
            if UNKNOWN in counts:
                missing = f"{counts[UNKNOWN]:,} not recorded"
                note = f"{note}; {missing}" if counts["calls"] else missing
            row(f"tool:{tool}", f"  {inert(tool)}", rate, percent(tool_reference(tool, measures)), note)
    for measure, label, usual, names in (
        ("policy_share", "Policy share", reference.POLICY_SHARE, _policies(tally)),
        ("no_cause_share", "No-cause share", reference.NO_CAUSE_SHARE, _listed(measures.silent_programs)),
    ):
        row(measure, label, percent(getattr(measures, measure)), percent(usual), names)
    mean = "-" if measures.mean_run is None else f"{measures.mean_run:.2f}"
    row("failure_runs", "Mean failure run", mean, f"{reference.MEAN_RUN:.2f}", f"{measures.runs:,} in all")
    row("failure_runs", "Longest failure run", str(measures.longest_run or "-"), str(reference.LONGEST_RUN))
    recovery = percent(measures.recovery_rate), percent(reference.RECOVERY_RATE)
    row("recovery_rate", "Next-call recovery", *recovery)
    return table


def _listed(counts: Counter[str]) -> str:
    return _first([f"{inert(name)} {count:,}" for name, count in ranked(counts).items()])


def _first(named: list[str]) -> str:
    rest = named[_MOST_NAMED:]
    return ", ".join(named[:_MOST_NAMED]) + (f", and {len(rest)} more" if rest else "")
