"""Looks for text on which one of the package's `re` patterns takes more than linear time.

    python -m fuzz.regexes [MODULE-PREFIX]

Each pattern's own parse tree says how to reach each of its parts, and what each repeat accepts. Texts that
repeat those pieces are timed at two lengths, with the methods that the source calls on the pattern.
"""

import ast
import heapq
import importlib
import math
import pkgutil
import re
import signal
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from re import _compiler, _parser
from re import _constants as op

import otel_agentfail

SIZES = (2_000, 10_000, 40_000)
"""Characters. From the second to the third, linear work grows 4 times and quadratic work 16 times."""
TOO_STEEP = 9
SUSPECTS = 6
NOTICEABLE, PATIENCE = 0.005, 2.0
ALPHABET = "a \n1A_-./\\\"'`:=,;()[]{}<>*#$&|+@!?%~^\t\r\x1b"
ANCHORED = {"match", "fullmatch"}
METHODS = ANCHORED | {"search", "sub", "subn", "split", "findall", "finditer"}
SHIELDED = {
    "facts.claims.absence": (r".*(?:\(", "a sentence of up to 600 characters"),
    "facts.claims.messages": (r"^\W*(?:all |both )", "a sentence of up to 600 characters"),
    "facts.shell.plain": (r"[ \t]*+(?:(&&", "a script without blanks at its end"),
    "otlp.provenance": (r"(?:[^/]*@)?", "the first 2,000 characters of a git remote"),
    "readers.results": (r"^\[(?:The command has no", "the last 2,000 characters of an output"),
}
"""By module: the start of a pattern that is steep only on text that it never meets, and what it meets."""
REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)


def patterns() -> dict[re.Pattern, tuple[str, set[str]]]:
    """Each pattern, with where it is written and how it is used. One in a table counts as searched for."""
    places, compile_ = {}, re._compile

    def noting(pattern, flags):
        compiled, caller = compile_(pattern, flags), sys._getframe(2)
        if (name := caller.f_globals["__name__"]).startswith("otel_agentfail"):
            places.setdefault(compiled, f"{name}:{caller.f_lineno}")
        return compiled

    re._compile = noting
    names = [each.name for each in pkgutil.walk_packages(otel_agentfail.__path__, "otel_agentfail.")]
    modules = [importlib.import_module(name) for name in names]
    _read_stories()
    re._compile = compile_

    uses = defaultdict(set)
    for module in modules:
        for compiled, method, line in _uses(module):
            places.setdefault(compiled, f"{module.__name__}:{line}")
            uses[compiled].add(method if method in ANCHORED else "finditer")
    return {each: (place, uses[each] or {"finditer"}) for each, place in places.items()}


def _read_stories() -> None:
    """Some patterns are compiled only when they are first needed."""
    import tempfile

    from tests.test_story import FORMATS
    from tests.transcripts import read

    for write in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            read(write(Path(folder)))


def _uses(module) -> Iterator[tuple[re.Pattern, str, int]]:
    def value(node):
        return eval(compile(ast.Expression(node), "", "eval"), vars(module))

    tree = ast.parse(Path(module.__file__).read_bytes())
    calls = {node.func: node for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Attribute) or node.attr not in {*METHODS, "compile"}:
            continue
        if ast.unparse(node.value) == "re" and node in calls:
            arguments = calls[node].args
            flags = [
                each for each in (*arguments[1:], *(k.value for k in calls[node].keywords)) if _is_flag(each)
            ]
            try:
                found = re.compile(value(arguments[0]), *map(value, flags))
            except NameError:
                print(f"made at run time: {module.__name__}:{node.lineno}", file=sys.stderr)
                continue
            if node.attr != "compile":
                yield found, node.attr, node.lineno
        elif re.fullmatch(r"(?:\w+\.)?[A-Z_][A-Z0-9_]*", ast.unparse(node.value)):
            found = value(node.value)
            if isinstance(found, re.Pattern):
                yield found, node.attr, node.lineno


def _is_flag(node: ast.expr) -> bool:
    return bool(re.fullmatch(r"re\.[A-Z]+(?: \| re\.[A-Z]+)*", ast.unparse(node)))


@cache
def _members(item) -> list[str]:
    """Some of the characters that a class accepts."""
    kind, argument = item
    tree = _parser.SubPattern(_parser.State(), [(kind, list(argument) if kind is op.IN else argument)])
    named = [chr(each) for what, each in argument if what is op.LITERAL] if kind is op.IN else []
    ranges = [chr(each[0]) for what, each in argument if what is op.RANGE] if kind is op.IN else []
    accepted = list(filter(_compiler.compile(tree).match, dict.fromkeys([*ALPHABET, *named, *ranges])))
    return accepted or ["a"]


def _branches(item) -> list:
    kind, argument = item
    if kind in (op.SUBPATTERN, *REPEATS):
        return [argument[-1]]
    if kind in (op.ASSERT, op.ASSERT_NOT):
        return [argument[1]] if argument[0] > 0 else []
    return argument[1] if kind is op.BRANCH else [argument] if kind is op.ATOMIC_GROUP else []


def _samples(item) -> list[str]:
    """Short texts that this part of a pattern matches, the plainest first."""
    kind, argument = item
    if kind is op.LITERAL:
        return [chr(argument)]
    if kind in (op.IN, op.ANY, op.NOT_LITERAL):
        return _members((kind, tuple(argument) if kind is op.IN else argument))
    if kind in (op.ASSERT, op.ASSERT_NOT):
        return [""]
    inner = [text for branch in _branches(item) for text in _sequences(branch)] or [""]
    if kind in REPEATS:
        inner = [inner[0] * argument[0], *(text * max(argument[0], 1) for text in inner)]
    return list(dict.fromkeys(inner))


def _sequences(items) -> list[str]:
    choices = [_samples(item) for item in items]
    most = min(max(map(len, choices), default=1), len(ALPHABET))
    return ["".join(each[n % len(each)] for each in choices) for n in range(most)]


def _attacks(items, way: str = "") -> Iterator[tuple[str, str]]:
    """A start, and a piece to repeat after it."""
    for item in items:
        for branch in _branches(item):
            yield from _attacks(branch, way)
        if item[0] in REPEATS and item[1][1] > 1:
            for piece in filter(None, _sequences(item[1][2])):
                yield from ((way, piece), (way, piece + "a"), (way, piece + " "), (way, piece + way))
                yield from (("", piece), ("", way + piece), ("", f"{way}{piece} "), ("", f"{way}{piece}\n"))
        way += _samples(item)[0]


def _give_up(*_) -> None:
    raise TimeoutError


def seconds(pattern: re.Pattern, method: str, text: str) -> float:
    subject = text.encode("latin-1", "replace") if isinstance(pattern.pattern, bytes) else text
    try:
        signal.setitimer(signal.ITIMER_REAL, PATIENCE)
        start = time.thread_time()
        found = getattr(pattern, method)(subject)
        deque(found if method == "finditer" else (), maxlen=0)
        taken = time.thread_time() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
    except TimeoutError:
        return math.inf
    return taken


def steep(pattern: re.Pattern, methods: set[str]) -> str | None:
    """The text on which the time grows too fast, if one of the slowest is such."""

    def timed(attack: tuple[tuple[str, str], str, str], size: int) -> float:
        (start, piece), end, method = attack
        return seconds(pattern, method, start + piece * (size // len(piece)) + end)

    texts = dict.fromkeys(_attacks(_parser.parse(pattern.pattern, pattern.flags)))
    attacks = product(texts, ("", "\n\0"), methods)
    for attack in heapq.nlargest(SUSPECTS, attacks, key=lambda each: timed(each, SIZES[0])):
        times = [min(timed(attack, size) for _ in range(2)) for size in SIZES[1:]]
        if times[-1] > NOTICEABLE and times[-1] >= TOO_STEEP * times[0]:
            (start, piece), end, method = attack
            return f"{method}({start!r} + {piece!r} * n + {end!r}): {times[0]:.4f} s, then {times[-1]:.4f} s"
    return None


def main() -> int:
    signal.signal(signal.SIGALRM, _give_up)
    wanted = tuple(f"otel_agentfail.{prefix}" for prefix in sys.argv[1:] or [""])
    chosen = {each: about for each, about in patterns().items() if about[0].startswith(wanted)}
    faults = 0
    for pattern, (place, methods) in sorted(chosen.items(), key=lambda each: each[1][0]):
        start, _ = SHIELDED.get(place.removeprefix("otel_agentfail.").partition(":")[0], ("\0", ""))
        if not str(pattern.pattern).startswith(start) and (fault := steep(pattern, methods)):
            faults += 1
            print(f"{place}  {pattern.pattern[:200]!r}\n    {fault}", flush=True)
    print(f"{faults} of {len(chosen)} patterns take more than linear time.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
