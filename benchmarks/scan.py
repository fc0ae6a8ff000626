"""`scan` against a bare `json.loads` of each line, and on two cores against one."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.processes import DRIVERS, Usage, median, run, scan
from benchmarks.results import Result, Target

ON_TWO_CORES = 1.7


def measure(bench: Bench) -> Result:
    result = Result("All rules, start-up included. Two cores are compared with one by wall time.", [])
    for name, folder in bench.inputs.items():
        jobs = {
            "`json.loads` of each line": partial(_bare, folder),
            "the slower of two such at once": partial(_two_bare, folder),
            "`scan --jobs 1`": partial(scan, folder, 1),
            "`scan --jobs 2`": partial(scan, folder, 2),
        }
        usages = {work: median(runs) for work, runs in bench.in_turns(jobs).items()}
        bare, pair, one, two = usages.values()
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
        gain, offered = one.wall / two.wall, 2 * bare.wall / pair.wall
        busy = max(gain, offered) < ON_TWO_CORES
        if busy:
            result.notes.append(f"{name}: no two cores were free, as two bare parses gained {offered:.2f}×.")
        result.targets.extend(
            [
                Target(f"{name}: CPU against `json.loads`", one.cpu / bare.cpu, 4, at_most=True, aim=2),
                Target(f"{name}: speed on two cores against one", None if busy else gain, ON_TWO_CORES),
            ]
        )
    return result


def _bare(folder: Path) -> Usage:
    return run(sys.executable, "-I", DRIVERS / "bare.py", folder)


def _two_bare(folder: Path) -> Usage:
    with ThreadPoolExecutor(2) as pool:
        return max(pool.map(_bare, [folder, folder]), key=lambda usage: usage.wall)
