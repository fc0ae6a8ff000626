"""What the agent's own scripts do, inline or in a file that it wrote: edit files, or try out its change."""

import posixpath
import re

from msgspec import Struct

from otel_agentfail.facts.files import inputs, node_scripts, paths, python_scripts, shell_changes
from otel_agentfail.facts.files.changes import FileOp
from otel_agentfail.facts.files.python_scripts import Script
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.shell import parser, wrappers
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_INTERPRETERS = {
    **dict.fromkeys(("python", "ipython"), "python"),
    **dict.fromkeys(("node", "bun", "deno", "tsx", "ts-node"), "node"),
    **dict.fromkeys(("bash", "sh", "zsh"), "shell"),
    **dict.fromkeys(("ruby", "php", "perl", "elixir", "Rscript", "lua", "go", "java", "swift"), "other"),
}
_BY_EXTENSION = {"py": "python", "sh": "shell", **dict.fromkeys(("js", "mjs", "cjs", "ts", "mts"), "node")}
_INLINE = {"python": ("-c",), "node": ("-e", "-p", "--eval", "--print")}
_VALUED = words("-W -X -r --require --import --loader --env-file")
# Agents use these to look at data. Until the session has shown the project's own modules, an import of
# anything else is taken to be an import of the project.
_TOOLING = words(
    """yaml ruamel toml tomli tomlkit requests httpx urllib3 aiohttp bs4 lxml PIL numpy pandas scipy
    matplotlib openpyxl docx pypdf PyPDF2 fitz pdfplumber boto3 botocore azure google psycopg psycopg2 redis
    jwt dotenv cryptography nacl packaging pkg_resources setuptools pip
    jsonschema markdown playwright js-yaml"""
)
_HANDLES_FILES = words("cat echo printf tee ls mkdir chmod cp mv rm touch head tail sed git")
_LOOKS_ONLY = regex(
    r"__version__|__file__|__path__|\.VERSION\b|get_version\(|inspect\.(?:getsource|signature)"
)
_SERVICE = regex(r"""["'](?:gh|glab|aws|az|gcloud|kubectl)["' ]""")
_OPENS = regex(r"\bopen\(|\.read_text\(")
_RAISED_AT = regex(r'^ {2}File "([^"\n]{1,300})", line (\d{1,6}), in <module>', re.MULTILINE)
_DID_NOT_START = regex(r"command not found|can't open file")
_START_OF_OUTPUT = 300
_MOST_CALLS_OF_A_LOOK = 5
"""`print(shop.__version__)` imports the project and tries nothing. A script with more calls may do both."""


class ScriptRun(Struct):
    changes: list[FileOp]
    tries_project: bool
    """It runs the project's code, and so counts as a check of the kind `script`."""


def of(execution: Execution, workspace: Workspace) -> ScriptRun | None:
    """None unless the command runs code that the agent wrote."""
    command = execution.command
    language, inline, file = _program(command)
    path = file and workspace.resolve(file, command.cwd)
    if inline is None and not workspace.was_created(path):
        # Running the very program that it changed is a try of the change too.
        return ScriptRun([], tries_project=True) if _was_edited(path, workspace) else None
    source = workspace.text(path) if inline is None else inline
    if source is None:
        return ScriptRun([], tries_project=True)
    script = _read(language, source, file, execution)
    has_inputs = inputs.set_aside(script.inputs, command.cwd, workspace)
    if inline is None:
        chore = language == "python" and not has_inputs and _is_chore(source, script)
        return ScriptRun(script.changes, tries_project=not chore)
    imports_project = "." in script.imports or not script.imports.isdisjoint(workspace.modules)
    if not workspace.modules:
        imports_project = bool(script.imports - _TOOLING)
    looks_only = source.count("(") <= _MOST_CALLS_OF_A_LOOK and _LOOKS_ONLY.search(source)
    return ScriptRun(script.changes, tries_project=imports_project and not looks_only)


def _was_edited(path: str, workspace: Workspace) -> bool:
    """A program that was deleted and still runs has been built anew."""
    return workspace.was_changed(path) and workspace.file(path).version != workspace.file(path).deleted


def _is_chore(source: str, script: Script) -> bool:
    """Whether a Python file only works on text, or talks to a service."""
    if script.imports - _TOOLING or "assert" in source:
        return False
    if "subprocess" in source:
        return _SERVICE.search(source) is not None
    return not script.imports and bool(_OPENS.search(source)) and "exec" not in source


def _program(command: Command) -> tuple[str, str | None, str]:
    """The language, and the inline code or else the file, that a command runs."""
    head = command.argv[0]
    language = _INTERPRETERS.get(wrappers.name(head))
    if language is None:
        return _BY_EXTENSION.get(paths.extension(head), "other"), None, head if "/" in head else ""
    rest = iter(command.argv[1:])
    for word in rest:
        if word in _INLINE.get(language, ()):
            return language, next(rest, ""), ""
        if word == "-":
            break
        if word in ("-m", "-n", "--check", "--test", "test"):
            return language, None, ""
        if word in _VALUED:
            next(rest, "")
        elif not word.startswith("-") and word != "run":
            return language, None, word
    feeder = command.piped_from
    stdin = feeder.stdin if feeder and feeder.program == "cat" else command.stdin
    return language, stdin if language in _INLINE else None, ""


def _read(language: str, source: str, file: str, execution: Execution) -> Script:
    failed = execution.succeeded is not True
    if failed and execution.alone and _DID_NOT_START.search(execution.output[:_START_OF_OUTPUT]):
        return Script()
    if language == "python":
        return python_scripts.read(source, _stopped_at(execution.output, file) if failed else None)
    if execution.succeeded is False:
        return Script()
    if language == "node":
        return node_scripts.read(source)
    return _read_shell(source) if language == "shell" else Script()


def _read_shell(source: str) -> Script:
    if len(source) > python_scripts.MAX_SCRIPT:
        return Script([python_scripts.UNREAD])
    script = Script()
    for command in parser.parse(source, ""):
        if command.name not in _HANDLES_FILES:
            named = [posixpath.join(command.cwd, word) for word in command.argv[1:]]
            written = (each.path for each in script.changes if each.kind == "write")
            script.inputs |= inputs.named_files(named, written)
        script.changes += shell_changes.in_script(command)
    return script


def _stopped_at(output: str, file: str) -> int | None:
    """The line of the script at which Python's traceback starts."""
    names = (file.rpartition("/")[2],) if file else ("<stdin>", "<string>")
    return next((int(found[2]) for found in _RAISED_AT.finditer(output) if found[1].endswith(names)), None)
