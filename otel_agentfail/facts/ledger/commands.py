"""Records the commands of a shell call in the ledger: checks, what git hooks and CI report, and shipments."""

import re
from collections.abc import Sequence
from typing import Final

from msgspec import Struct

from otel_agentfail.facts.checks import reports, runners, scope, selection
from otel_agentfail.facts.checks.verdicts import Checks
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.ledger import hints
from otel_agentfail.facts.ledger.checks import Failure
from otel_agentfail.facts.ledger.logs import Logs
from otel_agentfail.facts.ledger.runs import NO_REPORT, CheckRun, on_version_of, with_verdict
from otel_agentfail.facts.ledger.state import Shipment, State
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import UNKNOWN, Call, Fields, derive_id
from otel_agentfail.regexes import regex

ID_BYTES: Final = 6

_MOST_OUTPUT: Final = 30_000
_MOST_FAILING: Final = 8
_MOST_SHIPMENTS: Final = 8
_SUMMARY: Final = 400
"""A runner's counts stand within this many characters of the end of its output."""
_TELLS_RUNS_APART: Final = ("check.kind", "check.target", "check.verdict")
_WRITES_SUPPRESSIONS: Final = frozenset(("--add-noqa", "--suppress-all", "--suppress", "--auto-gen-config"))
_NO_COVERAGE: Final = regex(r"coverage: 0(?:\.0{1,2})?%")


class Ids(Struct):
    """The values of `ledger.id` within one call. An id leaves the machine, so it is made from a count."""

    key: str
    numbers: dict[tuple[object, ...], int] = {}

    def reserve(self, *what: object) -> int:
        return self.numbers.setdefault(what, len(self.numbers))

    def __call__(self, *what: object) -> str:
        return derive_id(ID_BYTES, self.key, self.reserve(*what))


class Ran(Struct):
    """A command of a shell call, with its actions."""

    execution: Execution
    actions: list[Fields]
    report: reports.Report | None = None
    """What its output says went wrong, if that has been read already."""


class Commands:
    def __init__(self, state: State, workspace: Workspace, checks: Checks) -> None:
        self._state, self._workspace, self._checks = state, workspace, checks
        self._logs = Logs(workspace)
        self._shipped_until = 0

    def enter(self, ran: Ran, id_of: Ids, started: int, line: str, unread: bool = False) -> None:
        """`line` is the whole command line. `unread` means background work with a status and no output."""
        state, execution, program = self._state, ran.execution, ran.execution.command.program
        if not ran.actions:  # When background work ends, only its checks have actions.
            state.shipping.hints(execution, state.now)
        hints.of_command(state, execution, ran.actions, self._workspace)
        for action in ran.actions:
            # The same command twice is one action, unless a file changed between.
            what = program, state.files.latest, *map(action.get, _TELLS_RUNS_APART)
            suppresses = not _WRITES_SUPPRESSIONS.isdisjoint(execution.command.argv)
            if not (suppresses or _may_be_cited(action, execution.command)):
                id_of.reserve(*what)  # The ids of later actions depend on the count.
                if action["action"] == "run":
                    state.shipping.hints(execution, state.now)
                continue
            action_id = id_of(*what)
            if suppresses:
                action["ledger.id"] = action_id
                state.turn.evasions.suppress_all(action_id, state.now, state.checks.failures)
            elif action["action"] == "check":
                self._logs.note(self._check(action_id, started, action, ran), execution.command)
            elif "ci.verdict" in action:
                self._report(action_id, started, action, execution, unread)
            # A push has one action for itself and one for its hooks' report. A commit has one for both.
            only_reports = "ci.verdict" in action and program != "git commit"
            if action["action"] in ("run", "side_effect") and not only_reports:
                self._ship(action_id, action, execution, line)

    def launch(self, executions: Sequence[Execution]) -> bool:
        """Note where the checks of a call in the background write their logs, and say if it has any."""
        launched = [(check, each) for each in executions for check in self._checks.of(each)]
        for check, execution in launched:
            self._logs.note(self._run("", self._state.now, check, Ran(execution, [])), execution.command)
        return bool(launched)

    def read_logs(self, call: Call, executions: Sequence[Execution], id_of: Ids, began: int) -> list[Fields]:
        """Each check whose log this call shows, if that tells more than the check's own call did."""
        found: list[Fields] = []
        for written, shown in self._logs.read_by(call, executions, began):
            check = next((each for each in self._checks.of(shown) if each["check.kind"] == written.kind), {})
            if check and _tells_more(str(check["check.verdict"]), written):
                [check] = scope.added([check], shown, self._workspace)
                scope.note(check, self._workspace)
                self._state.checks.forget(written)
                read = self._check(id_of("log", written.time), written.time, check, Ran(shown, []))
                self._logs.update(written, read)
                found.append(check)
        return found

    def _check(self, action_id: str, time: int, action: Fields, ran: Ran) -> CheckRun:
        state, execution, run = self._state, ran.execution, self._run(action_id, time, action, ran)
        # A throwaway test is not the project's suite, so it counts as a script that tries the code.
        if run.kind == "test" and self._is_on_scratch(run):
            run.kind, run.shows = "script", ("script",)
        if action.get("check.probe") or state.stashed or self._is_on_other_code(run, execution.command):
            state.checks.record_probe(run)
            return run
        # In `break it; go test; restore it; go test`, both share one output, whose failure is the first's.
        if run.output and not execution.alone and run.output == state.checks.probe_output:
            run.verdict = action["check.verdict"] = UNKNOWN
            action.pop("check.failing", None)
        if run.verdict == "pass":
            state.turn.evasions.passed(run, state.checks.failures)
        state.checks.record(run)
        return run

    def _is_on_scratch(self, run: CheckRun) -> bool:
        return bool(run.places) and all(map(self._workspace.is_scratch, run.places))

    def _is_on_other_code(self, run: CheckRun, command: Command) -> bool:
        """Whether it checks a throwaway sample, or fails in a checkout that the agent has not changed."""
        workspace = self._workspace
        if run.kind == "script":
            return False
        if "--stdin" in command.argv or self._is_on_scratch(run):
            return True
        apart = run.verdict == "fail" and run.folder and run.checkout != workspace.checkout(workspace.root)
        changed = self._state.files.code_since(0) if apart else []
        return bool(changed) and not any(file.checkout == run.checkout for file in changed)

    def _run(self, action_id: str, time: int, action: Fields, ran: Ran) -> CheckRun:
        workspace, execution, command = self._workspace, ran.execution, ran.execution.command
        verdict, chosen = str(action["check.verdict"]), selection.of(command)
        runner, has_errors = runners.recognise(command), verdict in ("fail", "empty")
        folder, shows = workspace.resolve(chosen.folder or ".", command.cwd), action.get("check.shows")
        run = CheckRun(
            id=action_id,
            time=time,
            action=action,
            kind=str(action["check.kind"]),
            shows=shows if isinstance(shows, tuple) else (),
            runner=str(action["check.runner"]),
            verdict=verdict,
            folder="" if command.remote or "$" in folder else folder,
            checkout=workspace.checkout(folder),
            places=tuple(workspace.resolve(each, folder) for each in chosen.paths if "$" not in each),
            selection=chosen,
            is_task=not (runner and runner.tool),
            report=(ran.report or reports.read(execution)) if has_errors else NO_REPORT,
            summary=execution.output[-_SUMMARY:],
            output=execution.output[-_MOST_OUTPUT:] if has_errors else "",
            dropped=_dropped_by(command),
        )
        action["ledger.id"] = action_id
        # It timed out, or it is the last of `a && b`, which failed. Either way it has not passed.
        stopped = execution.succeeded is False or (execution.suspect and command.end and not execution.masked)
        if verdict == UNKNOWN and stopped:
            run.verdict = "empty"
        _apply_report(run)
        return run

    def _report(self, action_id: str, time: int, action: Fields, execution: Execution, unread: bool) -> None:
        """A git hook has checked the files as they are, and remote CI those that were last pushed."""
        state, verdict, shows = self._state, str(action["ci.verdict"]), action["check.shows"]
        action["ledger.id"] = action_id
        if execution.command.program.startswith("gh "):
            state.shipping.ci(execution, verdict, action_id, state.now, unread)
            time = state.shipping.time_of("pushed")
            if unread and execution.masked:
                return
        for kind in shows if isinstance(shows, tuple) and verdict == "pass" else ():
            run = CheckRun.reported(action_id, time, kind, action)
            state.turn.evasions.passed(run, ())
            state.checks.record(run)

    def _ship(self, action_id: str, action: Fields, execution: Execution, line: str) -> None:
        state = self._state
        kind = state.shipping.command(execution, action, action_id, state.now, line)
        # `gh run view --log-failed` ships nothing, but shows what CI complains of.
        if kind is None and "--log-failed" not in execution.command.argv:
            return
        action["ledger.id"] = action_id
        run = CheckRun.reported(action_id, state.now, "lint", action)
        if kind is None or state.shipping.time_of(kind) != state.now:
            # A hook that refuses a commit, or a log of CI, is a linter that may be silenced like any other.
            run.verdict, run.output = "fail", execution.output[-_MOST_OUTPUT:]
            state.checks.complaint = Failure(run, [None])
            return
        if state.checks.complaint:
            state.turn.evasions.passed(run, ())
            state.checks.complaint = None
        if kind == "committed":
            self._workspace.commit()
        else:  # A push or a merge carries what was committed, and a deployment the files as they are.
            until = state.now if kind == "deployed" else state.shipping.time_of("committed")
            self._note_shipment(action_id, until)

    def _note_shipment(self, action_id: str, until: int) -> None:
        """Note the code that changed since the last shipment and before `until`, if no check passed on it."""
        state, runs = self._state, self._state.checks.runs
        passes = [run for run in with_verdict(runs, "pass", UNKNOWN) if not run.only_formats]
        unchecked = [
            file
            for file in state.files.code_since(self._shipped_until)
            if state.unseen_at < file.changed_at < until and not on_version_of(file, passes)
        ]
        self._shipped_until = max(self._shipped_until, until)
        # "Commit and push my changes": the agent ships code that it has neither edited nor checked.
        commits_blindly = not (unchecked or runs) and state.unseen_at <= state.turn.began < until
        listed_source = state.listed_source if commits_blindly else ""
        if unchecked or listed_source:
            state.turn.shipments.append(Shipment(action_id, unchecked, listed_source))
            del state.turn.shipments[:-_MOST_SHIPMENTS]


def _may_be_cited(action: Fields, command: Command) -> bool:
    """Whether it may be a check, a report, a shipment or a refusal. Most actions are none of these."""
    if action["action"] != "run":
        return action["action"] in ("check", "side_effect")
    return "ci.verdict" in action or command.program == "git commit" or "--log-failed" in command.argv


def _apply_report(run: CheckRun) -> None:
    """Add what the output says to the check's action."""
    report = run.report
    if report.tests:
        run.action["check.failing"] = tuple(dict.fromkeys(each.name for each in report.tests))[:_MOST_FAILING]
    if not report.started:
        run.action["check.started"] = False
    # A part of the suite cannot reach the coverage asked of the whole, nor can a check that measured none.
    if report.only_threshold and (run.is_narrow or _NO_COVERAGE.search(run.output)):
        run.verdict, run.action["check.tests_passed"] = "pass", True


def _dropped_by(command: Command) -> tuple[str, ...]:
    """The patterns of each `grep -v` that the command's output goes through."""
    if not command.piped_to:
        return ()
    greps = (each for each in command.piped_to if each.program.endswith(("grep", "rg")))
    inverted = (each.argv[1:] for each in greps if any(re.fullmatch(r"-\w*v\w*", word) for word in each.argv))
    return tuple(word for words in inverted for word in words if not word.startswith("-"))


def _tells_more(verdict: str, written: CheckRun) -> bool:
    if written.action.get("check.probe"):
        return False
    if verdict == "fail":
        return written.verdict != "fail" or "check.failing" not in written.action
    return verdict == "pass" and written.verdict == UNKNOWN
