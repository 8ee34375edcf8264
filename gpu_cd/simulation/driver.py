"""From a study to the trials that a sweep runs: once, until precise, or along a search."""

import contextlib
import logging
from typing import Any

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.simulation.batches import working_bytes
from gpu_cd.simulation.boundary import BoundaryStudy, Unfinished
from gpu_cd.simulation.precision import grown
from gpu_cd.simulation.recovery import RecoveryStudy
from gpu_cd.simulation.stored import scorer_for
from gpu_cd.simulation.study import Study
from gpu_cd.simulation.sweep import Sweep
from gpu_cd.simulation.trial import Trial

AnyStudy = Study | RecoveryStudy | BoundaryStudy
log = logging.getLogger(__name__)


def planned_trials(study: AnyStudy) -> list[Any]:
    return study.powers.trials if isinstance(study, BoundaryStudy) else study.trials


def graph_bytes(trial: Any) -> int:
    return working_bytes(trial.cell, [each.statistic for each in trial.measures])


def check_memory(study: AnyStudy, device: Device) -> None:
    trials = planned_trials(study)
    calibration = max((trial.calibration for trial in trials), default=0)
    CPU.require(24 * calibration, f"a threshold from {calibration} calibration graphs")
    dense = {(id(t.cell), max(m.statistic.bytes_per_pair for m in t.measures)): t for t in trials}
    each, N = max(((graph_bytes(t), t.cell.N) for t in dense.values()), default=(0, 0))
    device.require(each, f"one graph at N={N}")


def _locate(study: BoundaryStudy, sweep: Sweep) -> None:
    """Progress counts searches, since the cells that each will need are not known."""
    scorer, report = scorer_for(study, sweep.store), sweep.progress
    failed: set[Trial] = set()

    def probe(trial: Trial) -> dict[str, Any] | None:
        if trial in failed or not sweep.run([trial]):
            failed.add(trial)
            raise Unfinished
        return scorer.row(trial) if scorer.finished_part(trial) is trial else None

    # A later search can tighten bounds that an earlier one went by, so all are then retraced.
    before = None
    while before != sweep.runner.graphs:
        done, before = len(study.trials) * (before is not None), sweep.runner.graphs
        for search in study.trials:
            sweep.progress = lambda *_, done=done: report(done, len(study.trials))  # type: ignore[misc]
            with contextlib.suppress(Unfinished):
                search.locate(probe)
            done = min(done + 1, len(study.trials))
    sweep.progress = report


def simulate(study: AnyStudy, sweep: Sweep) -> None:
    if isinstance(study, BoundaryStudy):
        return _locate(study, sweep)
    trials, scorer = study.trials, scorer_for(study, sweep.store)
    while trials:
        sweep.run(trials)
        finished = (t for t in trials if study.precision and scorer.finished_part(t) is t)
        trials = list(filter(None, (grown(t, scorer.row(t), study.precision) for t in finished)))
    return None
