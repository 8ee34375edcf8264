"""Tabu search for the n nodes with the most edges. One warp takes a graph.

The search is written once, over the few operations of tabu_nodes.py, which give the same answers
from bit rows and from neighbour lists. Its random numbers depend only on the restart's number.
"""

from typing import Any

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Team,
    barrier,
    i64,
    scratch,
    share,
    team_index,
    thread,
    threads,
    u32,
    u64,
)
from gpu_cd.backend.threads import checkpoint
from gpu_cd.errors import TooLarge
from gpu_cd.kernels.neighbour_lists import Lists, known_lists
from gpu_cd.kernels.packing import bit_rows, known_graphs
from gpu_cd.kernels.philox import draw
from gpu_cd.kernels.tabu_nodes import (
    FREE,
    LOCKED,
    MEMBER,
    ROLE,
    TABU,
    best_outsider,
    change_role,
    free_node,
    reset,
    update,
    weakest_member,
)

MOVES_PER_MEMBER = 4  # between restarts
NEAR_NODES = 2048  # up to this many, a GPU keeps the nodes in shared memory
HISTORY = 8
HISTORY_SCRATCH = 2 * HISTORY * LANES
LAUNCH_WORK = 2e7  # words for a team between two chances to be interrupted
KEY = np.uint64(0x7461627573656172)


def _next_random(state: Any) -> Any:
    return state * u64(6364136223846793005) + u64(1442695040888963407)


def _remembered(kind: int, move: int) -> int:
    """Where this thread keeps the node that a recent move added (0) or dropped (1)."""
    return (kind * HISTORY + (move & (HISTORY - 1))) * threads() + thread()


def _restart(
    rows: Array,
    starts: Array,
    neighbours: Array,
    N: int,
    shift: int,
    number: int,
    hub: int,
    best: int,
    nodes: Array,
    past: Array,
    members: Array,
    found: Array,
) -> int:
    """Grow a set greedily from `hub` or a random node, then swap. Returns the most edges so far."""
    n, dense = i64(len(found)), shift > 0
    swaps = MOVES_PER_MEMBER * n * (n < N)
    a, b, c, d = draw(KEY, number, 0, 0, 0)
    random = (u64(a) << u64(32)) | u64(b)
    tenure, lock = min(2 + i64(c) % 6, N - n - 1), min(i64(c >> u32(16)) % 3, n - 1)
    if dense:
        reset(nodes, N)

    edges, added, gain = 0, hub if hub >= 0 else (i64(d) * N) >> 32, 0
    for move in range(-n, swaps + 1):
        if move >= 0 and edges > best:
            best = edges
            barrier()
            for k in range(thread(), n, threads()):
                found[k] = members[k]
        if move == swaps:
            break
        random = _next_random(random)
        noise, size = i64(random >> u64(33)), min(move + n, n) + 1
        if gain == 0 and move > -n:
            added = free_node(nodes, N, (i64(random >> u64(32)) * N) >> 32)
        change_role(nodes, added, (LOCKED if move >= 0 else MEMBER) - FREE)
        if thread() == 0:
            members[size - 1] = added
        changed, change, edges = added, 1, edges + gain
        if move >= 0:
            past[_remembered(0, move)] = added
            if move >= lock:
                change_role(nodes, past[_remembered(0, move - lock)], MEMBER - LOCKED)
            top = update(rows, starts, neighbours, shift, nodes, added, 1, ~noise)
            changed, loss = weakest_member(shift, top, nodes, members, ~noise)
            change_role(nodes, changed, TABU - MEMBER)
            past[_remembered(1, move)] = changed
            if move >= tenure:
                change_role(nodes, past[_remembered(1, move - tenure)], FREE - TABU)
            change, edges, size = -1, edges - loss, n
        top = update(rows, starts, neighbours, shift, nodes, changed, change, noise)
        added, gain = best_outsider(starts, neighbours, shift, top, nodes, members, size, noise)

    if not dense:  # undo, which costs less than starting afresh
        for k in range(n):
            update(rows, starts, neighbours, shift, nodes, i64(members[k]), -1, 0)
        for k in range(thread(), n, threads()):
            nodes[members[k]] = FREE
        barrier()
        for move in range(max(0, swaps - tenure), swaps):
            change_role(nodes, past[_remembered(1, move)], FREE - TABU)
    barrier()
    return best


def _tabu_search(
    team: Team,
    rows: Array,
    starts: Array,
    neighbours: Array,
    N: int,
    shift: int,
    first_restart: int,
    last_restart: int,
    far: Array,
    working: Array,
    hubs: Array,
    ceiling: Array,
    edges: Array,
    found: Array,
) -> None:
    near, past = scratch(np.int32, NEAR_NODES), scratch(np.int32, HISTORY_SCRATCH)
    nodes, members = far[team_index(team)], working[team_index(team)]
    first, last = share(team, len(edges))
    for graph in range(first, last):
        best, own, listed = edges[graph], starts[graph], neighbours[graph]
        for number in range(first_restart, last_restart):
            if best >= ceiling[graph]:
                break
            hub = (
                i64(hubs[graph, number >> 1]) if number & 1 and number >> 1 < hubs.shape[1] else -1
            )
            if shift > 0 and N <= NEAR_NODES:
                best = _restart(
                    rows[graph],
                    own,
                    listed,
                    N,
                    shift,
                    number,
                    hub,
                    best,
                    near,
                    past,
                    members,
                    found[graph],
                )
            else:
                best = _restart(
                    rows[graph],
                    own,
                    listed,
                    N,
                    shift,
                    number,
                    hub,
                    best,
                    nodes,
                    past,
                    members,
                    found[graph],
                )
        barrier()
        if thread() == 0:
            edges[graph] = best


def _hubs(device: Device, degrees: Array, N: int, restarts: int) -> Array:
    """Where random starts would visit few nodes, every other start is a node of high degree."""
    if 8 * restarts > N:
        return device.empty((len(degrees), 0), np.int32)
    order = np.argsort(-device.to_host(degrees)[:, :N], axis=1, kind="stable")
    return device.xp.asarray(np.ascontiguousarray(order[:, : restarts // 2], np.int32))


def tabu_search(
    device: Device, adjacency: Any, degrees: Array, N: int, n: int, moves: int, ceiling: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most edges found and their nodes, (count, N) bool. A graph stops at its `ceiling`."""
    (count, padded), length = degrees.shape, (MOVES_PER_MEMBER + 1) * n
    if isinstance(adjacency, Lists):
        rows, lists = device.empty((count, 1, 1), np.uint32), adjacency  # the other form is unused
        shift, work = 0, length * n * (2 + adjacency.neighbours.shape[1] / N)
    else:
        rows = bit_rows(device, adjacency, N)
        lists = Lists(device.empty((count, 1), np.int64), device.empty((count, 1), np.int32))
        shift, work = (padded - 1).bit_length(), length * (padded // LANES + 12 + n / 8)
    if (n + 1) << shift > ROLE:
        raise TooLarge(f"at N={N}, the search takes n up to {(ROLE >> shift) - 1}, not {n}")
    restarts, graphs = -(-moves // length), (rows, *lists)
    edges, limits = device.xp.asarray(np.full(count, -1)), device.xp.asarray(ceiling)
    hubs, found = _hubs(device, degrees, N, restarts), device.xp.zeros((count, n), np.int32)
    teams = device.teams(count, restarts * work)
    far = device.xp.full((teams, 1 if shift and N <= NEAR_NODES else padded), FREE, np.int32)
    working, at_once = device.empty((teams, n + 1), np.int32), max(1, int(LAUNCH_WORK / work))
    group = teams * max(1, at_once // restarts)
    for part in (slice(start, start + group) for start in range(0, count, group)):
        inputs, outputs = (
            [a[part] for a in each] for each in (graphs, (hubs, limits, edges, found))
        )
        for first in range(0, restarts, at_once):
            settings = N, shift, first, min(first + at_once, restarts), far, working
            device.launch(TABU_SEARCH, teams, 1, *inputs, *settings, *outputs)
            device.to_host(edges[part])  # waits for a GPU
            checkpoint()
    members = np.zeros((count, N), bool)
    np.put_along_axis(members, device.to_host(found), True, axis=1)
    return device.to_host(edges), members


def _known_answer(device: Device) -> bool:
    for dense, adjacency in (known_graphs(device), known_lists(device)):
        degrees = device.xp.asarray(np.pad(dense.sum(axis=2), ((0, 0), (0, 26))))
        edges, members = tabu_search(device, adjacency, degrees, 70, 12, 120, np.full(2, 66))
        counted = [W[np.ix_(S, S)].sum() // 2 for W, S in zip(dense, members, strict=True)]
        if edges.tolist() != counted or (members @ np.arange(70) ** 2).tolist() != [19934, 15435]:
            return False
    return True


TABU_SEARCH = Kernel(_tabu_search, _known_answer)
