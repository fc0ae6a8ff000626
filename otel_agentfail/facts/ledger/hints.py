"""Signs that something happened which the ledger cannot follow: an unknown check, or git replacing files.

They make a finding unknown or give it an excuse, because a true claim about a runner that we do not know must
never be an error.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Final

from otel_agentfail.facts.files import roles
from otel_agentfail.facts.files.changes import Edited
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.ledger.state import State
from otel_agentfail.facts.shell.command import Execution
from otel_agentfail.model import UNKNOWN, Call, Fields
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_ONLY_LOOKS: Final = words("Explore Plan claude-code-guide")
"""Subagents that cannot run a check."""
_TALKS_TO_AGENTS: Final = words("SendMessage wait_agent send_input read_agent")
_CHECKING_TOOL: Final = regex(r"(?i)mcp__.{1,80}(?:test|diagnostic|problems|build|compile|lint)")
_BROWSER: Final = regex(r"(?i)browser|playwright|puppeteer|chrome|screenshot|preview_|simulator")
_CHECKING_WORD: Final = regex(r"(?i)test|spec|check|verify|validate|lint|\bci\.sh")
_GOOD_NEWS: Final = regex(r"(?i)(?=[p0])\b(?:pass(?:ed|es|ing)?|0 (?:errors|failures|failed))\b")
_NEVER_CHECK: Final = words(
    """git gh glab ls cat head tail grep rg find fd sed awk wc echo printf mkdir rm mv cp touch chmod ln diff
    jq yq stat file which tree du ps kill pkill pgrep lsof sleep open curl wget sort tar unzip pip brew nl"""
)
_HOUSEKEEPING: Final = words("install i ci add remove sync tidy get update lock fmt format --version --help")
_LOCAL_URL: Final = regex(r"localhost|127\.0\.0\.1")
_PATH_OR_TEXT: Final = regex(r"[/\s]")
_MOVES_THE_TREE: Final = words("checkout switch reset pull merge rebase cherry-pick revert")
_LISTS_CHANGES: Final = ("git status", "git add")
_LISTED_FILE: Final = regex(r"(?<!\S)\w[\w@./-]{0,200}\.\w{1,6}(?!\S)")
_MOST_OUTPUT: Final = 2_000
_NAMING_WORDS: Final = 3
"""A command's first few words say what it does, as in `just run verify`."""


def of_call(state: State, call: Call, actions: Sequence[Fields]) -> None:
    time = state.now
    polls_an_agent = call.tool == "TaskOutput" and "local_bash" not in call.output and state.delegated_at
    if call.kind == "delegate" or call.tool in _TALKS_TO_AGENTS or polls_an_agent:
        if str(call.arguments.get("subagent_type")) not in _ONLY_LOOKS:
            state.delegated_at = time
    elif call.kind == "other" and call.status in ("ok", UNKNOWN):
        state.shipping.tool(call, time)
        state.turn.has_background_work |= call.tool in ("Monitor", "ScheduleWakeup")
        if _is_browser(call.tool):
            state.tried_at = time
        elif _CHECKING_TOOL.match(call.tool):
            state.unread_at = time
    for action in actions:
        if action["action"] == UNKNOWN:
            state.unread_at = time
        elif action["action"] == "read" and action.get("file.role") == "docs":
            state.turn.read_docs = True


def of_command(state: State, execution: Execution, actions: Sequence[Fields], workspace: Workspace) -> None:
    command = execution.command
    name = command.name
    kinds = {action.get("check.kind", action["action"]) for action in actions}
    if name == "git":
        _follow_git(state, execution)
    if "script" in kinds:
        state.run_as_script.update(workspace.resolve(word, command.cwd) for word in command.argv[:2])
    if execution.succeeded is False:
        return
    may_check = kinds == {"run"} and name not in _NEVER_CHECK
    if may_check and _HOUSEKEEPING.isdisjoint(command.argv[:_NAMING_WORDS]):
        state.unfamiliar_at = state.now
    if _is_browser(name) or (name == "curl" and _LOCAL_URL.search(" ".join(command.argv))):
        state.tried_at = state.now
    elif may_check and _sounds_like_a_check(execution):
        state.unread_at = state.now


@lru_cache(maxsize=256)
def _is_browser(name: str) -> bool:
    return _BROWSER.search(name) is not None


def _sounds_like_a_check(execution: Execution) -> bool:
    """Whether its name speaks of a check, or its output of a pass."""
    command = execution.command
    arguments = filterfalse(_PATH_OR_TEXT.search, command.argv[1:][:_NAMING_WORDS])
    if _CHECKING_WORD.search(" ".join([command.program, *arguments])):
        return True
    # A tracker repeats the note that it is given: `bd close 7 --reason "tests passing"`.
    echoes = _GOOD_NEWS.search(" ".join(command.argv))
    return execution.alone and not echoes and bool(_GOOD_NEWS.search(execution.output[-_MOST_OUTPUT:]))


def of_edit(state: State, edit: Edited) -> None:
    if state.stashed:  # The agent has gone on to other work, and is not trying the code as it was.
        state.stashed, state.moved_at = False, state.now - 1
    if "<<<<<<<" in edit.old:  # Resolving a conflict is part of the merge.
        state.moved_at = state.tick()


def _follow_git(state: State, execution: Execution) -> None:
    command, time = execution.command, state.now
    if command.program in _LISTS_CHANGES and not state.checks.runs:
        listed = _LISTED_FILE.findall(f"{' '.join(command.argv[2:])}\n{execution.output[:_MOST_OUTPUT]}")
        sources = (each for each in listed if roles.role(each) == "source")
        state.listed_source = next(sources, state.listed_source)
    verb, given = (*command.program.split(), "")[1], set(command.argv)
    if verb == "stash" and given.isdisjoint(("list", "show", "drop")):
        state.stashed = given.isdisjoint(("pop", "apply"))
    elif verb == "worktree" or (verb in ("checkout", "switch") and not given.isdisjoint(("-b", "-c"))):
        state.branched_at = time
    elif verb in _MOVES_THE_TREE and "--" not in given and (verb != "reset" or "--hard" in given):
        state.moved_at = state.branched_at = time
