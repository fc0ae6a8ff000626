"""What `serve` takes in, against what the official SDK can produce: `python -m benchmarks.serving [FOLDER]`.

The engine is the real process with all built-in rules. It gets OTLP requests that were built beforehand, and
answers each once it is on disk. It is then killed, and its store must hold every span, judged. The SDK's
tracer makes the same spans and its OTLP encoder serialises them; it is spared the network. Linux only.
"""

import http.client
import itertools
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from benchmarks.hooks import service_cpu
from otel_agentfail import rules
from otel_agentfail.config import Config
from otel_agentfail.model import Step
from otel_agentfail.otlp import decode
from otel_agentfail.otlp.attributes import to_fields
from otel_agentfail.pipeline.exporting import Exporter
from otel_agentfail.pipeline.run import read_all
from otel_agentfail.pipeline.sources import discover
from tests import receivers
from tests.running import Served, engine
from tests.service.calls import PROTOBUF
from tests.transcripts import Transcript

REPEATS = 3
BATCH = 512
"""Spans in a request: the default of the SDK's batch processor."""
SENDERS = 2
PER_TURN = 20


class Load(NamedTuple):
    bodies: list[bytes]
    spans: int
    findings: int
    """What the rules make of the spans, without an engine."""


class Rate(NamedTuple):
    """Spans a second."""

    cpu: float
    wall: float


class Comparison(NamedTuple):
    spans: int
    engine: Rate
    sdk: Rate
    ratio: Rate
    """The median of the rounds' own ratios."""


def synthetic(sessions: int, calls: int, prefix: str) -> Iterator[Transcript]:
    """Searches, edits, reads and tests, of which some fail. Every third turn ends on an untested edit."""
    for session in range(sessions):
        transcript = Transcript(f"{prefix} {session}").user("Rename the settings.")
        for number in range(calls // 4):
            name = f"name_{session}_{number}"
            transcript.bash(f"grep -rn {name} src", "src/a.py:1:x").edit(f"src/{name}.py")
            transcript.bash(f"cat docs/{name}.md", "No such file or directory", int(number % 7 == 0))
            turns, within = divmod(4 * (number + 1), PER_TURN)
            if within or turns % 3:
                transcript.bash("pytest -q", "3 passed in 0.1s")
            else:
                transcript.edit("src/settings.py")
            if not within:
                transcript.say("That part is done.").user("Go on.")
        yield transcript.say("That is all.")


def sessions_in(folder: Path) -> list[list[Step]]:
    with discover([folder]) as plan:
        return list(read_all(plan, Config()))


def made_up(sessions: int, calls: int, prefix: str = "session") -> list[list[Step]]:
    with tempfile.TemporaryDirectory() as folder:
        for transcript in synthetic(sessions, calls, prefix):
            transcript.save(Path(folder))
        return sessions_in(Path(folder))


@cache
def _rules() -> list[rules.Rule]:
    return rules.load(Config())


def load_of(sessions: list[list[Step]], batch: int = BATCH) -> Load:
    exporter, active = Exporter(), _rules()
    requests, room, findings = [], 0, set()
    for steps in sessions:
        judge = rules.Judge(active)
        for group in (group for request in exporter.requests(steps) for group in request.resource_spans):
            spans = list(group.scope_spans[0].spans)
            for span, resource in decode.spans([group]):
                findings.update(each.id for each in judge.feed(decode.step(span, resource)).findings)
            while spans:
                if not room:
                    requests.append(ExportTraceServiceRequest())
                    room = batch
                taken, spans = spans[:room], spans[room:]
                requests[-1].resource_spans.add(resource=group.resource, scope_spans=[{"spans": taken}])
                room -= len(taken)
        findings.update(each.id for each in judge.close().findings)
    return Load([each.SerializeToString() for each in requests], sum(map(len, sessions)), len(findings))


def started(state: str, *flags: str) -> AbstractContextManager[Served]:
    """The live window is wide, so that old spans are counted in the metrics too."""
    scratch = {"HOME": state, "XDG_CONFIG_HOME": state, "AGENTFAIL_SYSTEM_ROOT": state}
    return engine("--state-dir", state, "--live-window", "36500d", *flags, env=scratch)


@cache
def _warm_up() -> Load:
    return load_of(made_up(40, 100, "warm-up"))


def _send(served: Served, load: Load) -> None:
    bodies = iter(load.bodies)

    def send(_: int) -> None:
        with closing(http.client.HTTPConnection(served.http.removeprefix("http://"))) as connection:
            for body in bodies:
                connection.request("POST", "/v1/traces", body, PROTOBUF)
                response = connection.getresponse()
                assert (response.status, response.read()) == (200, b"")

    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send, range(SENDERS)))


def serve(load: Load, *flags: str) -> Rate:
    """The engine has had other sessions first, as one that runs for days has."""
    expected = [load.spans + _warm_up().spans, load.findings + _warm_up().findings]
    with tempfile.TemporaryDirectory() as state:
        with started(state, *flags) as served:
            _send(served, _warm_up())
            cpu, start = service_cpu(served.process.pid), time.perf_counter()
            _send(served, load)
            wall, cpu = time.perf_counter() - start, service_cpu(served.process.pid) - cpu
            assert served.metric("agentfail_spans_received_total", outcome="live") == expected[0]
            served.process.kill()
        with closing(sqlite3.connect(Path(state, "engine.db"))) as db:
            judged = "SELECT count(*) FROM steps JOIN sessions ON id = session WHERE seq < judged"
            held = [db.execute(query).fetchone()[0] for query in (judged, "SELECT count(*) FROM findings")]
    assert held == expected, (held, expected)
    return Rate(1000 * load.spans / cpu, load.spans / wall)


class _Encoding(SpanProcessor):
    """What the batch processor and the OTLP exporter do, short of a thread and a socket."""

    def __init__(self) -> None:
        self.waiting, self.spans = [], 0

    def on_end(self, span) -> None:
        self.waiting.append(span)
        if len(self.waiting) == BATCH:
            self.force_flush()

    def force_flush(self, timeout_millis: int = 0) -> bool:
        encode_spans(self.waiting).SerializeToString()
        self.spans += len(self.waiting)
        self.waiting.clear()
        return True


def _context(trace_id: bytes, span_id: bytes) -> trace.SpanContext:
    return trace.SpanContext(int.from_bytes(trace_id), int.from_bytes(span_id), False, trace.TraceFlags(1))


def _recipe(span: Span) -> tuple:
    parent = trace.NonRecordingSpan(_context(span.trace_id, span.parent_span_id))
    start = {
        "name": span.name,
        "context": trace.set_span_in_context(parent),
        "attributes": to_fields(span.attributes),
        "links": [trace.Link(_context(link.trace_id, link.span_id)) for link in span.links],
        "start_time": span.start_time_unix_nano,
    }
    events = [(each.name, to_fields(each.attributes), each.time_unix_nano) for each in span.events]
    failed = span.status.code == Status.STATUS_CODE_ERROR
    status = trace.Status(trace.StatusCode.ERROR, span.status.message) if failed else None
    return start, events, status, span.end_time_unix_nano


def produce(load: Load) -> Rate:
    """Only one batch's arguments are held at a time, so the SDK does not pay for collecting our garbage."""
    first = ExportTraceServiceRequest.FromString(load.bodies[0]).resource_spans[0]
    provider = TracerProvider(resource=Resource(to_fields(first.resource.attributes)), shutdown_on_exit=False)
    provider.add_span_processor(encoding := _Encoding())
    tracer, cpu, wall = provider.get_tracer("benchmark"), 0.0, 0.0
    for body in load.bodies:
        recipes = [_recipe(span) for span in receivers.spans_of(ExportTraceServiceRequest.FromString(body))]
        cpu, wall = cpu - time.process_time(), wall - time.perf_counter()
        for start, events, status, end in recipes:
            span = tracer.start_span(**start)
            for event in events:
                span.add_event(*event)
            if status:
                span.set_status(status)
            span.end(end)
        encoding.force_flush()
        cpu, wall = cpu + time.process_time(), wall + time.perf_counter()
    assert encoding.spans == load.spans
    return Rate(load.spans / cpu, load.spans / wall)


def _median(rates: Iterator[Rate] | tuple[Rate, ...]) -> Rate:
    return Rate(*map(statistics.median, zip(*rates, strict=True)))


def compare(load: Load) -> Comparison:
    rounds = [(serve(load), produce(load)) for _ in range(REPEATS)]
    ratios = (Rate(ours.cpu / sdk.cpu, ours.wall / sdk.wall) for ours, sdk in rounds)
    return Comparison(load.spans, *map(_median, zip(*rounds, strict=True)), _median(ratios))


def growth(small: Load, large: Load) -> float:
    """How many times the CPU the engine takes for the large load, were it exactly ten times the small one."""
    return statistics.median(10 * serve(small).cpu / serve(large).cpu for _ in range(REPEATS))


def measure(folder: str | None = None) -> dict[str, Comparison]:
    """By the name of each load."""
    loads = {"synthetic": load_of(made_up(200, 100))}
    if folder:
        loads["corpus"] = load_of(sessions_in(Path(folder)))
    return {name: compare(load) for name, load in loads.items()}


def scaling() -> dict[str, float]:
    """The `growth` from 5,000 calls to 50,000."""
    shapes = {"one session": ((1, 5000), (1, 50_000)), "many sessions": ((50, 100), (500, 100))}
    return {name: growth(*map(load_of, itertools.starmap(made_up, each))) for name, each in shapes.items()}


def main(folder: str | None = None) -> None:
    for name, (spans, ours, sdk, ratio) in measure(folder).items():
        print(f"{name}, {spans:,} spans")
        print(f"  a CPU second: serve {ours.cpu:,.0f}, SDK {sdk.cpu:,.0f} = {ratio.cpu:.1f}x")
        print(f"  a wall second: serve {ours.wall:,.0f}, SDK {sdk.wall:,.0f} = {ratio.wall:.1f}x")
    for name, times in scaling().items():
        print(f"ten times the spans, in {name}: {times:.1f}x the CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
