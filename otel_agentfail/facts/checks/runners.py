"""Tells from a command's words whether it is a check, and of which kind.

A command is a check if it is a tool with a record in `checkers` (`pytest`), a launcher with a task that is
named like one (`npm run lint`), a build tool with such a goal (`mvn verify`), or a script so named
(`./test.sh`).
"""

import re
from functools import cache
from itertools import pairwise

from msgspec import Struct

from otel_agentfail.checkers import BY_COMMAND, LAUNCHERS, TOOLS
from otel_agentfail.checkers.tool import CheckTool
from otel_agentfail.facts.checks import tasks
from otel_agentfail.facts.shell import wrappers
from otel_agentfail.facts.shell.command import Command, cached_by_words
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words


class Runner(Struct, frozen=True):
    """What a command runs."""

    name: str
    kind: str
    """Blank for a task whose name does not tell: it is a check only if its output shows one."""
    tool: CheckTool | None = None
    """None for a task or a script, which may run anything."""
    dialects: tuple[str, ...] = ()
    """The tools whose patterns read its output. The first is the one that it reports in."""
    silent: bool = False
    """It says nothing, or nothing certain, on success, but always reports a failure."""
    broad: bool = False
    """Its name covers several kinds, and `kind` is only the likeliest."""


_RUNNERS = {
    name: Runner(name, tool.kind, tool, tool.dialects, tool.silent)
    for name, tool in BY_COMMAND.items()
    if not tool.takes_goals
}
_BY_FIRST_WORD = frozenset(name.partition(" ")[0] for name in _RUNNERS)
_NEVER = words("cd echo grep head tail cat sed ls git gh")  # These are common, and this saves time.
# Programs such as `node`, which an option turns into a checker.
_MODE_FLAGS = {
    head: [name.partition(" ")[2] for name in _RUNNERS if name.startswith(f"{head} -")]
    for head in {name.partition(" ")[0] for name in _RUNNERS if " -" in name}
}
# With these, `test` is a file, a folder or a container: `find test`, `docker exec test`.
_SHOWS_FILES = words("awk bat curl diff find jq less more nl rg tee glab docker podman kubectl unknown")
_TEST_WORDS = words("test tests selftest spec check")
_LEADING_WORDS = 6
_CARGO_PLUGINS = frozenset({"cargo llvm-cov", "cargo insta"})

_BUILD_GOALS = words("package install verify build check")
_SKIPS_TESTS = (
    r" -D ?(?:skipTests|maven\.test\.skip(?:\.exec)?)(?:=true)? "
    r"| (?:-x ?|--exclude-task[ =])(?:[\w:-]{0,200}:)?(?:test|check) "
)
# A task may hand any tool's flag on to it.
_EXITS_ZERO = "|".join(sorted({tool.exits_zero for tool in TOOLS.values()} - {""}))
_COMPILING = regex(r"ompile|Classes$")
_GOAL_VALUED = words("-x --exclude-task -pl -p -P -D -scheme --tests --task --configuration")

_flags = cache(re.compile)
_TASK_MODES = frozenset({"node --run", "cargo xtask", "cargo make"})
RUN_WORDS = words("run run-script task r run-many")
_SUITES = {"tox": "test", "nox": "test", "pre-commit run": "lint", "prek run": "lint", "lint-staged": "lint"}
_SUITE_NO_CHECK = {"tox": words("-l -a --notest"), "nox": words("-l")}
_NX_TARGET = regex(r"^(?:--targets?|-t)=")

_NO_CHECK = words(
    "--version -version --help -help -h --collect-only --co --watch --watchAll --list --listTests -list "
    "--list-tests --init --showConfig --show-config --print-config --fixtures --markers --show-settings "
    "--show-files --listFilesOnly --install-types --setup-plan --listenvs --ui --explain"
)
_NO_CHECK_OPERANDS = words(
    "version help watch list init install rule rules config linter clean explain server report show-env"
)

# Users' rules compare `check.target`, so it rests on these two fixed lists and not on each tool's
# `arguments`.
_SELECTING = words(
    "-k -m -t -e -s -g -run -bench --filter -F --grep --testNamePattern --tests --test --project "
    "--package --only -Dtest -pl -C --prefix --workspace"
)
VALUED = words(
    "-o -c -n -j -W -p --tb --maxfail --timeout -timeout -count -tags -parallel --parallel --reporter "
    "--config --cov --cov-report --color --format --output-format --max-warnings --verbosity --settings "
    "--workers --seed --durations --ignore --deselect -coverprofile -benchtime -ldflags --log-level"
)


def recognise(command: Command) -> Runner | None:
    return None if command.name in _NEVER else _recognise(command)


@cached_by_words
def _recognise(command: Command) -> Runner | None:
    runner = _find(command)
    if runner is None or _only_asks(command, runner):
        return None
    tool = runner.tool
    if tool and tool.only_compiles and has(command.argv, tool.only_compiles):
        return Runner(runner.name, "build", tool, tool.borrows, silent=True)
    return runner


def _find(command: Command) -> Runner | None:
    head, argv = command.name, command.argv
    opening = " ".join([wrappers.name(argv[0]), *argv[1:2]])
    if opening.partition(" ")[0] in _MODE_FLAGS and opening in _RUNNERS:
        return _RUNNERS[opening]
    if argv[0] == "ruby" and head.endswith("_test.rb"):
        return Runner("ruby", "test", TOOLS["minitest"], ("minitest",))
    if opening in _TASK_MODES and argv[2:]:
        return _named_task(head, argv[2])
    if head in LAUNCHERS and command.program not in _RUNNERS:
        return _task(head, argv)
    if head in _BY_FIRST_WORD and (runner := _listed(head, command)):
        return runner
    if head in BY_COMMAND and BY_COMMAND[head].takes_goals:
        return _goals(head, argv)
    if command.program in _SUITES:
        return Runner(head, _SUITES[command.program], broad=True)
    return _project_script(command)


def unheard_of(command: Command) -> Runner | None:
    """A program that is told to test, as in `frob test unit`. It is a check if its output shows tests."""
    name = command.name
    if name in _NEVER or name in _SHOWS_FILES or _TEST_WORDS.isdisjoint(command.argv[1:_LEADING_WORDS]):
        return None
    # `npm view test` and `pytest --list test` have been looked at, and found to be no check.
    known = name in LAUNCHERS or name in BY_COMMAND or command.program in BY_COMMAND
    return None if known else Runner(command.program, "", broad=True)


def owned_dialects(runner: Runner, argv: list[str]) -> frozenset[str]:
    """The dialects whose lines are taken for this command's, where several commands share an output."""
    if runner.tool:
        return frozenset(() if runner.tool.is_quieted(argv) else runner.dialects)
    return frozenset(("prettier", "black", "rustfmt") if tasks.formats(runner.name) else ())


def is_formatter(name: str) -> bool:
    """Whether a linter looks only at layout."""
    return BY_COMMAND[name].formats if name in BY_COMMAND else tasks.formats(name)


def exits_zero(argv: list[str]) -> bool:
    """Whether a flag keeps a failure out of its status."""
    return has(argv, _EXITS_ZERO)


def has(argv: list[str], flags: str) -> bool:
    """Searches the words, each followed by a space, for a pattern such as `" --no-run "`."""
    return bool(_flags(flags).search(f"{' '.join(argv)} ".replace("\n", " ")))


def selects(runner: Runner, argv: list[str]) -> bool:
    """Whether it names tests or a project to run, beyond a package."""
    own = {*runner.name.split(), *RUN_WORDS}
    return any(
        word.startswith(("-run", "-Dtest", "-only-testing"))
        or not (word.startswith("-") or word.endswith(("...", ".sln")))
        for before, word in pairwise(argv)
        if before != "-p" and word not in own
    )


def target(runner: Runner, argv: list[str]) -> str:
    """The value of `check.target`: the runner and what it selects, in a fixed order."""
    own = {*runner.name.split(), *RUN_WORDS}
    selected, previous = [], ""
    for word in wrappers.arguments(argv):
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            is_package = previous == "-p" and runner.name != "pytest"  # pytest's `-p` names a plugin.
            is_value = previous in VALUED and not is_package
            if word not in own and not word.isdecimal() and not is_value:
                selected.append(word.removeprefix("./").rstrip("/") or ".")
        elif value and option in _SELECTING:
            selected.append(value)
        previous = word
    return " ".join([runner.name, *sorted(set(selected) - {"."})])


def _only_asks(command: Command, runner: Runner) -> bool:
    """`pytest --version` and `make -n test` check nothing. `jest --watch=false` does."""
    head, argv = command.name, command.argv
    record = runner.tool or LAUNCHERS.get(head)
    own = record.no_check if record else _SUITE_NO_CHECK.get(head, frozenset())
    options = [
        word.partition("=")[0]
        for word, following in pairwise([*argv[1:], ""])
        if not word.endswith("=false") and following != "false"
    ]
    return not (_NO_CHECK.isdisjoint(options) and own.isdisjoint(options))


def _listed(head: str, command: Command) -> Runner | None:
    """The tool that has this command in its record."""
    arguments = wrappers.arguments(command.argv)
    first = arguments[0] if arguments else ""
    if command.program in _CARGO_PLUGINS:
        first = "".join(arguments[1:2])
    if head in _MODE_FLAGS:
        first = next((flag for flag in _MODE_FLAGS[head] if flag in arguments), "")
    runner = _RUNNERS.get(f"{command.program} {first}") or _RUNNERS.get(command.program)
    if runner is None or first in _NO_CHECK_OPERANDS:
        return None
    needs = runner.tool and runner.tool.needs
    return None if needs and needs.isdisjoint(arguments) else runner


def task_words(argv: list[str]) -> list[str]:
    """A launcher's arguments from the task's name on."""
    rest = argv[wrappers.subcommand_at(argv) :]
    if rest and rest[0] in RUN_WORDS:
        rest = [argv[0], *rest[1:]]
        return rest[wrappers.subcommand_at(rest) :]
    return rest


def _task(head: str, argv: list[str]) -> Runner | None:
    launcher = LAUNCHERS[head]
    rest = task_words([_NX_TARGET.sub("", word) for word in argv] if head == "nx" else argv)
    if not rest:
        return Runner(head, "build", silent=True, broad=True) if head in ("make", "gmake") else None
    if launcher.runs_programs and rest[0] in _BY_FIRST_WORD and rest[0] not in LAUNCHERS.keys() - {"vp"}:
        return recognise(Command(argv=rest, program=wrappers.program(rest), cwd=""))
    if launcher.needs_run and argv[wrappers.subcommand_at(argv)] not in RUN_WORDS | {"test", "t"}:
        return None
    return _first_check(head, rest if launcher.runs_several else rest[:1])


def _first_check(head: str, operands: list[str]) -> Runner | None:
    """The first task whose name makes it a check, or else the last, whose output may."""
    names = [name for name in operands if not name.startswith("-") and "=" not in name and "." not in name]
    for position, name in enumerate(names, 1):
        guess = tasks.guess(name)
        if guess and (guess.kind or position == len(names)):
            kind = "test" if name == "check" and "make" in head else guess.kind
            label = name if wrappers.is_subcommand(name) else "task"
            return Runner(f"{head} {label}", kind, silent=LAUNCHERS[head].reports_failure, broad=guess.broad)
    return None


def _named_task(head: str, name: str) -> Runner | None:
    guess = tasks.guess(name) if wrappers.is_subcommand(name) else None
    return Runner(f"{head} {name}", guess.kind, broad=guess.broad) if guess else None


def _goal_kind(head: str, goal: str) -> str:
    if _COMPILING.search(goal):
        return "build"
    if goal in _BUILD_GOALS:
        return "build" if head == "xcodebuild" else "test"
    guess = tasks.guess(goal)
    return guess.kind if guess else ""


def _goals(head: str, argv: list[str]) -> Runner | None:
    gradle = head.startswith("gradle")
    goals = [
        word.rpartition(":")[2] if gradle else word
        for before, word in pairwise(argv)
        if not word.startswith("-") and before not in _GOAL_VALUED
    ]
    kinds = {_goal_kind(head, goal) for goal in goals}
    # With `-x test`, a goal such as `integrationTest` still runs tests.
    others = gradle and any(goal.endswith("Test") for goal in goals)
    if "test" in kinds and not others and has(argv, _SKIPS_TESTS):
        kinds = kinds - {"test"} | {"build"}
    kind = next((kind for kind in ("test", "build", "lint") if kind in kinds), None)
    tool = BY_COMMAND[head]
    return Runner(head.removesuffix("w"), kind, tool, tool.dialects, silent="-q" in argv) if kind else None


def _project_script(command: Command) -> Runner | None:
    """`./scripts/test.sh` is a check by its name; `python test_x.py` only if a runner's summary shows."""
    argv, name = command.argv, command.program
    stem, _, extension = name.partition(".")
    if "/" not in argv[0] and wrappers.script_at(argv) is None and not extension:
        return None
    guess = tasks.guess(stem)
    if guess is None or " " in name:
        return None
    if extension in ("sh", "bash", "ps1", ""):
        by_name = tasks.is_plain(stem) or (bool(extension) and not guess.broad)
    else:
        by_name = tasks.is_plain(stem) and stem.startswith("run")
    return Runner(name, guess.kind if by_name else "", broad=guess.broad or not by_name)
