"""An agent's own calls of `agentfail check`."""

from otel_agentfail.model import Call
from otel_agentfail.regexes import regex

_CHECK = regex(r"agentfail(?:\.exe)?[\"']?\s+check\b")
_PROGRAMS = ("agentfail", "otel_agentfail")


def runs_check(call: Call) -> bool:
    return call.kind == "shell" and _CHECK.search(call.command) is not None


def reported_findings(call: Call, blamed: str) -> bool:
    """Whether its exit status is the answer of `agentfail check`. Asking must not count against the agent."""
    return blamed in _PROGRAMS and call.exit_code == 1 and runs_check(call)
