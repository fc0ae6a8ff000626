"""Whether something of a type that no reader knows looks like a tool call or a result."""

from typing import Any, Literal

from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

Shape = Literal["call", "result"]

_PUNCTUATION = regex(r"[^a-z]")
_RESULT_TYPE = regex(r"(?:tool|function|call)(?:result|response|output|return)|observation(?:event)?$")
_CALL_TYPE = regex(r"(?:tool|function)(?:use|call|request|invocation|execution)|actionevent")
_NAMES = words("name tool toolname function")
_ARGUMENTS = words("input arguments args parameters params toolinput")
_CALL_IDS = words("callid toolcallid tooluseid toolid")
_RESULTS = words("output result content observation response error success iserror")
_DEEDS = words("action changes command input")
_EXIT_CODES = words("exitcode returncode")
_HOLDERS: dict[str, Shape] = {
    **dict.fromkeys(words("toolcalls toolcall tooluse functioncall toolrequests"), "call"),
    **dict.fromkeys(words("toolresults toolresult functionresponse"), "result"),
}
_DECISIVE = words("type role iserror success status content output result") | _EXIT_CODES | _HOLDERS.keys()
_IN_RESULT_BLOCK = words("type tool_use_id content is_error cache_control")
_DEEPEST = 8


def _plain(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower())


def of_type(kind: str) -> Shape | None:
    """Going by the name of a type alone."""
    if _RESULT_TYPE.search(_plain(kind)):
        return "result"
    return "call" if kind.endswith("_call") or _CALL_TYPE.search(_plain(kind)) else None


def of_value(value: Any, only: Shape | None = None, depth: int = _DEEPEST) -> Shape | None:
    """Going by the keys of a JSON value, and of the values inside it. A list of `tools` only offers them."""
    if not depth or not isinstance(value, dict | list):
        return None
    if isinstance(value, dict) and (shape := _of_object(value)) and only in (None, shape):
        return shape
    inner = (each for key, each in value.items() if key != "tools") if isinstance(value, dict) else value
    return next(filter(None, (of_value(each, only, depth - 1) for each in inner)), None)


def is_decisive(field: str) -> bool:
    """Whether a field of this name tells that there was a call, or how it ended."""
    return _plain(field) in _DECISIVE


def oddity(block: dict[str, Any]) -> str:
    """What keeps us from trusting a `tool_result` block, in which no `is_error` means success, or ""."""
    flag, others = block.get("is_error"), sorted(block.keys() - _IN_RESULT_BLOCK)
    if not isinstance(flag, bool | None):
        return "`is_error` in a new form"
    others = [key for key in others if "content" not in block or (flag is None and block[key] is True)]
    return f"tool_result with `{others[0]}`" if others else ""


def _is_schema(value: object) -> bool:
    """A tool's definition has a name and parameters too."""
    return isinstance(value, dict) and "properties" in value


def _of_object(value: dict[str, Any]) -> Shape | None:
    keys = {_plain(key): each for key, each in value.items() if each is not None and not _is_schema(each)}
    if isinstance(kind := value.get("type"), str) and (shape := of_type(kind)):
        return shape
    has_id = not _CALL_IDS.isdisjoint(keys)
    if (has_id or not _NAMES.isdisjoint(keys)) and not _ARGUMENTS.isdisjoint(keys):
        return "call"
    if "status" in keys and not _DEEDS.isdisjoint(keys):
        return "call"
    if (has_id and not _RESULTS.isdisjoint(keys)) or not _EXIT_CODES.isdisjoint(keys):
        return "result"
    return next((_HOLDERS[key] for key in keys if key in _HOLDERS and keys[key]), None)
