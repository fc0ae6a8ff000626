"""`scan` against a bare `json.loads` of each line, and on two cores against one."""

import json
import sys
from functools import partial

from benchmarks.bench import Bench
from benchmarks.processes import DRIVERS, median, run, scan
from benchmarks.results import Result, Target


def measure(bench: Bench) -> Result:
    result = Result("All rules, start-up included. Two cores are compared by wall time: keep both idle.", [])
    for name, folder in bench.inputs.items():
        jobs = {
            "`json.loads` of each line": partial(run, sys.executable, "-I", DRIVERS / "bare.py", folder),
            "`scan --jobs 1`": partial(scan, folder, 1),
            "`scan --jobs 2`": partial(scan, folder, 2),
        }
        usages = {work: median(runs) for work, runs in bench.in_turns(jobs).items()}
        bare, one, two = usages.values()
        calls, size = json.loads(one.output)["tool_calls"], int(bare.output) / 1e6
        result.figures.extend(
            {
                "input": f"{name}: {calls:,} calls, {size:.0f} MB",
                "work": work,
                "CPU s": f"{usage.cpu:.2f}",
                "wall s": f"{usage.wall:.2f}",
                "peak MB": f"{usage.megabytes:.0f}",
            }
            for work, usage in usages.items()
        )
        result.targets.extend(
            [
                Target(f"{name}: CPU against `json.loads`", one.cpu / bare.cpu, 4, at_most=True, aim=2),
                Target(f"{name}: speed on two cores against one", one.wall / two.wall, 1.7),
            ]
        )
    return result
