"""What a solver is asked, and what it answers."""

import math
from typing import NamedTuple

import numpy as np


class Window(NamedTuple):
    """A solver may stop once it has proved that its value is at most `low` or above `high`."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def around(cls, lower: np.ndarray, upper: np.ndarray) -> "Window":
        """For null graphs, which need only be placed against observed values with these bounds."""
        return cls(float(np.nextafter(lower.min(), -np.inf)), float(upper.max()))

    def decides(self, lower: float, upper: float) -> bool:
        return upper <= self.low or lower > self.high


class Outcome(NamedTuple):
    lower: float  # attained by `members`
    upper: float
    members: np.ndarray | None  # (N,) bool
    finished: bool = False  # as tight as was asked for, whatever the window


class Solved(NamedTuple):
    """A quick first answer, which does not depend on the window, and the final one."""

    first: Outcome
    final: Outcome
