"""What determines a stored value: a stream of graphs, and a measure taken on each."""

import functools
from dataclasses import dataclass
from typing import Any

from gpu_cd.backend.device import Device
from gpu_cd.graphs import GraphBatch, Model
from gpu_cd.inference.laws import SampledLaw
from gpu_cd.inference.tests import Measure
from gpu_cd.store import Store, content_id

BLOCK = 1 << 16  # replicates read from the store at a time


@dataclass(frozen=True)
class Stream:
    model: Model
    seed: int
    name: str = ""  # the unnamed stream is what `model.sample` gives

    def sample(self, count: int, start: int, device: Device) -> GraphBatch:
        return self.model.sample(count, self.seed, start, device, self.name)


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


def blocks(stop: int, start: int = 0) -> list[tuple[int, int]]:
    return [(first, min(first + BLOCK, stop)) for first in range(start, stop, BLOCK)]


def read_law(store: Store, series: Series, size: int) -> SampledLaw:
    values = store.read(series.id, 0, size)
    bounds = None if values.lower is values.upper else (values.lower, values.upper)
    return SampledLaw(values.value, series.measure.statistic.tolerance, bounds)
