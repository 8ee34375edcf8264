"""Choose a community, and put a small graph in place of the pairs within it."""

from typing import Any, NamedTuple

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import Array, Team, i64, lowest_bit, share, thread, threads, u32
from gpu_cd.kernels.bernoulli import word_count
from gpu_cd.kernels.packing import known_graphs, pack, unpack
from gpu_cd.kernels.philox import draw


class Community(NamedTuple):
    members: Array  # int32 (count, n)
    masks: Array  # the same sets as bits, uint32 (count, words)


def uniform_below(high: Any, low: Any, bound: int) -> int:
    """A number below `bound` (under 2^31) from two random words, with bias under bound / 2^64."""
    return (i64(high) * bound + ((i64(low) * bound) >> 32)) >> 32


def _choose_members(team: Team, members: Array, masks: Array, N: int, key: Any, start: int) -> None:
    """Floyd's algorithm, a thread for each graph."""
    n = members.shape[1]
    first, last = share(team, len(members))
    for graph in range(first + thread(), last, threads()):
        for k in range(n):
            words = draw(key, start + graph, k, 0, 0)
            node = uniform_below(words[0], words[1], N - n + k + 1)
            if (masks[graph, node >> 5] >> (node & 31)) & 1:
                node = N - n + k
            masks[graph, node >> 5] |= u32(1 << (node & 31))
            members[graph, k] = node


def choose_members(
    device: Device, N: int, n: int, key: np.uint64, start: int, count: int
) -> Community:
    """A uniformly random set of n nodes for each replicate."""
    members = device.empty((count, n), np.int32)
    masks = device.xp.zeros((count, word_count(N)), np.uint32)
    teams = device.teams(-(-count // 32), 32 * 50 * n)
    device.launch(CHOOSE_MEMBERS, teams, 1, members, masks, N, key, start)
    return Community(members, masks)


def _plant_bits(team: Team, bits: Array, small: Array, members: Array, masks: Array) -> None:
    first, last = share(team, len(bits))
    for graph in range(first, last):
        nodes, matrix = members[graph], bits[graph]
        # Both directions of an edge are in `small`, so a thread writes only its own nodes' words.
        for word in range(len(matrix)):
            row, others = matrix[word], u32(~masks[graph, word])
            for i in range(thread(), len(nodes), threads()):
                row[u32(nodes[i])] &= others
        for i in range(thread(), len(nodes), threads()):
            for word in range(small.shape[1]):
                neighbours = small[graph, word, i]
                while neighbours:
                    other = nodes[32 * word + lowest_bit(neighbours)]
                    matrix[other >> 5, nodes[i]] |= u32(1 << (other & 31))
                    neighbours = u32(neighbours & (neighbours - u32(1)))


def plant_bits(device: Device, bits: Array, small: Array, members: Array, masks: Array) -> None:
    """Replace the edges among `members` by those of `small`, whose node k is members[k]."""
    count, n = members.shape
    teams = device.teams(count, n * (n + bits.shape[1]))
    device.launch(PLANT_BITS, teams, small.shape[1], bits, small, members, masks)


def known_planting(
    device: Device, dense: np.ndarray
) -> tuple[Array, Array, np.ndarray, np.ndarray]:
    """Members, masks, a small graph, and what planting it in `dense` gives."""
    members = np.array([(3 * np.arange(40) + shift) % 70 for shift in (1, 5)], np.int32)
    masks, small, planted = np.zeros((2, 96), bool), dense[::-1, :40, :40], dense.copy()
    for graph, nodes in enumerate(members):
        masks[graph, nodes], planted[graph][np.ix_(nodes, nodes)] = True, small[graph]
    packed = np.packbits(masks, axis=1, bitorder="little").view(np.uint32)
    return device.xp.asarray(members), device.xp.asarray(packed), small, planted


def _known_members(device: Device) -> bool:
    members, _ = choose_members(device, 7, 5, np.uint64(0xFEDCBA9876543210), 2**32 - 1, 2)
    return device.to_host(members).tolist() == [[1, 3, 4, 5, 0], [0, 3, 4, 1, 6]]


def _known_plant(device: Device) -> bool:
    dense, bits = known_graphs(device)
    members, masks, small, expected = known_planting(device, dense)
    plant_bits(device, bits, device.xp.asarray(pack(small)), members, masks)
    return np.array_equal(unpack(device.to_host(bits), 70), expected)


CHOOSE_MEMBERS = Kernel(_choose_members, _known_members)
PLANT_BITS = Kernel(_plant_bits, _known_plant)
