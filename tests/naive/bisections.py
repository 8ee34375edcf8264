"""Every bisection of a small colored graph, scored by its likelihood."""

import functools
import itertools

import numpy as np


@functools.cache
def all_sides(N):
    """With node 0 on the true side."""
    others = itertools.combinations(range(1, N), N // 2 - 1)
    return np.array([np.isin(range(N), (0, *rest)) for rest in others])


def log_likelihoods(W, p, q, with_absent=True):
    """For each of `all_sides`. p and q are each color's probability within and across."""
    u, v = np.triu_indices(len(W), 1)
    same = all_sides(len(W))[:, u] == all_sides(len(W))[:, v]
    within, across = (np.array([1 - sum(r) if with_absent else 1, *r])[W[u, v]] for r in (p, q))
    with np.errstate(divide="ignore"):
        return np.log(np.where(same, within, across)).sum(axis=1)


def best_sides(scores, N):
    return all_sides(N)[scores >= scores.max() - 1e-9]
