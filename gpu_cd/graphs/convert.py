"""Graphs from other libraries."""

from typing import Any

from gpu_cd.backend.cpu import CPU
from gpu_cd.graphs.batch import GraphBatch


def as_batch(graphs: Any) -> GraphBatch:
    """A batch from a batch, an array, a SciPy sparse array, or a NetworkX or igraph graph."""
    if isinstance(graphs, GraphBatch):
        return graphs
    if hasattr(graphs, "get_adjacency_sparse"):
        graphs = graphs.get_adjacency_sparse()
    elif hasattr(graphs, "adjacency"):
        import networkx

        graphs = networkx.to_scipy_sparse_array(graphs, weight=None)
    if hasattr(graphs, "toarray"):
        CPU.require(12 * graphs.shape[0] ** 2, f"a graph of {graphs.shape[0]} nodes")
        graphs = graphs.toarray()
    return GraphBatch.from_dense(graphs)
