"""Which failed calls are the same problem, and what is to blame for each."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Final

from msgspec import Struct

from otel_agentfail.fields import NO_CAUSE
from otel_agentfail.model import UNKNOWN, Step, Value, derive_id
from otel_agentfail.redact import redact, shorten
from otel_agentfail.tables import words

SILENCED: Final = "2>/dev/null"
"""What is to blame when `ls missing 2>/dev/null` fails without a word. `ls` did say why."""
_SAY_WHY: Final = words("ls cat head tail grep egrep rg find wc stat cd rm cp mv sed wait")
_DISCARDS_ERRORS: Final = re.compile(r"[2&]>\s?/dev/null|>\s?/dev/null 2>&1")
_HABITS: Final = {
    "unread_file": "The agent edits a file that it has not read yet",
    "stale_file": "The agent edits a file that has changed since it was read",
    "edit_not_found": "The text that an edit should replace is not found",
    "edit_ambiguous": "The text that an edit should replace is there more than once",
    "no_change": "An edit changes nothing",
}
"""These are the agent's own slips, which are one problem in every project and with every tool."""
_SUMMED_UP: Final = {"test": "has failing tests", "lint": "reports problems"}
"""The error line of these is mostly a count, such as "2 failed, 5 passed", and tells nothing apart."""
_WORKTREE: Final = re.compile(r"(?:/\.claude/|/\.?|[._-])worktrees?/[^/]+.*")
"""As in `shop/.claude/worktrees/a`, `shop/.worktrees/a` and `shop-worktrees/a`."""
_GIT_LOCK: Final = re.compile(r"\.git/(?:[\w.-]+/)*([\w.-]+\.lock)\b")
_VARYING: Final = re.compile(
    r"""(?<![^\s'"(\[=`])[^\s'"(\[=`/\\]*[/\\][^\s'":,)\]`]*"""  # paths and URLs
    r"|\b(?=[a-f-]*\d)[0-9a-f-]{7,}\b|\b\d[\d.]*m?s\b|\b\d[\d.,:]*\b"  # ids, numbers and durations
)
_LONGEST_LINE: Final = 120


class Problem(Struct, frozen=True, array_like=True):
    repository: str
    """Empty for a habit of the agent's."""
    blame: str
    detail: str
    line: str
    """The error without its paths and numbers."""
    policy: str = ""
    hook: str = ""
    """Which hook it was, where the call's `policy` says only `hook`."""

    @property
    def id(self) -> str:
        return derive_id(5, self.repository, self.blame, self.detail, self.line, self.policy)

    @property
    def what(self) -> str:
        if not self.repository:
            return self.line
        if self.policy:
            happens = f"{self.policy} refuses {self.blame}"
        elif self.detail in _SUMMED_UP:
            happens = f"{self.blame} {_SUMMED_UP[self.detail]}"
        elif self.blame == SILENCED:
            happens = f"a command fails, and the agent's own {SILENCED} hides why"
        else:
            happens = f"{self.blame} fails" if self.line else f"{self.blame} fails without saying why"
        return f"{self.repository}: {happens}" + (f": {self.line}" if self.line else "")


def repository(step: Step) -> str:
    """The project, with its worktrees counted as one."""
    return _repository(step.workspace) or str(step.fields.get("project", UNKNOWN))


@lru_cache(maxsize=256)
def _repository(workspace: str) -> str:
    return _WORKTREE.sub("", workspace.replace("\\", "/")).rstrip("/").rpartition("/")[2].lstrip(".")


def blame(call: Mapping[str, Value]) -> str:
    """The program or tool that a person would have to look at."""
    program = str(call.get("program") or call.get("tool", UNKNOWN))
    if call.get("cause.detail") == "shell_syntax":
        return "the shell"
    is_silent = call.get("cause") == NO_CAUSE and program in _SAY_WHY
    return SILENCED if is_silent and _DISCARDS_ERRORS.search(str(call.get("command"))) else program


def of(step: Step) -> Problem | None:
    """None unless it is a call that failed by itself, and not in a drill."""
    call = step.fields
    if call.get("status") != "error" or not step.is_own_call:
        return None
    detail, text = str(call.get("cause.detail", UNKNOWN)), str(call.get("cause.text", ""))
    if detail in _HABITS:
        return Problem("", "", detail, _HABITS[detail])
    place = redact(repository(step))
    # A stale lock fails `git add` and `git commit`, and then the agent's `ls` and `rm` of the lock.
    if lock := _GIT_LOCK.search(text):
        return Problem(place, "git", "git_lock", f"{redact(lock[1])} is in the way")
    policy, hook = redact(str(call.get("policy", ""))), ""
    if policy == "hook" and call.get("agent.name") == "claude-code":  # The record does not name its script.
        hook = f"PreToolUse:{call.get('tool')}"
        policy = f"a {hook} hook"
    line = "" if text == UNKNOWN or call.get("cause") == NO_CAUSE else _normalised(text)
    if detail in _SUMMED_UP:
        line = line if text.startswith("AssertionError") else ""
    elif call.get("cause") not in (NO_CAUSE, UNKNOWN):
        line = line or detail.replace("_", " ")
    return Problem(place, redact(blame(call)), detail, line, policy, hook)


def _normalised(text: str) -> str:
    """A hook's refusal may be one line of JSON, whose line breaks are still written as `\\n`."""
    first = redact(text).partition(":\\n")[0].partition("\\n\\n")[0]
    return shorten(" ".join(_VARYING.sub("…", first).split()), _LONGEST_LINE)
