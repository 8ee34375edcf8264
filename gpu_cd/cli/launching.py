"""Launching the jobs, and getting past workers that die."""

import contextlib
import logging
import sys
from concurrent.futures import BrokenExecutor

from gpu_cd.backend.threads import thread_count
from gpu_cd.cli import hydra_app
from gpu_cd.cli.config import Job
from gpu_cd.cli.job import hydra_task
from gpu_cd.errors import Error
from gpu_cd.simulation.driver import planned_trials
from gpu_cd.simulation.failures import Failures
from gpu_cd.simulation.stored import scorer_for
from gpu_cd.store import Store

ATTEMPTS = 3
log = logging.getLogger(__name__)


def _survives(arguments: list[str]) -> bool:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # submitit logs there
            hydra_app.launch(hydra_task, arguments)
    except BrokenExecutor:  # joblib then stops the other workers too
        return False
    return True


def _record_death(job: Job) -> None:
    store, death = Store(job.store, create=True), Error("its worker process died each time")
    for study in job.studies:
        scorer, failures = scorer_for(study, store), Failures(store, study, job.shard)
        for trial in planned_trials(study):
            if scorer.finished_part(trial) is not trial:
                failures.record(trial, death)


def _threads(launch: hydra_app.Launch) -> list[str]:
    """The allowed cores, divided among the jobs that joblib runs at once."""
    if launch.launcher != "joblib" or any(config["threads"] for config in launch.configs):
        return []
    cores, asked = thread_count(), launch.n_jobs or 1
    workers = min(len(launch.configs), asked if asked > 0 else max(1, cores + 1 + asked))
    return [
        f"threads={max(1, cores // workers)}",
        f"hydra.launcher.n_jobs={asked if asked > 0 else workers}",
    ]


def launch_jobs(launch: hydra_app.Launch, jobs: list[Job], arguments: list[str]) -> None:
    added = _threads(launch)

    try:
        for _ in range(ATTEMPTS):
            if _survives(hydra_app.with_overrides(arguments, added)):
                return
            log.warning("A worker died; starting again from what is stored")
    except RuntimeError as error:
        if launch.launcher != "submitit" or isinstance(error, Error):
            raise
        raise Error(
            f"Slurm did not finish a job: {str(error).strip().splitlines()[0]} Other jobs may "
            f"still be running; the logs are under {jobs[0].store / '.launches'}"
        ) from error
    for job, own in zip(jobs, launch.overrides, strict=True):  # one at a time, to find the culprit
        if not _survives(hydra_app.with_overrides(own, added)):
            _record_death(job)
