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
from gpu_cd.simulation.pace import Pace, fitting
from gpu_cd.simulation.series import BLOCK, Series, blocks
from gpu_cd.solvers.outcome import Solved, Window
from gpu_cd.statistics.searching import Searches, one_ahead
from gpu_cd.store import Store, Values


class Batch(NamedTuple):
    replicates: range
    rows: np.ndarray  # those of them that are to be solved
    stored: Values | None

    def only(self, rows: np.ndarray) -> "Batch":
        part = slice(rows[0], rows[-1] + 1)
        stored = None if self.stored is None else self.stored[part]
        return Batch(self.replicates[part], rows - rows[0], stored)

    def halves(self) -> list["Batch"]:
        return [self.only(rows) for rows in np.array_split(self.rows, 2) if len(rows)]


def _still_open(stored: Values, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the bounds do not decide, and a search has not already failed at an easier task."""
    return (stored.upper > low) & (stored.lower <= high) & ~(stored.column("tried") >= low)


def open_batches(
    store: Store, series: Series, replicates: range, windows: Windows, by_edges: bool
) -> list[Batch]:
    """The stored graphs that the windows leave open, then the graphs that are not stored."""
    gaps, work, reached = store.missing(series.id, replicates), [], replicates.start
    for gap in [*gaps, range(replicates.stop, replicates.stop)]:
        for start, stop in blocks(range(reached, gap.start)):
            stored = store.read(series.id, start, stop)
            edges = store.read(Series(series.stream, EDGES).id, start, stop) if by_edges else stored
            rows = np.flatnonzero(_still_open(stored, *windows(edges.value)))
            work += [Batch(range(start, stop), rows, stored)] if len(rows) else []
        reached = gap.stop
    parts = (block for gap in gaps for block in blocks(gap))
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

    def _batches(self, work: list[Batch], each: int, workers: int, pace: Pace) -> Iterator[Batch]:
        least = 1 if self.device is CPU else 4 * thread_count()
        for whole in work:
            left = whole.rows
            while len(left):
                rows = left[: max(least, min(pace.size(), len(left) // workers))]
                rows = rows[rows <= rows[0] + min(BLOCK, self.device.batch_bytes // each)]
                yield whole.only(rows)
                left = left[len(rows) :]

    def run(
        self,
        series: Series,
        replicates: range,
        windows: Windows,
        by_edges: bool,
        advance: Callable[[float], None],
    ) -> int:
        """Decide the replicates' windows. Reports, and returns, the number of graphs solved."""
        stream, statistic, options = series.stream, series.measure.statistic, series.measure.options
        work = open_batches(self.store, series, replicates, windows, by_edges)
        each, pace = working_bytes(stream.model, [statistic]), Pace(self.device, 2, 4)
        workers = CPU.workers(each) if self.device is CPU else 1
        batches = self._batches(work, each, workers, pace)

        def start(batch: Batch) -> tuple[tuple[Batch, GraphBatch, list[Window], float], Searches]:
            began, first = time.perf_counter(), batch.replicates.start
            graphs = stream.sample(len(batch.replicates), first, self.device)[batch.rows]
            ends = list(map(Window, *(end.tolist() for end in windows(graphs.edges))))
            searches = Searches(statistic.function(graphs, **dict(options)), ends)
            return (batch, graphs, ends, began), searches

        def finish(started: tuple, solved: list[Solved]) -> tuple[Batch, Values]:
            batch, graphs, ends, began = started
            pace.record(len(solved), time.perf_counter() - began)
            return batch, _values(batch, graphs, ends, solved)

        def whole_batch(batch: Batch) -> tuple[Batch, Values]:
            ((started, solved),) = one_ahead([start(batch)])
            return finish(started, solved)

        if self.device is CPU:
            finished = parallel_map(whole_batch, batches, workers)
        else:
            begun = (entry for batch in batches for entry in fitting(start, batch, self.device))
            finished = (finish(*entry) for entry in one_ahead(begun))
        with contextlib.closing(finished):  # type: ignore[type-var]
            for batch, values in finished:
                self.store.add(series.id, series.describe(), batch.replicates.start, values)
                self.store.flush_if_due()
                advance(len(batch.rows))
        return sum(len(whole.rows) for whole in work)
