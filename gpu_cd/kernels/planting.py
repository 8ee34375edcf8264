"""Choose a community, and lay a small graph over its nodes."""

from typing import Any

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import Array, Team, i64, lowest_bit, share, thread, threads, u32
from gpu_cd.kernels.packing import known_graphs, pack, unpack
from gpu_cd.kernels.philox import draw


def uniform_below(high: Any, low: Any, bound: int) -> int:
    """A number below `bound` (under 2^31) from two random words, with bias under bound / 2^64."""
    return (i64(high) * bound + ((i64(low) * bound) >> 32)) >> 32


def _choose_members(team: Team, members: Array, taken: Array, key: Any, start: int) -> None:
    """Floyd's algorithm, a thread for each graph."""
    n, N = members.shape[1], taken.shape[1]
    first, last = share(team, len(members))
    for graph in range(first + thread(), last, threads()):
        for k in range(n):
            words = draw(key, start + graph, k, 0, 0)
            node = uniform_below(words[0], words[1], N - n + k + 1)
            if taken[graph, node]:
                node = N - n + k
            taken[graph, node] = True
            members[graph, k] = node


def choose_members(device: Device, N: int, n: int, key: np.uint64, start: int, count: int) -> Array:
    """A uniformly random set of n nodes for each replicate, as (count, n) int32."""
    members, taken = device.empty((count, n), np.int32), device.xp.zeros((count, N), np.bool_)
    teams = device.teams(-(-count // 32), 32 * 50 * n)
    device.launch(CHOOSE_MEMBERS, teams, 1, members, taken, key, start)
    return members


def _overlay(team: Team, bits: Array, small: Array, members: Array) -> None:
    first, last = share(team, len(bits))
    for graph in range(first, last):
        nodes, matrix = members[graph], bits[graph]
        # Both directions of an edge are in `small`, so a thread writes only its own node's words.
        for i in range(thread(), len(nodes), threads()):
            for word in range(small.shape[1]):
                neighbours = small[graph, word, i]
                while neighbours:
                    other = nodes[32 * word + lowest_bit(neighbours)]
                    matrix[other >> 5, nodes[i]] |= u32(1 << (other & 31))
                    neighbours = u32(neighbours & (neighbours - u32(1)))


def overlay(device: Device, bits: Array, small: Array, members: Array) -> None:
    """Add the edges of `small`, whose node k is node members[k] of `bits`."""
    count, n = members.shape
    device.launch(OVERLAY, device.teams(count, n * n), small.shape[1], bits, small, members)


def _known_members(device: Device) -> bool:
    members = choose_members(device, 7, 5, np.uint64(0xFEDCBA9876543210), 2**32 - 1, 2)
    return device.to_host(members).tolist() == [[1, 3, 4, 5, 0], [0, 3, 4, 1, 6]]


def _known_overlay(device: Device) -> bool:
    dense, bits = known_graphs(device)
    members = np.array([(3 * np.arange(40) + shift) % 70 for shift in (1, 5)], np.int32)
    small = dense[::-1, :40, :40].copy()
    overlay(device, bits, device.xp.asarray(pack(small)), device.xp.asarray(members))
    for graph, nodes in enumerate(members):
        dense[graph][np.ix_(nodes, nodes)] |= small[graph]
    return np.array_equal(unpack(device.to_host(bits), 70), dense)


CHOOSE_MEMBERS = Kernel(_choose_members, _known_members)
OVERLAY = Kernel(_overlay, _known_overlay)
