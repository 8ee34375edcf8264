"""Checking adjacency matrices that users hand in."""

from typing import Any

import numpy as np

from gpu_cd.errors import InputError


def _first(faults: np.ndarray, stacked: bool) -> tuple[tuple[int, ...], str]:
    place = tuple(map(int, np.unravel_index(faults.argmax(), faults.shape)))
    return place, f"entry {list(place if stacked else place[1:])}"


def checked_adjacency(array: Any) -> np.ndarray:
    """`array` as a host bool array (count, N, N), or an error that names the first fault."""
    on_gpu = hasattr(array, "__cuda_array_interface__")
    try:
        given = np.asarray(array.get() if on_gpu else array)
    except ValueError as error:
        raise InputError("the adjacency matrix has rows of unequal length") from error
    if given.dtype.kind not in "biuf":
        raise InputError(
            f"expected graphs or a numeric adjacency matrix, not {type(array).__name__}"
        )
    if given.ndim not in (2, 3) or given.shape[-1] != given.shape[-2] or given.shape[-1] == 0:
        raise InputError(f"expected shape (N, N) or (count, N, N) with N >= 1, not {given.shape}")
    stacked = given.ndim == 3
    values = given if stacked else given[None]
    joined = values != 0
    if (faults := joined != values).any():
        place, entry = _first(faults, stacked)
        raise InputError(f"an adjacency matrix holds only 0 and 1, but {entry} is {values[place]}")
    if joined.diagonal(axis1=1, axis2=2).any():
        _, entry = _first(joined & np.eye(given.shape[-1], dtype=bool), stacked)
        raise InputError(f"the diagonal must be zero, but {entry} is a loop")
    if (faults := joined != joined.transpose(0, 2, 1)).any():
        _, entry = _first(faults, stacked)
        raise InputError(f"the matrix must be symmetric, but {entry} differs from its mirror image")
    return joined
