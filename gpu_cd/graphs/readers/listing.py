"""What every format yields: edges as they were listed, before loops and repeats are dropped."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpu_cd.backend.cpu import CPU
from gpu_cd.errors import InputError, TooLarge, unknown

MOST_NODES = 50_000_000


class Hints(NamedTuple):
    """What the user has said about a table."""

    header: bool | None = None
    columns: Sequence[str | int] | None = None


@dataclass
class Listing:
    labels: list[Any]
    ends: np.ndarray  # (2, rows): indices into `labels`
    attributes: Mapping[str, Callable[[], Any]] = field(
        default_factory=dict
    )  # a value for each row
    directed: bool = False
    notes: list[str] = field(default_factory=list)
    place: Callable[[int], str] = lambda row: f"edge {row + 1}"  # noqa: E731


def checked_size(claimed: int) -> int:
    if claimed > MOST_NODES:
        raise TooLarge(f"{claimed:,} nodes are more than the {MOST_NODES:,} that can be read")
    CPU.require(100 * claimed, f"a network of {claimed:,} nodes")
    return claimed


def numbered(count: int, first: int) -> list[Any]:
    return list(map(str, range(first, first + checked_size(count))))


def distinct(names: Sequence[Any], ids: Sequence[Any]) -> list[Any]:
    """Names, with the node's id where one is missing or shared."""
    uses = Counter(names)
    return [
        own if name in (None, "") else name if uses[name] == 1 else f"{name} ({own})"
        for name, own in zip(names, ids, strict=True)
    ]


def find_column(wanted: str | int, names: Sequence[str]) -> str:
    """By name in any letter case, or by number in a table that has no header."""
    text = str(wanted).strip()
    for name in (text, *names):
        if name in names and name.casefold() in (text.casefold(), f"column {text}"):
            return name
    if not names:
        raise InputError(f"there is no column {text!r}: the edges have nothing but their two ends")
    raise unknown("column", text, names)


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
