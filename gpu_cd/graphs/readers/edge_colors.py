"""Edges' colors from a column, or from its signs."""

from typing import Any

import numpy as np
import pandas as pd

from gpu_cd.errors import InputError
from gpu_cd.graphs.colors import MOST_COLORS
from gpu_cd.graphs.readers.listing import Listing

SIGNS = {"+": "1", "-": "-1", "positive": "1", "negative": "-1", "pos": "1", "neg": "-1"}


def _distinct_text(values: Any) -> tuple[np.ndarray, pd.Series]:
    """Each row's index among the distinct values, and those in lower case."""
    codes, found = pd.factorize(pd.Series(values), use_na_sentinel=False)
    return codes, pd.Series(found).astype("string").fillna("").str.strip().str.lower()


def _as_numbers(text: pd.Series) -> np.ndarray:
    plain = text.replace(SIGNS).str.replace(",", ".").str.replace("\u2212", "-")
    return pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)


def numbers(values: Any) -> np.ndarray:
    """NaN where a value is not a number. Decimal commas are understood."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return values
    codes, text = _distinct_text(values)
    return _as_numbers(text)[codes]


def row_colors(
    listing: Listing, column: str, signed: bool, kept: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """For the kept rows, indices into the colors' names, which are in their natural order."""
    codes, text = _distinct_text(listing.attributes[column]())
    value = _as_numbers(text)
    unusable = np.isnan(value) if signed else (text == "").to_numpy(bool)
    if (faults := unusable[codes] & kept).any():
        row, kind = int(faults.argmax()), "number" if signed else "color"
        raise InputError(
            f"{listing.place(row)} has {text[codes[row]]!r} for {column}, not a {kind}"
        )
    if signed:
        return (value < 0)[codes[kept]].astype(int), ["positive", "negative"]
    used, codes = np.unique(codes[kept], return_inverse=True)
    if np.isnan(value[used]).any() or text[used].isin(SIGNS).any():
        names, order = np.unique(text[used].to_numpy(str), return_inverse=True)
        return order[codes], names.tolist()
    ascending, order = np.unique(value[used], return_inverse=True)
    return order[codes], [f"{number:.15g}" for number in ascending]


def combine(pair: np.ndarray, codes: np.ndarray, names: list[str]) -> tuple[np.ndarray, Any]:
    """A color from 1 for each pair. Each mixture of colors on a pair is a further color."""
    if len(names) > MOST_COLORS:
        raise InputError(f"there are {len(names):,} colors, but at most {MOST_COLORS} can be used")
    words = np.zeros((pair.max(initial=-1) + 1, len(names) // 64 + 1), np.uint64)
    np.bitwise_or.at(words, (pair, codes >> 6), np.uint64(1) << (codes & 63).astype(np.uint64))
    colors, mixed = np.empty(len(words), np.int64), np.bitwise_count(words).sum(axis=1) > 1
    colors[pair] = codes
    mixtures, index = np.unique(words[mixed], axis=0, return_inverse=True)
    colors[mixed] = len(names) + index.ravel()
    if (total := len(names) + len(mixtures)) > MOST_COLORS:
        raise InputError(
            f"with their mixtures there are {total:,} colors, but at most {MOST_COLORS} can be used"
        )
    bits = np.unpackbits(mixtures.view(np.uint8), axis=1, bitorder="little")
    joined = ["+".join(names[k] for k in np.flatnonzero(row)) for row in bits]
    return (colors + 1).astype(np.int16), [*names, *joined]
