"""Tabu search for the n nodes with the most edges. One warp takes a graph.

Each node has one int32: its role, then its number of neighbours in the set, then its own number.
The largest is therefore the best node to add and the smallest the best to drop, and XOR with
random low bits breaks ties. The random numbers depend on nothing but the restart's number.
"""

from typing import Any

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Team,
    barrier,
    i32,
    i64,
    lane,
    lane_max,
    load,
    scratch,
    select,
    share,
    spread,
    store,
    team_index,
    thread,
    threads,
    u32,
    u64,
)
from gpu_cd.backend.threads import checkpoint
from gpu_cd.errors import TooLarge
from gpu_cd.kernels.packing import bit_rows, known_graphs
from gpu_cd.kernels.philox import draw

ROLE = 1 << 29
MEMBER, LOCKED, TABU, FREE = 0, ROLE, 2 * ROLE, 3 * ROLE
MOVES_PER_MEMBER = 4  # between restarts
NEAR_NODES = 2048  # up to this many, a GPU keeps the nodes in shared memory
HISTORY = 8
HISTORY_SCRATCH = 2 * HISTORY * LANES
LAUNCH_WORK = 2e7  # words for a team between two chances to be interrupted
KEY = np.uint64(0x7461627573656172)


def _next_random(state: Any) -> Any:
    return state * u64(6364136223846793005) + u64(1442695040888963407)


def _change_role(nodes: Array, node: int, change: int) -> None:
    if (node & (threads() - 1)) == thread():  # the lane that loads and stores this node
        nodes[node] += i32(change)


def _update(nodes: Array, row: Array, words: int, change: int, noise: int) -> int:
    """Add `change` to the nodes in `row`. Returns the node that is largest under XOR `noise`."""
    own_bit, best = u32(1) << u32(lane()), spread(i32(-(1 << 31)))
    for word in range(words):
        state = load(nodes, LANES * word)
        state = select((own_bit & row[word]) != 0, state + i32(change), state)
        store(nodes, LANES * word, state)
        key = state ^ i32(noise)
        best = select(key > best, key, best)
    return i64(lane_max(best)) ^ noise


def _record(nodes: Array, words: int, members: Array) -> None:
    for start in range(0, LANES * words, LANES):
        store(members, start, i32(load(nodes, start) < TABU))


def _restart(
    rows: Array,
    n: int,
    shift: int,
    number: int,
    best: int,
    nodes: Array,
    past: Array,
    members: Array,
) -> int:
    """Grow a set greedily from a random node, then swap. Returns the new best count of edges."""
    N, one = i64(len(rows)), 1 << shift
    words, mask = (N + LANES - 1) >> 5, one - 1
    a, b, c, d = draw(KEY, number, 0, 0, 0)
    random = (u64(a) << u64(32)) | u64(b)
    tenure, lock = min(2 + i64(c) % 6, N - n - 1), min(i64(c >> u32(16)) % 3, n - 1)
    for start in range(0, LANES * words, LANES):
        numbers = lane() + i32(start)
        store(nodes, start, numbers + select(numbers < N, i32(FREE), i32(TABU)))

    edges, added = 0, (i64(d) * N) >> 32
    for _ in range(n):
        random = _next_random(random)
        edges += (added & (ROLE - 1)) >> shift
        _change_role(nodes, added & mask, MEMBER - FREE)
        added = _update(nodes, rows[added & mask], words, one, i64(random >> u64(40)) & mask)

    for move in range(MOVES_PER_MEMBER * n * (n < N) + 1):
        if edges > best:
            best = edges
            _record(nodes, words, members)
        if n == N:
            break
        random = _next_random(random)
        noise = i64(random >> u64(40)) & mask
        _change_role(nodes, added & mask, LOCKED - FREE)
        past[(move & (HISTORY - 1)) * threads() + thread()] = added & mask
        if move >= lock:
            _change_role(
                nodes, past[((move - lock) & (HISTORY - 1)) * threads() + thread()], -LOCKED
            )
        dropped = _update(nodes, rows[added & mask], words, one, ~noise)
        edges += ((added & (ROLE - 1)) >> shift) - (dropped >> shift)

        _change_role(nodes, dropped & mask, TABU - MEMBER)
        slots = HISTORY * threads() + thread()
        past[slots + (move & (HISTORY - 1)) * threads()] = dropped & mask
        if move >= tenure:
            _change_role(nodes, past[slots + ((move - tenure) & (HISTORY - 1)) * threads()], ROLE)
        added = _update(nodes, rows[dropped & mask], words, -one, noise)
    return best


def _tabu_search(
    team: Team,
    rows: Array,
    n: int,
    shift: int,
    first_restart: int,
    last_restart: int,
    far: Array,
    ceiling: Array,
    edges: Array,
    members: Array,
) -> None:
    near, past = scratch(np.int32, NEAR_NODES), scratch(np.int32, HISTORY_SCRATCH)
    first, last = share(team, len(rows))
    for graph in range(first, last):
        best, matrix, found = edges[graph], rows[graph], members[graph]
        for number in range(first_restart, last_restart):
            if best >= ceiling[graph]:
                break
            if len(matrix) <= NEAR_NODES:
                best = _restart(matrix, n, shift, number, best, near, past, found)
            else:
                best = _restart(matrix, n, shift, number, best, far[team_index(team)], past, found)
        barrier()
        if thread() == 0:
            edges[graph] = best


def restart_count(n: int, moves: int) -> int:
    return -(-moves // ((MOVES_PER_MEMBER + 1) * n))


def tabu_search(
    device: Device, rows: Array, n: int, moves: int, ceiling: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most edges found and their nodes, (count, N) bool. A graph stops at its `ceiling`."""
    count, N, words = rows.shape
    shift, padded = (LANES * words - 1).bit_length(), LANES * words
    if (n + 1) << shift > ROLE:
        raise TooLarge(f"at N={N}, the search takes n up to {(ROLE >> shift) - 1}, not {n}")
    restarts, work = restart_count(n, moves), (MOVES_PER_MEMBER + 1) * n * (words + 12)
    edges, limits = device.xp.asarray(np.full(count, -1)), device.xp.asarray(ceiling)
    members = device.xp.zeros((count, padded), np.int8)
    teams = device.teams(count, restarts * work)
    far = device.empty((teams, padded if N > NEAR_NODES else 1), np.int32)
    at_once = max(1, int(LAUNCH_WORK / work))
    group = teams * max(1, at_once // restarts)
    for part in (slice(start, start + group) for start in range(0, count, group)):
        for first in range(0, restarts, at_once):
            settings = n, shift, first, min(first + at_once, restarts), far
            outputs = limits[part], edges[part], members[part]
            device.launch(TABU_SEARCH, teams, 1, rows[part], *settings, *outputs)
            device.to_host(edges[part])  # waits for a GPU
            checkpoint()
    return device.to_host(edges), device.to_host(members)[:, :N].astype(bool)


def _known_answer(device: Device) -> bool:
    dense, bits = known_graphs(device)
    edges, members = tabu_search(device, bit_rows(device, bits, 70), 24, 200, np.full(2, 276))
    counted = [W[np.ix_(S, S)].sum() // 2 for W, S in zip(dense, members, strict=True)]
    return edges.tolist() == counted and (members @ np.arange(70) ** 2).tolist() == [39892, 36868]


TABU_SEARCH = Kernel(_tabu_search, _known_answer)
