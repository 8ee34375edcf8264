"""A table with an edge in each row: its header, and which columns hold the nodes."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_cd.errors import InputError
from gpu_cd.graphs.readers.fields import NUMBER, Fields, is_number, line_of, mask
from gpu_cd.graphs.readers.listing import Hints, Listing, checked_size, find_column
from gpu_cd.graphs.readers.node_names import index_nodes

SAMPLE = 5000  # rows
_PART = r"(node|vertex)?(id|name)?"
ENDS = [
    (re.compile(rf"{_PART}{one}{_PART}"), re.compile(rf"{_PART}{other}{_PART}"))
    for one, other in (
        ("(source|src)", "(target|dst|dest|destination|tgt|trg)"),
        ("from", "to"),
        ("origin", "destination"),
        ("sender", "(receiver|recipient)"),
        ("ego", "alter"),
        ("(node|vertex)(id)?[1aiu]", "(node|vertex)(id)?[2bjv]"),
    )
]
LIKELY_HEADERS = {("u", "v"), ("i", "j"), ("head", "tail"), ("start", "end"), ("parent", "child")}
ROW_NUMBERS = {"", "id", "index", "edge", "edgeid", "row", "no", "unnamed0"}


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def names_nodes(names: Sequence[str]) -> list[str]:
    """The two names, such as source and target, that are sure to head the nodes' columns."""
    for patterns in ENDS:
        pair = [[name for name in names if each.fullmatch(_bare(name))] for each in patterns]
        if all(pair):
            return [found[0] for found in pair]
    return []


def node_columns(names: list[str], hints: Hints, values: Callable[[str], set[Any]]) -> list[str]:
    """Unless they are named, the first two, if no other pair is likelier."""
    if hints.columns:
        pair = [find_column(each, names) for each in hints.columns]
        if pair[0] == pair[1]:
            raise InputError(f"the two ends of an edge cannot both be {pair[0]!r}")
        return pair
    if pair := names_nodes(names):
        return pair
    names = names[len(names) > 2 and _bare(names[0]) in ROW_NUMBERS :]
    seen = {name: values(name) for name in names[:8]}

    def shared(pair: Sequence[str]) -> float:
        one, other = (seen[name] for name in pair)
        return len(one & other) / max(1, len(one | other))

    best = max(itertools.combinations(seen, 2), key=shared)
    if shared(best) > 0.2 and not shared(names[:2]):
        raise InputError(
            f"{names[0]} and {names[1]} share no node, unlike {best[0]} and {best[1]}; "
            "say which columns hold the nodes with --columns A,B"
        )
    return names[:2]


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _has_header(fields: Fields) -> bool:
    first, body = fields.row(0), fields.after(1)
    filled = [k for k, cell in enumerate(first) if cell]
    ends = [first[k] for k in filled[:2]]
    if names_nodes(first) or not len(body):
        return bool(names_nodes(first)) or sum(not is_number(first[k]) for k in filled) > 3
    if len(filled) < 2:
        return False
    head = body.head(SAMPLE)
    columns = [set(head.column(k).to_pylist()) - {""} for k in filled]
    numeric = [bool(column) and all(map(is_number, column)) for column in columns]
    numbers = [is_number(first[k]) for k in filled]
    if not first[0] and head.row(0)[0]:  # an index column, as pandas and R write one
        return True
    unsure = InputError(
        f"{fields.lines.quote(0)} may be a header or an edge; give --header or --no-header"
    )
    if all(numeric[:2]):
        if numbers[0] != numbers[1]:
            raise unsure
        _refuse_counts(fields, ends)
        return not numbers[0]
    if any(was and now for was, now in zip(numbers[2:], numeric[2:], strict=True)):
        return False
    if any(pc.any(pc.is_in(body.column(k), pa.array(ends))).as_py() for k in filled[:2]):
        return False
    if any(now and not was for was, now in zip(numbers[2:], numeric[2:], strict=True)):
        return True
    shapes = {_shape(cell) for column in columns[:2] for cell in column}
    if any(_shape(end) in shapes for end in ends):
        return False
    one, other = _bare(ends[0]), _bare(ends[-1])
    twins = len(one) > 2 and one[:-1] == other[:-1] and one[-1] + other[-1] in ("12", "ab")
    if twins or (one, other) in LIKELY_HEADERS:
        return True
    if max(len(cell) for column in (ends, *columns[:2]) for cell in column) <= 2:
        return False
    raise unsure


def _refuse_counts(fields: Fields, first: list[str]) -> None:
    """Some files begin with their numbers of nodes and edges."""
    if all(cell.isdecimal() for cell in first) and int(first[-1]) == len(fields) - 1 >= 10:
        body, claimed = fields.after(1), int(first[0])
        nodes = len(pa.concat_arrays([body.column(0), body.column(1)]).unique())
        if nodes <= claimed and not claimed - 2 <= len(body) <= claimed:
            checked_size(claimed)
            raise InputError(
                f"{fields.lines.quote(0)} may count the nodes and edges, or be an edge; "
                "say which with --header or --no-header"
            )


def _check_widths(body: Fields, header: list[str] | None) -> int:
    """Refuse rows whose extra fields may be part of a name. Returns the number of columns."""
    widths = body.widths
    usual = len(header) if header else int(np.median(widths))
    for index in range(usual, min(int(widths.max()), usual + 3)):
        extra = body.column(index)
        allowed = "^$" if header or index > usual else f"^({NUMBER})?$"
        body.lines.refuse(
            ~mask(pc.match_substring_regex(extra, allowed)),
            f"has more than the {usual} fields of {'the header' if header else 'other lines'}",
        )
    if not header and usual > 2:
        body.lines.refuse(widths < usual - 1, f"has fewer than the {usual} fields of other lines")
        if (widths < usual).any():
            numeric = mask(pc.match_substring_regex(body.column(usual - 1), f"^({NUMBER})?$"))
            body.lines.refuse(~numeric, "has more fields than other lines; quote names with spaces")
    return usual if header else min(int(widths.max()), usual + 1)


def edge_listing(fields: Fields, hints: Hints) -> Listing:
    named = hints.columns and not all(str(each).isdecimal() for each in hints.columns)
    has_header = (named or _has_header(fields)) if hints.header is None else hints.header
    header, body = (fields.row(0), fields.after(1)) if has_header else (None, fields)
    if not len(body):
        raise InputError("it has a header, but no edges")
    if header and (body.widths == len(header) + 1).all() and body.column(len(header))[0].as_py():
        unnamed = len(body.column(0).unique()) == len(body)  # R leaves its row names unheaded
        header = ["", *header] if unnamed else [*header, ""]
    width = _check_widths(body, header)
    index: dict[str, int] = {}
    head = body.head(SAMPLE)
    for k in range(width):
        name = header[k] if header else ""
        if name or not pc.all(pc.equal(head.column(k), "")).as_py():
            index[name if name and name not in index else f"column {k + 1}"] = k
    if header and not header[0] and len(index) > 2:
        index.pop("column 1", None)
    if len(index) < 2:
        body.lines.refuse(np.array([True]), "does not have two nodes")

    pair = node_columns(list(index), hints, lambda name: set(head.column(index[name]).to_pylist()))
    written, codes = body.coded([index[name] for name in pair])
    if header:
        again = [mask(pc.equal(written, name))[own] for own, name in zip(codes, pair, strict=True)]
        body.lines.refuse(again[0] & again[1], "repeats the header")
    labels, ends, notes = index_nodes(body.lines, written, codes)
    if header and not names_nodes(header):
        notes.insert(
            0,
            f"took line {fields.lines.numbers[0]} as a header, with nodes in {' and '.join(pair)}",
        )

    def values(name: str) -> Any:
        return body.column(index[name]).to_pandas()

    attributes = {name: functools.partial(values, name) for name in index if name not in pair}
    return Listing(labels, ends, attributes, notes=notes, place=line_of(body.lines.numbers))
