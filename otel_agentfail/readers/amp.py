"""Amp's threads, as it stores and exports them: one document, with each result under `run`."""

from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from otel_agentfail.model import Call, EndReason, Place, Status, Usage
from otel_agentfail.readers.chat.blocks import IDLE_BLOCKS, Block, BlockReader, count, from_milliseconds
from otel_agentfail.readers.chat.schema import text_of
from otel_agentfail.readers.core import framing, records, results
from otel_agentfail.readers.core.reader import nanoseconds
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Tool

_NOT_DONE: dict[str, Status] = {
    "error": "error",
    "rejected-by-user": "denied",
    "cancelled": "interrupted",
    "cancellation-requested": "interrupted",
    "in-progress": "no_result",
    "queued": "no_result",
    "blocked-on-user": "no_result",
}
_ENDINGS: dict[str, EndReason] = {"cancelled": "interrupted", "error": "error"}
_SCHEME = regex(r"^file://(?:/(?=[A-Za-z]:))?")


class Thread(Struct):
    id: str = ""
    created: float | None = None
    messages: list[dict[str, Any]] = []
    env: Any = None


class AmpThread(BlockReader[Thread]):
    format = "amp"
    agent = "amp"
    record_type = Thread
    record_is_session = True
    known_types = IDLE_BLOCKS | {"info"}
    tools = {"undo_edit": Tool("edit"), "apply_patch": Tool("edit", {"patch": "patchText"})}  # noqa: RUF012
    result_id = "toolUseID"

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        is_thread = argument(record, "id").startswith("T-") and record.keys() & {"v", "created"}
        return record["id"] if is_thread and isinstance(record.get("messages"), list) else None

    def read(self, record: Thread, at: Place) -> None:
        self.session.id = record.id or self.session.id
        folder = text_of(records.dig(record.env, "initial", "trees", 0, "uri"))
        self.session.workspace = _SCHEME.sub("", unquote(folder))
        self.session.version = text_of(records.dig(record.env, "initial", "platform", "clientVersion"))
        time = from_milliseconds(record.created)
        for said in record.messages:
            # A result has no time of its own, so it gets that of its call.
            usage = arguments_of(said.get("usage"))
            sent = from_milliseconds(records.dig(said, "meta", "sentAt"))
            time = sent or nanoseconds(argument(usage, "timestamp")) or time
            if usage:
                self.dialogue.model = argument(usage, "model") or self.dialogue.model
                self.dialogue.spend(_tokens(usage))
            self.reason = _ENDINGS.get(text_of(records.dig(said, "state", "type")))
            self.message(said.get("role"), said.get("content"), time, at)

    def conclude(self, call: Call, block: Block) -> bool:
        run = arguments_of(block.get("run"))
        status, result = argument(run, "status"), run.get("result")
        if status in _NOT_DONE:
            error = run.get("error") or run.get("reason") or result
            call.output = text_of(records.dig(error, "message") or error)
            call.status = _NOT_DONE[status]
            return True
        found = result if isinstance(result, dict) else {}
        text = text_of(next((found[key] for key in ("output", "content", "diff") if key in found), result))
        if call.kind == "shell" and (code := records.whole_number(found.get("exitCode"))) is not None:
            call.output, call.truncated = text, bool(found.get("truncation"))
            framing.exited(call, code)
        elif call.kind == "shell":
            call.output, call.status = text, "unknown"
            return status == "done" and found.get("running") is True
        else:
            results.conclude(call, text, found.get("success") is False)
            call.empty = True if call.kind == "search" and result == [] else call.empty
        return status == "done"


def _tokens(usage: dict[str, Any]) -> Usage:
    read, written = count(usage, "cacheReadInputTokens"), count(usage, "cacheCreationInputTokens")
    return Usage(count(usage, "inputTokens") + read + written, count(usage, "outputTokens"), read, written)
