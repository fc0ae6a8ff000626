"""When two calls are the same call, and two failures the same failure: hashes of what matters."""

import hashlib

import msgspec

from otel_agentfail.model import Call, derive_id
from otel_agentfail.regexes import regex

_TIME_LIMITS = ("timeout", "timeout_ms", "yield_time_ms")
_COSMETIC_ARGUMENTS = frozenset(("description", "explanation", "justification", "instruction", *_TIME_LIMITS))
_SANDBOX_SWITCHES = ("with_escalated_permissions", "dangerouslyDisableSandbox")
_VOLATILE = regex(
    r"(?=[/\da-f])(?:"  # Looking at the first character alone halves the time.
    r"/(?:tmp|var/folders)/\S{1,200}"  # temporary files
    r"|\b(?:0x)?[0-9a-f]{7,64}\b|\d{4,20}"  # addresses, hashes, ports and process ids
    r"|\d{1,3}(?:[.:]\d{1,9}){1,3}|\d{1,3} ?m?s\b)"  # times and durations
)
_LAST_LINES, _LAST_CHARACTERS = 40, 8_000
_CUT = regex(r" ?(?:head|tail)(?: -n)?(?: -?\d+)?")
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


def failure_signature(call: Call, *, timed_out: bool) -> str:
    """It differs for a retry in another folder, outside the sandbox, or with more time after a timeout."""
    arguments = call.arguments
    escalated = arguments.get("sandbox_permissions") == "require_escalated" or any(
        arguments.get(name) is True for name in _SANDBOX_SWITCHES
    )
    limits = [arguments.get(name) for name in _TIME_LIMITS] if timed_out else []
    ending = "\n".join(call.output[-_LAST_CHARACTERS:].strip().splitlines()[-_LAST_LINES:])
    # Sorted, because tests that run in parallel report in any order.
    words = sorted(_VOLATILE.sub("", ending).split())
    return derive_id(8, call.cwd, escalated, limits, " ".join(words))


def _essence(command: str) -> bytes:
    if len(command) > _LONGEST:
        return command.encode()
    command = " ".join(command.split())
    piped, bar, last = command.rpartition("|")
    command = piped.removesuffix(" ") if bar and _CUT.fullmatch(last) else command.removesuffix(";")
    return command.replace(" 2>&1", "").replace("2>&1", "").encode().translate(None, b"\"'")
