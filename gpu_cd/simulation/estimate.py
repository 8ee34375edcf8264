"""A dry run: what each cell lacks, and an estimate of the time and memory that it would take."""

import math
import tempfile
import time
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.simulation.batches import graph_cost
from gpu_cd.simulation.boundary import BoundaryStudy
from gpu_cd.simulation.driver import AnyStudy, graph_bytes
from gpu_cd.simulation.group import USUAL_ANCHORS
from gpu_cd.simulation.precision import with_replicates
from gpu_cd.simulation.series import Series, Shard
from gpu_cd.simulation.sweep import Sweep
from gpu_cd.simulation.trial import Trial
from gpu_cd.store import Store

TIMED_CELLS, TIMED_SECONDS = 6, 0.3
BOUNDARY_PLACES = (0.2, 0.3, 0.4, 0.5)  # a search takes about as many full cells
WORST_CASE = 15  # replicates, over precision², at power 1/2


def _trials(study: AnyStudy) -> list[Any]:
    if isinstance(study, BoundaryStudy):
        return study.powers.trials
    if study.precision:
        count = math.ceil(WORST_CASE / study.precision**2)
        return [with_replicates(each, max(count, each.replicates)) for each in study.trials]
    return study.trials


def _needs(trial: Any) -> dict[Series, tuple[int, int]]:
    """Each series' length, and how many like it there will be."""
    needs = dict.fromkeys(trial.scored, (trial.replicates, 1))
    if isinstance(trial, Trial):
        like = trial.calibration, 1 if trial.p0_known else USUAL_ANCHORS
        needs |= {Series(trial.calibration_stream, measure): like for measure in trial.sampled}
    return needs


def _seconds_each(trials: list[Any], device: Device) -> float:
    """For one value, from the first replicates of one cell. The first round also compiles."""
    longest = max(trial.replicates for trial in trials)
    count, timed = 0, 0.0
    for round_number, wanted in enumerate([1, *(2 * 4**k for k in range(20))]):
        shard = Shard(0, max(1, longest // wanted))
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            Sweep(Store(folder, create=True), device, shard=shard).run(trials)
            timed = time.perf_counter() - began
        needs = {series: need for trial in trials for series, need in _needs(trial).items()}
        count = sum(len(shard.of(length)) * like for length, like in needs.values())
        if round_number and (timed > TIMED_SECONDS or shard.total == 1):
            break
    return timed / count


def dry_run(studies: list[AnyStudy], store: Store | None, device: Device) -> pd.DataFrame:
    """A row for each cell. A null's values count once, with the first cell that needs them."""
    cells: dict[Any, list[Any]] = defaultdict(list)
    searches: dict[Any, int] = {}
    for study in studies:
        for trial in _trials(study):
            cells[trial.cell].append(trial)
            searches[trial.cell] = len(BOUNDARY_PLACES) if isinstance(study, BoundaryStudy) else 1
    rows = []
    counted: set[Series] = set()
    for cell, trials in cells.items():
        needs = {series: need for trial in trials for series, need in _needs(trial).items()}
        stored = lacking = 0
        for series, (length, like) in needs.items():
            gaps = sum(map(len, store.missing(series.id, range(length)))) if store else length
            stored += length - gaps
            lacking += (
                gaps
                * like
                * (series not in counted)
                * (searches[cell] if series.stream.model is cell else 1)
            )
        counted |= needs.keys()
        each = max(map(graph_bytes, trials))
        held = max(each, min(device.batch_bytes, each * trials[0].replicates))
        memory = held * (CPU.workers(each) if device is CPU else 1)
        share = stored / sum(length for length, _ in needs.values())
        rows.append({"cell": cell.label, "stored": share, "values": lacking, "memory": memory})

    table, models = pd.DataFrame(rows), list(cells)
    sizes = np.log([graph_cost(cell) * getattr(cell, "n", 1) ** 0.01 for cell in models])
    waiting = np.flatnonzero(table["values"])
    order = waiting[np.argsort(sizes[waiting], kind="stable")]
    timed = np.unique(
        order[np.linspace(0, len(order) - 1, min(TIMED_CELLS, len(order))).astype(int)]
    )
    timed = timed[np.argsort(sizes[timed], kind="stable")]
    rates = np.log([_seconds_each(cells[models[index]], device) for index in timed])
    each_value = np.exp(np.interp(sizes, sizes[timed], rates)) if len(timed) else 0
    return table.assign(seconds=table["values"] * each_value)
