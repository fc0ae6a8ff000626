"""Recognising a call that agentfail's own gate denied, by the reason that the agent recorded for it."""

import re
from collections.abc import Iterable

from otel_agentfail.model import FEEDBACK, GATE, NOT_RUN, UNKNOWN, Call
from otel_agentfail.regexes import regex

_RULE = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
_MOST_RULES = 50
_DENIAL = regex(rf"{re.escape(NOT_RUN)}(?: \((?P<rules>{_RULE}(?:, {_RULE})*)\))?\.")
_LISTED = regex(rf"^- .*? \(({_RULE})\) Evidence: ", re.MULTILINE)
"""The first release named its rules only in the list that follows the opening."""
_FAULT = f"{FEEDBACK} the gate could not judge"


def recognise(call: Call, framing: re.Pattern[str]) -> None:
    """Use it only on a call that the agent says was refused, since any command can print these words.

    `framing` is what the agent puts before a hook's reason.
    """
    if not (framed := framing.match(call.output)):
        return
    reason = call.output[framed.end() :]
    if found := _DENIAL.match(reason):
        deny(call, found["rules"].split(", ") if found["rules"] else _LISTED.findall(reason))
    elif reason.startswith(_FAULT):
        deny(call, ())


def deny(call: Call, rules: Iterable[str]) -> None:
    call.status, call.policy, call.exit_code = "denied", GATE, None
    call.denied_by = tuple(sorted(set(rules))[:_MOST_RULES]) or (UNKNOWN,)
