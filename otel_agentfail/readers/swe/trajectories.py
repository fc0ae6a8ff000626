"""What these formats share: a record is a whole session, in which the agent thinks, acts and submits."""

import re
from typing import ClassVar

from otel_agentfail.model import Call, EndReason, Place
from otel_agentfail.readers.core.reader import Reader
from otel_agentfail.readers.core.records import R, text_parts
from otel_agentfail.regexes import regex

TELLING_MESSAGES = 12
"""How many of a record's first messages are looked at to tell its format."""

_INDENT = regex(rb"\s*\{\r?\n([ \t]+)")
_ENDINGS: tuple[tuple[re.Pattern[str], EndReason], ...] = (
    (regex(r"cost|context|budget|execution.time|limits? ?exceeded|timeexceeded", re.I), "budget"),
    (regex(r"^(?:submitted|exit_command)$|forfeit", re.I), "completed"),
    (regex(r"interrupt", re.I), "interrupted"),
)


def end_reason(exit_status: str | None) -> EndReason:
    """`submitted (exit_cost)` is the harness handing in what there was, so the words in brackets decide."""
    if not exit_status:
        return "incomplete"
    return next((reason for words, reason in _ENDINGS if words.search(exit_status)), "error")


def text_of(content: object) -> str:
    """A message's content, which is text or a list of parts."""
    return "\n".join(text_parts(content))


class TrajectoryReader(Reader[R]):
    record_is_session = True
    steps_key: ClassVar[str]
    """The key of the list that holds the session's steps."""
    _lines: tuple[int, ...] = ()

    def decode(self, line: bytes, at: Place) -> list[R]:
        self._lines = _element_lines(line, self.steps_key, at.line)
        return super().decode(line, at)

    def place(self, index: int, at: Place) -> Place:
        """Where a step starts. In a record that is not indented, that is where the record does."""
        return Place(at.source, self._lines[index]) if 0 <= index < len(self._lines) else at

    def act(self, thought: str, calls: list[Call], at: Place, time: int = 0, submits: bool = False) -> None:
        """One reply and its finished calls. Words that come with a submission are the agent's last."""
        if thought.strip() and not submits:
            self.timeline.say(thought, time, at)
        for call in calls:
            # Ids recur within a session and across attempts at one task, so no key may rest on them.
            call.at, call.batch, identifier, call.id = at, calls[0].key, call.id, ""
            self.timeline.begin(call)
            call.id, call.batch = identifier, calls[0].batch
        for call in calls:
            self.timeline.finish(call)
        if thought.strip() and submits:
            self.timeline.say(thought, time, at)


def _element_lines(text: bytes, key: str, line: int) -> tuple[int, ...]:
    """JSON strings hold no line breaks, so indentation alone shows where the elements of a list start."""
    if not (indent := _INDENT.match(text)):
        return ()
    start = text.find(b'\n%b"%b": [' % (indent[1], key.encode()))
    opening, end = b"\n" + indent[1] * 2 + b"{", text.find(b"\n" + indent[1] + b"]", max(start, 0))
    lines, counted = [], 0
    while start >= 0 and (start := text.find(opening, start + 1, end)) >= 0:
        line += text.count(b"\n", counted, start + 1)
        counted = start + 1
        lines.append(line)
    return tuple(lines)
