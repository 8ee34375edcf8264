"""Kernels written once for both devices: arrays in, arrays out."""

from gpu_cd.kernels.bernoulli import SAMPLE_BITS
from gpu_cd.kernels.common_neighbours import SQUARE, TRIANGLES
from gpu_cd.kernels.degrees import DEGREE_SUMS
from gpu_cd.kernels.lanczos import TOP_EIGENVALUE
from gpu_cd.kernels.packing import CENTERED_MATRICES
from gpu_cd.kernels.planting import CHOOSE_MEMBERS, OVERLAY

KERNELS = (
    SAMPLE_BITS,
    CHOOSE_MEMBERS,
    OVERLAY,
    CENTERED_MATRICES,
    DEGREE_SUMS,
    SQUARE,
    TRIANGLES,
    TOP_EIGENVALUE,
)
