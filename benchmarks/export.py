"""`export` against the peers that turn transcripts into spans, by what arrives at a loopback sink."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import click
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from benchmarks.bench import Bench
from benchmarks.peers import ATIF, SESSION_OTEL
from benchmarks.processes import DRIVERS, Usage, agentfail, median, run, scan
from benchmarks.results import Result, Row, Target
from tests.receivers import http_sink

OURS = "agentfail"
METHOD = (
    "One process each, start-up included, posting protobuf over HTTP to a sink in another process. Each is "
    "rated by the tool spans that it delivered. A call that several files hold is sent once by agentfail; a "
    "peer that sends it again is credited again."
)
TARGETS = {SESSION_OTEL: (4, None), ATIF: (1, 2)}
_TOOL = {("gen_ai.operation.name", "execute_tool"), ("openinference.span.kind", "TOOL")}
_UNREAD = ("asot.raw_type", "_unreadable_file")
"""agent-session-otel reports a file that it could not read as a span."""


@dataclass(frozen=True)
class Delivery:
    usage: Usage
    counts: Counter[str]

    @property
    def rate(self) -> float:
        return self.counts["tool spans"] / self.usage.cpu

    def row(self) -> Row:
        columns = ("tool spans", "marked ERROR", "all spans", "files not read")
        return {
            "CPU s": f"{self.usage.cpu:.2f}",
            "calls per CPU s": f"{self.rate:,.0f}",
            **{name: f"{self.counts[name]:,}" for name in columns},
            "peak MB": f"{self.usage.megabytes:.0f}",
        }


Exporter = Callable[[Path, str], tuple[Usage, int]]
"""Sends a folder to an endpoint. Returns the cost, and how many files it says that it could not read."""


def measure(bench: Bench) -> Result:
    result = Result(METHOD, [])
    exporters: dict[str, Exporter] = {OURS: _ours}
    for peer, exporter in ((SESSION_OTEL, _session_otel), (ATIF, _atif)):
        if reason := peer.left_out():
            result.notes.append(reason)
        else:
            exporters[peer.name] = partial(exporter, peer.install(bench.peers))
    for name, folder in bench.inputs.items():
        jobs = {program: partial(_deliver, exporter, folder) for program, exporter in exporters.items()}
        done = {program: _typical(program, runs) for program, runs in bench.in_turns(jobs).items()}
        result.figures.extend({"input": name, "program": program} | done[program].row() for program in done)
        for peer, (limit, aim) in TARGETS.items():
            ratio = done[OURS].rate / done[peer.name].rate if peer.name in done else None
            result.targets.append(Target(f"{name}: against {peer.name}", ratio, limit, aim=aim))
    return result


def _ours(folder: Path, endpoint: str) -> tuple[Usage, int]:
    return agentfail("export", folder, "--jobs", "1", "--endpoint", endpoint), _unread(folder)


@cache
def _unread(folder: Path) -> int:
    skipped = json.loads(scan(folder).output)["skipped"]
    return sum(each["line"] is None and each["source"].endswith(".jsonl") for each in skipped)


def _session_otel(python: Path, folder: Path, endpoint: str) -> tuple[Usage, int]:
    options = ["--vendor", "claude-code", "--format", "otlp", "--endpoint", f"{endpoint}/v1/traces"]
    return run(python, "-Im", "agent_session_otel.cli", "export", "--claude-code-root", folder, *options), 0


def _atif(python: Path, folder: Path, endpoint: str) -> tuple[Usage, int]:
    usage = run(python, "-I", DRIVERS / "atif.py", folder, f"{endpoint}/v1/traces")
    return usage, int(usage.output)


def _deliver(exporter: Exporter, folder: Path) -> Delivery:
    with http_sink() as sink:
        usage, unread = exporter(folder, sink.endpoint)
    return Delivery(usage, _count(sink.spans) + Counter({"files not read": unread}))


def _count(spans: list[Span]) -> Counter[str]:
    counts = Counter({"all spans": len(spans)})
    for span in spans:
        attributes = {(each.key, each.value.string_value) for each in span.attributes}
        counts["files not read"] += _UNREAD in attributes
        if attributes & _TOOL:
            counts["tool spans"] += 1
            counts["marked ERROR"] += span.status.code == Status.STATUS_CODE_ERROR
    return counts


def _typical(program: str, runs: list[Delivery]) -> Delivery:
    counts = runs[0].counts
    if not counts["tool spans"] or any(each.counts != counts for each in runs):
        sent = [each.counts["tool spans"] for each in runs]
        raise click.ClickException(f"{program} cannot be rated: its runs delivered {sent} tool spans.")
    return Delivery(median([each.usage for each in runs]), counts)
