"""A statistic on consecutive replicates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# Each optional column, with how two findings about one replicate are combined.
MERGE = {"lower": np.fmax, "upper": np.fmin, "overlap": np.fmax, "tried": np.fmax}
COLUMNS = ("value", *MERGE)


class Values:
    """Float64 columns of equal length. Only `value` is required; absent bounds equal it."""

    def __init__(self, **columns: Any) -> None:
        self.columns = {name: np.asarray(column, float) for name, column in columns.items()}
        self.value = self.columns["value"]
        self.lower = self.columns.get("lower", self.value)
        self.upper = self.columns.get("upper", self.value)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: slice) -> "Values":
        return Values(**{name: column[rows] for name, column in self.columns.items()})

    def column(self, name: str) -> np.ndarray:
        if name in ("value", "lower", "upper"):
            return getattr(self, name)
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    def updated(self, rows: np.ndarray, found: "Values") -> "Values":
        """With what has since been found about some of the rows."""
        columns = {name: self.column(name).copy() for name in found.columns}
        for name in MERGE.keys() & columns.keys():
            columns[name][rows] = MERGE[name](columns[name][rows], found.columns[name])
        return Values(**columns)


def assemble(length: int, parts: Sequence[tuple[int, Values]]) -> Values:
    """Join parts, given with their offsets, that cover range(length). They may overlap."""
    if len(parts) == 1:
        return parts[0][1]
    names = {name for _, part in parts for name in part.columns}
    columns = {name: np.full(length, np.nan) for name in names}
    for offset, part in parts:
        for name, column in columns.items():
            target = column[offset : offset + len(part)]
            MERGE.get(name, np.fmax)(target, part.column(name), out=target)
    return Values(**columns)
