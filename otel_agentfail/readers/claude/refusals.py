"""Telling a call that failed from one that a person, a policy or a failed sibling stopped."""

import re

from otel_agentfail.model import Call, Status
from otel_agentfail.readers.claude.schema import Record
from otel_agentfail.readers.core import denials
from otel_agentfail.regexes import regex

_PERSON: tuple[tuple[str, Status], ...] = (
    ("The user doesn't want to ", "denied"),
    ("User rejected ", "denied"),
    ("[Request interrupted by user", "interrupted"),
    ("Interrupted by user", "interrupted"),
    ("Sibling tool call errored", "cancelled"),
    ("Cancelled: parallel tool call", "cancelled"),
)
_POLICIES = regex(
    r"(?P<auto_mode>Permission for this action (?:was|has been) denied)"
    r"|(?P<auto_mode_unavailable>.{0,80} is temporarily unavailable, so auto mode)"
    r"|(?P<deny_rule>Permission to (?:use|read|edit|write) (?s:.*)has been (?:auto-)?denied"
    r"|File is in a directory that is denied)"
    r"|(?P<approval_required>Claude requested permissions to|This command requires approval"
    r"|This \w+ command contains multiple operations|This command uses shell operators that require approval"
    r"|Command contains .{0,60}(?:substitution|expansion|require[sd]? approval))"
    r"|(?P<allowed_folders>.{0,400} was blocked\. For security, Claude Code may only)"
    r"|(?P<built_in>Blocked: )"
)
_HOOK = regex(
    r"(?:Error: )?(?:Hook )?PreToolUse:[\w.:-]+ (?:hook (?:blocking )?error|denied this tool|\[)"
    r"|\w+ operation blocked by hook"
)
_HOOK_COMMAND = regex(r".{0,120}?(?:hook error:|PreToolUse:\S+|by hook:\s+-) \[(.{1,2000}?)\][: ]", re.DOTALL)
_BEFORE_REASON = regex(
    r"(?:Error: )?(?:PreToolUse:[\w.:-]+ hook (?:blocking )?error: |\w+ operation blocked by hook:\s+- )?"
)
_SCRIPT = regex(r"(?<![\w.-])[\w.-]+\.(?:py|sh|bash|js|mjs|cjs|ts|rb|ps1)\b")
_PROGRAM = regex(r"(?:[\w./~$-]*/)?([A-Za-z][\w.-]{0,40})(?: [\w./ -]*)?")
_KINDS: dict[str, tuple[Status, str]] = {
    "automode-blocked": ("error", "auto-mode"),
    "automode-unavailable": ("error", "auto-mode-unavailable"),
    "automode-parsing-error": ("error", "auto-mode-unavailable"),
    "permission-rule": ("error", "deny-rule"),
    "user-rejected": ("denied", ""),
    "cancelled": ("cancelled", ""),
    "interrupted": ("interrupted", ""),
}


def classify(text: str, record: Record, call: Call) -> tuple[Status, str]:
    """The status of a result flagged as an error, and the policy that refused the call, if one did.

    The text is trusted over `toolDenialKind`, which calls a hook's refusal a permission rule, and calls it a
    person's refusal when a headless session had nobody to ask.
    """
    if record.tool_call_ended == "stopped_during_run":
        return "interrupted", ""
    for start, status in _PERSON:
        if text.startswith(start) and (call.exit_code is None or status == "interrupted"):
            return status, ""
    if call.exit_code is not None:
        return "error", ""
    decision = record.permission_decision
    rejected = decision is not None and decision.decision == "reject"
    if _HOOK.match(text) or (decision and rejected and decision.source == "hook"):
        return "error", _hook_name(text, call.tool)
    if found := _POLICIES.match(text):
        return "error", str(found.lastgroup).replace("_", "-")
    if record.tool_denial_kind in _KINDS:
        return _KINDS[record.tool_denial_kind]
    if rejected:
        return "error", "deny-rule"
    return "error", ""


def recognise_gate(call: Call, record: Record) -> None:
    """An MCP tool that ran can fail with any text, so the record's own account of the call goes first."""
    decision = record.permission_decision
    if call.policy.startswith("hook:") and (decision is None or decision.decision == "reject"):
        denials.recognise(call, _BEFORE_REASON)


def _hook_name(text: str, tool: str) -> str:
    """Name a hook after its script or program. Inline code may be private, so it gets the tool's name."""
    if command := _HOOK_COMMAND.match(text):
        inline = any(mark in command[1] for mark in ";|\n")
        if not inline and (script := _SCRIPT.search(command[1])):
            return f"hook:{script[0]}"
        if program := _PROGRAM.fullmatch(command[1]):
            return f"hook:{program[1]}"
    return f"hook:PreToolUse:{tool}"
