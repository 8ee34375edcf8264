"""Simulating a study into a store."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.inference import windows
from gpu_cd.inference.anchors import Anchors
from gpu_cd.inference.laws import SampledLaw
from gpu_cd.inference.tests import Measure
from gpu_cd.simulation.batches import Job, graph_cost, missing_jobs, run_jobs, working_bytes
from gpu_cd.simulation.recovery import RecoveryStudy
from gpu_cd.simulation.searches import SearchRunner
from gpu_cd.simulation.series import Series, read_law
from gpu_cd.simulation.study import Study
from gpu_cd.simulation.trial import Trial
from gpu_cd.store import Store

log = logging.getLogger(__name__)

Progress = Callable[[float, float], None]  # work done, and work in all
Need = tuple[Series, int]

# First guesses at work that cannot be planned ahead, for the progress bar.
USUAL_ANCHORS = 8
SEARCH_COST = 500

PILOT = 6  # null graphs; if half of them outlast the budget, the cell is out of reach
HARMLESS_STEPS = 2e9  # a minute or two: this much is spent even on a cell out of reach


def check_memory(study: Study | RecoveryStudy, device: Device) -> None:
    if isinstance(study, RecoveryStudy):
        needs = {(working_bytes(cell), cell.N) for cell in study.cells}
    else:
        needs = {
            (working_bytes(trial.cell, [each.statistic for each in trial.measures]), trial.cell.N)
            for trial in study.trials
        }
        calibration = max((trial.calibration for trial in study.trials), default=0)
        CPU.require(24 * calibration, f"a threshold from {calibration} calibration graphs")
    each, N = max(needs, default=(0, 0))
    device.require(each, f"one graph at N={N}")


def _direct(needs: Iterable[Need]) -> Iterator[Need]:
    return (need for need in needs if not need[0].measure.statistic.searches)


def _scored(trials: list[Trial]) -> Iterator[Need]:
    return ((series, trial.replicates) for trial in trials for series in trial.scored)


def _calibration(trials: list[Trial], store: Store) -> Iterator[Need]:
    for trial in trials:
        for stream in trial.calibration_streams(store, trial.replicates).values():
            yield from ((Series(stream, measure), trial.calibration) for measure in trial.sampled)


class Sweep:
    """Computes what the store lacks, a null at a time, so that rows are finished as it goes."""

    def __init__(self, store: Store, device: Device, progress: Progress = lambda *_: None) -> None:
        self.store, self.device, self._progress = store, device, progress
        self._searcher = SearchRunner(store, device)
        self._done = self._total = 0.0
        self.graphs = 0  # how many were sampled
        self.skipped: list[str] = []  # a line on each test that proved to be out of reach

    def _advance(self, cost: float) -> None:
        self._done += cost
        self._progress(self._done, self._total)

    def _run(self, jobs: list[Job]) -> None:
        run_jobs(jobs, self.store, self.device, self._advance)
        self.graphs += sum(len(job.replicates) for job in jobs)

    def _search_cost(self, needs: Iterable[Need]) -> float:
        lacking = (
            sum(map(len, self.store.missing(series.id, count))) * graph_cost(series.stream.model)
            for series, count in needs
            if series.measure.statistic.searches
        )
        return SEARCH_COST * sum(lacking)

    def _search(
        self, need: Need, ends: windows.Windows, cost: float, by_edges: bool = False
    ) -> None:
        self.graphs += self._searcher.run(*need, ends, by_edges, lambda x: self._advance(x * cost))

    def _out_of_reach(self, series: Series, count: int, ends: windows.Windows) -> bool:
        budget = dict(series.measure.options).get("budget", 0)
        if count <= PILOT or 3 * count * budget <= HARMLESS_STEPS:
            return False
        self._search((series, PILOT), ends, 0)
        pilot = self.store.read(series.id, 0, PILOT)
        undecided = (pilot.upper > ends(pilot.value)[0]) & (pilot.lower < pilot.upper)
        return 2 * undecided.sum() >= PILOT

    def _run_searches(self, trial: Trial, measure: Measure) -> bool:
        """Calibrate, then score. Returns False if the pilot shows that it would be in vain."""
        level, count = trial.level / len(trial.measures), trial.calibration
        streams = trial.calibration_streams(self.store, trial.replicates)
        nulls = {anchor: Series(stream, measure) for anchor, stream in streams.items()}
        costs = {anchor: self._search_cost([(series, count)]) for anchor, series in nulls.items()}
        self._total += sum(costs.values())

        def laws() -> dict[int, SampledLaw]:
            return {anchor: read_law(self.store, series, count) for anchor, series in nulls.items()}

        for anchor, series in nulls.items():
            self._search((series, count), windows.FIRST_PASS, costs[anchor] / 4)
        first = laws()
        for anchor, series in nulls.items():
            ends = windows.for_calibration(first, anchor, level)
            if anchor == min(nulls) and self._out_of_reach(series, count, ends):
                return False
            self._search((series, count), ends, costs[anchor] * 3 / 4)
        ends = windows.for_scoring(laws(), None if trial.p0_known else Anchors(trial.cell.N), level)
        for stream in trial.streams:
            need = Series(stream, measure), trial.replicates
            self._search(need, ends, self._search_cost([need]), not trial.p0_known)
        return True

    def _run_trial(self, trial: Trial) -> None:
        for measure in reversed(trial.measures):  # the largest size is the likeliest to fail
            if measure.statistic.searches and not self._run_searches(trial, measure):
                size = dict(measure.options).get("n")
                line = (
                    f"{trial.test} at N={trial.cell.N}{f' n={size}' if size else ''} "
                    f"p0={trial.cell.null.p}: beyond exact reach, as half of {PILOT} null graphs "
                    "outlasted the budget; use search_scan, or raise budget"
                )
                if line not in self.skipped:
                    self.skipped.append(line)
                    log.warning("Skipped %s", line)
                return

    def run(self, study: Study | RecoveryStudy) -> None:
        check_memory(study, self.device)
        if isinstance(study, Study):
            self._run_power(study)
            return
        needs = [(attempt.series, study.replicates) for attempt in study.trials]
        self._total += self._search_cost(needs)
        for need in needs:
            self._search(need, windows.FIRST_PASS, self._search_cost([need]))

    def _run_power(self, study: Study) -> None:
        by_null: dict[object, list[Trial]] = defaultdict(list)
        for trial in study.trials:
            by_null[trial.cell.null].append(trial)
        plans = []
        for trials in by_null.values():
            known = [trial for trial in trials if trial.p0_known]
            estimated = [trial for trial in trials if not trial.p0_known]
            jobs = missing_jobs(
                self.store, _direct([*_calibration(known, self.store), *_scored(trials)])
            )
            planned = sum(job.cost for job in jobs)
            guess = USUAL_ANCHORS * planned / (1 + len({t.cell for t in trials})) * bool(estimated)
            self._total += planned + guess + self._search_cost(dict.fromkeys(_scored(trials)))
            plans.append((trials, jobs, estimated, guess))
        for trials, jobs, estimated, guess in plans:
            self._run(jobs)
            later = missing_jobs(self.store, _direct(_calibration(estimated, self.store)))
            self._total += sum(job.cost for job in later) - guess
            self._run(later)
            for trial in trials:
                self._run_trial(trial)
