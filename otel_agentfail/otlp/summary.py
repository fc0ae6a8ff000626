"""What people filter by, copied from a step's actions to its span, since many backends cannot search events.

The copies are for backends alone, and are dropped when a span is read back. An older engine, though,
takes a span attribute with a field's name for a field of the step, which every action inherits. So the
copies have names of their own, but for the verdict, which `hiding_verdict` keeps from the other actions.
"""

from collections.abc import Sequence
from typing import Final

from otel_agentfail.fields import FIELDS
from otel_agentfail.model import UNKNOWN, Fields

VERDICT: Final = "check.verdict"
SOURCES: Final = {
    FIELDS[VERDICT].attribute: FIELDS[VERDICT],
    "agentfail.step.masked": FIELDS["check.masked"],
    "agentfail.step.runner": FIELDS["check.runner"],
    "agentfail.step.file": FIELDS["file.path"],
    "agentfail.step.claim": FIELDS["claim.kind"],
}
"""By attribute, the field that it copies, and whose privacy class it has."""
_VERDICT, _MASKED, _RUNNER, _FILE, _CLAIM = SOURCES

_WORST_FIRST: Final = ("fail", UNKNOWN, "stale", "empty", "pass")
_BOLDEST_FIRST: Final = ("checks_pass", "ci_green", "deployed", "merged", "pushed", "done")
_VERDICT_RANKS: Final[dict[object, int]] = {value: rank for rank, value in enumerate(_WORST_FIRST)}
_CLAIM_RANKS: Final[dict[object, int]] = {value: rank for rank, value in enumerate(_BOLDEST_FIRST)}


def copies(actions: Sequence[Fields]) -> Fields:
    """The worst check, the first file that changed or else was used, and the boldest claim."""
    checks, claims, file, has_changed = [], [], None, False
    for action in actions:
        if (kind := action["action"]) == "check":
            checks.append(action)
        elif kind == "claim":
            claims.append(action.get("claim.kind", UNKNOWN))
        elif kind in ("edit", "delete") and not has_changed:
            file, has_changed = action.get("file.path"), True
        elif file is None and kind != "ledger":
            file = action.get("file.path")
    found: Fields = {}
    if checks:
        worst = min(checks, key=_badness)
        found[_VERDICT] = worst.get(VERDICT, UNKNOWN)
        if isinstance(masked := worst.get("check.masked"), bool):
            found[_MASKED] = masked
        if "check.runner" in worst:
            found[_RUNNER] = worst["check.runner"]
    if file is not None:
        found[_FILE] = file
    if claims:
        found[_CLAIM] = min(claims, key=lambda kind: _CLAIM_RANKS.get(kind, len(_CLAIM_RANKS)))
    return found


def _badness(check: Fields) -> tuple[int, bool]:
    return _VERDICT_RANKS.get(check.get(VERDICT, UNKNOWN), 0), check.get("check.masked") is not True


def hiding_verdict(actions: list[Fields]) -> list[Fields]:
    """The actions as they are sent. Beside a check, one that has no verdict gets an empty one."""
    if len(actions) < 2 or all(action["action"] != "check" for action in actions):
        return actions
    return [
        each if VERDICT in each or each["action"] == UNKNOWN else each | {VERDICT: ""} for each in actions
    ]
