"""A delimited text that is an adjacency matrix, with labels or without."""

import numpy as np

from gpu_cd.errors import InputError
from gpu_cd.graphs.readers.edge_colors import numbers
from gpu_cd.graphs.readers.edge_table import names_nodes
from gpu_cd.graphs.readers.fields import Fields, is_number
from gpu_cd.graphs.readers.listing import Listing, numbered
from gpu_cd.graphs.readers.matrices import matrix_listing

WIDE = 6  # columns, all of 0 and 1, that no edge list has
ABSENT = {"": 0, "false": 0, "true": 1}


def _entries(body: Fields, skip: int, columns: np.ndarray) -> np.ndarray:
    """Row k's own column is columns[k]. Empty cells are 0, and so is a diagonal of dashes."""
    N = len(body)
    index = skip + np.tile(columns, N)
    places, absent = np.repeat(body.starts[:-1], N) + index, index >= np.repeat(body.widths, N)
    cells = body.plain(places, absent).dictionary_encode()
    text = cells.dictionary.to_pylist()
    values = numbers([ABSENT.get(cell.lower(), cell) for cell in text])
    matrix = values[cells.indices.to_numpy()].reshape(N, N)
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))
    body.lines.refuse(np.isnan(matrix).any(axis=1), "has a matrix entry that is not a number")
    return matrix


def _filled(row: list[str]) -> list[str]:
    return row[: max((k + 1 for k, cell in enumerate(row) if cell), default=0)]


def _labelled(body: Fields, header: list[str], margin: int) -> Listing | None:
    N, names = len(body), body.column(margin).to_pylist()
    place = {name.casefold(): k for k, name in enumerate(header[-N:])}
    place |= {name: k for k, name in enumerate(header[-N:])}
    found = [place.get(name, place.get(name.casefold(), -1)) for name in names]
    if sorted(found) == list(range(N)):
        return _whole(body, margin + 1, np.array(found), names)
    if len(header) >= WIDE and sum(k >= 0 for k in found) > N / 2:
        odd = (np.array(found) < 0) | (np.bincount(np.maximum(found, 0))[found] > 1)
        body.lines.refuse(odd, "has a label that is repeated, or that heads no column")
    return None


def _whole(body: Fields, skip: int, columns: np.ndarray, labels: list[str]) -> Listing:
    N, widths = len(body), body.widths
    if not (widths - skip == np.arange(N) + widths[0] - skip).all():  # as a lower triangle is typed
        body.lines.refuse(widths < skip + N, f"has fewer than the matrix's {N} entries")
    long = [row for row in np.flatnonzero(widths > skip + N) if any(body.row(row)[skip + N :])]
    body.lines.refuse(np.bincount(long) > 0, f"has more than the matrix's {N} entries")
    return matrix_listing(_entries(body, skip, columns), labels)


def matrix_table(fields: Fields) -> Listing | None:
    """None if the table is not a matrix."""
    first, last, rows = _filled(fields.row(0)), fields.row(len(fields) - 1), len(fields)
    margin = next(k for k, cell in enumerate([*last, "."]) if cell)  # empty columns on the left
    first, last = first[margin:], _filled(last)[margin:]
    if rows > 2 and (len(first) == rows - 1 or (len(first) == rows and not is_number(first[0]))):
        width = int(fields.widths[-1]) - margin
        if width >= rows and (found := _labelled(fields.after(1), first, margin)):
            return found
    numeric = bool(last) and all(map(is_number, last))
    if numeric and len(first) == len(last) == rows - 1 > 2 and len(set(first)) == len(first):
        listing = _whole(fields.after(1), margin, np.arange(rows - 1), first)
        if rows > WIDE or not (listing.ends[0] == listing.ends[1]).any():
            return listing
    if numeric and len(last) == rows > 2 and all(map(is_number, first)):
        listing = _whole(fields, margin, np.arange(rows), numbered(rows, 0))
        weighted_loops = listing.attributes and (listing.ends[0] == listing.ends[1]).any()
        if rows >= WIDE or not weighted_loops:
            return listing
    middle = _filled(fields.row(rows // 2))
    binary = len(middle) >= WIDE and sum(cell in ("0", "1") for cell in middle) > 0.7 * len(middle)
    labels = {cell for cell in first if not is_number(cell)}
    beside = set(fields.after(1).head(len(first)).column(margin).to_pylist())
    if (binary or len(labels & beside) > max(2, len(first) / 2)) and not names_nodes(first):
        raise InputError(
            f"it looks like an adjacency matrix, but its {rows} lines of {len(middle)} fields are "
            "not square with the same labels both ways; for an edge list, give --columns A,B"
        )
    return None
