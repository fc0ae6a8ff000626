"""The hash of a set of rules, by which a finding tells which rules made it."""

from functools import lru_cache

from otel_agentfail.model import derive_id
from otel_agentfail.rules.syntax import Rule


@lru_cache(maxsize=16)
def digest(rules: tuple[Rule, ...]) -> str:
    """Of what the rules say once params and settings are applied: not of their files, order or examples."""
    said = (
        ascii(
            (
                rule.id,
                rule.summary,
                rule.severity,
                rule.caf,
                rule.advice,
                rule.exempt,
                rule.report,
                rule.cases,
                rule.warning_if,
                rule.disclosed_if,
            )
        )
        for rule in rules
    )
    return derive_id(8, *sorted(said))
