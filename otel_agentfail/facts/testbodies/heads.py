"""Finding tests by their first lines and their indentation, in text that need not parse."""

from collections.abc import Iterator

from msgspec import Struct

from otel_agentfail.facts.files.paths import extension
from otel_agentfail.regexes import regex

_MAX_MARK_LINES = 200
"""How far above a test its decorators may begin. A table of parameters can be long."""

_TITLE = r"""(?P<quote>['"`])(?P<name>(?:\\.|(?!(?P=quote))[^\\\n]){1,500}+)(?P=quote)"""
_TABLE = r"(?:\((?:[^()]|\([^()]{0,300}+\)){0,2000}+\)|`[^`]{0,4000}+`)"
_TITLED = regex(
    rf"(?:await |void )?(?:Deno\.|t\.)?[xf]?(?:it|test|specify|scenario|testWidgets|It|TEST_CASE|@test)"
    rf"(?:\.(?!describe|suite|step|before|after)\w{{1,20}}"
    rf"(?:{_TABLE}(?=\())?){{0,3}}(?:\(\s{{0,40}}| ){_TITLE}"
)
_PYTHON = regex(r"(?:async )?def (?P<name>test\w*+)\(")
_GO = regex(r"func (?:\([^)\n]{0,100}\) )?(?P<name>Test(?!Main\()\w*+)\(")
_RUBY = regex(r"def (?P<name>test_\w++)")
_GOOGLE_TEST = regex(r"TEST(?:_[FP])?\(\w++, ?(?P<name>\w++)\)")
_METHOD = regex(
    r"(?:@\w{1,40} |\[\w{1,40}\] |#\[\w{1,40}\] )?"
    r"(?:(?:pub|public|private|internal|static|async|suspend|override|final) ){0,4}"
    r"(?:fn|fun|func|function|void|Task|def) (?:`(?P<spaced>[^`\n]{1,300})`|(?P<name>\w++)) ?[(<]"
)
_TEST_MARK = regex(
    r"#\[(?:\w{1,40}::){0,3}(?:test|rstest|test_case|wasm_bindgen_test|Test)\b"
    r"|@(?:\w{1,40}\.){0,6}(?:Test|ParameterizedTest|RepeatedTest|test)\b"
    r"|\[(?:Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b"
)
_HEADS = {
    "py": (_PYTHON,),
    "go": (_GO, _TITLED),
    "rb": (_RUBY, _TITLED),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), (_TITLED,)),
    **dict.fromkeys(("ex", "exs", "dart", "lua", "bats", "zig"), (_TITLED,)),
    **dict.fromkeys(("c", "cc", "cpp", "cxx"), (_GOOGLE_TEST, _TITLED)),
    **dict.fromkeys(("rs", "java", "cs", "swift", "groovy"), (_METHOD,)),
    **dict.fromkeys(("kt", "php", "scala"), (_METHOD, _TITLED)),
    "ps1": (_TITLED,),
}
_LONG_STRINGS = {**dict.fromkeys(("py", "java", "kt", "cs"), ('"""', '"""')), "rs": ('r#"', '"#')}
_MARK_STARTS = ("@", "#[", "[", "/** @", "/**", "*")
_BLOCK_ENDS = regex(r"\}[ ,\w)]{0,40};?(?: *//.*)?$|\);?$|end$")


class Extent(Struct, frozen=True):
    """The lines of one test. `head` is the line that names it, and its decorators begin at `start`."""

    name: str
    start: int
    head: int
    end: int
    closed: bool
    """The text shows where the test ends."""


def knows(path: str) -> bool:
    return extension(path) in _HEADS


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def blocks(path: str, lines: list[str]) -> Iterator[Extent]:
    """The outermost tests, in order."""
    suffix = extension(path)
    patterns = _HEADS.get(suffix, ())
    text = "\n".join(lines)
    quoted = _in_long_strings(lines, suffix) | _in_block_comments(lines if "/*" in text else [])
    offset = floor = 0
    for number, line in enumerate(lines):
        offset += len(line) + 1
        if number < floor or number in quoted:
            continue
        at = offset - 1 - len(line.lstrip())
        for pattern in patterns:
            if not (found := pattern.match(text, at)):
                continue
            name = found["name"] or found["spaced"]
            start = _first_mark(lines, number, floor)
            if pattern is _METHOD and not _is_test_method(name, suffix, lines[start : number + 1]):
                continue
            named_at = number + text.count("\n", at, found.end())
            floor, closed = _end(lines, number, named_at, quoted, suffix)
            yield Extent(name, start, named_at, floor, closed)
            break


def _is_test_method(name: str, suffix: str, marks: list[str]) -> bool:
    return any(map(_TEST_MARK.search, marks)) or (name.startswith("test") and suffix not in ("rs", "cs"))


def _in_long_strings(lines: list[str], suffix: str) -> set[int]:
    """The lines that begin inside a string. A test there is data, and its indentation means nothing."""
    opening, closing = _LONG_STRINGS.get(suffix, ("`", "`"))
    quoted: set[int] = set()
    begun: int | None = None
    for number, line in enumerate(lines):
        if opening not in line and closing not in line:
            continue
        line = line.replace("\\`", "")
        if begun is not None:
            if line.count(closing) % 2:
                quoted.update(range(begun + 1, number + 1))
                begun = None
        elif _opens_string(line, opening, closing):
            begun = number
    return quoted


def _in_block_comments(lines: list[str]) -> set[int]:
    inside: set[int] = set()
    begun: int | None = None
    for number, line in enumerate(lines):
        if "*/" in line and begun is not None:
            inside.update(range(begun + 1, number + 1))
            begun = None
        elif "/*" in line and "*/" not in line and line.lstrip().startswith("/*"):
            begun = number
    return inside


def _opens_string(line: str, opening: str, closing: str) -> bool:
    if opening != closing:
        return opening in line and closing not in line.rpartition(opening)[2]
    return line.count(opening) % 2 == 1 and not line.lstrip().startswith(("//", "#", "*"))


def _first_mark(lines: list[str], head: int, floor: int) -> int:
    """The line of the first decorator or annotation above a head."""
    start, depth, in_arguments = head, indentation(lines[head]), False
    for number in range(head - 1, max(floor, head - _MAX_MARK_LINES) - 1, -1):
        line = lines[number].strip()
        if line.startswith(_MARK_STARTS) and indentation(lines[number]) <= depth + 1:
            start, in_arguments = number, False
        elif not line and not in_arguments:
            break
        elif line.endswith((")", ")]")) and number == start - 1:
            in_arguments = True
        elif not in_arguments or (line and indentation(lines[number]) <= depth):
            break
    return start


def _end(lines: list[str], first: int, head: int, quoted: set[int], suffix: str) -> tuple[int, bool]:
    """The line after a test, and whether the text shows that the test ends there."""
    line = lines[head].strip()
    one_line = "{" in line and line.count("{") == line.count("}") and line.endswith(("}", ")", ";"))
    if one_line and suffix != "py":
        return head + 1, True
    depth = _depth(lines, first, head)
    for number in range(head + 1, len(lines)):
        if lines[number][: depth + 1].isspace() or number in quoted or not (line := lines[number].strip()):
            continue
        if suffix == "py":
            if not line.startswith((")", "#")):
                return number, True
        elif _BLOCK_ENDS.match(line):
            return number + 1, True
        elif not line.startswith(("{", "}", ")", "]", "//", "#")):
            return number, True
    return len(lines), False


def _depth(lines: list[str], first: int, head: int) -> int:
    """A head's indentation. It is taken from the body if the edit's text begins after the blanks."""
    depth = indentation(lines[first])
    if first > 0 or depth > 0:
        return depth
    body = next((line for line in lines[head + 1 :] if line.strip()), "")
    return max(indentation(body) - 1, 0)
