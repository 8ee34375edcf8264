"""gpu-cd run"""

import logging
import signal
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from gpu_cd.backend.choice import get_device
from gpu_cd.backend.threads import set_threads
from gpu_cd.cli import hydra_app
from gpu_cd.cli.config import Job
from gpu_cd.cli.main import start_logging
from gpu_cd.cli.progress import show_progress
from gpu_cd.errors import InputError, TooLarge
from gpu_cd.report.text import print_table
from gpu_cd.simulation.stored import recorded_studies, tables
from gpu_cd.simulation.sweep import Sweep, check_memory
from gpu_cd.store import Store, write_atomically

MOST_LISTED = 20  # skipped cells
log = logging.getLogger(__name__)


def run_job(config: DictConfig) -> None:
    """One job, in whichever process the launcher chose."""
    start_logging()
    job = Job.checked(hydra_app.plain(config))
    if not job.studies:
        return
    set_threads(job.threads)
    device, began = get_device(job.device), time.monotonic()
    store = Store(job.store, create=True, device=device.describe())
    for study in job.studies:
        check_memory(study, device)
        store.add_study(study.describe())
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with show_progress("Simulating") as progress:
            sweep = Sweep(store, device, progress)
            for study in job.studies:
                sweep.run(study)
    finally:
        store.flush()
    seconds = time.monotonic() - began
    if sweep.graphs:
        log.info(f"Simulated {sweep.graphs:,} graphs in {seconds:.1f} s on {device.describe()}")
    else:
        log.info("Everything was already in the store")


def _check(jobs: list[Job], in_this_process: bool) -> dict[Path, list[Any]]:
    """Refuse what cannot work before any job starts. Returns the studies by store."""
    skipped = list(dict.fromkeys(line for job in jobs for line in job.skipped))
    studies: dict[Path, list[Any]] = defaultdict(list)
    for job in jobs:
        for study in job.studies:
            studies[job.store].append(study)
            if in_this_process:  # other nodes have devices and memory of their own
                check_memory(study, get_device(job.device))
    if not studies:
        raise InputError(f"nothing can be simulated: {skipped[0]}")
    for root in studies:
        Store(root, create=True)
    for line in skipped[:MOST_LISTED]:
        log.warning("Skipped %s", line)
    if len(skipped) > MOST_LISTED:
        log.warning("Skipped %d more; see skipped.txt in the store", len(skipped) - MOST_LISTED)
        for root in studies:
            write_atomically(root / "skipped.txt", "\n".join([*skipped, ""]).encode())
    return studies


def main(arguments: list[str]) -> None:
    jobs = [Job.checked(config) for config in hydra_app.compose_jobs(arguments)]
    local = not any(
        word.startswith("hydra/launcher=") and "joblib" not in word for word in arguments
    )
    studies = _check(jobs, local) if jobs else {}
    hydra_app.launch(run_job, arguments)
    for root, own in studies.items():
        store = Store(root)
        if not (found := tables(store, own)):
            raise TooLarge("every test was beyond exact reach; use search_scan, or raise budget")
        for table in found:
            print_table(table)
        if jobs[0].report:
            from gpu_cd.report.store_report import write_report

            alone = len(store.studies()) == len(own)
            page = write_report(found if alone else tables(store, recorded_studies(store)), root)
            log.info("Report: %s", page)
