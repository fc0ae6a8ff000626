"""A task of Cline's editor extension, in `api_conversation_history.json`.

Calls are `tool_use` blocks or XML in the model's text. A result is a `tool_result` block, or plain text in
the user's role that starts with a heading such as `[read_file for 'a.py'] Result:`. The agent ends its turn
by calling a tool that speaks to the person, and the person's answer comes as that tool's result.
"""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from otel_agentfail.model import Call, Place, Usage
from otel_agentfail.readers.chat.blocks import Block, BlockReader, blocks_of, count, from_milliseconds
from otel_agentfail.readers.chat.schema import text_of
from otel_agentfail.readers.cline import tools
from otel_agentfail.readers.core import records
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

_HISTORY = "api_conversation_history.json"
_SIDECARS = ("ui_messages.json", "task_metadata.json", "context_history.json", "history_item.json")
_DETAILS = "<environment_details>"
_EDITOR = regex(r"^# [\w -]{1,40} Visible Files\r?$", re.MULTILINE)
_WORKSPACE = regex(r"^# Current (?:Working|Workspace) Directory \((.{1,400})\) Files", re.MULTILINE)
_HEADING = regex(r"\[(\w+)(?:\]|\s.*?\]) Result:(?:\n|\Z)", re.DOTALL)
_NOT_RUN = regex(r"Skipping tool \[(\w+)|Tool \[(\w+)\] was not executed")
_WORDS = regex(r"<(task|feedback|answer|user_message)>")
_ADDED = (_DETAILS, "# task_progress", "# TODO LIST", "# Todo List", "[TASK RESUMPTION]", "<hook_context")
_HEADED_AS = {"subagents": "use_subagents"}


class Said(Struct, rename="camel"):
    role: str = ""
    type: str = ""
    content: Any = None
    ts: float | None = None
    model_info: Any = None
    metrics: Any = None


class ClineTask(BlockReader[Said]):
    format = "cline"
    agent = "cline"
    record_type = Said

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._spoken: set[str] = set()
        """The ids of the calls that only spoke to the person."""

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        texts = records.text_parts(record.get("content")) if record.get("role") == "user" else []
        return "" if any(_DETAILS in text and _EDITOR.search(text) for text in texts) else None

    @staticmethod
    def owner(path: Path, session: str) -> str:
        return path.parent.name if path.name == _HISTORY and path.parent.parent.name == "tasks" else session

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        return path.name in _SIDECARS and path.absolute().parent.parent.name == "tasks"

    def read(self, record: Said, at: Place) -> None:
        if record.type and not record.role:
            self.note_if_unknown(record.type, at)
            return
        self.dialogue.model = text_of(records.dig(record.model_info, "modelId")) or self.dialogue.model
        if tokens := records.dig(record.metrics, "tokens"):
            cached = count(tokens, "cached")
            self.dialogue.spend(Usage(count(tokens, "prompt") + cached, count(tokens, "completion"), cached))
        self.message(record.role, record.content, from_milliseconds(record.ts), at)

    def describe(self, call: Call) -> None:
        tools.describe(call)

    def reply(self, blocks: list[Block], time: int, at: Place) -> None:
        self.dialogue.give_up()
        if not any(block.get("type") == "tool_use" for block in blocks):
            blocks = [each for block in blocks for each in _with_written_calls(block)]
        super().reply(blocks, time, at)

    def request(self, name: str, identifier: str, given: dict[str, Any], time: int, at: Place) -> None:
        if name in tools.SPEAKING:
            self._spoken.add(identifier)
            self.dialogue.say(argument(given, tools.SPEAKING[name]), time, at)
        else:
            super().request(name, identifier, given, time, at)

    def respond(self, blocks: list[Block], time: int, at: Place) -> None:
        words = []
        for block in _with_whole_results(blocks):
            text = argument(block, "text")
            if block.get("type") == "tool_result":
                words.append(self._take(block, time, at))
            elif block.get("type") != "text":
                self.pass_over(block, at)
            elif not text.startswith(_DETAILS):
                words.append(text)
            if not self.session.workspace and (found := _WORKSPACE.search(text)):
                self.session.workspace = found[1]
        self.dialogue.hear(next(filter(None, map(self.prompt_in, words)), ""), time, at)

    def prompt_in(self, text: str) -> str:
        found = _WORDS.search(text)
        return text[found.end() :].partition(f"</{found[1]}>")[0].strip() if found else ""

    def _take(self, block: Block, time: int, at: Place) -> str:
        """Give a result to its call. Returns its text if that may hold words of the person's."""
        text, name = text_of(block.get("content")), argument(block, "tool_use_id")
        heading = _HEADING.match(text) or _NOT_RUN.match(text)
        tool = heading[heading.lastindex or 0] if heading else ""
        if tool in tools.SPEAKING or (name and name in self._spoken):
            return text
        if name not in self.dialogue.waiting:
            tool = _HEADED_AS.get(tool, tool)
            name = next((key for key, call in self.dialogue.waiting.items() if call.tool == tool), "")
        call = self.dialogue.waiting.get(name)
        self.result(name, block, time, at)
        return text if call and call.status == "denied" else ""

    def conclude(self, call: Call, block: Block) -> bool:
        text = text_of(block.get("content"))
        if heading := _HEADING.match(text):
            text = text[heading.end() :]
        if _NOT_RUN.match(text):
            call.output, call.status = text, "cancelled"
        else:
            tools.conclude(call, text.strip(), block.get("is_error") is True)
        return "content" in block


def _with_written_calls(block: Block) -> list[Block]:
    if block.get("type") != "text":
        return [block]
    words, calls = tools.written_calls(argument(block, "text"))
    return [*blocks_of(words), *({"type": "tool_use", "name": name, "input": given} for name, given in calls)]


def _with_whole_results(blocks: list[Block]) -> list[Block]:
    """Make `tool_result` blocks of results in plain text. A heading may have a block of its own."""
    found: list[Block] = []
    is_headed = False
    for block in blocks:
        text = argument(block, "text")
        heading = _HEADING.match(text)
        if heading or _NOT_RUN.match(text):
            found.append({"type": "tool_result", "content": text})
        elif is_headed and text and not text.lstrip().startswith(_ADDED):
            found[-1]["content"] = f"{found[-1]['content'].rstrip()}\n{text}"
        else:
            found.append(block)
        is_headed = heading is not None and heading.end() == len(text)
    return found
