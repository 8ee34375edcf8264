"""Graphs of NetworkX, igraph, SciPy, pandas and NumPy. None of the first two is imported."""

import functools
import itertools
from typing import Any

import numpy as np
import pandas as pd

from gpu_cd.errors import InputError
from gpu_cd.graphs.dense import host_array
from gpu_cd.graphs.readers.edge_table import node_columns
from gpu_cd.graphs.readers.listing import Hints, Listing, distinct
from gpu_cd.graphs.readers.matrices import array_listing, matrix_listing


def igraph_listing(graph: Any, labels: list[Any]) -> Listing:
    ends = (
        np.fromiter(itertools.chain.from_iterable(graph.get_edgelist()), np.int64).reshape(-1, 2).T
    )
    names = graph.es.attributes()
    attributes = {name: functools.partial(graph.es.__getitem__, name) for name in names}
    return Listing(labels, ends, attributes, graph.is_directed())


def _networkx_listing(graph: Any) -> Listing:
    index, edges = {node: k for k, node in enumerate(graph)}, list(graph.edges(data=True))
    ends = np.array([(index[u], index[v]) for u, v, _ in edges], np.int64).reshape(-1, 2).T

    def values(key: Any) -> list[Any]:
        return [data.get(key) for _, _, data in edges]

    keys = dict.fromkeys(key for _, _, data in edges for key in data)
    attributes = {str(key): functools.partial(values, key) for key in keys}
    return Listing(list(index), ends, attributes, graph.is_directed())


def _frame_listing(frame: pd.DataFrame, hints: Hints) -> Listing:
    """An adjacency matrix if its rows and columns have the same labels, else an edge list."""
    labels = frame.index.tolist()
    square = len(frame) == frame.shape[1] and set(map(str, labels)) == set(map(str, frame.columns))
    if square and hints.columns is None and (len(frame) > 2 or not np.diag(frame).any()):
        ordered = frame.rename(columns=str)[list(map(str, labels))]
        return matrix_listing(ordered.apply(pd.to_numeric, errors="coerce").to_numpy(float), labels)
    if len(frame) == frame.shape[1] > 4 and hints.columns is None:
        raise InputError("the table is square, but its rows and columns have different labels")
    if frame.shape[1] < 2:
        raise InputError(f"an edge list needs two columns, not {frame.shape[1]}")
    columns = {str(name): frame.iloc[:, k] for k, name in enumerate(frame.columns)}
    pair = node_columns(list(columns), hints, lambda name: set(columns[name].head(5000)))
    codes, found = pd.factorize(pd.concat([columns[name] for name in pair]), sort=True)
    if (codes < 0).any():
        raise InputError(f"row {labels[codes.argmin() % len(frame)]!r} lacks a node")
    attributes = {name: values.to_numpy for name, values in columns.items() if name not in pair}
    return Listing(
        found.tolist(), codes.reshape(2, -1), attributes, place=lambda row: f"row {labels[row]!r}"
    )


def object_listing(source: Any, hints: Hints) -> Listing:
    if isinstance(source, pd.DataFrame):
        return _frame_listing(source, hints)
    if hasattr(source, "get_edgelist"):
        ids = list(range(source.vcount()))
        named = "name" in source.vs.attributes()
        return igraph_listing(source, distinct(source.vs["name"], ids) if named else ids)
    if hasattr(source, "adjacency"):
        return _networkx_listing(source)
    return matrix_listing(source) if hasattr(source, "tocsr") else array_listing(host_array(source))
