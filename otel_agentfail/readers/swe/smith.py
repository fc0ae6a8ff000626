"""SWE-agent's sessions as message lists, which is how SWE-smith ships them.

A call is a real tool call, a `<function=...>` block, or a command between backticks.
"""

import re
from typing import Any

from msgspec import Struct

from otel_agentfail.model import Call, EndReason, Place
from otel_agentfail.readers.core import records
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.readers.swe.agent import uploaded_folder
from otel_agentfail.readers.swe.console import Console
from otel_agentfail.readers.swe.trajectories import TELLING_MESSAGES, TrajectoryReader, end_reason, text_of
from otel_agentfail.regexes import regex

_OBSERVATION = "OBSERVATION:"
_SHELL_PROMPT = regex(r"\(Open file: .*\)\n\(Current directory: (.*)\)\nbash-\$\s*")
_FUNCTION = regex(r"<function=([\w-]+)>")
_PARAMETER = regex(r"<parameter=([\w-]+)>")
_ON_OWN_LINES = ("old_str", "new_str", "file_text")
_FENCE = regex(r"^```(\S*)[ \t\r]*$", re.M)
_MALFORMED = (
    "Your output was not formatted correctly",
    "Your action could not be parsed",
    "Your last output did not use any tool calls",
    "Your last output included multiple tool calls",
)
_HARNESS_EXITS = ("Exit due to ", "Exiting due to ")
_INVENTED_ENDING = (
    "Since we have successfully fixed the issue and verified it works, let's submit the changes:\n\n"
    "<function=submit>\n</function>"
)
"""SWE-smith's converter puts this in the place of an exit at the cost limit. No model said it."""


class Row(Struct):
    messages: str | list[dict[str, Any]]
    model: str | None = ""


class SweSmith(TrajectoryReader[Row]):
    format = "swe-smith"
    agent = "swe-agent"
    record_type = Row
    steps_key = "messages"

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        messages = _listed(record.get("messages"))[:TELLING_MESSAGES]
        if any("message_type" in message and "agent" in message for message in messages):
            return ""
        asked = [text_of(each.get("content")) for each in messages if each.get("role") in ("user", "tool")]
        if any(_unframed(text)[1] for text in asked):
            return ""
        # OpenHands once framed its results in the same way, but its tools have other names.
        if "tools" in record or any("execute_bash" in str(message) for message in messages):
            return None
        framed = any(text.startswith(_OBSERVATION) for text in asked)
        return "" if framed and ("traj_id" in record or any(map(uploaded_folder, asked))) else None

    def read(self, record: Row, at: Place) -> None:
        messages = _listed(record.messages)
        starts = [index for index, each in enumerate(messages) if _is_reply(each)]
        if not starts:
            self.skip(at, "its `messages` hold no reply of an agent")
            return
        asked = [each for each in messages[: starts[0]] if each.get("role") == "user"]
        prompt, folder = _unframed(text_of(asked[-1].get("content")) if asked else "")
        console = Console()
        self.session.workspace = console.cwd = folder or uploaded_folder(prompt)
        self.timeline.prompt(prompt, 0, at).model = record.model or ""
        reason: EndReason = "incomplete"
        for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
            reason = self._reply(console, messages[start], messages[start + 1 : end], self.place(start, at))
        self.timeline.turn(0, self.place(starts[-1], at))
        self.timeline.stop(reason)

    def _reply(
        self, console: Console, reply: dict[str, Any], answers: list[dict[str, Any]], at: Place
    ) -> EndReason:
        """Report a reply's calls. Returns how the session ended, if this reply is its last."""
        text = text_of(reply.get("content"))
        if text.strip() == _INVENTED_ENDING:
            return "budget"
        if text.startswith(_HARNESS_EXITS):
            return end_reason(text.partition("\n")[0])
        results = [_unframed(text_of(each.get("content"))) for each in answers]
        outputs = [output for output, _ in results]
        if outputs and outputs[0].startswith(_MALFORMED):
            return "incomplete"
        thought, calls = _calls(console, reply, text, outputs)
        console.cwd = (results[-1][1] if results else "") or console.cwd
        submits = False
        for call in calls:
            if call.tool == "submit":  # The converter drops the last result, which is the patch.
                call.status, submits = "ok", True
        self.act(thought, calls, at, submits=submits)
        return "completed" if submits else "incomplete"


def _listed(messages: object) -> list[dict[str, Any]]:
    return records.objects(records.first_value(messages) if isinstance(messages, str) else messages)


def _is_reply(message: dict[str, Any]) -> bool:
    return message.get("role") == "assistant" and not message.get("is_demo")


def _unframed(text: str) -> tuple[str, str]:
    """A result without the templates around it, and the working folder if they name it."""
    text = text.removeprefix(_OBSERVATION).lstrip("\r\n")
    start = text.rfind("(Open file: ")
    prompt = _SHELL_PROMPT.fullmatch(text, start) if start >= 0 else None
    return (text[:start], prompt[1]) if prompt else (text, "")


def _calls(console: Console, reply: dict[str, Any], text: str, outputs: list[str]) -> tuple[str, list[Call]]:
    """What the agent said, and what it did. Results come in the order of their calls."""
    results, calls = iter(outputs), []
    for request in records.objects(reply.get("tool_calls")):
        function = arguments_of(request.get("function"))
        name, given = argument(function, "name") or "unknown", arguments_of(function.get("arguments"))
        calls.append(console.called(name, given, next(results, None)))
        calls[-1].id = argument(request, "id")
    if calls:
        return text, calls
    thought, *blocks = _FUNCTION.split(text)
    if blocks:
        named = zip(blocks[::2], blocks[1::2], strict=True)
        return thought, [console.called(name, _parameters(body), next(results, None)) for name, body in named]
    thought, action = _fenced(text)
    return thought, [console.typed(action, next(results, None))] if action.strip() else []


def _parameters(body: str) -> dict[str, Any]:
    parts, given = _PARAMETER.split(body)[1:], {}
    for name, rest in zip(parts[::2], parts[1::2], strict=True):
        value = rest.rsplit("</parameter>", 1)[0]
        given[name] = value.removeprefix("\n").removesuffix("\n") if name in _ON_OWN_LINES else value
    return given


def _fenced(text: str) -> tuple[str, str]:
    """The words before the last code block that is in no other, and that block."""
    thought, editor, rest = text.rpartition("```\nstr_replace_editor ")
    if editor and rest.rstrip().endswith("```"):  # The text of a file may hold fences of its own.
        return thought, "str_replace_editor " + rest.rstrip().removesuffix("```")
    opened: list[re.Match[str]] = []
    said, start, end = len(text), 0, 0
    for fence in _FENCE.finditer(text):
        if not opened or fence[1]:
            opened.append(fence)
        elif (first := opened.pop()) and not opened:
            said, start, end = first.start(), first.end(), fence.start()
    return text[:said], text[start:end]
