"""What determines a stored value: a stream of graphs, and a measure taken on each."""

import functools
from dataclasses import dataclass
from typing import Any

from gpu_cd.graphs import Model
from gpu_cd.statistics import Statistic, find_statistic
from gpu_cd.statistics.registry import resolve_options
from gpu_cd.store import content_id

BLOCK = 1 << 16  # replicates read from the store at a time


@dataclass(frozen=True)
class Stream:
    model: Model
    seed: int
    name: str = ""  # the unnamed stream is what `model.sample` gives


@dataclass(frozen=True)
class Measure:
    """A statistic with all its options fixed."""

    statistic: Statistic
    options: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, name: str, N: int, **options: Any) -> "Measure":
        statistic = find_statistic(name)
        return cls(statistic, tuple(resolve_options(statistic, N, options).items()))


EDGES = Measure(find_statistic("total_degree"))


@dataclass(frozen=True)
class Series:
    stream: Stream
    measure: Measure

    def describe(self) -> dict[str, Any]:
        return {
            "model": self.stream.model.describe(),
            "seed": self.stream.seed,
            "stream": self.stream.name,
            "statistic": self.measure.statistic.name,
            "version": self.measure.statistic.version,
            "options": dict(self.measure.options),
        }

    @functools.cached_property
    def id(self) -> str:
        return content_id(self.describe())


def blocks(count: int) -> list[tuple[int, int]]:
    return [(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK)]
