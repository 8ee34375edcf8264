"""Networks from files and from other libraries. docs/networks.md gives the rules."""

import os
from collections.abc import Sequence
from typing import Any

from gpu_cd.errors import InputError, TooLarge, flag, whole_number
from gpu_cd.graphs.network import Network
from gpu_cd.graphs.readers.files import file_listing
from gpu_cd.graphs.readers.listing import Hints
from gpu_cd.graphs.readers.objects import object_listing
from gpu_cd.graphs.readers.simplify import simplify


def read_graph(
    source: Any,
    *,
    nodes: int | None = None,
    color: str | int | None = None,
    signed: bool = False,
    header: bool | None = None,
    columns: Sequence[str | int] | None = None,
) -> Network:
    """A file, or a NetworkX, igraph, SciPy, pandas or NumPy object, as a simple undirected graph.

    `nodes` adds the isolated nodes that an edge list cannot show. `color` names the column or
    attribute that holds the edges' colors, or is True for the only one; `signed` takes them from
    its sign, or the weight's.
    `header` and `columns` (the two that hold the nodes) settle a table that is ambiguous.
    """
    if columns is not None and (isinstance(columns, str) or len(columns) != 2):
        raise InputError(f"columns must name the two columns that hold nodes, not {columns!r}")
    hints = Hints(None if header is None else flag("header", header), columns)
    options = (
        None if nodes is None else whole_number("nodes", nodes, 1),
        color,
        flag("signed", signed),
    )
    if not isinstance(source, str | os.PathLike):
        return simplify(object_listing(source, hints), *options)
    try:
        return simplify(file_listing(source, hints), *options)
    except (InputError, TooLarge) as error:
        raise type(error)(f"{os.fspath(source)}: {error}") from error
