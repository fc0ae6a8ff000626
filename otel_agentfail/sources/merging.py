"""Giving a reader the records of one session, from all of its files in order of time.

Subagents write files of their own. A finished session and one that still grows go through the same merge,
so that both give the same steps.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, starmap
from operator import attrgetter, itemgetter
from typing import Any

from otel_agentfail.model import Event, Place
from otel_agentfail.readers.core.reader import Reader
from otel_agentfail.sources.discovery import precedence
from otel_agentfail.sources.files import Source, Texts

_Records = Iterable[tuple[Any, Place]]

_MOST_OPEN_FILES = 64
"""The largest files are read bit by bit. Any others are read into memory, one at a time."""

_Order = tuple[int, tuple[bool, str]]


class OutOfOrderError(Exception):
    """A record belongs before one that an earlier call of `Merge.records` gave."""


class Merge:
    def __init__(self, reader: Reader[Any]) -> None:
        self._reader = reader
        self._clocks: dict[str, int] = {}
        self._reached: _Order = (0, (False, ""))

    def records(self, unread: Mapping[Source, Texts]) -> _Records:
        """The records in these texts, in order. Call it again with what the files have gained since."""
        largest = heapq.nlargest(_MOST_OPEN_FILES, unread, key=attrgetter("size"))
        streams = [
            self._timed(source, texts) if source in largest else list(self._timed(source, texts))
            for source, texts in unread.items()
        ]
        for order, record in heapq.merge(*streams, key=itemgetter(0)):
            if order < self._reached:
                raise OutOfOrderError
            self._reached = order
            yield record

    def _timed(self, source: Source, texts: Texts) -> Iterator[tuple[_Order, tuple[Any, Place]]]:
        """A file's own order is right even where its times step back, so its clock only goes forward."""
        rank, clock = precedence(source), self._clocks.get(source.name, 0)
        for item in decoded(self._reader, source, texts):
            clock = self._clocks[source.name] = max(clock, self._reader.stamp(item[0]))
            yield (clock, rank), item


def decoded(reader: Reader[Any], source: Source, texts: Texts) -> _Records:
    for number, text in texts:
        at = Place(source.name, number)
        for record in reader.decode(text, at):
            yield record, at


def events(reader: Reader[Any], records: _Records) -> Iterator[Event]:
    """The events that these records complete. The reader stays open for more."""
    return chain.from_iterable(starmap(reader.take, records))
