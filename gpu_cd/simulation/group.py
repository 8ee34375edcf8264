"""Computing what the store lacks for the trials that share one null."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gpu_cd.backend.device import Device
from gpu_cd.inference import windows
from gpu_cd.inference.anchors import Anchors
from gpu_cd.inference.laws import SampledLaw
from gpu_cd.inference.tests import Measure
from gpu_cd.simulation import sharing
from gpu_cd.simulation.batches import BatchRunner, Need, graph_cost, missing_jobs
from gpu_cd.simulation.searches import SearchRunner, open_batches
from gpu_cd.simulation.series import Series, Shard, Stream, read_law
from gpu_cd.simulation.trial import Trial
from gpu_cd.store import Store

log = logging.getLogger(__name__)

# First guesses at work that cannot be planned ahead, for the progress bar.
USUAL_ANCHORS = 8
SEARCH_COST = 500

PILOT = 6  # null graphs; if half of them outlast the budget, the cell is out of reach
HARMLESS_STEPS = 2e9  # a minute or two: this much is spent even on a cell out of reach


class GroupRunner:
    def __init__(
        self, store: Store, device: Device, shard: Shard, advance: Callable[[float], None]
    ) -> None:
        self.store, self._shard, self._advance = store, shard, advance
        self._batcher, self._searcher = BatchRunner(store, device), SearchRunner(store, device)
        self.graphs = 0  # how many were sampled
        self.skipped: list[str] = []  # a line on each test that proved to be out of reach

    def _scored(self, trials: list[Any]) -> Iterator[Need]:
        return ((s, self._shard.of(trial.replicates)) for trial in trials for s in trial.scored)

    def _calibration(self, trials: Iterable[Trial]) -> Iterator[Need]:
        for trial in trials:
            own = self._shard.of(trial.calibration)
            for stream in self._calibration_streams(trial).values():
                yield from ((Series(stream, measure), own) for measure in trial.sampled)

    def _calibration_streams(self, trial: Trial) -> dict[int, Stream]:
        return trial.calibration_streams(self.store, self._shard.of(trial.replicates))

    def cost(self, trials: list[Any]) -> float:
        """A guess at what the trials lack."""
        lacking, first = 0.0, trials[0]
        for series, replicates in dict.fromkeys(self._scored(trials)):
            cost = graph_cost(model := series.stream.model)
            cost *= SEARCH_COST if series.measure.statistic.searches else 1
            if model == getattr(first.cell, "null", None):  # it stands for the calibration too
                cost *= 2 if first.p0_known else 1 + USUAL_ANCHORS
            lacking += cost * sum(map(len, self.store.missing(series.id, replicates)))
        return lacking

    def _compute(self, needs: list[Need]) -> None:
        jobs = missing_jobs(self.store, needs)
        self._batcher.run(jobs, self._advance)
        self.graphs += sum(len(job.replicates) for job in jobs)

    def _compute_direct(self, needs: Iterable[Need], null: Any) -> None:
        """Statistics that do not search. Other jobs may need the null graphs too."""
        own: list[Need] = []
        shared: dict[tuple[Stream, range], list[Series]] = defaultdict(list)
        for series, replicates in dict.fromkeys(needs):
            if series.measure.statistic.searches:
                continue
            if type(series.stream.model) is type(null):
                shared[series.stream, replicates].append(series)
            else:
                own.append((series, replicates))
        parts = []
        for (stream, replicates), wanted in shared.items():
            for part in sharing.slices(replicates, len(wanted) * graph_cost(stream.model)):
                some = [(series, part) for series in wanted]
                key = sharing.part_key([series.id for series in wanted], part)
                needed = functools.partial(missing_jobs, self.store, some)
                parts.append(sharing.Part(key, needed, functools.partial(self._compute, some)))
        held = sharing.take_free(self.store, parts)
        self._compute(own)
        sharing.finish_all(self.store, held)

    def _search(
        self, need: Need, ends: windows.Windows, by_edges: bool = False, shared: bool = True
    ) -> None:
        series, replicates = need
        cost = SEARCH_COST * graph_cost(series.stream.model)

        def work(part: range) -> None:
            self.graphs += self._searcher.run(
                series, part, ends, by_edges, lambda n: self._advance(n * cost)
            )

        if not shared:
            return work(replicates)
        parts = [
            sharing.Part(
                sharing.part_key([series.id], part, "first" * (ends is windows.FIRST_PASS)),
                functools.partial(open_batches, self.store, series, part, ends, by_edges),
                functools.partial(work, part),
            )
            for part in sharing.slices(replicates, cost / 4)
        ]
        return sharing.finish_all(self.store, parts)

    def _out_of_reach(self, series: Series, replicates: range, ends: windows.Windows) -> bool:
        budget, first = dict(series.measure.options).get("budget", 0), replicates[:PILOT]
        if len(replicates) <= PILOT or 3 * len(replicates) * budget <= HARMLESS_STEPS:
            return False
        self._search((series, first), ends)
        pilot = self.store.read(series.id, first.start, first.stop)
        undecided = (pilot.upper > ends(pilot.value)[0]) & (pilot.lower < pilot.upper)
        return 2 * undecided.sum() >= PILOT

    def _run_searches(self, trial: Trial, measure: Measure) -> bool:
        """Calibrate, then score. Returns False if the pilot shows that it would be in vain."""
        level, own = trial.level / len(trial.measures), self._shard.of(trial.calibration)
        streams = self._calibration_streams(trial)
        nulls = {anchor: Series(stream, measure) for anchor, stream in streams.items()}

        def laws() -> dict[int, SampledLaw]:
            return {anchor: read_law(self.store, series, own) for anchor, series in nulls.items()}

        for series in nulls.values():
            self._search((series, own), windows.FIRST_PASS)
        first = laws()
        for anchor, series in nulls.items():
            ends = windows.for_calibration(first, anchor, level)
            if anchor == min(nulls) and self._out_of_reach(series, own, ends):
                return False
            self._search((series, own), ends)
        ends = windows.for_scoring(laws(), None if trial.p0_known else Anchors(trial.cell.N), level)
        for stream in reversed(trial.streams):
            need = Series(stream, measure), self._shard.of(trial.replicates)
            self._search(need, ends, not trial.p0_known, stream.model is not trial.cell)
        return True

    def _run_trial(self, trial: Trial) -> None:
        for measure in reversed(trial.measures):  # the largest size is the likeliest to fail
            if measure.statistic.searches and not self._run_searches(trial, measure):
                size = dict(measure.options).get("n")
                line = (
                    f"{trial.test} at N={trial.cell.N}{f' n={size}' if size else ''} "
                    f"p0={trial.cell.null.density}: beyond exact reach, as half of {PILOT} null "
                    "graphs outlasted the budget; use search_scan, or raise budget"
                )
                if line not in self.skipped:
                    self.skipped.append(line)
                    log.warning("Skipped %s", line)
                self.store.skipped.add(trial.key, {"reason": line})
                return

    def run(self, trials: list[Any]) -> None:
        """Trials with one null, or attempts at recovery."""
        if not isinstance(trials[0], Trial):
            for need in self._scored(trials):
                self._search(need, windows.FIRST_PASS, shared=False)
            return
        null, known = trials[0].cell.null, (trial for trial in trials if trial.p0_known)
        self._compute_direct([*self._calibration(known), *self._scored(trials)], null)
        self._compute_direct(self._calibration(t for t in trials if not t.p0_known), null)
        for trial in trials:
            self._run_trial(trial)
