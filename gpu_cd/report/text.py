"""A table as people read it, for the terminal and the page, and as CSV."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpu_cd.backend.device import in_units
from gpu_cd.errors import printable
from gpu_cd.store import write_atomically

TERMINAL_ROWS = 200
RATES: tuple[str, ...] = ("size", "power", "risk", "min_risk", "undecided", "overlap")
RECOVERY_RATES: tuple[str, ...] = (
    "exact_recovery",
    "accuracy",
    "optimum_low",
    "undecided",
    "predicted",
)


def kind_of(table: pd.DataFrame) -> str:
    return "boundary" if "boundary" in table else "power" if "test" in table else "recovery"


def spread_out(items: Any, most: int) -> list[Any]:
    """At most `most` of the items, evenly chosen."""
    picks = np.unique(np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int))
    return [items[index] for index in picks]


def parameter_columns(table: pd.DataFrame) -> list[str]:
    """The model's parameters, which come before `test`, and the study's settings."""
    return [*table.columns[: table.columns.get_loc("test")], "p0_known", "level", "seed"]


def short(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(short, value))}]"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return str(value)


def caption(settings: dict[str, Any]) -> str:
    """Fixed parameters in words, leaving out switches in their usual position."""
    words = []
    for name, value in settings.items():
        if name == "p0_known":
            words.append("p0 known" if value else "p0 estimated")
        elif name == "fixed_total_degree":
            words += ["fixed total degree"] if value else []
        else:
            words.append(f"{name} = {short(value)}")
    return ", ".join(words)


def with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Each test named with any options that were set for it."""
    labels = table["test"] + " (" + table["options"] + ")"
    return table.assign(test=table["test"].where(table["options"] == "default", labels))


def _formatted(column: pd.Series, form: Callable[[Any], str]) -> np.ndarray:
    """Each distinct value is formatted once. NaN is left empty."""
    codes, values = pd.factorize(column)
    return np.array([*map(form, values), ""], object)[codes]


def readable(table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """A caption of what all rows share, and the rest as text."""
    kind, form = kind_of(table), "{:.3f}".format
    if kind == "recovery":
        columns, main = ["N", "alpha", "beta", "seed", "budget"], "exact_recovery"
        always, rates = ["divergence", "estimator"], RECOVERY_RATES
    elif kind == "power":
        table, columns, main = with_labels(table), parameter_columns(table), "power"
        always, rates = ["test", "threshold"], RATES
    else:
        table, columns, main = (
            with_labels(table),
            [*parameter_columns(table), "over", "target"],
            kind,
        )
        always, rates, form = ["test", "graphs"], (kind,), "{:.4g}".format
    columns.append("replicates")
    varying = [name for name in columns if table[name].nunique(dropna=False) > 1]
    shared = {name: table[name].iloc[0] for name in columns if name not in varying}
    shown = {name: _formatted(table[name], short) for name in (*varying, *always)}
    for name in rates:
        if name not in ("undecided", "overlap") or table[name].any():
            shown[name] = _formatted(table[name], form)
        if name == main:
            low, high = (_formatted(table[f"{main}_{end}"], form) for end in ("low", "high"))
            shown["95% interval"] = low + "–" + high
    return caption(shared), pd.DataFrame(shown, dtype=object)


def print_columns(title: str, rows: pd.DataFrame, left: tuple[str, ...]) -> None:
    """Print text cells whole, however narrow the terminal: a cut number would mislead."""
    columns = []
    for name in rows.columns:
        cells = [name, *rows[name].tolist()]
        width, justify = max(map(len, cells)), str.ljust if name in left else str.rjust
        columns.append([justify(cell, width) for cell in cells])
    head, *body = map("  ".join, zip(*columns, strict=True))
    try:
        print(
            "\n".join([title, head.rstrip(), "─" * len(head), *map(str.rstrip, body)]), flush=True
        )
    except BrokenPipeError:  # as under `| head`: the report is still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _duration(seconds: float) -> str:
    units = (("days", 86400), ("h", 3600), ("min", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("s", 1))
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"


def print_dry_run(cells: pd.DataFrame, device: str) -> None:
    shown = {"cell": cells["cell"], "stored": cells["stored"].map("{:.0%}".format)}
    shown |= {"values to compute": cells["values"].map("{:,}".format)}
    shown |= {"time": cells["seconds"].map(_duration), "memory": cells["memory"].map(in_units)}
    print_columns(f"A dry run; times are estimates for {device}", pd.DataFrame(shown), ("cell",))
    print(
        f"{len(cells):,} cells, {(cells['values'] == 0).sum():,} of them stored. Estimated time: "
        f"{_duration(cells['seconds'].sum())} in one job. Estimated memory for graphs: "
        f"{in_units(cells['memory'].max())}."
    )


def print_table(table: pd.DataFrame) -> None:
    title, shown = readable(table)
    limit = TERMINAL_ROWS if sys.stdout.isatty() else len(shown)
    print_columns(title, shown.head(limit), left=("test", "estimator"))
    if len(shown) > limit:
        print(f"... and {len(shown) - limit} more rows in the CSV file and the report")


def print_labels(title: str, labels: Sequence[Any]) -> None:
    """Wrapped between labels. One that holds a comma is quoted."""
    lines, width = [title], 100
    for text in map(printable, labels):
        word = '"{}",'.format(text.replace('"', '""')) if "," in text or '"' in text else f"{text},"
        if len(lines) == 1 or len(lines[-1]) + len(word) >= width:
            lines.append(" ")
        lines[-1] += f" {word}"
    print("\n".join(lines).removesuffix(","))


def write_text_csv(table: pd.DataFrame, path: Path) -> None:
    """For a first column of users' labels: an apostrophe keeps a formula from being run."""
    labels = table.iloc[:, 0].astype(str)
    formula = labels.str.match(r"\s*[-=+@]|[\t\r]") & ~labels.str.fullmatch(r"-\d+(\.\d+)?")
    write_csv(table.assign(**{table.columns[0]: labels.mask(formula, "'" + labels)}), path)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_atomically(path, table.to_csv(index=False).encode())
