"""Simulating a study into a store."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.simulation.batches import missing_jobs, run_jobs, working_bytes
from gpu_cd.simulation.series import Series
from gpu_cd.simulation.study import Study
from gpu_cd.simulation.trial import Trial
from gpu_cd.store import Store

Progress = Callable[[float, float], None]  # work done, and work in all
USUAL_ANCHORS = 4  # times the work of the scored graphs, for the progress bar's first guess


def check_memory(study: Study, device: Device) -> None:
    if study.cells:
        cell = max(study.cells, key=working_bytes)
        device.require(working_bytes(cell), f"one graph at N={cell.N}")
        calibration = max((trial.calibration for trial in study.trials), default=0)
        CPU.require(24 * calibration, f"a threshold from {calibration} calibration graphs")


def _scored(trials: list[Trial]) -> Iterator[tuple[Series, int]]:
    return ((series, trial.replicates) for trial in trials for series in trial.scored)


def _calibration(trials: list[Trial], store: Store) -> Iterator[tuple[Series, int]]:
    for trial in trials:
        for stream in trial.calibration_streams(store, trial.replicates).values():
            yield from ((Series(stream, measure), trial.calibration) for measure in trial.sampled)


def simulate(
    study: Study, store: Store, device: Device, progress: Progress = lambda done, total: None
) -> int:
    """Compute what the store lacks, a null at a time. Returns the number of graphs sampled."""
    check_memory(study, device)
    by_null: dict[object, list[Trial]] = defaultdict(list)
    for trial in study.trials:
        by_null[trial.cell.null].append(trial)
    plans = []
    for trials in by_null.values():
        known = [trial for trial in trials if trial.p0_known]
        estimated = [trial for trial in trials if not trial.p0_known]
        jobs = missing_jobs(store, [*_calibration(known, store), *_scored(trials)])
        guess = USUAL_ANCHORS * sum(job.cost for job in jobs) if estimated else 0
        plans.append((jobs, estimated, guess))
    done, total = 0.0, sum(guess + sum(job.cost for job in jobs) for jobs, _, guess in plans)

    def advance(cost: float) -> None:
        nonlocal done
        done += cost
        progress(done, total)

    graphs = 0
    for jobs, estimated, guess in plans:
        run_jobs(jobs, store, device, advance)
        later = missing_jobs(store, _calibration(estimated, store))
        total += sum(job.cost for job in later) - guess
        run_jobs(later, store, device, advance)
        graphs += sum(len(job.replicates) for job in jobs + later)
    return graphs
