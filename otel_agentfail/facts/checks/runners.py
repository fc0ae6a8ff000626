"""Tells from a command's words whether it is a check, and of which kind."""

import re
from itertools import pairwise

from msgspec import Struct

from otel_agentfail.facts.shell import wrappers
from otel_agentfail.facts.shell.command import Command
from otel_agentfail.tables import words


class Runner(Struct, frozen=True):
    name: str
    kind: str
    """Blank for a task whose name does not tell: it is a check only if its output shows one."""
    dialects: tuple[str, ...] = ()
    """What it prints. None for a task, which may print anything."""
    silent: bool = False
    """It says nothing, or nothing certain, on success, but always reports a failure."""
    lists: bool = False
    """It exits 0 either way, and fails by printing."""
    needs: frozenset[str] = frozenset()
    """It is a check only with one of these arguments."""
    broad: bool = False
    """Its name covers several kinds, and `kind` is only the likeliest."""


def _runners(kind: str, *rows: tuple[str, str] | tuple[str, str, str]) -> dict[str, Runner]:
    """Each row: the programs, their dialects with the marks `silent` and `lists`, and what they need."""
    table = {}
    for names, marked, *needs in rows:
        marks = marked.split(",")
        dialects = tuple(mark for mark in marks if mark not in ("silent", "lists"))
        for name in names.split(","):
            table[name] = Runner(
                name, kind, dialects or ("none",), "silent" in marks or "lists" in marks, "lists" in marks,
                frozenset(" ".join(needs).split()),
            )  # fmt: skip
    return table


_CHECK = "--check --check-only --diff --dry-run --verify-no-changes --check-formatted --test --lint"
_RUNNERS = {
    **_runners(
        "test",
        ("pytest,py.test,hatch test,rye test", "pytest"),
        (
            "unittest,nose2,nosetests,runtests.py,django-admin test,django test,manage.py test",
            "unittest,pytest",
        ),
        ("setup.py test", "unittest,pytest"),
        ("jest,react-scripts test,craco test", "jest"),
        ("vitest", "vitest"),
        ("bun test", "bun test"),
        ("node --test,tsx --test,tap,bats", "node test,jasmine"),
        ("mocha,hardhat test", "mocha"),
        ("playwright test", "playwright"),
        ("cypress run", "cypress"),
        ("deno test", "deno test"),
        ("jasmine,karma,ava,ng test", "jasmine,jest,vitest"),
        ("go test,gotestsum,ginkgo", "go test,go,go vet"),
        ("cargo test,cargo t,cargo nextest run,cargo nextest r", "cargo test,cargo"),
        ("cargo llvm-cov,cargo insta test,cross test", "cargo test,cargo"),
        ("dotnet test", "dotnet test,dotnet"),
        ("rspec", "rspec"),
        ("rails test", "minitest"),
        ("phpunit,pest,paratest,artisan test", "phpunit"),
        ("mix test,mix coveralls", "exunit,mix"),
        ("swift test", "xctest,cc"),
        ("ctest,meson test", "ctest,cc"),
        ("dart test,flutter test", "dart test"),
        ("bazel test", "bazel"),
        ("zig test,cabal test,stack test,doctest", "cc,silent"),
    ),
    **_runners(
        "lint",
        ("ruff check,ruff", "ruff,flake8"),
        ("flake8,pyflakes,pycodestyle", "flake8,silent"),
        ("pylint", "pylint"),
        ("black,ruff format", "black", _CHECK),
        ("isort", "black,silent", _CHECK + " -c"),
        ("bandit", "bandit,silent"),
        ("eslint,next lint,ng lint,stylelint,xo", "eslint,silent"),
        ("biome check,biome lint,biome ci,oxlint", "biome"),
        ("prettier", "prettier", "--check -c -l --list-different"),
        ("markdownlint,markdownlint-cli2,markdownlint-cli", "markdownlint,silent"),
        ("go vet,staticcheck", "go,go vet,silent"),
        ("golangci-lint run", "golangci-lint,go,go vet,silent"),
        ("gofmt,gofumpt,goimports", "lists", "-l -d"),
        ("cargo clippy", "cargo"),
        ("cargo fmt,rustfmt", "rustfmt,silent", _CHECK),
        ("rubocop,standardrb", "rubocop"),
        ("mix credo", "credo,mix"),
        ("mix format", "credo,mix,silent", _CHECK),
        ("phpcs", "phpcs,silent"),
        ("php-cs-fixer,pint", "phpcs", _CHECK + " check"),
        ("swiftlint", "swiftlint"),
        ("dotnet format", "dotnet,silent", _CHECK),
        ("clang-format,swiftformat,deno fmt,terraform fmt", "cc,silent", _CHECK + " -check"),
        ("shellcheck", "shellcheck,silent"),
        ("actionlint,hadolint,yamllint,ktlint,detekt,clang-tidy,cppcheck,knip,deno lint,tflint", "cc"),
        ("terraform validate,tofu validate,helm lint,dart analyze,flutter analyze,manage.py check", "cc"),
    ),
    **_runners(
        "types",
        ("mypy,dmypy", "mypy"),
        ("pyright,basedpyright", "pyright"),
        ("ty check,pyrefly check", "ty,ruff"),
        ("tsc,vue-tsc,tsgo,deno check", "tsc,silent"),
        ("svelte-check,astro check,nuxt typecheck", "tsc"),
        ("cargo check,cargo c", "cargo"),
        ("mix dialyzer", "dialyzer,mix"),
        ("phpstan,psalm,srb tc,flow check", "phpstan"),
    ),
    **_runners(
        "build",
        ("go build", "go,silent"),
        ("cargo build,cargo b", "cargo"),
        ("rustc", "cargo,silent"),
        ("dotnet build,msbuild", "dotnet"),
        ("mix compile", "mix,silent"),
        ("gcc,g++,cc,c++,clang,clang++,javac,kotlinc,swiftc,zig build", "cc,jvm,silent"),
        ("swift build,ninja,meson compile", "cc"),
        ("cmake", "cc", "--build"),
        ("bazel build", "bazel"),
        ("py_compile,compileall,node --check,bash -n,sh -n,ruby -c,php -l", "crash,silent"),
        (
            "vite build,next build,astro build,nuxt build,ng build,bun build,webpack,rollup,tsup",
            "bundler,tsc",
        ),
        ("uv build,poetry build,hatch build,mkdocs build,sphinx-build,sphinx,sphinx.cmd.build", "bundler"),
        ("docker build,docker compose build,docker buildx build", "bundler"),
    ),
}
_BY_FIRST_WORD = frozenset(name.partition(" ")[0] for name in _RUNNERS)
_NEVER = words("cd echo grep head tail cat sed ls git gh")  # Only a short cut.
_FLAG_MODES = {"node": "--test --check", "tsx": "--test", "bash": "-n", "sh": "-n", "ruby": "-c", "php": "-l"}
_CARGO_PLUGINS = frozenset({"cargo llvm-cov", "cargo insta"})

# Build tools that take goals, with their dialects.
_GOAL_TOOLS = {
    **dict.fromkeys(("mvn", "mvnw", "mvnd", "gradle", "gradlew", "sbt"), ("junit", "jvm", "cc")),
    "xcodebuild": ("xctest", "xcodebuild", "cc"),
}
_BUILD_GOALS = frozenset({"package", "install", "verify", "build", "check"})
_SKIPS_TESTS = re.compile(
    r" -D ?(?:skipTests|maven\.test\.skip(?:\.exec)?)(?:=true)? "
    r"| (?:-x ?|--exclude-task[ =])(?:[\w:-]{0,200}:)?(?:test|check) "
)
_IGNORES_TESTS = re.compile(r" -D ?(?:maven\.test\.failure\.ignore|testFailureIgnore)(?:=true)? ")
_EXITS_ZERO = re.compile(
    rf" (?:--exit-zero|--fail-never|-fn|--issues-exit-code[ =]0) |{_IGNORES_TESTS.pattern}"
)
_COMPILING = re.compile(r"ompile|Classes$")
_GOAL_VALUED = words("-x --exclude-task -pl -p -P -D -scheme --tests --task --configuration")

# Programs that run a project's named tasks, and whether they always report a task's failure.
_LAUNCHERS = {
    **dict.fromkeys(("pnpm", "yarn", "bun", "make", "gmake", "just", "mise", "task", "composer"), True),
    **dict.fromkeys(("npm", "deno", "turbo", "nx", "lerna", "rake", "poe", "invoke", "mix"), False),
}
_TASK_MODES = frozenset({"node --run", "cargo xtask", "cargo make"})
_RUN_WORDS = frozenset({"run", "run-script", "task", "r", "run-many"})
_SUITES = {"tox": "test", "nox": "test", "pre-commit run": "lint", "prek run": "lint", "lint-staged": "lint"}
_TASK_KINDS = {
    word: kind
    for kind, words in {
        "test": "test tests t spec specs e2e unit integration coverage cov pytest vitest jest runtests",
        "types": "typecheck typechecks types type typing tsc mypy pyright dialyzer",
        "lint": "lint linter eslint clippy vet ruff flake8 rubocop credo stylelint ktlint detekt checkstyle",
        "build": "build compile assemble",
    }.items()
    for word in words.split()
}
_BROAD_TASKS = {
    **dict.fromkeys(("check", "checks", "validate", "verify", "quality", "precommit", "preflight"), "lint"),
    "ci": "test",
    "qa": "test",
    "all": "build",
}
_NO_CHECK_TASKS = words(
    "watch dev serve start install setup clean deploy publish release generate gen codegen update help "
    "list add remove create new init seed ui open report view info why"
)
_FORMAT_TASKS = frozenset({"format", "fmt", "prettier", "spotless"})
_FORMATTERS = words(
    "black isort prettier gofmt gofumpt goimports rustfmt php-cs-fixer pint clang-format swiftformat"
)
_NX_TARGET = re.compile(r"^(?:--targets?|-t)=")
_TASK_WORD = re.compile(r"[A-Z]?[a-z][a-z0-9]*")

_NO_CHECK = words(
    "--version -version --help -help -h --collect-only --co --watch --watchAll --list --listTests -list "
    "--list-tests --init --showConfig --show-config --print-config --fixtures --markers --show-settings "
    "--show-files --listFilesOnly --install-types --setup-plan --listenvs --ui --explain"
)
_NO_CHECK_OPERANDS = words(
    "version help watch list init install rule rules config linter clean explain server report show-env"
)
_NO_CHECK_FOR = {
    "tsc": {"-v", "-w", "--clean"},
    "jest": {"--clearCache"},
    "turbo": {"--dry", "--dry-run"},
    "go": {"-n"},
    "gofmt": {"-w"},
    "gofumpt": {"-w"},
    "goimports": {"-w"},
    "prettier": {"--write", "-w"},
    "make": {"-n", "--dry-run", "-v", "-p"},
    "just": {"-l", "--show", "-n"},
    "tox": {"-l", "-a", "--notest"},
    "nox": {"-l"},
    "eslint": {"-v"},
    "pytest": {"-V"},
    "mypy": {"-V"},
    "ruff": {"-V"},
    "rustc": {"-V", "-vV"},
    "gcc": {"-E", "-dumpversion"},
    "clang": {"-E"},
    "gradle": {"--dry-run", "-m"},
    "gradlew": {"--dry-run", "-m"},
    "xcodebuild": {"-showBuildSettings"},
}
_ONLY_COMPILES = {"go test": "-c", "cargo test": "--no-run"}
"""By dialect."""

_SELECTING = words(
    "-k -m -t -e -s -g -run -bench --filter -F --grep --testNamePattern --tests --test --project "
    "--package --only -Dtest -pl -C --prefix --workspace"
)
_VALUED = words(
    "-o -c -n -j -W -p --tb --maxfail --timeout -timeout -count -tags -parallel --parallel --reporter "
    "--config --cov --cov-report --color --format --output-format --max-warnings --verbosity --settings "
    "--workers --seed --durations --ignore --deselect -coverprofile -benchtime -ldflags --log-level"
)


def recognise(command: Command) -> Runner | None:
    argv = command.argv
    head = command.program.partition(" ")[0]
    if head in _NEVER:
        return None
    if argv[0] in _FLAG_MODES and (moded := _RUNNERS.get(" ".join(argv[:2]))):
        return None if _only_asks(head, argv) else moded
    if argv[0] == "ruby" and head.endswith("_test.rb"):
        return Runner("ruby", "test", ("minitest",))
    if " ".join(argv[:2]) in _TASK_MODES and argv[2:]:
        runner = _named_task(head, argv[2])
    elif head in _LAUNCHERS and command.program not in _RUNNERS:
        runner = _task(head, argv)
    elif head in _BY_FIRST_WORD and (runner := _listed(head, command)):
        pass
    elif head in _GOAL_TOOLS:
        runner = _goals(head, argv)
    elif command.program in _SUITES:
        runner = Runner(head, _SUITES[command.program], broad=True)
    else:
        runner = _project_script(command)
    if runner is None or _only_asks(head, argv):
        return None
    if runner.dialects and _ONLY_COMPILES.get(runner.dialects[0]) in argv:
        return Runner(runner.name, "build", runner.dialects[1:], silent=True)
    return runner


def spoken(runner: Runner, argv: list[str]) -> frozenset[str]:
    """The dialects to which a run has first claim, where several share their output."""
    if runner.dialects:
        return frozenset(() if runner.name.startswith("ruff") and "-q" in argv else runner.dialects)
    formats = not _FORMAT_TASKS.isdisjoint(_TASK_WORD.findall(runner.name))
    return frozenset(("prettier", "black", "rustfmt") if formats else ())


def is_formatter(name: str) -> bool:
    """Of a lint runner: whether it looks at layout alone."""
    said = {word.lower() for word in _TASK_WORD.findall(name)}
    return name in _FORMATTERS or ("lint" not in said and not _FORMAT_TASKS.isdisjoint(said))


def exits_zero(argv: list[str]) -> bool:
    """Whether a flag keeps a failure out of its status."""
    return _has(argv, _EXITS_ZERO)


def ignores_tests(argv: list[str]) -> bool:
    """Whether Maven is told to report success although tests fail."""
    return _has(argv, _IGNORES_TESTS)


def _has(argv: list[str], flags: re.Pattern[str]) -> bool:
    return bool(flags.search(f"{' '.join(argv)} "))


def selects(runner: Runner, argv: list[str]) -> bool:
    """Whether it names tests or a project to run, beyond a package."""
    own = {*runner.name.split(), *_RUN_WORDS}
    return any(
        word.startswith(("-run", "-Dtest", "-only-testing"))
        or not (word.startswith("-") or word.endswith(("...", ".sln")))
        for before, word in pairwise(argv)
        if before != "-p" and word not in own
    )


def target(runner: Runner, argv: list[str]) -> str:
    own = {*runner.name.split(), *_RUN_WORDS}
    selected, previous = [], ""
    for word in argv[(wrappers.script_at(argv) or 0) + 1 :]:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            if (
                word not in own
                and not word.isdecimal()
                and (previous not in _VALUED or _is_package(runner, previous))
            ):
                selected.append(word.removeprefix("./").rstrip("/") or ".")
        elif value and option in _SELECTING:
            selected.append(value)
        previous = word
    return " ".join([runner.name, *sorted(set(selected) - {"."})])


def _is_package(runner: Runner, option: str) -> bool:
    return option == "-p" and runner.name != "pytest"


def _only_asks(head: str, argv: list[str]) -> bool:
    options = [
        word.partition("=")[0]
        for word, following in pairwise([*argv[1:], ""])
        if not word.endswith("=false") and following != "false"
    ]
    return not (_NO_CHECK.isdisjoint(options) and _NO_CHECK_FOR.get(head, set()).isdisjoint(options))


def _listed(head: str, command: Command) -> Runner | None:
    arguments = command.argv[(wrappers.script_at(command.argv) or 0) + 1 :]
    first = arguments[0] if arguments else ""
    if command.program in _CARGO_PLUGINS:
        first = "".join(arguments[1:2])
    if head in _FLAG_MODES:
        first = next((flag for flag in _FLAG_MODES[head].split() if flag in arguments), "")
    runner = _RUNNERS.get(f"{command.program} {first}") or _RUNNERS.get(command.program)
    if runner is None or (runner.needs and runner.needs.isdisjoint(arguments)):
        return None
    return None if first in _NO_CHECK_OPERANDS else runner


def _task_kind(name: str) -> tuple[str, bool] | None:
    """The kind that a task's name gives, and whether the name is broad. None if it is surely no check."""
    words = [word.lower() for word in _TASK_WORD.findall(name[:200])]
    if not _NO_CHECK_TASKS.isdisjoint(words[:1]) or not {"watch", "setup", "clean"}.isdisjoint(words):
        return None
    if "ui" in words:  # It tests a user interface, or opens a runner's. Only its output tells.
        return "", True
    if not _FORMAT_TASKS.isdisjoint(words) and "lint" not in words:
        return ("lint", False) if {"check", "verify"} & set(words) else None
    for word in words:
        if word in _TASK_KINDS:
            return _TASK_KINDS[word], False
    return next(((_BROAD_TASKS[word], True) for word in words if word in _BROAD_TASKS), ("", True))


def _task(head: str, argv: list[str]) -> Runner | None:
    rest = argv[wrappers.subcommand_at(argv) :]
    explicit = bool(rest) and rest[0] in _RUN_WORDS
    if head == "nx":
        rest = [_NX_TARGET.sub("", word) for word in rest]
    if explicit:
        rest = [argv[0], *rest[1:]]
        rest = rest[wrappers.subcommand_at(rest) :]
    if not rest:
        return Runner(head, "build", silent=True, broad=True) if head in ("make", "gmake") else None
    if head in ("pnpm", "yarn", "bun") and rest[0] in _BY_FIRST_WORD and rest[0] not in _LAUNCHERS:
        return recognise(Command(argv=rest, program=wrappers.program(rest), cwd=""))
    if head in ("npm", "deno", "composer") and not explicit and rest[0] not in ("test", "t"):
        return None
    many = head in ("make", "gmake", "just", "turbo", "nx", "rake")
    for name in rest if many else rest[:1]:
        named = None if name.startswith("-") or "=" in name or "." in name else _task_kind(name)
        if named and (named[0] or not many or name is rest[-1]):
            kind = "test" if name == "check" and "make" in head else named[0]
            label = name if wrappers.is_subcommand(name) else "task"
            return Runner(f"{head} {label}", kind, silent=_LAUNCHERS[head], broad=named[1])
    return None


def _named_task(head: str, name: str) -> Runner | None:
    named = _task_kind(name) if wrappers.is_subcommand(name) else None
    return Runner(f"{head} {name}", named[0], broad=named[1]) if named else None


def _goals(head: str, argv: list[str]) -> Runner | None:
    goals = [
        word.rpartition(":")[2] if head.startswith("gradle") else word
        for before, word in pairwise(argv)
        if not word.startswith("-") and before not in _GOAL_VALUED
    ]
    kinds = {"build" if _COMPILING.search(goal) else (_task_kind(goal) or ("",))[0] for goal in goals}
    if not _BUILD_GOALS.isdisjoint(goals):
        kinds.add("build" if head == "xcodebuild" else "test")
    # With `-x test`, a goal such as `integrationTest` still runs tests.
    others = head.startswith("gradle") and any(goal.endswith("Test") for goal in goals)
    if "test" in kinds and not others and _has(argv, _SKIPS_TESTS):
        kinds = kinds - {"test"} | {"build"}
    kind = next((kind for kind in ("test", "build", "lint") if kind in kinds), None)
    return Runner(head.removesuffix("w"), kind, _GOAL_TOOLS[head], silent="-q" in argv) if kind else None


def _project_script(command: Command) -> Runner | None:
    """`./scripts/test.sh` is a check by its name; `python test_x.py` only if a runner's summary shows."""
    argv, name = command.argv, command.program
    stem, _, extension = name.partition(".")
    if "/" not in argv[0] and wrappers.script_at(argv) is None and not extension:
        return None
    named = _task_kind(stem)
    if named is None or " " in name:
        return None
    words = set(_TASK_WORD.findall(stem)) - {"run", "all"}
    plain = len(words) == 1 and not words.isdisjoint(_TASK_KINDS.keys() | _BROAD_TASKS.keys())
    if extension in ("sh", "bash", ""):
        by_name = plain or (bool(extension) and not named[1])
    else:
        by_name = plain and stem.startswith("run")
    return Runner(name, named[0] if by_name else "", broad=named[1] or not by_name)
