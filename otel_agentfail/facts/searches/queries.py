"""Searches and reads: what was looked for, where, and whether anything was found.

A search comes from an agent's own tool (`of_tool`) or from a command such as `grep` or `find` (`of_command`).
Rules use it to judge a claim that something does not exist, so "nothing was found" needs clear evidence.
"""

import re

from otel_agentfail.facts import terms
from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.workspace import Workspace
from otel_agentfail.facts.searches import invalid
from otel_agentfail.facts.shell import options, wrappers
from otel_agentfail.facts.shell.command import STDOUT, Command, Execution
from otel_agentfail.facts.shell.options import Options
from otel_agentfail.model import UNKNOWN, Call, Fields, derive_id
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

NOTHING = "nothing"
"""The `search.scope` of a search that could not have matched."""

_GREPS = words("grep egrep fgrep ggrep rg ag ack ugrep")
_FINDERS = words("find fd fdfind")
_NAME_TOOLS = regex(r"glob|find", re.IGNORECASE)
_VALUED = words(
    """-e -f -A -B -C -m -g -t -T -d --regexp --file --include --exclude --exclude-dir --glob --iglob
    --type --type-not --max-count --context --after-context --before-context --max-depth
    --extension --sort"""
)
_SCOPES = ("--include", "-g", "--glob", "--iglob", "-t", "--type")
_NAME_TESTS = words("-name -iname -path -ipath -regex -iregex -wholename")
_PASSES_LINES = words("head tail sort uniq cut cat sed tr nl column tee")
# What these print is the project, its history or its packages. A grep of a test run or of `ps` is a filter.
_LISTS_PROJECT = regex(
    r"git (?:log|show|diff|blame|ls-tree|cat-file|rev-list|branch|tag)\b"
    r"|(?:ls|tree|strings|zcat|tar|unzip|jq|yq)$"
    r"|(?:pip3?|uv pip|npm|pnpm|yarn|cargo|go) (?:list|ls|freeze|tree)$"
)
_TESTS = regex(r"(?:^|[ /\\])(?:tests?|spec|__tests__)/?(?: |$)|\*[._]?(?:test|spec|Test)|test_\*")
_COMPLAINT = regex(
    r"\n((?:[ef]?grep|ugrep|rg|find|bfs|fd|ag|cat|xargs|fatal|error|usage|\(eval\)|zsh"
    r"|(?:/usr)?(?:/bin/)?(?:ba)?sh): ?\S.{0,500}"
    r"|\[fd error\].{0,500})",
    re.IGNORECASE,
)
_ZERO = regex(r"(?:.*:)?\s*0(?: total)?")
_EITHER = regex(r"\\?\|")
_ESCAPED_MARK = regex(r"\\([.\[\]])")
_LITERAL = regex(r"[\w \"'/:=@#,-]+")
_HIT = regex(r"\n(?:\d+|[^\s:]{1,300}\.\w{1,10}):(.*)")
_MAX_OUTPUT = 100_000
_MAX_COMPLAINTS = 5_000
_MAX_PLACES = 20
_MAX_PATTERN = 2_000
_MAX_ALTERNATIVES = 30
_MAX_LINE = 300

# The programs that print files, with their options that take a value.
_READERS = {
    **dict.fromkeys(("cat", "less", "more"), ()),
    **dict.fromkeys(("head", "tail"), ("-n", "-c", "--lines", "--bytes")),
    "nl": ("-b", "-w", "-s", "-v"),
    "bat": ("-r", "-l", "--line-range"),
    "sed": ("-e", "-f"),
    "awk": ("-F", "-v", "-f"),
}


def of_tool(call: Call, workspace: Workspace) -> Fields:
    empty: bool | str = UNKNOWN if call.empty is None else call.empty
    if call.status == "error" and not call.empty:
        empty = False
    scope = [str(call.arguments.get(key, "")) for key in ("glob", "type", "include", "-i")]
    place = workspace.resolve(call.path or ".", call.cwd)
    by_name = _NAME_TOOLS.search(call.tool) is not None
    reach = _reach([place], workspace)
    if by_name and reach == "workspace" and not call.pattern.startswith("**/"):
        reach = "folder"
    if _tool_was_invalid(call, by_name):
        reach = NOTHING
    return _search([call.pattern], [place, *scope], empty, reach, by_name=by_name, hidden=False)


def _tool_was_invalid(call: Call, by_name: bool) -> bool:
    if call.empty:
        return not by_name and invalid.has_escaped_bar(call.pattern)
    return call.status == "error" and not invalid.names_the_place(call.pattern, [call.path])


def covers_tests(call: Call) -> bool:
    """Whether a search was pointed at a folder of tests, or at files that are named as tests."""
    globs = (str(call.arguments.get(key, "")) for key in ("glob", "include"))
    return any(map(_TESTS.search, (call.path or call.command, *globs)))


def of_command(execution: Execution, workspace: Workspace) -> Fields | None:
    command = execution.command
    name = wrappers.name(command.argv[0])
    given = Options({}, [])
    if name == "find":
        patterns, named = _find(command.argv)
    elif name in _GREPS or name in _FINDERS or command.program == "git grep":
        given = _grep_options(command)
        patterns, named = _grep(given)
    else:
        return None
    if any(each.fed for each in command.piped_to):
        # It only lists the files for the next command.
        return None
    named = named[:_MAX_PLACES]
    where = _where(command, named, workspace, selects=bool(patterns))
    if where is None:
        return None
    places, reach = where
    empty = _is_empty(execution, given, name not in _FINDERS)
    if _was_invalid(execution, given, patterns, named, empty):
        reach = NOTHING
    for each in command.piped_to:
        if each.program in _GREPS:
            patterns += _grep(_grep_options(each))[0]
    places += [*given.values(*_SCOPES), "-i" if given.has("-i", "--ignore-case") else ""]
    by_name = name in _FINDERS or given.has("--files")
    return _search(patterns, places, empty, reach, by_name=by_name, hidden=_hides_errors(command, given))


def _where(
    command: Command, named: list[str], workspace: Workspace, *, selects: bool
) -> tuple[list[str], str] | None:
    """The places searched and how far they reach, or None if the command only filters another's output."""
    if feeder := command.piped_from:
        if not (command.fed or feeder.program == "git ls-files" or files_read(feeder)):
            while feeder.piped_from and feeder.program in _PASSES_LINES:
                feeder = feeder.piped_from
            if not (selects and _LISTS_PROJECT.match(feeder.program)):
                return None
            # `git log | grep x` covers no more of the project than a search of one file does.
            return feeder.argv[:_MAX_PLACES], "file"
        named = named or feeder.argv[1:][:_MAX_PLACES]
    places = [workspace.resolve(place, command.cwd) for place in named or ["."]]
    return places, "folder" if "-maxdepth" in command.argv else _reach(places, workspace)


def _was_invalid(
    execution: Execution, given: Options, patterns: list[str], places: list[str], empty: bool | str
) -> bool:
    command = execution.command
    if invalid.was_refused(execution, _complaints(execution.output), places, "|".join(patterns)):
        return True
    if empty is False or command.program in _FINDERS or given.has("--files") or not patterns:
        return False
    # Even where the result is unknown, a pattern in the wrong dialect could not have matched.
    return all(invalid.is_wrong_dialect(command.program, given, each) for each in patterns)


def _complaints(output: str) -> list[str]:
    # Python finds a pattern that starts with a line break much sooner than one that starts with `^`.
    return _COMPLAINT.findall(f"\n{output[:_MAX_COMPLAINTS]}")


def _hides_errors(command: Command, given: Options) -> bool:
    if any(each.operator in ("2>", "&>") and each.target == "/dev/null" for each in command.redirects):
        return True
    return given.has("--no-messages") or (wrappers.name(command.argv[0]).endswith("grep") and given.has("-s"))


def _reach(places: list[str], workspace: Workspace) -> str:
    if any(paths.relative(place, workspace.root) == "." for place in places):
        return "workspace"
    one_file = len(places) == 1 and paths.extension(places[0]) and not paths.is_dynamic(places[0])
    return "file" if one_file else "folder"


def _search(
    patterns: list[str], places: list[str], empty: bool | str, reach: str, *, by_name: bool, hidden: bool
) -> Fields:
    # A retry that mends the pattern's dialect with `-E` has the same words, but must count as a new query.
    joint = "not in" if reach == NOTHING else "in"
    return {
        "action": "search",
        "terms": terms.of_pattern("|".join(patterns)),
        "search.query": derive_id(8, *patterns, joint, *filter(None, places)),
        "search.empty": empty,
        "search.errors_hidden": hidden,
        "search.kind": "name" if by_name else "text",
        "search.scope": reach,
    }


def _grep_options(command: Command) -> Options:
    start = command.argv.index("grep") if command.program == "git grep" else 0
    valued = _VALUED - {"-T"} if command.program.endswith("grep") else _VALUED
    given = options.split(command.argv[start + 1 :], valued)
    if command.program in _FINDERS:
        given.given.pop("-e", None)
    return given


def _grep(given: Options) -> tuple[list[str], list[str]]:
    """The patterns and the places of a grep. With `-v` it looks for nothing in particular."""
    patterns, places = given.values("-e", "--regexp"), given.operands
    if given.has("--files"):
        patterns = given.values("-g", "--glob")
    elif not patterns and not given.has("-f", "--file"):
        patterns, places = places[:1], places[1:]
    inverted = given.has("-v", "--invert-match", "--files-without-match")
    return [] if inverted else patterns, [place for place in places if place != "{}"]


def _find(argv: list[str]) -> tuple[list[str], list[str]]:
    """The names that `find` looks for, and where."""
    first = next((at for at, word in enumerate(argv) if word.startswith(("-", "(", "!"))), len(argv))
    patterns = [
        argv[at + 1]
        for at in range(first, len(argv) - 1)
        if argv[at] in _NAME_TESTS
        and argv[at - 1] not in ("!", "-not")
        and argv[at + 2 : at + 3] != ["-prune"]
    ]
    return patterns, argv[1:first]


def _is_empty(execution: Execution, given: Options, status_tells: bool) -> bool | str:
    """`status_tells` is false for `find`, which exits 0 whether or not it finds anything."""
    command, output = execution.command, execution.output.strip()
    if execution.ran is not True:
        return UNKNOWN
    if execution.succeeded is not True and _complaints(output):
        return False if execution.alone else UNKNOWN
    if status_tells and not command.fed and not command.repeated:
        if execution.succeeded is False:
            # With its complaint thrown away, a search that failed looks just like one that found nothing.
            return execution.exit_code in (None, 1) or (execution.exit_code == 2 and not output)
        if execution.succeeded and all(each.program in _PASSES_LINES | {"wc"} for each in command.piped_to):
            return False
    return _shows_nothing(execution, given, status_tells)


def _shows_nothing(execution: Execution, given: Options, is_grep: bool) -> bool | str:
    """The same question for a search whose status is hidden, as in `grep -r x . | head`."""
    command, output = execution.command, execution.output.strip()
    filters = {each.program for each in command.piped_to}
    last = command.piped_to[-1] if command.piped_to else command
    if _hides_matches(command, last, given):
        return UNKNOWN
    if not output:
        return True if filters <= _PASSES_LINES | _GREPS and not execution.truncated else UNKNOWN
    counts = given.has("-c", "--count") or "wc" in filters or (last.program in _GREPS and "-c" in last.argv)
    if execution.alone:
        return counts and all(_ZERO.fullmatch(line[-_MAX_LINE:].strip()) for line in output.splitlines())
    return _among_others(execution, given) if is_grep and not counts else UNKNOWN


def _hides_matches(command: Command, last: Command, given: Options) -> bool:
    if command.captured or command.background or any(each.operator in STDOUT for each in last.redirects):
        return True
    return given.has("-q", "--quiet") or "-q" in last.argv or "-delete" in command.argv


def _among_others(execution: Execution, given: Options) -> bool | str:
    """For a grep whose output is mixed with other commands': a matching line would hold the pattern."""
    if given.has("-l", "-L", "--files", "--files-with-matches"):
        return UNKNOWN
    wanted = [each for pattern in _grep(given)[0] for each in _EITHER.split(pattern[:_MAX_PATTERN].lower())]
    texts = [
        _ESCAPED_MARK.sub(r"\1", each.replace("\\b", "").strip("^$")) for each in wanted[:_MAX_ALTERNATIVES]
    ]
    output = execution.output[:_MAX_OUTPUT].lower()
    hits = "\n".join(_HIT.findall(f"\n{output}"))
    if any(text and text in hits for text in texts):
        return False
    literal = wanted and len(wanted) <= _MAX_ALTERNATIVES and all(map(_LITERAL.fullmatch, texts))
    whole = not execution.truncated and len(execution.output) <= _MAX_OUTPUT
    intact = all(each.program in ("head", "tail", "sort") for each in execution.command.piped_to)
    return True if literal and whole and intact and not any(text in output for text in texts) else UNKNOWN


def files_read(command: Command) -> list[str]:
    """The files that a command prints, in whole or in part."""
    valued = _READERS.get(command.program)
    if valued is None or command.fed:
        return []
    given = options.split(command.argv[1:], valued)
    if given.has("-i", "--in-place"):
        return []
    has_script = command.program in ("sed", "awk") and not given.has("-e", "-f")
    files = given.operands[1:] if has_script else given.operands
    files += [each.target for each in command.redirects if each.operator == "<"]
    return [file for file in files if file and file != "-" and not file.startswith(("/dev/", "+", "<("))]
