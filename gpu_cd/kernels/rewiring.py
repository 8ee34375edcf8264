"""A Markov chain on the simple graphs with given degrees. One warp takes a graph.

Node v owns the *stubs* starts[v] to starts[v + 1], and a graph pairs them. A step takes two stubs
and exchanges their mates, unless that would make a loop or repeat an edge. Every step undoes
itself, so uniform graphs stay uniform, and the same steps in reverse order are the reversed chain.
The first stub runs through them all in turn, which keeps half of the memory traffic sequential.
A node's neighbours stay in its own slots, where a warp looks for one in a single comparison.
"""

from typing import Any, NamedTuple

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Lanes,
    Team,
    barrier,
    i32,
    i64,
    lane,
    lane_max,
    load,
    prefetch,
    scratch,
    select,
    share,
    spread,
    store,
    thread,
    threads,
    u32,
    u64,
)
from gpu_cd.backend.threads import checkpoint
from gpu_cd.kernels.edge_lists import Edges, allocate, counted
from gpu_cd.kernels.philox import draw

BLOCK = 4 * LANES  # steps whose random numbers are drawn at once
LAUNCH_STEPS = 1 << 24  # for a team between two chances to be interrupted
MOST_BITS = 1 << 24  # up to this many pairs, a bit matrix stands in for searching long lists
CACHED = 1 << 16  # beyond so many stubs, a CPU fetches a block's partners ahead


class Pairing(NamedTuple):
    """One graph. `owners` and `others` are followed by 32 unused entries."""

    starts: Array  # int32 (N + 1,)
    owners: Array  # int32: each stub's node
    mates: Array  # int32: the stub that each is joined to
    others: Array  # int32: the mate's node
    bits: Array  # uint32: bit u N + v is set for each edge with u > v; or a single unused word


def _place(word: Lanes, stubs: int) -> Lanes:
    return i32((u64(word) * u64(stubs)) >> u64(32))


def _sightings(starts: Array, others: Array, u: int, v: int) -> Lanes:
    """1 in some lane if u and v are joined. Of two long lists, the shorter is read."""
    begin, end, wanted = starts[u32(u)], starts[u32(u + 1)], i32(v)
    if end - begin > LANES and starts[u32(v + 1)] - starts[u32(v)] < end - begin:
        begin, end, wanted = starts[u32(v)], starts[u32(v + 1)], i32(u)
    seen = select(
        (load(others, begin) == wanted) & (lane() < i32(end - begin)), i32(1), spread(i32(0))
    )
    for at in range(begin + LANES, end, LANES):
        seen = select((load(others, at) == wanted) & (lane() < i32(end - at)), i32(1), seen)
    return seen


def _bit(N: int, u: int, v: int) -> int:
    return max(u, v) * N + min(u, v)


def _toggle(bits: Array, place: int) -> None:
    bits[u32(place >> 5)] ^= u32(1 << (place & 31))


def _exchange(
    starts: Array, owners: Array, mates: Array, others: Array, bits: Array, s: int, t: int
) -> None:
    """a-b and c-d become a-d and c-b."""
    a, b = i64(owners[u32(s)]), i64(others[u32(s)])
    c, d, N = i64(owners[u32(t)]), i64(others[u32(t)]), i64(len(starts) - 1)
    barred = i64(a == d) | i64(c == b)
    if len(bits) > 1:
        one, other = _bit(N, a, d), _bit(N, c, b)
        barred |= (
            i64(bits[u32(one >> 5)]) >> (one & 31) | i64(bits[u32(other >> 5)]) >> (other & 31)
        ) & 1
    else:
        barred |= i64(lane_max(_sightings(starts, others, a, d) | _sightings(starts, others, c, b)))
    barrier()
    if barred == 0 and thread() == 0:
        of_s, of_t = mates[u32(s)], mates[u32(t)]
        mates[u32(s)], mates[u32(t)], mates[u32(of_s)], mates[u32(of_t)] = of_t, of_s, t, s
        others[u32(s)], others[u32(t)], others[u32(of_s)], others[u32(of_t)] = d, b, c, a
        if len(bits) > 1:
            _toggle(bits, _bit(N, a, b))
            _toggle(bits, _bit(N, c, d))
            _toggle(bits, _bit(N, a, d))
            _toggle(bits, _bit(N, c, b))
    barrier()


def _rewire(
    team: Team,
    starts: Array,
    owners: Array,
    mates: Array,
    others: Array,
    bits: Array,
    key: Any,
    start: int,
    first_block: int,
    last_block: int,
    backward: int,
) -> None:
    partners, stubs = scratch(np.int32, BLOCK), i64(mates.shape[1])
    blocks = (stubs + BLOCK - 1) // BLOCK  # in a sweep
    first, last = share(team, len(mates))
    for graph in range(first, last):
        own_mates, own_others, own_bits = mates[graph], others[graph], bits[graph]
        for block in range(first_block, last_block):
            w0, w1, w2, w3 = draw(key, start + graph, block, lane(), 0)
            store(partners, 0, _place(w0, stubs))
            store(partners, LANES, _place(w1, stubs))
            store(partners, 2 * LANES, _place(w2, stubs))
            store(partners, 3 * LANES, _place(w3, stubs))
            barrier()
            if threads() == 1 and stubs > CACHED:
                for k in range(BLOCK):
                    prefetch(owners, partners[k])
                    prefetch(own_others, partners[k])
                    prefetch(own_mates, partners[k])
            base = block % blocks * BLOCK
            for k in range(BLOCK):
                turn = blocks * BLOCK - 1 - base - k if backward else base + k
                # Successive steps take different nodes, so that no read waits for the last write.
                s = (turn & -BLOCK) + (turn & 3) * LANES + ((turn & (BLOCK - 1)) >> 2)
                if s < stubs:
                    _exchange(starts, owners, own_mates, own_others, own_bits, s, i64(partners[k]))


def _pairs_to_edges(team: Team, owners: Array, others: Array, ends: Array, used: Array) -> None:
    first, last = share(team, len(ends))
    for graph in range(first, last):
        if thread() == 0:
            us, vs, own, count = ends[graph, 0], ends[graph, 1], others[graph], 0
            for stub in range(len(own) - LANES):
                us[count], vs[count] = owners[stub], own[stub]
                count += owners[stub] > own[stub]
            used[graph] = count


def pairing(N: int, edges: np.ndarray, random: np.random.RandomState) -> Pairing:
    """One of the graph's pairings at random, on the host: each node's stubs are shuffled."""
    ends, count = edges.ravel(), edges.shape[1]
    shuffled = random.permutation(2 * count)
    order = shuffled[np.argsort(ends[shuffled], kind="stable")]
    stub = np.empty(2 * count, np.int32)
    stub[order] = np.arange(2 * count)
    mates, owners = np.roll(stub, count)[order], ends[order].astype(np.int32)
    starts = np.searchsorted(owners, np.arange(N + 1)).astype(np.int32)
    long_lists = 4 * (np.diff(starts)[owners] > LANES).sum() > len(owners)
    bits = np.zeros(N * N // 32 + 2 if long_lists and N * N <= MOST_BITS else 1, np.uint32)
    if len(bits) > 1:
        places = edges.max(axis=0, initial=0).astype(np.int64) * N + edges.min(axis=0, initial=N)
        np.add.at(bits, places >> 5, (1 << (places & 31)).astype(np.uint32))
    padded = np.pad([owners, owners[mates]], ((0, 0), (0, LANES)))
    return Pairing(starts, padded[0], mates, padded[1], bits)


def rewire(
    device: Device,
    origin: Pairing,
    sweeps: int,
    key: np.uint64,
    start: int,
    count: int,
    backward: bool = False,
) -> Pairing:
    """`count` chains from `origin`, as `mates` and `others` with a row each. All on the device."""
    stubs = len(origin.mates)
    mates, others, bits = (device.empty((count, len(row)), row.dtype) for row in origin[2:])
    mates[:], others[:], bits[:] = origin[2:]
    blocks, teams = sweeps * -(-stubs // BLOCK), device.teams(count, 20 * sweeps * stubs)
    at_once = max(1, LAUNCH_STEPS // (BLOCK * -(-count // teams)))
    for first in range(0, blocks, at_once):
        span = first, min(first + at_once, blocks), int(backward)
        device.launch(REWIRE, teams, 1, *origin[:2], mates, others, bits, key, start, *span)
        device.to_host(mates[0, :1])  # waits for a GPU
        checkpoint()
    return origin._replace(mates=mates, others=others, bits=bits)


def as_edges(device: Device, chains: Pairing) -> Edges:
    count, stubs = chains.mates.shape
    edges = allocate(device, count, stubs // 2)
    device.launch(
        PAIRS_TO_EDGES, device.teams(count, stubs), 1, chains.owners, chains.others, *edges
    )
    return edges


def _known_answer(device: Device) -> bool:
    found = []
    for N in (50, 90):  # the hub is a large enough part of the first to call for a bit matrix
        edges = np.array([(v, 0) for v in range(1, 36)] + [(v, v - 1) for v in range(23, N)]).T
        origin = Pairing(*map(device.xp.asarray, pairing(N, edges, np.random.RandomState(0))))
        dense = counted(device, as_edges(device, rewire(device, origin, 1, np.uint64(7), 3, 2)), N)
        if (dense.sum(axis=2) != np.bincount(edges.ravel())).any() or dense.max() > 1:
            return False
        found += (dense @ np.arange(N) @ np.arange(N)).tolist()
    return found == [50540, 43970, 302030, 300704]


REWIRE = Kernel(_rewire, _known_answer)
PAIRS_TO_EDGES = Kernel(_pairs_to_edges, _known_answer)
