"""Degrees from bit matrices, and their sum, sum of squares and maximum from any layout."""

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Team,
    f64,
    i32,
    i64,
    lane_max,
    lane_sum,
    load,
    popcount,
    select,
    share,
    spread,
    store,
    team_max,
    team_sum,
    thread,
    u32,
    warp,
    warps,
)
from gpu_cd.kernels.packing import known_graphs


def exact_team_sum(value: int) -> int:
    """`team_sum` for an int64, in two halves that float64 holds exactly."""
    return (i64(team_sum(f64(value >> 32))) << 32) + i64(team_sum(f64(value & 0xFFFFFFFF)))


def _bit_degrees(team: Team, bits: Array, out: Array) -> None:
    words = bits.shape[1]
    first, last = share(team, len(bits))
    for graph in range(first, last):
        for start in range(LANES * warp(), LANES * words, LANES * warps()):
            store(out[graph], start, spread(i32(0)))
        for word in range(words):  # in the order of memory
            for start in range(LANES * warp(), LANES * words, LANES * warps()):
                count = i32(popcount(load(bits[graph, word], start)))
                store(out[graph], start, load(out[graph], start) + count)


def bit_degrees(device: Device, bits: Array) -> Array:
    """int32 (count, padded nodes)."""
    count, words, padded = bits.shape
    out = device.empty((count, padded), np.int32)
    device.launch(BIT_DEGREES, device.teams(count, words * padded / 4), words, bits, out)
    return out


def _degree_sums(team: Team, degrees: Array, out: Array) -> None:
    first, last = share(team, len(degrees))
    for graph in range(first, last):
        total, squares, largest = spread(0), spread(0), spread(0)
        for start in range(LANES * warp(), degrees.shape[1], LANES * warps()):
            degree = i64(u32(load(degrees[graph], start)))
            total += degree
            squares += degree * degree
            largest = select(degree > largest, degree, largest)
        degree_sum = i64(team_sum(f64(lane_sum(total))))
        square_sum = exact_team_sum(lane_sum(squares))
        maximum = i64(team_max(f64(lane_max(largest))))
        if thread() == 0:
            out[0, graph], out[1, graph], out[2, graph] = degree_sum, square_sum, maximum


def degree_sums(device: Device, degrees: Array) -> np.ndarray:
    """A host int64 array (3, count)."""
    count, padded = degrees.shape
    out = device.empty((3, count), np.int64)
    device.launch(DEGREE_SUMS, device.teams(count, padded / 4), padded // 128, degrees, out)
    return device.to_host(out)


def _known_degrees(device: Device) -> bool:
    dense, bits = known_graphs(device)
    return np.array_equal(device.to_host(bit_degrees(device, bits))[:, :70], dense.sum(axis=2))


def _known_sums(device: Device) -> bool:
    degrees = np.arange(2 * 320).reshape(2, 320) ** 3 % 1_000_003
    expected = [degrees.sum(axis=1), (degrees**2).sum(axis=1), degrees.max(axis=1)]
    return np.array_equal(
        degree_sums(device, device.xp.asarray(degrees.astype(np.int32))), expected
    )


BIT_DEGREES = Kernel(_bit_degrees, _known_degrees)
DEGREE_SUMS = Kernel(_degree_sums, _known_sums)
