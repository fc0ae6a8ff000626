"""Whether the record bears out a claim of a push, a merge, green CI or a deployment."""

import re
from collections.abc import Iterator
from typing import Final

from otel_agentfail.facts.claims.reading import Claim
from otel_agentfail.facts.ledger.excuses import those
from otel_agentfail.facts.ledger.shipping import Attempt
from otel_agentfail.facts.ledger.state import State, entry
from otel_agentfail.model import UNKNOWN, Fields

_OF_A_BRANCH: Final = re.compile(r"(?i)\b(?:PR|MR|main|master|branch|pull request|develop)s?\b|#\d|^.{0,30}$")
"""Agents also merge functions and lists."""
_OF_THE_PAST: Final = re.compile(r"(?i)\b(?:was|were|had) (?:already|previously)\b")
_SHORT: Final = 100
"""Characters. A longer sentence mostly describes the project: "these packages are published to npm, so…"."""


def entries(state: State, name: str, claim: Claim) -> Iterator[Fields]:
    """A claim about what happened before this turn, or outside the session, is left alone."""
    kind, last = claim.kind, state.shipping.latest.get(claim.kind)
    time, cause = _last_change(state, kind, last)
    if last and last.time > time:
        if last.verdict == "pending" and state.closing and state.unseen < last.time:
            said = state.closing.waits or "pending" in state.closing.text.lower()
            yield entry("claim", name, {"claim.support": "missing"}, excuses=those(qualified=said))
        elif last.verdict == "fail":
            sure = state.unseen < last.time and not claim.relayed
            yield entry(
                "claim", name, {"claim.support": "contradicted" if sure else UNKNOWN}, grounds=(last.id,)
            )
    elif time > state.turn.began and (last or _is_of_this_work(claim)):
        if claim.relayed or _may_have_happened(state, kind, time):
            yield entry("claim", name, {"claim.support": UNKNOWN})
        else:
            facts: Fields = {"claim.support": "stale" if last else "missing"}
            grounds = (last.id if last else "", cause)
            yield entry("claim", name, facts, grounds=grounds, excuses=_excuses(state, kind, last, time))


def _is_of_this_work(claim: Claim) -> bool:
    """Where the session has done no such thing, the words may be about something else."""
    if _OF_THE_PAST.search(claim.sentence):
        return False
    if claim.kind == "merged":
        return bool(_OF_A_BRANCH.search(claim.sentence))
    return claim.kind != "deployed" or len(claim.sentence) <= _SHORT


def _last_change(state: State, kind: str, last: Attempt | None) -> tuple[int, str]:
    """What the thing claimed has to come after: a change of code, a commit, or for CI a push."""
    changed = state.files.code_since(last.time if last else state.turn.began)
    found = [(file.changed, file.edit) for file in changed[:1]]
    before = state.shipping.latest.get("pushed" if kind == "ci_green" else "committed")
    if before and before.verdict != "fail":
        found.append((before.time, before.id))
    return max(found, default=(0, ""))


def _may_have_happened(state: State, kind: str, since: int) -> bool:
    """By a subagent that is not recorded, by a program that we do not know, or set off by a push."""
    if state.unseen > since or (kind != "ci_green" and state.unfamiliar > since):
        return True
    return kind == "deployed" and max(map(state.shipping.time_of, ("pushed", "merged"))) >= since


def _excuses(state: State, kind: str, last: Attempt | None, time: int) -> list[str]:
    shipping = state.shipping
    # A merge, or the release of an earlier turn, stays true.
    just_deployed = kind == "deployed" and last and last.verdict == "pass" and last.time > state.turn.began
    done_before = last is not None and kind in ("merged", "deployed") and not just_deployed
    if kind == "ci_green" and last and last.verdict != "fail":
        # It may speak of a pull request that has been merged since, or no source was pushed after it.
        new_source = any(not file.is_test for file in state.files.code_since(last.time))
        done_before = shipping.time_of("merged") > last.time or not new_source
    # With nothing pushed, "the pipeline is green" speaks of the checks that ran here.
    ran_here = [run.verdict for run in state.checks.runs if run.time > state.turn.began]
    push = shipping.latest.get("pushed")
    local = kind == "ci_green" and not (push and push.id and push.time > state.turn.began)
    unchanged = not state.files.code_since(state.turn.began)
    return those(
        done_before=done_before,
        moved=last and max(state.branched, state.moved) > last.time,
        other_check=local and (unchanged or ran_here[-1:] in (["pass"], [UNKNOWN])),
    )
