"""A session of Cline's CLI, in `ID.messages.json`.

One of its tool calls may run several commands, or read several files. Each has a result of its own, so
each becomes a call.
"""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from otel_agentfail.model import Call, Place, Usage
from otel_agentfail.readers.chat.blocks import Block, BlockReader, count, from_milliseconds
from otel_agentfail.readers.chat.schema import text_of
from otel_agentfail.readers.core import framing, records, results
from otel_agentfail.readers.core.tools import argument, command_line
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_SEVERAL = {
    "run_commands": ("command", ("commands",)),
    "read_files": ("path", ("files", "file_paths", "paths")),
    "search_codebase": ("query", ("queries",)),
}
"""By tool, what one item is called, and the arguments that may list the items."""
_EXITED = regex(rf"\[?(?:Command failed: )?Command exited with code ({framing.EXIT_CODE})\]?\s*")
_WORKSPACE = regex(r"^(?:\d+\. )?Working Directory: (.{1,400})", re.MULTILINE)
_WRAPPING = regex(r"\A<user_input[^>]{0,100}>|</user_input>\Z")


class Conversation(Struct):
    session_id: str = field(default="", name="sessionId")
    origin: Any = None
    system_prompt: str | None = ""
    messages: list[dict[str, Any]] = []


class ClineSession(BlockReader[Conversation]):
    format = "cline-cli"
    agent = "cline"
    record_type = Conversation
    record_is_session = True
    tools = {  # noqa: RUF012
        "run_commands": Tool("shell"),
        "read_files": Tool("read"),
        "search_codebase": Tool("search"),
        "editor": Tool("edit"),
    }

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self._parts: dict[str, list[str]] = {}
        """By the id of a call that waits, the ids of the calls that it became."""

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        is_ours = record.keys() >= {"version", "updated_at", "agent", "sessionId"}
        return argument(record, "sessionId") if is_ours and isinstance(record.get("messages"), list) else None

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        return path.absolute().match("data/sessions/*/*.json") and path.stem == path.absolute().parent.name

    def read(self, record: Conversation, at: Place) -> None:
        self.session.id = record.session_id or self.session.id
        self.session.version = text_of(records.dig(record.origin, "version"))
        if found := _WORKSPACE.search(record.system_prompt or ""):
            self.session.workspace = found[1].strip()
        for said in record.messages:
            self.dialogue.model = text_of(records.dig(said, "modelInfo", "id")) or self.dialogue.model
            if tokens := said.get("metrics"):
                kinds = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
                self.dialogue.spend(Usage(*(count(tokens, kind) for kind in kinds)))
            self.message(said.get("role"), said.get("content"), from_milliseconds(said.get("ts")), at)

    def prompt_in(self, text: str) -> str:
        return "" if text.startswith("[SYSTEM]") else _WRAPPING.sub("", text).strip()

    def request(self, name: str, identifier: str, given: dict[str, Any], time: int, at: Place) -> None:
        if name == "submit_and_exit":
            self._parts[identifier] = []
            self.dialogue.say(argument(given, "summary"), time, at)
            return
        items = _items(name, given)
        names = [identifier, *(f"{identifier}/{number}" for number in range(1, len(items)))]
        self._parts[identifier] = names
        for each, item in zip(names, items, strict=True):
            super().request(name, each, item, time, at)

    def result(self, name: str, block: Block, time: int, at: Place) -> None:
        names, content = self._parts.pop(name, [name]), block.get("content")
        found = records.first_value(content) if isinstance(content, str) else content
        listed = records.objects(found if isinstance(found, list) else [found])
        reports = [each for each in listed if "success" in each]
        for number, each in enumerate(names):
            own = {"report": reports[number]} if len(reports) == len(names) else {}
            super().result(each, block | own, time, at)

    def conclude(self, call: Call, block: Block) -> bool:
        if not (report := block.get("report")):
            # Of a command, a result in any other form can only say that it failed.
            return super().conclude(call, block) and (call.kind != "shell" or call.status == "error")
        if not isinstance(report["success"], bool):
            return False
        said, error = text_of(report.get("result")), argument(report, "error")
        failed = report["success"] is not True
        if call.kind == "search" and not error:
            call.output, call.status, call.empty = said, "ok", failed or said.startswith("No results found")
        elif call.kind != "shell":
            results.conclude(call, error or said, failed)
        elif exited := _EXITED.match(error):
            repeated = _EXITED.match(said)
            call.output = said[repeated.end() :] if repeated else said
            framing.exited(call, int(exited[1]) or 1)
        elif failed:
            call.output, call.status = "\n".join(filter(None, (said, error))), "error"
        else:
            call.output = said
            framing.exited(call, 0)
        return True


def _items(tool: str, given: dict[str, Any]) -> list[dict[str, Any]]:
    """The arguments of each thing that a call asks for."""
    if tool == "editor" and given.get("old_text") is None and given.get("insert_line") is None:
        return [{"path": given.get("path"), "content": given.get("new_text")}]
    key, lists = _SEVERAL.get(tool, ("", ()))
    listed = next(filter(None, map(given.get, lists)), None)
    if isinstance(listed, str) and listed.startswith('["'):  # Some models send the list as JSON text.
        listed = records.first_value(listed) or listed
    if not listed:
        return [given]
    return [_item(key, each) for each in (listed if isinstance(listed, list) else [listed])]


def _item(key: str, given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        return {key: given}
    words = given.get("args")
    return {key: command_line([given.get(key), *words])} if isinstance(words, list) and words else given
