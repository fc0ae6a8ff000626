"""One agent's calls, from request to result: direct ones, and those inside a code-mode script.

A rollout can describe one call three times: the model's request, the result that the model got, and the
runtime's own account of it (an `Item`), which has the exit code. Which of them are there depends on the
version. In code mode the model's one tool is `exec`, which runs a JavaScript cell that calls the real tools.
Their items have ids that the model never gave, so they are matched by command to the calls in the script.
"""

import re
from itertools import islice

from otel_agentfail.model import Call, Place
from otel_agentfail.readers.codex import results, scripts, tools
from otel_agentfail.readers.codex.cells import Cell, Inner
from otel_agentfail.readers.codex.processes import Processes
from otel_agentfail.readers.codex.schema import Item
from otel_agentfail.readers.core.timeline import Timeline, is_unique
from otel_agentfail.readers.core.tools import argument
from otel_agentfail.regexes import regex

_MOST_OPEN = 32
"""How many of the latest unfinished scripts are searched for an item's call."""
_LONGEST_GREETING = 40
_PATCHED = regex(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)


class Calls:
    def __init__(self, timeline: Timeline, agent_id: str) -> None:
        self.cwd = ""
        self.itemised = False
        """The rollout has an item for every command that ends."""
        self._timeline = timeline
        self._agent_id = agent_id
        self._processes = Processes(timeline)
        self._asked: dict[str, Call] = {}
        self._cells: dict[str, Cell] = {}
        self._issued: set[str] = set()
        self._serial = 0
        self._batch = 0

    def request(self, call: Call) -> None:
        if call.id in self._issued and is_unique(call.id):
            return
        self._issued.add(call.id)
        self._asked[call.id] = call
        call.batch = str(self._batch)
        if _is_script(call):
            cell = self._cells[call.id] = Cell(call, self.cwd)
            for each in cell.inner:
                self._processes.typed(each.call)
            if any(each.call.tool != tools.POLL for each in cell.inner):
                self._processes.detach(call.start)
        elif call.tool == tools.POLL:
            self._processes.typed(call)
        elif not _is_wait(call):
            self._processes.detach(call.start)
            self._begin(call)

    def result(self, call_id: str, parts: list[str], time: int, at: Place, status: str = "") -> Call | None:
        """Take the result that the model got, and return its call. Only a few results have a `status`."""
        self._batch += 1
        call, text = self._asked.pop(call_id, None), "\n".join(parts)
        if call is None:
            # A forked subagent is greeted by a result for its parent's call.
            if call_id in self._issued or "newly spawned agent" in text[:_LONGEST_GREETING]:
                return None
            call = Call(tool="unknown", id=call_id, start=time, at=at)
        name = f"cell {call.arguments['cell_id']}" if _is_wait(call) else call_id
        if cell := self._cells.pop(name, None):
            self._script_result(cell, parts, time, at)
        elif status:
            call.status = "ok" if status == "completed" else "error" if status == "failed" else "unknown"
            self._give(call, time, at)
        elif call.status == "no_result" or results.is_failure(text):
            self._give(call, time, at, results.complete(call, text))
        else:  # The runtime's own account came first, and says more.
            call.output = call.output or ("" if call.kind == "shell" else text)
            self._give(call, time, at)
        return call

    def account(self, item: Item, time: int, at: Place) -> None:
        """The runtime's own record of a call. In code mode its id is none that the model gave."""
        told = tools.recorded(item, self.cwd)
        if call := self._asked.get(told.id):
            tools.complete(call, item)
            if self._is_settled(call):
                self._give(self._asked.pop(told.id), time, at)
            return
        if item.type == "web_search_end" and not told.id.startswith("exec-"):
            return  # A search that the model's own server made has a record of its own.
        new = told.id not in self._issued
        if new and (written := self._written(told)):
            cell, inner = written
            cell.accounted, call = True, inner.call
            if inner.planned and not inner.planned.exact:
                call.patch = told.patch
            tools.complete(call if call.turn else _adopt(call, told), item)
            if self._is_settled(call):
                self._give(call, time, at)
                inner.given = True
        elif call := self._processes.find(told):
            tools.complete(call, item)
            self._give(call, time, at)
        elif new and (self._cells or told.id.startswith("exec-")):
            tools.complete(told, item)
            self._computed(told, time, at)
        else:
            return
        self._issued.add(told.id)

    def stop(self, time: int, at: Place, interrupted: bool = False) -> None:
        """The turn is over. Commands may run on, and what has no result by now gets none."""
        self._processes.detach(time, interrupted)
        cut = [call for call in self._asked.values() if call.turn]
        cut += [each.call for cell in self._cells.values() for each in cell.inner if not each.call.turn]
        for call in cut:
            if interrupted and call.status == "no_result":
                call.status = "interrupted"
            if call.tool != tools.POLL:
                self._give(call, time if call.status != "no_result" else call.start, at)
        self._asked.clear()
        self._cells.clear()
        self._serial = self._batch = 0

    def _is_settled(self, call: Call) -> bool:
        """Whether the runtime's account is enough. Only the result that the model gets explains a refusal."""
        return self.itemised and (call.status == "ok" or call.exit_code is not None)

    def _computed(self, call: Call, time: int, at: Place) -> None:
        """Take a call whose arguments a script put together, so that its text did not show the call."""
        cell = next(reversed(self._cells.values()), None)
        call.start, call.at = time, at
        if cell:
            call.batch, cell.accounted = cell.outer.batch, True
        if cell and not self._is_settled(call):
            cell.add(call)
        else:
            self._give(call, time, at)

    def _begin(self, call: Call) -> None:
        turn = self._timeline.turn(call.start, call.at, self._agent_id)
        self._serial += 1
        self._timeline.begin(call, self._agent_id, f"{turn.key}/{self._serial}")

    def _give(self, call: Call, time: int, at: Place, process_id: str = "") -> None:
        """Pass a call with its result on to the timeline, or hold it if its process is still running."""
        if call.tool == tools.POLL or _is_wait(call):
            # A poll counts as a call only if it was refused, or has a failure that belongs to no other.
            failed = call.status == "error" and (call.exit_code is None or not self._processes.knows(call))
            if not failed or (self.itemised and call.exit_code is not None):
                self._processes.polled(call, time, at)
                return
        if not call.turn:
            self._begin(call)
        if process_id:
            self._processes.hold(call, process_id)
        else:
            self._processes.settle(call, time, at)

    def _written(self, told: Call) -> tuple[Cell, Inner] | None:
        """The call, in the text of an unfinished script, that an item is about."""
        for cell in islice(reversed(self._cells.values()), _MOST_OPEN):
            for inner in cell.inner[: scripts.MOST_CALLS]:
                if inner.is_open and _is_about(told, inner):
                    return cell, inner
        return None

    def _script_result(self, cell: Cell, parts: list[str], time: int, at: Place) -> None:
        if cell_id := cell.hear(parts):
            self._cells[f"cell {cell_id}"] = cell
            waiting = next((each.call for each in cell.inner if each.is_open and _is_sure(each)), None)
            if waiting and waiting.command and not waiting.turn:
                self._begin(waiting)
                self._processes.hold(waiting)
            return
        for call, process_id in cell.conclude(self.itemised):
            self._give(call, time, at, process_id)


def _is_script(call: Call) -> bool:
    return call.tool == "exec" and call.kind == "other" and bool(argument(call.arguments, "input"))


def _is_wait(call: Call) -> bool:
    return call.tool == "wait" and "cell_id" in call.arguments


def _is_sure(inner: Inner) -> bool:
    return inner.planned is not None and (not inner.planned.branch or inner.planned.guarded)


def _is_about(told: Call, inner: Inner) -> bool:
    call = inner.call
    if told.tool == "web_search":
        return call.tool == "web__run"
    if call.kind == told.kind == "edit":
        # An item has each file's full path, where the patch may have a relative one.
        names = {_file_name(path) for path in _PATCHED.findall(call.patch)}
        changed = {_file_name(path) for path in _PATCHED.findall(told.patch)}
        return not (changed and inner.planned and inner.planned.exact) or names == changed
    alike = call.kind == told.kind and (call.kind != "other" or _same_tool(call.tool, told.tool))
    return alike and call.command == told.command


def _file_name(path: str) -> str:
    return path.strip().replace("\\", "/").rpartition("/")[2]


def _same_tool(one: str, other: str) -> bool:
    return re.sub(r"[\W_]", "", one) == re.sub(r"[\W_]", "", other)


def _adopt(written: Call, told: Call) -> Call:
    written.id, written.cwd, written.patch = told.id, told.cwd or written.cwd, written.patch or told.patch
    written.arguments = written.arguments or told.arguments
    return written
