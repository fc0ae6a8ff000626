"""mini-swe-agent's trajectories, 1.x and 2.x. Its only tool is a fresh shell, whose exit code it records."""

from typing import Any

from msgspec import Struct, field

from otel_agentfail.model import Call, Place, Usage
from otel_agentfail.readers.chat.schema import Cached, Tokens
from otel_agentfail.readers.core import framing
from otel_agentfail.readers.core.reader import nanoseconds
from otel_agentfail.readers.core.records import objects
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.readers.swe.trajectories import TELLING_MESSAGES, TrajectoryReader, end_reason, text_of
from otel_agentfail.regexes import regex

_RETURN_CODE = regex(r"<returncode>(-?\d{1,10})</returncode>")
_LONGEST_HEAD = 200
"""A return code further into a result than this is part of the output."""
_OPENING = regex(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
_CLOSING = "\n```"
_TIMED_OUT = "The last command <command>"
_DENIED = ("Command not executed", "Commands not executed")
_SUBMITS = regex(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_ONLY_SUBMITS = regex(
    rf"echo [\"']?(?:{_SUBMITS.pattern})[\"']?(?: && (?:git add -A|git diff --cached|cat [\w./-]+))*"
)


class _Tokens(Tokens):
    """With the Responses API the counts have these names instead."""

    input_tokens: int | None = 0
    output_tokens: int | None = 0
    input_tokens_details: Cached | None = None

    def counted(self) -> Usage:
        cached = self.prompt_tokens_details or self.input_tokens_details or Cached()
        sent, received = self.prompt_tokens or self.input_tokens, self.completion_tokens or self.output_tokens
        return Usage(sent or 0, received or 0, cached.cached_tokens or 0)


class _Response(Struct):
    model: str | None = ""
    created: float | None = 0
    usage: _Tokens | None = None


class _Action(Struct):
    command: str = ""
    tool_call_id: str | None = ""


class _Extra(Struct):
    response: _Response | str | None = None
    actions: list[_Action] | None = None
    timestamp: float | None = 0
    returncode: int | None = None
    raw_output: str | None = None
    exception_info: str | None = ""
    exit_status: str | None = ""


class _Message(Struct):
    role: str | None = ""
    content: str | list[Any] | None = ""
    output: str | list[dict[str, Any]] | None = None
    """With the Responses API: a reply's items, or a result's text."""
    usage: _Tokens | None = None
    tool_calls: list[dict[str, Any]] | None = None
    timestamp: float | None = 0
    extra: _Extra = field(default_factory=_Extra)

    @property
    def is_reply(self) -> bool:
        return self.role == "assistant" or (self.role != "user" and self.extra.actions is not None)

    @property
    def text(self) -> str:
        if isinstance(self.output, list):
            return "\n".join(text_of(item.get("content")) for item in self.output if item.get("role"))
        return self.output or text_of(self.content)

    @property
    def time(self) -> int:
        return nanoseconds(self.extra.timestamp or self.timestamp)


class _Info(Struct):
    exit_status: str | None = ""
    mini_version: str | None = ""
    config: dict[str, Any] | None = None


class Trajectory(Struct):
    messages: list[_Message]
    info: _Info = field(default_factory=_Info)


class MiniSweAgent(TrajectoryReader[Trajectory]):
    format = agent = "mini-swe-agent"
    record_type = Trajectory
    steps_key = "messages"

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        if argument(record, "trajectory_format").startswith("mini-swe-agent"):
            return ""
        head = objects(record.get("messages"))[:TELLING_MESSAGES]
        answers = (each for each in head if each.get("role") == "user")
        return "" if any(_RETURN_CODE.match(text_of(each.get("content"))) for each in answers) else None

    def read(self, record: Trajectory, at: Place) -> None:
        messages, config = record.messages, record.info.config or {}
        self.session.version = record.info.mini_version or ""
        self.session.workspace = argument(arguments_of(config.get("environment")), "cwd")
        prompt = next((each.text for each in messages if each.role == "user"), "")
        turn = self.timeline.prompt(prompt, 0, at)
        turn.model = argument(arguments_of(config.get("model")), "model_name")
        starts = [index for index, each in enumerate(messages) if each.is_reply]
        status = record.info.exit_status or (messages[-1].extra.exit_status if messages else "")
        for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
            last = end == len(messages) and status in ("Submitted", "", None)
            if self._reply(messages[start], messages[start + 1 : end], self.place(start, at), last):
                status = "Submitted"
        if not self.timeline.doubts.calls and _RETURN_CODE.search(self.line_at(at).decode(errors="replace")):
            self.not_understood("results whose commands were not found", at)
        self.timeline.turn(0, self.place(starts[-1], at) if starts else at)
        self.timeline.stop(end_reason(status))

    def _reply(self, reply: _Message, answers: list[_Message], at: Place, last: bool) -> bool:
        """Report a reply and its calls. Returns whether it handed the work in."""
        response = reply.extra.response if isinstance(reply.extra.response, _Response) else _Response()
        time = reply.time or nanoseconds(response.created)
        turn = self.timeline.turn(time, at)
        turn.model = turn.model or response.model or ""
        if usage := response.usage or reply.usage:
            self.timeline.spend(turn, usage.counted())
        thought, actions = _actions(reply)
        calls, submits, results = [], False, iter(answers)
        for action in actions:
            call = Call(tool="bash", kind="shell", id=action.tool_call_id or "", cwd=self.session.workspace)
            call.command, call.arguments = action.command, {"command": action.command}
            answer = next(results, None)
            # Without a time of its own, a call lies at that of its reply, and how long it took is unknown.
            call.start, call.end = (reply.time, answer.time) if answer and answer.time else (0, time)
            if answer and answer.role != "exit" and _conclude(call, answer):
                calls.append(call)
            elif last and _SUBMITS.search(call.command):
                submits, call.status = True, "unknown"
                if _ONLY_SUBMITS.fullmatch(call.command):
                    call.tool, call.kind, call.status = "submit", "other", "ok"
                calls.append(call)
            elif answer is None or answer.role == "exit" or reply.extra.actions:
                calls.append(call)
        self.act(thought.strip().removeprefix("THOUGHT:"), calls, at, time, submits)
        return submits


def _actions(reply: _Message) -> tuple[str, list[_Action]]:
    """What the agent said, and what it asked to run. With several code blocks, nothing runs."""
    text, blocks, position = reply.text, [], 0
    while (opening := _OPENING.search(text, position)) and (end := text.find(_CLOSING, opening.end())) >= 0:
        blocks.append((opening.start(), text[opening.end() : end].strip()))
        position = end + len(_CLOSING)
    thought = text[: blocks[0][0]] if blocks and not reply.tool_calls else text
    if reply.extra.actions is not None:
        return thought, reply.extra.actions
    return thought, [_Action(blocks[0][1])] if len(blocks) == 1 else []


def _conclude(call: Call, answer: _Message) -> bool:
    """Fill in the call's result. False if the message is no result, such as a complaint about a bad reply."""
    text, extra = answer.text, answer.extra
    found = _RETURN_CODE.search(text, 0, _LONGEST_HEAD)
    code = int(found[1]) if found and extra.returncode is None else extra.returncode
    if extra.exception_info == "action was not executed":
        call.status = "cancelled"
    elif extra.exception_info:
        call.status, call.truncated = "error", True
        call.output = f"{extra.raw_output or ''}\n{extra.exception_info}".strip()
        call.cause = "resource_limits" if "timed out after" in extra.exception_info else ""
    elif text.startswith(_TIMED_OUT):
        printed = _between(text.rpartition("</command>")[2], "<output>\n", "\n</output>")
        call.status, call.truncated, call.cause = "error", True, "resource_limits"
        call.output = f"{printed}\nCommand timed out".strip()
    elif code is not None:
        framing.exited(call, code)
        if extra.raw_output is not None:
            call.output = extra.raw_output
        elif found and text[found.end() :].lstrip().startswith("<warning>"):
            ends = (_between(text, f"<output_{end}>\n", f"\n</output_{end}>") for end in ("head", "tail"))
            call.output, call.truncated = "\n".join(ends), True
        else:
            call.output = _between(text, "<output>\n", "</output>")
    elif text.startswith(_DENIED):
        call.status = "denied"
    else:
        return False
    return True


def _between(text: str, opening: str, closing: str) -> str:
    """From the first `opening` to the last `closing`, since what lies between may hold both."""
    return text.partition(opening)[2].rpartition(closing)[0]
