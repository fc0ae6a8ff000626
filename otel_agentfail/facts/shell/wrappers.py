"""Finds the command behind its wrappers, and a name for it that gives away no argument.

`timeout 60 uv run python -m pytest -q` is `pytest -q`. Most wrappers only need their own options skipped, and
are rows of `_WRAPPERS`. The rest, such as `find -exec` and `bash -c`, each have a function.
"""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from otel_agentfail.facts.shell import options
from otel_agentfail.redact import takes_secret
from otel_agentfail.regexes import regex
from otel_agentfail.subcommands import COMPOSE_OPTIONS, GLOBAL_OPTIONS, GROUPS
from otel_agentfail.tables import words


class Unwrapped(Struct):
    """A command and what its wrappers said about it. The flags are explained on `Command`."""

    argv: list[str]
    script: str | None = None
    """Shell code that runs in its place. `argv` is then the shell and its options."""
    folder: str = ""
    finder: list[str] | None = None
    """The `find` whose `-exec` this is."""
    fed: bool = False
    remote: bool = False
    detached: bool = False
    """It is started in the background, as by `docker run -d`."""
    timed: bool = False
    package: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    condensed: bool = False


_UV = (
    "--with --with-requirements --with-editable --python -p --project --directory --extra --group --package "
    "--env-file --from --index --index-url --only-group --no-group --spec"
)
_NPX = "-p --package -w --workspace --prefix"
_SECRETS = "-e -f --env-file -p --project -c --config --env --projectId --path"
_CONDA = "-n --name -p --prefix --cwd"
_DOCKER = (
    "-e --env -u --user -w --workdir -v --volume -p --publish --name --network --net --entrypoint --env-file "
    "--platform --mount -m --memory --cpus -l --label --add-host --index --pull --gpus --cap-add --tmpfs"
)

# By wrapper: its options that take a value, and how many operands come before the command.
_WRAPPERS: dict[str, tuple[frozenset[str], int]] = {
    name: (words(valued), operands)
    for names, valued, operands in (
        ("env,cross-env", "-u --unset -C --chdir", 0),
        ("time", "-f -o", 0),
        ("timeout,gtimeout", "-s --signal -k --kill-after", 1),
        ("nice,ionice", "-n -c", 0),
        ("sudo,doas", "-u -g -p -D", 0),
        ("nohup,command,builtin,exec,setsid,caffeinate,unbuffer,chronic,winpty,corepack", "", 0),
        ("c8,nyc", "-r --reporter -x --exclude -n --include -o --reports-dir", 0),
        ("stdbuf", "-i -o -e", 0),
        ("xvfb-run", "-s -n --server-args", 0),
        ("flock,taskset,direnv exec", "-w", 1),
        ("dotenv,dotenvx run,op run,doppler run,infisical run", _SECRETS, 0),
        ("fnm exec,volta run", "--using --node --npm --pnpm --yarn", 0),
        ("xargs", "-I -n -P -L -d -s -E -a -J", 0),
        ("uv run,uvx,pipx run", _UV, 0),
        ("poetry run,pdm run,pipenv run,hatch run,rye run,pixi run", "-e --environment", 0),
        ("conda run,mamba run,micromamba run", _CONDA, 0),
        ("coverage run", "--source --rcfile --include --omit --data-file", 0),
        ("npx,pnpx,bunx,bun x,npm exec,pnpm exec,pnpm dlx,yarn exec,yarn dlx,vp exec,vp dlx,vpx", _NPX, 0),
        ("bundle exec,composer exec,asdf exec,rbenv exec,pyenv exec,devbox run,xcrun", "--sdk", 0),
        ("mise exec,mise x", "-C --cd", 0),
        ("rustup run,yarn workspace", "", 1),
        ("docker exec,docker run,podman exec,podman run", _DOCKER, 1),
        ("docker-compose exec,docker-compose run", _DOCKER, 1),
        ("kubectl exec", "-n --namespace -c --container", 1),
        ("ssh", "-i -p -o -l -F -J -L -R -D -E -b -c -S -W", 1),
    )
    for name in names.split(",")
}
_REMOTE = words("docker podman docker-compose kubectl ssh")
_GO_CHECKERS = words("gotestsum ginkgo golangci-lint staticcheck")
_SHELLS = words("bash sh zsh dash ksh ash")
_POWERSHELLS = words("pwsh powershell")
_RTK_LINTERS = words("eslint biome oxlint ruff pylint flake8 mypy")

_FOLDER_OPTIONS = words("-C --cd --cwd --chdir --dir --directory --prefix")
INTERPRETERS = _SHELLS | words("python node tsx ts-node ruby perl php bun deno elixir Rscript lua pwsh")
_BARE_SCRIPTS = words("artisan gradlew mvnw")
# With one of these, an interpreter runs code from its arguments or its input, and not from a file.
_INLINE = words("-c -e -E -p -r -pe -ne -pi -i --eval --print - -Command")
_INTERPRETER_VALUED = words("-W -X -I --import --require --loader --env-file -o")

_NAME = regex(r"[\w.+:\[][\w.+-]{0,63}", re.ASCII)
_RANDOM = regex(r"(?=[A-Za-z]{0,19}[0-9])[A-Za-z0-9]{20}")
"""A key that was pasted in a command's place must not leave as a program's name."""
_SUBCOMMAND = regex(r"[a-z][a-zA-Z0-9:_-]{0,31}|[a-z]{2,12}\.[a-z_.]{2,20}")
_VERSIONED = regex(r"(python|pip)[\d.]{1,6}|py|pypy3?")
_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_MAX_WRAPPERS = 12


@lru_cache(maxsize=1024)
def name(word: str) -> str:
    """`.venv/bin/python3.12` is `python`, and `eslint@9` is `eslint`."""
    base = word.replace("\\", "/").rpartition("/")[2].partition("@")[0]
    if base.endswith((".exe", ".cmd", ".bat")):
        base = base.rpartition(".")[0]
    if versioned := _VERSIONED.fullmatch(base):
        return versioned[1] or "python"
    return base if _NAME.fullmatch(base) and not _RANDOM.search(base) else "unknown"


def _skip_options(argv: list[str], start: int, valued: frozenset[str] = frozenset()) -> int:
    while start < len(argv) and argv[start].startswith(("-", "+")):
        if argv[start] == "--":
            return start + 1
        takes_value = argv[start] in valued or takes_secret(argv[start])
        if argv[start] == "-j":  # Both `make -j 4 test` and `make -j test` are valid.
            takes_value = "".join(argv[start + 1 : start + 2])[:1] in "$0123456789"
        start += 2 if takes_value else 1
    return start


def is_subcommand(word: str) -> bool:
    return _SUBCOMMAND.fullmatch(word) is not None and not _RANDOM.search(word)


def subcommand_at(argv: list[str]) -> int:
    """Where the subcommand is, past options such as `git -C folder`."""
    return _skip_options(argv, 1, GLOBAL_OPTIONS.get(name(argv[0]), frozenset()))


def script_at(argv: list[str]) -> int | None:
    """Where the file is that an interpreter runs."""
    if name(argv[0]) not in INTERPRETERS:
        return None
    at = _skip_options(argv, 1, _INTERPRETER_VALUED)
    if argv[at : at + 1] == ["run"]:
        at = _skip_options(argv, at + 1, _INTERPRETER_VALUED)
    if at >= len(argv) or not _INLINE.isdisjoint(argv[1:at]):
        return None
    return at if "." in argv[at] or "/" in argv[at] or argv[at] in _BARE_SCRIPTS else None


def arguments(argv: list[str]) -> list[str]:
    """The words after the program, or after the script if the program is an interpreter."""
    return argv[(script_at(argv) or 0) + 1 :]


def operands(argv: list[str]) -> list[str]:
    """The arguments that are no options, and are not part of `program`.

    Only the options that come before a subcommand are known to take a value. Any other's value is listed.
    """
    valued = GLOBAL_OPTIONS.get(name(argv[0]), frozenset())
    own = program(argv).split()[1:]
    found = options.split(
        arguments(argv), valued | words(COMPOSE_OPTIONS) if "compose" in own else valued
    ).operands
    return found[len(own) :] if found[: len(own)] == own else found


def program(argv: list[str]) -> str:
    """The value of `Command.program`: `git push`, `npm run lint`, or `manage.py` for `python manage.py`."""
    head = name(argv[0])
    if head in INTERPRETERS and "--test" not in argv and (script := script_at(argv)):
        base = name(argv[script])
        return head if base == "unknown" else base
    if head not in GLOBAL_OPTIONS:
        return head
    valued, at = GLOBAL_OPTIONS[head], 0
    while True:
        at = _skip_options(argv, at + 1, valued)
        word = argv[at] if at < len(argv) else ""
        if not is_subcommand(word) or ("." in word and head != "mix"):
            return head
        head = f"{head} {word}"
        if head not in GROUPS:
            return head
        if word == "compose":
            valued |= words(COMPOSE_OPTIONS)


def unwrap(argv: list[str], stdin: str | None = None) -> Unwrapped:
    result = Unwrapped(argv)
    for _ in range(_MAX_WRAPPERS):
        head = name(result.argv[0])
        if head not in _MAY_WRAP:
            break
        inner = _special(head, result, stdin) if head in _SPECIAL else _strip(head, result)
        if not inner:
            break
        result.argv, result.wrappers = inner, (*result.wrappers, program(result.argv))
    return result


def _note_wrapper(head: str, given: list[str], result: Unwrapped) -> None:
    result.fed |= head == "xargs"
    result.timed |= head.endswith("timeout")
    if head in _REMOTE:
        result.remote = True
        result.detached = not {"-d", "--detach"}.isdisjoint(given)
    elif "conda" not in head and "mamba" not in head:  # Their `--prefix` names an environment.
        for word, value in pairwise([*given, ""]):
            option, equals, attached = word.partition("=")
            if option in _FOLDER_OPTIONS:
                result.folder = attached if equals else value


def _strip(head: str, result: Unwrapped) -> list[str] | None:
    """The command behind a wrapper from `_WRAPPERS`, or None if there is none."""
    argv = result.argv
    if head == "docker" and argv[1:2] == ["compose"]:
        head, argv = "docker-compose", argv[1:]
    at = _skip_options(argv, 1, GLOBAL_OPTIONS[head]) if head in GLOBAL_OPTIONS else 1
    key = " ".join([head, *argv[at : at + 1]])
    if key not in _WRAPPERS:
        key, at = head, 0
    if key not in _WRAPPERS or (head == "command" and argv[1:2] in (["-v"], ["-V"])):
        return None
    valued, operands = _WRAPPERS[key]
    options_end = at = _skip_options(argv, at + 1, valued)
    if operands:
        at = _skip_options(argv, at + operands, valued)
    if head == "mise" and "--" in argv:
        at = argv.index("--") + 1
    while at < len(argv) and _ASSIGNMENT.match(argv[at]):
        at += 1
    inner = argv[at:]
    if not inner:
        return None
    _note_wrapper(head, argv[:options_end], result)
    if key == "yarn workspace":
        result.package = (argv[options_end],)
        # It runs a program or one of the package's scripts, and `test` is then not the shell's own.
        return ["yarn", *inner] if inner[0] in ("test", "run") else inner
    if head == "ssh":
        return ["sh", "-c", " ".join(inner)]
    return ["python", *inner] if inner[0].endswith(".py") and key.endswith(" run") else inner


def _is_go_checker(argv: list[str]) -> bool:
    """`go run honnef.co/go/tools/cmd/staticcheck` runs a checker, and `go run ./staticcheck` may not."""
    return bool(argv) and not argv[0].startswith(".") and name(argv[0]) in _GO_CHECKERS


def _behind_rtk(result: Unwrapped) -> list[str] | None:
    """rtk runs a command and prints a shorter form of its output."""
    inner = result.argv[_skip_options(result.argv, 1) :]
    if not inner:
        return None
    mode, *rest = inner
    result.condensed |= mode != "proxy"
    if mode in ("proxy", "err", "test", "summary"):
        rest = rest[_skip_options(rest, 0) :]
        return ["sh", "-c", rest[0]] if len(rest) == 1 and " " in rest[0] else rest
    if mode == "lint":  # Its first argument may name the linter.
        return rest if rest and rest[0] in _RTK_LINTERS else ["eslint", *rest]
    return inner


def _in_powershell(result: Unwrapped) -> list[str] | None:
    """Simple PowerShell reads like a POSIX shell's script, which is enough to find Pester in it."""
    argv = result.argv
    at = next((n for n, word in enumerate(argv) if word.lower() in ("-command", "-c")), len(argv))
    script = " ".join(argv[at + 1 :])
    if "invoke-pester" in script.lower():
        result.script, result.argv = script, argv[:at]
    return None


def _special(head: str, result: Unwrapped, stdin: str | None) -> list[str] | None:
    argv = result.argv
    if head == "python":
        at = _skip_options(argv, 1, _INTERPRETER_VALUED)
        return argv[at:] if argv[at - 1] == "-m" else None
    if head == "rtk":
        return _behind_rtk(result)
    if head in _POWERSHELLS:
        return _in_powershell(result)
    if head == "go":
        return argv[2:] if argv[1:2] in (["tool"], ["run"]) and _is_go_checker(argv[2:]) else None
    if head == "find":
        return _run_by_find(result)
    if head == "eval":
        result.script, result.argv = " ".join(argv[1:]), ["eval"]
    else:
        _note_script(result, stdin)
    return None


def _run_by_find(result: Unwrapped) -> list[str]:
    argv = result.argv
    start = next((n for n, word in enumerate(argv) if word in ("-exec", "-execdir")), len(argv))
    end = next((n for n in range(start, len(argv)) if argv[n] in (";", "+")), len(argv))
    inner = [word for word in argv[start + 1 : end] if word != "{}"]
    if inner:
        result.finder, result.fed = argv[:start] + argv[end + 1 :], True
    return inner


def _note_script(result: Unwrapped, stdin: str | None) -> None:
    """What a shell is given to run, after `-c` or on its input."""
    argv, at = result.argv, 1
    # An option that ends in `o` takes a value, as in `bash -euo pipefail -c …`.
    while at < len(argv) and (argv[at].startswith(("-", "+")) or argv[at - 1].endswith("o")):
        at += 1
    flags = "".join(word for word in argv[1:at] if word.startswith("-") and not word.startswith("--"))
    if "n" not in flags:  # `bash -n` only checks the syntax.
        result.script = stdin if at == len(argv) else argv[at] if "c" in flags else None
    if result.script is not None:
        result.argv = argv[:at]


_SPECIAL = _SHELLS | _POWERSHELLS | {"python", "go", "find", "eval", "rtk"}
_MAY_WRAP = _SPECIAL | {key.partition(" ")[0] for key in _WRAPPERS}
