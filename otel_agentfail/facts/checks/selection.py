"""What a check's command line asks it to look at."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct, field

from otel_agentfail.checkers import LAUNCHERS
from otel_agentfail.checkers.launchers import ANY_TASK
from otel_agentfail.checkers.tool import Arguments
from otel_agentfail.facts.checks import packages, runners
from otel_agentfail.facts.checks.runners import Runner
from otel_agentfail.facts.shell import wrappers
from otel_agentfail.facts.shell.command import Command, cached_by_words
from otel_agentfail.regexes import regex
from otel_agentfail.tables import distinct, words


class Selection(Struct, frozen=True):
    paths: tuple[str, ...] = ()
    """Files and folders as typed, without `::node`, `/...` or a glob's tail."""
    recursive: bool = True
    """False where a folder means that folder alone: `go test ./x`, against `go test ./x/...`."""
    filters: tuple[str, ...] = ()
    """A pattern for names stands alone: `TestSum`. Anything else keeps its option: `--lib`, `-m slow`."""
    excluded: tuple[str, ...] = ()
    """The paths, names and markers that are left out."""
    packages: tuple[str, ...] = ()
    folder: str = ""
    """Where an option tells it to work."""
    extensions: frozenset[str] = frozenset()
    """The file extensions that it can see. Empty if it may see any."""
    sees_tests: bool = True
    compiles: bool = False
    """A pass shows that the code compiles."""

    @property
    def is_one_package(self) -> bool:
        return len(self.paths) <= 1 and not self.recursive


class _Found(Struct):
    paths: list[str] = field(default_factory=list)
    filters: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    folder: str = ""


_MOST = 32
_MOST_WORDS = 1_000
_SUBCOMMANDS = runners.RUN_WORDS | words("discover related analyse analyze check lint fix")
_SOURCE_FILE = regex(
    r"\.(?:[cm]?[jt]sx?|pyi?|go|rs|rb|php|exs?|dart|ps1|sh|bats|vue|svelte|sln|[cf]sproj)(?:$|:)"
)
_DATA_FILE = regex(r"\.(?:json|xml|toml|ini|cfg|ya?ml|html|txt|log|out|info|lcov)$")
_PROJECT_FILE = regex(r"(?:^|/)[^/]{1,100}\.(?:toml|json|xml|sln|[cf]sproj)$")
_TEST_FILE = regex(r"(?:^test_[^/]{1,200}|[._](?:test|spec|Tests))\.\w{1,4}$")
_MODULE = regex(r"(?:\w{1,100}\.){1,20}(?:test\w{0,100}|\w{1,100}Tests?|Test\w{1,100})")
"""unittest and Django name tests as in `shop.tests.test_cart`."""
_LINE = regex(r":(\d[\d:]{0,20})$")
_GLOB = regex(r"[*?{$]")
_NEGATED = regex(r"\bnot {1,9}(?:\(([^()]{1,500})\)|([^\s()]{1,200}))")
_CONNECTIVES = words("and or not ( )")
_SELECTING_VARIABLE = regex(r"TEST|SPEC|FILTER|ARGS|PATTERN|PKG|ONLY|FILE|SUITE|CASE|^(?:RUN|SET|K|T)$")
# Options that are known to take no value.
_SWITCHES = regex(r"-[a-zA-Z]{1,8}|--(?:no-.{1,40}|run|check|fix|quiet|verbose|strict|noEmit|exact)?")
_ATTACHED = ("-only-testing:", "-skip-testing:")


@cached_by_words
def of(command: Command) -> Selection:
    head = command.name
    runner = runners.recognise(command) or Runner(command.program, "")
    record = runner.tool or LAUNCHERS.get(head)
    arguments = record.arguments if record else ANY_TASK
    found = _Found()
    own, given = _split(head, command.argv, runner)
    if own:
        _read(own, LAUNCHERS[head].arguments, found, runner)
    _read(given, arguments, found, runner)
    script = wrappers.script_at(command.argv)
    if script and _TEST_FILE.search(command.program):
        found.paths.insert(0, command.argv[script])
    tool = runner.tool
    builds = runner.kind == "build" or (runner.kind == "types" and bool(record and record.extensions))
    return Selection(
        paths=distinct(found.paths)[:_MOST],
        recursive=arguments.recursive or _is_recursive(given, found, runner),
        filters=distinct(found.filters)[:_MOST],
        excluded=distinct(found.excluded)[:_MOST],
        packages=packages.named(head, command.argv),
        folder=found.folder,
        extensions=record.extensions if record else frozenset(),
        sees_tests=_sees_tests(runner, given),
        compiles=tool.compiles if tool else builds,
    )


def _sees_tests(runner: Runner, given: list[str]) -> bool:
    if runner.tool:
        return runner.tool.sees_tests or not runner.tool.arguments.adding_tests.isdisjoint(given)
    return runner.kind != "build" or runner.broad


def _is_recursive(given: list[str], found: _Found, runner: Runner) -> bool:
    """Go's own commands take the current package by default, and the tools around them take `./...`."""
    return any(word.endswith("...") for word in given) or not (found.paths or runner.name.startswith("go "))


def _split(head: str, argv: list[str], runner: Runner) -> tuple[list[str], list[str]]:
    """The launcher's own options, and the arguments that reach the tool, task or script."""
    argv = argv[:_MOST_WORDS]
    built_in = runner.tool and runner.name.startswith(f"{head} ")  # `bun test`, `mix test`
    if head not in LAUNCHERS or built_in:
        return [], wrappers.arguments(argv)
    rest = runners.task_words(argv)
    return argv[1 : len(argv) - len(rest)], rest[1:]


@cache
def _valued(arguments: Arguments) -> frozenset[str]:
    return runners.VALUED.union(
        *(arguments.paths, arguments.names, arguments.groups, arguments.excluding),
        *(arguments.packages, arguments.folder, arguments.valued),
    )


def _options(given: list[str], arguments: Arguments) -> Iterator[tuple[str, str]]:
    """Each option with its value. An operand comes with a blank option."""
    valued = _valued(arguments)
    rest, doubtful = iter(given), False
    for word in rest:
        if word.startswith("-"):
            option, separator, value = word.partition(":" if word.startswith(_ATTACHED) else "=")
            takes_value = not separator and option in valued
            yield option, next(rest, "") if takes_value else value
            known = takes_value or separator or option in arguments.narrowing
            doubtful = not (known or _SWITCHES.fullmatch(word))
            continue
        # After an unknown option, as in `--junitxml out/a.xml`, a word may be its value.
        if not doubtful or (_looks_like_path(word) and not _DATA_FILE.search(word)):
            yield "", word
        doubtful = False


def _read(given: list[str], arguments: Arguments, found: _Found, runner: Runner) -> None:
    own = _SUBCOMMANDS.union(runner.name.split())
    for option, value in _options(given, arguments):
        if not option:
            if value not in own and not value.isdecimal():
                _add_operand(value, arguments, found)
        elif option in arguments.packages:
            continue  # `packages.named` reads these.
        elif option in arguments.folder:
            found.folder = _PROJECT_FILE.sub("", value)
        elif option in arguments.paths:
            _add_operand(value, Arguments(operands="either" if "Pattern" in option else "paths"), found)
        elif option in arguments.names or option in arguments.groups:
            _add_filter("" if option in arguments.names else f"{option} ", value, found)
        elif option in arguments.narrowing:
            found.filters.append(option)
        elif option in arguments.excluding:
            found.excluded.append(value)


def _add_filter(label: str, expression: str, found: _Found) -> None:
    """pytest's `-k "not slow"` and Maven's `-Dtest=!Slow` choose nothing, and only leave out."""
    if expression.startswith("!"):
        found.excluded += [name.lstrip("!") for name in expression.split(",")]
        return
    rest = expression
    if label or expression.startswith(("not ", "(not ")) or " and not " in expression:
        negated = " ".join(map("".join, _NEGATED.findall(expression)))
        found.excluded += [name for name in negated.split() if name not in _CONNECTIVES]
        rest = _NEGATED.sub("", expression)
    if not _CONNECTIVES.issuperset(rest.replace("(", " ").replace(")", " ").split()):
        found.filters.append(label + expression)


def _looks_like_path(word: str) -> bool:
    return word == "." or "/" in word or "\\" in word or bool(_SOURCE_FILE.search(word))


def _add_operand(word: str, arguments: Arguments, found: _Found) -> None:
    variable, equals, _ = word.partition("=")
    if equals and variable.isidentifier():  # `make test ARGS=tests/cart`
        if _SELECTING_VARIABLE.search(variable):
            found.filters.append(word)
    elif _MODULE.fullmatch(word) and not (_SOURCE_FILE.search(word) or _DATA_FILE.search(word)):
        found.filters.append(word)
    elif arguments.operands == "paths" or (arguments.operands == "either" and _looks_like_path(word)):
        _add_path(word, found)
    elif arguments.operands != "goals" and word != "//...":
        found.filters.append(word)


def _add_path(word: str, found: _Found) -> None:
    path, _, node = word.partition("::")
    if line := _LINE.search(path):  # `spec/cart_spec.rb:12`
        path, node = path[: line.start()], line[0]
    if glob := _GLOB.search(path):
        path = path[: glob.start()].rpartition("/")[0]
    elif path.endswith("..."):
        path = path.removesuffix("...").removesuffix("/")
    found.paths.append(path)
    found.filters.append(node)
