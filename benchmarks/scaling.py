"""How the time and the memory of `scan` grow with its input."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from benchmarks.bench import Bench
from benchmarks.processes import Usage, median, scan
from benchmarks.results import Result, Row, Target
from benchmarks.synthetic import CYCLE, PER_TURN, write_sessions

CALLS = 10_000
CALLS_IN_A_GIGABYTE = 320_000
MANY, ONE, ONE_TURN = f"sessions of {PER_TURN} calls", f"one session, {PER_TURN} calls a turn", "one turn"
SHAPES: dict[str, Callable[[Path, int], Path]] = {
    MANY: lambda folder, calls: write_sessions(folder, calls // PER_TURN, PER_TURN),
    ONE: lambda folder, calls: write_sessions(folder, 1, calls),
    ONE_TURN: lambda folder, calls: write_sessions(folder, 1, calls, per_turn=calls),
}


def measure_time(bench: Bench) -> Result:
    result = Result("`scan --jobs 1`. Nothing is subtracted: the first row shows what start-up costs.", [])
    result.figures.extend(_scans(bench, ONE_TURN, CYCLE).values())
    for shape in SHAPES:
        scans = _scans(bench, shape, CALLS, 10 * CALLS)
        result.figures.extend(scans.values())
        small, large = scans
        result.targets.append(
            Target(f"ten times the calls, {shape}", large.cpu / small.cpu, 11, at_most=True)
        )
    return result


def measure_memory(bench: Bench) -> Result:
    result = Result("Peak resident memory of `scan --jobs 1`, from one run. No id occurs twice.", [])
    for shape in (MANY, ONE):
        [(usage, row)] = _scans(replace(bench, repeats=1), shape, CALLS_IN_A_GIGABYTE).items()
        result.figures.append(row)
        result.targets.append(Target(f"1 GB, {shape}", round(usage.megabytes), 300, at_most=True, unit=" MB"))
    return result


def _scans(bench: Bench, shape: str, *sizes: int) -> dict[Usage, Row]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as scratch:
        folders = {calls: SHAPES[shape](Path(scratch, str(calls)), calls) for calls in sizes}
        runs = bench.in_turns({calls: partial(_scan_all, folders[calls], calls) for calls in sizes})
        usages = {calls: median(runs[calls]) for calls in sizes}
        return {usage: _row(shape, calls, folders[calls], usage) for calls, usage in usages.items()}


def _scan_all(folder: Path, calls: int) -> Usage:
    usage = scan(folder)
    report = json.loads(usage.output)
    if report["tool_calls"] != calls:
        raise click.ClickException(f"scan read {report['tool_calls']} of {calls} calls: {report['skipped']}")
    return usage


def _row(shape: str, calls: int, folder: Path, usage: Usage) -> Row:
    return {
        "shape": shape,
        "calls": f"{calls:,}",
        "input MB": f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:,.0f}",
        "CPU s": f"{usage.cpu:.2f}",
        "peak MB": f"{usage.megabytes:,.0f}",
    }
