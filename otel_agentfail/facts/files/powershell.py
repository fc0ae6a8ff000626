"""PowerShell's edits, rewritten as the POSIX commands that do the same.

Every shell call is read as a POSIX script. That finds the programs in simple PowerShell, but not what its
cmdlets do to files. So each statement that changes a file is replaced first: `Remove-Item a` by `rm a`, and
`(Get-Content a) -replace 'x', 'y' | Set-Content a` by `perl -pi`. All other statements stay as they are.
"""

import posixpath
import shlex

from otel_agentfail.facts.files import paths
from otel_agentfail.facts.files import powershell_syntax as syntax
from otel_agentfail.facts.files.powershell_syntax import Token
from otel_agentfail.facts.files.powershell_values import Content, Parameters, Scope, Value, parameters
from otel_agentfail.regexes import regex

_MAX_SCRIPT = 200_000
_MAX_WRITTEN = 2_000_000
_HINTS = ("-content", "-item", "out-file", "tee-object", "file]::", "@'\n", '@"\n', "@'\r", '@"\r')
_WRITERS = frozenset({"set-content", "add-content", "out-file", "tee-object"})
_TRANSFERS = {"copy-item": "cp", "move-item": "mv", "rename-item": "mv"}
_FILE_METHOD = regex(r"\[(?:system\.)?io\.file\]::(writeall|appendall|delete|copy|move)(?:text|lines|bytes)?")
_NO_FILE = regex(r"(?i)(?:env|variable|function|alias|hk[a-z]{2}|cert):")
_PATH = ("-path", "-literalpath", "-filepath")


def as_posix(command: str, workspace: str) -> str:
    """A shell call as the POSIX parser should get it."""
    lowered = command.lower() if len(command) <= _MAX_SCRIPT else ""
    if any(map(lowered.__contains__, _HINTS)):
        translation = _Translation(command, workspace)
        posix = translation.script()
        if translation.edits:
            return posix
    return paths.with_slashes(command, workspace)


class _Translation:
    def __init__(self, command: str, workspace: str) -> None:
        self._command, self._workspace = command, workspace
        self._scope = Scope()
        self._written = 0
        self.edits = False

    def script(self) -> str:
        row = syntax.words(self._command)
        if any(word.text.startswith("<<") for word in row):
            return ""  # PowerShell has no heredocs, so this is a POSIX script that only writes some down.
        pieces: list[str] = []
        end = 0
        for statement in syntax.statements(row):
            if (posix := self._statement(statement)) is not None:
                pieces += self._kept(end, statement[0].start), posix
                end = statement[-1].end
        return "".join((*pieces, self._kept(end, len(self._command))))

    def _kept(self, start: int, end: int) -> str:
        return paths.with_slashes(self._command[start:end], self._workspace)

    def _statement(self, row: list[Token]) -> str | None:
        """The POSIX command for a statement: `:` for a plain assignment, and None if it can stay as it is."""
        head = row[0].text.lower()
        if head.startswith("$") and row[1:] and row[1].text in ("=", "+="):
            value = self._scope.pipeline(row[2:]) if row[1].text == "=" else None
            self._scope.variables[head[1:]] = value
            return ":" if value is not None else self._edit(row[2:])
        if head in ("set-location", "sl"):
            return shlex.join(["cd", self._scope.paths(parameters(row).take(*_PATH))[0]])
        if head.removesuffix(".exe") in ("pwsh", "powershell") and row[-1].text[0] in "'\"":
            return self._nested(row[-1].text[1:-1])
        return self._edit(row) or self._blocks(row)

    def _nested(self, script: str) -> str | None:
        posix = as_posix(script, self._workspace)
        if posix == paths.with_slashes(script, self._workspace):
            return None
        self.edits = True
        return posix

    def _blocks(self, row: list[Token]) -> str | None:
        """The statements inside `if`, `foreach` or `try`, each taken once, if any of them is an edit."""
        inner = [each for word in row if word.text == "{" for each in syntax.statements(word.inner or [])]
        found = [self._statement(each) for each in inner]
        if all(each in (None, ":") for each in found):
            return None
        kept = (
            posix or self._kept(each[0].start, each[-1].end) for posix, each in zip(found, inner, strict=True)
        )
        return "; ".join(kept)

    def _edit(self, row: list[Token]) -> str | None:
        stages = [stage for stage in syntax.split(row, ("|",)) if stage[0].text.lower() != "out-null"]
        names = [stage[0].text.lower() for stage in stages]
        at = next((at for at, name in enumerate(names) if name in _WRITERS), len(stages) - 1)
        posix = self._pipeline(stages[: at + 1], stages[at + 1 :]) if stages else None
        self.edits |= posix is not None
        return posix

    def _pipeline(self, stages: list[list[Token]], later: list[list[Token]]) -> str | None:
        *earlier, last = stages
        name, given = last[0].text.lower(), parameters(last)
        feed = [word for stage in earlier for word in (Token("|", 0, 0), *stage)][1:]
        if "-whatif" in given.named:
            return None
        if name in _WRITERS:
            posix = self._writer(name, given, feed)
            return posix and " | ".join((posix, *(self._kept(each[0].start, each[-1].end) for each in later)))
        if method := _FILE_METHOD.fullmatch(name):
            return self._file_method(method[1], [*syntax.split(last[-1].inner or [], (",",))])
        if name.startswith(("@'", '@"')) and len(last) == 3 and last[1].text in (">", ">>"):
            return self._write(self._scope.paths(last[2:]), self._scope.value(last[:1]), last[1].text == ">>")
        return self._item(name, given, feed) if name.endswith("-item") else None

    def _writer(self, name: str, given: Parameters, feed: list[Token]) -> str | None:
        if "-variable" in given.named:
            return None
        targets = self._scope.paths(given.take(*_PATH))
        value = (
            self._scope.pipeline(feed) if feed else self._scope.value(given.take("-value", "-inputobject"))
        )
        appends = name == "add-content" or "-append" in given.named
        if value is None and feed and (feed[0].text[0].isalpha() or feed[0].text[0] in ".&"):
            program = self._kept(feed[0].start, feed[-1].end).removeprefix("& ")
            if name == "tee-object":
                return f"{program} | {self._write(targets, None, appends)}"
            return f"{program} {'>>' if appends else '>'} {shlex.quote(targets[0])}"
        return self._write(targets, value, appends)

    def _write(self, targets: list[str], value: Value, appends: bool) -> str:
        if isinstance(value, Content) and not appends:
            if not value.edits:
                return shlex.join(["cp", value.path, targets[0]])
            if value.path == targets[0]:
                flags = "-0pi" if value.whole else "-pi"
                return shlex.join(["perl", flags, "-e", ";".join(value.edits), value.path])
        tee = shlex.join(["tee", *(["-a"] if appends else []), *targets])
        self._written += len(value) if isinstance(value, str) else 0
        known = isinstance(value, str) and paths.ANYWHERE not in value and self._written < _MAX_WRITTEN
        return f"{tee} <<< {shlex.quote(str(value))}" if known else tee

    def _file_method(self, method: str, arguments: list[list[Token]]) -> str:
        first, second = (arguments[at] if at < len(arguments) else [] for at in (0, 1))
        targets = self._scope.paths(first)
        if method in ("copy", "move"):
            return shlex.join([_TRANSFERS[f"{method}-item"], targets[0], self._scope.paths(second)[0]])
        if method == "delete":
            return shlex.join(["rm", *targets])
        return self._write(targets, self._scope.value(second), method == "appendall")

    def _item(self, name: str, given: Parameters, feed: list[Token]) -> str | None:
        if name == "new-item":
            return self._new_item(given)
        targets = self._listed(feed) if feed else self._scope.paths(given.take(*_PATH))
        if _NO_FILE.match(targets[0]):
            return None
        if name == "remove-item":
            return shlex.join(["rm", *targets])
        if name not in _TRANSFERS:
            return None
        destination = self._scope.paths(given.take("-destination", "-newname"))[0]
        if name == "rename-item":
            destination = posixpath.join(posixpath.dirname(targets[0]), posixpath.basename(destination))
        return shlex.join([_TRANSFERS[name], *targets, destination])

    def _new_item(self, given: Parameters) -> str | None:
        kind = self._scope.value(given.named.get("-itemtype") or given.named.get("-type") or [])
        if str(kind or "file").lower() != "file":
            return None
        parts = (given.take(*_PATH), given.named.get("-name"))
        path = posixpath.join(".", *(self._scope.paths(part)[0] for part in parts if part))
        value = self._scope.value(given.named["-value"]) if "-value" in given.named else ""
        return self._write([path], value, appends=False)

    def _listed(self, feed: list[Token]) -> list[str]:
        """A pattern for the files that `Get-ChildItem` hands on."""
        if feed[0].text.lower() not in ("get-childitem", "gci", "ls", "dir", "get-item"):
            return [paths.ANYWHERE]
        given = parameters(next(syntax.split(feed, ("|",))))
        place, wanted = given.take(*_PATH), given.take("-filter", "-include")
        folder = self._scope.paths(place)[0] if place else "."
        if not wanted and paths.extension(folder):
            return [folder]
        return [f"{folder}/**/{each}" for each in (self._scope.paths(wanted) if wanted else ["*"])]
