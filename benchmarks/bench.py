"""What the parts of one run share: inputs, folders and the number of repeats."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchmarks.synthetic import write_sessions

K = TypeVar("K")
T = TypeVar("T")


@dataclass
class Bench:
    scratch: Path
    corpus: Path | None
    peers: Path
    repeats: int

    @cached_property
    def inputs(self) -> dict[str, Path]:
        real = {"real": self.corpus} if self.corpus else {}
        return real | {"synthetic": write_sessions(self.scratch / "synthetic", sessions=50)}

    def in_turns(self, jobs: Mapping[K, Callable[[], T]]) -> dict[K, list[T]]:
        """Each job's results. They alternate, so that a change in the machine's load falls on all."""
        rounds = [{name: job() for name, job in jobs.items()} for _ in range(self.repeats)]
        return {name: [results[name] for results in rounds] for name in jobs}
