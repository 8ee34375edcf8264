"""Power studies from Python."""

import contextlib
import logging
import tempfile
from collections.abc import Iterable
from os import PathLike

import pandas as pd

from gpu_cd.backend.choice import get_device
from gpu_cd.errors import InputError
from gpu_cd.graphs import Model
from gpu_cd.simulation.study import DEFAULT_TESTS, Study
from gpu_cd.simulation.sweep import check_memory, simulate
from gpu_cd.simulation.table import power_table, stored_table
from gpu_cd.store import Store

log = logging.getLogger(__name__)


def power(
    model: Model | Iterable[Model],
    tests: str | Iterable[str] = DEFAULT_TESTS,
    replicates: int = 1000,
    level: float = 0.05,
    seed: int = 0,
    *,
    p0_known: bool = True,
    calibration: int | None = None,
    device: str = "auto",
    store: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """The size, power and risk of each test against each model: a row for each pair.

    With a `store`, values are kept there and only those it lacks are computed.
    """
    cells = model if isinstance(model, Iterable) else [model]
    study = Study.checked(cells, tests, replicates, level, seed, p0_known, calibration)
    if not study.trials:
        raise InputError("; ".join(study.skipped) or "no model was given")
    chosen = get_device(device)
    check_memory(study, chosen)
    for line in study.skipped:
        log.warning("Skipped %s", line)
    with contextlib.ExitStack() as cleanup:
        root = cleanup.enter_context(tempfile.TemporaryDirectory()) if store is None else store
        opened = Store(root, create=True, device=chosen.describe())
        if store is not None:
            opened.add_study(study.describe())
            cleanup.callback(opened.flush)
        simulate(study, opened, chosen)
        return power_table(opened, [study])


def load(store: str | PathLike[str]) -> pd.DataFrame:
    """The table of everything in a store. Unfinished rows show the replicates that they have."""
    return stored_table(Store(store))
