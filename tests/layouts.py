from unittest import mock

from gpu_cd.graphs import choice
from gpu_cd.graphs.bit_matrices import BitMatrices
from gpu_cd.graphs.edge_lists import EdgeLists

LAYOUTS = BitMatrices, EdgeLists


def forced(layout):
    """A context in which every graph is held in `layout`."""
    return mock.patch.object(choice, "choose_layout", lambda N, density: layout)
