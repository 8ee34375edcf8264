"""The largest connected component."""

from typing import Any

import numpy as np

from gpu_cd.backend.native import native
from gpu_cd.solvers.outcome import Outcome
from gpu_cd.solvers.peeling import as_mask


def _explore(starts: Any, neighbours: Any, seen: Any, queue: Any) -> tuple[int, int]:
    """Breadth first. Returns where the largest component lies in `queue`."""
    count, best, best_end = 0, 0, 0
    for source in range(len(seen)):
        if not seen[source]:
            begin = head = count
            seen[source], queue[count] = True, source
            count += 1
            while head < count < len(seen):
                for at in range(starts[queue[head]], starts[queue[head] + 1]):
                    other = np.uint32(neighbours[at])
                    queue[count] = other
                    count += not seen[other]
                    seen[other] = True
                head += 1
            if count - begin > best_end - best:
                best, best_end = begin, count
    return best, best_end


def largest_component(starts: np.ndarray, neighbours: np.ndarray) -> Outcome:
    N = len(starts) - 1
    queue = np.empty(N + 1, np.int32)
    begin, end = native(_explore)(starts, neighbours, np.zeros(N, bool), queue)
    return Outcome(end - begin, end - begin, as_mask(queue[begin:end], N), True)
