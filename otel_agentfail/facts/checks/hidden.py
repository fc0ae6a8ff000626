"""Judges a check whose exit status is hidden and which reported no failure, from what is left to see."""

import re

from otel_agentfail.checkers.jvm import IGNORES_TESTS
from otel_agentfail.facts.checks import runners, visibility
from otel_agentfail.facts.checks.runners import Runner
from otel_agentfail.facts.checks.summaries import DIALECTS, Said, Signal
from otel_agentfail.facts.shell.command import Execution
from otel_agentfail.facts.shell.execution import KILLED
from otel_agentfail.model import UNKNOWN

TIMED_OUT = KILLED | {124}
# Lines that launchers and agents print around a tool's own output.
_BANNER = re.compile(
    r"\s*$|> |\$ |\[[\w:./-]+\] (?:\$ |Finished in)|npm (?:warn|WARN|notice)|Finished in |Done in |yarn run v"
    r"|make(?:\[\d+\])?: (?:Entering|Leaving|Nothing)|go: downloading "
    r"|\s*WARN\b|Compiling \d+ files? \(|" + "|".join(map(re.escape, visibility.NOTICES))
)
_TELLING_TAIL = 3
_SUITE_TAIL = 5
# The blank lines that may end a report of failure. One, unless listed.
_BLANK_END = {"go": 0, "tsc": 0, "flake8": 0, "gofmt": 0, "credo": 4}
_ENDS_IN_DIFF = ("rustfmt", "credo")
# These print their count of passes whether or not a count of failures is on another line.
_APART = frozenset({"mocha", "playwright", "biome"})
_MANY_PROJECTS = frozenset({"-r", "--recursive", "workspaces", "turbo", "lerna", "run-many", "affected"})
_KEEPS_GOING = frozenset({"-fae", "--fail-at-end", "-fn", "--fail-never"})
_NO_WARNINGS = re.compile(r"--max-warnings[ =]0")


def verdict(execution: Execution, runner: Runner, said: Said, signals: set[Signal]) -> str:
    """The verdict when the status is not known, and the runner has not reported a failure."""
    task = not runner.dialects
    view = visibility.of(execution, _dialect(runner, said))
    homemade = said.get("homemade", set()) if task and execution.alone else set()
    if "failed" in homemade and view.head is None:
        return "fail"
    if runners.has(execution.command.argv, IGNORES_TESTS) and (view.cut or view.searched):
        return UNKNOWN
    if "passed" in signals and not execution.crowded:
        return _summed_up(execution, runner, said, view)
    if "timeout" in said or execution.exit_code in TIMED_OUT:
        return UNKNOWN
    launcher = said.get("launcher", set())
    if "broke" in launcher or ("start" in said and not signals):
        return "fail" if execution.alone or _is_named(execution) else UNKNOWN
    if "crash" in said and not signals:
        # Only at the end is it surely a crash, and not something that a passing test logged.
        return "fail" if execution.alone and view.head is None and not view.searched else UNKNOWN
    if not view.has_end or execution.crowded:
        return "pass" if _sums_up_one_package(execution, said) else _silence(execution, runner, said, view)
    if task and ("passed" in launcher or ("passed" in homemade and "trouble" not in said)):
        return "pass"
    if "progress" in signals:
        brief = view.tail is not None and view.tail < _TELLING_TAIL
        argv = execution.command.argv
        many = task or "xctest" in said or any(word.endswith("...") or word == "-rN" for word in argv)
        if "dotnet test" in said and view.tail and not runners.selects(runner, argv):
            return UNKNOWN  # Nothing at the end recalls an earlier project's failure.
        if "junit" in said and view.tail and not _KEEPS_GOING.isdisjoint(argv):
            return UNKNOWN
        return UNKNOWN if (brief and many) or (execution.suspect and execution.alone) else "pass"
    return _silence(execution, runner, said, view)


def _dialect(runner: Runner, said: Said) -> str:
    """What it would report a failure in. For a task, the only test runner heard, or else its kind."""
    if runner.dialects:
        return runner.dialects[0]
    heard = [name for name in said if DIALECTS[name].kind == "test" and said[name] - {"broke"}]
    return heard[0] if runner.kind == "test" and len(heard) == 1 else "" if runner.broad else runner.kind


def _summed_up(execution: Execution, runner: Runner, said: Said, view: visibility.View) -> str:
    """The verdict on a good summary, which may not be the whole story."""
    task, output = not runner.dialects, execution.output
    if "broke" in said.get("launcher", ()):
        if execution.alone:
            return "fail"
        if task and f"{execution.command.argv[0]}: ***" in output:
            return UNKNOWN
    warned = "eslint" in said and "(0 errors" in output
    if warned and _NO_WARNINGS.search(" ".join([*execution.command.argv, output[:500]])):
        return "fail"
    apart = _APART.intersection(runner.dialects or said)
    if apart and (view.head or not view.shows_failures or (view.tail == 1 and "playwright" in apart)):
        return UNKNOWN
    if runner.kind == "test" and _may_hide_a_file(execution, said, view):
        return UNKNOWN
    if task and _may_hide_a_project(execution, view):
        return UNKNOWN
    # One tool's summary does not speak for the rest of a task.
    several = runner.broad or (runner.kind != "test" and not runners.spoken(runner, execution.command.argv))
    partial = view.head is not None or (runner.broad and not view.has_end) or not view.shows_failures
    unexplained = execution.alone and not runner.silent and "trouble" in said
    return UNKNOWN if task and several and (partial or unexplained) else "pass"


def _may_hide_a_file(execution: Execution, said: Said, view: visibility.View) -> bool:
    """Jest and Vitest leave a file that does not load out of their count of tests."""
    counted = "Test Suites:" in execution.output or "Test Files " in execution.output
    if ("jest" not in said and "vitest" not in said) or counted:
        return False
    if view.shows_failures and (view.searched or (view.last or _SUITE_TAIL) >= _SUITE_TAIL):
        return False
    files = [word for word in execution.command.argv if ".test." in word or ".spec." in word]
    return len(files) != 1 or "*" in files[0]


def _may_hide_a_project(execution: Execution, view: visibility.View) -> bool:
    """Each project has a summary of its own, and npm does not recall an earlier one's failure at the end."""
    argv = execution.command.argv
    if argv[0] == "npm" and not {"--workspaces", "--ws", "-ws"}.isdisjoint(argv):
        return view.cut
    return view.head is not None and not _MANY_PROJECTS.isdisjoint(argv)


def _is_named(execution: Execution) -> bool:
    name = execution.command.argv[0]
    forms = (
        f"{name}: command not found",
        f"not found: {name}",
        f"No module named {name}",
        f"{name}: not found",
    )
    return any(form in execution.output for form in forms)


def _sums_up_one_package(execution: Execution, said: Said) -> bool:
    """`go test` of one package ends in a single `ok`, which no filter can make up."""
    command = execution.command
    packages = [word for word in command.argv if word.startswith(".")]
    one = command.program == "go test" and len(packages) == 1 and not packages[0].endswith("...")
    return one and execution.alone and "go test" in said and "\nok " in f"\n{execution.output}"


def _silence(execution: Execution, runner: Runner, said: Said, view: visibility.View) -> str:
    """A pass for a tool that would have shown a failure, and did not."""
    command, output = execution.command, execution.output
    if view.lost or not execution.ran or execution.suspect or command.timed:
        return UNKNOWN
    if view.searched or view.counted:  # The filter would also hide that the tool never started.
        return UNKNOWN
    if runner.kind == "test":
        return "pass" if _tests_quietly(execution, runner, said, view) else UNKNOWN
    dialect = runner.dialects[0] if runner.dialects else ""
    silent = runner.silent or not {"-q", "--quiet"}.isdisjoint(command.argv)
    if all(_BANNER.match(line) for line in output.split("\n", 200)):
        blanks = 2 if "--pretty" in command.argv else _BLANK_END.get(dialect, 1)
        cut = (view.head and output.strip()) or (view.last is not None and view.last <= blanks)
        return "pass" if (silent or not dialect) and not cut else UNKNOWN
    if view.last and dialect in _ENDS_IN_DIFF:
        return UNKNOWN
    others = bool(runner.dialects) and any(DIALECTS[name].kind == "test" for name in said)
    only_warns = silent and execution.alone and dialect == "cargo"
    if not (runner.silent or only_warns) or ("trouble" in said and not others) or "start" in said:
        return UNKNOWN
    if execution.alone and runner.dialects:
        # All of this is its own, and it is meant to be silent.
        return "pass" if view.head is None and view.tail is None and "warning" in output else UNKNOWN
    if view.head is not None and (execution.alone or not runner.dialects or "warning" in output):
        return UNKNOWN
    return UNKNOWN if runner.dialects and (view.tail or _TELLING_TAIL) < _TELLING_TAIL else "pass"


def _tests_quietly(execution: Execution, runner: Runner, said: Said, view: visibility.View) -> bool:
    """Silence is no pass for tests, unless what ran them would have had the last word on a failure."""
    if not execution.alone or view.head or "trouble" in said:
        return False
    if "junit" in runner.dialects:
        return runner.silent and view.last != 1
    return runner.name.startswith(("make ", "just ")) and bool(execution.output.strip())
