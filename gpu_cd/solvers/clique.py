"""The largest clique, by branch and bound with greedy colouring.

Nodes are numbered from the innermost core outwards. Each node's lower-numbered neighbours, of
which there are at most the degeneracy, are repacked into a narrow bit matrix and searched alone.
"""

import math
from typing import Any

import numpy as np

from gpu_cd.backend.dialect import lowest_bit, scratch, u64
from gpu_cd.backend.native import native
from gpu_cd.backend.threads import checkpoint
from gpu_cd.solvers.bitsets import WIDEST_FIXED, bit, common_count, fill, width_token, word_width
from gpu_cd.solvers.outcome import Outcome, Solved, Window
from gpu_cd.solvers.peeling import as_mask, induce, peel

SLICE = 20_000  # steps between chances to be interrupted
FIRST_STEPS = 20_000
ROOT, DEPTH, FLOOR, FOUND = range(4)  # the search's place; it seeks cliques larger than FLOOR


def _repack(starts: Any, earlier: Any, root: int, number: Any, nodes: Any, rows: Any) -> int:
    """The graph among the root's earlier neighbours, kept in their order. Returns its size."""
    size = 0
    for at in range(starts[root], starts[root + 1]):
        nodes[size] = earlier[at]
        size += 1
    spare = len(rows) - 1  # every other node's number, which spares a branch
    for k in range(size):
        number[nodes[k]] = k
        rows[k, :] = 0
    for k in range(size):
        for at in range(starts[nodes[k]], starts[nodes[k] + 1]):
            other = number[u64(earlier[u64(at)])]
            rows[u64(other), u64(k >> 6)] |= bit(k)
            rows[u64(k), u64(other >> 6)] |= bit(other)
    for k in range(size):
        number[nodes[k]] = spare
    return size


def _absorb(rows: Any, classes: Any, count: int, row: Any, width: int) -> int:
    """Look for two colour classes that hold no edge among the neighbours in `row`.

    Together with that node they add at most two to a clique, so it needs no colour of its own
    (San Segundo's infra-chromatic bound). They are then dropped. Returns the classes that remain.
    """
    for one in range(count):
        members = classes[u64(one)]
        if common_count(members, row, width) == 1:
            only = 0
            for word in range(width):
                both = members[word] & row[word]
                only += (64 * word + lowest_bit(both)) * (both != 0)
            partner = rows[u64(only)]
            for two in range(count - 1, -1, -1):
                shared = u64(two == one)
                for word in range(width):
                    shared |= classes[u64(two), word] & row[word] & partner[word]
                if not shared:
                    for word in range(width):
                        classes[max(one, two), word] = classes[count - 1, word]
                        classes[min(one, two), word] = classes[count - 2, word]
                    return count - 2
    return count


def _colour(rows: Any, nodes: Any, free: int, classes: Any, listed: Any, width: int) -> int:
    """List the nodes whose colour exceeds `free`, as colour << 32 | node. Returns how many."""
    fits = width <= WIDEST_FIXED  # then these two stay in registers
    uncoloured = scratch(np.uint64, WIDEST_FIXED) if fits else classes[-1]
    allowed = scratch(np.uint64, WIDEST_FIXED) if fits else classes[-2]
    left = common_count(nodes, nodes, width)
    for word in range(width):
        uncoloured[word] = nodes[word]
    count, colour = 0, 0
    while left > 0 and colour + left > free:
        if colour == free:
            unused = free
            for word in range(width):
                rest = uncoloured[word]
                while rest and unused >= 2:
                    node, before = 64 * word + lowest_bit(rest), unused
                    rest &= rest - u64(1)
                    unused = _absorb(rows, classes, unused, rows[u64(node)], width)
                    if unused < before:
                        uncoloured[word], left = uncoloured[word] ^ bit(node), left - 1
        for word in range(width):
            allowed[word] = uncoloured[word]
        colour += 1
        for word in range(width):
            here, taken = allowed[word], u64(0)
            while here:
                node = 64 * word + lowest_bit(here)
                row, rest = rows[u64(node)], here & (here - u64(1))
                here, taken, left = rest & ~row[word], taken | (here ^ rest), left - 1
                for later in range(width):
                    allowed[later] &= ~row[later]
                listed[u64(count)] = (colour << 32) | node
                count += colour > free
            uncoloured[word] ^= taken
            classes[u64(colour - 1), word] = taken
    return count


def _search(
    token: Any,
    starts: Any,
    earlier: Any,
    place: Any,
    number: Any,
    nodes: Any,
    rows: Any,
    classes: Any,
    sets: Any,
    listed: Any,
    counts: Any,
    best: Any,
    steps: int,
) -> int:
    """Search on from `place`. Returns the steps left, early if a larger clique is found."""
    width, (root, depth, floor, _) = len(token), place
    while steps > 0:
        if depth < 0:
            root += 1
            if root >= len(number):
                break
            if starts[root + 1] - starts[root] < floor:
                continue
            size = _repack(starts, earlier, root, number, nodes, rows)
            steps -= size
            fill(sets[0], size)
            counts[0], depth = _colour(rows, sets[0], floor - 1, classes, listed[0], width), 0
            continue
        count = counts[u64(depth)] - 1
        if count < 0 or 1 + depth + (listed[u64(depth), u64(count)] >> 32) <= floor:
            depth -= 1
            continue
        counts[u64(depth)], node = count, listed[u64(depth), u64(count)] & 0xFFFFFFFF
        steps -= 1 + (width >> 2)
        here, inner, row, any_left = sets[u64(depth)], sets[u64(depth + 1)], rows[u64(node)], u64(0)
        for word in range(width):
            inner[word] = here[word] & row[word]
            any_left |= inner[word]
        here[u64(node >> 6)] &= ~bit(node)
        if any_left:
            depth += 1
            counts[u64(depth)] = _colour(
                rows, inner, floor - 1 - depth, classes, listed[u64(depth)], width
            )
        elif depth + 2 > floor:
            floor = place[FOUND] = depth + 2
            best[0] = root
            for k in range(depth + 1):
                best[k + 1] = nodes[listed[k, counts[k]] & 0xFFFFFFFF]
            break
    place[ROOT], place[DEPTH], place[FLOOR] = root, depth, floor
    return steps


def _sort_lists(starts: Any, earlier: Any) -> Any:
    """Each list ascending, by two counting passes."""
    N = len(starts) - 1
    later_starts = np.zeros(N + 2, np.int64)
    for node in earlier:
        later_starts[node + 2] += 1
    later_starts, later = np.cumsum(later_starts), np.empty_like(earlier)
    for node in range(N):
        for at in range(starts[node], starts[node + 1]):
            later[later_starts[earlier[at] + 1]] = node
            later_starts[earlier[at] + 1] += 1
    filled, ascending = starts.copy(), np.empty_like(earlier)
    for node in range(N):
        for at in range(later_starts[node], later_starts[node + 1]):
            ascending[filled[later[at]]] = node
            filled[later[at]] += 1
    return ascending


def _greedy_colours(starts: Any, earlier: Any) -> int:
    N = len(starts) - 1
    colours, seen_by = np.zeros(N, np.int32), np.full(N + 1, -1, np.int32)
    for node in range(N):
        for at in range(starts[node], starts[node + 1]):
            seen_by[colours[earlier[at]]] = node
        while seen_by[colours[node]] == node:
            colours[node] += 1
    return colours.max() + 1


def solve_clique(starts: np.ndarray, neighbours: np.ndarray, budget: int, window: Window) -> Solved:
    order, removed_with = peel(starts, neighbours)
    order, N, widest = order[::-1], len(order), int(removed_with.max())
    starts, earlier = induce(starts, neighbours, order, earlier_only=True)
    earlier = native(_sort_lists, allocates=True)(starts, earlier)
    upper, width = native(_greedy_colours, allocates=True)(starts, earlier), word_width(widest + 1)
    lower = int(np.append(np.diff(starts) != np.arange(N), True).argmax())  # the innermost nodes

    place, best = np.array([-1, -1, lower, lower]), np.arange(upper + 1)
    arrays = (
        np.full(N, widest, np.int32),
        np.empty(widest, np.int32),
        np.empty((widest + 1, width), np.uint64),
        np.empty((widest + 3, width), np.uint64),
        np.empty((upper + 1, width), np.uint64),
        np.empty((upper + 1, widest + 1), np.int64),
        np.empty(upper + 1, np.int64),
    )
    token = width_token(width)

    def search(steps: int, window: Window) -> Outcome:
        nonlocal lower, upper
        place[FLOOR] = math.floor(min(max(lower, window.low), N))
        while steps > 0 and lower < upper and not window.decides(lower, upper):
            allowed = min(steps, SLICE)
            steps -= allowed - native(_search)(
                token, starts, earlier, place, *arrays, best, allowed
            )
            lower = int(place[FOUND])
            if place[ROOT] >= N:
                upper = min(upper, int(place[FLOOR]))
            checkpoint()
        return Outcome(lower, upper, as_mask(order[best[:lower]], N), lower == upper)

    first = search(min(FIRST_STEPS, budget), Window())
    return Solved(first, search(budget - FIRST_STEPS, window))
