"""The largest eigenvalue of W - shift (zero diagonal), by Lanczos on either layout.

Each Lanczos vector is rounded to 32-bit fixed point. Its product with W is then exact, so that
subtracting the shift cancels nothing; the rounding is charged to the error bound. Bit matrices are
multiplied four columns at a time, from tables of the 16 sums.
"""

import functools
from typing import Any

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Team,
    barrier,
    f64,
    i32,
    i64,
    lane,
    lane_sum,
    load,
    logarithm,
    lookup,
    magnitude,
    root,
    rounded,
    scratch,
    select,
    share,
    spread,
    store,
    team_index,
    team_sum,
    thread,
    u32,
    u64,
    warp,
    warps,
)
from gpu_cd.kernels.bernoulli import word_count
from gpu_cd.kernels.edge_lists import Edges, allocate, compacted, known_edges
from gpu_cd.kernels.list_walks import multiply_edges
from gpu_cd.kernels.packing import known_graphs
from gpu_cd.kernels.tridiagonal import top_ritz_pair

PANEL = 32  # words whose tables are held at once
WORD_TABLES = 8 * 16
PANEL_TABLES = PANEL * WORD_TABLES
FIRST_CHECK, MOST_STEPS = 6, 20_000
WARPS = 4  # the kernel takes many registers, so more would leave room for only one block


def _build_tables(x: Array, word: int, tables: Array, start: int) -> None:
    entry = lane()
    for pair in range(4):  # a warp fills two tables
        source, column = LANES * word + 16 * (pair >> 1), i32(8 * (pair & 1) + 4 * (entry >> 4))
        sums = spread(i32(0))
        for bit in range(4):
            sums += select((entry >> bit) & 1 != 0, lookup(x, source, column + bit), i32(0))
        store(tables, start + LANES * pair, sums)


def _multiply_bits(bits: Array, x: Array, y: Array, tables: Array) -> None:
    """y = W x"""
    words = len(bits)
    for panel in range(0, words, PANEL):
        width = min(PANEL, words - panel)
        barrier()
        for word in range(warp(), width, warps()):
            _build_tables(x, panel + word, tables, WORD_TABLES * word)
        barrier()
        for start in range(LANES * warp(), LANES * words, LANES * warps()):
            sums = spread(i32(0))
            for word in range(width):
                nibbles = load(bits[panel + word], start)
                for nibble in range(8):
                    table = WORD_TABLES * word + 16 * nibble
                    sums += lookup(tables, table, nibbles >> u32(4 * nibble))
            store(y, start, load(y, start) + f64(sums) if panel else f64(sums))


def _multiply_list(ends: Array, used: int, x: Array, y: Array, wide: Array) -> None:
    """y = W x, summed modulo 2^64: integer additions to memory are the quickest."""
    for start in range(LANES * warp(), len(x), LANES * warps()):
        store(wide[0], start, u64(i64(load(x, start))))
    multiply_edges(ends, used, wide[0], wide[1])
    for start in range(LANES * warp(), len(x), LANES * warps()):
        store(y, start, f64(i64(load(wide[1], start))))


def _advance(source: Array, factor: float, x: Array, previous: Array) -> float:
    """previous, x = x, round(factor * source). Returns the sum of x."""
    total = spread(0.0)
    for start in range(LANES * warp(), len(x), LANES * warps()):
        store(previous, start, load(x, start))
        entries = rounded(load(source, start) * factor)
        store(x, start, entries)
        total += f64(entries)
    return team_sum(lane_sum(total))


def _orthogonalize(
    vectors: Array, w: Array, N: int, shift: float, total: float, link: float, scale: float
) -> tuple[float, float]:
    """Turn w = W x into (W - shift) x less its parts along x and the previous x: alpha, beta."""
    x, previous = vectors[0], vectors[1]
    dot, length = spread(0.0), spread(0.0)
    for start in range(LANES * warp(), len(x), LANES * warps()):
        entries = f64(load(x, start))
        product = load(w, start) - shift * (total - entries)
        product = select(lane() < N - start, product - link * f64(load(previous, start)), 0.0)
        store(w, start, product)
        dot += product * entries
        length += entries * entries
    alpha = team_sum(lane_sum(dot)) / team_sum(lane_sum(length))
    squares = spread(0.0)
    for start in range(LANES * warp(), len(x), LANES * warps()):
        rest = load(w, start) - alpha * f64(load(x, start))
        store(w, start, rest)
        squares += rest * rest
    return alpha, root(team_sum(lane_sum(squares))) / scale


def _steps_to_next_check(k: int, residual: float, goal: float, size: float) -> int:
    """Half the steps that the mean rate of convergence so far would need."""
    if residual >= 0.5 * size:
        return 2 + (k >> 2)
    needed = k * logarithm(residual / max(goal, 1e-300)) / logarithm(size / residual)
    return 1 + i64(min(0.5 * needed, 0.5 * k))


def _top_eigenvalue(
    team: Team,
    bits: Array,
    ends: Array,
    used: Array,
    N: int,
    inputs: Array,
    initial: Array,
    tolerance: float,
    integers: Array,
    reals: Array,
    wide: Array,
    recurrence: Array,
    out: Array,
) -> None:
    tables = scratch(np.int32, PANEL_TABLES)
    own = team_index(team)
    vectors, w, alphas, betas = integers[own], reals[own], recurrence[own, 0], recurrence[own, 1]
    first, last = share(team, len(bits))
    for graph in range(first, last):
        shift, scale = inputs[0, graph], inputs[1, graph]
        for start in range(LANES * warp(), len(w), LANES * warps()):
            store(vectors[0], start, spread(i32(0)))
        total = _advance(initial, scale, vectors[0], vectors[1])
        grain = root(f64(N)) / scale  # twice the most that rounding can move a unit vector
        link, size, rounding, check = 0.0, 0.0, 0.0, FIRST_CHECK
        for k in range(1, len(alphas) + 1):
            if bits.shape[1] > 0:
                _multiply_bits(bits[graph], vectors[0], w, tables)
            else:
                _multiply_list(ends[graph], used[graph], vectors[0], w, wide[own])
            alpha, beta = _orthogonalize(vectors, w, N, shift, total, link, scale)
            size = max(size, magnitude(alpha) + beta + link)  # Gershgorin's bound on the recurrence
            rounding = max(rounding, grain * beta + 1e-14 * size)
            exhausted = beta <= 1e-12 * size or k == len(alphas)
            if thread() == 0:
                alphas[k - 1], betas[k - 1] = alpha, beta
            if k >= check or beta <= 1e-4 * size or exhausted:
                wait = 0
                if thread() == 0:
                    theta, residual = top_ritz_pair(alphas, betas, k, size)
                    out[0, graph], out[1, graph], out[2, graph] = theta, residual, rounding
                    goal = max(tolerance * magnitude(theta), 0.1 * rounding)
                    if residual > goal and not exhausted:
                        wait = _steps_to_next_check(k, residual, goal, size)
                check = k + i64(team_sum(lane_sum(select(lane() == 0, f64(wait), 0.0))))
                if check == k:
                    break
            link = beta
            total = _advance(w, 1.0 / beta, vectors[0], vectors[1])


@functools.lru_cache(maxsize=8)
def _initial_vector(N: int, padded: int, positive: bool) -> np.ndarray:
    """All ones, which cannot miss a Perron vector, or fixed random entries away from zero."""
    vector = np.zeros(padded)
    random = np.random.RandomState(0).uniform(-1, 1, N)  # this generator's stream is frozen
    vector[:N] = 1 if positive else random + 0.5 * np.sign(random)
    return vector / np.linalg.norm(vector)


def top_eigenvalue(
    device: Device,
    adjacency: Any,
    N: int,
    shift: np.ndarray | None,
    max_degree: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """For each graph the Ritz value, its residual norm and the allowance for rounding: (3, count).

    The iteration ends when the residual is within `tolerance` of the value, or can get no better.
    """
    count, words = len(max_degree), word_count(N)
    padded, sparse = LANES * words, isinstance(adjacency, Edges)
    bits = device.empty((count, 0, 1), np.uint32) if sparse else adjacency  # the other is empty
    edges = compacted(device, adjacency) if sparse else allocate(device, count, 0)
    # A panel's sum over d neighbours is at most √d |x|, and must fit 32 bits. Edges sum in 64.
    scale = 0.99 * 2**31 / np.sqrt(np.clip(max_degree, 4, 4 if sparse else LANES * PANEL))
    inputs = np.array([np.zeros(count) if shift is None else shift, scale])
    initial = device.xp.asarray(_initial_vector(N, padded, shift is None))
    teams = device.teams(count, 30 * (edges.ends.shape[2] + padded if sparse else words * padded))
    work = (
        device.empty((teams, 2, padded), np.int32),
        device.empty((teams, padded), np.float64),
        device.empty((teams, 2, padded if sparse else 1), np.uint64),
        device.empty((teams, 2, min(N + 64, MOST_STEPS)), np.float64),
    )
    out = device.empty((3, count), np.float64)
    arguments = bits, *edges, N, device.xp.asarray(inputs), initial, tolerance, *work, out
    device.launch(TOP_EIGENVALUE, teams, min(words, 2 * WARPS if sparse else WARPS), *arguments)
    return device.to_host(out)


def _known_answer(device: Device) -> bool:
    for dense, adjacency in (known_graphs(device), known_edges(device)):
        expected = np.linalg.eigvalsh(dense - 0.25 * (1 - np.eye(70)))[:, -1]
        largest = dense.sum(axis=2).max(axis=1)
        value, residual, _ = top_eigenvalue(device, adjacency, 70, np.full(2, 0.25), largest, 1e-6)
        if not (np.allclose(value, expected, rtol=1e-6) and (residual <= 1e-6 * expected).all()):
            return False
    return True


TOP_EIGENVALUE = Kernel(_top_eigenvalue, _known_answer)
