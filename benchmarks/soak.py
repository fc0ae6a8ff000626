"""`serve` under kills and a flapping backend: `python -m benchmarks.soak [MINUTES]`. Linux only.

A session that ends is replaced, so the same number are always open. A request is sent until it is answered.
The engine is left alive for the last part of the time, so that a leak would show.
"""

import random
import re
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import urllib3
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks import loads, serving
from benchmarks.hooks import service_cpu
from tests import receivers
from tests.receivers import SUCCESS, Answer
from tests.running import Served, eventually
from tests.service import calls

SESSIONS = 1000
SENDERS = 4
"""One speaks gRPC, and the others HTTP."""
REQUESTS_A_SECOND = 40
LIFE = (2, 60)
"""Seconds from an engine's start to its kill."""
KILLING = 0.6
"""The share of the time in which engines are killed."""
MOODS = {"up": (10, 50), "busy": (2, 20), "silent": (2, 20)}
"""Seconds. A busy backend answers 503. A silent one keeps the spans and hangs up."""


class Backend:
    def __init__(self, chance: random.Random, calm_at: float) -> None:
        self.spans: Counter[bytes] = Counter()
        self.outages = self.unanswered = 0
        self._chance, self._calm_at = chance, calm_at
        self._mood, self._until = "busy", 0.0

    def answer(self, request: ExportTraceServiceRequest) -> Answer:
        if (now := time.monotonic()) > self._until:
            stays_up = self._mood != "up" or now > self._calm_at
            self._mood = "up" if stays_up else self._chance.choice(["busy", "silent"])
            self._until = now + self._chance.uniform(*MOODS[self._mood])
            self.outages += not stays_up
        if self._mood == "busy":
            return Answer(503)
        self.spans.update(ids := [span.span_id for span in receivers.spans_of(request)])
        self.unanswered += len(ids) if self._mood == "silent" else 0
        return Answer(hang_up=True) if self._mood == "silent" else SUCCESS


class Fleet:
    def __init__(self, end: float) -> None:
        self.served: Served | None = None
        self.sent: set[bytes] = set()
        self.totals: Counter[str] = Counter()
        self._end, self._lock = end, threading.Lock()

    def run(self, sender: int) -> None:
        chance, due = random.Random(sender), time.monotonic()
        sessions: defaultdict[int, deque[bytes]] = defaultdict(deque)
        waiting = deque(range(SESSIONS // SENDERS))
        while time.monotonic() < self._end:
            time.sleep(max(due - time.monotonic(), 0))
            due = time.monotonic() + SENDERS / REQUESTS_A_SECOND
            waiting.rotate()
            session = sessions[waiting[0]] = sessions[waiting[0]] or self._session(chance)
            self._send(sender, [session.popleft() for _ in range(min(chance.randint(1, 6), len(session)))])
        for session in filter(None, sessions.values()):
            self._send(sender, list(session))

    def _session(self, chance: random.Random) -> deque[bytes]:
        """Its spans, each as a request. Protobuf merges requests that are joined."""
        with self._lock:
            sessions = loads.made_up(1, chance.randint(20, 100), f"soak {self.totals['sessions']}")
            load = loads.load_of(sessions, batch=1)
            self.sent.update(bytes.fromhex(step.span_id) for step in sessions[0])
            tool_calls = sum(step.kind == "call" for step in sessions[0])
            self.totals.update(sessions=1, findings=load.findings, calls=tool_calls)
        return deque(load.bodies)

    def _send(self, sender: int, spans: list[bytes]) -> None:
        def is_taken() -> bool:
            with suppress(urllib3.exceptions.HTTPError):
                if self.served and sender:
                    return calls.post(self.served, b"".join(spans)).status == 200
                return bool(self.served) and calls.call(self.served, b"".join(spans)) == b""
            return False

        eventually(is_taken, 120)


def resident(served: Served) -> int:
    """In MiB."""
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())[1]) >> 10


def soak(state: str, seconds: float) -> bool:
    chance, start = random.Random(1), time.monotonic()
    fleet, backend = Fleet(start + seconds), Backend(random.Random(2), start + seconds)
    memory, errors, kills, cpu, last = Counter[int](), Counter[str](), 0, 0.0, False
    most_open = 0
    with receivers.http_sink(then=backend.answer) as sink, ThreadPoolExecutor(SENDERS) as pool:
        senders = [pool.submit(fleet.run, sender) for sender in range(SENDERS)]
        while not last:
            with serving.started(state, "--endpoint", sink.endpoint) as served:
                fleet.served, death = served, time.monotonic() + chance.uniform(*LIFE)
                last = death > start + KILLING * seconds
                while not all(each.done() for each in senders) if last else time.monotonic() < death:
                    minute = int(min(time.monotonic() - start, seconds) // 60)
                    memory[minute] = max(memory[minute], resident(served))
                    most_open = max(most_open, int(served.metric("agentfail_sessions_open")))
                    for kept in (sink.requests, sink.headers, sink.paths, sink.spans):
                        kept.clear()
                    time.sleep(chance.uniform(0, 4))
                if last:
                    eventually(lambda: not served.metric("agentfail_outbox_spans"), 600)
                    counted = int(served.metric("agentfail_tool_calls_total"))
                cpu += service_cpu(served.process.pid) / 1000
                served.process.kill()
                kills += not last
                errors.update(each["message"] for each in served.records() if each["level"] == "error")
        for each in senders:
            each.result()
    with closing(sqlite3.connect(Path(state, "engine.db"))) as db:
        stored = Counter(bytes.fromhex(span) for (span,) in db.execute("SELECT span FROM steps"))
        findings = {bytes.fromhex(each) for (each,) in db.execute("SELECT id FROM findings")}
        ((integrity,),) = db.execute("PRAGMA integrity_check")
    totals, wall = fleet.totals, time.monotonic() - start
    forwarded, repeats = backend.spans.keys(), backend.spans.total() - len(backend.spans)
    print(f"{wall:.0f} s, {kills} kills, {backend.outages} outages; engines used {cpu / wall:.0%} of a core")
    print(f"sent: {len(fleet.sent):,} spans of {totals['sessions']:,} sessions, {most_open:,} open at once")
    print(f"stored: {stored.total():,} spans, {len(findings):,} of {totals['findings']:,} findings")
    print(f"counted: {counted:,} of {totals['calls']:,} calls")
    print(f"forwarded: {len(forwarded - findings):,} spans, {len(forwarded & findings):,} findings")
    print(f"  and {repeats:,} duplicates, of which {backend.unanswered:,} followed a hang-up")
    print(f"MiB by minute: {' '.join(str(memory[minute]) for minute in sorted(memory))}")
    print(f"store: {integrity}; errors logged: {dict(errors) or 'none'}")
    return (
        stored == Counter(fleet.sent)
        and forwarded == fleet.sent | findings
        and (len(findings), counted, integrity) == (totals["findings"], totals["calls"], "ok")
        and not errors
    )


def main(minutes: str = "15") -> None:
    with tempfile.TemporaryDirectory() as state:
        if not soak(state, 60 * float(minutes)):
            sys.exit("Something was lost, counted twice or logged as an error.")


if __name__ == "__main__":
    main(*sys.argv[1:])
