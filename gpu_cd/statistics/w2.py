"""W² and its spectrum."""

from typing import Any

import numpy as np

from gpu_cd.backend.cpu import CPU
from gpu_cd.errors import InputError, whole_number
from gpu_cd.graphs import as_batch
from gpu_cd.graphs.dense import check_dense_size
from gpu_cd.solvers import sparse_spectrum
from gpu_cd.statistics.spectra import all_eigenvalues

ITERATIVE_FROM = 2048  # nodes: from here a few eigenvalues are found without a dense matrix


def w2(graphs: Any) -> np.ndarray:
    """W², the counts of common neighbours, as a NumPy int32 array (count, N, N)."""
    batch = as_batch(graphs)
    count, N, device = len(batch), batch.N, batch.layout.device
    check_dense_size(N, 4, "W²")
    each = 4 * N * (N + 31)
    CPU.require(count * each, f"W² of {count} graph(s) at N={N}")
    if device is CPU:
        return batch.layout.square()[:, :, :N]
    squares = np.empty((count, N, N), np.int32)
    for rows, piece in batch.pieces(each, "W²"):
        squares[rows] = device.to_host(piece.layout.square())[:, :, :N]
    return squares


def w2_spectrum(graphs: Any, k: int | None = None) -> np.ndarray:
    """The k (default: all) largest eigenvalues of W², descending, as an array (count, k)."""
    batch = as_batch(graphs)
    k = batch.N if k is None else whole_number("k", k, 1)
    if k > batch.N:
        raise InputError(f"k={k} exceeds the graph's {batch.N} nodes")
    if batch.N >= ITERATIVE_FROM and 40 * k <= batch.N:
        CPU.require(64 * k * batch.N, f"{k} eigenvalues at N={batch.N}")
        lists = batch.layout.neighbour_lists()
        found = [sparse_spectrum.top_squares(*lists(index), k) for index in range(len(batch))]
        return np.array(found).reshape(-1, k)
    squares = all_eigenvalues(batch, np.zeros(len(batch))) ** 2
    return np.sort(squares, axis=1)[:, ::-1][:, :k].copy()
