"""Helpers for tables: sets of words, and dictionaries of a bounded size."""

from typing import Any


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def drop_oldest(table: dict[Any, Any], most: int) -> None:
    """Keep only the entries that were added last."""
    while len(table) > most:
        del table[next(iter(table))]
