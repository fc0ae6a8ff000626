"""What the hooks on this machine saw of the working tree during a session, found again for each of its calls.

So `check` on the same machine gives the live gate's verdict. Elsewhere there is no such file, and all is
inferred from the transcript. A line of the file is an `Observation`, or else the checks that the gate ran
after the observation before it.
"""

import os
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from otel_agentfail.model import Call, Observation, Session, Verification
from otel_agentfail.settings import directories
from otel_agentfail.worktree.calls import call_key

_FAR_APART = 120 * 10**9
"""Nanoseconds beyond which an observation is not of a call, though their tools and arguments are alike."""
_decode = msgspec.json.Decoder(Observation | list[Verification]).decode


class Observations:
    """Call it with a session's calls in order."""

    def __init__(self, session: Session, before_reading: Callable[[str], None] | None = None) -> None:
        self._session, self._before_reading = session, before_reading
        self._offset, self._path, self._is_live = 0, "", False
        self._waiting: defaultdict[str, deque[Observation]] = defaultdict(deque)
        self._last: Observation | None = None
        self._missed: set[str] = set()
        """The calls that had no observation when they were read."""
        self._is_late = False

    def __call__(self, call: Call) -> Observation | None:
        if not self._path:  # Some readers learn which agent it is only from the first records.
            folder = directories.session_folder(self._session.agent, self._session.id)
            self._path = os.path.join(folder, directories.OBSERVATIONS)
            if self._before_reading:
                self._before_reading(self._path)
            self._is_live = os.path.isdir(folder)
        if not self._is_live or call.kind in ("read", "search") or call.was_refused:
            return None
        self._read()
        if call.id in self._waiting:
            return self._waiting.pop(call.id).pop()
        alike = self._waiting.get(key := call_key(call.tool, call.arguments), deque())
        while alike and alike[0].end < call.start - _FAR_APART:
            alike.popleft()
        if alike and alike[0].end < call.end + _FAR_APART:
            return alike.popleft()
        self._missed |= {call.id, key}
        return None

    def came_late(self) -> bool:
        """Whether the file has gained something about a call that was read before."""
        if self._path and self._is_live:
            self._read()
        return self._is_late

    def _read(self) -> None:
        with suppress(OSError), open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    with suppress(msgspec.DecodeError):
                        self._take(_decode(line))

    def _take(self, item: Observation | list[Verification]) -> None:
        if isinstance(item, Observation):
            self._last = item
            self._waiting[item.call].append(item)
            self._is_late |= item.call in self._missed
            self._missed.discard(item.call)
        elif last := self._last:
            last.verified = [*last.verified, *(each for each in item if each not in last.verified)]
            self._is_late |= not any(each is last for each in self._waiting.get(last.call, ()))
