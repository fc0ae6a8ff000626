"""When a number is off, and what to do about it."""

from msgspec import Struct

from otel_agentfail.analysis import reference
from otel_agentfail.analysis.measures import Measures, wilson

_FACTOR = 1.5
"""How many times its reference a share must surely be. Projects differ by about this much."""
_ONE_POLICY_LIMIT = 0.05
_MEAN_RUN_LIMIT = 2
_FEWEST = 3
"""Fewer events than this are an anecdote."""
_BY_KIND = {"shell": "Bash", "edit": "Edit", "read": "Read", "search": "Grep"}


class Advice(Struct, frozen=True):
    measure: str
    """`tool:<name>`, `policy_share`, `no_cause_share`, `failure_runs` or `recovery_rate`."""
    text: str


def tool_reference(tool: str, measures: Measures) -> float:
    """A tool that the sample lacks is compared with the one that does the same job."""
    alike = tool if tool in reference.TOOL_FAILURE_RATES else _BY_KIND.get(measures.kinds.get(tool, ""), tool)
    return reference.TOOL_FAILURE_RATES.get(alike, reference.OTHER_TOOL_FAILURE_RATE)


def advise(measures: Measures) -> list[Advice]:
    failures, advice = measures.failures, []
    for tool, row in measures.by("tool").items():
        # Where only failures show, their rate says nothing.
        if "unknown" not in (tool, *row) and _above(
            row["failures"], row["calls"], _FACTOR * tool_reference(tool, measures)
        ):
            text = (
                f"{tool} fails {row['failures']} of {row['calls']} calls. See why with `agentfail show`, "
                "and fix the tool, its description or the project's instructions."
            )
            advice.append(Advice(f"tool:{tool}", text))
    if costly := [
        name for name, n in measures.policies.most_common(3) if _above(n, failures, _ONE_POLICY_LIMIT)
    ]:
        text = (
            f"{', '.join(costly)} keeps blocking the agent. State the policy in the agent's instructions, "
            "make the refusal say what to do instead, or narrow it."
        )
        advice.append(Advice("policy_share", text))
    if _above(measures.silent_programs.total(), failures, _FACTOR * reference.NO_CAUSE_SHARE):
        programs = ", ".join(name for name, _ in measures.silent_programs.most_common(3))
        text = f"Failures give no reason. Make {programs} print what failed, why and what to try."
        advice.append(Advice("no_cause_share", text))
    if (measures.mean_run or 0) > _MEAN_RUN_LIMIT or measures.longest_run > 2 * reference.LONGEST_RUN:
        text = (
            "The agent gets stuck. Find the run with `agentfail show`: usually an error that it cannot "
            "fix (credentials, a service that is down) or one that names no way out."
        )
        advice.append(Advice("failure_runs", text))
    if not measures.unseen and _above(
        failures - measures.recoveries, failures, _FACTOR * (1 - reference.RECOVERY_RATE)
    ):
        text = "A failure is often followed by another. Make the commonest errors say what to try next."
        advice.append(Advice("recovery_rate", text))
    return advice


def _above(count: int, total: int, limit: float) -> bool:
    """Whether the share passes the limit by more than chance: the lower end of Wilson's 90% interval does."""
    return _FEWEST <= count <= total and wilson(count / total, total, 1.645)[0] > limit
