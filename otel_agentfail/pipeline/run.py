"""Doing some work on every session of a plan, on one core or several, with each call counted once."""

import gc
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from otel_agentfail.model import AgentfailError, Step
from otel_agentfail.pipeline.cache import Cache, UnitResult
from otel_agentfail.settings.project import Config
from otel_agentfail.sources.discovery import Plan, Unit

T = TypeVar("T")
Work = Callable[[list[Step]], T]
"""Its steps have their `Step.event` if it has a true attribute `needs_events`.

An attribute `wanted_claims` names the only kinds of claim that it reads in the middle of a turn.
"""

_WORTH_A_POOL = 8 * 2**20
"""Bytes of input below which starting processes costs more than it saves."""
_AHEAD = 64
"""How many units each worker may do before their results are taken, which limits the memory they hold."""
_PART = 1000
"""Steps in each part that a `PartwiseWork` gets."""


class PartwiseWork(ABC, Generic[T]):
    """Work that can take a session in parts, so that a long one is never in memory whole."""

    @abstractmethod
    def in_parts(self, parts: Iterable[list[Step]]) -> T:
        """There is at least one part, and none is empty."""

    def __call__(self, steps: list[Step]) -> T:
        return self.in_parts([steps])


def each_session(
    plan: Plan,
    config: Config,
    work: Work[T],
    jobs: int = 1,
    progress: Callable[[int], None] = lambda _: None,
    cache: Cache | None = None,
) -> Iterator[T]:
    """`work`'s result for each session, in the plan's order. With several jobs, `work` must pickle.

    What could not be read is added to `plan.skipped`. `progress` is told the bytes of each unit done.
    A `cache` must have been made for the same work and settings.
    """
    kept = deque(cache.get(unit) if cache else None for unit in plan.units)
    unread = [unit for unit, result in zip(plan.units, kept, strict=True) if result is None]
    parallel = jobs > 1 and len(unread) > 1 and sum(unit.size for unit in unread) > _WORTH_A_POOL
    process = partial(_process, config=config, work=work, stamped=cache is not None)
    ahead = _in_parallel(unread, process, jobs) if parallel else None
    seen: set[str] = set()
    for unit in plan.units:
        known = kept.popleft()
        result = known or (next(ahead) if ahead else None)
        # A resumed session repeats calls of an earlier one, which a worker cannot know about. That is rare,
        # so such a unit is done again here, without the repeated calls.
        if result is None or not result.follows(seen):
            result = process(unit, seen=seen)
        if cache and result is not known:
            cache.put(unit, result)
        seen |= result.span_ids
        plan.skipped += result.skipped
        progress(unit.size)
        yield from result.products
    if cache:
        cache.trim()


def read_all(plan: Plan, config: Config) -> Iterator[list[Step]]:
    """Each session's steps."""
    return each_session(plan, config, list)


def collect_rarely() -> None:
    """Makes the garbage collector run less often. Reading makes many objects, but hardly any cycles."""
    gc.freeze()
    gc.set_threshold(400_000)


def _process(
    unit: Unit, config: Config, work: Work[T], stamped: bool, seen: Container[str] = ()
) -> UnitResult[T]:
    # A scan that finds everything in the cache never needs the facts, which are slow to import.
    from otel_agentfail.facts.steps import NeedsAllClaimsError

    try:
        return _read(unit, config, work, stamped, seen, getattr(work, "wanted_claims", None))
    except NeedsAllClaimsError:
        return _read(unit, config, work, stamped, seen, None)


def _read(
    unit: Unit,
    config: Config,
    work: Work[T],
    stamped: bool,
    seen: Container[str],
    wanted_claims: frozenset[str] | None,
) -> UnitResult[T]:
    from otel_agentfail.sources import sessions

    result: UnitResult[T] = UnitResult(dated=unit.dated, revisions=unit.revisions)
    keep_events = getattr(work, "needs_events", False)
    for steps in sessions.stream(
        unit, config, result.skipped, result.stamp if stamped else None, keep_events, wanted_claims
    ):
        steps = _noting_repeats(steps, seen, result.repeated)
        # Files of spans hold many sessions in one unit, and those can repeat each other too.
        for earlier in filter(None, (seen, result.span_ids)):
            steps = sessions.without_replays(steps, earlier)
        span_ids: list[str] = []
        parts = _parts(iter(steps), span_ids)
        if first := next(parts, None):
            whole = chain([first], parts)
            product = work.in_parts(whole) if isinstance(work, PartwiseWork) else work([*chain(*whole)])
            result.products.append(product)
            result.span_ids.update(span_ids)
    return result


def _noting_repeats(steps: Iterable[Step], seen: Container[str], repeated: set[str]) -> Iterator[Step]:
    for step in steps:
        if step.span_id in seen:
            repeated.add(step.span_id)
        yield step


def _parts(steps: Iterator[Step], span_ids: list[str]) -> Iterator[list[Step]]:
    while part := list(islice(steps, _PART)):
        span_ids += [step.span_id for step in part]
        yield part


def _in_parallel(units: list[Unit], process: Callable[[Unit], T], jobs: int) -> Iterator[T]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    import_module("otel_agentfail.sources.sessions")  # Once here, and not in each forked worker.
    # From Python 3.14, Linux forks only when asked to, and otherwise each worker imports it all again.
    preferred = "fork" if sys.platform == "linux" and threading.active_count() == 1 else None
    context = multiprocessing.get_context(multiprocessing.get_start_method(allow_none=True) or preferred)
    pool = ProcessPoolExecutor(min(jobs, len(units)), context, _start_worker, (process,))
    try:
        running: deque[Future[T]] = deque()
        for unit in units:
            with _interrupts_held():
                running.append(pool.submit(_process_in_worker, unit))
            if len(running) > _AHEAD * jobs:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor as error:
        raise AgentfailError("A worker process died, perhaps for lack of memory. Try --jobs 1.") from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Blocks Ctrl-C. A worker started meanwhile inherits that, and is safe until `_start_worker` runs."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_worker: Callable[[Unit], Any]


def _start_worker(process: Callable[[Unit], Any]) -> None:
    global _worker  # noqa: PLW0603
    _worker = process
    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _process_in_worker(unit: Unit) -> Any:
    return _worker(unit)
