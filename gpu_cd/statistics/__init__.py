"""Test statistics: a batch of graphs in, a value with bounds out."""

from gpu_cd.statistics import degrees, spectra, triangles
from gpu_cd.statistics.registry import STATISTICS, compute, find_statistic, register_statistic
from gpu_cd.statistics.statistic import Result, Statistic
from gpu_cd.statistics.w2 import w2, w2_spectrum

for _statistic in (
    Statistic("total_degree", degrees.total_degree),
    Statistic("max_degree", degrees.max_degree),
    Statistic("degree_variance", degrees.degree_variance),
    Statistic("w2_top", spectra.w2_top, tolerance=2 * spectra.TOLERANCE),
    Statistic("spectral", spectra.spectral, tolerance=2 * spectra.TOLERANCE),
    Statistic("signed_triangles", triangles.signed_triangles),
):
    register_statistic(_statistic)

__all__ = [
    "STATISTICS",
    "Result",
    "Statistic",
    "compute",
    "find_statistic",
    "register_statistic",
    "w2",
    "w2_spectrum",
]
