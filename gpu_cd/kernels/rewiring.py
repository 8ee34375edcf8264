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
CACHED = 1 << 16  # beyond so many stubs, a CPU fetches a block's partners ahead


class Pairing(NamedTuple):
    """One graph. `owners` and `others` are followed by 32 unused entries."""

    starts: Array  # int32 (N + 1,)
    owners: Array  # int32: each stub's node
    mates: Array  # int32: the stub that each is joined to
    others: Array  # int32: the mate's node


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


def _exchange(starts: Array, owners: Array, mates: Array, others: Array, s: int, t: int) -> None:
    """a-b and c-d become a-d and c-b."""
    a, b, c, d = owners[u32(s)], others[u32(s)], owners[u32(t)], others[u32(t)]
    barred = lane_max(_sightings(starts, others, a, d) | _sightings(starts, others, c, b))
    barrier()
    if barred == 0 and a != d and c != b and thread() == 0:
        of_s, of_t = mates[u32(s)], mates[u32(t)]
        mates[u32(s)], mates[u32(t)], mates[u32(of_s)], mates[u32(of_t)] = of_t, of_s, t, s
        others[u32(s)], others[u32(t)], others[u32(of_s)], others[u32(of_t)] = d, b, c, a
    barrier()


def _rewire(
    team: Team,
    starts: Array,
    owners: Array,
    mates: Array,
    others: Array,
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
        own_mates, own_others = mates[graph], others[graph]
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
            for k in range(min(BLOCK, stubs - base)):
                s = stubs - 1 - base - k if backward else base + k
                _exchange(starts, owners, own_mates, own_others, s, i64(partners[k]))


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
    return Pairing(starts, np.pad(owners, (0, LANES)), mates, np.pad(owners[mates], (0, LANES)))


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
    mates, others = (device.empty((count, len(row)), np.int32) for row in origin[2:])
    mates[:], others[:] = origin[2:]
    blocks, teams = sweeps * -(-stubs // BLOCK), device.teams(count, 20 * sweeps * stubs)
    at_once = max(1, LAUNCH_STEPS // (BLOCK * -(-count // teams)))
    for first in range(0, blocks, at_once):
        span = first, min(first + at_once, blocks), int(backward)
        device.launch(REWIRE, teams, 1, *origin[:2], mates, others, key, start, *span)
        device.to_host(mates[0, :1])  # waits for a GPU
        checkpoint()
    return origin._replace(mates=mates, others=others)


def as_edges(device: Device, chains: Pairing) -> Edges:
    count, stubs = chains.mates.shape
    edges = allocate(device, count, stubs // 2)
    device.launch(
        PAIRS_TO_EDGES, device.teams(count, stubs), 1, chains.owners, chains.others, *edges
    )
    return edges


def _known_answer(device: Device) -> bool:
    hub = [(v, 0) for v in range(1, 40)]
    edges = np.array(hub + [(v, v - 1) for v in range(2, 50)]).T
    origin = Pairing(*map(device.xp.asarray, pairing(50, edges, np.random.RandomState(0))))
    dense = counted(device, as_edges(device, rewire(device, origin, 1, np.uint64(7), 3, 2)), 50)
    kept = (dense.sum(axis=2) == np.bincount(edges.ravel())).all() and dense.max() == 1
    return bool(kept) and (dense @ np.arange(50) @ np.arange(50)).tolist() == [49864, 56590]


REWIRE = Kernel(_rewire, _known_answer)
PAIRS_TO_EDGES = Kernel(_pairs_to_edges, _known_answer)
