"""From two columns of names to numbered nodes."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_cd.graphs.readers.fields import Lines, mask

INTEGER = r"^-?\d{1,18}$"
FLOAT = r"^\d{1,15}\.0+$|^\d(\.\d+)?[eE]\+\d\d$"  # as pandas, R and NumPy write whole numbers


def _as_integers(names: Any, integer: np.ndarray) -> Any:
    """With `7.0` and `1e+05` spelt as integers, if every name is a whole number."""
    others = names.filter(~integer)
    if not pc.all(pc.match_substring_regex(others, FLOAT)).as_py():
        return names
    values = others.cast("float64").to_numpy()
    if (values % 1).any() or values.max(initial=0) > 1e15:
        return names
    return pc.replace_with_mask(
        names, pa.array(~integer), pa.array(values.astype(int)).cast("string")
    )


def index_nodes(
    lines: Lines, written: Any, codes: np.ndarray
) -> tuple[list[str], np.ndarray, list[str]]:
    """Labels in their natural order, whatever the rows' order; each row's nodes; and notes."""
    lines.refuse(mask(pc.equal(written, ""))[codes].any(axis=0), "does not have two nodes")
    spelt = _as_integers(written, mask(pc.match_substring_regex(written, INTEGER)))
    names, notes = spelt.unique(), []
    integer = mask(pc.match_substring_regex(names, INTEGER))
    if 0 < (~integer).sum() <= min(3, integer.sum() / 3):
        odd = names.filter(~integer)[0].as_py()
        row = mask(pc.equal(written, odd))[codes].any(axis=0).argmax()
        notes.append(f"took {odd!r} on line {lines.numbers[row]} as a node, among numbered ones")
    like = names.cast("int64") if integer.all() else pc.utf8_lower(pc.utf8_normalize(names, "NFKC"))
    keys = pa.table({"like": like, "name": names})
    keys = keys.sort_by([("like", "ascending"), ("name", "ascending")])
    labels = keys["name"].to_pylist()
    if (at := pc.index(pc.equal(keys["like"][1:], keys["like"][:-1]), True).as_py()) >= 0:
        notes.append(f"kept apart names as alike as {labels[at]!r} and {labels[at + 1]!r}")
    node = pc.index_in(spelt, keys["name"]).to_numpy()
    return labels, node[codes], notes
