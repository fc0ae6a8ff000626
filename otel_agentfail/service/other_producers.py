"""Other producers' spans, which carry no numbers: each trace waits in the store until it seems whole."""

import sqlite3
from collections import OrderedDict
from collections.abc import Iterator

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from otel_agentfail.config import Config
from otel_agentfail.model import Fields
from otel_agentfail.otlp.encode import Encoder
from otel_agentfail.pipeline import foreign
from otel_agentfail.pipeline.outbound import hash_key
from otel_agentfail.service import stored
from otel_agentfail.service.stored import Arrival
from otel_agentfail.service.unpacking import Received

PREFIX = "other producer: "
"""Before a session's name in the store. An agent's own spans share their session id with ours of it."""
SETTLE = 3.0
"""Seconds of quiet, after the span that ends a trace, in which its stragglers may still come."""

_MOST_IN_MEMORY = 200
_AT_ONCE = 200
_JUDGED, _FRESH, _DISCARDED = range(3)


class OtherProducers:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._encoder = Encoder(hash_key())
        self._cache: OrderedDict[str, tuple[foreign.ForeignSession, int]] = OrderedDict()
        """By session, its reader and when its latest trace began."""

    def forget(self) -> None:
        self._cache.clear()

    def keep(self, db: sqlite3.Connection, received: Received, now: float) -> bool:
        """False if the span is known to be a repeat."""
        if not foreign.is_relevant(span := received.span):
            return True
        trace = span.trace_id.hex()
        db.execute("INSERT OR IGNORE INTO traces (id, state, seen) VALUES (?, ?, ?)", (trace, _FRESH, now))
        added = db.execute(
            "INSERT OR IGNORE INTO foreign_spans SELECT id, ?, ?, ? FROM traces WHERE id = ? AND state != ?",
            (span.span_id.hex(), received.resource, received.body, trace, _DISCARDED),
        ).rowcount
        if added:
            start = min(span.start_time_unix_nano, 2**63 - 1)
            db.execute(
                "UPDATE traces SET state = ?, seen = ?, ended = max(ended, ?), "
                "start_ns = min(coalesce(start_ns, ?), ?) WHERE id = ?",
                (_FRESH, now, foreign.ends_turn(span), start, start, trace),
            )
        return bool(added)

    def due(self, db: sqlite3.Connection, now: float, idle: float) -> Iterator[list[Arrival]]:
        """The steps of each trace that is ready. A late span makes its session's steps anew."""
        ready = db.execute(
            "SELECT id FROM traces WHERE state = ? AND seen < CASE WHEN ended THEN ? ELSE ? END "
            "ORDER BY start_ns LIMIT ?",
            (_FRESH, now - min(SETTLE, idle), now - idle, _AT_ONCE),
        )
        for (trace,) in ready.fetchall():
            if arrivals := self._convert(db, trace):
                yield arrivals

    def discard(self, db: sqlite3.Connection, quiet_since: float, expired_since: float) -> None:
        """These spans may hold content, so they go as soon as no straggler is expected."""
        quiet = "SELECT id FROM traces WHERE state = ? AND seen < ?"
        db.execute(f"DELETE FROM foreign_spans WHERE trace IN ({quiet})", (_JUDGED, quiet_since))
        db.execute(f"UPDATE traces SET state = ? WHERE id IN ({quiet})", (_DISCARDED, _JUDGED, quiet_since))
        db.execute(f"DELETE FROM traces WHERE id IN ({quiet})", (_DISCARDED, expired_since))

    def _convert(self, db: sqlite3.Connection, trace: str) -> list[Arrival]:
        spans, _ = _load(db, trace)
        name = foreign.session_of(spans)
        start, earlier = db.execute(
            "SELECT start_ns, first_seq FROM traces WHERE id = ?", (trace,)
        ).fetchone()
        db.execute("UPDATE traces SET state = ?, session = ? WHERE id = ?", (_JUDGED, name, trace))
        session, latest = self._cache.pop(name, (None, 0))
        traces = [(trace, start)]
        if session is None or earlier is not None or start < latest:
            held = "FROM traces WHERE session = ? AND state != ?"
            (first,) = db.execute(f"SELECT min(first_seq) {held}", (name, _DISCARDED)).fetchone()
            session = foreign.ForeignSession(
                name, self.config, _next_seq(db, name) if first is None else first
            )
            traces = db.execute(
                f"SELECT id, start_ns {held} ORDER BY start_ns", (name, _DISCARDED)
            ).fetchall()
        arrivals: list[Arrival] = []
        for each, _ in traces:
            spans, resource = _load(db, each)
            if steps := session.steps(spans):
                db.execute("UPDATE traces SET first_seq = ? WHERE id = ?", (steps[0].seq, each))
                arrivals += (
                    stored.arrival(resource, self._encoder.span(s).SerializeToString()) for s in steps
                )
        self._cache[name] = session, traces[-1][1]
        if len(self._cache) > _MOST_IN_MEMORY:
            self._cache.popitem(last=False)
        return arrivals


def _load(db: sqlite3.Connection, trace: str) -> tuple[list[tuple[Span, Fields]], bytes]:
    rows = db.execute("SELECT body, resource FROM foreign_spans WHERE trace = ?", (trace,)).fetchall()
    return [(Span.FromString(body), stored.resource_fields(resource)) for body, resource in rows], rows[0][1]


def _next_seq(db: sqlite3.Connection, name: str) -> int:
    query = "SELECT max(seq) FROM steps WHERE session = (SELECT id FROM sessions WHERE name = ?)"
    (last,) = db.execute(query, (PREFIX + name,)).fetchone()
    return 0 if last is None else int(last) + 1
