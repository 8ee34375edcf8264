"""A text as lines, and lines as fields, in Arrow arrays that remember each line's number."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_cd.errors import InputError

NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
UNCLOSED = "has a quote that is not closed on that line"
BREAK = "\x1f"  # stands between fields once quotes have been understood


def mask(array: Any) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def line_of(numbers: np.ndarray) -> Callable[[int], str]:
    return lambda row: f"line {numbers[row]}"


@dataclass(frozen=True)
class Lines:
    """The lines that are not blank."""

    text: Any
    numbers: np.ndarray

    @classmethod
    def of(cls, data: bytes) -> "Lines":
        text = pc.split_pattern(pa.array([data], pa.string()), "\n").values
        lines = cls(pc.ascii_trim(text, " \x1a"), np.arange(1, len(text) + 1, dtype=np.int32))
        return lines[~lines.matching(r'^[\s,;|]*(""([\s,;|]+|$))*$')]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> "Lines":
        if isinstance(rows, slice):
            return Lines(self.text[rows], self.numbers[rows])
        return self if rows.all() else Lines(self.text.filter(rows), self.numbers[rows])

    def matching(self, pattern: str) -> np.ndarray:
        return mask(pc.match_substring_regex(self.text, pattern))

    def without(self, pattern: str) -> "Lines":
        return Lines(pc.replace_substring_regex(self.text, pattern, ""), self.numbers)

    def quote(self, row: Any) -> str:
        text = self.text[row].as_py()
        return f"line {self.numbers[row]} ({text[:60] + '...' * (len(text) > 60)!r})"

    def refuse(self, faults: Any, cause: str) -> None:
        if faults.any():
            raise InputError(f"{self.quote(int(faults.argmax()))} {cause}")


def _unclosed(cells: Any) -> np.ndarray:
    cells = pc.ascii_trim_whitespace(cells)
    return mask(pc.starts_with(cells, '"')) & (mask(pc.count_substring(cells, '"')) % 2 == 1)


def _unquoted(cells: Any) -> tuple[Any, np.ndarray]:
    """Also which of them open a quote and do not close it."""
    cells = pc.utf8_trim_whitespace(cells)
    quoted = pc.starts_with(cells, '"')
    if not pc.any(quoted).as_py():
        return cells, mask(quoted)
    inside = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    whole = pc.and_(quoted, pc.ends_with(cells, '"'))
    return pc.if_else(whole, pc.utf8_trim_whitespace(inside), cells), _unclosed(cells)


@dataclass(frozen=True)
class Fields:
    lines: Lines
    cells: Any  # of all the lines, in order
    starts: np.ndarray  # where each line's cells begin, and then where the last ends

    @classmethod
    def split(cls, lines: Lines, separator: str) -> "Fields":
        """A space stands for any run of blanks. Fields may be quoted as in CSV."""
        blanks = separator == " "
        text = pc.ascii_trim_whitespace(lines.text) if blanks else lines.text
        rows = pc.ascii_split_whitespace(text) if blanks else pc.split_pattern(text, separator)
        if pc.any(pc.match_substring(text, '"')).as_py() and _unclosed(rows.values).any():
            stop = r"\s" if blanks else re.escape(separator)
            field = rf'( *"(?:[^"]|"")*" *?|[^{stop}]*)[{stop}]{"+" * blanks}'
            ended = pc.binary_join_element_wise(text, "", separator)
            marked = pc.replace_substring_regex(ended, field, rf"\1{BREAK}")
            rows = pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), BREAK)
        return cls(lines, rows.values, rows.offsets.to_numpy())

    def __len__(self) -> int:
        return len(self.lines)

    def head(self, count: int) -> "Fields":
        return Fields(self.lines[:count], self.cells, self.starts[: count + 1])

    def after(self, count: int) -> "Fields":
        return Fields(self.lines[count:], self.cells, self.starts[count:])

    @property
    def widths(self) -> np.ndarray:
        return np.diff(self.starts)

    def _raw(self, places: np.ndarray, absent: np.ndarray | None) -> Any:
        return self.cells.take(pa.array(places, mask=absent)).fill_null("")

    def plain(self, places: np.ndarray, absent: np.ndarray | None = None) -> Any:
        """Cells without their padding and quotes. Absent ones are empty."""
        cells, unclosed = _unquoted(self._raw(places, absent))
        rows = np.searchsorted(self.starts, places[unclosed], "right") - 1
        self.lines.refuse(np.bincount(rows) > 0, UNCLOSED)
        return cells

    def coded(self, columns: list[int]) -> tuple[Any, np.ndarray]:
        """Plain texts, which may repeat, and for each column its cells' indices among them."""
        raw = pa.chunked_array(self._raw(self.starts[:-1] + k, self.widths <= k) for k in columns)
        chunks = raw.dictionary_encode().chunks
        texts, unclosed = _unquoted(chunks[0].dictionary)
        codes = np.array([chunk.indices.to_numpy() for chunk in chunks])
        self.lines.refuse(unclosed[codes].any(axis=0), UNCLOSED)
        return texts, codes

    def column(self, index: int) -> Any:
        return self.plain(self.starts[:-1] + index, self.widths <= index)

    def row(self, index: Any) -> list[str]:
        return self.plain(np.arange(*self.starts[index : index + 2])).to_pylist()
