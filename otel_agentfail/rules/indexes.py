"""Indexes for the joins that `plan` describes. Their cost per action does not grow with the session."""

from collections.abc import Hashable, Iterable
from typing import Final

from msgspec import Struct

from otel_agentfail.rules.matchers import YES
from otel_agentfail.rules.plan import UNJOINED, Event, Marks, Side

_Entry = tuple[Event, Marks]

_UNKNOWN_KEY: Final = object()
_PRUNE_AT: Final = 80
"""More than the 65 entries that `_essential` may keep for four marks, the most that a rule can have."""


def later(one: Event | None, other: Event | None) -> Event | None:
    return one if other is None or (one is not None and one.position > other.position) else other


def _clash(these: Marks, those: Marks) -> int | None:
    """The first place where two actions fail to differ."""
    for place, mark in enumerate(these):
        if mark is not None and mark == those[place]:
            return place
    return None


def _essential(entries: list[_Entry], places: frozenset[int]) -> list[_Entry]:
    """The entries that are the latest to differ from some trigger.

    Either the last entry differs from the trigger, or the trigger shares one of its marks, and then only
    entries with another mark in that place are of use.
    """
    if not entries:
        return []
    event, marks = entries[-1]
    kept = {event.position: entries[-1]}
    for place in places:
        if marks[place] is not None:
            others = [entry for entry in entries if entry[1][place] != marks[place]]
            kept |= {entry[0].position: entry for entry in _essential(others, places - {place})}
    return [kept[position] for position in sorted(kept)]


def _remember(entries: list[_Entry], entry: _Entry) -> None:
    if entries and entries[-1][1] == entry[1]:
        entries[-1] = entry
        return
    entries.append(entry)
    if len(entries) > _PRUNE_AT:
        entries[:] = _essential(entries, frozenset(range(len(entry[1]))))


def _latest(buckets: Iterable[list[_Entry] | None], marks: Marks) -> Event | None:
    found = None
    for entries in buckets:
        for event, theirs in reversed(entries or ()):
            if not marks or _clash(marks, theirs) is None:
                found = later(found, event)
                break
    return found


class Latest(Struct, eq=False):
    """The latest action that surely joins a trigger, and the latest that possibly does.

    With `any_will_do`, it only matters whether there is a sure one. The first then stands in for all, so that
    a long session holds on to its keys and not to its actions.
    """

    any_will_do: bool = False
    gap: Event | None = None
    _first: list[_Entry] = []
    _sure: dict[Hashable, list[_Entry]] = {}
    _maybe: dict[Hashable, list[_Entry]] = {}
    _all: list[_Entry] = []
    _last: Event | None = None
    _last_sure: Event | None = None

    def add(self, event: Event, truth: int, side: Side) -> None:
        if side is UNJOINED:
            self._last = event
            if truth == YES:
                self._last_sure = event
            return
        keys, marks, known = side
        if keys == ():
            return
        entry = (event, marks)
        table = self._sure if known and truth == YES else self._maybe
        if marks:
            _remember(self._all, entry)
            for key in keys or (_UNKNOWN_KEY,):
                _remember(table.setdefault(key, []), entry)
        else:
            self._all = bucket = [entry]
            if self.any_will_do and table is self._sure:
                self._first = bucket = self._first or bucket
            for key in keys or (_UNKNOWN_KEY,):
                table[key] = bucket

    def find(self, side: Side) -> tuple[Event | None, Event | None]:
        if side is UNJOINED:
            return self._last_sure, later(self._last, self.gap) if self.gap else self._last
        keys, marks, known = side
        if keys is None:
            return None, later(_latest((self._all,), marks), self.gap)
        if not keys:
            return None, None
        sure = _latest(map(self._sure.get, keys), marks) if self._sure else None
        possible = later(sure, self.gap) if self.gap else sure
        if self._maybe:
            possible = later(possible, _latest(map(self._maybe.get, (*keys, _UNKNOWN_KEY)), marks))
        return sure if known else None, possible


class Waiters(Struct, eq=False):
    """The positions of triggers that wait for an action that surely joins them. One may come out twice.

    A waiter that an action passes over, because they share a mark, is filed under that mark. Later actions
    with the mark skip the whole group, so a waiter is looked at once per mark at most.
    """

    _unjoined: list[int] = []
    _by_key: dict[Hashable, dict[frozenset[tuple[int, Hashable]], list[tuple[int, Marks]]]] = {}

    def add(self, waiter: int, side: Side) -> None:
        keys, marks, known = side
        if side is UNJOINED:
            self._unjoined.append(waiter)
        elif known and keys:
            for key in keys:
                self._by_key.setdefault(key, {}).setdefault(frozenset(), []).append((waiter, marks))

    def pop(self, side: Side) -> list[int]:
        if side is UNJOINED:
            popped, self._unjoined = self._unjoined, []
            return popped
        keys, marks, known = side
        popped = []
        for key in keys if known and keys else ():
            if (groups := self._by_key.get(key)) is None:
                continue
            for shared in [shared for shared in groups if shared.isdisjoint(enumerate(marks))]:
                for entry in groups.pop(shared):
                    if (place := _clash(marks, entry[1])) is None:
                        popped.append(entry[0])
                    else:
                        groups.setdefault(shared | {(place, marks[place])}, []).append(entry)
            if not groups:
                del self._by_key[key]
        return popped
