"""How much two versions of a text share at their start and at their end."""

from typing import AnyStr


def shared_start(before: AnyStr, after: AnyStr) -> int:
    """Halving compares whole slices, which is fast."""
    low, high = 0, min(len(before), len(after))
    while low < high:
        middle = (low + high + 1) // 2
        if after.startswith(before[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


def shared_end(before: AnyStr, after: AnyStr, start: int) -> int:
    """It does not reach into the first `start` characters of either."""
    old, new = len(before), len(after)
    low, high = 0, min(old, new) - start
    while low < high:
        middle = (low + high + 1) // 2
        if after.startswith(before[old - middle : old - low], new - middle):
            low = middle
        else:
            high = middle - 1
    return low
