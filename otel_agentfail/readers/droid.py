"""Factory Droid's session files: a header, then a line for each message."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from otel_agentfail.model import Call, Place, Status
from otel_agentfail.readers.chat.blocks import IDLE_BLOCKS, Block, BlockReader
from otel_agentfail.readers.chat.schema import text_of
from otel_agentfail.readers.core import framing
from otel_agentfail.readers.core.reader import nanoseconds
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_SETTINGS = regex(r"[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\.settings\.json(?:\.bak)?")
_FAILED = regex(rf"(?:Error: )?Command failed \(exit code: ({framing.EXIT_CODE})\)\n?")
_EXITED = regex(rf"\[Process exited with code ({framing.EXIT_CODE})\]\s*\Z")
_STOPPED = regex(
    r"(?:Error: )?(?:Tool execution (?:was )?|Request |Command )"
    r"(?:(?P<denied>rejected|denied)|(?P<interrupted>cancell?ed|interrupted)) by (?:the )?user"
)
_BY_GROUP: dict[str | None, Status] = {"denied": "denied", "interrupted": "interrupted"}


class Line(Struct):
    type: str = ""
    timestamp: str | None = None
    cwd: str | None = ""
    message: Any = None


class DroidSession(BlockReader[Line]):
    format = "droid"
    agent = "droid"
    record_type = Line
    known_types = IDLE_BLOCKS | {"todo_state", "compaction_state", "session_end", "system"}
    tools = {"Execute": Tool("shell"), "Create": Tool("edit")}  # noqa: RUF012

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        is_header = record.get("type") == "session_start" and record.keys() & {"title", "sessionTitle"}
        return argument(record, "id") if is_header else None

    @staticmethod
    def is_sidecar(path: Path) -> bool:
        return path.name == ".favorites" or _SETTINGS.fullmatch(path.name) is not None

    def read(self, record: Line, at: Place) -> None:
        if record.type == "session_start":
            self.session.workspace = record.cwd or ""
        elif record.type == "message" or isinstance(record.message, dict):
            said = record.message if isinstance(record.message, dict) else {}
            self.dialogue.model = argument(said, "modelId") or self.dialogue.model
            self.message(said.get("role"), said.get("content"), nanoseconds(record.timestamp), at)
        else:
            self.note_if_unknown(record.type, at)

    def conclude(self, call: Call, block: Block) -> bool:
        text = text_of(block.get("content"))
        exited = _EXITED.search(text) if call.kind == "shell" else None
        failed = _FAILED.match(text) if call.kind == "shell" else None
        if coded := exited or failed:
            code = int(coded[1])
            start = failed.end() if failed and code else 0
            call.output = text[start : exited.start() if exited else None].rstrip()
            framing.exited(call, code)
        elif stopped := _STOPPED.match(text):
            call.output, call.status = text, _BY_GROUP[stopped.lastgroup]
        else:
            return super().conclude(call, block)
        return True
