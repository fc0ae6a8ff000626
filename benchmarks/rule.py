"""One rule over one long turn, engine alone: our `Judge` against AgentLTL."""

import json
import statistics
import time
import timeit
from functools import partial
from pathlib import Path

import click

from benchmarks.bench import Bench
from benchmarks.peers import AGENTLTL
from benchmarks.processes import DRIVERS, run
from benchmarks.results import Result, Target
from benchmarks.synthetic import write_session
from otel_agentfail.model import Step
from otel_agentfail.rules import Judge, Rule, parse
from tests.transcripts import read

CALLS = 5000
METHOD = (
    f"CPU inside the check of {CALLS:,} calls, with the rule parsed and the input built beforehand. Both "
    "engines flagged the fault, which is planted at the end, and passed the same trajectory without it. "
    "AgentLTL gets calls that are already labelled, stops at the first violation, and compares calls in a "
    "Python predicate."
)
RULES = """
id: untested-edit
when: {action: edit}
not_followed_by: {action: check, check.kind: test, check.verdict: pass}
---
id: same-call-three-times
when: {signature: {exists: true}}
repeated: {times: 3, same: [signature], consecutive: true}
"""


def trajectory(folder: Path, calls: int, planted: bool) -> Path:
    return write_session(folder, "planted" if planted else "clean", calls, per_turn=calls, planted=planted)


def verdict(rule: Rule, steps: list[Step]) -> str:
    judge = Judge([rule])
    for step in steps:
        judge.feed(step)
    judge.close()
    return judge.verdicts()[rule.id]


def measure(bench: Bench) -> Result:
    python = AGENTLTL.install(bench.peers)
    files = [trajectory(bench.scratch / "rule", CALLS, planted) for planted in (True, False)]
    planted, clean = (read(path)[0] for path in files)
    result = Result(METHOD, [])
    for rule in parse(RULES, "benchmark"):
        jobs = {
            "agentfail": partial(_ours, rule, planted, clean),
            AGENTLTL.name: partial(_theirs, python, rule, files),
        }
        seconds = {engine: statistics.median(runs) for engine, runs in bench.in_turns(jobs).items()}
        result.figures.append({"rule": rule.id} | {name: f"{1000 * s:.1f} ms" for name, s in seconds.items()})
        ratio = seconds[AGENTLTL.name] / seconds["agentfail"]
        result.targets.append(Target(f"{rule.id}: speed against {AGENTLTL.name}", ratio, 1, aim=3))
    return result


def _ours(rule: Rule, planted: list[Step], clean: list[Step]) -> float:
    _verify("agentfail", rule, [verdict(rule, planted), verdict(rule, clean)])
    loops, seconds = timeit.Timer(
        partial(verdict, rule, planted), "gc.enable()", time.process_time
    ).autorange()
    return seconds / loops


def _theirs(python: Path, rule: Rule, files: list[Path]) -> float:
    answer = json.loads(run(python, "-I", DRIVERS / "ltl.py", rule.id, *files).output)
    _verify(AGENTLTL.name, rule, answer["verdicts"])
    return float(answer["seconds"])


def _verify(engine: str, rule: Rule, verdicts: list[str]) -> None:
    if verdicts != ["fail", "pass"]:
        raise click.ClickException(
            f"{engine} is wrong on {rule.id}: {verdicts[0]} with the fault, and {verdicts[1]} without it."
        )
