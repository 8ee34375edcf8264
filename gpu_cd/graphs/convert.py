"""Graphs from other libraries."""

from typing import Any

import numpy as np

from gpu_cd.errors import InputError
from gpu_cd.graphs.batch import GraphBatch, batch_of_edges
from gpu_cd.graphs.dense import ENTRIES


def _from_sparse(matrix: Any) -> GraphBatch:
    N, W = matrix.shape[0], matrix.tocsr().astype(float)
    if W.shape != (N, N) or N == 0:
        raise InputError(f"expected shape (N, N) with N >= 1, not {W.shape}")
    W.sum_duplicates()
    W.eliminate_zeros()
    if (faults := ~np.isin(W.data, range(256))).any():
        raise InputError(f"{ENTRIES}, not {W.data[faults][0]}")
    if W.diagonal().any():
        raise InputError(f"the diagonal must be zero, but node {W.diagonal().argmax()} has a loop")
    if (W != W.T).nnz:
        raise InputError("the adjacency matrix must be symmetric")
    pairs = np.array(W.nonzero())
    lower = pairs[0] > pairs[1]
    colors = [W.data[lower]] if (W.data > 1).any() else None
    return batch_of_edges(N, [pairs[:, lower]], colors=colors)


def as_batch(graphs: Any) -> GraphBatch:
    """A batch from a batch, an array, a SciPy sparse array, or a NetworkX or igraph graph."""
    if isinstance(graphs, GraphBatch):
        return graphs
    if hasattr(graphs, "get_adjacency_sparse"):
        graphs = graphs.get_adjacency_sparse()
    elif hasattr(graphs, "adjacency"):
        import networkx

        graphs = networkx.to_scipy_sparse_array(graphs, weight=None)
    return _from_sparse(graphs) if hasattr(graphs, "tocsr") else GraphBatch.from_dense(graphs)
