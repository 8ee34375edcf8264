import numpy as np
from scipy.sparse import csgraph


def centered(W, p0):
    return (W - p0) * (1 - np.eye(len(W)))


def density(W):
    return W.sum() / max(1, len(W) * (len(W) - 1))


def total_degree(W):
    return np.triu(W).sum()


def max_degree(W):
    return W.sum(axis=1).max()


def degree_variance(W):
    N, p = len(W), density(W)
    if N < 3 or p == 0:
        return 0.0
    pairs = N * (N - 1) / 2
    first = (N - 1) * pairs / (pairs - 1) * p * (1 - p)
    second = ((W.sum(axis=1) - (N - 1) * p) ** 2).sum() / (N - 2)
    return (second - first) / (np.sqrt(N) * p)


def w2_top(W):
    return np.linalg.eigvalsh(W @ W)[-1]


def spectral(W, p0=None):
    return np.linalg.eigvalsh(centered(W, density(W) if p0 is None else p0))[-1]


def signed_triangles(W, p0=None):
    N, p = len(W), density(W) if p0 is None else p0
    if N < 3 or p in (0, 1):
        return 0.0
    C = centered(W, p)
    return np.trace(C @ C @ C) / 6 / np.sqrt(N * (N - 1) * (N - 2) / 6 * (p * (1 - p)) ** 3)


def triangles(W):
    return np.trace(W @ W @ W) / 6


def largest_component(W):
    return np.bincount(csgraph.connected_components(W)[1]).max()


def sgnq(W):
    degrees = W.sum(axis=1)
    if degrees.max() <= 1:
        return 0.0
    eta = degrees / np.sqrt(degrees.sum())
    A, h = centered(W, np.outer(eta, eta)), eta @ eta - 1
    Q = np.trace(A @ A @ A @ A) - 2 * ((A @ A).diagonal() ** 2).sum() + (A**4).sum()
    return (Q - 2 * h**2) / np.sqrt(8 * h**4)
