"""Following background commands and subagents from their launch to the record that says how they ended."""

import re

from msgspec.structs import replace

from otel_agentfail.model import Call, Outcome, Place, Status, Turn
from otel_agentfail.readers.claude.schema import Details
from otel_agentfail.readers.core.running import LONGEST_OUTPUT
from otel_agentfail.readers.core.timeline import Timeline
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

NOTIFICATION = "<task-notification>"
_TAG = regex(r"<(task-id|task_id|tool-use-id|status|summary|exit_code)>([^<]*(?:<(?!/\1>)[^<]*){0,20})</\1>")
_LONGEST_HEAD = 3000
"""How far into a notification or a poll's result its tags are looked for."""
_EXIT_CODE = regex(r"exit code:? (-?\d{1,10})\)?\s*$")
_ENDINGS: dict[str, Status] = {
    "completed": "ok",
    "failed": "error",
    "killed": "interrupted",
    "stopped": "interrupted",
}
_POLLS = ("TaskOutput", "BashOutput", "AgentOutputTool")


class Background:
    """A command's status comes in a notification, and its output when the agent polls or reads it.

    An outcome is given for the first status, and once more if the output only comes after that.
    """

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._running: dict[str, Call] = {}
        self._task_of: dict[str, str] = {}
        self._unread: dict[str, Outcome] = {}
        self._polled: dict[str, str] = {}

    def launch(self, task: str, call: Call) -> None:
        self._running[task or call.id] = call
        self._task_of[call.id] = task or call.id

    def awaited_by(self, turn: Turn | None) -> bool:
        return any(call.turn is turn for call in self._running.values())

    def notify(self, text: str, time: int, at: Place) -> None:
        for notification in text.split(NOTIFICATION)[1:]:
            tags = _tags(notification)
            task = tags.get("task-id", "")
            if task not in self._running:
                named = self._task_of.get(tags.get("tool-use-id", ""))
                task = named if named and named in self._running else task
            self.report(task, tags.get("status", ""), tags.get("summary", ""), time, at)

    def report(self, task: str, ending: str, summary: str, time: int, at: Place) -> None:
        if status := _ENDINGS.get(ending):
            self._timeline.end(task)
            code = _EXIT_CODE.search(summary)
            self._ended(task, status, int(code[1]) if code else None, None, time, at)

    def observe(self, call: Call, details: Details) -> None:
        """Look at a finished call for news of background work."""
        if call.status != "ok":
            return
        if call.tool in _POLLS:
            self._poll(call, details)
        elif self._unread and (named := call.path or call.command) and ".output" in named:
            tasks = [task for task in self._unread if f"{task}.output" in named]
            if len(tasks) == 1 and call.kind in ("read", "shell"):
                self._ended(tasks[0], "ok", None, call.shown, call.end, call.at)

    def _poll(self, call: Call, details: Details) -> None:
        task = argument(call.arguments, "task_id", "bash_id", "shell_id", "agentId")
        tags = _tags(call.output)
        if details.task:
            output = details.task.output or ""
        elif details.stdout is not None:  # BashOutput gives only what is new since the last poll.
            output = self._polled.pop(task, "") + details.stdout + "\n" + (details.stderr or "")
        else:
            output = call.output.partition("<output>")[2].rpartition("</output>")[0] or call.output
        if status := _ENDINGS.get(tags.get("status", "")):
            code = tags.get("exit_code", "")
            exit_code = int(code) if re.fullmatch(r"-?\d{1,10}", code) else None
            self._ended(task, status, exit_code, output, call.end, call.at)
        elif details.stdout is not None:
            self._polled[task] = output[-LONGEST_OUTPUT:]

    def _ended(
        self, task: str, status: Status, exit_code: int | None, output: str | None, time: int, at: Place
    ) -> None:
        if call := self._running.pop(task, None):
            status = "error" if exit_code else status
            outcome = Outcome(call=call, status=status, exit_code=exit_code, output=output, end=time, at=at)
            if output is None and call.kind == "shell":
                self._unread[task] = outcome
            self._timeline.outcome(outcome)
        elif output is not None and (first := self._unread.pop(task, None)):
            self._timeline.outcome(replace(first, output=output, again=True, end=time, at=at))


def _tags(text: str) -> dict[str, str]:
    """The first of each tag: a task's own output, which follows, may hold the same ones."""
    return dict(reversed(_TAG.findall(text, 0, _LONGEST_HEAD)))
