"""Spans on their way to the team's backend. They leave the store only when the backend has answered."""

import logging
import sqlite3
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans

from otel_agentfail.otlp import batches
from otel_agentfail.otlp.destination import Destination
from otel_agentfail.otlp.sender import Sender
from otel_agentfail.pipeline.exporting import CONVERSATION_HEADER
from otel_agentfail.service.store import Store, StoreError
from otel_agentfail.service.unpacking import Received

_LOOKED_AT = 500
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0
_log = logging.getLogger(__name__)


class Parcels:
    """A request's spans by session, each under the resource and scope that it came with."""

    def __init__(self) -> None:
        self._requests: defaultdict[str, ExportTraceServiceRequest] = defaultdict(ExportTraceServiceRequest)
        self._scopes: dict[tuple[str, int], ScopeSpans] = {}

    def add(self, session: str, received: Received) -> None:
        group, scope = received.group, received.scope
        if (key := (session, id(scope))) not in self._scopes:
            part = self._requests[session].resource_spans.add(schema_url=group.schema_url)
            part.resource.MergeFromString(received.resource)
            self._scopes[key] = part.scope_spans.add(scope=scope.scope, schema_url=scope.schema_url)
        self._scopes[key].spans.add().MergeFromString(received.body)

    def put(self, db: sqlite3.Connection) -> None:
        for session, request in self._requests.items():
            put(db, session, request)


def put(db: sqlite3.Connection, session: str, request: ExportTraceServiceRequest) -> None:
    body, spans = request.SerializeToString(), batches.count(request)
    if len(body) > batches.LIMIT and spans > 1:
        for half in batches.halves(request):
            put(db, session, half)
    else:
        db.execute(
            "INSERT INTO outbox (session, queued, spans, size, body) VALUES (?, ?, ?, ?, ?)",
            (session, time.time(), spans, len(body), body),
        )


def backlog(db: sqlite3.Connection) -> tuple[int, float]:
    """The spans that wait, and the seconds that the oldest has waited."""
    spans, oldest = db.execute("SELECT total(spans), min(queued) FROM outbox").fetchone()
    return int(spans), max(time.time() - oldest, 0) if oldest else 0


class Forwarder(threading.Thread):
    """Delivers at least once: a crash between the backend's answer and our commit sends a batch again."""

    def __init__(self, store: Store, destination: Destination) -> None:
        super().__init__(name="forwarder", daemon=True)
        self.spans: Counter[str] = Counter(accepted=0, rejected=0)
        self._store = store
        self._stopping = threading.Event()
        self._sender = Sender(destination, sleep=self._stopping.wait)
        self._failing = False
        self._delivered: list[int] = []
        """Entries that the store has yet to let go. On a full disk they must not be sent over and over."""

    def run(self) -> None:
        pause = _SHORTEST_PAUSE
        while not self._stopping.wait(pause):
            try:
                pause = _SHORTEST_PAUSE if self._drain() else min(2 * pause, _LONGEST_PAUSE)
            except StoreError as error:
                _log.error("forwarding waits for the store", extra={"reason": str(error)})
                pause = min(4 * pause, _LONGEST_PAUSE)

    def stop(self, seconds: float) -> None:
        """What is not delivered by then waits for the next start."""
        deadline = time.monotonic() + seconds
        with suppress(StoreError):
            while not self._failing and time.monotonic() < deadline and self._next():
                time.sleep(0.05)
        self._stopping.set()
        self.join(1)

    def _drain(self) -> bool:
        """False if the backend is not taking spans."""
        self._delete_delivered()
        while not self._stopping.is_set() and (batch := self._next()):
            session, numbers, request = batch
            delivery = self._sender.send(request, {CONVERSATION_HEADER: session})
            if delivery.undelivered:
                if not self._failing:
                    _log.warning("the backend is unavailable; spans wait", extra={"reason": delivery.message})
                self._failing = True
                return False
            self.spans.update(accepted=delivery.accepted, rejected=delivery.rejected)
            if delivery.rejected:
                extra = {"spans": delivery.rejected, "session": session, "reason": delivery.message}
                _log.error("the backend rejected spans", extra=extra)
            elif self._failing:
                _log.info("the backend is back")
            self._failing, self._delivered = False, numbers
            self._delete_delivered()
        return True

    def _delete_delivered(self) -> None:
        if self._delivered:
            with self._store.writing() as db:
                db.executemany("DELETE FROM outbox WHERE id = ?", ((number,) for number in self._delivered))
            self._delivered = []

    def _next(self) -> tuple[str, list[int], ExportTraceServiceRequest] | None:
        """The oldest entry, with as many later ones of its session as fit. Protobuf merges by joining."""
        with self._store.reading() as db:
            rows = db.execute(
                "SELECT id, session, size FROM outbox ORDER BY id LIMIT ?", (_LOOKED_AT,)
            ).fetchall()
            if not rows:
                return None
            numbers: list[int] = []
            room = batches.LIMIT
            for number, session, size in rows:
                if session == rows[0][1] and (size <= room or not numbers):
                    numbers.append(number)
                    room -= size
            bodies = (
                db.execute("SELECT body FROM outbox WHERE id = ?", (each,)).fetchone()[0] for each in numbers
            )
            return rows[0][1], numbers, ExportTraceServiceRequest.FromString(b"".join(bodies))
