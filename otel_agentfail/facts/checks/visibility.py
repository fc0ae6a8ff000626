"""How much of a command's output reached the transcript, past its redirects and filters."""

from msgspec import Struct
from msgspec.structs import replace

from otel_agentfail.checkers import TOOLS
from otel_agentfail.facts.checks import filters
from otel_agentfail.facts.shell import markers
from otel_agentfail.facts.shell.command import Command, Execution
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_KEEP_EVERY_LINE = words(
    "tee cat cut tr uniq less more column nl ts xcbeautify Tee-Object Out-String Out-Host"
)
_POWERSHELL_CUTS = {"-first": "head", "-last": "tail"}
_SEARCHERS = frozenset({"grep", "egrep", "rg"})
NOTICES = ("[result-id: ", "[This command modified ", "Shell cwd was reset")
"""Lines that an agent's runtime adds to the output."""
# What agents remove with `grep -v`, and what hides no failure.
_PASSES = ("^ok", "passed", "✓")
_NOISE = ("warn", "^$", "deprecat", "no test files", "nosec", *_PASSES)
_DEFAULT_LINES = 10
_FEW_LINES = 5
_COUNT = regex(r"(?:-n|-|--lines=)?(\d{1,9})")


class View(Struct):
    """What the filters after a command did to its output."""

    lost: bool = False
    """Any part may be missing: it was discarded, cut short, or put through an unknown filter."""
    head: int | None = None
    tail: int | None = None
    """The lines that `head` or `tail` kept, if the output is long enough for it to have cut any."""
    last: int | None = None
    """The lines that `tail` kept, even if fewer show, since blank lines are not recorded."""
    cut: bool = False
    """Some lines may be missing by their position."""
    counted: bool = False
    """Only the number of matching lines is left."""
    searched: bool = False
    """Only the lines that match a pattern are left."""
    passes_removed: bool = False
    """`grep -v` has dropped the lines that report a pass."""
    shows_failures: bool = True
    """Those patterns let a failure through."""

    @property
    def has_end(self) -> bool:
        return not (self.lost or self.counted) and self.head is None and self.shows_failures


def of(execution: Execution, dialect: str = "") -> View:
    """`dialect` is the key in `filters.REPORTS` of the lines that a `grep` has to let through."""
    command, text = execution.command, execution.output.strip()
    view = View(lost=execution.truncated or command.background)
    lines = text.count("\n") + 1 - sum(notice in text for notice in NOTICES) if text else 0
    stages = [_as_posix(stage) for stage in (*command.piped_to, *execution.shown_by)]
    view.lost |= any(each.operator in ("2>", "2>>") for each in command.redirects)
    view.lost |= any(map(markers.diverted, execution.shown_by or (command, *stages)))
    greps = []
    for stage in stages:
        if stage.program in ("head", "tail"):
            _cut(stage, view, lines, execution)
        elif stage.program in _SEARCHERS:
            greps.append(filters.grep(stage))
        elif greps and stage.argv == ["wc", "-l"]:
            view.counted = True
        elif not _keeps_every_line(stage, is_last=stage is stages[-1]):
            view.lost = True
    if greps:
        summary_off = dialect in TOOLS and TOOLS[dialect].is_quieted(command.argv)
        _search(greps, view, None if summary_off else filters.REPORTS.get(dialect))
    view.cut |= view.lost
    return view


def _cut(stage: Command, view: View, lines: int, execution: Execution) -> None:
    kept = _kept(stage) or 1
    # Blank lines at either end are trimmed from what is recorded, and npm's banner adds one.
    trimmed = 3 if execution.output.startswith("> ") else 2
    most = lines + trimmed if lines else 0
    exact = kept <= _FEW_LINES and not (stage.program == "head" and execution.alone)
    if kept == 1 or (lines if exact else most) >= kept:
        setattr(view, stage.program, kept)
    view.cut |= most >= kept
    if stage.program == "tail":
        view.last = kept


def _kept(stage: Command) -> int | None:
    """None for `head -c 100` and `tail -n +2`, which do not keep a number of lines."""
    if any(word.startswith(("-c", "+")) for word in stage.argv):
        return None
    return next(
        (int(match[1]) for word in stage.argv[1:] if (match := _COUNT.fullmatch(word))), _DEFAULT_LINES
    )


def _keeps_every_line(stage: Command, *, is_last: bool) -> bool:
    if stage.program == "sed":
        return "-n" not in stage.argv and stage.argv[-1].startswith("s")
    # After `sort`, the last lines are no longer the end of the report.
    return stage.program in _KEEP_EVERY_LINE or (stage.program == "sort" and is_last)


def _as_posix(stage: Command) -> Command:
    """PowerShell's `Select-Object -Last 5` is `tail -5`, and `Select-String x` is `grep -iE x`."""
    name, options = stage.program.lower(), [word.lower() for word in stage.argv[1:]]
    if name in ("select-object", "select") and len(options) == 2 and options[0] in _POWERSHELL_CUTS:
        argv = [_POWERSHELL_CUTS[options[0]], f"-{options[1]}"]
    elif name in ("select-string", "sls") and options[:-1] in ([], ["-pattern"]):
        argv = ["grep", "-iE", *stage.argv[1:][-1:]]
    else:
        return stage
    return replace(stage, argv=argv, program=argv[0])


def _search(greps: list[filters.Grep], view: View, report: tuple[str, ...] | None) -> None:
    for each in greps:
        pattern = " ".join(each.patterns).lower()
        view.lost |= not set(each.flags).isdisjoint("qolm")  # These print only some of what matches.
        view.counted |= "c" in each.flags
        if "v" not in each.flags:
            view.searched = True
            view.shows_failures &= report is not None or "fail" in pattern
        elif "fail" in pattern or "error" in pattern:
            view.searched, view.shows_failures = True, False
        elif not any(noise in pattern for noise in _NOISE):
            view.searched = True
        elif any(word in pattern for word in _PASSES):
            view.passes_removed = True
    if report and view.searched:
        view.shows_failures &= all(filters.shown(lines, greps) for lines in report)
