"""What `agentfail --help` imports, and what it costs."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.processes import DRIVERS, agentfail, median, run
from benchmarks.results import Result, Target

HEAVY = {"gRPC": "grpc", "SDK": "opentelemetry.sdk", "grammar": "tree_sitter"}


def heavy_imports(*arguments: str | Path) -> dict[str, list[str]]:
    """By kind, the modules that the command loaded."""
    modules = run(sys.executable, DRIVERS / "imports.py", *arguments).output.splitlines()[-1].split()
    return {kind: [name for name in modules if name.startswith(prefix)] for kind, prefix in HEAVY.items()}


def measure(bench: Bench) -> Result:
    jobs = {
        "a bare Python start": partial(run, sys.executable, "-c", ""),
        "`agentfail --help`": partial(agentfail, "--help"),
    }
    return Result(
        "The modules that are loaded when `agentfail --help` ends.",
        [
            {"work": work, "CPU ms": f"{1000 * median(runs).cpu:.0f}"}
            for work, runs in bench.in_turns(jobs).items()
        ],
        [
            Target(f"{kind} modules", len(modules), 0, at_most=True, unit="")
            for kind, modules in heavy_imports("--help").items()
        ],
    )
