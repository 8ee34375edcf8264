"""The range of values within which a search must be exact for a power table to be.

Below it a graph is accepted at every threshold that the interval considers; above it, rejected.
"""

from collections.abc import Callable, Mapping

import numpy as np

from gpu_cd.inference.anchors import Anchors
from gpu_cd.inference.intervals import level_cuts
from gpu_cd.inference.laws import ABSOLUTE_TIE, SampledLaw

Windows = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # from graphs' edge counts


def constant(low: float, high: float) -> Windows:
    return lambda edges: (np.full(len(edges), low), np.full(len(edges), high))


FIRST_PASS = constant(np.inf, np.inf)


def _floor(law: SampledLaw, level: float) -> float:
    """From the nulls' first answers, which are lower bounds and are never revised."""
    return law.threshold(level_cuts(level, law.sample_size)[-1], "value")


def _ceiling(law: SampledLaw, level: float) -> float:
    strictest = max(level_cuts(level, law.sample_size)[0], 1 / (law.sample_size + 1))
    threshold = law.threshold(strictest)
    return threshold + 2 * (law.tolerance * abs(threshold) + ABSOLUTE_TIE)


def for_calibration(laws: Mapping[int, SampledLaw], anchor: int, level: float) -> Windows:
    """Null graphs set the threshold, so have no ceiling. An anchor also serves its neighbours."""
    near = [laws[index] for index in (anchor - 1, anchor, anchor + 1) if index in laws]
    return constant(min(_floor(law, level) for law in near), np.inf)


def for_scoring(laws: Mapping[int, SampledLaw], anchors: Anchors | None, level: float) -> Windows:
    ends = {index: (_floor(law, level), _ceiling(law, level)) for index, law in laws.items()}
    if anchors is None:
        return constant(*next(iter(ends.values())))

    def windows(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        around = np.array([(ends[k], ends[k + 1]) for k in anchors.locate(edges)[0].tolist()])
        return around[:, :, 0].min(axis=1), around[:, :, 1].max(axis=1)

    return windows
