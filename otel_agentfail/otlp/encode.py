"""From a step to its span. This is where the privacy classes of the field registry are enforced.

For speed, a span is joined from pieces in wire format, and the pieces that repeat are cached. Each field is
sent as it is, replaced by its keyed hash ("sealed"), or left out and named in a list of missing fields.
In a text that is sent, each secret is replaced by its keyed hash, so that rules can still compare the text.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from itertools import compress
from operator import call, itemgetter, not_
from typing import Any
from zlib import crc32

from msgspec.structs import replace
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from otel_agentfail import fields as registry
from otel_agentfail.fields import CAPTURE_LEVELS, FIELDS, SEALED, Field
from otel_agentfail.model import UNKNOWN, AgentfailError, Fields, Finding, GateDecision, Step, Value
from otel_agentfail.otlp import attributes as names
from otel_agentfail.otlp import damage, decisions, findings, revisions, strict, summary, wire
from otel_agentfail.redact import redact, seal_secrets
from otel_agentfail.tables import words

_LONGEST_TEXT = 1024
_MOST_CACHED = 1024
_HASH = re.compile(SEALED + "[0-9a-f]{16}")
_NO_MESSAGE = "The details stay on the machine that ran the agent."
_CONTENT = frozenset(name for name, field in FIELDS.items() if field.privacy == "content")
_SELDOM_REPEATED = words("call.id batch signature ledger.id duration turn.seconds turn.tokens")
_NOT_KEPT = _CONTENT | _SELDOM_REPEATED
"""The fields whose encoded values are not cached. Content would take too much memory."""
_MARKS = frozenset((revisions.PROVISIONAL, revisions.REVISIONS, names.TURN_VERDICT))
"""Our own attributes among a step's. They name nothing, and a receiver must be able to read them."""
_ON_SPAN, _ON_EVENT = damage.ON_SPAN, damage.ON_EVENT
_KIND_OF_ACTION: Callable[[Fields], Any] = itemgetter("action")
_DAMAGED = Span(dropped_attributes_count=1).SerializeToString()
_SAMPLED_AND_INTERNAL = Span(flags=1, kind=Span.SPAN_KIND_INTERNAL).SerializeToString()
_AGENT_ERROR = wire.attribute(_ON_SPAN, "error.type", names.AGENT_ERROR)
_CHECKSUM = wire.writer(_ON_SPAN, names.CHECKSUM)
_ACTION = Span.Event(name=names.ACTION_EVENT).SerializeToString()
_REPEAT = Span.Event(name=names.REPEAT_EVENT).SerializeToString()


_Writer = Callable[[Value], bytes]


class _Writers(dict[str, _Writer]):
    """By an attribute's name, the function that gives its wire format. Each is made when first needed."""

    def __init__(self, make: Callable[[str], _Writer]) -> None:
        self._make = make

    def __missing__(self, name: str) -> _Writer:
        write = self._make(name)
        self[name] = write if name in _NOT_KEPT else lru_cache(_MOST_CACHED)(write)
        return self[name]

    def write(self, values: Fields) -> list[bytes]:
        return list(map(call, map(self.__getitem__, values), values.values()))


class Encoder:
    def __init__(self, secret: bytes, capture: str = "standard") -> None:
        """`secret` keys the hashes that stand in for private values, so that they cannot be guessed."""
        if capture not in CAPTURE_LEVELS:
            raise AgentfailError(f"{capture!r} is no capture level. Use one of: {', '.join(CAPTURE_LEVELS)}.")
        self._strict, self._content = capture == "strict", capture == "content"
        self._keyed = hashlib.blake2b(key=hashlib.blake2b(secret).digest(), digest_size=8)
        self._fields = {place: _Writers(partial(self._field, place)) for place in (_ON_SPAN, _ON_EVENT)}
        self._text = lru_cache(_MOST_CACHED)(self._public_text)
        self._own = _Writers(lambda key: partial(self._own_attribute, key))
        self._copies = _Writers(self._copy)

    def span(self, step: Step, shift: int = 0) -> Span:
        """The step's span, moved by `shift` nanoseconds."""
        return Span.FromString(self.serialized(step, shift))

    def serialized(self, step: Step, shift: int = 0) -> bytes:
        """Like `span`, but in wire format."""
        end = step.end + shift
        position, marks_crc = self._position(step, shift)
        own, own_crc = self._attributes(step.fields, _ON_SPAN)
        crcs = [own_crc + marks_crc]
        parts = [
            _place_in_trace(step.trace_id, step.parent_id),
            wire.nested(Span.SPAN_ID_FIELD_NUMBER, bytes.fromhex(step.span_id)),
            _named(self._name(step)),
            wire.time(Span.START_TIME_UNIX_NANO_FIELD_NUMBER, step.start + shift),
            wire.time(Span.END_TIME_UNIX_NANO_FIELD_NUMBER, end),
            _SAMPLED_AND_INTERNAL,
            position,
        ]
        moment = wire.time(Span.Event.TIME_UNIX_NANO_FIELD_NUMBER, end)
        repeats = {id(action) for _, action in step.repeats} if step.repeats else ()
        actions = step.all_actions
        for action, sent in zip(actions, summary.hiding_verdict(actions), strict=True):
            event = moment + (_REPEAT if id(action) in repeats else _ACTION)
            attributes, crc = self._attributes(sent, _ON_EVENT)
            parts.append(wire.nested(Span.EVENTS_FIELD_NUMBER, event + attributes))
            crcs.append(crc)
        if step.link:
            link = Span.Link(trace_id=bytes.fromhex(step.link[0]), span_id=bytes.fromhex(step.link[1]))
            parts.append(Span(links=[link]).SerializeToString())
        if step.fields.get("status") == "error":
            parts.append(_error(self._shown(step, "policy") or self._shown(step, "cause.detail")))
        elif step.fields.get("end.reason") == "error":
            parts.append(_error(""))
            own += _AGENT_ERROR
            crcs[0] += crc32(_AGENT_ERROR)
        if step.damaged:  # What is left of it gets a new checksum, which must not make it whole.
            parts.append(_DAMAGED)
        # The checksum comes early, since most limits on the number of attributes keep the first.
        parts += _CHECKSUM(damage.checksum(crcs, bool(step.link))), own
        parts += self._copies.write(summary.copies(step.actions))
        return b"".join(parts)

    def finding(self, finding: Finding, marks: Mapping[str, Value] = {}) -> Span:
        """At `strict`, the span has no message and no summaries, since they quote names from the session."""
        if self._strict:
            evidence = [replace(each, summary="") for each in finding.evidence]
            file = finding.file and self._seal(finding.file)
            finding = replace(finding, message=_NO_MESSAGE, evidence=evidence, file=file)
        finding = replace(finding, session=seal_secrets(finding.session, self._digest))
        return findings.span(finding, marks)

    def decision(self, decision: GateDecision) -> Span:
        return decisions.span(replace(decision, session=seal_secrets(decision.session, self._digest)))

    def resource(self, attributes: Fields) -> Fields:
        """The attributes of a resource, in the form in which they may leave the machine."""
        looked_up = listed if isinstance(listed := attributes.get(names.LOOKED_UP), tuple) else ()
        return {
            key: self._sealed(value)
            if self._strict and (key in looked_up or strict.hides_in_resource(key))
            else self._without_secrets(value, key)
            for key, value in attributes.items()
            if key != names.LOOKED_UP
        }

    def _name(self, step: Step) -> str:
        if step.kind == "call":
            return f"execute_tool {self._shown(step, 'tool') or UNKNOWN}"
        if step.kind == "outcome":
            return f"background_result {self._shown(step, 'tool') or UNKNOWN}"
        if step.kind == "message":
            kinds = sorted({str(action["claim.kind"]) for action in step.actions if "claim.kind" in action})
            return f"claim {self._without_secrets(', '.join(kinds))}" if kinds else "interjection"
        return f"invoke_agent {self._shown(step, 'agent.name') or UNKNOWN}"

    def _shown(self, step: Step, name: str) -> str:
        """A text field for the span's name or status, hashed wherever its attribute would be."""
        value = step.fields.get(name)
        return self._text(name, value) if value else ""

    def _public_text(self, name: str, value: Value) -> str:
        return str(self._public(FIELDS[name], value))

    def _position(self, step: Step, shift: int) -> tuple[bytes, int]:
        """The attributes that come from no field, and their part of the checksum."""
        attributes = _position(step, shift)
        if self._strict:
            for key in attributes.keys() & {names.SOURCE, *step.attributes} - _MARKS:
                attributes[key] = self._sealed(attributes[key])
        if step.attributes:  # These may be of any type, and the cache would confuse `1` with `True`.
            parts = {key: self._own_attribute(key, value) for key, value in attributes.items()}
            covered = filter(damage.covers, step.attributes)
            return b"".join(parts.values()), sum(crc32(parts[key]) for key in covered)
        return b"".join(self._own.write(attributes)), 0

    def _own_attribute(self, key: str, value: Value) -> bytes:
        return wire.attribute(_ON_SPAN, key, self._without_secrets(value, key))

    def _copy(self, key: str) -> _Writer:
        write, public = wire.writer(_ON_SPAN, key), partial(self._public, summary.SOURCES[key])
        return lambda value: write(public(value))

    def _attributes(self, fields: Fields, place: int) -> tuple[bytes, int]:
        """The fields' attributes, and their part of the checksum."""
        parts = self._fields[place].write(fields)
        if b"" in parts:
            parts += _left_out(place, tuple(compress(fields, map(not_, parts))))
        return b"".join(parts), sum(map(crc32, parts))

    def _field(self, place: int, name: str) -> _Writer:
        """It writes nothing if the value is withheld, or is an unknown number or boolean."""
        field = FIELDS[name]
        if name in _CONTENT and (not self._content or name in registry.NEVER_SENT):
            return lambda _: b""
        write = wire.writer(place, field.attribute)
        if name in _CONTENT:
            return lambda value: write(redact(str(value))[:_LONGEST_TEXT])
        public = self._sealed if field.privacy == "hashed" else partial(self._public, field)

        def write_public(value: Value) -> bytes:
            if value == UNKNOWN:
                return write(value) if field.type is str else b""
            return write(public(value) if isinstance(value, (str, tuple)) else value)

        return write_public

    def _public(self, field: Field, value: Value) -> Value:
        is_hidden = registry.is_private(field, value) or (self._strict and strict.hides(field, str(value)))
        if is_hidden and value != UNKNOWN:
            return self._sealed(value)
        if isinstance(value, str):
            return seal_secrets(value, self._digest)[:_LONGEST_TEXT]
        return self._without_secrets(value)

    def _without_secrets(self, value: Value, key: str = "") -> Value:
        if isinstance(value, tuple):
            return tuple([seal_secrets(each, self._digest, key) for each in value])
        return seal_secrets(value, self._digest, key) if isinstance(value, str) else value

    def _sealed(self, value: Value) -> Value:
        if isinstance(value, str):
            return self._seal(value)
        return tuple(map(self._seal, value)) if isinstance(value, tuple) else value

    def _seal(self, text: str) -> str:
        if text.startswith(SEALED) and _HASH.fullmatch(text):
            return text
        return SEALED + self._digest(text)

    def _digest(self, text: str) -> str:
        keyed = self._keyed.copy()
        keyed.update(text.encode("utf-8", "replace"))
        return keyed.hexdigest()


@lru_cache(maxsize=16)
def _place_in_trace(trace_id: str, parent_id: str) -> bytes:
    trace = wire.nested(Span.TRACE_ID_FIELD_NUMBER, bytes.fromhex(trace_id))
    return trace + wire.nested(Span.PARENT_SPAN_ID_FIELD_NUMBER, bytes.fromhex(parent_id))


@lru_cache(maxsize=256)
def _named(name: str) -> bytes:
    return wire.text(Span.NAME_FIELD_NUMBER, name[:_LONGEST_TEXT])


@lru_cache(maxsize=16)
def _file_name(source: str) -> str:
    """The folders above a transcript name the user and the project."""
    return source.replace("\\", "/").rpartition("/")[2]


@lru_cache(maxsize=256)
def _left_out(place: int, fields: tuple[str, ...]) -> tuple[bytes, ...]:
    lists = {
        names.UNKNOWN_FIELDS: tuple(name for name in fields if name not in _CONTENT),
        names.WITHHELD: tuple(name for name in fields if name in _CONTENT),
    }
    return tuple(wire.attribute(place, key, listed) for key, listed in lists.items() if listed)


def _error(message: str) -> bytes:
    code = Status(code=Status.STATUS_CODE_ERROR).SerializeToString()
    return wire.nested(Span.STATUS_FIELD_NUMBER, code + wire.text(Status.MESSAGE_FIELD_NUMBER, message))


def _position(step: Step, shift: int) -> Fields:
    attributes = registry.envelope(step)
    attributes[names.KIND], attributes[names.SEQ], attributes[names.TURN] = step.kind, step.seq, step.turn
    attributes[names.ACTIONS] = tuple(dict.fromkeys(map(_KIND_OF_ACTION, step.actions)))
    if step.at.line:
        attributes[names.SOURCE] = _file_name(step.at.source)
        attributes[names.LINE] = step.at.line
    if step.replayed:
        attributes[names.REPLAYED] = step.replayed
    if shift:
        attributes[names.SHIFTED] = True
    return attributes
