"""Computing the values that a store lacks, a batch of graphs at a time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.backend.threads import parallel_map
from gpu_cd.errors import InputError
from gpu_cd.graphs import GraphBatch, Model
from gpu_cd.inference.laws import ABSOLUTE_TIE
from gpu_cd.inference.tests import Measure
from gpu_cd.simulation.series import BLOCK, Series, Stream
from gpu_cd.statistics import Statistic
from gpu_cd.store import Store, Values

LOCAL_SEARCHES = {"cpu": 128, "gpu": 8192}  # graphs in a batch, which should take seconds at most


def graph_cost(model: Model) -> float:
    """In the progress bar's units."""
    return model.bytes_per_graph() + 2e3


class Job(NamedTuple):
    """Graphs that are sampled once, for all the series that need them."""

    stream: Stream
    replicates: range
    series: list[Series]

    @property
    def cost(self) -> float:
        return len(self.replicates) * len(self.series) * graph_cost(self.stream.model)


def missing_jobs(store: Store, needs: Iterable[tuple[Series, int]]) -> list[Job]:
    """What must be computed for each series to have its first so many replicates."""
    counts: dict[Series, int] = {}
    for series, count in needs:
        counts[series] = max(count, counts.get(series, 0))
    gaps: dict[Stream, list[tuple[Series, range]]] = defaultdict(list)
    for series, count in counts.items():
        gaps[series.stream] += [(series, gap) for gap in store.missing(series.id, count)]
    jobs = []
    for stream, wanted in gaps.items():
        ends = sorted({end for _, gap in wanted for end in (gap.start, gap.stop)})
        for start, stop in itertools.pairwise(ends):
            if lacking := [series for series, gap in wanted if start in gap]:
                jobs.append(Job(stream, range(start, stop), lacking))
    return jobs


def working_bytes(model: Model, statistics: Iterable[Statistic] = ()) -> int:
    """For one graph: itself, the results kept beside it, and what the statistics make of it."""
    per_pair = max((statistic.bytes_per_pair for statistic in statistics), default=0)
    return model.bytes_per_graph() + 256 + int(per_pair * model.N**2)


def overlap(members: np.ndarray, graphs: GraphBatch) -> dict[str, np.ndarray]:
    """The nodes that the found and the planted set share, over the larger one's size."""
    truth = graphs.truth
    if not truth.any():
        return {}
    return {"overlap": (members & truth).sum(1) / np.maximum(members.sum(1), truth.sum(1))}


def _batches(jobs: list[Job], device: Device, workers: int) -> Iterator[Job]:
    for job in jobs:
        size = min(BLOCK, max(1, device.batch_bytes // working_bytes(job.stream.model)))
        if any("moves" in series.measure.statistic.options for series in job.series):
            size = min(size, LOCAL_SEARCHES[device.name])
        if len(jobs) < 2 * workers:  # too few jobs to keep every thread busy as they are
            size = min(size, -(-len(job.replicates) // workers))
        for offset in range(0, len(job.replicates), size):
            yield job._replace(replicates=job.replicates[offset : offset + size])


def _measure(measure: Measure, graphs: GraphBatch) -> Values:
    statistic = measure.statistic
    result = statistic(graphs, **dict(measure.options))
    if result.value.shape != (len(graphs),) or np.isnan(result.value).any():
        raise InputError(f"{statistic.name} must return one number, not NaN, for each graph")
    columns = {"value": result.value}
    wide = ~np.isclose(result.lower, result.upper, statistic.tolerance, ABSOLUTE_TIE)
    if wide.any():  # bounds that only tie with each other are rounding error
        columns["lower"] = np.where(wide, result.lower, result.value)
        columns["upper"] = np.where(wide, result.upper, result.value)
    if result.members is not None:
        columns |= overlap(result.members, graphs)
    return Values(**columns)


def run_jobs(
    jobs: list[Job], store: Store, device: Device, advance: Callable[[float], None]
) -> None:
    """On the CPU each thread takes whole batches; a GPU takes one batch at a time."""

    def run(batch: Job) -> tuple[Job, list[Values]]:
        stream, replicates, series = batch
        graphs = stream.sample(len(replicates), replicates.start, device)
        return batch, [_measure(each.measure, graphs) for each in series]

    largest = max((working_bytes(job.stream.model) for job in jobs), default=0)
    workers = CPU.workers(largest) if device is CPU else 1
    for batch, results in parallel_map(run, _batches(jobs, device, workers), workers):
        for series, values in zip(batch.series, results, strict=True):
            store.add(series.id, series.describe(), batch.replicates.start, values)
        advance(batch.cost)
