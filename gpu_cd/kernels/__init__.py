"""Kernels written once for both devices: arrays in, arrays out."""

from gpu_cd.kernels.bernoulli import SAMPLE_BITS
from gpu_cd.kernels.common_neighbours import SQUARE, TRIANGLES
from gpu_cd.kernels.degrees import DEGREE_SUMS
from gpu_cd.kernels.lanczos import TOP_EIGENVALUE
from gpu_cd.kernels.packing import BIT_ROWS, CENTERED_MATRICES
from gpu_cd.kernels.planting import CHOOSE_MEMBERS, OVERLAY
from gpu_cd.kernels.tabu import TABU_SEARCH

KERNELS = (
    SAMPLE_BITS,
    CHOOSE_MEMBERS,
    OVERLAY,
    CENTERED_MATRICES,
    DEGREE_SUMS,
    SQUARE,
    TRIANGLES,
    TOP_EIGENVALUE,
    BIT_ROWS,
    TABU_SEARCH,
)
