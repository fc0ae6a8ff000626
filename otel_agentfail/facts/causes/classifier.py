"""Why a call failed: the order in which evidence is weighed. The wording is in `patterns`.

A cause that the reader already knows comes first, then the project's own patterns. For a tool of the agent,
the first lines are its runtime's message. For a shell call the order is: a timeout, a telling exit code, a
checker's summary, the last line that names a known cause (`named`), and the last other error message
(`stated`).
"""

import re
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, Final, NamedTuple

from otel_agentfail import regexes
from otel_agentfail.facts import colours
from otel_agentfail.facts.causes import patterns
from otel_agentfail.facts.causes.details import (
    CONFIGURED,
    DETAILS,
    POLICY,
    POLICY_NAMES,
    REPORTED,
    USUAL_RETRY,
)
from otel_agentfail.facts.shell.command import NOT_FOUND
from otel_agentfail.model import AgentfailError, Call, Fields
from otel_agentfail.regexes import regex
from otel_agentfail.settings.project import Config

_HEAD: Final = 4_000
_TAIL: Final = 8_000
_MAX_LINE: Final = 500
_MAX_TEXT: Final = 200
_NEAR_EMPTY: Final = 40
_GH_PENDING: Final = 8
_NOT_EXECUTABLE: Final = 126
_SHORT: Final = 3
"""An output of at most this many lines is probably all message, and no data."""

# What task runners put before each line: `[lint:go] `, `web:build: `, `#12 3.45 `, `[CI/test] | `.
_LABEL: Final = regex(
    r"\[(?!warn|error)[a-z][\w:./-]{0,40}\] |[@\w/-]{1,40}:[a-z][a-z:-]{0,20}: (?=.)"
    r"|#\d+ [\d.]+ |\[[\w/ .-]{1,40}\] {1,4}\| "
)
# File content: indented or commented code, a search hit, a line of a diff or of `git log --oneline`.
_QUOTED: Final = regex(r"[\s#/*+<>|\"-]|(?:[^\s:]{1,200}[:-])?\d{1,9}[:-]|[0-9a-f]{7,40} ")
# A line such as `Build error:` announces a reason that comes on the next line.
_HEADING: Final = regex(r"[\w *]{0,30}(?:[Ee]rror|ERROR|went wrong|occurred|Caused by):")
_FRAMING: Final = regex(r"(?:(?:error|script failed|script error)(?::\s*|$))+", re.IGNORECASE)


class _Reason(NamedTuple):
    detail: str
    text: str = ""


class _Matcher:
    """A table as one automaton, so a line costs one pass however many patterns there are."""

    def __init__(self, table: patterns.Table, *, anywhere: bool = False, any_case: bool = False) -> None:
        sources = [source for each in table.values() for source in each]
        self._finder = cache(partial(regexes.finder, sources, anywhere=anywhere, case_sensitive=not any_case))
        self._details = [detail for detail, each in table.items() for _ in each]

    def detail(self, line: str) -> str:
        hits = self._finder()(line.encode())
        return self._details[min(hits)] if hits else ""

    def first(self, lines: Iterable[str]) -> _Reason | None:
        return next((_Reason(detail, line) for line in lines if (detail := self.detail(line))), None)


_RUNTIME: Final = _Matcher(patterns.RUNTIME)
_TIME_UP: Final = _Matcher(patterns.TIME_UP)
_NEVER_RAN: Final = _Matcher(patterns.NEVER_RAN)
_CHECKS: Final = _Matcher(patterns.CHECKS)
_HOOKS: Final = _Matcher(patterns.HOOKS)
_LINES: Final = _Matcher(patterns.NEVER_RAN | {
    detail: sources + patterns.NEVER_RAN.get(detail, ()) for detail, sources in patterns.LINES.items()
})  # fmt: skip
_SHAPES: Final = _Matcher(
    {"aside": patterns.ASIDES, "no_reason": patterns.NO_REASON}
    | patterns.ERROR_LINES
    | {"prefixed": (patterns.PREFIXED,)}
)
_PHRASES: Final = _Matcher(patterns.PHRASES, anywhere=True, any_case=True)
_HTTP_ERROR: Final = _Matcher({"http_error": (patterns.HTTP_ERROR,)}, anywhere=True, any_case=True)
_NO_TESTS: Final = _Matcher({"no_tests": (patterns.NO_TESTS,)})
_COMPLAINT: Final = _Matcher({"stated_reason": (patterns.COMPLAINT,)}, anywhere=True)
_FAILURE_WORD: Final = _Matcher({"failure_without_cause": (patterns.FAILURE_WORD,)}, anywhere=True)


class Causes:
    """Names the cause of calls whose status is `error`."""

    def __init__(self, config: Config) -> None:
        self._own = [(cause, source) for cause, sources in config.causes.items() for source in sources]

    def of(self, call: Call, program: str, check_failed: bool) -> Fields:
        """`program` is the command to blame, if any. `check_failed`: one of its checks failed."""
        text = _excerpt(call.output)
        lines = _lines(text)
        if known := POLICY if call.policy else call.cause:
            reason = _runtime(lines) if call.policy else _explain(call, lines, program, check_failed)
            if reason is None or DETAILS[reason.detail].cause != known:
                reason = _Reason("refused" if call.policy else REPORTED, lines[0] if lines else "")
            return _fields(known, reason, call)
        for cause, source in self._own:
            if match := _own_pattern(cause, source).search(text):
                line = text[text.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0]
                return _fields(cause, _Reason(CONFIGURED, line), call)
        reason = _explain(call, lines, program, check_failed)
        return _fields(DETAILS[reason.detail].cause, reason, call)


@cache
def _own_pattern(cause: str, source: str) -> Any:
    import re2

    try:
        return regexes.compiled(f"(?m){source}")
    except re2.error as error:
        raise AgentfailError(
            f"The pattern {source!r} under causes.{cause} is not valid RE2. Correct it in agentfail.yaml; "
            "RE2 has no lookaround and no backreferences."
        ) from error


def _fields(cause: str, reason: _Reason, call: Call) -> Fields:
    kind = DETAILS.get(reason.detail)
    cause = cause if cause in USUAL_RETRY else "unclassified"
    fields: Fields = {
        "cause": cause,
        "cause.detail": reason.detail,
        "cause.retry": kind.retry if kind else USUAL_RETRY[cause],
        "cause.text": _shortened(reason.text.strip()),
    }
    if cause == POLICY:
        fields["policy"] = call.policy or POLICY_NAMES.get(reason.detail, "runtime")
    return fields


def _shortened(text: str) -> str:
    """Cut between words, since part of a secret has no shape by which it could be redacted."""
    if len(text) <= _MAX_TEXT:
        return text
    space = text.rfind(" ", _MAX_TEXT // 4, _MAX_TEXT + 1)
    return text[: space if space > 0 else _MAX_TEXT]


def _excerpt(output: str) -> str:
    """The head and tail of an output, as plain text that RE2 can take."""
    if len(output) > _HEAD + _TAIL:
        tail = output[-_TAIL:]
        # The rest of a cut line could pass for the start of one.
        whole_lines = tail[tail.rstrip().find("\n") + 1 :]
        output = f"{output[:_HEAD]}\n{whole_lines}"
    return colours.CODES.sub("", output).encode(errors="replace").decode()


def _lines(text: str) -> list[str]:
    lines = (line[label.end() :] if (label := _LABEL.match(line)) else line for line in text.splitlines())
    kept = [cut for line in lines if (cut := line[:_MAX_LINE].rstrip())]
    for index, line in enumerate(kept[:-1]):
        if line[-1] == ":" and _HEADING.fullmatch(line):
            kept[index] = f"{line} {kept[index + 1].lstrip()}"
    return kept


def _explain(call: Call, lines: list[str], program: str, check_failed: bool) -> _Reason:
    if call.kind != "shell":
        return _runtime(lines) or _tool_failure(call, lines)
    # With an exit status the command ran, so its first line is its own and not the runtime's.
    if (call.exit_code is None or call.exit_code < 0) and (reason := _runtime(lines)):
        return reason
    return _shell_failure(call.exit_code, lines, program, check_failed)


def _runtime(lines: list[str]) -> _Reason | None:
    for line in lines[:_SHORT]:
        if message := line[framing.end() :] if (framing := _FRAMING.match(line)) else line:
            return _RUNTIME.first([message.lstrip()])
    return None


def _tool_failure(call: Call, lines: list[str]) -> _Reason:
    """A structured tool's output is all error message, so its opening needs no particular shape."""
    if all(_SHAPES.detail(line) == "no_reason" for line in lines):
        return _no_cause(lines)
    named, stated = _reasons(lines, "")
    if reason := _PHRASES.first(lines[:_SHORT]) or named or _HTTP_ERROR.first(lines[:_SHORT]):
        return reason
    if call.tool.startswith("mcp_"):
        return _Reason("mcp_server", stated.text if stated else lines[0])
    return stated or _Reason("unrecognised", lines[0])


def _shell_failure(code: int | None, lines: list[str], program: str, check_failed: bool) -> _Reason:
    if reason := _TIME_UP.first(_edges(lines)):
        return reason
    answer = patterns.ANSWERS.get(program) if code in (1, None) else None
    # For `grep` or `diff`, status 1 is an answer, so errors amid the output are probably quoted from a file.
    named, stated = _reasons(_edges(lines) if answer else lines, program)
    last = next(reversed(lines), "")
    by_code = None if (program, code) == ("wait", NOT_FOUND) else patterns.EXIT_CODES.get(code or 0)
    if by_code and (reason := _by_exit_code(code, by_code, named, stated)):
        return reason
    # The shell gave up after the check, so the check is not what the exit status is about.
    if named and named.detail == "shell_syntax" and named.text == last:
        return named
    if reason := _check(lines, named, stated, check_failed):
        return reason
    if reason := named or _HOOKS.first(lines) or _NO_TESTS.first(lines[-_SHORT:]) or stated:
        return reason
    if by_code:
        return _Reason(by_code, last)
    if answer:
        return _Reason(answer)
    if code == _GH_PENDING and program.partition(" ")[0] == "gh":
        return _Reason("pending")
    return _complaint(lines, program) or _no_cause(lines)


def _by_exit_code(
    code: int | None, detail: str, named: _Reason | None, stated: _Reason | None
) -> _Reason | None:
    if named and (DETAILS[named.detail].cause == DETAILS[detail].cause or code == _NOT_EXECUTABLE):
        return named
    return None if detail == "crash" else _Reason(detail, stated.text if stated else "")


def _edges(lines: list[str]) -> list[str]:
    return lines if len(lines) <= 2 * _SHORT else lines[:_SHORT] + lines[-_SHORT:]


def _check(lines: list[str], named: _Reason | None, stated: _Reason | None, seen: bool) -> _Reason | None:
    if reason := _CHECKS.first(reversed(lines)):
        return (reason.detail != "test" and _NEVER_RAN.first(lines)) or reason
    if not seen or _NO_TESTS.first(lines[-_SHORT:]):
        return None
    # With no summary in a known form, a named cause is what stopped the checker itself.
    if named:
        return _Reason("test", named.text) if named.text.startswith("AssertionError") else None
    if any(_SHAPES.detail(line) != "no_reason" for line in lines):
        return _Reason("check", stated.text if stated else lines[-1])
    return None


def _reasons(lines: list[str], program: str) -> tuple[_Reason | None, _Reason | None]:
    """The last line that names a known cause, and the last error message after it that does not."""
    stated = None
    own_prefix = f"{program.partition(' ')[0]}: "
    for line in reversed(lines):
        shape = _SHAPES.detail(line)
        if shape == "aside":
            continue
        if detail := _LINES.detail(line):
            return _Reason(detail, line), stated
        if shape in ("", "no_reason"):
            continue
        # An assertion's message quotes what was expected, which is no fault of the machine.
        if not line.startswith("AssertionError") and (detail := _PHRASES.detail(line)):
            return _Reason(detail, line), stated
        if shape == "exception":
            return _Reason(shape, line), stated
        if shape != "prefixed":
            stated = stated or _Reason(shape, line)
        elif line.startswith(own_prefix):
            stated = stated or _Reason("stated_reason", line)
    return None, stated


def _complaint(lines: list[str], program: str) -> _Reason | None:
    """A reason in free prose at the end of the output, such as `Profile dev does not exist`."""
    if program in patterns.PRINTERS and len(lines) > _SHORT:
        return None
    for line in reversed(lines[-_SHORT:]):
        prose = not _QUOTED.match(line) and _SHAPES.detail(line) in ("", "prefixed")
        if prose and (detail := _PHRASES.detail(line) or _COMPLAINT.detail(line)):
            return _Reason(detail, line)
    return None


def _no_cause(lines: list[str]) -> _Reason:
    if sum(map(len, lines)) < _NEAR_EMPTY:
        return _Reason("near_empty", lines[-1] if lines else "")
    for line in reversed(lines[-_SHORT:]):
        if _SHAPES.detail(line) == "no_reason" or (not _QUOTED.match(line) and _FAILURE_WORD.detail(line)):
            return _Reason("failure_without_cause", line)
    return _Reason("output_without_error")
