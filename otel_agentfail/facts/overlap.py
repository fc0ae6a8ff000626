"""How much two versions of a text share at their start and at their end."""

from collections.abc import Callable
from typing import AnyStr


def shared_start(before: AnyStr, after: AnyStr) -> int:
    return _longest(min(len(before), len(after)), lambda low, high: after.startswith(before[low:high], low))


def shared_end(before: AnyStr, after: AnyStr, start: int) -> int:
    """It does not reach into the first `start` characters of either."""
    old, new = len(before), len(after)
    limit = min(old, new) - start
    return _longest(limit, lambda low, high: after.startswith(before[old - high : old - low], new - high))


def _longest(limit: int, same: Callable[[int, int], bool]) -> int:
    """The longest length up to which `same` holds. Halving compares whole slices, which is fast."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if same(low, middle) else (low, middle - 1)
    return low
