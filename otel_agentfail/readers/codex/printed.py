"""Reads the results of a script's calls out of what it printed, given the shape of each print.

Each `text()` makes one part of the script's result, so the parts are first paired with the prints. Then
each part is cut at the literal text of its shape. Wherever there are two ways to do either, nothing is
read. When a script prints too much, Codex joins all parts into one and cuts out its middle.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from otel_agentfail.readers.codex import results, values
from otel_agentfail.readers.codex.plan import Print
from otel_agentfail.readers.codex.values import SPREAD, Json, Result, Text
from otel_agentfail.readers.core.records import first_value
from otel_agentfail.regexes import regex

Reading = tuple[Result, Any]
"""A placeholder, and what was printed for it."""

_NUMBERS = ("exit_code", "session_id")
_NUMBER = r"(-?\d{1,10}|[A-Za-z?]{0,20})"
_RESULT_START = regex(
    r'\{\s*"chunk_id":\s*"\w*",\s*"wall_time_seconds":\s*[-+.\de]+,\s*"(exit_code|session_id)":\s*(-?\d{1,10}),'
)
_MOST_TRIES = 2_000
"""How many times a part is tried against a shape, before the script counts as one that was not followed."""


class Found(Struct):
    readings: list[Reading] = []
    reached: int | None = None
    """How many of the prints the script can have got past. None if the parts do not fit them."""
    skipped: set[int] = set()
    """The branches that did not run."""


def read(prints: list[Print], parts: list[str], whole: bool) -> Found:
    """`whole` says that the script ran to its end."""
    if len(parts) == 1 and len(prints) > 1 and results.has_notice(parts[0]):
        joined = _read_joined(prints, parts[0]) if whole else []
        return Found(joined)
    ways = _ways(prints, parts)
    ends = {at for at in ways[-1] if not whole or all(each.branch for each in prints[at:])}
    if not ends:
        return Found()
    found = Found(reached=_next_certain(prints, max(ends)))
    used = set()
    # Going backwards leaves only the steps that lie on a way to the end.
    for arrivals in reversed(ways[1:]):
        steps = [step for at in ends for step in arrivals[at]]
        ends = {step.start for step in steps}
        used |= {step.print for step in steps}
        if all(step.readings == steps[0].readings for step in steps):
            found.readings[:0] = steps[0].readings
    if whole:
        found.skipped = {each.branch for each in prints} - {0, *(prints[at].branch for at in used)}
    return found


class _Step(Struct):
    """A part can come from this print, if the script had got as far as `start`."""

    start: int
    print: int
    readings: list[Reading]


def _next_certain(prints: list[Print], start: int) -> int:
    return next((at for at in range(start, len(prints)) if not prints[at].branch), len(prints))


def _ways(prints: list[Print], parts: list[str]) -> list[dict[int, list[_Step]]]:
    """Before the first part and after each, the prints that may come next, with the steps that lead there."""
    ways: list[dict[int, list[_Step]]] = [{0: []}]
    tries = 0
    for part in parts:
        arrivals: dict[int, list[_Step]] = {}
        for start in ways[-1]:
            for at in range(start, min(_next_certain(prints, start) + 1, len(prints))):
                if (tries := tries + len(prints[at].shapes)) > _MOST_TRIES:
                    return [{}]
                for readings in _fits(prints[at], part):
                    following = at if prints[at].repeats else at + 1
                    arrivals.setdefault(following, []).append(_Step(start, at, readings))
        ways.append(arrivals)
    return ways


def _fits(printed: Print, part: str) -> list[list[Reading]]:
    """The readings of a part by the shapes that fit it best. Any text fits a gap."""
    fits = [(shape, each) for shape in printed.shapes if (each := _match(shape, part)) is not None]
    scores = [_score(shape, readings) for shape, readings in fits]
    best = max(scores, default=0)
    return [readings for (_, readings), score in zip(fits, scores, strict=True) if score == best]


def _score(shape: tuple[Any, ...], readings: list[Reading]) -> int:
    """How much of a text is explained by the shape: its literal characters, and real results."""
    literal = sum(len(piece) for piece in shape if isinstance(piece, str))
    wholes = [value for result, value in readings if not result.field]
    return literal + sum(1 if isinstance(value, dict) and "chunk_id" in value else -1 for value in wholes)


def _read_joined(prints: list[Print], text: str) -> list[Reading]:
    shapes = [shape for each in prints for shape in each.shapes]
    if any(each.branch for each in prints):
        return []
    if all(len(shape) == 1 and _whole_result(shape[0]) for shape in shapes):
        return _cut_results([call for shape in shapes if (call := _whole_result(shape[0]))], text)
    joined = values.concatenate([part for shape in shapes for part in ("\n", Text(shape))][1:])
    return _match(values.pieces_of(joined), text) or []


def _whole_result(piece: Any) -> Result | None:
    value = piece.value if isinstance(piece, Json) else piece
    return value if isinstance(value, Result) and not value.field else None


def _cut_results(calls: list[Result], text: str) -> list[Reading]:
    """Results as JSON, one after the other, of which those in the middle may be lost."""
    head, tail = results.around_cut(text)
    readings = []
    for side, order in ((head, 1), (tail, -1)):
        starts = list(_RESULT_START.finditer(side))
        if len(starts) != len(calls) and len(_RESULT_START.findall(text)) > len(calls):
            return []
        ends = [*(each.start() for each in starts[1:]), len(side)]
        objects = [_result_from(start, end) for start, end in zip(starts, ends, strict=False)]
        readings += list(zip(calls[::order], objects[::order], strict=False))
    return readings


def _result_from(start: re.Match[str], end: int) -> dict[str, Any]:
    """The object that starts here. If it is torn, its exit code is still there, as that comes first."""
    text = start.string[start.start() : end]
    whole = first_value(text)
    if isinstance(whole, dict):
        return whole
    output = values.unescape(text.partition('"output":')[2].lstrip().removeprefix('"'))
    return {start[1]: int(start[2]), "output": output, "truncated": True}


class _Anchor(Struct):
    """The literal text between two gaps, with the numbers that are printed in it."""

    pattern: str = ""
    numbers: list[Result] = []


def _match(shape: tuple[Any, ...], text: str) -> list[Reading] | None:
    """What the text gives for the placeholders in the shape. None if it does not fit."""
    anchors, gaps = [_Anchor()], []
    for piece in shape:
        if isinstance(piece, str):
            anchors[-1].pattern += re.escape(piece)
        elif isinstance(piece, Result) and piece.field in _NUMBERS:
            anchors[-1].pattern += _NUMBER
            anchors[-1].numbers.append(piece)
        else:
            anchors.append(_Anchor())
            gaps.append(piece)
    if len(shape) > 1:
        text = results.without_notice(text)
    if (places := _place(anchors, text)) is None:
        return None
    readings: list[Reading] = []
    for anchor, place in zip(anchors, places, strict=True):
        for number, digits in zip(anchor.numbers, place.groups() if place else (), strict=False):
            if digits.lstrip("-").isdigit():
                readings.append((number, int(digits)))
    for at, gap in enumerate(gaps):
        before, after = places[at], places[at + 1]
        if before and after:
            readings += _fill(gap, text[before.end() : after.start()])
        elif before or after:
            readings += _beside_cut(gap, before, after, anchors[at + 1 if before else at])
    return readings


def _beside_cut(
    gap: Any, before: re.Match[str] | None, after: re.Match[str] | None, lost: _Anchor
) -> list[Reading]:
    """An output of which one end is known. If the label at its other end was cut out, it runs to the cut."""
    text = before.string[before.end() :] if before else after.string[: after.start()] if after else ""
    head, tail = results.around_cut(text)
    kept = head if before else tail
    if (
        head == text
        or re.search(lost.pattern, kept)
        or not (isinstance(gap, Result) and gap.field == "output")
    ):
        return []
    return [(Result(gap.call, "excerpt"), kept)]


def _place(anchors: list[_Anchor], text: str) -> list[re.Match[str] | None] | None:
    """Where each anchor stands, if that is certain. None if the text does not start and end as it must."""
    if len(anchors) == 1:
        return [only] if (only := re.fullmatch(anchors[0].pattern, text)) else None
    first = re.match(anchors[0].pattern, text)
    if first is None:
        return None
    ending = anchors[-1].pattern
    last = re.compile(rf"{ending}\Z").search(text, first.end() if ending else len(text))
    if last is None:
        return None
    wanted = Counter(anchor.pattern for anchor in anchors[1:-1])
    seen = {each: list(re.compile(each).finditer(text, first.end(), last.start())) for each in wanted if each}
    # An output may hold the same words as the label after it. Then there are too many of them.
    sure = {each: iter(found) for each, found in seen.items() if len(found) == wanted[each]}
    middle = [next(sure[each.pattern]) if each.pattern in sure else None for each in anchors[1:-1]]
    starts = [place.start() for place in middle if place]
    return [first, *(middle if starts == sorted(starts) else [None] * len(middle)), last]


def _fill(gap: Any, text: str) -> Iterator[Reading]:
    if (call := _whole_result(gap)) and results.has_notice(text) and _RESULT_START.search(text):
        yield from _cut_results([call], text)
    elif call or isinstance(gap, Json):
        # `text()` prints a string as it is, and anything else as JSON.
        decoded = first_value(text) if isinstance(gap, Json) or text.startswith("{") else None
        yield from _unify(call or gap.value, text if decoded is None else decoded)
    elif isinstance(gap, Result):
        yield gap, text


def _unify(shape: Any, value: Any) -> Iterator[Reading]:
    """The readings in a decoded value that has this shape."""
    if isinstance(shape, Result):
        yield shape, value
    elif isinstance(shape, Text | Json) and isinstance(value, str):
        yield from _match(values.pieces_of(shape), value) or ()
    elif isinstance(shape, list) and isinstance(value, list) and len(shape) == len(value):
        for each, given in zip(shape, value, strict=True):
            yield from _unify(each, given)
    elif isinstance(shape, dict) and isinstance(value, dict):
        for key, each in shape.items():
            if key == SPREAD or key in value:
                yield from _unify(each, value if key == SPREAD else value[key])
