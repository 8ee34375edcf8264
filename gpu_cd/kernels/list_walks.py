"""Products with W, triangles and closed walks, from lists of edges and of neighbours."""

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import (
    LANES,
    Array,
    Team,
    add_to,
    barrier,
    f64,
    i32,
    i64,
    lane,
    lane_sum,
    load,
    prefetch,
    select,
    share,
    spread,
    team_index,
    team_sum,
    thread,
    thread_sum,
    threads,
    u32,
    warp,
    warps,
)
from gpu_cd.kernels.bit_walks import known_product, known_walks
from gpu_cd.kernels.degrees import exact_team_sum
from gpu_cd.kernels.edge_lists import Edges, compacted, known_edges
from gpu_cd.kernels.neighbour_lists import Lists, known_lists

SHORT = 1024  # lists up to this long are compared all against all
CACHED, AHEAD = 1 << 20, 4  # beyond so many entries, a CPU fetches lists so many nodes ahead


def multiply_edges(ends: Array, used: int, x: Array, y: Array) -> None:
    """y = W x from compacted edges, whose order keeps both vectors in the cache."""
    us, vs = ends[0], ends[1]
    for node in range(thread(), len(y), threads()):
        y[node] = 0
    barrier()
    for slot in range(thread(), used, threads()):
        u, v = u32(us[u32(slot)]), u32(vs[u32(slot)])
        at_u, at_v = x[u], x[v]
        add_to(y, u, at_v)
        add_to(y, v, at_u)
    barrier()


def _edge_product(team: Team, ends: Array, used: Array, x: Array, y: Array) -> None:
    first, last = share(team, len(ends))
    for graph in range(first, last):
        multiply_edges(ends[graph], used[graph], x[graph], y[graph])


def product(device: Device, edges: Edges, x: Array) -> Array:
    y = device.empty(x.shape, np.float64)
    device.launch(
        EDGE_PRODUCT, device.teams(len(x), edges.ends.shape[2]), 8, *compacted(device, edges), x, y
    )
    return y


def first_at_least(values: Array, begin: int, end: int, value: int) -> int:
    while begin < end:
        middle = (begin + end) >> 1
        if values[middle] < value:
            begin = middle + 1
        else:
            end = middle
    return begin


def _search_common(values: Array, few: int, few_end: int, many: int, many_end: int) -> int:
    """This thread's share of the entries of one range that are in the other."""
    found = 0
    for at in range(few + (thread() & (LANES - 1)), few_end, min(threads(), LANES)):
        place = first_at_least(values, many, many_end, values[at])
        found += place < many_end and values[place] == values[at]
    return found


def _ask_ahead(starts: Array, values: Array, u: int) -> None:
    """Fetch where the lower neighbours of a later node have their lists, and then those lists."""
    for stage in range(2):
        later = min(u + AHEAD * (2 - stage), len(starts) - 2)
        for at in range(starts[later] + 1, starts[later + 1]):
            v = values[u32(at)]
            if v > later:
                break
            if stage == 0:
                prefetch(starts, v)
            else:
                prefetch(values, starts[u32(v)])
                prefetch(values, starts[u32(v)] + LANES // 2)
                prefetch(values, starts[u32(v)] + LANES - 1)


def _list_triangles(team: Team, starts: Array, neighbours: Array, parts: int, out: Array) -> None:
    """Each triangle w < v < u once: a warp takes u, and holds v's neighbours in its lanes."""
    first, last = share(team, len(starts) * parts)
    for item in range(first, last):
        own, values = starts[item // parts], neighbours[item // parts]
        matches, searched = spread(0), 0
        for u in range(item % parts * warps() + warp(), len(own) - 1, parts * warps()):
            begin, near = own[u], spread(i32(0))
            if threads() == 1 and len(values) > CACHED:
                _ask_ahead(own, values, u)
            for at in range(begin + 1, own[u + 1]):
                v = values[u32(at)]
                if v > u:
                    break
                theirs, end = own[u32(v)], own[u32(v + 1)]
                if at - begin <= SHORT and end - theirs <= SHORT:
                    for start in range(theirs, end, LANES):
                        if values[u32(start)] > v:
                            break
                        others = select(lane() < i32(end - start), load(values, start), i32(-1))
                        for earlier in range(begin, at):
                            near = select(others == values[u32(earlier)], near + i32(1), near)
                elif at - begin < end - theirs:
                    searched += _search_common(values, begin, at, theirs, end)
                else:
                    searched += _search_common(values, theirs, end, begin, at)
            matches += i64(near)
        total = exact_team_sum(lane_sum(matches) + thread_sum(searched))
        if thread() == 0:
            out[item] = total


def triangles(device: Device, lists: Lists) -> np.ndarray:
    count, arcs = lists.neighbours.shape
    parts = device.parts(count, arcs // 4096)
    out = device.empty((count * parts,), np.int64)
    device.launch(LIST_TRIANGLES, device.teams(count * parts, 10 * arcs), 8, *lists, parts, out)
    return device.to_host(out).reshape(count, parts).sum(axis=1)


def _count_paths(starts: Array, neighbours: Array, node: int, paths: Array, step: int) -> int:
    """Add `step` to paths[k] for each path node-j-k with k < node. Returns the gain in Σ paths²."""
    gain = 0
    for at in range(starts[node] + thread(), starts[node + 1], threads()):
        middle = u32(neighbours[at])
        further = starts[middle]
        while neighbours[u32(further)] < node:  # `node` itself ends the list
            gain += 2 * add_to(paths, u32(neighbours[u32(further)]), i32(step)) + 1
            further += 1
    barrier()
    return gain


def _list_walks(
    team: Team,
    starts: Array,
    neighbours: Array,
    parts: int,
    weights: Array,
    room: Array,
    out: Array,
) -> None:
    paths = room[team_index(team)]
    first, last = share(team, len(starts) * parts)
    for item in range(first, last):
        own, values, weight = (
            starts[item // parts],
            neighbours[item // parts],
            weights[item // parts],
        )
        fourth, third = 0, 0.0
        for node in range(item % parts, len(own) - 1, parts):
            fourth += 2 * _count_paths(own, values, node, paths, 1)
            for at in range(own[node] + thread(), own[node + 1], threads()):
                third += paths[values[at]] * (weight[node] + weight[values[at]])
                fourth += own[node + 1] - own[node]
            barrier()
            _count_paths(own, values, node, paths, -1)
        totals = team_sum(f64(thread_sum(fourth))), team_sum(thread_sum(third))
        if thread() == 0:
            out[0, item], out[1, item] = totals


def closed_walks(device: Device, lists: Lists, weights: Array) -> np.ndarray:
    """tr W⁴ and tr(W³ diag(weights)), as a host array (2, count)."""
    (count, padded), arcs = weights.shape, lists.neighbours.shape[1]
    most = max(1, device.batch_bytes // (4 * padded))  # each team needs a number for every node
    parts = device.parts(count, min(arcs // 4096, most // max(1, count)))
    teams = device.teams(count * parts, 20 * arcs)
    room, out = (
        device.xp.zeros((teams, padded), np.int32),
        device.empty((2, count * parts), np.float64),
    )
    device.launch(LIST_WALKS, teams, 1, *lists, parts, weights, room, out)
    return device.to_host(out).reshape(2, count, parts).sum(axis=2)


def _known_product(device: Device) -> bool:
    dense, edges = known_edges(device)
    return known_product(device, dense, lambda x: product(device, edges, x))


def _known_triangles(device: Device) -> bool:
    dense, lists = known_lists(device)
    return np.array_equal(6 * triangles(device, lists), (dense @ dense * dense).sum(axis=(1, 2)))


def _known_walks(device: Device) -> bool:
    dense, lists = known_lists(device)
    return known_walks(device, dense, lambda weights: closed_walks(device, lists, weights))


EDGE_PRODUCT = Kernel(_edge_product, _known_product)
LIST_TRIANGLES = Kernel(_list_triangles, _known_triangles)
LIST_WALKS = Kernel(_list_walks, _known_walks)
