from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_cd.backend.cpu import CPU
from gpu_cd.kernels.bernoulli import recipe, sample_bits
from gpu_cd.kernels.packing import pack, unpack
from tests.naive import sampling


@pytest.mark.parametrize(
    "counter, key, expected",
    [  # Random123's known-answer vectors
        ([0] * 4, [0] * 2, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        ([2**32 - 1] * 4, [2**32 - 1] * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xA4093822, 0x299F31D0],
            "d16cfe09 94fdcceb 5001e420 24126ea1",
        ),
    ],
)
def test_the_oracle_is_philox(counter, key, expected):
    assert " ".join(f"{word:08x}" for word in sampling.philox(counter, key)) == expected


@given(st.integers(1, 140), st.floats(0, 1), st.integers(0, 2**64 - 1), st.integers(0, 2**48 - 2))
def test_kernel_equals_the_pair_by_pair_sampler(N, p, key, replicate):
    bits = sample_bits(CPU, N, p, np.uint64(key), replicate, 2)
    expected = sampling.erdos_renyi(N, p, key, replicate + 1)
    assert np.array_equal(unpack(bits, N)[1], expected)
    assert np.array_equal(bits[1], pack(expected[None])[0])  # the padding is zero too


@pytest.mark.parametrize("N", [2, 1000, 10**7])
@pytest.mark.parametrize("p", [1e-17, 1e-9, 0.005, 1 / 32, 0.1, 0.5, 0.77, 1 - 2**-53])
def test_the_recipe_gives_exactly_p(N, p):
    """Sum, in exact fractions, the chance that a given pair is missed by both graphs."""
    plan = recipe(N, p)
    bounds = [0, *map(int, plan.quantiles), 2**63]
    one_point_misses = 1 - Fraction(1, 4**plan.cell_bits)
    missed = sum(
        Fraction(bounds[k + 1] - bounds[k], 2**63) * one_point_misses**k
        for k in range(len(bounds) - 1)
    )
    rare = 1 - missed * (1 - Fraction(plan.digits, 256))
    assert abs(rare / (1 - Fraction(p) if plan.complement else Fraction(p)) - 1) < 1e-15
