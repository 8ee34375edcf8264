"""The sum, sum of squares and maximum of each graph's degrees."""

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Team,
    f64,
    i64,
    lane_max,
    lane_sum,
    load,
    popcount,
    select,
    share,
    spread,
    team_max,
    team_sum,
    thread,
    u32,
    warp,
    warps,
)
from gpu_cd.kernels.packing import known_graphs


def exact_team_sum(value: int) -> int:
    """`team_sum` for a non-negative int64, in two halves that float64 holds exactly."""
    return (i64(team_sum(f64(value >> 32))) << 32) + i64(team_sum(f64(value & 0xFFFFFFFF)))


def _degree_sums(team: Team, bits: Array, out: Array) -> None:
    words = bits.shape[1]
    first, last = share(team, len(bits))
    for graph in range(first, last):
        total, squares, largest = spread(0), spread(0), spread(0)
        for start in range(LANES * warp(), LANES * words, LANES * warps()):
            count = spread(u32(0))
            for word in range(words):
                count += popcount(load(bits[graph, word], start))
            degree = i64(count)
            total += degree
            squares += degree * degree
            largest = select(degree > largest, degree, largest)
        degree_sum = i64(team_sum(f64(lane_sum(total))))
        square_sum = exact_team_sum(lane_sum(squares))
        maximum = i64(team_max(f64(lane_max(largest))))
        if thread() == 0:
            out[0, graph], out[1, graph], out[2, graph] = degree_sum, square_sum, maximum


def degree_sums(device: Device, bits: Array) -> np.ndarray:
    """A host int64 array (3, count)."""
    count, words, padded = bits.shape
    out = device.empty((3, count), np.int64)
    device.launch(DEGREE_SUMS, device.teams(count, words * padded / 4), words, bits, out)
    return device.to_host(out)


def _known_answer(device: Device) -> bool:
    dense, bits = known_graphs(device)
    degrees = dense.sum(axis=2)
    expected = [degrees.sum(axis=1), (degrees**2).sum(axis=1), degrees.max(axis=1)]
    return np.array_equal(degree_sums(device, bits), expected)


DEGREE_SUMS = Kernel(_degree_sums, _known_answer)
