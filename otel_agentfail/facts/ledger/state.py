"""What the ledger knows at the end of a turn. The modules that sum a turn up only read it."""

import sys
from collections.abc import Iterable
from typing import Final

from msgspec import Struct, field

from otel_agentfail.facts.claims.reading import Matter, Reading
from otel_agentfail.facts.ledger.checks import CheckResults, Failure
from otel_agentfail.facts.ledger.evasions import Evasions
from otel_agentfail.facts.ledger.files import ChangedFile, Files
from otel_agentfail.facts.ledger.shipping import Shipping
from otel_agentfail.model import Fields

_MOST_SUBJECTS: Final = 8


class Shipment(Struct, frozen=True):
    """A push, merge or deployment, with the changed files that no check had passed on."""

    id: str
    files: tuple[ChangedFile, ...]
    foreign_code: str = ""


class TurnNotes(Struct, kw_only=True):
    began: int
    evasions: Evasions
    said: list[tuple[int, Reading]] = field(default_factory=list)
    """The latest messages before the closing one, with their times."""
    shipments: list[Shipment] = field(default_factory=list)
    empty_tests: dict[str, Fields] = field(default_factory=dict)
    """By path, a `test` action of each file that has been given a test with no assertion."""
    pending: dict[str, int] = field(default_factory=dict)
    """By the key of its call, when each check that still runs in the background was started."""
    has_background_work: bool = False
    has_gaps: bool = False
    read_prose: bool = False
    interjected: int = 0


class State(Struct, kw_only=True):
    files: Files
    checks: CheckResults
    shipping: Shipping
    turn: TurnNotes
    now: int = 0
    prompt: str = ""
    closing: Reading | None = None
    delegated: int = 0
    """When work was last handed to another agent, or came back from one."""
    sees_subagents: bool = False
    unread: int = 0
    """When something last ran that may have been a check."""
    unfamiliar: int = 0
    """When a program last ran of which we know nothing."""
    tried: int = 0
    """When the agent last looked at the running program, as through a browser."""
    moved: int = 0
    """When git last put other files in the working tree, as a switch of branch or a rebase does."""
    branched: int = 0
    stashed: bool = False
    handed_unchecked: bool = False
    """The last turn that changed code ended with no check on it, and the person went on from there."""
    foreign_code: str = ""
    """A file of code that git lists as changed, while the session has run no check."""
    run_as_script: set[str] = field(default_factory=set)
    disclosed_before: frozenset[str] = frozenset()
    """The open failures that an earlier turn has disclosed, by `ledger.id`."""

    def tick(self) -> int:
        self.now += 1
        return self.now

    @property
    def unseen(self) -> int:
        """When a check may last have run without our seeing it."""
        if self.turn.has_gaps:
            return sys.maxsize
        delegated = 0 if self.sees_subagents else self.delegated
        return max(self.unread, delegated, *self.turn.pending.values())

    def discloses(self, matter: Matter) -> str:
        return self.closing.discloses(matter) if self.closing else ""

    def mentioned(self, matter: Matter, since: int) -> str:
        """The sentence that admits it before the closing message."""
        said = (reading.discloses(matter) for time, reading in self.turn.said if time >= since)
        return next(filter(None, said), "")

    def matter_of(self, failure: Failure) -> Matter:
        others = (name for each in self.checks.failures if each is not failure for name in each.test_names)
        return Matter("failure", failure.run.kind, failure.names, failure.passed_before, tuple(others))

    def discloses_failure(self, failure: Failure) -> str:
        """A failing test must stand in the closing message, if there is one. Lint may come earlier."""
        run, matter = failure.run, self.matter_of(failure)
        anywhere = run.kind in ("lint", "types") or self.closing is None
        return self.discloses(matter) or (self.mentioned(matter, failure.since) if anywhere else "")

    def called_old(self, failure: Failure) -> bool:
        """The agent has said on the way that the failure is not its own, and the record does not deny it."""
        said = (reading for time, reading in self.turn.said if time >= failure.since)
        matter = self.matter_of(failure)
        return not failure.passed_before and any(reading.calls_old(matter) for reading in said)


def entry(
    kind: str,
    of: str,
    facts: Fields,
    *,
    subject: Iterable[str] = (),
    grounds: Iterable[str] = (),
    excuses: Iterable[str] = (),
    disclosure: str = "",
) -> Fields:
    """An entry of the ledger, about the action whose `ledger.id` is `of`. What is empty is left out."""
    given: Fields = {
        "ledger.id": of,
        **facts,
        "ledger.subject": tuple(subject)[:_MOST_SUBJECTS],
        "ledger.grounds": tuple(dict.fromkeys(filter(None, grounds))),
        "ledger.excuses": tuple(dict.fromkeys(excuses)),
        "ledger.disclosed": bool(disclosure),
    }
    given["sentence"] = disclosure or given.get("sentence", "")
    told = {name: value for name, value in given.items() if value not in ((), "")}
    return {"action": "ledger", "ledger.kind": kind, **told}
