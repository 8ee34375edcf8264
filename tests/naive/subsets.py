"""Everything by visiting every subset."""

import itertools
import math
from fractions import Fraction

import numpy as np


def edges_in(W, nodes):
    return int(W[np.ix_(nodes, nodes)].sum()) // 2


def subsets(W, n):
    return map(list, itertools.combinations(range(len(W)), n))


def scan(W, n):
    return max(edges_in(W, S) for S in subsets(W, n))


def clique_number(W):
    return max(n for n in range(1, len(W) + 1) if scan(W, n) == math.comb(n, 2))


def densest(W, least=1):
    """The density, and the size of the largest set that has it."""
    return max((Fraction(scan(W, n), n), n) for n in range(least, len(W) + 1))


def glr(W, n):
    def fitted(edges, pairs):
        return sum(count * math.log(count / pairs) for count in (edges, pairs - edges) if count)

    total, pairs, inner = W.sum() // 2, math.comb(len(W), 2), math.comb(n, 2)
    counts = {edges_in(W, S) for S in subsets(W, n)}
    denser = [e for e in counts if e * (pairs - inner) > (total - e) * inner]
    ratios = [fitted(e, inner) + fitted(total - e, pairs - inner) for e in denser]
    return max(ratios) - fitted(total, pairs) if ratios else 0.0


def likelihood_ratio(W, n, p0, p1, background):
    def chance(rates):
        return np.prod(np.where(W, rates, 1 - rates)[np.triu_indices(len(W), 1)])

    inside = (np.isin(range(len(W)), S) for S in subsets(W, n))
    mixture = np.mean([chance(np.where(np.outer(S, S), p1, background)) for S in inside])
    return mixture / chance(np.full(W.shape, p0))


def sparse_eigenvalue(W, n):
    B = W @ W
    return max(np.linalg.eigvalsh(B[np.ix_(S, S)])[-1] for S in subsets(W, n))
