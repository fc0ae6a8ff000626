"""From one call to its actions, in order."""

from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec import Struct, field
from msgspec.structs import replace

from otel_agentfail.facts import observed, uncaptured
from otel_agentfail.facts.blame import blame
from otel_agentfail.facts.checks import ci, scope
from otel_agentfail.facts.checks.verdicts import Checks
from otel_agentfail.facts.detailing import Detailer
from otel_agentfail.facts.files import editing, patches, scripts
from otel_agentfail.facts.files.changes import Edited, FileOp
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.ledger.book import Ledger
from otel_agentfail.facts.ledger.commands import Ran
from otel_agentfail.facts.replay import replay
from otel_agentfail.facts.searches import queries
from otel_agentfail.facts.shell import pasted
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.facts.shell_actions import ShellActions, is_meaningful
from otel_agentfail.facts.shell_calls import SUCCEEDED, ShellCall, examine, parse
from otel_agentfail.fields import DENIAL
from otel_agentfail.model import FINISHED, UNKNOWN, Call, Fields, FileChange, Outcome, Session
from otel_agentfail.settings.project import Config

MAX_ACTIONS = 100
_MAY_HAVE_WORKED = ("ok", UNKNOWN)
_MINOR = ("run", "read", "search")


class Analysis(Struct):
    actions: list[Fields]
    program: str = ""
    """For a shell call, the program that explains its status."""
    seen: Sequence[Edited | Ran] = ()
    """The edits and commands behind the actions, for the ledger."""
    pasted: list[str] = field(default_factory=list)
    """The commands that the shell did not find, and that may be secrets."""
    repeats: tuple[tuple[int, Fields], ...] = ()
    tried: Sequence[tuple[Command, Fields]] = ()
    """The commands of a call that was refused, with their actions."""
    executions: Sequence[Execution] = ()
    summary: Fields | None = None
    """For the end of a turn, the fields that the ledger gives it."""
    closing: str = ""
    """For the end of a turn, the agent's last words."""


class Actions:
    """One per session. Give it the calls in order."""

    def __init__(self, session: Session, config: Config) -> None:
        self._workspace = Workspace(session, config)
        self._checks = Checks(config)
        self._observed = observed.ObservedEdits(self._workspace)
        self.detailer = Detailer(self._workspace, config.details)
        self.ledger = Ledger(self._workspace, self._checks)
        self._examined: dict[int, ShellCall] = {}

    def look_ahead(self, calls: Iterable[Call]) -> None:
        """Examine the shell calls among those that `of` gets next. That only saves time."""
        self._workspace.enter()
        if self._workspace.root:  # Otherwise a call may yet tell it.
            ran = [call for call in calls if call.kind == "shell" and not call.was_refused]
            self._examined = dict(
                zip(map(id, ran), examine(ran, self._workspace, self._checks), strict=False)
            )

    def recall(self, actions: Iterable[Fields]) -> None:
        """If the first that the session did to a file was to edit it, it may have created the file."""
        for action in actions:
            path = self._workspace.resolve(str(action["file.path"]), "")
            is_first = not self._workspace.knows(path)
            file = self._workspace.file(path)
            file.created |= is_first and action["action"] == "edit"
            file.throwaway = action.get("file.role") == "scratch"

    def of(self, call: Call) -> Analysis:
        """Every call gets at least one action."""
        self._workspace.enter(call.cwd)
        self._workspace.hear(call.turn.prompt if call.turn and not call.turn.parent else "")
        analysis = self._not_run(call) if call.was_refused else self._run(call)
        if call.not_understood and call.tool != UNKNOWN:
            analysis.actions = [*analysis.actions, {"action": UNKNOWN}]
        seen = [*self._workspace.take_edits(), *analysis.seen]
        if call.observed and not call.was_refused:
            self._observed.apply(call, analysis.actions, seen)
        late = [test for each in seen if isinstance(each, Edited) for test in each.added_tests]
        late += self.ledger.call(call, seen, analysis.actions)
        if not analysis.actions:
            seen += _add_plain_run(analysis)
        for action in analysis.actions if call.denied_by else ():
            action["action"] = DENIAL
        self._finish(call, analysis, seen, call.status in FINISHED and not call.background)
        # A finding's id comes from its action's position, so newer kinds go last to keep ids stable.
        analysis.actions += late[:MAX_ACTIONS]
        observed.grade_the_rest(late)
        analysis.seen = analysis.tried = analysis.executions = ()  # These may hold whole files.
        return analysis

    def _finish(self, call: Call, analysis: Analysis, seen: Sequence[Edited | Ran], finished: bool) -> None:
        """Sets the repeats aside, and only then adds the details, so that those do not change what is one."""
        every = analysis.actions
        if len(every) > 1:
            analysis.actions = _trim(every)
        observed.grade_the_rest(every)
        if self.detailer.is_wanted:
            self.detailer.add(call, every, seen, finished)
            for command, action in analysis.tried:
                action |= self.detailer.of_command(command)
            analysis.repeats = _repeats(every, analysis.actions) if len(every) > len(analysis.actions) else ()

    def of_outcome(self, outcome: Outcome) -> Analysis:
        """The checks of a background command that has ended. Its other actions came with its launch."""
        call = outcome.call
        self._workspace.enter()
        if call.kind != "shell":
            self.ledger.outcome(outcome, ())
            return Analysis([])
        executions = replay(
            parse(call, self._workspace),
            exit_code=outcome.exit_code,
            ok=SUCCEEDED.get(outcome.status),
            output=outcome.output,
            truncated=False,
        )
        missing = pasted.forget_names(executions, call.command, outcome.output or "")
        seen: list[Ran] = []
        collector = ShellActions(self._workspace)
        for execution in executions:
            if execution.ran is False:
                continue
            script = scripts.of(execution, self._workspace)
            checks = scope.added(self._checks.of(execution), execution, self._workspace)
            found = collector.checks(execution, checks, None if script and script.changes else script)
            if report := ci.report(execution):
                found.append(report)
            seen.append(Ran(execution, [action | {"program": execution.command.program} for action in found]))
        with_others = self._observed.verify(call, seen)
        actions = [action for each in seen for action in each.actions]
        _withhold_passes(actions, outcome.status)
        observed.grade_the_rest(actions)
        self.ledger.outcome(outcome, seen, with_others)
        analysis = Analysis(actions, blame(executions), pasted=missing)
        self._finish(replace(call, output=outcome.output or ""), analysis, seen, outcome.status in FINISHED)
        return analysis

    def _run(self, call: Call) -> Analysis:
        analysis = self._shell(call) if call.kind == "shell" else Analysis(self._tool(call))
        if call.uncaptured:
            analysis.actions = uncaptured.actions(call, analysis.actions)
        return analysis

    def _not_run(self, call: Call) -> Analysis:
        """A call that was refused has done nothing, but rules may ask which programs it tried."""
        if call.kind != "shell":
            return Analysis([])
        commands = parse(call, self._workspace)
        pasted.forget_untried(commands, call.command)
        tried = [*filter(is_meaningful, commands)] or commands[-1:]
        actions: list[Fields] = [{"action": "run", "program": each.program} for each in tried]
        return Analysis(actions, tried[0].program if tried else "", tried=[*zip(tried, actions, strict=True)])

    def _shell(self, call: Call) -> Analysis:
        shell = self._examined.pop(id(call), None) or examine([call], self._workspace, self._checks)[0]
        collector = ShellActions(self._workspace)
        for command in shell.commands:
            collector.add(command, judge=not call.background)
        actions = collector.actions
        if call.changes and not any(action["action"] in ("edit", "delete") for action in actions):
            actions[:0] = self._edits(call)
        _withhold_passes(actions, call.status)
        return Analysis(actions, shell.program, collector.seen, shell.pasted, executions=shell.executions)

    def _tool(self, call: Call) -> list[Fields]:
        workspace = self._workspace
        if call.tool == UNKNOWN:  # A result without its call, which may have done anything.
            return [{"action": UNKNOWN}]
        if call.kind == "delegate":
            return [{"action": "delegate"}]
        if call.kind == "search":
            return [queries.of_tool(call, workspace)]
        if call.kind == "read" and call.path and call.status in _MAY_HAVE_WORKED:
            path = workspace.resolve(call.path, call.cwd)
            workspace.file(path)
            if call.content is not None:
                workspace.remember(path, call.content)
            return [{"action": "read", **workspace.describe(path)}]
        return self._edits(call)

    def _edits(self, call: Call) -> list[Fields]:
        workspace, actions = self._workspace, []
        for change in call.changes:
            path = workspace.resolve(change.path, call.cwd)
            if call.status in _MAY_HAVE_WORKED:
                if change.before is not None:
                    workspace.remember(path, change.before)
                created = change.created or (change.after is not None and not workspace.knows(path))
                actions += editing.apply(workspace, _change(change, path), created=created)
            elif call.status != "error":
                workspace.remember(path, None)
        for patched in patches.changes(call.patch) if call.patch and call.status in _MAY_HAVE_WORKED else ():
            path = workspace.resolve(patched.path, call.cwd)
            actions += editing.apply(workspace, replace(patched, path=path), created=patched.kind == "write")
        return actions


def _add_plain_run(analysis: Analysis) -> list[Ran]:
    """For a call that did nothing of note, such as `cd web`. Returns the command behind it, if any."""
    action: Fields = {"action": "run", "program": analysis.program} if analysis.program else {"action": "run"}
    analysis.actions = [action]
    main = (each for each in analysis.executions if each.command.program == analysis.program)
    return [Ran(each, [action]) for each in islice(main, 1)]


def _change(change: FileChange, path: str) -> FileOp:
    if change.deleted:
        return FileOp("delete", path)
    return FileOp("replace" if change.after is None else "write", path, change.after, change.replacements)


def _withhold_passes(actions: list[Fields], status: str) -> None:
    """Work that was cut short has passed nothing, whatever it had printed by then."""
    if status not in FINISHED:
        for action in actions:
            if action.get("check.verdict") == "pass":
                action["check.verdict"] = UNKNOWN


def _repeats(every: list[Fields], kept: list[Fields]) -> tuple[tuple[int, Fields], ...]:
    """The actions that `_trim` left out, each with the number of those that it kept before it."""
    if len(every) > MAX_ACTIONS:
        return ((0, {"action": UNKNOWN}),)
    known, place, found = set(map(id, kept)), 0, []
    for action in every:
        if id(action) in known:
            place += 1
        else:
            found.append((place, action))
    return tuple(found)


def _trim(actions: list[Fields]) -> list[Fields]:
    """Drops repeats. Past the limit it drops minor actions, and then puts one `unknown` for the middle."""
    kept: list[Fields] = []
    seen: set[tuple[object, ...]] = set()
    for action in actions:
        key = tuple([item for item in action.items() if item[0] != "ledger.id"])
        if key in seen:
            continue
        if action["action"] not in _MINOR:
            # The same command means something new after an edit or a check.
            seen.clear()
        seen.add(key)
        kept.append(action)
    if len(kept) > MAX_ACTIONS:
        spare = [at for at, action in enumerate(kept) if action["action"] in _MINOR]
        dropped = set(spare[MAX_ACTIONS - len(kept) :])
        kept = [action for at, action in enumerate(kept) if at not in dropped]
    half = MAX_ACTIONS // 2
    return kept if len(kept) <= MAX_ACTIONS else [*kept[: half - 1], {"action": UNKNOWN}, *kept[-half:]]
