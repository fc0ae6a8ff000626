"""A code-mode script: what its ending and its printed text tell of the calls inside it.

`Script completed` is also said after a command failed, so only an exit code gives a command its status.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from otel_agentfail.model import Call
from otel_agentfail.readers.codex import printed, results, scripts, tools
from otel_agentfail.readers.codex.plan import Planned
from otel_agentfail.readers.core.tools import arguments_of
from otel_agentfail.regexes import regex

_SCRIPT = regex(r"Script (?:running with cell ID (\S+)|(\w+))\n(?:Wall time.*\n)?(?:Output:\n?)?")
_SCRIPT_ERROR = "Script error:\n"
_ERROR_PLACE = regex(r"exec_main\.mjs:(\d{1,9}):(\d{1,9})\)?\s*\Z")
_NO_SUCH_TOOL = regex(r"TypeError: tools\.(\w+) is not a function")
_THROWERS = {
    "apply_patch": "apply_patch",
    "patch ": "apply_patch",
    "exec_command": "exec_command",
    "write_stdin": "write_stdin",
    "unable to": "view_image",
}
"""By the start of an error, the tool that throws it."""
_THROW_ON_FAILURE = ("update_plan", "view_image", "get_goal", "create_goal", "update_goal")
_NOT_STARTED = -1
"""The exit code in the item of a command whose process could not be made."""


class Inner(Struct):
    """A call that a script makes."""

    call: Call
    planned: Planned | None = None
    """None if only the runtime's account tells of it."""
    given: bool = False
    """It has been passed on to the timeline."""
    told: list[dict[str, Any]] = []
    """What was printed of its result, each time that it was made or polled."""

    @property
    def is_open(self) -> bool:
        return self.call.status == "no_result"

    @property
    def is_command(self) -> bool:
        return self.call.kind == "shell" or self.call.tool == tools.POLL

    @property
    def may_have_thrown(self) -> bool:
        """Whether its error can be the one that ended the script."""
        return not self.told and not (self.planned and self.planned.guarded)

    def note(self, field: str, value: Any) -> None:
        new = value if not field and self.is_command and isinstance(value, dict) else {field: value}
        again = self.planned is not None and (self.planned.repeats or self.planned.polled)
        if not self.told or (again and new.keys() & self.told[-1].keys()):
            self.told.append({})
        self.told[-1] = new | self.told[-1]


class Cell:
    """A script. It is a call of its own only if it fails by itself or uses no tool."""

    def __init__(self, outer: Call, cwd: str) -> None:
        self.outer = outer
        self.accounted = False
        """The runtime has given its own account of at least one of its calls."""
        self._plan = scripts.follow(outer.arguments["input"])
        self.inner = [Inner(tools.request(each.tool, each.arguments, cwd), each) for each in self._plan.calls]
        for number, call in enumerate((each.call for each in self.inner), 1):
            call.id, call.batch, call.start, call.at = (
                f"{outer.id}/{number}",
                outer.batch,
                outer.start,
                outer.at,
            )
        self._planned = list(self.inner)
        self._ending = ""
        """The word after `Script` in its last result, such as `completed` or `failed`."""
        self._printed: list[str] = []

    def add(self, call: Call) -> None:
        """Take a call that only its item tells of. It came after the last call that had one."""
        ended = (at for at in reversed(range(len(self.inner))) if not self.inner[at].is_open)
        self.inner.insert(next(ended, len(self.inner)) + 1, Inner(call))

    def hear(self, parts: list[str]) -> str:
        """Take in a result. If the script runs on, return the id by which it is awaited."""
        if header := _SCRIPT.match(parts[0] if parts else ""):
            rest = parts[0][header.end() :]
            self._printed += [rest, *parts[1:]] if rest else parts[1:]
            self._ending = header[2] or ""
            return header[1] or ""
        self._printed += parts
        self._ending = "failed" if parts and results.is_failure(parts[-1]) else ""
        return ""

    def conclude(self, itemised: bool) -> list[tuple[Call, str]]:
        """The calls left to give, each with its process id if it is still running."""
        error = self._take_error() if self._ending == "failed" else None
        found = printed.read(self._plan.prints, self._printed, self._ending == "completed")
        for result, value in found.readings:
            self._planned[result.call].note(result.field, value)
        inner = [each for each in self.inner if not self._is_absent(each, found, itemised)]
        if error is not None:
            inner = self._until_failure(inner, error, itemised)
        elif not inner and not self.accounted:
            self.outer.status = "ok" if self._ending == "completed" else "unknown"
            return [(self.outer, "")]
        silent = [each for each in inner if each.is_open and each.is_command and not each.told]
        self._read_unfollowed(silent, found)
        return [pair for each in inner if not each.given for pair in self._finish(each, itemised)]

    def _take_error(self) -> str:
        before, _, error = (self._printed.pop() if self._printed else "").rpartition(_SCRIPT_ERROR)
        if before:  # Codex has joined the parts to cut them.
            self._printed.append(before.removesuffix("\n"))
        return error

    def _is_absent(self, inner: Inner, found: printed.Found, itemised: bool) -> bool:
        """Whether a planned call was never made, or is already known from its item under another text."""
        planned, call = inner.planned, inner.call
        if planned is None or not inner.is_open or call.turn:
            return False
        has_items = call.kind == "edit" or (itemised and call.kind == "shell")
        if has_items and self.accounted and not planned.exact:
            return True
        if inner.told:
            return False
        if found.reached is not None and planned.prints_before > found.reached:
            return True
        # A call in a `try` may have thrown before the print that follows it.
        is_optional = planned.branch != 0 and not planned.guarded and self._ending == "completed"
        return is_optional and (planned.branch in found.skipped or has_items)

    def _until_failure(self, inner: list[Inner], error: str, itemised: bool) -> list[Inner]:
        """The calls that a failed script made. The last is the one that threw, or else the script itself."""
        suspects = _suspects(inner, error)
        if suspects and (
            len(suspects) == 1 or itemised or not suspects[0].is_command or not suspects[0].is_open
        ):
            thrower = suspects[0]
            if not thrower.given:
                results.fail(thrower.call, error)
            last = thrower.planned.awaits_before if thrower.planned else 0
            others = [each for each in inner if each is not thrower]
            made = [each for each in others if not (each.is_open and _is_after(each, last))]
            return [*made, thrower]
        results.fail(self.outer, error)
        return [
            *(each for each in inner if not each.is_open or self._may_have_run(each, error)),
            Inner(self.outer),
        ]

    def _may_have_run(self, inner: Inner, error: str) -> bool:
        """For a script that failed by itself. An edit that had been made would have an item."""
        place, missing = _ERROR_PLACE.search(error), _NO_SUCH_TOOL.match(error)
        if inner.told or inner.call.turn or inner.planned is None:
            return True
        if inner.call.kind == "edit" or (missing and missing[1] == inner.call.tool):
            return False
        if place is None:  # A script that does not parse has run nothing.
            return not error.startswith("SyntaxError")
        source = self.outer.arguments["input"]
        # Codex takes off a first line of options, and counts columns in characters where we count bytes.
        line = int(place[1]) + 1 if source.lstrip().startswith("// @exec") else int(place[1])
        return inner.planned.statement <= (line, int(place[2]) if source.isascii() else len(source.encode()))

    def _read_unfollowed(self, commands: list[Inner], found: printed.Found) -> None:
        """Where the script could not be followed to its prints, a lone command still owns what they say."""
        pieces = [piece for each in self._plan.prints for shape in each.shapes for piece in shape]
        is_followed = found.reached is not None and all(isinstance(piece, str) for piece in pieces)
        printing = [
            each for each in self.inner if each.call.kind != "edit" and each.call.tool != "update_plan"
        ]
        if is_followed or len(commands) != 1 or len(printing) != 1:
            return
        objects = [each for text in self._printed if "chunk_id" in (each := arguments_of(text))]
        commands[0].told = objects or [{"excerpt": "\n".join(self._printed)}]

    def _finish(self, inner: Inner, itemised: bool) -> list[tuple[Call, str]]:
        call, planned = inner.call, inner.planned
        if not inner.is_open or planned is None:
            return [(call, "")]
        if call.kind == "shell" and planned.repeats and not planned.polled and len(inner.told) > 1:
            copies = [
                replace(call, id=f"{call.id}.{n}", key="", turn=None) for n in range(1, len(inner.told))
            ]
            pairs = zip([call, *copies], inner.told, strict=True)
            return [(each, _complete(each, [told])) for each, told in pairs]
        process_id = _complete(call, inner.told)
        if call.status != "unknown":
            return [(call, process_id)]
        has_returned = (
            self._ending == "completed" and planned.awaited and not (planned.guarded or planned.branch)
        )
        if has_returned and call.tool in _THROW_ON_FAILURE:
            call.status = "ok"
        elif itemised and call.command:  # It has no item yet, so it runs on.
            process_id = process_id or call.id
        return [(call, process_id)]


def is_ending(text: str) -> bool:
    """Whether this is what Codex says when a script ends or yields."""
    return _SCRIPT.match(text) is not None or results.is_failure(text)


def _is_after(inner: Inner, awaits: int) -> bool:
    return inner.planned is not None and inner.planned.awaits_before > awaits and not inner.told


def _suspects(inner: list[Inner], error: str) -> list[Inner]:
    """The calls that may have thrown this error."""
    if not results.is_failure(error):
        return []
    tool = next((tool for start, tool in _THROWERS.items() if error.startswith(start)), "")
    possible = [each for each in inner if tool in ("", each.call.tool) and each.may_have_thrown]
    failed = [each for each in possible if each.call.status == "error"]
    recorded = [each for each in failed if each.call.exit_code in (None, _NOT_STARTED)]
    silent = [each for each in possible if each.is_open]
    return recorded or [each for each in silent if each.call.command and each.call.command in error] or silent


def _complete(call: Call, told: list[dict[str, Any]]) -> str:
    """Fill in a call from what was printed of it. If it is still running, return its process id."""
    last = told[-1] if told else {}
    if isinstance(error := last.get("error"), str) and results.is_failure(error):
        results.fail(call, error)
        return ""
    if isinstance(whole := last.get(""), str):
        return results.complete(call, whole)
    texts = [text for each in told if isinstance(text := each.get("output", each.get("excerpt")), str)]
    process_id = results.complete_from(call, last | {"output": "".join(texts)})
    is_whole = bool(told) and all("output" in each and "truncated" not in each for each in told)
    call.truncated |= call.kind == "shell" and not is_whole
    return process_id
