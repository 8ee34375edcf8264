"""Adjacency matrices, dense or sparse, and arrays of pairs."""

from typing import Any

import numpy as np

from gpu_cd.errors import InputError
from gpu_cd.graphs.readers.listing import Listing, checked_size


def matrix_listing(matrix: Any, labels: list[Any] | None = None) -> Listing:
    """Any nonzero entry is an edge, with that weight."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    labels = list(range(checked_size(matrix.shape[0]))) if labels is None else labels
    listed = sparse.coo_array(matrix, dtype=float)
    if (faults := ~np.isfinite(listed.data)).any():
        at = faults.argmax()
        row, column = labels[listed.row[at]], labels[listed.col[at]]
        raise InputError(f"the entry for {row!r} and {column!r} is {listed.data[at]}")
    W = listed.tocsr()
    symmetric, lower = not (W != W.T).nnz, listed.row >= listed.col
    kept = (listed.data != 0) & (lower if symmetric else True)
    one_triangle = not (kept & lower).any() or not (kept & ~lower).any()
    weights = listed.data[kept]
    attributes = {"weight": lambda: weights} if (weights != 1).any() else {}
    ends = np.array([listed.row[kept], listed.col[kept]])
    return Listing(labels, ends, attributes, directed=not one_triangle)


def array_listing(array: np.ndarray) -> Listing:
    """A square matrix, or whole numbers in two columns or two rows."""
    if array.ndim == 3 and len(array) != 1:
        raise InputError(f"it holds {len(array)} networks, in shape {array.shape}; give one")
    array = array[0] if array.ndim == 3 else array
    square = array.shape == (2, 2) and array[0, 0] == array[1, 1] == 0
    if array.ndim != 2 or 2 not in array.shape or square or array.dtype.kind not in "iuf":
        return matrix_listing(array)
    if (array != np.round(array)).any() or not np.isfinite(array).all():
        raise InputError(f"an array of shape {array.shape} must hold whole node numbers")
    pairs = array.T if array.shape[1] == 2 else array
    labels, ends = np.unique(pairs.astype(np.int64), return_inverse=True)
    return Listing(labels.tolist(), ends.reshape(2, -1))
