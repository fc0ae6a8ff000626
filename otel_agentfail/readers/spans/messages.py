"""What a model or agent span records of the conversation: words, tool calls and their results."""

from typing import Any, Final

from msgspec import Struct

from otel_agentfail.readers.spans.record import SpanRecord, parsed
from otel_agentfail.regexes import regex

_DEEPEST: Final = 10
_SENT: Final = ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt")
_RECEIVED: Final = ("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "gen_ai.completion")
_ANSWERS: Final = ("output.value", "traceloop.entity.output", "final_result", "response.model_output")
_FLATTENED: Final = regex(
    r"(?:(gen_ai\.prompt|llm\.input_messages)|gen_ai\.completion|llm\.output_messages)"
    r"\.(\d{1,6})\.(?:message\.)?(?:(tool_calls|contents)\.(\d{1,6})\.)?(?:.*\.)?(\w+)$"
)
_EVENT_ROLES: Final = {
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
}
_CALLS: Final = ("functionCall", "function_call", "toolUse")
_RESULTS: Final = ("functionResponse", "function_response", "toolResult")
_NESTED: Final = ("messages", "choices", "message", "contents", "parts", "content", "output", "tool_calls")


class ToolRequest(Struct):
    id: str
    tool: str
    arguments: Any


class ToolResult(Struct):
    value: Any
    failed: bool = False


class Exchange(Struct):
    """What a series of messages holds since a person last spoke in it."""

    words: list[str] = []
    """Those of the assistant's last message."""
    requests: list[ToolRequest] = []
    results: dict[str, ToolResult] = {}

    @property
    def text(self) -> str:
        return "\n".join(self.words)


def sent(span: SpanRecord) -> Exchange:
    events = [{"role": _EVENT_ROLES[name]} | body for name, body in span.events if name in _EVENT_ROLES]
    return _read(span.get(*_SENT) or _unflatten(span, sent=True) or events)


def received(span: SpanRecord) -> Exchange:
    events = [body for name, body in span.events if name == "gen_ai.choice"]
    return _read(span.get(*_RECEIVED) or _unflatten(span, sent=False) or events or span.get(*_ANSWERS))


def _read(messages: Any) -> Exchange:
    exchange = Exchange()
    _walk(messages, "assistant", exchange, 0)
    return exchange


def _unflatten(span: SpanRecord, sent: bool) -> list[dict[str, Any]]:
    """OpenInference and Traceloop give each leaf of each message an attribute."""
    messages: dict[int, dict[Any, Any]] = {}
    for key, value in span.attributes.items():
        if (found := _FLATTENED.match(key)) and bool(found[1]) == sent:
            target = messages.setdefault(int(found[2]), {})
            if found[3]:
                blank = {"type": "tool_call"} if found[3] == "tool_calls" else {}
                target = target.setdefault(("part", found[3], int(found[4])), blank)
            target[found[5]] = value
    return [
        message | {"parts": [message[key] for key in sorted(k for k in message if isinstance(k, tuple))]}
        for _, message in sorted(messages.items())
    ]


def _walk(node: Any, role: str, exchange: Exchange, depth: int) -> None:
    if depth > _DEEPEST:
        return
    if isinstance(node, str) and isinstance(inner := parsed(node), list | dict):
        node = inner
    if isinstance(node, list):
        for item in node:
            _walk(item, role, exchange, depth + 1)
    elif isinstance(node, dict):
        _part(node, role, exchange, depth)
    elif isinstance(node, str) and node.strip():
        if role in ("assistant", "model", "ai"):
            exchange.words.append(node)
        elif role in ("user", "human"):
            exchange.words, exchange.requests = [], []


def _part(node: dict[str, Any], role: str, exchange: Exchange, depth: int) -> None:
    kind = node.get("type")
    if kind in ("reasoning", "thinking") or node.get("thought"):
        return
    if own := _first(node, "role") or (kind if kind in ("ai", "human", "system", "tool") else None):
        role, exchange.words = str(own), []
    call, result = _first(node, *_CALLS), _first(node, *_RESULTS)
    identifier = ("tool_call_id", "tool_use_id", "toolUseId", "call_id", "id")
    if isinstance(call, dict) or kind in ("tool_call", "tool_use", "function", "function_call"):
        call = call if isinstance(call, dict) else node
        function = inner if isinstance(inner := call.get("function"), dict) else call
        arguments = _first(function, "arguments", "args", "input")
        exchange.requests.append(ToolRequest(_name(call, *identifier), _name(function, "name"), arguments))
    elif (
        isinstance(result, dict)
        or kind in ("tool_call_response", "tool_result", "function_call_output")
        or (role == "tool" and _name(node, *identifier))
    ):
        result = result if isinstance(result, dict) else node
        value = _first(result, "response", "result", "content", "output", "parts")
        failed = result.get("is_error") is True or result.get("status") == "error"
        exchange.results[_name(result, *identifier)] = ToolResult(value, failed)
    else:
        for key in ("text", *_NESTED):
            if key in node:
                _walk(node[key], role, exchange, depth + 1)


def _first(node: dict[str, Any], *keys: str) -> Any:
    return next((node[key] for key in keys if node.get(key) is not None), None)


def _name(node: dict[str, Any], *keys: str) -> str:
    return value if isinstance(value := _first(node, *keys), str) else ""
