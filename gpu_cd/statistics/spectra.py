"""Largest eigenvalues, each checked by its residual."""

import numpy as np

from gpu_cd.graphs import GraphBatch
from gpu_cd.graphs.dense import check_dense_size
from gpu_cd.solvers import sparse_spectrum
from gpu_cd.statistics.statistic import Result, null_density

TOLERANCE = 1e-5  # the relative error promised
# Iterating further than promised gives a close second eigenvalue less chance to pass for the first.
RESIDUAL = 1e-6
DENSE_FALLBACK = 3000  # nodes


def all_eigenvalues(graphs: GraphBatch, shift: np.ndarray) -> np.ndarray:
    """The ascending eigenvalues of W - shift (zero diagonal), by a dense float64 solver."""
    check_dense_size(graphs.N, 24, "a full spectrum")
    values = np.empty((len(graphs), graphs.N))
    for rows, piece in graphs.pieces(24 * graphs.N**2, "a full spectrum"):
        values[rows] = piece.layout.device.eigenvalues(piece.layout.centered(shift[rows]))
    return values


def _in_float64(graphs: GraphBatch, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The top eigenvalues, and a bound on their error."""
    if graphs.N <= DENSE_FALLBACK:
        spectra = all_eigenvalues(graphs, shifts)
        return spectra[:, -1], graphs.N * np.finfo(float).eps * np.abs(spectra).max(axis=1)
    lists = graphs.layout.neighbour_lists()
    top = np.array([sparse_spectrum.top_centered(*lists(k), each) for k, each in enumerate(shifts)])
    return top, sparse_spectrum.TOLERANCE * (top + 1)


def _top_eigenvalue(graphs: GraphBatch, shift: np.ndarray | None, tolerance: float) -> Result:
    largest = graphs.degree_sums.largest
    value, residual, rounding = graphs.layout.top_eigenvalue(shift, largest, RESIDUAL)
    # Lanczos falls short where the value is tiny beside the matrix's norm, or the top is crowded.
    unsure = np.flatnonzero(~(residual + rounding <= tolerance * np.abs(value)))
    if len(unsure):
        shifts = np.zeros(len(unsure)) if shift is None else shift[unsure]
        value[unsure], rounding[unsure] = _in_float64(graphs[unsure], shifts)
        residual[unsure] = 0
    return Result(value, value - rounding, value + residual + rounding)


def spectral(graphs: GraphBatch, p0: float | None = None) -> Result:
    """The largest algebraic eigenvalue of C = W - p0."""
    return _top_eigenvalue(graphs, null_density(graphs, p0), TOLERANCE)


def w2_top(graphs: GraphBatch) -> Result:
    """The largest eigenvalue of W²: the square of W's, which no other exceeds in size."""
    top = _top_eigenvalue(graphs, None, TOLERANCE / 2)
    return Result(top.value**2, top.lower**2, top.upper**2)
