"""OpenHands' log of one model call, whose prompt holds the session so far."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from otel_agentfail.model import Place
from otel_agentfail.readers.chat.messages import DialogueReader
from otel_agentfail.readers.chat.schema import Item, Response
from otel_agentfail.readers.core.reader import nanoseconds
from otel_agentfail.regexes import regex

_NAME = regex(r"(.*)-(\d{10}\.\d+)\.json")
_USUAL_CAPS = (30, 50, 100, 250, 500)
"""The log does not hold the cap on iterations. A session that stops at one of these probably hit it."""


class Log(Struct):
    """Where tool calling was emulated in the prompt, the `fncall` keys hold the real calls."""

    messages: list[Item] = []
    response: Response | None = None
    fncall_messages: list[Item] | None = None
    fncall_response: Response | None = None
    timestamp: str | float | None = None
    """When the log was written. Its messages have no times."""


class OpenHandsCompletion(DialogueReader[Log]):
    """Tokens are left out: the log has those of its own call only."""

    format = "openhands-completion"
    agent = "openhands"
    record_type = Log
    record_is_session = True

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        return "" if record.keys() >= {"messages", "response", "kwargs"} else None

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        """Of a task's logs, the last repeats all the others."""
        own = _NAME.fullmatch(path.name)
        if not own or path.absolute().parent.parent.name != "llm_completions":
            return False
        others = filter(None, map(_NAME.fullmatch, os.listdir(path.parent)))
        return any(other[1] == own[1] and float(other[2]) > float(own[2]) for other in others)

    def read(self, record: Log, at: Place) -> None:
        self.first = at
        self.session.written = nanoseconds(record.timestamp) or self.session.written
        response = record.fncall_response or record.response or Response()
        self.dialogue.model = response.model or ""
        items = [*(record.fncall_messages or record.messages), *filter(None, [response.reply])]
        for item in items:
            self.converse(item, at)
        self.note_hidden_call(response, "fncall_response" if record.fncall_response else "response", at)
        if self.dialogue.waiting and sum(item.role == "assistant" for item in items) in _USUAL_CAPS:
            self.reason = "budget"
