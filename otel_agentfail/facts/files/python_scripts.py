"""What a small Python script writes and imports, found by following its strings without running it.

`_Walk` goes through the syntax tree like an interpreter that knows only strings, paths, open files and the
content of a file. Every other value is None. So `p.write_text(p.read_text().replace("a", "b"))` comes out as
a replacement in the file that `p` names.
"""

import ast
import posixpath
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from msgspec import Struct, field
from msgspec.structs import replace

from otel_agentfail.facts.files.changes import FileOp
from otel_agentfail.facts.files.inputs import named_files
from otel_agentfail.facts.files.paths import ANYWHERE, MAX_PATH
from otel_agentfail.model import Replacement
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

MAX_SCRIPT = 100_000
UNREAD = FileOp("rewrite", ANYWHERE)
"""A script that is too large to follow may have changed any file."""
_MAX_NODES = 20_000
_MAX_DEPTH = 60
_MAX_ROUNDS = 30
_MAX_REPLACEMENTS = 100
_CHARACTERS_PER_NODE = 1000
"""Building a string of this length costs as much of the budget as visiting a node."""

_MAY_WRITE = regex(r"write|dump(?!s)|shutil|unlink|remove|rename|inplace|file=|os\.replace")
_IMPORT = regex(r"[\n;][ \t]{0,40}+(?:from (\w+)[\w.]{0,200} import|import ([\w., ]{1,200}))")
_SAME_PATH = words(
    "Path PurePath str resolve absolute expanduser abspath realpath fspath as_posix sorted list"
)
_TEMPORARY = words("mkdtemp mktemp gettempdir TemporaryDirectory NamedTemporaryFile")
_HANDLING = words(
    """print open join joinpath mkdir makedirs exists isfile isdir dirname basename getsize chmod copy copy2
    copyfile move rename replace remove unlink write write_text dump safe_dump format append len info"""
)
_TRANSFERS = words("shutil.copy shutil.copy2 shutil.copyfile shutil.move os.rename os.replace")


class Script(Struct):
    """Paths are as the script spells them, with `$` for a part that it works out at run time."""

    changes: list[FileOp] = field(default_factory=list)
    imports: frozenset[str] = frozenset()
    """Without the standard library. `.` stands for a file of the project."""
    inputs: frozenset[str] = frozenset()
    """The files that it writes and then hands to other code."""


class _Content(Struct, frozen=True):
    """What a file held when the script started, after these replacements and, unless exact, others."""

    path: str
    replacements: tuple[Replacement, ...] = ()
    exact: bool = True


class _Handle(Struct, frozen=True):
    path: str


_Value = str | _Content | _Handle | tuple["_Value", ...] | None
_Keywords = dict[str | None, _Value]


def read(source: str, stopped_at: int | None = None) -> Script:
    """`stopped_at` is the line of the top-level statement that raised an exception, if one did."""
    names = (name for found in _IMPORT.findall(f"\n{source}") for name in (found[0] or found[1]).split(","))
    imports = frozenset(name.strip().partition(" ")[0].partition(".")[0] for name in names)
    script = Script(imports=imports - sys.stdlib_module_names - {""})
    if "spec_from_file_location" in source:
        script.imports |= {"."}
    if not _MAY_WRITE.search(source):
        return script
    if len(source) > MAX_SCRIPT:
        return Script([UNREAD], script.imports)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return script
    walk = _Walk()
    for statement in tree.body:
        if stopped_at is not None and (statement.end_lineno or 0) >= stopped_at:
            break
        walk.value(statement)
    return Script(list(walk.changes()), script.imports, frozenset(walk.inputs))


def _path(value: _Value) -> str:
    if isinstance(value, _Handle):
        return value.path
    return value[:MAX_PATH] if isinstance(value, str) and value else ANYWHERE


class _Walk:
    """Takes every branch once, and every round of a loop over literals."""

    def __init__(self) -> None:
        self.names: dict[str, _Value] = {}
        self.functions: dict[str, ast.FunctionDef] = {}
        self.written: dict[str, _Value | FileOp] = {}
        self.inputs: set[str] = set()
        self.budget = _MAX_NODES
        self.depth = 0

    def changes(self) -> Iterator[FileOp]:
        for path, value in self.written.items():
            if isinstance(value, FileOp):
                yield value
            elif isinstance(value, str) and value and ANYWHERE not in value:
                yield FileOp("write", path, value)
            elif not isinstance(value, _Content) or value.path != path:
                yield FileOp("write", path)
            elif not value.exact:
                yield FileOp("rewrite", path)
            elif value.replacements:  # Otherwise the script put back what it had read.
                yield FileOp("replace", path, replacements=value.replacements)
        if self.budget < 0:
            yield UNREAD

    def value(self, node: ast.AST) -> _Value:
        self.budget -= 1
        if self.budget < 0 or self.depth > _MAX_DEPTH:
            return None
        self.depth += 1
        value = self.expression(node) if isinstance(node, ast.expr) else self.statement(node)
        self.depth -= 1
        if isinstance(value, str):
            self.budget -= len(value) // _CHARACTERS_PER_NODE
            return value if len(value) <= MAX_SCRIPT else None
        return value

    def statement(self, node: ast.AST) -> _Value:
        match node:
            case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(
                target, _, ast.expr() as value
            ):
                self.bind(target, self.value(value))
            case ast.AugAssign(target=target, op=op, value=value):
                self.bind(target, self.value(ast.BinOp(target, op, value)))
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                self.bind(target, self.value(value))
            case ast.FunctionDef(name=name):
                self.functions[name] = node
            case ast.For(target=target, iter=source, body=body):
                items = self.value(source)
                for item in items[:_MAX_ROUNDS] if isinstance(items, tuple) and items else (None,):
                    self.bind(target, item)
                    for statement in body:
                        self.value(statement)
            case ast.Return(value=ast.expr() as value):
                self.names["return"] = self.value(value)
            case ast.ClassDef() | ast.ExceptHandler() | ast.Assert():
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    self.value(child)
        return None

    def bind(self, target: ast.expr, value: _Value) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple):
            items = value if isinstance(value, tuple) and len(value) == len(target.elts) else ()
            for each, item in zip_longest(target.elts, items):
                self.bind(each, item)

    def expression(self, node: ast.expr) -> _Value:
        match node:
            case ast.Constant(value=value):
                return value if isinstance(value, str) else None
            case ast.Name(id=name):
                return self.names.get(name)
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                return tuple(map(self.value, items))
            case ast.Dict(keys=keys, values=values):
                return tuple(
                    (self.value(key or v), self.value(v)) for key, v in zip(keys, values, strict=True)
                )
            case ast.JoinedStr(values=parts):
                inner = (each.value if isinstance(each, ast.FormattedValue) else each for each in parts)
                return _joined(map(self.value, inner))
            case ast.BinOp(left=left, op=op, right=right):
                return _combine(self.value(left), op, self.value(right))
            case ast.Attribute(value=owner, attr="name") if isinstance(handle := self.value(owner), _Handle):
                return handle.path
            case ast.Call():
                return self.call(node)
        return None

    def call(self, node: ast.Call) -> _Value:
        arguments = [self.value(each) for each in node.args]
        keywords = {each.arg: self.value(each.value) for each in node.keywords}
        if self.written and _may_read(node.func):
            self.note_inputs((*arguments, *keywords.values()))
        match node.func:
            case ast.Name(id=name) if name in self.functions:
                return self.enter(self.functions[name], arguments, keywords)
            case ast.Name(id=name):
                return self.function("", name, arguments, keywords)
            case ast.Attribute(value=ast.Name(id=module), attr=name) if module not in self.names:
                return self.function(module, name, arguments, keywords)
            case ast.Attribute(value=ast.Attribute(attr="path"), attr=name):
                return self.function("path", name, arguments, keywords)
            case ast.Attribute(value=owner, attr=name):
                return self.method(self.value(owner), name, arguments, keywords)
        return None

    def note_inputs(self, arguments: tuple[_Value, ...]) -> None:
        flat = [each for given in arguments for each in (given if isinstance(given, tuple) else (given,))]
        named = [_path(each) for each in flat if isinstance(each, str | _Handle)]
        self.budget -= len(named)
        self.inputs |= named_files(named, self.written)

    def enter(self, code: ast.FunctionDef, arguments: list[_Value], keywords: _Keywords) -> _Value:
        outer = self.names
        self.names = outer | {"return": None}
        for at, parameter in enumerate(code.args.args):
            self.names[parameter.arg] = arguments[at] if at < len(arguments) else keywords.get(parameter.arg)
        self.budget -= len(outer)
        for statement in code.body:
            self.value(statement)
            if isinstance(statement, ast.Global):
                # What the function does to a global is not followed, so its value becomes unknown.
                outer |= dict.fromkeys(statement.names)
        inner, self.names = self.names, outer
        return inner["return"]

    def function(self, module: str, name: str, given: list[_Value], keywords: _Keywords) -> _Value:
        first, second, *_ = *given, None, None
        if name == "open" and module in ("", "io", "codecs"):
            return self.open(_path(first), second or keywords.get("mode"))
        if name in _TEMPORARY:
            return _Handle("/tmp/$TMP") if name == "NamedTemporaryFile" else "/tmp/$TMP"
        if name in _SAME_PATH and len(given) == 1:
            return first
        if name == "Path" or (module, name) == ("path", "join"):
            return posixpath.join(".", *map(_path, given))
        if name == "glob":
            return (_path(first),)
        if f"{module}.{name}" in _TRANSFERS:
            target = _path(second)
            self.written[target] = FileOp("copy" if "copy" in name else "move", target, source=_path(first))
        elif module == "os" and name in ("remove", "unlink"):
            self.delete(_path(first))
        elif "inplace" in keywords and module == "fileinput":
            self.written[_path(first)] = None
        return None

    def method(self, owner: _Value, name: str, given: list[_Value], keywords: _Keywords) -> _Value:
        first, second, *_ = *given, None, None
        path = _path(owner)
        if name in _SAME_PATH or name == "items":
            return owner
        if name in ("glob", "rglob", "joinpath"):
            joined = posixpath.join(path, _path(first))
            return joined if name == "joinpath" else (joined,)
        if name == "read_text" or (name == "read" and isinstance(owner, _Handle)):
            held = self.written.get(path, _Content(path))
            return None if isinstance(held, FileOp) else held
        if name == "open":
            return self.open(path, first or keywords.get("mode"))
        if name == "replace" and isinstance(owner, _Content):
            return _replace(owner, first, second, everywhere=len(given) == 2)
        if name in ("write_text", "write_bytes"):
            self.written[path] = first
        elif name == "write" and isinstance(owner, _Handle) and path in self.written:
            self.written[path] = first if self.written[path] == "" else None
        elif name == "unlink":
            self.delete(path)
        return None

    def open(self, path: str, mode: _Value) -> _Handle:
        if isinstance(mode, str) and mode.strip("rbt"):
            self.written[path] = "" if "w" in mode else None
        return _Handle(path)

    def delete(self, path: str) -> None:
        # A file that the script both made and removed leaves no change.
        if isinstance(self.written.pop(path, None), str) or path == ANYWHERE:
            return
        self.written[path] = FileOp("delete", path)


def _may_read(function: ast.expr) -> bool:
    """Whether a call may be one of the code under test, and not the script's own handling of its files."""
    name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
    return name not in _HANDLING and name not in _SAME_PATH


def _replace(content: _Content, old: _Value, new: _Value, *, everywhere: bool) -> _Content:
    room = len(content.replacements) < _MAX_REPLACEMENTS
    if room and isinstance(old, str) and isinstance(new, str) and ANYWHERE not in old + new:
        return replace(content, replacements=(*content.replacements, Replacement(old, new, everywhere)))
    return _Content(content.path, exact=False)


def _combine(left: _Value, operator: ast.operator, right: _Value) -> _Value:
    if not isinstance(left, str) and not isinstance(right, str):
        return None
    if isinstance(operator, ast.Div):
        return posixpath.join(_path(left), _path(right))
    return _joined((left, right)) if isinstance(operator, ast.Add) else None


def _joined(values: Iterable[_Value]) -> str:
    return "".join(each if isinstance(each, str) else ANYWHERE for each in values)
