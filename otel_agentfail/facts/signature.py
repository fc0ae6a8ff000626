"""When two calls are the same call: a hash of the tool and its arguments, cosmetic differences aside."""

import hashlib
import re

import msgspec

from otel_agentfail.model import Call

_COSMETIC_ARGUMENTS = frozenset(
    ("description", "explanation", "justification", "instruction", "timeout", "timeout_ms", "yield_time_ms")
)
_PAGER = re.compile(r" ?(?:head|tail)(?: -n)?(?: -?\d+)?")
_LONGEST = 1_000_000
_ENCODE = msgspec.json.Encoder(order="sorted").encode


def signature(call: Call) -> str:
    """For a command, spacing, quotes, `2>&1` and a closing `| head` or `| tail` make no difference."""
    if call.kind == "shell" and call.command:
        arguments = _essence(call.command)
    elif _COSMETIC_ARGUMENTS.isdisjoint(call.arguments):
        arguments = _ENCODE(call.arguments)
    else:
        arguments = _ENCODE({k: v for k, v in call.arguments.items() if k not in _COSMETIC_ARGUMENTS})
    return hashlib.blake2b(call.tool.encode() + b"\0" + arguments, digest_size=8).hexdigest()


def _essence(command: str) -> bytes:
    if len(command) > _LONGEST:
        return command.encode()
    command = " ".join(command.split())
    piped, bar, last = command.rpartition("|")
    command = piped.removesuffix(" ") if bar and _PAGER.fullmatch(last) else command.removesuffix(";")
    return command.replace(" 2>&1", "").replace("2>&1", "").encode().translate(None, b"\"'")
