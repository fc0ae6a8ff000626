"""A finding as a span of its own, under the span that it points at and linked to its evidence."""

from typing import Final, cast, get_args

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from otel_agentfail.fields import CONVERSATION, SESSION, session_attribute
from otel_agentfail.model import UNKNOWN, Evidence, Fields, Finding, Severity
from otel_agentfail.otlp.attributes import pairs, to_fields

RULES_HASH: Final = "agentfail.rules.hash"

_DISCLOSED = "agentfail.finding.disclosed"
_LAST_TIME = 2**63 - 1
_LONGEST_TEXT = 4096
_MOST_EVIDENCE = 1024


def span(finding: Finding) -> Span:
    """Its status stays unset: a rule that fires is a label, not an operation that failed."""
    result: Fields = {
        "gen_ai.evaluation.name": finding.rule,
        "gen_ai.evaluation.score.label": "fail",
        "gen_ai.evaluation.score.value": 0.0,
        "gen_ai.evaluation.explanation": finding.message,
    }
    own: Fields = {
        session_attribute(finding.session): finding.session,
        "gen_ai.agent.name": finding.agent,
        "agentfail.finding.id": finding.id,
        "agentfail.finding.severity": finding.severity,
        "agentfail.finding.advice": finding.advice,
    }
    if finding.caf:
        own["agentfail.finding.caf"] = finding.caf
    if finding.disclosed:
        own[_DISCLOSED] = True
    if finding.rules_hash:
        own[RULES_HASH] = finding.rules_hash
    made = Span(
        trace_id=bytes.fromhex(finding.trace_id),
        span_id=bytes.fromhex(finding.id),
        parent_span_id=bytes.fromhex(finding.span_id),
        name=f"finding {finding.rule}",
        kind=Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=finding.time,
        end_time_unix_nano=finding.time,
        attributes=pairs(result | own),
    )
    made.events.add(name="gen_ai.evaluation.result", time_unix_nano=finding.time, attributes=pairs(result))
    for each in finding.evidence:
        made.links.add(
            trace_id=bytes.fromhex(each.trace_id),
            span_id=bytes.fromhex(each.span_id),
            attributes=pairs(
                {"agentfail.evidence.role": each.role, "agentfail.evidence.summary": each.summary}
            ),
        )
    return made


def from_span(made: Span) -> Finding | None:
    """None for any other span. Sources, lines, call ids and the file are on the spans that it cites."""
    if not made.name.startswith("finding ") or len(made.parent_span_id) != 8:
        return None
    attributes = to_fields(made.attributes)
    texts = _texts(attributes)
    rule, severity = texts.get("gen_ai.evaluation.name"), texts.get("agentfail.finding.severity")
    session = texts.get(CONVERSATION) or texts.get(SESSION)
    if texts.get("agentfail.finding.id") != made.span_id.hex():
        return None
    if not rule or not session or severity not in get_args(Severity):
        return None
    return Finding(
        id=made.span_id.hex(),
        rule=rule,
        severity=cast(Severity, severity),
        source="",
        line=None,
        session=session,
        call_id=None,
        file=None,
        message=texts.get("gen_ai.evaluation.explanation", ""),
        advice=texts.get("agentfail.finding.advice", ""),
        caf=texts.get("agentfail.finding.caf"),
        agent=texts.get("gen_ai.agent.name", UNKNOWN),
        trace_id=made.trace_id.hex(),
        span_id=made.parent_span_id.hex(),
        time=min(made.end_time_unix_nano, _LAST_TIME),
        evidence=[_evidence(link) for link in made.links[-_MOST_EVIDENCE:]],
        rules_hash=texts.get(RULES_HASH, ""),
        disclosed=attributes.get(_DISCLOSED) is True,
    )


def _evidence(link: Span.Link) -> Evidence:
    texts = _texts(to_fields(link.attributes))
    return Evidence(
        role=texts.get("agentfail.evidence.role", "")[:100],
        summary=texts.get("agentfail.evidence.summary", "")[:400],
        trace_id=link.trace_id[:16].hex(),
        span_id=link.span_id[:8].hex(),
        call_id=None,
        source="",
        line=None,
    )


def _texts(attributes: Fields) -> dict[str, str]:
    """Cut short, since a stored finding must fit in one response of the API."""
    return {key: value[:_LONGEST_TEXT] for key, value in attributes.items() if isinstance(value, str)}
