"""Searched statistics in a sweep: each graph is solved only as far as its window demands."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.backend.threads import parallel_map, thread_count
from gpu_cd.graphs import GraphBatch
from gpu_cd.inference.tests import EDGES
from gpu_cd.inference.windows import Windows
from gpu_cd.simulation.batches import overlap, working_bytes
from gpu_cd.simulation.series import BLOCK, Series, blocks
from gpu_cd.solvers.outcome import Solved, Window
from gpu_cd.statistics.searching import Searches, one_ahead
from gpu_cd.store import Store, Values

BATCH_SECONDS = {"cpu": 0.2, "gpu": 2.0}


class Batch(NamedTuple):
    replicates: range
    rows: np.ndarray  # those of them that are to be solved
    stored: Values | None


def _still_open(stored: Values, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the bounds do not decide, and a search has not already failed at an easier task."""
    return (stored.upper > low) & (stored.lower <= high) & ~(stored.column("tried") >= low)


def _work(
    store: Store, series: Series, count: int, windows: Windows, by_edges: bool
) -> list[Batch]:
    """The stored graphs that the windows leave open, then the graphs that are not stored."""
    gaps, work, reached = store.missing(series.id, count), [], 0
    for gap in [*gaps, range(count, count)]:
        for start, stop in blocks(gap.start, reached):
            stored = store.read(series.id, start, stop)
            edges = store.read(Series(series.stream, EDGES).id, start, stop) if by_edges else stored
            rows = np.flatnonzero(_still_open(stored, *windows(edges.value)))
            work += [Batch(range(start, stop), rows, stored)] if len(rows) else []
        reached = gap.stop
    parts = (block for gap in gaps for block in blocks(gap.stop, gap.start))
    return work + [Batch(range(*part), np.arange(part[1] - part[0]), None) for part in parts]


def _values(batch: Batch, graphs: GraphBatch, ends: list[Window], solved: list[Solved]) -> Values:
    """`tried` is the highest floor of a window for which the search has nothing more to give."""
    firsts, finals = zip(*solved, strict=True)
    tried = [
        np.inf if final.finished else np.nan if end.decides(*final[:2]) else end.low
        for final, end in zip(finals, ends, strict=True)
    ]
    lower, upper = np.array([final[:2] for final in finals]).T
    columns = {"value": [first.lower for first in firsts], "lower": lower, "upper": upper}
    if firsts[0].members is not None:
        columns |= overlap(np.array([first.members for first in firsts]), graphs)
    fresh = Values(**columns, tried=tried)
    return fresh if batch.stored is None else batch.stored.updated(batch.rows, fresh)


class SearchRunner:
    def __init__(self, store: Store, device: Device) -> None:
        self.store, self.device = store, device
        self._seconds_each = np.inf  # for a graph, lately

    def _batches(self, work: list[Batch], most: int, workers: int) -> Iterator[Batch]:
        """Sized by the clock, which decides only how the work is divided."""
        least = 1 if self.device is CPU else 4 * thread_count()
        size = least
        for whole in work:
            done = 0
            while done < len(whole.rows):
                timely = BATCH_SECONDS[self.device.name] / self._seconds_each
                fair = (len(whole.rows) - done) / workers
                size = max(least, int(min(2 * size, timely, fair)))
                rows = whole.rows[done : done + size]
                rows = rows[rows < rows[0] + most]
                part, done = slice(rows[0], rows[-1] + 1), done + len(rows)
                stored = None if whole.stored is None else whole.stored[part]
                yield Batch(whole.replicates[part], rows - rows[0], stored)

    def run(
        self,
        series: Series,
        count: int,
        windows: Windows,
        by_edges: bool,
        advance: Callable[[float], None],
    ) -> int:
        """Decide the windows of the first `count` replicates. Returns the graphs solved."""
        stream, statistic, options = series.stream, series.measure.statistic, series.measure.options
        work = _work(self.store, series, count, windows, by_edges)
        total, each = (
            sum(len(whole.rows) for whole in work),
            working_bytes(stream.model, [statistic]),
        )
        workers = CPU.workers(each) if self.device is CPU else 1
        batches = self._batches(work, min(BLOCK, max(1, self.device.batch_bytes // each)), workers)
        self._seconds_each = np.inf

        def start(batch: Batch) -> tuple[tuple[Batch, GraphBatch, list[Window], float], Searches]:
            began, first = time.perf_counter(), batch.replicates.start
            graphs = stream.sample(len(batch.replicates), first, self.device)[batch.rows]
            ends = list(map(Window, *(end.tolist() for end in windows(graphs.edges))))
            searches = Searches(statistic.function(graphs, **dict(options)), ends)
            return (batch, graphs, ends, began), searches

        def finish(started: tuple, solved: list[Solved]) -> tuple[Batch, Values]:
            batch, graphs, ends, began = started
            self._seconds_each = (time.perf_counter() - began) / len(solved)
            return batch, _values(batch, graphs, ends, solved)

        def whole_batch(batch: Batch) -> tuple[Batch, Values]:
            ((started, solved),) = one_ahead([start(batch)])
            return finish(started, solved)

        if self.device is CPU:
            finished = parallel_map(whole_batch, batches, workers)
        else:
            finished = (finish(*entry) for entry in one_ahead(map(start, batches)))
        with contextlib.closing(finished):  # type: ignore[type-var]
            for batch, values in finished:
                self.store.add(series.id, series.describe(), batch.replicates.start, values)
                advance(len(batch.rows) / total)
        return total
