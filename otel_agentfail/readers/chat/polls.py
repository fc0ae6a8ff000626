"""Following a command that outlives its call, through the agent's polls, to its end."""

from otel_agentfail.model import Call
from otel_agentfail.readers.core import framing
from otel_agentfail.readers.core.results import conclude
from otel_agentfail.readers.core.running import Running
from otel_agentfail.readers.core.timeline import Timeline
from otel_agentfail.regexes import regex

_TERMINAL = ""
"""The handle of whatever runs in the one terminal that OpenHands has."""
_OPENCLAW_RUNNING = regex(r"Command still running \(session ([\w-]+)")
_POLLS = {"write_stdin": "session_id", "process": "sessionId"}
_STOPS = ("C-c", "C-z", "\x03")


def is_input(call: Call) -> bool:
    """Whether a shell call only waits for, or types to, what is running already."""
    typed = call.arguments.get("is_input") in (True, "true")
    return call.kind == "shell" and (typed or call.command.strip() in ("", "C-d", *_STOPS))


class Polls:
    """Folds polls into their command. As calls, they would get its failure, and would look like a loop."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._running: dict[str, Running] = {}

    def watch(self, call: Call, text: str) -> None:
        """Look at a shell call that has just been concluded."""
        found = _OPENCLAW_RUNNING.match(text)
        handle = found[1] if found else framing.codex(text).get("session_id")
        if call.exit_code is None and (handle or call.status == "no_result"):
            call.status, call.background = "unknown", True
            self._running[handle or _TERMINAL] = Running(call, call.output)
        elif call.exit_code is not None:
            self._running.pop(_TERMINAL, None)

    def is_poll(self, call: Call) -> bool:
        return self._handle(call) in self._running

    def polled(self, poll: Call, text: str) -> None:
        handle = self._handle(poll)
        if handle is None or handle not in self._running:
            return
        stopped = any(poll.arguments.get(key) in (*_STOPS, "kill") for key in ("command", "chars", "action"))
        poll.kind = "shell"
        conclude(poll, text)
        self._running[handle].add(f"\n{poll.output}")
        if stopped:
            self._timeline.outcome(self._running.pop(handle).outcome(poll, "interrupted"))
        elif poll.exit_code is not None:
            self._timeline.outcome(self._running.pop(handle).outcome(poll, poll.status, poll.exit_code))

    def _handle(self, call: Call) -> str | None:
        if call.tool in _POLLS:
            return str(call.arguments.get(_POLLS[call.tool]))
        return _TERMINAL if is_input(call) else None
