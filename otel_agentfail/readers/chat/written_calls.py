"""Calls that a model wrote into its text, where the harness offered it no tool calling."""

from typing import Any

from otel_agentfail.readers.core.records import objects
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.regexes import regex

_Request = tuple[str, dict[str, Any]]

_NAME = regex(r"([\w.-]{1,80})>")


def extract(text: str) -> tuple[str, list[_Request]]:
    """What the model said apart from its calls, and each call's tool and arguments."""
    for opening, parse in (("<function=", _tagged), ("<tool_call>", _json)):
        words, *parts = text.split(opening)
        if requests := list(filter(None, map(parse, parts))):
            return words.strip().removesuffix("<tool_call>"), requests
    return _terminus(text) if '"keystrokes"' in text or '"task_complete"' in text else (text, [])


def _tagged(part: str) -> _Request | None:
    if not (name := _NAME.match(part)):
        return None
    given = {}
    for parameter in part.partition("</function>")[0].split("<parameter=")[1:]:
        if key := _NAME.match(parameter):
            value = parameter[key.end() :].partition("</parameter>")[0]
            given[key[1]] = value.removeprefix("\n").removesuffix("\n")
    return name[1], given


def _json(part: str) -> _Request | None:
    found = arguments_of(part.partition("</tool_call>")[0])
    name = argument(found, "name")
    return (name, arguments_of(found.get("arguments"))) if name else None


def _terminus(text: str) -> tuple[str, list[_Request]]:
    """Terminus runs nothing of a reply that lacks one of these keys."""
    reply = arguments_of(text[text.find("{") : text.rfind("}") + 1])
    if not reply.keys() >= {"analysis", "plan", "commands"}:
        return text, []
    requests = [("bash_command", command) for command in objects(reply["commands"])]
    if reply.get("task_complete") is True:
        requests.append(("mark_task_complete", {}))
    return f"{argument(reply, 'analysis')}\n{argument(reply, 'plan')}", requests
