"""Which layout holds a graph. Results are the same in either; only time and memory differ."""

from gpu_cd.graphs.bit_matrices import BitMatrices
from gpu_cd.graphs.edge_lists import EdgeLists
from gpu_cd.graphs.layout import Layout

# Measured: a node's list costs as much as this many pairs of a bit matrix for each entry,
# and has the overhead of a few more entries.
PAIRS_PER_ENTRY, OVERHEAD = 64, 4


def choose_layout(N: int, density: float) -> type[Layout]:
    return EdgeLists if PAIRS_PER_ENTRY * (density * N + OVERHEAD) < N else BitMatrices
