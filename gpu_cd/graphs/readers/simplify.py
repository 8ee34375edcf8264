"""From edges as listed to a simple undirected graph, with a note on everything that changed."""

import itertools
from typing import Any

import numpy as np

from gpu_cd.errors import InputError
from gpu_cd.graphs.network import Network
from gpu_cd.graphs.readers.edge_colors import combine, numbers, row_colors
from gpu_cd.graphs.readers.listing import Listing, checked_size, find_column, some

WEIGHTS = ("weight", "weights", "sign", "value", "rating", "score", "column 3")


def _with_isolated(labels: list[Any], nodes: int) -> list[Any]:
    """Missing numbers fill the gaps, if the nodes are numbered from 0 or 1."""
    if checked_size(nodes) < len(labels):
        raise InputError(f"{nodes} nodes were stated, but there are {len(labels)}")
    present, as_text = set(map(str, labels)), any(isinstance(label, str) for label in labels)
    first = 0 if "0" in present else 1
    absent: list[Any] = [k for k in range(first, first + nodes) if str(k) not in present]
    if len(labels) + len(absent) == nodes:
        return labels + (list(map(str, absent)) if as_text else absent)
    spare = (name for k in itertools.count(1) if (name := f"(isolated {k})") not in present)
    return labels + list(itertools.islice(spare, nodes - len(labels)))


def _color_column(listing: Listing, color: Any, signed: bool) -> str | None:
    names = list(listing.attributes)
    if color is not None and not isinstance(color, bool):
        return find_column(color, names)
    if not (signed or color):
        return None
    usual = WEIGHTS if signed else ("color", "colour")
    weights = [name for known in usual for name in names if name.casefold() == known]
    if not weights and len(names) != 1:
        choice = f"name one of {', '.join(names)} with --color" if names else "it has none"
        raise InputError(f"the edges need a column of {'signs' if signed else 'colors'}; {choice}")
    return (weights or names)[0]


def _present(
    listing: Listing, signs: str | None, color: str | None
) -> tuple[np.ndarray, list[str]]:
    """The rows that are edges: not loops, and not of weight zero."""
    kept, notes = listing.ends[0] != listing.ends[1], []
    if loops := int((~kept).sum()):
        notes.append(f"dropped {some(loops, 'loop')}")
    for name, values in listing.attributes.items():
        if name == signs or (name != color and name.casefold() == "weight"):
            zero = kept & (numbers(values()) == 0)
            if zero.any():
                kept &= ~zero
                notes.append(f"dropped {some(int(zero.sum()), 'pair')} whose {name} is 0")
    return kept, notes


def _firsts(ascending: np.ndarray) -> np.ndarray:
    fresh = np.ones(len(ascending), bool)
    fresh[1:] = ascending[1:] != ascending[:-1]
    return ascending[fresh]


def simplify(listing: Listing, nodes: int | None, color: Any, signed: bool) -> Network:
    labels, column = listing.labels, _color_column(listing, color, signed)
    kept, notes = _present(listing, column if signed else None, column)
    if nodes is not None and nodes != len(labels):
        notes.append(f"added {some(nodes - len(labels), 'isolated node')}")
        labels = _with_isolated(labels, nodes)
    if not labels:
        raise InputError("it has no nodes")

    u, v = (end[kept] for end in listing.ends)
    keys = np.maximum(u, v).astype(np.int64) << 31 | np.minimum(u, v)
    arcs = _firsts(np.sort(keys << 1 | (u < v)))
    pairs = _firsts(arcs >> 1)
    if repeats := len(keys) - len(arcs):
        notes.append(f"merged {some(repeats, 'repeated edge')}")
    if listing.directed:
        notes.append("ignored the edges' direction")
    if both := len(arcs) - len(pairs):
        notes.append(f"merged the two directions of {some(both, 'pair')}")
    if unused := [name for name in listing.attributes if name != column]:
        notes.append(f"ignored the edges' {', '.join(unused)}")

    colors, names = None, ()
    if column is not None:
        codes, own = row_colors(listing, column, signed, kept)
        colors, names = combine(np.searchsorted(pairs, keys), codes, own)
    edges = np.array([pairs >> 31, pairs & (2**31 - 1)], np.int32)
    return Network(labels, edges, colors, tuple(names), (*listing.notes, *notes))
