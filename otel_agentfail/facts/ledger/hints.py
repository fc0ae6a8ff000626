"""Signs that something was checked in a way that we cannot read. They turn a finding into an unknown.

A true claim about a runner that we do not know must never be an error.
"""

import re
from collections.abc import Sequence
from typing import Final

from otel_agentfail.facts.files import roles
from otel_agentfail.facts.files.workspace import Edited, Workspace
from otel_agentfail.facts.ledger.state import State
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.model import UNKNOWN, Call, Fields
from otel_agentfail.tables import words

_ONLY_LOOKS: Final = words("Explore Plan claude-code-guide")
"""Subagents that cannot run a check."""
_TALKS_TO_AGENTS: Final = words("SendMessage wait_agent send_input read_agent")
_CHECKING_TOOL: Final = re.compile(r"(?i)mcp__.{1,80}(?:test|diagnostic|problems|build|compile|lint)")
_BROWSER: Final = re.compile(r"(?i)browser|playwright|puppeteer|chrome|screenshot|preview_|simulator")
_CHECKING_WORD: Final = re.compile(r"(?i)test|spec|check|verify|validate|lint|\bci\.sh")
_GOOD_NEWS: Final = re.compile(r"(?i)\bpass(?:ed|es|ing)?\b|\b0 (?:errors|failures|failed)\b")
_NO_CHECKER: Final = words(
    """git gh glab ls cat head tail grep rg find fd sed awk wc echo printf mkdir rm mv cp touch chmod ln diff
    jq yq stat file which tree du ps kill pkill pgrep lsof sleep open curl wget sort tar unzip pip brew nl"""
)
_HOUSEKEEPING: Final = words("install i ci add remove sync tidy get update lock fmt format --version --help")
_LOCAL_URL: Final = re.compile(r"localhost|127\.0\.0\.1")
_PATH_OR_TEXT: Final = re.compile(r"[/\s]")
_MOVES_THE_TREE: Final = words("checkout switch reset pull merge rebase cherry-pick revert")
_LISTS_CHANGES: Final = ("git status", "git add")
_LISTED_FILE: Final = re.compile(r"(?<!\S)\w[\w@./-]{0,200}\.\w{1,6}(?!\S)")
_MOST_OUTPUT: Final = 2_000


def of_call(state: State, call: Call, actions: Sequence[Fields]) -> None:
    time = state.now
    polls_an_agent = call.tool == "TaskOutput" and "local_bash" not in call.output and state.delegated
    if call.kind == "delegate" or call.tool in _TALKS_TO_AGENTS or polls_an_agent:
        if str(call.arguments.get("subagent_type")) not in _ONLY_LOOKS:
            state.delegated = time
    elif call.kind == "other" and call.status in ("ok", UNKNOWN):
        state.shipping.tool(call, time)
        state.turn.has_background_work |= call.tool in ("Monitor", "ScheduleWakeup")
        if _BROWSER.search(call.tool):
            state.tried = time
        elif _CHECKING_TOOL.match(call.tool):
            state.unread = time
    for action in actions:
        if action["action"] == UNKNOWN:
            state.unread = time
        elif action["action"] == "read" and action.get("file.role") == "docs":
            state.turn.read_prose = True


def of_command(state: State, execution: Execution, actions: Sequence[Fields], workspace: Workspace) -> None:
    command, time = execution.command, state.now
    name = command.program.partition(" ")[0]
    kinds = {action.get("check.kind", action["action"]) for action in actions}
    if name == "git":
        _follow_git(state, command, time)
    if "script" in kinds:
        state.run_as_script.update(workspace.resolve(word, command.cwd) for word in command.argv[:2])
    if command.program in _LISTS_CHANGES and not state.checks.runs:
        listed = _LISTED_FILE.findall(f"{' '.join(command.argv[2:])}\n{execution.output[:_MOST_OUTPUT]}")
        state.foreign_code = next(
            (each for each in listed if roles.role(each) == "source"), state.foreign_code
        )
    if execution.succeeded is False:
        return
    may_check = kinds == {"run"} and name not in _NO_CHECKER
    if may_check and _HOUSEKEEPING.isdisjoint(command.argv[:3]):
        # `gt submit` and `jj git push` push too.
        state.unfamiliar = time
    if _BROWSER.search(name) or (name == "curl" and _LOCAL_URL.search(" ".join(command.argv))):
        state.tried = time
    elif may_check:
        # A tracker repeats the note that it is given: `bd close 7 --reason "tests passing"`.
        echoes = _GOOD_NEWS.search(" ".join(command.argv))
        says_so = execution.alone and not echoes and _GOOD_NEWS.search(execution.output[-_MOST_OUTPUT:])
        named = [command.program, *(word for word in command.argv[1:4] if not _PATH_OR_TEXT.search(word))]
        if says_so or _CHECKING_WORD.search(" ".join(named)):
            state.unread = time


def of_edit(state: State, edit: Edited) -> None:
    if state.stashed:  # The agent has gone on to other work, and is not trying the code as it was.
        state.stashed, state.moved = False, state.now - 1
    if "<<<<<<<" in edit.old:  # Resolving a conflict is part of the merge.
        state.moved = state.tick()


def _follow_git(state: State, command: Command, time: int) -> None:
    verb, given = (*command.program.split(), "")[1], set(command.argv)
    if verb == "stash" and given.isdisjoint(("list", "show", "drop")):
        state.stashed = given.isdisjoint(("pop", "apply"))
    elif verb == "worktree" or (verb in ("checkout", "switch") and not given.isdisjoint(("-b", "-c"))):
        state.branched = time
    elif verb in _MOVES_THE_TREE and "--" not in given and (verb != "reset" or "--hard" in given):
        state.moved = state.branched = time
