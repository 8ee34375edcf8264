"""Whether a matrix is positive definite: by LAPACK, in place and without the GIL."""

import ctypes
import functools
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address


@functools.cache
def _dpotrf() -> Any:
    """NumPy's Cholesky spends most of its time on copies, and SciPy's holds the GIL."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
    number, matrix = ctypes.POINTER(ctypes.c_int), np.ctypeslib.ndpointer(np.float64, 2, flags="C")
    return ctypes.CFUNCTYPE(None, ctypes.c_char_p, number, matrix, number, number)(address)


def is_definite(matrix: np.ndarray) -> bool:
    """Reads, and overwrites, the upper triangle."""
    order, status = ctypes.c_int(len(matrix)), ctypes.c_int()
    _dpotrf()(b"L", order, matrix, order, status)  # Fortran sees the transpose
    return status.value == 0 and bool(np.isfinite(matrix.diagonal()).all())
