"""Sizing batches by the clock, which decides only how the work is divided."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from gpu_cd.backend.device import Device

SECONDS = {"cpu": 0.25, "gpu": 2.0}  # for a batch: short, so that a kill loses little


class Pace:
    """For each kind of work, a batch is at most `growth` times the last one that was timed."""

    def __init__(self, device: Device, first: int, growth: int) -> None:
        self._seconds, self._first, self._growth = SECONDS[device.name], first, growth
        self._sizes: dict[Hashable, int] = {}

    def size(self, kind: Hashable = None) -> int:
        return self._sizes.get(kind, self._first)

    def record(self, graphs: int, seconds: float, kind: Hashable = None) -> None:
        timely = int(graphs * self._seconds / max(seconds, 1e-6))
        self._sizes[kind] = max(
            1, min(timely, self._growth * max(graphs, self.size(kind)), 1 << 20)
        )


def fitting(work: Callable[[Any], Any], batch: Any, device: Device) -> Iterator[Any]:
    """`work` on the batch, or on its `halves()` for as long as memory runs out."""
    try:
        result = work(batch)
    except Exception as error:
        if not device.out_of_memory(error) or len(halves := batch.halves()) < 2:
            raise
    else:
        yield result
        return
    device.shrink()  # here, where the failed attempt's arrays have been let go
    for half in halves:
        yield from fitting(work, half, device)
