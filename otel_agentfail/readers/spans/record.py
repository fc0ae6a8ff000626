"""A span free of its wire format, what part it plays, and which of its attributes are content."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final, Literal

from msgspec import Struct

from otel_agentfail.model import Place, Usage
from otel_agentfail.readers.core import records
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

Role = Literal["agent", "model", "tool", "detail", ""]
"""A `detail` is a child of a tool span that says how the call went."""

CLAUDE_TURN: Final = "claude_code.interaction"
CLAUDE_TOOL: Final = "claude_code.tool"
CLAUDE_RUN: Final = "claude_code.tool.execution"
CLAUDE_APPROVAL: Final = "claude_code.tool.blocked_on_user"
ADK_SUMMARY: Final = "execute_tool (merged)"
"""ADK's summary of parallel calls."""
CALL_KEYS: Final = ("gen_ai.tool.name", "gen_ai.tool.call.id", "tool.name")
_BY_NAME: Final[dict[str, Role]] = {
    CLAUDE_TURN: "agent",
    CLAUDE_TOOL: "tool",
    CLAUDE_RUN: "detail",
    CLAUDE_APPROVAL: "detail",
    "claude_code.llm_request": "model",
    ADK_SUMMARY: "",
    "call_llm": "model",
}
_BY_FIRST_WORD: Final[dict[str, Role]] = {"execute_tool": "tool", "invoke_agent": "agent"}
_BY_VALUE: Final[dict[str, Role]] = {
    **dict.fromkeys(("execute_tool", "tool_call", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent_call", "agent", "workflow"), "agent"),
    **dict.fromkeys(
        ("chat", "text_completion", "generate_content", "llm_call", "llm", "completion"), "model"
    ),
}
ROLE_KEYS: Final = (
    "gen_ai.operation.name",
    "openinference.span.kind",
    "traceloop.span.kind",
    "llm.request.type",
)
SESSION_KEYS: Final = (
    "session.id",  # First, since Claude Code gives each subagent a conversation id of its own.
    "gen_ai.conversation.id",
    "gcp.vertex.agent.session_id",
    "traceloop.association.properties.session_id",
    "conversation.id",
)
WORKSPACE_KEYS: Final = ("agentfail.workspace", "process.working_directory")
MODEL_KEYS: Final = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "model")
_TOKENS: Final = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "input_tokens"),
    (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
        "output_tokens",
    ),
    (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
        "cache_read_tokens",
    ),
    (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
        "cache_creation_tokens",
    ),
)
"""The keys for each field of `Usage`, in its order."""
_WITHHELD: Final = ("<REDACTED>", "__REDACTED__", "<not specified>", "<not serializable>", "N/A")
_CONTENT: Final = words("""args arguments argv0 body cmd command completion content context definitions
    description diff directory documents error events headers input instructions message messages metadata
    output parameters path prompt prompts query request response result schema stacktrace statement stderr
    stdout text tools url workspace""")
_HARMLESS: Final = regex(r"gen_ai\.(?:request|response|usage)\.|.*[._](?:id|length|tokens)$")


class SpanRecord(Struct, kw_only=True):
    """A span. Attribute values are plain, and may be lists and maps."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    role: Role
    start: int
    end: int
    failed: bool = False
    status_message: str = ""
    attributes: dict[str, Any] = {}
    events: list[tuple[str, dict[str, Any]]] = []
    resource: Mapping[str, Any] = {}
    at: Place = Place()

    def get(self, *keys: str) -> Any:
        """The first of these that was captured, on the span or else on one of its events."""
        for attributes in (self.attributes, *(attributes for _, attributes in self.events)):
            for key in keys:
                if (value := attributes.get(key)) is not None and value not in _WITHHELD:
                    return value
        return None

    def text(self, *keys: str) -> str:
        return value if isinstance(value := self.get(*keys), str) else ""

    def usage(self) -> Usage:
        counts = [value if type(value := self.get(*keys)) is int and value > 0 else 0 for keys in _TOKENS]
        if _TOKENS[0][0] not in self.attributes and "input_tokens" in self.attributes:
            counts[0] += counts[2] + counts[3]  # Anthropic's own count leaves the cache out.
        return Usage(*counts)


def role(name: str, attributes: Mapping[str, Any]) -> Role:
    """The part that a span plays. Of its attributes, only the `ROLE_KEYS` are needed."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    for key in ROLE_KEYS:
        if isinstance(value := attributes.get(key), str) and (found := _BY_VALUE.get(value.lower())):
            return found
    return _BY_FIRST_WORD.get(name.partition(" ")[0], "")


@lru_cache(maxsize=1024)
def is_content(key: str) -> bool:
    """Whether an attribute may hold content. Every producer has its own keys, so we go by their words."""
    return not _HARMLESS.match(key) and not _CONTENT.isdisjoint(re.split(r"[._-]", key.lower()))


def parsed(value: Any) -> Any:
    """Content may be structured, or JSON text of the same."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        data = value.encode(errors="replace")
        if records.is_json(data) and (found := records.values(data)[0]):
            return found[0]
    return value
