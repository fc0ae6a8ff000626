"""Reduces a scanned session to what the HTML page shows of it.

Each step that a number counts gets keys, made of the very fields that were counted. The page finds the calls
behind a number by these keys, so the two cannot differ.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Final, TypeVar

from otel_agentfail.analysis import problems
from otel_agentfail.analysis.measures import Measures
from otel_agentfail.analysis.selection import Period
from otel_agentfail.analysis.tally import CallKind, ScannedSession, Tally
from otel_agentfail.fields import LEDGER
from otel_agentfail.model import MAIN, UNKNOWN, Fields, Judgement, Step, Turn
from otel_agentfail.report.page import quotes
from otel_agentfail.report.page.marks import marks
from otel_agentfail.report.page.quotes import name
from otel_agentfail.report.page.records import Keys, PageSession, TimelineRow

K = TypeVar("K", bound=Hashable)

_SECOND: Final = 10**9
_HOUR: Final = 3600 * _SECOND
_NAMES: Final = {"message": "Message", "turn": "Turn ends", "subagent": "Subagent ends"}
_TELLING: Final = ("check.verdict", "claim.kind", "test.state")
_UNTOLD: Final = ("run", "turn_end", "subagent_end", LEDGER)
_KEYS: Final = (
    "tool", "agent.name", "model", "project", "status", "cause", "policy", "run.position", "run.ended",
)  # fmt: skip


def page_session(
    steps: list[Step], scanned: ScannedSession, calls: list[Step], period: Period
) -> PageSession:
    """`calls` are the steps of `scanned.calls`. A step outside the period is shown only as evidence."""
    for kind in scanned.kinds:
        kind.fields = {key: name(v) if isinstance(v, str) else v for key, v in kind.fields.items()}
        kind.groups = [*dict.fromkeys(map(name, kind.groups))]
    tally = Tally(period)
    tally.add(scanned)
    cited = _cited(tally.judgement)
    shown = [step for step in steps if period.holds(step.end) or step.span_id in cited]
    kinds = (scanned.kinds[kind] for _, kind in scanned.calls)
    keys, hours = _counted([pair for pair in zip(calls, kinds, strict=True) if period.holds(pair[0].end)])
    ended = {each for each in scanned.turns if period.holds(each[0])}
    keys |= {s.span_id: {"kind": "turn"} for s in shown if s.kind == "turn" and (s.end, s.turn) in ended}
    timeline = _Timeline(steps, shown, keys, cited)
    return PageSession(
        session=name(steps[0].session),
        first=steps[0].span_id,
        agent=name(steps[0].fields.get("agent.name", UNKNOWN)),
        project=name(steps[-1].fields.get("project", "")),
        sources=[*map(quotes.prose, timeline.sources)],
        start=None if timeline.start is None else timeline.start // _SECOND,
        scanned=scanned,
        measures=tally.measures,
        hours=hours,
        rows=timeline.rows,
        keys=timeline.keys,
        marks=marks(tally.judgement, {row.id: number for number, row in enumerate(timeline.rows)}),
    )


def _cited(judgement: Judgement) -> set[str]:
    cited = {evidence.span_id for finding in judgement.findings for evidence in finding.evidence}
    return (
        cited | {each.span_id for each in judgement.findings} | {each.span_id for each in judgement.unknown}
    )


def _is_timed(step: Step) -> bool:
    return step.end > 0 and not step.fields.get("time.estimated")


def _counted(calls: list[tuple[Step, CallKind]]) -> tuple[dict[str, Keys], dict[int, Measures]]:
    """Each call's keys by its span id, and the measures of each hour.

    A failure run and its recovery count in the hour in which it began, so that no share exceeds 100%.
    """
    found: dict[str, Keys] = {}
    hours: defaultdict[int, Measures] = defaultdict(Measures)
    began: dict[object, int] = {}
    for step, call in calls:
        keys = found[step.span_id] = {"kind": "call"}
        keys.update((key, call.fields[key]) for key in _KEYS if key in call.fields)
        if call.groups:
            keys["by"] = call.groups
        if problem := problems.of(step):
            keys.update(fix=problem.id, blame=problems.blame(call.fields))
            keys.setdefault("cause", "unclassified")
        if not _is_timed(step):
            continue
        hour, agent = step.end // _HOUR, step.fields.get("agent.id")
        if keys.get("run.position") == 1:
            began[agent] = hour
        elif "run.position" in keys or "run.ended" in keys:
            hour = began.setdefault(agent, hour)
        keys["hour"] = hour
        hours[hour].count(call.fields)
    return found, dict(hours)


def _nested(steps: list[Step]) -> Iterator[tuple[Step, int]]:
    """Each step and its depth. A subagent's steps follow the call that launched it, which ends later."""
    calls = {step.span_id for step in steps if step.kind == "call"}
    launches = {s.span_id: s.parent_id for s in steps if s.kind == "subagent" and s.parent_id in calls}
    under: defaultdict[str, list[Step]] = defaultdict(list)
    for step in steps:
        under[launches.get(step.span_id if step.kind == "subagent" else step.parent_id, "")].append(step)
    while under:  # One round does it, unless damaged spans make a subagent its own ancestor.
        top = under.pop("" if "" in under else next(iter(under)))
        waiting = [(step, int(step.fields.get("agent.id", MAIN) != MAIN)) for step in reversed(top)]
        while waiting:
            step, depth = waiting.pop()
            yield step, depth
            waiting += [(each, depth + 1) for each in reversed(under.pop(step.span_id, []))]


class _Timeline:
    """The rows, and the files and keys that they refer to by position."""

    def __init__(self, steps: list[Step], shown: list[Step], keys: dict[str, Keys], cited: set[str]) -> None:
        self.start = min((step.start or step.end for step in shown if _is_timed(step)), default=None)
        main = next((step for step in steps if step.fields.get("agent.id") == MAIN), steps[0])
        self.sources = {main.at.source: 0}
        self.rows: list[TimelineRow] = []
        distinct: dict[str, tuple[int, Keys]] = {}
        prompts = {step.span_id: text for step in steps if (text := _prompt(step))}
        for step, depth in _nested(shown):
            row = self._row(step, depth, step.span_id in cited)
            if own := keys.get(step.span_id):
                row.keys = distinct.setdefault(repr(own), (len(distinct), own))[0]
            agent = step.span_id if step.kind in ("turn", "subagent") else step.parent_id
            if prompt := prompts.pop(agent, ""):
                self.rows.append(_prompt_row(f"prompt-{agent}", prompt, row))
            self.rows.append(row)
        self.keys = [own for _, own in distinct.values()]

    def _row(self, step: Step, depth: int, is_cited: bool) -> TimelineRow:
        fields = step.fields
        facts = dict.fromkeys(_fact(action) for action in step.actions if action.get("action") not in _UNTOLD)
        if fields.get("background"):
            facts["background result" if step.kind == "outcome" else "background"] = None
        under = quotes.under(step, is_cited)
        cause = [str(fields[key]) for key in ("cause", "policy", "cause.text") if fields.get(key)]
        return TimelineRow(
            id=step.span_id,
            kind=step.kind,
            status=str(fields.get("status") or fields.get("end.reason") or ""),
            name=_NAMES.get(step.kind) or name(fields.get("tool", UNKNOWN)),
            text=quotes.subject(step, is_cited),
            facts=", ".join(facts),
            cause=quotes.unescaped(name(": ".join(cause)), step),
            subagent=name(fields.get("agent.type") or "subagent") if depth else "",
            depth=depth,
            file=self.sources.setdefault(step.at.source, len(self.sources)),
            line=step.at.line,
            second=(step.end - (self.start or 0)) // _SECOND if _is_timed(step) else None,
            keys=None,
            quotes=under,
        )


def _prompt(step: Step) -> str:
    return step.event.prompt if isinstance(step.event, Turn) else step.prompt


def _prompt_row(id: str, prompt: str, first: TimelineRow) -> TimelineRow:
    """A prompt is no step, so its line and its time are not known."""
    label, text = "Task" if first.depth else "Prompt", quotes.prose(prompt)
    return TimelineRow(
        id, "prompt", "", label, text, "", "", first.subagent, first.depth, 0, 0, None, None, []
    )


def _fact(action: Fields) -> str:
    kind = action.get("action", UNKNOWN)
    told = "empty" if action.get("search.empty") is True else None
    told = next((str(action[key]) for key in _TELLING if key in action), told)
    return name(f"{kind}: {told}" if told else kind)
