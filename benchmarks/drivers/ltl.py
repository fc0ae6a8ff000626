"""`ltl.py RULE PLANTED CLEAN` prints AgentLTL's verdicts on two sessions, and its time on the first."""

import json
import sys
import time
import timeit
from pathlib import Path
from typing import Any

from agentltl import Eventually, Globally, Implies, LTLEvaluator, Now, Predicate, Trace


def no_third_repeat(trace: Trace, position: int) -> bool:
    if position < 2:
        return True
    first, second, third = trace.calls[position - 2 : position + 1]
    return not (first.args == second.args == third.args and first.name == second.name == third.name)


FORMULAS = {
    "untested-edit": Globally(Implies(Now("Edit"), Eventually(Now("passing test")))),
    "same-call-three-times": Globally(Predicate(no_third_repeat)),
}


def read(path: str) -> Trace:
    calls: list[dict[str, Any]] = []
    for line in Path(path).read_bytes().splitlines():
        match json.loads(line)["message"]["content"]:
            case [{"type": "tool_use", "name": name, "input": arguments}]:
                calls.append({"tool_name": name, "tool_args": arguments})
            case [{"type": "tool_result", "is_error": False}]:
                if calls[-1]["tool_args"].get("command", "").startswith("pytest"):
                    calls[-1]["tool_name"] = "passing test"
    return Trace.from_metrics({"tool_calls": calls})


def verdict(trace: Trace) -> str:
    return "pass" if LTLEvaluator().evaluate(formula, trace).passed else "fail"


formula, planted, clean = FORMULAS[sys.argv[1]], read(sys.argv[2]), read(sys.argv[3])
verdicts = [verdict(planted), verdict(clean)]
loops, seconds = timeit.Timer(lambda: verdict(planted), "gc.enable()", time.process_time).autorange()
print(json.dumps({"verdicts": verdicts, "seconds": seconds / loops}))
