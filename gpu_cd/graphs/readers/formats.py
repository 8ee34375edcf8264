"""Formats that declare their nodes: NumPy, Matrix Market, GML, GraphML, Pajek and DIMACS."""

import html
import io
import re
import tempfile
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from gpu_cd.backend.cpu import CPU
from gpu_cd.errors import InputError
from gpu_cd.graphs.readers.fields import Fields, Lines, line_of
from gpu_cd.graphs.readers.listing import Listing, checked_size, distinct, numbered, some
from gpu_cd.graphs.readers.matrices import array_listing, matrix_listing
from gpu_cd.graphs.readers.objects import igraph_listing


def _numpy_listing(data: bytes) -> Listing:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return array_listing(loaded)
    members = loaded.zip.infolist()
    if not all(member.filename.endswith(".npy") for member in members):
        raise InputError("it is a zip archive or a workbook; unpack it, or save it as CSV")
    CPU.require(4 * sum(member.file_size for member in members), "reading it")
    if {"format", "shape"} <= set(loaded):
        from scipy import sparse

        checked_size(int(loaded["shape"].max()))
        matrix = sparse.load_npz(io.BytesIO(data))
        if hasattr(matrix, "check_format"):
            matrix.check_format()
        return matrix_listing(matrix)
    if len(members) != 1:
        raise InputError(f"it holds several arrays ({', '.join(loaded)}); save one of them")
    return array_listing(loaded[loaded.files[0]])


def numpy_file(data: bytes) -> Listing:
    try:
        listing = _numpy_listing(data)
    except InputError:
        raise
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        pickled = "allow_pickle" in str(error)
        cause = "it holds Python objects, which are never unpickled" if pickled else error
        raise InputError(f"cannot read it as NumPy arrays: {cause}") from error
    listing.labels = list(map(str, listing.labels))
    return listing


def matrix_market(data: bytes) -> Listing:
    from scipy.io import mminfo, mmread

    data = data.lstrip()
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(data))
        labels = numbered(max(rows, columns), 1)
        if entries > len(data):
            raise ValueError(f"it is too short for the {entries:,} entries that it declares")
        matrix = mmread(io.BytesIO(data + b"\n"))
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot read it as Matrix Market: {error}") from error
    return matrix_listing(matrix, labels)


def _through_igraph(data: bytes, kind: str, separator: bytes) -> Listing:
    """`separator` begins each network in the file."""
    import igraph

    if (count := len(re.findall(separator, data, re.MULTILINE | re.IGNORECASE))) > 1:
        raise InputError(f"it holds several networks or sections ({count}); save one of them alone")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they concern attributes that are not used
        (path := Path(folder, "network")).write_bytes(data + b"\n")
        try:
            graph = getattr(igraph.Graph, f"Read_{kind}")(str(path))
        except (igraph.InternalError, NotImplementedError) as error:
            cause = re.sub(r"^Error at \S+ | ?-- [\w ]+$", "", str(error))
            raise InputError(f"cannot read it as {kind}: {cause}") from error

    def text(value: Any) -> str:
        return f"{value:.15g}".replace("nan", "") if isinstance(value, float) else str(value or "")

    known = {name.lower(): list(map(text, graph.vs[name])) for name in graph.vs.attributes()}
    ids = known.get("id") or numbered(graph.vcount(), 1)
    names = known.get("name") or known.get("label") or ids
    return igraph_listing(graph, distinct(names, ids))


def _character(entity: re.Match[bytes]) -> bytes:
    return html.escape(html.unescape(entity[0].decode())).replace("&#x27;", "'").encode()


def gml(data: bytes) -> Listing:
    data = re.sub(rb"&#\w+;", _character, data)  # igraph decodes only named entities
    return _through_igraph(data, "GML", rb"^[ \t]*graph\s*\[")


def graphml(data: bytes) -> Listing:
    if b"<hyperedge" in data:
        raise InputError("it has hyperedges, which a simple graph cannot hold")
    return _through_igraph(data.lstrip(), "GraphML", rb"<graph[\s>]")


def pajek(data: bytes) -> Listing:
    header = re.search(rb"^[ \t]*\*vertices\s+(\d+)", data, re.MULTILINE | re.IGNORECASE)
    checked_size(int(header[1]) if header else 0)
    return _through_igraph(data, "Pajek", rb"^[ \t]*\*network\b")


def dimacs(data: bytes) -> Listing:
    lines = Lines.of(data)
    problem = lines[lines.matching(r"^[pP]\s")]
    if len(problem) > 1:
        raise InputError(f"it holds several networks: line {problem.numbers[1]} starts another")
    N, declared = map(int, problem.text[0].as_py().split()[2:4])
    labels, lines = numbered(N, 1), lines[~lines.matching(r"^[cCpPnNdDvVxX](\s|$)")]
    lines.refuse(
        ~lines.matching(r"^[eEaA]\s+\d{1,9}\s+\d{1,9}(\s|$)"), "is not an edge, as `e 1 2`"
    )
    fields = Fields.split(lines, " ")
    ends = np.array([fields.column(k).cast("int64").to_numpy() for k in (1, 2)])
    lines.refuse(((ends < 1) | (ends > N)).any(axis=0), f"has a node outside 1 to {N}")
    if len(lines) < declared != 2 * len(lines):
        raise InputError(f"it declares {some(declared, 'edge')} but ends after {len(lines):,}")
    weighted = (fields.widths > 3).any()
    attributes = {"weight": lambda: fields.column(3).to_pandas()} if weighted else {}
    return Listing(labels, ends - 1, attributes, place=line_of(lines.numbers))
