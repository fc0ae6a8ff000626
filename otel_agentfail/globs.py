"""Path globs, matched in linear time."""

from collections.abc import Callable, Iterable

from otel_agentfail import regexes


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a path with `/` separators matches any of the patterns.

    `*`, `?` and `[a-z]` stay within a folder and `**` crosses folders. A pattern without `/` matches
    the base name at any depth. A trailing `/` means everything below, and does not count as a `/` for
    that purpose, as in `.gitignore`. Every string is a valid pattern.
    """
    sources = [_translate(pattern) for pattern in patterns]
    if not sources:
        return lambda path: False

    import re2

    options = regexes.options(dot_nl=True, never_capture=True, max_mem=1 << 28)
    # Bytes, because a path may hold a lone surrogate, which RE2's own encoding step refuses.
    match = re2.compile("|".join(sources).encode(), options).fullmatch
    return lambda path: match(path.encode(errors="replace")) is not None


def _translate(pattern: str) -> str:
    pattern = pattern.encode(errors="replace").decode()
    parts = [] if "/" in pattern.removesuffix("/") else ["(?:.*/)?"]
    pattern = pattern.removeprefix("./")
    if pattern.endswith("/") or (not pattern and not parts):
        pattern += "**"
    last_bracket = pattern.rfind("]")
    at = 0
    while at < len(pattern):
        char, size = pattern[at], 1
        if pattern.startswith("**/", at) and (at == 0 or pattern[at - 1] == "/"):
            source, size = "(?:.*/)?", 3
        elif pattern.startswith("**", at):
            source, size = ".*", 2
        elif char == "[" and at + 2 <= last_bracket:
            size = pattern.index("]", at + 2) + 1 - at
            source = _character_class(pattern[at + 1 : at + size - 1])
        else:
            source = {"*": "[^/]*", "?": "[^/]"}.get(char) or _literal(char)
        parts.append(source)
        at += size
    return "".join(parts)


def _character_class(body: str) -> str:
    negated = len(body) > 1 and body[0] in "!^"
    parts = ["^/"] if negated else []
    at = int(negated)
    while at < len(body):
        if body[at + 1 : at + 2] == "-" and body[at] <= body[at + 2 : at + 3]:
            parts.append(f"{_literal(body[at])}-{_literal(body[at + 2])}")
            at += 3
        else:
            parts.append(_literal(body[at]))
            at += 1
    return f"[{''.join(parts)}]"


def _literal(char: str) -> str:
    return f"\\x{{{ord(char):x}}}"
