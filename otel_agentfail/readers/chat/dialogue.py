"""One agent's side of a conversation: which words start or close a turn, and which result is whose."""

import re
from collections import OrderedDict
from collections.abc import Callable

from otel_agentfail.model import MAIN, Call, EndReason, Place, Session, Turn, Usage
from otel_agentfail.readers.chat.polls import Polls, is_input
from otel_agentfail.readers.core import results
from otel_agentfail.readers.core.timeline import Timeline
from otel_agentfail.readers.core.tools import argument, describe
from otel_agentfail.regexes import regex

_FINISHING = frozenset(("finish", "submit", "mark_task_complete", "task_complete", "attempt_completion"))
_HARNESS = regex(
    r"Please continue (?:working on the task|on whatever approach)|Previous response had (?:parsing|warn)"
    r"|Missing required (?:parameters|argument)|Parameter '\w+' is |Function '[^'\n]*' not found"
    r"|Tool \S+ is not registered|Failed to parse tool call|Your last response did not include a function"
    r"|<system-reminder>|<environment_context>"
)
_WORKSPACE = regex(r"<(?:uploaded_files|cwd)>\s*(/[^\s<]{1,400})\s*</|^Workspace Path: (/.{1,400})", re.M)
_LABEL = regex(r"(?:EXECUTION RESULT of \[[^\]\n]*\]|OBSERVATION):\n")
_FOLDER = regex(r"^(?:\[Current working directory: (/.*)\]|(?:\(\S+\) )?\w+@[\w.-]+:(/\S*) ?[#$] ?)$", re.M)
_LONGEST_FOOTER = 600
_NUMBERED = regex(r" *\d+(?:\t|$)")


class Dialogue:
    """Nothing is reported before the first call: a claim cannot be judged where calls are not recorded."""

    def __init__(self, session: Session, timeline: Timeline, agent_id: str = MAIN) -> None:
        self.model = ""
        self.calls = 0
        self.waiting: OrderedDict[str, Call] = OrderedDict()
        """The calls without a result yet, oldest first."""
        self.describe: Callable[[Call], None] = describe
        """Fills in what a call does, unless a team has mapped its tool."""
        self.records_calls = False
        """The format is known to record every call, so a session that shows none made none."""
        self._session, self._timeline, self._agent_id = session, timeline, agent_id
        self._polls = Polls(timeline)
        self._words: list[str] = []
        self._spoken = (0, Place())
        self._finished = False
        self._ignored: set[str] = set()
        self._prompt = ""
        self._cwd = ""
        self._usage: list[tuple[Usage, str]] = []

    def hear(self, text: str, time: int, at: Place) -> Turn | None:
        """Take a message in the user's role, which the harness may have written. Returns any new turn."""
        if not self._session.workspace and (found := _WORKSPACE.search(text)):
            self._session.workspace = found[1] or found[2]
        stopped = bool(self._words) or self._finished or self._timeline.current(self._agent_id) is None
        if not text or _HARNESS.match(text) or (text == self._prompt and not stopped):
            return None
        if not stopped:
            self._timeline.interject(time, at)
            return None
        self.flush()
        self.waiting.clear()
        self._prompt = text
        return self._timeline.prompt(text, time, at, agent_id=self._agent_id)

    def say(self, text: str, time: int, at: Place) -> None:
        """Words with no call between them make one message, such as a summary and the `finish` after it."""
        if text := text.strip():
            self._words.append(text)
            self._spoken = time, at

    def spend(self, usage: Usage, message_id: str = "") -> None:
        self._usage.append((usage, message_id))

    def request(self, call: Call, origin: str = "", name: str = "") -> None:
        """The agent issued a call. Its result will go by `name`, or else by the call's id."""
        if call.tool in _FINISHING and call.tool not in self._timeline.tools:
            self.say(argument(call.arguments, "message", "final_thought", "result"), call.start, call.at)
            self._finished, self._spoken = True, (call.start, call.at)
            self._ignored.add(call.id)
            return
        self.calls += 1
        self._finished = False
        self._ignored.discard(call.id)
        self._spoken = self._spoken if self._words else (call.start, call.at)
        self.flush()
        call.cwd = call.cwd or self._cwd
        if mapping := self._timeline.tools.get(call.tool):
            describe(call, mapping)
        else:
            self.describe(call)
        name = name or call.id
        self.waiting[name if name and name not in self.waiting else f"#{self.calls}"] = call
        if not self._polls.is_poll(call):
            if is_input(call):
                call.kind, call.command = "other", ""
            self._timeline.begin(call, self._agent_id, origin)

    def take(self, identifier: str, at: Place) -> Call | None:
        """The call that a result answers: by its id, or else the oldest that waits."""
        if identifier in self.waiting:
            return self.waiting.pop(identifier)
        if identifier in self._ignored and (identifier or not self.waiting):
            return None
        if not self.waiting and identifier:  # The call was not recorded, but its failure still counts.
            self.request(Call(tool="unknown", id=identifier, at=at))
        return self.waiting.pop(next(iter(self.waiting))) if self.waiting else None

    def answer(self, call: Call, text: str, time: int, flagged: bool | None = None, oddity: str = "") -> None:
        """`oddity` names what is wrong with a result that was not understood."""
        call.end = time
        if label := _LABEL.match(text):
            text = text[label.end() :]
        if call.turn is None:
            self._polls.polled(call, text)
            return
        results.conclude(call, text, flagged)
        if call.kind == "shell":
            self._polls.watch(call, text)
            if folders := _FOLDER.findall(text[-_LONGEST_FOOTER:].replace("\r", "")):
                self._cwd = "".join(folders[-1])
        elif call.kind == "read" and not call.truncated and not call.arguments.get("view_range"):
            call.content = _viewed(call.output)
        if oddity:
            self._timeline.doubts.about(call, oddity, call.at)
        self._timeline.finish(call)

    def settle(self, call: Call, time: int) -> None:
        """As `answer`, for a call whose result the reader has filled in by itself."""
        call.end = time
        self._timeline.finish(call)

    def give_up(self, only_unnamed: bool = False) -> None:
        """No result will come for the waiting calls. Giving them now keeps the steps in order."""
        while self.waiting:
            name, call = next(iter(self.waiting.items()))
            if only_unnamed and call.id:
                break
            self._timeline.finish(self.waiting.pop(name))

    def flush(self) -> None:
        """Report the words and tokens that were held back."""
        words, self._words = self._words, []
        is_reported = self.calls or (self.records_calls and words)
        if is_reported and (words or self._usage or self._finished or not self.waiting):
            turn = self._timeline.turn(*self._spoken, self._agent_id)
            turn.model = self.model or turn.model
            for usage, message_id in self._usage:
                self._timeline.spend(turn, usage, message_id)
            self._usage.clear()
            if words:
                self._timeline.say("\n\n".join(words), *self._spoken, agent_id=self._agent_id)
            if self._finished:
                turn.reason = "completed"
        self._finished = False

    def close(self, reason: EndReason | None = None) -> None:
        self.give_up()
        if self._words or self._usage or self._finished:
            self.flush()
        if reason:
            self._timeline.stop(reason, self._agent_id)


def _viewed(output: str) -> str | None:
    """The file's text, if the output is an editor's numbered listing that starts at its first line."""
    if not output.startswith("Here's the result of running `cat -n` on "):
        return None
    lines = output.removesuffix("\n").split("\n")[1:]
    numbers = [_NUMBERED.match(line) for line in lines]
    if not lines or not all(numbers) or lines[0].split()[0] != "1":
        return None
    return "\n".join(line[number.end() :] for line, number in zip(lines, numbers, strict=True) if number)
