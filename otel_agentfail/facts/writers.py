"""Which command of a call has changed a file, when all that is known is that the file changed meanwhile."""

from fnmatch import fnmatchcase
from typing import Final, NamedTuple

from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files.changes import Edited
from otel_agentfail.facts.ledger.commands import Ran
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

_WRITES_NOTHING: Final = words(
    """cd pushd popd echo printf true false : set unset export test [ [[ read wait sleep pwd ls cat head tail
    grep egrep fgrep rg fd wc diff cmp jq stat file which type tree du df ps kill pkill pgrep lsof date env
    sort uniq cut tr nl column less basename dirname realpath mkdir open gh glab curl git"""
)
"""Such a command changes a file only by a redirect, which names it."""
_NAMES_ITS_FILES: Final = _WRITES_NOTHING - {"git"} | words("rm rmdir unlink mv cp ln touch chmod sed tee")
_GIT_REPLACES: Final = words("checkout switch reset pull merge rebase stash")
"""These bring in files that are not the agent's work, and can take away those that are."""
_GIT_WRITES: Final = _GIT_REPLACES | words("restore revert cherry-pick apply am clean mv rm")
_FORMATTING_TASK: Final = regex(r"(?:^|[ :/_-])(?:format|fmt|prettier|prettify)(?:[:._-]\w+)?$")
"""As in `npm run format:write`, `make fmt` and `./scripts/format.sh`."""
_TASK_WORDS: Final = 3


class Writer(NamedTuple):
    ran: Ran | None
    """None for a tool that is not a shell."""
    cosmetic: bool = False
    rivals: tuple[Ran, ...] = ()
    """The later commands that could have made the change as well."""

    @property
    def builds(self) -> bool:
        return bool(self.ran and "build" in _check_kinds(self.ran))


class Writers:
    def __init__(self, seen: list[Edited | Ran]) -> None:
        self.all = [each for each in seen if isinstance(each, Ran) and _can_write(each)]
        self._named: list[tuple[Edited, Ran]] = []
        edits: list[Edited] = []
        for each in seen:  # A command's edits come just before it.
            if isinstance(each, Ran):
                self._named += [(edit, each) for edit in edits]
                edits = []
            elif not each.formats:
                edits.append(each)

    @property
    def only_replace(self) -> bool:
        return bool(self.all) and all(_git_verb(each) in _GIT_REPLACES for each in self.all)

    def of(self, path: str) -> Writer:
        """The last command that names the file, as by `*.py`. Or else the first that can write any file.

        In doubt, the call's checks are thus taken to have seen the change.
        """
        for edit, ran in reversed(self._named):
            if _may_name(edit.path, path):
                return Writer(ran, edit.action.get("edit.cosmetic") is True)
        free = [each for each in self.all if each.execution.command.name not in _NAMES_ITS_FILES] or self.all
        if not free:
            return Writer(None)
        # In `ruff format . && python -c 'import app'`, the formatter is far the likelier one.
        others = [each for each in free if not _formats(each)]
        cosmetic = len(others) < len(free) and all("script" in _check_kinds(each) for each in others)
        return Writer(free[0], cosmetic, tuple(free[1:]))


def _may_name(pattern: str, path: str) -> bool:
    if "$" in pattern or "`" in pattern:
        return True
    return paths.is_under(path, pattern) or fnmatchcase(path, pattern)


def _git_verb(ran: Ran) -> str:
    command = ran.execution.command
    return (*command.program.split(), "")[1] if command.name == "git" else ""


def _check_kinds(ran: Ran) -> set[object]:
    return {each.get("check.kind") for each in ran.actions}


def _can_write(ran: Ran) -> bool:
    """A test or a linter that finds files changed under it has not changed them, but a script may have."""
    kinds = {each["action"] for each in ran.actions}
    if kinds & {"edit", "delete"} or _git_verb(ran) == "commit":
        return True
    if ran.execution.command.name in _WRITES_NOTHING:
        return _git_verb(ran) in _GIT_WRITES
    return bool(kinds & {"run", "side_effect"} or _check_kinds(ran) & {"script", "build"}) or _formats(ran)


def _formats(ran: Ran) -> bool:
    """What `git commit` changes is the work of a pre-commit hook, which is nearly always a formatter."""
    command = ran.execution.command
    if edits := [each for each in ran.actions if each["action"] == "edit"]:
        return all(each.get("edit.cosmetic") is True for each in edits)
    if command.name in _WRITES_NOTHING:
        return _git_verb(ran) == "commit"
    return any(_FORMATTING_TASK.search(word) for word in command.argv[:_TASK_WORDS])
