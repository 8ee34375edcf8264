"""How far hubs alone may lift a statistic above its values on uniform graphs of the same degrees.

A Chung-Lu graph has no community, but given its degrees it is not uniform: each edge has the weight
1 / (1 - d_i d_j / 2m), so that hubs link to each other more. To first order, that moves a statistic
by at most as many standard deviations as the total log-weight has under the uniform law.
"""

import math

import numpy as np

from gpu_cd.graphs.network import Network

DEGREE_CORRECTED = ("sgnq", "corrected_scan")  # measured: these move by under one deviation


def hub_allowance(network: Network) -> float:
    """That bound, from the part of the degrees' spread which G(N, p) would not give."""
    degrees = np.unique(network.edges, return_counts=True)[1]
    if len(degrees) < 3:
        return 0.0
    mean = np.average(degrees, weights=degrees)  # at the end of a random edge
    spread = np.average((degrees - mean) ** 2, weights=degrees)
    absent = max(0.1, 1 - mean / (len(degrees) - 1))
    return float(max(0, spread - mean * absent) / math.sqrt(2 * degrees.sum() * absent**3))


def margin(statistic: str, allowance: float, nulls: np.ndarray) -> float:
    """The allowance in the statistic's own units. A count's deviation is taken as at least 1/2."""
    deviation = max(nulls.std(), 0 if (nulls % 1).any() else 0.5)
    return float(
        deviation * (min(1, 2 * allowance) if statistic in DEGREE_CORRECTED else allowance)
    )
