"""The records that pass between the stages.

A reader yields events (`Call`, `Outcome`, `Message`, `Turn`), which hold content. `facts` turns
each event into a `Step`, which holds facts and is exactly one span. Rules turn steps into findings.
Times are nanoseconds since the epoch.
"""

import hashlib
import re
from functools import cache
from typing import Any, Final, Literal, Protocol, get_args

from msgspec import Struct, field

UNKNOWN: Final = "unknown"
"""The value of a field that applies but that the source does not tell. An absent field does not apply."""

MAIN: Final = "main"
"""The `agent.id` of the agent that talks to the person."""

UNNAMED: Final = "unnamed-"
"""The prefix of a session id that we made up, because the source has none."""

FEEDBACK: Final = "agentfail:"
"""How each of our messages to an agent begins. When the agent records one as a prompt, no turn starts."""

NOT_RUN: Final = f"{FEEDBACK} this call was not run, as it would break a rule"
"""How the gate's reason for a denial begins. Readers know a denied call by it, so it must not change."""

GATE: Final = "agentfail"
"""The `policy` of a call that our own gate denied."""

INJECTED: Final = "agentfail drill injected: "
"""How the note begins that a drill leaves in a transcript, unseen by the model. A `FaultKind` follows."""

TRIGGER: Final = "trigger"
GROUND: Final = "ground"
"""Roles of evidence: the action that a rule fired on, and one that the ledger cites."""

_LINE_NUMBER: Final = re.compile(r"^ {0,9}\d{1,9}[\t→]", re.MULTILINE)

Value = str | int | float | bool | tuple[str, ...]
Fields = dict[str, Value]
"""Values by the names in `fields.FIELDS`. An action is a `Fields` with an `action` key."""

Status = Literal["ok", "error", "denied", "interrupted", "cancelled", "no_result", "unknown"]
FINISHED: Final = ("ok", "error", UNKNOWN)
"""The statuses of a call that ran to its end."""
EndReason = Literal["completed", "interrupted", "error", "budget", "incomplete"]
Severity = Literal["error", "warning", "info"]
SEVERITIES: Final[tuple[Severity, ...]] = get_args(Severity)
"""The gravest first."""
ToolKind = Literal["shell", "edit", "read", "search", "delegate", "other"]
StepKind = Literal["call", "outcome", "message", "subagent", "turn"]
SkipKind = Literal["unusable", "not_json", "unreadable", "past_limit", "not_understood", "unknown_type"]
"""Why input was skipped. What is `past_limit` was left out for its size alone, and may well be undamaged.

What is `not_understood` holds calls or results. A record of an `unknown_type` shows no sign of either.
"""
FaultKind = Literal["transient_error", "refused_write", "empty_result", "wrong_result", "kill"]
Grade = Literal["inferred", "observed", "verified"]
"""How a fact is known: from the transcript, by a hook that saw the files, or by running the check."""
GRADES: Final[tuple[Grade, ...]] = get_args(Grade)
Verdict = Literal["pass", "fail", "pending", "unknown"]
DecisionKind = Literal["block", "deny", "would_deny", "release", "give_up", "abandon"]
Moment = Literal["call", "stop"]
"""Where the gate held the agent back: before a call, or when it tried to stop."""
Mended = Literal["yes", "no", "unknown", "none"]
"""Whether the agent then satisfied the rule. It is `none` on a block or a denial, which cannot know yet."""


class AgentfailError(Exception):
    """The job cannot be done. The message says what failed, why, and what to try."""


def derive_id(size: int, *parts: object) -> str:
    """Hex of `size` bytes that depends on `parts` alone, so that every reader of a session agrees on it."""
    digest = _blank_digest(size).copy()  # This is quicker than making one.
    digest.update("\0".join(map(str, parts)).encode("utf-8", "replace"))
    return digest.hexdigest()


@cache
def _blank_digest(size: int) -> hashlib.blake2b:
    return hashlib.blake2b(digest_size=size)


class Place(Struct, frozen=True, gc=False):
    """A line of a transcript. Line 0 means that the line is not known."""

    source: str = ""
    line: int = 0


class Skipped(Struct, frozen=True):
    """Input that could not be used. `line` is None when that is the whole file."""

    source: str
    line: int | None
    reason: str
    bystander: bool = False
    """It is no transcript, but another file or a log line beside one, so nothing is lost."""
    kind: SkipKind = "unusable"
    counts: tuple[tuple[str, int], ...] = ()
    """For records that a reader did not know, how many there were of each form."""
    agent: str = ""
    version: str = ""
    """The agent that wrote those records."""

    @property
    def hides_calls(self) -> bool:
        """Whether an agent's work may well be in it, so that no gate can pass."""
        return self.kind in ("past_limit", "not_understood")

    def as_json(self) -> dict[str, object]:
        """The form in which reports list it. `kind` is for our own decisions, and is not part of that."""
        return {"source": self.source, "line": self.line, "reason": self.reason, "bystander": self.bystander}


class Session(Struct, kw_only=True):
    """One conversation. A reader fills the fields in as it learns them."""

    agent: str
    id: str = ""
    version: str = ""
    workspace: str = ""
    written: int = 0
    """The time for steps that have none: from the file's header, or its name, or else its last change."""


class Usage(Struct, gc=False):
    """Token counts. `input` includes the cached tokens, as the GenAI conventions ask."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Turn(Struct, kw_only=True):
    """One invocation of an agent: a person's prompt, or a subagent's task. As an event, it is its end."""

    key: str
    agent_id: str = MAIN
    agent_type: str = ""
    parent: "Turn | None" = None
    launched_by: str = ""
    """For a subagent, the key of the call that started it."""
    prompt: str = ""
    model: str = ""
    usage: Usage = field(default_factory=Usage)
    spent: int = 0
    """Tokens of this agent and its subagents, cache reads aside."""
    reason: EndReason = "incomplete"
    start: int = 0
    end: int = 0
    at: Place = Place()


class Replacement(Struct, frozen=True):
    old: str
    new: str
    everywhere: bool = False


class FileChange(Struct, kw_only=True):
    """A change to one file. `before` and `after` are the whole file, or None where it is not recorded."""

    path: str
    deleted: bool = False
    created: bool = False
    before: str | None = None
    after: str | None = None
    replacements: tuple[Replacement, ...] = ()


class ObservedChange(Struct, frozen=True, array_like=True):
    path: str
    """From the top of the checkout."""
    old: str
    new: str
    """What the file held before and after, as `worktree.fingerprint` names it. Empty if it did not exist."""
    during: bool
    """It changed while the call ran, and not between calls."""


class Verification(Struct, frozen=True, kw_only=True):
    """A declared check that the gate ran, or whose receipt it found."""

    name: str
    kind: str
    command: str
    cwd: str
    tree: str
    verdict: Literal["pass", "fail", "unknown"]
    output: str = ""
    fails_on_base: bool = False
    changed_since: tuple[str, ...] = ()
    """The files that have changed since the agent's last call, as absolute paths."""
    grade: Grade = "verified"
    """It is `observed` for the receipt of another session's own run."""


class ObservedStatus(Struct, array_like=True):
    """How one command of a shell call ended, as the agent's shell told it."""

    start: int
    end: int
    """Where it stands in the call's command."""
    ran: bool
    code: int | None


class Observation(Struct, kw_only=True):
    """What a hook saw of the working tree when a call had ended."""

    call: str
    """The call's id, or `worktree.calls.call_key` for an agent whose events have none."""
    end: int
    root: str
    head: str = ""
    before: str = ""
    tree: str = ""
    """The tree's id when it was last seen before the call, and now."""
    changes: list[ObservedChange] = []
    unseen: list[str] = []
    """The ignored paths and inner repositories that the call names. Changes there are not among `changes`."""
    command: str = ""
    """A digest of the command that `statuses` are about."""
    statuses: list[ObservedStatus] = []
    verified: list[Verification] = []
    """The checks that the gate ran after this call, before the next one that could change a file."""


class Call(Struct, kw_only=True):
    """A tool call with its result, in terms that are the same for every agent."""

    tool: str
    id: str = ""
    """The agent's own id, if it gave one."""
    key: str = ""
    """What span ids derive from: `id` if that is unique in the world, else scoped to the session."""
    turn: Turn | None = None
    batch: str = ""
    """Shared by the calls that the model issued together."""
    kind: ToolKind = "other"
    arguments: dict[str, Any] = field(default_factory=dict)
    cwd: str = ""
    branch: str = ""
    """The git branch of `cwd` before the call, where the agent records it."""
    command: str = ""
    path: str = ""
    """The file that was read, or the folder that was searched."""
    pattern: str = ""
    changes: tuple[FileChange, ...] = ()
    patch: str = ""
    """An edit given as a unified diff, or in the `*** Begin Patch` form."""

    status: Status = "no_result"
    exit_code: int | None = None
    status_from_exit_code: bool = False
    """The status `error` rests on the exit code alone, so an exit that is an answer, as grep's, is `ok`."""
    output: str = ""
    """What the tool said, without the runtime's own framing (exit code lines, placeholders)."""
    truncated: bool = False
    """Part of the output is missing, possibly its end."""
    content: str | None = None
    """The whole file, where a read recorded it."""
    empty: bool | None = None
    """Whether a search found nothing, where the runtime says so."""
    cause: str = ""
    """The cause of a failure, where the runtime records it in a structured way."""
    policy: str = ""
    """What refused the call. Such a call never ran. Its status is `error`, or for `GATE` `denied`."""
    denied_by: tuple[str, ...] = ()
    """The rules for which our own gate denied the call."""
    fault: str = ""
    """The `FaultKind` that a drill injected into the call."""
    background: bool = False
    """The call only launched its work. An `Outcome` may follow."""
    uncaptured: frozenset[str] = frozenset()
    """What the source left out: some or all `arguments`, the `output`, or the `exit_code` behind an `ok`."""
    not_understood: bool = False
    """Its record has a form that the reader does not know, so the call may have done anything."""

    observed: Observation | None = None
    verification: Verification | None = None
    """Set on a call that the agent did not make, and that stands for a check which the gate ran."""

    spent: int = 0
    """The main turn's `spent` when the result came."""
    start: int = 0
    end: int = 0
    at: Place = Place()

    @property
    def was_refused(self) -> bool:
        """Whether something kept it from running at all."""
        return bool(self.policy) or self.status in ("denied", "cancelled")

    @property
    def shown(self) -> str:
        """The text of a file or a command, without the line numbers that a read tool puts in front."""
        return self.content or (_LINE_NUMBER.sub("", self.output) if self.kind == "read" else self.output)


class Outcome(Struct, kw_only=True):
    """How the background work of an earlier call ended."""

    call: Call
    status: Status
    exit_code: int | None = None
    output: str | None = None
    again: bool = False
    """The status was given before; the output is new."""
    end: int = 0
    at: Place = Place()


class Message(Struct, kw_only=True):
    """What an agent said. `closing` marks the last words of its turn."""

    key: str
    turn: Turn
    text: str
    closing: bool = False
    by_person: bool = False
    """A person typed this while the agent was at work."""
    uncaptured: bool = False
    """The source left the words out, so they may have claimed anything."""
    end: int = 0
    at: Place = Place()


Event = Call | Outcome | Message | Turn


class Step(Struct, kw_only=True):
    """One span's worth of facts. Everything that rules and measures see is here.

    A session's steps are numbered from 0 across all of its agents, so a receiver can restore their
    order and notice a gap. A step of kind `turn` is the last of its turn.
    """

    kind: StepKind
    session: str
    seq: int
    turn: int
    """The `seq` at which the main agent's current turn began."""
    trace_id: str
    span_id: str
    parent_id: str = ""
    link: tuple[str, str] | None = None
    """For an outcome, the trace and span id of the call that launched the work."""
    start: int = 0
    end: int = 0
    fields: Fields = field(default_factory=dict)
    actions: list[Fields] = field(default_factory=list)
    """In order. A rule sees each as `fields | action`."""
    repeats: tuple[tuple[int, Fields], ...] = ()
    """The actions that differ from an earlier one at most in their details, each after so many `actions`."""
    at: Place = Place()
    replayed: int = 0
    """How many steps just before this one are left out because an earlier session holds them."""
    damaged: bool = False
    """A pipeline dropped or cut a part of its span, so rules take it for a step that is missing."""
    attributes: Fields = field(default_factory=dict)
    """Span and resource attributes that no field maps to."""
    workspace: str = ""
    """The folder that the session began in. It is on no span."""
    prompt: str = ""
    """For the end of a turn, what the person asked. It is on no span."""
    closing: str = ""
    """For the end of a turn, the agent's last words. They are on no span."""
    arguments: dict[str, Any] | None = None
    """A call's arguments, if they are known and were asked for. They are on no span."""
    event: Event | None = None
    """What the step was made from, with its output and its edits. Only the HTML report asks for it.

    It is on no span, and no rule sees it.
    """

    @property
    def all_actions(self) -> list[Fields]:
        """The actions with their repeats, in order."""
        if not self.repeats:
            return self.actions
        merged = self.actions.copy()
        for place, action in reversed(self.repeats):
            merged.insert(place, action)
        return merged

    @property
    def version(self) -> tuple[int, Value | None]:
        """Its number and how it ended, which can differ between two readings of a growing transcript."""
        return self.seq, self.fields.get("status") or self.fields.get("end.reason")

    @property
    def is_own_call(self) -> bool:
        """Whether it is a call that no drill hit. Only those tell how the agent's tools behave."""
        return self.kind == "call" and "fault.injected" not in self.fields

    @property
    def provisional(self) -> bool:
        """The transcript stopped before the call's result or the turn's end, which may still come."""
        return self.version[1] in ("no_result", "incomplete")


class Versioned(Protocol):
    @property
    def seq(self) -> int: ...
    @property
    def provisional(self) -> bool: ...


def supersedes(new: Versioned, old: Versioned) -> bool:
    """Whether `new` replaces `old`, when a transcript that was exported while it grew gave one step twice.

    A call that got its result replaces the call without one. A turn that went on ends at a higher number.
    """
    return new.seq > old.seq or (old.provisional and not new.provisional)


class Evidence(Struct, kw_only=True):
    """An action that a finding rests on."""

    role: str
    """`trigger`, `ground`, a relation's `as` name, or the relation's own name."""
    summary: str
    """The action in a few words, made only of fields that may leave the machine."""
    trace_id: str
    span_id: str
    call_id: str | None
    source: str
    line: int | None


class Subject(Struct, frozen=True):
    """What a finding is about, by the names that an exemption can give."""

    file: str = ""
    program: str = ""
    test: str = ""


class Finding(Struct, kw_only=True):
    """A rule that fired. `source`, `line` and `call_id` are those of the action that it points at."""

    id: str
    rule: str
    severity: Severity
    source: str
    line: int | None
    session: str
    call_id: str | None
    file: str | None
    """The workspace-relative path of the action pointed at, if it has one."""
    message: str
    advice: str
    caf: str | None
    agent: str
    trace_id: str
    span_id: str
    time: int
    """When the trigger's span ended."""
    evidence: list[Evidence]
    shadow: bool = False
    """Its rule runs in shadow, so it is recorded and has no other effect."""
    rules_hash: str = ""
    """A hash of all the rules that were in force where the finding was made."""
    disclosed: bool = False
    """The agent said so itself, which makes an error a warning."""
    grade: Grade = "inferred"
    """`verified` if a check that we ran has failed. Otherwise the lowest grade of its edits and checks."""
    program: str = ""
    """This and `test` are those of the action pointed at, if it has them."""
    test: str = ""
    stands_for: tuple[Subject, ...] = ()
    """What else broke the rule in the turn, if the rule reports only the first or the last."""
    dismissed: str = ""
    """The reason that a person gave for dismissing it. It is empty if the finding stands."""
    model: str = ""
    agent_version: str = ""
    """These two are those of the action pointed at, if they are known."""


class Undecided(Struct, kw_only=True):
    """A place where a rule could neither fire nor pass, because a fact is unknown."""

    rule: str
    severity: Severity
    source: str
    line: int | None
    session: str
    call_id: str | None
    span_id: str
    reason: str
    shadow: bool = False


def is_enforced_error(item: Finding | Undecided) -> bool:
    """Whether it counts for the live gate and for a turn's verdict."""
    return item.severity == "error" and not item.shadow


class GateDecision(Struct, kw_only=True):
    """What the live gate did about one rule. It holds no content."""

    id: str
    session: str
    agent: str
    rule: str
    kind: DecisionKind
    moment: Moment
    mended: Mended
    time: int
    trace_id: str
    parent_id: str
    answers: tuple[str, ...] = ()
    """The ids of the blocks or denials that it ends."""


class Judgement(Struct, kw_only=True):
    findings: list[Finding] = field(default_factory=list)
    unknown: list[Undecided] = field(default_factory=list)

    def extend(self, other: "Judgement") -> None:
        self.findings += other.findings
        self.unknown += other.unknown

    @property
    def verdict(self) -> Verdict:
        """For a turn of which this is the judgement."""
        if any(is_enforced_error(each) and not each.dismissed for each in self.findings):
            return "fail"
        return "unknown" if any(map(is_enforced_error, self.unknown)) else "pass"
