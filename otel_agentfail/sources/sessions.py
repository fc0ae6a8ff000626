"""Reading one unit of files into its sessions' steps."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from otel_agentfail.facts.steps import Steps
from otel_agentfail.model import Event, Outcome, Session, Skipped, Step, Turn
from otel_agentfail.readers.core.reader import Reader
from otel_agentfail.settings.project import Config
from otel_agentfail.sources import files, merging
from otel_agentfail.sources.discovery import Unit
from otel_agentfail.sources.files import Source
from otel_agentfail.sources.observations import Observations

_STRETCH = 2**20
"""How many bytes the reader gets through before the facts of its events are worked out."""


def read(unit: Unit, config: Config, skipped: list[Skipped]) -> Iterator[list[Step]]:
    """The steps of each session in the unit, in order."""
    return filter(None, map(list, stream(unit, config, skipped)))


def stream(
    unit: Unit,
    config: Config,
    skipped: list[Skipped],
    before_reading: Callable[[str], None] | None = None,
    keep_events: bool = False,
    wanted_claims: frozenset[str] | None = None,
) -> Iterator[Iterable[Step]]:
    """As `read`, but each step is made only when it is asked for, and a session may turn out to be empty.

    Use up one session before asking for the next. `before_reading` is told the path of each file that the
    steps depend on, whether it exists or not. `keep_events` and `wanted_claims` are those of `Steps`.
    """
    new_facts = partial(Steps, config=config, keep_events=keep_events, wanted_claims=wanted_claims)
    if before_reading:
        for source in unit.sources:
            if not source.session:  # A store changes with any of its sessions, so each has its own revision.
                before_reading(str(source.path))
    if unit.reader is None:
        from otel_agentfail.sources import spans

        for steps in spans.read(unit.sources, config, skipped):
            if steps[0].session not in unit.elsewhere:
                yield steps
            else:
                reason = "spans of a session that is read from its transcript, which records more"
                skipped.append(Skipped(steps[0].at.source, None, reason, bystander=True))
        return
    if not unit.reader.record_is_session:
        reader = new_reader(unit.reader, unit.session, unit.dated, config, skipped, before_reading)
        yield _steps(reader, events(reader, unit.sources), new_facts)
        return
    for source in unit.sources:
        for number, text in files.texts(source, skipped):
            reader = new_reader(
                unit.reader, files.name_by_content([text]), unit.dated, config, skipped, before_reading
            )
            yield _steps(reader, _events(reader, {source: [(number, text)]}), new_facts)


def new_reader(
    kind: type[Reader[Any]],
    session: str,
    written: int,
    config: Config,
    skipped: list[Skipped],
    before_reading: Callable[[str], None] | None = None,
) -> Reader[Any]:
    reader = kind(session)
    reader.session.written, reader.sidecar = written, files.sidecar
    if before_reading:
        reader.sidecar = partial(_announced_sidecar, before_reading)
    reader.skipped, reader.timeline.tools = skipped, config.tools
    reader.timeline.observe = Observations(reader.session, before_reading)
    return reader


def _announced_sidecar(before_reading: Callable[[str], None], path: str) -> str | None:
    before_reading(path)
    return files.sidecar(path)


def _steps(
    reader: Reader[Any], events: Iterable[Event], new_facts: Callable[[Session], Steps]
) -> Iterator[Step]:
    """Read a stretch of records, then work out their facts, and so on.

    That is faster than alternating at each record, since each half stays in the processor's caches. As the
    reader runs ahead, the facts get copies of the session and the turns, which the reader may still change.
    """
    session = replace(reader.session)
    facts, stretch, end = new_facts(session), list[Event](), _STRETCH
    for event in events:
        if reader.decoded > end or session != reader.session:
            yield from facts.of_all(stretch)
            stretch, end = [], reader.decoded + _STRETCH
            for name, value in asdict(reader.session).items():
                setattr(session, name, value)
        stretch.append(_as_of_now(event))
    yield from facts.of_all(stretch)


def _as_of_now(event: Event) -> Event:
    if isinstance(event, Turn):
        return replace(event)
    if isinstance(event, Outcome):
        return replace(event, call=_as_of_now(event.call))
    return replace(event, turn=event.turn and replace(event.turn))


def without_replays(steps: Iterable[Step], seen: Container[str]) -> Iterator[Step]:
    """Leave out the history that a resumed session repeats, noting on the next step how much that was."""
    replayed, turn = 0, None
    for step in steps:
        if step.span_id in seen:
            if step.kind != "turn" or step.turn != turn:
                replayed += 1 + step.replayed
                continue
            # The turn goes on here, but the earlier session has counted its tokens.
            step.fields = {key: value for key, value in step.fields.items() if not key.startswith("tokens.")}
        step.replayed += replayed
        replayed, turn = 0, step.turn
        yield step


def events(reader: Reader[Any], sources: list[Source]) -> Iterator[Event]:
    """What a reader makes of one session's files, before any fact is worked out."""
    return _events(reader, {source: files.texts(source, reader.skipped) for source in sources})


def _events(reader: Reader[Any], texts: dict[Source, files.Texts]) -> Iterator[Event]:
    single = len(texts) == 1  # With nothing to merge, the records' times need not be parsed.
    records = merging.decoded(reader, *texts.popitem()) if single else merging.Merge(reader).records(texts)
    yield from merging.events(reader, records)
    yield from reader.close()
