import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpu_cd.solvers.definite import is_definite


@given(st.integers(1, 150), st.sampled_from([-1e-6, 1e-6]), st.integers(0, 2**32))
def test_the_least_eigenvalue_decides_and_only_the_upper_triangle_counts(N, least, seed):
    matrix = np.random.default_rng(seed).normal(size=(N, N))
    matrix += (least - np.linalg.eigvalsh(matrix, "U")[0]) * np.eye(N)
    assert is_definite(matrix) == (least > 0)


def test_nan_proves_nothing():
    assert not is_definite(np.array([[1, np.nan], [0, 1]]))
